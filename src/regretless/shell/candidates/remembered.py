"""The ids that have a record of their own in the model, and which of them to forget next."""

import functools
import re
import weakref
from collections.abc import Callable, Sequence

import numpy as np

from regretless.base import checks
from regretless.base.arrays import Ints
from regretless.base.errors import InputError
from regretless.contracts.candidates import SLOTS, UNKNOWN
from regretless.files.state import packed, unpacked
from regretless.shell.engine import Record
from regretless.shell.transaction import Rewind

_WHOLE_NUMBER = re.compile("0|-?[1-9][0-9]{0,4000}").fullmatch  # as `str` writes one
_SORTED_SHARE = 16  # one slot in this many is put in line to be forgotten at a time


class _Journal(list[Callable[[], None]]):
    """What undoes each change, the oldest first. Unlike a plain list, it has weak references."""


class RememberedIds:
    """An id gets a slot when it is first chosen, as until then there is nothing to remember of it.

    Ids are held as text. Each slot has the time at which its id was last offered. No two times are
    equal, so which id is forgotten follows from them alone.
    """

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.keys: dict[str, int] = {}
        self.keys_of_numbers: dict[int, int] = {}  # the same, for the ids that are whole numbers
        self.ids: list[str] = []  # by slot
        # Compiled code writes these two. The pages of `times` take no memory until they are used.
        self.times, self.clock = np.zeros(limit, np.int64), np.zeros(1, np.int64)
        self._times, self._clock = self.times.data, self.clock.data
        self.follows_draws = np.ones(1, np.bool_)  # if not, a draw changes nothing here
        self._in_line: list[tuple[int, int]] = []  # the oldest slots and their times, oldest last
        #: Returns the journal while a transaction holds it, and otherwise None.
        self.journal: Callable[[], _Journal | None] = lambda: None

    def __len__(self) -> int:
        return len(self.ids)

    def remember(self, id: str) -> int:
        """The id's key. It is given one if it has none. To call this again changes nothing more."""
        if (key := self.keys.get(id)) is not None:
            return key
        if (slot := len(self.ids)) < self.limit:
            key = slot
        else:
            slot = self._least_recent()
            key = self.keys[self.ids[slot]] + SLOTS
        if (journal := self.journal()) is not None:
            journal.append(self._undo_for(slot))
        time = self._clock[0] + 1
        try:
            self._put(slot, id, key, time)
        except BaseException:
            self._put(slot, id, key, time)
            raise
        return key

    def offer_again(self, id: str) -> int:
        """`remember`, for an id that counts as just offered. Call it within a transaction."""
        if (key := self.keys.get(id)) is None:
            return self.remember(id)
        if (journal := self.journal()) is not None:
            journal.append(self._undo_for(key % SLOTS))
        self._times[key % SLOTS] = self._clock[0] = self._clock[0] + 1
        return key

    def _put(self, slot: int, id: str, key: int, time: int) -> None:
        """To call this again changes nothing more."""
        if slot < len(self.ids):
            self._drop_key(self.ids[slot])
            self.ids[slot] = id
        else:
            self.ids.append(id)
        self._set_key(id, key)
        self._times[slot] = self._clock[0] = time

    def _set_key(self, id: str, key: int) -> None:
        self.keys[id] = key
        if _WHOLE_NUMBER(id):
            self.keys_of_numbers[int(id)] = key

    def _drop_key(self, id: str) -> None:
        self.keys.pop(id, None)
        if _WHOLE_NUMBER(id):
            self.keys_of_numbers.pop(int(id), None)

    def _least_recent(self) -> int:
        """The oldest slots are sorted now and then. One that has been offered since is passed."""
        while True:
            while self._in_line:
                slot, time = self._in_line[-1]
                if self._times[slot] == time:
                    return slot
                self._in_line.pop()
            count = max(self.limit // _SORTED_SHARE, 1)
            slots = np.argpartition(self.times, count - 1)[:count]
            slots = slots[np.argsort(-self.times[slots])]
            self._in_line = [*zip(slots.tolist(), self.times[slots].tolist(), strict=True)]

    # Undoing. A copy of the table would cost as much as the catalogue, so changes are listed.

    def mark(self) -> Rewind:
        if (journal := self.journal()) is None:
            self.journal = weakref.ref(journal := _Journal())
        start, clock = len(journal), self._clock[0]

        def rewind() -> None:
            self._in_line = []
            while len(journal) > start:
                journal[-1]()
                journal.pop()
            self._clock[0] = clock

        return rewind

    def note_times(self, keys: Ints) -> None:
        """Call it before the times of these keys are changed, if there is a journal."""
        slots = keys[keys != UNKNOWN] % SLOTS
        times = self.times[slots]
        if (journal := self.journal()) is not None:
            journal.append(lambda: self.times.put(slots, times))

    def _undo_for(self, slot: int) -> Callable[[], None]:
        if slot < len(self.ids):
            id = self.ids[slot]
            return functools.partial(self._put, slot, id, self.keys[id], self._times[slot])

        def free() -> None:
            for id in self.ids[slot:]:
                self._drop_key(id)
            del self.ids[slot:]

        return free

    # Saving.

    def describe(self) -> Record:
        keys = [*map(self.keys.__getitem__, self.ids)]
        numbers = np.array([keys, self.times[: len(keys)]], "<i8")
        return {"ids": self.ids.copy(), "keys_and_times": packed(numbers.tobytes())}

    def restore(self, described: Record, room: int) -> None:
        """The reverse of `describe`, for a model with `room` slots."""
        ids: Sequence[str] = described["ids"]
        count = checks.whole("the number of ids", len(ids), 0, min(room, self.limit))
        raw = unpacked(described["keys_and_times"], 16 * count + 1)
        keys, times = np.frombuffer(raw, "<i8").reshape(2, count)
        self.ids, self._in_line = [*map(str, ids)], []
        self.keys, self.keys_of_numbers = {}, {}
        for id, key in zip(self.ids, keys.tolist(), strict=True):
            self._set_key(id, key)
        if len(self.keys) < count or (keys < 0).any() or (keys % SLOTS != np.arange(count)).any():
            raise InputError("the remembered ids do not fit")
        self.times[:count], self.clock[0] = times, times.max(initial=0)
