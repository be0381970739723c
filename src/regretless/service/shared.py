"""`Shared`: the public calls. Each reads or writes the tables, and never teaches the replica."""

import hashlib
import itertools
import numbers
import os
import uuid
from collections.abc import Callable, Hashable, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, NoReturn, Self

from regretless.base import checks
from regretless.base.arrays import Flags, Floats
from regretless.base.containers import UserInput, is_frame, is_mapping
from regretless.base.errors import InputError
from regretless.files.log_ids import new_offset
from regretless.files.state import VERSION
from regretless.service import storing
from regretless.service.addresses import database_at
from regretless.service.calls import Calls
from regretless.service.follower import Follower
from regretless.service.tables import Row, Stored, Tables
from regretless.service.turns import Progress
from regretless.shell import batches, inputs, saving
from regretless.shell.answers import Names
from regretless.shell.candidates.replica import replica_of
from regretless.shell.decisions import Batch, Decision, id_in, ids_in
from regretless.shell.learner import Learner
from regretless.shell.replica import check_shareable

if TYPE_CHECKING:
    import polars

_LONGEST_NAME = 100
_MOST_ANSWERS = 100_000  # of one batch, during which other workers cannot write
_ROWS_AT_ONCE = 2000  # where a call may write them in several transactions

StickyKey = str | int | bytes | uuid.UUID


class Shared:
    """One learner for all the workers of a service, kept in a database with its decisions.

    `learner` is from `auto`, with bandit or semi-bandit feedback. `database` is the path of an
    SQLite file, or a `postgresql://` URL. Any process can answer any decision, once, within `wait`
    seconds. After that the decision gets `outcome`, or with none is dropped. `name` tells several
    learners in one database apart.

    The first process stores the learner that it was given. Later ones go on from the stored one,
    and must be given the same settings.
    """

    #: None, as no bound is proved for workers that decide from a learner that is a little old.
    bound = None

    def __init__(
        self,
        learner: Learner,
        database: str | os.PathLike[str],
        *,
        wait: float | timedelta,
        outcome: float | None = None,
        name: str = "default",
    ) -> None:
        self._title = "not yet made"
        try:  # error reports show each frame's variables, and the address may hold a password
            connection = database_at(database)
        except InputError as refusal:
            raise refusal.with_traceback(None) from None
        finally:
            del database
        check_shareable(learner)
        if not (isinstance(name, str) and 0 < len(name) <= _LONGEST_NAME and name.isprintable()):
            raise InputError(f"name must be a text of 1 to {_LONGEST_NAME} printable characters")
        self.name, self.wait = str(name), _seconds("wait", wait, "()")
        self._tables = tables = Tables(connection, self.name, self.wait)
        self._title = f"{tables.title}, with a wait of {self.wait:g} s"
        own = saving.revive(saving.describe(learner))
        own.prepare()
        replica = replica_of(own, 0)
        stands_in = None if outcome is None else replica.outcome(outcome)
        self.outcome = None if stands_in is None else float(stands_in)
        given = storing.given_text(own, self.wait, self.outcome)
        try:
            connection.connect()
            tables.create()
            if tables.stored() is None:
                state = storing.state_text(own, Progress(answers=own.rounds), replica.promptness)
                tables.store_first(Stored(new_offset(), VERSION, given, state))
            self._calls = Calls(Follower(tables, given, stands_in))
            with self._calls as follower:
                follower.catch_up()
        except BaseException:
            connection.close()
            raise

    # Decisions.

    def choose(
        self,
        available: inputs.Available | None = None,
        source: Hashable | None = None,
        target: Hashable | None = None,
        context: UserInput = None,
        candidates: UserInput = None,
        *,
        key: StickyKey | None = None,
    ) -> Decision:
        """Draw an action, as `Learner.choose` does, and store the decision.

        Within `wait`, the same `key` gets the same decision, whatever else it asks.
        """
        digest, tables = None if key is None else _digest(key), self._tables
        with self._calls as follower:
            while True:
                if digest is not None and (row := tables.with_key(digest)) is not None:
                    (round,) = _rounds_of([row], follower)
                    return follower.replica.decision(row.number, round)
                follower.catch_up()
                replica = follower.replica
                (drawn,) = replica.draw(
                    lambda own: own.choose(available, source, target, context, candidates)
                )
                if digest is None:
                    return replica.decision(tables.insert([drawn])[0], drawn.round)
                if (number := tables.insert_sticky(drawn, digest)) is not None:
                    return replica.decision(number, drawn.round)

    def choose_many(
        self,
        count: int | None = None,
        available: inputs.Available | None = None,
        source: UserInput = None,
        target: UserInput = None,
        context: UserInput = None,
        candidates: UserInput = None,
    ) -> Batch:
        """Draw and store many decisions, as `Learner.choose_many` does."""
        with self._calls as follower:
            follower.catch_up()
            replica, made = follower.replica, []
            drawn = replica.draw(
                lambda own: own.choose_many(count, available, source, target, context, candidates)
            )
            for start in range(0, len(drawn), _ROWS_AT_ONCE):
                made += self._tables.insert(drawn[start : start + _ROWS_AT_ONCE])
            return replica.batch(made, [decision.round for decision in drawn])

    # Answers.

    def update(self, losses: inputs.ValuePerChoice, decision: Decision | int) -> None:
        """Answer a decision of any worker. A second answer, or one after `wait`, is refused."""
        id = id_in(decision)
        with self._calls as follower:
            if (answer := follower.replica.plain_answer(losses)) is None:
                (round,) = _rounds_of(self._open_rows([id], follower), follower)
                answer = follower.replica.answer(losses, round, f"decision {id}")
            self._close([id], [answer], follower, answered=True)

    def update_many(self, losses: UserInput, decisions: UserInput = None) -> None:
        """Answer many decisions, or refuse them all. It takes what `Learner.update_many` does."""
        if decisions is None and (not is_mapping(losses) or is_frame(losses)):
            raise InputError("update_many needs the batch or its ids, or else losses by id")
        ids = [*map(id_in, ids_in(list(losses.keys()) if decisions is None else decisions))]
        if len(ids) > _MOST_ANSWERS:
            raise InputError(f"a shared learner takes at most {_MOST_ANSWERS:,} answers at once")
        for first, second in itertools.pairwise(sorted(ids)):
            if first == second:
                raise InputError(f"decision {first} is given twice")
        if not ids:
            return
        with self._calls as follower:
            rounds = _rounds_of(self._open_rows(ids, follower), follower)
            answers = follower.replica.answers(batches.in_order_of(ids, losses), rounds, ids)
            by_id = dict(zip(ids, answers, strict=True))
            self._close(sorted(ids), [by_id[id] for id in sorted(ids)], follower, answered=True)

    def expire(
        self, decision: UserInput = None, *, keep: int = 0, outcome: float | None = None
    ) -> int:
        """Close one open decision before its `wait` ends, or all but the newest `keep`.

        They get this `outcome`, or with none are dropped. Returns how many.
        """
        keep = checks.whole("keep", keep, 0)
        with self._calls as follower:
            answer = None if outcome is None else follower.replica.outcome(outcome)
            if decision is not None:
                self._close([id_in(decision)], [answer], follower, answered=False)
                return 1
            follower.catch_up(to_the_instant=True)
            opened, count = self._tables.open_from(follower.first_open)[: -keep or None], 0
            for start in range(0, len(opened), _ROWS_AT_ONCE):
                some = opened[start : start + _ROWS_AT_ONCE]
                answers = [answer] * len(some)
                count += sum(self._tables.close(some, answers, answered=False, all_or_none=False))
            return count

    def _close(
        self, ids: list[int], answers: Sequence[str | None], follower: Follower, answered: bool
    ) -> None:
        while not all(self._tables.close(_numbers(ids, follower), answers, answered, len(ids) > 1)):
            self._open_rows(ids, follower)  # which says why, unless the clock has been put back

    def _open_rows(self, ids: list[int], follower: Follower) -> list[Row]:
        rows = []
        for id, found in zip(ids, self._tables.rows(_numbers(ids, follower)), strict=True):
            if found is None:
                raise InputError(f"decision {id} is unknown to {self._tables.title}, or was pruned")
            row, in_time = found
            if not in_time:
                raise InputError(f"decision {id} has expired: its wait of {self.wait:g} s is over")
            if row.closed is not None:
                raise InputError(f"decision {id} already had its feedback, or has expired")
            rows.append(row)
        return rows

    # Choices that come and go.

    def add(self, name: UserInput = None) -> int:
        """Let in one more arm, or bring back a removed choice, for every worker."""
        index = self._change(lambda own: own.add(name))
        assert index is not None
        return index

    def remove(self, choice: Hashable) -> None:
        """Stop every worker from using an arm, item or edge, until `add` names it again."""
        self._change(lambda own: own.remove(choice))

    def _change(self, call: Callable[[Learner], int | None]) -> int | None:
        with self._calls as follower:
            while True:
                follower.catch_up()
                change, result = follower.replica.try_change(call)
                if self._tables.change(change, follower.turns.newest):
                    follower.catch_up()
                    return result

    # How it stands.

    def _look(self, look: Callable[[Follower], UserInput]) -> UserInput:
        with self._calls as follower:
            follower.catch_up(to_the_instant=True)
            return look(follower)

    def weights(self, *offer: UserInput, **named: UserInput) -> Floats:
        """The mean play. With `Candidates` it takes `candidates`, and a `context` if any."""
        return self._look(lambda follower: follower.replica.learner.weights(*offer, **named))

    def weights_given(self, context: UserInput, *offer: UserInput, **named: UserInput) -> Floats:
        """The mean play for a context, or a row for each of a table's."""
        return self._look(
            lambda follower: follower.replica.learner.weights_given(context, *offer, **named)
        )

    @property
    def names(self) -> Names:
        """Of the coordinates, with those that any worker has added."""
        return self._look(lambda follower: follower.replica.learner.names)

    @property
    def present(self) -> Flags:
        """For each coordinate, whether it has not been removed."""
        return self._look(lambda follower: follower.replica.learner.present)

    @property
    def rounds(self) -> int:
        """How many decisions have had their answer or `outcome`, in all workers."""
        return self._look(lambda follower: follower.turns.answers)

    @property
    def open_decisions(self) -> list[int]:
        """The ids that wait for feedback, oldest first."""

        def ids(follower: Follower) -> list[int]:
            return [n + follower.id_offset for n in self._tables.open_from(follower.first_open)]

        return self._look(ids)

    def log(self) -> "polars.DataFrame":
        """The decisions in order, up to the oldest that is still open, as `to_log` gives them.

        A dropped decision has an empty outcome. Up to 100 arms, it has all their probabilities.
        """
        import polars as pl

        last, after = self._look(_last_before_open), 0
        pages: list[pl.DataFrame] = []
        while True:
            with self._calls as follower:  # for each page, so that other threads get their turns
                follower.catch_up()
                rows = self._tables.page(after, last, follower.page_size)[0]
                if pages and not rows:
                    break
                number, _, outcome, query, round, _ = zip(*rows, strict=True) if rows else [()] * 6
                pages.append(follower.replica.log(number, query, round, outcome))
                after = rows[-1].number if rows else last
        log = pl.concat(pages, how="diagonal_relaxed")
        return log.select(pages[-1].columns)

    def prune(self, older_than: float | timedelta) -> int:
        """Delete the decisions that are older than this, and than `wait`. Returns how many.

        What was learnt from them stays.
        """
        age = max(_seconds("older_than", older_than, "[)"), self.wait)
        tables, count = self._tables, 0
        with self._calls as follower:
            follower.catch_up(to_the_instant=True)
            follower.save()
            saved = follower.turns.progress
            # This row is later than every row and event that is deleted. So it carries on the
            # numbering of both, and shows idle workers the gap.
            while not tables.change("{}", follower.turns.newest):
                follower.catch_up()

        def is_spent(row: tuple[int, int | None, bool]) -> bool:
            number, closed, is_old = row
            return is_old and number <= saved.turn and closed is not None and closed <= saved.event

        while True:
            with self._calls:
                spent = [*itertools.takewhile(is_spent, tables.oldest(age, _ROWS_AT_ONCE))]
                if not spent:
                    return count
                tables.delete_up_to(spent[-1][0])
            count += sum(closed != 0 for _, closed, _ in spent)

    def prepare(self) -> None:
        """Nothing is left to compile, as a shared learner is prepared when it is made."""

    def close(self) -> None:
        """Let go of the database. Nothing is lost without this."""
        self._calls.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Shared: {self._title}>"

    def __reduce__(self) -> NoReturn:
        """A pickle would hold the password."""
        raise InputError("a shared learner cannot be pickled or copied: make one in each process")


def _seconds(name: str, given: float | timedelta, ends: str) -> float:
    seconds = given.total_seconds() if isinstance(given, timedelta) else given
    return checks.real(f"{name}, in seconds,", seconds, ends=ends)


def _digest(key: StickyKey) -> bytes:
    """17 and "17" are one key, as an id often passes through a URL or a cookie."""
    is_whole = isinstance(key, numbers.Integral) and not isinstance(key, bool)
    if not (is_whole or (isinstance(key, str | bytes | uuid.UUID) and key)):
        raise InputError(f"a key is a text, a whole number or a UUID, and not empty: {key!r:.80}")
    raw = key if isinstance(key, bytes) else str(key).encode(errors="surrogatepass")
    return hashlib.sha256(raw).digest()[:16]


def _numbers(ids: list[int], follower: Follower) -> list[int]:
    """0 is no row's number, and stands for one that would not fit in the database's integers."""
    offset = follower.id_offset
    return [id - offset if offset < id < 2**63 else 0 for id in ids]


def _rounds_of(rows: list[Row], follower: Follower) -> list[bytes]:
    """Their rounds, once the replica knows of every choice in them."""
    rounds = [row.round or b"" for row in rows]
    if not all(map(follower.replica.is_current, rounds)):
        follower.catch_up()
    return rounds


def _last_before_open(follower: Follower) -> int:
    return min(follower.turns.newest, follower.oldest_open() - 1)
