"""Give a heuristic for bandit feedback the order of guarantee that a tuned learner has.

The tuned learner, the reserve, plays a random share ρ of the rounds and learns from those alone.
That gives an unbiased estimate of how far the heuristic is behind it. If that ever passes a limit,
the reserve plays every round from then on.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, Ints, State
from regretless.base.jit import jit, kernel
from regretless.base.random import Random
from regretless.games.actions.action_set import Sampler
from regretless.games.feedback import Draw, Estimator
from regretless.learners.combinatorial.leaders import Scales, TunedLearner
from regretless.learners.player import Rule

SHARE = 1 / 32  # ρ
_MARGIN = 4.0  # standard deviations of the estimate, at the least


@kernel
class Referee(NamedTuple):
    behind: State  # (1,) the estimate, in half-widths of the range of an action's total
    rounds: State  # (1,)
    handed_over: State  # (1,) 0 or 1
    reserve_plays: Ints  # (1,) whether the decision at hand is the reserve's
    middle: float  # of that range
    half_width: float

    def share(self) -> float:
        return 1.0 if self.handed_over[0] else SHARE

    def record(self, cost: float) -> None:
        if not self.handed_over[0]:
            weight = 1.0 - 1.0 / SHARE if self.reserve_plays[0] else 1.0
            self.behind[0] += weight * (cost - self.middle) / self.half_width
            self.rounds[0] += 1.0
            self.handed_over[0] = self.behind[0] > _limit(self.rounds[0])


@jit(inline=True)
def _limit(rounds: float) -> float:
    return _MARGIN * math.sqrt(rounds / SHARE)


@kernel
class BackedRule(NamedTuple):
    referee: Referee
    heuristic: Rule
    reserve: Rule
    reserve_weights: State  # (d,)
    reserve_rounds: State  # (1,)
    weighed_at: Floats  # (1,) the reserve's rounds when its weights were last found

    def weights(self, out: Floats) -> None:
        if self.weighed_at[0] != self.reserve_rounds[0]:
            self.reserve.weights(self.reserve_weights)
            self.weighed_at[0] = self.reserve_rounds[0]
        self.heuristic.weights(out)
        share = self.referee.share()
        for i in range(len(out)):
            out[i] = (1.0 - share) * out[i] + share * self.reserve_weights[i]

    def update(self, losses: Floats, played: Floats) -> None:
        if not self.referee.handed_over[0]:
            self.heuristic.update(losses, played)
        if self.referee.reserve_plays[0]:
            self.reserve.update(losses, self.reserve_weights)


@kernel
class BackedSampler(NamedTuple):
    referee: Referee
    heuristic: Sampler
    reserve: Sampler
    reserve_weights: State

    def draw(self, weights: Floats, random: Random, action: Ints) -> int:
        size = self.heuristic.draw(weights, random, action)
        self.referee.reserve_plays[0] = random.uniform() < self.referee.share()
        if self.referee.reserve_plays[0]:
            size = self.reserve.draw(self.reserve_weights, random, action)
        return size


@kernel
class BackedEstimator(NamedTuple):
    """The ticket holds the reserve's d entries, whose draw it was, and the heuristic's entry."""

    referee: Referee
    heuristic: Estimator
    reserve: Estimator

    def prepare(self, draw: Draw, random: Random) -> None:
        self.heuristic.prepare(draw, random)
        draw.ticket[-2] = self.referee.reserve_plays[0]
        for i in range(len(draw.probabilities)):
            draw.ticket[i] = 0.0
        if self.referee.reserve_plays[0]:
            self.reserve.prepare(draw, random)

    def estimate(self, draw: Draw, observed: Floats, out: Floats) -> None:
        self.referee.reserve_plays[0] = draw.ticket[-2] != 0.0
        self.referee.record(observed[0] if draw.size() else 0.0)
        self.heuristic.estimate(draw, observed, out)
        if self.referee.reserve_plays[0]:
            self.reserve.estimate(draw, observed, out)


def backed(
    rule: Rule, sampler: Sampler, estimator: Estimator, reserve: TunedLearner
) -> tuple[BackedRule, BackedSampler, BackedEstimator]:
    scales, player = Scales.of(reserve.limits), reserve.player
    behind, rounds, handed_over = np.zeros((3, 1))
    middle, half_width = (scales.most + scales.least) / 2, (scales.most - scales.least) / 2
    referee = Referee(behind, rounds, handed_over, np.zeros(1, np.int64), middle, half_width)
    return (
        BackedRule(referee, rule, player.rule, player.weights, reserve.tally.rounds, np.zeros(1)),
        BackedSampler(referee, sampler, player.sampler, player.weights),
        BackedEstimator(referee, estimator, player.estimator),
    )


def backed_bound(referee: Referee, reserve: TunedLearner, rounds: int) -> float | None:
    """The limit, one overshoot, and the reserve's regret, whose trial rounds count 1/ρ times."""
    on_trial, in_all = reserve.guarantee(SHARE * rounds), reserve.guarantee(rounds)
    if on_trial is None or in_all is None:
        return None
    return (_limit(rounds) + 1 / SHARE) * referee.half_width + (1 / SHARE - 1) * on_trial + in_all
