"""The distribution of past scaled errors, in which older ones count less."""

import functools
import math
from typing import NamedTuple

import numpy as np

from regretless.base import checks
from regretless.base.arrays import Floats, State
from regretless.base.errors import InputError
from regretless.base.jit import jit, kernel

_BINS = 256  # a power of two. They are even in z / (2 + |z|), so they widen in the tails.
_LAST_EDGE = 0.999  # of that ratio
_LOGISTIC_RATE = 2 * math.log(2)  # that of a logistic variable whose mean size is 1
_HEAVIEST = 1e100


@kernel
class Histogram(NamedTuple):
    """The bins are the leaves of a tree of sums, so that no step visits them all.

    For the same reason the old errors do not fade: each publication's weigh more than the last's.
    """

    sums: State  # (2B,) as published: node n sums nodes 2n and 2n + 1, and node B + b is bin b
    weight: State  # (1,) of an error of the last publication
    fresh: State  # (B,) int64: the errors in each bin since then
    filled: State  # (B + 1,) int64: how many bins have any, and then which
    memory: float  # an error's weight over that of one in the next publication

    def add(self, error: float) -> None:
        at = int(_place(error))
        if self.fresh[at] == 0:
            self.filled[0] = min(self.filled[0] + 1, _BINS)
            self.filled[self.filled[0]] = at
        self.fresh[at] += 1

    def publish(self, worth: float) -> None:
        """Each new error counts as this many."""
        self.weight[0] /= self.memory
        for n in range(1, self.filled[0] + 1):
            at = self.filled[n]
            node, mass = _BINS + at, self.fresh[at] * worth * self.weight[0]
            while node:
                self.sums[node] += mass
                node >>= 1
            self.fresh[at] = 0
        self.filled[0] = 0
        if self.weight[0] > _HEAVIEST:
            for node in range(len(self.sums)):
                self.sums[node] /= self.weight[0]
            self.weight[0] = 1.0

    def share_below(self, error: float) -> float:
        place = _place(error)
        node = _BINS + int(place)
        mass = (place - int(place)) * self.sums[node]
        while node > 1:
            mass += self.sums[node - 1] if node & 1 else 0.0
            node >>= 1
        return float(mass / self.sums[1])

    def quantile(self, share: float) -> float:
        node, mass = 1, share * self.sums[1]
        while node < _BINS:
            node *= 2
            right = mass > self.sums[node] and self.sums[node + 1] > 0.0
            mass -= right * self.sums[node]
            node += right
        within = min(mass / self.sums[node], 1.0) if mass > 0.0 else 0.0
        return _error_at(node - _BINS + within)

    def resume(self) -> None:
        """A saved file may hold any numbers, and `filled` has indices."""
        if self.filled.min() < 0 or self.filled[0] > _BINS or self.filled[1:].max() >= _BINS:
            raise InputError("the bins of past errors do not fit")
        checks.real("the weight of past errors", float(self.sums[1]))

    def start(self, rows: float, below: float, above: float) -> None:
        """As if it had seen this many logistic errors, of these mean sizes on either side."""
        self.sums[:], self.weight[0] = rows * _logistic_sums(below, above), 1.0


@functools.lru_cache(1)
def _logistic_sums(below: float, above: float) -> Floats:
    """The tree of one logistic error."""
    sums, ratios = np.zeros(2 * _BINS), np.linspace(-_LAST_EDGE, _LAST_EDGE, _BINS + 1)
    edges = 2 * ratios / (1 - np.abs(ratios)) / np.where(ratios < 0, below, above)
    level: Floats = np.diff(np.tanh(_LOGISTIC_RATE * edges / 2)) / 2
    while len(level):
        sums[len(level) : 2 * len(level)] = level
        level = level[:-1:2] + level[1::2]
    return sums


@jit(inline=True)
def _place(error: float) -> float:
    """Among the bins, from 0 to just under B."""
    ratio = math.copysign(1.0 - 2.0 / (2.0 + abs(error)), error) / _LAST_EDGE
    place = (ratio + 1.0) * (_BINS / 2)
    return min(place, _BINS - 1e-9) if place > 0.0 else 0.0


@jit(inline=True)
def _error_at(place: float) -> float:
    ratio = (place * (2 / _BINS) - 1.0) * _LAST_EDGE
    return 2.0 * ratio / (1.0 - abs(ratio))


def logistic_end(tail: float) -> float:
    """The error that this share of a new histogram's lie above."""
    return math.log((1 - tail) / tail) / _LOGISTIC_RATE


def histogram(rows: float, memory: float) -> Histogram:
    counts = np.zeros(_BINS, np.int64), np.zeros(_BINS + 1, np.int64)
    return Histogram(rows * _logistic_sums(1.0, 1.0), np.ones(1), *counts, memory)
