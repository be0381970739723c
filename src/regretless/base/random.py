"""Random numbers whose whole state is one integer, so that they compile, save and resume."""

from typing import NamedTuple

import numpy as np

from regretless.base import checks
from regretless.base.arrays import State
from regretless.base.jit import kernel, native


@native
def _next_uniform(counter: np.ndarray) -> float:
    """SplitMix64 (Steele, Lea and Flood). Passing NumPy's generator costs 10 µs a call."""
    counter[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = counter[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return np.int64(bits >> np.uint64(11)) * 2.0**-53


@kernel
class Random(NamedTuple):
    counter: State  # (1,) uint64

    def uniform(self) -> float:
        """A draw from [0, 1)."""
        return _next_uniform(self.counter)


def seeded(seed: int | None, stream: int = 0) -> Random:
    """A generator for this seed, or a fresh one for None. Streams of one seed are independent."""
    if seed is not None:
        seed = checks.whole("seed", seed, least=0, most=2**128)
    return Random(np.random.SeedSequence(seed, spawn_key=(stream,)).generate_state(1, np.uint64))
