"""The figures that a combination's summary opens with, and its test of luck."""

import numpy as np
import polars as pl
import pytest

import regretless as rl
from regretless.runs.forecasting.significance import diebold_mariano
from regretless.runs.forecasting.timeline import Timeline

#: The errors are 1, 1, 1 and -2, 4, 4. The outcomes change by 1, 3 and by 10, 10. "c" is constant.
PANEL = pl.DataFrame(
    {
        "unique_id": [*"aaabbbccc"],
        "ds": [1, 2, 3] * 3,
        "y": [1.0, 2, 5, 10, 20, 10, 7, 7, 7],
        "one": [1.5, 2.5, 5.5, 7.5, 23.5, 13.5, 6.5, 6.5, 6.5],
        "two": [2.5, 3.5, 6.5, 8.5, 24.5, 14.5, 7.5, 7.5, 7.5],
    }
)


def test_bias_scaled_errors_and_width():
    mix = rl.combine(PANEL.reverse(), "y", "mean", "absolute", interval=0.8)
    assert mix.bias == pytest.approx(1)
    assert mix.mase == pytest.approx((1 / 2 + 1 / 3) / 2)
    assert mix.rmsse == pytest.approx((np.sqrt(1 / 5) + np.sqrt(12 / 100)) / 2)
    assert mix.widths == {0.8: pytest.approx(np.mean(mix.upper - mix.lower))}
    opening = " ".join(mix.summary().conclusions[1:4])
    for words in ("The MAE of mean was", "1 too high", "The MASE was 0.417", " wide."):
        assert words in opening
    assert mix.charts()[0].title.startswith("Forecasts and outcomes")


def test_the_chart_shows_further_horizons_only_where_they_are_still_ahead():
    cutoffs, ahead = np.mgrid[:5, 1:4].reshape(2, -1)
    keys = {"unique_id": 0, "ds": cutoffs + ahead, "cutoff": cutoffs}
    frame = pl.DataFrame(keys | {"y": 1.0, "one": ahead - 0.5, "two": ahead + 0.5})
    chart = rl.combine(frame, "y", "mean").charts()[0]
    assert chart.title.endswith("horizon 1") and [*chart.series[0].y] == [1] * 5
    frame = frame.with_columns(pl.when(pl.col("ds") <= 4).then("y"))
    chart = rl.combine(frame, "y", "mean").charts()[0]
    assert chart.title.endswith("horizon 1, then the forecast ahead")
    assert [*chart.series[0].y] == [1] * 5 + [2, 3]


def test_a_job_keeps_the_bias_and_the_width_over_its_runs(cli, tmp_path):
    command = "combine", tmp_path / "in.csv", "--actual", "y", "--interval", 0.8, "--json"
    for last in (2, 3):
        PANEL.filter(pl.col("ds") <= last).write_csv(tmp_path / "in.csv")
        found = cli(*command, "--state", tmp_path / "job.json").json["learners"]["auto"]
    whole = cli(*command).json["learners"]["auto"]
    assert found["bias"] == pytest.approx(whole["bias"])
    assert found["widths"] == pytest.approx(whole["widths"])


@pytest.mark.parametrize(
    ("memory", "delay", "helps"), [(0.6, 0, True), (0.6, 9, False), (0, 0, False)]
)
def test_it_advises_a_correction_where_one_helps(memory, delay, helps):
    rng = np.random.default_rng(0)
    truth, errors = rng.normal(0, 30, 600), rng.normal(size=600)
    for t in range(1, 600):
        errors[t] += memory * errors[t - 1]
    given = truth[:, None] + rng.normal(0, 0.2, (600, 2)), truth + errors
    mix, corrected = (rl.combine(*given, delay=delay, correct=c) for c in (False, True))
    assert ("errors persist" in str(mix)) == (corrected.rmse < 0.97 * mix.rmse) == helps
    assert "correct=True" not in str(corrected)


@pytest.mark.parametrize(("steps", "rounds"), [(1, 8), (3, 9), (3, 18), (4, 30), (6, 40)])
def test_the_test_of_luck_keeps_its_level_on_short_tables(steps, rounds):
    rng, at = np.random.default_rng(0), np.arange(rounds)
    line, rejected = Timeline(at, at, at + steps, at, None), 0
    for shocks in rng.normal(size=(1500, 2, rounds + steps - 1)):
        one, other = (np.abs(np.convolve(own, np.ones(steps), "valid")) for own in shocks)
        rejected += diebold_mariano(line, one - other) < 0.05
    assert 0.02 < rejected / 1500 <= 0.07


def test_a_loss_is_never_called_a_gain():
    for rows in (3, 30):
        mix = rl.combine(
            np.tile([1.0, 3.0], (rows, 1)), np.full(rows, 2.0), "mlpoly", prior=[0.9, 0.1]
        )
        assert mix.loss >= mix.average.loss and "gain" not in str(mix).replace("against", "")
