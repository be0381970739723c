"""What a learner is made of, how it stands, and how it is saved. `learner.py` adds its calls.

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
from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING, Self

import numpy as np

from regretless.base import checks
from regretless.base.arrays import Flags
from regretless.base.errors import InputError
from regretless.base.random import seeded
from regretless.contracts.guarantee import ON_AVERAGE, Guarantee, History
from regretless.contracts.policy import Policy, Rule
from regretless.games.actions.action_set import ActionSet, Sampler
from regretless.games.actions.experts import Actions, Experts, as_actions
from regretless.games.feedback import FEEDBACKS, Feedback
from regretless.games.limits import Limits, Norm
from regretless.games.round import Round
from regretless.shell.answers import Answers, Names
from regretless.shell.bounds import StatesBound
from regretless.shell.decisions import OpenDecisions
from regretless.shell.delivery import Delivery, Immediate, InOrder
from regretless.shell.engine import Engine, Record
from regretless.shell.guarantee import departures_of, guarantee_of, scope_of
from regretless.shell.learnt import LearntIds
from regretless.shell.newcomers import cannot_grow
from regretless.shell.player import Turn, new_player, turn_for
from regretless.shell.preparing import Preparable
from regretless.shell.problem import Problem
from regretless.shell.queries import Queries
from regretless.shell.recipe import Recipe, textbook
from regretless.shell.saving import saved_names
from regretless.shell.steps import DecisionEngine, DecisionSteps
from regretless.shell.transaction import Transaction

if TYPE_CHECKING:
    from regretless.shell.features import Features

Range = tuple[float, float]


class LearnerBase(Preparable, StatesBound):
    """Builds and holds the parts of a `Learner`."""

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

    # Changing many parts at once.

    def transaction(
        self, closing: Collection[int] | None = None, plays: bool = True
    ) -> Transaction:
        """A `with` block that leaves the learner as it was if it fails. Take `lock` first.

        `closing` has the keys of the open decisions that the block may answer or expire, by default
        any. Listing them saves copying the others. So does `plays=False`, if it does not learn.
        """
        parts, attributes = _slots_of(self), vars(self).copy()

        def rewind() -> None:  # `_grow` makes new parts, and leaves these as they were
            for name, part in zip(LearnerBase.__slots__, parts, strict=True):
                setattr(self, name, part)
            vars(self).update(attributes)

        marks = rewind, self._queries.mark(), self.delivery.mark()
        return self.engine.transaction(*marks, closing=closing, plays=plays)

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
            return opened.ids_of(opened.records)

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
            self._queries.set_removed(record["removed"])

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


_slots_of = operator.attrgetter(*LearnerBase.__slots__)
