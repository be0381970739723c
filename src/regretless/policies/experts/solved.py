"""The minimax rule for four or more experts, played from a solved table.

The table knows whole gaps only, so the rule plays a mixture of them (`solver/mixture.py`).
On 0/1 losses the mixture is one point. Averaging the table's weights over the corners around the
totals, which serves for three experts, can pass the value of the game here.
See docs/proofs/theory.md.
"""

from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.jit import jit, kernel
from regretless.base.numerics import fill, normalise, smallest
from regretless.solver.game import Game
from regretless.solver.mixture import Positions, origin, take_losses
from regretless.solver.rounding import Corners, corners
from regretless.solver.table import ValueTable, guarantee, value_table

SOLVED_BASIS = (
    "The bound is the solved value of the game plus its numerical error, and is proved for all "
    "losses in the range (docs/proofs/theory.md)."
)


@kernel
class Solved(NamedTuple):
    positions: Positions  # in units of the range
    rounds: State  # (1,) int64
    table: ValueTable
    corners: Corners
    unit_losses: Floats  # (K,)
    width: float

    def weights(self, out: Floats) -> None:
        mean_weights(self.table, self.rounds[0], self.positions.points, self.positions.shares, out)

    def update(self, losses: Floats, played: Floats) -> None:
        least = smallest(losses)
        for k in range(len(losses)):
            self.unit_losses[k] = min((losses[k] - least) / self.width, 1.0)
        self.rounds[0] += 1
        take_losses(self.positions, self.unit_losses, self.corners, self.table, self.rounds[0])

    def jump(self, rounds: int, gaps: Floats) -> None:
        self.rounds[0] = rounds
        for k in range(len(gaps)):
            self.positions.points[0, k] = np.rint((gaps[k] - gaps[0]) / self.width)
            self.positions.shares[k] = k == 0


@jit
def mean_weights(
    table: ValueTable, played: int, points: Floats, shares: Floats, out: Floats
) -> None:
    fill(out, 0.0)
    simplex = table.stage.simplex
    for j in range(len(shares)):
        if shares[j] > 0.0:
            place = 0
            for group in range(table.solve(played, points[j])):
                weight = shares[j] * max(simplex.duals[group + 1], 0.0)
                for _ in range(simplex.sizes[group]):
                    out[table.order[place]] += weight
                    place += 1
    normalise(out)


def solved_rule(
    experts: int, horizon: int | None, stop_probability: float | None, width: float
) -> tuple[Solved, float, str]:
    """The rule, its bound in units of the range, and that bound's basis."""
    game = Game.checked(experts, horizon, stop_probability)
    rule = Solved(
        origin(experts, np.arange(experts)),
        np.zeros(1, np.int64),
        value_table(game),
        corners(experts),
        np.zeros(experts),
        width,
    )
    return rule, guarantee(game), SOLVED_BASIS
