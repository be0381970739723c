"""The size that a row's error is expected to have, from the errors so far.

It is a factor for the row's lead time, times a weighted mean of six guesses:

0. the series' recent error;
1. its usual error;
2. that, times the models' spread over their usual spread;
3. the pool's guess: that usual spread, times all series' ratio of errors to spreads;
4. the mean error of all series, if it is near guess 1. Where units differ, it earns no weight.
5. Guess 1 times the forecast's size over its usual size, as for sales that are 0 at night.

A short series' first three guesses lean on the pool's. All series share the factors and weights.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.jit import jit, kernel
from regretless.base.numerics import total
from regretless.games.round import ForecastRound
from regretless.games.ties import difference
from regretless.policies.forecasts.intervals.constants import IntervalConstants
from regretless.policies.forecasts.stacking import kept_after

#: A series' numbers: a count, and running means at the average lead time.
ROWS, RECENT, USUAL, USUAL_SPREAD, _USUAL_SIZE, SCALE_NUMBERS = range(6)
#: A row's notes are the six guesses, their weighted mean, and these two spreads.
_GUESSES = 6
BASE, SPREAD, _SERIES_SPREAD, SCALE_NOTES = range(_GUESSES, _GUESSES + 4)
_MOST_SWEEPS = 20  # of coordinate descent in one publication


@kernel
class ErrorScale(NamedTuple):
    leads: State  # (H, 2) discounted sums of errors over their base, and of rows
    factors: State  # (H,) as published
    pool: State  # (3,) discounted sums of errors and of spreads, and their ratio as published
    batches: State  # (2,) the rows that `pool` got since the last publication, and its batches
    common: State  # (3,) discounted sums of errors and of rows, and their ratio as published
    gram: State  # (7, 6) the normal equations of the weights, with the right-hand side last
    weights: State  # (6,) as published
    fresh: State  # (2,) int64: rows and publications since the weights were fitted
    first_weights: Floats  # (6,)
    work: Floats  # (7,)
    outlier: float  # from here on, those of `IntervalConstants`
    in_unit: float
    slow: float
    series_rows: float
    alike: float
    quick: float
    lead_rows: float
    pause: int
    weight_rows: float
    recency: float

    def expect(self, round: ForecastRound, numbers: Floats, notes: Floats) -> None:
        """Write the row's notes. `numbers` are those of its series."""
        rows, usual_spread = numbers[ROWS], numbers[USUAL_SPREAD]
        spread = _spread(round) / self.factors[round.lead[0]]
        if total(round.available) <= 1.0 and spread == 0.0:  # a lone forecast says nothing
            spread = usual_spread
        elif usual_spread > 0.0:
            spread = min(spread, self.outlier * max(usual_spread, numbers[RECENT]))
        else:  # the models have been alike so far, as before they had data to fit
            usual_spread = spread
        usual_spread += self.gain(rows + 1.0, self.slow) * (spread - usual_spread)
        pooled, own_share = usual_spread * self.pool[2], 1.0
        if self.pool[1] == 0.0 and numbers[USUAL] > 0.0:  # its ratio is still a guess
            pooled = 0.0
        if pooled > 0.0:
            own_share = rows / (rows + self.series_rows)
        notes[0] = pooled + own_share * (numbers[RECENT] - pooled)
        notes[1] = pooled + own_share * (numbers[USUAL] - pooled)
        notes[2] = notes[1] * (spread / usual_spread if usual_spread > 0.0 else 1.0)
        notes[3] = pooled if pooled > 0.0 else notes[1]
        common, alike = self.common[2], self.alike
        notes[4] = common if notes[1] / alike < common < notes[1] * alike else notes[1]
        size, usual_size = abs(round.prediction[0]), numbers[_USUAL_SIZE]
        notes[5] = notes[1] * (min(size / usual_size, self.outlier) if usual_size > 0.0 else 1.0)
        base = mass = 0.0
        for j in range(_GUESSES):
            base, mass = base + self.weights[j] * notes[j], mass + self.weights[j]
        notes[BASE], notes[SPREAD], notes[_SERIES_SPREAD] = base / mass, spread, usual_spread

    def of(self, round: ForecastRound, notes: Floats) -> float:
        return float(notes[BASE] * self.factors[round.lead[0]])

    def gain(self, rows: float, least: float) -> float:
        """That of a plain mean, until it falls to that of an exponential one."""
        return max(1.0 / rows, least)

    def update(
        self, round: ForecastRound, numbers: Floats, notes: Floats, size: float, informed: bool
    ) -> None:
        """`size` is the error's. A row is `informed` if any outcome was known at its issue."""
        outlier, lead, base = self.outlier, round.lead[0], notes[BASE]
        size /= self.factors[lead]
        # A base from the spread alone may be far off, and would then outweigh many later rows.
        unit = base if informed else (numbers[ROWS] * numbers[USUAL] + size) / (numbers[ROWS] + 1.0)
        if unit > 0.0:
            self.leads[lead, 0] += min(size / unit, outlier) * self.factors[lead]
            self.leads[lead, 1] += 1.0
        if informed and base > 0.0:  # least squares of size / base on the guesses over the base
            self.fresh[0] += 1
            for j in range(_GUESSES):
                self.work[j] = min(notes[j] / base, outlier)
            self.work[_GUESSES] = min(size / base, outlier)
            for j in range(_GUESSES + 1):
                for i in range(_GUESSES):
                    self.gram[j, i] += self.work[j] * self.work[i]
        if numbers[USUAL] > 0.0:
            size = min(size, outlier * max(base, numbers[RECENT], numbers[USUAL]))
        self.common[0], self.common[1] = self.common[0] + size, self.common[1] + 1.0
        numbers[ROWS] += 1.0
        slow = self.gain(numbers[ROWS], self.slow)
        numbers[RECENT] += self.gain(numbers[ROWS], self.quick) * (size - numbers[RECENT])
        numbers[USUAL] += slow * (size - numbers[USUAL])
        gain = slow if numbers[USUAL_SPREAD] > 0.0 else 1.0
        numbers[USUAL_SPREAD] += gain * (notes[SPREAD] - numbers[USUAL_SPREAD])
        usual_size, size_now = numbers[_USUAL_SIZE], abs(round.prediction[0])
        if usual_size > 0.0:
            size_now = usual_size + slow * (min(size_now, outlier * usual_size) - usual_size)
        numbers[_USUAL_SIZE] = size_now
        if notes[_SERIES_SPREAD] > 0.0:
            # The unit has a part of the series' error, or one tiny spread would decide the ratio.
            unit = notes[_SERIES_SPREAD] * self.pool[2] + self.in_unit * max(numbers[USUAL], size)
            self.pool[0] += size / unit
            self.pool[1] += notes[_SERIES_SPREAD] / unit
            self.batches[0] += 1.0

    def publish(self) -> None:
        memory, prior = 1.0 - self.slow, self.lead_rows
        self.publish_pool(memory)
        self.common[0], self.common[1] = memory * self.common[0], memory * self.common[1]
        self.common[2] = self.common[0] / max(self.common[1], 1e-100)
        sums, errors, rows, last = self.leads, 1.0, 1.0, 0
        for h in range(len(sums)):
            sums[h, 0], sums[h, 1] = memory * sums[h, 0], memory * sums[h, 1]
            errors, rows = errors + sums[h, 0], rows + sums[h, 1]
            last = h if sums[h, 1] > 0.0 else last
        for h in range(len(sums)):
            self.factors[h] = (sums[h, 0] * (rows / errors) + prior) / (sums[h, 1] + prior)
            if h > last > 0:  # further ahead than any outcome yet: as in a random walk
                self.factors[h] = self.factors[last] * math.sqrt(h / last)
        self.fresh[1] += 1
        if self.fresh[0] >= self.pause:
            kept = memory ** self.fresh[1]
            for j in range(_GUESSES + 1):
                for i in range(_GUESSES):
                    self.gram[j, i] *= kept
            for _ in range(min((self.fresh[0] + 1) // 2, _MOST_SWEEPS)):
                self.refit()
            self.fresh[0] = self.fresh[1] = 0

    def publish_pool(self, memory: float) -> None:
        """The combination learns too, so its first errors soon say little of its later ones."""
        pool, rows = self.pool, self.batches[0]
        if pool[1] > 1e-100:
            pool[2] = (memory * pool[0] + 1.0) / (memory * pool[1] + 1.0 / pool[2])
        if rows > 0.0:
            self.batches[0], self.batches[1] = 0.0, self.batches[1] + 1.0
            memory *= kept_after(self.batches[1], rows, self.recency)
        pool[0], pool[1] = memory * pool[0], memory * pool[1]

    def refit(self) -> None:
        """One sweep of coordinate descent, with a ridge towards the first weights."""
        ridge, weights = self.weight_rows, self.weights
        for j in range(_GUESSES):
            slope = self.gram[_GUESSES, j] + ridge * (self.first_weights[j] - weights[j])
            for i in range(_GUESSES):
                slope -= self.gram[j, i] * weights[i]
            weights[j] = max(weights[j] + slope / (self.gram[j, j] + ridge), 1e-6)


@jit(inline=True)
def _spread(round: ForecastRound) -> float:
    """The forecasts' mean distance from the combined one. A broken one is clipped."""
    distances = mass = 0.0
    for k in range(len(round.forecasts)):
        forecast = min(max(round.forecasts[k], round.usual[0]), round.usual[1])
        distances += round.available[k] * abs(difference(forecast, round.prediction[0]))
        mass += round.available[k]
    return distances / mass


def error_scale(leads: int, constants: IntervalConstants) -> ErrorScale:
    by_usual = 1 - constants.by_quick - constants.by_spread - constants.by_pool
    weights = np.array([constants.by_quick, by_usual, constants.by_spread, constants.by_pool, 0, 0])
    return ErrorScale(
        leads=np.zeros((leads, 2)),
        factors=np.ones(leads),
        pool=np.array([0.0, 0.0, 1.0]),
        batches=np.zeros(2),
        common=np.zeros(3),
        gram=np.zeros((_GUESSES + 1, _GUESSES)),
        weights=weights.copy(),
        fresh=np.zeros(2, np.int64),
        first_weights=weights,
        work=np.zeros(_GUESSES + 1),
        outlier=constants.outlier,
        in_unit=constants.in_unit,
        slow=constants.slow,
        series_rows=constants.series_rows,
        alike=constants.alike,
        quick=constants.quick,
        lead_rows=constants.lead_rows,
        pause=constants.pause,
        weight_rows=constants.weight_rows,
        recency=constants.recency,
    )
