"""Answers that wait their turn, so that a policy learns in the order of its decisions.

How soon an answer comes often depends on what it says: a sale is reported before a miss, and a
reply before a timeout. Learning in the order of arrival would then be biased. So an answer is held
until each earlier decision has its own, or is overdue.

Nothing here depends on the order of the answers that come between two decisions.
"""

from typing import Any, NamedTuple

import numpy as np

from regretless.base import checks
from regretless.games.round import MISSED, ON_TIME, OVERDUE
from regretless.shell.decisions import OpenDecisions

# A decision is overdue once this share of the later ones, and at least _FEWEST, are answered.
_NEARLY_ALL, _FEWEST = 0.95, 16
# That never happens if much is lost. So it is overdue too when an answer has overtaken it by this
# many times the longest lag of late, which halves in _HALF_LIFE answers.
_PATIENCE, _HALF_LIFE = 4.0, 500
# While all answers since the start are alike, they may be only the good news, and would mislead.
_FIRST_PATIENCE = 32.0

#: A stored round, the bytes of its losses, and ON_TIME, OVERDUE or MISSED.
Lesson = tuple[bytes, bytes, int]


class Position(NamedTuple):
    head: int = 1  # the first key that the policy has not been told of
    newest: int = 0  # the last key answered, as of the last release
    lag: int = 0  # by how many keys an answer had been overtaken, at the most
    lag_seen_at: int = 0  # in answers


class Backlog:
    def __init__(self, opened: OpenDecisions) -> None:
        self._opened = opened
        self.held: dict[int, Lesson] = {}
        self.head, self._newest, self._lag, self._lag_seen_at = Position()
        self._fresh: list[int] = []  # the keys answered since the last release
        self._distinct: set[bytes] = set()  # the answers held so far, until two differ
        self.answers = 0  # how many of those held are answers, and not expired decisions

    def hold(self, key: int, losses: bytes) -> None:
        """Close an open decision with this answer."""
        timing = ON_TIME if key >= self.head else OVERDUE
        self.held[key] = self._opened.records.pop(key), losses, timing
        self._fresh.append(key)
        if len(self._distinct) < 2:
            self._distinct.add(losses)
        self.answers += 1

    def give_up(self, key: int) -> None:
        """Note a decision that is about to expire."""
        if key >= self.head:
            self.held[key] = self._opened.records[key], b"", MISSED

    def due(self, learnt: int) -> tuple[list[Lesson], list[int], Position]:
        """What can be taught now, with its keys and the position after it. Nothing changes."""
        held, records, head, fresh = self.held, self._opened.records, self.head, self._fresh
        answered, newest, lag, seen_at = learnt + self.answers, *self._position()[1:]
        recent_lag, late = lag * 0.5 ** ((answered - seen_at) / _HALF_LIFE), []
        if fresh:
            if newest - (oldest := min(fresh)) > recent_lag:
                recent_lag = lag = newest - oldest
                seen_at = answered
            newest = max(newest, max(fresh))
            if oldest < head:
                late = sorted(key for key in fresh if key < head)
        patience = _PATIENCE if learnt or len(self._distinct) > 1 else _FIRST_PATIENCE
        overtaken = newest - patience * recent_lag - _FEWEST if answered > 2 * _FEWEST else 0
        lessons, keys, last = [], [], self._opened.next_id - 1
        ahead = len(held) - len(late)
        while ahead:
            if (lesson := held.get(head)) is not None:
                lessons.append(lesson)
                keys.append(head)
                ahead -= 1
            elif head in records:
                if head >= overtaken and ahead < max(_NEARLY_ALL * (last - head), _FEWEST):
                    break
                lessons.append((records[head], b"", MISSED))
            head += 1
        lessons += [held[key] for key in late]
        return lessons, keys + late, Position(head, newest, lag, seen_at)

    def release(self, keys: list[int], position: Position) -> None:
        """What `due` gave has been taught."""
        for key in keys:
            self.answers -= self.held.pop(key)[2] != MISSED
        self.head, self._newest, self._lag, self._lag_seen_at = position
        self._fresh = []

    def _position(self) -> tuple[int, int, int, int]:
        return self.head, self._newest, self._lag, self._lag_seen_at

    def describe(self) -> dict[str, Any]:
        held = [
            [key, self._opened.fields(record), np.frombuffer(losses).tolist(), timing]
            for key, (record, losses, timing) in sorted(self.held.items())
        ]
        return {"position": [*self._position()], "fresh": sorted(self._fresh), "held": held}

    def restore(self, described: dict[str, Any] | None) -> None:
        """The reverse of `describe`. A state that kept no order starts at its oldest open key."""
        opened = self._opened
        first = Position(next(iter(opened.records), opened.next_id))
        described = described or {"position": first, "fresh": [], "held": []}
        position = Position(*(checks.whole("a position", n, 0) for n in described["position"]))
        self.release([], position)
        self.held = {
            checks.whole("a key", key, 1, opened.next_id - 1): (
                opened.record(fields),
                np.array(losses, np.float64).tobytes(),
                checks.whole("a timing", timing, ON_TIME, MISSED),
            )
            for key, fields, losses, timing in described["held"]
        }
        self._distinct = {losses for _, losses, timing in self.held.values() if timing != MISSED}
        late = [key for key in self.held if key < self.head]
        self._fresh = sorted(self.held.keys() & {*described["fresh"], *late})
        self.answers = sum(timing != MISSED for _, _, timing in self.held.values())
