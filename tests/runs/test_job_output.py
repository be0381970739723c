"""A job's `--out` loses no row and doubles none, whatever is done to it between runs."""

import numpy as np
import polars as pl
import pytest
from nights import Job, as_on, day, table
from polars.testing import assert_frame_equal

pytestmark = pytest.mark.slow


def as_a_spreadsheet_saves(path, dates, separator=","):
    """Dates are spelt in the local way, codes become numbers, and digits are dropped."""
    frame = pl.read_csv(path, try_parse_dates=True).with_columns(pl.col(pl.Float64).round(9))
    text = frame.write_csv(separator=separator, date_format=dates, decimal_comma=separator == ";")
    path.write_text(text.replace("\n", "\r\n") + separator * (frame.width - 1), "utf-8-sig")


def shuffle(path):
    frame = pl.read_csv(path, infer_schema=False).sample(fraction=1, shuffle=True, seed=0)
    frame.select(frame.columns[::-1]).write_csv(path)


def with_days_as_numbers(path):
    frame = pl.read_csv(path, try_parse_dates=True)
    text = frame.with_columns(pl.col(pl.Date).cast(pl.Int32) + 25569).write_csv()
    path.write_text(f"{text}  \n".replace("\n", "\r"))


EDITS = {
    "serial dates": with_days_as_numbers,
    "sorted": shuffle,
    "month first": lambda path: as_a_spreadsheet_saves(path, "%-m/%-d/%Y"),
    "day first": lambda path: as_a_spreadsheet_saves(path, "%d/%m/%y"),
    "semicolons": lambda path: as_a_spreadsheet_saves(path, "%d.%m.%Y", ";"),
}


@pytest.mark.parametrize("kind", ["panel", "quantiles"])
@pytest.mark.parametrize("edit", [*EDITS, "parquet"])
def test_rows_are_found_by_key_after_edits_and_crashes(cli, tmp_path, kind, edit):
    frame, name = table(kind), "out.parquet" if edit == "parquet" else "out.csv"
    job, untouched = Job(cli, tmp_path / "a", kind, name), Job(cli, tmp_path / "b", kind)
    for today in (0, 5, 9, 16):
        tonight = as_on(frame, today, ahead=2)
        untouched(tonight)
        for crashes in (today > 0, False):
            saved = job.state.read_bytes() if crashes else None
            if job.out.exists() and edit == "parquet":
                pl.read_parquet(job.out).reverse().write_parquet(job.out)
            elif job.out.exists():
                EDITS[edit](job.out)
            job(tonight)
            if saved:  # after it wrote its output, and before it saved its state
                job.state.write_bytes(saved)
        assert_frame_equal(job.output(), untouched.output(), check_column_order=False)


def test_months_that_a_spreadsheet_has_named_are_matched(cli, tmp_path):
    frame, job = table("one series", 12), Job(cli, tmp_path, "one series")
    frame = frame.with_columns(ds=pl.Series([f"2024-{month:02}" for month in range(1, 13)]))
    job(frame[:6].with_columns(y=None))
    saved = pl.read_csv(job.out).with_columns(pl.col("ds").str.to_date("%Y-%m"))
    saved.write_csv(job.out, date_format="%b-%y")
    job(frame)
    assert job.output()["actual"].equals(frame["y"])


def test_a_users_own_column_stays_and_a_night_may_write_elsewhere(cli, tmp_path):
    frame, job = table("one series"), Job(cli, tmp_path, "one series")
    job(as_on(frame, 5, ahead=2))
    pl.read_csv(job.out).with_columns(remark="ds").reverse().write_csv(job.out)
    Job(cli, tmp_path, "one series", "peek.csv")(as_on(frame, 5, ahead=2))
    job(as_on(frame, 9))
    rows = job.output()
    assert rows["ds"].to_list() == [*map(day, range(11))] and rows["actual"].count() == 10
    assert rows["remark"].to_list() == [str(day(n)) for n in range(8)] + [None] * 3


@pytest.mark.parametrize("command", [("replay",), ("combine", "--actual", "y")])
def test_rows_that_share_a_key_all_stay(cli, tmp_path, command):
    numbers = pl.DataFrame(np.random.default_rng(0).random((30, 3)), ["y", "a", "b"])
    frame, state, out = (
        numbers.with_columns(week=np.arange(30) % 10 + 1),
        *map(tmp_path.joinpath, ("job.json", "out.csv")),
    )
    for start in (0, 10, 20):
        frame[start : start + 10].write_csv(path := tmp_path / "in.csv")
        saved = state.read_bytes() if start else None
        for _ in range(1 + bool(start)):
            if saved:
                state.write_bytes(saved)
                shuffle(out)
            line = *command, path, "--time", "week", "--state", state, "--out", out, "--new-rows"
            assert cli(*line).status == 0
        assert pl.read_csv(out)["week"].sort().equals(frame[: start + 10]["week"].sort())


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("ds,prediction\n2024-01-01,1\nsoon,2\n", "'soon' is not a time"),
        ("p,q\n1,2\n", "no column"),
    ],
)
def test_output_whose_keys_cannot_be_read_is_refused(cli, tmp_path, text, complaint):
    frame, job = table("one series"), Job(cli, tmp_path, "one series")
    job(as_on(frame, 5))
    job.out.write_text(text)
    saved = job.state.read_bytes()
    assert complaint in job.run(as_on(frame, 6)).err
    assert (job.out.read_text(), job.state.read_bytes()) == (text, saved)
