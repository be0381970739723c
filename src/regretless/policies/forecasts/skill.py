"""Weights from each model's losses, relative to those of the others on the same rows.

A model's ratio is its sum of losses over the sum of the rows' mean losses. The ratio on one series,
or at one lead time, starts at that of the whole pool, and departs from it as its own rows add up.
"""

from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.jit import kernel
from regretless.policies.forecasts.constants import Constants

OWN, OTHERS = 0, 1  # the two sums of a ratio
_FEW_ROWS = 1e-9  # keeps a ratio from being 0, or 0 over 0


@kernel
class Skill(NamedTuple):
    """A series' own sums are kept by the caller, as the rows OWN and OTHERS of an array."""

    sums: State  # (H, 2, K) by lead
    pooled: State  # (K,) the pool's ratios, as published
    factors: State  # (H, K) each lead's ratio over the pool's, as published
    squared: bool  # whether the loss grows as the square of the error
    power: int  # of the inverse relative loss
    prior_rows: float
    memory: float
    work: Floats  # (K,)

    def weigh(self, series: Floats, lead: int, weights: Floats) -> None:
        """Multiply the weights by a power of the inverse relative losses."""
        rows, inverses = self.prior_rows, self.work
        for k in range(len(weights)):
            own = (series[OWN, k] + rows * self.pooled[k]) * self.factors[lead, k]
            inverses[k] = (series[OTHERS, k] + rows) / own
        for _ in range(self.power):
            for k in range(len(weights)):
                weights[k] *= inverses[k]

    def squared_errors(self, series: Floats, out: Floats) -> None:
        """Write the squares of the relative errors on this series alone. They start at 1."""
        for k in range(len(out)):
            ratio = (series[OWN, k] + _FEW_ROWS) / (series[OTHERS, k] + _FEW_ROWS)
            out[k] = ratio if self.squared else ratio * ratio

    def add(
        self,
        series: Floats,
        lead: int,
        available: Floats,
        losses: Floats,
        mean: float,
        weight: float,
        memory: float,
    ) -> None:
        """`losses` and their `mean` count `weight` times. The series first keeps `memory`."""
        sums = self.sums[lead]
        for k in range(len(losses)):
            own, others = available[k] * weight * losses[k], available[k] * weight * mean
            series[OWN, k] = memory * series[OWN, k] + own
            series[OTHERS, k] = memory * series[OTHERS, k] + others
            sums[OWN, k] += own
            sums[OTHERS, k] += others

    def publish(self) -> None:
        sums, pooled, others = self.sums, self.pooled, self.work
        rows, memory = self.prior_rows, self.memory
        for k in range(len(pooled)):
            pooled[k] = others[k] = rows
        for h in range(len(sums)):
            for k in range(len(pooled)):
                sums[h, OWN, k] *= memory
                sums[h, OTHERS, k] *= memory
                pooled[k] += sums[h, OWN, k]
                others[k] += sums[h, OTHERS, k]
        for k in range(len(pooled)):
            pooled[k] /= others[k]
        for h in range(len(sums)):
            for k in range(len(pooled)):
                own = sums[h, OWN, k] + rows * pooled[k]
                self.factors[h, k] = own / ((sums[h, OTHERS, k] + rows) * pooled[k])


def skill(experts: int, leads: int, squared: bool, constants: Constants) -> Skill:
    state = np.zeros((leads, 2, experts)), np.ones(experts), np.ones((leads, experts))
    power = constants.square_power if squared else constants.power
    tuned = power, constants.prior_rows, 1 - constants.quick
    return Skill(*state, squared, *tuned, np.zeros(experts))
