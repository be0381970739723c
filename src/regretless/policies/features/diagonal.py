"""A table of weights, each with a variance of its own and no covariances.

The weight in a row and a column multiplies a sparse input and a dense one. It is kept as what the
data say of it, apart from its prior, so a prior can change at no cost.

The rows of a family share a prior. Its logarithm follows the errors of the predictions, by a Kalman
filter: it widens if weights that were shrunk less would have predicted better. The evidence rule of
`terms.py` would run away here, as many weights each take credit for the same error.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.jit import jit, kernel
from regretless.base.numerics import fill
from regretless.policies.features.inputs import Entries

_ANY_ORDER = {"reassoc", "nsz", "nnan", "contract"}
_DRIFT = 1e-4  # the share of `doubt` that comes back with each answer
_NARROWEST, _WIDEST = 1e-5, 1e3  # a prior, over its guess


@kernel
class DiagonalTable(NamedTuple):
    """Methods take the first `count` entries as their rows, and ignore any past the table's end."""

    precisions: State  # (rows, columns) what the data add to the prior's
    scores: State  # (rows, columns) the weight times its whole precision
    reached: State  # (1,) int64: how many rows there are up to the last that has learnt
    size: State  # (2,) the total, over the answers, of their squared inputs; and their number
    guess: State  # (1,) at the variance that the whole table explains
    scales: State  # (families,) each one's prior, over its share of the guess
    doubts: State  # (families,) the variance of the logarithm of that
    doubt: float  # at the start
    slopes: Floats  # (families,) of a prediction in those logarithms; 0 between calls
    means: Floats  # (columns,) from `project`
    variances: Floats  # (columns,)

    def project(self, entries: Entries, count: int, first: int, last: int) -> None:
        """Sum over the rows, to give the mean and the variance of each of these columns."""
        _project(self, entries, count, first, last)

    def combine(self, inputs: Floats) -> tuple[float, float]:
        """After `project`: the mean and the variance for these inputs to the first columns."""
        return _combine(self.means, self.variances, inputs)

    def learn(
        self,
        entries: Entries,
        count: int,
        first: int,
        inputs: Floats,
        error: float,
        total: float,
        noise: float,
        damping: float,
    ) -> None:
        """`inputs` are the columns' from `first` on. The error's variance is `total` x `noise`.

        Each unit of variance in the weights lowers the prediction by `damping`.
        """
        if count and len(inputs):
            _learn(self, entries, count, first, inputs, error, total, damping)
            _adapt(self, entries, count, error, total * noise)

    def clear(self) -> None:
        for row in range(self.reached[0]):
            self.clear_row(row)
        fill(self.scales, 1.0)
        fill(self.doubts, self.doubt)

    def clear_row(self, row: int) -> None:
        fill(self.precisions[row], 0.0)
        fill(self.scores[row], 0.0)

    def clear_column(self, column: int) -> None:
        for row in range(self.reached[0]):
            self.precisions[row, column] = self.scores[row, column] = 0.0


@jit(inline=True)
def _guessed_precision(table: DiagonalTable) -> float:
    return float(max(table.size[0] / max(table.size[1], 1.0), 1.0) / table.guess[0])


@jit(fastmath={"contract"})
def _project(table: DiagonalTable, entries: Entries, count: int, first: int, last: int) -> None:
    means, variances = table.means[first:last], table.variances[first:last]
    fill(means, 0.0)
    fill(variances, 0.0)
    guessed = _guessed_precision(table)
    for n in range(count):
        row, value = entries.columns[n], entries.values[n]
        if row < len(table.scores):
            prior = guessed / table.scales[entries.families[n]]
            precisions, scores = table.precisions[row, first:], table.scores[row, first:]
            for k in range(len(means)):
                spread = value / (prior + precisions[k])
                means[k] += spread * scores[k]
                variances[k] += spread * value


@jit(fastmath=_ANY_ORDER)
def _combine(means: Floats, variances: Floats, inputs: Floats) -> tuple[float, float]:
    mean = variance = 0.0
    for k in range(len(inputs)):
        mean += inputs[k] * means[k]
        variance += inputs[k] * inputs[k] * variances[k]
    return mean, variance


@jit(fastmath=_ANY_ORDER)
def _learn(
    table: DiagonalTable,
    entries: Entries,
    count: int,
    first: int,
    inputs: Floats,
    error: float,
    total: float,
    damping: float,
) -> None:
    """To each weight, the doubt about all the others is more noise."""
    guessed, size = _guessed_precision(table), 0.0
    for n in range(count):
        row, value, family = entries.columns[n], entries.values[n], entries.families[n]
        if row >= len(table.scores):
            continue
        table.reached[0] = max(table.reached[0], row + 1)
        prior, slope = guessed / table.scales[family], 0.0
        precisions, scores = table.precisions[row, first:], table.scores[row, first:]
        for k in range(len(inputs)):
            x, variance = value * inputs[k], 1.0 / (prior + precisions[k])
            effect, gain = x * variance * scores[k], x / max(total - x * x * variance, 0.1 * total)
            scores[k] += gain * (error + effect)
            precisions[k] += gain * x
            size, slope = size + x * x, slope + (effect - damping * x * x * variance) * variance
        table.slopes[family] += prior * slope
    table.size[0] += size
    table.size[1] += 1.0


@jit
def _adapt(
    table: DiagonalTable, entries: Entries, count: int, error: float, variance: float
) -> None:
    for family in entries.families[:count]:
        slope, doubt = table.slopes[family], table.doubts[family]
        if slope:
            gain = doubt * slope / (variance + doubt * slope * slope)
            scale = table.scales[family] * math.exp(min(max(gain * error, -0.5), 0.5))
            table.scales[family], table.slopes[family] = min(max(scale, _NARROWEST), _WIDEST), 0.0
            table.doubts[family] = doubt * (1.0 - gain * slope) + _DRIFT * (table.doubt - doubt)


def diagonal(rows: int, columns: int, families: int, doubt: float) -> DiagonalTable:
    return DiagonalTable(
        precisions=np.zeros((rows, columns)),
        scores=np.zeros((rows, columns)),
        reached=np.zeros(1, np.int64),
        size=np.zeros(2),
        guess=np.ones(1),
        scales=np.ones(families),
        doubts=np.full(families, doubt),
        doubt=doubt,
        slopes=np.zeros(families),
        means=np.zeros(columns),
        variances=np.zeros(columns),
    )
