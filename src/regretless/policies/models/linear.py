"""A model for when only an action's total is seen: Bayesian linear regression that forgets.

An action of k coordinates is taken to have k times the noise of one, and the coordinates' means
to differ at least as much as that noise. Variances are in units of it, so no scale is needed.
"""

import math
from typing import NamedTuple, Protocol

import numpy as np

from regretless.base.arrays import Floats, Ints, State
from regretless.base.jit import jit, kernel, native
from regretless.base.numerics import copy, dot, fill, total
from regretless.base.random import Random
from regretless.games.actions.action_set import ActionSet
from regretless.games.dense import backward, cholesky, fill_normal, forward
from regretless.games.round import Round
from regretless.policies.models.changes import ChangeTest, change_test
from regretless.policies.models.constants import CONSTANTS, SamplingConstants
from regretless.policies.models.exploration import Exploration, exploration
from regretless.policies.models.extremes import Extremes, extremes

MOST_JOINT = 1024  # coordinates. Past this, a joint posterior is too slow and too large to save.
_ROUNDING = 1e-12
_LEAST_RIDGE = 0.01  # keeps the precision well conditioned where there is no noise
_LEVEL_VARIANCE = 100.0  # of the level that all coordinates share, which is all but unknown


class LinearPosterior(Protocol):
    @property
    def period(self) -> int:
        """The rounds between refits."""

    def learn(self, action: Ints, cost: float) -> float:
        """Take in one total. Returns how far off the forecast was, in the noise's units."""

    def unexplored(self, out: Floats) -> None:
        """Write the share of each mean that is still a guess from the shared level."""

    def refit(self, kept: float, noise: float) -> None:
        """Forget all but this share of the evidence, and bring the posterior up to date."""

    def sample(self, noise: Floats, spread: float) -> None:
        """Turn standard normal draws into mean losses, with their deviations times `spread`."""


@kernel
class Joint(NamedTuple):
    """Ridge regression, which learns what coordinates cost from how actions overlap."""

    gram: State  # (d, d) Σ V Vᵀ / k
    evidence: State  # (d,) Σ V cost / k
    factor: State  # (d, d) of the precision at the last refit
    means: State  # (d,) at the last refit
    ridge: State  # (1,) the prior precision of a mean about the shared level, at the last refit
    widening: float
    scratch: Floats
    period: int

    def learn(self, action: Ints, cost: float) -> float:
        return _learn_jointly(self, action, cost)

    def unexplored(self, out: Floats) -> None:
        _unexplored(self, out)

    def refit(self, kept: float, noise: float) -> None:
        _fit_ridge(self, noise)
        _refit(self, kept)

    def sample(self, noise: Floats, spread: float) -> None:
        _sample_jointly(self, noise, spread)


@native
def _learn_jointly(posterior: Joint, action: Ints, cost: float) -> float:
    error, share = cost, 1.0 / len(action)
    fill(posterior.scratch, 0.0)
    for i in action:
        error -= posterior.means[i]
        posterior.scratch[i] = 1.0
        posterior.evidence[i] += share * cost
        for j in action:
            posterior.gram[i, j] += share
    forward(posterior.factor, posterior.scratch)
    return error / math.sqrt(len(action) + dot(posterior.scratch, posterior.scratch))


@jit
def _fit_ridge(posterior: Joint, noise: float) -> None:
    """Widen the prior where the means differ by far more than the noise.

    Under a narrow prior, a favourite's coordinates share its total evenly, so a poor one stays.
    """
    means = posterior.means
    level, spread = total(means) / len(means), 0.0
    for mean in means:
        spread += (mean - level) ** 2 / len(means)
    usual = posterior.widening * noise * noise
    posterior.ridge[0] = max(usual / spread, _LEAST_RIDGE) if spread > usual else 1.0


@native
def _refit(posterior: Joint, kept: float) -> None:
    dimension, ridge = len(posterior.means), posterior.ridge[0]
    shared = ridge / (dimension + 1.0 / _LEVEL_VARIANCE)
    for i in range(dimension):
        posterior.evidence[i] *= kept
        for j in range(dimension):
            posterior.gram[i, j] *= kept
        for j in range(i + 1):
            posterior.factor[i, j] = posterior.gram[i, j] - shared
        posterior.factor[i, i] += ridge
    cholesky(posterior.factor, dimension)
    copy(posterior.evidence, posterior.means)
    forward(posterior.factor, posterior.means)
    backward(posterior.factor, posterior.means)


@native
def _unexplored(posterior: Joint, out: Floats) -> None:
    """ridge (gram + ridge I)⁻¹ 1, from the factor by Sherman and Morrison's formula."""
    fill(out, 1.0)
    forward(posterior.factor, out)
    scale = 1.0 / (1.0 / posterior.ridge[0] + dot(out, out) / (len(out) + 1.0 / _LEVEL_VARIANCE))
    backward(posterior.factor, out)
    for i in range(len(out)):
        out[i] *= scale


@native
def _sample_jointly(posterior: Joint, noise: Floats, spread: float) -> None:
    backward(posterior.factor, noise)
    for i in range(len(noise)):
        noise[i] = posterior.means[i] + spread * noise[i]


@kernel
class Uncorrelated(NamedTuple):
    """A Kalman filter that drops correlations, so that a round takes O(d)."""

    offsets: State  # (d,) each mean, less the level
    variances: State  # (d,)
    level: State  # (2,) the mean loss of a coordinate, and the rounds behind it
    period: int

    def learn(self, action: Ints, cost: float) -> float:
        return _learn_diagonally(self, action, cost)

    def unexplored(self, out: Floats) -> None:
        copy(self.variances, out)

    def refit(self, kept: float, noise: float) -> None:
        self.level[1] *= kept
        for i in range(len(self.variances)):
            self.variances[i] /= kept + (1.0 - kept) * self.variances[i]

    def sample(self, noise: Floats, spread: float) -> None:
        for i in range(len(noise)):
            deviation = spread * math.sqrt(self.variances[i]) * noise[i]
            noise[i] = self.level[0] + self.offsets[i] + deviation


@jit
def _learn_diagonally(posterior: Uncorrelated, action: Ints, cost: float) -> float:
    error, variance = cost, float(len(action))
    for i in action:
        error -= posterior.level[0] + posterior.offsets[i]
        variance += posterior.variances[i]
    posterior.level[1] += 1.0
    common = error / posterior.level[1]
    posterior.level[0] += common / len(action)
    for i in action:
        gain = posterior.variances[i] / variance
        posterior.offsets[i] += gain * (error - common)
        posterior.variances[i] *= 1.0 - gain
    return error / math.sqrt(variance)


@kernel
class Optimism(NamedTuple):
    """Where actions differ in size, one long road would make all others seem as long.

    So with no prior, what is unexplored gets a bonus. It is a share of the usual loss, which grows
    with the log of the rounds, and falls as more coordinates are explored.
    """

    rounds: State  # (1,) since the last change
    weight: float  # 0 where none is needed
    bonuses: Floats  # (d,) taken off the round's samples

    def saved_as(self) -> str:
        return "optimism 1"


@native
def _set_bonuses(optimism: Optimism, posterior: LinearPosterior, usual: float) -> None:
    bonuses = optimism.bonuses
    posterior.unexplored(bonuses)
    known = float(len(bonuses))
    for share in bonuses:
        known -= share
    known = max(known, 1.0)
    most = optimism.weight * usual * math.log(1.0 + optimism.rounds[0] / known) / math.sqrt(known)
    for i in range(len(bonuses)):
        bonuses[i] *= most


@kernel
class Linear(NamedTuple):
    posterior: LinearPosterior  # of the mean losses above `origin`
    origin: State  # (1,) the first total, for each of its coordinates
    squares: State  # (2,) a discounted sum of squared prediction errors, and their count
    age: State  # (1,) the rounds since the last change
    rounds: State  # (1,)
    counts: State  # (d,) the totals that a coordinate was in, since its last change
    changes: ChangeTest  # of the errors of those totals
    exploration: Exploration
    dimension: int
    extremes: Extremes  # of the totals, for each of their coordinates
    prior: Floats  # (d,) a guess at each mean loss, which the posterior corrects
    guessed: bool  # whether there is one
    shift_free: bool  # whether the best action ignores a constant added to every loss
    optimism: Optimism
    scratch: Floats  # (d,)
    constants: SamplingConstants

    def noise(self) -> float:
        # With no error yet, all means are equal, and any scale explores alike.
        return math.sqrt(self.squares[0] / self.squares[1]) if self.squares[0] > 0.0 else 1.0

    def observe(self, round: Round, seen: Floats) -> None:
        if round.size[0]:
            _observe(self, round.action[: round.size[0]], seen[0])

    def is_alarming(self, round: Round, seen: Floats) -> bool:
        size = round.size[0]
        usual, wild = self.forecast(round.action[:size], self.scratch), self.constants.wild
        return self.squares[0] > 0.0 and seen[0] > usual + wild * self.noise() * size**0.5

    def least_loss(self) -> float:
        return self.extremes.least[-1]

    def probe_rates(self, out: Floats) -> None:
        self.exploration.rates(self.changes.drops, self.rounds[0] + 1.0, out)

    def sample(self, round: Round, number: int, random: Random, out: Floats) -> None:
        if number == 0 and self.optimism.weight:
            _set_bonuses(self.optimism, self.posterior, abs(self.origin[0]))
        _sample(self, random, out)

    def forecast(self, action: Ints, scratch: Floats) -> float:
        """An action's mean total."""
        fill(scratch, 0.0)
        self.posterior.sample(scratch, 0.0)
        mean = 0.0
        for i in action:
            mean += self.prior[i] + scratch[i] + self.origin[0]
        return mean

    def saved_as(self) -> str:
        return "linear model 2"


@native
def _observe(model: Linear, action: Ints, cost: float) -> None:
    model.optimism.rounds[0] += 1.0
    mean = cost / len(action)
    clipped = model.extremes.clipped(mean)
    cost = cost if clipped == mean else clipped * len(action)
    for i in action:
        cost -= model.prior[i]
    if model.squares[1] == 0.0:
        model.origin[0] = cost / len(action)
        if not model.shift_free:  # or two like costs would pass for proof that short is best
            model.squares[0], model.squares[1] = model.origin[0] * model.origin[0], 1.0
    excess = cost - model.origin[0] * len(action)
    error = model.posterior.learn(action, excess if abs(excess) > _ROUNDING * abs(cost) else 0.0)
    z = error / model.noise() if model.squares[0] > 0.0 else 0.0
    changed = _test_for_change(model, action, z)
    age = model.age[0] = model.age[0] + 1.0
    # A round's weight grows with its number, so what looked bad long ago is tried again.
    memory, period = age + model.dimension, model.posterior.period
    model.squares[0] = (1.0 - 1.0 / memory) * model.squares[0] + error * error
    model.squares[1] = (1.0 - 1.0 / memory) * model.squares[1] + 1.0
    if changed:
        model.age[0] = model.optimism.rounds[0] = 0.0
        constants = model.constants
        kept = min(constants.kept, constants.kept_rounds * model.dimension / age)
        model.posterior.refit(kept, model.noise())
    elif age % period == 0.0:
        model.posterior.refit((memory - period) / memory, model.noise())


@jit
def _test_for_change(model: Linear, action: Ints, z: float) -> bool:
    """Each coordinate has its own test, so that one seldom tried gathers evidence too."""
    model.rounds[0] += 1.0
    changed = False
    for i in action:
        model.counts[i] += 1.0
        change = model.changes.test(i, model.constants.total_weight * z, model.counts[i] ** 2)
        if change:
            model.exploration.note_change(i, change, model.counts[i], model.rounds[0])
            model.counts[i], changed = 0.0, True
    return changed


@native
def _sample(model: Linear, random: Random, out: Floats) -> None:
    fill_normal(out, random)
    model.posterior.sample(out, model.constants.total_spread * model.noise())
    origin = 0.0 if model.shift_free else model.origin[0]
    for i in range(len(out)):
        if model.squares[1]:
            loss = model.prior[i] + out[i] + origin - model.optimism.bonuses[i]
        else:  # with no data, the prior or any loss ≥ 0
            loss = model.prior[i] if model.guessed else abs(out[i])
        out[i] = loss if abs(loss) < 1e280 else 0.0  # oracles need finite losses


def linear(
    actions: ActionSet, prior: Floats | None, constants: SamplingConstants = CONSTANTS
) -> Linear:
    optimism = constants.optimism if prior is None and not actions.equal_sizes else 0.0
    return Linear(
        posterior=_prior(actions.dimension, constants),
        origin=np.zeros(1),
        squares=np.zeros(2),
        rounds=np.zeros(1),
        counts=np.zeros(actions.dimension),
        changes=change_test(actions.dimension, constants),
        exploration=exploration(actions.dimension, constants),
        constants=constants,
        age=np.zeros(1),
        dimension=actions.dimension,
        extremes=extremes(constants.reach, not actions.equal_sizes),
        prior=np.zeros(actions.dimension) if prior is None else prior,
        guessed=prior is not None,
        shift_free=actions.equal_sizes and actions.least_loss < 0,
        optimism=Optimism(np.zeros(1), optimism, np.zeros(actions.dimension)),
        scratch=np.zeros(actions.dimension),
    )


def _prior(dimension: int, constants: SamplingConstants) -> LinearPosterior:
    period = max(8, dimension // 16)  # a refit then costs about as much as the rounds between
    if dimension > MOST_JOINT:
        return Uncorrelated(np.zeros(dimension), np.ones(dimension), np.zeros(2), period)
    gram, (evidence, means, scratch) = np.zeros((dimension, dimension)), np.zeros((3, dimension))
    return Joint(
        gram, evidence, np.eye(dimension), means, np.ones(1), constants.widening, scratch, period
    )
