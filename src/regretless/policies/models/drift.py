"""The drift: transients about the levels, which decay as a rush hour does.

Kalman filters follow them as AR(1) processes of several sizes and speeds. The one that has
predicted best is used, and with steady losses that is none.

Transients may be common to all coordinates, as a season is. So a coordinate that has not been seen
of late is taken to have moved with those that have, by a factor that is found by regression.
"""

from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.jit import jit, kernel
from regretless.policies.models.constants import SamplingConstants

FILTERS = 4


@kernel
class Drift(NamedTuple):
    seen_at: State  # (d,) the last round in which the coordinate was seen
    transients: State  # (d, filters) as of then
    explained: State  # (d, filters) the share of the transient's variance that was known then
    scores: State  # (1 + filters,) log-likelihoods: of no transient, and then of each filter
    best: State  # (1,) int64: the index of the score of the filter in use, so 0 for none
    common: State  # (1,) the mean transient of the latest losses, in their standard deviations
    common_then: State  # (d,) as it was when the coordinate was last seen
    sums: State  # (2,) the numerator and denominator of the factor
    shares: Floats  # (filters,) the transient's share of the variance
    rates: Floats  # (filters,) its rate of decay in a round
    constants: SamplingConstants

    def fading(self, age: float) -> tuple[float, float]:
        """The share that is left of a transient, and the transients' share of the variance."""
        if not self.best[0]:
            return 0.0, 0.0
        return _kept(age * self.rates[self.best[0] - 1]), self.shares[self.best[0] - 1]

    def forecast(self, i: int, now: float, deviation: float) -> tuple[float, float]:
        """A coordinate's transient, and its variance as a share of the noise.

        A choice is mostly left at the peak of a transient, and those decay sooner than its filter
        expects. So the decay counts twice.
        """
        if not self.best[0]:
            return 0.0, 0.0
        (kept, share), n = self.fading(now - self.seen_at[i]), self.best[0] - 1
        kept *= kept
        factor = min(max(self.sums[0] / (self.sums[1] + 1.0), 0.0), self.constants.common)
        moved = factor * (self.common[0] - kept * self.common_then[i]) * deviation
        return kept * self.transients[i, n] + moved, share * (1.0 - kept * self.explained[i, n])

    def follow(self, i: int, now: float, error: float, deviation: float, weight: float) -> None:
        """Score each filter's prediction of an error about the level, and update the filter."""
        age, scale, wild = now - self.seen_at[i], 1.0 / deviation, self.constants.wild
        z = _clipped(error * scale, wild)
        self.seen_at[i] = now
        for n in range(FILTERS):
            kept = _kept(age * self.rates[n])
            predicted = kept * self.transients[i, n]
            gain, self.explained[i, n] = _gain(self.shares[n], kept, self.explained[i, n])
            self.transients[i, n] = predicted + gain * (error - predicted)
            predicted = _clipped(predicted * scale, wild)
            # The normal log-likelihood of z about the prediction, less that about 0.
            self.scores[1 + n] += weight * predicted * (z - 0.5 * predicted)
            if 1 + n == self.best[0]:
                _share(self, i, kept, z - predicted, _clipped(self.transients[i, n] * scale, wild))

    def restart(self, i: int, now: float) -> None:
        self.seen_at[i], self.common_then[i] = now, self.common[0]
        for n in range(FILTERS):
            self.transients[i, n] = self.explained[i, n] = 0.0

    def choose_filter(self) -> None:
        """A transient starts with a handicap. No lead grows so long that it cannot be lost."""
        scores, handicap, best = self.scores, self.constants.handicap, 1
        for n in range(2, 1 + FILTERS):
            best = n if scores[n] > scores[best] else best
        self.best[0] = best if scores[best] > scores[0] + handicap else 0
        top = max(scores[best], scores[0])
        for n in range(1 + FILTERS):
            scores[n] = max(scores[n] - top, -2.0 * handicap)


@jit(inline=True)
def _share(drift: Drift, i: int, kept: float, surprise: float, transient: float) -> None:
    """Regress a coordinate's surprise on how the others have moved since it was last seen."""
    constants, sums = drift.constants, drift.sums
    moved = drift.common[0] - kept * drift.common_then[i]
    forgotten = min(moved * moved / constants.short, 1.0)  # it forgets only as it learns
    sums[0] += moved * surprise - forgotten * sums[0]
    sums[1] += moved * moved - forgotten * sums[1]
    drift.common[0] += (transient - drift.common[0]) / constants.few
    drift.common_then[i] = drift.common[0]


@jit(inline=True)
def _clipped(z: float, most: float) -> float:
    return min(max(z, -most), most)


@jit(inline=True)
def _kept(x: float) -> float:
    """Close to exp(-x), and far quicker."""
    return 1.0 / (1.0 + x * (1.0 + x * (0.5 + x * (1 / 6))))


@jit(inline=True)
def _gain(share: float, kept: float, explained: float) -> tuple[float, float]:
    """A filter's Kalman gain, and the share of the variance that is explained after its step."""
    unknown = 1.0 - kept * kept * explained
    gain = share * unknown / (share * unknown + 1.0 - share)
    return gain, 1.0 - unknown * (1.0 - gain)


def drift(dimension: int, constants: SamplingConstants) -> Drift:
    """The filters run from large, brief transients to small, lasting ones."""
    order = np.arange(FILTERS)
    return Drift(
        **{name: np.zeros(dimension) for name in ("seen_at", "common_then")},
        **{name: np.zeros((dimension, FILTERS)) for name in ("transients", "explained")},
        scores=np.zeros(1 + FILTERS),
        best=np.zeros(1, np.int64),
        common=np.zeros(1),
        sums=np.zeros(2),
        shares=1.0 - (order + 0.5) / FILTERS,
        rates=1.0 / (constants.short * constants.few**order),
        constants=constants,
    )
