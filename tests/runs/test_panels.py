"""Many series, horizons and models that come and go, with intervals and honest summaries."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from forecast_families import backtest, generate
from scipy import stats
from scipy.signal import lfilter

import regretless as rl

CASES = Path(__file__).parents[1] / "cases"
MODELS = ["near", "far", "so", "so-so"]
KEYS = ["unique_id", "ds", "cutoff"]


def mase(shared, name, **options):
    frame = pl.read_parquet(shared / f"data/{name}/backtest.parquet")
    scales = pl.read_csv(shared / f"data/{name}/scales.csv")
    found = (
        rl.combine(frame, "y", loss="absolute", **options).to_frame().join(scales, on="unique_id")
    )
    return ((found["prediction"] - found["actual"]).abs() / found["mase_scale"]).mean()


def test_real_panels(shared):
    assert mase(shared, "m3_monthly") <= 0.615 and mase(shared, "m3_broken") <= 0.615
    assert mase(shared, "tourism_quarterly") <= 1.505
    assert mase(shared, "m3_monthly", learner="median") == pytest.approx(0.665, abs=5e-4)


def test_a_real_survey(shared):
    roles = {"series": "variable", "time": "quarter", "issued": "survey", "model": "forecaster"}
    mix = rl.combine(shared / "data/us_survey/answers.csv", "actual", loss="absolute", **roles)
    own = (pl.col("survey") == pl.col("quarter")).alias("own")
    errors = (
        mix.to_frame()
        .group_by("variable", own)
        .agg((pl.col("prediction") - pl.col("actual")).abs().mean())
    )
    ratios = errors.sort("variable", "own")["prediction"].to_numpy() / [
        1.502348,
        0.946869,
        0.541744,
        0.150264,
    ]
    assert np.all(ratios <= [1.01, 0.92, 1.01, 0.92])


def test_real_intervals_and_corrections(shared):
    prices = pl.read_csv(shared / "data/german_prices/prices.csv").drop("^.*Ensemble$")
    y, days = prices["Real price"].to_numpy()[720:], (prices, "Real price", "auto", "absolute", 24)
    mix = rl.combine(*days, interval=0.9)
    missed = np.maximum(mix.lower[720:] - y, 0) + np.maximum(y - mix.upper[720:], 0)
    assert 0.89 <= np.mean(missed == 0) <= 0.91
    assert np.mean((mix.upper - mix.lower)[720:] + 20 * missed) <= 22
    assert rl.combine(*days, correct=True).mae <= 1.003 * mix.mae
    assert rl.combine(*days[:4], correct=True).mae <= 1.9
    assert rl.combine(shared / "data/electricity_load/load.csv", "load", correct=True).rmse <= 1380


def test_series_count_alike_whatever_their_units():
    frame = backtest()
    factors = pl.when(pl.col("unique_id") < "s004").then(1e6).otherwise(1e-3)
    scaled = frame.with_columns(pl.col("y", *MODELS) * factors)
    weights = (rl.combine(table, "y").weights for table in (frame, scaled))
    np.testing.assert_allclose(*weights, atol=1e-7)


def test_a_new_series_starts_from_the_pool_at_each_horizon():
    frame = backtest(series=30).filter((pl.col("unique_id") > "s009") | (pl.col("cutoff") == 13))
    first = rl.combine(frame, "y").to_frame().filter(pl.col("unique_id") <= "s009")
    by_horizon = first.group_by("ds").agg(pl.col("weight_near", "weight_far").mean()).sort("ds")
    assert by_horizon["weight_near"][0] > 0.9 and by_horizon["weight_far"][1:].min() > 0.9


def test_a_series_departs_from_the_pool_as_its_evidence_grows():
    frame, odd = backtest(cutoffs=80, horizons=1), pl.col("unique_id") == "s000"
    swapped = {a: pl.when(odd).then(b).otherwise(a) for a, b in (MODELS[:2], MODELS[1::-1])}
    own = rl.combine(frame.with_columns(**swapped), "y").to_frame().filter(odd)
    assert own["weight_near"][1] > own["weight_far"][1]
    assert own["weight_far"][-10:].mean() > 0.8


@pytest.mark.parametrize("experts", [2, 3, 8])
@pytest.mark.parametrize("broken", [slice(None), slice(150, None), slice(150, 151)])
def test_one_broken_model_does_no_harm(experts, broken):
    forecasts, y = generate("one best", 0, rows=300, experts=experts)
    without = rl.combine(forecasts[:, 1:], y).predictions
    forecasts[broken, 0] *= 1e9
    mix, rows = rl.combine(forecasts, y), slice(experts == 2, None)  # two have no majority at first
    assert np.std((mix.predictions - y)[rows]) < 1.35 * np.std(without - y)
    np.testing.assert_allclose((mix.weights * forecasts).sum(axis=1), mix.predictions, 1e-9)


def test_an_early_slip_of_units_is_forgotten():
    mix = rl.combine(CASES / "early-unit-slip.csv", "obs")
    errors = mix.predictions - mix.data.outcomes
    assert np.sqrt(np.mean(errors[-50:] ** 2)) < 0.81 and np.abs(errors).max() < 10


@pytest.mark.parametrize(("rule", "expected"), [("mean", np.nanmean), ("median", np.nanmedian)])
@pytest.mark.parametrize("experts", [8, 61])
def test_the_mean_and_the_median_are_rules_and_baselines(rule, expected, experts):
    forecasts, y = generate("sleepers", 0, rows=200, experts=experts)
    mix, auto = rl.combine(forecasts := forecasts.round(), y, rule), rl.combine(forecasts, y)
    np.testing.assert_allclose(mix.predictions, expected(forecasts, axis=1))
    np.testing.assert_allclose(np.nansum(mix.weights * forecasts, axis=1), mix.predictions)
    assert (auto.average if rule == "mean" else auto.median).loss == pytest.approx(mix.loss)
    assert auto.last_outcome.loss == pytest.approx(np.sum(np.diff(y) ** 2))


def test_a_long_table_equals_the_wide_one():
    wide = backtest().with_columns(so=pl.when(pl.col("cutoff") % 3 > 0).then("so"))
    long = wide.unpivot(MODELS, index=[*KEYS, "y"], variable_name="who").drop_nulls()
    long = long.sample(fraction=1, shuffle=True, seed=0)
    expected = rl.combine(wide, "y").to_frame().sort(KEYS)
    outcomes = wide.select("unique_id", "ds", "y").unique()
    for mix in (
        rl.combine(long, "y", model="who", value="value"),
        rl.combine(long.rename({"who": "model"}), "y"),
        rl.combine(pd.DataFrame(long.drop("y").to_dict(as_series=False)), outcomes, model="who"),
        rl.combine(wide.drop("y").with_columns(horizon=1), outcomes),
    ):
        found = mix.to_frame().sort(KEYS)
        assert found[KEYS].equals(expected[KEYS]) and found[KEYS].schema == wide[KEYS].schema
        np.testing.assert_allclose(found["prediction"], expected["prediction"], rtol=1e-9)
    with pytest.raises(rl.InputError, match=r"second forecast.*--issued"):
        rl.combine(long.drop("cutoff"), "y", model="who")
    with pytest.raises(rl.InputError, match="another row of the same series and time"):
        rl.combine(long.with_columns(y=pl.col("value")), "y", model="who", value="value")


@pytest.mark.parametrize("options", [{}, {"correct": True, "interval": 0.8}], ids=str)
def test_step_by_step_equals_combine(options, tmp_path):
    frame = backtest(series=5).sort("cutoff", "unique_id", "ds")
    mix = rl.combine(frame, "y", **options)
    combiner, waiting, issued = rl.Combiner(MODELS, **options), [], []
    for (cutoff,), rows in frame.group_by("cutoff", maintain_order=True):
        for _, y, key in [row for row in waiting if row[0] == cutoff]:
            combiner.update(y, key)
        for name, ds, _, y, *forecasts in rows.iter_rows():
            issued.append(combiner.predict(forecasts, series=name, horizon=ds - cutoff))
            waiting.append((ds, y, issued[-1].id))
        combiner.save(tmp_path / "state.json")
        combiner = rl.load(tmp_path / "state.json")
    assert issued == mix.predictions.tolist()
    assert not options or [forecast.upper for forecast in issued] == mix.upper.tolist()


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_intervals_keep_their_coverage_as_errors_change(coverage):
    forecasts, y = generate("plain", 0, rows=6000)
    rng = np.random.default_rng(1)
    y[2000:4000] += 10 * rng.standard_t(3, 2000)
    y[4000:] += rng.exponential(3, 2000)
    mix = rl.combine(forecasts, y, interval=coverage)
    below, above = y < mix.lower, y > mix.upper
    np.testing.assert_allclose((~below & ~above).reshape(3, -1).mean(axis=1), coverage, atol=0.04)
    assert below[:4000].mean() == pytest.approx(above[:4000].mean(), abs=0.02)
    assert np.all((mix.lower <= mix.predictions) & (mix.predictions <= mix.upper))
    assert mix.coverage == {coverage: pytest.approx(1 - below.mean() - above.mean())}
    assert not hasattr(rl.combine(forecasts[:9], y[:9]), "lower")


def test_a_correction_helps_where_errors_persist_and_costs_little_elsewhere():
    forecasts, y = generate("plain", 0)
    drifting = y + lfilter([1], [1, -0.98], np.random.default_rng(1).normal(size=len(y)))
    for outcomes, most in ((drifting, 0.4), (y, 1.003)):
        mix = rl.combine(forecasts, outcomes, correct=True)
        assert mix.rmse < most * rl.combine(forecasts, outcomes).rmse and mix.regret <= mix.bound
    drifting[500] = 1e9  # a typing error
    errors = rl.combine(forecasts, drifting, correct=True).predictions - drifting
    assert np.abs(errors[501:]).max() < 300 and errors[600:].std() < 2


def test_the_summary_suggests_a_correction_when_the_last_outcome_wins(cli):
    assert "--correct" in cli("combine", "--example", "polls").out
    found = cli("combine", "--example", "polls", "--correct", "--json").json
    assert found["learners"]["auto"]["rmse"] <= 0.24


def test_models_are_compared_on_their_own_rows_and_next_weights_go_to_the_active():
    forecasts, y = generate("plain", 0, rows=200, experts=3)
    calm = np.where(np.arange(200) < 100, 0.01, 1)
    forecasts = y[:, None] + (forecasts - y[:, None]) * calm[:, None]
    early = np.where(calm < 1, y + 0.1, np.nan)  # a small error, and yet the worst on its rows
    lucky = np.where(np.arange(200) == 150, y, np.nan)
    mix = rl.combine(
        {**dict(zip("abc", forecasts.T, strict=True)), "early": early, "lucky": lucky}, y
    )
    own = np.sum((mix.predictions - y)[:100] ** 2)
    assert mix.experts["early"].relative == pytest.approx(100 * 0.1**2 / own)
    best = min("abc", key=lambda name: mix.experts[name].loss)
    assert f"best single forecast, {best}," in str(mix) and not mix.next_weights[3:].any()


def test_the_test_of_luck_has_about_its_level_and_finds_a_real_gain():
    from regretless.runs.forecasting.significance import diebold_mariano

    rng, line = (
        np.random.default_rng(0),
        rl.combine(np.ones((300, 1)), np.ones(300), delay=3).timed.line,
    )
    overlapping = (np.convolve(rng.normal(size=303), np.ones(4), "valid") for _ in range(500))
    assert 0.03 < np.mean([diebold_mariano(line, d) < 0.05 for d in overlapping]) < 0.11
    line, d = rl.combine(np.ones((3000, 1)), np.ones(3000)).timed.line, rng.normal(0.03, 1, 3000)
    assert diebold_mariano(line, d) == pytest.approx(stats.ttest_1samp(d, 0).pvalue, abs=0.03)
    mix = rl.combine(backtest(cutoffs=60), "y", loss="absolute")
    assert max(mix.p_values.values()) < 0.05 and "is more than luck" in str(mix)


def test_the_page_of_a_panel(tmp_path):
    day = pl.date(2024, 1, 1)
    frame = backtest().with_columns(**{k: day + pl.duration(weeks=k) for k in KEYS[1:]})
    mix = rl.combine(frame, "y", interval=0.9)
    assert "up to and including its cutoff" in str(mix).splitlines()[1]
    mix.report(tmp_path / "page.html")
    for words in ("RMSE by horizon", "The series that went worst", "90% interval", ">Feb<"):
        assert words in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize("name", ["weeks_ahead", "lead_days", "lag"])
def test_a_horizon_is_no_model_and_the_summary_shows_the_latest_forecasts(name):
    frame = backtest(series=2).with_columns((pl.col("ds") - pl.col("cutoff")).alias(name))
    last = frame["cutoff"].max()
    mix = rl.combine(frame.with_columns(pl.when(pl.col("ds") <= last).then("y")), "y")
    assert name not in mix.names
    assert f"for {last + 1} s000 (cutoff {last}), " in mix.summary().conclusions[1]
    assert not any("reordered by 'ds'" in note for note in mix.notes)


def test_models_that_are_taken_for_series_are_pointed_out():
    long = backtest(series=2).unpivot(MODELS, index=[*KEYS, "y"], variable_name="supplier")
    assert any("give --model" in note for note in rl.combine(long, "y").notes)
    assert set(rl.combine(long.rename({"supplier": "method"}), "y").names) == set(MODELS)
    with pytest.raises(rl.InputError, match="--actual, out of 'unique_id', 'ds'"):
        rl.combine(long)
