"""The compiled side of `FTPL`: a perturbed leader, and its estimates under partial feedback."""

import math
from typing import NamedTuple

import numpy as np

from regretless.base import checks
from regretless.base.arrays import Flags, Floats, Ints, State
from regretless.base.jit import jit, kernel, native
from regretless.base.numerics import copy, fill
from regretless.base.random import Random
from regretless.games.actions.action_set import ActionSet, Oracle
from regretless.games.dense import add_multiple
from regretless.games.feedback import Draw
from regretless.learners.combinatorial.closures import bar
from regretless.learners.combinatorial.leaders import Tally

_MEMORY = 32  # draws in the running picture of the mean play
_SLIPS = 5  # times B: what a round can cost in which the noise had to be cut off


@kernel
class Noise(NamedTuple):
    """Adds (offset - Z) / rate to each total, with Z exponential."""

    offset: float  # keeps the sum above 0, for sets that take no negative losses
    least: float  # the least loss that the set takes
    closed: Flags  # (d,) the coordinates that are not available for this draw
    costs: Floats  # (d,) the result


def noise_for(actions: ActionSet, horizon: int | None) -> tuple[Noise, float]:
    """The noise, and the penalty D that it puts in the bound."""
    dimension, ones = actions.dimension, actions.most_ones
    offset, penalty = 0.0, ones * (math.log(dimension / ones) + (not actions.equal_sizes))
    if actions.least_loss == 0:
        offset = 1 + math.log(dimension * (horizon or checks.LONGEST_HORIZON))
        penalty = ones * offset
    closed = np.zeros(dimension, np.bool_)
    return Noise(offset, actions.least_loss, closed, np.zeros(dimension)), penalty


def slips(noise: Noise) -> float:
    """In units of B, the mean cost a round of cutting the noise off."""
    return _SLIPS * len(noise.costs) * math.exp(-noise.offset) if noise.offset else 0.0


@native
def _perturb(noise: Noise, tally: Tally, random: Random) -> None:
    scale = 1.0 / tally.rate_now()
    for i in range(len(noise.costs)):
        shaken = tally.totals[i] + scale * (noise.offset + math.log(1.0 - random.uniform()))
        noise.costs[i] = max(shaken, noise.least) if abs(shaken) < 1e280 else 1e280
    bar(noise.costs, noise.closed)


@kernel
class Leader(NamedTuple):
    tally: Tally
    noise: Noise
    oracle: Oracle

    def lead(self, random: Random, action: Ints) -> int:
        return _lead(self, random, action)


@jit
def _lead(leader: Leader, random: Random, action: Ints) -> int:
    _perturb(leader.noise, leader.tally, random)
    return leader.oracle.best(leader.noise.costs, action)


@kernel
class Exploration(NamedTuple):
    """For bandit feedback: now and then, play a random action of a spanner.

    As a probe, it gives P⁺V for those rounds alone, divided by their chance.
    """

    tally: Tally
    ceiling: float  # the rate at which every round would explore
    rows: Floats  # (r, d)
    duals: Floats  # (r, d)
    row: Ints  # (1,) the one just drawn, or -1

    def share(self) -> float:
        rate = self.tally.rate_now()
        return math.sqrt(rate / self.ceiling) if rate <= self.ceiling else 0.5

    def direction(self, action: Ints, out: Floats) -> None:
        fill(out, 0.0)
        if self.row[0] >= 0:
            add_multiple(out, len(self.rows) / self.share(), self.duals[self.row[0]])


@kernel
class ExploringLeader(NamedTuple):
    leader: Leader
    exploration: Exploration

    def lead(self, random: Random, action: Ints) -> int:
        exploration = self.exploration
        if random.uniform() >= exploration.share():
            exploration.row[0] = -1
            return self.leader.lead(random, action)
        row = exploration.row[0] = int(random.uniform() * len(exploration.rows))
        size = 0
        for i in range(exploration.rows.shape[1]):
            if exploration.rows[row, i]:
                action[size] = i
                size += 1
        return size


@kernel
class Following(NamedTuple):
    """The rule. The mean play has no closed form, so the trace of a run shows recent draws."""

    tally: Tally
    recent: State  # (d,)

    def weights(self, out: Floats) -> None:
        copy(self.recent, out)

    def update(self, losses: Floats, played: Floats) -> None:
        self.tally.add(losses)


@kernel
class Drawing(NamedTuple):
    """The sampler."""

    leader: Leader | ExploringLeader
    recent: State

    def draw(self, weights: Floats, random: Random, action: Ints) -> int:
        size = self.leader.lead(random, action)
        _remember(self.recent, action[:size])
        return size


@native
def _remember(recent: Floats, action: Ints) -> None:
    for i in range(len(recent)):
        recent[i] = recent[i] * (1.0 - 1.0 / _MEMORY) if recent[i] > 1e-20 else 0.0
    for i in action:
        recent[i] += 1.0 / _MEMORY


@jit
def mean_of_draws(
    leader: Leader | ExploringLeader, random: Random, count: int, action: Ints, out: Floats
) -> None:
    for _ in range(count):
        for i in action[: leader.lead(random, action)]:
            out[i] += 1.0
    for i in range(len(out)):
        out[i] /= count


@kernel
class Resampling(NamedTuple):
    """The semi-bandit estimate, with 1 / w_i replaced by the draws until i comes up again.

    The ticket holds those counts (Neu and Bartók's geometric resampling).
    """

    leader: Leader
    floor: float
    top: float  # B. Counts are cut off at 1 / (e rate B).
    other: Ints  # (m,) scratch
    counts: Floats  # (d,) scratch, which is -1 at the coordinates still awaited

    def prepare(self, draw: Draw, random: Random) -> None:
        _resample(self, draw.action[: draw.size()], random, draw.ticket)

    def estimate(self, draw: Draw, observed: Floats, out: Floats) -> None:
        fill(out, 0.0)
        for place in range(draw.size()):
            out[draw.action[place]] = (observed[place] - self.floor) * draw.ticket[place]


@jit
def _resample(work: Resampling, action: Ints, random: Random, ticket: Floats) -> None:
    cutoff = 1.0 / (math.e * work.leader.tally.rate_now() * work.top)
    waiting, count = len(action), 1.0
    fill(work.counts, 0.0)
    for i in action:
        work.counts[i] = -1.0
    while waiting and count < cutoff:
        for i in work.other[: work.leader.lead(random, work.other)]:
            if work.counts[i] < 0.0:
                work.counts[i] = count
                waiting -= 1
        count += 1.0
    fill(ticket, 0.0)
    for place, i in enumerate(action):
        ticket[place] = count if work.counts[i] < 0.0 else work.counts[i]
