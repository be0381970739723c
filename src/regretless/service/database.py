"""What `Shared` needs of a database: to run a fixed list of statements as one transaction."""

from collections.abc import Sequence
from typing import Protocol

from regretless.base.containers import UserInput

#: Seconds for which the database may make no progress before a call gives up.
PATIENCE = 4.0

Value = int | float | str | bytes | None
#: SQL with the parameters $1, $2, ..., and their values.
Statement = tuple[str, tuple[Value, ...]]
#: A cell may hold anything, as others can write to the database.
Rows = list[tuple[UserInput, ...]]


class Database(Protocol):
    """One connection, for one thread at a time. A failure closes it, and raises `DatabaseError`."""

    title: str  # for messages, so it holds no password
    now: str  # SQL for the database's time, in seconds since 1970
    blob: str  # the SQL type of bytes
    find_table: str  # SQL that gives a row if there is a table named $1

    def connect(self) -> bool:
        """Make sure of a connection, and say whether it is a new one."""

    def read(self, *statements: Statement) -> list[Rows]:
        """The rows of each statement. A later one sees at least what an earlier one saw."""

    def write(
        self, lock: str, statements: Sequence[Statement], all_or_none: bool = False
    ) -> list[Rows]:
        """Commit the statements together. Writers that name the same `lock` take turns.

        With `all_or_none`, nothing is committed unless each statement gives a row.
        """

    def close(self) -> None: ...
