"""The polynomial potential with a rate for each expert (Gaillard, Stoltz and van Erven, 2014).

Let D_k = S_k + B, where B is the largest r² so far, and let u_k ≥ 0 be expert k's lead: R_k, less
any margin. Weights are proportional to q_k u_k / D_k. In a round, a term q_k u_k² / D_k of the
potential rises by at most q_k Δ(u_k²) / D_k, and by at most q_k (Cauchy-Schwarz). With C the
running total of the smaller ones, u_k ≤ √(D_k C / q_k). C stays small as Δ(u²) ≤ 2ur + r², and the
weights cancel the sum of the terms in ur.
"""

import math
from typing import NamedTuple, Protocol

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.jit import kernel
from regretless.base.numerics import copy, normalise, total
from regretless.policies.experts.regrets import RegretLearner, leader
from regretless.shell.recipe import NEWCOMERS

_TINY = 1e-300  # keeps D above 0


class Margin(Protocol):
    """Lets `guards/margin.py` use this potential, but react only to regret beyond the noise."""

    def of(self, expert: int, scale: float) -> float:
        """The regret that earns no weight. It must not fall as D_k, the scale, grows."""

    def peak(self, regrets: Floats, before: float) -> float:
        """B after a round."""


@kernel
class NoMargin(NamedTuple):
    def of(self, expert: int, scale: float) -> float:
        return 0.0

    def peak(self, regrets: Floats, before: float) -> float:
        for k in range(len(regrets)):
            square = regrets[k] * regrets[k]
            before = square if square > before else before
        return before


@kernel
class Polynomial(NamedTuple):
    """ML-Poly's rule. The letters are those of this module's docstring."""

    regrets: State  # (K,) R
    squares: State  # (K,) S
    rates: State  # (K,) q / D, or 0 before an expert's first round
    leads: State  # (K,) u
    peak: State  # (1,) B
    spent: State  # (1,) C
    prior: Floats  # (K,) q
    rises: Floats  # (K,)
    margin: Margin

    def shares(self, out: Floats) -> None:
        for k in range(len(out)):
            out[k] = self.rates[k] * self.leads[k]

    def weights(self, out: Floats) -> None:
        self.shares(out)
        if not total(out) > 0.0:
            copy(self.prior, out)
        normalise(out)

    def absorb(self, regrets: Floats) -> None:
        self.add(regrets)
        self.settle()

    def add(self, regrets: Floats) -> None:
        """The weights stay as they are until `settle`. The bound needs that after every round."""
        self.peak[0] = self.margin.peak(regrets, self.peak[0])
        for k in range(len(regrets)):
            self.regrets[k] += regrets[k]
            self.squares[k] += regrets[k] * regrets[k]

    def settle(self) -> None:
        peak, rises = self.peak[0] + _TINY, self.rises
        for k in range(len(rises)):
            scale, before, prior = self.squares[k] + peak, self.leads[k], self.prior[k]
            after, rate = max(self.regrets[k] - self.margin.of(k, scale), 0.0), prior / scale
            rises[k] = min((after * after - before * before) * max(rate, self.rates[k]), prior)
            self.leads[k], self.rates[k] = after, rate
        self.spent[0] += max(total(rises), 0.0)


def polynomial(prior: Floats, margin: Margin | None = None) -> Polynomial:
    k = len(prior)
    sums = np.zeros(k), np.zeros(k), np.zeros(k), np.zeros(k), np.zeros(1), np.zeros(1)
    return Polynomial(*sums, prior, np.zeros(k), NoMargin() if margin is None else margin)


def polynomial_bound(rule: Polynomial, first: int = 0) -> float:
    """A bound on R_k for every k from `first` on."""
    k = first + leader(rule.regrets[first:], rule.squares[first:])
    scale = abs(float(rule.squares[k] + rule.peak[0]))
    lead = math.sqrt(scale) * math.sqrt(abs(rule.spent[0]) / rule.prior[k])
    return rule.margin.of(k, scale) + lead


class MLPoly(RegretLearner[Polynomial]):
    """Polynomial weights with a rate for each expert, as in the R package opera 1.2.2.

    With r the regret to an expert in a round, its weight is proportional to max(Σ r, 0) / D. Here
    D is Σ r² plus the largest r² of any expert. It needs neither range nor horizon, and units do
    not matter. `bound` covers the rounds so far. It is √(D C) for the best expert, where C grows
    like K ln T at most.

    >>> learner = MLPoly(3)
    >>> learner.update([0, 0, 3])
    >>> learner.weights()
    array([0.5, 0.5, 0. ])

    It is slow to leave an expert who has led for long, which `FixedShare` is not.
    """

    _bound_survives = NEWCOMERS
    basis = "ML-Poly's bound is proved. It depends on the data, and covers the rounds so far."

    def _rule_for(self, prior: Floats) -> Polynomial:
        return polynomial(prior)

    def _bound(self) -> float:
        return polynomial_bound(self.regret_rule)
