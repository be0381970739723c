"""An interval from two quantiles of all series' past errors, each over its row's scale.

Errors are measured from a centre: the forecast, plus as much of its series' recent bias as has
tended to persist. The scale is that of `scale.py`, mixed with that of `own.py` where a row has one.
"""

from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.jit import kernel
from regretless.contracts.abilities import Grows, admit, ticket_size
from regretless.contracts.policy import ForecastPolicy
from regretless.games.round import LOWER, UPPER, ForecastRound
from regretless.games.ties import difference
from regretless.policies.forecasts.by_series import LIVE, BySeries, by_series
from regretless.policies.forecasts.intervals.constants import IntervalConstants
from regretless.policies.forecasts.intervals.multiples import Multiples, multiples
from regretless.policies.forecasts.intervals.own import OwnIntervals, own_intervals
from regretless.policies.forecasts.intervals.scale import (
    ROWS,
    SCALE_NOTES,
    SCALE_NUMBERS,
    SPREAD,
    USUAL_SPREAD,
    ErrorScale,
    error_scale,
)

CONSTANTS = IntervalConstants()
#: A series' numbers, after the scale's: its recent bias at the average lead time, and its errors
#: over `own.py`'s, less 1.
_BIAS, _OWN_EXCESS, _NUMBERS = range(SCALE_NUMBERS, SCALE_NUMBERS + 3)
#: A row's notes, after the scale's. The interval's ends follow them.
POINT, CENTRE, _ROW_BIAS, _INFORMED, _OWN_BELOW, _OWN_ABOVE = range(SCALE_NOTES, SCALE_NOTES + 6)
NOTES = _OWN_ABOVE + 3
_MOST_OWN = 0.98  # so that a model's interval with no room on one side leaves some


@kernel
class Slope(NamedTuple):
    """A slope through the origin from 0 to 1, by discounted least squares with a ridge."""

    sums: State  # (2,) of xy and of x²
    value: State  # (1,) as published
    first: float
    rows: float
    memory: float

    def add(self, x: float, y: float) -> None:
        self.sums[0] += x * y
        self.sums[1] += x * x

    def publish(self) -> None:
        self.sums[0], self.sums[1] = self.memory * self.sums[0], self.memory * self.sums[1]
        slope = (self.sums[0] + self.rows * self.first) / (self.sums[1] + self.rows)
        self.value[0] = min(max(slope, 0.0), 1.0)


@kernel
class WithInterval(NamedTuple):
    series: BySeries
    scale: ErrorScale
    own: OwnIntervals
    multiples: Multiples
    persisting: Slope  # of a series' recent bias
    by_own: Slope  # the weight of `own` in a row's scale
    informed: State  # (2,) int64: 1 once an outcome is published, and once one is learnt from
    inner: ForecastPolicy
    start: int  # of its notes in the ticket
    quick: float  # from here on, those of `IntervalConstants`
    series_rows: float
    slow: float
    outlier: float

    def propose(self, round: ForecastRound, random: None) -> None:
        self.inner.propose(round, random)
        at, notes, point = round.series[0], round.ticket[self.start :], round.prediction[0]
        numbers = self.series.numbers[at, self.series.published(at)]
        self.scale.expect(round, numbers, notes)
        below, above = self.own.expect(round)
        stretch = 1.0 + numbers[_OWN_EXCESS]
        notes[_OWN_BELOW], notes[_OWN_ABOVE] = stretch * below, stretch * above
        notes[POINT], notes[_INFORMED] = point, self.informed[0]
        notes[_ROW_BIAS] = numbers[_BIAS] * self.scale.factors[round.lead[0]]
        centre = notes[CENTRE] = point + self.persisting.value[0] * notes[_ROW_BIAS]

        below, above = self.scales(round, notes)
        scale = below if point < centre else above
        low, high = self.multiples.holding((point - centre) / scale if scale > 0.0 else 0.0)
        notes[LOWER] = min(centre + low * (below if low < 0.0 else above), point)
        notes[UPPER] = max(centre + high * (below if high < 0.0 else above), point)

    def scales(self, round: ForecastRound, notes: Floats) -> tuple[float, float]:
        """Those of an error below the centre, and above it."""
        past, below, above = self.scale.of(round, notes), notes[_OWN_BELOW], notes[_OWN_ABOVE]
        if below + above == 0.0:
            return past, past
        if past == 0.0 or not notes[_INFORMED]:
            return below, above
        weight = min(self.by_own.value[0], _MOST_OWN)
        return past + weight * (below - past), past + weight * (above - past)

    def check(self, round: ForecastRound, outcome: float) -> int:
        return self.inner.check(round, outcome)

    def update(self, round: ForecastRound, outcome: float) -> None:
        self.inner.update(round, outcome)
        at, notes = round.series[0], round.ticket[self.start :]
        self.series.about_to_change(at)
        self.informed[1] = 1
        numbers, informed = self.series.numbers[at, LIVE], notes[_INFORMED] > 0.0
        error, bias = difference(outcome, notes[CENTRE]), difference(outcome, notes[POINT])
        below, above = self.scales(round, notes)
        scale, has_own = (below + above) / 2, notes[_OWN_BELOW] + notes[_OWN_ABOVE] > 0.0
        factor = self.scale.factors[round.lead[0]]
        change = bias / factor - numbers[_BIAS]
        # A scale from the spread alone, before any outcome, says nothing of later ones.
        if scale > 0.0 and (informed or has_own):
            # Rows on which all models agree, as when a shop is shut, would fill the coverage.
            is_sure = notes[SPREAD] == 0.0 and numbers[USUAL_SPREAD] > 0.0
            if informed and min(below, above) > 0.0 and not is_sure:
                missed = not notes[LOWER] <= outcome <= notes[UPPER]
                self.multiples.add(error / (below if error < 0.0 else above), missed)
            self.persisting.add(self.clipped(notes[_ROW_BIAS] / scale), self.clipped(bias / scale))
            change = scale / factor * self.clipped(change * factor / scale)
            if has_own:
                self.update_own(round, numbers, notes, abs(error), scale)
        numbers[_BIAS] += self.quick * change
        self.scale.update(round, numbers, notes, abs(error), informed)

    def update_own(
        self, round: ForecastRound, numbers: Floats, notes: Floats, size: float, scale: float
    ) -> None:
        self.own.update(round, size, scale)
        if notes[_INFORMED]:  # or else `own` was not calibrated yet
            past, own = self.scale.of(round, notes), (notes[_OWN_BELOW] + notes[_OWN_ABOVE]) / 2
            self.by_own.add(self.clipped((own - past) / scale), self.clipped((size - past) / scale))
            rows = numbers[ROWS] + 1.0 + self.series_rows
            gain, stretch = self.scale.gain(rows, self.slow), 1.0 + numbers[_OWN_EXCESS]
            numbers[_OWN_EXCESS] += gain * stretch * (self.clipped(size / own) - 1.0)

    def clipped(self, ratio: float) -> float:
        return min(max(ratio, -self.outlier), self.outlier)

    def publish(self) -> None:
        self.inner.publish()
        self.series.publish()
        self.scale.publish()
        self.own.publish()
        self.multiples.publish()
        self.persisting.publish()
        self.by_own.publish()
        self.informed[0] = self.informed[1]

    def ticket_size(self) -> int:
        return self.start + NOTES

    def saved_as(self) -> str:
        return "intervals 2"

    def delegates(self, ability: type) -> tuple[object, ...]:
        return (self.inner,) if ability is Grows else ()

    def admit(self, old: "WithInterval") -> None:
        admit(self.inner, old.inner)


def with_interval(
    inner: ForecastPolicy, coverage: float, experts: int, series: int, leads: int
) -> WithInterval:
    constants = CONSTANTS
    ends = multiples(coverage, constants)

    def slope(first: float, rows: float) -> Slope:
        return Slope(np.zeros(2), np.full(1, first), first, rows, 1 - constants.slow)

    return WithInterval(
        series=by_series(series, _NUMBERS),
        scale=error_scale(leads, constants),
        own=own_intervals(experts, 0.5 / ends.ends[1], constants),
        multiples=ends,
        persisting=slope(0.0, constants.bias_rows),
        by_own=slope(constants.by_own, constants.weight_rows),
        informed=np.zeros(2, np.int64),
        inner=inner,
        start=ticket_size(inner),
        quick=constants.quick,
        series_rows=constants.series_rows,
        slow=constants.slow,
        outlier=constants.outlier,
    )
