"""Read many contexts at once: a frame, a log, a file's columns, an array, or a list of contexts."""

import os
from collections.abc import Sequence

import numpy as np

from regretless.base.arrays import Floats
from regretless.base.containers import (
    UserInput,
    as_array,
    field_names,
    holds_text,
    is_mapping,
    is_sparse,
    shape_of,
)
from regretless.base.errors import InputError
from regretless.files.columns import Columns
from regretless.files.frames import open_columns
from regretless.files.key import Key
from regretless.files.kinds import FLAG, NUMBER
from regretless.files.logs import Log
from regretless.files.names import locate, quoted, some
from regretless.shell.features import Features

_MOST_CELLS = 1 << 28


def is_single(context: UserInput) -> bool:
    """Whether this is one context, and not a table of them."""
    if isinstance(context, Columns | Log | os.PathLike) or _is_empty(context):
        return False
    if (shape := shape_of(context)) is not None:
        return len(shape) < 2 and not (shape and field_names(context))
    cells = context.values() if is_mapping(context) else context
    if isinstance(cells, str) or not np.iterable(cells):
        return True
    return not any(np.iterable(cell) and not isinstance(cell, str) for cell in cells)


def _is_empty(given: object) -> bool:
    return not given if isinstance(given, list | tuple) else (shape_of(given) or ())[:1] == (0,)


def contexts_for(features: Features, given: UserInput, count: int | None) -> Floats:
    """`read_contexts`, for `count` rounds if that is known. A single context stands for all."""
    rows = read_contexts(features, given)
    if count is None or count == len(rows):
        return rows
    if not is_single(given):
        raise InputError(f"there are {len(rows):,} contexts for {count:,} rounds")
    return np.tile(rows, (count, 1))


def read_contexts(features: Features, given: UserInput) -> Floats:
    """A row of numbers for each context, or for the only one. Call it within a transaction."""
    if is_single(given):
        features.take(given)
        return features.row[None].copy()
    if _is_empty(given):
        return np.empty((0, features.count))
    if isinstance(given, Log):
        return from_columns(features, given.given, given.spare)
    if is_sparse(given):
        _check_size(features, given.shape[0])
        given = given.toarray()
    if isinstance(given, np.ndarray) and given.dtype.kind in "fiub":
        if given.shape[1:] != (features.count,):
            raise InputError(
                f"contexts need {features.count:,} columns, and have the shape {given.shape}"
            )
        if not features.categorical.any():
            contexts = np.array(as_array(given), np.float64, order="C")
            features.check(contexts, lambda row: f"row {row + 1:,}")
            return contexts
    if not isinstance(given, list | tuple) and (columns := open_columns(given)) is not None:
        return from_columns(features, columns, range(len(columns.index), len(columns.names)))
    _check_size(features, len(given))
    contexts = np.empty((len(given), features.count))
    for n, context in enumerate(given):
        try:
            features.take(context)
        except InputError as error:
            raise InputError(f"row {n + 1:,}: {error}") from None
        contexts[n] = features.row
    return contexts


def _check_size(features: Features, rows: int) -> None:
    if rows * features.count > _MOST_CELLS:
        raise InputError(
            f"with {features.count:,} features, at most {_MOST_CELLS // features.count:,} contexts "
            f"can be taken at once, not {rows:,}: give them in parts"
        )


def _find_columns(features: Features, given: Columns, spare: Sequence[int]) -> dict[str, int]:
    """The place of each feature's column, by its name.

    Features that have no names yet take those of the `spare` columns, which have no other role.
    """
    if len(features.names) == features.count:
        places = locate(features.names, given.names, given.table.source, "column")
        return dict(zip(features.names, places, strict=True))
    names = [given.names[at] for at in spare]
    if {*names} == {*features.titles}:  # x0, x1, ..., as `to_log` calls unnamed features
        names = features.titles
    if len({*names, *features.names}) > features.count or not names:
        raise InputError(
            f"the learner has {features.count:,} features, and the table offers {len(names):,}: "
            f"{some(names)}. Give the learner the names of its features"
        )
    return dict(zip(names, locate(names, given.names, given.table.source, "column"), strict=True))


def from_columns(features: Features, given: Columns, spare: Sequence[int]) -> Floats:
    """Features with no names yet take those of the `spare` columns."""
    _check_size(features, len(given.table))
    contexts = np.full((len(given.table), features.count), np.nan)
    for name, at in _find_columns(features, given, spare).items():
        j = features.place(name)
        contexts[:, j] = _column(features, j, given, at)
    features.check(contexts, given.table.where)
    return contexts


def _column(features: Features, j: int, given: Columns, at: int) -> Floats:
    """The values of feature j, from the column at the place `at`."""
    kinds, coded = given.kinds[:, at], features.categorical[j]
    words = kinds > FLAG
    if not (coded or words.any() or (not given.text and holds_text(given.cells(at)))):
        return given.table.values[:, at]
    if given.text and not coded and words.sum() <= (kinds == NUMBER).sum():
        row = int(words.argmax())
        raise InputError(
            f"{given.table.where(row, at)}: {quoted(given.cells(at)[row])} is not a number. "
            "Correct it, or if the column holds categories, name it in `categories`"
        )
    key = Key(given.names[at], given.cells(at))
    distinct = key.distinct
    codes = np.empty(len(distinct))
    # Text goes first, so that any numbers beside it are categories too.
    for place, cell in sorted(enumerate(distinct), key=lambda pair: not isinstance(pair[1], str)):
        try:
            codes[place] = features.encode(j, cell)
        except InputError as error:
            row = int((key.codes == place).argmax())
            raise InputError(f"{given.table.where(row)}: {error}") from None
    return codes[key.codes]
