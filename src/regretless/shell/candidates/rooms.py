"""How much a policy has space for, and how it gets more without a copy of every id's slot."""

from collections.abc import Callable
from typing import NamedTuple, cast

from regretless.base.containers import shape_of
from regretless.base.jit import is_kernel
from regretless.contracts.candidates import ChoosesCandidates


class Rooms(NamedTuple):
    """What a policy has space for. Its results do not depend on these."""

    context: int  # categories
    described: int  # categories of the candidates
    ids: int
    offered: int  # candidates in one decision


def enough(room: int, needed: int, most: int = 1 << 62) -> int:
    """Room grows fourfold, and skips to the `most` once that is near, so that little is copied."""
    if needed <= room:
        return room
    room = max(room, 4)
    while room < needed:
        room *= 4
    return most if 2 * room > most else room


def regrown(
    policy: ChoosesCandidates, old: Rooms, new: Rooms, build: Callable[[Rooms], ChoosesCandidates]
) -> ChoosesCandidates:
    """A policy with the `new` rooms, for `Engine.grow` to fill from this one.

    Unless the ids need more room, it takes over the arrays that hold their slots. To allocate
    and copy those would take time in proportion to the catalogue.
    """
    if new.ids != old.ids:
        return build(new)
    before, after = (build(rooms._replace(ids=1)) for rooms in (old, new))
    return cast(ChoosesCandidates, _with_slots(policy, before, after))


def _with_slots(full: object, before: object, after: object) -> object:
    """`after`, with each field of `full` that depends on the ids: `before` has it another size."""
    if isinstance(full, tuple) and is_kernel(full):
        fields = map(_with_slots, full, cast(tuple[object], before), cast(tuple[object], after))
        return cast(NamedTuple, full)._make(fields)
    if _size_of(full) == _size_of(before):
        return after
    assert _size_of(before) == _size_of(after), "it depends on the ids and on another room"
    return full


def _size_of(field: object) -> object:
    """An array's shape, or a number itself."""
    return shape_of(field) or field
