"""Minimise a separable convex function over any hull, as a mixture of a few actions.

This is Frank-Wolfe, fully corrected as in Wolfe's nearest-point method: the best-action routine
proposes actions, and Newton's method sets their shares. The Cholesky factor is updated as actions
come and go, and made afresh only when the curvature has drifted.
"""

import math
from typing import NamedTuple, Protocol

import numpy as np

from regretless.base.arrays import Floats, Ints, State
from regretless.base.errors import ConvergenceError
from regretless.base.jit import jit, kernel
from regretless.base.numerics import copy, dot, fill
from regretless.base.random import Random
from regretless.games.actions.action_set import ActionSet, NoProjectionError, Oracle
from regretless.games.actions.experts import pick

MOST_CELLS = 4_000_000  # actions in a mixture x coordinates
_RIDGE = 1e-14  # keeps the factor defined when an action depends on the others
_DRIFT = 1.5  # the factor is made afresh once a curvature has changed by this ratio


class Potential(Protocol):
    """A kernel for a convex function f of one weight."""

    def gradient(self, weight: float) -> float: ...

    def curvature(self, weight: float) -> float: ...


@kernel
class Mixture(NamedTuple):
    atoms: State  # (capacity, d) actions, as rows of 0s and 1s
    shares: State  # (capacity,) positive for the first few, and then 0
    order: Ints  # (d,) the set's `listing_order`

    def draw(self, weights: Floats, random: Random, action: Ints) -> int:
        return _write_action(self.atoms[pick(self.shares, random.uniform())], self.order, action)


@jit
def _write_action(atom: Floats, order: Ints, action: Ints) -> int:
    size = 0
    for i in order:
        if atom[i] > 0.0 and size < len(action):
            action[size] = i
            size += 1
    return size


@kernel
class Wolfe(NamedTuple):
    """The workspace of `minimise`. An atom is one action of the mixture."""

    atoms: Floats  # as in Mixture
    shares: Floats
    point: Floats  # (d,) the mixture's mean
    gradient: Floats  # (d,)
    metric: Floats  # (d,) the curvature that the factor was made with
    centre: Floats  # (d,) the point at that time
    direction: Floats  # (d,) how Newton's step moves the point
    factor: Floats  # (capacity, capacity) lower triangular
    scores: Floats  # (capacity,) gradient · (atom - point)
    moves: Floats  # (capacity,) Newton's step for the shares
    unit: Floats  # (capacity,) L⁻¹ 1, for the factor L: it keeps the shares' total at 1
    action: Ints  # (m,)


def wolfe(actions: ActionSet) -> Wolfe:
    d = actions.dimension
    capacity = min(d + 1, round(math.exp(min(actions.log_count, 20.0)))) + 1
    if capacity * d > MOST_CELLS:
        raise NoProjectionError(
            f"mixing {actions.noun}s over {d:,} coordinates is too slow (the limit is "
            f"{math.isqrt(MOST_CELLS) - 1:,}); use FTPL or Exp2"
        )
    return Wolfe(
        atoms=np.zeros((capacity, d)),
        factor=np.zeros((capacity, capacity)),
        **{name: np.zeros(d) for name in ("point", "gradient", "metric", "centre", "direction")},
        **{name: np.zeros(capacity) for name in ("shares", "scores", "moves", "unit")},
        action=np.zeros(actions.max_size, np.int64),
    )


@jit
def _mean(work: Wolfe, shares: Floats, count: int, out: Floats) -> None:
    fill(out, 0.0)
    for a in range(count):
        atom, share = work.atoms[a], shares[a]
        for i in range(len(out)):
            out[i] += share * atom[i]


@jit
def _append(work: Wolfe, row: int) -> None:
    """Add this atom's row to the Cholesky factor of G.

    For the atoms a and b, G_ab = 1 + Σ_i metric_i (a_i - centre_i) (b_i - centre_i).
    """
    weighted, lower = work.direction, work.factor[row]
    for i in range(len(weighted)):
        weighted[i] = work.metric[i] * (work.atoms[row, i] - work.centre[i])
    offset = 1.0 - dot(weighted, work.centre)
    for a in range(row):
        entry = dot(weighted, work.atoms[a]) + offset - dot(lower[:a], work.factor[a])
        lower[a] = entry / work.factor[a, a]
    own = dot(weighted, work.atoms[row]) + offset
    lower[row] = math.sqrt(max(own - dot(lower[:row], lower), 0.0) + _RIDGE * own)


@jit
def _remove(work: Wolfe, row: int, count: int) -> None:
    """Drop one atom of `count`, with its share and its row of the factor."""
    factor = work.factor
    for a in range(row, count - 1):
        copy(work.atoms[a + 1], work.atoms[a])
        copy(factor[a + 1][: a + 2], factor[a])
        work.shares[a] = work.shares[a + 1]
    work.shares[count - 1] = 0.0
    for a in range(row, count - 1):  # Givens rotations make it triangular again
        length = math.sqrt(factor[a, a] * factor[a, a] + factor[a, a + 1] * factor[a, a + 1])
        cosine, sine = factor[a, a] / length, factor[a, a + 1] / length
        for b in range(a, count - 1):
            left, right = factor[b, a], factor[b, a + 1]
            factor[b, a] = cosine * left + sine * right
            factor[b, a + 1] = cosine * right - sine * left


@jit
def _newton(work: Wolfe, count: int) -> None:
    """Newton's moves of the shares, which total 0, and the point's `direction` under them."""
    factor, moves, unit = work.factor, work.moves, work.unit
    for a in range(count):
        moves[a] = (-work.scores[a] - dot(factor[a][:a], moves)) / factor[a, a]
        unit[a] = (1.0 - dot(factor[a][:a], unit)) / factor[a, a]
    excess = dot(unit[:count], moves) / dot(unit[:count], unit)
    for a in range(count):
        moves[a] -= excess * unit[a]
    net, heaviest = 0.0, 0
    for a in range(count - 1, -1, -1):
        move = moves[a] = moves[a] / factor[a, a]
        net += move
        heaviest = a if work.shares[a] > work.shares[heaviest] else heaviest
        for b in range(a):
            moves[b] -= move * factor[a, b]
    moves[heaviest] -= net
    _mean(work, moves, count, work.direction)


@jit
def _step_length(work: Wolfe, potential: Potential, count: int, longest: float) -> float:
    """Roughly the minimum along the direction, by safeguarded Newton steps."""
    initial = dot(work.moves[:count], work.scores)
    low, high, length = 0.0, math.inf, min(1.0, longest)
    for _ in range(60):
        slope, curvature = initial, 0.0
        for i in range(len(work.point)):
            move, here = work.direction[i], work.point[i]
            there = here + length * move
            slope += move * (potential.gradient(there) - potential.gradient(here))
            curvature += move * move * potential.curvature(there)
        if abs(slope) <= 0.1 * abs(initial) or (slope <= 0.0 and length == longest):
            return length
        if slope < 0.0:
            low = length
        else:
            high = length
        length = min(length - slope / curvature, longest)
        if not low < length < high:
            length = 0.5 * (low + min(high, longest))
    return low


@jit
def _move(work: Wolfe, count: int, length: float, blocking: int) -> int:
    """Move the shares, drop the atoms that are left with none, and return the new count."""
    mass = 0.0
    for a in range(count - 1, -1, -1):
        work.shares[a] += length * work.moves[a]
        if (a == blocking or not work.shares[a] > 0.0) and count > 1:
            _remove(work, a, count)
            count -= 1
        else:
            mass += work.shares[a]
    for a in range(count):
        work.shares[a] /= mass
    return count


@jit
def _longest_move(work: Wolfe, count: int) -> tuple[float, int]:
    """How far the shares can move before one reaches 0, and which one that is."""
    longest, blocking = 1e300, -1
    for a in range(count):
        if work.moves[a] < 0.0 and work.shares[a] < -longest * work.moves[a]:
            longest, blocking = -work.shares[a] / work.moves[a], a
    return longest, blocking


@jit
def _make_room(work: Wolfe, count: int) -> int:
    """Drop an atom without moving the point, and return the new count.

    In a full mixture some atom is an affine combination of those before it, and so has a pivot of
    nearly 0. Its share is moved to them, until one share runs out (Carathéodory's theorem).
    """
    factor, moves, row, least = work.factor, work.moves, 0, math.inf
    for a in range(count):
        pivot = factor[a, a] ** 2 / dot(factor[a][: a + 1], factor[a])
        if pivot < least:
            row, least = a, pivot
    fill(moves, 0.0)
    copy(factor[row][:row], moves)
    for a in range(row - 1, -1, -1):
        moves[a] /= factor[a, a]
        for b in range(a):
            moves[b] -= moves[a] * factor[a, b]
    moves[row] = -1.0
    longest, blocking = _longest_move(work, count)
    return _move(work, count, longest, blocking)


@jit
def _set_atom(work: Wolfe, row: int, size: int) -> None:
    fill(work.atoms[row], 0.0)
    for place in range(size):
        work.atoms[row, work.action[place]] = 1.0


@jit
def minimise(
    work: Wolfe, oracle: Oracle, potential: Potential, linear: Floats, tolerance: float
) -> bool:
    """Minimise Σ f(w_i) - linear · w from the present mixture, until the duality gap is small."""
    point, gradient, capacity = work.point, work.gradient, len(work.shares)
    count = 0
    while count < capacity and work.shares[count] > 0.0:
        count += 1
    if count == 0:
        for i in range(len(linear)):
            gradient[i] = -linear[i]
        _set_atom(work, count, oracle.best(gradient, work.action))
        work.shares[0] = 1.0
        count += 1
    fill(work.metric, 0.0)
    stalled = False
    for _ in range(1000 + 200 * capacity):
        _mean(work, work.shares, count, point)
        drifted, magnitude = False, 0.0
        for i in range(len(point)):
            gradient[i] = potential.gradient(point[i]) - linear[i]
            magnitude += abs(gradient[i]) * point[i]
            drifted |= not 1 / _DRIFT < work.metric[i] / potential.curvature(point[i]) < _DRIFT
        size = oracle.best(gradient, work.action)
        gap = level = dot(gradient, point)
        for place in range(size):
            gap -= gradient[work.action[place]]
        if gap <= tolerance + 1e-14 * magnitude * (1.0 + math.sqrt(count)):
            return True
        if drifted:
            copy(point, work.centre)
            for i in range(len(point)):
                work.metric[i] = potential.curvature(point[i])
            for a in range(count):
                _append(work, a)
        within = 0.0
        for a in range(count):
            work.scores[a] = dot(gradient, work.atoms[a]) - level
            within = max(within, -work.scores[a])
        if within < 0.5 * gap and not stalled:
            if count == capacity:
                count = _make_room(work, count)
                continue
            _set_atom(work, count, size)
            _append(work, count)
            work.scores[count], work.shares[count] = -gap, 0.0
            count += 1
        _newton(work, count)
        longest, blocking = _longest_move(work, count)
        stalled = longest == 0.0
        length = 0.0 if stalled else _step_length(work, potential, count, longest)
        count = _move(work, count, length, blocking if length == longest else -1)
    return False


@kernel
class Square(NamedTuple):
    def gradient(self, weight: float) -> float:
        return weight

    def curvature(self, weight: float) -> float:
        return 1.0


@kernel
class Decomposer(NamedTuple):
    """Draws from the mixture whose mean is nearest to the weights."""

    work: Wolfe
    oracle: Oracle
    square: Square
    last: Floats  # (d,) the weights that the mixture was made for
    order: Ints  # (d,) the set's `listing_order`

    def draw(self, weights: Floats, random: Random, action: Ints) -> int:
        same = True
        for i in range(len(weights)):
            same &= weights[i] == self.last[i]
        if not same:
            fill(self.work.shares, 0.0)
            self.last[0] = -1.0
            found = minimise(self.work, self.oracle, self.square, weights, 1e-12)
            for i in range(len(weights)):
                found &= abs(self.work.point[i] - weights[i]) <= 1e-5
            if not found:
                raise ConvergenceError("no mixture of actions has these weights as its mean")
            copy(weights, self.last)
        atom = self.work.atoms[pick(self.work.shares, random.uniform())]
        return _write_action(atom, self.order, action)


def decomposer(actions: ActionSet) -> Decomposer:
    last = np.full(actions.dimension, -1.0)
    return Decomposer(wolfe(actions), actions.oracle(), Square(), last, actions.listing_order)
