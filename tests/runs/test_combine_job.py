"""A job of `combine` equals one unbroken run, with series, horizons, blocks and delays."""

import datetime

import numpy as np
import polars as pl
import pytest
from forecast_families import backtest, generate

import regretless as rl
from regretless.files.state import read_state, write_state
from regretless.runs.forecasting import pending

pytestmark = pytest.mark.slow


@pytest.fixture
def night(cli, tmp_path):
    def run(frame, *options):
        frame.write_csv(tmp_path / "in.csv")
        files = "--state", tmp_path / "job.json", "--out", tmp_path / "out.csv"
        return cli("combine", tmp_path / "in.csv", "--actual", "y", *files, "--json", *options).json

    return run


def check(found, folder, frame, keys, **options):
    whole = rl.combine(frame, "y", **options)
    out, expected = pl.read_csv(folder / "out.csv", try_parse_dates=True), whole.to_frame()
    for column in {"prediction", "lower"} & set(expected.columns):
        np.testing.assert_allclose(out.sort(keys)[column], expected.sort(keys)[column], rtol=1e-9)
    figures, unbroken = found["learners"]["auto"], whole.to_dict()
    for name in ("loss", "regret", "bound", "next_weights"):
        assert figures[name] == pytest.approx(unbroken["learners"]["auto"][name]), name
    for name in ("median", "last_outcome"):
        assert found[name] == pytest.approx(unbroken[name]), name


def hide(frame, unknown):
    return frame.with_columns(pl.when(~unknown).then("y"))


@pytest.mark.parametrize("way", ["live", "live window", "backtest", "backtest pieces"])
@pytest.mark.parametrize("more", [False, True])
def test_a_panel(night, tmp_path, way, more):
    frame = backtest(series=5).filter((pl.col("unique_id") > "s000") | (pl.col("cutoff") > 6))
    options, last = {"delay": 1, "correct": True, "interval": 0.8} if more else {}, -1
    flags = ("--delay", 1, "--correct", "--interval", 0.8) if more else ()
    for today in (0, 1, 2, 5, 5, 6, 10, 13, 16):
        tonight = frame.filter(pl.col("cutoff") <= today)
        if way.startswith("live"):
            tonight = hide(tonight, pl.col("ds") > today)
        if way == "live window":
            tonight = tonight.filter(pl.col("ds") >= last)
        if way == "backtest pieces":
            tonight = tonight.filter(pl.col("cutoff") >= last)
        found, last = night(tonight, *flags), today
    check(found, tmp_path, frame, ["unique_id", "cutoff", "ds"], **options)


@pytest.mark.parametrize(("block", "delay"), [(1, 0), (1, 4), (5, 0), (5, 3), (24, 0), ("1d", 2)])
@pytest.mark.parametrize("stores", [1, 3])
def test_rows_cut_anywhere(night, tmp_path, block, delay, stores):
    forecasts, y = generate("sleepers", 0, rows=90 * stores, experts=4)
    hours = [
        datetime.datetime(2024, 5, 1) + datetime.timedelta(hours=n // stores) for n in range(len(y))
    ]
    frame = pl.DataFrame({"time": hours, "store": list("xyz"[:stores]) * 90, "y": y})
    frame, start = frame.hstack(pl.DataFrame(forecasts, list("abcd"), nan_to_null=True)), 0
    for stop in [*np.sort(np.random.default_rng(delay).integers(7, len(y), 6)), len(y)]:
        end = (stop // stores + 1 + delay) * stores  # as far ahead as the known outcomes allow
        tonight = hide(frame[start:end], pl.int_range(pl.len()) >= stop - start)
        found, start = night(tonight, "--block", block, "--delay", delay), max(stop - 1, 0)
    check(found, tmp_path, frame, ["time", "store"], block=block, delay=delay)


def test_an_outage_that_is_filled_in_later_keeps_its_forecasts_and_counts(night, tmp_path):
    forecasts, y = generate("biased", 0, rows=264, experts=3)
    frame = pl.DataFrame(forecasts, list("abc")).with_columns(hour=pl.int_range(264), y=y)
    assert night(hide(frame[:240], pl.col("hour").is_between(100, 171)))["rounds"] == 168
    published = pl.read_csv(tmp_path / "out.csv")["prediction"]
    found = night(frame.with_columns(pl.col("a", "b", "c").round(1)))
    assert found["rounds"] == rl.load(tmp_path / "job.json").rounds == 264
    assert pl.read_csv(tmp_path / "out.csv")["prediction"][:240].equals(published)
    assert found["learners"]["auto"]["regret"] <= found["learners"]["auto"]["bound"]


@pytest.mark.parametrize("grown", [True, False])
def test_weeks_that_start_again_go_on_from_the_last(night, tmp_path, grown):
    forecasts, y = generate("biased", 0, rows=80, experts=3)
    frame = pl.DataFrame({"week": np.arange(80) % 52 + 1, "y": y}).hstack(pl.DataFrame(forecasts))
    night(frame[:52])
    for start, stop in [(52, 60), (60, 80)]:
        flags = [] if grown else ["--new-rows"]
        found = night(frame[0 if grown else start : stop], *flags)
    assert found["learners"]["auto"]["loss"] == pytest.approx(rl.combine(forecasts, y).loss)


def test_a_job_whose_folder_is_moved_still_replaces_the_rows_that_wait(cli, tmp_path):
    frame, folder = backtest(series=2), tmp_path / "here"
    folder.mkdir()
    for tonight in (hide(frame, pl.col("ds") > 9), frame):
        tonight.write_csv(folder / "in.csv")
        files = "--state", folder / "job.json", "--out", folder / "out.csv"
        assert cli("combine", folder / "in.csv", "--actual", "y", *files).status == 0
        folder = folder.rename(f"{folder} moved")
    assert pl.read_csv(folder / "out.csv")["actual"].equals(frame["y"])


def test_the_limit_on_overdue_rows_is_reported(night, monkeypatch):
    monkeypatch.setattr(pending, "_MOST_CELLS", 4 * 10)
    frame = backtest(series=2, cutoffs=40, horizons=1)
    assert "limit of 10 rows" in " ".join(night(hide(frame, pl.col("ds") < 30))["notes"])
    assert night(frame)["rounds"] == 80


def test_the_first_run_over_one_series_gives_that_series_next_weights(night, tmp_path):
    frame = backtest(series=1)
    found = night(frame, "--series", "unique_id")
    check(found, tmp_path, frame, ["cutoff", "ds"], series="unique_id")


@pytest.mark.parametrize(
    ("path", "value", "complaint"),
    [
        (("history", "lead"), "soon", "memory.state.history.lead"),
        (("timing", "delay"), -1, "delay must be a whole number"),
        (("pending", "series_names"), [], "its open rows do not fit"),
        (("pending", "issued"), {}, "its open rows do not fit"),
    ],
)
def test_a_state_whose_parts_do_not_fit_is_refused(night, cli, tmp_path, path, value, complaint):
    night(backtest(series=2))
    content = read_state(state := tmp_path / "job.json")[0]
    content["memory"]["state"][path[0]][path[1]] = value
    write_state(state, content)
    error = cli("combine", tmp_path / "in.csv", "--state", state).err
    assert "does not hold a usable state" in error and complaint in error
