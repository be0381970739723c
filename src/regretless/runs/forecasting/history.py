"""What a combination's charts show over time. A job keeps it from run to run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from regretless.base.arrays import Ints
from regretless.files.key import starts
from regretless.files.times import DAY
from regretless.runs.curves import Curve, extended, thinned
from regretless.runs.forecasting.record import Record
from regretless.runs.forecasting.scores import central_intervals

TIMES_DRAWN = 200  # forecasts and outcomes can be told apart only this closely
_YEAR = 366 * DAY
_FAN = (0.95, 0.9, 0.8, 0.5)


@dataclass(frozen=True, eq=False)
class ChartHistory:
    """The first three are by round. The rest are by time, for one series and one lead time."""

    regrets: dict[str, Curve] = field(default_factory=dict)  # by learner
    bounds: dict[str, Curve] = field(default_factory=dict)
    weights: Curve | None = None  # the first learner's
    forecasts: Curve | None = None  # a column for each learner, and then the outcomes
    bands: dict[str, Curve] = field(default_factory=dict)  # by title, with the widest first
    series: str | None = None
    lead: int | None = None

    def followed_by(self, runs: Sequence[Record], weights: bool = True) -> "ChartHistory":
        """With these learners' records of some more rows."""
        if not len(runs[0].data):
            return self
        regrets, bounds = _regrets(runs)
        later = replace(
            self, regrets=extended(self.regrets, regrets), bounds=extended(self.bounds, bounds)
        )
        if weights:
            later = replace(later, weights=_after(self.weights, _weights(runs[0])))
        return later._with_forecasts(runs)

    def thinned(self) -> "ChartHistory":
        """Small enough to save, however many runs it covers."""
        return replace(
            self,
            regrets=thinned(self.regrets),
            bounds=thinned(self.bounds),
            weights=self.weights and self.weights.thinned(),
        )

    def moved_back(self, ticks: int) -> "ChartHistory":
        return self._with_each(lambda curve: replace(curve, x=curve.x - ticks))

    def as_of(self, now: int) -> "ChartHistory":
        """Without dates so far ahead that they would squeeze the rest, as a wrong year does."""

        def near(curve: Curve) -> Curve:
            reach = max(now - int(curve.x.min(initial=now)), _YEAR)
            kept = curve.x <= now + reach
            return curve.take(kept) if 2 * curve.spans[kept].sum() > curve.spans.sum() else curve

        return self._with_each(near)

    def _with_each(self, change: Callable[[Curve], Curve]) -> "ChartHistory":
        regrets, bounds, bands = (
            {name: change(curve) for name, curve in curves.items()}
            for curves in (self.regrets, self.bounds, self.bands)
        )
        weights, forecasts = (curve and change(curve) for curve in (self.weights, self.forecasts))
        return ChartHistory(regrets, bounds, weights, forecasts, bands, self.series, self.lead)

    def _with_forecasts(self, runs: Sequence[Record]) -> "ChartHistory":
        run, clock = runs[0], runs[0].timed.moments.clock
        rows, series, lead = self._drawn_rows(run)
        if not len(rows):
            return self
        bands = {}
        if (levels := run.data.levels) is not None:
            pairs = central_intervals(run.timed)
            for coverage in [c for c in _FAN if c in pairs] or list(pairs)[::-1][:3]:
                own = pairs[coverage][np.isin(pairs[coverage][:, 0], rows)]
                bands[coverage] = Curve.of(clock[own[:, 0]], run.predictions[own])
            rows = rows[levels[rows] == levels[rows][np.abs(levels[rows] - 0.5).argmin()]]
        elif run.ends is not None and run.combiner.interval:
            bands[run.combiner.interval] = Curve.of(clock[rows], run.ends[rows])
        values = [*(each.predictions[rows] for each in runs), run.data.outcomes[rows]]
        forecasts = _after(self.forecasts, Curve.of(clock[rows], np.transpose(values)))
        titled = extended(self.bands, {f"{100 * c:g}% interval": b for c, b in bands.items()})
        # One more time than is drawn stays, to show that there were more.
        first = np.unique(forecasts.x)[-TIMES_DRAWN - 1 :][0]
        return replace(
            self,
            forecasts=forecasts.take(forecasts.x >= first),
            bands={title: band.take(band.x >= first) for title, band in titled.items()},
            series=series,
            lead=lead,
        )

    def _drawn_rows(self, run: Record) -> tuple[Ints, str, int | None]:
        """The rows of one series at one lead time, and the forecast that is still ahead.

        That is the rows of its last round that look further, and have no outcome yet.
        The first run chooses the largest series and the shortest lead time.
        """
        timed, series, lead = run.timed, self.series, self.lead
        rows, codes, names = timed.order, timed.moments.series, timed.series_names
        if codes is not None and names:
            if series is None:
                sizes = np.bincount(codes, np.nan_to_num(np.abs(run.data.outcomes)))
                series = names[np.where(np.bincount(codes) > 0, sizes, -1).argmax()]
            rows = rows[codes[rows] == names.index(series)] if series in names else rows[:0]
        if len(rows) and timed.timing.issued and (leads := timed.line.leads) is not None:
            ahead = leads[rows]
            lead = int(ahead[ahead >= 0].min(initial=ahead.max())) if lead is None else lead
            latest = timed.line.rounds[rows] == timed.line.rounds[rows].max()
            further = latest & (ahead > lead) & np.isnan(run.data.outcomes[rows])
            rows = rows[(ahead == lead) | further]
        return rows, series or "", lead


def _after(earlier: Curve | None, later: Curve) -> Curve:
    return (later.take(later.x[:0]) if earlier is None else earlier).followed_by(later)


def _issue_clock(run: Record, rows: Ints) -> Ints:
    moments = run.timed.moments
    return (moments.clock if moments.issue_clock is None else moments.issue_clock)[rows]


def _regrets(runs: Sequence[Record]) -> tuple[dict[str, Curve], dict[str, Curve]]:
    """Each learner's regret after each round that has an outcome, and its bound after some."""
    first, order = runs[0], runs[0].timed.order
    ends = starts(first.timed.line.rounds[order])[1:] - 1
    scored = np.cumsum(~np.isnan(first.data.outcomes + first.predictions)[order])[ends]
    ends, scored = (array[np.diff(scored, prepend=0) > 0] for array in (ends, scored))
    if not len(ends):
        return {}, {}
    x, bounds = _issue_clock(first, order[ends]), {}
    scored += first.rounds - scored[-1]
    for run in runs:
        if marks := {at: bound for at, bound in run.bounds.items() if at and bound is not None}:
            places = np.minimum(np.searchsorted(scored, list(marks)), len(x) - 1)
            lasts = starts(places)[1:] - 1
            bounds[run.name] = Curve.of(x[places], np.array([*marks.values()])).take(lasts)
    return {run.name: Curve.of(x, run.scoring.regrets[ends]) for run in runs}, bounds


def _weights(run: Record) -> Curve:
    """The mean weights of each round, or of each stretch of rounds if there are many."""
    order = run.timed.order[~np.isnan(run.predictions[run.timed.order])]
    edges = starts(run.timed.line.rounds[order])
    marks = np.unique(np.linspace(0, len(edges) - 1, 2 * TIMES_DRAWN).round().astype(np.int64))
    edges = edges[marks]
    means = np.add.reduceat(run.weights[order], edges[:-1]) / np.diff(edges)[:, None]
    return Curve(_issue_clock(run, order[edges[:-1]]), means, np.diff(marks))
