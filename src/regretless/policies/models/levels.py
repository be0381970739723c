"""The level: each coordinate's mean loss since its last change, and the noise about it.

The coordinates share a prior, which is fitted to them all (empirical Bayes). A mean is taken to be
its guess, plus its unit times a normal variable with the prior's centre and variance. Each noise is
shrunk towards the typical one. So what is known of some coordinates serves those seen little.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.jit import jit, kernel
from regretless.games.actions.action_set import ActionSet
from regretless.policies.models.constants import SamplingConstants
from regretless.policies.models.extremes import Extremes, extremes

TINY = 1e-200  # a variance, which keeps losses that are all alike from dividing 0 by 0


@kernel
class Levels(NamedTuple):
    counts: State  # (d,) the losses seen since the coordinate's last change
    means: State  # (d,)
    squares: State  # (d,) the sum of their squared deviations
    worst: State  # (d,) the greatest of them
    wild_at: State  # (d,) the round of the last of them if it was far above the mean, or 0
    earlier_deviations: State  # (d,) the noise's standard deviation before it, or 0
    typical_noise: State  # (1,) a variance
    centre: State  # (1,) of the prior
    variance: State  # (1,) of the prior
    known: State  # (1,) how many coordinates it was fitted to
    extremes: Extremes
    guesses: Floats  # (d,) the user's, or 0
    units: Floats  # (d,) what a guess's error is taken to be in proportion to
    guess_variance: float  # of those errors, until they have been seen
    constants: SamplingConstants

    def noise(self, i: int) -> float:
        """The variance of one loss."""
        few = self.constants.few
        return (self.squares[i] + few * self.typical_noise[0]) / (self.counts[i] - 1.0 + few) + TINY

    def posteriors(self, means: Floats, variances: Floats) -> None:
        """Write the mean and the variance of each level. Ignore those that have not been seen."""
        centre, variance, noise = self.centre[0], self.variance[0], self.typical_noise[0]
        (low, high), usual_low = self.extremes.limits(), self.extremes.least[1]
        for i in range(len(means)):  # with no branch, this loop is vectorised
            prior = self.guesses[i] + self.units[i] * centre
            between = self.units[i] ** 2 * variance + TINY
            weight = between / (self.counts[i] * between + noise)  # of each loss
            believed = usual_low if self.means[i] < low else min(self.means[i], high)
            means[i] = prior + self.counts[i] * weight * (believed - prior)
            variances[i] = weight * self.noise(i)

    def is_sound(self, i: int) -> bool:
        """Whether it has a mean, with no outlier in it from before there were limits."""
        return self.counts[i] > 0.0 and self.extremes.believed(self.means[i]) == self.means[i]

    def add(self, i: int, loss: float, deviation: float, when: float) -> None:
        """A first wild loss is clipped, and a run of them counts once.

        `when` is the round of its decision, as overdue timeouts arrive in a run without being one.
        """
        limit, counted = self.means[i] + self.constants.wild * deviation, loss
        if loss > limit:
            in_run = self.wild_at[i] > 0.0 and abs(when - self.wild_at[i]) <= self.constants.few
            counted = limit if in_run else min(loss, max(self.worst[i], limit))
        self.worst[i], self.wild_at[i] = max(self.worst[i], loss), when * (loss > limit)
        self.earlier_deviations[i] = deviation
        error = counted - self.means[i]
        self.counts[i] += 1.0
        step = error / self.counts[i]
        self.means[i] += step
        self.squares[i] += error * (error - step)

    def restart(self, i: int, loss: float) -> None:
        self.counts[i], self.means[i], self.worst[i] = 1.0, loss, loss
        self.squares[i] = self.wild_at[i] = self.earlier_deviations[i] = 0.0

    def doubt(self) -> None:
        """Let each mean count for only a few losses."""
        most = self.constants.doubt
        for i in range(len(self.counts)):
            if self.counts[i] > most:
                self.squares[i] *= (most - 1.0) / (self.counts[i] - 1.0)
                self.counts[i] = most

    def refit(self) -> None:
        _refit(self)


@jit
def _refit(levels: Levels) -> None:
    """Pool the noises, and take one step of the EM algorithm for the prior."""
    counts, units, few = levels.counts, levels.units, levels.constants.few
    squares = weight = known = losses = unit_squares = 0.0
    for i in range(len(counts)):
        if counts[i] > 0.0 and units[i] > 0.0:
            known, losses = known + 1.0, losses + counts[i]
            unit_squares += units[i] ** 2
            share = levels.is_sound(i) / (counts[i] - 1.0 + few)
            squares += share * levels.squares[i]
            weight += share * (counts[i] - 1.0)
    if known == 0.0:
        return
    unit_square = unit_squares / known
    # While little is known of the noise, the differences between coordinates stand in for it. An
    # outage makes those huge, so they count only up to a multiple of the noise that has been seen.
    between = unit_square * levels.variance[0]
    if squares > 0.0:
        between = min(between, few * squares / weight)
    noise = (few * squares + between) / (few * weight + 1.0)
    shift = spread = 0.0
    for i in range(len(counts)):
        if counts[i] > 0.0 and units[i] > 0.0:
            error = (levels.extremes.believed(levels.means[i]) - levels.guesses[i]) / units[i]
            unsure = noise / (counts[i] * units[i] ** 2)
            trust = 1.0 - unsure / (unsure + levels.variance[0] + TINY) if levels.known[0] else 1.0
            gap = trust * (error - levels.centre[0])
            shift, spread = shift + gap, spread + gap * gap + trust * unsure
    least = levels.constants.width * noise / unit_square * known * known / losses
    least *= math.sqrt(min(few / known, 1.0))  # the error of the fitted variance falls as 1/√known
    spread = max(spread - shift * shift / known, 0.0) + least + levels.guess_variance
    levels.typical_noise[0], levels.known[0] = noise, known
    levels.centre[0] += shift / known
    levels.variance[0] = spread / known if spread < math.inf else 0.0


def levels(actions: ActionSet, guesses: Floats | None, constants: SamplingConstants) -> Levels:
    d = actions.dimension
    units = np.ones(d)
    variance = 0.0 if guesses is None else constants.guess_error**2 * float(guesses.var())
    if guesses is not None and not actions.equal_sizes:  # a long road can lose more time
        units, variance = np.abs(guesses), constants.road_error**2
    return Levels(
        **{name: np.zeros(d) for name in ("counts", "means", "squares", "worst", "wild_at")},
        **{name: np.zeros(1) for name in ("typical_noise", "centre", "known")},
        earlier_deviations=np.zeros(d),
        variance=np.full(1, variance),
        extremes=extremes(constants.reach, not actions.equal_sizes),
        guesses=np.zeros(d) if guesses is None else guesses,
        units=units,
        guess_variance=variance,
        constants=constants,
    )
