"""The size that a row's error is expected to have, by the models' own intervals.

Each model's width is multiplied by its past ratio of errors to widths. Their geometric mean is
weighted by how well each has foretold the errors' sizes, under a Laplace likelihood, and by the
weight of its model's forecast.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import State
from regretless.base.jit import kernel
from regretless.games.round import ForecastRound
from regretless.policies.forecasts.intervals.constants import IntervalConstants

_ROWS, _RATIOS, _LOGS = range(3)


@kernel
class OwnIntervals(NamedTuple):
    sums: State  # (K, 3) discounted: of rows, errors over widths, and ln(width / scale)
    ratios: State  # (K,) of errors to widths, as published
    weights: State  # (K,) as published
    used: State  # (1,) int64: 1 once a row with such intervals has been learnt from
    least_weight: float  # from here on, those of `IntervalConstants`
    outlier: float
    slow: float
    series_rows: float
    power: float

    def expect(self, round: ForecastRound) -> tuple[float, float]:
        """The scales of an error below the forecast, and above it. 0 if no model gives any."""
        logs = below = mass = 0.0
        least = self.least_weight / len(self.weights)
        for k in range(len(self.weights)):
            width = round.reaches[2 * k] + round.reaches[2 * k + 1]
            if width > 0.0 and round.available[k] > 0.0:
                weight = self.weights[k] * (max(round.weights[k], 0.0) + least * round.available[k])
                logs += weight * math.log(self.ratios[k] * width)
                below += weight * round.reaches[2 * k] / width
                mass += weight
        if mass == 0.0:
            return 0.0, 0.0
        both = 2.0 * math.exp(logs / mass)
        return both * below / mass, both * max(1.0 - below / mass, 0.0)

    def update(self, round: ForecastRound, size: float, scale: float) -> None:
        """`size` is the error's, and `scale` what was expected of it on all the evidence."""
        outlier, self.used[0] = self.outlier, 1
        for k in range(len(self.weights)):
            width = (round.reaches[2 * k] + round.reaches[2 * k + 1]) / scale
            if width > 0.0 and round.available[k] > 0.0:
                width = max(width, 1.0 / (outlier * self.ratios[k]))
                self.sums[k, _ROWS] += 1.0
                self.sums[k, _RATIOS] += min(size / scale, outlier) / width
                self.sums[k, _LOGS] += math.log(width)

    def publish(self) -> None:
        if not self.used[0]:
            return
        memory, prior = 1.0 - self.slow, self.series_rows
        for k in range(len(self.weights)):
            sums = self.sums[k]
            for j in range(len(sums)):
                sums[j] *= memory
            if not sums[_RATIOS] > 1e-100:
                continue
            # The last ratio counts as one more row, in a geometric mean, as it may be far off.
            change = sums[_RATIOS] / (sums[_ROWS] * self.ratios[k])
            ratio = self.ratios[k] * change ** (sums[_ROWS] / (sums[_ROWS] + 1.0))
            self.ratios[k] = min(max(ratio, 1e-30), 1e30)
            # Less the log likelihood, but for a term that all models share.
            cost = (sums[_ROWS] * math.log(self.ratios[k]) + sums[_LOGS]) / (sums[_ROWS] + prior)
            self.weights[k] = math.exp(-min(max(self.power * cost, -200.0), 200.0))


def own_intervals(experts: int, first_ratio: float, constants: IntervalConstants) -> OwnIntervals:
    """At `first_ratio`, the combined interval is as wide as the models' own."""
    state = np.zeros((experts, 3)), np.full(experts, first_ratio), np.ones(experts)
    return OwnIntervals(
        *state,
        np.zeros(1, np.int64),
        constants.least_weight,
        constants.outlier,
        constants.slow,
        constants.series_rows,
        constants.power,
    )
