"""One row that carries its own labels: a dict, a Series, a named tuple or a record."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from regretless.base.errors import InputError
from regretless.files.names import some


def by_label(row: Any, names: Sequence[str] | None) -> dict[str, Any] | None:
    """The values by label, or None if the row has no labels and goes by position."""
    if hasattr(row, "columns") and len(row) == 1:  # a frame of one row
        pairs = [(name, next(iter(row[name]))) for name in row.columns]
    elif hasattr(row, "keys"):
        pairs = list(row.items())
    elif hasattr(row, "_fields"):
        pairs = _fields(row, names)
    elif isinstance(row, np.void) and row.dtype.names:
        pairs = list(zip(row.dtype.names, row.tolist(), strict=True))
    else:
        return None
    labelled = {str(label): value for label, value in pairs}
    if len(labelled) < len(pairs):
        raise InputError(f"a row repeats a label: it has {some([label for label, _ in pairs])}")
    numbered = list(labelled) == [*map(str, range(len(pairs)))] and not isinstance(row, dict)
    return None if numbered and set(labelled) != set(names or ()) else labelled


def has_pairs(row: Any) -> bool:
    """Whether a row's labels, or a frame's columns, are tuples, as edges are."""
    labels = row.columns if hasattr(row, "columns") else row.keys() if hasattr(row, "keys") else ()
    return isinstance(next(iter(labels), None), tuple)


def _fields(row: Any, names: Sequence[str] | None) -> list[tuple[str, Any]]:
    """`itertuples` adds the index, and calls a column `_2` if its name is no identifier."""
    fields = dict(zip(row._fields, row, strict=True))
    if "Index" not in (names or ()):
        fields.pop("Index", None)
    hidden = [field for field in fields if field.startswith("_")]
    lost = [name for name in names or () if name not in fields]
    if hidden and lost and not len(hidden) == len(lost) == 1:
        raise InputError(
            f"itertuples() drops the names {some(lost)}, so they cannot be matched; use "
            'iterrows() or to_dict("records")'
        )
    if hidden and lost:
        fields[lost[0]] = fields.pop(hidden[0])
    return list(fields.items())


def names_in(row: Any, count: int) -> tuple[str, ...] | None:
    """The names that a first row gives to `count` choices that have none."""
    labels = tuple(by_label(row, None) or ())
    indices = set(labels) == set(map(str, range(count)))
    hidden = hasattr(row, "_fields") and any(label.startswith("_") for label in labels)
    return labels if len(labels) == count and not (indices or hidden) else None


def arranged(what: str, row: Any, names: Sequence[str] | None, indices: Sequence[int]) -> Any:
    """A labelled row in the order of `names`, or of `indices` if those are its labels."""
    if (labelled := by_label(row, names)) is None:
        return row
    wanted = names or [*map(str, indices)]
    if names is None and not labelled.keys() >= set(wanted):
        if isinstance(row, dict):
            raise InputError(f"{what} by name need choices that have names")
        return list(labelled.values())
    if missing := [name for name in wanted if name not in labelled]:
        raise InputError(f"{what} have no value for {some(missing)}")
    return [labelled[name] for name in wanted]


def unmasked(data: Any) -> np.ndarray:
    """An array in which whatever was masked is NaN."""
    if (
        isinstance(data, list | tuple)
        and data
        and isinstance(data[0], np.ndarray)
        and any(map(np.ma.isMA, data))
    ):
        data = np.ma.array([np.ma.array(row) for row in data])
    if type(data) not in (list, np.ndarray) and np.ma.isMA(data) and data.dtype.kind in "biufO":
        return np.ma.filled(data if data.dtype == object else data.astype(np.float64), np.nan)
    return np.asarray(data)
