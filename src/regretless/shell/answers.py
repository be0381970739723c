"""A learner's answers: read and check the feedback, and close the decisions that it is about."""

import numpy as np

from regretless.base.arrays import Floats, Ints, cells_of
from regretless.base.containers import UserInput
from regretless.base.errors import InputError
from regretless.files.names import column_title
from regretless.shell import batches, inputs
from regretless.shell.backlog import HEAD
from regretless.shell.delivery import Delivery, InOrder
from regretless.shell.problem import Problem
from regretless.shell.steps import BAD_LOSS, FINE, PAST_HORIZON, DecisionEngine, DecisionSteps

Names = tuple[str, ...] | None
_COPIED_BYTES = 1 << 15  # the most state that is copied for each answer of a batch, to undo it


class Answers:
    """Feedback is read into `player.seen`, where a compiled step checks each loss.

    Its shape and its sums are checked here. Messages call the learner by its `name`.
    """

    def __init__(
        self,
        name: str,
        problem: Problem,
        engine: DecisionEngine,
        steps: DecisionSteps,
        delivery: Delivery,
    ) -> None:
        self._name, self._problem, self._engine, self._steps = name, problem, engine, steps
        self._delivery, self._opened, player = delivery, engine.open_rounds, engine.player
        self.full, self._losses_seen = problem.feedback == "full", problem.losses_seen
        self._seen, self._learnt = player.seen, player.rounds.data
        round = None if self.full else player.decision
        self._reader = inputs.RowReader(player.seen, problem.actions, round)
        if problem.sees_every_expert:
            self._reader.restrictions = player.decision.restricted, player.coming.restricted
        # Whether the limits are on an action's total too, which only Python can check.
        self._has_sums = problem.sees_totals or problem.limits.per_action
        # A memoryview is far quicker to index than an array.
        self.cells, self._size = cells_of(player.seen), self._opened.size
        #: Whether a single float may go straight into `cells`.
        self.takes_float = problem.losses_seen == 1 and not self._has_sums
        #: The other types of feedback that may, and where each goes.
        self.places: dict[type, int | slice] = {}
        if self.takes_float:
            self.places |= dict.fromkeys(inputs.NUMBERS, 0)
        if self.full and not self._has_sums:
            self.places[np.ndarray] = slice(None)

    @property
    def count(self) -> int:
        """How many answers have been accepted, whether taught or held."""
        return self._learnt[0] + self._delivery.answers_held

    def check_horizon(self, more: int = 1) -> None:
        if self._problem.horizon and self.count + more > self._problem.horizon:
            raise self.past_horizon(more)

    def past_horizon(self, more: int = 1) -> InputError:
        return InputError(
            f"{self._name} was made for {self._problem.last_round:,} rounds, and this would take "
            f"it to {self.count + more:,}; give it a longer horizon, or use auto without one, "
            "whose guarantee holds at every round"
        )

    def refusal(self, status: int, place: str = "") -> InputError:
        """The error behind a compiled step's status."""
        if status == PAST_HORIZON:
            return self.past_horizon()
        place, index = place or f"round {self.count + 1}", status - BAD_LOSS
        column = index if self.full else int(self._opened.round.action[index])
        complaint = self._problem.limits.complaint(float(self._seen[index]))
        return InputError(f"{place}, {column_title(self._opened.names, column)}: {complaint}")

    # One answer. `Learner.update` calls these in turn.

    def recall(self, decision: UserInput) -> int:
        """Put back the round of this decision, or with None the one implied. Returns its key."""
        opened = self._opened
        if decision is not None:
            return opened.recall(opened.key_of(decision))
        self.check_horizon()
        if not self.full and len(opened.records) != 1:
            raise InputError(
                f"{self._problem.feedback} feedback needs the decision that it is about: call "
                "update(losses, decision) with what choose() returned"
            )
        return opened.recall(next(iter(opened.records) if self.full else reversed(opened.records)))

    def read(self, losses: inputs.ValuePerChoice) -> Names:
        """Read the feedback on the recalled round. Returns its names, if these are the first."""
        names = self._reader.take(losses, self._losses_seen or self._size[0], self._opened.names)
        if self._has_sums:
            self._check_sums(f"round {self.count + 1}")
        return names

    def close(self, key: int, names: Names, late: bool) -> None:
        """Close the round that was just learnt from. To call this again changes nothing more."""
        if late:
            self._engine.departures.add("late")
        self._opened.rename(names)
        if isinstance(self._delivery, InOrder):
            self._delivery.counts[HEAD] = key + 1
        self._opened.records.pop(key, None)

    def _check_sums(self, place: str) -> None:
        limits, seen = self._problem.limits, self._seen[: self._losses_seen or self._size[0]]
        if not self.full:
            limits.check_sum(place, sum(seen.tolist()), self._size[0])
        elif np.isfinite(seen).all():
            limits.check_actions(place, limits.to_loss(seen))

    # Many answers, which are all taken or all refused.

    def take_batch(self, given_keys: Ints, losses: UserInput, handles: UserInput = None) -> None:
        """Answer the decisions with these keys. `handles` is what the caller named them by."""
        if not len(given_keys):
            return
        engine, opened, delivery = self._engine, self._opened, self._delivery
        keys, order = batches.in_rising_order(opened, given_keys)
        rounds = opened.rows(keys, handles)
        self.check_horizon(len(keys))
        names = opened.names
        if self.full and not names:
            names = batches.names_of(losses, self._problem.actions)
        matrix = self.read_batch(rounds, losses, order, names)
        for n in range(len(rounds) if self._has_sums else 0):
            opened.bytes[:], self._seen[: matrix.shape[1]] = rounds[n].data, matrix[n]
            self._check_sums(_batch_row(order[n]))
        in_turn, learnt = delivery.is_turn_of(keys), engine.rounds
        late = len(keys) > 1 or opened.typed(rounds)["learnt"].item() != learnt

        def close() -> None:
            if late:
                engine.departures.add("late")
            delivery.accept(keys, matrix, taught=in_turn)
            opened.rename(names)
            self._steps.keep_coming_current()

        # To copy a large model would cost far more than a small batch. After Ctrl-C such a batch
        # is finished instead, as a single round is.
        copied = engine.has_user_code or engine.state_bytes <= _COPIED_BYTES * len(keys)
        try:
            with engine.transaction(delivery.mark(), closing=keys, plays=in_turn and copied):
                status, refused = self._steps.learn_many(rounds, matrix, in_turn)
                if status > FINE:
                    raise self.refusal(status, _batch_row(order[refused]))
                close()
        except BaseException:
            if engine.rounds != learnt and keys[0] in opened.records:
                close()
            raise

    def read_batch(
        self, rounds: np.ndarray, losses: UserInput, order: Ints, names: Names
    ) -> Floats:
        """A matrix whose row n is `losses[order[n]]`, checked for its shape only.

        `rounds[n]` has the bytes of the stored round that this row answers.
        """
        sizes = self._opened.typed(rounds)["size"][:, 0]
        longest, padded = self._losses_seen or sizes.max(), self._problem.feedback == "semi"
        if (matrix := batches.as_matrix(losses, len(rounds), longest, padded)) is not None:
            return matrix.take(order, axis=0)
        given = batches.as_rows(losses, len(rounds), self.full, names)
        matrix = np.zeros((len(rounds), longest))
        counts = np.full(len(rounds), longest) if self._losses_seen else sizes
        for n, (place, count) in enumerate(zip(order.tolist(), counts.tolist(), strict=True)):
            self._opened.bytes[:] = rounds[n].data
            try:
                self._reader.take(given[place], count, names)
            except InputError as error:
                raise InputError(f"{_batch_row(place)}: {error}") from None
            matrix[n, :count] = self._seen[:count]
        return matrix

    def expire(self, keys: list[int], outcome: float | None) -> None:
        """Close these decisions with no answer, or with `outcome` for each of their losses."""
        if not keys:
            return
        if outcome is not None:
            shape = len(keys), self._losses_seen or self._problem.actions.max_size
            self.take_batch(np.array(keys, np.int64), np.broadcast_to(outcome, shape))
        else:
            engine, delivery = self._engine, self._delivery
            at_once = not isinstance(delivery, InOrder)  # `InOrder` tells the policy later
            with engine.transaction(delivery.mark(), closing=keys, plays=at_once):
                delivery.give_up(keys)
                engine.departures.add("expired")
                self._steps.keep_coming_current()


def _batch_row(place: int) -> str:
    return f"row {place + 1:,} of the batch"
