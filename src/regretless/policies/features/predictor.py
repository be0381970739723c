"""The regression as a model of losses: its link, its noise, its optimism and its change tests.

The link is logistic while the losses take two values, and linear otherwise. It explores mostly by
optimism, which with many weights costs far less than sampling them does.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import State
from regretless.base.jit import jit, kernel
from regretless.base.numerics import fill, total
from regretless.policies.features.constants import FeatureConstants
from regretless.policies.features.regression import Regression
from regretless.policies.features.swings import Swings, swings
from regretless.policies.models.changes import ChangeTest, change_test
from regretless.policies.models.constants import SamplingConstants

_THIRD_VALUES = 0.1  # losses of a third value, per one of the rarer, that end the logistic link
_WIDE_LOGIT, _WIDE = 4.0, 30.0  # variances that say next to nothing: of a logit, and in noises
_MEMORY = 1000.0  # of the noise, in losses
_FEW = 2.0  # losses that the usual noise counts for in a choice's own
# Nats of one answer, for or against a change. With little noise, one could undo all the others.
_LEAST_EVIDENCE, _MOST_EVIDENCE = -1.0, 1.5
_RUN = 0.98  # the memory of a run of errors


@kernel
class Predictor(NamedTuple):
    regression: Regression
    outcomes: State  # (2,) the first two losses that differ
    outcome_counts: State  # (3,) how often each has come, and any other
    linear: State  # (1,) 1 once the losses have shown more than two values
    noises: State  # (K,) of each fixed choice
    noise_counts: State  # (K + 1,) the losses behind each of those, and behind the usual noise
    changes: ChangeTest  # of each choice's errors
    swings: Swings
    usual_score: State  # (1,) a running mean of the regression's forecasts, before the link
    cusum: State  # (1,) the evidence, in nats, that they have stopped saying anything
    runs: State  # (3,) a discounted sum of the errors, and the sums of its squares and of theirs
    constants: FeatureConstants

    def is_ready(self) -> bool:
        """Whether it can tell one loss from another."""
        return bool(self.regression.noise[0] and (self.linear[0] or self.outcome_counts[1]))

    def horizons(self, share: float) -> tuple[float, float]:
        """How much more there may be to learn of one choice's weight, and of a shared one.

        It is taken to be as much as has been learnt. A choice is on offer in this share of rounds.
        """
        posterior, information = self.regression.posterior, self.regression.information[0]
        weights = 1.0 + total(posterior.own.freedoms[1 : posterior.own.used[0]]) / max(
            posterior.known[0], 1.0
        )
        return share * information / weights, information

    def score(self, i: int, own_horizon: float, horizon: float) -> tuple[float, float, float]:
        """The mean, the square of the optimism that is due, and the variance, before the link."""
        mean, own, shared = self.regression.predict(i)
        noise, ratio = self.regression.noise[0], self.regression.ratios[i]
        due = ratio * own * math.log(1.0 + own * own_horizon)
        due += shared * math.log(1.0 + shared * horizon)
        optimism = self.constants.linear_optimism if self.linear[0] else self.constants.optimism
        if not self.regression.fixed:
            optimism *= self.constants.candidate_optimism
        return (
            mean + self.swings.level[0],
            optimism**2 * noise * due,
            noise * (ratio * own + shared),
        )

    def direction(self) -> float:
        """1 if the loss rises with a score, and otherwise -1."""
        return 1.0 if self.linear[0] or self.outcomes[1] > self.outcomes[0] else -1.0

    def as_loss(self, score: float, variance: float) -> tuple[float, float]:
        """The loss for a score, and its variance."""
        if self.linear[0]:
            return score, variance
        chance, gap = _sigmoid(score), self.outcomes[1] - self.outcomes[0]
        return self.outcomes[0] + gap * chance, variance * (gap * chance * (1.0 - chance)) ** 2

    def note(self, loss: float, winsorised: bool) -> None:
        """Call it first for each loss. The linear link waits until outliers are clipped."""
        if not self.linear[0]:
            _choose_link(self, loss, winsorised)

    def learn(
        self, i: int, loss: float, transient: float, more_noise: float, weight: float
    ) -> tuple[float, float]:
        """Learn at the inputs last read. Returns the features' effect as it was forecast, and
        the error that is left afterwards.

        The change tests take `transient` off the error, and count it with this `weight`.
        `more_noise` is in units of the choice's noise.
        """
        return _learn(self, i, loss, transient, more_noise, weight)

    def start(self) -> None:
        """Give the regression the priors for its link."""
        constants, regression = self.constants, self.regression
        regression.fading[0] = constants.linear_fading if self.linear[0] else constants.fading
        if self.linear[0]:
            level = constants.level if regression.fixed else constants.linear * constants.offset
            regression.start(constants.linear, level, _WIDE)
        else:
            regression.start(1.0, constants.offset, _WIDE_LOGIT)

    def restart(self, i: int) -> None:
        self.regression.restart(i)
        self.changes.restart(i)


@jit(inline=True)
def _sigmoid(x: float) -> float:
    return 1.0 / (1.0 + math.exp(-min(max(x, -30.0), 30.0)))


@jit
def _choose_link(model: Predictor, loss: float, winsorised: bool) -> None:
    counts, place = model.outcome_counts, 0
    while place < 2 and counts[place] > 0.0 and loss != model.outcomes[place]:
        place += 1
    counts[place] += 1.0
    if place < 2:
        model.outcomes[place] = loss
    elif winsorised and counts[2] > _THIRD_VALUES * min(counts[0], counts[1]):
        model.linear[0], model.regression.noise[0] = 1.0, 0.0
        _clear(model)


@jit
def _clear(model: Predictor) -> None:
    model.regression.clear()
    model.start()
    model.swings.clear()
    model.cusum[0] = 0.0
    fill(model.noise_counts, 0.0)


@jit
def _learn(
    model: Predictor, i: int, loss: float, transient: float, more_noise: float, weight: float
) -> tuple[float, float]:
    regression = model.regression
    if model.linear[0] and not regression.information[1]:
        regression.posterior.weights[0] = loss
    if not regression.posterior.counts[i]:
        model.changes.restart(i)
    mean, own, shared = regression.predict(i)
    ratio, shift = regression.ratios[i], model.usual_score[0] - mean
    model.usual_score[0] -= shift * max(1.0 - _RUN, 1.0 / (1.0 + regression.information[1]))
    shift *= model.constants.overshoot
    effect = mean - regression.posterior.level(i) if regression.fixed else 0.0
    mean += model.swings.level[0]
    variance = ratio * own + shared + regression.common_variance()
    if model.linear[0]:
        expected, error, information = mean, loss - mean, 1.0 / (1.0 + more_noise)
        spread = variance + ratio * (1.0 + more_noise)
        deviation = math.sqrt(regression.noise[0] * (variance + ratio) + 1e-200)
        z = (error - transient) / deviation
        z = min(max(z, -6.0), 6.0) if regression.noise[0] else 0.0
        shift /= deviation
        surprise, evidence, damping = z, shift * (z - 0.5 * shift), 0.0
    else:
        # Match the moments of the posterior, given that a mean chance is about σ(κ x the mean).
        gap = model.outcomes[1] - model.outcomes[0] if model.outcome_counts[1] else 0.0
        label = min(max((loss - model.outcomes[0]) / gap, 0.0), 1.0) if gap else 0.0
        kappa = 1.0 / math.sqrt(1.0 + math.pi / 8 * variance)
        chance = min(max(_sigmoid(kappa * mean), 1e-5), 1.0 - 1e-5)
        information, expected = chance * (1.0 - chance), model.outcomes[0] + gap * chance
        spread, error = (
            1.0 / (kappa * kappa * information),
            (label - chance) / (kappa * information),
        )
        surprise, effect = label - chance, gap * (chance - _sigmoid(kappa * (mean - effect)))
        damping = math.pi / 16 * kappa * kappa * mean  # -∂(κ mean) / ∂ variance, over κ
        z = surprise / math.sqrt(information + 0.01)
        other = min(max(_sigmoid(kappa * (mean + shift)), 1e-5), 1.0 - 1e-5)
        evidence = math.log(other / chance if label > 0.5 else (1.0 - other) / (1.0 - chance))
    regression.learn(i, error, spread, information, damping)
    if model.linear[0] and regression.information[1] > 1.0:
        _follow_noise(model, i, error, ratio / (variance + ratio))
    if weight and model.is_ready():
        model.swings.follow(error - transient, 1.0 / spread, regression.noise[0] / weight)
        evidence = min(max(evidence, _LEAST_EVIDENCE), _MOST_EVIDENCE)
        _test_for_changes(model, i, weight * z, weight * surprise, weight * evidence)
    return effect, (loss - expected) * (1.0 - variance / spread)


@jit(inline=True)
def _follow_noise(model: Predictor, i: int, error: float, share: float) -> None:
    """This `share` of the error's variance is noise. Early errors are soon forgotten."""
    regression, counts, square = model.regression, model.noise_counts, error * error * share
    counts[0] = min(counts[0] + (0.5 if counts[0] else 1.0) * share, _MEMORY)
    regression.noise[0] += (square - regression.noise[0]) * min(share / counts[0], 1.0)
    if len(model.noises) and regression.noise[0]:
        count = counts[1 + i] = min(counts[1 + i] + share, _MEMORY)
        model.noises[i] += (square - model.noises[i]) * share / count
        regression.ratios[i] = (count * model.noises[i] / regression.noise[0] + _FEW) / (
            count + _FEW
        )


@jit(inline=True)
def _test_for_changes(model: Predictor, i: int, z: float, error: float, evidence: float) -> None:
    """Errors that come in runs are weaker evidence, by their long-run variance over their own."""
    runs, count = model.runs, model.regression.posterior.counts[i]
    runs[0] = _RUN * runs[0] + error
    runs[1] += (1.0 - _RUN**2) * runs[0] ** 2
    runs[2] += error * error
    model.cusum[0] = max(model.cusum[0] + evidence / max(runs[1] / runs[2], 1.0), 0.0)
    if model.cusum[0] > model.constants.alarm:
        _clear(model)
    elif count > 3.0 and model.changes.test(i, model.constants.caution * z, count * count):
        model.restart(i)


def predictor(regression: Regression, sampling: SamplingConstants) -> Predictor:
    choices = len(regression.ratios)
    with_noise = choices * regression.fixed
    regression.noise[0] = 1.0
    model = Predictor(
        regression=regression,
        outcomes=np.zeros(2),
        outcome_counts=np.zeros(3),
        linear=np.zeros(1),
        noises=np.zeros(with_noise),
        noise_counts=np.zeros(1 + with_noise),
        changes=change_test(choices, sampling),
        swings=swings(regression.constants.handicap),
        usual_score=np.zeros(1),
        cusum=np.zeros(1),
        runs=np.array([0.0, 1.0, 1.0]),
        constants=regression.constants,
    )
    model.start()
    return model
