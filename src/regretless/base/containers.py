"""Recognise and take apart the containers that users pass in.

These are pandas and Polars frames and series, SciPy's sparse arrays, mappings, named tuples and
NumPy's masked and structured arrays. Each is recognised by an attribute, and not by its class, so
that no library is imported just to ask, and so that imitations of them work too.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeGuard

import numpy as np

from regretless.base.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    from scipy.sparse import sparray

#: What a user passed in, before it is checked. It may be anything at all.
UserInput: TypeAlias = Any
#: A pandas Series or frame: the containers whose rows have an index.
Pandas: TypeAlias = "pd.Series | pd.DataFrame"
#: The cells of one column: a flat array, or a Polars series where NumPy has no fitting type.
FlatColumn: TypeAlias = "np.ndarray | pl.Series"


class Frame(Protocol):
    """A pandas or Polars frame."""

    @property
    def columns(self) -> Iterable[Hashable]: ...

    def __len__(self) -> int: ...

    def __getitem__(self, key: UserInput, /) -> UserInput: ...


def is_frame(given: object) -> TypeGuard[Frame]:
    return hasattr(given, "columns")


def is_pandas(given: object) -> TypeGuard[Pandas]:
    return hasattr(given, "iloc")


def is_polars_frame(given: object) -> TypeGuard["pl.DataFrame"]:
    return hasattr(given, "get_columns")


def is_mapping(given: object) -> TypeGuard[Mapping[UserInput, UserInput]]:
    """Whether it has keys and items. A pandas Series has, and so has a pandas frame."""
    return hasattr(given, "keys")


def is_sparse(given: object) -> TypeGuard["sparray"]:
    return hasattr(given, "toarray")


def is_named_tuple(given: object) -> bool:
    """The class is asked, as pandas takes microseconds to say that an object lacks a name."""
    return hasattr(type(given), "_fields")


def is_missing(value: object) -> bool:
    """Whether one value is None, masked, or pandas' NA or NaT. NaN is left to arithmetic."""
    return value is None or value is np.ma.masked or type(value).__name__ in ("NAType", "NaTType")


def shape_of(given: object) -> tuple[int, ...] | None:
    """The shape of an array, a series or a frame. None for Python's own containers."""
    return getattr(given, "shape", None)


def field_names(given: object) -> tuple[str, ...]:
    """The fields of a structured array, or of one of its records. Anything else has none."""
    return getattr(getattr(given, "dtype", None), "names", None) or ()


def column_names(given: object) -> list[Hashable]:
    """The columns of a frame. Anything else has none."""
    return list(getattr(given, "columns", ()))


def series_name(given: object) -> Hashable:
    """The name of a pandas or Polars series. For anything else it is empty."""
    return getattr(given, "name", "")


def labels_of(given: UserInput) -> Iterable[UserInput] | None:
    """A frame's columns, a mapping's keys or a Series' index. None for anything else."""
    if hasattr(given, "columns"):
        return given.columns
    return given.keys() if hasattr(given, "keys") else None


def row_items(row: UserInput) -> list[tuple[UserInput, UserInput]] | None:
    """The (label, value) pairs of one row, or None if it has no labels.

    Such a row is a mapping, a Series, a frame of one row, a named tuple or a NumPy record.
    """
    if hasattr(row, "columns") and len(row) == 1:
        return [(name, next(iter(row[name]))) for name in row.columns]
    if hasattr(row, "keys"):
        return list(row.items())
    if hasattr(row, "_fields"):
        return list(zip(row._fields, row, strict=True))
    if isinstance(row, np.void) and row.dtype.names:
        return list(zip(row.dtype.names, row.tolist(), strict=True))
    return None


def squeezed(given: UserInput) -> UserInput:
    """A pandas frame of one row, as a Series. Anything else stays as it is."""
    return given.squeeze(axis=0) if hasattr(given, "columns") and is_pandas(given) else given


def rows_of(given: UserInput) -> Iterator[UserInput]:
    """Iterate over rows. A frame by itself would give its columns."""
    return iter(np.asarray(given) if is_frame(given) else given)


def as_array(given: UserInput) -> np.ndarray:
    """An array in which whatever was masked is NaN."""
    if (
        isinstance(given, list | tuple)
        and given
        and isinstance(given[0], np.ndarray)
        and any(map(np.ma.isMA, given))
    ):
        given = np.ma.array([np.ma.array(row) for row in given])
    if type(given) not in (list, np.ndarray) and np.ma.isMA(given) and given.dtype.kind in "biufO":
        return np.ma.filled(given if given.dtype == object else given.astype(np.float64), np.nan)
    return np.asarray(given)


def as_dense_array(given: UserInput) -> np.ndarray:
    """As `as_array`, where a sparse array is accepted too."""
    return given.toarray() if is_sparse(given) else as_array(given)


def collected(given: UserInput) -> UserInput:
    """The rows of a lazy Polars frame. Anything else stays as it is."""
    is_lazy = hasattr(given, "collect_schema") and hasattr(given, "collect")
    return given.collect() if is_lazy else given


def named_columns(given: UserInput) -> tuple[Sequence[Hashable], Sequence[UserInput]] | None:
    """The names and the columns of a frame, a mapping or a structured array. Otherwise None."""
    if is_polars_frame(given):
        return given.columns, given.get_columns()
    if isinstance(given, Mapping) or (is_pandas(given) and hasattr(given, "columns")):
        pairs = list(given.items())
        return [name for name, _ in pairs], [column for _, column in pairs]
    if isinstance(given, np.ndarray) and given.dtype.names:
        return given.dtype.names, [given[name] for name in given.dtype.names]
    return None


def index_columns(frame: Pandas, taken: Sequence[Hashable]) -> dict[str, "pd.Index"]:
    """The levels of a pandas index, unless it only numbers the rows from 0.

    A level is left out if its name is `taken` by a column.
    """
    index = frame.index
    counts = index.names == [None] and index.dtype.kind == "i"
    if counts and np.array_equal(index, np.arange(len(index))):
        return {}
    return {
        f"__index_level_{level}__" if name is None else str(name): index.get_level_values(level)
        for level, name in enumerate(index.names)
        if name is None or name not in taken
    }


def flat_column(column: UserInput, title: str) -> FlatColumn:
    """The cells of a pandas or Polars series, an array or a list. Errors call it `title`."""
    if hasattr(column, "is_null") and hasattr(column, "to_physical"):  # Polars
        if not (column.dtype.is_nested() or str(column.dtype) in ("Object", "Binary")):
            return column
        column = [*map(str, column.to_list())]
    if hasattr(column, "factorize") and not (
        isinstance(column.dtype, np.dtype) and column.dtype != object
    ):
        return _from_pandas(column)
    array = (
        np.fromiter(column, object, len(column))
        if isinstance(column, list | tuple)
        else as_array(column)
    )
    if array.ndim != 1:
        raise InputError(f"column {title!r} must be a flat sequence, with one value for each row")
    if array.dtype.kind == "c":
        raise InputError(f"column {title!r} holds complex numbers")
    return array


def holds_text(column: FlatColumn) -> bool:
    """Whether a column's type lets it hold something other than numbers, True, False and blanks."""
    if not isinstance(column, np.ndarray):
        return not (column.dtype.is_numeric() or str(column.dtype) in ("Boolean", "Null"))
    return column.dtype.kind == "U" or (column.dtype == object and str in set(map(type, column)))


def _from_pandas(column: "pd.Series | pd.Index") -> FlatColumn:
    """Text, categories, periods, nullable numbers or zoned times, with no work for each cell."""
    if column.dtype.kind in "iuf":
        return column.to_numpy(float, na_value=np.nan) if column.hasnans else column.to_numpy()
    import polars as pl

    if zone := getattr(column.dtype, "tz", None):
        utc = pl.Series(column.to_numpy("M8[ns]" if column.dtype.unit == "ns" else "M8[us]"))
        try:
            return utc.dt.replace_time_zone("UTC").dt.convert_time_zone(str(zone))
        except pl.exceptions.PolarsError:  # a bare offset, which text can hold
            column = column.astype(str)
    try:
        codes, distinct = column.factorize()
    except TypeError:  # cells such as lists
        codes, distinct = column.astype(str).factorize()
    cells = [str(cell) if hasattr(cell, "asfreq") else cell for cell in distinct.tolist()] + [None]
    if all(isinstance(cell, str) for cell in cells[:-1]):
        return pl.Series(cells, dtype=pl.String).gather(codes % len(cells))
    return np.fromiter(cells, object, len(cells))[codes]
