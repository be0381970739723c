"""`compare`: false winners, how soon it decides, its limit on regret, and its speed."""

import numpy as np
import polars as pl

import regretless as rl
from benchmarks.harness import Bench, command, seconds
from benchmarks.sections.live import LATENCIES

STEP = 50  # decisions between a learner's updates


def played(table, seed, **options):
    """The log of `auto` on a table of outcomes, and the learner."""
    learner, logs = rl.auto(table.shape[1], "bandit", seed=seed, **options), []
    for rows in np.split(table, len(table) // STEP):
        batch = learner.choose_many(STEP)
        seen = rows[np.arange(STEP), batch.actions[:, 0]]
        logs.append(learner.to_log(batch, seen, all_probabilities=True))
        learner.update_many(seen, batch)
    return pl.concat(logs, rechunk=True), learner


def false_winners(bench: Bench, tests: int) -> None:
    rates, named = np.repeat([[0.02, 0.02], [0.1, 0.1]], 5000, axis=0), 0
    for test in range(tests):
        table = 1.0 * (bench.rng.random(rates.shape) < rates)
        log = played(table, bench.seed + test, gains=True, explore=0.05)[0]
        named += any(rl.compare(log[:n]).winner is not None for n in range(1000, 10_001, 1000))
    what = "equal arms that jump from 2% to 10%: tests that ever name a winner"
    bench.record(what, 100 * named / tests, "%", at_most=5, detail=f"{named} of {tests}")


def time_to_decide(bench: Bench, tests: int) -> None:
    found = []
    for _ in range(tests):
        arms = bench.rng.integers(2, size=100_000)
        log = pl.DataFrame({"arm": arms, "gain": bench.rng.random(100_000) < 0.03 + 0.01 * arms})
        looks = range(500, 100_000, 500)
        named = (n for n in looks if rl.compare(log[:n], shares="equal").winner is not None)
        found.append(next(named, 100_000))
    bench.record("3% against 4%, split evenly: median visitors to a winner", np.median(found))


def servers(bench: Bench, seeds: int) -> None:
    shares, rng = [], bench.rng
    for seed in range(bench.seed, bench.seed + seeds):
        table = np.minimum(LATENCIES * rng.lognormal(-0.125, 0.5, (40_000, 5)), 1000.0)
        table[rng.random(table.shape) < 0.002] = 1000.0
        log, learner = played(table, seed, loss_range=(0, 1000), explore=0.05)
        paid, limit = log["loss"].sum(), rl.compare(log, loss_range=(0, 1000)).regret
        shares.append(100 * np.array([limit, paid - table.sum(axis=0).min(), learner.bound]) / paid)
    limit, regret, bound = np.median(shares, axis=0)
    what = "servers with explore=0.05: the limit on regret, over the loss"
    detail = f"the regret is {regret:.2f}%, and the learner's bound {bound:.0f}%"
    bench.record(what, limit, "%", at_most=4.5, detail=detail)


def speed(bench: Bench, rows: int = 1_000_000) -> None:
    chances, names = bench.rng.dirichlet([2] * 5, rows), np.array(list("abcde"))
    arms = (bench.rng.random((rows, 1)) > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)
    log = {"id": np.arange(rows), "action": names[arms], "gain": bench.rng.random(rows) < 0.03}
    frame = pl.DataFrame(log | {f"probability_{n}": chances[:, i] for i, n in enumerate(names)})
    frame.write_csv(path := bench.folder / "log.csv")
    bench.record("a million rows of 5 arms", seconds(lambda: rl.compare(frame)), "s", at_most=3)
    spent, peak = command("compare", path)
    bench.record(
        "the same by the command, from CSV", spent, "s", at_most=3, detail=f"{peak:.0f} MB"
    )


def run(bench: Bench) -> None:
    false_winners(bench, 20 if bench.quick else 200)
    time_to_decide(bench, 5 if bench.quick else 41)
    servers(bench, 2 if bench.quick else 6)
    speed(bench)
