"""Readings of a column that would change the answer, and that its cells alone do not settle."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from regretless.base import checks
from regretless.base.arrays import Ints
from regretless.base.errors import InputError
from regretless.files.given import Columns
from regretless.files.key import count_distinct, ranked
from regretless.files.keys import Keys
from regretless.files.roles import FIRST_ROWS, Role, is_series, is_unnamed, label_word
from regretless.files.table import Table

_CODES = (-99, -99.9, -99.99, -999, -999.9, -999.99, -9999, -9999.9, -99_999, -999_999)


def without_codes(table: Table, missing: float | Sequence[float] | None) -> Table:
    """NaN for the numbers that mean `missing`. If it is None, likely ones are refused."""
    if missing is None:
        _refuse_codes(table)
        return table
    codes = [checks.real("missing", code, -np.inf) for code in np.ravel(missing).tolist()]
    if not (coded := np.isin(table.values, codes)).any():
        return table
    table = replace(table, values=np.where(coded, np.nan, table.values))
    return table.noting(f"Cells taken to be missing by their code: {coded.sum():,}.")


def _refuse_codes(table: Table) -> None:
    """Refuse a number like -999 that is far from the rest of its column."""
    for column in np.flatnonzero((table.values <= max(_CODES)).any(axis=0)).tolist():
        values = table.values[:, column]
        coded = np.isin(values, _CODES)
        if not coded.any():
            continue
        code, rest = values[coded].min(), values[~coded & ~np.isnan(values)]
        low, high = (rest.min(), rest.max()) if len(rest) else (0, 0)
        if low > code / 2 and (low - code > 2 * (high - low) or (low >= 0 and code <= -999)):
            raise InputError(
                f"{table.where(int((values == code).argmax()), column)}: {code:g} looks like a "
                f"code for a missing value. Give --missing {code:g} if so, or else --missing none"
            )


def numbered_series(table: Table, free: Sequence[str]) -> str | None:
    """A column among `free` that numbers the series, such as stores 1 to 10 on each date."""
    keys = table.keys

    def numbering(names: Iterable[str]) -> Iterator[tuple[str, np.ndarray, Ints]]:
        for name in names:
            values = table.values[:, (table.names or ()).index(name)]
            if np.isfinite(values).all() and (values % 1 == 0).all():
                yield name, *ranked(values)

    try:
        if keys.clock is None:
            return None
        shared = len(keys.clock.distinct) < len(table)
        for name, distinct, _ in numbering(filter(is_series, free)):
            if shared or len(distinct) == 1:
                return name
        if keys.series or not shared:
            return None
        rows = ranked(keys.codes())[1]
    except InputError:  # whatever plays the rows will report it
        return None
    sizes = np.bincount(rows)  # how many rows each time has
    for name, distinct, codes in numbering(free):
        grid = len(sizes) > 2 and len(distinct) > 1 and np.median(sizes) > 0.8 * len(distinct)
        if grid and count_distinct(rows, codes) == len(table):
            raise InputError(
                f"{table.source or 'the table'}: {name!r} seems to number the rows of each time. "
                f"Give --series {name} if it names their series, --time "
                f"{','.join([*keys.time, name])} if it is part of their time, or else --series none"
            )
    return None


def refuse_unclear_time(given: Columns, roles: list[Role], keys: Keys, asked: list[int]) -> None:
    """Where nothing else orders the rows, numbers named `time` may do so, or may be durations."""
    numbers = [at for at, role in enumerate(roles) if role is Role.NUMBERS]
    for at in numbers if len(numbers) > 1 and not given.numbered else ():
        name = given.names[at]
        if at not in asked and label_word(name) == "time" and not keys.time:
            raise InputError(
                f"{given.table.source or 'the table'}: {name!r} could say when each row is, or "
                f"hold data. Give --time {name} if it says when, or else --time none"
            )


def refuse_respelt_series(keys: Keys) -> None:
    """North and north may be one series, typed in two ways, or two ids."""
    for name in keys.series if keys.named_series is None else ():
        first: dict[str, str] = {}
        for text in keys[name].texts():
            plain = unicodedata.normalize("NFKC", text).casefold().removesuffix(".")
            if (other := first.setdefault(plain, text)) != text:
                raise InputError(
                    f"column {name!r}: {other!r} and {text!r} could be one series. Spell them "
                    f"alike, or if they are two, give --series {','.join(keys.series)}"
                )


def refuse_short_counter(given: Columns, roles: list[Role], settled: list[int]) -> None:
    """A few numbers that count up, under a name that says nothing, could well be data."""
    for at in range(len(given.index), len(roles) if len(given.table) < FIRST_ROWS else 0):
        name, values = given.names[at], given.table.values[:, at]
        unknown = not (at in settled or label_word(name) or is_unnamed(name))
        if (
            roles[at] is Role.LABEL
            and unknown
            and values[0] < 1000
            and (np.diff(values) == 1).all()
        ):
            raise InputError(
                f"{given.table.source or 'the table'}: {name!r} could count the rows or hold data. "
                f"Give --time {name} if it counts them, or else list the data with --columns"
            )
