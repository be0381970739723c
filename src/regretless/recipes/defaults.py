"""The defaults. Each is a proposer, which does well on real data, behind a guard for the rest.

| game                                | proposer                    | file in guards/ |
|-------------------------------------|-----------------------------|-----------------|
| experts, with a range               | discounted leaders          | potential       |
| experts, with none                  | discounted leaders          | range_free      |
| action sets, full information       | discounted leaders          | action_sets     |
| arms, bandit feedback               | Thompson, independent model | exp3            |
| action sets, each chosen one's loss | Thompson, independent model | budget          |
| action sets, totals only            | Thompson, linear model      | reserve         |
| arms or sets, with features         | Thompson, contextual model  | as above        |
| forecasts                           | ensemble                    | fallback        |

Each function here takes a `Problem` and returns a `Recipe`.
With partial feedback and no range, the guard works on the range seen so far (`seen_range`).
Imports are inside the recipes, so that a run loads only what it plays.
"""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from regretless.base import checks
from regretless.base.arrays import Floats
from regretless.base.containers import UserInput
from regretless.base.errors import InputError
from regretless.contracts.guard import DecisionGuard, InOrderGuard
from regretless.contracts.model import Model
from regretless.contracts.policy import Policy
from regretless.games.actions.action_set import ActionSet
from regretless.games.actions.experts import Experts
from regretless.games.forecast_losses import Loss
from regretless.games.limits import Limits
from regretless.guards.guard import GuardedForecasts, guarded, guarded_forecasts, guarded_in_order
from regretless.policies import leaders
from regretless.policies.models.constants import CONSTANTS, SamplingConstants
from regretless.shell.problem import Problem
from regretless.shell.recipe import Recipe

if TYPE_CHECKING:
    from regretless.policies.combinatorial.tuned import TunedLearner
    from regretless.policies.features.regression import Shape
    from regretless.policies.models.marginals import MarginalModel

_MOST_FOR_EXP2 = 256  # coordinates. Past this, its d³ a round is slow and Scrible goes first.


def all_seen(problem: Problem) -> Recipe:
    """For full information, on experts or any action set."""
    recipe = behind_guard(problem, leaders.leaders(problem.actions))
    return replace(recipe, symmetric=isinstance(problem.actions, Experts))


def behind_guard(problem: Problem, proposer: Policy, budget: float | None = None) -> Recipe:
    """Any proposer behind the best guard for a game with full information."""
    limits, actions = problem.limits, problem.actions
    in_advance = isinstance(actions, Experts) and limits.declared
    if budget is not None and not (in_advance and problem.horizon):
        raise InputError("a budget is for experts, with a range and a horizon")
    if in_advance:
        from regretless.guards.potential import potential_guard

        return Recipe(guarded(proposer, potential_guard(limits, problem.horizon, budget)))
    guard: DecisionGuard
    if isinstance(actions, Experts):
        from regretless.guards.range_free import range_free_guard

        guard = range_free_guard(actions.dimension)
    else:
        from regretless.guards.action_sets import action_set_guard

        starts_even = isinstance(proposer, leaders.LeadingActions)
        guard = action_set_guard(actions, problem.seed, starts_even=starts_even)
    return Recipe(guarded(proposer, guard), losses_covered="")  # these bounds follow the data


def each_seen(
    problem: Problem,
    prior: Floats | None,
    explore: float,
    shape: "Shape | None" = None,
    constants: SamplingConstants = CONSTANTS,
) -> Recipe:
    """For arms, and for action sets whose coordinates' own losses are seen.

    `prior` guesses each coordinate's loss, and `shape` is the regression's if there are features.
    """
    from regretless.policies import thompson
    from regretless.policies.models.independent import independent
    from regretless.policies.models.marginals import Factored, marginals

    actions = problem.actions
    model: MarginalModel
    model = plain = independent(actions, prior, constants)
    if shape is not None:
        from regretless.policies.features.blend import contextual

        model = contextual(plain, shape)
    proposer: Policy
    if isinstance(actions, Experts):
        proposer = thompson.on_arms(actions, model, constants)
    else:
        factored = Factored(model, marginals(actions.dimension))
        proposer = thompson.on_set(actions, factored, False, constants)
    return _sampling(problem, proposer, _guard_for_each_seen(problem), explore)


def _guarded_range(problem: Problem) -> Limits:
    """The declared range, or else the one to which `SeenRange` maps the losses."""
    if problem.limits.declared:
        return problem.limits
    return Limits.of(problem.actions, (0.0, 1.0), "linf")


def _guard_for_each_seen(problem: Problem) -> InOrderGuard | None:
    from regretless.guards.seen_range import Rescalable, seen_range

    actions, declared = problem.actions, problem.limits.declared
    if actions.trips:  # each has its own actions, so there is no fixed one to compare with
        return None
    limits = _guarded_range(problem)
    guard: Rescalable
    if isinstance(actions, Experts):
        from regretless.guards.exp3 import exp3_guard

        guard = exp3_guard(limits, proved=declared)
    else:
        from regretless.guards.budget import budget_guard

        guard = budget_guard(limits, problem.seed, proved=declared)
    return guard if declared else seen_range(guard, actions)


def totals_seen(
    problem: Problem, prior: Floats | None, explore: float, shape: "Shape | None" = None
) -> Recipe:
    """For when only an action's total is seen. The options are those of `each_seen`."""
    from regretless.guards.reserve import reserve_guard
    from regretless.guards.seen_range import seen_range
    from regretless.policies import thompson
    from regretless.policies.models.linear import linear

    model: Model
    model = plain = linear(problem.actions, prior)
    if shape is not None:
        from regretless.policies.features.totals import contextual_totals

        model = contextual_totals(plain, shape)
    proposer = thompson.on_set(problem.actions, model, summed=True)
    if (reserve := _reserve(problem)) is None:
        return _sampling(problem, proposer, None, explore)
    declared = problem.limits.declared
    inner = reserve_guard(reserve, proved=declared)
    guard = inner if declared else seen_range(inner, problem.actions, summed=True)
    recipe = _sampling(problem, proposer, guard, explore)
    return replace(recipe, exact_mean=reserve.recipe.exact_mean)


def checked_prior(actions: ActionSet, prior: UserInput) -> Floats | None:
    """A guess at each coordinate's loss, in order or by name."""
    if prior is None:
        return None
    vector = actions.vector("prior", prior)
    if vector.min() < actions.least_loss or abs(vector).max() > checks.LARGEST_LOSS:
        raise InputError("prior must hold losses that could occur: none negative with cycles")
    return vector


def combining(
    prior: Floats, loss: Loss, series: int, leads: int, levels: int, correct: bool
) -> GuardedForecasts:
    """The default of `combine` and `Combiner`."""
    from regretless.guards.fallback import fallback_guard
    from regretless.policies.forecasts import correction, ensemble

    proposer = ensemble.ensemble(prior, loss, series, leads, levels)
    return guarded_forecasts(
        correction.corrected(proposer, loss, series, leads) if correct else proposer,
        fallback_guard(len(prior), loss),
    )


def _reserve(problem: Problem) -> "TunedLearner | None":
    """The first tuned learner that can play this set with a guarantee, if any."""
    from regretless.policies.combinatorial import exp2, ftpl, scrible

    actions, limits, declared = problem.actions, _guarded_range(problem), problem.limits.declared
    # With no bound to gain, a reserve must neither slow a round down nor blur its probabilities.
    if actions.least_loss == 0 or (actions.dimension > _MOST_FOR_EXP2 and not declared):
        return None
    makers: list[Callable[..., TunedLearner]] = (
        [exp2.Exp2, scrible.Scrible] if actions.hull else [exp2.Exp2]
    )
    if actions.dimension > _MOST_FOR_EXP2 or isinstance(actions, Experts):
        makers.reverse()
    for make in [*makers, ftpl.FTPL] if declared else makers:
        with contextlib.suppress(InputError):
            return make(
                actions,
                feedback="bandit",
                loss_range=(limits.low, limits.high),
                adversary=limits.adversary,
            )
    return None


def _sampling(
    problem: Problem, proposer: Policy, guard: InOrderGuard | None, explore: float
) -> Recipe:
    """Thompson sampling behind its guard, if any, with a share of the decisions spread evenly."""
    from regretless.guards.exploring import NoGuard, exploring

    guard = NoGuard() if guard is None else guard
    if share := checks.real("explore", explore, 0.0, 1.0, ends="[]"):
        if problem.actions.trips:
            raise InputError("explore needs a fixed set of actions, and trips have none")
        guard = exploring(guard, problem.limits, share)
    return Recipe(guarded_in_order(proposer, guard), in_order=True, symmetric=False)
