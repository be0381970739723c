"""The joint normal posterior of the weights that all choices share and of each one's own.

The shared weights are w ~ N(weights, covariance). Given them, choice i's own are independent of
the others', and N(own_weights[i] - couplings[i]' w, own_covariances[i]). So a Kalman step touches
one choice, and yet is exact. Only the first H shared weights are coupled, to bound a choice's
memory. The rest are taken as known when its own weights learn.

Shared variances are in units of the usual noise. A choice's own are in units of its noise, which is
`ratio` times as much. Only the lower triangle of a covariance is used.
"""

from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.jit import jit, kernel
from regretless.base.numerics import copy, dot, fill
from regretless.games.dense import add_multiple
from regretless.policies.features.constants import FeatureConstants
from regretless.policies.features.terms import Terms, terms

_ANY_ORDER = {"reassoc", "nsz", "nnan", "contract"}
_TOLERATED = 1.3  # the factor by which an old prior may leave a weight's variance wrong
_MOST_COUPLED = 64


@kernel
class JointPosterior(NamedTuple):
    """There are K choices, and room for B own terms and S shared ones."""

    own: Terms
    shared: Terms
    counts: State  # (K,) of the answers. With none, a choice has the prior, and stale arrays.
    known: State  # (1,) how many choices have had an answer
    own_weights: State  # (K, B)
    own_covariances: State  # (K, B, B)
    own_priors: State  # (K, B) the prior precisions that they now hold
    couplings: State  # (K, H, B)
    evidence: State  # (K, B, 2) what each choice has added to `own.squares` and `own.freedoms`
    weights: State  # (S,)
    covariance: State  # (S, S)
    priors: State  # (S,) the prior precisions that it now holds
    reduced: Floats  # (S,) the shared terms, less what a choice's own weights make up for
    gains: Floats  # (S,) the covariance times those
    own_gains: Floats  # (B,)

    def predict(self, i: int) -> tuple[float, float, float]:
        """At the terms last read: the mean, its own variance and its shared variance."""
        return _predict(self, i)

    def learn(self, i: int, error: float, total: float, ratio: float) -> None:
        """A Kalman step at the terms last read. `total` is the variance of the `error`."""
        _learn(self, i, error, total, ratio)

    def level(self, i: int) -> float:
        """The mean where every input is 0."""
        return float(self.weights[0] + (_own_weight(self, i, 0) if self.counts[i] else 0.0))

    def review(self, i: int, noise: float, ratio: float) -> None:
        """Take a choice's evidence again, and bring its most outdated prior up to date."""
        if self.counts[i]:
            _review_own(self, i, noise, ratio)

    def review_shared(self, noise: float) -> None:
        if self.shared.used[0] > 1:
            _review_shared(self, noise)

    def add_own(self, left: int, right: int, family: int) -> None:
        j = self.own.used[0]
        self.own.append(left, right, family)
        for i in range(len(self.counts)):
            if self.counts[i]:
                _start_weight(
                    self.own_covariances[i], self.own_priors[i], j, self.own.precisions[j]
                )

    def add_shared(self, left: int, right: int, family: int) -> None:
        j = self.shared.used[0]
        self.shared.append(left, right, family)
        _start_weight(self.covariance, self.priors, j, self.shared.precisions[j])

    def restart(self, i: int) -> None:
        """Forget a choice's own weights. What it has shown of the priors stays."""
        self.known[0] -= self.counts[i] > 0.0
        self.counts[i] = 0.0

    def clear(self) -> None:
        """Forget all but which terms there are. Then call `start`."""
        self.known[0] = 0.0
        fill(self.counts, 0.0)
        fill(self.weights, 0.0)
        for i in range(len(self.counts)):
            for j in range(self.own.used[0]):
                self.evidence[i, j, 0] = self.evidence[i, j, 1] = 0.0
        self.own.clear()
        self.shared.clear()

    def start(self) -> None:
        """Give the weights their priors."""
        self.own.refresh()
        self.shared.refresh()
        for j in range(self.shared.used[0]):
            _start_weight(self.covariance, self.priors, j, self.shared.precisions[j])


@jit(fastmath=_ANY_ORDER)
def _quadratic(lower: Floats, vector: Floats) -> float:
    result = 0.0
    for j in range(len(vector)):
        row = 0.5 * lower[j, j] * vector[j]
        for k in range(j):
            row += lower[j, k] * vector[k]
        result += row * vector[j]
    return max(2.0 * result, 0.0)


@jit(fastmath=_ANY_ORDER)
def _multiply(lower: Floats, vector: Floats, out: Floats) -> None:
    for j in range(len(vector)):
        row, value = lower[j, j] * vector[j], vector[j]
        for k in range(j):
            row += lower[j, k] * vector[k]
            out[k] += lower[j, k] * value
        out[j] = row


@jit(fastmath=_ANY_ORDER)
def _move(weights: Floats, lower: Floats, gains: Floats, error: float, total: float) -> None:
    """With g the gains, add g error / total to the weights and -g g' / total to `lower`."""
    for j in range(len(gains)):
        factor = gains[j] / total
        weights[j] += factor * error
        for k in range(j + 1):
            lower[j, k] -= factor * gains[k]


@jit(inline=True)
def _column(lower: Floats, j: int, out: Floats) -> None:
    for k in range(len(out)):
        out[k] = lower[max(j, k), min(j, k)]


@jit
def _start_weight(lower: Floats, priors: Floats, j: int, precision: float) -> None:
    fill(lower[j, :j], 0.0)
    lower[j, j], priors[j] = 1.0 / precision, precision


@jit(inline=True)
def _coupled(model: JointPosterior) -> int:
    return min(model.shared.used[0], model.couplings.shape[1])


@jit(inline=True)
def _reduce(model: JointPosterior, i: int) -> None:
    own, couplings = model.own.values[: model.own.used[0]], model.couplings[i]
    copy(model.shared.values[: model.shared.used[0]], model.reduced)
    if len(own) == 1:
        for h in range(_coupled(model)):
            model.reduced[h] -= couplings[h, 0]
    else:
        for h in range(_coupled(model)):
            model.reduced[h] -= dot(own, couplings[h])


@jit
def _predict(model: JointPosterior, i: int) -> tuple[float, float, float]:
    own, shared = model.own.values[: model.own.used[0]], model.shared.values
    mean = variance = 0.0
    if model.counts[i]:
        _reduce(model, i)
        shared, mean = model.reduced, dot(own, model.own_weights[i])
        variance = _quadratic(model.own_covariances[i], own)
    else:
        for j in range(len(own)):
            variance += own[j] ** 2 / model.own.precisions[j]
    shared = shared[: model.shared.used[0]]
    return mean + dot(shared, model.weights), variance, _quadratic(model.covariance, shared)


@jit
def _learn(model: JointPosterior, i: int, error: float, total: float, ratio: float) -> None:
    own = model.own.values[: model.own.used[0]]
    if not model.counts[i]:
        model.known[0] += 1.0
        fill(model.own_weights[i], 0.0)
        for h in range(model.couplings.shape[1]):
            fill(model.couplings[i, h], 0.0)
        for j in range(len(own)):
            _start_weight(model.own_covariances[i], model.own_priors[i], j, model.own.precisions[j])
    model.counts[i] += 1.0
    _reduce(model, i)
    _multiply(model.own_covariances[i], own, model.own_gains)
    _multiply(model.covariance, model.reduced[: model.shared.used[0]], model.gains)
    _step(model, i, error, total, ratio)


@jit
def _step(model: JointPosterior, i: int, error: float, total: float, ratio: float) -> None:
    """Condition on one observation, whose `reduced`, `gains` and `own_gains` are in place."""
    gains, own_gains = model.gains[: model.shared.used[0]], model.own_gains[: model.own.used[0]]
    rest, coupled = total - dot(gains, model.reduced), model.reduced[: _coupled(model)]
    _move(model.weights, model.covariance, gains, error, total)
    own_error = error * rest / total + dot(coupled, model.weights)
    _move(model.own_weights[i], model.own_covariances[i], own_gains, own_error, rest / ratio)
    for h in range(len(coupled)):
        add_multiple(model.couplings[i, h], coupled[h] * ratio / rest, own_gains)


@jit
def _most_outdated(wanted: Floats, held: Floats, lower: Floats, first: int) -> int:
    """The term whose variance is most wrong for holding an old prior, or -1 if none is by much."""
    worst, factor = -1, _TOLERATED
    for j in range(first, len(wanted)):
        change = max(1.0 + (wanted[j] - held[j]) * lower[j, j], 1e-9)
        if change > factor or change * factor < 1.0:
            worst, factor = j, max(change, 1.0 / change)
    return worst


@jit(inline=True)
def _revise(wanted: Floats, held: Floats, j: int, variance: float) -> float:
    """A new prior is an observation that the weight is 0, with the added precision.

    Returns the variance of that observation's error. It is negative for a prior that widens, which
    may do so only tenfold at a time, so that rounding cannot make a variance negative.
    """
    added = max(wanted[j] - held[j], -0.9 / variance)
    held[j] += added
    return variance + 1.0 / added


@jit(inline=True)
def _own_weight(model: JointPosterior, i: int, j: int) -> float:
    """Its mean. This also makes `reduced` that of an observation of this weight alone."""
    coupled = model.reduced[: _coupled(model)]
    for h in range(len(coupled)):
        coupled[h] = -model.couplings[i, h, j]
    weight = model.own_weights[i, j]
    for h in range(len(coupled)):
        weight += coupled[h] * model.weights[h]
    return weight


@jit
def _review_own(model: JointPosterior, i: int, noise: float, ratio: float) -> None:
    own, lower, held = model.own, model.own_covariances[i], model.own_priors[i]
    count, evidence, reduced = own.used[0], model.evidence[i], model.reduced
    for j in range(count):
        square, variance = min(_own_weight(model, i, j) ** 2 / (noise * ratio), 1e6), lower[j, j]
        if j == 0:  # shared weights may explain a choice's level, and seldom its slopes
            variance += _quadratic(model.covariance, reduced[: _coupled(model)]) / ratio
        freedom = max(1.0 - held[j] * variance, 0.0)
        own.squares[j] = max(own.squares[j] - evidence[j, 0], 0.0) + square
        own.freedoms[j] = max(own.freedoms[j] - evidence[j, 1], 0.0) + freedom
        evidence[j, 0], evidence[j, 1] = square, freedom
    j = _most_outdated(own.precisions[:count], held, lower, 0)
    if j >= 0:
        reduced = reduced[: model.shared.used[0]]
        fill(reduced, 0.0)
        weight = _own_weight(model, i, j)
        _column(lower, j, model.own_gains[:count])
        _multiply(model.covariance, reduced, model.gains)
        variance = lower[j, j] + dot(reduced, model.gains) / ratio
        _step(model, i, -weight, ratio * _revise(own.precisions, held, j, variance), ratio)


@jit
def _review_shared(model: JointPosterior, noise: float) -> None:
    shared, lower, count = model.shared, model.covariance, model.shared.used[0]
    for j in range(1, count):
        shared.squares[j] = min(model.weights[j] ** 2 / noise, 1e6)
        shared.freedoms[j] = max(1.0 - model.priors[j] * lower[j, j], 0.0)
    j = _most_outdated(shared.precisions[:count], model.priors, lower, 1)
    if j >= 0:
        _column(lower, j, model.gains[:count])
        total = _revise(shared.precisions, model.priors, j, lower[j, j])
        _move(model.weights, lower, model.gains[:count], -model.weights[j], total)


def posterior(choices: int, own: int, shared: int, constants: FeatureConstants) -> JointPosterior:
    """With room for this many terms of each kind."""
    return JointPosterior(
        own=terms(own, constants),
        shared=terms(shared, constants),
        counts=np.zeros(choices),
        known=np.zeros(1),
        own_weights=np.zeros((choices, own)),
        own_covariances=np.zeros((choices, own, own)),
        own_priors=np.zeros((choices, own)),
        couplings=np.zeros((choices, min(shared, _MOST_COUPLED), own)),
        evidence=np.zeros((choices, own, 2)),
        covariance=np.zeros((shared, shared)),
        **{name: np.zeros(shared) for name in ("weights", "priors", "reduced", "gains")},
        own_gains=np.zeros(own),
    )
