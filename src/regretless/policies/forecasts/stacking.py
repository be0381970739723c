"""Fit a few weights to any loss, by a quadratic model of each row's loss around its forecast.

The models only add up, so the order of the rows between two publications does not matter, and
outcomes that come late or by the thousand cannot make the weights swing.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.jit import jit, kernel
from regretless.games.ties import difference
from regretless.policies.forecasts.constants import Constants

_ROOM = 5  # M, the most members. As a constant, it lets the compiler unroll the loops over them.
_FAR = 1e3  # in typical errors: the largest regressor


@jit(inline=True)
def in_units(value: float, unit: float) -> float:
    return min(max(value, -_FAR * unit), _FAR * unit) * (1.0 / max(unit, 1e-290))


@jit(inline=True)
def kept_after(batches: float, rows: float, recency: float) -> float:
    """The share of a sum to keep, so that batch b counts about as b^(recency x log2(1 + rows))."""
    return batches / (batches + recency * (math.log2(1.0 + rows) if rows > 1.0 else 1.0))


@kernel
class Stack(NamedTuple):
    """Convex weights on the members, pulled towards their `start`."""

    gram: State  # (M + 1, M) the matrix of the normal equations, and then their right side
    weights: State  # (M,) as published
    rows: State  # (1,) added since then
    members: int  # how many may have weight
    start: Floats  # (M,)
    ridges: Floats  # (M,) in rows: the pull of each weight towards its start
    recency: float
    work: Floats  # (M,)

    def add(self, members: Floats, mixed: float, unit: float, slope: float, curve: float) -> None:
        gram, gaps = self.gram, self.work
        for m in range(_ROOM):
            gaps[m] = in_units(difference(members[m], mixed), unit)
        for i in range(_ROOM):
            gram[_ROOM, i] -= slope * gaps[i]
            weighted = curve * gaps[i]
            for j in range(_ROOM):
                gram[i, j] += weighted * gaps[j]
        self.rows[0] += 1.0

    def publish(self, batches: int) -> None:
        """The members learn too, so their first batches say little of how good they are now."""
        self.refit()
        memory, self.rows[0] = kept_after(batches, self.rows[0], self.recency), 0.0
        for i in range(_ROOM + 1):
            for j in range(_ROOM):
                self.gram[i, j] *= memory

    def refit(self) -> None:
        """Go once through the pairs of members, and share out each pair's weight in the best way.

        They come in a fixed order, as choosing among them would let rounding decide ties.
        """
        gram, fitted, ridges, slopes = self.gram, self.weights, self.ridges, self.work
        for i in range(_ROOM):
            slope = ridges[i] * (fitted[i] - self.start[i]) - gram[_ROOM, i]
            for j in range(_ROOM):
                slope += gram[i, j] * fitted[j]
            slopes[i] = slope
        for i in range(1, self.members):
            for j in range(i):
                gap = slopes[i] - slopes[j]
                if (fitted[i] if gap > 0.0 else fitted[j]) > 0.0:  # the worse has weight to give
                    curve = abs(gram[i, i] + gram[j, j] - 2.0 * gram[i, j]) + ridges[i] + ridges[j]
                    move = min(max(gap * (1.0 / curve), -fitted[j]), fitted[i])
                    fitted[i] -= move
                    fitted[j] += move
                    for m in range(_ROOM):
                        slopes[m] += move * (gram[j, m] - gram[i, m])
                    slopes[i] -= move * ridges[i]
                    slopes[j] += move * ridges[j]


def stack(members: int, constants: Constants) -> Stack:
    gram, weights, work = np.zeros((_ROOM + 1, _ROOM)), np.zeros(_ROOM), np.zeros(_ROOM)
    weights[:members], ridges = (1 - constants.first) / members, np.full(_ROOM, constants.ridge)
    weights[0] += constants.first
    state = gram, weights, np.zeros(1)
    return Stack(*state, members, weights.copy(), ridges, constants.recency, work)
