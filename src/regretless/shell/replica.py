"""A worker's copy of a learner that several processes share.

A replica keeps no open decisions. To draw one changes nothing in it, and gives plain data. Every
replica, the one that drew it too, is later told of that decision and of its answer, in one order.
So all replicas stay alike.

A stored round is a header, and then the bytes of its fields. The header has the version of saved
state that wrote it, and the length of each field. The context is stored apart, as JSON with the
categories by name, since a category has no code until a decision with it has its place in order.
"""

import math
import struct
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import msgspec
import numpy as np

from regretless.base.arrays import Floats, Ints, cells_of
from regretless.base.containers import UserInput
from regretless.base.errors import InputError
from regretless.base.numerics import copy
from regretless.files.state import VERSION
from regretless.games.actions.experts import Experts
from regretless.games.round import ARRIVED, ON_TIME, OVERDUE, Round, buffer_of
from regretless.shell import inputs, logs, parts
from regretless.shell.backlog import FEWEST
from regretless.shell.decisions import Batch, Decision
from regretless.shell.learner import Learner
from regretless.shell.player import Player
from regretless.shell.promptness import Promptness

if TYPE_CHECKING:
    import polars

    from regretless.shell.features import Features

_HEADER = struct.Struct(f"<{1 + len(Round._fields)}I")
_MOST_ARMS_IN_LOG = 100  # with a column of probabilities each
_ENTER = -1  # in place of a timing: the decision has just been made
_OUT_OF_REACH = 1e100  # a variance of the evidence, against which no load is significant
_decode, _encode = msgspec.json.decode, msgspec.json.encode


class PlainDecision(NamedTuple):
    """A decision as it is stored. The first two are only for people who read the table."""

    action: str
    probability: str
    query: str | None
    round: bytes


def check_shareable(learner: object) -> None:
    if not (isinstance(learner, Learner) and learner.recipe.in_order):
        raise InputError('Shared takes a learner from auto, with feedback="bandit" or "semi"')
    if learner.horizon:
        raise InputError("a shared learner has no last round, so make it with no horizon")
    if learner.open_decisions:
        raise InputError("the learner has open decisions: answer or expire() them first")


class Replica:
    """After any error but an `InputError` from a caller's own input, make a new one."""

    def __init__(self, learner: Learner, id_offset: int) -> None:
        self.learner, self._id_offset = learner, id_offset
        self.promptness = Promptness()
        learner.delivery.catch_up()
        learner.reseed(None)
        self._fit()

    def _fit(self) -> None:
        """Take hold of the learner's arrays, which are new each time that it has grown."""
        learner, engine = self.learner, self.learner.engine
        self._player = player = engine.player
        self._opened, round = engine.open_rounds, player.decision
        self._bytes, self._seen = self._opened.bytes, cells_of(player.seen)
        self._layout = self._opened.layout._replace(offset=self._id_offset)
        lengths = [0 if field is round.context else len(field) for field in round]
        self._header = _HEADER.pack(VERSION, *lengths)
        self._start = self._opened.dtype.fields["context"][1]  # type: ignore[index]
        self._stop = self._start + round.context.nbytes
        self._blank = bytes(round.context.nbytes)
        # A draw counts itself as open in these, and changes no other state but the random numbers.
        counting = player.policy.guard, player.policy.proposer.traffic  # type: ignore[attr-defined]
        traffic = counting[1]
        traffic.lateness.telling[0] = 1.0  # each answer waits its turn, as a miss comes last
        self._evidence_of_load = traffic.load.evidence
        self._silent, self._count_silent = traffic.silence.silent, engine.bind(_count_silent)
        arrays = [array for kernel in counting for array in parts.state_arrays(kernel)]
        self._counts = [array.reshape(-1).view(np.uint8).data for array in arrays]
        raw, on_arms = buffer_of(round), isinstance(learner.actions, Experts)
        self._tell = engine.bind(_tell, raw, raw.copy(), on_arms, like=(0,))

    def _refit(self) -> None:
        if self.learner.engine.player is not self._player:
            self._fit()

    @property
    def round_size(self) -> int:
        """In bytes."""
        return len(self._bytes)

    # Drawing.

    def draw(self, choose: Callable[[Learner], Decision | Batch]) -> list[PlainDecision]:
        """Make decisions with `choose`, and leave the learner as it was."""
        learner, first = self.learner, self._opened.next_id
        counts = [*map(memoryview.tobytes, self._counts)]
        known = learner.features and learner.features.extent()
        self._player.decision.repeats[0] = 0  # as the last round that was read may have left it
        choose(learner)
        self._refit()
        drawn = [self._plain(record, key > first) for key, record in self._opened.records.items()]
        self._opened.records.clear()
        self._opened.next_id = first
        for view, before in zip(self._counts, counts, strict=True):
            view[:] = before
        if learner.features and known:
            learner.features.rewind(known)
        return drawn

    def _plain(self, record: bytes, repeats: bool) -> PlainDecision:
        """`repeats` says that it follows another in a batch."""
        round, features = self._player.decision, self.learner.features
        self._bytes[:] = record
        round.repeats[0] = repeats
        action = round.action[: self._opened.size[0]].tolist()
        names = [_label(self._layout.labels[i]) for i in action]
        return PlainDecision(
            self._text(names),
            self._text([round.weights.item(i) for i in action]),
            None if features is None else _encode(features.plain(round.context)).decode(),
            b"".join((self._header, self._bytes[: self._start], self._bytes[self._stop :])),
        )

    def _text(self, values: list[UserInput]) -> str:
        """JSON, with no list around the value of a single arm."""
        return _encode(values[0] if self.learner.problem.plays_one else values).decode()

    # Reading what is stored.

    def is_current(self, round: bytes) -> bool:
        """Whether this round was drawn by a learner with the same choices as this one."""
        return round.startswith(self._header)

    def _record(self, round: bytes) -> bytes:
        """A stored round as this learner would hold it, but with no context."""
        if not round.startswith(self._header):
            return self._resized(round)
        cut = _HEADER.size + self._start
        return b"".join((round[_HEADER.size : cut], self._blank, round[cut:]))

    def _resized(self, round: bytes) -> bytes:
        """Choices that have been added since the round was drawn were not available in it."""
        version, *lengths = _HEADER.unpack_from(round)
        if version > VERSION:
            raise InputError("a newer release has made decisions: upgrade to a newer regretless")
        record, at = np.zeros(1, self._opened.dtype), _HEADER.size
        for name, length in zip(Round._fields, lengths, strict=True):
            field = np.frombuffer(round, record[name].dtype, length, at)
            record[name][0, :length], at = field, at + field.nbytes
        record["restricted"] = not record["available"].all()
        return record.tobytes()

    def decision(self, number: int, round: bytes) -> Decision:
        decision = Decision()
        decision._key, decision._layout = number, self._layout
        self._bytes[:] = decision._record = self._record(round)
        decision.action = self._player.decision.action[: self._opened.size[0]].copy()
        return decision

    def batch(self, numbers: Sequence[int], rounds: Sequence[bytes]) -> Batch:
        ids = np.array(numbers, np.int64) + self._id_offset
        return Batch(ids, self._rounds(rounds), self._layout)

    def _rounds(self, rounds: Sequence[bytes]) -> np.ndarray:
        return np.frombuffer(b"".join(map(self._record, rounds)), self._opened.dtype)

    # Answers, as the caller gives them. Each is stored as JSON.

    def plain_answer(self, losses: UserInput) -> str | None:
        """A number that is a right answer to any decision, or else None."""
        limits = self.learner.limits
        plain = type(losses) in (float, int, bool) and self.learner.problem.plays_one
        return repr(float(losses)) if plain and limits.low <= losses <= limits.high else None

    def answer(self, losses: UserInput, round: bytes, place: str) -> str:
        """Check what `update` was given for this decision, which messages call `place`."""
        problem, limits = self.learner.problem, self.learner.limits
        self._bytes[:] = self._record(round)
        size, seen = self._opened.size[0], self._player.seen
        count = problem.losses_seen or size
        reader = inputs.RowReader(seen, problem.actions, self._player.decision)
        reader.take(losses, count, self.learner.names)
        values = seen[:count].tolist()
        for value in () if problem.sees_totals else values:
            if not limits.low <= value <= limits.high:
                raise InputError(f"{place}: {limits.complaint(value)}")
        if problem.sees_totals or limits.per_action:
            limits.check_sum(place, sum(values), size)
        return _encode(values[0] if problem.losses_seen else values).decode()

    def answers(self, losses: UserInput, rounds: Sequence[bytes], ids: Sequence[int]) -> list[str]:
        """The same, for what `update_many` was given."""
        learner, records = self.learner, self._rounds(rounds)
        raw = records.view(np.uint8).reshape(len(records), -1)
        matrix = learner._answers.read_batch(raw, losses, np.arange(len(raw)), learner.names)
        counts = [learner.problem.losses_seen or size for size in records["size"][:, 0].tolist()]
        return [
            self.answer(row[:count], round, f"decision {id}")
            for row, count, round, id in zip(matrix, counts, rounds, ids, strict=True)
        ]

    def outcome(self, given: UserInput) -> str:
        """One number that stands for each loss of any decision."""
        value, limits = inputs.outcome_of(given), self.learner.limits
        if self.learner.problem.sees_totals:
            limits.check_sum("outcome", value, limits.actions.max_size)
        elif not limits.low <= value <= limits.high:
            raise InputError(f"outcome: {limits.complaint(value)}")
        return repr(value)

    # Learning.

    def enter(self, query: str | None, round: bytes) -> None:
        """Count a decision as open."""
        self.teach(query, round, None, _ENTER)

    def teach(
        self, query: str | None, round: bytes, answer: str | None, timing: int, sent: bool = True
    ) -> None:
        """Tell the policy of a decision, with one of the timings in `games/round.py`.

        `sent` is false if the `answer` only stands in for one that never came.
        """
        if query is None:
            self._bytes[:] = self._record(round)
        else:
            context = self._context(query)
            self._bytes[:] = self._record(round)
            self._player.decision.context[:] = context
        if answer is not None:
            self._write_losses(_decode(answer))
        if not self.promptness.is_shown:
            self._count(timing, sent)
        if not self._tell(timing):
            raise InputError("a decision's action does not fit")

    def _count(self, timing: int, sent: bool) -> None:
        """Until answers prove prompt, the tests of silence and of load are off.

        Both go by answers as they arrive. Clicks arrive first, and so from the latest decisions,
        which in uneven traffic would pass for an effect of load.
        """
        round = self._player.decision
        if sent and timing in (_ENTER, ON_TIME, ARRIVED, OVERDUE):
            self.promptness.count(round.action[: round.size[0]].tolist(), timing != _ENTER)
        round.repeats[0] = timing == _ENTER  # as in a batch, where no answer is due between two
        self._evidence_of_load[:] = 0.0, 0.0 if self.promptness.is_shown else _OUT_OF_REACH

    def is_silent(self, round: bytes) -> bool:
        """Whether a decision has a choice that has stopped answering, while others answer.

        The test of silence starts only once some answers have had their turn. So where answers are
        prompt, no decision may hold up the first few.
        """
        if self.promptness.is_shown and self.learner.rounds < FEWEST:
            return True
        if not self._count_silent():
            return False
        self._bytes[:] = self._record(round)
        return bool(self._silent[self._player.decision.action[: self._opened.size[0]]].any())

    def _write_losses(self, given: float | list[float]) -> None:
        problem, size = self.learner.problem, self._opened.size[0]
        if isinstance(given, list):
            self._player.seen[:size] = problem.limits.to_loss(np.array(given, np.float64))
        elif problem.losses_seen:
            self._seen[0] = problem.limits.to_loss(float(given), size)
        else:
            self._player.seen[:size] = problem.limits.to_loss(float(given))

    def _context(self, query: str) -> Floats:
        """A stored context as numbers. The model grows to hold any new categories."""
        features, context = self.learner.features, _decode(query)
        assert features is not None
        try:
            features.take(context)
        except InputError:
            take_what_fits(features, context)
        row = features.row
        self.learner._make_room(features)
        self._refit()
        return row

    # Choices that come and go.

    def try_change(self, change: Callable[[Learner], int | None]) -> tuple[str, int | None]:
        """What a call of `add` or `remove` would change, as JSON, and what it would return."""
        learner, count = self.learner, self.learner.actions.dimension
        with learner.transaction(closing=()) as trial:
            result = change(learner)
            added = [None] * (learner.actions.dimension - count)
            removed = np.flatnonzero(~learner.present).tolist()
            plain = {"add": learner.names[count:] if learner.names else added, "removed": removed}
            trial.rewind()
        return _encode(plain).decode(), result

    def change(self, change: str) -> None:
        """Apply what `try_change` gave. An empty object changes nothing."""
        if plain := _decode(change):
            learner = self.learner
            for name in plain["add"]:
                learner.add(name)
            learner._queries.set_removed(plain["removed"])
            self._refit()

    # The log.

    def log(
        self,
        numbers: Sequence[int],
        queries: Sequence[str | None],
        rounds: Sequence[bytes],
        answers: Sequence[str | None],
    ) -> "polars.DataFrame":
        """These decisions as `to_log` gives them. The replica must have been told of each."""
        problem, features = self.learner.problem, self.learner.features
        records = self._rounds(rounds)
        row, place = np.nonzero(np.arange(problem.actions.max_size) < records["size"])
        seen = np.full((len(records), problem.losses_seen or problem.actions.max_size), np.nan)
        for losses, answer in zip(seen, answers, strict=True):
            if answer is not None:
                given = _decode(answer)
                losses[: len(given) if isinstance(given, list) else None] = given
        actions: Ints = records["action"][row, place]
        few_arms = problem.plays_one and problem.actions.dimension <= _MOST_ARMS_IN_LOG
        contexts = np.empty((len(records), problem.features))
        for context, query in zip(contexts if features else (), queries, strict=False):
            context[:] = self._context(query or "{}")
        return logs.log_frame(
            np.array(numbers, np.int64)[row] + self._id_offset,
            actions,
            records["weights"][row, actions],
            names=self.learner.names,
            outcomes=(problem.limits.noun, seen[row, place * (not problem.losses_seen)]),
            all_probabilities=records["weights"][row] if few_arms else None,
            features=features.columns(contexts[row]) if features else None,
        )


def _label(label: Hashable) -> str | int:
    return label if type(label) is int else str(label)


def take_what_fits(features: "Features", context: dict[str, UserInput] | list[UserInput]) -> None:
    """If two workers at once gave a new feature a number and a text, the text is missing."""
    row = np.full(features.count, math.nan)
    for label, value in context.items() if isinstance(context, dict) else enumerate(context):
        try:
            j = label if isinstance(label, int) else features.place(label)
            row[j] = features.encode(j, value)
        except InputError:
            continue
    features.row[:] = row


def _count_silent(player: Player) -> int:
    """Compiled. It also marks them."""
    return player.policy.proposer.traffic.silence.find()  # type: ignore[attr-defined]


def _tell(player: Player, raw: np.ndarray, spare: np.ndarray, on_arms: bool, timing: int) -> bool:
    """Compiled. `raw` is the bytes of `player.decision`, which is refused if it is out of range."""
    round, policy = player.decision, player.policy
    if not 0 <= round.size[0] <= len(round.action):
        return False
    for i in round.action[: round.size[0]]:
        if not 0 <= i < len(round.weights):
            return False
    if timing != _ENTER:
        player.teach(timing)
        return True
    notes = round.ticket[policy.start :]  # type: ignore[attr-defined]
    if on_arms:  # for the guard's scratch, and not for its weights
        copy(raw, spare)
        policy.guard.correct(round, notes, player.random)  # type: ignore[attr-defined]
        copy(spare, raw)
    policy.guard.enter(round, notes)  # type: ignore[attr-defined]
    policy.opened(round)  # type: ignore[attr-defined]
    return True
