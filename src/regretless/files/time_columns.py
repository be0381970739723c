"""Find the columns that say when a row is, and join them: a date and an hour, a year and a week."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from regretless.base.arrays import Ints
from regretless.files.key import count_distinct
from regretless.files.names import folded
from regretless.files.roles import label_word
from regretless.files.times import DAY, HOUR, MINUTE, SECOND, Times, dated

#: The last number before each of these starts again.
_CYCLES = {"quarter": 4, "month": 12, "week": 52, "day": 28, "hour": 23, "minute": 30}
_DAY_OR_MORE = ("date", "year", "quarter", "month", "week", "day")
_WITHIN_DAY = ("hour", "minute", "time", "period")
_USUAL = ("ds", "time", "timestamp", "datetime", "date", "target end date", "target date")


def _unit(name: str, times: Times) -> str:
    if times.dated:
        return "date"
    word = "time" if times.kind == "times of day" else label_word(name)
    return word if word in (*_CYCLES, *_WITHIN_DAY, "year") else "count"


def time_columns(readable: Mapping[str, Times]) -> tuple[tuple[str, ...], list[str]]:
    """Those that make up the time, coarsest first, and any others with as good a claim."""
    by_unit: dict[str, list[str]] = {}
    for name in sorted(readable):
        by_unit.setdefault(_unit(name, readable[name]), []).append(name)

    def lag(name: str) -> float:
        """Puts a start before its end, though an end at midnight reads as early."""
        own, other = readable[name], readable[min(by_unit[_unit(name, readable[name])])]
        return float(np.median(own.ticks[:99] - other.ticks[:99]))

    by_unit = {unit: sorted(names, key=lag) for unit, names in by_unit.items()}

    def first(*units: str) -> list[str]:
        return [by_unit[unit][0] for unit in units if unit in by_unit]

    if dates := by_unit.get("date"):
        usual = [name for name in dates if folded(name) in _USUAL or label_word(name) in _CYCLES]
        if len(dates := usual or dates) > 1:
            dates.sort(key=lambda name: -len(readable[name].distinct))
        within = first("hour", "minute") if "hour" in by_unit else first("time", "period")[:1]
        clock = readable[dates[0]].local
        if within and clock is not None and (clock.view(np.int64) % DAY).any():
            within = []  # the date has its own time of day
        return (dates[0], *within), [] if usual else dates[1:]
    parts = first("year") + first("month", "week", "quarter")[:1] + first("day")
    counters = [name for unit in ("time", "period", "count") for name in by_unit.get(unit, ())]
    if counters and "year" not in by_unit:
        finest = max(counters, key=lambda name: len(readable[name].distinct))
        alone = len(counters) == 1 and not parts
        if alone or (
            finest not in first("time") and (np.bincount(readable[finest].ranks) < 2).all()
        ):
            return (finest,), []
        if not parts:
            return (), []
    return (*parts, *(first("hour", "minute") or first("time", "period")[:1])), []


def composed(parts: Mapping[str, Times]) -> Times:
    """One time from its columns, coarsest first."""
    (name, times), *finer = parts.items()
    if not finer:
        return times
    if times.other is not None:
        one, other = (
            composed({**parts, name: t}) for t in (replace(times, other=None), times.other)
        )
        return replace(one, other=other)
    numbers = {_unit(name, part): part.ticks // part.unit for name, part in parts.items()}
    within = sum(_within_day(_unit(name, part), part) for name, part in finer)
    # Hours 24 and 25 stay on their own date.
    within = np.where(within < DAY, within, DAY - SECOND + (within - DAY) // 100_000)
    if times.local is not None:
        return replace(times, ticks=times.ticks + within, local=times.local + within)
    if "year" in numbers:
        return dated(_days(numbers).astype("M8[us]") + within)
    days = times.ticks // times.unit
    for title, part in finer:
        if _unit(title, part) in _DAY_OR_MORE:
            days = days * 400 + part.ticks // part.unit
    return Times(days * DAY + within, "numbers")


def _within_day(unit: str, part: Times) -> Ints:
    if part.kind == "times of day":
        return part.ticks
    step = {"hour": HOUR, "minute": MINUTE}.get(unit, SECOND // 10 * (unit not in _DAY_OR_MORE))
    return np.round(part.ticks / part.unit * step).astype(np.int64)


def _days(numbers: Mapping[str, Ints]) -> np.ndarray:
    months = numbers.get("month", 3 * numbers.get("quarter", 1) - 2) - 1
    days = ((numbers["year"] - 1970) * 12 + months).astype("M8[M]").astype("M8[D]")
    days = days.view(np.int64)
    if "week" in numbers:  # ISO weeks: the first has 4 January in it
        days = days + 3 - (days + 6) % 7 + 7 * (numbers["week"] - 1)
    return (days + (numbers.get("day", 1) - 1)).view("M8[D]")


def wraps_around(name: str, times: Times, series: Ints) -> bool:
    """Whether the column starts again, as weeks do without a year, and so cannot order the rows."""
    unit = _unit(name, times)
    if unit not in _CYCLES and times.kind != "times of day":
        return False
    order = np.argsort(series, kind="stable")
    values, same = times.ticks[order], np.diff(series[order]) == 0
    steps, before, after = np.diff(values)[same], values[:-1][same], values[1:][same]
    if not 0 < (steps < 0).sum() <= (steps > 0).sum():
        return False
    cycle = _CYCLES.get(unit, 20 * HOUR)
    lapped = (before >= 0.9 * cycle) & (after <= max(1, 0.2 * cycle))
    repeated = (after == values.min()) & (
        count_distinct(series, times.ranks) <= np.count_nonzero(steps)
    )
    return bool((lapped | repeated)[steps < 0].all())
