"""Write the features of an offer's candidates as rows of numbers."""

import functools
import itertools
import math
import operator
import struct
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from regretless.base.arrays import Flags, Floats, cells_of
from regretless.base.containers import UserInput
from regretless.base.errors import InputError
from regretless.base.jit import bind
from regretless.files.names import quoted
from regretless.shell.candidates.offers import FeatureRows
from regretless.shell.features import Features, first_refused

_MOSTLY_GAPS = 4  # with this many features for each value given, rows are quicker to read singly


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

    def take(self, ids: Sequence[Hashable], rows: FeatureRows) -> None:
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
        """Copy rows that are all alike, with no call of Python for each value.

        False if they have any other form, or a category in a new spelling.
        """
        features, width = self._features, self._features.count
        kinds = {np.ndarray} if type(rows) is np.ndarray and rows.ndim > 1 else {*map(type, rows)}
        try:
            if kinds == {dict} and len(features.names) == width:
                flat = self._values_by_name(rows)
            elif kinds == {np.ndarray} and not features.coded:
                matrix = np.asarray(rows)
                if matrix.shape != (len(rows), width) or matrix.dtype.kind not in "fiub":
                    return False
                self._matrix[: len(rows)] = matrix
                return True
            elif kinds <= {list, tuple} and {*map(len, rows)} == {width}:
                flat = [*itertools.chain.from_iterable(rows)]
            else:
                return False
            self._write(flat)
        except (KeyError, ValueError, TypeError, struct.error):
            return False
        return True

    def _values_by_name(self, rows: Sequence[UserInput] | np.ndarray) -> list[UserInput]:
        """One row after another, with None for a gap. A name that is unknown is a KeyError."""
        names = self._features.names
        try:
            values = map(operator.itemgetter(*names), rows)
            return [*(values if len(names) == 1 else itertools.chain.from_iterable(values))]
        except KeyError:
            is_sparse = _MOSTLY_GAPS * sum(map(len, rows)) < len(rows) * len(names)
            if is_sparse or not all(map({*names}.issuperset, rows)):
                raise
            return [row.get(name) for row in rows for name in names]

    def _write(self, flat: list[UserInput]) -> None:
        """Each step is first tried as if no value were missing."""
        width, pack = self._features.count, packer(len(flat), "d")
        for j, codes in self._features.coded.items():
            texts = flat[j::width]
            try:
                flat[j::width] = map(codes.__getitem__, texts)
            except KeyError:
                flat[j::width] = [math.nan if x is None or x != x else codes[str(x)] for x in texts]
        try:
            pack(self.cells, 0, *flat)
        except struct.error:
            pack(self.cells, 0, *[math.nan if x is None else x for x in flat])


def _refused(matrix: Floats, categorical: Flags, numeric: Flags, count: int) -> int:
    return first_refused(matrix[:count], categorical, numeric)
