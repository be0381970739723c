"""Page's two-sided CUSUM test (1954), on prediction errors in standard deviations.

Each model keeps its own sums, and has its own threshold for them.
"""

from regretless.base.jit import jit

OUTLIER, _ALLOWANCE = 3.0, 0.5  # in standard deviations


@jit(inline=True)
def clipped(z: float) -> float:
    """So that one outlier decides nothing."""
    return min(max(z, -OUTLIER), OUTLIER)


@jit(inline=True)
def accumulate(rise: float, drop: float, z: float) -> tuple[float, float]:
    """The sums for a rise and for a drop, after one more error."""
    z = clipped(z)
    return max(rise + z - _ALLOWANCE, 0.0), max(drop - z - _ALLOWANCE, 0.0)
