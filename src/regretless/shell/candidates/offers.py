"""Take an *offer*, which is one decision's candidates in any form, apart into ids and features."""

import operator
from collections.abc import Hashable, ItemsView, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from regretless.base.containers import (
    UserInput,
    collected,
    field_names,
    is_frame,
    is_mapping,
    is_named_tuple,
    is_pandas,
    is_polars_frame,
    shape_of,
)
from regretless.base.errors import InputError
from regretless.files.key import key_text
from regretless.files.names import some
from regretless.shell.features import Features

#: Each candidate's features. None stands for ids alone.
FeatureRows: TypeAlias = Sequence[UserInput] | np.ndarray | None
#: The ids as they were given, and their features.
OfferParts = tuple[Sequence[Hashable], FeatureRows]
#: The types of the usual ids. A list that starts with one is a list of ids.
PLAIN_IDS = frozenset({str, int})
_FORMS = "a list of ids, a dict from ids to features, or a frame with a column id"
_FEW_COLUMNS = 8  # more than these are quicker to take from a frame all at once
_id_of = operator.itemgetter("id")


def listed(candidates: UserInput, features: Features | None) -> OfferParts:
    """An offer in any of its forms, as its ids and their features."""
    if type(candidates) is dict and "id" not in candidates:
        return tuple(candidates), [*candidates.values()]
    if isinstance(candidates, list | tuple | range):
        return _of_items(tuple(candidates), features)
    if candidates is None:
        raise InputError(f"this learner needs candidates=: {_FORMS}")
    if not is_pandas(candidates):  # which is slow to say that it lacks an attribute
        candidates = collected(candidates)
    if _is_table(candidates, features):
        return _of_table(candidates, features)
    if shape := shape_of(candidates):
        if len(shape) > 1:
            raise InputError(f"the rows of a matrix have no ids: candidates must be {_FORMS}")
        if is_pandas(candidates) and _is_indexed_by_id(candidates):
            return tuple(_as_list(candidates.index)), _as_list(candidates)
        return tuple(_as_list(candidates)), None
    if is_mapping(candidates):
        return tuple(candidates.keys()), [*candidates.values()]
    if isinstance(candidates, ItemsView):
        return _of_pairs([*candidates])
    if isinstance(candidates, str | bytes) or not np.iterable(candidates):
        raise InputError(f"candidates must be {_FORMS}, not {candidates!r:.60}")
    if isinstance(candidates, set | frozenset):  # whose order differs between processes
        return tuple(sorted(candidates, key=key_text)), None
    return _of_items(tuple(candidates), features)


def is_one_offer(candidates: UserInput) -> bool:
    """Whether this is one offer, and not a list of them. A tuple within a list is a candidate."""
    if not (isinstance(candidates, list | tuple) and candidates):
        return not (isinstance(candidates, np.ndarray) and candidates.ndim == 2)
    first = candidates[0]
    is_offer = is_frame(first) or (
        np.iterable(first) and not isinstance(first, str | bytes | tuple)
    )
    return _is_record(first) or not is_offer


def _is_sequence(value: UserInput) -> bool:
    """Whether it is a column or a vector."""
    return isinstance(value, list | tuple) or bool(shape_of(value))


def _as_list(column: UserInput) -> list[UserInput]:
    if isinstance(column, np.ndarray):  # `tolist` would turn a time in nanoseconds into an int
        return [*column] if column.dtype.kind == "M" else list(column.tolist())
    return list(column.to_list() if hasattr(column, "to_list") else column)


def _is_indexed_by_id(series: UserInput) -> bool:
    """Whether a pandas series has features as its values. Otherwise it is a column of ids."""
    if series.name == "id" or not len(series):
        return False
    if series.index.name == "id" or (series.dtype.kind == "f" and series.index.dtype.kind == "O"):
        return True
    return isinstance(series.iloc[0], dict | list | np.ndarray)


# Lists: of ids, of records, or of pairs.


def _of_items(items: tuple[UserInput, ...], features: Features | None) -> OfferParts:
    if not items or type(first := items[0]) in PLAIN_IDS:
        return items, None
    if _is_record(first):
        return _of_records(items, features)
    if is_named_tuple(first) and "id" in first._fields:
        return _of_records(
            [row._asdict() if is_named_tuple(row) else row for row in items], features
        )
    if type(first) is tuple and any(_is_pair(item, features) for item in items):
        return _of_pairs(items)
    return items, None


def _is_record(item: UserInput) -> bool:
    if not isinstance(item, dict | Mapping) or "id" not in item:
        return False
    id = item["id"]
    return type(id) in PLAIN_IDS or not (isinstance(id, dict) or _is_sequence(id))


def _is_pair(item: UserInput, features: Features | None) -> bool:
    """Whether it is (id, features). A tuple of plain values is an id."""
    if not (type(item) is tuple and len(item) == 2):
        return False
    return type(item[1]).__hash__ is None or (features is not None and isinstance(item[1], tuple))


def _of_pairs(pairs: Sequence[UserInput]) -> OfferParts:
    for pair in pairs:
        if not (type(pair) is tuple and len(pair) == 2):
            raise InputError(f"the candidates are pairs (id, features), except {pair!r:.60}")
    return tuple(id for id, _ in pairs), [row for _, row in pairs]


def _of_records(records: Sequence[UserInput], features: Features | None) -> OfferParts:
    try:
        ids = tuple(map(_id_of, records))
    except (KeyError, TypeError, IndexError):
        odd = next(record for record in records if not _is_record(record))
        raise InputError(f"each record of a candidate needs an 'id', unlike {odd!r:.60}") from None
    if features is None:
        return ids, None
    if len(features.names) == features.count and all(map({*features.names}.issubset, records)):
        return ids, records  # whose other fields are then ignored
    names = records[0].keys()
    if all(record.keys() == names for record in records):
        return _of_table({name: [record[name] for record in records] for name in names}, features)
    left_out = () if "id" in features.names else ("id",)
    return ids, [{k: x for k, x in record.items() if k not in left_out} for record in records]


# Tables: frames, structured arrays, and dicts of columns.


def _is_table(given: UserInput, features: Features | None) -> bool:
    if not isinstance(given, Mapping):
        has_columns = is_frame(given) if is_pandas(given) else is_polars_frame(given)
        return has_columns or bool(field_names(given))
    if not _is_sequence(ids := given.get("id", "")):
        return False
    # Among the embeddings of words, one candidate may be called "id".
    is_vector = features is not None and len(ids) == features.count
    return not (is_vector and any(isinstance(x, float) and x % 1 for x in _as_list(ids)))


def _of_table(table: UserInput, features: Features | None) -> OfferParts:
    given = _as_list(table.columns) if is_frame(table) else [*(field_names(table) or table)]
    labels = dict(zip(map(str, given), given, strict=True))
    if len(labels) < len(given):
        raise InputError(f"a table of candidates repeats a column: it has {some(given)}")
    if "id" in labels:
        ids = tuple(_as_list(table["id"]))
    elif is_pandas(table) and table.index.name == "id":
        ids = tuple(_as_list(table.index))
    else:
        raise InputError(f"a table of candidates needs a column 'id', and has {some([*labels])}")
    if features is None:
        return ids, None
    if len(features.names) == features.count and labels.keys() >= {*features.names}:
        return ids, _rows_in(table, [labels[name] for name in features.names], len(ids), features)
    if "id" not in features.names:
        labels.pop("id", None)
    if not labels:
        return ids, None
    if [*labels] == [*map(str, range(len(labels)))] and len(labels) > 1:
        return ids, _rows_in(table, [*labels.values()], len(ids), features)  # as from a matrix
    columns = {name: _column_of(table, label, len(ids)) for name, label in labels.items()}
    if len(vectors := [*filter(_holds_vectors, columns.values())]) == 1 and (
        len(columns) == 1 or not features.names
    ):
        return ids, vectors[0]
    return ids, [
        dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
    ]


def _rows_in(
    table: UserInput, labels: list[Hashable], count: int, features: Features
) -> FeatureRows:
    """The rows of these columns, as a matrix if there are many and they hold only numbers."""
    if len(labels) > _FEW_COLUMNS and is_frame(table):
        if is_pandas(table):  # as objects, so that a category's number is not rounded to a float
            matrix = table[labels].to_numpy(object if features.coded else None)
            return matrix if matrix.dtype.kind in "fiub" else matrix.tolist()
        if not features.coded and all(kind.is_numeric() for kind in {*table[labels].dtypes}):
            return table[labels].to_numpy()
    return [*zip(*(_column_of(table, label, count) for label in labels), strict=True)]


def _column_of(table: UserInput, label: Hashable, count: int) -> UserInput:
    """Its cells as a list, or as a matrix if they are vectors that are stored as one."""
    column = table[label]
    if not _is_sequence(column) or len(column) != count:
        raise InputError(
            f"the candidates' column {label!r} needs a value for each of {count:,} ids"
        )
    if hasattr(type(column), "has_nulls") and hasattr(column.dtype, "inner"):  # Polars
        if column.has_nulls():
            return column.to_list()
        vectors = column.to_numpy()
        return vectors if vectors.ndim > 1 else [*vectors]
    return column if isinstance(column, np.ndarray) and column.ndim > 1 else _as_list(column)


def _holds_vectors(cells: UserInput) -> bool:
    return any(map(_is_sequence, cells))
