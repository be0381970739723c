"""Combining forecasts: accuracy against opera's published figures, and speed against River."""

import numpy as np
import polars as pl

import regretless as rl
from benchmarks import peers
from benchmarks.harness import SHARED, Bench, command, per_round, seconds
from regretless.files.examples import polls

RULES = ("mlpoly", "boa", "mlprod", "fixed-share", "ridge", "auto")


def run(bench: Bench) -> None:
    _accuracy(bench)
    _corrections(bench)
    _against_river(bench)
    _growth(bench)
    _command_line(bench)


def _problem(bench: Bench, rows: int, experts: int) -> tuple[np.ndarray, np.ndarray]:
    truth, spreads = bench.rng.normal(size=rows), bench.rng.uniform(0.2, 0.6, experts)
    forecasts = truth[:, None] + bench.rng.normal(size=(rows, experts)) * spreads
    return forecasts, truth + 0.2 * bench.rng.normal(size=rows)


def _accuracy(bench: Bench) -> None:
    rmse = rl.combine(polls(), "five_thirty_eight").rmse
    bench.record("combine, polls: RMSE", rmse, at_most=0.46, detail="opera's best: 0.5321")
    if not SHARED.is_dir():
        return
    rmse = rl.combine(SHARED / "data/electricity_load/load.csv", "load").rmse
    bench.record("combine, French load: RMSE", rmse, at_most=1445, detail="opera's best: 1431.4")
    prices = pl.read_csv(SHARED / "data/german_prices/prices.csv").drop("^.*Ensemble$")
    for how, block, target, opera in [
        ("row by row, which no day-ahead forecaster can do", 1, 2.45, 2.842),
        ("in blocks of 24", 24, 3.29, 3.298),
    ]:
        mae = rl.combine(prices, "Real price", loss="absolute", block=block).mae
        what = f"combine, German prices {how}: MAE"
        bench.record(what, mae, at_most=target, detail=f"opera's best: {opera}")
    reference = pl.read_csv(SHARED / "peers/opera_trump_reference.csv")
    for rule, column in [("mlpoly", "mlpol"), ("boa", "boa")]:
        ours = rl.combine(polls(), "five_thirty_eight", rule).predictions
        gap = np.abs(ours - reference[column].to_numpy()).max()
        bench.record(f"{rule}, polls: largest gap to opera", gap, at_most=1e-9)


def _corrections(bench: Bench) -> None:
    rmse = rl.combine(polls(), "five_thirty_eight", correct=True).rmse
    bench.record("combine with correct, polls: RMSE", rmse, at_most=0.216)
    if not SHARED.is_dir():
        return
    rmse = rl.combine(SHARED / "data/electricity_load/load.csv", "load", correct=True).rmse
    bench.record("combine with correct, French load: RMSE", rmse, at_most=1380)
    prices = pl.read_csv(SHARED / "data/german_prices/prices.csv").drop("^.*Ensemble$")
    given = prices, "Real price", "auto", "absolute"
    mae = rl.combine(*given, correct=True).mae
    bench.record("combine with correct, German prices row by row: MAE", mae, at_most=1.9)
    days = rl.combine(*given, block=24, interval=0.9)
    ratio = rl.combine(*given, block=24, correct=True).mae / days.mae
    bench.record("combine with correct, in days: MAE over that without", ratio, at_most=1.003)
    later = slice(30 * 24, None)
    outcomes, lower, upper = (
        prices["Real price"].to_numpy()[later],
        days.lower[later],
        days.upper[later],
    )
    missed = np.maximum(lower - outcomes, 0) + np.maximum(outcomes - upper, 0)
    what, held = "90% intervals, German prices in days", 100 * np.mean(missed == 0)
    bench.record(f"{what}: coverage off by", abs(held - 90), "%", at_most=1, detail=f"{held:.2f}%")
    bench.record(f"{what}: interval score", np.mean(upper - lower + 20 * missed), at_most=22)


def _against_river(bench: Bench) -> None:
    rows = 20_000
    forecasts, actual = _problem(bench, rows, 10)
    river = per_round(lambda: peers.river_ewa(forecasts, actual))
    for rule in RULES:
        ours = seconds(lambda rule=rule: rl.combine(forecasts, actual, rule), 10) / rows
        bench.record(
            f"combine, {rule}, 20,000 x 10: against River's EWARegressor",
            river / ours,
            "x",
            at_least={"mlpoly": 75, "auto": 10}.get(rule),
            detail=f"{ours * 1e9:,.0f} ns a row, against {river * 1e9:,.0f}",
        )
    few = seconds(lambda: rl.combine(forecasts[:30], actual[:30]), 100)
    bench.record("combine, 30 x 10", few * 1e6, "µs", detail=f"River: {30 * river * 1e6:.0f} µs")
    for rule in ("mlpoly", "auto"):
        ours = per_round(lambda rule=rule: _one_row(rule, forecasts, actual))
        what = f"Combiner, {rule}, 10 experts, per row from Python: against River"
        bench.record(what, river / ours, "x", at_least=2, detail=f"{ours * 1e6:.1f} µs a row")


def _one_row(rule: str, forecasts: np.ndarray, actual: np.ndarray) -> peers.Step:
    combiner, outcomes = rl.Combiner(forecasts.shape[1], rule), actual.tolist()

    def step(t: int) -> None:
        combiner.predict(forecasts[t % len(outcomes)])
        combiner.update(outcomes[t % len(outcomes)])

    return step


def _growth(bench: Bench) -> None:
    def default(rows: int, experts: int) -> float:
        problem = _problem(bench, rows, experts)
        return seconds(lambda: rl.combine(*problem))

    def sequence(rows: int) -> float:
        hindsight = rl.combine(*_problem(bench, rows, 10), "mlpoly").hindsight
        return seconds(lambda: hindsight.sequence(20))

    for what, small, large in [
        ("combine, 100 to 1,000 experts", default(2000, 100), default(2000, 1000)),
        ("combine, 10,000 to 100,000 rows", default(10_000, 10), default(100_000, 10)),
        (
            "best sequence with 20 switches, 10,000 to 100,000 rows",
            sequence(10**4),
            sequence(10**5),
        ),
    ]:
        detail = f"{small * 1e3:.3g} to {large * 1e3:.3g} ms"
        bench.record(f"{what}: growth in time", large / small, "x", at_most=15, detail=detail)


def _command_line(bench: Bench) -> None:
    command("combine", "--example", "polls")
    spent, peak = command("combine", "--example", "polls")
    bench.record("regretless combine --example polls", spent, "s", detail=f"{peak:.0f} MB")
    for rows in (100_000,) if bench.quick else (100_000, 1_000_000):
        forecasts, actual = _problem(bench, rows, 10)
        path = bench.folder / "forecasts.csv"
        pl.DataFrame(forecasts).with_columns(actual=actual).write_csv(path, float_precision=6)
        spent, peak = command("combine", path, "--actual", "actual")
        what = f"regretless combine, a CSV of {rows:,} x 10, start to finish"
        bench.record(what, spent, "s", at_most=10, detail=f"{peak:.0f} MB")
