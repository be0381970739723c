"""A learner's features: their names, their categories, and how a context becomes numbers.

A context is the values of the features in one round. Compiled code sees it as one float for each
feature: the value itself, the code of its category, or NaN if it is missing. Codes count from 1,
across all features. A feature's first value settles whether it holds numbers or categories.
"""

import contextlib
import functools
import logging
import math
import numbers
import operator
import struct
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from decimal import Decimal
from typing import TypedDict

import numpy as np

from regretless.base import checks
from regretless.base.arrays import Flags, Floats, cells_of
from regretless.base.containers import UserInput, as_dense_array, is_missing, is_sparse
from regretless.base.errors import InputError
from regretless.base.jit import bind, call, jit
from regretless.files.key import key_text
from regretless.files.kinds import FLAGS, MISSING_MARKS
from regretless.files.labels import by_label
from regretless.files.names import quoted, some
from regretless.games.actions.action_set import count_or_names
from regretless.shell.transaction import Rewind

_LARGEST = 1e100  # so that squares are finite
_MOST_CATEGORIES = 100_000  # of one feature. All together may have twice as many.
_MOST_WEIGHTS = 1 << 22  # its categories times coordinates, as a model has a weight for each pair
_log = logging.getLogger("regretless")

#: How many names and categories there are, and the bytes of `Features.numeric`.
Extent = tuple[int, int, bytes]


class SavedFeatures(TypedDict):
    """What the contexts so far have shown about the features."""

    names: list[str]
    categories: list[list[int | str]]  # [feature, text] for each code in turn
    numeric: list[int]  # the features that have held a number


class Features:
    def __init__(
        self,
        features: UserInput,
        categories: UserInput,
        coordinates: int,
        room: int = 0,
        noun: str = "a context",
    ) -> None:
        """`features` is a count or names. `categories` are those whose numbers are categories.

        `room` is how many categories the learner's model has space for. Messages call one row of
        features by the `noun`.
        """
        self._noun = noun
        self.count, names = count_or_names("features", features)
        if self.count * coordinates > 4 * _MOST_WEIGHTS:
            raise InputError(f"features times choices may be at most {4 * _MOST_WEIGHTS:,}")
        self.given = self.count if names is None else list(names)
        self.names = list(names or ())  # if only a count was given, the names seen so far
        self.categories: list[tuple[int, str]] = []  # each one's feature and text, by code
        self.most_categories = 2 * min(_MOST_CATEGORIES, _MOST_WEIGHTS // coordinates)
        self.room = checks.whole("room", room, 0, max(2 * self.most_categories, 16))
        self.categorical, self.numeric = np.zeros((2, self.count), np.bool_)
        self._declared: list[int] = []
        self.row = np.full(self.count, np.nan)  # what `take` fills
        self._cells = cells_of(self.row)
        self._blank, self._pack = self.row.copy().data, struct.Struct(f"{self.count}d").pack_into
        self._check: Callable[[], int] | None = None
        self._index()
        listed = [categories] if isinstance(categories, str | int) else categories
        self.declared_as = [*map(str, listed)]
        for name in self.declared_as if names is None else ():
            if not (name.isdecimal() and int(name) < self.count):
                raise InputError(
                    "the features have no names, so `categories` takes indices from 0 to "
                    f"{self.count - 1:,}, not {name!r}"
                )
        self._declared = [*map(self.place, self.declared_as)]
        self._index()

    def _index(self) -> None:
        """Derive the look-ups from the names and the categories."""
        self._places: dict[Hashable, int] = {name: j for j, name in enumerate(self.names)}
        self._codes = {(j, text.lower()): n for n, (j, text) in enumerate(self.categories, 1)}
        self.categorical[:] = False
        self.categorical[[*self._declared, *(j for j, _ in self.categories)]] = True
        self._counts = Counter(j for j, _ in self.categories)
        #: For each feature of categories, the codes of the texts met so far, exactly as spelt.
        self.coded: dict[int, dict[str, float]] = {
            j: {} for j in np.flatnonzero(self.categorical).tolist()
        }
        self._all_values: Callable[[dict[str, UserInput]], tuple[UserInput, ...]] | None = None
        self._stale = False

    @property
    def titles(self) -> list[str]:
        """A name for each feature, made up where it has none."""
        return self.names + [f"x{j}" for j in range(len(self.names), self.count)]

    def place(self, label: Hashable) -> int:
        """The index of the feature with this label. A new name takes the first unnamed feature.

        A label of digits is itself an index, unless only some features have names so far: among
        the words of a text, "42" is one more word.
        """
        name = str(label)
        if (j := self._places.get(name)) is None:
            indexed = name.isdecimal() and len(self.names) in (0, self.count)
            if indexed and int(name) < self.count:
                j = int(name)
            elif len(self.names) < self.count and (isinstance(label, str) or not indexed):
                j = len(self.names)
                if not self.names:
                    self._places.clear()  # any labels so far were indices, and names replace them
                self.names.append(checks.encodable("feature", name))
            else:
                known = some(self.names) if self.names else f"0 to {self.count - 1:,}"
                raise InputError(f"there is no feature {name!r}; the learner has {known}")
        self._places[name] = self._places[label] = j
        return j

    def encode(self, j: int, value: object) -> float:
        """The float that stands for this value of feature j. A new category gets the next code."""
        if isinstance(value, str):
            if j in self.coded and (code := self.coded[j].get(value)):
                return code
            text = value.strip()
            if not text or text.lower() in MISSING_MARKS:
                return math.nan
            if not self.numeric[j]:
                return self._code(j, text)
            with contextlib.suppress(ValueError):
                return FLAGS[text.lower()] if text.lower() in FLAGS else float(text)
            raise InputError(
                f"feature {self.titles[j]!r} has held numbers, and now has {quoted(text)}; if its "
                "values are all categories, name it in `categories`"
            )
        if isinstance(value, numbers.Real | Decimal | np.bool_):
            if j in self.coded and value == value:
                return self._code(j, str(value))
            try:
                return float(value)
            except OverflowError:
                return math.inf
        if is_missing(value):
            return math.nan
        raise InputError(
            f"feature {self.titles[j]!r} must be a number, text or None, not {value!r:.60}"
        )

    def _code(self, j: int, spelt: str) -> float:
        """The code of a category of feature j, or NaN for a new one when it has too many.

        "17.0" is "17", and letter case is ignored, as each table spells them in its own way.
        A feature stops growing once it has as many as are still free. So one that holds ids takes
        at most half of what the others have left, and never all of it.
        """
        text = key_text(spelt)
        if (code := self._codes.get((j, text.lower()))) is None:
            checks.encodable("category", text)
            if self._counts[j] >= self.most_categories - len(self.categories):
                _warn_of_full(self.names[j] if j < len(self.names) else f"x{j}")
                return math.nan
            self.categories.append((j, text))  # first, so that `rewind` sees the change
            self.categorical[j] = True
            self._counts[j] += 1
            code = self._codes[j, text.lower()] = len(self.categories)
        if len(spellings := self.coded.setdefault(j, {})) < self.most_categories:
            spellings[spelt] = code
        return code

    def take(self, context: UserInput) -> memoryview:
        """Put one context in `row`, and return a view of that. It may add names and categories."""
        if self.coded or not self._copied(context):
            self._fill(context)
        if self._check is None:
            fixed = self.row[None], self.categorical, self.numeric
            self._check = bind(first_refused, *fixed, brief=True)
        if (j := self._check()) >= 0:
            raise InputError(self._too_large(j, self.row[j]))
        return self._cells

    def _copied(self, context: UserInput) -> bool:
        """Copy an array, list or dict of plain numbers to `row`. False for any other form."""
        kind = type(context)
        try:
            if kind is np.ndarray:
                self._cells[:] = context  # a view takes only float64 of the right shape
            elif kind is list:
                self._pack(self._cells, 0, *context)
            elif kind is dict and len(context) == len(self.names) == self.count > 1:
                self._all_values = self._all_values or operator.itemgetter(*self.names)
                self._pack(self._cells, 0, *self._all_values(context))
            else:
                return False
        except (ValueError, TypeError, KeyError, NotImplementedError, struct.error):
            return False
        return True

    def _fill(self, context: UserInput) -> None:
        """Write a context of any form to `row`, one value at a time where it must be encoded."""
        labelled = context if type(context) is dict else _labels_of(context, self.names)
        if labelled is None:
            values = self._in_order(context)
            if values.dtype.kind in "fiub" and not self.coded:
                self.row[:] = values
            else:
                self.row[:] = [self.encode(*pair) for pair in enumerate(values.tolist())]
            return
        if len(labelled) > self.count == len(self.names) and all(n in labelled for n in self.names):
            labelled = {name: labelled[name] for name in self.names}
        cells, places, coded = self._cells, self._places, self.coded
        cells[:] = self._blank
        for label, value in labelled.items():
            if (j := places.get(label)) is None:
                j = self.place(label)
            cells[j] = value if type(value) is float and j not in coded else self.encode(j, value)

    def _in_order(self, context: UserInput) -> np.ndarray:
        if context is None:
            raise InputError("this learner has features, so a decision needs context=")
        if isinstance(context, list | tuple):
            values = np.fromiter(context, object, len(context))
        else:
            values = as_dense_array(context)
        if values.size != self.count or values.shape[:-1] not in ((), (1,)):
            got = f"the shape {values.shape}" if values.ndim > 1 else f"{values.size:,}"
            raise InputError(f"{self._noun} needs {self.count:,} features, and this has {got}")
        return values.ravel()

    def check(self, contexts: Floats, where: Callable[[int], str]) -> None:
        """Accept these rows, or refuse the first number that is too large."""
        if (cell := call(first_refused, contexts, self.categorical, self.numeric)) >= 0:
            row, j = divmod(cell, self.count)
            raise InputError(f"{where(row)}: {self._too_large(j, contexts[row, j])}")

    def _too_large(self, j: int, value: float) -> str:
        return f"feature {self.titles[j]!r} is {value:g}, past the limit of ±{_LARGEST:g}"

    def room_needed(self) -> int:
        """Room for every category so far: a power of two, so that the model seldom has to grow."""
        if len(self.categories) <= self.room:
            return self.room
        return 1 << max(len(self.categories) - 1, 15).bit_length()

    def extent(self) -> Extent:
        """Contexts only add to the features, so this is all that it takes to undo later ones."""
        return len(self.names), len(self.categories), self.numeric.tobytes()

    def mark(self) -> Rewind:
        return functools.partial(self.rewind, self.extent())

    def rewind(self, extent: Extent) -> None:
        names, categories, numeric = extent
        self.numeric[:] = np.frombuffer(numeric, np.bool_)
        if (names, categories) != (len(self.names), len(self.categories)) or self._stale:
            whole, dropped = self._stale or names != len(self.names), self.categories[categories:]
            self._stale = True  # until the look-ups are right again, which Ctrl-C may prevent
            del self.names[names:], self.categories[categories:]
            # A shared learner comes here for each new category, so that must not cost them all.
            for j, text in () if whole else dropped:
                self._codes.pop((j, text.lower()), None)
                self._counts[j] -= 1
                self.coded[j] = {}
            # Ctrl-C within `_code` may have left a count short.
            counted = self._counts.total() == categories
            if whole or not counted or not all(self._counts[j] for j, _ in dropped):
                self._index()
            self._stale = False

    def decoded(self, context: Floats) -> list[str | float]:
        """The reverse of `take`: each feature's number, or the text of its category."""
        return [
            self.categories[int(value) - 1][1] if j in self.coded and value == value else value
            for j, value in enumerate(context.tolist())
        ]

    def plain(self, context: Floats) -> dict[str, str | float] | list[str | float]:
        """A context for JSON, which writes NaN as null: by name, unless some features have none."""
        values = self.decoded(context) if self.coded else context.tolist()
        if not self.names or any(value == value for value in values[len(self.names) :]):
            return values
        named = zip(self.names, values, strict=False)
        return {name: x for name, x in named if x == x or isinstance(self.given, list)}

    def columns(self, contexts: Floats) -> dict[str, Floats | list[str | None]]:
        """Rows of contexts as they were given, with a column for each feature that is in use."""
        texts = np.array([None, *(text for _, text in self.categories)], object)
        return {
            title: texts[np.nan_to_num(column).astype(int)].tolist() if coded else column
            for j, (title, column, coded) in enumerate(
                zip(self.titles, contexts.T, self.categorical, strict=True)
            )
            if j < len(self.names) or not self.names or coded or self.numeric[j]
        }

    def describe(self) -> SavedFeatures:
        return {
            "names": list(self.names),
            "categories": [[*pair] for pair in self.categories],
            "numeric": np.flatnonzero(self.numeric).tolist(),
        }

    def restore(self, described: SavedFeatures) -> None:
        def place(j: object) -> int:
            return checks.whole("a feature", j, 0, self.count - 1)

        self.names = [*map(str, described["names"])][: self.count]
        self.categories = [(place(j), str(text)) for j, text in described["categories"]]
        self.numeric[:] = False
        self.numeric[[*map(place, described["numeric"])]] = True
        self._index()


@functools.cache
def _warn_of_full(title: str) -> None:
    """Once in a process, for each name."""
    _log.warning(
        f"Feature {title!r} has all the categories that it may: new ones count as missing."
    )


def _labels_of(context: UserInput, names: Sequence[str]) -> dict[str, UserInput] | None:
    """A sparse row goes by position, even in the format that keeps its entries under keys."""
    return None if is_sparse(context) else by_label(context, names)


@jit
def first_refused(contexts: Floats, categorical: Flags, numeric: Flags) -> int:
    """The flat index of the first cell that is too large, or -1.

    If there is none, it also sets `numeric` for each feature that holds a number in some row.
    """
    for n in range(len(contexts)):
        row, refused = contexts[n], 0
        for j in range(len(row)):  # with no early exit, this loop is vectorised
            refused += abs(row[j]) > _LARGEST
        for j in range(len(row) if refused else 0):
            if abs(row[j]) > _LARGEST:
                return n * len(row) + j
    for n in range(len(contexts)):
        row = contexts[n]
        for j in range(len(row)):
            numeric[j] |= (row[j] == row[j]) & (not categorical[j])
    return -1
