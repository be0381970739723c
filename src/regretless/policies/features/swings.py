"""Swings that all choices share, as in a sale or on a slow day.

They must not be taken for a change in the choice that happens to be played. A few running means of
the regression's errors follow them at different speeds. The one that has predicted best is added to
every forecast, and with steady losses that is none.
"""

from typing import NamedTuple

import numpy as np

from regretless.base.arrays import State
from regretless.base.jit import kernel
from regretless.base.numerics import fill

_RATES = (1 / 16, 1 / 100, 1 / 600)
_PRIOR = 3.0  # the precision with which a swing is held to be 0


@kernel
class Swings(NamedTuple):
    means: State  # (rates,) of the errors, weighted by their precisions
    masses: State  # (rates,) discounted sums of those precisions
    scores: State  # (rates,) the log-likelihood of each mean against none
    level: State  # (1,) the mean that is in use
    handicap: float  # nats by which it must predict better than none

    def follow(self, error: float, precision: float, noise: float) -> None:
        """`error` is what was left after `level`, and its variance is `noise` / `precision`."""
        error, best = error + self.level[0], self.handicap
        self.level[0] = 0.0
        for n in range(len(_RATES)):
            mean = self.means[n]
            gain = min(max(precision * mean * (error - 0.5 * mean) / noise, -2.0), 2.0)
            self.scores[n] = min(max(self.scores[n] + gain, 0.0), 4.0 * self.handicap)
            self.masses[n] += precision - _RATES[n] * self.masses[n]
            step = precision * (error - mean) - _RATES[n] * _PRIOR * mean
            self.means[n] += step / (self.masses[n] + _PRIOR)
            if self.scores[n] > best:
                best, self.level[0] = self.scores[n], self.means[n]

    def clear(self) -> None:
        fill(self.means, 0.0)
        fill(self.masses, 0.0)
        fill(self.scores, 0.0)
        self.level[0] = 0.0


def swings(handicap: float) -> Swings:
    count = len(_RATES)
    return Swings(np.zeros(count), np.zeros(count), np.zeros(count), np.zeros(1), handicap)
