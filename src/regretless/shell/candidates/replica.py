"""A worker's copy of a shared learner with candidates.

Slots and codes are the replica's own, so a decision is stored with none. Its query is JSON with
the context and the candidates' features. Its round is JSON with the version of saved state, the
ids, the places of those chosen, and all the probabilities.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from regretless.base import checks
from regretless.base.containers import UserInput
from regretless.base.errors import InputError
from regretless.files.state import VERSION
from regretless.games.round import HELD, ON_TIME, OVERDUE
from regretless.shell import logs
from regretless.shell.candidates import logs as candidate_logs
from regretless.shell.candidates.answers import in_slate_order, in_slate_orders
from regretless.shell.candidates.learner import CandidateLearner
from regretless.shell.candidates.rounds import CandidateBatch, CandidateDecision, OfferedRound
from regretless.shell.decisions import Batch, Decision
from regretless.shell.features import Features
from regretless.shell.learner import Learner
from regretless.shell.player import Player
from regretless.shell.replica import PlainDecision, Replica, take_what_fits
from regretless.shell.transaction import Transaction

if TYPE_CHECKING:
    import polars

_decode, _encode = msgspec.json.decode, msgspec.json.encode
_USUAL_OFFER = 100  # candidates, by which the size of a stored decision is guessed


def replica_of(learner: Learner, id_offset: int) -> Replica:
    kind = CandidateReplica if isinstance(learner, CandidateLearner) else Replica
    return kind(learner, id_offset)


class CandidateReplica(Replica):
    learner: CandidateLearner

    def _fit(self) -> None:
        engine = self.learner.engine
        self._player, self._opened = engine.player, engine.open_rounds
        self._bytes, self._seen = self._opened.bytes, self._player.seen.data
        self._layout = self._opened.layout._replace(offset=self._id_offset)
        self._tell = engine.bind(_teach, like=(0,))
        # An id counts as offered once its decision has its place in order, and not when drawn.
        self.learner.remembered.follows_draws[0] = False
        self._ids_as_given: dict[bytes, Sequence[Hashable]] = {}  # of the latest draw

    @property
    def round_size(self) -> int:
        return 20 * _USUAL_OFFER * (2 + self.learner.drawing.width) + len(self._bytes)

    # Drawing.

    def draw(self, choose: Callable[[Learner], Decision | Batch]) -> list[PlainDecision]:
        first = self._opened.next_id
        with Transaction(*self.learner.mark_features()) as trial:
            choose(self.learner)
            self._refit()
            records = [*map(self.learner.offers.offered, self._opened.records)]
            drawn = [*map(self._plain_offer, records)]
            trial.rewind()
        self._opened.records.clear()
        self._opened.next_id = first
        self._ids_as_given = {d.round: r.ids for d, r in zip(drawn, records, strict=True)}
        return drawn

    def _plain_offer(self, record: OfferedRound) -> PlainDecision:
        features, described = self.learner.features, self.learner.described
        self._bytes[:] = record
        query = {
            "context": features and features.plain(self._player.decision.context),
            "candidates": described and candidate_logs.plain_offer(record, described),
        }
        pairs = zip(record.ids, record.texts, strict=True)
        ids = [int(id) if isinstance(id, int | np.integer) else text for id, text in pairs]
        probabilities = np.frombuffer(record.probabilities).tolist()
        return PlainDecision(
            self._text([ids[place] for place in record.places]),
            self._text([probabilities[place] for place in record.places]),
            _encode(query).decode(),
            _encode([VERSION, ids, record.places, probabilities]),
        )

    # Reading what is stored.

    def is_current(self, round: bytes) -> bool:
        return True

    def is_silent(self, round: bytes) -> bool:
        return False

    def _record(self, round: bytes) -> OfferedRound:
        """It has no context and no features, and is left in `player.decision` too."""
        version, ids, places, probabilities = _decode(round)
        if version > VERSION:
            raise InputError("a newer release has made decisions: upgrade to a newer regretless")
        own, size = self._player.decision, checks.whole("a slate", len(places), 1, len(self._seen))
        own.size[0], own.action[:size] = size, range(size)
        own.weights[:size] = [probabilities[place] for place in places]
        record = OfferedRound(self._bytes)
        record.ids, record.labels = self._ids_as_given.get(round, ids), [*map(str, ids)]
        record.places, record.probabilities = places, np.array(probabilities, np.float64).tobytes()
        return record

    def decision(self, number: int, round: bytes) -> Decision:
        return CandidateDecision.of(number, self._record(round), self._layout)

    def batch(self, numbers: Sequence[int], rounds: Sequence[bytes]) -> Batch:
        ids = np.array(numbers, np.int64) + self._id_offset
        return CandidateBatch(ids, [*map(self._record, rounds)], self._layout)

    def answer(self, losses: UserInput, round: bytes, place: str) -> str:
        return super().answer(in_slate_order(losses, self._record(round)), round, place)

    def answers(self, losses: UserInput, rounds: Sequence[bytes], ids: Sequence[int]) -> list[str]:
        return super().answers(in_slate_orders(losses, map(self._record, rounds)), rounds, ids)

    # Learning.

    def _ask(self, query: str | None, round: bytes, only_chosen: bool = False) -> OfferedRound:
        """Write a stored decision's offer and context. The model grows to hold what is new."""
        learner, record, given = self.learner, self._record(round), _decode(query or "{}")
        texts, context = record.chosen if only_chosen else record.texts, given["context"]
        rows = given["candidates"] and [*map(given["candidates"].__getitem__, texts)]
        try:
            learner.ask(texts, rows, context)
        except InputError:
            rows = rows and [_what_fits(learner.described, row) for row in rows]
            learner.ask(texts, rows, context and _what_fits(learner.features, context))
        self._refit()
        return record

    def enter(self, query: str | None, round: bytes) -> None:
        record, learner = self._ask(query, round), self.learner
        learner.drawing.note_offered(len(record.ids))
        for id in record.chosen:
            learner.remembered.remember(id)

    def teach(
        self, query: str | None, round: bytes, answer: str | None, timing: int, sent: bool = True
    ) -> None:
        """The policy has no use for news of open decisions."""
        if answer is not None and timing in (ON_TIME, HELD, OVERDUE):
            size = len(self._ask(query, round, only_chosen=True).places)
            own, offer = self._player.decision, self.learner.drawing.offer
            tickets = own.ticket[: size * (1 + offer.rows.shape[1])].reshape(size, -1)
            tickets[:, 0], tickets[:, 1:], own.size[0] = offer.keys[:size], offer.rows[:size], size
            self._write_losses(_decode(answer))
            self._tell(timing)

    # The log.

    def log(
        self,
        numbers: Sequence[int],
        queries: Sequence[str | None],
        rounds: Sequence[bytes],
        answers: Sequence[str | None],
    ) -> "polars.DataFrame":
        learner, records, losses = self.learner, [], []
        for query, round, answer in zip(queries, rounds, answers, strict=True):
            self._ask(query, round)
            records.append(record := self._record(round))  # which now has the context too
            record.rows = learner.drawing.offer.rows[: len(record.ids)].tobytes()
            given = None if answer is None else _decode(answer)
            losses.append(given if isinstance(given, list) else [given] * len(record.places))
        ids = np.array(numbers, np.int64) + self._id_offset
        plain = np.frombuffer(b"".join(records), self._opened.dtype)
        parts = learner.problem, None, learner._answers, learner.features
        log = logs.log_of(*parts, ids, plain, losses, False)
        return candidate_logs.with_candidates(log, records, learner.described, True, False)


def _what_fits(features: Features | None, given: UserInput) -> UserInput:
    assert features is not None
    take_what_fits(features, given)
    return features.plain(features.row)


def _teach(player: Player, timing: int) -> bool:
    """It refuses no round, as `teach` has built this one itself."""
    player.teach(timing)
    return True
