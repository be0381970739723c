"""Decisions that wait for their feedback."""

import numbers
from typing import Any

import numpy as np

from regretless.base import checks
from regretless.base.arrays import Floats, Ints
from regretless.base.errors import InputError
from regretless.games.actions.action_set import ActionSet
from regretless.games.feedback import blank_draw

MOST_OPEN = 1_000_000
MOST_OPEN_BYTES = 1 << 30


class Decision:
    """What `choose()` returns. Pass it, or its `id`, to `update` when the losses are known."""

    __slots__ = ("_place", "_record", "action", "id")

    id: int
    action: Ints  # the coordinates chosen
    _record: bytes  # the draw's buffer. Being immutable, no caller can poison a learner with it.
    _place: tuple[int, int]  # where the probabilities lie in the record

    @property
    def probabilities(self) -> Floats:
        """The chance that each coordinate had of being chosen. With cycles, an upper bound."""
        return np.frombuffer(self._record, np.float64, *self._place).copy()

    def __repr__(self) -> str:
        return f"Decision(id={self.id}, action={self.action.tolist()})"


class OpenDecisions:
    """Files each draw until its feedback comes, then puts it back for the estimator."""

    def __init__(self, actions: ActionSet, ticket_size: int) -> None:
        self.draw, self._buffer = blank_draw(actions.dimension, actions.most_ones, ticket_size)
        self.records: dict[int, bytes] = {}
        self.issued = 0
        self.limit = max(1, min(MOST_OPEN, MOST_OPEN_BYTES // self._buffer.nbytes))
        self.header = self.draw.header.data  # far quicker to index than an array
        self._bytes = self._buffer.data.cast("B")
        self._place = (actions.dimension, 8 * (2 + actions.most_ones))
        self._chosen = self.draw.action if actions.most_ones == 1 and actions.equal_sizes else None

    def file(self) -> Decision:
        """File the draw that was just made."""
        decision = Decision()
        self.issued = decision.id = key = self.issued + 1
        self.records[key] = decision._record = self._bytes.tobytes()
        decision._place = self._place
        chosen = self._chosen
        decision.action = (self.draw.action[: self.header[1]] if chosen is None else chosen).copy()
        return decision

    def overflow(self) -> InputError:
        return InputError(
            f"{self.limit:,} decisions are open, which is the limit: send their feedback, or drop "
            "them with expire()"
        )

    def recall(self, decision: Any) -> int:
        """Put an open decision back in `draw`, and return its id. It stays open."""
        if isinstance(decision, Decision):
            key = decision.id
            record = self.records.get(key)
            if record is decision._record:
                self._bytes[:] = record
                return key
            if record is not None:
                count, offset = decision._place  # the record is longer if arms were added since
                if not record.startswith(decision._record[: offset + 8 * count]):
                    raise InputError(f"decision {key} was made by another learner")
        elif isinstance(decision, numbers.Integral) and not isinstance(decision, bool):
            key, record = int(decision), self.records.get(int(decision))
        else:
            raise InputError(f"decision must be a Decision or its id, not {decision!r}")
        if record is None:
            if 1 <= key <= self.issued:
                raise InputError(f"decision {key} already had its feedback, or has expired")
            raise InputError(f"decision {key} is unknown: this learner has made {self.issued}")
        self._bytes[:] = record
        return key

    def describe(self) -> dict[str, Any]:
        described = []
        for key in self.records:
            self.recall(key)
            described.append(
                {
                    "id": key,
                    "round": self.header[0],
                    "action": self.draw.action[: self.header[1]].tolist(),
                    "probabilities": self.draw.probabilities.tolist(),
                    "ticket": self.draw.ticket.tolist(),
                    "unused": self.draw.action[self.header[1] :].tolist(),
                }
            )
        return {"issued": self.issued, "open": described}

    def restore(self, described: dict[str, Any]) -> None:
        """The reverse of `describe`. It trusts nothing, as these indices reach compiled code."""
        self.issued = checks.whole("issued", described["issued"], least=0)
        self.records.clear()
        draw, last = self.draw, len(self.draw.probabilities) - 1
        for entry in described["open"]:
            coordinates = [*entry["action"], *entry["unused"]]
            draw.header[:] = checks.whole("round", entry["round"], least=0), len(entry["action"])
            draw.action[:] = np.reshape(
                [checks.whole("action", i, 0, last) for i in coordinates], draw.action.shape
            )
            draw.probabilities[:] = np.reshape(entry["probabilities"], draw.probabilities.shape)
            draw.ticket[:] = np.reshape(entry["ticket"], draw.ticket.shape)
            self.records[checks.whole("id", entry["id"], 1, self.issued)] = self._bytes.tobytes()
