"""Files as they are exported give the right figures, or one message that says what to do."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import regretless as rl
from regretless.files import clean
from regretless.files.frames import as_table

CASES = Path(__file__).parents[1] / "cases"


@pytest.fixture
def read(tmp_path):
    def saved(text, **options):
        (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return rl.read_table(tmp_path / "t.csv", **options)

    return saved


@pytest.mark.parametrize(
    ("name", "options", "best"),
    [
        ("french-thousands.csv", [], 3792),
        ("units-in-cells.csv", [], 0.369),
        ("osmnx-times.csv", ["--graph", CASES / "osmnx-edges.csv", "--from", 1, "--to", 3], 14),
        (
            "osmnx-times.csv",
            ["--graph", CASES / "osmnx-edges.csv", "--from", 3, "--to", 1, "--two-way"],
            14,
        ),
    ],
)
def test_the_best_loss(cli, name, options, best):
    assert cli("replay", CASES / name, *options, "--json").json["best_loss"] == pytest.approx(best)


def test_thousands_in_a_workbook_are_those_of_its_text(tmp_path):
    values = rl.read_table(CASES / "text-thousands.xlsx").values
    assert np.sqrt(np.mean((values[:, 1] - values[:, 0]) ** 2)) == pytest.approx(9.635006)
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([["a", "b"], ["2.405", 2.405], ["2.410,5", 1.5]]):
            sheet.write_row(row, 0, cells)
    assert rl.read_table(tmp_path / "t.xlsx").values.tolist() == [[2405, 2.405], [2410.5, 1.5]]


@pytest.mark.parametrize("seed", range(3))
def test_dates_packed_as_numbers_are_no_forecasts(seed):
    frame = pl.read_csv(CASES / "packed-date-last.csv").with_columns(
        cutoff=pl.Series([3, 5, 6, 9, 10]), stand=pl.col("pubdate") // 100
    )
    table = as_table(frame.select(np.random.default_rng(seed).permutation(frame.columns)))
    assert sorted(table.names) == ["gdp", "staff", "survey"] and table.keys.time == ("quarter",)


def test_a_code_for_missing_is_asked_about(cli, read):
    path = CASES / "sentinel-outcome.csv"
    message = cli("combine", path, "--actual", "obs").err
    assert "line 3" in message and "--missing -999" in message
    for code, rounds in [(-999, 3), ("none", 5)]:
        found = cli("combine", path, "--actual", "obs", "--missing", code, "--json")
        assert found.json["rounds"] == rounds
    with pytest.raises(rl.InputError, match="-9999 looks like"):
        as_table({"load": [41_000, -9999, 68_000]})
    assert read("gain\n-999\n-1400\n800").values.min() == -1400
    assert np.isnan(rl.read_table(CASES / "not-expected-mark.csv").values[1, 2])
    assert np.isnan(read("a,b\n1,undefined\n2,3").values[0, 1])


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("date,bus,bike\n2024-05-01,0:24:10,1:00:00\n2024-05-02,0:00:01.5,", [1450, 3600, 1.5]),
        ("eu;us\n1,5 s;250µs\n2 min 5 s;0", [1.5, 250e-6, 125, 0]),
        ("Time,eu\n10:00:00,3 ms\n10:01:00,1h 2m", [0.003, 3720]),
    ],
)
def test_lengths_of_time_are_seconds(read, text, seconds):
    values = read(text).values
    assert values[~np.isnan(values)] == pytest.approx(seconds)


def test_lengths_of_time_in_frames():
    frame = pd.DataFrame({"eu": pd.to_timedelta([0.5, None], "s"), "us": ["980 ms", "1.02 s"]})
    np.testing.assert_array_equal(as_table(frame).values, [[0.5, 0.98], [np.nan, 1.02]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ((CASES / "two-tables.csv").read_text(), "second table seems to start on line 10"),
        ("a,b\n1,2\n3,4\na,b\n5,6", "second table seems to start on line 4"),
        ("week,x\n1,2\n2,4\n\nweek,y\n1,6", "second table seems to start on line 5"),
        ("eu,us\n120 ms,1 s\n130,2 s\n110 ms,3 s", r"line 3.*'130' is not a number"),
        ("eu,us\n120,1 s\n130,2 s", "'us' has a unit of time, and 'eu' has none"),
        ("match,gam\n1,5\n2,7\n3,9\n4,1", "--time match"),
        ("date,a\n2024-01-01,1\nsoon,2\n2024-01-03,3", r"line 3.*'soon' is not a time"),
        ("date,a\n01/02/2024,1\n02/01/2024,2\n03/01/2024,3", "--dates"),
        ("sent,got,a\n2024-01-01,2024-01-09,1\n2024-01-02,2024-01-03,2", "--time"),
        ("ds,k,a\n" + "".join(f"2024-01-0{t},{k},.5\n" for t in "123" for k in "47"), "--series k"),
    ],
)
def test_a_weak_guess_is_not_made(read, text, message):
    with pytest.raises(rl.InputError, match=message):
        read(text).in_order()


def test_no_guess_loses_data(read):
    assert read("who,a,b\nada,1,2\nbob,3,4\nmax,5,6").labels == ["ada", "bob", "max"]
    assert read("who,a,b\nada,1,2\nbob,3,4\nmin,1,2\nmax,3,4").labels == ["ada", "bob"]
    assert read("date,obs,a\n2024-01-01,12,1\n2024-01-02,10,2").names == ("obs", "a")
    assert read("actual,gam\n1,5\n2,7\n3,9\n4,1\n5,2").names == ("actual", "gam")


@pytest.mark.parametrize(("name", "encoding"), [("Łódź", "windows-1250"), ("Москва", "cp1251")])
def test_an_encoding_may_be_given(read, name, encoding):
    assert read(f"{name},b\n1,2".encode(encoding), encoding=encoding).names == (name, "b")
    with pytest.raises(rl.InputError, match="encoding 'runes'"):
        read("a\n1", encoding="runes")


def test_a_pandas_index_in_parquet_labels_the_rows(tmp_path):
    pandas = {"pandas": json.dumps({"index_columns": ["ticket"]})}
    frame = pl.DataFrame({"a": [0.5, 0.25], "ticket": [70, 90]})
    frame.write_parquet(tmp_path / "t.parquet", metadata=pandas)
    table = rl.read_table(tmp_path / "t.parquet")
    assert (table.names, table.labels) == (("a",), [70, 90])


def test_edges_without_ids_are_named_by_their_ends(tmp_path):
    (tmp_path / "e.csv").write_text("u,v,key,name\n1,2,0,High St\n1,2,1,High St\n2,3,0,")
    assert rl.read_edges(tmp_path / "e.csv").names == ("1-2-0", "1-2-1", "2-3-0")


@pytest.mark.parametrize(
    "odd",
    [
        *("4000,007,x,1.5,NA", "4000,007,x,,", "", ",,,,", "4000,007,x,1.5", "4000,007,x,1,2,3"),
        *("4000,007,x,12..5,1", "4000,007,x,$3, 4", "t,id,who,a,b", "4000,007,,n/a,inf", "Notes"),
    ],
)
@pytest.mark.parametrize("place", [4000, 8000])
def test_a_large_file_reads_the_same_by_the_quick_way(read, monkeypatch, odd, place):
    rows = [f"{t},00{t % 9},x,{t / 8},{'NA' if t == 3 else 0.5}" for t in range(8000)]
    text, found = "\n".join(["t,id,who,a,b", *rows[:place], odd, *rows[place:]]), []
    for least in (0, len(text) + 1):
        monkeypatch.setattr(clean, "LEAST_BYTES", least)
        try:
            table = read(text)
            found.append([table.values, table.lines, table.labels, table.notes])
        except rl.InputError as error:
            found.append(str(error))
    np.testing.assert_equal(*found)


@pytest.mark.parametrize("odd", ["True", "FALSE", "", "NA", "1", "yes", " true"])
def test_a_large_file_with_true_and_false(read, monkeypatch, odd):
    rows = [f"{t},{odd if t == 6000 else t % 3 == 0},{t / 8}" for t in range(12_000)]
    text, found = "\n".join(["t,sold,price", *rows]), []
    for least in (0, len(text) + 1):
        monkeypatch.setattr(clean, "LEAST_BYTES", least)
        try:
            found.append(read(text, columns=["sold"]).values)
        except rl.InputError as error:
            found.append(str(error))
    np.testing.assert_equal(*found)


@pytest.mark.parametrize("last", ["US", "09"])
def test_codes_of_places_are_series(read, last):
    rows = [
        f"2024-01-0{t},0.5,{place},{who}" for t in "12" for place in ("01", last) for who in "xy"
    ]
    keys = read("\n".join(["date,value,location,who", *rows])).keys
    assert keys.series == ("location", "who") and keys["location"].distinct == ["01", last]


@pytest.mark.parametrize(
    "hosts",
    [
        ("10.0.0.1", "10.0.0.2"),
        ("192.168.10.5", "192.168.100.200"),
        ("10.100.100.101", "10.100.100.102"),
        ("10.1.10.10", "eu"),
    ],
)
def test_addresses_name_series_and_columns(read, hosts):
    long = pl.DataFrame({"round": [1, 1, 2, 2], "host": hosts * 2, "ms": [1.234, 2.5, 1.5, 2.25]})
    wide = f"round,{','.join(hosts)}\n1,1.234,2.5\n2,1.5,2.25"
    for table in (long, read(long.write_csv()), read(long[:, ::-1].write_csv()), read(wide)):
        run = rl.replay(rl.auto(2), table)
        assert set(run.names) == set(hosts) and run.best_loss == pytest.approx(2.734)


def test_billions_with_points_stay_numbers(read):
    table = read("a;b\n1.100.200.250;0,5\n1.100.200.950;1,5")
    assert table.values[:, 0].tolist() == [1_100_200_250, 1_100_200_950]


MOMENTS = pd.date_range("2024-01-30", periods=72, freq="h")
SHUFFLE = np.random.default_rng(0).permutation(72)


def shuffled(read, **columns):
    frame = pd.DataFrame(columns | {"a": np.arange(72) + 0.5})
    return read(frame.iloc[SHUFFLE].to_csv(index=False))


@pytest.mark.parametrize(
    ("name", "unit"),
    [("created_at", "s"), ("timestamp_ms", "ms"), ("unix_time", "s"), ("start", "s")],
)
def test_unix_time_is_no_expert(read, name, unit):
    table = shuffled(read, **{name: MOMENTS.as_unit(unit).astype("int64")})
    assert table.names == ("a",) and (table.keys.times.local == MOMENTS[SHUFFLE]).all()
    assert shuffled(read, **{name: np.arange(72) * 7.5}).names == (name, "a")


@pytest.mark.parametrize(
    "form",
    [
        "%d/%b/%Y:%H:%M:%S +0000",
        "%a %b %d %H:%M:%S %Y",
        "%a %b %d %H:%M:%S CET %Y",
        "%Y%m%dT%H%M%SZ",
        "%Y-%m-%d %H:%M:%S,000",
        "%b %d, %Y @ %H:%M:%S.000",
    ],
)
def test_the_times_of_logs_order_the_rows(read, form):
    assert (shuffled(read, time=MOMENTS.strftime(form)).keys.times.local == MOMENTS[SHUFFLE]).all()


def test_weeks_and_elapsed_time_order_the_rows(read):
    weeks = pd.date_range("2020-06-01", periods=72, freq="7D")
    assert (shuffled(read, week=weeks.strftime("%G-%V")).keys.times.local == weeks[SHUFFLE]).all()
    table = as_table({"time": np.arange(9, 0, -1) / 4, "a": np.arange(9) % 2})
    assert table.names == ("a",) and table.order.tolist() == [*range(9)][::-1]


def test_dates_that_cannot_be_read_are_not_played_as_given(read):
    table = shuffled(read, time=MOMENTS.strftime("%Y-%m-%d_%H-%M"))
    with pytest.raises(rl.InputError, match=r"not a time like 2024-01-31 13:00.*--time none"):
        table.in_order()


def test_numbered_rows_are_asked_about_when_the_first_day_is_partial(read):
    late = MOMENTS + pd.Timedelta(hours=22)
    with pytest.raises(rl.InputError, match="'slot' seems to number the rows"):
        shuffled(read, date=late.date, slot=late.hour)


def test_an_index_of_elapsed_time_labels_the_rows():
    index = pd.to_timedelta([2, 0, 1], "s").rename("time")
    assert as_table(pd.DataFrame({"a": [0.5, 0.1, 0.2]}, index)).order.tolist() == [1, 2, 0]


def test_a_key_may_be_named_by_a_number():
    frame = pd.DataFrame([[30, 0.5], [10, 0.1], [20, 0.2]])
    assert as_table(frame, time=0).order.tolist() == [1, 2, 0]


def test_a_gap_in_a_long_table_names_its_series():
    rows = {"date": ["2024-01-01"] * 2 + ["2024-01-02"], "host": [*"aba"], "ms": [0.1, 0.2, 0.3]}
    with pytest.raises(rl.InputError, match="'b' has no row for"):
        rl.replay(rl.Hedge(2), rows)
