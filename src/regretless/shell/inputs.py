"""Read what a caller passes in one round. Compiled code sees only our copies of it."""

import contextlib
import functools
import numbers
import struct
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Sized
from decimal import Decimal

import numpy as np
from numpy.typing import ArrayLike

from regretless.base.arrays import Floats, Ints, cells_of
from regretless.base.containers import UserInput, as_array
from regretless.base.errors import InputError
from regretless.files.labels import arranged, by_label, names_in
from regretless.files.names import some
from regretless.games.actions.action_set import ActionSet
from regretless.games.round import Round

#: A number for each choice: in order, or by name.
ValuePerChoice = ArrayLike | Mapping[str, float | None]
#: The choices that may be used: their names or indices, or True or False for each.
Available = Iterable[str | int | bool] | Mapping[str, bool]
#: The usual types of one number.
NUMBERS = frozenset({float, int, bool, np.float64, np.float32, np.int64, np.int32, np.bool_})


@functools.lru_cache(256)
def _packer(count: int) -> Callable[..., None]:
    """It writes exactly `count` numbers to a buffer, at an offset."""
    return struct.Struct(f"{count}d").pack_into


class RowReader:
    """Copies a user's row of numbers to the start of a buffer that compiled code reads."""

    def __init__(self, buffer: Floats, actions: ActionSet, round: Round | None = None) -> None:
        """A row has a number for each coordinate, or with a `round`, for each one in its action."""
        self._actions, self._round = actions, round
        # Flags that are set while some choices are unavailable. A row may then leave labels out.
        self.restrictions: Sequence[Ints] = ()
        self._buffer, self._length = buffer, len(buffer)
        self._cells = cells_of(buffer)
        self._pack = _packer(len(buffer))

    def copied(self, row: UserInput, count: int, names: Sequence[str] | None) -> bool:
        """Copy `count` plain numbers, or return False if they come in a rarer form."""
        kind = type(row)
        try:
            if kind is np.ndarray:  # a view takes only float64 of the right shape
                if count == 1 == row.ndim:
                    self._cells[0] = row.item()
                elif count == self._length:
                    self._cells[:] = row
                else:
                    self._cells[:count] = row
            elif count == 1 and kind in NUMBERS:
                self._cells[0] = row
            elif kind is list or kind is tuple:
                pack = self._pack if count == self._length else _packer(count)
                pack(self._cells, 0, *row)
            elif kind is dict and (labels := self._keys(row, count, names)):
                _packer(count)(self._cells, 0, *map(row.__getitem__, labels))
            else:
                return False
        except (ValueError, TypeError, KeyError, struct.error):
            return False
        return True

    def _keys(self, row: Sized, count: int, names: Sequence[str] | None) -> Sequence[Hashable]:
        """The usual keys of a dict with these losses: names, or else pairs of nodes."""
        labels = names or self._actions.edges
        if not labels or (names and len(row) != count):  # a label might come twice, as 3 and "3"
            return ()
        if (round := self._round) is None:
            return labels
        return [labels[i] for i in round.action[: round.size[0]].tolist()]

    def take(
        self, losses: UserInput, count: int, names: Sequence[str] | None
    ) -> tuple[str, ...] | None:
        """Copy `count` losses, given in order or by label.

        Returns the row's labels if the choices have no `names` yet, and should take these.
        """
        if self.copied(losses, count, names):
            return None
        round = self._round
        indices = range(count) if round is None else round.action[: round.size[0]].tolist()
        if (of_edges := self._actions.by_edge("the feedback", losses, indices)) is not None:
            self._buffer[:count] = _numbers(of_edges, count)
            return None
        if round is None:
            first = None if names else names_in(losses, count)
            wanted = names or first
            if any(map(any, self.restrictions)) and (labelled := by_label(losses, wanted)):
                absent = dict.fromkeys(wanted or map(str, indices), np.nan)
                losses = losses if absent.keys().isdisjoint(labelled) else absent | labelled
        else:
            first, wanted = None, names and [names[i] for i in indices]
        self._buffer[:count] = _numbers(arranged("losses", losses, wanted, indices), count)
        return first


def _array(given: UserInput) -> np.ndarray:
    """An array, of text if it cannot be one of numbers. None and masked values become NaN."""
    try:
        values = as_array(given)
        return values.astype(np.float64) if values.dtype.kind == "O" else values
    except (TypeError, ValueError, OverflowError):
        return np.array("")


def _numbers(losses: UserInput, count: int) -> np.ndarray:
    values = _array(losses)
    if values.dtype.kind not in "fiub":
        raise InputError(f"losses must be real numbers, not {losses!r:.80}")
    if values.size != count or values.ndim > 1:
        wanted = "one loss" if count == 1 else f"a row of {count} losses"
        got = f"the shape {values.shape}" if values.ndim > 1 else values.size
        raise InputError(f"this update needs {wanted}, and got {got}")
    return values


def row_of(
    what: str, given: UserInput, count: int, names: Sequence[str] | None, absent: float
) -> Floats:
    """A number for each expert: in order, or by name, where a name left out means `absent`."""
    if type(given) in (list, np.ndarray):
        pass
    elif names is None:
        given = arranged(what, given, None, range(count))
    elif (named := by_label(given, names)) is not None:
        if unknown := sorted(named.keys() - set(names)):
            raise InputError(f"there is no expert named {some(unknown)}; add() lets one in")
        given = [named.get(name, absent) for name in names]
    values = _array(given)
    if values.dtype.kind not in "fiub" or values.shape != (count,):
        raise InputError(f"{what} must be a row of {count} numbers, not {given!r:.80}")
    return values


def check_awake(awake: Floats) -> Floats:
    if awake.size and not (awake.min() >= 0 and awake.max() <= 1):
        raise InputError("awake must hold numbers from 0 to 1")
    return awake


def outcome_of(given: object) -> float:
    if type(given) is float:
        return given
    if isinstance(given, numbers.Real | Decimal | np.bool_ | np.ndarray):
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            return float(as_array(given).item())
    raise InputError(f"an outcome is one number, not {given!r:.80}")
