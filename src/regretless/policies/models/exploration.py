"""The exploration: how often a coordinate is tried, whatever the model believes of it.

Thompson sampling stops trying what looks poor, and so would never see it improve. Hence a floor,
which falls as 1/√t. It is raised by the evidence that a coordinate is improving, and for a
favourite that has failed, as most failures end.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.jit import jit, kernel
from regretless.base.numerics import smallest
from regretless.base.random import Random
from regretless.policies.models.constants import SamplingConstants


@jit(inline=True)
def floor_rate(constants: SamplingConstants, dimension: int, rounds: float) -> float:
    """It starts low, as at first sampling explores enough, and little can have changed."""
    return constants.floor / math.sqrt(dimension * (rounds + constants.head_start * dimension))


@jit(inline=True)
def recheck_rate(constants: SamplingConstants, rounds_since: float) -> float:
    return constants.recheck / math.sqrt(rounds_since + constants.brief)


@kernel
class Exploration(NamedTuple):
    failed_at: State  # (d,) for a favourite that has got worse, the round of its last change
    constants: SamplingConstants

    def note_change(self, i: int, change: int, count: float, now: float) -> None:
        """`change` is as `ChangeTest` gives it, after `count` losses at the earlier level.

        A favourite that has got better again may still be on its way back, so it stays marked.
        """
        if self.failed_at[i] or (change > 0 and count >= self.constants.brief):
            self.failed_at[i] = now

    def rates(self, drops: Floats, now: float, out: Floats) -> None:
        """Write the probability of trying each coordinate. `drops` are those of `ChangeTest`."""
        floor = floor_rate(self.constants, len(out), now)
        for i in range(len(out)):
            rate = floor
            if self.failed_at[i]:
                rate += recheck_rate(self.constants, now - self.failed_at[i])
            out[i] = min(rate * drops[i], 1.0 / len(out))


@jit
def probe(rates: Floats, random: Random, sample: Floats) -> None:
    """Make one coordinate, or none, look the best in a sample of the losses."""
    luck = random.uniform()
    for i in range(len(rates)):
        luck -= rates[i]
        if luck < 0.0:
            make_best(i, sample)
            return


@jit
def make_best(i: int, sample: Floats) -> None:
    least = smallest(sample)
    sample[i] = least - 1e-9 * abs(least)


def exploration(dimension: int, constants: SamplingConstants) -> Exploration:
    return Exploration(np.zeros(dimension), constants)
