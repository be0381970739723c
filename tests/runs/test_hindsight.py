"""The comparisons in hindsight, against CVXPY and brute force."""

import itertools

import cvxpy as cp
import numpy as np
import pytest
from forecast_families import generate

import regretless as rl
from regretless.runs.forecasting import mixes

COSTS = {
    "square": lambda errors, outcomes: cp.sum_squares(errors),
    "absolute": lambda errors, outcomes: cp.norm1(errors),
    "percentage": lambda errors, outcomes: cp.norm1(errors / outcomes),
    "pinball": lambda errors, outcomes: cp.sum(cp.maximum(0.2 * errors, -0.8 * errors)),
}


def least_loss(forecasts, outcomes, loss, convex):
    weights = cp.Variable(forecasts.shape[1])
    cost = COSTS[loss](forecasts @ weights - outcomes, outcomes)
    limits = [weights >= 0, cp.sum(weights) == 1] if convex else []
    return cp.Problem(cp.Minimize(cost), limits).solve(solver="CLARABEL")


def hindsight(forecasts, outcomes, loss):
    quantile = 0.8 if loss == "pinball" else None
    return rl.combine(forecasts, outcomes, "mlpoly", loss, quantile=quantile).hindsight


@pytest.mark.parametrize("loss", COSTS)
@pytest.mark.parametrize("family", ["biased", "scales", "heavy tails"])
@pytest.mark.parametrize("unit", [1, 1e-9])
def test_the_best_mixes(loss, family, unit):
    forecasts, outcomes = generate(family, 0, rows=150, experts=5)
    forecasts = np.column_stack([forecasts, forecasts[:, 0], forecasts[:, :2].mean(axis=1)])
    found = hindsight(forecasts * unit, outcomes * unit, loss)
    per_unit = unit ** {"square": 2, "percentage": 0}.get(loss, 1)
    for mix, convex in [(found.convex, True), (found.linear, False)]:
        assert mix.loss / per_unit == pytest.approx(least_loss(forecasts, outcomes, loss, convex))
        np.testing.assert_allclose(mix.predictions, forecasts * unit @ mix.weights)
    assert found.convex.weights.min() >= 0 and found.convex.weights.sum() == pytest.approx(1)


@pytest.mark.parametrize("loss", ["absolute", "pinball"])
def test_descent_for_long_tables(loss, monkeypatch):
    monkeypatch.setattr(mixes, "_LINEAR_PROGRAM_ROWS", 0)
    case = generate("correlated", 1, rows=1500)
    found = hindsight(*case, loss)
    assert found.convex.loss == pytest.approx(least_loss(*case, loss, True), rel=1e-5)
    assert found.linear.loss == pytest.approx(least_loss(*case, loss, False), rel=1e-5)


def test_a_users_loss():
    case = generate("biased", 2, rows=80, experts=3)
    found = hindsight(*case, lambda forecast, outcome: abs(forecast - outcome))
    assert found.convex.loss == pytest.approx(least_loss(*case, "absolute", True), rel=1e-4)


@pytest.mark.parametrize("loss", COSTS)
def test_degenerate_tables(loss):
    perfect = hindsight([[1, 5], [2, 3], [4, 4]], [1, 2, 4], loss)
    assert perfect.convex.weights == pytest.approx([1, 0]) and perfect.linear.loss < 1e-12
    assert hindsight([[4, 8]], [5], loss).convex.loss < 1e-12
    assert hindsight([[0, 0], [0, 0]], [1, 1], loss).linear.mae == 1


@pytest.mark.parametrize("seed", range(5))
def test_the_best_sequence(seed):
    rng = np.random.default_rng(seed)
    forecasts, outcomes = rng.integers(0, 6, (7, 3)), rng.integers(0, 6, 7)
    paths = np.array(list(itertools.product(range(3), repeat=7)))
    losses = ((forecasts[np.arange(7), paths] - outcomes) ** 2).sum(axis=1)
    changes = np.count_nonzero(np.diff(paths), axis=1)
    found = hindsight(forecasts, outcomes, "square")
    for switches in (0, 1, 2, 3, 6, 1000):
        best = found.sequence(switches)
        assert best.loss == losses[changes <= switches].min()
        assert np.count_nonzero(np.diff(best.path)) <= switches


def test_a_missing_forecast_counts_as_its_rows_average():
    found = hindsight([[np.nan, 1, 5, np.nan], [np.nan, 0, 0, 9]], [3, 9], "square")
    assert found.sequence(0).path.tolist() == [3, 3] and found.sequence(0).loss == 0
    assert found.convex.weights == pytest.approx([0, 0, 0, 1])
