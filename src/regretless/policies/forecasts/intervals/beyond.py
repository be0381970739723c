"""How much larger errors are at lead times beyond the longest that was learnt from.

They are taken to grow as a power of the lead time. It starts at a random walk's, 1/2, and is fitted
to the mean errors at the known lead times by least squares on their logarithms.
"""

import numpy as np

from regretless.base.arrays import Floats, Ints

_FIRST_POWER = 0.5
_RIDGE = 8.0  # in rows: the variance of a row's ln(error), about 1, over the power's, about 1/8


def stretches(sums: Floats, known: Ints, leads: Ints) -> Floats:
    """For each of `leads`, its error over that at the last of the `known`, which rise.

    `sums` has the sum of scaled errors and the count of rows, at each known lead time.
    """
    shift = max(1 - known[0], 0)  # a nowcast has the lead time 0, or less
    errors, rows = sums[sums[:, 0] > 0].T
    x, power = np.log(known[sums[:, 0] > 0] + shift), _FIRST_POWER
    if len(x):
        x -= np.average(x, weights=rows)
        power = (rows * x @ np.log(errors / rows) + _RIDGE * power) / (rows * x @ x + _RIDGE)
    return np.power((leads + shift) / (known[-1] + shift), min(max(power, 0.0), 1.0))
