"""Read what a caller passes in one round. Compiled code sees only our copies of it."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from regretless.base import checks
from regretless.base.arrays import Flags, Floats
from regretless.base.errors import InputError
from regretless.files.table import some

_FLOAT64 = np.dtype(np.float64)


class Inbox:
    """Copies losses to the start of a buffer. The common forms take the shortest path."""

    def __init__(self, buffer: Floats) -> None:
        self._buffer, self._length = buffer, len(buffer)
        self._cells: Any = buffer.data

    def take(self, losses: Any, count: int) -> int:
        if count == 1 and isinstance(losses, float):
            self._cells[0] = losses
        elif type(losses) is np.ndarray and losses.shape == (count,) and losses.dtype is _FLOAT64:
            if count == 1:
                self._cells[0] = losses.item()
            else:
                self._buffer[:count] = losses
        else:
            self._buffer[:count] = _numbers(losses, count)
        return count

    def take_all(self, losses: Any, names: Sequence[str] | None) -> int:
        """A loss for every coordinate: in order, or by name from a dict or a pandas Series."""
        if type(losses) is not np.ndarray and hasattr(losses, "keys"):
            losses = by_name(losses, names)
        return self.take(losses, self._length)


def by_name(values: Any, names: Sequence[str] | None) -> Any:
    named = {str(key): value for key, value in values.items()}
    if names is None or list(named) == list(map(str, range(len(names)))) != list(names):
        if isinstance(values, dict):
            raise InputError("losses by name need a learner whose experts have names")
        return list(named.values())
    if missing := [name for name in names if name not in named]:
        raise InputError(f"there is no loss for {some(missing)}")
    return [named[name] for name in names]


def _numbers(losses: Any, count: int) -> np.ndarray:
    try:
        values = np.asarray(losses)
        if values.dtype.kind == "O":  # such as fractions, or None for a missing loss
            values = values.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        values = np.array("")
    if values.dtype.kind not in "fiub":
        raise InputError(f"losses must be real numbers, not {losses!r:.80}")
    if values.size != count or values.ndim > 1:
        wanted = "one loss" if count == 1 else f"a row of {count} losses"
        got = f"the shape {values.shape}" if values.ndim > 1 else values.size
        raise InputError(f"this update needs {wanted}, and got {got}")
    return values


def mask(available: Any, dimension: int, names: Sequence[str] | None) -> Flags:
    """Which coordinates may be used, from a mask, their indices or their names."""
    if isinstance(available, str | numbers.Number) or not np.iterable(available):
        raise InputError(f"available must be a list of indices or names, not {available!r}")
    items = list(available)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != dimension:
            raise InputError(f"available, as a mask, needs {dimension} entries, not {len(items)}")
        return np.array(items)
    places = {name: index for index, name in enumerate(names or ())}
    flags = np.zeros(dimension, np.bool_)
    for item in items:
        if isinstance(item, str) and item not in places:
            raise InputError(f"available has the unknown name {item!r}")
        index = places[item] if isinstance(item, str) else item
        flags[checks.whole("an index in available", index, 0, dimension - 1)] = True
    return flags
