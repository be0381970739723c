"""Read an *offer*: the candidates of one decision, with their ids and any features."""

import functools
import itertools
import operator
import struct
from collections import Counter
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from regretless.base.arrays import Flags, Floats, cells_of
from regretless.base.containers import (
    UserInput,
    collected,
    is_frame,
    is_mapping,
    is_missing,
    is_pandas,
    named_columns,
    shape_of,
)
from regretless.base.errors import InputError
from regretless.base.jit import bind
from regretless.files.key import key_text
from regretless.files.names import quoted, some
from regretless.shell.features import Features, first_refused

#: The ids as they were given, and each one's features. None stands for ids alone.
OfferParts = tuple[Sequence[Hashable], Sequence[UserInput] | np.ndarray | None]
#: The ids as they are told apart: all texts, or all whole numbers.
Labels = Sequence[str] | Sequence[int]
_COLUMNS = list, tuple, np.ndarray
_FORMS = "a list of ids, a dict from ids to features, or a frame with a column id"


def listed(candidates: UserInput, features: Features | None) -> OfferParts:
    """An offer in any of its forms, as its ids and their features."""
    if type(candidates) is dict and not isinstance(candidates.get("id"), _COLUMNS):
        return tuple(candidates), [*candidates.values()]
    if candidates is None:
        raise InputError(f"this learner needs candidates=: {_FORMS}")
    if (named := named_columns(candidates := collected(candidates))) and _is_table(candidates):
        return _of_table(candidates, [*map(str, named[0])], named[1], features)
    if shape := shape_of(candidates):
        if len(shape) > 1:
            raise InputError(f"the rows of a matrix have no ids: candidates must be {_FORMS}")
        return tuple(_as_list(candidates)), None
    if is_mapping(candidates):
        return tuple(candidates.keys()), [*candidates.values()]
    if isinstance(candidates, str | bytes) or not np.iterable(candidates):
        raise InputError(f"candidates must be {_FORMS}, not {candidates!r:.60}")
    if isinstance(candidates, set | frozenset):  # whose order differs between processes
        return tuple(sorted(candidates, key=key_text)), None
    if (items := tuple(candidates)) and all(map(_is_record, items)):
        others = [{name: x for name, x in item.items() if name != "id"} for item in items]
        return tuple(item["id"] for item in items), others if features else None
    return items, None


def is_one_offer(candidates: UserInput) -> bool:
    """Whether this is one offer, and not a list of them. A tuple within a list is an id."""
    if not (isinstance(candidates, list | tuple) and candidates):
        return not (isinstance(candidates, np.ndarray) and candidates.ndim == 2)
    first = candidates[0]
    is_offer = is_frame(first) or (
        np.iterable(first) and not isinstance(first, str | bytes | tuple)
    )
    return _is_record(first) or not is_offer


def _is_record(item: UserInput) -> bool:
    return type(item) is dict and "id" in item and not isinstance(item["id"], (dict, *_COLUMNS))


def _is_table(given: UserInput) -> bool:
    return (
        isinstance(given.get("id"), _COLUMNS) if isinstance(given, dict) else bool(shape_of(given))
    )


def _as_list(column: UserInput) -> list[UserInput]:
    if hasattr(column, "to_list"):
        return list(column.to_list())
    return list(column.tolist() if isinstance(column, np.ndarray) else column)


def _of_table(
    table: UserInput, names: list[str], cells: Sequence[UserInput], features: Features | None
) -> OfferParts:
    columns = dict(zip(names, cells, strict=True))
    if "id" in columns:
        ids = tuple(_as_list(columns.pop("id")))
    elif is_pandas(table) and table.index.name == "id":
        ids = tuple(table.index.tolist())
    else:
        raise InputError(f"a table of candidates needs a column 'id', and has {some(names)}")
    if features is None or not columns:
        return ids, None
    if len(features.names) == features.count and columns.keys() >= {*features.names}:
        columns = {name: columns[name] for name in features.names}
    if any(len(column) != len(ids) for column in columns.values()):
        raise InputError("the columns of the candidates differ in length")
    if [*columns] == features.names and len(columns) == features.count and not features.coded:
        matrix = np.array([*map(np.asarray, columns.values())])
        if matrix.ndim == 2 and matrix.dtype.kind in "fiub":
            return ids, matrix.T
    rows = [*zip(*map(_as_list, columns.values()), strict=True)]
    if len(columns) == 1 and ids and isinstance(rows[0][0], _COLUMNS):  # as of embeddings
        return ids, [row[0] for row in rows]
    return ids, [dict(zip(columns, row, strict=True)) for row in rows]


def labels_of(ids: Sequence[UserInput]) -> Labels:
    """Ids are told apart as text, as a log or a database holds them. So 7 and "7" are one.

    Where all are whole numbers, they stand for their texts, which would be slow to make.
    """
    try:  # to join or to sum them is the quickest test of their types
        alike = type(sum(ids)) is int if type(ids[0]) is int else bool("".join(ids))
    except (TypeError, IndexError):
        alike = False
    labels = ids if alike else [*map(text_of, ids)]
    if len(distinct := {*labels}) < len(labels):
        twice = next(label for label, count in Counter(labels).items() if count > 1)
        raise InputError(f"the candidate {quoted(twice)} is offered twice")
    if not distinct or "" in distinct:
        raise InputError("a candidate's id is missing" if distinct else "there are no candidates")
    return labels


def text_of(id: Hashable) -> str:
    if isinstance(id, str):
        return id
    if isinstance(id, int):  # True is 1 here, as it is in a dict
        return str(int(id))
    kind = type(id)
    if kind.__hash__ is None or (kind.__repr__, kind.__str__) == (object.__repr__, object.__str__):
        raise InputError(
            f"a candidate's id is a text, a number or another value whose text tells it apart, not "
            f"{id!r:.60}. Give features as {{id: features}}"
        )
    return "" if is_missing(id) else key_text(id)


@functools.lru_cache(1024)
def packer(count: int, code: str) -> Callable[..., None]:
    """Writes `count` numbers into a buffer, sooner than NumPy would."""
    return struct.Struct(f"{count}{code}").pack_into


def refuse_features(ids: Sequence[Hashable], rows: Sequence[UserInput]) -> None:
    """For a learner whose candidates have no features, and which would otherwise ignore them."""
    for id, row in zip(ids, rows, strict=True):
        if row is not None and (not hasattr(row, "__len__") or len(row)):
            raise InputError(
                f"the candidate {quoted(id)} has features, and the learner was told of none: name "
                "them in Candidates([...]), or give only the ids"
            )


class RowsReader:
    """Writes the features of an offer's candidates at the start of a matrix."""

    def __init__(self, features: Features, matrix: Floats) -> None:
        self._features, self._matrix, self.cells = features, matrix, cells_of(matrix.reshape(-1))
        self._check: Callable[[int], int] | None = None

    def bind_steps(self) -> Callable[[int], int]:
        flags = self._features.categorical, self._features.numeric
        check: Callable[[int], int] = bind(_refused, self._matrix, *flags, like=(0,), brief=True)
        self._check = check
        return check

    def take(self, ids: Sequence[Hashable], rows: Sequence[UserInput] | np.ndarray | None) -> None:
        """It may add names and categories, even if it then refuses the offer."""
        features = self._features
        if rows is None:
            self._matrix[: len(ids)] = np.nan
        elif not self._copied(rows) or (self._check or self.bind_steps())(len(ids)) >= 0:
            for place, row in enumerate(rows):
                try:
                    self._matrix[place] = np.nan if row is None else features.take(row)
                except InputError as error:
                    raise InputError(f"the candidate {quoted(ids[place])}: {error}") from None

    def _copied(self, rows: Sequence[UserInput] | np.ndarray) -> bool:
        """Copy rows that are all alike, with no Python run for each value.

        False if they have any other form, a missing value, or a category in a new spelling.
        """
        features, kinds = self._features, {*map(type, rows)}
        width = features.count
        try:
            if kinds == {np.ndarray} and not features.coded:
                matrix = np.asarray(rows)
                if matrix.shape != (len(rows), width) or matrix.dtype.kind not in "fiub":
                    return False
                self._matrix[: len(rows)] = matrix
                return True
            if kinds == {dict} and len(features.names) == width:
                values = map(operator.itemgetter(*features.names), rows)
                flat = [*(values if width == 1 else itertools.chain.from_iterable(values))]
            elif kinds <= {list, tuple} and {*map(len, rows)} == {width}:
                flat = [*itertools.chain.from_iterable(rows)]
            else:
                return False
            for j, codes in features.coded.items():
                flat[j::width] = map(codes.__getitem__, map(str, flat[j::width]))
            packer(len(flat), "d")(self.cells, 0, *flat)
        except (KeyError, ValueError, TypeError, struct.error):
            return False
        return True


def _refused(matrix: Floats, categorical: Flags, numeric: Flags, count: int) -> int:
    return first_refused(matrix[:count], categorical, numeric)
