"""`choose(available=...)` for learners that ask a best-action routine."""

import numpy as np

from regretless.base.arrays import Flags, Floats, Ints
from regretless.base.errors import InputError
from regretless.base.jit import native
from regretless.games.actions.action_set import ActionSet
from regretless.games.feedback import Draw


def check_playable(actions: ActionSet, available: Flags) -> None:
    if not available[actions.best(np.where(available, 0.0, 1.0))].all():
        raise InputError(f"available must leave at least one {actions.noun} open")


def settle_on(draw: Draw, action: Ints) -> None:
    """Make this the action drawn, as if it had been certain."""
    draw.header[1], draw.action[: len(action)] = len(action), action
    draw.probabilities[:] = np.bincount(action, minlength=len(draw.probabilities))
    draw.ticket[:] = 0.0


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
