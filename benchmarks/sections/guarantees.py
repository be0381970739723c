"""How tight the guarantees are, and what they cost."""

import functools

import numpy as np
import polars

import regretless as rl
from benchmarks import peers
from benchmarks.harness import SHARED, Bench, per_round
from benchmarks.sections.experts import LONG, stepping
from regretless.files.examples import polls

#: The table, the ends, the target for the bound in percent, and 0.1.0's loss over the best.
ROADS = {
    "la_streets": ("seconds.csv", 1221, 1256, 0.2, 1.00025),
    "england_roads": ("minutes.csv", 62, 26, 3, 1.00062),
    "metr_la": ("minutes.parquet", 716949, 764853, 7, 0.88868),
}


def run(bench: Bench) -> None:
    against_the_value(bench)
    on_arms(bench)
    on_polls(bench)
    if SHARED.is_dir():
        on_roads(bench)
    speed(bench)


def against_the_value(bench: Bench) -> None:
    ratios = [
        rl.auto(k, horizon=horizon, loss_range=(0, 1)).bound / rl.solve(k, horizon).value
        for k, horizon in [(4, 20), (4, 21), (4, 100), (5, 20), (5, 21), (6, 20), (8, 20), (10, 20)]
    ]
    what = "auto's guarantee over the value of the game, K = 4 to 10"
    bench.record(what, max(ratios), at_most=1.035, detail=f"the least is {min(ratios):.3f}")


def on_arms(bench: Bench) -> None:
    bound = rl.auto(5, "bandit", 40_000, (0, 1)).bound
    bench.record("auto's bound on 5 arms over 40,000 rounds", bound, at_most=1454)
    learner, waiting = rl.auto(5, "bandit", loss_range=(0, 1), seed=bench.seed), []
    means = np.linspace(0.3, 0.7, 5)
    for _ in range(10_000):
        waiting.append(learner.choose())
        if len(waiting) == 100:
            decision = waiting.pop(bench.rng.integers(100))
            learner.update(float(bench.rng.random() < means[decision.action[0]]), decision)
    what = "the same over 10,000 rounds, with 100 open and answered in random order"
    bench.record(what, learner.bound, at_most=5000)


def on_polls(bench: Bench) -> None:
    table = polls()
    errors = np.abs(table.values[:, 1:] - table.values[:, :1])
    five = rl.replay(rl.auto(5), errors)
    bench.record("five pollsters: loss over the best's", five.loss / five.best_loss, at_most=0.66)
    bench.record("five pollsters: bound over the same", five.bound / five.best_loss, at_most=0.04)
    three = rl.replay(rl.auto(3, horizon=1422, loss_range=(0, 10)), errors[:, [0, 1, 4]])
    what, detail = "three pollsters: loss over the best's", f"the guarantee is {three.bound:.2f}"
    bench.record(what, three.loss / three.best_loss, at_most=0.72, detail=detail)


def on_roads(bench: Bench) -> None:
    for name, (file, source, target, most, before) in ROADS.items():
        edges = polars.read_csv(SHARED / "data" / name / "edges.csv")
        routes = rl.Paths(edges.select("source", "target").rows(), source, target)
        path = SHARED / "data" / name / file
        whole = functools.partial(polars.read_csv, infer_schema_length=None)
        table = (whole if path.suffix == ".csv" else polars.read_parquet)(path)
        run = rl.replay(rl.auto(routes, seed=bench.seed), table[edges["edge"].to_list()].to_numpy())
        share = 100 * run.bound / run.best_loss
        bench.record(f"{name}: bound over the best route's total", share, "%", at_most=most)
        rise = 100 * (run.loss / run.best_loss / before - 1)
        bench.record(f"{name}: loss above 0.1.0's", rise, "%", at_most=0.1)


def speed(bench: Bench) -> None:
    for k in (3, 10, 1000):
        table = bench.rng.random((500, k))
        river = per_round(functools.partial(peers.river_ewa, table, table.mean(axis=1)))
        for title, horizon in {"a horizon": LONG, "no horizon": None}.items():
            make = functools.partial(rl.NearMinimax, horizon=horizon)
            pair = per_round(functools.partial(stepping, make, table))
            what = f"NearMinimax with {title}, K = {k}: weights() + update(), against River"
            bench.record(what, river / pair, "x", at_least=2, detail=f"{pair * 1e6:.2f} µs")
