"""Add to any combination a ridge regression of its error on what its series last showed.

The regressors are in units of the series' typical error, so all series share a fit, one for each
lead time. The fit's correction counts only as far as it has helped on rows that it had not seen.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.jit import jit, kernel
from regretless.base.numerics import dot
from regretless.contracts.abilities import Grows, admit, ticket_size
from regretless.contracts.policy import ForecastPolicy
from regretless.games.forecast_losses import Loss
from regretless.games.round import ForecastRound
from regretless.games.ties import difference
from regretless.policies.forecasts.by_series import LIVE, BySeries, by_series
from regretless.policies.forecasts.stacking import in_units

# A series' numbers: the last error of the models' mean, two running means of the combination's
# errors, its last outcome and rows, and the typical error before the correction and after it.
_OF_MEAN, _QUICK, _SLOW, _OUTCOME, _ROWS, _SIZE, _LEFT = range(7)
# The regressors are the first three, and the last outcome and the mean less the combination.
_TO_MEAN, _REGRESSORS = 4, 5
_RAW, _MEAN, _FITTED, _NOTES = range(_REGRESSORS, _REGRESSORS + 4)  # a ticket has these after them
_QUICK_GAIN, _SLOW_GAIN, _SIZE_GAIN = 0.2, 0.03, 0.05
_OUTLIER = 20.0  # in typical errors: the limit on an error or a regressor
_MEMORY = 0.998  # kept at each publication
_RIDGE, _WEIGHT_RIDGE = 10.0, 2.0  # in rows: the pull towards 0 on the slopes, and on their weight
_DEVIATIONS = 1.25  # that weight is its estimate less this many standard errors


@kernel
class Corrected(NamedTuple):
    series: BySeries
    grams: State  # (H, 6, 5)
    slopes: State  # (H, 5) as published
    trials: State  # (H, 2, 1) the fit of the weight that the correction gets
    noise: State  # (H, 2) that fit's gradient since the last publication, and its sum of squares
    weights: State  # (H,) as published
    inner: ForecastPolicy
    start: int  # of its notes in the ticket
    loss: Loss
    work: Floats  # (5,)
    factor: Floats  # (5, 5)

    def propose(self, round: ForecastRound, random: None) -> None:
        self.inner.propose(round, random)
        at, notes, raw = round.series[0], round.ticket[self.start :], round.prediction[0]
        numbers = self.series.numbers[at, self.series.published(at)]
        mean, mass, limit = 0.0, 0.0, _OUTLIER * numbers[_SIZE]
        for k in range(len(round.forecasts)):
            mean += round.available[k] * min(
                max(round.forecasts[k], round.usual[0]), round.usual[1]
            )
            mass += round.available[k]
        notes[_MEAN] = mean / mass
        for i in range(_REGRESSORS):
            level = notes[_MEAN] if i == _TO_MEAN else numbers[i]
            value = level if i < _OUTCOME else difference(level, raw)
            notes[i] = min(max(value, -limit), limit)
        notes[_RAW], notes[_FITTED] = raw, dot(self.slopes[round.lead[0]], notes)
        round.prediction[0] = raw + self.weights[round.lead[0]] * notes[_FITTED]

    def check(self, round: ForecastRound, outcome: float) -> int:
        published, round.prediction[0] = round.prediction[0], round.ticket[self.start + _RAW]
        status = self.inner.check(round, outcome)
        round.prediction[0] = published
        return status

    def update(self, round: ForecastRound, outcome: float) -> None:
        at, notes, published = round.series[0], round.ticket[self.start :], round.prediction[0]
        raw = round.prediction[0] = notes[_RAW]
        self.inner.update(round, outcome)
        round.prediction[0] = published

        self.series.about_to_change(at)
        numbers, error = self.series.numbers[at, LIVE], difference(outcome, raw)
        if numbers[_SIZE] > 0.0:
            error = min(max(error, -_OUTLIER * numbers[_SIZE]), _OUTLIER * numbers[_SIZE])
        numbers[_ROWS], numbers[_OUTCOME] = numbers[_ROWS] + 1.0, outcome
        numbers[_OF_MEAN] = difference(outcome, notes[_MEAN])
        numbers[_QUICK] += _QUICK_GAIN * (error - numbers[_QUICK])
        numbers[_SLOW] += _SLOW_GAIN * (error - numbers[_SLOW])
        gain, fitted = max(1.0 / numbers[_ROWS], _SIZE_GAIN), raw + notes[_FITTED]
        numbers[_SIZE] += gain * (abs(error) - numbers[_SIZE])
        earlier = numbers[_LEFT]
        numbers[_LEFT] += gain * (abs(error - notes[_FITTED]) - earlier)

        # A unit that includes this row's error shrinks the large ones, which steadies the slopes.
        unit, h = numbers[_LEFT], round.lead[0]
        slope, curvature = _quadratic(self.loss, fitted, outcome, 0.0, unit)
        for i in range(_REGRESSORS):
            self.work[i] = in_units(notes[i], unit)
        moved = in_units(notes[_FITTED], unit)
        _add_row(self.grams[h], self.work, curvature * moved - slope, curvature)

        # It also biases them, so their weight is judged in the earlier unit, once there is one.
        unit = unit if gain > _SIZE_GAIN else earlier
        used, moved = self.weights[h] * notes[_FITTED], in_units(notes[_FITTED], unit)
        slope, curvature = _quadratic(self.loss, raw + used, outcome, 0.0, unit)
        self.work[0] = moved
        self.noise[h, 0] += slope * moved
        _add_row(self.trials[h], self.work[:1], curvature * in_units(used, unit) - slope, curvature)

    def publish(self) -> None:
        self.inner.publish()
        self.series.publish()
        tried = 0
        for h in range(len(self.grams)):
            tried += self.trials[h, 0, 0] > 0.0
        deviations = math.sqrt(_DEVIATIONS**2 + 2.0 * math.log(max(tried, 1)))  # one may be lucky
        for h in range(len(self.grams)):
            _fade(self.grams[h], _MEMORY)
            _solve(self.grams[h], self.factor, self.slopes[h])
            trial, noise = self.trials[h], self.noise[h]
            _fade(trial, _MEMORY)
            noise[0], noise[1] = 0.0, _MEMORY**2 * (noise[1] + noise[0] ** 2)
            evidence = trial[1, 0] - deviations * math.sqrt(noise[1])
            self.weights[h] = min(max(evidence / (trial[0, 0] + _WEIGHT_RIDGE), 0.0), 1.0)

    def ticket_size(self) -> int:
        return self.start + _NOTES

    def saved_as(self) -> str:
        return "correction 1"

    def delegates(self, ability: type) -> tuple[object, ...]:
        return (self.inner,) if ability is Grows else ()

    def admit(self, old: "Corrected") -> None:
        admit(self.inner, old.inner)


@jit(inline=True)
def _add_row(gram: Floats, regressors: Floats, pull: float, curvature: float) -> None:
    """`gram` is (M + 1, M): the matrix of the normal equations, and then their right side."""
    for i in range(len(regressors)):
        gram[len(regressors), i] += pull * regressors[i]
        for j in range(len(regressors)):
            gram[i, j] += curvature * regressors[i] * regressors[j]


@jit(inline=True)
def _fade(gram: Floats, memory: float) -> None:
    for i in range(gram.shape[0]):
        for j in range(gram.shape[1]):
            gram[i, j] *= memory


@jit(inline=True)
def _quadratic(
    loss: Loss, forecast: float, outcome: float, offset: float, unit: float
) -> tuple[float, float]:
    """The slope and the curvature of a row's loss, with a typical error and its loss as units."""
    error = difference(forecast, outcome)
    gauge = abs(
        loss.slope(outcome + unit, outcome, offset) - loss.slope(outcome - unit, outcome, offset)
    )
    if not (gauge > 1e-290 and unit > 1e-290):
        return 0.0, 0.0
    clip, scale = _OUTLIER * unit / max(abs(error), _OUTLIER * unit), 2.0 / gauge
    size = max(clip * abs(error), 0.5 * unit)
    up = scale * loss.slope(outcome + size, outcome, offset)
    down = scale * loss.slope(outcome - size, outcome, offset)
    slope = scale * loss.slope(outcome + clip * error, outcome, offset)
    return clip * slope, clip * clip * math.sqrt(abs(up * down)) * unit / size


@jit(inline=True)
def _solve(gram: Floats, factor: Floats, out: Floats) -> None:
    """Solve the normal equations with the ridge, by Gaussian elimination."""
    for i in range(_REGRESSORS):
        out[i] = gram[_REGRESSORS, i]
        for j in range(_REGRESSORS):
            factor[i, j] = gram[i, j] + _RIDGE * (i == j)
    for i in range(_REGRESSORS):
        factor[i, i] = 1.0 / max(factor[i, i], _RIDGE)
        for j in range(i + 1, _REGRESSORS):
            multiple = factor[i, j] * factor[i, i]
            out[j] -= multiple * out[i]
            for k in range(j, _REGRESSORS):
                factor[j, k] -= multiple * factor[i, k]
    for i in range(_REGRESSORS - 1, -1, -1):
        for j in range(i + 1, _REGRESSORS):
            out[i] -= factor[i, j] * out[j]
        out[i] *= factor[i, i]


def corrected(inner: ForecastPolicy, loss: Loss, series: int, leads: int) -> Corrected:
    size = _REGRESSORS
    fits = np.zeros((leads, size + 1, size)), np.zeros((leads, size))
    trials = np.zeros((leads, 2, 1)), np.zeros((leads, 2)), np.zeros(leads)
    state = by_series(series, _LEFT + 1), *fits, *trials
    return Corrected(
        *state, inner, ticket_size(inner), loss, np.zeros(size), np.zeros((size, size))
    )
