"""An action set is a subset of {0, 1}^d that is never enumerated. Playing v costs losses · v."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable
from typing import Any, Protocol

import numpy as np

from regretless.base import checks
from regretless.base.arrays import Flags, Floats, Ints
from regretless.base.errors import InputError
from regretless.base.random import Random
from regretless.base.settings import Configured
from regretless.display.content import Chart
from regretless.files.table import some


class Sampler(Protocol):
    """A kernel that turns a mean play into an action."""

    def draw(self, weights: Floats, random: Random, action: Ints) -> int:
        """Write the action's coordinates at the start of `action`, and return how many."""


class ActionSet(Configured, ABC):
    dimension: int  # d
    most_ones: int  # m, or an upper bound for it
    log_count: float  # ln of the number of actions, or an upper bound for it
    names: tuple[str, ...] | None = None  # of the coordinates, where the user gave them
    noun = "action"  # what a report calls one action
    equal_sizes = True  # whether adding a constant to every loss leaves the best action alone
    exact_means = True  # whether draws have the mean asked for, rather than at most that
    least_loss = -math.inf

    def best(self, losses: Any) -> Ints:
        """The coordinates of an action with the least total loss."""
        return self._best(self.vector("losses", losses))

    def costliest(self, losses: Floats) -> float | None:
        """The largest cost of any action, or None where that is too hard to find."""
        return float(losses[self._best(-losses)].sum())

    def favourite(self, weights: Floats) -> Ints:
        """The action that a mean play leans on most."""
        return self._best(-np.log(np.clip(weights, 1e-300, 1.0)))

    def restrict(self, weights: Floats, available: Flags) -> Floats:
        """A mean play close to `weights` that uses only the available coordinates."""
        raise InputError(f"{type(self).__name__} does not support choose(available=...)")

    def chart(self, title: str, weights: Floats) -> Chart | None:
        """A picture of a mean play, for sets that have a shape."""
        return None

    def vector(self, name: str, values: Any) -> Floats:
        """A user's vector, made safe for compiled code."""
        try:
            vector = np.array(values, dtype=np.float64)
        except (TypeError, ValueError, OverflowError):
            vector = np.empty(0)
        if vector.shape != (self.dimension,) or not np.isfinite(vector).all():
            raise InputError(f"{name} must be {self.dimension} finite numbers")
        return vector

    @abstractmethod
    def _best(self, losses: Floats) -> Ints: ...

    @abstractmethod
    def sampler(self) -> Sampler:
        """A new sampler, with its own scratch."""


def count_or_names(parameter: str, given: Any) -> tuple[int, tuple[str, ...] | None]:
    """Read a parameter that is either a number of coordinates or their names."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        return checks.whole(parameter, given, most=checks.MOST_COORDINATES), None
    names = tuple(map(str, given))
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{parameter} has the name {some(repeated)} more than once")
    return checks.whole(parameter, len(names), most=checks.MOST_COORDINATES), names
