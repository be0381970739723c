"""The bookmark of format version 1, which held only the last rows counted."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from regretless.base.arrays import Flags, Ints
from regretless.base.errors import InputError
from regretless.files.key import occurrences
from regretless.files.keys import Keys
from regretless.files.table import Table


def well_typed(old: dict[str, Any]) -> dict[str, Any]:
    """A saved bookmark, with each entry converted to its type. Call it within `malformed`."""
    return {name: int(old[name]) for name in ("repeats", "place", "rows", "end") if name in old} | {
        "key": old["key"] and list(old["key"]),
        "tail": np.array(old["tail"], np.int64).reshape(-1).tolist(),
        "awaited": [[int(number), label] for number, label in old["awaited"]],
    }


def counted_before(old: dict[str, Any], table: Table, ticks: Ints, columns: Sequence[str]) -> Flags:
    """The rows up to the bookmark, but for those whose outcome was awaited.

    `old` gains the "end": the tick of its last row.
    """
    values = np.array(table.select(columns).values, np.float64)
    prints = _fingerprints(values)
    if "end" not in old:
        old["end"] = _last_time(old, table) or int(ticks[_last_row(old, table, prints)])
    shared = np.isin(ticks, ticks[occurrences(ticks) > 0])
    at_end = ticks == old["end"]
    if old["repeats"] > len(old["tail"]):
        at_end &= occurrences(ticks) < old["repeats"]
    elif old["repeats"] > 1 or (shared & at_end).any():
        at_end &= np.isin(prints, old["tail"])
    if table.labels is None:
        numbers = ticks - old["end"] + old["rows"] - 1
        awaited = np.isin(numbers, [number for number, _ in old["awaited"]])
    else:
        awaited = np.isin([*map(str, table.labels)], [str(label) for _, label in old["awaited"]])
        if not table.keys.series:  # the label may be that of several rows
            values[:, -1] = np.nan
            awaited &= ~shared | np.isin(_fingerprints(values), old["tail"])
    return ((ticks < old["end"]) | at_end) & ~awaited


def _last_time(old: dict[str, Any], table: Table) -> int | None:
    times, parts = table.keys.times, old["key"] or ()
    if times is None or len(parts) != len(table.keys.time):
        return None
    cells = (np.array([part], object) for part in parts)
    last = Keys.of(dict(zip(table.keys.time, cells, strict=True))).times
    return int(last.millionths[0]) if last is not None and last.dated == times.dated else None


def _last_row(old: dict[str, Any], table: Table, prints: Ints) -> int:
    rows = np.flatnonzero(prints == old["tail"][-1])
    if not len(rows):
        raise InputError(
            f"{table.source} does not hold the last row that the job counted, so its new rows "
            "cannot be told apart. If every row of this file is new, give --new-rows"
        )
    return old["place"] - 1 if old["place"] - 1 in rows else int(rows[-1])


def _fingerprints(values: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        rounded = np.nan_to_num(values.astype(np.float32), nan=-np.pi) + np.float32(0)
    salts = np.random.SeedSequence(0).generate_state(values.shape[1], np.uint64) | np.uint64(1)
    return (rounded.view(np.uint32).astype(np.uint64) @ salts >> np.uint64(11)).astype(np.int64)
