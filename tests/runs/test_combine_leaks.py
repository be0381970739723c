"""Tables in which a slip would let a forecast see its outcome, and quantiles matched by label."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import regretless as rl


def backtest(freq="D", series="a", cutoffs=12):
    rng, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=20, freq=freq)
    cutoff, ahead = (a.ravel() for a in np.mgrid[:cutoffs, 1:3])
    y = rng.normal(size=20)[cutoff + ahead]
    keys = {"unique_id": series, "ds": days[cutoff + ahead], "cutoff": days[cutoff], "y": y}
    return pd.DataFrame(keys | {name: rng.normal(y) for name in ("ets", "gbm", "naive")})


@pytest.mark.parametrize(("freq", "first"), [("B", "2024-01-09"), ("D", "2024-01-07")])
def test_a_delay_after_a_cutoff_skips_the_weekends_that_the_table_skips(freq, first):
    frame = backtest(freq)
    other = frame.assign(y=frame["y"] + 9 * (frame["ds"] == "2024-01-05"))  # a Friday
    before, after = (rl.combine(table, "y", delay=2).predictions for table in (frame, other))
    assert frame["cutoff"][before != after].min() == pd.Timestamp(first)


@pytest.mark.parametrize(
    ("freq", "period"), [("MS", "M"), ("ME", "M"), ("QS", "Q"), ("QE", "Q"), ("D", "D")]
)
def test_a_horizon_is_the_same_early_and_late_in_the_period_of_issue(freq, period):
    frame = backtest(freq).rename(columns={"cutoff": "issued"})
    within = frame["issued"].dt.to_period(period).dt
    share = np.tile([0.1, 0.1, 0.9, 0.9], 6)
    frame["issued"] = (within.start_time + (within.end_time - within.start_time) * share).dt.round(
        "h"
    )
    listings = {listing.title: listing for listing in rl.combine(frame, "y").summary().listings}
    assert [row[:2] for row in listings["RMSE by horizon"].rows] == [(1, 12), (2, 12)]


def test_years_beside_dated_issues_are_known_once_they_are_over():
    frame = backtest("YS").rename(columns={"cutoff": "issued"})
    frame["issued"] += pd.Timedelta(days=300)
    expected, mix = rl.combine(frame, "y"), rl.combine(frame.assign(ds=frame["ds"].dt.year), "y")
    assert mix.predictions.tolist() == expected.predictions.tolist()
    assert "known 12 months after" in str(mix) and mix.to_frame()["ds"][0] == 2025


def test_dates_that_could_step_by_days_or_by_months_are_asked_about():
    frame = backtest("MS", cutoffs=9)
    text = frame.assign(**{name: frame[name].dt.strftime("%d/%m/%Y") for name in ("ds", "cutoff")})
    with pytest.raises(rl.InputError, match="day first or month first"):
        rl.combine(text, "y")
    assert rl.combine(text, "y", dates="day-first").loss == rl.combine(frame, "y").loss


def test_a_blank_time_does_not_make_the_cutoff_the_time():
    frame = backtest()
    frame.loc[4, "ds"] = pd.NaT
    with pytest.raises(rl.InputError, match=r"row 5, column 'ds'.*not a time"):
        rl.combine(frame, "y")


@pytest.mark.parametrize("name", ["ds", "cutoff"])
def test_an_unreadable_time_is_not_taken_for_a_series(name):
    frame = backtest()
    frame[name] = ["fold " + chr(96 + day) for day in frame[name].dt.day]
    with pytest.raises(rl.InputError, match=f"'{name}'.*cannot be read as a time"):
        rl.combine(frame, "y")


def test_series_of_two_frequencies_are_refused_only_where_a_period_counts():
    frame = pd.concat([backtest("MS", "prices"), backtest("QS", "output")], ignore_index=True)
    assert rl.combine(frame, "y").rounds == len(frame)
    with pytest.raises(rl.InputError, match="'output' lie further apart"):
        rl.combine(frame, "y", delay=1)
    with pytest.raises(rl.InputError, match="'output' lie further apart"):
        rl.combine(frame.rename(columns={"cutoff": "issued"}), "y")


def test_outcomes_that_are_given_apart_are_no_model():
    frame = backtest()
    expected, sales = rl.combine(frame, "y"), frame.rename(columns={"y": "sales"})
    for table, actual in [
        (frame, frame["y"].to_numpy()),
        (sales, sales["sales"]),
        (sales, sales[["unique_id", "ds", "sales"]].drop_duplicates()),
    ]:
        mix = rl.combine(table, actual)
        assert mix.names == expected.names and mix.loss == expected.loss
        assert any("holds the outcomes" in note for note in mix.notes)
    assert "y" in rl.combine(frame, frame["y"] + 1).names


def test_a_series_that_the_outcomes_lack_is_reported():
    frame = pd.concat([backtest(series="a"), backtest(series="b")], ignore_index=True)
    outcomes = backtest(series="a")[["unique_id", "ds", "y"]]
    assert "No outcome was found for 'b'." in rl.combine(frame.drop(columns="y"), outcomes).notes


def test_the_interval_around_a_models_median_is_set_aside():
    frame = backtest().rename(columns={"gbm": "NHITS-median"})
    frame["NHITS-lo-80"], frame["NHITS-hi-80"] = frame["ets"] - 1, frame["ets"] + 1
    assert rl.combine(frame, "y").names == ("ets", "NHITS-median", "naive")


def test_the_summary_tells_a_forecasts_time_from_its_cutoff():
    frame = backtest(cutoffs=3).assign(y=lambda f: f["y"].where(f["ds"] < "2024-01-05"))
    assert "for 2024-01-05 a (cutoff 2024-01-03)." in str(rl.combine(frame, "y"))


def test_quantiles_are_matched_by_their_levels():
    def combined(forecasts):
        combiner = rl.Combiner(["a", "b"], levels=[0.1, 0.5, 0.9])
        return combiner.predict_quantiles(forecasts).values.tolist()

    a, b = {0.9: 30, 0.1: 10, 0.5: 20}, [1, 2, 3]
    frame = pd.DataFrame({"b": b, "a": [10, 20, 30]}, index=[0.1, 0.5, 0.9])[::-1]
    wide = pl.DataFrame({"b": b, "a": [10, 20, 30]})
    for given in ({"a": a, "b": b}, [pd.Series(a), b], frame, frame.T, wide):
        assert combined(given) == [5.5, 11, 16.5]
    assert combined({"a": None, "b": b}) == b and combined({"a": {0.9: 5}, "b": b}) == [1, 2, 4]
    with pytest.raises(rl.InputError, match=r"0\.25 is not one of the levels"):
        combined({"a": {0.25: 1}, "b": b})
    with pytest.raises(rl.InputError, match="levels must rise"):
        rl.Combiner(2, levels=0.5)


@pytest.mark.parametrize("frequency", ["BME", "BMS"])
def test_a_long_delay_in_business_months_is_kept_in_full(frequency):
    months, rng = pd.date_range("2015-01-01", periods=41, freq=frequency), np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((40, 3)), columns=["a", "b", "y"])
    frame = frame.assign(ds=months[1:], cutoff=months[:-1])
    before = rl.combine(frame, "y", "mlpoly", delay=12).predictions
    for row in range(20):
        changed = frame.assign(y=frame["y"] + 9 * (frame.index == row) * (1 - 2 * (row % 2)))
        after = rl.combine(changed, "y", "mlpoly", delay=12).predictions
        assert np.flatnonzero(after != before).min(initial=40) >= row + 13


def with_other_dates(days_before):
    dates, rng = pd.date_range("2024-01-01", periods=40), np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((40, 3)), columns=["a", "b", "y"])
    return frame.assign(date=dates, stamp=dates - pd.to_timedelta(days_before, "D"))


@pytest.mark.parametrize("days_before", [7, np.arange(40) % 7 + 1])
def test_dates_that_trail_the_time_are_asked_about_whatever_their_name(days_before):
    frame = with_other_dates(days_before)
    with pytest.raises(rl.InputError, match="--issued stamp if it does, or else --time date"):
        rl.combine(frame, "y")
    plain = rl.combine(frame.drop(columns="stamp"), "y").predictions
    assert np.array_equal(rl.combine(frame, "y", time="date").predictions, plain)
    assert not np.array_equal(rl.combine(frame, "y", issued="stamp").predictions, plain)


@pytest.mark.parametrize("days_before", [0, 1, -3, np.arange(40) + 100])
def test_dates_that_could_hide_no_lead_are_set_aside(days_before):
    frame = with_other_dates(days_before)
    plain = rl.combine(frame.drop(columns="stamp"), "y").predictions
    assert np.array_equal(rl.combine(frame, "y").predictions, plain)
