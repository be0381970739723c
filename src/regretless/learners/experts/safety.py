"""A guarantee for any proposed weights, which needs no range and rarely has to act.

The proposal and the K experts play ML-Poly, with D_k = S_k and a margin of 3√S_k for each expert.
While no expert is ahead by its margin, the proposal is played unchanged. Either way,
R_k ≤ √S_k (3 + √C), with C as for ML-Poly.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.jit import kernel
from regretless.base.numerics import dot, fill
from regretless.learners.experts.mlpoly import Polynomial, polynomial, polynomial_bound

_DEVIATIONS = 3.0  # a lead that luck seldom gives


@kernel
class LuckMargin(NamedTuple):
    def of(self, expert: int, scale: float) -> float:
        return _DEVIATIONS * math.sqrt(scale) if expert else 0.0

    def peak(self, regrets: Floats, before: float) -> float:
        return 0.0  # or one wild expert would loosen the bound against all


@kernel
class Safety(NamedTuple):
    """In each array, entry 0 is the proposal's and entry k + 1 is expert k's."""

    potential: Polynomial
    pending: State  # (K + 1,) the regrets of the round under way, which may be many rows
    shares: State  # (K + 1,)

    def acts(self, awake: Floats) -> bool:
        return dot(awake, self.shares[1:]) > 0.0

    def correct(self, awake: Floats, weights: Floats) -> None:
        """Turn the proposal into the weights to play."""
        if self.acts(awake):
            mass = self.shares[0] + dot(awake, self.shares[1:])
            for k in range(len(weights)):
                weights[k] = (self.shares[0] * weights[k] + awake[k] * self.shares[k + 1]) / mass

    def charge(self, to_proposal: float, regrets: Floats) -> None:
        self.pending[0] += to_proposal
        for k in range(len(regrets)):
            self.pending[k + 1] += regrets[k]

    def settle(self) -> None:
        """End the round."""
        self.potential.absorb(self.pending)
        fill(self.pending, 0.0)
        # Forgiving the proposal's past leaves the potential as it is, and hastens its return.
        self.potential.regrets[0] = max(self.potential.regrets[0], 0.0)
        self.potential.shares(self.shares)


def safety(experts: int) -> Safety:
    potential = polynomial(np.ones(experts + 1), LuckMargin())
    return Safety(potential, np.zeros(experts + 1), np.zeros(experts + 1))


def safety_bound(net: Safety) -> float:
    """A bound on the regret against every expert, over the rounds that are settled."""
    return polynomial_bound(net.potential, first=1)
