"""A job of `combine` keeps a true record, however its rows and outcomes come."""

import datetime

import numpy as np
import polars as pl
import pytest
from nights import KINDS, MODELS, Job, as_on, day, keys_of, made, table
from polars.testing import assert_frame_equal

import regretless as rl
from regretless.runs.forecasting.combination import Combination
from regretless.runs.run import Comparison

pytestmark = pytest.mark.slow

each_kind = pytest.mark.parametrize("kind", KINDS)
PANELS = [kind for kind in KINDS if KINDS[kind][0][1:]]


@pytest.fixture
def jobs(cli, tmp_path):
    return lambda kind, count=2: [Job(cli, tmp_path / str(n), kind) for n in range(count)]


def rmse(rows):
    return float((rows["prediction"] - rows["actual"]).pow(2).mean()) ** 0.5


def lately(job):
    return job.output().filter(pl.col("ds").is_between(day(20), day(28)))


@each_kind
def test_published_forecasts_stand_and_are_the_ones_scored(jobs, kind):
    frame, rng, (job, _) = table(kind), np.random.default_rng(0), jobs(kind)
    keys, published = keys_of(frame), None
    for today in [*np.sort(rng.choice(range(3, 29), 7)), 40]:
        tonight = as_on(frame, today, ahead=4).sample(fraction=1, shuffle=True, seed=today)
        lost = pl.Series(rng.random(len(tonight)) < 0.2 * (today < 40))
        tonight = tonight.with_columns(pl.when(~lost).then("y"))
        found = job(tonight.with_columns(pl.col(MODELS).round(2 if today > 15 else 15)))
        rows = job.output().drop("actual")
        if published is not None:
            assert_frame_equal(rows.join(published, keys, "semi").sort(keys), published)
        published = rows
    assert found["rounds"] == len(published) == len(frame)
    assert found["learners"]["auto"]["rmse"] == pytest.approx(rmse(job.output()))


@pytest.mark.parametrize("with_outcome", [False, True])
def test_a_row_whose_forecasts_change_is_combined_again(jobs, with_outcome):
    frame, (job, other) = table("one series"), jobs("one series")
    job(as_on(frame, 10, ahead=2))
    changed = frame.with_columns(pl.col(MODELS) + (pl.col("ds") == day(12)) * 3)
    tonight = as_on(changed, 11 + with_outcome)
    assert "1 row with other forecasts" in " ".join(job(tonight)["notes"])
    other(tonight)
    assert_frame_equal(job.output(), other.output())


def test_a_forecast_may_be_withdrawn_until_its_outcome_is_known(jobs):
    frame, (job, _) = table("one series"), jobs("one series")
    job(as_on(frame, 10, ahead=2))
    without = frame.with_columns(pl.when(pl.col("ds") <= day(10)).then("a"))
    job(as_on(without, 11))
    assert (job.output()["weight_a"][-2:] > 0).to_list() == [True, False]


@each_kind
@pytest.mark.parametrize("way", ["nightly file", "grown file", "early"])
def test_outcomes_join_by_key_from_whichever_file(jobs, kind, way):
    frame, (job, together), last = table(kind), jobs(kind), -9
    series = [name for name in ("ds", "store") if name in frame.columns]
    outcomes, sent = frame.select(*series, "y").unique(series, maintain_order=True), frame[:0]
    for today in (3, 4, 9, 9, 10, 29):
        whole = as_on(frame, today)
        new, sent = whole.join(sent, keys_of(frame), "anti") if today > last else whole, whole
        start = last + 1 if way == "nightly file" and today > last else -9
        known = outcomes.filter(pl.col("ds").is_between(day(start), day(today)))
        if way == "early":  # all come on the first night, before their forecasts
            known, whole = (
                (outcomes if last < 0 else outcomes[:1]),
                frame.join(whole, keys_of(frame), "semi"),
            )
        found, expected, last = job(new.drop("y"), outcomes=known), together(whole), today
        assert (found["rounds"], found["new_rounds"]) == (
            expected["rounds"],
            expected["new_rounds"],
        )
    assert_frame_equal(job.output(), together.output())
    for name in ("loss", "regret", "bound", "next_weights"):
        assert found["learners"]["auto"][name] == pytest.approx(expected["learners"]["auto"][name])
    again = job(whole.drop("y"), outcomes=known)
    assert again["rounds"] == found["rounds"] and "revised" not in " ".join(again["notes"])


def test_an_outcome_on_one_row_joins_every_forecast_of_it(jobs):
    frame, (job, together) = table("horizons"), jobs("horizons")
    for today in range(8):
        whole = as_on(frame, today)
        just_known = (pl.col("ds") == day(today)) & (pl.col("cutoff") == day(today - 1))
        job(whole.filter(just_known | (pl.col("cutoff") == day(today))))
        together(whole)
    assert_frame_equal(job.output(), together.output())


@pytest.mark.parametrize("kind", ["one series", "panel"])
def test_a_table_may_have_forecasts_or_outcomes_alone(jobs, kind):
    frame, (job, together) = table(kind), jobs(kind)
    for today in (5, 6, 7):
        tonight = as_on(frame, today)
        job(tonight.filter(ds=day(today + 1)).drop("y") if today > 5 else tonight)
        found = job(frame.filter(pl.col("ds") <= day(today + 1)).drop(MODELS))
        together(as_on(frame, today))
        assert "revised" not in " ".join(found["notes"])
    assert found["rounds"] == together(as_on(frame, 8, ahead=0))["rounds"]
    assert rl.load(job.state).rounds == found["rounds"]
    assert "has the new 'sales'" in job.run(frame.rename({"y": "sales"})).err
    assert_frame_equal(job.output(), together.output())


@each_kind
def test_models_retire_and_join(jobs, kind):
    frame, (job, blanks) = table(kind), jobs(kind)
    frame = frame.with_columns(
        b=pl.when(made(frame) <= day(12 + ("cutoff" not in frame.columns))).then("b"),
        c=pl.when(made(frame) > day(7)).then("c"),
    )
    for today, gone in [(6, ["c"]), (12, []), (13, ["b"]), (20, ["b"]), (29, ["b"])]:
        found = job(as_on(frame, today).drop(gone))
        blanks(as_on(frame, today).drop(*{"c"} & {*gone}))
        assert "revised" not in " ".join(found["notes"])
    assert_frame_equal(job.output(), blanks.output())
    assert found["learners"]["auto"]["next_weights"]["b"] == 0
    revised = as_on(frame, 29).drop("b").with_columns(pl.col("a") + (pl.col("ds") == day(3)))
    assert "since revised" in " ".join(job(revised)["notes"])


@pytest.mark.parametrize("kind", PANELS)
@pytest.mark.parametrize(("lag", "apart"), [(2, False), (9, True)])
def test_a_series_that_runs_behind_gets_what_has_been_learnt(jobs, kind, lag, apart):
    frame, (job, prompt) = table(kind, 40, bias=5), jobs(kind)
    first, second = frame.partition_by("store")
    for today in (14, 18, 20, 21, 24, 27, 30, 39):
        parts = as_on(first, today), as_on(second, today - lag)
        for part in parts if apart else [pl.concat(parts)]:
            job(part)
    prompt(frame)
    late, clean = (lately(each).filter(store="02") for each in (job, prompt))
    assert len(late) == len(clean) and rmse(late) < 1.1 * rmse(clean)


@each_kind
@pytest.mark.parametrize(
    ("night", "known", "stays"), [(5, True, False), (5, False, True), (9, True, True)]
)
def test_a_row_dated_far_ahead_holds_back_no_other(jobs, kind, night, known, stays):
    frame, (job, clean) = table(kind, bias=5), jobs(kind)
    stray = frame.filter(made(frame) == day(night))[:1].with_columns(
        pl.col("^(ds|cutoff)$") + datetime.timedelta(6575), pl.when(known).then(pl.col("y") + 0.1)
    )
    for today in (5, 9, 17, 18, 23, 29):
        strays = stray[: today == night or (stays and today > night)]
        found = job(pl.concat([as_on(frame, today), strays]))
    expected = clean(as_on(frame, today))
    assert rmse(lately(job)) == pytest.approx(rmse(lately(clean)), rel=0.1)
    assert found["rounds"] == expected["rounds"] + known
    upcoming, usual = (each["learners"]["auto"]["next_predictions"] for each in (found, expected))
    assert upcoming[: len(usual)] == pytest.approx(usual, abs=0.5) and "late" not in str(
        found["notes"]
    )


def test_a_late_series_may_repeat_anothers_numbers_but_not_take_its_place(jobs):
    frame, (job, _) = table("one series"), jobs("one series")
    early, late = (frame.with_columns(store=pl.lit(name)) for name in ("early", "late"))
    job(pl.concat([early[:10], late[:8]]))
    assert job(pl.concat([early[10], late[8]]))["rounds"] == 20
    assert job(late[9])["rounds"] == 21
    assert "other keys" in job.run(early[:11].with_columns(store=pl.lit("first"))).err


def test_a_mistyped_issue_time_may_be_corrected(jobs):
    frame, (job, _) = table("horizons"), jobs("horizons")
    typo = pl.when(pl.int_range(pl.len()) == 3).then(day(7000)).otherwise("cutoff")
    job(as_on(frame, 8).with_columns(cutoff=typo))
    assert job(as_on(frame, 9))["rounds"] == as_on(frame, 9)["y"].count() + 1


def test_blocks_keep_their_count_after_a_mistyped_date(jobs):
    frame, (job, _) = table("blocks"), jobs("blocks")
    typo = pl.when(pl.col("ds") == day(7)).then(day(7000)).otherwise("ds")
    job(as_on(frame, 7, ahead=0).with_columns(ds=typo), "--learner", "ridge")
    for today in (10, 14, 29):
        job(as_on(frame, today, ahead=0))
    weights = job.output().filter(store="01")["weight_a"][9:30].to_numpy().reshape(-1, 3)
    assert not np.ptp(weights, axis=1).any() and len(np.unique(weights)) > 1


@each_kind
def test_no_forecast_uses_an_outcome_of_its_own_round_or_later(jobs, kind):
    """A series is filled in late, with its outcomes, and in one job those from day 9 differ."""
    frame, both = table(kind), jobs(kind)
    late = pl.col("store") == "02" if kind in PANELS else made(frame) > day(4)
    for job, shift in zip(both, (0, 50), strict=True):
        job(as_on(frame, 20).filter(~late))
        job(as_on(frame, 20).with_columns(pl.col("y") + shift * (late & (pl.col("ds") >= day(9)))))
    last = day(9 - ("cutoff" in frame.columns))
    same, other = (job.output().drop("actual") for job in both)
    assert_frame_equal(same.filter(made(frame) <= last), other.filter(made(frame) <= last))
    assert not same.equals(other)


@pytest.fixture
def drawn(monkeypatch):
    """The charts of each report, in place of its page."""
    found = []
    for kind in Combination, Comparison:
        monkeypatch.setattr(kind, "report", lambda self, path: found.append(self.charts()))
    return found


@each_kind
def test_the_report_shows_the_days_of_all_runs(jobs, drawn, kind):
    frame, (job, once) = table(kind), jobs(kind)
    for today in (4, 5, 12, 29, 29):
        job(
            as_on(frame, today).filter(pl.col("ds") > day(today - 18)), "--report", job.folder / "r"
        )
    once(as_on(frame, 29), "--report", once.folder / "r")
    ours, theirs = ({chart.title.split()[0]: chart for chart in found} for found in drawn[-2:])
    for title in "Regret", "Forecasts":
        assert np.isin(theirs[title].series[0].x, ours[title].series[0].x).all()
    assert ours["Regret"].series[0].y[-1] == pytest.approx(theirs["Regret"].series[0].y[-1])
    assert np.isin(theirs["Weights"].rounds, ours["Weights"].rounds).all()
    assert len(ours["Forecasts"].bands) == len(theirs["Forecasts"].bands)


def test_a_mistyped_year_does_not_stretch_later_reports(jobs, drawn):
    frame, (job, _) = table("one series"), jobs("one series")
    job(pl.concat([frame[:9], frame[9].with_columns(ds=day(7000))]))
    job(frame, "--report", job.folder / "r")
    forecasts, weights, *regrets = drawn[-1]
    for x in forecasts.series[0].x, weights.rounds, regrets[0].series[0].x:
        assert (x[0], x[-1]) == (np.datetime64(day(0)), np.datetime64(day(29)))


def test_a_replay_reports_all_runs_from_a_state_of_bounded_size(cli, tmp_path, drawn):
    losses = pl.DataFrame(np.random.default_rng(0).random((3000, 2)), ["a", "b"])
    files = "--state", tmp_path / "job.json", "--report", tmp_path / "page.html"
    for stop in range(150, 3001, 150):
        losses[:stop].write_csv(tmp_path / "in.csv")
        assert cli("replay", tmp_path / "in.csv", "--learner", "hedge", *files).status == 0
    rounds = drawn[-1][0].series[0].x
    assert (rounds[0], rounds[-1]) == (1, 3000) and len(rounds) < 600 and np.diff(rounds).max() < 40
