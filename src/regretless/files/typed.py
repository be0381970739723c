"""The columns of a frame, a dict or a Parquet file, whose cells already have types."""

import datetime
import decimal
import math
import numbers
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from regretless.base.errors import InputError
from regretless.files import kinds
from regretless.files.columns import Columns
from regretless.files.kinds import BLANK, DATE, FLAG, GARBLED, MISSING, NUMBER, WORD
from regretless.files.roles import FIRST_ROWS
from regretless.files.table import Table

_DATE, _GARBLED = re.compile(kinds.DATE_PATTERN), re.compile(kinds.GARBLED_PATTERN)


def typed_columns(names: Sequence[Any], series: Sequence[Any], source: str | None) -> Columns:
    """`series` are pandas or Polars series, arrays or lists."""
    titles = tuple(map(str, names))
    arrays = [_array(column, title) for title, column in zip(titles, series, strict=True)]
    if not arrays or not max(map(len, arrays)):
        raise InputError(f"{source or 'the table'} has no {'rows' if arrays else 'columns'}")
    values = np.empty((len(arrays), len(arrays[0])))
    found = np.empty(values.shape, np.int8)
    for column, (title, array) in enumerate(zip(titles, arrays, strict=True)):
        if len(array) != len(arrays[0]):
            raise InputError(
                f"column {title!r} has {len(array)} rows, and {titles[0]!r} has {len(arrays[0])}"
            )
        values[column], found[column] = read_cells(array)

    def cells(column: int) -> Sequence[Any]:
        if hasattr(series[column], "to_list"):
            return series[column].to_list()
        array = arrays[column]
        return list(array) if array.dtype.kind in "mM" else array.tolist()

    return Columns(Table(values.T, titles, source=source), found.T, cells)


def _array(column: Any, title: str) -> np.ndarray:
    polars = hasattr(column, "is_null") and hasattr(column, "dtype")
    if isinstance(column, list | tuple) or (polars and column.dtype.is_nested()):
        array = np.fromiter(column, object, len(column))
    elif polars and column.dtype.is_numeric():
        array = column.cast(float).to_numpy()
    elif getattr(getattr(column, "dtype", None), "tz", None):  # pandas would box every moment
        array = column.to_numpy("datetime64[us]")
    else:
        array = unmasked(column)
    if array.ndim != 1:
        raise InputError(f"column {title!r} must be a flat sequence, with one value for each row")
    if array.dtype.kind == "c":
        raise InputError(f"column {title!r} holds complex numbers")
    return array


def unmasked(data: Any) -> np.ndarray:
    """An array in which whatever was masked is NaN."""
    if np.ma.isMaskedArray(data) and data.dtype.kind in "biuf":
        return np.ma.filled(data.astype(np.float64), np.nan)
    return np.asarray(data)


def read_cells(array: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The value and the kind of each cell of a flat array."""
    if array.dtype.kind in "iuf":
        return array, np.where(np.isnan(array), np.int8(BLANK), np.int8(NUMBER))
    if array.dtype.kind == "b":
        return array, np.full(len(array), FLAG)
    head = array[:FIRST_ROWS].tolist()
    if array.dtype.kind in "mM" or all(_read_cell(cell)[1] == DATE for cell in head):
        return np.full(len(array), np.nan), np.full(len(array), DATE)
    read = np.array([_read_cell(cell) for cell in array.tolist()], np.float64).reshape(-1, 2)
    return read[:, 0], read[:, 1]


def _read_cell(cell: Any) -> tuple[float, int]:
    if isinstance(cell, str):
        cell = cell.strip()
        if _DATE.match(cell):
            return math.nan, DATE
        if not cell or cell.lower() in kinds.MISSING_MARKS:
            return math.nan, MISSING
    elif isinstance(cell, bool | np.bool_):
        return float(cell), FLAG
    elif isinstance(cell, datetime.date | datetime.time | datetime.timedelta | np.datetime64):
        return math.nan, DATE
    elif not isinstance(cell, numbers.Real | decimal.Decimal):
        return math.nan, BLANK if cell is None or type(cell).__name__ == "NAType" else WORD
    try:
        value = float(cell)
    except (ValueError, OverflowError):
        return math.nan, WORD if isinstance(cell, str) and not _GARBLED.match(cell) else GARBLED
    if isinstance(cell, str) and "_" in cell:  # Python reads the label 2024_01 as a number
        return math.nan, WORD
    return value, BLANK if math.isnan(value) else NUMBER
