"""Make a `Table` of the columns of a file or a frame: choose them, check them, label the rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regretless.base.errors import InputError
from regretless.files.kinds import BLANK, DATE, FLAG, NUMBER
from regretless.files.roles import Role, coarseness, column_roles, is_unnamed, label_word
from regretless.files.table import Table, locate, note, quoted, some

_MOST_LABELS = 8


@dataclass
class Columns:
    """Every column, whatever it holds."""

    table: Table  # NaN wherever a cell is not a number
    kinds: np.ndarray  # of each cell
    cells: Callable[[int], Sequence[Any]]  # a column as it was given

    @property
    def names(self) -> tuple[str, ...]:
        return self.table.names or ()


def assemble(
    given: Columns, columns: Sequence[str] | None = None, required: Sequence[str] = ()
) -> Table:
    names, source = given.names, given.table.source
    with np.errstate(invalid="ignore", over="ignore"):
        roles = column_roles(names, given.table.values, given.kinds)
    needed = locate(required, names, source, "column")
    if columns is None:
        chosen = sorted({*needed, *(at for at, role in enumerate(roles) if role is Role.NUMBERS)})
    else:
        chosen = list(dict.fromkeys(locate(columns, names, source, "column") + needed))
    if not chosen:
        raise InputError(
            f"{source or 'the table'} has no column of numbers: it has {some(names)}"
            + (". Check --separator and --header-line" if given.table.lines is not None else "")
        )
    chosen_names = tuple(names[at] for at in chosen)
    if len(set(chosen_names)) < len(chosen):
        locate(list(dict.fromkeys(chosen_names)), names, source, "column")  # names the double
    _refuse_bad_cells(given, chosen)
    unused = sorted(set(range(len(names))) - set(chosen))
    labels = _label_columns(given, [at for at in unused if roles[at] is Role.LABEL])
    aside = [at for at in unused if roles[at] in (Role.LABEL, Role.ASIDE) and at not in labels]
    _explain(given, list(labels), aside)
    values = given.table.values
    if chosen != list(range(len(names))):
        values = values.take(chosen, axis=1)
    table = replace(given.table, values=values, names=chosen_names)
    return labelled(table, {_title(names, at): part for at, part in labels.items()})


def labelled(table: Table, parts: dict[str, Sequence[Any]]) -> Table:
    """The table with these labels, joined by spaces if there are several for each row."""
    if len(parts) > 1:
        joined = [" ".join(map(str, row)).strip() for row in zip(*parts.values(), strict=True)]
        return replace(table, labels=joined, label_name=" ".join(parts), label_parts=parts)
    for name, labels in parts.items():
        return replace(table, labels=labels, label_name=name, label_parts=None)
    return table


def _title(names: Sequence[str], column: int) -> str:
    if not is_unnamed(names[column]):
        return names[column]
    return f"column {column + 1}" if column else "row"


def _refuse_bad_cells(given: Columns, chosen: list[int]) -> None:
    if given.kinds.max(axis=0)[chosen].max() > FLAG or (given.kinds == FLAG).any():
        kinds = given.kinds[:, chosen]
        bad = (kinds > FLAG) | ((kinds == FLAG) & (kinds == NUMBER).any(axis=0))
        if bad.any():
            row, place = divmod(int(bad.argmax()), len(chosen))
            raise InputError(
                f"{given.table.where(row, chosen[place])}: "
                f"{quoted(given.cells(chosen[place])[row])} is not a number"
                + (" in the format of the others" if kinds[row, place] < DATE else "")
                + ". Correct it, or leave the column out"
            )


def _label_columns(given: Columns, found: list[int]) -> dict[int, Sequence[Any]]:
    """The cells of the columns that together say which row is which, coarsest first."""
    found = [at for at in found if given.kinds[:, at].max() > BLANK][:_MOST_LABELS]
    found.sort(key=lambda at: coarseness(given.names[at], given.kinds[0, at] == DATE))
    parts = {at: _label_cells(given, at) for at in found}
    # An exported index starts again in every export, and free text has no order in time.
    timed = {
        at: part
        for at, part in parts.items()
        if label_word(given.names[at]) or given.kinds[0, at] == DATE
    } or {at: part for at, part in parts.items() if not is_unnamed(given.names[at])}
    if 0 < len(timed) < len(parts):
        rows = zip(*(map(str, part) for part in timed.values()), strict=True)
        return timed if len(set(rows)) == len(given.table) else parts
    return parts


def _label_cells(given: Columns, column: int) -> Sequence[Any]:
    values = given.table.values[:, column]
    if (given.kinds[:, column] == NUMBER).all() and (np.abs(values) < 2**53).all():
        whole = values.astype(np.int64)
        if (whole == values).all():
            return whole.tolist()
    return given.cells(column)


def _explain(given: Columns, labels: list[int], aside: list[int]) -> None:
    def titles(columns: list[int]) -> str:
        return some([_title(given.names, at) for at in columns])

    if len(labels) > 1 or any(given.kinds[0, at] != DATE for at in labels):
        note(given.table.source, f"rows are labelled by {titles(labels)}")
    if aside:
        note(given.table.source, f"set aside {titles(aside)} (text, a label, or without a name)")
