"""The time of a round with features against Vowpal Wabbit's, and the longest that one takes."""

import itertools
import time
from statistics import geometric_mean

import numpy as np

from benchmarks.features.baselines import squarecb
from benchmarks.features.families import FAMILIES, worlds
from benchmarks.features.real import UCI
from benchmarks.features.worlds import default
from benchmarks.harness import Bench


def _round_times(plays, rounds: int) -> np.ndarray:
    """The first round is left out, as it may compile."""
    return np.diff([time.process_time() for _ in itertools.islice(plays, rounds)])[1:]


def run(bench: Bench) -> None:
    ratios, longest, rounds = {}, 0.0, 2000 if bench.quick else 30_000
    for name in FAMILIES:
        (world,) = worlds(name, bench.seed, 1)
        _round_times(default(world, 0), 100)
        ours, theirs = (_round_times(rule(world, 0), rounds) for rule in (default, squarecb))
        ratios[name], longest = theirs.mean() / ours.mean(), max(longest, ours.max())
        detail = f"{1e6 * ours.mean():.0f} µs against {1e6 * theirs.mean():.0f}"
        bench.record(name, ratios[name], "x", at_least=2 if name in UCI else None, detail=detail)
    bench.record("geometric mean", geometric_mean(ratios.values()), "x", at_least=2)
    bench.record("the longest round", 1e3 * longest, "ms", at_most=50)
