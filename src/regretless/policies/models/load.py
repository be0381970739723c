"""The load: what a coordinate's own open decisions add to its loss.

Each answer's loss is regressed on the number of decisions that were open on its coordinate when it
was made. Both are taken less their recent means, so neither drift nor a day's batch of open
decisions passes for load. Once the slope is significant, open decisions are priced.

It learns from answers as they arrive, since under load the slow ones would hold up the rest.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.jit import jit, kernel
from regretless.games.round import Round
from regretless.policies.models.constants import SamplingConstants
from regretless.policies.models.levels import TINY

# The first entry of a round's ticket is `Traffic`'s. Then come these three for each coordinate:
# the decisions open on it, this one's number among its decisions (from 1), and its `faded`.
_OPEN, _NUMBER, _FADED, _NOTES = 1, 2, 3, 3


@kernel
class Load(NamedTuple):
    open: State  # (d,) decisions. Each fades as later ones are answered, since it may be lost.
    faded: State  # (d,) the total of the logs of the factors by which they have faded
    made: State  # (d,) decisions
    waits: State  # (2,) the mean of the decisions on a coordinate during a wait, and its count
    last_number: State  # (d,) of the decision that was last answered
    recent: State  # (d, 4) a count, the means of open decisions and of losses, and their variance
    sums: State  # (d, 2) the slope's numerator and denominator
    pooled: State  # (2,) the same over all coordinates
    evidence: State  # (2,) the t statistic's numerator, and the square of its denominator
    shown: State  # (1,) 1 while that statistic shows load
    most_coordinates: int  # in an action
    constants: SamplingConstants

    def is_priced(self) -> bool:
        return self.shown[0] > 0.0 and self.pooled[0] > 0.0

    def slope(self, i: int) -> float:
        """Shrunk to the pooled slope, and never far under it."""
        pooled, weight = self.pooled[0] / (self.pooled[1] + 1.0), self.constants.short
        own = (self.sums[i, 0] + weight * pooled) / (self.sums[i, 1] + weight)
        return max(own, self.constants.least_slope * pooled)

    def add_prices(self, losses: Floats) -> None:
        for i in range(len(losses) if self.is_priced() else 0):
            losses[i] += self.constants.crowding * self.slope(i) * self.open[i]

    def added(self, round: Round, place: int) -> float:
        """What load added to the loss at this place of the round's action."""
        if not self.is_priced():
            return 0.0
        return self.slope(round.action[place]) * round.ticket[_NOTES * place + _OPEN]

    def opened(self, round: Round) -> None:
        for place in range(round.size[0]):
            i, notes = round.action[place], round.ticket[_NOTES * place :]
            self.made[i] += 1.0
            notes[_OPEN], notes[_NUMBER], notes[_FADED] = self.open[i], self.made[i], self.faded[i]
            self.open[i] += 1.0

    def closed(self, round: Round) -> None:
        """The decision has been answered, or has expired."""
        for place in range(round.size[0]):
            i, notes = round.action[place], round.ticket[_NOTES * place :]
            if notes[_NUMBER]:  # an earlier release did not count its open decisions
                _close(self, i, self.wait(round, place), self.faded[i] - notes[_FADED])

    def wait(self, round: Round, place: int) -> float:
        """The decisions that have been made since this one, on its coordinate at this place."""
        return self.made[round.action[place]] - round.ticket[_NOTES * place + _NUMBER]

    def learn(self, round: Round, place: int, loss: float) -> None:
        notes = round.ticket[_NOTES * place :]
        if notes[_NUMBER]:
            _regress(self, round.action[place], notes[_NUMBER], notes[_OPEN], loss)

    def ticket_size(self) -> int:
        return 1 + _NOTES * self.most_coordinates

    def saved_as(self) -> str:
        return "load 1"


@jit(inline=True)
def _close(load: Load, i: int, wait: float, faded: float) -> None:
    waits = load.waits
    waits[1] = min(waits[1] + 1.0, load.constants.long)
    waits[0] += (wait - waits[0]) / waits[1]
    left = load.open[i] - (math.exp(-faded) if faded > 0.0 else 1.0)
    if left < 1e-6:
        load.open[i] = 0.0
    else:
        rate = 1.0 / (load.constants.fading * (waits[0] + 1.0))
        load.open[i] = left * math.exp(-rate)
        load.faded[i] += rate


@jit(inline=True)
def _regress(load: Load, i: int, number: float, opened: float, loss: float) -> None:
    """The instrument is the clipped deviation of the open decisions, so no one jump decides."""
    recent, constants = load.recent[i], load.constants
    # Compare only decisions made near each other. Today's sales and yesterday's misses are not.
    if recent[0] == 0.0 or abs(number - load.last_number[i]) > constants.short:
        recent[0], recent[1], recent[2], recent[3] = 1.0, opened, loss, 0.0
        load.last_number[i] = number
        return
    load.last_number[i] = number
    dx, dy = opened - recent[1], loss - recent[2]
    recent[0] = min(recent[0] + 1.0, constants.brief)
    gain = 1.0 / recent[0]
    recent[1] += gain * dx
    recent[2] += gain * dy
    recent[3] += (dy * dy - recent[3]) / (recent[0] - 1.0)
    if abs(dx) < 1e-6:
        recent[1] = opened
        if not load.shown[0]:
            return
    instrument, kept = min(max(dx, -constants.wild), constants.wild), 1.0 - 1.0 / constants.long
    for sums in (load.sums[i], load.pooled):
        sums[0] = kept * sums[0] + instrument * dy
        sums[1] = kept * sums[1] + instrument * dx
    evidence = load.evidence
    evidence[0] = kept * evidence[0] + instrument * dy / math.sqrt(recent[3] + TINY)
    evidence[1] = kept * kept * evidence[1] + instrument * instrument
    # Less is needed at first: a crowded server may soon collapse, and a mistake is soon undone.
    answers = load.waits[1]
    needed = constants.proof * (constants.upkeep if load.shown[0] else 1.0)
    needed *= math.sqrt(answers / (answers + constants.short))
    load.shown[0] = evidence[0] > needed * math.sqrt(evidence[1] + 1.0)


def load(dimension: int, most_coordinates: int, constants: SamplingConstants) -> Load:
    return Load(
        **{name: np.zeros(dimension) for name in ("open", "faded", "made", "last_number")},
        **{name: np.zeros(2) for name in ("waits", "pooled", "evidence")},
        recent=np.zeros((dimension, 4)),
        sums=np.zeros((dimension, 2)),
        shown=np.zeros(1),
        most_coordinates=most_coordinates,
        constants=constants,
    )
