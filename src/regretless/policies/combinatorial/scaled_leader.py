"""The policy of `NearMinimax` with partial feedback.

Round t plays the mean p that maximises s_t Σ√p_i - p · L, where L totals the estimated losses in
units of the range. With a horizon the scale s_t shrinks towards it, and with none it grows.
docs/proofs/near-minimax-bandits.md has the proofs.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.errors import InputError
from regretless.base.jit import jit, kernel
from regretless.base.numerics import copy, total
from regretless.base.random import Random
from regretless.games.actions.action_set import ActionSet, Sampler
from regretless.games.actions.experts import Experts
from regretless.games.actions.subsets import Subsets
from regretless.games.limits import Limits
from regretless.games.projections.items import Items
from regretless.games.projections.links import Power
from regretless.games.projections.projection import Projection, centre, projection_for, softening
from regretless.games.round import Round
from regretless.policies.combinatorial.mirror import RegularisedLeader, regularised_leader

_LEAST_SQUARE = 25.0  # the proofs need every scale to be at least 5
_EXACT_TERMS = 4096  # of a bound's sum. Past these, a chord spans 1/4096 of the terms before it.


@kernel
class ScaleSchedule(NamedTuple):
    """s² = least + slope n + bend ln(1 + n / (least - ½)).

    n counts the rounds that are left after this one, or with no horizon the rounds so far.
    """

    least: float
    slope: float
    bend: float
    horizon: int  # or 0 for none

    def scale(self, round: int) -> float:
        """s_t. Rounds count from 1."""
        return _scale(self, max(self.horizon - round, 0) if self.horizon else round)


@jit(inline=True)
def _scale(schedule: ScaleSchedule, n: float) -> float:
    """It takes an array too."""
    square = schedule.least + schedule.slope * n
    if schedule.bend:
        square += schedule.bend * np.log1p(n / (schedule.least - 0.5))
    return np.sqrt(square)


class Theory(NamedTuple):
    """The scales and the bound, where each action has `size` of the coordinates."""

    coordinates: int
    size: int
    horizon: int | None

    @classmethod
    def of(cls, actions: ActionSet, horizon: int | None) -> "Theory":
        """A coordinate that all actions have, or that none has, adds no regret."""
        if not actions.log_count:
            return cls(0, 0, horizon)
        if (hull := actions.hull) is None:
            return cls(actions.dimension, actions.max_size, horizon)
        return cls(len(hull.free), actions.max_size - int(hull.fixed.sum()), horizon)

    @property
    def one_action(self) -> bool:
        return self.coordinates == self.size

    @property
    def schedule(self) -> ScaleSchedule:
        count, size, horizon = self
        if self.one_action:
            return ScaleSchedule(_LEAST_SQUARE, 0.0, 0.0, 0)
        if horizon is None:
            slope = 1 + count**-0.5 if size == 1 else 1 / (1 - math.sqrt(size / count))
            return ScaleSchedule(_LEAST_SQUARE, slope, 0.0, 0)
        if size == 1:
            least = max(_LEAST_SQUARE, 4 * math.sqrt(count * horizon))
            return ScaleSchedule(least, 1 + count ** (-2 / 3), 0.0, horizon)
        return ScaleSchedule(
            max(_LEAST_SQUARE, horizon * size / (count - size)), 1.0, 0.25, horizon
        )

    def bound(self, rounds: int, softening: float = 0.0) -> float:
        """For losses in [0, 1]. `rounds` is the horizon, if there is one."""
        if self.one_action:
            return 0.0
        return _exact_bound(self, rounds) + 2 * self.coordinates * softening * rounds

    def rises(self, n: Floats) -> Floats:
        """a_t, the most that a round adds to the bound, for each n of the schedule."""
        (count, size, horizon), schedule = self, self.schedule
        scale, before = (_scale(schedule, at) for at in (n, n + (1 if horizon else -1)))  # type: ignore[arg-type]
        fall = (1 if horizon else -1) * schedule.slope / (scale + before)
        roots, remainder = math.sqrt(count * size), 2 * count / scale**2
        if size == 1:  # H = Σ√p_i takes its worst value in [1, √K]
            worst = np.clip(2 * scale * fall - 1, 1 / count, 1.0) ** -0.5
            return remainder - fall * (worst - 1) + (worst - 1 / worst) / (2 * scale)
        if horizon:  # the fall of the scale cancels all the rest
            return np.asarray(remainder)
        return np.asarray(remainder - fall * (roots - size) + roots / (2 * scale))


@functools.lru_cache(64)
def _exact_bound(theory: Theory, rounds: int) -> float:
    (count, size, horizon), schedule = theory, theory.schedule
    first = schedule.scale(0)
    last = schedule.scale(horizon) if horizon and size > 1 else first
    knots = _knots(rounds)
    rises = theory.rises(knots + (0 if horizon else 1))
    # The rises are convex in n, so between knots the chord is above them.
    chords = np.diff(knots) @ (rises[1:] + rises[:-1]) / 2 + (rises[0] - rises[-1]) / 2
    return float(first * math.sqrt(count * size) - size * last + chords)


def _knots(end: int) -> Floats:
    """Whole numbers from 0 to `end`: at first all of them, and then ever further apart."""
    steps = math.log(max(end / _EXACT_TERMS, 1)) * _EXACT_TERMS
    far = np.ceil(_EXACT_TERMS * np.exp(np.arange(steps) / _EXACT_TERMS))
    return np.concatenate([np.arange(min(end, _EXACT_TERMS)), far[far < end], [end]])


@kernel
class ScaledLeader(NamedTuple):
    leader: RegularisedLeader
    sampler: Sampler
    schedule: ScaleSchedule
    totals: State  # (d,) L, less ½ a round, which shifts all actions equally
    rounds: State  # (1,) int64
    trial: Floats  # (d,) the next totals, until their projection has converged
    softening: float  # the weight below which the projection is not exact
    low: float
    width: float

    def propose(self, round: Round, random: Random) -> None:
        copy(self.leader.mean, round.weights)

    def play(self, round: Round, random: Random) -> None:
        round.size[0] = self.sampler.draw(self.leader.mean, random, round.action)

    def update(self, round: Round, seen: Floats) -> None:
        _learn(self, round, seen)

    def saved_as(self) -> str:
        return "scaled leader 1"

    def resume(self) -> None:
        if not (np.abs(self.totals).max() < 1e250 and 0 <= self.rounds[0] <= 2**62):
            raise InputError("the totals are out of range")


@jit
def _learn(policy: ScaledLeader, round: Round, seen: Floats) -> None:
    """The estimate is g + (loss - g) / p if played, and otherwise the guess g.

    g = ½ quarters the variance. Below p = (2/s)² it is 0, or one estimate could be too negative.
    """
    totals, trial, weights, size = policy.totals, policy.trial, round.weights, round.size[0]
    least = max((2.0 / policy.schedule.scale(round.learnt[0] + 1)) ** 2, policy.softening)
    for i in range(len(totals)):
        trial[i] = totals[i] - (0.5 if weights[i] < least else 0.0)
    for place in range(size):
        i, loss = round.action[place], (seen[place] - policy.low) / policy.width
        trial[i] += (loss - (0.0 if weights[i] < least else 0.5)) / weights[i]
    if round.restricted[0]:  # an unavailable coordinate is taken to lose what those played did
        paid = (total(seen[:size]) / size - policy.low) / policy.width
        for i in range(len(totals)):
            trial[i] += 0.0 if round.available[i] else paid
    policy.leader.minimise(trial, 0.5 * policy.schedule.scale(policy.rounds[0] + 2))
    copy(trial, totals)
    policy.rounds[0] += 1


def scaled_leader(limits: Limits, schedule: ScaleSchedule) -> ScaledLeader:
    """The link (1 - x)^-2 at the temperature s/2 gives the weights (s / 2(L_i - ν_i))²."""
    actions, d = limits.actions, limits.actions.dimension
    projection: Projection
    sampler: Sampler
    if isinstance(actions, Experts | Subsets):
        projection, sampler = Items(actions.max_size), actions.sampler()
    else:
        projection, sampler = projection_for(actions, Power(2.0))
    duals, start = centre(projection, d)
    leader = regularised_leader(projection, start)
    leader.multipliers[:] = 0.5 * schedule.scale(1) * duals
    return ScaledLeader(
        leader=leader,
        sampler=sampler,
        schedule=schedule,
        totals=np.zeros(d),
        rounds=np.zeros(1, np.int64),
        trial=np.zeros(d),
        softening=softening(projection),
        low=limits.low,
        width=limits.width,
    )
