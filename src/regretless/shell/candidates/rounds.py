"""A decision among candidates: as it is stored while it is open, and as the caller sees it."""

from collections.abc import Hashable, Sequence

import numpy as np

from regretless.base import checks
from regretless.base.arrays import Floats, Ints
from regretless.base.containers import UserInput
from regretless.base.errors import InputError
from regretless.files.state import packed, unpacked
from regretless.games.round import Round
from regretless.shell.candidates.ids import Labels, text_of
from regretless.shell.decisions import MOST_OPEN_BYTES, Batch, Decision, OpenDecisions, RoundLayout
from regretless.shell.problem import Problem

_BYTES_PER_ID = 80  # with its probability


class OfferedRound(bytes):
    """The bytes of a round, whose coordinates are the places in its slate, with its offer.

    The offer is needed only to name and to log the decision. Held here, it lasts as long as the
    decision is open, or is in the caller's hands.
    """

    ids: Sequence[Hashable]  # as they were given
    labels: Labels  # the same, as they are told apart
    places: list[int]  # of those chosen
    probabilities: bytes  # a float for each candidate
    rows = b""  # their encoded features, one candidate after another

    @property
    def texts(self) -> list[str]:
        return [*map(text_of, self.labels)]

    @property
    def chosen(self) -> list[str]:
        return [text_of(self.labels[place]) for place in self.places]

    def describe(self) -> dict[str, UserInput]:
        numbers = np.frombuffer(self.probabilities + self.rows).astype("<f8")
        return {"ids": self.texts, "places": self.places, "numbers": packed(numbers.tobytes())}

    @classmethod
    def restored(cls, record: bytes, described: UserInput, width: int) -> "OfferedRound":
        """The reverse of `describe`, for candidates with `width` features."""
        round = cls(record)
        round.ids = round.labels = [*map(str, described["ids"])]
        count = len(round.ids)
        round.places = [checks.whole("a place", k, 0, count - 1) for k in described["places"]]
        numbers = np.frombuffer(unpacked(described["numbers"]), "<f8").astype(np.float64)
        if len(numbers) != count * (1 + width):
            raise InputError("an open decision's candidates do not fit")
        round.probabilities, round.rows = numbers[:count].tobytes(), numbers[count:].tobytes()
        return round


class CandidateDecision(Decision):
    """`action` has places in the list of candidates, and `names` has their ids."""

    __slots__ = ()
    _record: OfferedRound

    @classmethod
    def of(cls, key: int, record: OfferedRound, layout: RoundLayout) -> "CandidateDecision":
        decision = cls()
        decision._key, decision._record, decision._layout = key, record, layout
        return decision

    @property
    def action(self) -> Ints:  # type: ignore[override]
        return np.array(self._record.places, np.int64)

    @property
    def candidates(self) -> list[Hashable]:
        """The ids that were offered."""
        return [*self._record.ids]

    @property
    def probabilities(self) -> Floats:
        """The probability that each candidate had of being chosen, in the order of `candidates`."""
        return np.frombuffer(self._record.probabilities).copy()

    @property
    def names(self) -> list[Hashable]:
        """The ids chosen, with the one that is expected to do best first."""
        return [*map(self._record.ids.__getitem__, self._record.places)]

    @property
    def name(self) -> Hashable:
        """The id of the one candidate chosen."""
        record = self._record
        if len(record.places) != 1:
            raise InputError(f"this decision chose {len(record.places)} candidates; use .names")
        return record.ids[record.places[0]]

    def __reduce__(self) -> tuple[object, ...]:
        return self.of, (self._key, self._record, self._layout)

    def __repr__(self) -> str:
        return f"Decision(id={self.id}, names={self.names})"


class CandidateBatch(Batch):
    """Where a list of candidates is shorter than the longest, `probabilities` is filled with 0."""

    def __init__(self, ids: Ints, records: list[OfferedRound], layout: RoundLayout) -> None:
        super().__init__(ids, np.frombuffer(b"".join(records), layout.dtype), layout)
        self.records = records
        self.probabilities = np.zeros((len(ids), max((len(r.ids) for r in records), default=0)))
        for action, probabilities, record in zip(
            self.actions, self.probabilities, records, strict=True
        ):
            action[: len(record.places)] = record.places
            probabilities[: len(record.ids)] = np.frombuffer(record.probabilities)

    @property
    def names(self) -> list[list[Hashable]]:
        """The ids that each decision chose."""
        return [[record.ids[place] for place in record.places] for record in self.records]


class OpenOffers(OpenDecisions):
    """Its records are `OfferedRound`s, of candidates with `width` features."""

    def __init__(self, round: Round, problem: Problem, width: int) -> None:
        super().__init__(round, problem)
        self._width = width

    def check_offer(self, count: int) -> None:
        """Refuse an offer of `count` candidates, if the open decisions leave no room for it."""
        records, most = self.records, MOST_OPEN_BYTES // (_BYTES_PER_ID + 8 * self._width)
        # The offers are counted up only if they would be too many when all as long as this one.
        if len(records) >= self.limit or (
            (len(records) + 1) * count > most
            and count + sum(len(self.offered(key).ids) for key in records) > most
        ):
            raise self.overflow()

    def offered(self, key: int) -> OfferedRound:
        record = self.records[key]
        assert isinstance(record, OfferedRound)
        return record

    def offers_of(self, handles: UserInput) -> list[OfferedRound]:
        """Those of a batch or of some decisions, which `rounds_of` has accepted."""
        if isinstance(handles, CandidateBatch):
            return handles.records
        return [
            each._record if isinstance(each, CandidateDecision) else self.offered(self.key_of(each))
            for each in handles
        ]

    def describe(self) -> dict[str, UserInput]:
        return super().describe() | {"offers": [self.offered(k).describe() for k in self.records]}

    def restore(self, described: dict[str, UserInput]) -> None:
        super().restore(described)
        for key, offer in zip([*self.records], described["offers"], strict=True):
            record = self.records[key] = OfferedRound.restored(
                self.records[key], offer, self._width
            )
            self.bytes[:] = record
            if len(record.places) != self.size[0]:
                raise InputError("an open decision's candidates do not fit")
