"""`Learner`: the public calls, which pass their work to the parts in `learner_base.py`."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Unpack

import numpy as np

from regretless.base import checks
from regretless.base.arrays import Floats
from regretless.base.containers import UserInput, shape_of
from regretless.base.errors import InputError
from regretless.contracts.abilities import Grows, LearnsFromLogs, can
from regretless.games.actions.experts import Experts
from regretless.shell import batches, inputs, logs
from regretless.shell.backlog import FRESH, HEAD, WAITING
from regretless.shell.decisions import Batch, Decision
from regretless.shell.learner_base import LearnerBase
from regretless.shell.learner_base import Range as Range
from regretless.shell.newcomers import cannot_grow, with_newcomer
from regretless.shell.preparing import Calls
from regretless.shell.queries import NO_CANDIDATES, NO_FEATURES
from regretless.shell.steps import FINE, LATE

if TYPE_CHECKING:
    import polars

    from regretless.files.logs import Log, LogColumns
    from regretless.shell.features import Features

UNIT_RANGE = (0.0, 1.0)
_WHOLE = slice(None)  # quicker as a global than if made in each call


def range_needed(
    loss_range: Range | None, feedback: str, rate: float | None, horizon: int | None, adversary: str
) -> Range | None:
    """With full information and only a rate, no range is needed, and no bound is claimed."""
    untuned = feedback == "full" and rate is not None and horizon is None and adversary == "linf"
    return UNIT_RANGE if loss_range is None and not untuned else loss_range


class Learner(LearnerBase):
    """Makes decisions, and learns from their losses. A refused call changes nothing.

    A call that Ctrl-C stops has either changed nothing, or done all its work.

    A subclass calls `super().__init__`, and then `_start` with a rule or `_play` with a policy.
    It states its theorem in `_bound` and `basis`, unless its policy has a guard to do that.
    """

    # One round. For speed, these three spell out their locking and their commonest case, and copy
    # no state. A compiled step is never cut short, so after Ctrl-C they ask whether it has run, and
    # if so finish the call. A step flips `steps.parity`, which is how they tell. The lock is taken
    # within the `try`, as Ctrl-C can come just after.

    def weights(self) -> Floats:
        """The mean play: each coordinate's probability of being chosen next."""
        lock = self.engine.lock
        try:
            lock.acquire()
            coming, queries = self._coming, self._queries
            if coming is not None and not self.engine.open_rounds.records and queries.optional:
                return coming.copy()
            return self.delivery.look_ahead(queries.weights)
        finally:
            try:  # noqa: SIM105
                lock.release()
            except RuntimeError:  # Ctrl-C came while it waited for the lock
                pass

    def choose(
        self,
        available: inputs.Available | None = None,
        source: Hashable | None = None,
        target: Hashable | None = None,
        context: UserInput = None,
        candidates: UserInput = None,
    ) -> Decision:
        """Draw an action. `available` limits it to some coordinates: indices, names or a mask.

        `source` and `target` are the ends of a trip, on a network that has no fixed ones.
        `context` has the features, in order or by name, if the learner was given any.
        `candidates` are the choices of a learner that was given `Candidates`.
        """
        if candidates is not None:
            raise InputError(NO_CANDIDATES)
        lock = self.engine.lock
        try:
            lock.acquire()
            opened, steps, in_order = self.engine.open_rounds, self.steps, self._in_order
            if len(opened.records) >= opened.limit:
                raise opened.overflow()
            if in_order is not None:
                if self.problem.horizon is not None and in_order.counts[WAITING]:
                    self._answers.check_horizon()  # a step does not count held answers
                if in_order.counts[FRESH]:
                    in_order.release()
            key = opened.next_id
            if (
                available is None
                and source is None
                and target is None
                and context is None
                and self._queries.optional
            ):
                step, parity = steps.choose, steps.parity[0]
                try:
                    if step():
                        raise self.past_horizon()
                    opened.next_id = key + 1
                    opened.records[key] = record = opened.bytes.tobytes()
                except BaseException:
                    if steps.parity[0] != parity:
                        opened.store_as(key)
                    raise
            else:
                if self.problem.horizon:
                    self._answers.check_horizon()
                record = self._queries.choose(available, source, target, context)
                if not record and self.features:  # the model has no room for a new category
                    with self.transaction(closing=()):
                        self.features.take(context)
                        self._make_room(self.features)
                        record = self._queries.choose(available, source, target, context)
                    opened = self.engine.open_rounds
            decision = Decision()
            decision._key, decision._record, decision._layout = key, record, opened.layout
            if self._one_action is None:
                decision.action = opened.round.action[: opened.size[0]].copy()
            else:
                decision.action = self._one_action.copy()
            return decision
        finally:
            try:  # noqa: SIM105
                lock.release()
            except RuntimeError:  # as in `weights`
                pass

    def update(self, losses: inputs.ValuePerChoice, decision: Decision | int | None = None) -> None:
        """Learn from one round. A refused update changes nothing.

        `losses` has every loss (full information), one for each coordinate of the decision's
        action (semi-bandit), or their sum (bandit). With full information and no decision, it
        answers the oldest open one, if any.
        """
        lock = self.engine.lock
        try:
            lock.acquire()
            opened, steps, answers = self.engine.open_rounds, self.steps, self._answers
            records = opened.records
            if (
                isinstance(decision, Decision)
                and records.get(key := decision._key) is decision._record
            ):
                opened.bytes[_WHOLE], step = decision._record, steps.learn
            elif decision is not None:
                opened.bytes[_WHOLE], step = records[key := opened.key_of(decision)], steps.learn
            elif not records and answers.full:
                key, step = 0, steps.advance  # the coming round, which was never opened
            else:
                key, step = answers.recall(None), steps.learn
            names = None
            if type(losses) is float and answers.takes_float:
                answers.cells[0] = losses
            elif (place := answers.places.get(type(losses))) is not None:
                try:  # a view takes only a number that fits, or float64 of the right shape
                    answers.cells[place] = losses  # type: ignore[index, assignment]
                except (ValueError, TypeError):
                    answers.read(losses)
            else:
                names = answers.read(losses)
            if not key and names is None:  # there is nothing to close or to note
                if status := step():
                    raise answers.refusal(status)
                return
            if (in_order := self._in_order) is not None:
                counts = in_order.counts
                if key != counts[HEAD] or counts[WAITING]:
                    if status := in_order.hold(key):
                        raise answers.refusal(status)
                    return
            parity = steps.parity[0]
            try:
                if (status := step()) or names is not None:
                    if status > FINE:
                        raise answers.refusal(status)
                    answers.close(key, names, late=status == LATE)
                else:
                    if in_order is not None:
                        counts[HEAD] = key + 1
                    del records[key]
            except BaseException:
                if steps.parity[0] != parity:
                    late = key > 0 and opened.round.learnt[0] < self.engine.rounds - 1
                    answers.close(key, names, late)
                raise
        finally:
            try:  # noqa: SIM105
                lock.release()
            except RuntimeError:  # as in `weights`
                pass

    # Many rounds. Each of these is one transaction.

    def choose_many(
        self,
        count: int | None = None,
        available: inputs.Available | None = None,
        source: UserInput = None,
        target: UserInput = None,
        context: UserInput = None,
        candidates: UserInput = None,
    ) -> Batch:
        """`count` draws, as calls of `choose` would make them if none were found overdue.

        `source` and `target` are each one node, or a list with a node for each trip. `context`
        is one for all, or a table with a row for each, which needs no `count`.
        """
        if candidates is not None:
            raise InputError(NO_CANDIDATES)
        if count is not None or context is None:
            count = checks.whole("count", count, least=0)
        with self.lock, self.transaction(closing=()):
            self.engine.open_rounds.check_room(count or 0)  # before contexts are made for them
            contexts = self.contexts_of(context, count)
            flags = self._queries.open_choices(available)
            self.engine.open_rounds.check_room(len(contexts))
            self._answers.check_horizon(len(contexts))
            self.delivery.catch_up()
            return self._queries.choose_many(contexts, flags, source, target)

    def update_many(self, losses: UserInput, decisions: UserInput = None) -> None:
        """Learn from many rounds, or refuse them all. Their order makes no difference.

        `decisions` is a batch, or any list of open decisions or ids. `losses` has, for each, what
        `update` takes. A dict or a Series of losses by id needs no `decisions`.
        """
        with self.lock:
            keys, losses = batches.keys_and_losses(self.engine.open_rounds, losses, decisions)
            self._answers.take_batch(keys, losses, decisions)

    def expire(
        self, decision: UserInput = None, *, keep: int = 0, outcome: float | None = None
    ) -> int:
        """Close one open decision, or all but the newest `keep`. Returns how many.

        With an `outcome` they are answered, as by `update`: it stands for each of their losses.
        """
        with self.lock:
            opened = self.engine.open_rounds
            keys = opened.all_but_newest(keep) if decision is None else [opened.key_of(decision)]
            outcome = None if outcome is None else inputs.outcome_of(outcome)
            # `update` is far quicker than a batch of one. But if it closes the last open decision,
            # it goes on to teach the held answers, and Ctrl-C could come between the two.
            if (
                outcome is not None
                and len(keys) == 1 == self.problem.losses_seen
                and (len(opened.records) > 1 or self.delivery.is_turn_of(keys))
            ):
                self.update(outcome, opened.id_of(keys[0]))
            else:
                self._answers.expire(keys, outcome)
            return len(keys)

    # Features and logs.

    def weights_given(self, context: UserInput) -> Floats:
        """The mean play for a context, or a row for each of a table's. Nothing changes."""
        with self.lock:
            return self._queries.weights_given(context, self.delivery)

    def contexts_of(self, given: UserInput, count: int | None = None) -> Floats:
        """Contexts as rounds hold them. With a `count`, a single one stands for that many.

        The model grows to hold any new categories, so call it within a transaction.
        """
        if self.features is None:
            if given is not None:
                raise InputError(NO_FEATURES)
            return np.empty((count or 0, 0))
        from regretless.shell.contexts import contexts_for

        rows = contexts_for(self.features, given, count)
        self._make_room(self.features)
        return rows

    def _make_room(self, features: "Features") -> None:
        if (room := features.room_needed()) != features.room:
            self._grow({"room": room})

    def to_log(
        self, decisions: UserInput, losses: UserInput = None, *, all_probabilities: bool = False
    ) -> "polars.DataFrame":
        """A table of decisions, with `id`, `action`, `probability`, the loss and the features.

        `decisions` is a batch, or a list of decisions or of open ones' ids. `losses` is what
        `update_many` would take for them, with None or NaN for no answer. An action of several
        coordinates has a row for each. `all_probabilities` adds `probability_NAME` for each arm.
        """
        if self.feedback == "full":
            raise InputError("a log is for semi or bandit feedback; full feedback is a whole table")
        with self.lock:
            opened = self.engine.open_rounds
            ids, rounds = opened.rounds_of(decisions, self.recipe.exact_probabilities)
            parts = self.problem, self.names, self._answers, self.features
            return logs.log_of(*parts, ids, rounds, losses, all_probabilities)

    def learn_from(self, log: UserInput, **columns: "Unpack[LogColumns]") -> None:
        """Learn from decisions that were made elsewhere, or refuse them all.

        `log` is a table as `to_log` writes it, or a file's path. `action=`, `loss=`, `gain=` and
        `probability=` name its columns, if it has others. `rounds` and `bound` are about the
        learner's own decisions, and do not change.

        A row that `to_log` made counts once, however often it is given. One with no outcome is
        set aside.
        """
        from regretless.files.logs import read_log

        if not can(self.recipe.policy, LearnsFromLogs) or self.feedback == "full":
            raise InputError("learn_from is for auto with semi or bandit feedback")
        if shape_of(log) is not None and not len(log):  # as a service's log is at first
            return
        table = read_log(log, **columns)
        with self.lock, self.transaction(closing=()):
            if not len(table := logs.unlearnt(table, self.problem, self._learnt)):
                return
            self._learnt = self._learnt.including(table.own_ids[table.own_ids > 0])
            self._learn_from(table)

    def _learn_from(self, log: "Log") -> None:
        found = logs.decisions_in(
            log, self.problem, log.actions(self.actions.dimension, self.names)
        )
        contexts = self.contexts_of(self.features and log, len(log))[found.first_rows]
        self.delivery.catch_up()
        self.engine.bind(logs.observe_all, found.actions, found.losses, found.edges, contexts)()

    # Choices that come and go.

    def add(self, name: UserInput = None) -> int:
        """Let in one more expert or arm, or bring back a removed choice. Returns its index."""
        with self.lock, self.transaction(closing=()):
            if (index := self._queries.bring_back(name)) is not None:
                return index
            if not can(self.recipe.policy, Grows):
                raise cannot_grow(self.name)
            count = self.actions.dimension
            self._grow(self._wider_settings(with_newcomer(name, count, self.names)), newcomer=True)
            return count

    def remove(self, choice: Hashable) -> None:
        """Stop using an arm, item or edge, until `add` names it again. Indices do not shift."""
        with self.lock, self.transaction(closing=()):
            self._queries.remove(choice)
            if not (self.recipe.in_order or isinstance(self.actions, Experts)):
                self.weights()  # which refuses if the set cannot move a textbook learner's weight

    # For `prepare`.

    def _bind_steps(self) -> None:
        self.steps.bind_all()
        if self._in_order is not None:
            self._in_order.bind_steps()
        if self.feedback != "full" and can(self.recipe.policy, LearnsFromLogs):
            counts, numbers = np.zeros(0, np.int64), np.zeros(0)
            self.engine.bind(logs.observe_all, counts, numbers, counts, numbers[None])

    def _rehearsal(self) -> Calls:
        actions, features, limits = self.actions, self.features, self.limits
        context = features and np.full(features.count, np.nan)
        source, target = actions.edges[0] if actions.trips else (None, None)
        every, loss = np.arange(actions.dimension), min(max(0.0, limits.low), limits.high)
        return [
            lambda: self.expire(self.choose(None, source, target, context), outcome=loss),
            lambda: self.expire(self.choose(None, source, target, context)),
            lambda: self.expire(self.choose(every > 0, source, target, context)),
            lambda: actions.check_available(every >= 0),
            self.weights,
            lambda: self.weights_given(context),
            lambda: features.check(features.row[None], str) if features else None,
            lambda: self.guarantee,
        ]
