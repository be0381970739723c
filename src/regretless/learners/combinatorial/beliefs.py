"""Gaussian beliefs about the mean losses, learnt from the totals of actions.

An action of k coordinates is taken to have k times the noise of one, and the coordinates' means
to differ about as much as that noise. Variances are in units of it, so no scale is needed.
"""

import math
from typing import NamedTuple, Protocol

import numpy as np

from regretless.base.arrays import Floats, Ints, State
from regretless.base.jit import jit, kernel, native
from regretless.base.numerics import copy, dot, fill
from regretless.games.dense import backward, cholesky, forward

MOST_JOINT = 1024  # coordinates. Past this, a joint belief is too slow and too large to save.
_LEVEL_VARIANCE = 100.0  # of the level that all coordinates share, which is all but unknown


class Belief(Protocol):
    @property
    def period(self) -> int:
        """The rounds between refits."""

    def learn(self, action: Ints, cost: float) -> float:
        """Take in one total. Returns how far off the forecast was, in the noise's units."""

    def refit(self, kept: float) -> None:
        """Forget all but this share of the evidence, and bring the belief up to date."""

    def sample(self, noise: Floats, spread: float) -> None:
        """Turn standard normal draws into mean losses, with their deviations times `spread`."""


@kernel
class Joint(NamedTuple):
    """Ridge regression, which learns what coordinates cost from how actions overlap."""

    gram: State  # (d, d) Σ V Vᵀ / k
    evidence: State  # (d,) Σ V cost / k
    factor: State  # (d, d) of the precision at the last refit
    means: State  # (d,) at the last refit
    scratch: Floats
    period: int

    def learn(self, action: Ints, cost: float) -> float:
        return _learn_jointly(self, action, cost)

    def refit(self, kept: float) -> None:
        _refit(self, kept)

    def sample(self, noise: Floats, spread: float) -> None:
        _sample_jointly(self, noise, spread)


@native
def _learn_jointly(belief: Joint, action: Ints, cost: float) -> float:
    error, share = cost, 1.0 / len(action)
    fill(belief.scratch, 0.0)
    for i in action:
        error -= belief.means[i]
        belief.scratch[i] = 1.0
        belief.evidence[i] += share * cost
        for j in action:
            belief.gram[i, j] += share
    forward(belief.factor, belief.scratch)
    return error / math.sqrt(len(action) + dot(belief.scratch, belief.scratch))


@native
def _refit(belief: Joint, kept: float) -> None:
    dimension = len(belief.means)
    shared = 1.0 / (dimension + 1.0 / _LEVEL_VARIANCE)
    for i in range(dimension):
        belief.evidence[i] *= kept
        for j in range(dimension):
            belief.gram[i, j] *= kept
        for j in range(i + 1):
            belief.factor[i, j] = belief.gram[i, j] - shared
        belief.factor[i, i] += 1.0
    cholesky(belief.factor, dimension)
    copy(belief.evidence, belief.means)
    forward(belief.factor, belief.means)
    backward(belief.factor, belief.means)


@native
def _sample_jointly(belief: Joint, noise: Floats, spread: float) -> None:
    backward(belief.factor, noise)
    for i in range(len(noise)):
        noise[i] = belief.means[i] + spread * noise[i]


@kernel
class Separate(NamedTuple):
    """A Kalman filter that drops correlations, so that a round takes O(d)."""

    offsets: State  # (d,) each mean, less the level
    variances: State  # (d,)
    level: State  # (2,) the mean loss of a coordinate, and the rounds behind it
    period: int

    def learn(self, action: Ints, cost: float) -> float:
        return _learn_separately(self, action, cost)

    def refit(self, kept: float) -> None:
        self.level[1] *= kept
        for i in range(len(self.variances)):
            self.variances[i] /= kept + (1.0 - kept) * self.variances[i]

    def sample(self, noise: Floats, spread: float) -> None:
        for i in range(len(noise)):
            deviation = spread * math.sqrt(self.variances[i]) * noise[i]
            noise[i] = self.level[0] + self.offsets[i] + deviation


@jit
def _learn_separately(belief: Separate, action: Ints, cost: float) -> float:
    error, variance = cost, float(len(action))
    for i in action:
        error -= belief.level[0] + belief.offsets[i]
        variance += belief.variances[i]
    belief.level[1] += 1.0
    common = error / belief.level[1]
    belief.level[0] += common / len(action)
    for i in action:
        gain = belief.variances[i] / variance
        belief.offsets[i] += gain * (error - common)
        belief.variances[i] *= 1.0 - gain
    return error / math.sqrt(variance)


def first_belief(dimension: int) -> Belief:
    period = max(8, dimension // 16)  # a refit then costs about as much as the rounds between
    if dimension > MOST_JOINT:
        return Separate(np.zeros(dimension), np.ones(dimension), np.zeros(2), period)
    gram, (evidence, means, scratch) = np.zeros((dimension, dimension)), np.zeros((3, dimension))
    return Joint(gram, evidence, np.eye(dimension), means, scratch, period)
