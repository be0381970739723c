"""Read which choices a caller has made available."""

import numbers
from collections.abc import Sequence

import numpy as np

from regretless.base import checks
from regretless.base.arrays import Flags
from regretless.base.containers import UserInput
from regretless.base.errors import InputError
from regretless.files.labels import by_label
from regretless.games.actions.action_set import ActionSet

Names = Sequence[str] | None
_ARRAY, _BOOL, _BOOLS = np.ndarray, np.dtype(np.bool_), {bool, np.bool_}


class AvailableReader:
    """Takes a mask, or the choices' names, indices or pairs of nodes."""

    def __init__(self, actions: ActionSet) -> None:
        self._actions, self._has_edges = actions, bool(actions.edges)
        self._dimension, self._shape = actions.dimension, (actions.dimension,)
        self._take_names(None)

    def _take_names(self, names: Names) -> None:
        self._names: Names = ()  # no caller's, so that after Ctrl-C they are taken again
        self._named = {name: place for place, name in enumerate(names or ())}
        self._numbered = bool(names) and all(map(str.isdecimal, self._named))
        # Where the labels that have come so far stand. Types are kept apart, as 1 == 1.0 == True.
        self._places: dict[type, dict[UserInput, int]] = {str: self._named, int: {}}
        self._names = names

    def flags(self, available: UserInput, names: Names) -> Flags:
        return np.frombuffer(self.read(available, names), np.bool_)

    def read(self, available: UserInput, names: Names) -> bytes | bytearray:
        """A byte for each coordinate, which is 1 if it is available. `names` are the choices'."""
        if names is not self._names:
            self._take_names(names)
        if self._has_edges:
            available = self._actions.unpaired(available)
        form = type(available)
        if form is _ARRAY and available.dtype is _BOOL and available.shape == self._shape:
            return available.tobytes()
        items = available if form is list else self._listed(available)
        kind: type = str  # only text can equal a name, so a list of names needs no look at types
        if items and type(items[0]) is not str:
            if (kinds := {*map(type, items)}) <= _BOOLS:
                return self._mask(items if kinds == {bool} else [*map(bool, items)])
            kind = int if kinds == {int} else str
        flags, places = bytearray(self._dimension), self._places[kind]
        for item in items:
            try:
                flags[places[item]] = 1
            except (KeyError, TypeError):
                flags[place := self._place(item)] = 1
                if kind is int:
                    places[item] = place
        if flags.count(1) < len(items):
            raise InputError(
                "available repeats a choice; a mask must hold True and False, not 1 and 0"
            )
        return flags

    def _listed(self, available: UserInput) -> list[UserInput]:
        """A list of labels, or of True and False."""
        if (form := type(available)) in (tuple, set, frozenset, range):
            return [*available]
        if form is _ARRAY and available.ndim == 1 and available.dtype.kind in "biuU":
            return list(available.tolist())
        if form is dict and available.keys() <= self._named.keys():
            labelled = available
        elif isinstance(available, str | numbers.Number) or not np.iterable(available):
            raise InputError(f"available must be a list of indices or names, not {available!r}")
        else:
            labelled = by_label(available, self._names)
        if labelled is not None and {*map(type, labelled.values())} <= _BOOLS:
            labels = [label for label, is_open in labelled.items() if is_open]
            return labels if self._names else [int(x) if x.isdecimal() else x for x in labels]
        if isinstance(available, dict):
            raise InputError("available, as a dict, must give True or False for each name")
        return [*available]

    def _mask(self, items: list[bool]) -> bytes:
        if len(items) != self._dimension:
            raise InputError(
                f"available, as a mask, needs {self._dimension} entries, not {len(items)}"
            )
        return bytes(items)

    def _place(self, item: UserInput) -> int:
        """A whole number is a name if some choice has that name, or if all names are numbers."""
        if isinstance(item, numbers.Integral) and (self._numbered or str(item) in self._named):
            item = str(item)
        if not isinstance(item, str):
            return checks.whole("an index in available", item, 0, self._dimension - 1)
        if item not in self._named:
            raise InputError(f"available has the unknown name {item!r}")
        return self._named[item]
