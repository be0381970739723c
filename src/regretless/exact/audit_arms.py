"""The exact worst mean regret of a bandit learner, against an adversary that reacts to its pulls.

It is backward induction over the copies of the learner, one for each history of arms and losses.
A copy learns only the loss of the arm that it pulls, so each arm's loss is chosen on its own.
"""

import time

import numpy as np

from regretless.base.arrays import Floats, Ints
from regretless.base.errors import InputError
from regretless.base.progress import Progress
from regretless.exact.audit_copies import RANDOM_WITHIN, PythonBandits, bandit_copies_of, twin_of
from regretless.exact.audit_grid import LossGrid
from regretless.exact.worst_case import WorstCase, column_names
from regretless.runs.replay import replay
from regretless.shell.foreign import ForeignBandit
from regretless.shell.learner import Learner

_MOST_BYTES = 4e8  # of copies, in one round
_REACTS = (
    "The worst adversary reacts to the arms pulled, so no one table inflicts this regret. The "
    "table is its likeliest run."
)


def worst_for_arms(
    learner: Learner, grid: LossGrid, horizon: int, time_limit: float, progress: Progress
) -> WorstCase:
    if learner.actions.max_size > 1 or not learner.actions.equal_sizes:
        raise InputError(
            f"audit takes {learner.feedback} feedback only on single arms; on a set, give the "
            "learner full feedback, or use simulate"
        )
    levels = grid.losses(np.arange(grid.levels))
    weights, children = _histories(learner, levels, horizon, time_limit, progress)
    replies = (_worst_reply(weights, children, levels, arm) for arm in range(weights[0].size))
    _, best, choices = max(replies, key=lambda reply: reply[0])

    chances: np.ndarray = np.ones(1)  # of each copy
    likeliest = 0
    losses, means, steps = *np.zeros((2, horizon, weights[0].size)), np.zeros(horizon)
    for t, (played, chosen) in enumerate(zip(weights, choices, strict=True)):
        dealt = levels[chosen]
        losses[t], means[t] = dealt[likeliest], chances @ played
        steps[t] = chances @ (played * (dealt - dealt[:, best, None])).sum(axis=1)
        if t < len(children):
            after = np.take_along_axis(children[t], chosen[..., None], 2)[..., 0]
            likeliest = after[likeliest, played[likeliest].argmax()]
            flows = (chances[:, None] * played).ravel()
            chances = np.bincount(after.ravel(), flows, len(weights[t + 1]))
    return WorstCase(
        name=learner.name,
        regret=float(steps.sum()),
        losses=losses,
        exact=True,
        method="backward induction over every history of arms and losses",
        loss_grid=grid,
        value=None,
        bound=_bound_for(learner, losses),
        bound_kind=learner.bound_kind,
        names=column_names(learner),
        weights=means,
        regrets=steps.cumsum(),
        caveats=(_REACTS,),
        reacts=True,
        too_short=learner.guarantee.too_short,
    )


def _bound_for(learner: Learner, losses: Floats) -> float | None:
    """The learner's bound, if that is known in advance and is about exactly these rounds."""
    before = learner.bound
    if isinstance(learner, ForeignBandit):
        return before if replay(twin_of(learner), losses).bound == before else None
    return before if learner.rounds == 0 and learner.horizon == len(losses) else None


def _histories(
    learner: Learner, levels: Floats, horizon: int, time_limit: float, progress: Progress
) -> tuple[list[Floats], list[Ints]]:
    """For each round, the weights of each copy, and its child by arm and level."""
    children, copies = [], bandit_copies_of(learner)
    if isinstance(copies, PythonBandits):
        weights = [copies.first_weights()[None]]
    else:
        weights = [learner.weights()[None]]
    states, branches = copies.first, learner.actions.dimension * len(levels)
    most = _MOST_BYTES / copies.bytes_each / branches  # parents
    if most < 1:
        raise _too_long(learner, horizon, 1)
    deadline = time.perf_counter() + time_limit
    for played in range(1, horizon):
        if copies.draws_within(states, levels, int(most)):
            raise InputError(RANDOM_WITHIN)
        grown, proposed = copies.pulled(states, levels, 0)
        _, firsts, places = np.unique(copies.kinds(grown), return_index=True, return_inverse=True)
        children.append(places.reshape(len(states), -1, len(levels)))
        growth, states = max(len(firsts) / len(states), 1.001), grown[firsts]
        weights.append(proposed[firsts])
        fits = played + 2 + int(np.floor(np.log(most / len(states)) / np.log(growth)))
        if played + 1 < horizon and time.perf_counter() > deadline:
            raise _too_long(learner, horizon, played + 1)
        if fits < horizon and len(states) > min(copies.pilot, most):
            raise _too_long(learner, horizon, max(fits, played + 1))
        progress((played + 1) / horizon)
    return weights, children


def _worst_reply(
    weights: list[Floats], children: list[Ints], levels: Floats, best: int
) -> tuple[float, int, list[Ints]]:
    """The most mean regret against arm `best`, that arm, and the level for each copy and arm."""
    values, choices = np.zeros(1), []
    for t in range(len(weights) - 1, -1, -1):
        ahead = values[children[t]] if t < len(children) else 0.0
        options = weights[t][..., None] * (levels + ahead)
        options[:, best] -= levels
        values = options.max(axis=2).sum(axis=1)
        choices.append(options.argmax(axis=2))
    return float(values[0]), best, choices[::-1]


def _too_long(learner: Learner, horizon: int, fits: int) -> InputError:
    return InputError(
        f"auditing {learner.name} over {horizon:,} rounds of bandit feedback would pass the limits "
        f"of time or memory. A horizon of {fits} would fit."
    )
