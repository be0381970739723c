"""The tables, and every statement on them. The SQL is the same for SQLite and PostgreSQL.

A learner's *events* are numbered 1, 2, 3, ... with no gap. A row of `regretless_decisions` is made
by one event and closed by a later one. A writer takes the next number while it holds the learner's
lock, which it keeps until it commits. So whoever sees an event can see all the earlier ones.
"""

from collections.abc import Sequence
from typing import NamedTuple

from regretless.base.errors import InputError
from regretless.service.database import Database, Rows, Statement, Value

FORMAT = 1
_MOST_EXPIRED = 1000  # in one transaction, so that none is long

_SCHEMA = """
CREATE TABLE IF NOT EXISTS regretless_format (version INTEGER PRIMARY KEY);
CREATE TABLE IF NOT EXISTS regretless_learners (
    name TEXT PRIMARY KEY,
    id_offset BIGINT NOT NULL,  -- a decision's id is this plus its `number`
    pruned BIGINT NOT NULL,     -- the rows up to this number have been deleted
    saved BIGINT NOT NULL,      -- the last event that `state` includes
    version INTEGER NOT NULL,   -- of `state`, as of a saved file
    given TEXT NOT NULL,        -- JSON: what the first process was given
    state TEXT NOT NULL         -- JSON: the learner, and whose turn it is
);
CREATE TABLE IF NOT EXISTS regretless_decisions (
    learner TEXT NOT NULL,
    number BIGINT NOT NULL,     -- 1, 2, 3, ...
    made BIGINT NOT NULL,       -- by this event
    closed BIGINT,              -- by this one, or NULL while it is open, or 0 if it is no decision
    time DOUBLE PRECISION NOT NULL,
    key {blob},                 -- a hash of the sticky key
    action TEXT,                -- JSON, as are `probability`, `outcome` and `query`
    probability TEXT,
    outcome TEXT,               -- NULL while it is open, or if it was dropped
    answered INTEGER,           -- 1 if the outcome came from `update`, and 0 if it expired
    query TEXT,                 -- the features, or the change if the row is not a decision
    round {blob},
    PRIMARY KEY (learner, number)
);
CREATE INDEX IF NOT EXISTS regretless_open ON regretless_decisions (learner, number)
    WHERE closed IS NULL;
CREATE INDEX IF NOT EXISTS regretless_closed ON regretless_decisions (learner, closed)
    WHERE closed IS NOT NULL;
CREATE INDEX IF NOT EXISTS regretless_keys ON regretless_decisions (learner, key, time)
    WHERE key IS NOT NULL
"""

# In each statement $1 is the learner's name, and where there is a `wait` it is $2.
_OWN = "FROM regretless_decisions WHERE learner = $1"
_ROW = "number, closed, outcome, query, round, answered"
_LAST = f"""(SELECT coalesce(max(event), 0) FROM (
    SELECT (SELECT made {_OWN} ORDER BY number DESC LIMIT 1) AS event UNION ALL
    SELECT (SELECT closed {_OWN} AND closed IS NOT NULL ORDER BY closed DESC LIMIT 1)) AS newest)"""
_NEXT = f"coalesce((SELECT number {_OWN} ORDER BY number DESC LIMIT 1), 0) + 1, {_LAST} + 1"
_EVENTS = f"""
    SELECT * FROM (SELECT made, {_ROW} {_OWN} AND number > $2 ORDER BY number LIMIT $4) AS a
    UNION ALL
    SELECT * FROM (SELECT closed AS made, {_ROW} {_OWN} AND closed > $3 ORDER BY closed LIMIT $4)
    AS b"""
_PAGE = f"SELECT {_ROW} {_OWN} AND number > $2 AND number <= $3 AND round IS NOT NULL"
_INSERT = """INSERT INTO regretless_decisions
    (learner, number, made, time, key, action, probability, query, round)"""


class Row(NamedTuple):
    number: int
    closed: int | None
    outcome: str | None
    query: str | None
    round: bytes | None
    answered: int | None = None


class Stored(NamedTuple):
    """A learner's row."""

    id_offset: int
    version: int
    given: str
    state: str


class Standing(NamedTuple):
    version: int
    saved: int
    oldest_open: int | None
    wait_has_ended: bool  # for that one


#: The columns `action`, `probability`, `query` and `round` of a new decision.
NewRow = tuple[str, str, str | None, bytes]


class Tables:
    """One learner's part of the tables."""

    def __init__(self, database: Database, name: str, wait: float) -> None:
        self.database, self.name, self.wait = database, name, wait
        self.title = f"the learner {name!r} in {database.title}"
        now = database.now
        self._in_time = in_time = f"time > {now} - $2"
        numbered = f"$1, {_NEXT}, {now}"
        self._newest_with_key = f"{_OWN} AND key = $3 ORDER BY time DESC LIMIT 1"
        self._insert = f"{_INSERT} VALUES ({numbered}, NULL, $2, $3, $4, $5) RETURNING number"
        self._insert_sticky = f"""{_INSERT} SELECT {numbered}, $3, $4, $5, $6, $7
            WHERE NOT coalesce((SELECT {in_time} {self._newest_with_key}), false)
            RETURNING number"""
        self._close = f"""UPDATE regretless_decisions
            SET closed = {_LAST} + 1, outcome = $4, answered = $5
            WHERE learner = $1 AND number = $3 AND closed IS NULL AND {in_time} RETURNING number"""

    def _read(self, sql: str, *values: Value) -> Rows:
        return self.database.read((sql, (self.name, *values)))[0]

    def _write(self, sql: str, *values: Value) -> Rows:
        return self.database.write(self.name, [(sql, (self.name, *values))])[0]

    # The learner's row.

    def create(self) -> None:
        """Make the tables, unless they are there. Only that takes the right to create any."""
        database = self.database
        if not database.read((database.find_table, ("regretless_format",)))[0]:
            schema = _SCHEMA.format(blob=database.blob).split(";")
            stamp = f"INSERT INTO regretless_format VALUES ({FORMAT}) ON CONFLICT DO NOTHING"
            database.write("", [(sql, ()) for sql in (*schema, stamp)])

    def _read_if_known_format(self, statement: Statement) -> Rows:
        [[(version,)]] = self.database.read(("SELECT max(version) FROM regretless_format", ()))
        if version != FORMAT:
            raise InputError(
                f"the tables in {self.database.title} have format version {version}, and this "
                f"release reads {FORMAT}: upgrade to a newer regretless"
            )
        return self.database.read(statement)[0]

    def stored(self) -> Stored | None:
        sql = "SELECT id_offset, version, given, state FROM regretless_learners WHERE name = $1"
        rows = self._read_if_known_format((sql, (self.name,)))
        return Stored(*rows[0]) if rows else None

    def store_first(self, first: Stored) -> None:
        self._write(
            """INSERT INTO regretless_learners
            (name, pruned, saved, id_offset, version, given, state)
            VALUES ($1, 0, 0, $2, $3, $4, $5) ON CONFLICT DO NOTHING""",
            *first,
        )

    def save(self, event: int, version: int, state: str) -> None:
        """Store the learner as it is after this event, unless a later one is stored."""
        self._write(
            """UPDATE regretless_learners SET saved = $2, version = $3, state = $4
            WHERE name = $1 AND saved <= $2 AND version <= $3""",
            *(event, version, state),
        )

    def standing(self, first_open: int) -> Standing | None:
        """No decision before `first_open` is open."""
        oldest = f"{_OWN} AND closed IS NULL AND number >= $3 ORDER BY number LIMIT 1"
        sql = f"""SELECT version, saved, (SELECT number {oldest}),
            (SELECT NOT {self._in_time} {oldest}) FROM regretless_learners WHERE name = $1"""
        rows = self._read_if_known_format((sql, (self.name, self.wait, first_open)))
        return Standing(*rows[0]) if rows else None

    # Reading decisions.

    def events_after(self, event: int, newest: int, most: int) -> Rows:
        """The next events in order, each followed by the fields of its `Row`.

        `newest` is the number of the last row that was made up to `event`.
        """
        return sorted(self._read(_EVENTS, newest, event, most))[:most]

    def page(self, after: int, last: int, most: int) -> tuple[list[Row], int]:
        """The first decisions between these numbers, and the number up to which rows are pruned."""
        rows, [(pruned,)] = self.database.read(
            (f"{_PAGE} ORDER BY number LIMIT $4", (self.name, after, last, most)),
            ("SELECT pruned FROM regretless_learners WHERE name = $1", (self.name,)),
        )
        return [*map(Row._make, rows)], pruned

    def rows(self, numbers: Sequence[int]) -> list[tuple[Row, bool] | None]:
        """Each of these decisions, and whether its `wait` still lasts."""
        sql = f"SELECT {self._in_time}, {_ROW} {_OWN} AND number = $3 AND round IS NOT NULL"
        found = self.database.read(*((sql, (self.name, self.wait, n)) for n in numbers))
        return [(Row._make(rows[0][1:]), rows[0][0]) if rows else None for rows in found]

    def with_key(self, key: bytes) -> Row | None:
        """The decision with this key whose `wait` still lasts."""
        sql = f"SELECT {self._in_time}, {_ROW} {self._newest_with_key}"
        rows = self._read(sql, self.wait, key)
        return Row._make(rows[0][1:]) if rows and rows[0][0] else None

    def open_from(self, first: int) -> list[int]:
        sql = f"SELECT number {_OWN} AND closed IS NULL AND number >= $2 ORDER BY number"
        return [number for (number,) in self._read(sql, first)]

    # Events.

    def insert(self, rows: Sequence[NewRow]) -> list[int]:
        statements = [(self._insert, (self.name, *row)) for row in rows]
        return [number for [(number,)] in self.database.write(self.name, statements)]

    def insert_sticky(self, row: NewRow, key: bytes) -> int | None:
        """None if a decision has this key already."""
        rows = self._write(self._insert_sticky, self.wait, key, *row)
        return rows[0][0] if rows else None

    def close(
        self,
        numbers: Sequence[int],
        outcomes: Sequence[str | None],
        answered: bool,
        all_or_none: bool,
    ) -> list[bool]:
        """Answer or expire decisions. Says of each whether it was open, and within its `wait`."""
        pairs = zip(numbers, outcomes, strict=True)
        statements = [(self._close, (self.name, self.wait, *p, int(answered))) for p in pairs]
        return [*map(bool, self.database.write(self.name, statements, all_or_none))]

    def expire_from(self, first: int, outcome: str | None) -> bool:
        """Close the oldest decisions whose `wait` has ended, and say whether there may be more."""
        oldest = f"{_OWN} AND closed IS NULL AND number >= $3 ORDER BY number LIMIT {_MOST_EXPIRED}"
        ended = f"SELECT number FROM (SELECT number, time {oldest}) AS a WHERE NOT {self._in_time}"
        close = f"""UPDATE regretless_decisions SET closed = {_LAST} + 1, outcome = $3, answered = 0
            WHERE learner = $1 AND number = $2 AND closed IS NULL"""
        if due := sorted(self._read(ended, self.wait, first)):
            self.database.write(self.name, [(close, (self.name, n, outcome)) for (n,) in due])
        return len(due) == _MOST_EXPIRED

    def change(self, change: str, seen: int) -> bool:
        """Record a change of the choices, unless another has come after the row `seen`."""
        sql = f"""INSERT INTO regretless_decisions (learner, number, made, closed, time, query)
            SELECT $1, {_NEXT}, 0, {self.database.now}, $2
            WHERE NOT EXISTS (SELECT 1 {_OWN} AND number > $3 AND round IS NULL) RETURNING number"""
        return bool(self._write(sql, change, seen))

    # Pruning.

    def oldest(self, age: float, most: int) -> Rows:
        """`number`, `closed` and whether it is older than `age`, for the first rows."""
        return self._read(
            f"SELECT number, closed, NOT {self._in_time} {_OWN} ORDER BY number LIMIT $3", age, most
        )

    def delete_up_to(self, number: int) -> None:
        noted = "UPDATE regretless_learners SET pruned = $2 WHERE name = $1 AND pruned < $2"
        both = noted, f"DELETE {_OWN} AND number <= $2"
        self.database.write(self.name, [(sql, (self.name, number)) for sql in both])
