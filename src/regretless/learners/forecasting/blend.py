"""The default rule: a panel of members proposes weights, and a safety net keeps the guarantee.

The net sees only the losses of published forecasts, and a whole block is one round of it.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.jit import kernel
from regretless.base.numerics import dot
from regretless.games.forecast_losses import Loss
from regretless.games.ties import difference
from regretless.learners.experts.safety import Safety, safety
from regretless.learners.forecasting.desk import FINE, Row
from regretless.learners.forecasting.panel import Panel, panel, propose, rehearse, renew, study
from regretless.learners.forecasting.taught import true_regrets
from regretless.learners.forecasting.trackers import newest_share

_OUTLIER = 20.0  # the panel scales a row down to an error of this many typical ones
_WARM_UP = 5  # rows before it trusts its idea of a typical error


@kernel
class Blend(NamedTuple):
    board: Panel
    net: Safety
    typical: State  # (3,) running means of the error's size and of the loss, and their rows
    regrets: Floats  # (K,)

    def weigh(self, row: Row, seat: int, out: Floats) -> float:
        row.note[-1] = propose(self.board, row, seat, out)
        self.net.correct(row.awake, out)
        return row.within(dot(out, row.forecasts))

    def learn(self, row: Row, seat: int, outcome: float, loss: Loss) -> int:
        board, proposal, issued = self.board, row.note[-1], row.issued[0]
        true_regrets(row, issued, outcome, loss, self.regrets)
        self.net.charge(loss.value(issued, outcome) - loss.value(proposal, outcome), self.regrets)

        error, slope = difference(proposal, outcome), loss.slope(proposal, outcome)
        calm = self.observe(abs(error), abs(slope))
        rehearse(board, row, seat)
        entries, mixed = row.note[:-1], proposal
        if board.judge.peak[0] == 0.0:  # members publish the same in the first block
            entries, mixed = board.own, row.within(dot(board.trust, board.own))
        push = calm * calm * loss.slope(mixed, outcome)
        for member in range(len(entries)):
            board.verdicts[member] += push * difference(mixed, entries[member])

        # Weighted by slope / error, least squares has the gradient of the true loss.
        size = max(abs(error), 0.5 * self.typical[0])
        probe = outcome + math.copysign(size, error)
        weight = calm * calm * abs(loss.slope(probe, outcome)) / size if size > 1e-100 else 0.0
        for member in range(len(board.own)):
            board.slopes[member] = loss.slope(board.own[member], outcome)
        study(board, row, seat, outcome, self.regrets, calm, weight)
        return FINE

    def observe(self, error: float, slope: float) -> float:
        """Update what is typical, and return the factor that tames this row."""
        typical, calm = self.typical, 1.0
        if error > 0.0:
            if typical[2] >= _WARM_UP:
                calm = min(1.0, _OUTLIER * typical[0] / error)
            typical[2] += 1.0
            share = newest_share(typical[2])
            typical[0] += share * (calm * error - typical[0])
            typical[1] += share * (calm * calm * slope * error - typical[1])
        return calm

    def publish(self) -> None:
        renew(self.board, self.typical[1])
        self.net.settle()


def blend(prior: Floats, block: int) -> Blend:
    return Blend(panel(prior, block), safety(len(prior)), np.zeros(3), np.zeros(len(prior)))
