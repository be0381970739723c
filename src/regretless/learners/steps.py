"""The compiled entry points behind a learner's per-round methods."""

import functools
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

from regretless.base.jit import bind, compiles, kernel
from regretless.games.actions.action_set import ActionSet, Sampler
from regretless.games.actions.experts import Experts
from regretless.learners.player import Player
from regretless.learners.saving import Checkpoint, state_arrays

#: How a step went. A status above FINE is a refusal, and BAD_LOSS + i blames the loss at i.
LATE, FINE, PAST_HORIZON, BAD_LOSS = -1, 0, 1, 2


@kernel
class Terms(NamedTuple):
    """What a step checks before it changes anything. Python would take far longer over it."""

    low: float
    high: float
    last_round: int

    def judge(self, player: Player, count: int) -> int:
        if player.rounds[0] >= self.last_round:
            return PAST_HORIZON
        losses, inside = player.observed, 0
        for i in range(count):  # with no early exit, this loop is vectorised
            inside += (losses[i] >= self.low) & (losses[i] <= self.high)
        if inside < count:
            for i in range(count):
                if not self.low <= losses[i] <= self.high:
                    return BAD_LOSS + i
        return FINE if player.draw.header[0] == player.rounds[0] else LATE


class Steps:
    """A player's entry points. Each is compiled when it is first called."""

    def __init__(self, player: Player, actions: ActionSet, full: bool, terms: Terms) -> None:
        step = learn if full else observe
        tie = functools.partial(bind, brief=isinstance(actions, Experts))
        self.learn = self._later("learn", lambda: tie(step, player, terms, like=(0,)))
        if not compiles(player):  # a user's own code may fail half-way
            self.learn = functools.partial(_all_or_nothing, step, player, terms)
        self.choose = self._later("choose", lambda: tie(choose, player, terms))
        self.choose_as_told = self._later(
            "choose_as_told", lambda: tie(choose_as_told, player, actions.sampler())
        )

    def _later(self, name: str, make: Callable[[], Any]) -> Callable[..., Any]:
        owner = weakref.proxy(self)  # with no cycle, a dropped learner is freed at once

        def first_call(*args: Any) -> Any:
            setattr(owner, name, bound := make())
            return bound(*args)

        return first_call


def _all_or_nothing(step: Any, player: Player, terms: Terms, count: int) -> int:
    before = Checkpoint(state_arrays(player).values())
    try:
        return step(player, terms, count)
    except BaseException:
        before.rewind()
        raise


def start(player: Player) -> None:
    player.rule.weights(player.weights)


def choose(player: Player, terms: Terms) -> int:
    if player.rounds[0] >= terms.last_round:
        return PAST_HORIZON
    player.choose()
    return FINE


def choose_as_told(player: Player, sampler: Sampler) -> None:
    """Draw with the probabilities that are already in `player.draw`."""
    draw = player.draw
    draw.header[0] = player.rounds[0]
    draw.header[1] = sampler.draw(draw.probabilities, player.random, draw.action)
    player.estimator.prepare(draw, player.random)


def learn(player: Player, terms: Terms, count: int) -> int:
    status = terms.judge(player, count)
    if status <= FINE:
        player.learn(player.observed)
    return status


def observe(player: Player, terms: Terms, count: int) -> int:
    status = terms.judge(player, count)
    if status <= FINE:
        player.observe()
    return status
