"""Keep a broken forecast out, and let in one that knows something.

A forecast is an outlier if it lies beyond a radius around its row's centre. The members see it
clipped. Their mix then moves towards it as far as that model's earlier outliers deserve.
"""

from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.jit import kernel
from regretless.base.numerics import total
from regretless.games.forecast_losses import Loss, loss_of_error
from regretless.games.round import ForecastRound
from regretless.games.ties import difference
from regretless.policies.forecasts.constants import Constants
from regretless.policies.forecasts.ranking import give

_LEAST_TRUST = 1e-12
_MOST_GAIN = 20.0  # in size, as a lopsided loss has no limit of its own
_COUNT, _GAIN, _REACH = range(3)


@kernel
class Outliers(NamedTuple):
    """A model's record is the recent mean of its outliers' gains, which starts at 0.

    A gain is the loss that the outlier would have saved, over that of an error as large as its
    distance: 1 if the outcome was the outlier, and -1 if it was the mix. A model's reach is the
    greatest distance, in radii, at which an outlier of its own has gained.

    An outlier that is n radii out counts as (1 - 1/n)^marginal of one. Those just past the radius
    are mostly noise, or a sign that the radius lags, and say little of the far ones.
    """

    records: State  # (3, K) the count of outliers, the sum of their gains and the reach: published
    batch: State  # (3, K) the same, of the rows learnt since then
    pending: State  # (1,) int64: 1 if the batch holds an outlier
    credit: float  # this and the next four are those of `Constants`
    reach: float
    doubt: float
    staying: float
    marginal: float
    memory: float
    clipped: Floats  # (K,) the row's forecasts, as `clip` left them
    trust: Floats  # (K,) the availability that `clip` left to each
    follow: Floats  # (K,)

    def clip(self, round: ForecastRound, centre: float, radius: float) -> bool:
        """Returns whether there is an outlier. One that is n radii out keeps 1/n² of its weight."""
        low, high = centre - radius, centre + radius
        for k in range(len(self.clipped)):
            self.clipped[k] = min(max(round.forecasts[k], low), high)
            self.trust[k] = round.available[k]
        found = round.ends[0] < low or round.ends[1] > high
        if found and radius > 0.0:
            for k in range(len(self.clipped)):
                if self.is_outlier(round, k):
                    kept = radius / abs(round.forecasts[k] - centre)
                    self.trust[k] *= max(kept * kept, _LEAST_TRUST)
        return found

    def is_outlier(self, round: ForecastRound, k: int) -> bool:
        return round.available[k] > 0.0 and self.clipped[k] != round.forecasts[k]

    def unclip(self, round: ForecastRound, lower: float, upper: float) -> None:
        """Turn weights on the clipped forecasts into weights on the raw ones.

        A clipped forecast is a mix of the raw one and the centre, which is the mean of two others.
        """
        centre, moved = 0.5 * (lower + upper), 0.0
        for k in range(len(self.clipped)):
            if self.is_outlier(round, k):
                kept = (self.clipped[k] - centre) / (round.forecasts[k] - centre)
                moved += round.weights[k] * (1.0 - kept)
                round.weights[k] *= kept
        give(round, lower, 0.5 * moved)
        give(round, upper, 0.5 * moved)

    def let_in(
        self, round: ForecastRound, centre: float, radius: float, last: float, by_skill: Floats
    ) -> None:
        """Move the prediction towards the outliers, by the share that the best of them deserves.

        Outliers that stay near the `last` outcome may be the only models that have not broken. So
        their record starts at their share of the weights `by_skill`, and they need no reach.
        """
        records, staying, share, mass, pulled = self.records, 0.0, 0.0, 0.0, 0.0
        near = min(radius, abs(centre - last))
        for k in range(len(self.follow)):
            if self.is_outlier(round, k) and abs(round.forecasts[k] - last) < near:
                staying += by_skill[k]
        start = self.doubt * self.staying * staying / total(by_skill)
        for k in range(len(self.follow)):
            self.follow[k] = 0.0
            if self.is_outlier(round, k):
                distance, gain = abs(round.forecasts[k] - centre), records[_GAIN, k]
                kept = min(self.reach * records[_REACH, k] * radius / distance, 1.0)
                if abs(round.forecasts[k] - last) < near:
                    gain, kept = gain + start * (1.0 - radius / distance), 1.0
                record = min(max(self.credit * gain / records[_COUNT, k], 0.0), 1.0)
                self.follow[k] = round.available[k] * record * kept * kept
                share, mass = max(share, self.follow[k]), mass + self.follow[k]
                pulled += self.follow[k] * round.forecasts[k]
        if mass > 1e-290:
            for k in range(len(self.follow)):
                round.weights[k] += share * (self.follow[k] / mass - round.weights[k])
            moved = round.within((1.0 - share) * round.prediction[0] + share * pulled / mass)
            round.prediction[0] = moved
            round.usual[0], round.usual[1] = min(round.usual[0], moved), max(round.usual[1], moved)

    def judge(
        self,
        round: ForecastRound,
        loss: Loss,
        outcome: float,
        mixed: float,
        centre: float,
        radius: float,
        share: float,
    ) -> bool:
        """Add the row's outliers to the records. Returns whether one of them beat the mix."""
        offset, beaten = round.quantile_offset[0], False
        paid = loss.value(mixed, outcome, offset)
        for k in range(len(self.clipped)):
            if self.is_outlier(round, k):
                forecast = round.forecasts[k]
                beyond = 1.0 - radius / abs(forecast - centre)
                weight = share * round.available[k] * beyond**self.marginal
                saved = difference(paid, loss.value(forecast, outcome, offset))
                at_stake = max(loss_of_error(loss, forecast - mixed, outcome, offset), 1e-290)
                self.batch[_COUNT, k] += weight
                self.batch[_GAIN, k] += weight * saved / max(at_stake, abs(saved) / _MOST_GAIN)
                if saved > 0.0:
                    distance = min(abs(outcome - centre), abs(forecast - centre))
                    self.batch[_REACH, k] = max(self.batch[_REACH, k], distance / radius)
                    beaten = True
        self.pending[0] = 1
        return beaten

    def publish(self) -> None:
        records, batch = self.records, self.batch
        if self.pending[0]:
            for k in range(len(self.clipped)):
                if batch[_COUNT, k] + batch[_REACH, k] > 0.0:
                    kept = self.memory ** batch[_COUNT, k]
                    records[_COUNT, k] = kept * records[_COUNT, k] + batch[_COUNT, k]
                    records[_GAIN, k] = kept * records[_GAIN, k] + batch[_GAIN, k]
                    records[_REACH, k] = max(records[_REACH, k], batch[_REACH, k])
                    batch[_COUNT, k] = batch[_GAIN, k] = batch[_REACH, k] = 0.0
            self.pending[0] = 0


def outliers(experts: int, constants: Constants) -> Outliers:
    records, batch = np.zeros((2, 3, experts))
    records[_COUNT] = constants.doubt
    following = constants.credit, constants.reach, constants.doubt, constants.staying
    tuned = *following, constants.marginal, 1 - constants.quick
    return Outliers(records, batch, np.zeros(1, np.int64), *tuned, *np.zeros((3, experts)))
