"""Curves of a number: cosines of its rank, which add up to any smooth effect.

Ranks are read from knots, which are a running mean of sorted samples. The samples are taken ever
further apart, so each spans much of the past even if the values come in order.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.jit import jit, kernel

CURVES, _KNOTS = 6, 16


@kernel
class Curves(NamedTuple):
    knots: State  # (F, knots)
    samples: State  # (F, knots) the sample that is being taken, in order
    taken: State  # (F,) int64: how many values have gone into samples
    varied: State  # (F,) 1 once a sample has had three different values

    def note(self, j: int, value: float, count: float) -> None:
        """`value` is the `count`-th of feature j."""
        if int(count) % (1 + int(count) // (3 * _KNOTS)) == 0:
            _sample(self, j, value)

    def write(self, j: int, value: float, out: Floats) -> None:
        """√2 cos(kπ rank) for k from 1, by Chebyshev's recurrence."""
        first = math.cos(math.pi * _rank(self.knots[j], value))
        last, now = 1.0, first
        for k in range(CURVES):
            out[CURVES * j + k] = math.sqrt(2.0) * now
            last, now = now, 2.0 * first * now - last


@jit
def _sample(curves: Curves, j: int, value: float) -> None:
    sample, knots, place = curves.samples[j], curves.knots[j], curves.taken[j] % _KNOTS
    while place and sample[place - 1] > value:
        sample[place] = sample[place - 1]
        place -= 1
    sample[place] = value
    curves.taken[j] += 1
    if curves.taken[j] % _KNOTS == 0:
        gain = 2.0 / (1.0 + curves.taken[j] // _KNOTS)  # later samples count for more
        for k in range(_KNOTS):
            knots[k] += gain * (sample[k] - knots[k])
            if sample[0] < sample[k] < sample[-1]:
                curves.varied[j] = 1.0


@jit
def _rank(knots: Floats, value: float) -> float:
    """From 0 to 1, and linear between knots."""
    below = equal = 0
    for k in range(_KNOTS):
        below += knots[k] < value
        equal += knots[k] == value
    if equal or below == 0 or below == _KNOTS:
        return (below + 0.5 * equal + 0.5) / (_KNOTS + 1)
    return (below + (value - knots[below - 1]) / (knots[below] - knots[below - 1])) / (_KNOTS + 1)


def curves(features: int) -> Curves:
    knots, samples = np.zeros((2, features, _KNOTS))
    return Curves(knots, samples, np.zeros(features, np.int64), np.zeros(features))
