"""How a kernel starts from what the kernel that it replaced had learnt.

Each function is given the new kernel, fresh from its constructor, and the old state. It writes the
kernel's arrays, and may change the old record, such as the tickets of its open rounds.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from regretless.base.jit import call
from regretless.guards.action_sets import ActionSetGuard, least_total
from regretless.guards.potential import PotentialGuard, cover, restart
from regretless.guards.range_free import RangeFreeGuard
from regretless.legacy import features, sampling
from regretless.legacy.ensemble import start_ensemble, start_guard
from regretless.legacy.intervals import start_intervals
from regretless.legacy.old_state import OldState
from regretless.legacy.version1 import FULL_INFORMATION
from regretless.policies import leaders
from regretless.shell.parts import fill_part, parts_of
from regretless.shell.possible_values import PossibleValues


def _discounted_means(tracker: leaders.DiscountedMeans, old: OldState) -> None:
    learnt = old.read(FULL_INFORMATION)
    tracker.means[:], tracker.rounds[:] = learnt["means"], learnt["rounds"]


def _leading_experts(policy: leaders.LeadingExperts, old: OldState) -> None:
    _discounted_means(policy.tracker, old)
    policy.tracker.means[:] -= policy.tracker.means.min()
    everyone = np.ones(len(policy.weights), np.bool_)
    call(leaders.find_experts, policy, everyone, False, policy.weights, policy.leaders, policy.ties)


def _leading_actions(policy: leaders.LeadingActions, old: OldState) -> None:
    _discounted_means(policy.tracker, old)
    call(leaders.find_actions, policy, policy.everything, policy.leaders)


def _potential_guard(guard: PotentialGuard, old: OldState) -> None:
    if old.has(earlier := guard.saved_as().replace("guard 1", "guard 0")):
        fill_part(parts_of(guard)[0], old.take(earlier))
        cover(guard, 0.0)  # works out the potential, which was not saved
        return
    learnt = old.read(FULL_INFORMATION)
    totals = np.array(learnt["totals"], np.float64)
    restart(guard, int(learnt["rounds"][0]), totals, learnt["paid"][0])
    cover(guard, guard.safe.width)


def _range_free_guard(guard: RangeFreeGuard, old: OldState) -> None:
    learnt = old.read(FULL_INFORMATION)
    regret = learnt["paid"][0] - min(learnt["totals"])
    guard.carried[0] = max(regret, 0.0) + learnt["clipped"][0]


def _action_set_guard(guard: ActionSetGuard, old: OldState) -> None:
    learnt = old.read(FULL_INFORMATION)
    regret = learnt["paid"][0] - least_total(guard, np.array(learnt["totals"], np.float64))
    guard.carried[0] = max(regret, 0.0) + learnt["clipped"][0] * len(guard.totals)


def _possible_values(possible: PossibleValues, old: OldState) -> None:
    """The range of past outcomes was not kept, so it follows those that come from now on."""


#: By the name of today's part. Its function is called if the old state has no part of that name.
SUCCESSORS: dict[str, Callable[[Any, OldState], None]] = {
    "intervals 2": start_intervals,
    "possible values 1": _possible_values,
    "ensemble 3": start_ensemble,
    "fallback guard 2": start_guard,
    "leading experts 1": _leading_experts,
    "leading actions 1": _leading_actions,
    "exact guard 1": _potential_guard,
    "near-minimax guard 1": _potential_guard,
    "range-free guard 1": _range_free_guard,
    "action set guard 1": _action_set_guard,
    "independent model 3": sampling.independent_model,
    "linear model 2": sampling.linear_model,
    "contextual model 2": features.contextual_model,
    "contextual totals model 2": features.contextual_totals,
    "silence 3": sampling.silence,
    "lateness 1": sampling.lateness,
    "load 1": sampling.load,
    "exp3 guard 2": sampling.exp3_guard,
    "seen range 1": sampling.seen_range,
}
