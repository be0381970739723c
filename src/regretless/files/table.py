"""The table that every layer passes on: numbers, with the names needed to blame one of them."""

import logging
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regretless.base.errors import InputError


@dataclass(frozen=True)
class Table:
    """A row for each round and a column for each coordinate. A missing number is NaN."""

    values: np.ndarray  # any real type and layout: make it C-order float64 before compiled code
    names: tuple[str, ...] | None = None
    labels: Sequence[Any] | None = None  # one for each row, such as a date
    label_name: str | None = None
    source: str | None = None  # the file's name
    lines: np.ndarray | None = None  # each row's line in that file
    first_row: int = 0  # how many rows were cut from the top
    label_parts: dict[str, Sequence[Any]] | None = None  # the columns that were joined in `labels`

    def __len__(self) -> int:
        return len(self.values)

    def where(self, row: int, column: int | None = None) -> str:
        """A cell's place for a message, from indices that count from 0."""
        place = f"row {self.first_row + row + 1}"
        if self.lines is not None:
            place += f" (line {self.lines[row]})"
        if column is not None:
            place += f", {column_title(self.names, column)}"
        return f"{self.source}: {place}" if self.source else place

    def find(self, name: str) -> str:
        """The table's own spelling of a column's name."""
        (place,) = locate([name], self.names or (), self.source)
        return (self.names or ())[place]

    def select(self, names: Sequence[str]) -> "Table":
        """These columns, in this order, under the table's own spelling of their names."""
        if tuple(names) == self.names:
            return self
        own = self.names or ()
        places = locate(names, own, self.source)
        return replace(self, values=self.values[:, places], names=tuple(own[at] for at in places))

    def label_keys(self) -> list[tuple[str | float, ...]] | None:
        """A key for each row that sorts by time, and is the same however dates are spelt.

        None if there are no labels, or if ordering them would take a guess: free text, or dates
        that could be day first or month first.

        >>> Table(np.zeros((1, 1)), labels=["31 Jan 2024"]).label_keys()
        [('2024-01-31T00:00:00',)]
        """
        from regretless.files.dates import ordered_keys

        if self.labels is None:
            return None
        return ordered_keys(self.label_parts or {self.label_name or "": self.labels})

    def rows(self, start: int, stop: int | None = None) -> "Table":
        """These rows, which messages still number as in the whole table."""
        return replace(
            self,
            values=self.values[start:stop],
            labels=None if self.labels is None else self.labels[start:stop],
            lines=None if self.lines is None else self.lines[start:stop],
            first_row=self.first_row + start,
            label_parts=self.label_parts
            and {name: part[start:stop] for name, part in self.label_parts.items()},
        )


def folded(name: str) -> str:
    """A name without the differences that people overlook: case, padding, space or underscore."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def locate(
    wanted: Sequence[str],
    names: Sequence[str],
    source: str | None,
    noun: str = "column of numbers",
) -> list[int]:
    """Where each wanted name is: an exact match, or else the only one that is nearly so."""
    if not len(wanted):
        return []
    exact: dict[str, list[int]] = {}
    near: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        exact.setdefault(name, []).append(place)
        near.setdefault(folded(name), []).append(place)
    owner = source or "the table"
    places: dict[int, None] = {}
    for name in map(str, wanted):
        found = exact.get(name) or near.get(folded(name))
        if not found:
            known = some([name for name in names if name])
            raise InputError(f"{owner} has no {noun} named {name!r}; it has {known}")
        if len(found) > 1:
            raise InputError(
                f"{owner} has more than one {noun} named {name!r} "
                f"(numbers {some([place + 1 for place in found])}): give each its own name"
            )
        if found[0] in places:
            raise InputError(f"{owner}: {names[found[0]]!r} is asked for twice")
        places[found[0]] = None
    return list(places)


def note(source: str | None, message: str) -> None:
    """Tell the user how a table was read."""
    logging.getLogger("regretless").info("%s: %s", source or "the table", message)


def column_title(names: Sequence[str] | None, column: int) -> str:
    return f"column {names[column]!r}" if names else f"column {column + 1}"


def some(names: Sequence[Any], most: int = 8) -> str:
    """The first few names, for a message."""
    shown = ", ".join(map(quoted, names[:most])) or "none"
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def quoted(value: Any, longest: int = 60) -> str:
    """A cell or a name for a message, cut short if it is long."""
    return repr(f"{value[:longest]}…" if isinstance(value, str) and value[longest:] else value)
