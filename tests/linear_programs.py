"""The experts game by one SciPy linear program a state, sharing no code with the solver."""

import functools
import itertools

import numpy as np
from scipy.optimize import linprog


def round_value(gaps, value_after):
    """min over weights of max over 0/1 losses of weights · losses - rise + the next value."""
    experts = len(gaps)
    losses = np.array(list(itertools.product((0, 1), repeat=experts)))
    totals = np.sort(losses + gaps, axis=1)
    payoffs = [value_after(tuple((row - row[0]).tolist())) - row[0] for row in totals]
    found = linprog(
        np.r_[np.zeros(experts), 1.0],
        A_ub=np.c_[losses, -np.ones(len(losses))],
        b_ub=-np.array(payoffs),
        A_eq=[np.r_[np.ones(experts), 0.0]],
        b_eq=[1.0],
        bounds=[(0, None)] * experts + [(None, None)],
    )
    return found.fun


def value_by_scipy(experts, horizon):
    @functools.cache
    def value(left, gaps):
        if left == 0:
            return 0.0
        return round_value(gaps, lambda after: value(left - 1, clipped(after, left - 1)))

    def clipped(gaps, left):
        return tuple(min(gap, left) for gap in gaps)

    return value(horizon, (0,) * experts)
