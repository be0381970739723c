"""Let one thread at a time use a worker's connection and replica, and keep both out of a fork."""

import os
import threading
import weakref
from types import TracebackType

from regretless.base.errors import DatabaseError, InputError
from regretless.service.follower import Follower

_POLL = 0.05  # seconds between a waiting thread's looks at how the others' calls have gone


class Calls:
    """A `with` block for each public call. It gives the follower, connected and loaded."""

    def __init__(self, follower: Follower) -> None:
        self._follower, self._lock = follower, threading.RLock()
        self._failures, self._last_failure, self._is_closed = 0, "", False
        _living[id(self)] = self

    def __enter__(self) -> Follower:
        """Threads that wait behind a failure share it, or each would wait for a timeout in turn."""
        failures = self._failures
        try:
            while not self._lock.acquire(timeout=_POLL) and self._failures == failures:
                pass
            if self._failures == failures:
                if self._is_closed:
                    raise InputError("this shared learner has been closed")
                self._follower.connect()
                return self._follower
        except BaseException as error:
            self.__exit__(type(error), error, None)
            raise
        self._release()
        raise DatabaseError(self._last_failure)

    def __exit__(self, kind: object, error: BaseException | None, _: TracebackType | None) -> None:
        try:
            if error is not None and not isinstance(error, InputError) and self._is_held():
                self._follower.forget()
                if isinstance(error, DatabaseError):
                    self._last_failure, self._failures = str(error), self._failures + 1
        finally:
            self._release()

    def _is_held(self) -> bool:
        """By this thread. Ctrl-C may have come while it waited."""
        return bool(self._lock._is_owned())  # type: ignore[attr-defined]

    def _release(self) -> None:
        while self._is_held():  # twice if Ctrl-C kept an earlier call from releasing it
            self._lock.release()

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._follower.forget()

    def before_fork(self) -> None:
        """A child must not inherit a connection. With SQLite, that would undo its own locks."""
        self._lock.acquire()
        self._follower.forget()

    def after_fork(self) -> None:
        self._release()


_living: "weakref.WeakValueDictionary[int, Calls]" = weakref.WeakValueDictionary()
_forking = threading.local()


def _before_fork() -> None:
    """`valuerefs` is safe while other threads add to the dictionary, and iterating is not."""
    _forking.held = [calls for ref in _living.valuerefs() if (calls := ref()) is not None]
    for calls in _forking.held:
        calls.before_fork()


def _after_fork() -> None:
    while _forking.held:
        _forking.held.pop().after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
