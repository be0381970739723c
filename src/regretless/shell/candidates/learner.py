"""`CandidateLearner`: the calls of a learner that is offered new candidates in each decision.

Its rounds hold only the chosen candidates, so they are answered as any other learner's are. It has
these parts beside those of a `Learner`. No call but a save, `evaluate` or `learn_from` copies a
large model or its ids, as that would take time in proportion to the catalogue.

| part            | what it owns                                              |
|-----------------|-----------------------------------------------------------|
| `RememberedIds` | each id's slot in the model, and when it was last offered |
| `OpenOffers`    | the open decisions, each with what it was offered         |
| `described`     | the names and categories of the candidates' features      |
| `Drawing`       | the offer at hand, and the steps that draw from it        |
| `Rooms`         | how much the policy was built to hold; frozen             |
"""

import itertools
from abc import abstractmethod
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, NoReturn, cast

import numpy as np

from regretless.base import checks
from regretless.base.arrays import Floats
from regretless.base.containers import UserInput, is_mapping
from regretless.base.errors import InputError
from regretless.contracts.candidates import ChoosesCandidates
from regretless.games.actions.candidates import Candidates
from regretless.games.round import Round
from regretless.shell import batches, inputs, logs
from regretless.shell.backlog import WAITING
from regretless.shell.candidates import logs as candidate_logs
from regretless.shell.candidates import offers
from regretless.shell.candidates.answers import UNLABELLED, in_slate_order, in_slate_orders
from regretless.shell.candidates.drawing import Drawing
from regretless.shell.candidates.ids import Labels, labels_of
from regretless.shell.candidates.offers import PLAIN_IDS
from regretless.shell.candidates.remembered import RememberedIds
from regretless.shell.candidates.rooms import Rooms, enough, regrown
from regretless.shell.candidates.rounds import (
    CandidateBatch,
    CandidateDecision,
    OfferedRound,
    OpenOffers,
)
from regretless.shell.contexts import contexts_for, is_single
from regretless.shell.decisions import Decision
from regretless.shell.engine import Record
from regretless.shell.features import Features
from regretless.shell.learner import Learner
from regretless.shell.preparing import Calls
from regretless.shell.queries import NO_FEATURES
from regretless.shell.recipe import Recipe
from regretless.shell.transaction import ArrayState, Rewind, Transaction

if TYPE_CHECKING:
    import polars

    from regretless.files.logs import Log

_MOST_OFFERED, _MOST_OFFERED_CELLS = 1_000_000, 1 << 26
_FIRST_IDS, _FIRST_OFFERED = 256, 64
_MOST_COPIED = 1 << 21  # bytes of a model, which take about a millisecond to copy and put back


class EncodedContext(NamedTuple):
    """A context that `contexts_for` has already read."""

    row: Floats


class CandidateLearner(Learner):
    """A subclass calls `Learner.__init__` and then `_offer_to`."""

    takes_candidates = True
    basis = "No bound is proved for candidates."

    @abstractmethod
    def _policy_for(self, rooms: Rooms) -> ChoosesCandidates:
        """A new policy. It reads the flags of `features` and of `described` as they change."""

    def _offer_to(self, candidates: Candidates, room: Sequence[int]) -> None:
        """`room` has the first three of the `Rooms`, which are saved in the settings."""
        self.described: Features | None = None
        if candidates.features:
            self.described = Features(candidates.features, candidates.categories, 1, noun="it")
        self.remembered = RememberedIds(limit := candidates.remember)
        self._readers = [each for each in (self.features, self.described) if each]
        context, described, ids = (checks.whole("room", n, 0, max(limit, 1 << 19)) for n in room)
        self._rooms = Rooms(context, described, min(max(ids, _FIRST_IDS), limit), _FIRST_OFFERED)
        self._play(Recipe(self._policy_for(self._rooms), in_order=True, symmetric=False))

    def _new_open_rounds(self, round: Round) -> OpenOffers:
        return OpenOffers(round, self.problem, self.described.count if self.described else 0)

    def _connect(self) -> None:
        super()._connect()
        assert isinstance(self.engine.open_rounds, OpenOffers)
        self.offers = self.engine.open_rounds
        # With more ids than this, the next slate might need more room.
        self._roomy_ids = self._rooms.ids - self.actions.max_size
        if self._rooms.ids == self.remembered.limit:
            self._roomy_ids = self._rooms.ids
        self.drawing = Drawing(self.engine.player, self.remembered, self.described)

    # One decision.

    def choose(
        self,
        available: inputs.Available | None = None,
        source: Hashable | None = None,
        target: Hashable | None = None,
        context: UserInput = None,
        candidates: UserInput = None,
    ) -> CandidateDecision:
        """Choose among `candidates`: a list of ids, a dict from ids to features, or a frame.

        A frame has a column `id`. `context` has the decision's own features, if there are any.
        """
        lock = self.engine.lock
        try:
            lock.acquire()  # as in `Learner.choose`
            if not (available is None and source is None and target is None):
                raise _only_candidates()
            if self._in_order.counts[WAITING]:  # type: ignore[union-attr]
                self.delivery.catch_up()
            opened = self.offers
            decision = CandidateDecision()
            decision._key, decision._layout = opened.next_id, opened.layout
            decision._record = self._decide(candidates, context)
            return decision
        finally:
            try:  # noqa: SIM105
                lock.release()
            except RuntimeError:
                pass

    def _decide(self, candidates: UserInput, context: UserInput) -> OfferedRound:
        """Draw a round and open it. Once it is drawn, Ctrl-C does not keep it from being opened."""
        opened, remembered = self.offers, self.remembered
        if type(candidates) is list and candidates and type(candidates[0]) in PLAIN_IDS:
            ids, rows = tuple(candidates), None
        else:
            ids, rows = offers.listed(candidates, self.described)  # type: ignore[assignment]
        labels, key = labels_of(ids), opened.next_id
        if opened.records:
            opened.check_offer(len(ids))
        known = [*map(Features.extent, self._readers)] if self._readers else ()
        parity = None
        try:
            self.ask(labels, rows, context)
            drawing = self.drawing
            if remembered.journal() is not None:
                remembered.note_times(drawing.offer.keys[: len(ids)])
            parity = drawing.parity[0]
            if drawing.draw(len(ids)):
                drawing.remember_chosen(labels)
            opened.next_id = key + 1
            opened.records[key] = record = drawing.record(ids, labels)
        except BaseException:
            if parity is None or parity == self.drawing.parity[0]:
                for features, extent in zip(self._readers, known, strict=True):
                    features.rewind(extent)
            else:
                self.drawing.remember_chosen(labels)
                opened.next_id = key + 1
                opened.records[key] = self.drawing.record(ids, labels)
            raise
        return record

    def ask(self, labels: Labels, rows: UserInput, context: UserInput, grows: bool = True) -> None:
        """Write an offer and a context for `drawing`, which may then be a new one.

        It may add names and categories. If it `grows`, the model makes room for them, and for the
        ids that may be chosen.
        """
        if len(labels) > self.drawing.room:
            self.make_room(offered=len(labels), grows=False)
        drawing, features, described = self.drawing, self.features, self.described
        drawing.write(labels, rows)
        if features is not None:
            is_read = type(context) is EncodedContext
            drawing.context[:] = context.row if is_read else features.take(context)
        elif context is not None:
            raise InputError(NO_FEATURES)
        if grows and (
            len(self.remembered.ids) > self._roomy_ids
            or (features is not None and len(features.categories) > self._rooms.context)
            or (described is not None and len(described.categories) > self._rooms.described)
        ):
            self.make_room(new_ids=self.actions.max_size)
            self.ask(labels, rows, context, grows=False)

    def make_room(self, new_ids: int = 0, offered: int = 0, grows: bool = True) -> None:
        """Go on with a policy that has room for an offer, and if it `grows` for all that is new."""
        old, limit = self._rooms, self.remembered.limit
        most = min(_MOST_OFFERED, _MOST_OFFERED_CELLS // max(self.drawing.width, 1))
        checks.whole("the number of candidates", offered, 0, most)
        rooms = old._replace(offered=enough(old.offered, offered, most))
        if grows:
            counts = (
                len(each.categories) if each else 0 for each in (self.features, self.described)
            )
            context, described = map(enough, old[:2], counts)
            ids = enough(old.ids, len(self.remembered) + new_ids, limit)
            rooms = Rooms(context, described, ids, rooms.offered)
        if rooms == old:
            return
        with self.transaction(closing=(), plays=False):
            policy = regrown(
                cast(ChoosesCandidates, self.recipe.policy), old, rooms, self._policy_for
            )
            in_order = self._in_order
            self.engine.grow(self.engine.player._replace(policy=policy))
            self.recipe, self._rooms = replace(self.recipe, policy=policy), rooms
            self.settings = self.settings | {"room": [*rooms[:3]]}
            self._connect()
            assert self._in_order is not None and in_order is not None
            self._in_order.take_over(in_order)

    def update(self, losses: inputs.ValuePerChoice, decision: Decision | int | None = None) -> None:
        """Learn a loss for each candidate chosen: in the order of `decision.names`, or by id."""
        if type(losses) in UNLABELLED:
            Learner.update(self, losses, decision)
            return
        with self.lock:
            record = self.offers.offered(self._answers.recall(decision))
            Learner.update(self, in_slate_order(losses, record), decision)

    # Many decisions.

    def transaction(
        self, closing: Collection[int] | None = None, plays: bool = True
    ) -> Transaction:
        marks = [self.remembered.mark(), *self.mark_features()]
        if not plays:  # a draw changes nothing of the player but its random numbers
            marks.append(ArrayState([self.engine.player.random.counter]).mark())
        return super().transaction(closing, plays).including(*marks)

    def choose_many(
        self,
        count: int | None = None,
        available: inputs.Available | None = None,
        source: UserInput = None,
        target: UserInput = None,
        context: UserInput = None,
        candidates: UserInput = None,
    ) -> CandidateBatch:
        """Many decisions. `candidates` is one offer for all, or a list with an offer for each.

        `context` is one for all, or a table with a row for each. `count` is needed only if both
        are for all.
        """
        if not (available is None and source is None and target is None):
            raise _only_candidates()
        with self.lock:
            self.delivery.catch_up()
            opened, first = self.offers, self.offers.next_id
            with self.transaction(closing=(), plays=False):
                records = [self._decide(*each) for each in self.each_of(count, candidates, context)]
                ids = np.arange(first, opened.next_id) + opened.offset
                return CandidateBatch(ids, records, opened.layout)

    def each_of(
        self, count: int | None, candidates: UserInput, context: UserInput
    ) -> Iterator[tuple[UserInput, EncodedContext | None]]:
        """The offer and the context of each of a batch's decisions. Call it in a transaction."""
        if isinstance(candidates, Iterator):
            candidates = [*candidates]
        is_empty = isinstance(candidates, list) and not candidates and not count
        features, for_all = self.features, offers.is_one_offer(candidates) and not is_empty
        if features is None and context is not None:
            raise InputError(NO_FEATURES)
        if count is None and for_all and is_single(context):
            raise InputError(
                "these candidates are one offer for all the decisions, so give their count; or "
                "give a list with a list, dict or frame of candidates for each decision"
            )
        if count is not None:
            count = checks.whole("count", count, least=0)
        if not for_all:
            if count not in (None, given := len(candidates)):
                raise InputError(f"there are candidates for {given:,} decisions, and not {count:,}")
            count = given
        self.offers.check_room(count or 0)
        rows = contexts_for(features, context, count) if features else None
        contexts = [None] * (count or 0) if rows is None else [*map(EncodedContext, rows)]
        return zip(itertools.repeat(candidates) if for_all else candidates, contexts, strict=False)

    def update_many(self, losses: UserInput, decisions: UserInput = None) -> None:
        """As for any learner. A decision's own losses may be given by its candidates' ids."""
        with self.lock:
            opened = self.offers
            keys, losses = batches.keys_and_losses(opened, losses, decisions)
            records = (opened.offered(opened.key_of(opened.id_of(int(key)))) for key in keys)
            self._answers.take_batch(keys, in_slate_orders(losses, records), decisions)

    # The mean play.

    def weights(self, candidates: UserInput = None, context: UserInput = None) -> Floats:
        """Each candidate's probability of being chosen next. With no `context`, all is missing."""
        if context is None and self.features is not None:
            context = EncodedContext(np.full(self.features.count, np.nan))
        with self.lock:
            self._catch_up_if_large()
            return self.weights_of_each([(offers.listed(candidates, self.described), context)])[0]

    def weights_given(self, context: UserInput, candidates: UserInput = None) -> Floats:
        """`weights` for a context, or a row for each of a table's."""
        if self.features is None:
            raise InputError(NO_FEATURES)
        if is_single(context):
            return self.weights(candidates, context)
        with self.lock:
            self._catch_up_if_large()
            with Transaction(self.features.mark()) as trial:
                contexts = map(EncodedContext, contexts_for(self.features, context, None))
                offer = offers.listed(candidates, self.described)
                rows = self.weights_of_each([(offer, each) for each in contexts])
                trial.rewind()
        return np.array(rows)

    def _catch_up_if_large(self) -> None:
        """Teach the answers whose turn has come, as the next `choose` would.

        Otherwise `look_ahead` teaches them and puts the model back, from a copy of every id's slot.
        """
        if self.engine.state_bytes > _MOST_COPIED:
            self.delivery.catch_up()

    def weights_of_each(
        self, queries: Sequence[tuple[offers.OfferParts, UserInput]]
    ) -> list[Floats]:
        """The mean play for each offer and context. Nothing changes. Take `lock` first."""
        self.make_room(offered=max((len(ids) for (ids, _), _ in queries), default=0), grows=False)
        found = []

        def look() -> Floats:
            for (ids, rows), context in queries:
                self.ask(labels_of(ids), rows, context, grows=False)
                self.drawing.look(len(ids))
                found.append(self.drawing.offer.probabilities[: len(ids)].copy())
            return np.zeros(0)

        with Transaction(*self.mark_features()) as trial:
            self.delivery.look_ahead(look)
            trial.rewind()
        return found

    def mark_features(self) -> list[Rewind]:
        """Those of the context, and those of the candidates."""
        return [each.mark() for each in self._readers]

    # Logs.

    def to_log(
        self,
        decisions: UserInput,
        losses: UserInput = None,
        *,
        all_probabilities: bool = False,
        offers: bool = True,
    ) -> "polars.DataFrame":
        """As for any learner, with the features of each candidate chosen.

        The column `candidates` has each decision's whole offer as JSON, which `evaluate` needs.
        `offers=False` leaves it out. `all_probabilities` adds a JSON list of their probabilities.
        """
        with self.lock:
            if not isinstance(decisions, CandidateBatch):
                decisions = [*decisions] if np.iterable(decisions) else [decisions]
            ids, rounds = self.offers.rounds_of(decisions, exact=True)
            records = self.offers.offers_of(decisions)
            if losses is not None:
                if len(ids) == 1 and is_mapping(losses) and int(ids[0]) not in losses:
                    losses = [losses]  # one decision's, by its candidates' ids
                losses = in_slate_orders(batches.in_order_of(ids.tolist(), losses), records)
            parts = self.problem, None, self._answers, self.features
            log = logs.log_of(*parts, ids, rounds, losses, False)
            return candidate_logs.with_candidates(
                log, records, self.described, offers, all_probabilities
            )

    def _learn_from(self, log: "Log") -> None:
        texts, codes = candidate_logs.logged_ids(log)
        rows, log = candidate_logs.chosen_features(log, self.described, self.features)
        found = logs.decisions_in(log, self.problem, codes)
        contexts = np.empty((len(log), 0))
        if self.features is not None:
            contexts = contexts_for(self.features, log, len(log))
        self.delivery.catch_up()
        chosen = [texts[code] for code in found.actions.tolist()]
        self.observe(
            chosen, rows[found.order], found.losses, found.edges, contexts[found.first_rows]
        )

    def observe(
        self, chosen: list[str], rows: Floats, losses: Floats, edges: np.ndarray, contexts: Floats
    ) -> None:
        """Learn from decisions made elsewhere, which are laid out as in `LoggedDecisions`."""
        self.make_room(new_ids=len({*chosen}.difference(self.remembered.keys)))
        keys = np.array([*map(self.remembered.offer_again, chosen)], np.float64)
        self.drawing.observe_all(np.column_stack([keys, rows]), losses, edges, contexts)

    # What only fixed choices have.

    def add(self, name: UserInput = None) -> NoReturn:
        raise InputError("a new candidate needs no add(): just offer it in choose(candidates=...)")

    def remove(self, choice: Hashable) -> NoReturn:
        raise InputError("a candidate needs no remove(): leave it out of choose(candidates=...)")

    def check_replayable(self) -> NoReturn:
        raise InputError("a table has no candidates; to test this learner on a log, use evaluate")

    def __repr__(self) -> str:
        return (
            f"<{self.name}: {self.actions.max_size} of the candidates, "
            f"{len(self.remembered):,} ids remembered, {self.rounds:,} rounds played>"
        )

    # For `prepare`, and saved state.

    def _bind_steps(self) -> None:
        self.steps.bind_only("learn", "learn_many", "preview")
        self.drawing.bind_steps()
        if self._in_order is not None:
            self._in_order.bind_steps()

    def _rehearsal(self) -> Calls:
        def read(features: Features) -> None:
            features.take(np.full(features.count, np.nan))
            features.check(features.row[None], str)

        return [lambda: [*map(read, self._readers)], lambda: self.make_room(self._rooms.ids + 1)]

    def _record(self) -> Record:
        described = self.described and self.described.describe()
        return super()._record() | {
            "remembered": self.remembered.describe(),
            "described": described,
        }

    def _take_record(self, record: Record) -> None:
        self.remembered.restore(record["remembered"], self._rooms.ids)
        if self.described is not None:
            self.described.restore(record["described"])
        super()._take_record(record)


def _only_candidates() -> InputError:
    return InputError(
        "this learner takes its choices as candidates=, and has no available= or trip"
    )
