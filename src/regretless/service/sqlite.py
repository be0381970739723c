"""An SQLite file as a `Database`."""

import functools
import random
import sqlite3
import time
from collections.abc import Sequence

from regretless.base.errors import DatabaseError
from regretless.service.database import PATIENCE, Rows, Statement

_LONGEST_PAUSE = 0.002  # seconds between tries at a file that another process is writing
_pauses = random.SystemRandom()  # which leaves the user's own random numbers alone


@functools.cache
def _numbered(sql: str) -> str:
    return sql.replace("$", "?")


class SQLite:
    now = "((julianday('now') - 2440587.5) * 86400.0)"
    blob = "BLOB"
    find_table = "SELECT 1 FROM sqlite_master WHERE name = $1"

    def __init__(self, path: str) -> None:
        if sqlite3.sqlite_version_info < (3, 35):
            raise DatabaseError(f"Python has SQLite {sqlite3.sqlite_version}, and 3.35 is needed")
        self.title = path
        self._connection: sqlite3.Connection | None = None

    def connect(self) -> bool:
        if self._connection is not None:
            return False
        try:
            self._connection = sqlite3.connect(
                self.title, timeout=0, isolation_level=None, check_same_thread=False
            )
        except sqlite3.Error as error:
            raise DatabaseError(f"cannot use {self.title}: {error}") from None
        # With a write-ahead log, readers and the writer do not wait for each other.
        self.read(("PRAGMA journal_mode = WAL", ()), ("PRAGMA synchronous = FULL", ()))
        return True

    def read(self, *statements: Statement) -> list[Rows]:
        return [*map(self._run, statements)]

    def write(
        self, lock: str, statements: Sequence[Statement], all_or_none: bool = False
    ) -> list[Rows]:
        if len(statements) == 1:  # which takes the lock before it reads, and commits by itself
            return self.read(*statements)
        try:
            self._run(("BEGIN IMMEDIATE", ()))  # which locks the whole file
            results = [*map(self._run, statements)]
            self._run(("ROLLBACK" if all_or_none and not all(results) else "COMMIT", ()))
        except BaseException:
            self.close()
            raise
        return results

    def _run(self, statement: Statement) -> Rows:
        """SQLite's own wait for a lock backs off to 100 ms, and can starve among busy writers."""
        assert self._connection is not None
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                return self._connection.execute(_numbered(statement[0]), statement[1]).fetchall()
            except sqlite3.Error as error:
                busy = getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")
                if not busy or time.monotonic() > deadline:
                    self.close()
                    raise DatabaseError(f"cannot use {self.title}: {error}") from None
            time.sleep(_pauses.uniform(0.0, _LONGEST_PAUSE))

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.close()
