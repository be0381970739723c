"""The simplest action set: one of k experts, or arms."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Flags, Floats, Ints
from regretless.base.containers import UserInput
from regretless.base.errors import InputError
from regretless.base.jit import jit, kernel
from regretless.base.random import Random
from regretless.games.actions.action_set import ActionSet, count_or_names
from regretless.games.actions.hull import Hull, choice_hull


@jit
def pick(weights: Floats, point: float) -> int:
    """The index whose weight covers `point`. Rounding never selects a weight of 0."""
    reached = 0.0
    for i in range(len(weights)):
        reached += weights[i]
        if reached > point:
            return i
    last = len(weights) - 1
    while last > 0 and not weights[last] > 0.0:
        last -= 1
    return last


@kernel
class PickOne(NamedTuple):
    def draw(self, weights: Floats, random: Random, action: Ints) -> int:
        action[0] = pick(weights, random.uniform())
        return 1


@kernel
class Least(NamedTuple):
    def best(self, losses: Floats, action: Ints) -> int:
        action[0] = 0
        for i in range(1, len(losses)):
            if losses[i] < losses[action[0]]:
                action[0] = i
        return 1


class Experts(ActionSet):
    """Choose one of `k`, which is a count or a list of names.

    >>> Experts(3).best([0.4, 0.1, 0.7])
    array([1])
    """

    noun = "expert"
    max_size = 1

    def __init__(self, k: int | Iterable[str]) -> None:
        self.dimension, self.names = count_or_names("the number of experts or arms, k,", k)
        self.settings["k"] = self.names or self.dimension
        self.log_count = math.log(self.dimension)

    def _best(self, losses: Floats) -> Ints:
        return np.array([losses.argmin()])

    @cached_property
    def hull(self) -> Hull:
        return choice_hull(self.dimension, 1)

    def oracle(self) -> Least:
        return Least()

    def sampler(self) -> PickOne:
        return PickOne()

    def check_available(self, available: Flags) -> None:
        if not available.any():  # or else there is no need to ask the oracle
            super().check_available(available)

    def restrict(self, weights: Floats, available: Flags) -> Floats:
        kept = np.maximum(weights, 1e-300) * available
        return kept / kept.sum()


Actions = ActionSet | int | Iterable[str]


def as_actions(actions: UserInput) -> ActionSet:
    """A learner's first argument: an action set, a number of experts, or their names."""
    if isinstance(actions, ActionSet) and not actions.is_fixed:
        raise actions.not_fixed()
    return actions if isinstance(actions, ActionSet) else Experts(actions)


def as_experts(
    actions: UserInput, user: str, instead: str = "use auto, LinExp, LinPoly or FTPL"
) -> Experts:
    """Refuses any other set in the name of `user`, and says what to do `instead`."""
    if not isinstance(experts := as_actions(actions), Experts):
        raise InputError(
            f"{user} plays only the experts game; on {type(experts).__name__} {instead}"
        )
    return experts
