"""`auto` with features on many kinds of problem, against the best simple rule for each kind."""

from statistics import geometric_mean

from benchmarks.features.baselines import BASELINES
from benchmarks.features.families import FAMILIES, score, worlds
from benchmarks.features.real import REAL
from benchmarks.features.worlds import default
from benchmarks.harness import Bench


def run(bench: Bench) -> None:
    """One seed takes about six minutes, nearly all of it in the baselines."""
    ratios = {}
    for name in FAMILIES:
        played = worlds(name, bench.seed, 1 if bench.quick else 100)
        scores = {label: score(rule, played, bench.seed) for label, rule in BASELINES.items()}
        best = min(scores, key=scores.__getitem__)
        ratios[name] = score(default, played, bench.seed) / scores[best]
        most = None if bench.quick else 1.3
        bench.record(f"{name}: over the best baseline", ratios[name], at_most=most, detail=best)
    for what, names, most in (("all", FAMILIES, 0.75), ("real data", REAL.keys() & FAMILIES, 0.95)):
        if names:
            mean = geometric_mean(ratios[name] for name in names)
            bench.record(f"{what}: geometric mean", mean, at_most=None if bench.quick else most)
