"""The table that every layer passes on: numbers, with the names needed to blame one of them."""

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

    def select(self, names: Sequence[str]) -> "Table":
        """These columns, in this order."""
        if tuple(names) == self.names:
            return self
        places = {name: index for index, name in enumerate(self.names or ())}
        for name in names:
            if name not in places:
                raise InputError(
                    f"{self.source or 'the table'} has no column of numbers named {name!r}; "
                    f"it has {some(list(places))}"
                )
        values = self.values[:, [places[name] for name in names]]
        return replace(self, values=values, names=tuple(names))

    def rows(self, start: int, stop: int | None = None) -> "Table":
        """These rows, which messages still number as in the whole table."""
        return replace(
            self,
            values=self.values[start:stop],
            labels=None if self.labels is None else self.labels[start:stop],
            lines=None if self.lines is None else self.lines[start:stop],
            first_row=self.first_row + start,
        )


def column_title(names: Sequence[str] | None, column: int) -> str:
    return f"column {names[column]!r}" if names else f"column {column + 1}"


def some(names: Sequence[Any], most: int = 8) -> str:
    """The first few names, for a message."""
    shown = ", ".join(map(repr, names[:most])) or "none"
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
