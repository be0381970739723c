"""Jobs with `--state`: however a table is cut into runs, each of its rows counts once."""

import datetime
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import regretless as rl
from regretless.runs.nightly import bookmark

CASES = Path(__file__).parents[1] / "cases"
DAY = datetime.datetime(2024, 1, 20)
COMMANDS = {"replay": ("--learner", "hedge"), "combine": ("--actual", "y", "--learner", "boa")}
each_command = pytest.mark.parametrize("command", COMMANDS)


def days(t, form="%F", step=1):
    return (DAY + datetime.timedelta(t * step)).strftime(form)


KEYS = {
    "counter": lambda t: {"round": t + 1},
    "iso": lambda t: {"when": days(t)},
    "month first": lambda t: {"date": days(t, "%m/%d/%Y")},
    "date and hour": lambda t: {"hour": t % 24 + 1, "date": days(t // 24, "%d.%m.%Y")},
    "series": lambda t: {"ds": days(t // 3), "branch": "xyz"[t % 3]},
}


def table(rows=60, keys=KEYS["iso"], seed=0):
    numbers = pl.DataFrame(np.random.default_rng(seed).random((rows, 3)), ["y", "a", "b"])
    return pl.DataFrame([*map(keys, range(rows))]).hstack(numbers) if keys else numbers


def blank(frame, rows, column="y"):
    return frame.with_columns(pl.when(~pl.int_range(pl.len()).is_in([*rows])).then(column))


@pytest.fixture
def job(cli, tmp_path):
    def night(command, frame, *more):
        path = frame if isinstance(frame, Path) else tmp_path / "in.csv"
        if path is not frame:
            path.write_text(frame if isinstance(frame, str) else frame.write_csv())
        return cli(command, path, *COMMANDS[command], "--state", night.state, "--json", *more)

    night.state, night.out = tmp_path / "job.json", tmp_path / "out.csv"
    return night


def notes(outcome):
    return " ".join(outcome.json["notes"])


def total_of_a(command, found):
    if command == "replay":
        return found["best_loss"]
    return found["forecasts"]["a"]["mae"] * found["rounds"]


@each_command
@pytest.mark.parametrize("keys", KEYS)
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.slow
def test_any_way_of_cutting_a_table_counts_each_row_once(job, command, keys, seed):
    rng, whole = np.random.default_rng(seed), table(keys=KEYS[keys], seed=seed)
    late = rng.choice(50, 8, replace=False) if command == "combine" else []
    reached = 0
    for stop in [*np.sort(rng.choice(range(4, 60), 5, replace=False)), 60]:
        start = rng.choice([0, max(0, reached - 5), reached])  # grown, sliding, or new rows only
        tonight = blank(whole, late)[start:stop].sample(fraction=1, shuffle=True, seed=seed)
        for _ in range(rng.integers(1, 3)):
            found = job(command, tonight.select(rng.permutation(whole.columns)), "--out", job.out)
            assert found.json["rounds"] == stop - np.count_nonzero(np.less(late, stop))
        reached = stop
    found = job(command, whole, "--out", job.out).json
    expected = min(whole[name].sum() for name in "yab")
    if command == "combine":
        expected = (whole["a"] - whole["y"]).abs().sum()
    assert found["rounds"] == len(pl.read_csv(job.out)) == 60
    assert total_of_a(command, found) == pytest.approx(expected)


@pytest.mark.parametrize("keys", [*KEYS, None])
def test_a_grown_file_gives_the_figures_of_one_run(job, cli, tmp_path, keys):
    whole = table(keys=KEYS.get(keys))
    for stop in (21, 21, 24, 60):
        found = job("replay", whole[:stop], "--out", job.out).json
    once = tmp_path / "once.csv"
    unbroken = cli("replay", tmp_path / "in.csv", *COMMANDS["replay"], "--json", "--out", once)
    assert found["learners"] == unbroken.json["learners"]
    assert job.out.read_text() == once.read_text()


@each_command
def test_revised_rows_are_reported_and_not_counted_again(job, command):
    whole = table()
    job(command, whole[:40])
    revised = whole.with_columns(
        a=pl.when(pl.int_range(60).is_in([7, 39])).then(0.5).otherwise("a")
    )
    found = job(command, revised)
    assert found.json["rounds"] == 60
    assert "2 counted rows since revised" in notes(found) and "row 8 (line 9)" in notes(found)


def test_stacked_series_gain_their_new_rows(job):
    for night, rounds in [("stacked-night1.csv", 8), ("stacked-night2.csv", 10)]:
        assert job("combine", CASES / night).json["rounds"] == rounds


def test_a_second_series_may_join(job):
    whole = table(keys=KEYS["series"])
    job("combine", whole.filter(branch="x")[:5])
    assert job("combine", whole).json["rounds"] == 60


def test_a_file_that_starts_in_the_repeated_hour_must_say_what_it_is(job):
    job("combine", CASES / "clock-change-run1.csv")
    second = CASES / "clock-change-run2.csv"
    assert "repeated hour" in job("combine", second).err
    assert job("combine", second, "--new-rows").json["rounds"] == 10
    both = pl.concat(pl.read_csv(CASES / f"clock-change-run{n}.csv") for n in (1, 2))
    for again in (second, both):
        assert "revised" not in notes(found := job("combine", again))
        assert found.json["rounds"] == 10


@pytest.mark.parametrize("first", [0, 12])
def test_a_job_remembers_how_its_dates_are_written(job, first):
    whole = table(keys=KEYS["month first"])
    for start in range(first, first + 20, 2):
        window = whole[start : start + 7]
        provisional = window.with_columns(y=pl.col("y") + (pl.int_range(7) == 6))
        assert job("combine", provisional).json["rounds"] == start - first + 7


def test_a_first_file_that_leaves_its_dates_open(job):
    assert "--dates" in job("replay", "date,a,b\n02/01/2024,.1,.2").err
    job("replay", "date,a,b\n01/01/2024,.1,.2\n01/02/2024,.1,.3")
    assert "--dates day-first" in job("replay", "date,a,b\n15/03/2024,.1,.2").err


@each_command
def test_an_undated_file_must_extend_the_last_or_be_declared_new(job, command):
    whole = table(keys=None)
    assert job(command, whole[:20]).json["rounds"] == 20
    assert job(command, whole[:30]).json["rounds"] == 30
    before = job.state.read_bytes()
    for other in (whole.select(pl.all().round(3)), whole[30:], whole[5:40], whole[:25]):
        assert "--new-rows" in job(command, other).err and job.state.read_bytes() == before
    assert job(command, whole[30:50], "--new-rows").json["rounds"] == 50
    assert job(command, whole[30:]).json["rounds"] == 60


def test_undated_rows_near_a_billion_are_told_apart(job):
    whole = table(keys=None) + 10**9
    job("combine", whole[:20])
    assert "--new-rows" in job("combine", whole[20:40]).err
    assert job("combine", whole).json["rounds"] == 60


@pytest.mark.parametrize(
    ("first", "second", "rounds"),
    [
        ("time,a,b\n22:00,.25,.5\n23:00,.75,.1", "time,a,b\n00:00,.3,.6\n01:00,.2,.9", 4),
        ("date,a,b\n2024-01-09,.25,.5\n2042-01-10,.75,.1", "date,a,b\n2024-01-11,.3,.6", 3),
        ("week,a,b\n51,.2,.5\n52,.7,.1", "week,a,b\n51,.2,.5\n52,.7,.1\n1,.3,.6\n2,0,1", 4),
        ("time,a,b\n1,.2,.5\n2,.7,.1", "time,a,b\n2,.7,.1\n2.5,.3,.6", 3),
        ("ds,a,b\n2024-01-09,0,1", "ds,a,b\n2024-01-09,0,1\n2024-01-09,0,1", 2),
        ("round,a,b\n1,0,1\n2,1,0\n3,0,0", "round,a,b\n1,1,1\n2,1,1\n3,1,0", None),
        ("ds,a,b\n2024-01-09,0,1\n2024-01-09,1,1", "ds,a,b\n2024-01-09,.5,1", None),
        ("ds,a,b\n2024-01-09,0,1", "a,b\n0,1\n1,0", None),
    ],
)
def test_rows_are_counted_or_refused_and_never_dropped(job, first, second, rounds):
    job("replay", first)
    found = job("replay", second)
    assert "--new-rows" in found.err if rounds is None else found.json["rounds"] == rounds


@pytest.mark.parametrize("decimals", [17, 2])
def test_an_outage_is_counted_once_it_is_filled_in(job, decimals):
    whole = table(264, lambda t: {"time": days(t, "%F %R", 1 / 24)})
    assert job("combine", blank(whole[:240], range(100, 172))).json["rounds"] == 168
    again = whole.with_columns(pl.col("a", "b").round(decimals))
    assert job("combine", again).json["rounds"] == 264


def test_the_limit_of_the_record_is_reported_and_bounds_the_state(job, monkeypatch):
    monkeypatch.setattr(bookmark, "MOST_ROWS", 100)
    whole = table(2000)
    assert "limit of 100 remembered rows" in notes(job("replay", whole[:500]))
    size = job.state.stat().st_size
    found = job("replay", whole)
    assert found.json["rounds"] == 2000 and "400 rows older" in notes(found)
    assert job.state.stat().st_size < 1.1 * size


@each_command
def test_a_retry_leaves_the_output_in_place(job, command):
    whole = blank(table(), [58, 59] if command == "combine" else [])
    job(command, whole[:30], "--out", job.out)
    first, saved = job.out.read_text(), job.state.read_bytes()
    job(command, whole, "--out", job.out)
    second = job.out.read_text()
    assert second.startswith(first) and second.count("\n") == 61
    for crashed in (False, True):
        if crashed:  # after writing its output, and before saving its state
            job.state.write_bytes(saved)
        assert job(command, whole, "--out", job.out).status == 0
        assert job.out.read_text() == second


def test_a_long_table_as_a_job(job):
    long = table().unpivot(index="when", variable_name="metric")
    job("replay", long.filter(pl.col("when") < "2024-02"))
    found = job("replay", long).json
    assert (found["rounds"], found["columns"]) == (60, ["a", "b", "y"])


def test_a_refused_night_leaves_the_state_alone(job):
    whole = table()
    job("replay", whole[:40], "--range", 0, 1)
    before = job.state.read_bytes()
    for frame, options, message in [
        (blank(whole, [50], "a").fill_null(9), [], "row 51"),
        (whole.drop("b"), [], "'b'"),
        (whole, ["--range", 0, 2], "another --range"),
    ]:
        assert message in job("replay", frame, *options).err
        assert job.state.read_bytes() == before


def test_jobs_at_once_lose_no_update(cli, tmp_path):
    state, line = tmp_path / "state.json", [sys.executable, "-m", "regretless", "replay"]
    files = [tmp_path / f"{i}.csv" for i in range(3)]
    for i, path in enumerate(files):
        table()[20 * i : 20 * i + 20].write_csv(path)
    cli("replay", files[0])
    jobs = [
        subprocess.Popen([*line, f, "--state", state], stdout=subprocess.DEVNULL) for f in files
    ]
    assert [job.wait() for job in jobs] == [0] * 3
    assert rl.load(state).rounds == 60


def test_a_bookmark_of_version_1_holds_for_every_later_file(cli, tmp_path):
    kept = CASES.parent / "saved" / "version-1" / "jobs" / "combine.json"
    (state := tmp_path / "job.json").write_bytes(kept.read_bytes())  # days 1 to 14, but for day 8
    whole = pl.DataFrame(np.random.default_rng(0).random((25, 4)).round(3), ["a", "b", "c", "y"])
    whole = whole.with_columns(date=pl.Series([f"2024-01-{day:02}" for day in range(1, 26)]))
    for tonight, rounds in [(whole[12:20], 19), (whole, 25), (whole, 25)]:
        tonight.write_csv(path := tmp_path / "in.csv")
        assert cli("combine", path, "--state", state, "--json").json["rounds"] == rounds


def test_a_status_that_changes_is_no_key(job):
    whole = table().rename({"when": "date"}).with_columns(updated=pl.lit("2024-06-01"))
    job("replay", whole.insert_column(0, pl.Series("status", ["provisional"] * 60))[:30])
    final = whole.with_columns(status=pl.lit("final"), updated=pl.lit("2024-06-02"))
    assert job("replay", final).json["rounds"] == 60


@each_command
def test_a_job_remembers_how_to_read_its_files(job, command):
    rows = "date\ty\ta\tb\n2024-01-0{}\t1.500\t1.200\t2.300\n"
    more = ("--range", 0, 5000) * (command == "replay")
    first = job(command, rows.format(1), "--decimal", "comma", *more)
    second = job(command, rows.format(2))
    assert total_of_a(command, second.json) == 2 * total_of_a(command, first.json) > 100


@each_command
def test_a_job_remembers_a_counter_that_a_short_file_would_not_show(job, command):
    whole = table(12, lambda t: {"game": t + 1})
    job(command, whole[:9])
    assert [job(command, whole[a:b]).json["rounds"] for a, b in ((8, 11), (11, 12))] == [11, 12]


def test_series_that_share_no_time_are_not_one_choice(job):
    rows = pl.DataFrame({"host": ["a", "b"] * 3, "ms": np.arange(6) / 7})
    assert "--series host" in job("replay", rows).err
    assert job("replay", rows, "--columns", "ms").json["rounds"] == 6


def test_a_long_job_never_takes_another_column(job):
    rows = "date,host,errors,ms\n2024-01-0{0},a,0.9,0.1\n2024-01-0{0},b,0.8,0.2\n"
    job("replay", rows.format(1), "--columns", "ms")
    assert job("replay", rows.format(2)).json["best_loss"] == pytest.approx(0.2)
    job.state.unlink()
    job("replay", "date,host,ms\n2024-01-01,a,0.1\n2024-01-01,b,0.2\n")
    assert "name that one with --columns" in job("replay", rows.format(2)).err
