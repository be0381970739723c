"""A row's forecasts in order of size: their median, their spread and their trimmed mean."""

from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, Ints
from regretless.base.jit import jit, kernel
from regretless.games.round import ForecastRound

_FEW = 256  # up to here, comparing every pair is quicker than sorting


@kernel
class Ranking(NamedTuple):
    """Scratch. After `sort`, the first `count` entries describe the available forecasts."""

    values: Floats  # (K,) rising
    experts: Ints  # (K,) whose they are
    work: Floats  # (K,)

    def sort(self, round: ForecastRound) -> int:
        """Returns the count."""
        values, experts, count = self.values, self.experts, 0
        if len(values) <= _FEW:
            return _sort_by_counting(round, self.work, values, experts)
        for k in range(len(values)):
            values[count], experts[count] = round.forecasts[k], k
            count += round.available[k] > 0.0
        _shell_sort(values, experts, count)
        return count

    def median(self, count: int) -> float:
        return 0.5 * (self.values[(count - 1) // 2] + self.values[count // 2])

    def deviation(self, count: int) -> float:
        """The median absolute deviation, by merging outwards from the median."""
        values, centre = self.values, self.median(count)
        below, above, last, before = (count - 1) // 2, (count + 1) // 2, 0.0, 0.0
        for _ in range(count // 2 + 1):
            down = centre - values[below] if below >= 0 else np.inf
            up = values[above] - centre if above < count else np.inf
            before, last = last, min(down, up)
            below, above = below - (down <= up), above + (down > up)
        return last if count % 2 else 0.5 * (before + last)

    def middle(self, count: int, weights: Floats, trim: float, out: Floats) -> None:
        """What is left of `weights`, which total 1, without the share `trim` at either end.

        Equal forecasts are trimmed alike, so the order of the columns does not matter.
        """
        values, experts, scale = self.values, self.experts, 1.0 / (1.0 - 2.0 * trim)
        start, mass, below = 0, 0.0, 0.0
        for i in range(count):
            mass += weights[experts[i]]
            if i + 1 == count or values[i + 1] != values[i]:
                kept = max(min(below + mass, 1.0 - trim) - max(below, trim), 0.0) * scale
                if i == start:
                    out[experts[i]] = kept
                else:
                    for j in range(start, i + 1):
                        out[experts[j]] = kept * (weights[experts[j]] / max(mass, 1e-300))
                start, mass, below = i + 1, 0.0, below + mass


def ranking(experts: int) -> Ranking:
    return Ranking(np.zeros(experts), np.zeros(experts, np.int64), np.zeros(experts))


@jit(inline=True)
def _sort_by_counting(round: ForecastRound, work: Floats, values: Floats, experts: Ints) -> int:
    """Its comparisons are vectorised, and have no branch that the data could mislead."""
    count = 0
    for k in range(len(work)):
        work[k], experts[k] = round.forecasts[k] if round.available[k] > 0.0 else np.inf, -1
        count += round.available[k] > 0.0
    for k in range(len(work)):
        value, rank = work[k], 0
        if value < np.inf:
            for j in range(len(work)):
                rank += work[j] < value
            while experts[rank] >= 0:  # after its equals
                rank += 1
            values[rank], experts[rank] = value, k
    return count


@jit(inline=True)
def _shell_sort(values: Floats, experts: Ints, count: int) -> None:
    gap = 1
    while 9 * gap < count:
        gap = 3 * gap + 1
    while gap:
        for i in range(gap, count):
            value, expert, j = values[i], experts[i], i
            while j >= gap and values[j - gap] > value:
                values[j], experts[j] = values[j - gap], experts[j - gap]
                j -= gap
            values[j], experts[j] = value, expert
        gap //= 3


@jit(inline=True)
def give(round: ForecastRound, value: float, weight: float) -> None:
    """Add to the round's weights, in equal parts for all who forecast this value."""
    count = 0
    for k in range(len(round.weights)):
        count += round.available[k] > 0.0 and round.forecasts[k] == value
    for k in range(len(round.weights)):
        if round.available[k] > 0.0 and round.forecasts[k] == value:
            round.weights[k] += weight / count
