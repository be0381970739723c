"""The multiples of a row's scale at which its interval ends.

They are two quantiles of past scaled errors. Their level moves with the misses, as in
adaptive conformal inference, which makes up for a scale that lags behind a change.
"""

from typing import NamedTuple

import numpy as np

from regretless.base.arrays import State
from regretless.base.jit import kernel
from regretless.policies.forecasts.intervals.constants import IntervalConstants
from regretless.policies.forecasts.intervals.histogram import Histogram, histogram, logistic_end

_BEYOND = 10.0  # the histogram remembers at least this many errors beyond each end
_FURTHEST = 2.0  # the level stays within this factor of the one that was asked for


@kernel
class Multiples(NamedTuple):
    errors: Histogram
    ends: State  # (2,) the lower and the upper, as published
    level: State  # (1,) the share of `errors` beyond each
    counts: State  # (3,) misses and rows since the last publication, and rows since `ends` moved
    tail: float  # the share of outcomes that should fall beyond each end
    batch: float  # from here on, those of `IntervalConstants`
    shock: float
    by_misses: float
    pause: int

    def add(self, error: float, missed: bool) -> None:
        self.errors.add(error)
        self.counts[0] += 1.0 if missed else 0.0
        self.counts[1] += 1.0

    def publish(self) -> None:
        misses, rows = self.counts[0], self.counts[1]
        if rows == 0.0:
            return
        worth = 1.0 if rows == 1.0 else rows**self.batch
        # A batch that nearly all missed is one shock. It raises the scales, and if it also filled
        # the tail of `errors`, the next intervals would be many times as wide as the shock.
        held = (1.0 - misses / rows) / (1.0 - 2.0 * self.tail)
        self.errors.publish((worth if held >= self.shock else worth ** (held / self.shock)) / rows)
        gain = min(self.by_misses * worth, 1.0)
        level = self.level[0] + gain * (self.tail - misses / (2.0 * rows))
        self.level[0] = min(max(level, self.tail / _FURTHEST), self.tail * _FURTHEST, 0.5)
        self.counts[0], self.counts[1], self.counts[2] = 0.0, 0.0, self.counts[2] + rows
        if self.counts[2] >= self.pause:
            self.ends[0] = self.errors.quantile(self.level[0])
            self.ends[1] = self.errors.quantile(1.0 - self.level[0])
            self.counts[2] = 0.0

    def holding(self, error: float) -> tuple[float, float]:
        """The ends. If one must move out to hold this error, the other moves in by as much mass."""
        low, high = self.ends[0], self.ends[1]
        if low <= error <= high:
            return low, high
        share, coverage = self.errors.share_below(error), 1.0 - 2.0 * self.level[0]
        if error < low:
            return error, self.errors.quantile(share + coverage)
        return self.errors.quantile(share - coverage), error


def multiples(coverage: float, constants: IntervalConstants) -> Multiples:
    tail = (1 - coverage) / 2
    end, forgotten = max(logistic_end(tail), 1e-9), min(constants.slow, tail / _BEYOND)
    errors = histogram(constants.shape_rows, 1 - forgotten)
    tuned = constants.batch, constants.shock, constants.by_misses, constants.pause
    return Multiples(errors, np.array([-end, end]), np.full(1, tail), np.zeros(3), tail, *tuned)
