"""Loss estimates from an action's total alone: the total, times a vector noted at the draw."""

from typing import NamedTuple, Protocol

import numpy as np

from regretless.base.arrays import Floats, Ints
from regretless.base.jit import jit, kernel
from regretless.base.numerics import fill
from regretless.base.random import Random
from regretless.games.dense import add_multiple, backward, cholesky, forward
from regretless.games.feedback import Draw


class Probe(Protocol):
    def direction(self, action: Ints, out: Floats) -> None:
        """For the action V just drawn, a vector z such that E[z Vᵀ] ℓ ranks actions as ℓ does."""


@kernel
class Bandit(NamedTuple):
    """z (V · ℓ). The estimate is of the losses less `floor`. Its ticket holds z."""

    probe: Probe
    floor: float
    baseline: float  # taken off each total to cut the variance. It needs E[z] = 0.

    def prepare(self, draw: Draw, random: Random) -> None:
        self.probe.direction(draw.action[: draw.size()], draw.ticket[: len(draw.probabilities)])

    def estimate(self, draw: Draw, observed: Floats, out: Floats) -> None:
        cost = (observed[0] - self.floor * draw.size() if draw.size() else 0.0) - self.baseline
        for i in range(len(out)):
            out[i] = cost * draw.ticket[i]


@kernel
class InverseMoments(NamedTuple):
    """z = P⁺V, solved on r coordinates that determine the rest."""

    moments: Floats  # (d, d) P = E[V Vᵀ], whose lower triangle the rule keeps up to date
    basis: Ints  # (r,) those coordinates, in rising order
    projections: Floats  # (r, d) of their unit vectors on the span of the actions
    factor: Floats  # (r + 1, r) scratch, whose last row is the right-hand side

    def direction(self, action: Ints, out: Floats) -> None:
        _solve(self, action, out)


@jit
def _solve(work: InverseMoments, action: Ints, out: Floats) -> None:
    basis, factor, solution = work.basis, work.factor, work.factor[-1]
    fill(out, 0.0)
    for i in action:
        out[i] = 1.0
    for i in range(len(basis)):
        solution[i] = out[basis[i]]
        for j in range(i + 1):
            factor[i, j] = work.moments[basis[i], basis[j]]
    cholesky(factor, len(basis))
    forward(factor, solution)
    backward(factor, solution)
    fill(out, 0.0)
    for i in range(len(basis)):
        add_multiple(out, solution[i], work.projections[i])


def inverse_moments(moments: Floats, span: Floats) -> InverseMoments:
    """`span` has orthonormal rows, and the draws must cover it."""
    from scipy.linalg import qr

    rank = len(span)
    basis = np.sort(qr(span, mode="r", pivoting=True)[1][:rank]).astype(np.int64)
    return InverseMoments(moments, basis, span[:, basis].T @ span, np.zeros((rank + 1, rank)))
