"""Keep learners usable in a forked child, where the threads that held their locks are gone."""

import os
import threading
import time
import weakref
from typing import Any

_PATIENCE = 1.0  # seconds that a fork waits, in all, for other threads to finish their rounds

#: By id. Each has a `lock`, and a `rewind()` that undoes any run of rounds under way.
shells: "weakref.WeakValueDictionary[int, Any]" = weakref.WeakValueDictionary()
_forking = threading.local()


def _living() -> list[Any]:
    """`valuerefs` is safe while other threads make shells, and iterating is not."""
    return [shell for ref in shells.valuerefs() if (shell := ref()) is not None]


def _before() -> None:
    """It keeps the locks themselves, as a shell that grows hands its lock to another."""
    deadline = time.monotonic() + _PATIENCE
    _forking.held = [
        lock
        for lock in [shell.lock for shell in _living()]
        if lock.acquire(timeout=max(deadline - time.monotonic(), 0.0))
    ]


def _in_parent() -> None:
    while _forking.held:
        _forking.held.pop().release()


def _in_child() -> None:
    held = set(_forking.held)
    for shell in _living():
        if shell.lock not in held:
            shell.lock = threading.RLock()
            shell.rewind()
        if hasattr(shell, "open_rounds"):  # or else another thread was still making it
            shell.open_rounds.renew_ids()
    _in_parent()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_in_parent, after_in_child=_in_child)
