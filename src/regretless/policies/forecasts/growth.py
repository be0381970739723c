"""How errors grow with the lead time, pooled over all series."""

from typing import NamedTuple

import numpy as np

from regretless.base.arrays import State
from regretless.base.jit import kernel
from regretless.base.numerics import total
from regretless.policies.forecasts.constants import Constants


@kernel
class Growth(NamedTuple):
    errors: State  # (H,) the sum of a lead's errors, each over its series' typical one
    rows: State  # (H,)
    factors: State  # (H,) a lead's mean error over that of all leads, as published
    prior_rows: float

    def add(self, lead: int, error: float, weight: float) -> None:
        self.errors[lead] += weight * error
        self.rows[lead] += weight

    def publish(self) -> None:
        prior, errors, rows = self.prior_rows, total(self.errors), total(self.rows)
        if errors > 1e-290 and len(self.rows) > 1:
            for h in range(len(self.rows)):
                self.factors[h] = (self.errors[h] / errors * rows + prior) / (self.rows[h] + prior)


def growth(leads: int, constants: Constants) -> Growth:
    return Growth(np.zeros(leads), np.zeros(leads), np.ones(leads), constants.prior_rows)
