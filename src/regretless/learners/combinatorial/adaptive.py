"""The learner behind `auto` on action sets: a bold player, and a safe one that can take over.

A ledger bounds the regret so far from above: exactly with full information, and on average from
importance-weighted losses otherwise. The safe learner follows the regularised leader on that
ledger. Its share grows as the ledger nears a budget, and is everything beyond it.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from regretless.base.arrays import Flags, Floats, Ints, State
from regretless.base.errors import InputError
from regretless.base.jit import jit, kernel
from regretless.base.numerics import copy
from regretless.base.random import Random
from regretless.games.actions.action_set import NoProjectionError, Sampler
from regretless.games.actions.experts import Actions, pick
from regretless.games.feedback import Estimator
from regretless.games.projections.links import ENTROPY, Power
from regretless.games.projections.projection import centre, projection_for, softening
from regretless.learners.combinatorial import tuning
from regretless.learners.combinatorial.bold import Bold, Guesses, Leaders, Slate, guesses, leaders
from regretless.learners.combinatorial.closures import bar, check_playable, settle_on
from regretless.learners.combinatorial.ledger import Sighting, Watch, record
from regretless.learners.combinatorial.mirror import Leader, leader
from regretless.learners.combinatorial.perturbed import Resampling, noise_for, slips
from regretless.learners.combinatorial.shaken import Resighting, Shaken, shaken
from regretless.learners.learner import ON_AVERAGE, Learner, Range

# Past this many actions in a mixture, Frank-Wolfe can take tens of milliseconds a round.
_MOST_MIXED_FULL, _MOST_MIXED_PARTIAL = 700, 400
_SIGNED_VARIANCE = 2 * (math.e - 2)  # e^x ≤ 1 + x + (e - 2) x² for x ≤ 1
_DRAWN_BASIS = "The bound is proved, for losses that are set without seeing the round's weights."


@kernel
class Blend(NamedTuple):
    """The mixture that is played. It is the sampler too."""

    slate: Slate
    safe: State  # (d,) the safe learner's mean play
    sampler: Sampler

    def draw(self, weights: Floats, random: Random, action: Ints) -> int:
        place = pick(self.slate.shares, random.uniform())
        if place < len(self.slate.sizes):
            return self.slate.read(place, len(weights), action)
        return self.sampler.draw(self.safe, random, action)


@jit
def _mean(slate: Slate, safe: Floats, action: Ints, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = slate.shares[-1] * safe[i]
    for place in range(len(slate.sizes)):
        for slot in range(slate.read(place, len(out), action)):
            out[action[slot]] = min(out[action[slot]] + slate.shares[place], 1.0)


@kernel
class AdaptiveRule(NamedTuple):
    bold: Bold
    watch: Watch
    rounds: State  # (1,)
    played_safe: Floats  # (d,)

    def weights(self, out: Floats) -> None:
        _mean(self.bold.slate, self.watch.safe.mean, self.watch.action, out)

    def update(self, losses: Floats, played: Floats) -> None:
        now, shares, safe = self.rounds[0] + 1.0, self.bold.slate.shares, self.watch.safe.mean
        copy(safe, self.played_safe)
        least = record(self.watch, losses, played, shares[-1], now)
        self.rounds[0] = now
        self.bold.observe(losses, self.played_safe, now)
        self.bold.propose(safe)
        for place in range(len(shares)):
            shares[place] *= 1.0 - least
        shares[-1] += least

    def _admit(self, old: "AdaptiveRule") -> None:
        """The newcomer ties with the leader, and gets its share by way of the safe learner."""
        watch, shares, share = self.watch, self.bold.slate.shares, 1 / len(self.played_safe)
        assert isinstance(watch.safe, Leader)  # only arms can be added, and they have a projection
        watch.totals[-1], watch.safe.prices[-1] = old.watch.totals.min(), watch.safe.prices[0]
        shares *= 1 - share
        watch.safe.mean[:] = np.r_[old.watch.safe.mean * shares[-1], share] / (shares[-1] + share)
        shares[-1] += share
        if isinstance(self.bold, Leaders):
            self.bold.levels[:, -1] = self.bold.levels[:, :-1].min(axis=1)


class SafetyNet(NamedTuple):
    """A safe learner, and its terms in the bound for losses of size 1."""

    safe: Leader | Shaken
    sampler: Sampler
    diameter: float  # D
    variance: float  # V
    mass: int  # the most that a round can cost
    luck: float  # times √n, for playing draws in place of their mean
    slack: float  # times n


def _heat(diameter: float, variance: float) -> float:
    return math.sqrt(variance / (diameter or 1.0))


class Adaptive(Learner):
    """Learns fast on easy or changing losses, and keeps a bound of the minimax order on any.

    It needs neither range nor horizon, and units do not matter. With full information it follows
    the leaders of recent and of all rounds, and otherwise it uses Thompson sampling. `LinExp` or
    `LinPoly` stands behind them, and takes over while their regret is past a budget. Where
    projecting is slow or impossible, `FTPL` does, and the bound is of its order.

    With D and V as in `Cleb` and losses of size B, regret after n rounds is at most about
    3B √(DVn) with full information and 4B √(DVn) otherwise. With partial feedback it cannot know B,
    so `bound` needs a declared range. docs/bounds-mirror.md has the exact bound and its proof.

    >>> import regretless as rl
    >>> learner = Adaptive(rl.Subsets(3, 2))
    >>> run = rl.replay(learner, [[5, 90, 7]] * 20)
    >>> learner.weights().round(3)
    array([1., 0., 1.])
    """

    bound_basis = "The bound is proved, for exact projections. Doing better on easy data is not."
    symmetric = False

    def __init__(
        self,
        actions: Actions,
        horizon: int | None = None,
        *,
        loss_range: Range | None = None,
        feedback: str = "full",
        adversary: str = "linf",
        seed: int | None = None,
    ) -> None:
        super().__init__(
            actions,
            feedback=feedback,
            horizon=horizon,
            loss_range=loss_range,
            adversary=adversary,
            seed=seed,
        )
        actions, limits, d = self.actions, self.limits, self.actions.dimension
        tuning.refuse_sums(self.name, actions, feedback)
        partial, rounds = feedback != "full", np.zeros(1)
        floor, drift, scale = tuning.units(limits)
        signed = not (partial or actions.equal_sizes) and limits.low < 0
        if signed:
            floor, drift, scale = 0.0, 0.0, max(-limits.low, limits.high) * limits.declared
        try:
            net = self._projected(signed)
        except NoProjectionError:
            net = self._perturbed(signed, drift and drift / scale, rounds, seed)
            self.bound_basis = _DRAWN_BASIS
        root = math.sqrt(net.diameter * net.variance)
        budget = (2 if partial else 1) * root
        # The round that crosses the budget, and the clipping of losses that set a new record.
        one_round = (1 + signed) * net.mass
        self._constant = one_round * (2 - limits.declared) + signed * net.diameter
        self._growth, self._slack = budget + 2 * root + net.luck, net.slack
        self._drift = -2 * drift * actions.most_ones
        chances, drawn = np.ones(d), isinstance(net.safe, Shaken)
        bold = guesses(actions, chances, seed) if partial else leaders(actions)
        self._watch = Watch(
            net.safe,
            actions.oracle(),
            np.zeros(d),
            np.zeros(1),
            np.full(1, floor),
            np.full(1, scale),
            np.zeros(1),
            np.zeros(1),
            bold.trackers.levels[0] if isinstance(bold, Guesses) else np.zeros(d),
            chances,
            np.zeros(d),
            np.zeros(actions.most_ones, np.int64),
            partial,
            actions.equal_sizes,
            drawn,
            budget,
            _heat(net.diameter, net.variance),
            float(signed and not drawn),
            # With cycles a chance is only an upper bound, and a centre could then overestimate.
            1 / (4 * actions.most_ones) if partial and actions.exact_means and not drawn else 0.0,
        )
        rule = AdaptiveRule(bold, self._watch, rounds, np.zeros(d))
        self._levels = (bold.trackers if isinstance(bold, Guesses) else bold).levels[0]
        estimator: Estimator = Sighting(chances)
        ones = actions.most_ones
        if partial and isinstance(net.safe, Shaken):
            scratch = np.zeros(ones, np.int64), np.zeros(d)
            resampling = Resampling(net.safe.leader, 0.0, float(ones), *scratch)
            estimator = Resighting(estimator, resampling, chances, bold.slate.shares, net.safe.mean)
        blend = Blend(bold.slate, net.safe.mean, net.sampler)
        self._start(rule, blend, estimator, ones if partial and drawn else 0)

    def _projected(self, signed: bool) -> SafetyNet:
        actions, limits, partial = self.actions, self.limits, self.feedback != "full"
        most = _MOST_MIXED_PARTIAL if partial else _MOST_MIXED_FULL
        if actions.hull is None and actions.dimension > most and actions.log_count > math.log(most):
            raise NoProjectionError
        link = Power(tuning.default_power(limits, self.feedback)) if partial else ENTROPY
        projection, sampler = projection_for(actions, link)
        start = centre(projection, actions.dimension)[1]
        return SafetyNet(
            leader(projection, start),
            sampler,
            tuning.diameter(actions, link, start),
            tuning.variance(limits, link, self.feedback) * (_SIGNED_VARIANCE if signed else 1),
            actions.most_ones if partial else tuning.mass(actions),
            0.0,
            (1 + 2 * signed) * actions.dimension * softening(projection),
        )

    def _perturbed(self, signed: bool, drift: float, rounds: Floats, seed: int | None) -> SafetyNet:
        actions, ones = self.actions, self.actions.most_ones
        noise, diameter = noise_for(actions, None)
        if self.feedback == "full":
            luck = (1.0 + signed) * ones
            variance = 2 * luck**2
        else:
            luck, variance = (4 - drift) * ones, 6.0 * actions.dimension * ones
        hint = -1.0 if signed else drift
        safe = shaken(actions, noise, _heat(diameter, variance), hint, rounds, seed)
        return SafetyNet(safe, safe, diameter, variance, ones, luck, slips(noise) * ones)

    @property
    def bound_kind(self) -> str:
        return ON_AVERAGE if self._watch.drawn else super().bound_kind

    def _choose_among(self, available: Flags) -> None:
        """With no projection, keep what is open of a draw and mend it as cheaply as it seems."""
        if available.all() or not self._watch.drawn:
            super()._choose_among(available)
            return
        check_playable(self.actions, available)
        self._steps.choose()
        draw = self.player.draw
        action = draw.action[: draw.size()]
        if not available[action].all():
            costs = self._levels - (self._levels.min() if self.actions.equal_sizes else 0.0)
            costs[action] = np.minimum(costs[action], 0.0)
            bar(costs, ~available)
            action = self.actions.best(np.maximum(costs, self.actions.least_loss))
        settle_on(draw, action)
        self.bound_lapse = "some choices were not always available"

    def _take_notes(self, notes: dict[str, Any]) -> None:
        super()._take_notes(notes)
        safe = self._watch.safe
        if isinstance(safe, Shaken) and not (
            0 <= safe.leader.tally.rounds[0] <= safe.rounds[0] == self.rounds
        ):
            raise InputError("the counts of rounds differ")  # they limit the resampling

    def _bound(self) -> float | None:
        if self.feedback != "full" and not self.limits.declared:
            return None
        if not self.actions.log_count:
            return 0.0
        rounds = (self.limits.declared and self.horizon) or self.rounds
        scaled = self._growth * math.sqrt(rounds) + self._constant + self._slack * rounds
        return self._watch.scale[0] * scaled + self._drift
