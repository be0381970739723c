"""A guard for when no range is declared: another guard, on the range of the losses seen so far.

That guard sees each loss clipped to the range and mapped to [0, 1]. The range leaves out the least
and the greatest loss, as one outlier would otherwise make all others look alike for good. When it
widens, the guard's accounts shrink to match. No bound is proved for this, so none is stated.
Adversaries that were tried stay within twice the bound for the true range.
"""

from typing import NamedTuple, Protocol

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.jit import kernel
from regretless.base.random import Random
from regretless.contracts.abilities import Grows, admit, ticket_size
from regretless.contracts.guarantee import ON_AVERAGE, Guarantee, History
from regretless.contracts.guard import InOrderGuard
from regretless.games.actions.action_set import ActionSet
from regretless.games.round import Round


class Rescalable(InOrderGuard, Protocol):
    def rescale(self, factor: float, shift: float, /) -> None:
        """Compiled. What was the loss x is from now on the loss factor x + shift."""


@kernel
class SeenRange(NamedTuple):
    ends: State  # (2,) the second least and the second greatest loss seen
    outliers: State  # (2,) the least and the greatest
    summed: bool  # whether the feedback is a total, which counts as its coordinates' mean loss
    inner: Rescalable  # for losses in [0, 1]
    scaled: Floats  # (m,)

    def correct(self, round: Round, notes: Floats, random: Random) -> None:
        self.inner.correct(round, notes, random)

    def play(self, round: Round, notes: Floats, random: Random) -> bool:
        return self.inner.play(round, notes, random)

    def enter(self, round: Round, notes: Floats) -> None:
        self.inner.enter(round, notes)

    def charge(self, round: Round, notes: Floats, seen: Floats) -> None:
        ends, outliers, size = self.ends, self.outliers, round.size[0]
        low, high, terms = ends[0], ends[1], size if self.summed else 1
        for place in range(min(size, 1) if self.summed else size):
            loss = seen[place] / terms
            above = min(max(loss, low), high) - low
            self.scaled[place] = terms * above / (high - low) if high > low else 0.0
            ends[0], outliers[0] = min(ends[0], max(loss, outliers[0])), min(loss, outliers[0])
            ends[1], outliers[1] = max(ends[1], min(loss, outliers[1])), max(loss, outliers[1])
        self.inner.charge(round, notes, self.scaled)
        width = self.ends[1] - self.ends[0]
        if low <= high and width > high - low:
            self.inner.rescale((high - low) / width, (low - self.ends[0]) / width)

    def miss(self, round: Round, notes: Floats) -> None:
        self.inner.miss(round, notes)

    def guarantee(self, history: History) -> Guarantee:
        return Guarantee(None, ON_AVERAGE)

    def ticket_size(self) -> int:
        return ticket_size(self.inner)

    def saved_as(self) -> str:
        return "seen range 1"

    def admit(self, old: "SeenRange") -> None:
        admit(self.inner, old.inner)

    def delegates(self, ability: type) -> tuple[object, ...]:
        return (self.inner,) if ability is Grows else ()


def seen_range(inner: Rescalable, actions: ActionSet, summed: bool = False) -> SeenRange:
    """Where actions differ in size a shift changes which is best, so the range starts at 0."""
    ends = [np.inf, -np.inf] if actions.equal_sizes else [0.0, 0.0]
    return SeenRange(np.array(ends), np.array(ends), summed, inner, np.zeros(actions.max_size))
