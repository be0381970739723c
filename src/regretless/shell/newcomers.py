"""What a `Learner` and a `Combiner` both check before they let in one more choice."""

import numpy as np

from regretless.base import checks
from regretless.base.containers import UserInput
from regretless.base.errors import InputError


def with_newcomer(
    name: UserInput, count: int, names: tuple[str, ...] | None
) -> int | tuple[str, ...]:
    """The names of the choices once this one has joined, or their number if they have none."""
    if (name is None) != (names is None):
        raise InputError("a newcomer needs a name if the others have names, and only then")
    if isinstance(name, list | set | dict | np.ndarray):
        raise InputError(f"add takes one name at a time, not {name!r:.80}")
    return count + 1 if names is None else (*names, checks.encodable("name", str(name)))


def cannot_grow(name: str) -> InputError:
    return InputError(
        f"{name} is built for a fixed set of choices; experts or arms can be added to "
        "auto, AdaHedge, Hedge, MLPoly, BOA, Exp3 and TsallisINF"
    )
