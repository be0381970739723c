"""`choose(available=...)` for learners that ask a best-action routine."""

import numpy as np

from regretless.base.arrays import Flags, Floats
from regretless.base.errors import InputError
from regretless.base.jit import native
from regretless.games.actions.action_set import ActionSet


def check_playable(actions: ActionSet, available: Flags) -> None:
    if not available[actions.best(np.where(available, 0.0, 1.0))].all():
        raise InputError(f"available must leave at least one {actions.noun} open")


@native
def bar(costs: Floats, closed: Flags) -> None:
    """Make each closed coordinate cost more than any action can save by it."""
    count = 0
    for i in range(len(closed)):
        count += closed[i]
    if count:
        penalty = 1e-300
        for i in range(len(costs)):
            penalty += 3.0 * abs(costs[i])
        for i in range(len(costs)):
            if closed[i]:
                costs[i] = penalty
