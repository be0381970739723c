"""The state of a tree of kernels, as the parts that a saved file holds.

A kernel with `saved_as()` starts a part, and the kernels within it that have none belong to that
part. A part is its name and its `State` arrays, each under the path of its field, such as
"safe.gaps". So a change to their names or their meaning needs a new version in the part's name.
"""

import functools
import typing
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from regretless.base.arrays import SAVED
from regretless.base.errors import InputError
from regretless.base.jit import is_kernel
from regretless.contracts.abilities import Resumes, Saves, can

#: A saved part's arrays by name. Each is an array or, as a file has it, a list of numbers.
NamedArrays = dict[str, Any]


class KernelPart(NamedTuple):
    name: str
    kernel: object
    arrays: dict[str, np.ndarray]  # the kernel's own, and not copies


def _fields(kernel: object) -> dict[str, Any]:
    return typing.cast(NamedTuple, kernel)._asdict()


@functools.cache
def _saved_fields(cls: type) -> set[str]:
    hints = typing.get_type_hints(cls, include_extras=True)
    return {name for name, hint in hints.items() if SAVED in getattr(hint, "__metadata__", ())}


def parts_of(root: object) -> list[KernelPart]:
    """Outer parts come first. An array that two kernels hold is listed once."""
    parts: list[KernelPart] = []
    listed: set[int] = set()

    def walk(kernel: object, arrays: dict[str, np.ndarray], path: str) -> None:
        name = kernel.saved_as() if can(kernel, Saves) else ""
        if name or not parts:
            arrays, path = {}, ""
            parts.append(KernelPart(name, kernel, arrays))
        saved = _saved_fields(typing.cast(type, type(kernel)))
        for field, value in _fields(kernel).items():
            if is_kernel(value):
                walk(value, arrays, f"{path}{field}.")
            elif field in saved and id(value) not in listed:
                listed.add(id(value))
                arrays[path + field] = value

    walk(root, {}, "")
    return parts


def state_arrays(root: object) -> list[np.ndarray]:
    return [array for part in parts_of(root) for array in part.arrays.values()]


def saved_parts(root: object) -> list[tuple[str, NamedArrays]]:
    """Each part's name, and copies of its arrays."""
    return [
        (part.name, {name: array.copy() for name, array in part.arrays.items()})
        for part in parts_of(root)
    ]


def restore_parts(root: object, saved: Sequence[tuple[str, NamedArrays]]) -> None:
    """The reverse of `saved_parts`. Parts that share a name are taken in their order."""
    names, arrays = [name for name, _ in saved], [own for _, own in saved]
    for part in parts_of(root):
        if part.name not in names:
            raise InputError(f"it has no part {part.name!r}")
        place = names.index(part.name)
        del names[place]
        fill_part(part, arrays.pop(place))


def fill_part(part: KernelPart, saved: NamedArrays) -> None:
    if saved.keys() != part.arrays.keys():
        raise InputError(f"the part {part.name!r} does not fit")
    for name, array in part.arrays.items():
        values = np.array(saved[name], dtype=array.dtype)
        if values.size != array.size or np.isnan(values).any():
            raise InputError(f"{name} in the part {part.name!r} does not fit")
        array[...] = values.reshape(array.shape)


def kernels_in(root: object) -> Iterator[object]:
    """This kernel and all those within it, the inner ones first."""
    for field in filter(is_kernel, _fields(root).values()):
        yield from kernels_in(field)
    yield root


def resumers(root: object) -> list[Callable[[], None]]:
    """Each kernel's `resume`, the inner ones first. Call them all after a state is put back."""
    return [kernel.resume for kernel in kernels_in(root) if can(kernel, Resumes)]


def copy_corners(old: Iterable[np.ndarray], new: Iterable[np.ndarray]) -> None:
    """Copy each array into the corner of one that may have grown."""
    for source, target in zip(old, new, strict=True):
        corner = tuple(slice(min(a, b)) for a, b in zip(source.shape, target.shape, strict=True))
        target[corner] = source[corner]


def copy_state(old: object, new: object) -> None:
    """Start each part of a kernel that has grown as the same part of the old one stands."""
    for source, target in zip(parts_of(old), parts_of(new), strict=True):
        if source.name == target.name:  # or else it is another method, which `admit` sets up
            copy_corners(source.arrays.values(), target.arrays.values())
