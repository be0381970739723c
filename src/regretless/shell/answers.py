"""How a learner takes feedback, for one decision or many. It checks all, and only then learns."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from regretless.base.arrays import Ints
from regretless.base.errors import InputError
from regretless.files.names import column_title
from regretless.shell import batches, inputs, steps
from regretless.shell.backlog import Backlog
from regretless.shell.decisions import Decision
from regretless.shell.game import Game
from regretless.shell.parts import Checkpoint

_ARRAY, _WHOLE = np.ndarray, slice(None)  # quicker as globals than if made in each call


class Answering(Game):
    # This spells out its locking and the commonest case, as `Learner.choose` does, for speed.

    def update(self, losses: inputs.Row, decision: Decision | int | None = None) -> None:
        """Learn from one round. A refused update changes nothing.

        `losses` has every loss (full information), one for each coordinate of the decision's
        action (semi-bandit), or their sum (bandit). With full information and no decision, it
        answers the oldest open one, if any.
        """
        self.lock.acquire()
        try:
            opened, step = self.open_rounds, self._steps.learn
            records = opened.records
            if type(decision) is Decision and records.get(key := decision._key) is decision._record:
                opened.bytes[_WHOLE] = decision._record
            elif decision is not None:
                key = self._recall(decision)
            elif records or not self._full:
                key = self._recall(self._implied_decision())
            else:  # the coming round, which was never opened
                key, step = 0, self._steps.advance
            names = None
            if type(losses) is float and self._takes_number:
                self._seen[0] = losses
            elif type(losses) is _ARRAY and self._takes_rows:
                try:
                    self._seen[_WHOLE] = losses  # a view takes only float64 of the right shape
                except (ValueError, TypeError):
                    self._take(losses)
            else:
                names = self._take(losses)
            if (backlog := self._backlog) is not None and (key != backlog.head or backlog.held):
                self._hold(backlog, key)
                return
            if status := step():
                if status != steps.LATE:
                    raise self._refusal(status)
                self.departures.add("late")
            if names is not None:
                self.names = names
            if backlog is not None:
                backlog.head = key + 1
            if key:
                del records[key]
        finally:
            self.lock.release()

    def update_many(self, losses: Any, decisions: Any = None) -> None:
        """Learn from many rounds, or refuse them all. Their order makes no difference.

        `decisions` is a batch, or any list of open decisions or ids. `losses` has, for each, what
        `update` takes. A dict or a Series of losses by id needs no `decisions`.
        """
        with self.lock:
            self._answer(*batches.keys_and_losses(self.open_rounds, losses, decisions), decisions)

    def expire(self, decision: Any = None, *, keep: int = 0, outcome: float | None = None) -> int:
        """Close one open decision, or all but the newest `keep`. Returns how many.

        With an `outcome` they are answered, as by `update`: it stands for each of their losses.
        """
        with self.lock:
            if outcome is None:
                count = super().expire(decision, keep=keep)
                if self._full:
                    self._steps.preview()
                return count
            opened = self.open_rounds
            keys = opened.all_but_newest(keep) if decision is None else [self._recall(decision)]
            shape = len(keys), self._loss_count or self.actions.max_size
            losses = np.broadcast_to(inputs.outcome_of(outcome), shape)
            self._answer(np.array(keys, np.int64), losses)
            return len(keys)

    @contextlib.contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        with self.lock:
            self._catch_up()
            with super().all_or_nothing():
                yield

    @contextlib.contextmanager
    def answers_undone_on_error(self) -> Iterator[None]:
        """What `all_or_nothing` needs besides, around a block that calls `update`."""
        backlog, departures = self._backlog, set(self.departures)
        names, layout = self._names, self.open_rounds.layout
        held = backlog.describe() if backlog else None
        try:
            yield
        except BaseException:
            self._names, self.open_rounds.layout, self.departures = names, layout, departures
            if backlog is not None:
                backlog.restore(held)
            raise

    def _take(self, losses: inputs.Row) -> tuple[str, ...] | None:
        """Put the losses in `player.seen`. Returns their names, if these are the first."""
        count = self._loss_count or self._size[0]
        names = self._inbox.take(losses, count, self._names)
        if self._has_sums:
            self._check_sums(count)
        return names

    def _hold(self, backlog: Backlog, key: int) -> None:
        if self.horizon and self.finished:
            raise self.past_horizon()
        if (status := self._steps.check()) > steps.FINE:
            raise self._refusal(status)
        backlog.hold(key, self._seen_bytes[: 8 * (self._loss_count or self._size[0])].tobytes())
        self.departures.add("late")
        if not self.open_rounds.records:
            self._catch_up()

    def _catch_up(self, release: bool = True) -> None:
        """Teach the policy the answers whose turn has come."""
        if (backlog := self._backlog) is None or not backlog.held:
            return
        lessons, keys, position = backlog.due(self.player.rounds.item())
        round, seen = self.open_rounds.bytes, self._seen_bytes
        with self._steps.undone_on_error():
            for record, losses, timing in lessons:
                round[:], seen[: len(losses)] = record, losses
                self._steps.teach(timing)
        if release:
            backlog.release(keys, position)

    def _look_past_due(self, look: Callable[[], None]) -> None:
        """Call `look` as if the answers that are due had been taught, and leave them held."""
        if self._backlog is None or not self._backlog.held:
            look()
            return
        before = Checkpoint(self._state)
        try:
            self._catch_up(release=False)
            look()
        finally:
            before.rewind()
            # The last is the player's, which would overwrite the weights that `look` has left.
            for resume in self._resumers[:-1]:
                resume()

    def _answer(self, keys: Ints, losses: Any, handles: Any = None) -> None:
        opened, backlog, seen = self.open_rounds, self._backlog, self.player.seen
        if not len(keys):
            return
        order = batches.order_of(opened, keys)
        ordered = keys[order].tolist()
        rows = opened.rows(ordered, handles)
        if self.rounds + len(rows) > self._last_round:
            raise self.past_horizon(len(rows))
        sizes = rows.view(opened.dtype)["size"].flatten()
        counts = np.full(len(rows), self._loss_count) if self._loss_count else sizes
        names = self.names or (batches.names_of(losses, self.actions) if self._full else None)
        matrix = batches.read_losses(
            opened, self._inbox, seen, rows, losses, counts, order, self.feedback, names
        )
        for n in range(len(rows) if self._has_sums else 0):
            opened.bytes[:], seen[: matrix.shape[1]] = rows[n].data, matrix[n]
            self._check_sums(counts[n], f"row {order[n] + 1:,} of the batch")
        in_turn = backlog is None or (
            not backlog.held and ordered[0] == backlog.head == ordered[-1] + 1 - len(rows)
        )
        with self._steps.undone_on_error():
            status, n = self._steps.learn_many(rows, matrix, in_turn)
        if status > steps.FINE:
            raise self._refusal(status, f"row {order[n] + 1:,} of the batch")
        self.names = names
        if status or not in_turn:
            self.departures.add("late")
        if backlog is not None and not in_turn:
            for key, row in zip(ordered, matrix, strict=True):
                backlog.hold(key, row.tobytes())
            return
        opened.close(ordered)
        if backlog is not None:
            backlog.head += len(rows)
        if self._full:
            self._steps.preview()

    def _give_up(self, key: int) -> None:
        if self._backlog is not None:
            self._backlog.give_up(key)
        elif hasattr(policy := self.player.policy, "expire"):
            self.open_rounds.recall(key)
            policy.expire(self.player.decision)
        super()._give_up(key)

    def _recall(self, handle: Decision | int) -> int:
        return self.open_rounds.recall(self.open_rounds.key_of(handle))

    def _implied_decision(self) -> int:
        records = self.open_rounds.records
        if self.finished:
            raise self.past_horizon()
        if not self._full and len(records) != 1:
            raise InputError(
                f"{self.feedback} feedback needs the decision that it is about: call "
                "update(losses, decision) with what choose() returned"
            )
        return self.open_rounds.id_of(next(iter(records) if self._full else reversed(records)))

    def _check_sums(self, count: int, place: str = "") -> None:
        place, seen = place or f"round {self.rounds + 1}", self.player.seen[:count]
        if not self._full:
            self.limits.check_sum(place, sum(seen.tolist()), self._size[0])
        elif np.isfinite(seen).all():
            self.limits.check_actions(place, seen)

    def _refusal(self, status: int, where: str = "") -> InputError:
        if status == steps.PAST_HORIZON:
            return self.past_horizon()
        place = status - steps.BAD_LOSS
        column = place if self._full else int(self.player.decision.action[place])
        complaint = self.limits.complaint(float(self.player.seen[place]))
        where = where or f"round {self.rounds + 1}"
        return InputError(f"{where}, {column_title(self.names, column)}: {complaint}")
