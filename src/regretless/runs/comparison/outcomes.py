"""A log's losses or gains, with what is known of their range. An empty one may be anything."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regretless.base.arrays import Floats, Ints
from regretless.display.words import number
from regretless.files.logs import Log


@dataclass(frozen=True)
class Outcomes:
    values: Floats  # NaN where one is empty
    sign: int  # 1 for gains, and -1 for losses
    low: float  # an end that is not known is infinite
    high: float
    notes: Sequence[str] = ()
    obstacles: Sequence[str] = ()  # to naming a winner

    @property
    def width(self) -> float:
        return self.high - self.low

    @property
    def unit(self) -> float:
        """What 1 in `gains` stands for."""
        return self.width if math.isfinite(self.width) else 1.0

    @property
    def empty(self) -> int:
        return int(np.isnan(self.values).sum())

    @cached_property
    def gains(self) -> Floats:
        """More is better. They lie in [0, 1] if there is a range."""
        if math.isinf(self.width):
            return self.sign * self.values
        return (self.values - self.low if self.sign > 0 else self.high - self.values) / self.width

    def above_low(self, rows: Ints) -> Floats:
        """The least that each outcome can lie above the low end."""
        return np.nan_to_num(self.values[rows] - self.low)

    def below_high(self, rows: Ints) -> Floats:
        return np.nan_to_num(self.high - self.values[rows])

    def least_losses(self, rows: Ints) -> Floats:
        """The least by which each outcome can fall short of the best that is possible."""
        return self.below_high(rows) if self.sign > 0 else self.above_low(rows)

    @cached_property
    def most_paid(self) -> Floats | None:
        """The most by which each can fall short, or None if nothing limits that."""
        short = self.high - self.values if self.sign > 0 else self.values - self.low
        short[np.isnan(short)] = self.width
        return short if np.isfinite(short).all() else None


def read_outcomes(log: Log, declared: tuple[float, float] | None) -> Outcomes:
    values, noun, sign = log.outcomes, log.noun, 1 if log.noun == "gain" else -1
    if declared is not None:
        return Outcomes(values, sign, *log.checked_range(declared))
    known = values[~np.isnan(values)]
    if ((known == 0) | (known == 1)).all():
        return Outcomes(values, sign, 0.0, 1.0, [f"Every {noun} is taken to be 0 or 1."])
    lack = (
        f"The {noun} has no known range, so one rare, huge value could overturn any lead. Give "
        f"loss_range= (--range LOW HIGH), and cap the {noun} there if nothing else limits it. In "
        f"the log it lies between {number(known.min(), 4)} and {number(known.max(), 4)}."
    )
    if known.min() < 0:
        return Outcomes(values, sign, -math.inf, math.inf, obstacles=[lack])
    return Outcomes(
        values, sign, 0.0, math.inf, [f"Every {noun} is taken to be at least 0."], [lack]
    )
