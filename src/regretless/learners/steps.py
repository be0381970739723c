"""The compiled entry points behind a learner's per-round methods."""

import weakref
from collections.abc import Callable
from typing import Any

from regretless.base.arrays import Floats
from regretless.base.jit import bind, jit
from regretless.games.actions.action_set import ActionSet, Sampler
from regretless.learners.player import Player


class Steps:
    """A player's entry points. Each is compiled when it is first called."""

    def __init__(
        self, player: Player, actions: ActionSet, full: bool, low: float, high: float
    ) -> None:
        step = learn if full else observe
        self.learn = self._later("learn", lambda: bind(step, player, low, high, like=(0,)))
        self.choose = self._later("choose", lambda: bind(choose, player))
        self.choose_as_told = self._later(
            "choose_as_told", lambda: bind(choose_as_told, player, actions.sampler())
        )

    def _later(self, name: str, make: Callable[[], Any]) -> Callable[..., Any]:
        owner = weakref.proxy(self)  # with no cycle, a dropped learner is freed at once

        def first_call(*args: Any) -> Any:
            setattr(owner, name, bound := make())
            return bound(*args)

        return first_call


def start(player: Player) -> None:
    player.rule.weights(player.weights)


def choose(player: Player) -> None:
    player.choose()


def choose_as_told(player: Player, sampler: Sampler) -> None:
    """Draw with the probabilities that are already in `player.draw`."""
    draw = player.draw
    draw.header[0] = player.rounds[0]
    draw.header[1] = sampler.draw(draw.probabilities, player.random, draw.action)
    player.estimator.prepare(draw, player.random)


@jit(inline=True)
def first_outside(values: Floats, count: int, low: float, high: float) -> int:
    """The index of the first value that is NaN or out of range, or -1."""
    inside = 0
    for i in range(count):  # with no early exit, this loop is vectorised
        inside += (values[i] >= low) & (values[i] <= high)
    if inside < count:
        for i in range(count):
            if not low <= values[i] <= high:
                return i
    return -1


def learn(player: Player, low: float, high: float, count: int) -> int:
    culprit = first_outside(player.observed, count, low, high)
    if culprit < 0:
        player.learn(player.observed)
    return culprit


def observe(player: Player, low: float, high: float, count: int) -> int:
    culprit = first_outside(player.observed, count, low, high)
    if culprit < 0:
        player.observe()
    return culprit
