"""`Learner`: the public calls, which pass their work to the learner's parts.

| part       | what it owns                                                       |
|------------|--------------------------------------------------------------------|
| `Problem`  | the actions, feedback, horizon and range; frozen                   |
| `Recipe`   | the policy and its traits; frozen                                  |
| `Engine`   | the compiled state, the lock, and the open decisions by id         |
| `Queries`  | what a decision is asked, and which choices were removed           |
| `Features` | the names and categories of the features, if the learner has any   |
| `Answers`  | the reading and checking of feedback                               |
| `Delivery` | the feedback that waits for its turn                               |
"""

import operator
import threading
from collections.abc import Collection, Hashable
from dataclasses import replace
from typing import TYPE_CHECKING, Self, Unpack

import numpy as np

from regretless.base import checks
from regretless.base.arrays import Flags, Floats
from regretless.base.containers import UserInput, shape_of
from regretless.base.errors import InputError
from regretless.base.random import seeded
from regretless.contracts.abilities import Grows, LearnsFromLogs, can
from regretless.contracts.guarantee import ON_AVERAGE, Guarantee, History
from regretless.contracts.policy import Policy, Rule
from regretless.games.actions.action_set import ActionSet, Sampler
from regretless.games.actions.experts import Actions, Experts, as_actions
from regretless.games.feedback import FEEDBACKS, Feedback
from regretless.games.limits import Limits, Norm
from regretless.games.round import Round
from regretless.shell import batches, inputs, logs
from regretless.shell.answers import Answers, Names
from regretless.shell.backlog import HEAD, WAITING
from regretless.shell.bounds import StatesBound
from regretless.shell.decisions import Batch, Decision, OpenDecisions
from regretless.shell.delivery import Delivery, Immediate, InOrder
from regretless.shell.engine import Engine, Record
from regretless.shell.guarantee import departures_of, guarantee_of, scope_of
from regretless.shell.learnt import LearntIds
from regretless.shell.newcomers import cannot_grow, with_newcomer
from regretless.shell.player import Turn, new_player, turn_for
from regretless.shell.preparing import Calls, Preparable
from regretless.shell.problem import Problem
from regretless.shell.queries import NO_CANDIDATES, NO_FEATURES, Queries
from regretless.shell.recipe import Recipe, textbook
from regretless.shell.saving import saved_names
from regretless.shell.steps import FINE, LATE, DecisionEngine, DecisionSteps
from regretless.shell.transaction import Transaction

if TYPE_CHECKING:
    import polars

    from regretless.files.logs import Log, LogColumns
    from regretless.shell.features import Features

Range = tuple[float, float]
UNIT_RANGE = (0.0, 1.0)
_ARRAY, _WHOLE = np.ndarray, slice(None)  # quicker as globals than if made in each call


def range_needed(
    loss_range: Range | None, feedback: str, rate: float | None, horizon: int | None, adversary: str
) -> Range | None:
    """With full information and only a rate, no range is needed, and no bound is claimed."""
    untuned = feedback == "full" and rate is not None and horizon is None and adversary == "linf"
    return UNIT_RANGE if loss_range is None and not untuned else loss_range


class Learner(Preparable, StatesBound):
    """Makes decisions, and learns from their losses. A refused call changes nothing.

    A call that Ctrl-C stops has either changed nothing, or done all its work.

    A subclass calls `super().__init__`, and then `_start` with a rule or `_play` with a policy.
    It states its theorem in `_bound` and `basis`, unless its policy has a guard to do that.
    """

    # The per-round methods read slots, which stay quick whatever happens to the instance's dict.
    __slots__ = (
        "_answers",
        "_coming",
        "_in_order",
        "_one_action",
        "_queries",
        "delivery",
        "engine",
        "features",
        "problem",
        "recipe",
        "steps",
    )

    engine: DecisionEngine
    takes_candidates = False
    basis = ""  # a sentence: where `_bound` comes from, and whether it is proved or only checked

    def __init__(
        self,
        actions: Actions,
        *,
        feedback: Feedback = "full",
        horizon: int | None = None,
        loss_range: Range | None = None,
        adversary: Norm = "linf",
        seed: int | None = None,
        features: "Features | None" = None,
        takes_trips: bool = False,
    ) -> None:
        """`takes_trips` says that it can play a network whose trips bring their own ends."""
        if not (self.takes_candidates and isinstance(actions, ActionSet)):
            actions = as_actions(actions)
        if "actions" in self.settings:
            self.settings["actions"] = actions
        self.name, self.features = type(self).__name__, features
        self.problem = Problem(
            actions=actions,
            feedback=checks.one_of("feedback", feedback, FEEDBACKS),
            horizon=None if horizon is None else checks.horizon(horizon),
            limits=Limits.of(actions, loss_range, adversary),
            seed=seed,
            features=features.count if features else 0,
        )
        self._random = seeded(seed)
        self._learnt = LearntIds()  # from logs
        if actions.trips and not (takes_trips and feedback != "full"):
            raise InputError(
                "a network with no source and target is for auto with semi or bandit feedback; "
                "otherwise use Paths(edges, source, target)"
            )

    @classmethod
    def create(cls, settings: Record, name: str, gain_offset: float | None = None) -> Self:
        """A learner with another name. With a `gain_offset` it takes gains: see `for_gains`."""
        learner = cls.from_settings(settings)
        learner.name = name
        learner._count_gains(gain_offset)
        return learner

    # What a subclass calls or overrides.

    def _start(self, rule: Rule, sampler: Sampler | None = None) -> None:
        """Play a textbook rule. By default, the action set draws from its mean play."""
        self._play(textbook(self.problem, rule, sampler))

    def _play(self, policy: Policy | Recipe) -> None:
        """Play a policy. A `Recipe` also gives its traits, where they are not the usual ones."""
        self.recipe = policy if isinstance(policy, Recipe) else Recipe(policy)
        player = new_player(self.problem, self.recipe.policy, self._random)
        self.engine = Engine(player, self._new_open_rounds(player.decision))
        self.engine.seeded = self.problem.seed is not None
        self._connect()

    def _new_open_rounds(self, round: Round) -> OpenDecisions:
        return OpenDecisions(round, self.problem)

    def _bound(self) -> float | None:
        """The theorem's bound: for the horizon if there is one, or else for the rounds so far."""
        return None

    def _wider_settings(self, choices: int | tuple[str, ...]) -> dict[str, object]:
        """The settings that change when there are these choices, of which the last is new."""
        if not isinstance(self.actions, Experts):
            raise cannot_grow(self.name)
        wider: dict[str, object] = {"actions": Experts(choices)}
        if self.feedback != "full" and (prior := self.settings.get("prior")):
            # This prior guesses losses, and a newcomer is taken to be like the others.
            wider["prior"] = [*prior, float(np.mean(prior))]
        return wider

    def _count_gains(self, offset: float | None) -> None:
        """Take feedback as gains, unless `offset` is None, and make the parts anew."""
        if offset is not None:
            self.problem = replace(self.problem, limits=self.limits.for_gains(offset))
        self._connect()

    def _connect(self) -> None:
        """Make the parts that work on the engine's player. No feedback is held in them yet."""
        name, problem, engine, player = self.name, self.problem, self.engine, self.engine.player
        self.steps = steps = DecisionSteps(problem, engine)
        self._in_order = InOrder(problem, engine, steps) if self.recipe.in_order else None
        self.delivery: Delivery = self._in_order or Immediate(engine)
        self._queries = Queries(name, problem, self.recipe, self.features, engine, steps)
        self._answers = Answers(name, problem, engine, steps, self.delivery)
        # Shortcuts for the per-round methods, or None where they do not apply.
        self._coming = player.coming.weights if problem.feedback == "full" else None
        self._one_action = player.decision.action if problem.plays_one else None
        steps.keep_coming_current()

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
            if opened.records and len(opened.records) >= opened.limit:
                raise opened.overflow()
            if in_order is not None and in_order.counts[WAITING]:
                if self.problem.horizon:
                    self._answers.check_horizon()  # a step does not count held answers
                in_order.catch_up()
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
            elif decision is None and not records and answers.full:
                key, step = 0, steps.advance  # the coming round, which was never opened
            else:
                key, step = answers.recall(decision), steps.learn
            names = None
            if type(losses) is float and answers.takes_float:
                answers.cells[0] = losses
            elif type(losses) is _ARRAY and answers.takes_array:
                try:
                    # A view takes only float64 of the right shape.
                    answers.cells[_WHOLE] = losses  # type: ignore[call-overload]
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

    def transaction(
        self, closing: Collection[int] | None = None, plays: bool = True
    ) -> Transaction:
        """A `with` block that leaves the learner as it was if it fails. Take `lock` first.

        `closing` has the keys of the open decisions that the block may answer or expire, by default
        any. Listing them saves copying the others. So does `plays=False`, if it does not learn.
        """
        parts, attributes = _slots_of(self), vars(self).copy()

        def rewind() -> None:  # `_grow` makes new parts, and leaves these as they were
            for name, part in zip(Learner.__slots__, parts, strict=True):
                setattr(self, name, part)
            vars(self).update(attributes)

        marks = rewind, self._queries.mark(), self.delivery.mark()
        return self.engine.transaction(*marks, closing=closing, plays=plays)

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

    def _grow(self, changed: dict[str, object], newcomer: bool = False) -> None:
        """Go on as a learner with these settings changed. Call it within a transaction."""
        wider, record = self.from_settings(self.settings | changed), self._record()
        self.engine.grow(wider.engine.player, wider.engine.open_rounds, newcomer)
        self.problem, self.recipe, self.features = wider.problem, wider.recipe, wider.features
        vars(self).update(vars(wider))  # the settings, and what a subclass has tuned to them
        self._take_record(record | {"names": wider.names} if newcomer else record)

    # What it is, and how it stands.

    @property
    def actions(self) -> ActionSet:
        return self.problem.actions

    @property
    def feedback(self) -> Feedback:
        return self.problem.feedback

    @property
    def horizon(self) -> int | None:
        return self.problem.horizon

    @property
    def limits(self) -> Limits:
        return self.problem.limits

    @property
    def lock(self) -> threading.RLock:
        return self.engine.lock

    @property
    def names(self) -> Names:
        """Of the coordinates: the action set's, or else those of the first table replayed."""
        return self.engine.open_rounds.names

    @names.setter
    def names(self, names: Names) -> None:
        self.engine.open_rounds.rename(names)

    @property
    def present(self) -> Flags:
        """For each coordinate, whether it has not been removed."""
        return self._queries.present.copy()

    @property
    def rounds(self) -> int:
        """How many rounds it has had the feedback of."""
        return self._answers.count

    @property
    def finished(self) -> bool:
        return self.rounds >= self.problem.last_round

    @property
    def open_decisions(self) -> list[int]:
        """The ids that wait for feedback, oldest first."""
        with self.lock:
            opened = self.engine.open_rounds
            return [*map(opened.id_of, opened.records)]

    @property
    def guarantee(self) -> Guarantee:
        """Its bound, with what that is compared with and where it comes from."""
        with self.lock:
            history = History(self.rounds, self.horizon, departures_of(self.engine))
            return guarantee_of(self.problem, self.recipe, history, self._bound, self.basis)

    def guarantee_within(self, low: float, high: float) -> Guarantee:
        """Its guarantee, set against the worst in this range if it has none of its own."""
        if self.limits.declared:
            return self.guarantee
        worst = self.rounds * self.limits.worst_regret(low, high)
        return self.guarantee.against(worst, self.rounds)

    @property
    def bound_scope(self) -> str:
        """The games that `bound` covers, in words."""
        return scope_of(self.problem, self.recipe, self.bound_kind)

    @property
    def turn(self) -> Turn:
        """How a compiled loop plays one round of it."""
        return turn_for(self.problem, self.recipe)

    def __repr__(self) -> str:
        how = " on average" if self.bound and self.bound_kind == ON_AVERAGE else ""
        return (
            f"<{self.name}: {self.actions.dimension} coordinates, {self.feedback} feedback, "
            f"{self.rounds:,} rounds played, bound {self.bound}{how}>"
        )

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

    # Saved state.

    def reseed(self, seed: int | None) -> None:
        """Make future draws follow this seed. With None they are fresh, in each copy too."""
        with self.lock:
            self.engine.reseed(seed)

    def snapshot(self) -> Record:
        with self.lock:
            return self.engine.snapshot(self._record())

    def restore(self, snapshot: Record) -> None:
        with self.lock:
            self.engine.restore(snapshot, self.horizon)
            self._take_record(snapshot["record"])

    def _record(self) -> Record:
        return {
            "name": self.name,
            "names": self.names and list(self.names),
            "gains": self.limits.gain_offset,
            "removed": np.flatnonzero(~self._queries.present).tolist(),
            "backlog": self.delivery.describe(),
            **({"features": self.features.describe()} if self.features else {}),
            **({"learnt": self._learnt.describe()} if len(self._learnt.edges) else {}),
        }

    def _take_record(self, record: Record) -> None:
        """The reverse of `_record`. It makes the parts anew."""
        dimension = self.actions.dimension
        self.name, self.names = str(record["name"]), saved_names(record, self.names, dimension)
        self._count_gains(record["gains"])
        self.delivery.restore(record["backlog"])
        self._learnt = LearntIds.restored(record.get("learnt"))
        if self.features is not None:
            self.features.restore(record["features"])
        if record["removed"] or self._queries.always_limited:
            self._queries.keep_to(~inputs.mask(record["removed"], dimension, None))

    # Refusals.

    def check_replayable(self) -> None:
        if self.actions.trips:
            raise InputError(
                "a table has no trips; to replay one, use Paths(edges, source, target)"
            )
        if self._queries.always_limited:
            raise InputError("a replay plays every column; add() the choices that were removed")

    def require_exact_weights(self, wrapper: str) -> None:
        """For anything that plays this learner's mean play in place of its draws."""
        if self.feedback != "full":
            raise InputError(f"{wrapper} needs full feedback, and {self.name} has {self.feedback}")
        if not self.recipe.exact_mean:
            raise InputError(
                f"{wrapper} needs exact weights, and those of {self.name} are estimates; use Hedge"
            )

    def past_horizon(self, more: int = 1) -> InputError:
        return self._answers.past_horizon(more)


_slots_of = operator.attrgetter(*Learner.__slots__)
