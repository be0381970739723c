"""A learner's true worst case, with a table of losses that inflicts it."""

import contextlib
from dataclasses import replace

import numpy as np

from regretless.base import checks
from regretless.base.arrays import Floats
from regretless.base.errors import InputError
from regretless.base.progress import Progress, unwatched
from regretless.contracts.abilities import Jumps, can
from regretless.exact import audit_gaps
from regretless.exact.audit_arms import worst_for_arms
from regretless.exact.audit_copies import twin_of
from regretless.exact.audit_grid import Finding, LossGrid
from regretless.exact.audit_search import best_totals, worst_by_search
from regretless.exact.solve import solve
from regretless.exact.worst_case import WorstCase, column_names
from regretless.games.actions.experts import Experts
from regretless.games.actions.listing import list_actions
from regretless.shell.foreign import AnyLearner, Foreign, as_learner
from regretless.shell.learner import UNIT_RANGE, Learner, Range
from regretless.shell.player import MeanTurn
from regretless.solver.set_moves import MOST_ACTIONS, set_moves
from regretless.solver.threads import thread_count

TIME_LIMIT = 120.0  # seconds
_MOST_LEVELS, _MOST_LOSSES = 1001, 10**7
_VALUE_SECONDS = 10.0


def audit(
    learner: AnyLearner,
    horizon: int | None = None,
    levels: int | None = None,
    *,
    loss_range: Range | None = None,
    threads: int | None = None,
    time_limit: float = TIME_LIMIT,
    progress: Progress = unwatched,
) -> WorstCase:
    """The most regret that `horizon` more rounds can inflict on a learner.

    Losses take `levels` evenly spaced values over `loss_range`, by default the learner's own or
    (0, 1). By default the levels are the fewest that hold the adversary's corners: 2, unless it is
    L2. With bandit feedback, the losses react to the arms pulled, and regret is the mean against
    an arm fixed in advance. That is exact, or else refused.

    The learner is one of ours, or one in plain Python (docs/own-learners.md) that `copy.deepcopy`
    can copy; it is not advanced. Yours may set `positional = True` if its weights
    depend only on the round and the gaps, and also `symmetric = True` if they ignore the order of
    the experts. Where no exact method is estimated to fit in `time_limit` seconds, the result is
    a lower bound, and `.exact` is False.

    >>> from regretless import FollowTheLeader
    >>> audit(FollowTheLeader(2), horizon=4).regret
    1.0
    >>> audit(FollowTheLeader(2), horizon=4, levels=3).regret
    1.75
    """
    if isinstance(learner, Foreign):
        learner = learner.learner
    learner = as_learner(twin_of(learner), dealt_losses=True)
    learner.check_replayable()
    if learner.limits.gains:
        raise InputError("audit deals losses; the same learner without gains has the same regret")
    horizon = _checked_horizon(learner, horizon)
    low, high = _checked_range(learner, loss_range)
    levels = _levels_for_corners(learner) if levels is None else levels
    grid = LossGrid.over(low, high, checks.whole("levels", levels, 2, _MOST_LEVELS), horizon)
    threads, time_limit = thread_count(threads), checks.real("time_limit", time_limit)
    if learner.feedback != "full":
        worst = worst_for_arms(learner, grid, horizon, time_limit, progress)
        return _beside_the_value(worst, learner, low, high, threads)

    def by_gaps(on: LossGrid) -> Finding | None:
        if not _can_jump(learner, on):
            return None
        if not audit_gaps.cost(learner, on, horizon, threads).fits(time_limit):
            return None
        return audit_gaps.worst_by_gaps(learner, on, horizon, threads, progress)

    found = by_gaps(grid) or worst_by_search(learner, grid, horizon, time_limit, progress)
    if not found.exact and grid.levels > 2:
        coarse = by_gaps(LossGrid(grid.low, grid.unit * (grid.levels - 1), 2))
        if coarse and coarse.regret > found.regret:
            found = replace(found, losses=coarse.losses, regret=coarse.regret)
    worst = _confirmed(learner, found, grid, high - low)
    return _beside_the_value(worst, learner, low, high, threads)


def _levels_for_corners(learner: Learner) -> int:
    if learner.limits.per_action:
        with contextlib.suppress(InputError):  # the set is too large to tell
            rows = list_actions(learner.actions, MOST_ACTIONS, "audit").rows
            return min(1 + set_moves(rows, l2=True).denominator, _MOST_LEVELS)
    return 2


def _checked_horizon(learner: Learner, horizon: int | None) -> int:
    if horizon is None:
        if learner.horizon is None:
            raise InputError(f"audit needs a horizon, as {learner.name} has none of its own")
        horizon = max(learner.horizon - learner.rounds, 1)
    horizon = checks.whole("horizon", horizon, most=_MOST_LOSSES // learner.actions.dimension)
    if learner.horizon is not None and learner.rounds + horizon > learner.horizon:
        raise learner.past_horizon(horizon)
    return horizon


def _checked_range(learner: Learner, loss_range: Range | None) -> Range:
    own = learner.limits
    if loss_range is None:
        return (own.low, own.high) if own.declared else UNIT_RANGE
    low, high = checks.loss_range(loss_range)
    if low < own.low or high > own.high:
        raise InputError(
            f"loss_range must lie within that of {learner.name}, [{own.low:g}, {own.high:g}]"
        )
    return low, high


def _can_jump(learner: Learner, grid: LossGrid) -> bool:
    recipe, actions = learner.recipe, learner.actions
    whole_gaps = np.isclose(grid.unit, learner.limits.width, rtol=1e-10, atol=0)
    if recipe.whole_gaps_only and not whole_gaps:
        return False
    plain = isinstance(actions, Experts) and actions.dimension > 1
    return plain and recipe.positional and can(recipe.rule, Jumps) and learner.rounds == 0


def _confirmed(learner: Learner, found: Finding, grid: LossGrid, width: float) -> WorstCase:
    """Play the table, so that the regret reported is one that really happened."""
    weights = np.empty_like(found.losses)
    for t, row in enumerate(found.losses):
        weights[t] = learner.weights()
        learner.update(row)
    regrets = _regrets(learner, found.losses, weights)
    caveats = []
    if not isinstance(learner.turn, MeanTurn):
        caveats.append(
            "The learner's mean play is only estimated, and so is this regret. A replay counts "
            "the actions drawn instead."
        )
    elif abs(regrets[-1] - found.regret) > 1e-7 * width * len(regrets):
        caveats.append(
            "The learner did not answer the same losses in the same way twice, so worse tables "
            "may have been missed."
        )
    return WorstCase(
        name=learner.name,
        regret=float(regrets[-1]),
        losses=found.losses,
        exact=found.exact and not caveats,
        method=found.method,
        loss_grid=grid,
        value=None,
        bound=learner.bound if learner.rounds == len(regrets) else None,
        bound_kind=learner.bound_kind,
        names=column_names(learner),
        weights=weights,
        regrets=regrets,
        caveats=tuple(caveats),
        too_short=learner.guarantee_within(grid.low, grid.low + width).too_short,
    )


def _regrets(learner: Learner, losses: Floats, weights: Floats) -> Floats:
    if isinstance(learner.actions, Experts):
        losses = losses - losses.min(axis=1, keepdims=True)  # which keeps the sums small
    best = best_totals(learner.actions, losses.cumsum(axis=0))
    return (weights * losses).sum(axis=1).cumsum() - best


def _beside_the_value(
    worst: WorstCase, learner: Learner, low: float, high: float, threads: int
) -> WorstCase:
    """Add the value of the game, where this is a game of `solve` in other units."""
    actions, l2 = learner.actions, learner.limits.per_action and learner.actions.max_size > 1
    if (low and (l2 or not actions.equal_sizes)) or (l2 and high != learner.limits.high):
        return worst
    try:
        game = solve(
            actions,
            len(worst.losses),
            adversary="l2" if l2 else "linf",
            feedback=learner.feedback,
            threads=threads,
            time_limit=_VALUE_SECONDS,
        )
    except InputError:  # too large to solve in passing
        return worst
    width = high - low
    return replace(worst, value=float(game.value) * width, value_error=game.error_bound * width)
