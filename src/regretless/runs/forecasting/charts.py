"""A combination's pictures."""

from collections.abc import Iterator, Sequence

import numpy as np

from regretless.base.arrays import Ints
from regretless.display.content import Band, Bars, Chart, Lines, Series, Shares
from regretless.files.times import SECOND
from regretless.runs import report
from regretless.runs.curves import Curve
from regretless.runs.forecasting import breakdown
from regretless.runs.forecasting.history import TIMES_DRAWN, ChartHistory
from regretless.runs.forecasting.record import Record

_WORST_SERIES = 12
_FAR_OFF = 5  # a baseline with this many times the error would flatten the other curves


def charts(runs: Sequence[Record], history: ChartHistory) -> list[Chart]:
    """Errors by horizon and by series are left out if they would miss a job's earlier runs."""
    first, found = runs[0], []
    if history.forecasts is not None:
        found.append(_forecasts(runs, history, history.forecasts))
    if (weights := history.weights) is not None:
        name, x = _axis(first, weights.x, issue=True)
        found.append(Shares(f"Weights of {first.name}", x, weights.y, first.names, name))
    breakdowns = () if first.earlier.sums.any() else _breakdowns(first)
    return [*found, *breakdowns, *_regrets(runs, history)]


def _axis(run: Record, ticks: Ints, issue: bool = False) -> tuple[str, np.ndarray]:
    """The name of an axis of times, or of issue times, and these ticks' places on it."""
    keys, dated = run.data.table.keys, run.timed.timing.dated
    if keys.times is None:
        return "row", ticks + 1
    name = keys.issued if issue and keys.issued else " ".join(keys.time)
    if not dated and len(keys.time) > 1:
        return f"step of {name}", np.searchsorted(np.unique(ticks), ticks) + 1
    return name, ticks.view("M8[us]") if dated else ticks / SECOND


def _regrets(runs: Sequence[Record], history: ChartHistory) -> list[Chart]:
    nothing, regrets, bounds = Curve.of(np.zeros(0, np.int64), np.zeros(0)), {}, {}
    for run in runs:
        curve = history.regrets.get(run.name, nothing)
        name, x = _axis(run, curve.x, issue=True)
        regrets[run.name] = x, curve.y[:, 0]
        if (bound := history.bounds.get(run.name)) and len(x) and run.guarantee.shown is not None:
            places = np.minimum(np.searchsorted(curve.x, bound.x), len(x) - 1)
            bounds[run.name] = x[places], bound.y[:, 0]
    return report.regret_charts(name, regrets, bounds)


def _forecasts(runs: Sequence[Record], history: ChartHistory, curve: Curve) -> Chart:
    words = f" for {history.series}" if history.series else ""
    if history.lead is not None:
        words += f", horizon {history.lead}"
        words += ", then the forecast ahead" if np.isnan(curve.y[-1, -1]) else ""
    if len(times := np.unique(curve.x)) > TIMES_DRAWN:
        curve = curve.take(curve.x >= times[-TIMES_DRAWN])
        words += f" (the last {TIMES_DRAWN} times)"
    name, x = _axis(runs[0], curve.x)
    bands = []
    for title, ends in history.bands.items():
        ends = ends.take(np.isin(ends.x, curve.x))
        bands.append(Band(title, x[np.searchsorted(curve.x, ends.x)], ends.y[:, 0], ends.y[:, 1]))
    curves = [Series(run.name, x, y) for run, y in zip(runs, curve.y.T, strict=False)]
    curves.append(Series("outcome", x, curve.y[:, -1], "dots"))
    return Lines(f"Forecasts and outcomes{words}", name, "value", curves, bands=bands)


def _breakdowns(run: Record) -> Iterator[Chart]:
    measure = breakdown.measure_of(run)
    if found := breakdown.by_lead(run):
        figures = {run.name: found.combined, "plain average": found.mean, "median": found.median}
        most = _FAR_OFF * found.combined.max()
        curves = [Series(name, found.groups, y) for name, y in figures.items() if y.max() <= most]
        unit = "horizon" if run.timed.timing.issued else "place in the block"
        yield Lines(f"{measure} by {unit}", unit, measure, curves)
    if found := breakdown.by_series(run):
        ratios = breakdown.ratios(found)[:_WORST_SERIES]
        shown = np.flatnonzero(np.isfinite(ratios))
        names = [run.timed.series_names[at] for at in found.groups[shown]]
        label = f"{measure} of {run.name} over that of the median"
        yield Bars("The series that went worst", label, names, ratios[shown].round(3).tolist())
