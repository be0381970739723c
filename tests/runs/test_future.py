"""`predict` gives what one more cutoff would, and changes nothing."""

import datetime
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

import regretless as rl
from regretless.shell.saving import describe

MODELS = ["ets", "gbm", "naive"]


def tables(stores=("b", "a", "c"), cutoffs=12, seed=0):
    """A backtest of three months ahead whose series end apart, and the forecasts that follow it."""
    rng, rows = np.random.default_rng(seed), []
    for n, store in enumerate(stores):
        y = 10**n * (20 + rng.normal(size=cutoffs + 9).cumsum())
        for cutoff in (*range(cutoffs - n), cutoffs - n + 2):
            for time in range(cutoff + 1, cutoff + 4):
                noise = 10**n * (time - cutoff) * rng.normal([1, 0, 0], [1, 0.5, 2])
                keys = store, month(time), month(cutoff), cutoff > cutoffs - n
                rows.append((*keys, y[time], *(y[time] + noise)))
    columns = ["unique_id", "ds", "cutoff", "last", "y", *MODELS]
    frame = pl.DataFrame(rows, columns, orient="row")
    half = (pl.col("ets") - pl.col("naive")).abs() + 1
    frame = frame.with_columns(
        **{"ets-lo-80": pl.col("ets") - half, "ets-hi-80": pl.col("ets") + half}
    )
    return frame.filter(~pl.col("last")).drop("last"), frame.filter("last").drop("last", "y")


def month(number):
    return datetime.date(2020 + number // 12, number % 12 + 1, 1)


def same(found, expected, rows=slice(None)):
    for name in ("predictions", "lower", "upper", "weights"):
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name)[rows], rtol=1e-9)


@pytest.mark.parametrize("options", [{}, {"correct": True}, {"learner": "mlpoly"}], ids=str)
def test_it_equals_one_more_cutoff_and_changes_nothing(options):
    backtest, future = tables(stores="a")
    mix = rl.combine(backtest, "y", interval=0.9, **options)
    before = json.dumps(describe(mix.combiner))
    whole = rl.combine(pl.concat([backtest, future], how="diagonal"), "y", interval=0.9, **options)
    same(mix.predict(future), whole, slice(-3, None))
    same(mix.predict(future.drop("cutoff")), whole, slice(-3, None))
    mix.predict(future.with_columns(unique_id=pl.lit("new")))
    assert json.dumps(describe(mix.combiner)) == before


def test_rows_models_and_series_are_matched_by_name():
    backtest, future = tables()
    mix = rl.combine(backtest, "y", interval=0.8)
    expected, rows = mix.predict(future), np.array([7, 2, 4, 8])  # each series' later horizons
    shuffled = future[rows].drop("cutoff").select(pl.all().name.to_uppercase())
    same(mix.predict(shuffled[:, ::-1]), expected, rows)
    same(
        mix.predict(
            pd.DataFrame(future.drop("cutoff").to_dict(as_series=False)).set_index("unique_id")
        ),
        expected,
    )
    frame = mix.predict(future[rows].drop("cutoff")).to_frame()
    assert frame.columns[:5] == ["unique_id", "ds", "prediction", "lower", "upper"]
    assert frame.select("unique_id", "ds").equals(future[rows].select("unique_id", "ds"))


def test_forecasts_from_later_data_start_at_the_first_horizon():
    backtest, future = tables()
    mix = rl.combine(backtest, "y", interval=0.8)
    later = future.drop("cutoff").with_columns(pl.col("ds").dt.offset_by("1y"))
    same(mix.predict(later), mix.predict(future))


def test_a_new_series_starts_from_the_pool_and_a_new_model_is_noted():
    backtest, future = tables()
    new = future.head(3).drop("cutoff").with_columns(unique_id=pl.lit("z"), tree=1.5)
    found = rl.combine(backtest, "y", interval=0.8).predict(new)
    assert found.weights.sum(axis=0).argmax() == MODELS.index("gbm")
    assert (found.lower < found.predictions).all() and "'z'" in str(found) and "tree" in str(found)


def test_single_forecasts_and_quantiles():
    def long(frame):
        keys = [name for name in ("unique_id", "ds", "cutoff", "y") if name in frame]
        frame = frame.unpivot(MODELS, index=keys, variable_name="model")
        shifts = pl.DataFrame({"quantile": [0.9, 0.1, 0.5], "shift": [0.1, -0.1, 0]})
        frame = frame.join(shifts, how="cross")
        return frame.with_columns(pl.col("value") + pl.col("shift")).drop("shift")

    backtest, future = map(long, tables(stores="a"))
    future = future.filter(pl.col("model") != "ets")
    found = rl.combine(backtest, "y").predict(future.drop("cutoff"))
    whole = rl.combine(pl.concat([backtest, future], how="diagonal"), "y")
    np.testing.assert_allclose(found.predictions, whole.predictions[-9:])
    assert (np.diff(found.predictions.reshape(3, 3)) >= 0).all()


@pytest.mark.parametrize("block", [1, 4, "1d"])
def test_one_series_in_blocks_or_as_an_array(block):
    rng = np.random.default_rng(0)
    y = rng.normal(size=204)
    values = y[:, None] + rng.normal(size=(204, 2)) * np.tile([[1, 3], [3, 1]], (102, 1))
    times = np.datetime64("2024-01-01T00", "us") + np.arange(204) * np.timedelta64(6, "h")
    frame = pl.DataFrame({"time": times, "a": values[:, 0], "b": values[:, 1], "y": y})
    hidden = frame.with_columns(pl.when(pl.int_range(204) < 200).then("y"))
    mix, whole = (rl.combine(f, "y", block=block, interval=0.9) for f in (frame[:200], hidden))
    same(mix.predict(frame[200:]), whole, slice(200, None))
    same(mix.predict(values[200:]), whole, slice(200, None))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda f: f.drop("gbm"), "no column 'gbm'"),
        (lambda f: f.drop("unique_id"), "unique_id"),
        (lambda f: f.drop("cutoff").with_columns(ds=pl.int_range(9)), "had dates"),
        (lambda f: f.select(MODELS).to_numpy(), "give a table with the columns"),
        (lambda f: f.head(0), "no rows"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(change, words):
    backtest, future = tables()
    with pytest.raises(rl.InputError, match=words):
        rl.combine(backtest, "y").predict(change(future))


@pytest.mark.parametrize("nights", [0, 1, 2])
def test_the_command_writes_the_future(cli, tmp_path, nights):
    backtest, future = tables()
    backtest.write_csv(tmp_path / "backtest.csv")
    future.drop("cutoff").write_csv(tmp_path / "future.csv")
    command = ["combine", tmp_path / "backtest.csv", "--actual", "y", "--interval", 0.9]
    command += ["--future", tmp_path / "future.csv", "--out", tmp_path / "out.csv"]
    command += ["--state", tmp_path / "job.json"] * bool(nights)
    if nights == 2:
        assert "Forecasts of the future" in cli(*command).out
    found, expected = cli(*command, "--json").json, rl.combine(backtest, "y", interval=0.9)
    assert found["future"]["upper"] == pytest.approx(expected.predict(future).upper)
    assert pl.read_csv(tmp_path / "out.csv")["upper"].to_list() == found["future"]["upper"]


def test_the_future_does_not_replace_the_rows_that_a_job_has_gathered(cli, tmp_path):
    backtest, future = tables()
    backtest.write_csv(tmp_path / "backtest.csv")
    future.write_csv(tmp_path / "future.csv")
    command = ["combine", tmp_path / "backtest.csv", "--actual", "y", "--state", tmp_path / "job"]
    cli(*command, "--out", tmp_path / "all.csv")
    command += ["--future", tmp_path / "future.csv", "--out"]
    assert "another name" in cli(*command, tmp_path / "all.csv").err
    assert len(pl.read_csv(tmp_path / "all.csv")) == len(backtest)
    for _ in range(2):
        assert not cli(*command, tmp_path / "next.csv").err
    assert len(pl.read_csv(tmp_path / "next.csv")) == len(future)


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%Y"])
def test_keys_may_be_spelt_otherwise_than_in_the_backtest(spelling):
    backtest, future = tables(stores=("01", "02"))
    mix, future = rl.combine(backtest, "y", interval=0.9), future.drop("cutoff")
    respelt = future.with_columns(pl.col("ds").dt.strftime(spelling), pl.col("unique_id").cast(int))
    same(mix.predict(respelt), mix.predict(future))


@pytest.mark.parametrize("kind", [dict, pd.Series])
def test_one_labelled_row(kind):
    mix = rl.combine(tables()[0].select("y", *MODELS), "y")
    found = mix.predict(kind({"naive": 3.0, "ets": 1.0, "gbm": 2.0}))
    assert found.predictions == mix.predict([[1.0, 2.0, 3.0]]).predictions
    assert isinstance(mix.notes, tuple)


def ahead(cutoffs, horizons, walk, seed):
    """Three models forecast 200 series by their last known level, with a little noise."""
    rng, (at, cutoff, step) = np.random.default_rng(seed), np.indices((200, cutoffs, horizons))
    y = rng.normal(size=(200, cutoffs + horizons))
    y, level = (y.cumsum(axis=1), y.cumsum(axis=1)) if walk else (y, 0 * y)
    models = {name: level[at, cutoff] + rng.normal(0, 0.1, at.shape) for name in MODELS}
    keys = {"unique_id": at, "ds": cutoff + step + 1, "cutoff": cutoff}
    columns = keys | models | {"y": y[at, cutoff + step + 1]}
    return pl.DataFrame({name: own.ravel() for name, own in columns.items()})


@pytest.mark.parametrize(("known", "walk"), [(1, True), (3, True), (3, False)])
def test_intervals_beyond_the_backtests_horizons_grow_as_its_errors_did(known, walk):
    table, step = ahead(30, 24, walk, seed=known), pl.col("ds") - pl.col("cutoff")
    backtest, future = table.filter(step <= known, pl.col("ds") <= 29), table.filter(cutoff=29)
    mix = rl.combine(backtest, "y", interval=0.9)
    found, far = mix.predict(future.drop("y", "cutoff")), (future["ds"] > 29 + 12).to_numpy()
    y = future["y"].to_numpy()
    assert 0.85 < np.mean(((found.lower <= y) & (y <= found.upper))[far]) < 0.96
    assert f"learnt from is {known}" in str(found)
    same(mix.predict(future.drop("y").reverse()), found, slice(None, None, -1))


def test_horizons_that_have_no_outcome_yet_get_wider_intervals_in_one_table_too():
    table, step = ahead(30, 12, True, seed=0), pl.col("ds") - pl.col("cutoff")
    table = table.filter((step <= 2) | (pl.col("cutoff") == 29))
    mix, far = rl.combine(table, "y", interval=0.9), table.select(step > 6).to_numpy().ravel()
    y = table["y"].to_numpy()
    assert 0.85 < np.mean(((mix.lower <= y) & (y <= mix.upper))[far]) < 0.96
