"""The shell that every learner shares: checks, decisions, the horizon, threads and saving."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from regretless.base import checks
from regretless.base.arrays import Floats
from regretless.base.errors import InputError
from regretless.base.jit import call
from regretless.base.random import seeded
from regretless.display.words import counted
from regretless.files.table import column_title
from regretless.games.actions.action_set import Sampler, count_or_names
from regretless.games.actions.experts import Actions, as_actions
from regretless.games.feedback import FEEDBACKS, Estimator, SemiBandit
from regretless.games.limits import Limits
from regretless.learners import growth, inputs, steps
from regretless.learners.decisions import Decision, OpenDecisions
from regretless.learners.player import DrawnTurn, MeanTurn, PartialTurn, Player, Rule, Turn
from regretless.learners.saving import Saveable, state_arrays

Range = tuple[float, float]
UNIT_RANGE = (0.0, 1.0)
EVERY_RUN, ON_AVERAGE = "every run", "on average"


def range_needed(
    loss_range: Range | None, feedback: str, rate: float | None, horizon: int | None, adversary: str
) -> Range | None:
    """With full information and only a rate, no range is needed, and no bound is claimed."""
    untuned = feedback == "full" and rate is not None and horizon is None and adversary == "linf"
    return UNIT_RANGE if loss_range is None and not untuned else loss_range


class Learner(Saveable):
    """A subclass calls `super().__init__`, then `_start` with its rule, and states its `_bound`."""

    exact_mean = True  # whether `weights()` is exactly the mean of the draws
    positional = True  # False disowns the rule's `jump`, if it has one
    symmetric = True  # whether reordering the coordinates only reorders the weights
    stop_probability: float | None = None  # set where the bound is a mean over a random stop
    losses_covered = "any losses in [{low:g}, {high:g}]"  # or "" if the bound depends on them
    bound_basis = ""  # a sentence: where the bound comes from, and if it is proved or checked

    def __init__(
        self,
        actions: Actions,
        *,
        feedback: str = "full",
        horizon: int | None = None,
        loss_range: Range | None = None,
        adversary: str = "linf",
        seed: int | None = None,
    ) -> None:
        self.actions = as_actions(actions)
        self.settings.update(dict.fromkeys(self.settings.keys() & {"actions"}, self.actions))
        self.feedback = checks.one_of("feedback", feedback, FEEDBACKS)
        self.horizon = None if horizon is None else checks.horizon(horizon)
        self.limits = Limits.of(self.actions, loss_range, adversary)
        self.names = self.actions.names
        self.name = type(self).__name__
        self.lock = threading.RLock()
        self.bound_lapse: str | None = None  # why the theorem stopped applying, if it did
        self._random = seeded(seed)

    def _start(
        self,
        rule: Rule,
        sampler: Sampler | None = None,
        estimator: Estimator | None = None,
        ticket_size: int = 0,
    ) -> None:
        """By default, the action set draws and the estimate is the semi-bandit one."""
        actions, dimension = self.actions, self.actions.dimension
        floor = self.limits.low if self.limits.declared and actions.equal_sizes else 0.0
        self._open = OpenDecisions(actions, ticket_size)
        self.player = Player(
            rule,
            actions.sampler() if sampler is None else sampler,
            SemiBandit(floor) if estimator is None else estimator,
            self._random,
            np.zeros(1, np.int64),
            np.zeros(dimension),
            self._open.draw,
            np.zeros(dimension),
            np.zeros(dimension),
        )
        self._state: dict[str, np.ndarray] = {}
        self._rounds = self.player.rounds.data
        self._last_round = self.horizon or 2**62
        self._inbox = inputs.Inbox(
            self.player.observed, None if self.feedback == "full" else self._open.draw
        )
        summed = self.feedback == "bandit" and (actions.most_ones > 1 or not actions.equal_sizes)
        self._has_sums = summed or self.limits.per_action
        self._loss_count = {"full": dimension, "semi": 0, "bandit": 1}[self.feedback]  # 0: varies
        allowed = (-1e300, 1e300) if summed else (self.limits.low, self.limits.high)
        terms = steps.Terms(*allowed, self._last_round)
        self._steps = steps.Steps(self.player, actions, self.feedback == "full", terms)
        call(steps.start, self.player)

    def _bound(self) -> float | None:
        """The theorem's bound: for the horizon if there is one, or else for the rounds so far."""
        return None

    @property
    def bound(self) -> float | None:
        """The regret that it guarantees, in the user's units, or None if no theorem applies."""
        with self.lock:
            bound = None if self.bound_lapse else self._bound()
            return None if bound is None else float(bound)

    @property
    def bound_kind(self) -> str:
        """Whether the bound holds on "every run", or "on average" over draws or a random stop."""
        return EVERY_RUN if isinstance(self.turn, MeanTurn) else ON_AVERAGE

    @property
    def bound_scope(self) -> str:
        """The games that `bound` covers, in words."""
        if self.stop_probability is not None:
            return "as a mean over the random stop, which says nothing of one run"
        how = "on every run" if self.bound_kind == EVERY_RUN else ON_AVERAGE
        if not (self.horizon and self.limits.declared and self.losses_covered):
            return f"over the rounds so far, {how}"
        losses = self.losses_covered.format(low=self.limits.low, high=self.limits.high)
        if self.limits.per_action:
            losses += f" with no action costing more than {self.limits.high:g}"
        return f"over {counted(self.horizon, 'round')} of {losses}, {how}"

    @property
    def turn(self) -> Turn:
        if self.feedback != "full":
            return PartialTurn(self.feedback == "bandit")
        return MeanTurn() if self.exact_mean and self.actions.exact_means else DrawnTurn()

    @property
    def rounds(self) -> int:
        """How many rounds it has learnt from."""
        return self._rounds[0]

    @property
    def finished(self) -> bool:
        return self._rounds[0] >= self._last_round

    @property
    def open_decisions(self) -> list[int]:
        """The ids that wait for feedback, oldest first."""
        with self.lock:
            return list(self._open.records)

    # The three per-round methods spell out their locking and fetch a step before calling it.
    # Python does both faster that way, by a fifth of a small round.

    def weights(self) -> Floats:
        """The mean play: each coordinate's chance of being chosen next."""
        self.lock.acquire()
        try:
            return self.player.weights.copy()
        finally:
            self.lock.release()

    def choose(self, available: Any = None) -> Decision:
        """Draw an action. `available` limits it to some coordinates: indices, names or a mask."""
        self.lock.acquire()
        try:
            opened = self._open
            if len(opened.records) >= opened.limit:
                raise opened.overflow()
            if available is None:
                step = self._steps.choose
                if step():
                    raise self.past_horizon()
            elif self.finished:
                raise self.past_horizon()
            else:
                self._choose_among(inputs.mask(available, self.actions.dimension, self.names))
            return opened.file()
        finally:
            self.lock.release()

    def update(self, losses: Any, decision: Decision | int | None = None) -> None:
        """Learn from one round. A refused update changes nothing.

        `losses` has every loss (full information), one for each coordinate of the decision's
        action (semi-bandit), or their sum (bandit). With full information and no decision, it
        answers the oldest open one, if any.
        """
        self.lock.acquire()
        try:
            opened, step = self._open, self._steps.learn
            if decision is None and (opened.records or self.feedback != "full"):
                decision = self._implied_decision()
            key = None if decision is None else opened.recall(decision)
            count = self._loss_count or opened.header[1]
            self._inbox.take(losses, count, self.names)
            if self._has_sums:
                self._check_sums(count)
            status = step(count)
            if status > steps.FINE:
                raise self._refusal(status)
            if key is not None:
                del opened.records[key]
                if status:
                    self.bound_lapse = "feedback came after later decisions had been made"
        finally:
            self.lock.release()

    def expire(self, decision: Decision | int | None = None, *, keep: int = 0) -> int:
        """Give up on one open decision, or on all but the newest `keep`. Returns how many."""
        with self.lock:
            records = self._open.records
            if decision is None:
                keys = list(records)[: max(0, len(records) - checks.whole("keep", keep, least=0))]
            else:
                keys = [self._open.recall(decision)]
            for key in keys:
                del records[key]
                self.bound_lapse = "some decisions expired without feedback"
            return len(keys)

    def add(self, name: str | None = None) -> int:
        """Let in one more expert or arm, with an equal share of the weight. Returns its index."""
        with self.lock:
            bigger = growth.grown(self, name)
            self.__dict__ = vars(bigger) | {"lock": self.lock}
            return self.actions.dimension - 1

    def reseed(self, seed: int | None) -> None:
        """Make future draws follow this seed, as copies sent to several workers need."""
        with self.lock:
            counters = [array for array in self._arrays().values() if array.dtype == np.uint64]
            for stream, counter in enumerate(counters):
                own = counter is self._random.counter
                counter[:] = seeded(seed, 0 if own else 2 + stream).counter

    def require_exact_weights(self, wrapper: str) -> None:
        """For anything that plays this learner's mean play in place of its draws."""
        if self.feedback != "full":
            raise InputError(f"{wrapper} needs full feedback, and {self.name} has {self.feedback}")
        if not self.exact_mean:
            raise InputError(
                f"{wrapper} needs exact weights, and those of {self.name} are estimates; use Hedge"
            )

    def past_horizon(self, more: int = 1) -> InputError:
        return InputError(
            f"{self.name} was made for {self._last_round:,} rounds, and this would take it to "
            f"{self.rounds + more:,}; give it a longer horizon, or use auto without one, whose "
            "guarantee holds at every round"
        )

    @contextlib.contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Hold the lock over many rounds, and undo them all if any fails."""
        with self.lock:
            before = self.snapshot()
            try:
                yield
            except BaseException:
                self.restore(before)
                raise

    def __repr__(self) -> str:
        return (
            f"<{self.name}: {self.actions.dimension} coordinates, {self.feedback} feedback, "
            f"{self.rounds:,} rounds played, bound {self.bound}>"
        )

    def _settings_to_grow(self) -> dict[str, Any] | None:
        """The settings to change so that the bound outlives `add`, or None if it cannot."""
        return None

    def _choose_among(self, available: np.ndarray) -> None:
        if available.all():
            self._steps.choose()
            return
        if self.feedback == "bandit" and self.actions.most_ones > 1:
            raise InputError("available needs full or semi-bandit feedback, except for single arms")
        self.player.draw.probabilities[:] = self.actions.restrict(self.weights(), available)
        self._steps.choose_as_told()
        self.bound_lapse = "some choices were not always available"

    def _implied_decision(self) -> int:
        records = self._open.records
        if self.finished:
            raise self.past_horizon()
        if self.feedback != "full" and len(records) != 1:
            raise InputError(
                f"{self.feedback} feedback needs the decision that it is about: call "
                "update(losses, decision) with what choose() returned"
            )
        return next(iter(records))

    def _check_sums(self, count: int) -> None:
        place, observed = f"round {self.rounds + 1}", self.player.observed[:count]
        if self.feedback != "full":
            self.limits.check_sum(place, sum(observed.tolist()), self._open.header[1])
        elif np.isfinite(observed).all():
            self.limits.check_actions(place, observed)

    def _refusal(self, status: int) -> InputError:
        if status == steps.PAST_HORIZON:
            return self.past_horizon()
        place = status - steps.BAD_LOSS
        column = place if self.feedback == "full" else int(self.player.draw.action[place])
        complaint = self.limits.complaint(float(self.player.observed[place]))
        return InputError(
            f"round {self.rounds + 1}, {column_title(self.names, column)}: {complaint}"
        )

    def _arrays(self) -> dict[str, np.ndarray]:
        self._state = self._state or state_arrays(self.player)
        return self._state

    def _notes(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "names": self.names and list(self.names),
            "bound_lapse": self.bound_lapse,
            "decisions": self._open.describe(),
        }

    def _take_notes(self, notes: dict[str, Any]) -> None:
        checks.whole("rounds", self.rounds, 0, self.horizon or 2**61)
        count, names = count_or_names("names", notes["names"] or self.actions.dimension)
        if count != self.actions.dimension:
            raise InputError("the names do not fit")
        self.name, self.names = str(notes["name"]), names
        self.bound_lapse = notes["bound_lapse"] and str(notes["bound_lapse"])
        self._open.restore(notes["decisions"])
