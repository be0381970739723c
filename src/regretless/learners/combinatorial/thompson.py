"""Thompson sampling from the totals of actions, for any set with a best-action routine.

It keeps a small pool of actions, each the best for one draw from its belief, and plays one of
them at random. So its mean play is known exactly. The one played is replaced when its cost is in.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, Ints, State
from regretless.base.jit import jit, kernel
from regretless.base.numerics import copy, fill
from regretless.base.random import Random
from regretless.games.actions.action_set import ActionSet, Oracle
from regretless.games.dense import fill_normal
from regretless.games.feedback import Draw
from regretless.learners.combinatorial.beliefs import Belief, first_belief

POOL = 8
_BOLDNESS = 0.5  # draws from the belief itself explore far too much in many dimensions
_ROUNDING = 1e-12
# Page's test for a change, in standard deviations of the forecast error.
_LARGEST_SURPRISE, _ALLOWANCE, _ALARM = 3.0, 0.5, 15.0


@kernel
class Pool(NamedTuple):
    members: State  # (POOL, m) int64
    sizes: State  # (POOL,) int64
    slot: Ints  # (1,) the member that was just drawn, or that feedback is about

    def draw(self, weights: Floats, random: Random, action: Ints) -> int:
        slot = self.slot[0] = int(random.uniform() * POOL)
        copy(self.members[slot, : self.sizes[slot]], action)
        return self.sizes[slot]


@kernel
class Receipt(NamedTuple):
    """Stands in for an estimator, and hands the rule the feedback as it came."""

    slot: Ints  # the pool's
    action: Ints  # (m,)
    size: Ints  # (1,)
    cost: Floats  # (1,)

    def prepare(self, draw: Draw, random: Random) -> None:
        draw.ticket[-1] = self.slot[0]

    def estimate(self, draw: Draw, observed: Floats, out: Floats) -> None:
        self.slot[0] = int(draw.ticket[-1]) if 0.0 <= draw.ticket[-1] < POOL else 0
        self.size[0], self.cost[0] = draw.size(), observed[0] if draw.size() else 0.0
        copy(draw.action, self.action)


@kernel
class Watch(NamedTuple):
    """The size of the forecast errors, and whether they have taken one side."""

    squares: State  # (2,) a fading sum of squared errors, and their count
    drifts: State  # (2,) Page's sums, upwards and downwards
    age: State  # (1,) the rounds since the last change

    def noise(self) -> float:
        # With no error yet, all means are equal, and any scale explores alike.
        return math.sqrt(self.squares[0] / self.squares[1]) if self.squares[0] > 0.0 else 1.0


@jit
def _share_to_keep(watch: Watch, error: float, dimension: int, period: int) -> float:
    """Note an error. Returns how much of the evidence a refit should keep, or 0 for no refit."""
    if watch.squares[0] > 0.0:
        surprise = min(max(error / watch.noise(), -_LARGEST_SURPRISE), _LARGEST_SURPRISE)
        watch.drifts[0] = max(0.0, watch.drifts[0] + surprise - _ALLOWANCE)
        watch.drifts[1] = max(0.0, watch.drifts[1] - surprise - _ALLOWANCE)
    watch.age[0] += 1.0
    age = watch.age[0]
    # A round's weight grows with its number, so what looked bad long ago is tried again.
    fade = 1.0 - 1.0 / (age + dimension)
    watch.squares[0] = fade * watch.squares[0] + error * error
    watch.squares[1] = fade * watch.squares[1] + 1.0
    if max(watch.drifts[0], watch.drifts[1]) > _ALARM:
        watch.drifts[0] = watch.drifts[1] = watch.age[0] = 0.0
        return min(0.1, 0.2 * dimension / age)
    return (age + dimension - period) / (age + dimension) if age % period == 0.0 else 0.0


@kernel
class Thompson(NamedTuple):
    belief: Belief
    watch: Watch
    origin: State  # (1,) the first cost per coordinate. The belief is about what lies above it.
    pool: Pool
    receipt: Receipt
    oracle: Oracle
    random: Random
    guess: Floats  # (d,)
    shift_free: bool  # whether the oracle ignores a constant added to every loss

    def weights(self, out: Floats) -> None:
        fill(out, 0.0)
        for slot in range(POOL):
            for i in self.pool.members[slot, : self.pool.sizes[slot]]:
                out[i] += 1.0 / POOL

    def update(self, losses: Floats, played: Floats) -> None:
        if self.receipt.size[0]:
            _learn(self, self.receipt.action[: self.receipt.size[0]], self.receipt.cost[0])
        slot = self.pool.slot[0]
        imagine(self)
        self.pool.sizes[slot] = self.oracle.best(self.guess, self.pool.members[slot])


@jit
def _learn(rule: Thompson, action: Ints, cost: float) -> None:
    belief, watch = rule.belief, rule.watch
    if watch.squares[1] == 0.0:
        rule.origin[0] = cost / len(action)
        if not rule.shift_free:  # or two like costs would pass for proof that short is best
            watch.squares[0], watch.squares[1] = rule.origin[0] * rule.origin[0], 1.0
    excess = cost - rule.origin[0] * len(action)
    error = belief.learn(action, excess if abs(excess) > _ROUNDING * abs(cost) else 0.0)
    kept = _share_to_keep(watch, error, len(rule.guess), belief.period)
    if kept > 0.0:
        belief.refit(kept)


@jit
def imagine(rule: Thompson) -> None:
    """Put a draw from the belief in `guess`."""
    fill_normal(rule.guess, rule.random)
    rule.belief.sample(rule.guess, _BOLDNESS * rule.watch.noise())
    origin = 0.0 if rule.shift_free else rule.origin[0]
    for i in range(len(rule.guess)):
        guess = rule.guess[i] + origin
        rule.guess[i] = guess if abs(guess) < 1e280 else 0.0  # oracles need finite losses


def fill_pool(pool: Pool, actions: ActionSet, random: Random) -> None:
    """Start with the best actions for random losses."""
    rng = np.random.default_rng(int(random.uniform() * 2**53))
    pool.members[:] = 0
    for slot in range(POOL):
        action = actions.best(rng.exponential(size=actions.dimension))
        pool.members[slot, : len(action)], pool.sizes[slot] = action, len(action)


def thompson(actions: ActionSet, random: Random) -> Thompson:
    dimension, most_ones = actions.dimension, actions.most_ones
    pool = Pool(
        np.zeros((POOL, most_ones), np.int64), np.zeros(POOL, np.int64), np.zeros(1, np.int64)
    )
    fill_pool(pool, actions, random)
    return Thompson(
        first_belief(dimension),
        Watch(np.zeros(2), np.zeros(2), np.zeros(1)),
        np.zeros(1),
        pool,
        Receipt(pool.slot, np.zeros(most_ones, np.int64), np.zeros(1, np.int64), np.zeros(1)),
        actions.oracle(),
        random,
        np.zeros(dimension),
        actions.equal_sizes and actions.least_loss < 0,
    )
