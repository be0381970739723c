"""Save, load, copy and pickle, for anything made of settings and kernels.

A saved object is its class's public name, its constructor's arguments, and its kernels' `State`
arrays by field name. Loading calls the constructor, so a file can fill in numbers but cannot
choose a shape, a type or any code.
"""

import contextlib
import functools
import importlib
import math
import threading
import typing
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from regretless.base.arrays import SAVED
from regretless.base.errors import InputError
from regretless.base.jit import is_kernel
from regretless.base.settings import Configured
from regretless.files.atomic import FilePath
from regretless.files.state import read_state, write_state

_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


@functools.cache
def _saved_fields(cls: type) -> set[str]:
    hints = typing.get_type_hints(cls, include_extras=True)
    return {name for name, hint in hints.items() if SAVED in getattr(hint, "__metadata__", ())}


def state_arrays(kernel: Any) -> dict[str, np.ndarray]:
    """The arrays that carry over between rounds, by path, each once."""

    def walk(node: Any, prefix: str) -> Iterator[tuple[str, np.ndarray]]:
        for name, field in zip(node._fields, node, strict=True):
            if is_kernel(field):
                yield from walk(field, f"{prefix}{name}.")
            elif name in _saved_fields(node.__class__):
                yield prefix + name, field

    first_paths: dict[int, tuple[str, np.ndarray]] = {}
    for path, array in walk(kernel, ""):
        first_paths.setdefault(id(array), (path, array))
    return dict(first_paths.values())


class Checkpoint:
    """Copies of some arrays as they are now, which `rewind` puts back in place."""

    def __init__(self, arrays: Iterable[np.ndarray]) -> None:
        self._pairs = [(array, array.copy()) for array in arrays]

    def rewind(self) -> None:
        for array, saved in self._pairs:
            array[...] = saved


class Saveable(Configured, ABC):
    """Hold `lock` while reading or changing the state."""

    lock: threading.RLock

    @abstractmethod
    def _arrays(self) -> dict[str, np.ndarray]:
        """Usually `state_arrays` of the one kernel that holds everything."""

    @abstractmethod
    def _notes(self) -> dict[str, Any]:
        """The state that lives in Python, in a form fit for JSON."""

    @abstractmethod
    def _take_notes(self, notes: dict[str, Any]) -> None:
        """The reverse of `_notes`, after the arrays. Raise if any of the state cannot be right."""

    def snapshot(self) -> dict[str, Any]:
        """A copy of everything that changes."""
        with self.lock:
            arrays = {path: array.copy() for path, array in self._arrays().items()}
            return {"arrays": arrays, "notes": self._notes()}

    def restore(self, snapshot: dict[str, Any]) -> None:
        with self.lock:
            for path, array in self._arrays().items():
                saved = np.array(snapshot["arrays"][path], dtype=array.dtype)
                if saved.size != array.size or np.isnan(saved).any():
                    raise InputError(f"{path} does not fit")
                array[...] = saved.reshape(array.shape)
            self._take_notes(snapshot["notes"])

    def save(self, path: FilePath) -> None:
        """Write one JSON file, atomically. `regretless.load` opens it."""
        with self.lock:  # or a slow thread could put an older state over a newer one
            write_state(path, describe(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (type(self), self.settings, self.snapshot())


def _rebuilt(cls: Any, settings: dict[str, Any], snapshot: dict[str, Any]) -> Any:
    twin = cls.from_settings(settings)
    twin.restore(snapshot)
    return twin


def describe(subject: Saveable) -> dict[str, Any]:
    """An object and its state, in a form fit for JSON."""
    snapshot = subject.snapshot()
    arrays = {path: _numbers(array) for path, array in snapshot["arrays"].items()}
    return {**_encode(subject), "arrays": arrays, "notes": snapshot["notes"]}


def revive(described: Any) -> Any:
    """The reverse of `describe`. Call it within `malformed`."""
    subject = _decode(described)
    subject.restore(described)
    return subject


@contextlib.contextmanager
def malformed(path: FilePath) -> Iterator[None]:
    """Blame this file for whatever goes wrong while its content is taken apart."""
    try:
        yield
    except _MALFORMED as error:
        raise InputError(f"{path} does not hold a usable state: {error}") from error


def load(path: FilePath) -> Any:
    """Open what `save` wrote. It goes on exactly as the saved one would have.

    A job's `--state` file gives its learner, or a dict by name if it has several.
    """
    content = read_state(path)
    with malformed(path):
        if "players" not in content:
            return revive(content)
        players = {name: revive(player) for name, player in content["players"]}
        return players.popitem()[1] if len(players) == 1 else players


def _numbers(array: np.ndarray) -> list[Any]:
    values = array.ravel().tolist()
    if np.isfinite(array).all():
        return values
    return [str(value) if math.isinf(value) else value for value in values]


def _public(name: str) -> Any:
    package = importlib.import_module("regretless")
    return getattr(package, name) if name in package.__all__ else None


def _encode(value: Any) -> Any:
    if isinstance(value, Configured) and _public(type(value).__name__) is type(value):
        settings = {name: _encode(setting) for name, setting in value.settings.items()}
        return {"class": type(value).__name__, "settings": settings}
    if isinstance(value, np.ndarray | np.generic):
        return _encode(value.tolist())
    if isinstance(value, tuple):
        return {"tuple": [_encode(item) for item in value]}
    if isinstance(value, list | range):
        return [_encode(item) for item in value]
    if isinstance(value, dict):
        return {"pairs": [[_encode(key), _encode(item)] for key, item in value.items()]}
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    raise InputError(
        f"cannot save a {type(value).__name__} as JSON, which holds no code of your own; pickle can"
    )


def _decode(value: Any) -> Any:
    match value:
        case {"class": str(name), "settings": dict(settings)}:
            cls = _public(name)
            if not (isinstance(cls, type) and issubclass(cls, Configured)):
                raise InputError(f"this release has no {name!r}")
            return cls.from_settings({key: _decode(item) for key, item in settings.items()})
        case {"tuple": list(items)}:
            return tuple(map(_decode, items))
        case {"pairs": list(pairs)}:
            return {_decode(key): _decode(item) for key, item in pairs}
        case {"float": str(text)}:
            return float(text)
        case list(items):
            return list(map(_decode, items))
    return value
