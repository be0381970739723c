"""Real losses with a solved table: the average over U fails, and the mixture does not."""

import itertools
import random
from collections import Counter
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from proofs import added, bend, dot, grid, mean, mean_vector, rounded
from scipy import sparse
from scipy.optimize import linprog

from regretless import paper

EXPERTS, HORIZON = 4, 35
TIGHT = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}


def test_exact_values_bend_the_wrong_way():
    best = paper.Strategy(paper.atomic(4))

    def level(totals):
        return best.value(np.diff(sorted(totals)), 1) - min(totals)

    assert bend(level, (0, 0, 1, 1), 0, 1) == Fraction(-1, 4)


def states(n, parts=1):
    """The sorted gaps, in units of 1 / parts, that can arise and matter with n rounds left."""
    lags = range(min(n, HORIZON - n) * parts + 1)
    return np.array([(0, *s) for s in itertools.combinations_with_replacement(lags, EXPERTS - 1)])


def tabulate(gaps, entries):
    table = np.zeros((gaps.max() + 1,) * (EXPERTS - 1) + entries.shape[1:])
    table[tuple(gaps[:, 1:].T)] = entries
    return table


def look_up(table, totals):
    """The entries at these totals. A gap beyond the table can no longer be closed."""
    ranked = np.sort(totals)
    gaps = np.minimum(ranked[..., 1:] - ranked[..., :1], len(table) - 1)
    return table[tuple(np.moveaxis(gaps, -1, 0))]


@cache
def solved(n):
    """Tables of values and of optimal weights by rank, shared equally among ties."""
    gaps, moves = states(n), np.array(grid(EXPERTS))
    if n == 0:
        return tabulate(gaps, np.zeros(1)), None
    after, each = gaps[:, None] + moves, sparse.eye(len(gaps))
    answers = linprog(
        c=np.tile([0] * EXPERTS + [1], len(gaps)),
        A_ub=sparse.kron(each, np.column_stack([moves, -np.ones(len(moves))])),
        b_ub=(after.min(axis=2) - look_up(solved(n - 1)[0], after)).ravel(),
        A_eq=sparse.kron(each, [[1] * EXPERTS + [0]]),
        b_eq=np.ones(len(gaps)),
        options=TIGHT,
    ).x.reshape(len(gaps), -1)
    ties = gaps[:, :, None] == gaps[:, None, :]
    weights = (ties * answers[:, None, :-1]).sum(axis=2) / ties.sum(axis=2)
    return tabulate(gaps, answers[:, -1]), tabulate(gaps, weights)


def mixed_weights(n, law):
    return mean_vector(lambda z: look_up(solved(n)[1], z)[np.argsort(np.argsort(z))], law)


@cache
def worst_for_the_average():
    """The losses in halves that hurt the average over U the most, by backward induction."""
    moves = np.array(list(itertools.product(range(3), repeat=EXPERTS)))
    worst, choices = solved(0)[0], []
    for n in range(1, HORIZON + 1):
        gaps = states(n, parts=2)
        weights = sum(look_up(solved(n)[1], (gaps + u) // 2) for u in (0, 1)) / 2
        after = gaps[:, None] + moves
        regrets = (weights @ moves.T - after.min(axis=2)) / 2 + look_up(worst, after)
        worst = tabulate(gaps, regrets.max(axis=1))
        choices.append(tabulate(gaps, moves[regrets.argmax(axis=1)]).astype(int))
    totals, rows = np.zeros(EXPERTS, int), []
    for choice in reversed(choices):
        halves = look_up(choice, totals)[np.argsort(np.argsort(totals))]
        rows.append([Fraction(int(half), 2) for half in halves])
        totals += halves
    return rows


def test_the_average_over_u_passes_the_value():
    totals, paid = (0,) * EXPERTS, 0
    for n, losses in zip(range(HORIZON, 0, -1), worst_for_the_average(), strict=True):
        paid += dot(mixed_weights(n, rounded(totals)), losses)
        totals = added(totals, losses)
    assert paid - min(totals) > solved(HORIZON)[0].item() + 5e-5


def centred(totals):
    return [total - Fraction(sum(totals), len(totals)) for total in totals]


def dependence(points):
    """Coefficients, not all 0, that sum to 0 and cancel the centred points."""
    reduced = []
    for j, point in enumerate(points):
        row = np.array([1, *centred(point), *(Fraction(j == k) for k in range(len(points)))])
        for column, earlier in reduced:
            row = row - earlier * Fraction(row[column], earlier[column])
        nonzero = np.flatnonzero(row[: len(point) + 1])
        if not len(nonzero):
            return dict(zip(points, row[len(point) + 1 :], strict=True))
        reduced.append((nonzero[0], row))
    raise AssertionError("more than K points are always dependent")


def advance(mixture, losses, cost):
    """Split each point by the losses, then prune to K points without raising the mean cost."""
    split = Counter()
    for (point, mass), (step, share) in itertools.product(mixture.items(), rounded(losses).items()):
        split[added(point, step)] += mass * share
    while len(split) > len(losses):
        direction = dependence(list(split)[: len(losses) + 1])
        if mean(cost, direction) > 0:
            direction = {point: -v for point, v in direction.items()}
        length = min(split[point] / -v for point, v in direction.items() if v < 0)
        split.update({point: length * v for point, v in direction.items()})
        split = +split
    return split


def random_rows(seed, experts, rounds):
    generator = random.Random(seed)
    return [[Fraction(generator.randrange(8), 7) for _ in range(experts)] for _ in range(rounds)]


@pytest.mark.parametrize("experts", [2, 4, 6])
def test_pruning_keeps_the_mean_and_raises_no_cost(experts):
    def cost(point):
        return random.Random(str(centred(point))).randrange(1000)

    totals = (0,) * experts
    mixture = {totals: 1}
    for losses in random_rows(experts, experts, 6):
        unpruned = sum(m * mean(cost, rounded(added(z, losses))) for z, m in mixture.items())
        mixture, totals = advance(mixture, losses, cost), added(totals, losses)
        assert len(mixture) <= experts
        assert sum(mixture.values()) == 1
        assert mean_vector(centred, mixture) == centred(totals)
        assert mean(cost, mixture) <= unpruned


@pytest.mark.parametrize("seed", [None, 1, 2])
def test_the_mixture_keeps_the_value(seed):
    rows = worst_for_the_average() if seed is None else random_rows(seed, EXPERTS, HORIZON)
    totals, paid, ceiling = (0,) * EXPERTS, 0, solved(HORIZON)[0].item()
    mixture = {totals: 1}
    for n, losses in zip(range(HORIZON, 0, -1), rows, strict=True):

        def cost(point, later=n - 1):
            return look_up(solved(later)[0], point) - min(centred(point))

        paid += dot(mixed_weights(n, mixture), losses)
        mixture, totals = advance(mixture, losses, cost), added(totals, losses)
        before, ceiling = ceiling, paid - sum(totals) / EXPERTS + mean(cost, mixture)
        assert paid - min(totals) - 1e-9 <= ceiling <= before + 1e-9
