"""Put together a learner's guarantee, from its theorem and the game that it has had."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from regretless.contracts.abilities import Guarantees, can
from regretless.contracts.guarantee import EVERY_RUN, ON_AVERAGE, Guarantee, History, Kind
from regretless.display.words import counted
from regretless.shell.player import MeanTurn, turn_for
from regretless.shell.problem import Problem
from regretless.shell.recipe import Recipe
from regretless.shell.steps import DecisionEngine

_NOT_ABOUT_FEATURES = (
    "It is against a fixed choice, and says nothing of the best use of the features."
)


def departures_of(engine: DecisionEngine) -> set[str]:
    """Those recorded, and whether the game has gone on past a decision that is still open.

    Feedback that never comes is never found to be late, and may be lost because it was bad.
    """
    opened = engine.open_rounds
    passed = len(opened.records) > 1 or any(
        np.frombuffer(record, opened.dtype)["learnt"].item() != engine.rounds
        for record in opened.records.values()
    )
    return engine.departures | {"unanswered"} if passed else engine.departures


def guarantee_of(
    problem: Problem,
    recipe: Recipe,
    history: History,
    bound: Callable[[], float | None],
    basis: str,
) -> Guarantee:
    """A guarded policy states its own. For any other, the learner gives a `bound` and its basis."""
    limits, stops = problem.limits, recipe.stop_probability is not None
    if can(recipe.policy, Guarantees):
        stated = recipe.policy.guarantee(history)
        if problem.features and stated.basis:
            stated = replace(stated, basis=f"{stated.basis} {_NOT_ABOUT_FEATURES}")
    else:
        certain = isinstance(turn_for(problem, recipe), MeanTurn) and not stops
        kind = EVERY_RUN if certain else ON_AVERAGE
        comparator = history.comparator(covers_expired=False)
        stated = Guarantee(bound(), kind, basis, comparator)
        stated = stated.unless(history.departures - recipe.survives)
    if stops or not limits.declared:
        return stated
    rounds = (recipe.losses_covered and problem.horizon) or history.rounds
    return stated.against(rounds * limits.worst_regret(limits.low, limits.high), rounds)


def scope_of(problem: Problem, recipe: Recipe, kind: Kind) -> str:
    """The games that the bound covers, in words."""
    if recipe.stop_probability is not None:
        return "as a mean over the random stop, which says nothing of one run"
    limits, how = problem.limits, "on every run" if kind == EVERY_RUN else ON_AVERAGE
    if not (problem.horizon and limits.declared and recipe.losses_covered):
        return f"over the rounds so far, {how}"
    losses = recipe.losses_covered.format(low=limits.low, high=limits.high)
    if limits.per_action:
        losses += f" with no action costing more than {limits.high:g}"
    return f"over {counted(problem.horizon, 'round')} of {losses}, {how}"
