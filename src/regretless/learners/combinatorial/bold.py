"""The part of `Adaptive` that bets on easy data. It proposes a few actions, each with a share."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from regretless.base.arrays import Floats, Ints, State
from regretless.base.jit import jit, kernel
from regretless.base.numerics import copy, dot, fill
from regretless.base.random import Random, seeded
from regretless.games.actions.action_set import ActionSet, Oracle
from regretless.learners.combinatorial.trackers import (
    DRIFTS,
    SPEEDS,
    Trackers,
    believe,
    observe,
    trackers,
)
from regretless.learners.experts.adahedge import AdaHedgeRule

_GUESSES = 8
_TIE = 1e-9  # forecasts this close, for their size, count as equal
_LOGISTIC = math.sqrt(3) / math.pi  # gives logistic noise a variance of 1


@kernel
class Slate(NamedTuple):
    actions: State  # (k, m) int64
    sizes: State  # (k,) int64
    shares: State  # (k + 1,) the last is left to the safe learner

    def read(self, place: int, dimension: int, action: Ints) -> int:
        size = min(max(self.sizes[place], 0), len(action))
        for slot in range(size):
            action[slot] = min(max(self.actions[place, slot], 0), dimension - 1)
        return size


def _slate(places: int, most_ones: int) -> Slate:
    shares = np.r_[np.zeros(places), 1.0]
    return Slate(np.zeros((places, most_ones), np.int64), np.zeros(places, np.int64), shares)


class Bold(Protocol):
    @property
    def slate(self) -> Slate: ...

    def observe(self, losses: Floats, safe: Floats, now: float) -> None:
        """`safe` is the safe learner's mean play, here for the round that has ended."""

    def propose(self, safe: Floats) -> None:
        """Fill the slate."""


@kernel
class Leaders(NamedTuple):
    """With full information: the best action for each discounted mean, weighed by AdaHedge."""

    slate: Slate
    oracle: Oracle
    judge: AdaHedgeRule
    votes: State  # (speeds + 1,) the judge's weights
    levels: State  # (speeds, d)
    order: Floats  # (d,) breaks ties in the same way whatever the rounding
    forecast: Floats  # (d,)
    costs: Floats  # (speeds + 1,)
    action: Ints  # (m,)

    def observe(self, losses: Floats, safe: Floats, now: float) -> None:
        _judge(self, losses, safe, now)

    def propose(self, safe: Floats) -> None:
        _lead(self, safe)


@jit
def _judge(bold: Leaders, losses: Floats, safe: Floats, now: float) -> None:
    fill(bold.costs, dot(safe, losses))
    for speed in range(SPEEDS):
        if bold.slate.sizes[speed] >= 0:
            bold.costs[speed] = 0.0
            for slot in range(bold.slate.read(speed, len(losses), bold.action)):
                bold.costs[speed] += losses[bold.action[slot]]
        levels = bold.levels[speed]
        gain = max(1.0 / now, min(1.0, math.sqrt(DRIFTS[speed])))
        for i in range(len(losses)):
            levels[i] += gain * (losses[i] - levels[i])
    bold.judge.update(bold.costs, bold.votes)
    bold.judge.weights(bold.votes)


@jit
def _lead(bold: Leaders, safe: Floats) -> None:
    slate, forecast = bold.slate, bold.forecast
    copy(bold.votes, slate.shares)
    for speed in range(SPEEDS):
        levels, action = bold.levels[speed], slate.actions[speed]
        for i in range(len(levels)):
            forecast[i] = levels[i] + _TIE * abs(levels[i]) * bold.order[i]
        size = slate.sizes[speed] = bold.oracle.best(forecast, action)
        cost = 0.0
        for slot in range(size):
            cost += levels[action[slot]] + _TIE * abs(levels[action[slot]])
        if cost >= dot(safe, levels):  # it expects no gain, so equals keep their equal weights
            slate.shares[SPEEDS] += slate.shares[speed]
            slate.shares[speed], slate.sizes[speed] = 0.0, -1


def leaders(actions: ActionSet) -> Leaders:
    d, count = actions.dimension, SPEEDS + 1
    slate = _slate(SPEEDS, actions.most_ones)
    slate.sizes[:] = -1
    judge = AdaHedgeRule(
        np.zeros(count), np.zeros(1), np.zeros(1), np.zeros(count), math.log(count)
    )
    judge.mass[0] = count
    return Leaders(
        slate,
        actions.oracle(),
        judge,
        np.full(count, 1 / count),
        np.zeros((SPEEDS, d)),
        np.random.default_rng(0).random(d),
        np.zeros(d),
        np.zeros(count),
        np.zeros(actions.most_ones, np.int64),
    )


@kernel
class Guesses(NamedTuple):
    """With partial feedback: the best actions for a few draws from a posterior (Thompson)."""

    slate: Slate
    oracle: Oracle
    trackers: Trackers
    random: Random
    chances: Floats  # (d,) positive where a loss was seen
    means: Floats  # (d,)
    spreads: Floats  # (d,)
    guess: Floats  # (d,)

    def observe(self, losses: Floats, safe: Floats, now: float) -> None:
        observe(self.trackers, losses, self.chances, now)

    def propose(self, safe: Floats) -> None:
        _guess(self)


@jit
def _guess(bold: Guesses) -> None:
    slate, means, guess = bold.slate, bold.means, bold.guess
    least = believe(bold.trackers, means, bold.spreads)
    for place in range(_GUESSES):
        if place % 2 == 0:
            for i in range(len(guess)):
                point = bold.random.uniform() + 2.0**-60
                guess[i] = means[i] + bold.spreads[i] * _LOGISTIC * math.log(point / (1.0 - point))
        else:  # the mirror image of a draw is a draw too
            for i in range(len(guess)):
                guess[i] = 2.0 * means[i] - guess[i]
        if place == _GUESSES - 1:  # the prior may be wrong about what was never tried
            for i in range(len(guess)):
                if bold.trackers.counts[i] == 0.0:
                    guess[i] = least + 0.1 * (guess[i] - means[i])
        slate.sizes[place] = bold.oracle.best(guess, slate.actions[place])
        slate.shares[place] = 1.0 / _GUESSES
    slate.shares[_GUESSES] = 0.0


def guesses(actions: ActionSet, chances: Floats, seed: int | None) -> Guesses:
    d = actions.dimension
    slate = _slate(_GUESSES, actions.most_ones)
    return Guesses(
        slate, actions.oracle(), trackers(d), seeded(seed, 1), chances, *np.zeros((3, d))
    )
