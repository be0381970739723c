"""The compiled entry points behind a learner's per-round methods.

`bind` takes functions and not methods, so some of these only pass a call on.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from regretless.base.arrays import Floats
from regretless.base.jit import LazyCalls, bind, is_ours, jit, kernel, native
from regretless.base.numerics import copy, fill
from regretless.games.actions.action_set import ActionSet, Sampler
from regretless.games.actions.experts import Experts
from regretless.games.round import Round, buffer_of
from regretless.games.sleeping import paid_on_available
from regretless.shell.parts import Checkpoint, state_arrays, undone_on_error
from regretless.shell.player import Player, preview

#: How a step went. A status above FINE is a refusal, and BAD_LOSS + i blames the loss at i.
LATE, FINE, PAST_HORIZON, BAD_LOSS = -1, 0, 1, 2


@kernel
class Checks(NamedTuple):
    """What a step checks before it changes anything. Python would take far longer over it."""

    low: float
    high: float
    last_round: int
    losses: int  # how many a round's feedback has, or 0 for one a coordinate of its action
    gains: Floats  # (2,) 1 if the caller gives gains, and what each of them is taken from
    summed: bool  # whether the feedback is an action's total
    every_expert: bool  # whether it is each expert's loss, so that unavailable ones may have none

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
        if self.gains[0]:
            mirror = self.gains[1] * (round.size[0] if self.summed else 1)
            for i in range(count):
                losses[i] = mirror - losses[i]
        return FINE if round.learnt[0] == player.rounds[0] else LATE


@jit
def _fill_missing(round: Round, losses: Floats, low: float, high: float) -> None:
    """An unavailable expert with no loss is charged what the learner paid."""
    paid = paid_on_available(round, losses)
    for k in range(len(losses)):
        if not round.available[k] and math.isnan(losses[k]):
            losses[k] = paid if low <= paid <= high else low  # an available one is then refused


class Steps(LazyCalls):
    """A player's entry points. Those of every round take no argument, which is far quicker."""

    def __init__(self, player: Player, actions: ActionSet, full: bool, checks: Checks) -> None:
        later = self.later
        tie = functools.partial(bind, brief=isinstance(actions, Experts))

        def whole(function: Callable[..., int], *flags: bool) -> Any:
            bound = tie(function, player, checks, *flags)
            return bound if is_ours(player) else undone_on_error(bound, player)

        self.choose = later("choose", lambda: whole(choose, True))
        self.propose = later("propose", lambda: whole(choose, False))
        self.learn = later("learn", lambda: whole(learn_all, True) if full else whole(learn_some))
        self.advance = later("advance", lambda: whole(learn_all, False))
        self.check = later("check", lambda: tie(check, player, checks))
        self.teach = later("teach", lambda: tie(teach, player, like=(0,)))
        raw, rows = buffer_of(player.decision), np.empty((0, 0), np.uint8)
        many = functools.partial(bind, choose_many, player, raw, like=(np.empty((0, 0)), rows))
        self.choose_many = later("choose_many", many)
        answers = rows, np.empty((0, 0)), False
        many = functools.partial(bind, learn_many, player, checks, raw, like=answers)
        self.learn_many = later("learn_many", many)
        self.preview = later("preview", lambda: bind(preview, player, brief=True))
        self.play = later("play", lambda: tie(play, player))
        self.draw = later("draw", lambda: tie(draw, player, actions.sampler()))
        self._fragile = functools.cache(lambda: [] if is_ours(player) else state_arrays(player))

    def undone_on_error(self) -> Checkpoint:
        """For several steps in a row, of which only a user's own code can fail one."""
        return Checkpoint(self._fragile())


def choose(player: Player, checks: Checks, plain: bool) -> int:
    """Propose. A `plain` round has no query, and is played too."""
    if player.rounds[0] >= checks.last_round:
        return PAST_HORIZON
    if plain and player.decision.restricted[0]:  # as an earlier round left it
        player.decision.restricted[0] = 0
        fill(player.decision.available, True)
    player.propose(player.decision)
    if plain:
        player.policy.play(player.decision, player.random)
    return FINE


@native
@jit(inline=True)
def _copy_bytes(source: np.ndarray, out: np.ndarray) -> None:
    copy(source, out)


def choose_many(player: Player, raw: np.ndarray, contexts: Floats, rows: np.ndarray) -> None:
    """Decide the query in `player.decision` for each context, and copy its bytes, `raw`, out."""
    round = player.decision
    for n in range(len(rows)):
        copy(contexts[n], round.context)
        round.repeats[0] = n > 0 and not len(round.context)
        player.propose(round)
        round.repeats[0] = 0
        player.policy.play(round, player.random)
        _copy_bytes(raw, rows[n])


def learn_many(
    player: Player,
    checks: Checks,
    raw: np.ndarray,
    rows: np.ndarray,
    seen: Floats,
    and_learn: bool,
) -> tuple[int, int]:
    """Check every row, and then learn. Returns a status, and the row that it refuses, if any."""
    worst = FINE if len(rows) == 1 else LATE
    for n in range(len(rows)):
        _copy_bytes(rows[n], raw)
        copy(seen[n], player.seen)
        status = checks.status(player, player.decision)
        if status > FINE:
            return status, n
        worst = min(worst, status)
        copy(player.seen[: seen.shape[1]], seen[n])
    for n in range(len(rows) if and_learn else 0):
        _copy_bytes(rows[n], raw)
        copy(seen[n], player.seen)
        player.learn(player.decision, player.seen)
    return worst, 0


def check(player: Player, checks: Checks) -> int:
    return checks.status(player, player.decision)


def teach(player: Player, timing: int) -> None:
    player.teach(timing)


def play(player: Player) -> None:
    player.policy.play(player.decision, player.random)


def draw(player: Player, sampler: Sampler) -> None:
    """Draw with weights that are no longer the policy's own."""
    round = player.decision
    round.size[0] = sampler.draw(round.weights, player.random, round.action)


def learn_all(player: Player, checks: Checks, decided: bool) -> int:
    round = player.decision if decided else player.coming
    status = checks.status(player, round)
    if status <= FINE:
        player.learn(round, player.seen)
        player.preview()
    return status


def learn_some(player: Player, checks: Checks) -> int:
    status = checks.status(player, player.decision)
    if status <= FINE:
        player.learn(player.decision, player.seen)
    return status
