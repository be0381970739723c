"""Count regret, and keep records of a run: a trace of fixed size, and on request its history."""

from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, Ints, State
from regretless.base.errors import InputError
from regretless.base.jit import kernel
from regretless.base.numerics import copy

_TRACE_POINTS = 400  # rounds that a chart shows
_TRACE_CELLS = 400_000  # caps those rounds x coordinates
_FAR = 1000  # an offset is taken off the losses if it is this many times their spread
_LARGEST_HISTORY = 2 * 10**9


@kernel
class Ledger(NamedTuple):
    """Total losses, less any large offset that they share, which would round the regret away."""

    paid: State  # (1,) the learner's
    totals: State  # (d,) each coordinate's
    offset: State  # (1,) what was taken off each coordinate's total

    def add(self, cost: float, losses: Floats, origin: float) -> None:
        """`cost` already has `origin` taken off each of its losses."""
        self.paid[0] += cost
        for i in range(len(losses)):
            self.totals[i] += losses[i] - origin


def empty_ledger(dimension: int) -> Ledger:
    return Ledger(np.zeros(1), np.zeros(dimension), np.zeros(1))


def origin_of(losses: Floats) -> float:
    """An offset that all these losses share, if it is far larger than their spread, or else 0."""
    for rows in (losses[:1], losses):  # the first row nearly always settles it
        if not (rows.size and abs(low := float(rows.min())) > _FAR * (rows.max() - low)):
            return 0.0
    return low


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
