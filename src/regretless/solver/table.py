"""A solved game, kept for play. It holds values only: a round solves its own position again."""

import functools
import logging
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, Ints
from regretless.base.jit import jit, kernel
from regretless.solver import induction
from regretless.solver.game import LEARNER_TIME_LIMIT, Game, refuse_if_too_large
from regretless.solver.rounding import rank, split
from regretless.solver.stage import Stage, blank_stage
from regretless.solver.threads import thread_count

_TOLERANCE = 1e-10
_WORTH_A_NOTE = 2.0  # seconds: the user is told of a solve that will take longer


@kernel
class ValueTable(NamedTuple):
    """The value of each position, looked up by the experts' total losses, which must be whole.

    There is a layer for each number of rounds played. Gaps beyond its cap are lifted to the cap.
    """

    uppers: Floats  # upper bounds on the values. Tables share them, and never write them.
    starts: Ints  # (layers,) where each layer begins in `uppers`
    caps: Ints  # (layers,) the largest gap that each layer holds
    stage: Stage
    order: Ints  # (K,) the experts of the last position looked up, best first

    def layer(self, played: int) -> int:
        return max(0, min(played, len(self.caps) - 1))

    def locate(self, layer: int, totals: Floats) -> int:
        """Put a position in `stage.steps` and `order`, and return its place in `uppers`."""
        rank(totals, self.order)
        node, room = self.starts[layer], self.caps[layer]
        for place in range(1, len(totals)):
            step = min(split(totals[self.order[place]] - totals[self.order[place - 1]])[0], room)
            self.stage.steps[place] = step
            node += self.stage.tree.offset(place, room, step)
            room -= step
        return node

    def value(self, played: int, totals: Floats) -> float:
        """The most regret still to come."""
        return self.uppers[self.locate(self.layer(played), totals)]

    def solve(self, played: int, totals: Floats) -> int:
        """Leave the round's solution in slot 0 of `stage.simplex`. Returns the number of groups."""
        return _solve_position(self, played, totals)


@jit
def _solve_position(table: ValueTable, played: int, totals: Floats) -> int:
    layer = table.layer(played)
    following = table.layer(layer + 1)
    table.locate(layer, totals)
    table.stage.moves.begin(table.caps[following])
    table.stage.simplex.forget()  # so that the answer does not depend on earlier ones
    values = table.uppers[table.starts[following] :]
    return table.stage.solve(1, len(totals), values, induction.LEAST_SLACK)[0]


def _drift(game: Game) -> float:
    """The most that play from the table can lose to rounding.

    Lifting is safe as exact values never rise with a gap. Computed ones may, by the errors of all
    later layers, and each round can lose that much for each expert.
    """
    error = induction.rounding_a_layer(game) + induction.LEAST_SLACK
    return game.experts * error * (game.mean_rounds + 1) ** 2 * (0.5 if game.horizon else 2.0)


@functools.lru_cache(maxsize=3)
def _kept_solution(game: Game) -> induction.Solution:
    threads = thread_count(None)

    def tolerance(of: Game) -> float:
        return max(_TOLERANCE, min(_drift(of), 1e-6), 2 * induction.rounding(of))

    def cost(of: Game) -> induction.Cost:
        return induction.cost(of, tolerance(of), threads, keep=True)

    refuse_if_too_large(game, cost, LEARNER_TIME_LIMIT, "use auto, which needs no table")
    if cost(game).seconds > _WORTH_A_NOTE:
        note = f"Solving the game of {game}, which takes about {cost(game)}."
        logging.getLogger("regretless").info(note)
    return induction.induct(game, tolerance(game), threads, keep=True)


def value_table(game: Game) -> ValueTable:
    """A table with a workspace of its own. The last few games are not solved again."""
    return table_of(_kept_solution(game), game.experts)


def table_of(solution: induction.Solution, experts: int) -> ValueTable:
    stage = blank_stage(experts, int(solution.caps.max()), remembers=False)
    order = np.zeros(experts, np.int64)
    return ValueTable(solution.uppers, solution.starts, solution.caps, stage, order)


def guarantee(game: Game) -> float:
    """The most regret of a learner that plays from the table."""
    return _kept_solution(game).upper + _drift(game)
