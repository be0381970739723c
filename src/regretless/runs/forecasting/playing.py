"""Take a combiner through a plan, in one compiled loop."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, Ints
from regretless.base.progress import Progress
from regretless.contracts.guarantee import Guarantee
from regretless.files.key import ranked
from regretless.recipes.combiner import Combiner
from regretless.runs.forecasting.own_intervals import reaches
from regretless.runs.forecasting.pending import Issued
from regretless.runs.forecasting.plan import Plan
from regretless.runs.forecasting.timed_table import TimedTable
from regretless.shell.forecast_engine import MOST_LEADS
from regretless.shell.forecast_player import ForecastRows

_LEAST_PIECES = 8  # the bound is noted after each, for its chart
_PIECE_CELLS = 1 << 19
_NONE = np.zeros(1, np.int64)  # as the series or the lead of all rows


class Ending(NamedTuple):
    """Where a combiner stands once it has learnt every known outcome."""

    guarantee: Guarantee
    next_weights: Floats | None
    bounds: dict[int, float | None]  # once this many rows were learnt from
    #: For a run that goes on later: teaches the combiner the outcomes that it has held back.
    learn_rest: Callable[[], None] | None = None


def play(
    combiner: Combiner, plan: Plan, progress: Progress, in_full: bool
) -> tuple[ForecastRows, Ending]:
    """Play a run that no other follows. Unless `in_full`, it notes no weights or early bounds."""
    rows = rows_for(combiner, plan.timed, plan.most_open(), in_full)
    return rows, _play(combiner, plan, rows, progress, in_full, goes_on=False)


def resume(
    combiner: Combiner, plan: Plan, progress: Progress, issued: Issued
) -> tuple[ForecastRows, Ending]:
    """Play one of several runs. `issued` has the earlier runs' results, and gains this one's."""
    order = plan.schedule.order
    rows = rows_for(combiner, plan.timed, len(order), with_weights=False)
    rows = rows._replace(predictions=issued.predictions, weights=issued.weights)
    rows.tickets[: len(order)] = issued.tickets[order]
    if combiner.interval:
        rows.intervals[:] = issued.tickets[:, -2:]
    ending = _play(combiner, plan, rows, progress, in_full=True, goes_on=True)
    issued.tickets[order] = rows.tickets[: len(order)]
    return rows, ending


def rows_for(
    combiner: Combiner, timed: TimedTable, tickets: int, with_weights: bool
) -> ForecastRows:
    """The table as the loop takes it, with room for at least this many open `tickets`."""
    data, engine = timed.data, combiner.engine
    series, leads = (_NONE, _NONE) if timed.keys is None else _numbered(combiner, timed)
    return ForecastRows(
        data.table.values,
        timed.taught,
        data.masks,
        series,
        leads,
        offsets=np.zeros(1) if data.levels is None else 2 * data.levels - 1,
        reaches=reaches(data, combiner.interval),
        predictions=np.empty(len(data)),
        weights=np.empty((len(data) * with_weights, combiner.experts)),
        intervals=np.empty((len(data) if combiner.interval else 0, 2)),
        tickets=np.empty((1 << max(tickets - 1, 0).bit_length(), engine.ticket_size)),
    )


def _numbered(combiner: Combiner, timed: TimedTable) -> tuple[Ints, Ints]:
    """The combiner's numbers for each row's series and lead time, which join it if they are new."""
    engine, series, leads = combiner.engine, timed.moments.series, timed.line.leads
    named, lead_names = [name for name in timed.series_names if name], []
    if leads is not None and combiner.block == 1:  # in blocks, a lead is already a place in one
        distinct, leads = ranked(leads)
        lead_names = [*map(str, distinct.tolist())]
    engine.join(named, lead_names)
    # A series with no name sorts first, and has the number 0.
    numbers = np.pad(engine.series.all_of(named), (len(timed.series_names) - len(named), 0))
    series = _NONE if series is None else numbers[series]
    if leads is None:
        return series, _NONE
    if combiner.block > 1:
        return series, np.minimum(leads, min(combiner.block, MOST_LEADS) - 1)
    return series, np.minimum(engine.leads.all_of(lead_names), MOST_LEADS - 1)[leads]


def _play(
    combiner: Combiner,
    plan: Plan,
    rows: ForecastRows,
    progress: Progress,
    in_full: bool,
    goes_on: bool,
) -> Ending:
    """Play the rounds, and learn what is left.

    If the run `goes_on` later, the combiner keeps only what any later round may know.
    """
    engine, timed, schedule = combiner.engine, plan.timed, plan.schedule
    rounds = len(schedule.starts) - 1
    end = plan.certain if goes_on else rounds
    run = engine.runner(rows, timed.data.table)
    pieces = max(_LEAST_PIECES if in_full else 1, rows.forecasts.size // _PIECE_CELLS)
    bounds: dict[int, float | None] = {}
    if timed.data.revisions and (abs(timed.taught - timed.data.outcomes)[plan.due >= 0] > 0).any():
        engine.departures.add("revised")  # the bound is on what was learnt, and not on the scores
    start = 0
    # The pieces lengthen, as a bound grows like √t.
    for stop in sorted({end * piece**2 // pieces**2 for piece in range(1, pieces + 1)}):
        run(schedule, range(start, stop))
        if in_full and stop < end:
            bounds[combiner.rounds] = combiner.bound
        progress((start := stop) / max(end, 1))

    def learn_rest() -> None:
        run(schedule, range(end, rounds))

    def ending() -> Ending:
        guarantee, upcoming = combiner.guarantee.unless(engine.departures & {"revised"}), None
        if in_full and not combiner.finished:
            series = timed.series_names[0] if len(timed.series_names) == 1 else None
            upcoming = combiner.weights(timed.active(plan.last), series)
        return Ending(guarantee, upcoming, bounds | {combiner.rounds: guarantee.value})

    engine.stand_at(_next_place(plan) % combiner.block)
    if not goes_on:
        return ending()
    with engine.transaction(closing=()) as trial:
        learn_rest()
        found = ending()
        trial.rewind()
    return found._replace(learn_rest=learn_rest)


def _next_place(plan: Plan) -> int:
    """The place in its block of the time after the last known outcome."""
    if plan.timed.timing.block == 1 or (line := plan.timed.line).leads is None:
        return 0
    known = np.flatnonzero(~np.isnan(plan.timed.data.outcomes) & (line.rounds <= plan.last))
    return int(line.leads[known[line.ranks[known].argmax()]]) + 1 if len(known) else 0


def uncrossed(timed: TimedTable, predictions: Floats) -> Ints | slice:
    """For each row, the row whose result it takes, so that quantiles rise with their levels.

    Sorting never raises a forecast's total pinball loss, so a bound on that still holds.
    """
    if timed.data.levels is None:
        return slice(None)
    forecasts = np.repeat(np.arange(len(timed.forecasts) - 1), np.diff(timed.forecasts))
    present = ~np.isnan(predictions[timed.order])
    rows, sources = timed.order[present], np.arange(len(predictions))
    sources[rows] = rows[np.lexsort((predictions[rows], forecasts[present]))]
    return sources
