"""The value of the experts game, and the optimal play, at any position."""

import functools
from dataclasses import dataclass

import numpy as np

from regretless.base import checks
from regretless.base.arrays import Floats
from regretless.base.containers import UserInput, as_array, row_items
from regretless.base.errors import InputError
from regretless.base.jit import call
from regretless.base.progress import Progress
from regretless.display.content import Bars, Chart, Listing, Summary
from regretless.display.result import Column, JsonValue, Result
from regretless.display.words import counted, number
from regretless.policies.experts.minimax import ClosedForm, closed_form, random_stop
from regretless.policies.experts.solved import mean_weights
from regretless.solver import induction
from regretless.solver.closed_form import stopped_value
from regretless.solver.game import Game, refuse_if_too_large
from regretless.solver.table import table_of

_LARGEST_TOTAL = 1e12  # past this, floats cannot tell whether two differ by a whole number
_CLOSED_FORM_ERROR = 1e-12  # relative to the larger of the value and 1


@dataclass(frozen=True, repr=False)
class Position(Result):
    """A position of a solved game, with losses in [0, 1]."""

    game: Game
    names: list[str]  # the labels of the totals, if they had any
    totals: Floats  # each expert's loss so far
    round: int | None  # how many have been played
    value: float  # the least regret that a learner level with the leader can still guarantee
    error_bound: float  # the true figure is at most this far from `value`
    weights: Floats  # a play that guarantees it. Others may do so too.

    def summary(self) -> Summary:
        when = "" if self.round is None else f", after {counted(self.round, 'round')}"
        conclusions = [
            f"The value of the position is {number(self.value, 9)}: a learner that is level with "
            "the leader can guarantee no less regret"
            f"{'' if self.game.horizon else ', on average over the stop'}.",
            "Any other learner adds its own loss less the leader's.",
        ]
        rows = list(zip(self.names, self.totals.tolist(), self.weights.tolist(), strict=True))
        notes = [f"Losses lie in [0, 1]. The error is at most {self.error_bound:.2g}."]
        if self.round is not None and np.ptp(self.totals) > self.round:
            notes.append("The totals are further apart than so few rounds can make them.")
        play = Listing("The optimal play", ["expert", "total loss", "weight"], rows)
        return Summary(f"The game of {self.game}{when}", conclusions, [play], notes)

    def charts(self) -> list[Chart]:
        return [Bars("The optimal play", "weight", self.names, self.weights.tolist())]

    def columns(self) -> dict[str, Column]:
        return {"expert": self.names, "total": self.totals, "weight": self.weights}

    def to_dict(self) -> dict[str, JsonValue]:
        return {
            "experts": [*self.names],
            "totals": self.totals.tolist(),
            "round": self.round,
            "value": self.value,
            "error_bound": self.error_bound,
            "weights": self.weights.tolist(),
        }


def solve_position(
    game: Game,
    totals: UserInput,
    round: int | None,
    tolerance: float,
    threads: int,
    time_limit: float,
    progress: Progress,
) -> Position:
    if round is None and game.horizon:
        raise InputError("give round (--round): how many rounds have been played")
    played = None if round is None else checks.whole("round", round, 0, game.horizon or 2**62)
    names = [f"expert_{k + 1}" for k in range(game.experts)]
    if labelled := row_items(totals):
        names, totals = [str(label) for label, _ in labelled], [total for _, total in labelled]
    totals = _checked_totals(totals, game.experts)
    position = functools.partial(Position, game, names, totals, played)
    gaps = np.rint(totals - totals.min())
    rest = game.lasting(game.horizon - (played or 0)) if game.horizon else game
    if rest.horizon == 0 or game.experts == 1:
        leaders = gaps == 0
        return position(0.0, 0.0, leaders / leaders.sum())
    if _has_closed_form(rest, gaps):
        value, weights = _by_closed_form(rest, gaps)
        return position(value, _CLOSED_FORM_ERROR * max(value, 1), weights)
    # The table of the whole game leaves out the positions that matter little at its start. So what
    # is left of the game is solved afresh, from here.
    start = np.sort(gaps).astype(np.int64)
    cost = functools.partial(induction.cost, tolerance=tolerance, threads=threads, gaps=start)
    refuse_if_too_large(rest, cost, time_limit, "loosen the tolerance or raise time_limit")
    found = induction.induct(rest, tolerance, threads, progress, gaps=start)
    weights = np.zeros(game.experts)
    call(mean_weights, table_of(found, game.experts), 0, gaps[None], np.ones(1), weights)
    value, error = (found.upper + found.lower) / 2, (found.upper - found.lower) / 2
    return position(max(value, 0.0), error, weights)


def _checked_totals(given: UserInput, experts: int) -> Floats:
    try:
        totals = np.array(as_array(given), np.float64)
    except (TypeError, ValueError, OverflowError):
        totals = np.empty(0)
    if totals.shape != (experts,) or not (np.abs(totals) <= _LARGEST_TOTAL).all():
        raise InputError(
            f"totals must be {experts} numbers, each expert's loss so far, of at most "
            f"{_LARGEST_TOTAL:g}, not {given!r:.80}"
        )
    gaps = totals - totals.min()
    if np.abs(gaps - np.rint(gaps)).max() > 1e-9:
        raise InputError(
            f"the game is solved where totals differ by whole numbers, and not at {totals.tolist()}"
        )
    return totals


def _has_closed_form(game: Game, gaps: Floats) -> bool:
    """With three experts and a horizon, `Minimax`'s potential is otherwise only an upper bound."""
    if game.experts == 3 and game.horizon:
        return bool((np.sort(gaps)[1] + game.horizon) % 2 or not gaps.any())
    return game.experts <= 3


def _by_closed_form(game: Game, gaps: Floats) -> tuple[float, Floats]:
    """The value and the weights, at the start of a game whose experts start with these gaps."""
    weights = np.zeros(game.experts)
    if game.horizon:
        rule = closed_form(game.experts, game.horizon, 0.0, 1.0)
        rule.gaps[:] = np.minimum(gaps, game.horizon + 1)
        return float(call(_potential, rule, weights)), weights
    stopping = random_stop(game.experts, game.stop_probability, 0.0, 1.0)
    stopping.jump(0, gaps)
    stopping.weights(weights)
    decay, (_, second, *third) = stopping.decay, np.sort(gaps).tolist()
    share = decay**second + sum(decay ** (2 * gap - second) / 3 for gap in third)
    return share * stopped_value(2, game.stop_probability), weights


def _potential(rule: ClosedForm, weights: Floats) -> float:
    return rule.potential(weights)
