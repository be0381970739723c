"""Rounds that wait for their feedback."""

import itertools
import numbers
from collections import OrderedDict
from typing import Any, Generic, TypeVar

from regretless.base import checks
from regretless.base.errors import InputError
from regretless.games.round import ForecastRound, Round, buffer_of

R = TypeVar("R", Round, ForecastRound)


class OpenRounds(Generic[R]):
    """Stores the bytes of `round` under an id, and puts them back when the feedback comes."""

    def __init__(self, round: R, noun: str, answer: str, first_id: int, limit: int) -> None:
        """Messages call a round a `noun`, and its feedback an `answer`."""
        self.round: R = round
        self.noun, self.answer, self.limit = noun, answer, limit
        self.first_id = self.next_id = first_id
        # A plain dict takes linear time to find its oldest key once many have been deleted.
        self.records: dict[int, bytes] = OrderedDict()
        self.bytes = buffer_of(round).data

    def store(self) -> int:
        """Store the round that was just issued, and return its id."""
        key = self.next_id
        self.records[key], self.next_id = self.bytes.tobytes(), key + 1
        return key

    def overflow(self) -> InputError:
        return InputError(
            f"{len(self.records):,} {self.noun}s are open, which is the limit: send each its "
            f"{self.answer}, or drop them with expire()"
        )

    def recall(self, key: Any) -> int:
        """Put the round with this id back in `round`. It stays open."""
        if type(key) is not int:
            if not isinstance(key, numbers.Integral) or isinstance(key, bool):
                raise InputError(f"give the {self.noun} itself or its id, not {key!r:.80}")
            key = int(key)
        if (record := self.records.get(key)) is None:
            if self.first_id <= key < self.next_id:
                raise InputError(f"{self.noun} {key} already had its {self.answer}, or has expired")
            made = self.next_id - self.first_id
            raise InputError(f"{self.noun} {key} is unknown: {made:,} have been made")
        self.bytes[:] = record
        return key

    def forget_from(self, key: int) -> None:
        """Go back to when this id was the next."""
        self.next_id = key
        while self.records and next(reversed(self.records)) >= key:
            self.records.popitem()

    def all_but_newest(self, keep: int) -> list[int]:
        surplus = len(self.records) - checks.whole("keep", keep, least=0)
        return list(itertools.islice(self.records, max(surplus, 0)))

    def fields(self, record: bytes) -> dict[str, Any]:
        """A stored round, as lists."""
        self.bytes[:] = record
        return {name: array.tolist() for name, array in self.round._asdict().items()}

    def record(self, fields: dict[str, Any]) -> bytes:
        """The reverse of `fields`. A field that has since grown is filled up with zeros."""
        for name, array in self.round._asdict().items():
            values = fields.get(name, [])
            array[: len(values)], array[len(values) :] = values, 0
        return self.bytes.tobytes()

    def renew_ids(self) -> None:
        """Called in a forked child, whose ids may have to differ from its parent's."""

    def keep_ids(self, old: Any) -> None:
        """Called when these rounds take the place of `old`, in a learner that has grown."""

    def describe(self) -> dict[str, Any]:
        described = [{"id": key, **self.fields(record)} for key, record in self.records.items()]
        return {"next_id": self.next_id, "open": described}

    def restore(self, described: dict[str, Any]) -> None:
        """The reverse of `describe`."""
        self.next_id = checks.whole("next_id", described["next_id"], self.first_id)
        self.records.clear()
        for entry in described["open"]:
            key = checks.whole("id", entry["id"], self.first_id, self.next_id - 1)
            self.records[key] = self.record(entry)
