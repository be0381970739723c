"""`auto` on many kinds of problem with arms, against the best simple rule for each kind."""

import numpy as np

from benchmarks.arms import families
from benchmarks.arms.baselines import baselines
from benchmarks.arms.families import OTHERS, QUEUES, TABLES, geometric_mean, score
from benchmarks.harness import Bench


def _against_best(name: str, seed: int, share: float) -> tuple[float, float, str]:
    """The ratios of the scores and of the second figures, and the best baseline's name."""
    ours, theirs = [], []
    for world, own_seed in families.worlds(name, seed, share):
        ours.append(families.default(world, own_seed))
        theirs.append(baselines(world, own_seed))
    by_rule = {rule: [run[rule] for run in theirs] for rule in theirs[0]}
    best = min(by_rule, key=lambda rule: score(name, by_rule[rule]))
    tails = np.mean(ours, axis=0)[1] / np.mean(by_rule[best], axis=0)[1]
    return score(name, ours) / score(name, by_rule[best]), tails, best


def run(bench: Bench) -> None:
    seeds, share = range(bench.seed, bench.seed + 3), 1.0
    if bench.quick:  # too noisy for targets
        seeds, share = seeds[:1], 0.1
    ratios, tails = {}, {}
    for name in families.FAMILIES:
        found = [_against_best(name, seed, share) for seed in seeds]
        own_ratios, own_tails, rules = zip(*found, strict=True)
        ratios[name], tails[name] = geometric_mean(own_ratios), geometric_mean(own_tails)
        most = None if bench.quick else 1.2 if name in QUEUES else 2
        what, detail = f"{name}: over the best baseline", "; ".join(sorted({*rules}))
        bench.record(what, ratios[name], at_most=most, detail=detail)
    for what, figure, most in (
        ("tables and queues", geometric_mean(ratios[name] for name in TABLES | QUEUES), 0.88),
        ("queues", geometric_mean(ratios[name] for name in QUEUES), 0.92),
        ("other kinds", geometric_mean(ratios[name] for name in OTHERS), 1.0),
    ):
        bench.record(f"{what}: geometric mean", figure, at_most=None if bench.quick else most)
    worst = max(tails[name] for name in QUEUES)
    bench.record("queues: the worst ratio of p99", worst, at_most=None if bench.quick else 1.5)
