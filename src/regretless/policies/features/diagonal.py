"""A table of weights, each with a variance of its own and no covariances.

The weight in a row and a column multiplies a sparse input and a dense one. It is kept as what the
data say of it, apart from its prior, so a prior can change at no cost. A row's weights share one.
"""

from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.jit import jit, kernel
from regretless.base.numerics import fill
from regretless.policies.features.constants import FeatureConstants
from regretless.policies.features.inputs import Entries
from regretless.policies.features.priors import Priors, priors

_REVIEWED = 64  # weights an answer, about


@kernel
class Diagonal(NamedTuple):
    """Methods take the first `count` entries as their rows, and ignore any past the table's end."""

    precisions: State  # (rows, columns) what the data add to the prior's
    scores: State  # (rows, columns) the weight times its whole precision
    families: State  # (rows,) int64
    reached: State  # (1,) int64: how many rows there are up to the last that has learnt
    size: State  # (2,) the total, over the answers, of their squared inputs; and their number
    priors: Priors
    means: Floats  # (columns,) from `project`
    variances: Floats  # (columns,)

    def project(self, entries: Entries, count: int, first: int, last: int) -> None:
        """Sum over the rows, to give the mean and the variance of each of these columns."""
        _project(self, entries, count, first, last)

    def combine(self, inputs: Floats) -> tuple[float, float]:
        """After `project`: the mean and the variance for these inputs to the first columns."""
        return _combine(self.means, self.variances, inputs)

    def learn(
        self, entries: Entries, count: int, first: int, inputs: Floats, error: float, total: float
    ) -> None:
        """`inputs` are those of the columns from `first` on. `total` is the error's variance."""
        if count and len(inputs):
            _learn(self, entries, count, first, inputs, error, total)

    def review(self, entries: Entries, count: int, noise: float, ratios: Floats) -> None:
        """Take the evidence again for a few rows. Column k's noise is `noise` x `ratios[k]`."""
        if self.reached[0]:
            _review(self, entries, count, noise, ratios)

    def clear(self) -> None:
        for row in range(self.reached[0]):
            self.clear_row(row)
        self.priors.clear()

    def clear_row(self, row: int) -> None:
        fill(self.precisions[row], 0.0)
        fill(self.scores[row], 0.0)

    def clear_column(self, column: int) -> None:
        for row in range(self.reached[0]):
            self.precisions[row, column] = self.scores[row, column] = 0.0


@jit(fastmath={"contract"})
def _project(table: Diagonal, entries: Entries, count: int, first: int, last: int) -> None:
    means, variances = table.means[first:last], table.variances[first:last]
    fill(means, 0.0)
    fill(variances, 0.0)
    for n in range(count):
        row, value = entries.columns[n], entries.values[n]
        if row < len(table.scores):
            prior = table.priors.precision(row, entries.families[n])
            precisions, scores = table.precisions[row, first:], table.scores[row, first:]
            for k in range(len(means)):
                spread = value / (prior + precisions[k])
                means[k] += spread * scores[k]
                variances[k] += spread * value


@jit(fastmath={"reassoc", "nsz", "nnan", "contract"})
def _combine(means: Floats, variances: Floats, inputs: Floats) -> tuple[float, float]:
    mean = variance = 0.0
    for k in range(len(inputs)):
        mean += inputs[k] * means[k]
        variance += inputs[k] * inputs[k] * variances[k]
    return mean, variance


@jit(fastmath={"reassoc", "nsz", "nnan", "contract"})
def _learn(
    table: Diagonal,
    entries: Entries,
    count: int,
    first: int,
    inputs: Floats,
    error: float,
    total: float,
) -> None:
    """To each weight, the doubt about all the others is more noise."""
    size = 0.0
    for n in range(count):
        row, value = entries.columns[n], entries.values[n]
        if row >= len(table.scores):
            continue
        table.families[row], table.reached[0] = entries.families[n], max(table.reached[0], row + 1)
        prior = table.priors.precision(row, entries.families[n])
        precisions, scores = table.precisions[row, first:], table.scores[row, first:]
        for k in range(len(inputs)):
            x, variance = value * inputs[k], 1.0 / (prior + precisions[k])
            gain = x / max(total - x * x * variance, 1e-9 * total)
            scores[k] += gain * (error + x * variance * scores[k])
            precisions[k] += gain * x
            size += x * x
    table.size[0] += size
    table.size[1] += 1.0


@jit
def _review(table: Diagonal, entries: Entries, count: int, noise: float, ratios: Floats) -> None:
    """Some of the rows that have just learnt, and one of all the rest in turn."""
    turn, few = int(table.size[1]), min(count, 1 + _REVIEWED // (8 + len(table.means)))
    for n in range(few + 1):
        row = entries.columns[(turn * few + n) % count] if n < few else turn % table.reached[0]
        if row < len(table.scores):
            _review_row(table, row, noise, ratios)


@jit(fastmath={"reassoc", "nsz", "nnan", "contract"})
def _review_row(table: Diagonal, row: int, noise: float, ratios: Floats) -> None:
    prior, squares, freedom = table.priors.precision(row, table.families[row]), 0.0, 0.0
    precisions, scores = table.precisions[row], table.scores[row]
    for k in range(len(scores)):
        variance = 1.0 / (prior + precisions[k])
        squares += (variance * scores[k]) ** 2 / (ratios[k] if len(ratios) else 1.0)
        freedom += variance * precisions[k]
    table.priors.record(row, table.families[row], squares / noise, freedom)


def diagonal(rows: int, columns: int, families: int, constants: FeatureConstants) -> Diagonal:
    return Diagonal(
        precisions=np.zeros((rows, columns)),
        scores=np.zeros((rows, columns)),
        families=np.zeros(rows, np.int64),
        reached=np.zeros(1, np.int64),
        size=np.zeros(2),
        priors=priors(rows, families, 1, constants),
        means=np.zeros(columns),
        variances=np.zeros(columns),
    )
