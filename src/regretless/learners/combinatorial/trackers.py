"""Estimates of each coordinate's loss, at several speeds of forgetting. They carry no guarantee.

Each is a Kalman filter for a level that wanders. Variances are multiples of the coordinate's noise.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.jit import jit, kernel
from regretless.base.numerics import copy

DRIFTS = (0.0, 1e-5, 1e-3, 3e-2, 1.0, 1e3)  # the variance that a level gains in a round
SPEEDS = len(DRIFTS)


@kernel
class Trackers(NamedTuple):
    levels: State  # (speeds, d)
    doubts: State  # (speeds, d) each level's variance when its coordinate was last seen
    counts: State  # (d,) how often each coordinate was seen
    seen_at: State  # (d,) and the last round in which it was
    squares: State  # (d,) its squared errors, less what the level's doubt explains
    deficits: State  # (speeds,) in nats, how much worse each speed predicts than the best
    knobs: Floats


def trackers(dimension: int) -> Trackers:
    return Trackers(*np.zeros((2, SPEEDS, dimension)), *np.zeros((3, dimension)), np.zeros(SPEEDS), KNOBS)

KNOBS = np.array([8.0, 0.5, 0.7, 0.25, 2.0, 1.0, 0.0, 1.0])

@jit
def _best_speed(trackers: Trackers) -> int:
    best = 0
    for speed in range(1, SPEEDS):
        if trackers.deficits[speed] < trackers.deficits[best]:
            best = speed
    return best


@jit
def observe(trackers: Trackers, losses: Floats, chances: Floats, now: float) -> None:
    """Learn the losses whose chance of being seen is positive."""
    levels, doubts, deficits = trackers.levels, trackers.doubts, trackers.deficits
    trusted, seen = _best_speed(trackers), 0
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
            worst = max(worst, (losses[i] - levels[speed, i]) ** 2)
        error = losses[i] - levels[trusted, i]
        trackers.squares[i] += error * error / (1.0 + doubts[trusted, i])
        # Losses of one round move together, and one outlier must not settle which speed is best.
        unit = (2.0 * trackers.squares[i] / count + worst / trackers.knobs[4]) * seen ** trackers.knobs[1]
        for speed in range(SPEEDS):
            error, doubt = losses[i] - levels[speed, i], doubts[speed, i] + DRIFTS[speed] * age
            if unit > 0.0:
                deficits[speed] += error * error / unit
            doubts[speed, i] = doubt / (1.0 + doubt)
            levels[speed, i] += doubts[speed, i] * error
    best = _best_speed(trackers)
    least = deficits[best]
    for speed in range(SPEEDS):
        deficits[speed] -= least
        if deficits[speed] > trackers.knobs[0]:
            deficits[speed] = trackers.knobs[0]
            if speed < best:  # the losses have changed, so the slow ones start again from here
                deficits[speed] = trackers.knobs[6] * trackers.knobs[0]
                for i in range(len(losses)):
                    age = now - trackers.seen_at[i]
                    levels[speed, i] = levels[best, i]
                    doubts[speed, i] = doubts[best, i] + (DRIFTS[best] - DRIFTS[speed]) * age


@jit
def believe(trackers: Trackers, now: float, means: Floats, spreads: Floats) -> float:
    """Each loss's posterior mean and deviation, under a prior fitted to all of them.

    Returns the least level seen.
    """
    speed, counts = _best_speed(trackers), trackers.counts
    levels = trackers.levels[speed]
    known = repeats = total = squares = between = 0.0
    least = math.inf
    for i in range(len(means)):
        if counts[i] > 0.0:
            known += 1.0
            repeats += counts[i] - 1.0
            total += levels[i]
            squares += trackers.squares[i]
            least = min(least, levels[i])
    known = max(known, 1.0)
    typical = total / known
    for i in range(len(means)):
        if counts[i] > 0.0:
            between += (levels[i] - typical) ** 2 / known
    pooled = (squares + between) / (repeats + 1.0)
    # Where nothing has varied yet, any small doubt will do to break the ties.
    prior = (between + trackers.knobs[3] * pooled) or 1e-12 * typical * typical or 1.0
    for i in range(len(means)):
        trust = 0.0
        if counts[i] > 0.0:
            noise = (trackers.squares[i] + 2.0 * pooled) / (counts[i] + 1.0)
            doubt = trackers.doubts[speed, i] + DRIFTS[speed] * (now - trackers.seen_at[i])
            trust = prior / (prior + noise * min(doubt, trackers.knobs[5]))
        means[i] = typical + trust * (levels[i] - typical)
        spreads[i] = trackers.knobs[2] * math.sqrt((1.0 - trust) * prior)
    return min(least, typical)
