"""How the ids of candidates are told apart: by their text, as a log or a database holds them."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

from regretless.base import checks
from regretless.base.containers import UserInput, is_missing
from regretless.base.errors import InputError
from regretless.files.key import key_text
from regretless.files.names import quoted

#: The ids as they are told apart: all texts, or all whole numbers.
Labels = Sequence[str] | Sequence[int]
_LONGEST_NUMBER = 10_000  # in bits. Python refuses to write one that is much longer.


def labels_of(ids: Sequence[UserInput]) -> Labels:
    """An offer's ids, checked. Whole numbers stand for their texts, which would be slow to make."""
    labels = ids
    try:  # to join or to sum them is the quickest test of their types
        if type(ids[0]) is not int:
            alike = bool("".join(ids).encode())
        else:
            alike = type(total := sum(ids)) is int and total.bit_length() < _LONGEST_NUMBER
    except (TypeError, IndexError, UnicodeError, OverflowError):
        alike = False
    if not alike:
        labels = _converted(ids)
    if len(distinct := {*labels}) < len(labels):
        twice = next(label for label, count in Counter(labels).items() if count > 1)
        raise InputError(f"the candidate {quoted(twice)} is offered twice")
    if not distinct or "" in distinct:
        raise InputError("a candidate's id is missing" if distinct else "there are no candidates")
    return labels


def _converted(ids: Sequence[UserInput]) -> Labels:
    if ids and all(issubclass(kind, np.integer) for kind in {*map(type, ids)}):
        return [*map(int, ids)]
    return [checks.encodable("id", text_of(id)) for id in ids]


def text_of(id: Hashable) -> str:
    kind = type(id)
    if isinstance(id, str):
        return id if kind is str else str.__str__(id)  # an enum's value, and not its name
    if isinstance(id, int):  # True is 1 here, as it is in a dict
        if id.bit_length() > _LONGEST_NUMBER:
            raise InputError(f"a number that is an id may have at most {_LONGEST_NUMBER:,} bits")
        return str(int(id))
    if kind.__hash__ is None or (
        kind.__str__ is object.__str__ and kind.__repr__ is object.__repr__
    ):
        raise InputError(
            f"a candidate's id is a text, a number or another value whose text tells it apart, not "
            f"{id!r:.60}. Give features as {{id: features}}"
        )
    return "" if is_missing(id) else key_text(id)
