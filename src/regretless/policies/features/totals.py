"""A model for when only an action's total is seen, and the round has features.

The linear model learns each coordinate's usual loss from what the features leave unexplained. A
regression for each coordinate learns what the features add. The regressions of an action share its
error, each in proportion to how unsure it is.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.jit import jit, kernel, native
from regretless.base.random import Random
from regretless.games.dense import fill_normal
from regretless.games.round import Round
from regretless.policies.features.constants import CONSTANTS
from regretless.policies.features.regression import Regression, Shape, for_fixed
from regretless.policies.models.linear import Linear

_LEVEL = 0.01  # the variance of a coordinate's level, of which the linear model leaves little
_SPREAD = 0.25  # the share of the variance that is sampled
_MEMORY = 1000.0  # of the noise, in rounds


@kernel
class ContextualTotals(NamedTuple):
    plain: Linear
    regression: Regression
    rounds: State  # (1,) behind the regression's noise, which is that of one coordinate
    means: Floats  # (d,) what the features add
    variances: Floats  # (d,)
    scratch: Floats  # (d,)

    def observe(self, round: Round, seen: Floats) -> None:
        if round.size[0]:
            _observe(self, round, seen[0])

    def is_alarming(self, round: Round, seen: Floats) -> bool:
        return self.plain.is_alarming(round, seen)

    def least_loss(self) -> float:
        return self.plain.least_loss()

    def probe_rates(self, out: Floats) -> None:
        self.plain.probe_rates(out)

    def sample(self, round: Round, number: int, random: Random, out: Floats) -> None:
        self.plain.sample(round, number, random, out)
        _add_features(self, round.context, number, random, out)

    def saved_as(self) -> str:
        return "contextual totals model 2"


@native
@jit
def _observe(model: ContextualTotals, round: Round, cost: float) -> None:
    regression, action = model.regression, round.action[: round.size[0]]
    regression.read_context(round.context, True)
    added, total = 0.0, float(len(action))
    for i in action:
        regression.project(i, i + 1)
        mean, own, shared = regression.predict(i)
        added += mean
        total += own + len(action) * (shared + regression.common_variance())
    high = model.plain.extremes.limits()[1]
    # The regressions wait until outliers are clipped, and each coordinate could have been seen.
    if high < math.inf and model.plain.age[0] > len(model.means) / len(action):
        left = model.plain.extremes.believed((cost - added) / len(action)) * len(action)
        error = left - model.plain.forecast(action, model.scratch)
        model.rounds[0] = min(model.rounds[0] + 1.0, _MEMORY)
        regression.noise[0] += (error * error / total - regression.noise[0]) / model.rounds[0]
        for i in action:
            regression.project(i, i + 1)
            regression.learn(i, error, total, 1.0 / len(action), 0.0)
    model.scratch[0] = cost - added
    model.plain.observe(round, model.scratch)


@native
@jit
def _add_features(
    model: ContextualTotals, context: Floats, number: int, random: Random, out: Floats
) -> None:
    if number == 0:
        model.regression.read_context(context, False)
        model.regression.project(0, len(out))
        for i in range(len(out)):
            model.means[i], model.variances[i], _ = model.regression.predict(i)
    fill_normal(model.scratch, random)
    for i in range(len(out)):
        deviation = math.sqrt(_SPREAD * model.regression.noise[0] * model.variances[i])
        out[i] += model.means[i] + deviation * model.scratch[i]


def contextual_totals(plain: Linear, shape: Shape) -> ContextualTotals:
    regression = for_fixed(plain.dimension, shape, CONSTANTS)
    regression.start(CONSTANTS.linear, _LEVEL, _LEVEL)
    return ContextualTotals(plain, regression, np.zeros(1), *np.zeros((3, plain.dimension)))
