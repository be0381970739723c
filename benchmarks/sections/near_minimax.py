"""`NearMinimax` with partial feedback: its bounds, its worst cases, and its cost beside LinPoly."""

import functools
import itertools
import time

import numpy as np

import regretless as rl
from benchmarks.harness import Bench
from benchmarks.sections.combinatorial import grid, rounds_of

HORIZON, ROUNDS = 40_000, 400
SETS = {
    "5 arms": lambda: rl.Experts(5),
    "1,000 arms": lambda: rl.Experts(1000),
    "5 of 100 items": lambda: rl.Subsets(100, 5),
    "100 of 10,000 items": lambda: rl.Subsets(10_000, 100),
    "routes across 10 x 10 crossings": lambda: grid(10),
    "rankings of 10": lambda: rl.Rankings(10),
    "a product": lambda: rl.Product(5, rl.Subsets(20, 3), 8),
    "trees of 4 x 4 crossings": lambda: rl.SpanningTrees(grid(4).edges),
    "20 listed actions": lambda: rl.Listed(
        [np.isin(range(6), ones) for ones in itertools.combinations(range(6), 3)]
    ),
}


def run(bench: Bench) -> None:
    bounds(bench)
    attacks(bench)
    costs(bench)


def bounds(bench: Bench) -> None:
    for what, most in ("5 arms", 342), ("5 of 100 items", 4958.5):
        actions = SETS[what]()
        ours, theirs = (
            make(actions, HORIZON, feedback="semi") for make in (rl.NearMinimax, rl.LinPoly)
        )
        detail = f"LinPoly's is {theirs.bound:,.0f}"
        bench.record(f"bound, {what}, {HORIZON:,} rounds", ours.bound, at_most=most, detail=detail)
    worst = rl.audit(rl.NearMinimax(2, 10, feedback="bandit"))
    detail = f"the value is {worst.value:.4f}"
    bench.record("worst case, 2 arms, 10 rounds", worst.regret, at_most=worst.bound, detail=detail)


def attacks(bench: Bench) -> None:
    """Regret is to the best action in hindsight, which is at least that to any fixed action."""
    adversaries = (
        rl.HiddenPairs(8),
        rl.HiddenPairs(8, "bandit"),
        rl.AlternatingQuarters(8),
        rl.CloseQuarters(8),
        rl.Switching(rl.Subsets(8, 4)),
    )
    make = functools.partial(rl.NearMinimax, feedback="semi")
    for adversary in adversaries:
        row = rl.simulate(make, adversary, 10_000, 20, seed=bench.seed, workers=1).rows[0]
        what = f"mean regret over the bound, against {adversary.name}"
        detail = f"{row.mean_regret:.0f} of {row.bound:.0f}"
        bench.record(what, row.mean_regret / row.bound, at_most=1, detail=detail)


def by_replay(learner, table):
    rl.replay(learner, table)


def by_calls(learner, table):
    step = rounds_of(learner, table[:50])
    for t in range(len(table)):
        step(t)


def costs(bench: Bench) -> None:
    """The two take turns, and each counts the least of its processor times."""
    for (what, actions), play in itertools.product(SETS.items(), (by_calls, by_replay)):
        actions = actions()
        rounds = max(ROUNDS, 50_000 // actions.dimension)
        means = bench.rng.random(actions.dimension)
        table = 1.0 * (bench.rng.random((rounds, actions.dimension)) < means)
        times = {rl.NearMinimax: [], rl.LinPoly: []}
        for seed, make in itertools.product(range(4), times):
            learner = make(actions, rounds, feedback="semi", seed=seed)
            began = time.process_time()
            play(learner, table)
            times[make].append((time.process_time() - began) / rounds)
        ours, theirs = map(min, times.values())
        what = f"a round's cost over LinPoly's, {what}, {play.__name__.replace('_', ' ')}"
        bench.record(what, ours / theirs, "x", at_most=1.5, detail=f"{ours * 1e6:.1f} µs")
