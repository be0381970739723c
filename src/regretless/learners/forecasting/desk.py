"""One row of forecasts, from its checks to its outcome. Single calls and whole tables share it.

An expert's `awake` value a is 1 if it has a forecast and 0 if not, or a confidence in between. Its
weight is multiplied by a before the weights are scaled to total 1, and so are its regrets.
"""

import math
from typing import NamedTuple, Protocol

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.jit import jit, kernel
from regretless.games.forecast_losses import LARGEST_VALUE, Loss

#: How a step went. A status of 0 or more is the expert whose loss the learner cannot take.
FINE, BAD_FORECAST, NO_FORECAST, BAD_OUTCOME, PAST_HORIZON = -1, -2, -3, -4, -5
LEAST_AWAKE = 1e-30  # a smaller confidence counts as 0


@kernel
class Row(NamedTuple):
    """All are views of one buffer, so an open forecast is filed with one copy."""

    issued: Floats  # (3,) the combined forecast, and the least and greatest of the experts'
    note: Floats  # whatever else the mixer wants back with the outcome
    forecasts: Floats  # (K,) 0 where missing
    awake: Floats  # (K,)

    def mean(self, weights: Floats) -> float:
        """The forecast of weights that are not yet limited to those awake, nor scaled."""
        mass, total = _awake_sums(weights, self.awake, self.forecasts)
        return self.within(total / mass)

    def within(self, forecast: float) -> float:
        """Keep rounding from carrying a mean outside the forecasts."""
        return min(max(forecast, self.issued[1]), self.issued[2])

    def restrict(self, weights: Floats, fallback: Floats, out: Floats) -> float:
        """Write the weights among those awake, and return their forecast."""
        mass, total = _awake_sums(weights, self.awake, self.forecasts)
        if not mass > 1e-290:
            weights = fallback
            mass, total = _awake_sums(weights, self.awake, self.forecasts)
        inverse = 1.0 / mass
        for k in range(len(out)):
            out[k] = weights[k] * self.awake[k] * inverse
        return self.within(total / mass)


@jit(inline=True)
def _awake_sums(weights: Floats, awake: Floats, forecasts: Floats) -> tuple[float, float]:
    mass, total = 0.0, 0.0
    for k in range(len(weights)):
        weight = weights[k] * awake[k]
        mass += weight
        total += weight * forecasts[k]
    return mass, total


class Mixer(Protocol):
    """A kernel that combines forecasts. `seat` is a row's place in its block."""

    def weigh(self, row: Row, seat: int, out: Floats) -> float:
        """Write the weights and the row's note, and return the combined forecast."""

    def learn(self, row: Row, seat: int, outcome: float, loss: Loss) -> int:
        """Return a status. What it learns must not reach `weigh` before `publish`."""

    def publish(self) -> None:
        """Called between blocks, if anything was learnt."""


@kernel
class Desk(NamedTuple):
    mixer: Mixer
    loss: Loss
    block: int
    counts: State  # (3,) int64: rows issued, rows learnt from, and those of them published
    row: Row

    def load(self, forecasts: Floats, mask: Floats) -> int:
        row, low, high = self.row, np.inf, -np.inf
        for k in range(len(forecasts)):
            value, awake = forecasts[k], mask[k]
            value = value if awake >= LEAST_AWAKE else np.nan
            low, high = value if value < low else low, value if value > high else high
            row.forecasts[k] = value if value == value else 0.0
            row.awake[k] = awake if value == value else 0.0
        row.issued[1], row.issued[2] = low, high
        if low > high:
            return NO_FORECAST
        return BAD_FORECAST if max(-low, high) > LARGEST_VALUE else FINE

    def issue(self, seat: int, out: Floats) -> None:
        if seat == 0 and self.counts[2] != self.counts[1]:
            self.mixer.publish()
            self.counts[2] = self.counts[1]
        self.row.issued[0] = self.mixer.weigh(self.row, seat, out)
        self.counts[0] += 1

    def learn(self, seat: int, outcome: float) -> int:
        if not self.loss.accepts(outcome):
            return BAD_OUTCOME
        status = self.mixer.learn(self.row, seat, outcome, self.loss)
        if status == FINE:
            self.counts[1] += 1
        return status


def blank_row(experts: int, note_size: int) -> tuple[Row, Floats]:
    """A row, and the buffer behind it."""
    buffer, note_end = np.zeros(3 + note_size + 2 * experts), 3 + note_size
    return Row(buffer[:3], buffer[3:note_end], *buffer[note_end:].reshape(2, experts)), buffer


def learn(desk: Desk, seat: int, outcome: float) -> int:
    return desk.learn(seat, outcome)


def run_rows(
    desk: Desk,
    forecasts: Floats,
    masks: Floats,
    outcomes: Floats,
    predictions: Floats,
    weights: Floats,
    start: int,
    stop: int,
) -> tuple[int, int]:
    """Issue each row, and learn from it if its outcome is known. Returns a status and its row.

    `masks` has a row for each row, or one for all.
    """
    seat = desk.counts[0] % desk.block
    for t in range(start, stop):
        status = desk.load(forecasts[t], masks[min(t, len(masks) - 1)])
        if status == FINE:
            desk.issue(seat, weights[t])
            predictions[t] = desk.row.issued[0]
            if not math.isnan(outcomes[t]):
                status = desk.learn(seat, outcomes[t])
        if status != FINE:
            return status, t
        seat = seat + 1 if seat + 1 < desk.block else 0
    return FINE, stop
