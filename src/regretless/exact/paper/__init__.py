"""Abbasi-Yadkori, Bartlett and Gabillon, "Near Minimax Optimal Players for the Finite-Time
3-Expert Prediction Problem", in exact fractions.

As in the paper, the adversary deals gains of 0 or 1, and experts are named by rank, the leader
being 1. A state is the gaps between neighbouring ranks: (x, y) for three experts. Time is counted
in rounds left, the current one included, so the paper's round t of T has T - t + 1.

>>> print(Strategy(COMB).value((0, 0), 10), Strategy(atomic(3)).value((0, 0), 10))
1713/1024 441/256
"""

from regretless.exact.paper.distributions import Distribution, atomic, comb
from regretless.exact.paper.process import bellman, step_regret, transitions
from regretless.exact.paper.strategy import Strategy
from regretless.exact.paper.three_experts import (
    COMB,
    PAIRS,
    SINGLES,
    TOP_TWO,
    TWIN_COMB,
    exchange_weight,
    hitting_probability,
    walk_index,
)

__all__ = [
    "COMB",
    "PAIRS",
    "SINGLES",
    "TOP_TWO",
    "TWIN_COMB",
    "Distribution",
    "Strategy",
    "atomic",
    "bellman",
    "comb",
    "exchange_weight",
    "hitting_probability",
    "step_regret",
    "transitions",
    "walk_index",
]
