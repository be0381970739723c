"""Follow the perturbed leader, which needs only a best-action routine."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from regretless.base.arrays import Flags, Floats
from regretless.base.errors import InputError
from regretless.base.jit import call, compiles
from regretless.base.random import Random
from regretless.games import spanner
from regretless.games.actions.experts import Actions, Experts
from regretless.games.bandit import Bandit
from regretless.learners.combinatorial import perturbed
from regretless.learners.combinatorial.closures import check_playable
from regretless.learners.combinatorial.leaders import Scales, Theorem, TunedLearner
from regretless.learners.decisions import Decision
from regretless.learners.learner import Range, range_needed

_MOST_DRAWS, _PYTHON_DRAWS, _FEWEST_DRAWS = 4096, 256, 16
_DRAWN_CELLS = 1 << 19  # draws x coordinates behind one estimate of the mean play
_NEGLIGIBLE = 36.0  # exp of minus this is lost to rounding


@functools.cache
def _quadrature() -> tuple[Floats, Floats]:
    """Gauss-Legendre nodes and weights on [0, 1], in batches that keep the memory low."""
    nodes, shares = np.polynomial.legendre.leggauss(32)
    return (nodes.reshape(4, -1) + 1) / 2, shares.reshape(4, -1) / 2


class EstimatedDecision(Decision):
    __slots__ = ("_estimate",)

    _estimate: Callable[[], Floats]

    @property
    def probabilities(self) -> Floats:
        """The chance that each coordinate had, estimated from further draws when it is read."""
        return self._estimate()


class FTPL(TunedLearner):
    """Play the best action for the total losses, less fresh exponential noise of mean 1 / rate.

    With totals of at most B and losses of at most w, mean regret over n rounds is at most
    m (1 + ln(d/m)) / rate + rate n c, where c is B² with full information, and 3dwB with
    semi-bandit feedback and geometric resampling (Neu and Bartók). With bandit feedback it
    explores a barycentric spanner, and the bound grows as n^(2/3). See docs/bounds-sampling.md.

    >>> import regretless as rl
    >>> learner = FTPL(rl.Rankings(2), rate=100, seed=0)
    >>> learner.update([1, 0, 0, 1])
    >>> learner.choose().action
    array([1, 2])

    Beyond single arms, `weights()` and `.probabilities` are estimates, made when they are read.
    """

    exact_mean = symmetric = False
    bound_basis = "FTPL's bound is proved."

    def __init__(
        self,
        actions: Actions,
        horizon: int | None = None,
        *,
        rate: float | None = None,
        loss_range: Range | None = None,
        feedback: str = "full",
        adversary: str = "linf",
        seed: int | None = None,
    ) -> None:
        super().__init__(
            actions,
            feedback=feedback,
            horizon=horizon,
            loss_range=range_needed(loss_range, feedback, rate, horizon, adversary),
            adversary=adversary,
            seed=seed,
        )
        actions, dimension, ones = self.actions, self.actions.dimension, self.actions.most_ones
        self._scales = scales = Scales.of(self.limits)
        self._noise, penalty = perturbed.noise_for(actions, self.horizon)
        self._leader: Any
        estimator: Any = None
        if feedback == "bandit":
            estimator, ticket = self._explore(penalty, rate), dimension
        elif feedback == "semi":
            cost = 3 * dimension * scales.width * scales.top
            self._follow(Theorem(penalty, cost), rate, scales.drift)
            scratch = np.zeros(ones, np.int64), np.zeros(dimension)
            estimator = perturbed.Resampling(self._leader, scales.floor, scales.top, *scratch)
            ticket = ones
        else:
            self._follow(Theorem(penalty, scales.top**2), rate, 0.0)
            ticket = 0
        unseeded = [np.zeros(1, np.uint64), *self._position()[1:]]
        recent = self._mean_play(unseeded, _FEWEST_DRAWS)
        rule, sampler = (
            perturbed.Following(self.tally, recent),
            perturbed.Drawing(self._leader, recent),
        )
        self._start(rule, sampler, estimator, ticket)

    def _follow(self, theorem: Theorem, rate: float | None, drift: float) -> None:
        tally = self._tune(theorem, rate, self._scales.drift, drift)
        self._leader = perturbed.Leader(tally, self._noise, self.actions.oracle())

    def _explore(self, penalty: float, rate: float | None) -> Bandit:
        if self.actions.dimension > spanner.MOST_COORDINATES:
            raise InputError(
                f"FTPL takes bandit feedback on at most {spanner.MOST_COORDINATES:,} coordinates; "
                f"use auto{' or Scrible' * (self.actions.hull is not None)}"
            )
        basis, scales = spanner.barycentric_spanner(self.actions), self._scales
        if not len(basis.rows):
            raise InputError("bandit feedback needs an action that has at least one coordinate")
        # In units of B², the mean of |estimate|₁ x (its spread over the actions), times γ.
        swing = len(basis.rows) * float(np.abs(basis.duals).sum(axis=1) @ basis.swings)
        root = scales.top * math.sqrt(max(swing, 1.0))
        spread = scales.spread or scales.top
        ceiling = spread / root / root
        self._follow(
            Theorem(penalty, 2 * root * math.sqrt(spread), 0.5, ceiling), rate, scales.drift
        )
        self._proved = self.actions.least_loss < 0
        row = np.zeros(1, np.int64)
        exploration = perturbed.Exploration(self.tally, ceiling, basis.rows, basis.duals, row)
        self._leader = perturbed.ExploringLeader(self._leader, exploration)
        return Bandit(exploration, scales.floor, 0.0)

    def _slack(self, rounds: float) -> float:
        return perturbed.slips(self._noise) * self._scales.top * rounds

    def weights(self) -> Floats:
        """The mean play: exact for single arms, and otherwise the mean of many draws."""
        with self.lock:
            return self._mean_play(self._position())

    def choose(self, available: Any = None) -> Decision:
        with self.lock:
            try:
                position = self._position()
                plain = super().choose(available)
                if available is not None:
                    position[-1][:] = self._noise.closed
            finally:
                if available is not None:
                    self._noise.closed[:] = False
        decision = EstimatedDecision()
        decision.id, decision.action = plain.id, plain.action
        decision._record, decision._place = plain._record, plain._place
        decision._estimate = functools.partial(self._mean_play, position)
        return decision

    def _choose_among(self, available: Flags) -> None:
        if not available.all():
            if self.feedback == "bandit":
                raise InputError("FTPL takes available only with full or semi-bandit feedback")
            check_playable(self.actions, available)
            self._noise.closed[:] = ~available
            self.bound_lapse = "some choices were not always available"
        self._steps.choose()

    def _live_position(self) -> tuple[np.ndarray, ...]:
        return self._random.counter, self.tally.totals, self.tally.rounds, self._noise.closed

    def _position(self) -> list[np.ndarray]:
        """A copy of all that the next draw depends on."""
        return [array.copy() for array in self._live_position()]

    def _mean_play(self, position: list[np.ndarray], draws: int | None = None) -> Floats:
        """Go to the position, draw from a stream that leaves no trace, and come back."""
        mean, action = np.zeros(self.actions.dimension), np.zeros(self.actions.most_ones, np.int64)
        most = _MOST_DRAWS if compiles(self._leader) else _PYTHON_DRAWS
        draws = draws or max(_FEWEST_DRAWS, min(most, _DRAWN_CELLS // len(mean)))
        with self.lock:
            present = self._position()
            try:
                self._go_to(position)
                if isinstance(self.actions, Experts):
                    return self._chances_of_arms()
                call(
                    perturbed.mean_of_draws, self._leader, Random(~position[0]), draws, action, mean
                )
            finally:
                self._go_to(present)
        return mean

    def _chances_of_arms(self) -> Floats:
        """w_i = a_i ∫ Π (1 - a_j u) du over [0, 1] and j ≠ i, where a = exp(-rate x gaps)."""
        totals = np.where(self._noise.closed, np.inf, self.tally.totals)
        with np.errstate(over="ignore"):
            odds = np.exp(self.tally.rate_now() * (totals.min() - totals))
        nodes, shares = _quadrature()
        reach, chances = min(1.0, _NEGLIGIBLE / odds.sum()), np.zeros(len(odds))
        for points, part in zip(nodes, shares, strict=True):
            others = 1 - np.outer(reach * points, odds)
            chances += odds * ((part * others.prod(axis=1)) @ (1 / others))
        exploring = self._leader.exploration.share() if self.feedback == "bandit" else 0.0
        return (1 - exploring) * chances / chances.sum() + exploring / len(odds)

    def _go_to(self, position: list[np.ndarray]) -> None:
        for array, values in zip(self._live_position(), position, strict=True):
            array[:] = values
