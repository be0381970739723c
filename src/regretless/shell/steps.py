"""The compiled entry points behind a learner's per-round methods.

`bind` takes functions and not methods, so some of these only pass a call on.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Flags, Floats
from regretless.base.jit import bind, jit, kernel, native
from regretless.base.numerics import copy, fill
from regretless.games.actions.action_set import Sampler
from regretless.games.actions.experts import Experts
from regretless.games.limits import reflected
from regretless.games.round import Round, buffer_of
from regretless.games.sleeping import paid_on_available
from regretless.shell.decisions import OpenDecisions
from regretless.shell.engine import Engine
from regretless.shell.lazy_steps import LazySteps
from regretless.shell.player import Player, preview
from regretless.shell.problem import Problem

DecisionEngine = Engine[Player, OpenDecisions]
Step = Callable[..., int]

#: How a step went. A status above FINE is a refusal, and BAD_LOSS + i blames the loss at i.
LATE, FINE, PAST_HORIZON, BAD_LOSS = -1, 0, 1, 2
#: Why `choose` did not play a round with a query: no choice is available, or the policy has put
#: weight on one that is not.
NONE_AVAILABLE, NEEDS_RESTRICTING = 2, 3


@kernel
class Checks(NamedTuple):
    """What a step checks before it changes anything. Python would take far longer over it."""

    low: float
    high: float
    last_round: int
    losses: int  # how many a round's feedback has, or 0 for one a coordinate of its action
    gains: bool  # whether the caller gives gains
    gain_offset: float  # the c in loss = c - gain
    summed: bool  # whether the feedback is an action's total
    every_expert: bool  # whether it is each expert's loss, so that unavailable ones may have none
    parity: np.ndarray  # (1,) uint8: see `DecisionSteps`
    offered: Flags  # (d,) the choices that the caller has made available, even if they are removed

    def status(self, player: Player, round: Round) -> int:
        """If it refuses nothing, it leaves losses in `player.seen`, whatever the caller gave."""
        if player.rounds[0] >= self.last_round:
            return PAST_HORIZON
        losses, inside, count = player.seen, 0, self.losses or round.size[0]
        for i in range(count):  # with no early exit, this loop is vectorised
            inside += (losses[i] >= self.low) & (losses[i] <= self.high)
        if inside < count:
            if self.every_expert and round.restricted[0]:
                _fill_missing(round, losses, self.low, self.high)
            for i in range(count):
                if not self.low <= losses[i] <= self.high:
                    return BAD_LOSS + i
        if self.gains:
            terms = round.size[0] if self.summed else 1
            for i in range(count):
                losses[i] = reflected(losses[i], self.gain_offset, terms)
        return FINE if round.learnt[0] == player.rounds[0] else LATE


@jit
def _fill_missing(round: Round, losses: Floats, low: float, high: float) -> None:
    """An unavailable expert with no loss is charged what the learner paid."""
    paid = paid_on_available(round, losses)
    for k in range(len(losses)):
        if not round.available[k] and math.isnan(losses[k]):
            losses[k] = paid if low <= paid <= high else low  # an available one is then refused


class DecisionSteps(LazySteps):
    """A player's entry points. Those of every round take no argument, which is far quicker."""

    def __init__(self, problem: Problem, engine: DecisionEngine) -> None:
        super().__init__()
        player, actions, later = engine.player, problem.actions, self.later
        # After Ctrl-C this tells whether a step has run. It flips when a single round is played
        # or learnt from.
        self.parity = bytearray(1)  # which is quicker to read than an array
        self.checks = checks = _checks_for(problem, np.frombuffer(self.parity, np.uint8))

        def quick(function: Step, *fixed: object) -> Step:
            step = bind(function, player, checks, *fixed, brief=isinstance(actions, Experts))
            return engine.atomic(step, checks.parity, buffer_of(player.coming))

        self._full = full = problem.feedback == "full"
        self.choose = later("choose", lambda: quick(choose, True))
        self.choose_among = later("choose_among", lambda: quick(choose, False))
        self.draw = later("draw", lambda: quick(draw, actions.sampler()))
        self.learn = later("learn", lambda: quick(learn_all, True) if full else quick(learn_some))
        if full:
            self.advance = later("advance", lambda: quick(learn_all, False))
        self.preview = later("preview", lambda: bind(preview, player, brief=True))

        raw, rounds, floats = (
            buffer_of(player.decision),
            np.empty((0, 0), np.uint8),
            np.empty((0, 0)),
        )
        many = functools.partial(bind, choose_many, player, checks, raw, like=(floats, rounds))
        self.choose_many = later("choose_many", many)
        many = functools.partial(
            bind, learn_many, player, checks, raw, like=(rounds, floats, False)
        )
        self.learn_many = later("learn_many", many)

    def keep_coming_current(self) -> None:
        """With full information, `weights` and `update` use the coming round as it stands."""
        if self._full:
            self.preview()


def _checks_for(problem: Problem, parity: np.ndarray) -> Checks:
    limits, totals = problem.limits, problem.sees_totals
    return Checks(
        low=-1e300 if totals else limits.low,  # the range of a total depends on the action's size
        high=1e300 if totals else limits.high,
        last_round=problem.last_round,
        losses=problem.losses_seen,
        gains=limits.gains,
        gain_offset=limits.gain_offset or 0.0,
        summed=totals,
        every_expert=problem.sees_every_expert,
        parity=parity,
        offered=np.ones(problem.actions.dimension, np.bool_),
    )


@jit(inline=True)
def _limit(player: Player, checks: Checks) -> int:
    """Make available the choices that are offered and have not been removed. Returns how many."""
    round, count = player.decision, 0
    round.restricted[0] = 1  # first, so that uncompiled, after Ctrl-C, a plain round resets them
    for i in range(len(round.available)):
        round.available[i] = checks.offered[i] & player.coming.available[i]
        count += round.available[i]
    round.restricted[0] = count < len(round.available)
    return count


def choose(player: Player, checks: Checks, plain: bool) -> int:
    """Propose and play, among all the choices if `plain`, and otherwise among those offered."""
    round = player.decision
    if player.rounds[0] >= checks.last_round:
        return PAST_HORIZON
    if not plain:
        if not _limit(player, checks):
            return NONE_AVAILABLE
    elif round.restricted[0]:  # as an earlier round left it
        round.restricted[0] = 0
        fill(round.available, True)
    player.propose(round)
    if round.restricted[0]:
        misplaced = False
        for i in range(len(round.available)):
            misplaced |= (round.weights[i] != 0.0) & ~round.available[i]
        if misplaced:
            return NEEDS_RESTRICTING
    player.policy.play(round, player.random)
    checks.parity[0] ^= 1
    return FINE


@native
@jit(inline=True)
def copy_bytes(source: np.ndarray, out: np.ndarray) -> None:
    copy(source, out)


def choose_many(
    player: Player, checks: Checks, raw: np.ndarray, contexts: Floats, rows: np.ndarray
) -> None:
    """Decide among the choices offered for each context, and copy the round's bytes, `raw`, out."""
    round = player.decision
    _limit(player, checks)
    for n in range(len(rows)):
        copy(contexts[n], round.context)
        round.repeats[0] = n > 0 and not len(round.context)
        player.propose(round)
        round.repeats[0] = n > 0
        player.policy.play(round, player.random)
        round.repeats[0] = 0
        copy_bytes(raw, rows[n])


def learn_many(
    player: Player,
    checks: Checks,
    raw: np.ndarray,
    rows: np.ndarray,
    seen: Floats,
    and_learn: bool,
) -> tuple[int, int]:
    """Check every row, and then learn. Returns a status, and the row that it refuses, if any."""
    for n in range(len(rows)):
        copy_bytes(rows[n], raw)
        copy(seen[n], player.seen)
        status = checks.status(player, player.decision)
        if status > FINE:
            return status, n
        copy(player.seen[: seen.shape[1]], seen[n])
    for n in range(len(rows) if and_learn else 0):
        copy_bytes(rows[n], raw)
        copy(seen[n], player.seen)
        player.learn(player.decision, player.seen)
    return FINE, 0


def draw(player: Player, checks: Checks, sampler: Sampler) -> int:
    """Draw with weights that are no longer the policy's own."""
    round = player.decision
    round.size[0] = sampler.draw(round.weights, player.random, round.action)
    checks.parity[0] ^= 1
    return FINE


def learn_all(player: Player, checks: Checks, decided: bool) -> int:
    round = player.decision if decided else player.coming
    status = checks.status(player, round)
    if status <= FINE:
        player.learn(round, player.seen)
        player.preview()
        checks.parity[0] ^= 1
    return status


def learn_some(player: Player, checks: Checks) -> int:
    status = checks.status(player, player.decision)
    if status <= FINE:
        player.learn(player.decision, player.seen)
        checks.parity[0] ^= 1
    return status
