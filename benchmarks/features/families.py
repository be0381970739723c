"""The families of problems with features, and the worlds that a seed makes of each."""

import numpy as np

from benchmarks.features.generated import GENERATED
from benchmarks.features.real import REAL
from benchmarks.features.worlds import World
from benchmarks.harness import SHARED

FAMILIES = (REAL if SHARED.is_dir() else {}) | GENERATED


def worlds(name: str, seed: int, most: int = 100) -> list[World]:
    make, count = FAMILIES[name]
    return [make(np.random.default_rng([seed, n, *name.encode()])) for n in range(min(count, most))]


def score(rule, played: list[World], seed: int) -> float:
    return float(np.mean([world.score(rule(world, seed + n)) for n, world in enumerate(played)]))
