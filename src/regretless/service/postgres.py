"""A PostgreSQL server as a `Database`.

It uses psycopg's binding of libpq, and not its cursors, for two reasons. Each wait has a deadline,
also when the server hangs. And a transaction goes out whole, in one round trip, so the server
never holds a lock while it waits for a worker that has stalled.
"""

import re
import selectors
import threading
import zlib
from collections.abc import Sequence
from concurrent.futures import Future
from urllib.parse import quote

import psycopg
from psycopg import pq
from psycopg.adapt import Transformer
from psycopg.conninfo import conninfo_to_dict

from regretless.base.errors import DatabaseError, InputError
from regretless.service.database import PATIENCE, Rows, Statement, Value

# The types of parameters: bigint, double precision, text and bytea. The server infers a NULL's.
_OIDS = {int: 20, float: 701, str: 25, bytes: 17, type(None): 0}
_LOCK = f"SELECT pg_advisory_xact_lock({zlib.crc32(b'regretless') >> 1}, CAST($1 AS INTEGER))"
_SESSION = {
    # A statement must see what was committed while the one before it waited for the lock.
    "default_transaction_isolation": "read committed",
    "statement_timeout": f"{PATIENCE - 0.5}s",
    "idle_in_transaction_session_timeout": f"{PATIENCE / 2}s",
    # Each statement is planned once, perhaps while the table is empty, and must use its index.
    "plan_cache_mode": "force_generic_plan",
    **dict.fromkeys(("enable_seqscan", "enable_bitmapscan", "enable_sort", "jit"), "off"),
}
_DURABLE = """SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'"""
_BAD_URL = (
    "the PostgreSQL URL cannot be read: write it as postgresql://user:secret@host:port/database, "
    "and percent-encode any @, /, ?, % or space within a part"
)
# Unlike epoll, poll keeps no descriptor that a forked child would share.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


class Postgres:
    now = "date_part('epoch', clock_timestamp())"
    blob = "BYTEA"
    find_table = "SELECT 1 WHERE to_regclass($1) IS NOT NULL"
    _selector: selectors.BaseSelector  # on the connection's socket

    def __init__(self, url: str) -> None:
        if (options := _options_in(url)) is None:
            raise InputError(_BAD_URL)
        self._options = {
            "connect_timeout": str(int(PATIENCE)),
            **options,
            "client_encoding": "utf8",
        }
        self.title = self._hidden(f"PostgreSQL at {options.get('host', 'its default address')}")
        self._connection: psycopg.Connection | None = None

    def connect(self) -> bool:
        # An idle connection has something to read only if the server has closed it.
        if self._connection is not None and not self._selector.select(0):
            return False
        self.close()
        self._connection = connection = self._new_connection()
        self._server, self._loader = connection.pgconn, Transformer(connection)
        self._prepared: dict[tuple[object, ...], bytes] = {}
        self._selector = _Selector()
        self._selector.register(self._server.socket, selectors.EVENT_READ)
        self._server.enter_pipeline_mode()
        settings = [("SELECT set_config($1, $2, false)", pair) for pair in _SESSION.items()]
        self._run([*settings, (_DURABLE, ())])
        return True

    def _new_connection(self) -> psycopg.Connection:
        """In a thread, as libpq's timeout is for each address, and leaves out the look-up."""
        made: Future[psycopg.Connection | str] = Future()

        def attempt() -> None:
            try:
                made.set_result(psycopg.connect(autocommit=True, **self._options))  # type: ignore[arg-type]
            except Exception as error:  # only its text is kept, as it holds the password too
                made.set_result(str(error))

        (thread := threading.Thread(target=attempt, daemon=True)).start()
        thread.join(PATIENCE)
        result = made.result() if made.done() else f"it did not answer within {PATIENCE:g} seconds"
        if isinstance(result, str):
            raise self._failure(result)
        return result

    def read(self, *statements: Statement) -> list[Rows]:
        return self._run(statements)

    def write(
        self, lock: str, statements: Sequence[Statement], all_or_none: bool = False
    ) -> list[Rows]:
        locked = [(_LOCK, (zlib.crc32(lock.encode()) >> 1,)), *statements]
        if not all_or_none:
            return self._run(locked)[1:]
        try:
            results = self._run([("BEGIN", ()), *locked])[2:]
            self._run([("COMMIT" if all(results) else "ROLLBACK", ())])
        except BaseException:
            self.close()
            raise
        return results

    def _run(self, statements: Sequence[Statement]) -> list[Rows]:
        """Statements that are sent together are one transaction, unless they say otherwise."""
        try:
            for sql, values in statements:
                self._send(sql, values)
            self._server.pipeline_sync()
            return self._results()
        except BaseException as error:
            self.close()
            if not isinstance(error, psycopg.Error | OSError):
                raise
            reason = str(error)
        raise self._failure(reason)  # outside `except`, so that psycopg's error is not attached

    def _send(self, sql: str, values: tuple[Value, ...]) -> None:
        key = sql, *map(type, values)
        if (name := self._prepared.get(key)) is None:
            name = self._prepared[key] = b"regretless_%d" % len(self._prepared)
            self._server.send_prepare(name, sql.encode(), [_OIDS[type(v)] for v in values])
            self._sent.append(False)
        self._server.send_query_prepared(
            name,
            [v if v is None or type(v) is bytes else str(v).encode() for v in values],
            [type(v) is bytes for v in values],
            pq.Format.BINARY,
        )
        self._sent.append(True)

    def _results(self) -> list[Rows]:
        server, found = self._server, []
        while server.flush():
            self._wait(selectors.EVENT_READ | selectors.EVENT_WRITE)
        for is_query in self._sent:
            result = self._next_result()
            if is_query:
                found.append(self._rows(result))
        self._sent.clear()
        self._next_result()  # that of the commit
        return found

    def _next_result(self) -> pq.abc.PGresult:
        while True:
            while self._server.is_busy():
                self._wait(selectors.EVENT_READ)
            if (result := self._server.get_result()) is not None:
                if result.status == pq.ExecStatus.FATAL_ERROR:
                    message = result.error_field(pq.DiagnosticField.MESSAGE_PRIMARY)
                    raise OSError((message or result.error_message).decode(errors="replace"))
                return result
            if self._server.status != pq.ConnStatus.OK:
                raise OSError("the connection was lost")

    def _rows(self, result: pq.abc.PGresult) -> Rows:
        if not result.ntuples:
            return []
        self._loader.set_pgresult(result)
        return self._loader.load_rows(0, result.ntuples, tuple)

    def _wait(self, events: int) -> None:
        self._selector.modify(self._server.socket, events)
        if not self._selector.select(PATIENCE):
            raise OSError(f"it did not answer within {PATIENCE:g} seconds")
        self._server.consume_input()

    def _failure(self, reason: str) -> DatabaseError:
        first_line = self._hidden(reason).strip().partition("\n")[0]
        return DatabaseError(f"cannot use {self.title}: {first_line}")

    def _hidden(self, text: str) -> str:
        for secret in filter(None, map(self._options.get, ("password", "sslpassword"))):
            text = text.replace(secret, "***").replace(quote(secret, safe=""), "***")
        return text

    def close(self) -> None:
        connection, self._connection = self._connection, None
        self._sent: list[bool] = []  # for each result to come, whether it is a statement's
        if connection is not None:
            connection.close()


def _options_in(url: str) -> dict[str, str] | None:
    """None if a part of the password may have been taken for something else, such as the host."""
    try:
        options = {key: str(value) for key, value in conninfo_to_dict(url).items()}
    except (psycopg.Error, ValueError):  # whose message quotes the URL
        return None
    server = re.split("[/?]", url.partition("://")[2])[0]
    misplaced = url.count("@") > min(server.count("@"), 1)
    return None if misplaced or not re.fullmatch("[0-9,]*", options.get("port", "")) else options
