"""Exponential weights over all the actions of a set, which are never enumerated."""

import math
from typing import NamedTuple

import numpy as np

from regretless.base import checks
from regretless.base.arrays import Floats, Ints
from regretless.base.errors import InputError
from regretless.base.jit import jit, kernel
from regretless.base.numerics import copy, softmin
from regretless.base.random import Random
from regretless.games.actions.action_set import ActionSet
from regretless.games.actions.experts import Actions, Experts
from regretless.games.bandit import Bandit, inverse_moments
from regretless.games.feedback import SemiBandit
from regretless.games.gibbs.design import exploration_design
from regretless.games.gibbs.distribution import Gibbs, fit_with_moments, gibbs, obstacle
from regretless.learners.combinatorial.leaders import (
    Scales,
    Tally,
    Theorem,
    TunedLearner,
)
from regretless.learners.experts.hedge import ExponentialWeights
from regretless.learners.learner import Range, range_needed


@kernel
class Exponential(NamedTuple):
    tally: Tally
    distribution: Gibbs

    def weights(self, out: Floats) -> None:
        self.distribution.fit(self.tally.totals, self.tally.rate_now())
        copy(self.distribution.means, out)

    def update(self, losses: Floats, played: Floats) -> None:
        self.tally.add(losses)


@kernel
class Share(NamedTuple):
    """γ, the share of exploration."""

    fixed: float  # or NaN, for the least that the theorem allows
    ceiling: float  # the rate that would need γ = 1

    def at(self, rate: float) -> float:
        if not math.isnan(self.fixed):
            return self.fixed
        return rate / self.ceiling if rate <= self.ceiling else 0.5


@kernel
class Exploring(NamedTuple):
    """Exponential weights mixed with a design."""

    tally: Tally
    distribution: Gibbs
    share: Share
    share_now: Floats  # (1,) for the sampler
    design_moments: Floats  # (d, d)
    moments: Floats  # (d, d) P, for the estimator

    def weights(self, out: Floats) -> None:
        rate = self.tally.rate_now()
        self.share_now[0] = self.share.at(rate)
        fit_with_moments(self.distribution, self.tally.totals, rate, self.moments)
        _mix(self.moments, self.design_moments, self.share_now[0], out)

    def update(self, losses: Floats, played: Floats) -> None:
        self.tally.add(losses)


@jit
def _mix(moments: Floats, design_moments: Floats, share: float, means: Floats) -> None:
    for i in range(len(means)):
        for j in range(i + 1):
            moments[i, j] = (1.0 - share) * moments[i, j] + share * design_moments[i, j]
        means[i] = min(moments[i, i], 1.0)


@kernel
class MixedDraw(NamedTuple):
    distribution: Gibbs
    design: Gibbs
    share_now: Floats

    def draw(self, weights: Floats, random: Random, action: Ints) -> int:
        if random.uniform() < self.share_now[0]:
            return self.design.draw(weights, random, action)
        return self.distribution.draw(weights, random, action)


@kernel
class ExploringArms(NamedTuple):
    """The same for single arms, where P is diagonal and the uniform design is optimal."""

    tally: Tally
    share: Share

    def weights(self, out: Floats) -> None:
        rate = self.tally.rate_now()
        softmin(self.tally.totals, rate, out)
        share = self.share.at(rate)
        for i in range(len(out)):
            out[i] = (1.0 - share) * out[i] + share / len(out)

    def update(self, losses: Floats, played: Floats) -> None:
        self.tally.add(losses)


class Exp2(TunedLearner):
    """Play each action with a chance proportional to exp(-rate x its total loss, or estimate).

    With N actions, totals of at most B that differ by at most S, and losses of at most w, regret
    over n rounds is at most ln N / rate + rate n c, where c is S²/8 with full information, dwB/2
    with semi-bandit feedback, and (e - 2) r B² + ΛBS with bandit feedback. There r is the set's
    rank, and a share γ = rate BΛ ≤ 1 of the draws comes from a design whose `leverage` is at most
    Λ. Setting that share with `exploration` gives up the bound. docs/bounds-sampling.md has more.

    >>> import regretless as rl
    >>> learner = Exp2(rl.Subsets(4, 2), rate=1)
    >>> learner.update([0, 1, 2, 3])
    >>> learner.weights().round(4)
    array([0.8808, 0.6944, 0.3056, 0.1192])

    Under L∞ it can be √d times worse than `LinExp`. It cannot play rankings or cyclic graphs.
    """

    bound_basis = "Exp2's bound is proved."

    def __init__(
        self,
        actions: Actions,
        horizon: int | None = None,
        *,
        rate: float | None = None,
        loss_range: Range | None = None,
        feedback: str = "full",
        adversary: str = "linf",
        exploration: float | None = None,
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
        actions, bandit = self.actions, feedback == "bandit"
        if exploration is not None:
            exploration = checks.real("exploration", exploration, 0, 1, ends="(]")
            if not bandit:
                raise InputError("exploration is only for bandit feedback")
        if not isinstance(actions, Experts) and (reason := obstacle(actions, bandit)):
            raise InputError(f"Exp2 cannot play here, as {reason}; use {_others(actions, bandit)}")
        if bandit:
            self._start_exploring(Scales.of(self.limits), rate, exploration)
        else:
            self._start_plainly(Scales.of(self.limits), rate)

    def _start_plainly(self, scales: Scales, rate: float | None) -> None:
        actions = self.actions
        if self.feedback == "full":
            tally = self._tune(Theorem(actions.log_count, scales.spread**2 / 8), rate)
        else:
            cost = actions.dimension * scales.width * scales.top / 2
            tally = self._tune(Theorem(actions.log_count, cost), rate, scales.drift, scales.drift)
        if isinstance(actions, Experts):
            self._start(ExponentialWeights(tally.totals, tally.rounds, tally.rate, tally.decay > 0))
        else:
            distribution = gibbs(actions, False)
            self._start(Exponential(tally, distribution), distribution, SemiBandit(scales.floor))

    def _start_exploring(self, scales: Scales, rate: float | None, fixed: float | None) -> None:
        actions, top = self.actions, scales.top
        design = None if isinstance(actions, Experts) else exploration_design(actions)
        rank = len(design.span) if design else actions.dimension
        self.leverage = design.leverage if design else float(rank)
        # A falling γ cannot be cancelled against 1 - γ, which is at least 1/2 instead.
        variance = (math.e - 2) * rank * top * top * (1 if self.horizon or rate else 2)
        cost, ceiling = variance + self.leverage * top * scales.spread, 1 / (top * self.leverage)
        theorem = Theorem(actions.log_count, cost, ceiling=ceiling)
        tally = self._tune(theorem, rate, scales.drift, scales.drift)
        share, self._proved = Share(fixed or math.nan, ceiling), fixed is None
        if design is None:
            self._start(ExploringArms(tally, share))
            return
        distribution, share_now, moments = gibbs(actions, True), np.zeros(1), design.moments.copy()
        self._start(
            Exploring(tally, distribution, share, share_now, design.moments, moments),
            MixedDraw(distribution, design.distribution, share_now),
            Bandit(inverse_moments(moments, design.span), scales.floor, 0.0),
            actions.dimension,
        )


def _others(actions: ActionSet, bandit: bool) -> str:
    if actions.hull is None:
        return "auto or FTPL"
    return "auto, Scrible or FTPL" if bandit else "auto, LinExp, LinPoly or FTPL"
