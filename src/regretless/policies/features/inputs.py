"""Turn a row of features into the inputs of a regression, in units that need no tuning.

A *column* is a standardised number, or an indicator: of a category, or of a number being there.
A row is read in two forms:

- `entries` lists the columns that are not 0.
- A dense vector has a *place* for each number and each common indicator, in the order in which
  they came, and then the numbers' curves. Indicators are centred there.

With `sparse`, a zero counts as not being there. So a row costs what its other numbers cost. The
dense vector may then end in a *sketch*: a few signed sums of the numbers, which keep most of what
correlated ones say, as in an embedding.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Flags, Floats, Ints, State
from regretless.base.jit import jit, kernel
from regretless.base.numerics import copy, fill
from regretless.policies.features.curves import CURVES, Curves, curves

_LARGEST = 4.0  # an input, in standard deviations
# After _ENOUGH values, a number moves the statistics as if it were at most _OUTLIER deviations out.
_OUTLIER, _ENOUGH = 20.0, 5.0
_COMMON = 0.01  # the share of the rows in which an indicator must be on, and off, to have a place
_MOST_CURVED = 128  # features
#: Columns of a family are taken to matter alike. Feature j's categories are CATEGORIES + j.
NUMBERS, PRESENCES, CATEGORIES = range(3)


@kernel
class Entries(NamedTuple):
    sizes: Ints  # (2,) how many are indicators, which come first, and how many there are in all
    columns: Ints
    families: Ints
    values: Floats

    def add(self, column: int, family: int, value: float) -> None:
        n = self.sizes[1]
        self.columns[n], self.families[n], self.values[n] = column, family, value
        self.sizes[1] = n + (value != 0.0)


@kernel
class Inputs(NamedTuple):
    """The W columns are F presences, F numbers, and then the categories by their codes."""

    rows: State  # (1,) how many have been noted
    numbers: State  # (1,) how many features have held one
    counts: State  # (W,) of the rows in which an indicator was on
    means: State  # (F,) over the rows that had the number
    variances: State  # (F,)
    scales: State  # (F,) 1 over the standard deviation, or 0 while there is none
    places: State  # (W,) int64: 1 + a column's place, or 0
    placed: State  # (P,) int64: the column in each place
    used: State  # (2,) int64: how many places are, and how many of those by indicators
    blank: State  # (P,) the dense vector of a row that has nothing
    curves: Curves
    needed: State  # (curved features,) 1 if the regression has one of its curves
    categorical: Flags  # (F,) whether the row holds a category's code. The shell sets it.
    sparse: bool
    most_indicators: int  # with a place
    buckets: int  # of the sketch
    entries: Entries

    def note(self, row: Floats) -> None:
        """Bring the statistics up to date."""
        _note(self, row)

    def read(self, row: Floats, all_curves: bool, out: Floats) -> None:
        """Fill in `entries`, and write the dense vector. Unneeded curves may be left stale."""
        if len(row):
            _read(self, row, all_curves, out)

    def width(self) -> int:
        """The length of the dense vector."""
        return len(self.blank) + CURVES * len(self.needed) + self.buckets

    def is_number(self, place: int) -> bool:
        return len(self.means) <= self.placed[place] < 2 * len(self.means)

    def need(self, index: int) -> None:
        """The regression now uses this index of the dense vector, if that has it."""
        if len(self.blank) <= index < self.width() - self.buckets:
            self.needed[(index - len(self.blank)) // CURVES] = 1.0


@jit(inline=True)
def _is_absent(inputs: Inputs, value: float) -> bool:
    return math.isnan(value) or (inputs.sparse and value == 0.0)


@jit(inline=True)
def _category(inputs: Inputs, code: float) -> int:
    """Its column. The last stands for any category that there is no room for yet."""
    first = 2 * len(inputs.means)
    return first + int(min(max(code, 1.0), len(inputs.counts) - first)) - 1


@jit
def _note(inputs: Inputs, row: Floats) -> None:
    inputs.rows[0] += 1.0
    for j in range(len(row)):
        if _is_absent(inputs, row[j]):
            continue
        column = _category(inputs, row[j]) if inputs.categorical[j] else j
        inputs.counts[column] += 1.0
        count, rows = inputs.counts[column], inputs.rows[0]
        is_common = min(count, rows - count) >= 2.0 + _COMMON * rows
        if is_common and inputs.used[1] < inputs.most_indicators:
            inputs.used[1] += _give_place(inputs, column)
        if not inputs.categorical[j]:
            _note_number(inputs, j, row[j])
    for place in range(inputs.used[0] if inputs.used[1] else 0):  # a number's column has no count
        inputs.blank[place] = -2.0 * inputs.counts[inputs.placed[place]] / inputs.rows[0]


@jit(inline=True)
def _note_number(inputs: Inputs, j: int, value: float) -> None:
    inputs.numbers[0] += inputs.counts[j] == 1.0
    gain, error = 1.0 / inputs.counts[j], value - inputs.means[j]
    if inputs.counts[j] > _ENOUGH and abs(error) * inputs.scales[j] > _OUTLIER:
        error = math.copysign(_OUTLIER / inputs.scales[j], error)
        value = inputs.means[j] + error
    inputs.means[j] += gain * error
    inputs.variances[j] = variance = (1.0 - gain) * (inputs.variances[j] + gain * error * error)
    if variance > 0.0:
        inputs.scales[j] = 1.0 / math.sqrt(variance)
        _give_place(inputs, len(inputs.means) + j)
    if j < len(inputs.needed):
        inputs.curves.note(j, value, inputs.counts[j])


@jit(inline=True)
def _give_place(inputs: Inputs, column: int) -> bool:
    if inputs.places[column] or inputs.used[0] == len(inputs.placed):
        return False
    inputs.placed[inputs.used[0]] = column
    inputs.used[0] += 1
    inputs.places[column] = inputs.used[0]
    return True


@jit
def _read(inputs: Inputs, row: Floats, all_curves: bool, out: Floats) -> None:
    entries, count, rows = inputs.entries, len(row), inputs.rows[0]
    copy(inputs.blank[: inputs.used[0]], out)
    entries.sizes[1] = 0
    for j in range(count):
        if _is_absent(inputs, row[j]):
            continue
        column = j
        if inputs.categorical[j]:
            column = _category(inputs, row[j])
            entries.add(column, CATEGORIES + j, 1.0)
        elif inputs.counts[j] < rows:  # if it is nearly always there, the intercept says the same
            entries.add(j, PRESENCES, 1.0 - inputs.counts[j] / rows)
        if inputs.places[column]:
            out[inputs.places[column] - 1] += 2.0
    entries.sizes[0] = entries.sizes[1]
    for j in range(count):
        if not (_is_absent(inputs, row[j]) or inputs.categorical[j]):
            value = min(max((row[j] - inputs.means[j]) * inputs.scales[j], -_LARGEST), _LARGEST)
            entries.add(count + j, NUMBERS, value)
            if inputs.places[count + j]:
                out[inputs.places[count + j] - 1] = value
    if inputs.buckets:
        _sketch(entries, out[inputs.width() - inputs.buckets : inputs.width()])
    curved = out[len(inputs.blank) :]
    for j in range(len(inputs.needed)):
        if inputs.needed[j] or (all_curves and inputs.curves.varied[j]):
            if _is_absent(inputs, row[j]):
                fill(curved[CURVES * j : CURVES * (j + 1)], 0.0)
            else:
                inputs.curves.write(j, row[j], curved)


@jit
def _sketch(entries: Entries, out: Floats) -> None:
    """Add each number to one bucket, with a sign that is as good as random."""
    fill(out, 0.0)
    for n in range(entries.sizes[0], entries.sizes[1]):
        column = entries.columns[n]
        sign = 1.0 if (column * column % 65521 * 40503) & 0x8000 else -1.0
        out[column % len(out)] += sign * entries.values[n]


def entries(most: int) -> Entries:
    columns, families = np.zeros((2, most), np.int64)
    return Entries(np.zeros(2, np.int64), columns, families, np.zeros(most))


def inputs(
    categorical: Flags, categories: int, sparse: bool, numbers: int, indicators: int, buckets: int
) -> Inputs:
    """With room for this many `categories`, and places for so many `numbers` and `indicators`."""
    count = len(categorical)
    indicators = min(indicators, indicators * count)
    width, places = 2 * count + categories + 1, min(count, numbers) + indicators
    curved = count if count <= _MOST_CURVED else 0
    return Inputs(
        rows=np.zeros(1),
        numbers=np.zeros(1),
        counts=np.zeros(width),
        **{name: np.zeros(count) for name in ("means", "variances", "scales")},
        places=np.zeros(width, np.int64),
        placed=np.zeros(places, np.int64),
        used=np.zeros(2, np.int64),
        blank=np.zeros(places),
        curves=curves(curved),
        needed=np.zeros(curved),
        categorical=categorical,
        sparse=sparse,
        most_indicators=indicators,
        buckets=buckets,
        entries=entries(2 * count),
    )
