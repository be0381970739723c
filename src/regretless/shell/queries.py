"""A learner's decisions with a query: some available choices, a trip, or a context."""

import contextlib
from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np

from regretless.base.arrays import Flags, Floats, cells_of
from regretless.base.containers import UserInput
from regretless.base.errors import InputError
from regretless.games.actions.experts import Experts
from regretless.shell import inputs
from regretless.shell.available import AvailableReader
from regretless.shell.decisions import Batch
from regretless.shell.delivery import Delivery
from regretless.shell.player import preview_each
from regretless.shell.problem import Problem
from regretless.shell.recipe import Recipe
from regretless.shell.steps import NEEDS_RESTRICTING, NONE_AVAILABLE, DecisionEngine, DecisionSteps
from regretless.shell.transaction import Rewind, Transaction

if TYPE_CHECKING:  # it is imported only where there are features, for a quicker start
    from regretless.shell.features import Features

NO_FEATURES = "a context needs a learner with features: auto(..., features=)"
NO_CANDIDATES = "candidates need a learner that is made for them: auto(Candidates(), ...)"
_WEIGHTS_NEED_TRIP = "weights depend on the trip: see choose(...).probabilities"
_WHOLE = slice(None)


class Queries:
    """Writes a query in the round and decides it. It also knows which choices were removed.

    Messages call the learner by its `name`.
    """

    def __init__(
        self,
        name: str,
        problem: Problem,
        recipe: Recipe,
        features: "Features | None",
        engine: DecisionEngine,
        steps: DecisionSteps,
    ) -> None:
        self._name, self._actions, self._recipe = name, problem.actions, recipe
        self._features, self._engine, self._steps = features, engine, steps
        self._opened, self._round = engine.open_rounds, engine.player.decision
        self._coming, self._context = engine.player.coming, cells_of(self._round.context)
        self._reader = AvailableReader(problem.actions)
        # Memoryviews, which are far quicker than arrays to read and write.
        self._offered = steps.checks.offered.view(np.uint8).data
        self._restricted = self._round.restricted.data
        self._all_offered = b"\1" * len(self._offered)
        # Whether any one choice makes an action, so that a compiled step can check `available`.
        self._any_will_do = isinstance(problem.actions, Experts) and recipe.takes_available
        self._set_present(self.present)

    # Choices that come and go.

    @property
    def present(self) -> Flags:
        """The choices that have not been removed. The coming round has no other query."""
        return self._coming.available

    def _set_present(self, present: Flags) -> None:
        some_removed = not present.all()
        self._coming.available[:], self._coming.restricted[0] = present, some_removed
        #: Whether every round has a trip or a list of choices, even if the caller gives none.
        self.always_limited = bool(some_removed or self._actions.trips)
        #: Whether a round can do without any query.
        self.optional = not self.always_limited and self._features is None

    def keep_to(self, present: Flags) -> None:
        """Count all other choices as removed."""
        if not present.all():
            self._check_available(present)
            self._engine.departures.add("unavailable")
        self._set_present(present)
        self._steps.keep_coming_current()

    def set_removed(self, removed: list[int]) -> None:
        """Count the choices with these indices as removed, and no others."""
        self.keep_to(~AvailableReader(self._actions).flags(removed, None))

    def remove(self, choice: Hashable) -> None:
        named = self._flags_of([choice])
        if not self.present[named].any():
            raise InputError(f"{choice!r} was already removed")
        self.keep_to(self.present & ~named)

    def bring_back(self, choice: Hashable) -> int | None:
        """Undo `remove`, and return the choice's index. None if it is not a removed choice."""
        named = None
        with contextlib.suppress(InputError):  # it is unknown
            named = self._flags_of([choice])
        if named is None or self.present[named].all():
            return None
        self.keep_to(self.present | named)
        return int(named.argmax())

    def mark(self) -> Rewind:
        present, features = self.present.copy(), self._features
        rewind_features = features and features.mark()

        def rewind() -> None:
            self._set_present(present)
            self._coming.context[:] = np.nan  # as it is outside a replay
            if rewind_features:
                rewind_features()

        return rewind

    def open_choices(self, available: inputs.Available | None) -> Flags | None:
        """The choices that are `available` and have not been removed, or None if that is all."""
        if available is None:
            return self.present if self._coming.restricted[0] else None
        if (flags := self._flags_of(available) & self.present).all():
            return None
        self._check_available(flags)
        return flags

    def _flags_of(self, choices: UserInput) -> Flags:
        """A flag for each coordinate, from names, indices or a mask."""
        return self._reader.flags(choices, self._opened.names)

    def _check_available(self, available: Flags) -> None:
        if not self._recipe.takes_available:
            raise InputError(
                f"{self._name} cannot estimate losses from totals when choose(available=...) "
                "changes its draws; use auto"
            )
        self._actions.check_available(available)

    # The mean play. Nothing changes.

    def weights(self) -> Floats:
        """Propose the coming round anew, as a guard counts the open decisions."""
        if self._actions.trips:
            raise InputError(_WEIGHTS_NEED_TRIP)
        self._steps.preview()
        weights = self._coming.weights.copy()
        if self.always_limited and weights[~self.present].any():
            return self._actions.restrict(weights, self.present)
        return weights

    def weights_given(self, context: UserInput, delivery: Delivery) -> Floats:
        from regretless.shell.contexts import is_single, read_contexts

        if self._features is None:
            raise InputError(NO_FEATURES)
        with Transaction(self.mark()) as trial:
            contexts = read_contexts(self._features, context)
            if self._actions.trips:
                raise InputError(_WEIGHTS_NEED_TRIP)
            weights = delivery.look_ahead(lambda: self._weights_of(contexts))
            trial.rewind()
        return weights[0] if is_single(context) else weights

    def _weights_of(self, contexts: Floats) -> Floats:
        weights = np.empty((len(contexts), self._actions.dimension))
        self._engine.bind(preview_each, contexts, weights)()
        return weights

    # Decisions.

    def choose(
        self,
        available: inputs.Available | None,
        source: Hashable,
        target: Hashable,
        context: UserInput,
    ) -> bytes:
        """Decide a round and open it. Returns it as it is stored.

        If the context has a category that the model has no room for, nothing changes, and the
        result is empty.
        """
        features, steps, key = self._features, self._steps, self._opened.next_id
        if features is None and context is not None:
            raise InputError(NO_FEATURES)
        known, parity = features and features.extent(), steps.parity[0]
        try:
            if features and known:
                self._context[:] = features.take(context)
                if len(features.categories) > features.room:
                    features.rewind(known)
                    return b""
            if source is not None or target is not None or not self._any_will_do:
                self._write(self.open_choices(available), source, target)
            elif available is None:
                self._offered[_WHOLE] = self._all_offered
            else:
                self._offered[_WHOLE] = self._reader.read(available, self._opened.names)
            if status := steps.choose_among():
                self._finish(status)
            return self._store(key)
        except BaseException:
            if steps.parity[0] != parity:  # Ctrl-C came after the round was played
                self._store(key)
            elif features and known:
                features.rewind(known)
            raise

    def _store(self, key: int) -> bytes:
        """Open the round that was just played. To call this again changes nothing more."""
        if self._restricted[0]:
            self._engine.departures.add("unavailable")
        return self._opened.store_as(key)

    def _finish(self, status: int) -> None:
        """Play or refuse the round that `steps.choose_among` has left with this status."""
        round = self._round
        if status == NONE_AVAILABLE:
            raise self._actions.none_available()
        if status == NEEDS_RESTRICTING:
            round.weights[:] = self._actions.restrict(round.weights, round.available)
            self._steps.draw()

    def choose_many(
        self, contexts: Floats, flags: Flags | None, source: UserInput, target: UserInput
    ) -> Batch:
        """Decide and open a round for each context. Call it within a transaction."""
        opened, count = self._opened, len(contexts)
        rounds = np.empty((count, len(opened.bytes)), np.uint8)
        # A default keeps to the available choices itself. For other policies `_finish` does that.
        if self._actions.trips or (flags is not None and not self._recipe.in_order):
            sources, targets = _each("source", source, count), _each("target", target, count)
            for row, context, *ends in zip(rounds, contexts, sources, targets, strict=True):
                self._round.context[:] = context
                self._write(flags, *ends)
                self._finish(self._steps.choose_among())
                row[:] = opened.bytes
        else:
            self._write(flags, source, target)
            self._steps.choose_many(np.ascontiguousarray(contexts, np.float64), rounds)
        if flags is not None and count:
            self._engine.departures.add("unavailable")
        return Batch(opened.store_rows(rounds), opened.typed(rounds), opened.layout)

    def _write(self, flags: Flags | None, source: Hashable, target: Hashable) -> None:
        """Write the trip and the choices that are offered, for a compiled step to read."""
        actions = self._actions
        if actions.trips:
            self._round.trip[:] = actions.trip(source, target, flags)  # type: ignore[attr-defined]
        elif source is not None or target is not None:
            raise InputError("a source and a target are for Paths(edges), which has no fixed ends")
        self._offered[_WHOLE] = self._all_offered if flags is None else flags.tobytes()


def _each(name: str, node: UserInput, count: int) -> list[Hashable]:
    """One node for all of a batch's trips, or a list of them. A tuple is one node."""
    if isinstance(node, str | tuple) or not np.iterable(node):
        return [node] * count
    if len(nodes := list(node)) != count:
        raise InputError(f"{name} must be one node, or a list of {count:,}, not {len(nodes):,}")
    return nodes
