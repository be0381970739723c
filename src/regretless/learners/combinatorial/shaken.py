"""The safe learner of `Adaptive` where there is no quick projection: a perturbed leader.

Its action is drawn a round ahead and stands in for its mean play, so the mixture's chances are
exact. It works in units of the size of the losses. docs/bounds-mirror.md has the proof.
"""

from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, Ints, State
from regretless.base.jit import call, jit, kernel, native
from regretless.base.numerics import fill
from regretless.base.random import Random, seeded
from regretless.games.actions.action_set import ActionSet
from regretless.games.feedback import Draw, Estimator
from regretless.learners.combinatorial.leaders import Tally
from regretless.learners.combinatorial.perturbed import Leader, Noise, Resampling


@kernel
class Shaken(NamedTuple):
    """It is its own sampler."""

    leader: Leader
    random: Random
    mean: State  # (d,) the coming action, as 0s and 1s
    rounds: State  # (1,) the rule's count, which rises after `aim`
    hint: float  # the part of the coming loss that is known, if that is negative
    action: Ints  # (m,)

    def aim(self, totals: Floats, temperature: float) -> None:
        self.leader.tally.rounds[0] = self.rounds[0] + 1.0
        _rescale(self.leader.tally, totals, temperature, self.hint)
        _redraw(self)

    def draw(self, weights: Floats, random: Random, action: Ints) -> int:
        size = 0
        for i in range(len(weights)):
            if weights[i] and size < len(action):
                action[size] = i
                size += 1
        return size


@native
def _rescale(tally: Tally, totals: Floats, temperature: float, hint: float) -> None:
    size = temperature * tally.rate_now()
    for i in range(len(totals)):
        tally.totals[i] = totals[i] / size + hint


@jit
def _redraw(safe: Shaken) -> None:
    fill(safe.mean, 0.0)
    for i in safe.action[: safe.leader.lead(safe.random, safe.action)]:
        safe.mean[i] = 1.0


def shaken(
    actions: ActionSet, noise: Noise, heat: float, hint: float, rounds: Floats, seed: int | None
) -> Shaken:
    d, action = actions.dimension, np.zeros(actions.most_ones, np.int64)
    tally = Tally(np.zeros(d), np.zeros(1), 1 / heat, 1.0, 0.5, 0.0, False)
    leader = Leader(tally, noise, actions.oracle())
    safe = Shaken(leader, seeded(seed, 2), np.zeros(d), rounds, hint, action)
    call(_redraw, safe)
    return safe


@kernel
class Resighting(NamedTuple):
    """Where only the safe learner's draw gave a coordinate its chance, count that draw's luck."""

    sighting: Estimator
    resampling: Resampling
    chances: Floats  # (d,) as `sighting` writes them
    shares: State  # the slate's
    safe: State  # (d,)

    def prepare(self, draw: Draw, random: Random) -> None:
        resampled = False
        fill(draw.ticket, 0.0)
        for place in range(draw.size()):
            i = draw.action[place]
            if draw.probabilities[i] > self.shares[-1] * self.safe[i]:
                draw.ticket[place] = 0.0
            elif not resampled:
                self.resampling.prepare(draw, random)
                fill(draw.ticket[:place], 0.0)
                resampled = True

    def estimate(self, draw: Draw, observed: Floats, out: Floats) -> None:
        self.sighting.estimate(draw, observed, out)
        for place in range(draw.size()):
            if draw.ticket[place] > 1.0:
                self.chances[draw.action[place]] /= min(draw.ticket[place], 1e50)
