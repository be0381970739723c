"""Issue new rows after all that a run has learnt, and leave its combiner as it was."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Ints
from regretless.base.errors import InputError
from regretless.files.key import ranked
from regretless.files.names import some
from regretless.policies.forecasts.intervals.beyond import stretches
from regretless.policies.forecasts.intervals.scale import ErrorScale
from regretless.policies.forecasts.intervals.with_interval import WithInterval
from regretless.runs.forecasting import playing
from regretless.runs.forecasting.forecast_table import ForecastTable
from regretless.runs.forecasting.future import Future
from regretless.runs.forecasting.record import Record
from regretless.runs.forecasting.timed_table import TimedTable
from regretless.runs.forecasting.timeline import Moments, Timing, moments_of, timeline
from regretless.shell.forecast_engine import MOST_LEADS
from regretless.shell.forecast_player import Schedule

_NONE = np.zeros(1, np.int64)
_NEVER = np.iinfo(np.int64).min
_LEADING_ZEROS = re.compile(r"(?:^|(?<= / ))0+(?=\d+(?: / |$))")


class _Leads(NamedTuple):
    """The lead times of the new rows, among those that the combiner knows."""

    nearest: Ints  # for each row, the combiner's number for the nearest known one
    beyond: Ints = _NONE  # for each row, its steps past the longest
    known: Ints = _NONE  # rising
    numbers: Ints = _NONE  # the combiner's, for those


def predicted(run: Record, data: ForecastTable) -> Future:
    combiner, engine, timed = run.combiner, run.combiner.engine, _timed(run, data)
    notes = [*data.table.notes]
    with engine.lock, engine.transaction(closing=()) as trial:
        if new := engine.series.unknown(filter(None, timed.series_names)):
            notes.append(f"New series start from what all series have shown: {some(new)}.")
        if run.ending.learn_rest is not None:
            run.ending.learn_rest()
        leads = _leads_of(run, timed)
        rows = playing.rows_for(combiner, timed, 1, with_weights=True)._replace(leads=leads.nearest)
        play = engine.runner(rows, data.table)

        def issue(order: Ints) -> None:
            """Round 0 publishes nothing, so the rows are issued in round 1."""
            starts = np.array([0, 0, len(order)])
            play(Schedule(order, starts, order[:0], np.zeros(3, np.int64)), range(2))

        issue(timed.order)
        if isinstance(policy := engine.as_kernel().policy, WithInterval) and leads.beyond.any():
            _widen(policy.scale, leads, issue)
            notes.append(
                f"The longest horizon that was learnt from is {leads.known[-1]}. Later intervals "
                "assume that the errors go on growing as they did up to there."
            )
        trial.rewind()
    sources, ends = playing.uncrossed(timed, rows.predictions), rows.intervals
    predictions, weights = rows.predictions[sources], rows.weights[sources]
    return Future(run.name, timed, predictions, ends if combiner.interval else None, weights, notes)


def _widen(scale: ErrorScale, leads: _Leads, issue: Callable[[Ints], None]) -> None:
    """Issue again the rows beyond the longest lead time, each with a larger factor for that one."""
    far = np.flatnonzero(leads.beyond)
    far = far[np.argsort(leads.beyond[far])]
    steps, starts = np.unique(leads.beyond[far], return_index=True)
    longest, sums = leads.numbers[-1], scale.leads[leads.numbers]
    factors = scale.factors[longest] * stretches(sums, leads.known, leads.known[-1] + steps)
    for factor, own in zip(factors, np.split(far, starts[1:]), strict=True):
        scale.factors[longest] = factor
        issue(own)


def _timed(run: Record, data: ForecastTable) -> TimedTable:
    keys, timing = data.table.keys, run.timed.timing
    moments = moments_of(keys, len(data), data.levels)
    before = run.data.table.keys.times
    if keys.times is not None and before is not None and keys.times.dated != before.dated:
        raise InputError(
            f"{some(keys.time)} holds {keys.times.kind}, and the table that was learnt from had "
            f"{before.kind}"
        )
    timing = timing if keys.issued else Timing(dated=timing.dated)
    names = _as_learnt(keys.series_names, run.combiner.engine.series.names) if keys.series else ()
    return TimedTable(data, timing, moments, names)


def _as_learnt(names: Sequence[str], learnt: Iterable[str]) -> tuple[str, ...]:
    """A code such as 01 matches the number 1, to which a reader of CSV may have turned it."""
    known, given = {*learnt}, {*names}
    absent = {_LEADING_ZEROS.sub("", name): name for name in sorted(known - given)}
    return tuple(n if n in known else absent.pop(_LEADING_ZEROS.sub("", n), n) for n in names)


def _leads_of(run: Record, timed: TimedTable) -> _Leads:
    engine, timing = run.combiner.engine, run.timed.timing
    if engine.rule.block > 1:
        last = min(engine.rule.block, MOST_LEADS) - 1
        return _Leads(np.minimum(_places_in_blocks(run, timed), last))
    names = sorted((name for name in engine.leads.names if name.lstrip("-").isdigit()), key=int)
    if not names:
        return _Leads(_NONE)
    seen = np.array([*map(int, names)])
    if timed.data.table.keys.times is None:
        leads = seen[0] + np.arange(len(timed.data))
    elif timed.timing.issued is not None:
        leads = _leads(timed.moments, timing)
    elif timing.issued is not None:
        leads = _leads_after_outcomes(run, timed, seen)
    else:
        leads = _places_in_blocks(run, timed)
    nearest = np.searchsorted((seen[1:] + seen[:-1]) / 2, leads, "right")
    numbers = np.minimum(engine.leads.all_of(names), MOST_LEADS - 1)
    if timing.issued is None:  # then the leads are places in a day or a week
        return _Leads(numbers[nearest])
    return _Leads(numbers[nearest], np.maximum(leads - seen[-1], 0), seen, numbers)


def _leads(moments: Moments, timing: Timing) -> Ints:
    leads = timeline(moments, timing).leads
    assert leads is not None
    return leads


def _places_in_blocks(run: Record, timed: TimedTable) -> Ints:
    """The blocks go on from the last known outcome."""
    timing, past, own = run.timed.timing, run.timed.moments, timed.moments
    if timing.span is None or timed.data.table.keys.times is None:
        engine = run.combiner.engine
        return (engine.next_place()[0] + ranked(own.times)[1]) % engine.rule.block
    both = Moments(np.append(own.times, past.times), np.append(own.clock, past.clock))
    return _leads(both, timing)[: len(own.times)]


def _leads_after_outcomes(run: Record, timed: TimedTable, seen: Ints) -> Ints:
    """For rows with no issue time: the periods since their series' last outcome became known.

    A series may have no outcome, or its models may have been fitted to later ones than the run had,
    so that its first row's lead is outside those `seen`. That row then gets the shortest.
    """
    timing, past, own = run.timed.timing, run.timed.moments, timed.moments
    codes = np.zeros(len(own.times), np.int64) if own.series is None else own.series
    past_codes = np.zeros(len(past.times), np.int64) if past.series is None else past.series
    known = ~np.isnan(run.data.outcomes)
    places = {name: at for at, name in enumerate(run.timed.series_names or ("",))}
    theirs = [places.get(name, -1) for name in timed.series_names or ("",)]
    unknown = ~np.isin(theirs, past_codes[known])

    def issues(before: Ints, now: Ints) -> Ints:
        latest = np.full(len(places) + 1, _NEVER)  # the last entry is for new series
        np.maximum.at(latest, past_codes[known], before[known])
        return timing.known_from(np.where(unknown, now.min(), latest[theirs]))[codes]

    made = own._replace(issues=issues(past.times, own.times))
    leads = _leads(made._replace(issue_clock=issues(past.clock, own.clock)), timing)
    firsts = np.full(len(theirs), leads.max())
    np.minimum.at(firsts, codes, leads)
    unusual = unknown | (firsts < seen[0]) | (firsts > seen[-1])
    return leads - np.where(unusual, firsts - seen[0], 0)[codes]
