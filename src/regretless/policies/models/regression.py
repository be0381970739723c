"""A Bayesian regression for each coordinate, on terms that they share, learnt by Kalman filters.

The weights of the block have a full covariance, and each sparse weight a variance of its own. All
variances are in units of the coordinate's noise. How much each term matters is learnt from all
coordinates together, by MacKay's (1992) evidence rule, so useless ones are shrunk away.

A coordinate that has not been seen has a state of zeros.
"""

from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.jit import jit, kernel
from regretless.base.numerics import dot, fill
from regretless.policies.models.terms import CATEGORIES, NUMBERS, Terms

# In degrees of freedom: what the first guess counts for in a family's prior, and what the family's
# prior counts for in a term's.
_GUESS_WEIGHT, _FAMILY_WEIGHT = 10.0, 1.0
_TOLERATED = 1.3  # the factor by which an old prior may leave a weight's variance wrong


@kernel
class Regression(NamedTuple):
    """There are d coordinates, B terms in the block and W sparse columns."""

    terms: Terms
    counts: State  # (d,)
    noises: State  # (d,) variances
    weights: State  # (d, B)
    covariances: State  # (d, B, B) of which the lower triangle is used
    priors: State  # (d, B) the prior precisions that they now hold
    precisions: State  # (W, d) what the data add to each sparse weight's prior precision
    scores: State  # (W, d) the weight times its whole precision
    evidence: State  # (B + W, 2) over the coordinates: squared weights, and degrees of freedom
    pooled: State  # (families, 2) their sums
    first_guess: State  # (3,) at the prior variance of a number's weight, another's, the intercept
    gains: Floats  # (B,) the covariance times the block

    def clear(self, number: float, indicator: float, intercept: float) -> None:
        """Start again, with these guesses at the prior variances."""
        _clear(self, number, indicator, intercept)

    def predict(self, first: int, means: Floats, variances: Floats) -> None:
        """For the coordinates from `first` on, at the terms last read."""
        _predict(self, first, means, variances)

    def learn(self, i: int, step: float, shrink: float) -> None:
        """At the terms z last read, add step x Σz to i's weights, and -shrink x Σzz'Σ to its Σ."""
        _learn(self, i, step, shrink)

    def restart(self, i: int) -> None:
        """Forget a coordinate's weights, after a change."""
        self.counts[i] = 0.0
        fill(self.weights[i], 0.0)
        for column in range(len(self.precisions)):
            self.precisions[column, i] = self.scores[column, i] = 0.0

    def review(self) -> None:
        """Take the evidence again for one of the block's terms, and one of the sparse ones."""
        _review(self)


@jit
def _clear(model: Regression, number: float, indicator: float, intercept: float) -> None:
    model.first_guess[0], model.first_guess[1], model.first_guess[2] = number, indicator, intercept
    fill(model.noises, 0.0)
    for i in range(len(model.counts)):
        model.restart(i)
    for table in (model.evidence, model.pooled):
        for row in range(len(table)):
            fill(table[row], 0.0)


@jit(inline=True)
def _prior(model: Regression, term: int, family: int) -> float:
    """A term's prior precision: its own evidence, shrunk to its family's and that to the guess."""
    guess = model.first_guess[0 if family == NUMBERS else 1]
    usual = (model.pooled[family, 0] + _GUESS_WEIGHT * guess) / (
        model.pooled[family, 1] + _GUESS_WEIGHT
    )
    return (model.evidence[term, 1] + _FAMILY_WEIGHT) / (
        model.evidence[term, 0] + _FAMILY_WEIGHT * usual
    )


@jit(inline=True)
def _sparse_prior(model: Regression, n: int) -> float:
    terms = model.terms
    return _prior(model, len(terms.block) + terms.columns[n], terms.families[n])


@jit(inline=True)
def _block_prior(model: Regression, j: int) -> float:
    return _prior(model, j, NUMBERS) if j else 1.0 / model.first_guess[2]


@jit(fastmath={"reassoc", "nsz", "nnan", "contract"})
def _quadratic(lower: Floats, vector: Floats) -> float:
    result = 0.0
    for j in range(len(vector)):
        result += lower[j, j] * vector[j] * vector[j]
        row = 0.0
        for k in range(j):
            row += lower[j, k] * vector[k]
        result += 2.0 * row * vector[j]
    return result


@jit
def _predict(model: Regression, first: int, means: Floats, variances: Floats) -> None:
    terms, block = model.terms, model.terms.block
    unseen = -1.0
    for n in range(len(means)):
        if model.counts[first + n] > 0.0:
            means[n] = dot(model.weights[first + n], block)
            variances[n] = max(_quadratic(model.covariances[first + n], block), 0.0)
            continue
        if unseen < 0.0:
            unseen = 0.0
            for j in range(len(block)):
                unseen += block[j] ** 2 / _block_prior(model, j)
        means[n], variances[n] = model.weights[first + n, 0], unseen
    for term in range(terms.size[0]):
        prior, value, column = _sparse_prior(model, term), terms.values[term], terms.columns[term]
        precisions, scores = model.precisions[column, first:], model.scores[column, first:]
        for n in range(len(means)):
            spread = value / (prior + precisions[n])
            means[n] += spread * scores[n]
            variances[n] += spread * value


@jit(fastmath={"reassoc", "nsz", "nnan", "contract"})
def _multiply(lower: Floats, vector: Floats, out: Floats) -> None:
    for j in range(len(vector)):
        row, value = lower[j, j] * vector[j], vector[j]
        for k in range(j):
            row += lower[j, k] * vector[k]
            out[k] += lower[j, k] * value
        out[j] = row


@jit
def _move(model: Regression, i: int, step: float, shrink: float) -> None:
    """A Kalman filter's step for the block, along `gains`."""
    weights, lower, gains = model.weights[i], model.covariances[i], model.gains
    for j in range(len(gains)):
        weights[j] += step * gains[j]
        factor = shrink * gains[j]
        for k in range(j + 1):
            lower[j, k] -= factor * gains[k]


@jit
def _learn(model: Regression, i: int, step: float, shrink: float) -> None:
    terms, lower = model.terms, model.covariances[i]
    if model.counts[i] == 0.0:
        for j in range(len(lower)):
            fill(lower[j], 0.0)
            model.priors[i, j] = _block_prior(model, j)
            lower[j, j] = 1.0 / model.priors[i, j]
    model.counts[i] += 1.0
    _multiply(lower, terms.block, model.gains)
    _move(model, i, step, shrink)
    for n in range(terms.size[0]):
        column, value, prior = terms.columns[n], terms.values[n], _sparse_prior(model, n)
        variance = 1.0 / (prior + model.precisions[column, i])
        weight = variance * (model.scores[column, i] + step * value)
        model.precisions[column, i] += shrink * value**2 / (1.0 - shrink * value**2 * variance)
        model.scores[column, i] = weight * (prior + model.precisions[column, i])
    _revise_prior(model, i)


@jit
def _revise_prior(model: Regression, i: int) -> None:
    """Bring the prior that is most out of date up to date, as if a weight were seen to be 0."""
    lower, worst, ratio = model.covariances[i], 0, _TOLERATED
    for j in range(1, len(lower)):
        change = 1.0 + (_block_prior(model, j) - model.priors[i, j]) * lower[j, j]
        if change > ratio or 0.0 < change * ratio < 1.0:
            worst, ratio = j, max(change, 1.0 / change)
    if worst:
        added = _block_prior(model, worst) - model.priors[i, worst]
        model.priors[i, worst] += added
        for j in range(len(lower)):
            model.gains[j] = lower[max(j, worst), min(j, worst)]
        shrink = added / (1.0 + added * lower[worst, worst])
        _move(model, i, -shrink * model.weights[i, worst], shrink)


@jit(inline=True)
def _set_evidence(
    model: Regression, term: int, family: int, squares: float, freedom: float
) -> None:
    for place, value in enumerate((squares, freedom)):
        others = max(model.pooled[family, place] - model.evidence[term, place], 0.0)
        model.pooled[family, place], model.evidence[term, place] = others + value, value


@jit
def _review(model: Regression) -> None:
    terms, turn = model.terms, int(model.terms.rounds[0])
    if len(terms.block) > 1:
        j, squares, freedom = 1 + turn % (len(terms.block) - 1), 0.0, 0.0
        for i in range(len(model.counts)):
            if model.counts[i] > 0.0 and model.noises[i] > 0.0:
                squares += model.weights[i, j] ** 2 / model.noises[i]
                freedom += max(1.0 - model.priors[i, j] * model.covariances[i, j, j], 0.0)
        _set_evidence(model, j, NUMBERS, squares, freedom)
    if terms.size[0]:
        n, squares, freedom = turn % terms.size[0], 0.0, 0.0
        column, prior = terms.columns[n], _sparse_prior(model, n)
        for i in range(len(model.counts)):
            if model.noises[i] > 0.0:
                variance = 1.0 / (prior + model.precisions[column, i])
                squares += (variance * model.scores[column, i]) ** 2 / model.noises[i]
                freedom += variance * model.precisions[column, i]
        _set_evidence(model, len(terms.block) + column, terms.families[n], squares, freedom)


def regression(terms: Terms, coordinates: int, first_guess: tuple[float, ...]) -> Regression:
    block = len(terms.block)
    return Regression(
        terms=terms,
        counts=np.zeros(coordinates),
        noises=np.zeros(coordinates),
        weights=np.zeros((coordinates, block)),
        covariances=np.zeros((coordinates, block, block)),
        priors=np.zeros((coordinates, block)),
        precisions=np.zeros((terms.width, coordinates)),
        scores=np.zeros((terms.width, coordinates)),
        evidence=np.zeros((block + terms.width, 2)),
        pooled=np.zeros((CATEGORIES + len(terms.counts), 2)),
        first_guess=np.array(first_guess),
        gains=np.zeros(block),
    )
