"""Keep a worker's replica up with the events in the tables.

No process has a special job. Any worker that finds a decision whose `wait` has ended closes it.
Any that finds that a new worker would have too much to catch up on stores its own replica.
"""

import time

from regretless.base.errors import InputError
from regretless.files.state import VERSION
from regretless.service import storing
from regretless.service.tables import Row, Tables
from regretless.service.turns import Turns
from regretless.shell.candidates.replica import replica_of
from regretless.shell.saving import malformed

_UPKEEP_EVERY = 0.1  # seconds
_MOST_UNSAVED = 0.1  # seconds of learning, or twice the time that it takes to store the learner
_PAGE_BYTES, _PAGE_ROWS = 1 << 22, 2000  # the most that is read at once


class _Pruned(Exception):
    """Rows that this replica needs are gone. The stored learner is past them."""


class Follower:
    """After any error but a refusal of the caller's input, call `forget`."""

    def __init__(self, tables: Tables, given: str, outcome: str | None) -> None:
        self._tables, self._given, self._outcome = tables, given, outcome
        self._is_loaded, self._seconds_to_save = False, 0.0

    def connect(self) -> None:
        """Start from the stored learner on each new connection, as a backup may have come back."""
        if self._tables.database.connect() or not self._is_loaded:
            self._load()

    def forget(self) -> None:
        self._is_loaded = False
        self._tables.database.close()

    def _load(self) -> None:
        tables, self._is_loaded = self._tables, False
        if (stored := tables.stored()) is None:
            raise InputError(f"{tables.title} has been deleted")
        self._check_version(stored.version)
        storing.check_same(stored.given, self._given, tables.title)
        with malformed(tables.title):
            learner, progress, promptness = storing.revived(stored.state, stored.version)
        self.id_offset, self.replica = stored.id_offset, replica_of(learner, stored.id_offset)
        self.replica.promptness = promptness
        self.page_size = min(max(_PAGE_BYTES // self.replica.round_size, 16), _PAGE_ROWS)
        self.turns = Turns(progress, self._teach, self._is_silent, self._queued, self.page_size)
        self._loaded_at, self._saved, self._unsaved_seconds = progress.event, progress.event, 0.0
        #: No decision before this number is open.
        self.first_open, self._next_upkeep = 1, 0.0
        self._is_loaded = True

    def _check_version(self, version: int) -> None:
        if version > VERSION:
            raise InputError(
                f"{self._tables.title} has format version {version}, and this release reads up to "
                f"{VERSION}: upgrade to a newer regretless"
            )

    def catch_up(self, to_the_instant: bool = False) -> None:
        """Learn all that has happened. By default, a `wait` that has just ended may be left."""
        if to_the_instant or time.monotonic() >= self._next_upkeep:
            self._upkeep()
        while True:
            try:
                if not self._take_page():
                    return
            except _Pruned:
                started_from = self._loaded_at
                self._load()
                if self._loaded_at == started_from:
                    raise InputError(
                        f"rows of {self._tables.title} are missing: only prune() may delete any"
                    ) from None

    def _upkeep(self) -> None:
        tables = self._tables
        while True:
            newest = self.turns.newest
            if (standing := tables.standing(self.first_open)) is None:
                raise InputError(f"{tables.title} has been deleted")
            self._check_version(standing.version)
            self.first_open = standing.oldest_open or newest + 1
            # In a busy service more waits end during each write. Those are left for the next time.
            if not (standing.wait_has_ended and tables.expire_from(self.first_open, self._outcome)):
                break
        if standing.saved > self.turns.event + self.page_size:  # as after a long sleep
            self._load()
        elif standing.saved != self._saved:
            self._saved, self._unsaved_seconds = standing.saved, 0.0
        self._next_upkeep = time.monotonic() + _UPKEEP_EVERY

    def oldest_open(self) -> int:
        """The number of the oldest open decision, or else of the next that is made."""
        standing = self._tables.standing(self.first_open)
        return (standing and standing.oldest_open) or self.turns.newest + 1

    def _take_page(self) -> bool:
        """Take the next events, and say whether there may be more."""
        turns, replica = self.turns, self.replica
        events = self._tables.events_after(turns.event, turns.newest, self.page_size)
        if not events:
            return False
        began, self._is_loaded = time.perf_counter(), False
        with malformed(self._tables.title):
            for event, *fields in events:
                if event != turns.event + 1:
                    raise _Pruned
                row = Row._make(fields)
                if event == row.closed:
                    turns.closed(event, row)
                    continue
                if row.round is None:
                    replica.change(row.query or "")
                else:
                    replica.enter(row.query, row.round)
                turns.made(event, row)
        self._is_loaded = True
        self._unsaved_seconds += time.perf_counter() - began
        if self._unsaved_seconds > max(_MOST_UNSAVED, 2 * self._seconds_to_save):
            self.save()
        return len(events) == self.page_size

    def _teach(self, row: Row, timing: int) -> None:
        self.replica.teach(row.query, row.round or b"", row.outcome, timing, bool(row.answered))

    def _is_silent(self, row: Row) -> bool:
        return self.replica.is_silent(row.round or b"")

    def _queued(self, after: int, last: int) -> list[Row]:
        rows, pruned = self._tables.page(after, last, self.page_size)
        if pruned > after or not rows:
            raise _Pruned
        return rows

    def save(self) -> None:
        began, replica = time.perf_counter(), self.replica
        state = storing.state_text(replica.learner, self.turns.progress, replica.promptness)
        self._tables.save(self.turns.event, VERSION, state)
        self._saved, self._unsaved_seconds = self.turns.event, 0.0
        self._seconds_to_save = time.perf_counter() - began
