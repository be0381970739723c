"""Count regret, and keep records of a run: a trace of fixed size, and on request its history."""

from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, Ints, State
from regretless.base.errors import InputError
from regretless.base.jit import kernel
from regretless.base.numerics import copy

_TRACE_POINTS = 400
_TRACE_CELLS = 400_000
_LARGEST_HISTORY = 2 * 10**9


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
class Recorder(NamedTuple):
    marks: Ints  # (points,) the few hundred rounds of the trace, counted from 0
    marked_weights: Floats  # (points, d) as used in the round
    marked_paid: Floats  # (points,) the ledger after the round
    marked_totals: Floats  # (points, d)
    filled: Ints  # (1,) how many marks are past
    weights: Floats  # (rounds, d) the history, which has no rows unless it was asked for
    costs: Floats  # (rounds,)
    actions: Ints  # (rounds, m) the actions drawn, padded with -1

    def next_due(self, t: int) -> int:
        """The first round from t on that needs recording."""
        if len(self.costs):
            return t
        return self.marks[self.filled[0]] if self.filled[0] < len(self.marks) else -1

    def before(self, t: int, weights: Floats) -> None:
        if len(self.costs):
            copy(weights, self.weights[t])
        if t == self.marks[self.filled[0]]:
            copy(weights, self.marked_weights[self.filled[0]])

    def after(self, t: int, cost: float, action: Ints, ledger: Ledger) -> None:
        if len(self.costs):
            self.costs[t] = cost
            if self.actions.shape[1]:
                copy(action, self.actions[t])
        if t == self.marks[self.filled[0]]:
            self.marked_paid[self.filled[0]] = ledger.paid[0]
            copy(ledger.totals, self.marked_totals[self.filled[0]])
            self.filled[0] += 1


def recorder(rounds: int, dimension: int, drawn: int, history: bool) -> Recorder:
    """`drawn` is the most coordinates of an action, or 0 if none is drawn."""
    points = min(rounds, max(2, min(_TRACE_POINTS, _TRACE_CELLS // dimension)))
    kept = rounds if history else 0
    if kept * dimension > _LARGEST_HISTORY:
        raise InputError(f"a history may hold {_LARGEST_HISTORY:,} weights; replay in parts")
    return Recorder(
        np.linspace(0, rounds - 1, points).round().astype(np.int64),
        np.empty((points, dimension)),
        np.empty(points),
        np.empty((points, dimension)),
        np.zeros(1, np.int64),
        np.empty((kept, dimension)),
        np.empty(kept),
        np.full((kept, drawn), -1),
    )
