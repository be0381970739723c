"""Tell which rows of a table a job has not counted yet.

Labels that sort, such as dates, decide. Otherwise the numbers in the last rows do.
"""

import bisect
import itertools
import logging
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretless.base import checks
from regretless.base.errors import InputError
from regretless.files.table import Table, quoted

_log = logging.getLogger("regretless")
_KEPT = 64  # rows at each end whose fingerprints are kept
_CONVINCING = 8  # fewer equal rows than this may be chance


@dataclass(frozen=True)
class Bookmark:
    """Where a job stopped, in a form that does not grow with the rows."""

    rows: int = 0  # counted so far
    key: tuple[Any, ...] | None = None  # of the last of them, if its label sorts
    repeats: int = 0  # how many counted rows have that key
    label: str | None = None  # that row's label, as written
    place: int = 0  # how far into the last table the job got
    head: tuple[int, ...] = ()  # fingerprints of that table's first rows
    tail: tuple[int, ...] = ()  # and of the last rows counted

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Bookmark":
        rows, repeats, place = (checks.whole(k, saved[k], 0) for k in ("rows", "repeats", "place"))
        head, tail = (tuple(checks.whole(k, x, 0) for x in saved[k]) for k in ("head", "tail"))
        key = None if saved["key"] is None else tuple(saved["key"])
        return cls(rows, key, repeats, saved["label"], place, head, tail)

    def first_new(self, table: Table) -> int:
        """The index of the first row not yet counted. Give the columns in the job's own order."""
        if not self.rows:
            return 0
        prints, keys = _fingerprints(table.values), table.label_keys()
        if keys and self.key and _kinds(keys[0]) == _kinds(self.key) and _ascending(table, keys):
            start = self._by_key(table, keys, prints)
        else:
            start = self._by_content(table, prints)
        if start:
            _log.info("%s of %s rows were counted before.", f"{start:,}", f"{len(table):,}")
        return start

    def after(self, table: Table, start: int, stop: int) -> "Bookmark":
        """The bookmark once rows `start` to `stop` of the table are counted too."""
        if stop <= start:
            return self
        keys = table.label_keys()
        key = keys[stop - 1] if keys and _ascending(table, keys) else None
        repeats = keys[start:stop].count(key) if keys and key else 0
        fresh = _fingerprints(table.values[max(start, stop - _KEPT) : stop]).tolist()
        return Bookmark(
            rows=self.rows + stop - start,
            key=key,
            repeats=repeats + (self.repeats if key == self.key else 0),
            label=None if table.labels is None else str(table.labels[stop - 1]),
            place=stop,
            head=tuple(_fingerprints(table.values[: min(stop, _KEPT)]).tolist()),
            tail=(*self.tail, *fresh)[-_KEPT:],
        )

    def _agreement(self, prints: np.ndarray, end: int) -> np.ndarray:
        """Which of the rows before `end` equal the last rows counted."""
        count = min(end, len(self.tail))
        return prints[end - count : end] == np.array(self.tail[len(self.tail) - count :])

    def _by_key(self, table: Table, keys: list[Any], prints: np.ndarray) -> int:
        low, high = bisect.bisect_left(keys, self.key), bisect.bisect_right(keys, self.key)
        if low == high:
            dated = any(isinstance(part, str) for part in keys[0])
            if low < len(keys) or dated or np.isin(prints[[0, -1]], self.head + self.tail).any():
                return low
        else:
            latest = min(high, low + self.repeats)
            for end in range(latest, low if low == 0 else latest - 1, -1):
                if self._agreement(prints, end).all():
                    return end
            if self._agreement(prints, latest).any():
                _log.info("Some rows have changed since they were counted; they stay as they were.")
                return latest
            if low == 0 and max(high, self.repeats) > 1:
                return 0  # more rows under a label that many rows share
        raise InputError(
            f"{table.source}: the state has counted rows up to {quoted(self.label)}, and this file "
            "has other numbers under labels no later than that; give new rows later labels, or "
            "use a new state file"
        )

    def _by_content(self, table: Table, prints: np.ndarray) -> int:
        ends = (np.flatnonzero(prints == self.tail[-1]) + 1).tolist() if self.tail else []
        for end in sorted(ends, key=lambda end: end != self.place):
            agreement = self._agreement(prints, end)
            if table.labels is None or self.label is None:
                expected = end == self.place
            else:
                expected = str(table.labels[end - 1]) == self.label
            if agreement.all() and (expected or len(agreement) >= _CONVINCING):
                return end
        shared = min(len(prints), len(self.head), _CONVINCING)
        if table.labels is None:
            seen = shared > 1 and prints[:shared].tolist() == list(self.head[:shared])
        else:
            same_start = shared == _CONVINCING and prints[:shared].tolist() == [*self.head[:shared]]
            seen = same_start or self.label in map(str, table.labels)
        if seen:
            raise InputError(
                f"{table.source} holds rows that the state has counted, but not the last of them "
                "as they were, so its new rows cannot be told apart; restore those rows, or use a "
                "new state file"
            )
        return 0


def _kinds(key: tuple[Any, ...]) -> list[bool]:
    return [isinstance(part, str) for part in key]


def _ascending(table: Table, keys: list[Any]) -> bool:
    if all(before <= after for before, after in itertools.pairwise(keys)):
        return True
    if all(before >= after for before, after in itertools.pairwise(keys)):
        raise InputError(f"{table.source} runs newest first, and --state needs oldest first")
    return False


def _fingerprints(values: np.ndarray) -> np.ndarray:
    """A number for each row. Single precision forgives the digits that a spreadsheet drops."""
    with np.errstate(over="ignore"):
        rounded = np.nan_to_num(values.astype(np.float32), nan=-np.pi) + np.float32(0)
    salts = np.random.SeedSequence(0).generate_state(values.shape[1], np.uint64) | np.uint64(1)
    return (rounded.view(np.uint32).astype(np.uint64) @ salts >> np.uint64(11)).astype(np.int64)
