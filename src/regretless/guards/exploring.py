"""A floor on exploration around any guard, and the guard that does nothing.

A fixed share of the rounds play one of a few actions that together cover every coordinate. The
guard within sees only the other rounds, with its own weights, so its theorem holds for those.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, Ints, State
from regretless.base.jit import jit, kernel, native
from regretless.base.numerics import copy
from regretless.base.random import Random
from regretless.contracts.abilities import Grows, admit, ticket_size
from regretless.contracts.guarantee import ON_AVERAGE, Guarantee, History
from regretless.contracts.guard import InOrderGuard
from regretless.games.actions.action_set import ActionSet
from regretless.games.actions.experts import Experts
from regretless.games.limits import Limits
from regretless.games.round import Round
from regretless.guards.guard import mix
from regretless.policies.action_mixture import blank_rows, mean_play, play_one

_TRIES = 200  # with random costs, to find an action with a new coordinate


@kernel
class NoGuard(NamedTuple):
    def correct(self, round: Round, notes: Floats, random: Random) -> None:
        pass

    def play(self, round: Round, notes: Floats, random: Random) -> bool:
        return False

    def enter(self, round: Round, notes: Floats) -> None:
        pass

    def charge(self, round: Round, notes: Floats, seen: Floats) -> None:
        pass

    def miss(self, round: Round, notes: Floats) -> None:
        pass

    def guarantee(self, history: History) -> Guarantee:
        return Guarantee(None, ON_AVERAGE)

    def admit(self, old: "NoGuard") -> None:
        pass


@kernel
class Exploring(NamedTuple):
    """Its notes are the inner guard's, whether the round explored, and that guard's weights."""

    decisions: State  # (1,) whether or not they were answered
    inner: InOrderGuard
    start: int  # the index in the notes at which its own start
    share: float  # of the rounds that explore
    most_cost: float  # of one round that explores
    cover: Ints  # (N, m + 1) actions
    shares: Floats  # (N,) equal among those that are available
    used: Floats  # (1,) the share in this round: 0 if none of them is available
    mean: Floats  # (d,) their mean play

    def correct(self, round: Round, notes: Floats, random: Random) -> None:
        self.inner.correct(round, notes[: self.start], random)
        copy(round.weights, notes[self.start + 1 :])
        self.used[0] = self.share if _share_out(self.cover, round, self.shares) else 0.0
        mean_play(self.cover, self.shares, self.mean)
        mix(round.weights, self.used[0], self.mean)

    def play(self, round: Round, notes: Floats, random: Random) -> bool:
        self.decisions[0] += 1.0
        notes[self.start] = random.uniform() < self.used[0]
        if notes[self.start]:
            play_one(self.cover, self.shares, random.uniform(), round)
            return True
        _swap(round.weights, notes[self.start + 1 :])
        drew = self.inner.play(round, notes[: self.start], random)
        _swap(round.weights, notes[self.start + 1 :])
        return drew

    def enter(self, round: Round, notes: Floats) -> None:
        self.decisions[0] += 1.0
        if not notes[self.start]:
            _swap(round.weights, notes[self.start + 1 :])
            self.inner.enter(round, notes[: self.start])
            _swap(round.weights, notes[self.start + 1 :])

    def charge(self, round: Round, notes: Floats, seen: Floats) -> None:
        if not notes[self.start]:
            _swap(round.weights, notes[self.start + 1 :])
            self.inner.charge(round, notes[: self.start], seen)
            _swap(round.weights, notes[self.start + 1 :])

    def miss(self, round: Round, notes: Floats) -> None:
        if not notes[self.start]:
            _swap(round.weights, notes[self.start + 1 :])
            self.inner.miss(round, notes[: self.start])
            _swap(round.weights, notes[self.start + 1 :])

    def guarantee(self, history: History) -> Guarantee:
        stated = self.inner.guarantee(history)
        if stated.value is None:
            return stated
        cost = self.share * self.most_cost * max(history.horizon or 0, self.decisions[0])
        return replace(stated, value=stated.value + cost)

    def ticket_size(self) -> int:
        return self.start + 1 + len(self.mean)

    def saved_as(self) -> str:
        return "exploring 1"

    def admit(self, old: "Exploring") -> None:
        admit(self.inner, old.inner)

    def delegates(self, ability: type) -> tuple[object, ...]:
        return (self.inner,) if ability is Grows else ()


@jit(inline=True)
def _swap(left: Floats, right: Floats) -> None:
    for i in range(len(left)):
        left[i], right[i] = right[i], left[i]


@native
def _share_out(cover: Ints, round: Round, shares: Floats) -> bool:
    """Returns whether any action of the cover is available."""
    count = 0.0
    for n in range(len(cover)):
        shares[n] = 1.0
        for i in cover[n, 1 : cover[n, 0] + 1]:
            shares[n] *= round.available[i]
        count += shares[n]
    for n in range(len(cover)):
        shares[n] /= max(count, 1.0)
    return count > 0.0


def _cover(actions: ActionSet) -> Ints:
    """Greedily, each action takes in as many new coordinates as the oracle can find."""
    d = actions.dimension
    if isinstance(actions, Experts):
        return np.column_stack([np.ones(d, np.int64), np.arange(d)])
    found: list[Ints] = []
    new, rng, tries = np.ones(d, np.bool_), np.random.default_rng(0), 1
    while tries and new.any():
        if actions.least_loss < 0:
            action = actions.best(-1.0 * new)
        else:  # nothing can be rewarded, so what is covered gets random costs
            action = actions.best(np.where(new, 0.0, rng.lognormal(0.0, 2.0, d)))
        tries -= 1
        if new[action].any() or not found:
            found.append(action)
            new[action], tries = False, 1 if actions.least_loss < 0 else _TRIES
    rows = blank_rows(len(found), actions)
    for row, action in zip(rows, found, strict=True):
        row[: len(action) + 1] = len(action), *action
    return rows


def exploring(inner: InOrderGuard, limits: Limits, share: float) -> Exploring:
    actions, cover = limits.actions, _cover(limits.actions)
    span = limits.width if actions.equal_sizes else max(limits.high, 0.0) - min(limits.low, 0.0)
    return Exploring(
        decisions=np.zeros(1),
        inner=inner,
        start=ticket_size(inner),
        share=share,
        most_cost=span * actions.max_size,
        cover=cover,
        shares=np.zeros(len(cover)),
        used=np.zeros(1),
        mean=np.zeros(actions.dimension),
    )
