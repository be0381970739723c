"""What a kernel may do beyond its contract. Ask with `can(kernel, Ability)`.

Ask when a learner is built, and not in each round. These methods run in Python, unless their
protocol says that they are compiled.
"""

from typing import Protocol, Self, TypeGuard, TypeVar, runtime_checkable

from regretless.base.arrays import Floats
from regretless.contracts.guarantee import Guarantee, History
from regretless.games.round import Round

Ability = TypeVar("Ability")


@runtime_checkable
class UsesTicket(Protocol):
    def ticket_size(self) -> int:
        """How many numbers it writes at the start of `round.ticket`, to read with the feedback."""


@runtime_checkable
class Saves(Protocol):
    def saved_as(self) -> str:
        """The name and version of its part of a saved state, such as "exp3 guard 1"."""


@runtime_checkable
class Resumes(Protocol):
    def resume(self) -> None:
        """Check a state that was loaded or undone, and rebuild the scratch that follows from it."""


@runtime_checkable
class CompilesAhead(Protocol):
    def compile_ahead(self) -> None:
        """For `prepare()`: `bind` any compiled code that it calls from Python only now and then."""


@runtime_checkable
class Grows(Protocol):
    def admit(self, old: Self, /) -> None:
        """Set up the last coordinate, which is new. The other ones were copied from `old`."""


@runtime_checkable
class Guarantees(Protocol):
    def guarantee(self, history: History, /) -> Guarantee:
        """Its regret bound, given how the game has departed from the textbook one."""


@runtime_checkable
class Expires(Protocol):
    def expire(self, round: Round, /) -> None:
        """With full information: this decision's feedback will never come."""


@runtime_checkable
class LearnsInOrder(Protocol):
    """A policy that wants its feedback in the order of its decisions, with `round.timing` set."""

    def opened(self, round: Round, /) -> None:
        """Compiled. A decision has been drawn, by the policy or by its guard."""

    def receive(self, round: Round, seen: Floats, /) -> None:
        """Compiled. An answer has arrived before its turn, in which `update` is given it again."""

    def miss(self, round: Round, /) -> None:
        """Compiled. It is called in that order, for a decision that is overdue or has expired."""


@runtime_checkable
class LearnsFromLogs(Protocol):
    def observe(self, round: Round, seen: Floats, /) -> None:
        """Compiled. Learn from a decision made elsewhere, known by its action and context only."""


@runtime_checkable
class Jumps(Protocol):
    """A rule whose weights depend only on the round and the gaps, which `audit` makes use of."""

    def jump(self, rounds: int, gaps: Floats, /) -> None:
        """Compiled. Go straight to the position with these gaps between the experts' totals."""

    def weights(self, out: Floats, /) -> None: ...


@runtime_checkable
class Delegates(Protocol):
    """A wrapper has the method of an ability even when the kernels that it wraps do not."""

    def delegates(self, ability: type, /) -> tuple[object, ...]:
        """The kernels to which it passes this ability's calls."""


def can(kernel: object, ability: type[Ability]) -> TypeGuard[Ability]:
    """Whether a kernel has an ability, as have all those to which it passes that on."""
    if not _has(kernel, ability):
        return False
    wrapped = kernel.delegates(ability) if _has(kernel, Delegates) else ()
    return all(can(inner, ability) for inner in wrapped)


def _has(kernel: object, ability: type[Ability]) -> TypeGuard[Ability]:
    # Python caches `issubclass` for a protocol. `isinstance` would list its methods in each call.
    return issubclass(type(kernel), ability)


def ticket_size(kernel: object) -> int:
    return kernel.ticket_size() if can(kernel, UsesTicket) else 0


def admit(kernel: object, old: object) -> None:
    """For a wrapper's own `admit`, which is called only if what it wraps `Grows`."""
    assert can(kernel, Grows) and can(old, Grows)
    kernel.admit(old)
