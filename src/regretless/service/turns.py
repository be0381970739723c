"""The order in which a shared learner is taught: that of the decisions, and not of the answers.

An answer is held until each earlier decision is closed or overdue. A decision is overdue once
nearly all the later ones are closed, or its choice has fallen silent. So where misses are known
only after `wait`, learning runs that far behind, and where answers are prompt, a lost one holds up
only a few. A single learner also gives up on a decision that answers have long overtaken. Here that
would favour quick news, and `wait` says when to give up.

The order depends on the events alone, so it is the same in every worker. The decisions that wait
for their turn stay in the table, and only the first of them are kept in memory.
"""

from collections import OrderedDict
from collections.abc import Callable
from typing import NamedTuple

from regretless.games.round import ARRIVED, EXPIRED, HELD, MISSED, ON_TIME, OVERDUE
from regretless.service.tables import Row
from regretless.shell.backlog import FEWEST, NEARLY_ALL


class Progress(NamedTuple):
    event: int = 0  # the last that was taken
    newest: int = 0  # the number of the last row that was made
    turn: int = 0  # the number of the last decision whose turn has passed
    queued: int = 0  # how many decisions have been made since that one
    held: int = 0  # how many of those are closed
    answers: int = 0  # how many there have been in all, whether taught or held


class Turns:
    def __init__(
        self,
        progress: Progress,
        teach: Callable[[Row, int], None],
        is_silent: Callable[[Row], bool],
        read_page: Callable[[int, int], list[Row]],
        page_size: int,
    ) -> None:
        """`teach` takes a timing of `games/round.py`. `read_page` gives the first decisions after
        one number, and up to another.
        """
        self.event, self.newest, self.turn, self._queued, self._held, self.answers = progress
        self._teach, self._read_page, self._page_size = teach, read_page, page_size
        self._is_silent = is_silent
        self._first: OrderedDict[int, Row] = OrderedDict()  # of the queued decisions

    @property
    def progress(self) -> Progress:
        return Progress(self.event, self.newest, self.turn, self._queued, self._held, self.answers)

    def made(self, event: int, row: Row) -> None:
        self.event, self.newest = event, row.number
        if row.round is None:  # it is no decision
            return
        if len(self._first) == self._queued < self._page_size:
            self._first[row.number] = row
        self._queued += 1

    def closed(self, event: int, row: Row) -> None:
        self.event, answered = event, row.outcome is not None
        self.answers += answered
        if row.number <= self.turn:
            if answered:
                self._teach(row, OVERDUE)
            return
        if row.number == self._head().number:
            self._pass(row, ON_TIME if answered else EXPIRED)
        else:
            if answered:
                self._teach(row, ARRIVED)
            if row.number in self._first:
                self._first[row.number] = row
            self._held += 1
        while self._held:
            head = self._head()
            if head.closed is not None and head.closed <= event:  # a row may show a later event
                self._held -= 1
                self._pass(head, EXPIRED if head.outcome is None else HELD)
            elif self._is_overdue(head):
                self._pass(head, MISSED)
            else:
                break

    def _is_overdue(self, head: Row) -> bool:
        nearly_all = self._held >= NEARLY_ALL * (self._queued - 1)
        return self._held >= FEWEST and (nearly_all or self._is_silent(head))

    def _head(self) -> Row:
        """The decision whose turn it is."""
        if not self._first:
            self._first.update((row.number, row) for row in self._read_page(self.turn, self.newest))
        return next(iter(self._first.values()))

    def _pass(self, head: Row, timing: int) -> None:
        self._teach(head, timing)
        del self._first[head.number]
        self.turn, self._queued = head.number, self._queued - 1
