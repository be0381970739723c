"""A job's `--out`, which gathers the rows of all its runs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from regretless.base import checks
from regretless.base.arrays import Flags, Ints
from regretless.base.errors import InputError
from regretless.files.names import folded
from regretless.files.state import packed, unpacked
from regretless.files.writing import csv_frame, write_frame
from regretless.shell.saving import malformed


def extend_output(
    path: Path,
    state: Path,
    columns: Mapping[str, Any],
    ids: Ints,
    final: Flags,
    last: dict[str, Any] | None,
) -> dict[str, Any]:
    """Add rows to the file. One that is not `final` waits, to be replaced when its id recurs.

    Returns what the next run needs as `last`, which is None in a job's first run.
    """
    frame, name = csv_frame(columns), _name(path, state)
    old = frame.clear()
    waiting = lines = np.empty(0, np.int64)  # the ids of the rows that wait, and their places
    if last is not None and path.is_file() and path.stat().st_size:
        old = _read(path, frame)
        earlier = {folded(name): name for name in old.columns if name not in frame.columns}
        fresh = (name for name in frame.columns if name not in old.columns)
        frame = frame.rename({name: earlier.pop(folded(name), name) for name in fresh})
        with malformed(state):
            if last.get("path") == name and checks.whole("rows", last["rows"], 0) <= len(old):
                # Any more rows are of a run that failed before saving its state.
                old = old[: last["rows"]]
                waiting, steps = np.frombuffer(unpacked(last["waiting"]), "<i8").reshape(2, -1)
                lines = np.arange(len(old))[np.cumsum(steps)]
    _, replaced, returning = np.intersect1d(waiting, ids, return_indices=True)
    places = np.empty(len(ids), np.int64)
    places[returning] = lines[replaced]
    added = np.delete(np.arange(len(ids)), returning)
    places[added] = len(old) + np.arange(len(added))
    sources = np.arange(len(old) + len(added))
    sources[places] = len(old) + np.arange(len(ids))
    write_frame(path, pl.concat([old, frame], how="diagonal_relaxed")[sources])

    waiting = np.concatenate([np.delete(waiting, replaced), ids[~final]])
    lines = np.concatenate([np.delete(lines, replaced), places[~final]])
    raw = np.array([waiting, np.diff(lines, prepend=0)], "<i8").tobytes()
    return {"path": name, "rows": len(sources), "waiting": packed(raw)}


def _name(path: Path, state: Path) -> str:
    """Relative to the state's folder if it lies there, so that the folder may be moved."""
    path, folder = path.resolve(), state.resolve().parent
    return str(path.relative_to(folder) if path.is_relative_to(folder) else path)


def _read(path: Path, like: pl.DataFrame) -> pl.DataFrame:
    try:
        old = pl.read_csv(path.read_bytes(), infer_schema=False)
    except (OSError, pl.exceptions.PolarsError):
        old = pl.DataFrame()
    if not set(old.columns) & set(like.columns):
        raise InputError(f"{path} is not this job's output, so it cannot be added to: move it away")
    return old
