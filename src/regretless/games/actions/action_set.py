"""An action set is a subset of {0, 1}^d that is never enumerated. Playing v costs losses · v.

An action is written as the indices of its ones, which are called its coordinates. A mean play is
E[v] for a random action v: the probability of each coordinate. The mean plays form the convex hull
of the set.
"""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from regretless.base import checks
from regretless.base.arrays import Flags, Floats, Ints
from regretless.base.containers import UserInput, as_array, squeezed
from regretless.base.errors import InputError
from regretless.base.jit import bind, call
from regretless.base.random import Random, seeded
from regretless.base.settings import Configured
from regretless.display.content import Chart
from regretless.files.labels import arranged, has_pairs
from regretless.files.names import some
from regretless.games.actions.graphs import Edge
from regretless.games.actions.hull import Hull

_ROUNDING = 1e-6  # how far a user's mean play may be from a true one


class NoProjectionError(InputError):
    """A set's mean plays cannot be handled efficiently, so only its best action can be used."""


class Discarded:
    """Stands for a kernel in a pickle of version 1. Its set is made again from its settings."""

    def __init__(self, *fields: object) -> None:  # or `object` would refuse them
        pass


class Sampler(Protocol):
    """A kernel that turns a mean play into an action."""

    def draw(self, weights: Floats, random: Random, action: Ints) -> int:
        """Write the action's coordinates at the start of `action`, and return how many."""


class Oracle(Protocol):
    """A kernel that finds a best action."""

    def best(self, losses: Floats, action: Ints) -> int:
        """Write the action's coordinates at the start of `action`, and return how many."""


def _ask(oracle: Oracle, losses: Floats, action: Ints) -> int:
    return oracle.best(losses, action)


def _draw(sampler: Sampler, weights: Floats, random: Random, action: Ints) -> int:
    return sampler.draw(weights, random, action)


class ActionSet(Configured, ABC):
    dimension: int  # d
    max_size: int  # m, or an upper bound for it
    log_count: float  # ln of the number of actions, or an upper bound for it
    names: tuple[str, ...] | None = None  # of the coordinates, where the user gave them
    edges: Sequence[Edge] = ()  # each coordinate's pair of nodes, on a graph
    two_way = False  # whether the direction of the edges is ignored
    noun = "action"  # what a report calls one action
    equal_sizes = True  # whether adding a constant to every loss leaves the best action alone
    exact_means = True  # whether draws have the mean asked for, rather than at most that
    least_loss = -math.inf  # 0 if the best action cannot be found when some losses are negative
    why_not_negative = "on a graph with cycles"  # ends the error about a negative loss
    is_fixed = True  # False if each round brings its own candidates
    trips = False  # whether each round brings its own source and target

    def best(self, losses: ArrayLike) -> Ints:
        """The coordinates of an action with the least total loss."""
        losses = self.vector("losses", losses)
        if losses.min() < self.least_loss:
            raise InputError(f"losses must not be negative {self.why_not_negative}")
        return self._best(losses)

    def draw(self, weights: ArrayLike, count: int = 1, seed: int | None = None) -> list[Ints]:
        """`count` random actions whose mean is `weights`, which must be a mean play."""
        weights, random = self.vector("weights", weights), seeded(seed)
        if weights.min() < 0 or weights.max() > 1 + _ROUNDING or not self._balanced(weights):
            raise InputError(f"weights must be the mean of some random {self.noun}")
        action = np.zeros(self.max_size, np.int64)
        draw = bind(_draw, self.sampler(), weights, random, action)
        return [action[: draw()].copy() for _ in range(checks.whole("count", count))]

    def not_fixed(self) -> InputError:
        return InputError('Candidates are only for auto, with feedback="bandit" or "semi"')

    def _balanced(self, weights: Floats) -> bool:
        return self.hull is None or self.hull.violation(weights) <= _ROUNDING

    @cached_property
    def hull(self) -> Hull | None:
        """The set of mean plays as the flows of a network, or None if it has no such form."""
        return None

    @property
    def labels(self) -> Sequence[Hashable]:
        """What a decision calls the coordinates, if they have no names."""
        return range(self.dimension)

    @property
    def listing_order(self) -> Ints:
        """All the coordinates, in an order that puts any route's edges in the order driven."""
        return np.arange(self.dimension)

    def unpaired(self, choices: UserInput) -> UserInput:
        """Choices that are given as edges' pairs of nodes, as a mask. Others stay as they are."""
        return choices

    def edge_keys(self, length: int) -> Sequence[tuple[Hashable, ...]]:
        """What stands for each edge in a mapping whose keys are tuples of this length."""
        return self.edges

    def by_edge(
        self, name: str, given: UserInput, coordinates: Iterable[int]
    ) -> list[UserInput] | None:
        """These coordinates' values, if they are edges and `given` is keyed by pairs of nodes."""
        if not (self.edges and has_pairs(given)):
            return None
        given = squeezed(given)
        if len(values := dict(given.items())) < len(given):
            raise InputError(f"{name} repeats a pair of nodes; to tell such edges apart, name them")
        keys = self.edge_keys(len(next(iter(values))))
        if self.two_way:
            values = {(*key[1::-1], *key[2:]): value for key, value in values.items()} | values
        try:
            return [values[keys[i]] for i in coordinates]
        except KeyError as error:
            raise InputError(f"{name} has no number for the edge {error.args[0]}") from None

    def describe(self, action: Iterable[int], names: Sequence[str] | None = None) -> str:
        """An action in words. `names` are those of the coordinates."""
        last = self.dimension - 1  # and -1 pads the rows of a batch
        coordinates = [checks.whole("a coordinate", i, 0, last) for i in action if i != -1]
        return self._describe(coordinates, names or self.names)

    def _describe(self, action: list[int], names: Sequence[str] | None) -> str:
        return ", ".join(names[i] if names else str(i) for i in action)

    def costliest(self, losses: Floats) -> float | None:
        """The largest cost of any action, or None where that is too hard to find."""
        return float(losses[self._best(-losses)].sum())

    def favourite(self, weights: ArrayLike) -> Ints:
        """The action whose coordinates have the greatest product of weights."""
        return self._best(-np.log(np.clip(self.vector("weights", weights), 1e-300, 1.0)))

    def check_available(self, available: Flags) -> None:
        if not available[self._best(np.where(available, 0.0, 1.0))].all():
            raise self.none_available()

    def none_available(self) -> InputError:
        return InputError(f"available must leave at least one {self.noun} open")

    def restrict(self, weights: Floats, available: Flags) -> Floats:
        """A mean play close to `weights` that uses only the available coordinates."""
        raise InputError(f"on {type(self).__name__}, only auto and FTPL can leave choices out")

    def chart(self, title: str, weights: Floats) -> Chart | None:
        """A picture of a mean play, for sets that have a shape."""
        return None

    def vector(self, name: str, values: UserInput) -> Floats:
        """A user's vector, in order or by label, made safe for compiled code."""
        every = range(self.dimension)
        values = self.by_edge(name, values, every) or arranged(name, values, self.names, every)
        try:
            vector = np.array(as_array(values), dtype=np.float64)
        except (TypeError, ValueError, OverflowError):
            vector = np.empty(0)
        if vector.shape != (self.dimension,) or not np.isfinite(vector).all():
            raise InputError(f"{name} must be {self.dimension} finite numbers")
        return vector

    def _best(self, losses: Floats) -> Ints:
        action = np.zeros(self.max_size, np.int64)
        return action[: call(_ask, self.oracle(), np.array(losses, np.float64), action)]

    def _take_names(self, names: Iterable[str] | None) -> None:
        if names is not None:
            _, self.names = count_or_names("names", names)
            if self.names is None or len(self.names) != self.dimension:
                raise InputError(f"names must be a list of {self.dimension} names")
            self.settings["names"] = list(self.names)

    @abstractmethod
    def oracle(self) -> Oracle:
        """A new best-action kernel, with its own scratch."""

    @abstractmethod
    def sampler(self) -> Sampler:
        """A new sampler, with its own scratch."""


def count_or_names(parameter: str, given: UserInput) -> tuple[int, tuple[str, ...] | None]:
    """Read a parameter that is either a number of coordinates or their names."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        return checks.whole(parameter, given, most=checks.MOST_COORDINATES), None
    items = sorted(given, key=str) if isinstance(given, set | frozenset) else list(given)
    if any(isinstance(item, list | np.ndarray) for item in items):
        raise InputError(
            f"{parameter} is a count or names; for rows of 0s and 1s, use Listed(rows)"
        )
    names = tuple(map(str, items))
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{parameter} has the name {some(repeated)} more than once")
    return checks.whole(parameter, len(names), most=checks.MOST_COORDINATES), names
