import itertools
import math

import cvxpy as cp
import numpy as np
import pytest
from small_sets import SMALL, every_action, grid, random_paths

import regretless as rl
from regretless.base.jit import call
from regretless.games.projections.links import ENTROPY, Power
from regretless.games.projections.projection import project, projection_for


def projected(projection, duals):
    weights = np.zeros(len(duals))
    call(project, projection, duals, weights)
    return weights


def by_cvxpy(actions, q, duals):
    if actions.exact_means:
        rows = every_action(actions)
        shares = cp.Variable(len(rows), nonneg=True)
        used = rows.any(axis=0)
        w, constraints = rows[:, used].T @ shares, [cp.sum(shares) == 1]
    else:
        used, nodes = actions.useful, np.eye(len(actions.nodes))
        incidence = (nodes[actions.tails] - nodes[actions.heads])[used].T
        w = cp.Variable(used.sum())
        constraints = [incidence @ w == nodes[actions.start] - nodes[actions.end], w <= 1]
    value = -cp.entr(w) - w if q == math.inf else w - 2 * cp.sqrt(w)
    problem = cp.Problem(cp.Minimize(cp.sum(value) - duals[used] @ w), constraints)
    problem.solve(cp.CLARABEL, tol_gap_abs=1e-14, tol_gap_rel=1e-14, tol_feas=1e-14)
    weights = np.zeros(actions.dimension)
    weights[used] = w.value
    return weights


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("q", [math.inf, 2.0])
@pytest.mark.parametrize("kind", SMALL)
def test_projection_agrees_with_cvxpy(kind, q):
    actions, rng = SMALL[kind](), np.random.default_rng(0)
    projection, _ = projection_for(actions, Power(q))
    for _ in range(3):
        duals = -3 * rng.random(actions.dimension)
        expected = by_cvxpy(actions, q, duals)
        assert projected(projection, duals) == pytest.approx(expected, abs=1e-6)


def test_scaling_a_matrix_that_underflows():
    projection, _ = projection_for(rl.Rankings(2), ENTROPY)
    weights = projected(projection, -np.array([900.0, 901, 901, 900]))
    assert weights == pytest.approx([0.7310586, 0.2689414, 0.2689414, 0.7310586], abs=1e-7)


def test_one_huge_loss_does_not_blur_the_others():
    projection, _ = projection_for(rl.Subsets(3, 1), ENTROPY)
    weights = projected(projection, -np.array([1e5, 1e5 + 1, 1e100]))
    assert weights == pytest.approx([0.7310586, 0.2689414, 0], abs=1e-7)


@pytest.mark.parametrize("size", [1, 100, 50_000])
def test_many_equal_weights_still_add_up(size):
    projection, _ = projection_for(rl.Subsets(100_000, size), ENTROPY)
    duals = np.zeros(100_000)
    for first in range(0, 500, 50):
        duals[first : first + 50] -= 3.7
        assert math.fsum(projected(projection, duals)) == pytest.approx(size, rel=1e-12)


def test_failure_is_reported():
    projection, _ = projection_for(rl.Rankings(2), ENTROPY)
    with pytest.raises(rl.ConvergenceError):
        projected(projection, np.full(4, -math.inf))


@pytest.mark.parametrize("q", [math.inf, 2.0, 1.1])
@pytest.mark.parametrize("rate", [1.0, 30.0, 1e3, 1e8, 1e60])
def test_large_steps_converge(rate, q):
    rng = np.random.default_rng(1)
    graphs = [random_paths(rng, 30, 100, acyclic) for acyclic in (True, False, False)]
    for actions in *graphs, grid(8), grid(6, True), rl.Rankings(9), rl.Subsets(40, 9):
        projection, _ = projection_for(actions, Power(q))
        duals, weights = np.zeros(actions.dimension), np.ones(actions.dimension)
        for t in range(30):
            losses = rng.random(actions.dimension)
            seen = rng.random(actions.dimension) < weights
            duals -= rate * (losses, losses.round(), losses * seen / (weights + 1e-9))[t % 3]
            weights = projected(projection, duals)
            projection.settle(duals, weights)
            assert actions.hull.violation(weights) < 1e-8
            assert weights.min() >= 0 and weights.max() <= 1
            if t == 0 and rate >= 1e8:
                assert losses @ weights == pytest.approx(losses[actions.best(losses)].sum(), 1e-5)


@pytest.mark.parametrize("rate", [0.1, 30.0, 1e6])
def test_conjugate_gradients_agree_with_the_factor(rate):
    rng = np.random.default_rng(0)
    actions = random_paths(rng, 600, 3000, acyclic=False)
    projection, _ = projection_for(actions, ENTROPY)
    duals = -rate * rng.random(actions.dimension)
    expected = projected(projection._replace(cg_steps=0), duals.copy())
    assert projection.cg_steps
    assert projected(projection, duals) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("rate", [3.0, 100.0, 1e9])
def test_large_steps_converge_on_trees(rate):
    actions, rng = rl.SpanningTrees(grid(4).edges), np.random.default_rng(2)
    projection, _ = projection_for(actions, ENTROPY)
    duals = np.zeros(actions.dimension)
    for _ in range(30):
        duals -= rate * rng.random(actions.dimension)
        weights = projected(projection, duals)
        slopes = np.array([projection.potential.gradient(w) for w in weights]) - duals
        assert slopes @ weights - slopes[actions.best(slopes)].sum() < 1e-8 * rate
        projection.settle(duals, weights)


def test_a_full_mixture_makes_room_for_an_action_that_it_needs():
    rows = [np.isin(range(6), ones) for ones in itertools.combinations(range(6), 3)]
    projection, mixture = projection_for(rl.Listed(rows), Power(2.0))
    mixture.atoms[:] = [row for row in rows if not row[5]][1:-1]
    mixture.shares[:] = 1 / len(mixture.shares)
    assert projected(projection, np.zeros(6)) == pytest.approx(0.5)
    assert mixture.shares @ mixture.atoms == pytest.approx(0.5)
