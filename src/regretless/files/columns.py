"""Make a `Table` of the columns of a file or a frame: choose them, check them, find the keys."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, TypedDict, Unpack

import numpy as np

from regretless.base import checks
from regretless.base.errors import InputError
from regretless.files.doubts import (
    numbered_series,
    refuse_short_counter,
    refuse_unclear_time,
    without_codes,
)
from regretless.files.durations import with_durations
from regretless.files.given import Columns
from regretless.files.key import Key
from regretless.files.keys import Keys
from regretless.files.kinds import BLANK, DATE, FLAG, NUMBER
from regretless.files.names import locate, quoted, some
from regretless.files.roles import Role, column_roles, is_series, is_unnamed, label_word
from regretless.files.table import Table
from regretless.files.times import DATE_ORDERS

_MOST_KEYS = 32


class Meaning(TypedDict, total=False):
    """What the caller knows of the rows. Whatever is left out, or None, is recognised."""

    time: str | Sequence[str] | None  # () for none
    series: str | Sequence[str] | None
    issued: str | None
    keys: Sequence[str]  # further columns that identify a row
    dates: str | None  # "day-first" or "month-first"
    missing: float | Sequence[float] | None  # the numbers that stand for one, or () if none does


def assemble(
    given: Columns,
    columns: Sequence[str] | None = None,
    required: Sequence[str] = (),
    **meaning: Unpack[Meaning],
) -> Table:
    names, source = given.names, given.table.source
    columns, required = None if columns is None else listed(columns), listed(required)

    def places(wanted: Any) -> list[int]:
        return locate(listed(wanted), names, source, "column")

    named = {role: places(meaning.get(role)) for role in ("time", "series", "issued", "keys")}
    roles = _roles(given)
    forced = [at for found in named.values() for at in found]
    for at in (*forced, *given.series):
        roles[at] = Role.LABEL
    given = with_durations(
        given, roles, places(required) + places(columns), columns is None, forced
    )
    if columns is None:
        if meaning.get("time") is None:
            refuse_short_counter(given, roles, places(required) + forced)
        numbers = (at for at, role in enumerate(roles) if role is Role.NUMBERS)
        chosen = sorted({*places(required), *numbers})
    else:
        chosen = list(dict.fromkeys(places(columns) + places(required)))
    if not chosen:
        raise InputError(
            f"{source or 'the table'} has no column of numbers: it has {some(names)}"
            + (". Check --separator and --header-line" if given.table.lines is not None else "")
        )
    if both := [names[at] for at in forced if at in chosen]:
        raise InputError(f"{both[0]!r} cannot both label the rows and be one of the numbers")
    chosen_names = tuple(names[at] for at in chosen)
    if len(set(chosen_names)) < len(chosen):
        places(list(dict.fromkeys(chosen_names)))  # names the double
    _refuse_bad_cells(given, chosen)
    for at in chosen:
        roles[at] = Role.NUMBERS
    keys = _keys(given, roles, named, meaning)
    if meaning.get("time") is None:
        refuse_unclear_time(given, roles, keys, places(columns) + places(required))
    adjacent = chosen == list(range(chosen[0], chosen[-1] + 1))
    values = given.table.values[:, slice(chosen[0], chosen[-1] + 1) if adjacent else chosen]
    table = replace(given.table, values=values, names=chosen_names, keys=keys)
    if meaning.get("series") is None:
        if columns is None:
            free = sorted({*chosen} - {*places(required)}) if len(chosen) > 1 else []
        else:
            left = {at for at, role in enumerate(roles) if role is Role.NUMBERS} - {*chosen}
            free = [at for at in sorted(left) if is_series(names[at])]
        whole = replace(given.table, keys=keys)
        if free and (series := numbered_series(whole, [names[at] for at in free])):
            given = replace(given, series=(*given.series, names.index(series)))
            return assemble(given, columns, required, **meaning)
    table = without_codes(table, meaning.get("missing"))
    unused = (
        _title(names, at)
        for at, role in enumerate(roles)
        if role in (Role.LABEL, Role.ASIDE) and not names[at].startswith("__index")
    )
    if aside := [name for name in unused if name not in keys.labelling]:
        table = table.noting(f"Set aside {some(aside)} (text, a label, or without a name).")
    if len(keys.labelling) > 1 or not all(keys[name].looks_dated() for name in keys.labelling):
        table = table.noting(f"Rows are labelled by {some(keys.labelling)}.")
    return table


def listed(names: Any) -> Sequence[str]:
    """No name, one or several, as a list. A frame's columns may be named by numbers."""
    if names is None:
        return []
    return [*names] if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def _roles(given: Columns) -> list[Role]:
    own = slice(len(given.index), None)
    roles = [Role.NUMBERS] * len(given.names[own])
    if not given.numbered:
        with np.errstate(invalid="ignore", over="ignore"):
            roles = column_roles(given.names[own], given.table.values[:, own], given.kinds[:, own])
    return [Role.LABEL] * len(given.index) + roles


def _keys(given: Columns, roles: list[Role], named: dict[str, list[int]], meaning: Meaning) -> Keys:
    names, forced = given.names, [at for found in named.values() for at in found]
    labels = [at for at, role in enumerate(roles) if role is Role.LABEL]
    text = [at for at, role in enumerate(roles) if role is Role.ASIDE and not is_unnamed(names[at])]
    guessed = [at for at in labels + text if label_word(names[at]) != "note"][:_MOST_KEYS]
    kept = sorted({*forced, *(at for at in guessed if given.kinds[:, at].max() > BLANK)})
    titles = {at: _title(names, at) for at in kept}

    def role(name: str) -> tuple[str, ...] | None:
        return None if meaning.get(name) is None else tuple(titles[at] for at in named[name])

    dates = meaning.get("dates")
    return Keys(
        {titles[at]: Key(titles[at], _cells(given, at, at in forced)) for at in kept},
        labels=tuple(titles[at] for at in kept if roles[at] is Role.LABEL),
        named_time=role("time"),
        named_series=role("series"),
        named_issue=next(iter(role("issued") or ()), None),
        more=role("keys") or (),
        named_dates=None if dates is None else checks.one_of("dates", dates, DATE_ORDERS),
        unnamed=frozenset(titles[at] for at in kept if is_unnamed(names[at])),
        where=replace(given.table, values=np.empty((0, 0))).where,
    )


def _cells(given: Columns, column: int, forced: bool) -> Any:
    """A key's cells. In text, whole numbers become integers, but for codes such as 007."""
    values, name = given.table.values[:, column], given.names[column]
    if not given.text or not (given.kinds[:, column] == NUMBER).all():
        return given.cells(column)
    if not (np.abs(values) < 2**53).all() or (values % 1).any():
        return given.cells(column)
    coded = forced or is_series(name) or label_word(name) == "id"
    if coded and (text := given.cells(column)).str.contains(r"^0\d").any():
        return text
    return values.astype(np.int64)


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
            (cell,) = Key("", given.cells(chosen[place])[row : row + 1]).tolist()
            raise InputError(
                f"{given.table.where(row, chosen[place])}: "
                f"{quoted(cell)} is not a number"
                + (" in the format of the others" if kinds[row, place] < DATE else "")
                + ". Correct it, or leave the column out"
            )
