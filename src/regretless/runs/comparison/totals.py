"""Lower limits on an arm's total, which hold at every look: the certificate, and the intervals.

Each row gives the arm an *entry*, an estimate of its value x ≥ 0 there. An entry depends on a bet
λ and a guess g, and is made so that exp(λ (entry - x)) has a mean of at most 1. Bets and guesses
come from fixed lists, among which the risk is shared. So the log may pick the best of them, and
the order of its rows does not matter.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats
from regretless.runs.comparison.allocation import ArmDraws

BETS = 2.0 ** np.arange(-19, 5)
_STEPS = np.arange(65)
GUESSES = np.sin(np.pi / 2 * _STEPS / 64) ** 2  # dense near 0 and 1, where variances are small
#: Half of the risk goes to the ends, and a twelfth to each finer level: the middle, quarters, ...
GUESS_SHARES = np.where(_STEPS % 64, (_STEPS & -_STEPS) / 32 / 12, 1 / 4)


class Estimator(NamedTuple):
    """A row that did not take the arm enters h = min(g, cap(w)/λ), where w is the arm's chance."""

    cap: Callable[[Floats], Floats]
    entry: Callable[[Floats, Floats, Floats, float], Floats]  # from x, w, h and λ, if it did
    spread: Callable[[Floats], Floats]  # from w, what (x - h)² adds to the variance, if it did


def _outcome_cap(chances: Floats) -> Floats:
    return -0.9 * np.log1p(-np.minimum(chances, 1 - 1e-16))


def _outcome_entry(values: Floats, chances: Floats, guesses: Floats, bet: float) -> Floats:
    return values + np.log1p(np.expm1(bet * (guesses - values)) * (1 - 1 / chances)) / bet


def _mean_entry(values: Floats, chances: Floats, guesses: Floats, bet: float) -> Floats:
    return guesses + np.log1p(bet * (values - guesses) / chances) / bet


#: Of the values that the arm had, or would have had.
OUTCOMES = Estimator(_outcome_cap, _outcome_entry, lambda w: (1 - w) / w**2)
#: Of their means.
MEANS = Estimator(lambda w: 0.9 * w, _mean_entry, lambda w: 1 / w**2)


def lower_total(
    estimator: Estimator, values: Floats, draws: ArmDraws, width: float, risk: float
) -> float:
    """The arm's total over all rows is ever below this with a probability of at most `risk`.

    `values` are those in the rows that took it. They lie in [0, `width`], which may be infinite.
    """
    if not values.any():
        return 0.0
    if math.isinf(width):  # the unit is then 2^e, which gets 1/(2 (|e| + 1) (|e| + 2)) of the risk
        power = math.ceil(math.log2(values.max()))
        width, risk = 2.0**power, risk / (2 * (abs(power) + 1) * (abs(power) + 2))
    values, chances = values / width, draws.taken
    caps, spreads = estimator.cap(chances), estimator.spread(chances)
    other_caps = np.empty(0) if draws.passed is None else estimator.cap(draws.passed)
    costs = np.log(len(BETS) / (risk * GUESS_SHARES))

    def best_guess(bet: float) -> int:
        if draws.passed is None:  # h is then unknown in the other rows, unless it is 0
            return 0
        return int(np.argmin(bet * _variances(values, spreads, caps / bet) / 2 + costs / bet))

    @functools.cache
    def limit(place: int) -> float:
        bet = float(BETS[place])
        guess = GUESSES[pick := best_guess(bet)]
        taken = estimator.entry(values, chances, np.minimum(guess, caps / bet), bet).sum()
        passed = draws.repeats * np.minimum(other_caps, guess * bet).sum() / bet
        return float(taken + passed - costs[pick] / bet)

    variance = (spreads * (values - values.mean() * (draws.passed is not None)) ** 2).sum()
    start = int(np.argmin(BETS * variance / 2 + costs[0] / BETS))
    return width * max(_climb(limit, start, len(BETS)), 0.0)


def _variances(values: Floats, spreads: Floats, caps: Floats) -> Floats:
    """Σ spread (x - h)² for each guess g, where h = min(g, cap), less what it is for g = 0."""
    variances = GUESSES * (GUESSES * spreads.sum() - 2 * (spreads * values).sum())
    low = caps < 1
    values, spreads, caps = values[low], spreads[low], caps[low]
    first = np.searchsorted(GUESSES, caps)  # of the guesses that are capped in each row

    def capped(terms: Floats) -> Floats:
        return np.bincount(first, spreads * terms, len(GUESSES)).cumsum()

    uncapped = GUESSES * (GUESSES * capped(np.ones(len(caps))) - 2 * capped(values))
    return variances - uncapped + capped(caps * (caps - 2 * values))


def _climb(height: Callable[[int], float], place: int, count: int) -> float:
    """A local maximum. Every bet's limit is valid, so to miss the best only makes it looser."""
    while True:
        near = [step for step in (place, place - 1, place + 1) if 0 <= step < count]
        if (best := max(near, key=height)) == place:
            return height(place)
        place = best
