"""What a learner sees after a round, and the loss vector that it estimates from that.

With V the action drawn, w its mean and P = E[V Vᵀ], the estimate of the losses ℓ is ℓ itself
(full information), ℓ_i V_i / w_i (semi-bandit) or P⁺ V Vᵀ ℓ (bandit). Whatever an estimate needs
from the time of the draw travels in the `Draw`, so feedback may come late.
"""

from typing import NamedTuple, Protocol

import numpy as np

from regretless.base.arrays import Floats, Ints
from regretless.base.jit import kernel
from regretless.base.numerics import fill
from regretless.base.random import Random

FEEDBACKS = ("full", "semi", "bandit")


@kernel
class Draw(NamedTuple):
    """One decision. All four arrays are views of one buffer, so it is filed with one copy."""

    header: Ints  # the rounds learnt from before the draw, and the size of the action
    action: Ints  # (m,)
    probabilities: Floats  # (d,)
    ticket: Floats  # whatever else the estimator noted

    def size(self) -> int:
        return self.header[1]


def blank_draw(dimension: int, most_ones: int, ticket_size: int) -> tuple[Draw, Ints]:
    """A draw, and the buffer behind it."""
    buffer = np.zeros(2 + most_ones + dimension + ticket_size, np.int64)
    header, action, probabilities, ticket = np.split(buffer, np.cumsum([2, most_ones, dimension]))
    return Draw(header, action, probabilities.view(np.float64), ticket.view(np.float64)), buffer


class Estimator(Protocol):
    """A kernel that turns partial feedback into a whole loss vector."""

    def prepare(self, draw: Draw, random: Random) -> None:
        """Called as the action is drawn, to fill in the ticket."""

    def estimate(self, draw: Draw, observed: Floats, out: Floats) -> None:
        """`observed` has a loss for each coordinate of the action, or their sum alone."""


@kernel
class SemiBandit(NamedTuple):
    """(ℓ_i - floor) V_i / w_i. With one coordinate an action, it is the bandit estimate too."""

    floor: float  # taken off each loss, to keep estimates of a range below 0 non-negative

    def prepare(self, draw: Draw, random: Random) -> None:
        pass

    def estimate(self, draw: Draw, observed: Floats, out: Floats) -> None:
        fill(out, 0.0)
        for place in range(draw.size()):
            i = draw.action[place]
            out[i] = (observed[place] - self.floor) / draw.probabilities[i]
