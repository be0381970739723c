"""The evidence that one arm is better than another: the wealth of a bet that it is.

Each row that took the first arm or the second multiplies a wealth by 1 + c (y - g) s. Here y is the
gain in [0, 1], and s is w₂/(w₁ + w₂) or -w₁/(w₁ + w₂), from the two arms' chances. Unless the first
arm is better in that row, this factor has a mean of at most 1, whatever the bet c and the guess g.
A bet is lowered in any row where the factor could otherwise fall below 0.2.

The evidence is a fixed average of the wealths over c and g, so the rows' order does not matter.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, Ints
from regretless.runs.comparison.allocation import Allocation

BETS = 0.8 * 2.0 ** np.arange(5, -10, -1)
#: Large bets are for outcomes that vary little within their range, and small ones for huge logs.
BET_SHARES = np.repeat([0.04, 0.12, 0.02], [5, 6, 4])
_LOW_GUESSES = np.array([0, 0.02, 0.05, 0.1, 0.2, 0.35])
GUESSES = np.concatenate([_LOW_GUESSES, [0.5], 1 - _LOW_GUESSES[::-1]])
GUESS_SHARES = np.array([0.2, *[0.05] * 5, 0.1, *[0.05] * 5, 0.2])  # most outcomes are rare
_MOST_LOST = 0.8  # of the wealth, in one row
_TERMS = 20  # of the average that are worked out. To leave out the others only lowers it.
_USUAL_COST = 2.0  # the logarithm of the best bet's wealth over the average's, roughly


class Pair(NamedTuple):
    """The rows that took either of two arms, with the first arm's at the front."""

    rows: Ints
    stakes: Floats  # s
    gains: Floats  # y, or NaN where it is empty
    first: int  # how many took the first arm

    @classmethod
    def of(cls, allocation: Allocation, gains: Floats, first: int, second: int) -> "Pair":
        rows, stakes = [], []
        for arm, other, sign in (first, second, 1), (second, first, -1):
            rows.append(own := allocation.rows[arm])
            ours, theirs = allocation.chances_in(arm, own), allocation.chances_in(other, own)
            stakes.append(np.broadcast_to(sign * theirs / (ours + theirs), len(own)))
        joined = np.concatenate(rows)
        return cls(joined, np.concatenate(stakes), gains[joined], len(rows[0]))

    def lead(self) -> float:
        """How much more the first arm gained in a row where both had a chance. NaN if unknown."""
        weights, gains = np.abs(self.stakes) * ~np.isnan(self.gains), np.nan_to_num(self.gains)
        sides = slice(self.first), slice(self.first, None)
        if not all(weights[side].any() for side in sides):
            return math.nan
        ours, theirs = (np.average(gains[side], weights=weights[side]) for side in sides)
        return float(ours - theirs)

    @property
    def parts(self) -> Floats:
        """w₂/(w₁ + w₂) in each row."""
        return np.concatenate([self.stakes[: self.first], 1 + self.stakes[self.first :]])

    def typical_part(self) -> float:
        weights = np.abs(self.stakes)
        return float(np.average(self.parts, weights=weights)) if weights.any() else 0.5

    def at_worst(self) -> "Pair":
        """An empty gain is taken to be 0 for the first arm, and 1 for the second."""
        return self._replace(gains=np.where(np.isnan(self.gains), self.stakes < 0, self.gains))


def largest_bet(parts: Floats | float, guess: Floats | float) -> Floats:
    """The first arm may gain 0, or the second 1. `parts` is w₂/(w₁ + w₂)."""
    return _MOST_LOST / np.maximum(np.maximum(guess * parts, (1 - guess) * (1 - parts)), 1e-9)


def log_evidence(pair: Pair, periods: Ints | None = None, any_period: bool = False) -> Floats:
    """At the end of each period, or only at the log's end. `periods` has each row's, from 0.

    The terms are those that look largest at the end, or with `any_period` where the evidence peaks.
    """
    stakes, won, parts = pair.stakes, pair.stakes * pair.at_worst().gains, pair.parts
    own, count = (None, 1) if periods is None else (periods[pair.rows], int(periods.max()) + 1)

    def so_far(values: Floats) -> Floats:
        return (values.sum() if own is None else np.bincount(own, values, count)).cumsum()

    shares = np.log(np.outer(GUESS_SHARES, BET_SHARES))
    sums = map(so_far, (won, stakes, won**2, won * stakes, stakes**2))
    rough = shares + _rough_logs(np.array([*sums]), pair.typical_part())
    likely = rough[rough.max(axis=(1, 2)).argmax() if any_period else -1]
    picked, terms = likely >= np.sort(likely, axis=None)[-_TERMS], []
    for guess in np.flatnonzero(picked.any(axis=1)):
        returns, largest = won - GUESSES[guess] * stakes, largest_bet(parts, GUESSES[guess])
        for bet in np.flatnonzero(picked[guess]):
            logs = np.log1p(np.minimum(BETS[bet], largest) * returns)
            terms.append(shares[guess, bet] + so_far(logs))
    return np.logaddexp.reduce(terms)


def _rough_logs(sums: Floats, part: float) -> Floats:
    """(periods, guesses, bets) the logarithm of each wealth, by ln(1 + x) ≈ x - x²/2.

    `sums` are those of s y, s, (s y)², s² y and s², up to the end of each period.
    """
    (won, staked, won_squared, mixed, staked_squared), g = sums[:, :, None, None], GUESSES[:, None]
    bets = np.minimum(BETS, largest_bet(part, g))
    squares = won_squared - 2 * g * mixed + g**2 * staked_squared
    return bets * (won - g * staked) - bets**2 * squares / 2


def overlap_needed(pair: Pair, log_evidence: float, log_needed: float) -> float:
    """A rough forecast, if the lead holds: the further Σ w₁w₂/(w₁ + w₂) that will be decisive."""
    pair = pair.at_worst()
    if not (lead := pair.lead()) > 0:
        return math.inf
    weights = np.abs(pair.stakes)
    mean = float(np.average(pair.gains, weights=weights))
    variance = 2 * float(((weights * (pair.gains - mean)) ** 2).sum() / weights.sum())
    bet = min(lead / (variance or 1e-300), BETS[0], float(largest_bet(pair.typical_part(), mean)))
    growth = bet * lead - bet**2 * variance / 2
    return (log_needed - max(log_evidence, -_USUAL_COST)) / growth
