"""One round of any game: a rule, a sampler and an estimator, joined in one kernel."""

from typing import NamedTuple, Protocol

from regretless.base.arrays import Floats, State
from regretless.base.jit import kernel
from regretless.base.numerics import copy, dot
from regretless.base.random import Random
from regretless.games.actions.action_set import Sampler
from regretless.games.feedback import Draw, Estimator


class Rule(Protocol):
    """The kernel that makes a learner what it is. It sees losses in the user's units."""

    def weights(self, out: Floats) -> None:
        """Write the mean play. It is called once at the start and once after each update."""

    def update(self, losses: Floats, played: Floats) -> None:
        """Learn from a loss vector, or an estimate of one. `played` is the last `weights`."""


@kernel
class Player(NamedTuple):
    rule: Rule
    sampler: Sampler
    estimator: Estimator
    random: Random
    rounds: State  # (1,) int64
    weights: State  # (d,) the mean play of the coming round
    draw: Draw
    observed: Floats  # (d,) the feedback, or its first few entries
    estimate: Floats  # (d,)

    def learn(self, losses: Floats) -> None:
        self.rule.update(losses, self.weights)
        self.rounds[0] += 1
        self.rule.weights(self.weights)

    def choose(self) -> None:
        draw = self.draw
        copy(self.weights, draw.probabilities)
        draw.header[0] = self.rounds[0]
        draw.header[1] = self.sampler.draw(draw.probabilities, self.random, draw.action)
        self.estimator.prepare(draw, self.random)

    def observe(self) -> None:
        """Learn from the partial feedback in `observed` about the decision in `draw`."""
        self.estimator.estimate(self.draw, self.observed, self.estimate)
        self.learn(self.estimate)

    def pay(self, losses: Floats) -> float:
        """Draw an action, put its losses in `observed`, and return their sum."""
        self.choose()
        cost = 0.0
        for place in range(self.draw.size()):
            self.observed[place] = losses[self.draw.action[place]]
            cost += self.observed[place]
        return cost


class Turn(Protocol):
    """How a round goes when its whole loss vector is at hand, as in a replay."""

    def play(self, player: Player, losses: Floats) -> float:
        """Show the player what its feedback allows, and return what the round cost it."""


@kernel
class MeanTurn(NamedTuple):
    """Full information, where the mean play is known exactly."""

    def play(self, player: Player, losses: Floats) -> float:
        cost = dot(player.weights, losses)
        player.learn(losses)
        return cost


@kernel
class DrawnTurn(NamedTuple):
    """Full information, where only the action drawn tells the cost."""

    def play(self, player: Player, losses: Floats) -> float:
        cost = player.pay(losses)
        player.learn(losses)
        return cost


@kernel
class PartialTurn(NamedTuple):
    sum_only: bool

    def play(self, player: Player, losses: Floats) -> float:
        cost = player.pay(losses)
        if self.sum_only:
            player.observed[0] = cost
        player.observe()
        return cost
