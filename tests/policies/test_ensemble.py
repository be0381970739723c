"""The default of `combine` learns under the loss that was asked for, and judges outliers."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import regretless as rl


def panel(outcomes, **models):
    """From arrays by series and time. A model may be one number."""
    series, time = np.indices(outcomes.shape).reshape(2, -1)
    columns = {name: (own + 0.0 * outcomes).ravel() for name, own in models.items()}
    return pl.DataFrame({"unique_id": series, "ds": time, "y": outcomes.ravel() * 1.0, **columns})


@pytest.mark.parametrize("shape", [(500, 6), (100, 100), (1, 2000)])
@pytest.mark.parametrize("rival", ["never", "naive"])
def test_the_true_mean_of_rare_demand_beats_a_forecast_that_is_usually_right(shape, rival):
    rng = np.random.default_rng(0)
    rates = rng.uniform(0.05, 0.3, (shape[0], 1))
    demand = rng.poisson(rates, shape)
    usual = np.pad(demand[:, :-1], [(0, 0), (1, 0)]) * (rival == "naive")
    table = panel(demand, truth=rates, noisy=rates * rng.lognormal(0, 0.3, shape), usual=usual)
    mix = rl.combine(table, "y")
    assert mix.loss < 1.025 * mix.experts["truth"].loss
    assert mix.next_weights[2] < min(0.3, mix.next_weights[0])
    assert shape[1] < 10 or mix.predictions.mean() == pytest.approx(demand.mean(), rel=0.2)


@pytest.mark.parametrize(
    ("options", "best"),
    [
        ({"loss": "square"}, "mean"),
        ({"loss": "absolute"}, "median"),
        ({"loss": "percentage"}, "mode"),
        ({"loss": "pinball", "quantile": 0.9}, "bold"),
        ({"loss": "pinball", "quantile": 0.05}, "timid"),
        ({"loss": rl.CustomLoss(lambda f, y: max(9 * (y - f), f - y))}, "bold"),
    ],
)
def test_each_loss_finds_the_model_that_is_best_under_it(options, best):
    """Of a log-normal outcome, each model forecasts what one loss asks for."""
    rng, spread = np.random.default_rng(1), 0.8
    scales = 10 ** rng.uniform(-2, 4, (30, 1))
    logs = {"mean": spread / 2, "median": 0, "mode": -spread, "bold": 1.282, "timid": -1.645}
    models = {name: scales * np.exp(spread * log) for name, log in logs.items()}
    table = panel(scales * rng.lognormal(0, spread, (30, 80)), **models)
    later = table["ds"].to_numpy() >= 40
    ratios = (rl.combine(table, "y", **options).predictions / table[best].to_numpy())[later]
    assert np.median(ratios) == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize("correct", [False, True])
@pytest.mark.parametrize("shape", [(1, 3000), (100, 30)])
def test_the_log_loss_is_not_misled_by_models_that_are_certain(shape, correct):
    rng = np.random.default_rng(2)
    chances = rng.beta(0.7, 1.5, shape)
    models = {"climate": chances.mean(), "sure": chances > 0.5, "thirds": np.round(3 * chances) / 3}
    table = panel(rng.random(shape) < chances, truth=chances, **models)
    mix = rl.combine(table, "y", loss="log", correct=correct)
    assert mix.loss < min(1.05 * mix.experts["truth"].loss, mix.average.loss)


def promotions(models, rows=2000):
    """Only the first model knows of a promotion on every 30th day."""
    rng = np.random.default_rng(0)
    lifts = 200.0 * (np.arange(rows) % 30 == 29)
    outcomes, forecasts = 100 + lifts + rng.normal(0, 2, rows), rng.normal(100, 1, (rows, models))
    forecasts[:, 0] += lifts
    return forecasts, outcomes, lifts > 0


@pytest.mark.parametrize("loss", ["square", "absolute", "percentage"])
@pytest.mark.parametrize("models", [2, 3, 20])
def test_the_only_model_that_knows_of_events_is_followed_from_the_second(models, loss):
    forecasts, outcomes, events = promotions(models)
    mix = rl.combine(forecasts, outcomes, loss=loss)
    assert mix.rmse < 7 and mix.predictions[events][1:].min() > 200
    np.testing.assert_allclose((mix.weights * forecasts).sum(axis=1), mix.predictions)


def test_its_quantiles_are_followed_too():
    forecasts, outcomes, events = promotions(3, 300)
    combiner, spread = rl.Combiner(3, levels=[0.1, 0.5, 0.9]), 2 * stats.norm.ppf([0.1, 0.5, 0.9])
    for row, outcome in zip(forecasts, outcomes, strict=True):
        last = combiner.predict_quantiles(row[:, None] + spread)
        combiner.update(outcome, last)
    assert events[-1] and last.values == pytest.approx(300 + spread, abs=10)


@pytest.mark.parametrize("models", [2, 3, 20])
def test_the_same_outliers_do_no_harm_when_they_are_wrong(models):
    forecasts, outcomes, events = promotions(models)
    mix = rl.combine(forecasts, outcomes - 200 * events)
    assert np.abs(mix.predictions - 100).max() < 5


def test_a_good_record_does_not_let_in_a_far_wilder_forecast():
    forecasts, outcomes, _ = promotions(3)
    forecasts[1000, 0] *= 1000
    assert rl.combine(forecasts, outcomes).predictions[1000] == pytest.approx(100, abs=5)


def test_a_model_whose_outliers_stop_coming_true_is_dropped():
    forecasts, outcomes, events = promotions(3)
    outcomes[600:] -= 200 * events[600:]
    assert rl.combine(forecasts, outcomes).predictions[1200:].max() < 105


def test_what_one_series_shows_of_a_models_outliers_counts_for_the_others():
    rng, lifts = np.random.default_rng(3), 200 * np.eye(20, 30, 10)  # one event each, in turn
    models = dict(zip("abc", rng.normal(100, 1, (3, 20, 30)), strict=True))
    table = panel(rng.normal(100, 2, (20, 30)) + lifts, **models | {"a": models["a"] + lifts})
    assert rl.combine(table, "y").predictions[lifts.ravel() > 0][3:].min() > 280


def test_the_correction_does_not_pull_rare_events_towards_never():
    rng = np.random.default_rng(4)
    chances = np.where(rng.random(3000) < 0.1, 0.5, 0.01)
    forecasts = np.column_stack([chances, np.full((3000, 2), [0.02, 0.03])])
    outcomes = 1.0 * (rng.random(3000) < chances)
    plain, corrected = (rl.combine(forecasts, outcomes, correct=c).loss for c in (False, True))
    assert corrected < 1.04 * plain < 1.15 * np.sum((chances - outcomes) ** 2)


def test_far_worse_models_do_not_leap_back_after_a_run_of_luck():
    """The best model's errors lean one way for a few rows, which two biased models would offset."""
    rng = np.random.default_rng(0)
    outcomes = 100 + rng.normal(size=90).cumsum()
    forecasts = outcomes[:, None] + np.c_[0.3 * rng.normal(size=90), np.tile([5, 6], (90, 1))]
    rows = np.r_[:20, 19:90]
    assert rl.combine(forecasts[rows], outcomes[rows]).weights[20:, 0].min() > 0.85


@pytest.mark.parametrize("happens", [False, True])
def test_when_most_models_jump_it_hedges_once_and_then_follows_the_side_that_was_right(happens):
    rng, jump = np.random.default_rng(5), 200.0 * (np.arange(300) % 50 == 49)
    forecasts = rng.normal(100, 1, (300, 3)) + np.outer(jump, [0, 1, 1])
    outcomes = rng.normal(100, 1, 300) + happens * jump
    found = rl.combine(forecasts, outcomes).predictions[jump > 0]
    assert 190 < found[0] < 260
    assert found[1:] == pytest.approx(outcomes[jump > 0][1:], abs=5)


def test_a_model_that_alone_is_right_on_the_first_row_leads_on_the_second():
    rng = np.random.default_rng(6)
    models = dict(
        zip("abcd", rng.normal([[[0]], [[9]], [[9]], [[9]]], 0.1, (4, 50, 2)), strict=True)
    )
    mix = rl.combine(panel(rng.normal(0, 0.1, (50, 2)), **models), "y")
    assert mix.weights[1::2, 0].min() > 0.7


def test_one_wild_outcome_does_not_switch_off_the_clipping():
    rng = np.random.default_rng(7)
    forecasts, outcomes = rng.normal(100, 1, (300, 2)), rng.normal(100, 1, 300)
    outcomes[100], forecasts[150, 0] = 1e12, 1e4
    assert rl.combine(forecasts, outcomes).predictions[150] == pytest.approx(100, abs=10)
