"""The losses that an audit tries, and what a search of them finds."""

import math
from dataclasses import dataclass

import numpy as np

from regretless.base.arrays import Floats, Ints
from regretless.base.errors import InputError


@dataclass(frozen=True)
class LossGrid:
    """Evenly spaced losses. A move gives each coordinate a level, counted from 0."""

    low: float
    unit: float
    levels: int

    @classmethod
    def over(cls, low: float, high: float, levels: int, horizon: int) -> "LossGrid":
        """Levels are rounded inwards, in their last few digits, so that all totals are exact.

        Otherwise 1/3 + 1/3 + 1/3 might not tie with 1 when the worst table is replayed.
        """
        quantum = math.ulp(max(abs(low), abs(high)) + horizon * (high - low))
        start = math.ceil(low / quantum) * quantum
        unit = math.floor((high - start) / (levels - 1) / quantum) * quantum
        unit -= quantum * (start + (levels - 1) * unit > high)
        if unit <= 0:
            raise InputError(f"loss_range ({low!r}, {high!r}) is too narrow for {levels} levels")
        return cls(start, unit, levels)

    def all_moves(self, dimension: int) -> Ints:
        return np.indices((self.levels,) * dimension).reshape(dimension, -1).T.copy()

    def losses(self, moves: Ints) -> Floats:
        return self.low + self.unit * moves

    def __str__(self) -> str:
        shown = [f"{loss:.4g}" for loss in self.losses(np.arange(self.levels))]
        shown = shown if len(shown) <= 6 else [*shown[:3], "…", shown[-1]]
        return f"{{{', '.join(shown)}}}"


@dataclass(frozen=True)
class Finding:
    losses: Floats  # rounds x coordinates
    regret: float
    exact: bool  # whether no table on the grid does worse
    method: str
