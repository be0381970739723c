"""When feedback is taught to the policy: at once, or in the order of the decisions.

How soon an answer comes often depends on what it says: a sale is reported before a miss, and a
reply before a timeout. A model that learnt in the order of arrival would then be biased. So
`InOrder` holds an answer until each earlier decision has its own, or is overdue. The policy is
still told of it before the next decision, and a guard charges it then.

What it teaches does not depend on the order of the answers that come between two decisions.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from regretless.base import checks
from regretless.base.arrays import Floats, Ints
from regretless.base.containers import UserInput
from regretless.base.errors import InputError
from regretless.base.jit import Prepared, bind, call
from regretless.contracts.abilities import Expires, can
from regretless.games.actions.experts import Experts
from regretless.games.round import EXPIRED, ON_TIME, buffer_of
from regretless.shell import backlog
from regretless.shell.backlog import (
    ANSWERS,
    FRESH,
    HEAD,
    NEXT_KEY,
    NO_ROOM,
    POSITION,
    RECALLED,
    WAITING,
    Backlog,
)
from regretless.shell.decisions import MOST_LISTED, packed_columns, unpacked_column
from regretless.shell.engine import Record
from regretless.shell.lazy_steps import LazySteps
from regretless.shell.problem import Problem
from regretless.shell.steps import FINE, DecisionEngine, DecisionSteps
from regretless.shell.transaction import Rewind, Transaction

# A new backlog is twice as large as the last, up to this size, so that it seldom needs replacing.
_ROOMY_BYTES = 1 << 20
_SavedRows = tuple[list[int], np.ndarray, Floats, Ints]  # keys, rounds' bytes, losses and timings


class Delivery(Protocol):
    """Keys number the decisions from 1, in the order in which they were made."""

    @property
    def answers_held(self) -> int:
        """How many answers have been accepted and not yet taught."""

    def is_turn_of(self, keys: Sequence[int]) -> bool:
        """Whether the answers to these rising keys are to be taught now."""

    def accept(self, keys: list[int], losses: Floats, taught: bool) -> None:
        """Close these decisions, whose rows of losses were `taught`, or else are to be held."""

    def give_up(self, keys: list[int]) -> None:
        """Close these decisions, which will have no answer."""

    def catch_up(self) -> None:
        """Teach the answers whose turn has come. Ctrl-C does not leave that half done."""

    def look_ahead(self, look: Callable[[], Floats]) -> Floats:
        """What `look` would return after `catch_up`. Nothing changes."""

    def mark(self) -> Rewind: ...

    def describe(self) -> Record | None: ...

    def restore(self, described: UserInput) -> None: ...


class Immediate:
    """Teaches each answer as it comes, and so has no state."""

    answers_held = 0

    def __init__(self, engine: DecisionEngine) -> None:
        self._opened, policy = engine.open_rounds, engine.player.policy
        self._expire = policy.expire if can(policy, Expires) else None

    def is_turn_of(self, keys: Sequence[int]) -> bool:
        return True

    def accept(self, keys: list[int], losses: Floats, taught: bool) -> None:
        self._opened.close(keys)

    def give_up(self, keys: list[int]) -> None:
        if self._expire is not None:
            for key in keys:
                self._opened.recall(key)
                self._expire(self._opened.round)
        self._opened.close(keys)

    def catch_up(self) -> None:
        pass

    def look_ahead(self, look: Callable[[], Floats]) -> Floats:
        return look()

    def mark(self) -> Rewind:
        return lambda: None

    def describe(self) -> None:
        return None

    def restore(self, described: UserInput) -> None:
        pass


class _BacklogSteps(LazySteps):
    """A backlog with its compiled steps. `kernels` gives the player and its checks."""

    def __init__(
        self, log: Backlog, kernels: Callable[[], tuple[Prepared, Prepared]], brief: bool
    ) -> None:
        super().__init__()
        self.log, quick = log, functools.partial(bind, brief=brief)
        self.hold = self.later("hold", lambda: quick(backlog.hold, *kernels(), log, like=(0, 0)))
        self.release = self.later("release", lambda: quick(backlog.release, kernels()[0], log))
        rows = log.keys, log.rounds, log.losses, log.keys
        self.append = self.later("append", lambda: bind(backlog.append_rows, log, like=rows))


class InOrder:
    """Holds each answer until its turn. `Learner.update` itself teaches one whose turn is now."""

    def __init__(self, problem: Problem, engine: DecisionEngine, steps: DecisionSteps) -> None:
        self._engine, self._opened = engine, engine.open_rounds
        self._losses_seen, self._brief = problem.losses_seen, isinstance(problem.actions, Experts)
        self._most_losses = problem.losses_seen or problem.actions.max_size
        player, self._has_user_code = engine.player, engine.has_user_code
        self._decision, self._gains = buffer_of(player.decision), problem.limits.gains
        # They are looked over once, when the first answer is held, and serve every backlog.
        self._kernels = functools.cache(lambda: (Prepared(player), Prepared(steps.checks)))
        self._use(self._empty(np.array([1, 0, 0, 0]), 0, 0))

    def _empty(self, position: Ints, rows: int, keys: int) -> Backlog:
        shape = self._decision, self._most_losses
        return backlog.empty_backlog(position, rows, keys, *shape, self._gains)

    def _use(self, log: Backlog) -> None:
        #: `counts` is the backlog's, as a memoryview, which is far quicker to index than an array.
        self._steps, self.counts = _BacklogSteps(log, self._kernels, self._brief), log.counts.data

    @property
    def log(self) -> Backlog:
        return self._steps.log

    def take_over(self, old: "InOrder") -> None:
        """Go on with the backlog of `old`, whose rounds have the same layout."""
        self._use(old.log)

    def bind_steps(self) -> None:
        """Compile them all now."""
        self._steps.bind_all()

    @property
    def answers_held(self) -> int:
        return self.counts[ANSWERS]

    def is_turn_of(self, keys: Sequence[int]) -> bool:
        return not self.counts[WAITING] and keys[0] == self.counts[HEAD] == keys[-1] + 1 - len(keys)

    # Holding.

    def hold(self, key: int) -> int:
        """Keep the answer that was read, and close its decision, unless the status is a refusal.

        After Ctrl-C the decision is still open, or its answer is held.
        """
        step, records = self._steps.hold, self._opened.records
        try:
            if status := step(key, self._opened.next_id):
                if status != NO_ROOM:
                    return int(status)
                self._make_room(1)
                return self.hold(key)
            self._engine.departures.add("late")
            del records[key]
        except BaseException:
            if self.log.ends_with(key):
                self._engine.departures.add("late")
                records.pop(key, None)
            raise
        if not records:
            self.catch_up()
        return FINE

    def accept(self, keys: list[int], losses: Floats, taught: bool) -> None:
        if taught:
            self.counts[HEAD] += len(keys)
        else:
            self._engine.departures.add("late")
            rounds = self._opened.rows(keys)
            self._append(keys, rounds, losses, self._sizes(rounds))
        self._opened.close(keys)

    def give_up(self, keys: list[int]) -> None:
        # The policy has already been told that those before the head are missed.
        if ahead := [key for key in keys if key >= self.counts[HEAD]]:
            nothing = np.empty((len(ahead), 0))
            self._append(ahead, self._opened.rows(ahead), nothing, np.full(len(ahead), -1))
        self._opened.close(keys)

    def _sizes(self, rounds: np.ndarray) -> Ints:
        """How many losses answer each of these stored rounds."""
        if self._losses_seen:
            return np.full(len(rounds), self._losses_seen)
        return self._opened.typed(rounds)["size"].flatten()

    def _append(self, keys: list[int], rounds: np.ndarray, losses: Floats, sizes: Ints) -> None:
        if not self._steps.log.has_room(len(keys), max(keys)):
            self._make_room(len(keys))
        self._steps.append(np.array(keys), rounds, np.ascontiguousarray(losses), sizes)
        self.counts[NEXT_KEY] = self._opened.next_id

    def _make_room(self, more: int) -> None:
        """Move the waiting rows to a new backlog. The old one stays as it is, for an undo."""
        old = self._steps.log
        rows, usual = backlog.waiting_rows(old), _ROOMY_BYTES // old.rounds.shape[1]
        room = max(2 * (len(rows) + more), min(2 * len(old.keys), usual))
        span = self._opened.next_id - self.counts[HEAD]
        log = self._empty(old.counts[:POSITION], room, 2 * span + room)
        sizes = np.where(old.timings[rows] == EXPIRED, -1, self._most_losses)
        call(backlog.append_rows, log, old.keys[rows], old.rounds[rows], old.losses[rows], sizes)
        log.counts[FRESH], log.counts[NEXT_KEY] = self.counts[FRESH], self.counts[NEXT_KEY]
        self._use(log)

    # Releasing.

    def catch_up(self) -> None:
        if self.counts[FRESH]:
            self.release()

    def release(self) -> None:
        """`catch_up`, for a caller that knows there to be fresh rows."""
        if self._has_user_code:
            with self._engine.transaction(self.mark(), closing=()):
                self._release()
            return
        # Our own steps cannot fail. To finish after Ctrl-C is then as safe as to undo, and saves a
        # copy of the whole state in each round.
        release = self._steps.release  # which is quicker than to call it as a method
        try:
            if release():
                self._release()
        except BaseException:
            self._release()
            raise

    def _release(self) -> None:
        """It goes on from where an earlier call stopped."""
        while missed := self._steps.release():
            self.counts[RECALLED] = self._opened.recall(missed)

    def look_ahead(self, look: Callable[[], Floats]) -> Floats:
        if not self.counts[FRESH]:
            return look()
        engine = self._engine
        with Transaction(self.mark(), engine.mark_arrays(), engine.resume_policy) as trial:
            self._release()
            found = look()
            trial.rewind()
        return found

    # Undoing and saving.

    def mark(self) -> Rewind:
        steps, counts, saved = self._steps, self.counts, self._steps.log.counts.copy()

        def rewind() -> None:
            steps.log.counts[:] = saved
            self._steps, self.counts = steps, counts

        return rewind

    def describe(self) -> Record:
        log = self._steps.log
        rows = backlog.waiting_rows(log)
        fresh = log.keys[rows[len(rows) - self.counts[FRESH] :]]
        rows = rows[log.keys[rows].argsort()]
        described = {"position": log.counts[:POSITION].tolist(), "fresh": sorted(fresh.tolist())}
        if len(rows) > MOST_LISTED:
            others = {"key": log.keys[rows], "losses": log.losses[rows], "came": log.timings[rows]}
            texts = packed_columns(self._opened.typed(log.rounds[rows]), **others)
            return described | {"held": [], "held_columns": texts}
        sizes = self._sizes(log.rounds[rows]) * (log.timings[rows] != EXPIRED)
        held = [
            [
                int(log.keys[row]),
                self._opened.fields(log.rounds[row].tobytes()),
                log.losses[row, :size].tolist(),
                int(log.timings[row]),
            ]
            for row, size in zip(rows, sizes, strict=True)
        ]
        return described | {"held": held}

    def restore(self, described: UserInput) -> None:
        """The reverse of `describe`."""
        opened, end = self._opened, self._opened.next_id
        position = [checks.whole("a position", n, 0, 2**61) for n in described["position"]]
        texts = described.get("held_columns")
        saved, rounds, losses, timings = (
            self._unpacked(texts) if texts else self._unlisted(described["held"])
        )
        held, expired = {key: row for row, key in enumerate(saved)}, timings == EXPIRED
        for key in (min(held), max(held)) if held else ():
            checks.whole("a key", key, 1, end - 1)
        for timing in {*timings.tolist()}:
            checks.whole("a timing", timing, ON_TIME, EXPIRED)
        # Each key from the head on must be open or held. The first release learnt in any order, so
        # its learners can have gaps. The head then goes past those, and what it skips is overdue.
        head, saved_head = end, checks.whole("a position", position[HEAD], 1, end)
        while head > saved_head and (head - 1 in held or head - 1 in opened.records):
            head -= 1
        position[HEAD] = head
        held = {key: row for key, row in held.items() if key >= head or not expired[row]}
        self._use(self._empty(np.array(position), 0, 0))
        fresh = held.keys() & {*described["fresh"], *(key for key in held if key < head)}
        if keys := sorted(held.keys() - fresh) + sorted(fresh):
            rows = np.array([*map(held.__getitem__, keys)])
            sizes = np.where(expired[rows], -1, self._most_losses)
            self._append(keys, rounds[rows], losses[rows], sizes)
            self.counts[FRESH] = len(fresh)

    def _unlisted(self, held: UserInput) -> _SavedRows:
        rounds = np.empty((len(held), len(self._opened.bytes)), np.uint8)
        losses, timings = np.zeros((len(held), self._most_losses)), np.zeros(len(held), np.int64)
        for n, (_, fields, own, timing) in enumerate(held):
            rounds[n] = np.frombuffer(self._opened.record(fields), np.uint8)
            losses[n, : len(own)], timings[n] = own, checks.whole("a timing", timing, ON_TIME)
        return [checks.whole("a key", key) for key, *_ in held], rounds, losses, timings

    def _unpacked(self, texts: dict[str, str]) -> _SavedRows:
        keys = unpacked_column(texts["key"], np.int64).tolist()
        rounds = self._opened.unpacked_rounds(texts, len(keys)).view(np.uint8)
        losses = unpacked_column(texts["losses"], np.float64).reshape(len(keys), self._most_losses)
        if not np.isfinite(losses).all():
            raise InputError("a held loss is not a finite number")
        timings = unpacked_column(texts["came"], np.int64).reshape(len(keys))
        return keys, rounds.reshape(len(keys), -1), losses, timings
