"""Any experts learner as the rule of a combination.

On gradients, expert k is charged g (x_k - f), with g the loss's slope at the combined forecast f.
That lets the learner compete with every fixed mix, and by convexity its regret is no less than the
true one. A sleeper is charged what the learner pays, so it gains and loses nothing. Within a block
the learner goes on row by row with its own running f, as in opera.
"""

from typing import NamedTuple, Protocol

from regretless.base.arrays import Floats, State
from regretless.base.jit import jit, kernel
from regretless.base.numerics import copy, dot
from regretless.games.forecast_losses import Loss
from regretless.games.ties import difference
from regretless.learners.experts.regrets import RegretRule
from regretless.learners.forecasting.desk import FINE, PAST_HORIZON, Row
from regretless.learners.player import Rule


@jit(inline=True)
def linear_regrets(row: Row, forecast: float, slope: float, out: Floats) -> None:
    for k in range(len(out)):
        out[k] = row.awake[k] * slope * difference(forecast, row.forecasts[k])


@jit(inline=True)
def true_regrets(row: Row, forecast: float, outcome: float, loss: Loss, out: Floats) -> None:
    paid = loss.value(forecast, outcome)
    for k in range(len(out)):
        out[k] = 0.0
        if row.awake[k] > 0.0 and difference(forecast, row.forecasts[k]) != 0.0:
            out[k] = row.awake[k] * difference(paid, loss.value(row.forecasts[k], outcome))


class Lesson(Protocol):
    def teach(self, weights: Floats, row: Row, forecast: float, outcome: float, loss: Loss) -> int:
        """Update a rule and its `weights`, which among those awake gave this forecast."""


@kernel
class RegretLesson(NamedTuple):
    """For a `RegretLearner`, which can be told its regret against the combined forecast itself."""

    rule: RegretRule
    gradient: bool
    regrets: Floats

    def teach(self, weights: Floats, row: Row, forecast: float, outcome: float, loss: Loss) -> int:
        if self.gradient:
            linear_regrets(row, forecast, loss.slope(forecast, outcome), self.regrets)
        else:
            true_regrets(row, forecast, outcome, loss, self.regrets)
        self.rule.absorb(self.regrets)
        self.rule.shares(weights)
        return FINE


@kernel
class LossLesson(NamedTuple):
    rule: Rule
    gradient: bool
    low: float
    high: float
    prior: Floats
    losses: Floats  # (K,)
    played: Floats  # (K,) the weights among those awake

    def teach(self, weights: Floats, row: Row, forecast: float, outcome: float, loss: Loss) -> int:
        losses, slope = self.losses, loss.slope(forecast, outcome) if self.gradient else 0.0
        for k in range(len(losses)):
            losses[k] = 0.0
            if row.awake[k] > 0.0:
                if self.gradient:
                    losses[k] = slope * difference(row.forecasts[k], forecast)
                else:
                    losses[k] = loss.value(row.forecasts[k], outcome)
                if not self.low <= losses[k] <= self.high:
                    return k
        row.restrict(weights, self.prior, self.played)
        paid = min(max(dot(self.played, losses), self.low), self.high)
        for k in range(len(losses)):
            losses[k] = row.awake[k] * losses[k] + (1.0 - row.awake[k]) * paid
        self.rule.update(losses, weights)
        self.rule.weights(weights)
        return FINE


@kernel
class Taught(NamedTuple):
    lesson: Lesson
    weights: State  # (K,) the learner's own, at any scale
    rounds: State  # (1,) int64, the learner's own
    last_round: int
    in_blocks: bool  # if not, `published` is `weights` itself
    published: State  # (K,) the weights at the start of the block
    edition: State  # (1,) int64: the rounds learnt from by then
    strayed: State  # (1,) int64: 1 once it has learnt from a forecast that was not published
    prior: Floats  # (K,) used when all who have weight are asleep
    running: Floats  # (K,)

    def weigh(self, row: Row, seat: int, out: Floats) -> float:
        row.note[0] = self.edition[0]
        return row.restrict(self.published, self.prior, out)

    def learn(self, row: Row, seat: int, outcome: float, loss: Loss) -> int:
        if self.rounds[0] >= self.last_round:
            return PAST_HORIZON
        forecast, stale = row.issued[0], row.note[0] != self.rounds[0]
        if stale:
            forecast = row.restrict(self.weights, self.prior, self.running)
        status = self.lesson.teach(self.weights, row, forecast, outcome, loss)
        if status == FINE:
            self.rounds[0] += 1
            self.strayed[0] |= stale
        return status

    def publish(self) -> None:
        if self.in_blocks:
            copy(self.weights, self.published)
        self.edition[0] = self.rounds[0]
