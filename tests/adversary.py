"""A seeded adversary that searches over proposals, losses, delays and expiries.

A strategy is a few phases of play. The search changes one choice of one phase at a time, and keeps
the change if the game's score does not fall.
"""

import itertools
from typing import NamedTuple

import numpy as np

ORDERS = "oldest first", "newest first", "at random", "in batches", "rare choices last"
TARGETS = "the proposal", "the heaviest", "all but the lightest", "at random", "fixed"


class Phase(NamedTuple):
    share: int  # of the game's rounds, relative to the other phases'
    most_open: int
    order: str  # in which the open decisions are closed
    expiring: float  # the share of them that get no answer
    proposed: int  # the coordinate that the proposer backs, or -1 for the least used one
    target: str  # which coordinates lose
    fixed: int  # for that target, a bit for each coordinate
    size: float  # of a loss


def options(dimension, most_open, expiring=(0.0, 0.0, 0.05, 0.5)):
    """The values that each field of a phase may take."""
    return Phase(
        share=(1, 2, 5, 12),
        most_open=most_open,
        order=ORDERS,
        expiring=expiring,
        proposed=range(-1, dimension),
        target=TARGETS,
        fixed=range(1, 2**dimension - 1),
        size=(1.0, 1.0, 0.5, 0.1),
    )


def search(score, allowed, tries, seed=0, phases=3):
    """The highest score found, and its strategy. The first fifth of the tries are independent."""
    rng = np.random.default_rng(seed)

    def any_of(values):
        return values[rng.integers(len(values))]

    best, strategy = -np.inf, []
    for attempt in range(tries):
        if attempt <= tries // 5:
            trial = [Phase(*map(any_of, allowed))] * phases
        else:
            trial, field = list(strategy), any_of(Phase._fields)
            changed = {field: any_of(getattr(allowed, field))}
            for place in any_of([range(phases), *([n] for n in range(phases))]):
                trial[place] = trial[place]._replace(**changed)
        if (found := score(trial)) >= best:
            best, strategy = found, trial
    return best, strategy


def play(game, strategy, rounds, seed=0):
    """Play a game that has `choose(proposed)` and `close(decision, losses, answered)`.

    A decision has `probabilities` and an `action`. Its losses are set without seeing that action,
    though its delay may depend on it.
    """
    rng, waiting, used = np.random.default_rng(seed), [], np.zeros(1)
    shares = np.array([phase.share for phase in strategy])
    for phase, length in zip(strategy, rounds * shares // shares.sum(), strict=True):
        for _ in range(length):
            proposed = phase.proposed if phase.proposed >= 0 else int(used.argmin())
            decision = game.choose(proposed)
            used = used + (weights := decision.probabilities)
            losses = phase.size * _losers(phase, weights, proposed, rng)
            waiting.append((weights[decision.action[0]], decision, losses))
            if len(waiting) >= phase.most_open:
                left = 0 if phase.order == "in batches" else phase.most_open - 1
                while len(waiting) > left:
                    _, decision, losses = waiting.pop(_next_closed(phase, waiting, rng))
                    game.close(decision, losses, rng.random() >= phase.expiring)
    for _, decision, losses in waiting:
        game.close(decision, losses, True)
    return game


def _losers(phase, weights, proposed, rng):
    places = np.arange(len(weights))
    if phase.target == "the proposal":
        return places == proposed
    if phase.target == "the heaviest":
        return places == weights.argmax()
    if phase.target == "all but the lightest":
        return places != weights.argmin()
    if phase.target == "at random":
        return rng.random(len(weights)) < 0.5
    return (phase.fixed >> places) & 1


def _next_closed(phase, waiting, rng):
    if phase.order == "rare choices last":
        return max(zip((chance for chance, *_ in waiting), itertools.count()))[1]
    if phase.order == "at random":
        return rng.integers(len(waiting))
    return -1 if phase.order == "newest first" else 0
