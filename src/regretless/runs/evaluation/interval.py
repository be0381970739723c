"""An empirical likelihood interval for an importance-weighted mean.

It follows Karampatziakis, Langford and Mineiro (2020). Of all distributions of the rows under which
the weights have a mean of 1, it keeps those that are nearly as likely as the best. They may put
mass on rows that the log lacks, with the largest weight and the worst outcome. So a large weight
that happened not to come up widens the interval, where a normal one would narrow.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from regretless.base.arrays import Floats

LEVEL = 0.95
MARGIN = 0.4  # in nats, as empirical likelihood covers too little in short or skewed logs
UNBOUNDED = 1e15  # as the largest weight


class Edge(NamedTuple):
    """The least that a row's term could be: `base` + `slope` x its weight."""

    base: float
    slope: float


def misfit(weights: Floats, largest: float) -> float:
    """The log-likelihood that it costs to give the weights a mean of 1."""
    excess = weights - 1.0

    def slope(tilt: float) -> float:
        return float((excess / (1.0 + tilt * excess)).sum())

    low, high = -(1 - 1e-12) / (largest - 1.0), 1 - 1e-12
    if slope(low) <= 0 or slope(high) >= 0:
        tilt = low if slope(low) <= 0 else high
    else:
        tilt = optimize.brentq(slope, low, high, xtol=1e-6 / (len(excess) * weights.max()))
    return max(float(np.log1p(tilt * excess).sum()), 0.0)


def lower_limit(weights: Floats, terms: Floats, largest: float, edge: Edge) -> float:
    """The least mean of the terms over the distributions that are kept.

    It solves the dual, whose two prices keep rows of weight 0 and of the largest weight feasible.
    Any prices give a valid limit, so stopping early only widens the interval.
    """
    rows, above = len(terms), np.maximum(terms - edge.base - edge.slope * weights, 0.0)
    floor, unit = edge.base + edge.slope, float(above.mean())
    if rows < 2 or not unit > 0:
        return floor
    quantile = special.stdtrit(rows - 1, (1 + LEVEL) / 2)
    allowed = misfit(weights, largest) + quantile**2 / 2 + MARGIN
    above, light = above / unit, 1.0 - weights / largest
    costs = np.array([1 - 1 / largest, 1.0])  # the means that `light` and `weights` must have

    def negated(logs: Floats) -> tuple[float, Floats]:
        prices = np.exp(logs)
        slack = above + prices[0] * light + prices[1] * weights + 1e-300
        mean, inverse = math.exp(np.log(slack).mean() - allowed / rows), 1.0 / slack
        pulls = mean * np.array([inverse @ light, inverse @ weights]) / rows
        return prices @ costs - mean, prices * (costs - pulls)

    start, options = np.full(2, math.log(rows) / 2), {"ftol": 1e-12, "gtol": 1e-7}
    found = optimize.minimize(
        negated, start, jac=True, method="L-BFGS-B", bounds=[(-25, 25)] * 2, options=options
    )
    return floor + unit * max(-float(found.fun), 0.0)
