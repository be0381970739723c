"""Projected gradient steps on the weights, each at a cost linear in the number of experts.

An expert with large errors gets small steps, so that it cannot drown the others. A step never
carries the forecast past the outcome, so a long one just fits the last row with the least change.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.jit import jit, kernel
from regretless.base.numerics import dot, normalise
from regretless.games.ties import difference
from regretless.learners.forecasting.desk import Row

_FRESHNESS = 0.02  # the least share of a new row in a running mean


@jit(inline=True)
def newest_share(count: float) -> float:
    """The share of the newest of `count` rows in a running mean."""
    return max(1.0 / max(count, 1.0), _FRESHNESS)


@jit(inline=True)
def _project(point: Floats, metric: Floats) -> None:
    """Onto the simplex, from a point that totals 1. Entry k moves in proportion to metric[k]."""
    level, kept = 0.0, len(point) + 1
    while True:
        mass, room, count = 0.0, 0.0, 0
        for k in range(len(point)):
            inside = point[k] > level * metric[k]
            mass += point[k] if inside else 0.0
            room += metric[k] if inside else 0.0
            count += inside
        if count >= kept or count == 0:
            break
        level, kept = max(level, (mass - 1.0) / room), count
    for k in range(len(point)):
        point[k] = max(point[k] - level * metric[k], 0.0)


@kernel
class Compass(NamedTuple):
    """What all trackers share: the direction in which a row pushes the weights."""

    counts: State  # (K,) rows awake
    variances: State  # (K,) a running mean of each expert's squared error
    metric: Floats  # (K,) totals 1 over those awake
    direction: Floats  # (K,) totals 0
    reach: Floats  # (1,) how far a unit step moves the forecast
    point: Floats  # (K,)

    def aim(self, row: Row, outcome: float, calm: float, prior: Floats) -> None:
        least, most = np.inf, 0.0
        for k in range(len(prior)):
            if row.awake[k] > 0.0:
                self.counts[k] += 1.0
                error = calm * difference(row.forecasts[k], outcome)
                self.variances[k] += newest_share(self.counts[k]) * (error**2 - self.variances[k])
                least, most = min(least, self.variances[k]), max(most, self.variances[k])
        least = max(least, 1e-30 * most, 1e-290)
        for k in range(len(prior)):
            self.metric[k] = row.awake[k] * prior[k] * (least / (self.variances[k] + least))
        normalise(self.metric)
        centre, reach = row.within(dot(self.metric, row.forecasts)), 0.0
        for k in range(len(prior)):
            distance = difference(row.forecasts[k], centre)
            self.direction[k] = self.metric[k] * distance
            reach += self.direction[k] * distance
        self.reach[0] = reach


def compass(experts: int) -> Compass:
    counts, variances, metric, direction, point = (np.zeros(experts) for _ in range(5))
    return Compass(counts, variances, metric, direction, np.zeros(1), point)


@jit(inline=True)
def stride(way: Compass, error: float, slope: float, step: float, energy: float) -> float:
    """How far to go against the direction. `energy` is a running mean of slope² x reach."""
    if not (way.reach[0] > 1e-290 and energy > 0.0):
        return 0.0
    return math.copysign(
        min(step * abs(slope) / math.sqrt(energy), abs(error) / way.reach[0]), slope
    )


@jit(inline=True)
def track(way: Compass, weights: Floats, awake: Floats, length: float, pull: float) -> None:
    """Step, and then `pull` towards the metric. Those awake keep their total weight."""
    point, mass = way.point, dot(weights, awake)
    inverse = 1.0 / mass
    for k in range(len(point)):
        point[k] = weights[k] * awake[k] * inverse - length * way.direction[k]
    _project(point, way.metric)
    for k in range(len(point)):
        share = point[k] + pull * (way.metric[k] - point[k])
        weights[k] = max((1.0 - awake[k]) * weights[k] + mass * share, 1e-100)
