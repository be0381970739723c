"""Estimates of each coordinate's loss from the times that it was seen. They carry no guarantee.

Kalman filters follow a level that wanders, at several speeds. The first, a plain mean, is the one
believed. When a faster one has predicted clearly better, the slower ones start again from it.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.jit import kernel, native

DRIFTS = (0.0, 1e-5, 1e-3, 3e-2, 1.0, 1e3)  # the variance that a level gains in a round
SPEEDS = len(DRIFTS)
_LEAST_EVIDENCE = 8.0  # in nats, for believing that the losses have changed
_MOST_DOUBT = 2.0  # however old, a level is worth half an observation
_CAUTION = 0.6  # the posterior's full spread explores more than pays


@kernel
class Trackers(NamedTuple):
    """Doubts and drifts are variances, as multiples of the coordinate's noise."""

    levels: State  # (speeds, d)
    doubts: State  # (speeds, d) as of `seen_at`
    counts: State  # (d,) how often each coordinate was seen
    seen_at: State  # (d,) and the last round in which it was
    squares: State  # (d,) its squared errors, less what the level's doubt explains
    deficits: State  # (speeds,) in nats, how much worse each speed has predicted than the best
    restarted_at: State  # (1,) the round in which the mean last started again


def trackers(dimension: int) -> Trackers:
    levels, doubts = np.zeros((2, SPEEDS, dimension))
    counts, seen_at, squares = np.zeros((3, dimension))
    return Trackers(levels, doubts, counts, seen_at, squares, np.zeros(SPEEDS), np.zeros(1))


@native
def observe(trackers: Trackers, losses: Floats, chances: Floats, now: float) -> None:
    """Learn the losses whose chance of being seen is positive."""
    levels, doubts, deficits = trackers.levels, trackers.doubts, trackers.deficits
    seen = 0.0
    for i in range(len(losses)):
        seen += chances[i] > 0.0
    for i in range(len(losses)):
        if not chances[i] > 0.0:
            continue
        count, age = trackers.counts[i], now - trackers.seen_at[i]
        trackers.counts[i], trackers.seen_at[i] = count + 1.0, now
        if count == 0.0:
            for speed in range(SPEEDS):
                levels[speed, i], doubts[speed, i] = losses[i], 1.0
            continue
        worst = 0.0
        for speed in range(SPEEDS):
            error = losses[i] - levels[speed, i]
            worst = max(worst, error * error)
        error = losses[i] - levels[0, i]
        trackers.squares[i] += error * error / (1.0 + doubts[0, i])
        # One outlier must not settle which speed is best, and a round's losses move together.
        unit = (2.0 * trackers.squares[i] / count + worst / 3.0) * math.sqrt(seen)
        for speed in range(SPEEDS):
            error, doubt = losses[i] - levels[speed, i], doubts[speed, i] + DRIFTS[speed] * age
            if unit > 0.0:
                deficits[speed] += error * error / unit
            doubts[speed, i] = doubt / (1.0 + doubt)
            levels[speed, i] += doubts[speed, i] * error
    best = 0
    for speed in range(SPEEDS):
        best = speed if deficits[speed] < deficits[best] else best
    # Asking more of a long calm spell keeps false alarms from coming at a steady rate.
    calm = max(now - trackers.restarted_at[0], 1.0)
    least, evidence = deficits[best], max(_LEAST_EVIDENCE, 1.0 + math.log(calm))
    for speed in range(SPEEDS):
        deficits[speed] = min(deficits[speed] - least, evidence)
        if speed < best and deficits[speed] == evidence:
            deficits[speed] = 0.0
            if speed == 0:
                trackers.restarted_at[0] = now
            for i in range(len(losses)):
                gained = (DRIFTS[best] - DRIFTS[speed]) * (now - trackers.seen_at[i])
                levels[speed, i], doubts[speed, i] = levels[best, i], doubts[best, i] + gained


@native
def believe(trackers: Trackers, means: Floats, spreads: Floats) -> float:
    """Set posterior means and spreads, under a prior fitted to all. Returns the least level."""
    counts, levels = trackers.counts, trackers.levels[0]
    known = repeats = total = squares = between = 0.0
    least = math.inf
    for i in range(len(means)):
        if counts[i] > 0.0:
            known += 1.0
            repeats += counts[i] - 1.0
            total += levels[i]
            squares += trackers.squares[i]
            least = min(least, levels[i])
    typical = total / max(known, 1.0)
    for i in range(len(means)):
        if counts[i] > 0.0:
            between += (levels[i] - typical) * (levels[i] - typical) / known
    pooled = (squares + between) / (repeats + 1.0)
    # Where nothing has varied yet, any small doubt will do to break the ties.
    prior = max(between + 0.5 * pooled, 1e-12 * typical * typical, 1e-300)
    for i in range(len(means)):
        trust = 0.0
        if counts[i] > 0.0:
            noise = (trackers.squares[i] + 2.0 * pooled) / (counts[i] + 1.0) + 1e-12 * prior
            trust = prior / (prior + noise * min(trackers.doubts[0, i], _MOST_DOUBT))
        means[i] = typical + trust * (levels[i] - typical)
        spreads[i] = _CAUTION * math.sqrt((1.0 - trust) * prior)
    return min(least, typical)
