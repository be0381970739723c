"""The compiled entry points behind a learner's per-round methods."""

from regretless.base.arrays import Floats
from regretless.base.jit import jit
from regretless.games.actions.action_set import Sampler
from regretless.learners.player import Player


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
