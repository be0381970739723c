"""Count regret, and keep a trace of the run that does not grow with it."""

from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, Ints, State
from regretless.base.jit import kernel
from regretless.base.numerics import copy

_TRACE_POINTS = 400
_TRACE_CELLS = 400_000


@kernel
class Ledger(NamedTuple):
    paid: State  # (1,) the learner's total loss
    totals: State  # (d,) each coordinate's total loss

    def add(self, cost: float, losses: Floats) -> None:
        self.paid[0] += cost
        for i in range(len(losses)):
            self.totals[i] += losses[i]


def empty_ledger(dimension: int) -> Ledger:
    return Ledger(np.zeros(1), np.zeros(dimension))


@kernel
class Trace(NamedTuple):
    """The run at a few rounds, or at all of them."""

    marks: Ints  # (points,) those rounds, counted from 0
    weights: Floats  # (points, d) as used in the round
    costs: Floats  # (points,) what the round cost
    paid: Floats  # (points,) the ledger after the round
    totals: Floats  # (points, d)
    actions: Ints  # (points, m) the action drawn, padded with -1
    filled: Ints  # (1,)

    def next_mark(self) -> int:
        return self.marks[self.filled[0]] if self.filled[0] < len(self.marks) else -1

    def before(self, weights: Floats) -> None:
        copy(weights, self.weights[self.filled[0]])

    def after(self, cost: float, ledger: Ledger, action: Ints) -> None:
        point = self.filled[0]
        self.costs[point], self.paid[point] = cost, ledger.paid[0]
        copy(ledger.totals, self.totals[point])
        copy(action, self.actions[point])
        self.filled[0] += 1


def empty_trace(rounds: int, dimension: int, most_ones: int, whole: bool) -> Trace:
    points = min(rounds, rounds if whole else max(2, min(_TRACE_POINTS, _TRACE_CELLS // dimension)))
    return Trace(
        np.linspace(0, rounds - 1, points).round().astype(np.int64),
        np.zeros((points, dimension)),
        np.zeros(points),
        np.zeros(points),
        np.zeros((points, dimension)),
        np.full((points, most_ones), -1),
        np.zeros(1, np.int64),
    )
