"""Intervals around a combination, from its past errors and from the models' own intervals."""

import pickle

import numpy as np
import polars as pl
import pytest
from scipy.stats import logistic

import regretless as rl
from regretless.policies.forecasts.intervals.histogram import histogram

NINETY = 1.645  # standard deviations


def panel(series, times, seed=0, sizes=1.0):
    """Standard normal outcomes times `sizes`, and five models that forecast about 0."""
    rng, (ids, ds) = np.random.default_rng(seed), np.indices((series, times)).reshape(2, -1)
    models = {name: rng.normal(0, 0.3, len(ds)) for name in "abcde"}
    y = sizes * rng.normal(size=len(ds))
    return pl.DataFrame({"unique_id": ids, "ds": ds, "cutoff": ds - 1, "y": y, **models})


def interval_score(mix, rows=slice(None)):
    y = mix.data.outcomes
    missed = np.maximum(mix.lower - y, 0) + np.maximum(y - mix.upper, 0)
    return np.mean((mix.upper - mix.lower + 20 * missed)[rows])


def with_ends(frame, halves, suffix="90"):
    for name, half in halves.items():
        ends = {
            f"{name}-lo-{suffix}": frame[name] - half,
            f"{name}-hi-{suffix}": frame[name] + half,
        }
        frame = frame.with_columns(**ends)
    return frame


def test_the_histogram_has_the_weighted_quantiles_of_its_errors():
    made, rng = histogram(1e-9, 0.5), np.random.default_rng(0)
    assert made.quantile(0.9) == pytest.approx(logistic.ppf(0.9) / np.log(4), abs=0.01)
    batches = rng.normal(0, 3, 3000), rng.exponential(1, 3000)
    for batch in batches:
        before = made.quantile(0.3)
        for error in batch:
            made.add(error)
        assert made.quantile(0.3) == before
        made.publish(1.0)
    errors = np.concatenate([batches[0], batches[1], batches[1]])
    for share in (0.05, 0.5, 0.95):
        assert made.quantile(share) == pytest.approx(np.quantile(errors, share), abs=0.05)
        assert made.share_below(made.quantile(share)) == pytest.approx(share)


def test_like_series_soon_have_like_widths():
    frame = panel(500, 4)
    mix = rl.combine(frame, "y", interval=0.9)
    widths = (mix.upper - mix.lower)[frame["ds"] == 3]
    assert np.median(widths) == pytest.approx(2 * NINETY, rel=0.15)
    assert widths.min() > 2.5 and widths.max() < 4.5


def widths_by_time(frame):
    mix = rl.combine(frame, "y", interval=0.9)
    return np.median((mix.upper - mix.lower).reshape(-1, frame["ds"].n_unique()), axis=0)


def test_widths_soon_forget_the_errors_of_a_combination_that_had_learnt_nothing():
    frame = panel(40, 12).with_columns(pl.col(*"abc") + 8)
    assert widths_by_time(frame)[8:].max() < 4 * NINETY


def test_a_shock_to_all_series_does_not_make_intervals_far_wider_than_itself():
    frame = panel(100, 12).with_columns(pl.col("y") + 30.0 * (pl.col("ds") == 6))
    assert widths_by_time(frame)[7:].max() < 2 * 30


def test_models_that_start_out_alike_do_not_narrow_the_later_intervals():
    frame = panel(40, 4, sizes=3.0).with_columns(pl.col(*"abcde") * (pl.col("ds") > 1))
    assert widths_by_time(frame)[2] == pytest.approx(6 * NINETY, rel=0.3)


def test_intervals_close_where_all_models_agree_and_are_always_right():
    """As for solar power at night."""
    frame = panel(1, 1000).with_columns((pl.col("y", *"abcde") + 9) * (pl.col("ds") % 24 < 12))
    widths, day = widths_by_time(frame)[500:], np.arange(500, 1000) % 24 < 12
    assert widths[~day].mean() < 0.25 * widths[day].mean()


def test_series_of_very_different_units_learn_from_each_other():
    frame = panel(6, 30)
    units = 1e3 ** frame["unique_id"].to_numpy()
    scaled = frame.with_columns(pl.col("y", *"abcde") * units)
    one, other = (rl.combine(f, "y", "mean", interval=0.8) for f in (frame, scaled))
    ratios = (other.upper - other.lower) / (one.upper - one.lower) / units
    assert ratios.min() > 0.7 and ratios.max() < 1.4


def test_intervals_follow_a_shift_that_the_models_miss_and_forget_a_wild_outcome():
    frame = panel(1, 600).with_columns(pl.col("y") + 6.0 * (pl.col("ds") >= 300))
    frame[100, "y"] = 1e9
    mix = rl.combine(frame, "y", "mean", interval=0.9)
    assert (mix.upper - mix.lower)[150:300].max() < 6
    assert mix.lower[400:] == pytest.approx(mix.predictions[400:])
    assert 6.5 < np.median(mix.upper[400:]) < 8.5


@pytest.mark.parametrize("coverage", [0.2, 0.8, 0.99])
def test_any_coverage_is_kept(coverage):
    mix = rl.combine(panel(1, 4000), "y", "mean", interval=coverage)
    assert 1 - mix.coverage[coverage] == pytest.approx(1 - coverage, rel=0.05, abs=0.004)


def test_the_first_intervals_are_the_models_own_of_the_nearest_coverage():
    frame = pl.DataFrame({"a": [-9.0], "b": [-11.0], "y": [-10.0]})
    frame = with_ends(with_ends(frame, {"a": 1.282, "b": 1.282}, "80"), {"a": 50, "b": 50}, "99")
    for coverage, half in ((0.8, 1.282), (0.7, 1.036), (0.99, 50)):
        mix = rl.combine(frame, "y", interval=coverage)
        assert (mix.lower[0], mix.upper[0]) == pytest.approx((-10 - half, -10 + half), abs=1e-3)
    skewed = pl.DataFrame({"yhat": [-10.0], "yhat_lower": -11.0, "yhat_upper": -7.0, "y": -9.0})
    mix = rl.combine(skewed, "y", interval=0.8)
    assert (mix.lower[0], mix.upper[0]) == pytest.approx((-11, -7))


def test_the_one_model_whose_intervals_know_the_risk_is_found_and_calibrated():
    rng = np.random.default_rng(1)
    sizes = rng.lognormal(1, 0.8, 3000)
    frame, useless = panel(100, 30, sizes=sizes), rng.lognormal(0, 0.8, (4, 3000))
    later = (frame["ds"] >= 3).to_numpy()
    halves = dict(zip("abcd", useless * [[1], [1], [1e-3], [1e6]], strict=True))

    def score(halves):
        return interval_score(rl.combine(with_ends(frame, halves), "y", interval=0.9), later)

    best = np.mean(4.125 * sizes[later])  # that of the true intervals, around 0
    assert score(halves | {"e": sizes / 10}) < 1.12 * best < 0.8 * score({})
    assert score(halves) < 1.03 * score({})


@pytest.mark.parametrize("seed", range(6))
def test_wild_and_degenerate_rows_leave_finite_ends_and_a_state_that_loads(seed):
    rng = np.random.default_rng(seed)

    def wild():
        return rng.choice([0, 0, 1, -1, 1e-300, 1e-20, 1e49], 300) * (rng.random(300) < seed / 5)

    frame = panel(3, 100).with_columns(y=wild(), **{name: wild() for name in "abcde"})
    frame = with_ends(frame, {"a": wild(), "b": np.abs(wild()), "c": np.nan})
    mix = rl.combine(frame, "y", "median", interval=0.9)
    assert np.isfinite(mix.ends).all() and str(mix)
    assert ((mix.lower <= mix.predictions) & (mix.predictions <= mix.upper)).all()
    assert pickle.loads(pickle.dumps(mix.combiner)).rounds == 300


def test_a_job_uses_the_models_own_intervals_as_one_run_does(cli, tmp_path):
    sizes = np.random.default_rng(0).lognormal(0, 1, 40)
    frame = with_ends(panel(4, 10, sizes=sizes), {"b": sizes, "d": 2.0}, "80")
    files = "--state", tmp_path / "job.json", "--out", tmp_path / "out.csv"
    for today in (3, 4, 9):
        tonight = frame.filter(pl.col("ds") <= today)
        tonight = tonight.with_columns(pl.when(pl.col("ds") < today).then("y"))
        tonight[:, :: 1 if today == 3 else -1].write_csv(tmp_path / "in.csv")
        done = cli("combine", tmp_path / "in.csv", "--actual", "y", "--interval", 0.9, *files)
        assert done.status == 0, done.err
    found = pl.read_csv(tmp_path / "out.csv").sort("unique_id", "ds")["upper"]
    np.testing.assert_allclose(found, rl.combine(tonight, "y", interval=0.9).upper)


def test_the_bias_of_far_horizons_does_not_tilt_the_nearest_interval():
    """The models miss a trend, so their bias is in proportion to the horizon."""
    ids, cutoffs, ahead = np.mgrid[:20, :40, 1:7].reshape(3, -1)
    walks = (
        np.random.default_rng(0).normal(np.tile([[1.0], [-1.0]], (10, 1)), 1, (20, 46)).cumsum(1)
    )
    last, keys = walks[ids, cutoffs], {"unique_id": ids, "ds": cutoffs + ahead, "cutoff": cutoffs}
    frame = pl.DataFrame(keys | {"y": walks[ids, cutoffs + ahead], "a": last - 1, "b": last + 1})
    mix = rl.combine(frame, "y", "mean", interval=0.8)
    rows = (ahead == 1) & (cutoffs >= 20)
    shifts = ((mix.lower + mix.upper) / 2 - mix.predictions) * (-1.0) ** ids
    assert shifts[rows].mean() == pytest.approx(1, abs=0.4)


def test_hours_that_are_surely_zero_do_not_narrow_the_open_hours():
    rng = np.random.default_rng(0)
    rates = np.tile(80 * np.maximum(np.sin((np.arange(24) - 6) / 12 * np.pi), 0).round(3), 120)
    forecasts, calls = rates[:, None] * rng.lognormal(0, 0.15, (2880, 3)), rng.poisson(rates)
    mix = rl.combine(forecasts, calls, interval=0.8)
    held, is_open = (mix.lower <= calls) & (calls <= mix.upper), rates > 0
    assert held[is_open].mean() == pytest.approx(0.8, abs=0.04)
    assert held[is_open & (forecasts.std(axis=1) < 0.04 * rates)].mean() > 0.5  # alike by chance
    assert np.median(mix.upper[~is_open]) < 1
