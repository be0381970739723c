"""The projection onto the choices of m items, for the link ψ(x) = (1 - x)^-2.

It is w = min(1, ψ(dual + c)), for the one number c that makes the weights total m. `Flows` finds
the same. This is several times quicker, which matters to a learner that moves every dual in every
round, and so can never skip a projection.
"""

import math
from typing import NamedTuple

from regretless.base.arrays import Floats
from regretless.base.jit import jit, kernel

_USUAL_STEPS = 5
_NEWTON_STEPS, _ALL_STEPS = 12, 1200  # past the first number, every other step is a bisection


@kernel
class Items(NamedTuple):
    size: int  # m

    def project(self, duals: Floats, weights: Floats) -> bool:
        return _project(self.size, duals, weights)

    def settle(self, duals: Floats, weights: Floats) -> None:
        for i in range(len(duals)):
            duals[i] = min(duals[i], 0.0)


@jit(fastmath={"reassoc", "nsz"})
def _weigh(duals: Floats, weights: Floats) -> tuple[float, float, float]:
    """Returns how many weights are capped, and the sums of w and w^1.5 over the others."""
    capped, mass, slope = 0.0, 0.0, 0.0
    for i in range(len(duals)):
        free = 1.0 if duals[i] <= 0.0 else 0.0
        root = 1.0 / (1.0 - free * duals[i])
        weight = weights[i] = root * root
        capped += 1.0 - free
        mass += free * weight
        slope += free * weight * root
    return capped, mass, slope


@jit
def _project(size: int, duals: Floats, weights: Floats) -> bool:
    """Newton's method on mass^-½, which is nearly linear in c. Each step moves the duals."""
    low, high = -math.inf, math.inf  # a bracket on the move that is still needed
    for step in range(_ALL_STEPS):
        capped, mass, slope = _weigh(duals, weights)
        room = size - capped
        # A sum of d weights can be off by d roundings, which further steps would not mend.
        roundings = 20 if step < _USUAL_STEPS else 20 + len(duals)
        if abs(mass - room) <= 2e-13 + 2e-16 * roundings * size:
            return True
        low, high = (low, 0.0) if mass > room else (0.0, high)
        if room > 0.0:
            move = mass / slope * (1.0 - math.sqrt(mass / room))
        else:  # free the capped item that is nearest to being free
            move = -math.inf
            for i in range(len(duals)):
                move = max(move, -duals[i] if duals[i] > 0.0 else -math.inf)
        if not low < move < high or (step > _NEWTON_STEPS and step % 2):
            least, most = math.inf, -math.inf
            for i in range(len(duals)):
                least, most = min(least, duals[i]), max(most, duals[i])
            # These two moves leave every weight at most m/d, and every weight at 1.
            low, high = max(low, 1.0 - most - math.sqrt(len(duals) / size)), min(high, -least)
            move = 0.5 * (low + high)
        for i in range(len(duals)):
            duals[i] += move
        low, high = low - move, high - move
    return False
