"""One piece of Python that runs both per round and in fused, cached, GIL-free loops.

- `@kernel` marks a NamedTuple of arrays, numbers and other kernels. Its public methods compile.
  They read its fields by name, and can neither unpack a kernel nor make one.
- `@jit` marks a function that compiled code may call. Called from Python, it is plain Python.
- `call(function, *args)` runs a function compiled for exactly these arguments.
- `bind(function, *args)` does the look-up once, for a call that is made every round.

Compiled code counts no references, so it cannot allocate: kernels bring their own scratch, and
slices are copied with `numerics.copy`. `@jit(allocates=True)` lifts that for one function, which
must not return an array. A kernel that holds any other object, such as a user's learner, makes
the same code run uncompiled.
"""

import contextlib
import functools
import gc
import hashlib
import inspect
import logging
import os
import weakref
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, overload

import numba
import numpy as np
from numba import extending, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

from regretless.base import linking, pinning
from regretless.base.fingerprint import fingerprint, is_own

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

#: A hash of the files that decide how code compiles, taken as they are imported.
_COMPILER = hashlib.sha256(
    b"".join(Path(file).read_bytes() for file in (__file__, linking.__file__, pinning.__file__))
).hexdigest()
_SCALARS = {bool: types.boolean, int: types.int64, float: types.float64, type(None): types.none}
_log = logging.getLogger("regretless")

if hasattr(os, "register_at_fork"):  # a child forked while another thread compiles would hang
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


def _options(allocates: bool = False, inline: bool = False, fastmath: Any = False) -> Any:
    return {"_nrt": allocates, "forceinline": inline, "fastmath": fastmath, "error_model": "numpy"}


def _bounds_check(subject: Any) -> dict[str, bool]:
    """A user's code that indexes past an array gets an IndexError, and cannot corrupt memory."""
    return {} if is_own(subject) else {"boundscheck": True}


def _as_callee(options: Any) -> Any:
    options = options | {"no_cfunc_wrapper": True}
    if options["_nrt"]:  # Numba prunes its reference counts only if it optimises it alone
        return options
    pipeline = linking.FastMathCallee if options["fastmath"] else linking.Callee
    return options | {"pipeline_class": pipeline}


@overload
def jit(function: Function, /) -> Function: ...
@overload
def jit(
    *, allocates: bool = ..., inline: bool = ..., fastmath: set[str] | bool = ...
) -> Callable[[Function], Function]: ...
def jit(function: Any = None, /, **options: Any) -> Any:
    """Let compiled code call this function."""
    if function is None:
        return functools.partial(jit, **options)
    function.jit_options = _options(**options) | _bounds_check(function)
    extending.overload(function, jit_options=_as_callee(function.jit_options))(_always(function))
    return function


def native(function: Function) -> Function:
    """Like `jit`, but a call from Python runs the machine code too."""

    @functools.wraps(function)
    def from_python(*args: Any) -> Any:
        return call(function, *args)

    options = getattr(function, "jit_options", _options())
    extending.overload(from_python, jit_options=_as_callee(options))(_always(function))
    return from_python  # type: ignore[return-value]


def _always(function: Any) -> Any:
    return functools.wraps(function)(lambda *args, **kwargs: function)


def kernel(cls: Class) -> Class:
    """Give a NamedTuple a Numba type of its own, on which its public methods can be called."""
    numba_type = cls._numba_type = pinning.new_type(cls)  # type: ignore[attr-defined]
    for name, method in inspect.getmembers_static(cls, inspect.isfunction):
        if not name.startswith("_"):
            options = _as_callee(_options(inline=True) | _bounds_check(cls))
            extending.overload_method(numba_type, name, jit_options=options)(_always(method))
    return cls


def is_kernel(value: object) -> bool:
    return hasattr(type(value), "_numba_type")


def _layout(value: Any) -> Any:
    """What decides a value's compiled type, or None if only Python can handle it.

    It is made of plain tuples, which are far quicker to hash than Numba's types.
    """
    if isinstance(value, np.ndarray):
        flags = value.flags
        if not (flags.c_contiguous and flags.aligned and value.dtype.isnative):
            raise TypeError("compiled code takes only aligned arrays in C order")
        return np.ndarray, (value.dtype, value.ndim)
    if isinstance(value, Prepared):
        return value.layout
    if is_kernel(value):
        if "_numba_type" not in vars(type(value)):  # compiled code would miss its own methods
            return None
        fields = tuple(map(_layout, value))
        return None if None in fields else (type(value), fields)
    plain = type(value.item() if isinstance(value, np.generic) else value)
    return (plain, ()) if plain in _SCALARS else None


def _numba_type(layout: tuple[Any, Any]) -> Any:
    cls, details = layout
    if cls is np.ndarray:
        return types.Array(numba.from_dtype(details[0]), details[1], "C")
    if cls in _SCALARS:
        return _SCALARS[cls]
    return cls._numba_type(cls, tuple(map(_numba_type, details)))


def compiles(value: object) -> bool:
    """Whether compiled code can take this value."""
    return _layout(value) is not None


def is_ours(kernel: Any) -> bool:
    """Whether a kernel holds no code of a user's."""
    if not is_kernel(kernel):
        return compiles(kernel)
    return is_own(type(kernel)) and all(map(is_ours, kernel))


class Prepared:
    """Stands for a kernel that goes into many calls, so that it is looked over only once."""

    def __init__(self, kernel: Any) -> None:
        self.kernel, self.layout = kernel, _layout(kernel)
        self.pinned = self.layout and pinning.Pinned(kernel)


def _passed(value: Any) -> Any:
    if isinstance(value, Prepared):
        return value.pinned
    return pinning.Pinned(value) if is_kernel(value) else value


def bind(
    function: Callable[..., Any], *fixed: Any, like: tuple[Any, ...] = (), brief: bool = False
) -> Any:
    """`function` with its first arguments fixed. Further ones, unchecked, are typed as in `like`.

    A `brief` call keeps the GIL, as letting it go would cost as much as the work.
    """
    layouts = tuple(map(_layout, (*fixed, *like)))
    if None in layouts or numba.config.DISABLE_JIT:
        plain = (value.kernel if isinstance(value, Prepared) else value for value in fixed)
        return functools.partial(function, *plain)
    entry = _machine_code(function, layouts, brief).entry_point
    return functools.partial(entry, *map(_passed, fixed))


def call(function: Callable[..., Any], *args: Any) -> Any:
    """Run `function` compiled, with the GIL released."""
    return bind(function, *args)()


class LazyCalls:
    """Holds functions from `bind`, each of which is compiled only when it is first called."""

    def later(self, name: str, make: Callable[[], Any]) -> Callable[..., Any]:
        """A stand-in for the attribute `name`, which replaces itself with what `make` returns."""
        owner = weakref.proxy(self)  # with no cycle, a dropped owner is freed at once

        def first_call(*args: Any) -> Any:
            setattr(owner, name, bound := make())
            return bound(*args)

        return first_call


@functools.cache
def _machine_code(function: Any, layouts: tuple[Any, ...], brief: bool) -> Any:
    signature = tuple(map(_numba_type, layouts))
    kernels = list(_kernel_classes(signature))
    ours = all(map(is_own, (function, *kernels)))  # a user's code is never cached on disk
    twin = FunctionType(function.__code__, function.__globals__)
    if ours:  # Numba notices edits to one file only, so the cache's name carries a hash of the rest
        twin.__qualname__ += fingerprint(function, kernels, repr((signature, brief, _COMPILER)))
    options = getattr(function, "jit_options", _options())
    options = options | {"forceinline": False, "pipeline_class": linking.Entry}
    dispatcher = numba.njit(nogil=not brief, no_cfunc_wrapper=True, **options)(twin)
    if ours and (found := _from_disk(dispatcher, signature)):
        return found
    _log.info("Compiling what this run needs. Later runs start at once.")
    with _no_collection(), contextlib.suppress(OSError):  # a full disk must not stop a run
        dispatcher.compile(signature)
    return dispatcher.overloads[signature]


@contextlib.contextmanager
def _no_collection() -> Iterator[None]:
    """Compiling makes millions of objects, and Python's collector would walk them many times."""
    with global_compiler_lock:  # so that threads restore the setting in turn
        enabled = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if enabled:
                gc.enable()


def _from_disk(dispatcher: Any, signature: tuple[Any, ...]) -> Any:
    """Cached code, or None. Numba's own route first loads its whole compiler, in 0.4 s."""
    try:
        dispatcher.enable_caching()
    except RuntimeError:  # no folder is writable
        return None
    with global_compiler_lock:
        rtsys.initialize(dispatcher.targetctx)
        try:
            return dispatcher._cache._load_overload(signature, dispatcher.targetctx)
        except Exception:  # unpickling a damaged file can raise anything
            try:
                dispatcher._cache.flush()
            except OSError:
                dispatcher._cache.disable()
            return None


def _kernel_classes(signature: Iterable[Any]) -> Iterator[type]:
    for member in signature:
        if isinstance(member, pinning.KernelType):
            yield member.cls
            yield from _kernel_classes(member.members.values())
