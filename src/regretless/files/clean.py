"""A large, plain CSV file goes to Polars whole. Any other is left to the general reader."""

import contextlib
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from regretless.base.errors import InputError
from regretless.files.cells import tidy
from regretless.files.columns import Columns
from regretless.files.kinds import DATE, FLAG, MISSING, NUMBER
from regretless.files.limits import MOST_CELLS, check_size
from regretless.files.typed import typed_columns

LEAST_BYTES = 1 << 20
_SAMPLE_BYTES = 1 << 15  # from each end


def clean_columns(raw: bytes, read: Callable[[bytes], Columns]) -> Columns | None:
    """`read` is the general reader. It judges the file by both its ends, and must skip nothing."""
    head, tail = raw.find(b"\n", _SAMPLE_BYTES), raw.rfind(b"\n", 0, -_SAMPLE_BYTES)
    if len(raw) < LEAST_BYTES or not 0 < head < tail or b'"' in raw:
        return None
    with contextlib.suppress(InputError, pl.exceptions.PolarsError):
        sample = read(raw[:head] + raw[tail:])
        lines = sample.table.lines
        if not sample.table.notes and lines is not None and lines[-1] == len(lines) + 1 > 100:
            return _whole(raw, sample)
    return None


def _whole(raw: bytes, sample: Columns) -> Columns | None:
    names, source = sample.names, sample.table.source or ""
    numeric, textual = sample.kinds.max(axis=0) <= NUMBER, sample.kinds.min(axis=0) >= DATE
    flags = (sample.kinds == FLAG).all(axis=0)
    if not (numeric | textual | flags).all():
        return None
    if len(raw) >= MOST_CELLS:
        check_size(source, raw.count(b",") + raw.count(b"\n"), MOST_CELLS, "cells")
    gaps = (sample.kinds == MISSING).T  # such as NA
    with_gaps = np.flatnonzero(gaps.any(axis=1)).tolist()
    marks = {mark for at in with_gaps for mark in sample.cells(at)[np.flatnonzero(gaps[at])]}

    def parse(types: list[type[pl.DataType]], only: list[int] | None = None) -> pl.DataFrame:
        schema = {str(at): kind for at, kind in enumerate(types)}
        return pl.read_csv(
            raw,
            schema=schema,
            has_header=False,
            skip_lines=1,
            columns=only,
            quote_char=None,
            null_values=None if only else [*marks] or None,
        )

    types = pl.String, pl.Float64, pl.Boolean
    frame = parse([types[kind] for kind in numeric + 2 * flags])
    if frame[:, -1].has_nulls():  # as a blank or a short row would leave it
        short = raw.count(b",") != (len(frame) + 1) * (len(names) - 1)
        if short or frame.select(pl.all_horizontal(pl.all().is_null()).any()).item():
            return None

    def cells(at: int) -> pl.Series:
        text = frame[:, at] if textual[at] else parse([pl.String] * len(names), [at]).to_series()
        return tidy(text.fill_null(""))

    given = typed_columns(names, frame.get_columns(), source)
    table = replace(given.table, lines=np.arange(2, len(frame) + 2))
    return Columns(table, given.kinds, cells, text=True)
