"""Games of one learner against one adversary: the piece of a simulation that a worker gets."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretless.base.arrays import Floats
from regretless.base.errors import InputError
from regretless.base.isolation import Isolation
from regretless.base.jit import Prepared, bind, call, compiles
from regretless.base.random import Random, seeded
from regretless.files.table import Table
from regretless.games.adversaries.adversary import ADVERSARY_STREAM, Adversary, Dealer
from regretless.learners import catalogue, steps
from regretless.learners.foreign import as_learner
from regretless.learners.learner import UNIT_RANGE, Learner
from regretless.learners.player import Player, Turn
from regretless.learners.saving import Checkpoint
from regretless.runs.ledger import Ledger, empty_ledger

#: A learner's name, or a class or function that takes the action set and makes a learner.
Maker = str | Callable[..., Any]


@dataclass(frozen=True)
class Duel:
    maker: Maker
    adversary: Adversary
    horizon: int
    feedback: str | None

    def learner(self, seed: int = 0) -> Learner:
        """A fresh learner, given each option of the game that its maker has a keyword for."""
        make = catalogue.maker(self.maker) if isinstance(self.maker, str) else self.maker
        offered: dict[str, Any] = {"horizon": self.horizon, "loss_range": UNIT_RANGE, "seed": seed}
        offered |= {"adversary": self.adversary.assumption}
        offered |= {"feedback": self.feedback} if self.feedback else {}
        accepted = inspect.signature(make).parameters
        own = getattr(make, "keywords", {})  # what a functools.partial has already fixed
        options = {k: v for k, v in offered.items() if k in accepted and k not in own}
        actions = self.adversary.actions
        learner = as_learner(make(actions, **options))
        if learner.actions.dimension != actions.dimension:
            raise InputError(f"{learner.name} and {self.adversary.name} play different games")
        if self.feedback not in (None, learner.feedback):
            raise InputError(f"{learner.name} was not made for {self.feedback} feedback")
        if learner.horizon is not None and learner.rounds + self.horizon > learner.horizon:
            raise learner.past_horizon(self.horizon)
        extremes = Table(np.outer(UNIT_RANGE, np.ones(actions.dimension)), source="an adversary")
        if not (learner.limits.per_action and self.adversary.assumption == "l2"):
            learner.limits.check_table(extremes)
        return learner

    def play(self, seeds: Sequence[int]) -> Floats:
        """The regret and the bound (NaN for none) of each seed's game."""
        results, seat = np.empty((len(seeds), 2)), None
        for seed, result in zip(seeds, results, strict=True):
            if seat is None or not seat.reusable:
                seat = _Seat(self.learner(seed))
            result[:] = seat.play(self.adversary, self.horizon, seed)
        return results


class _Seat:
    """A learner that is wound back for each game. A new one would hold the GIL far longer."""

    def __init__(self, learner: Learner) -> None:
        self.learner, self.reusable = learner, compiles(learner.player)
        self.ledger = empty_ledger(learner.actions.dimension)
        self.opening = Checkpoint([*learner._arrays().values(), *self.ledger])
        self.start = bind(steps.start, learner.player, brief=True)
        self.isolation, losses = Isolation(), np.zeros(learner.actions.dimension)
        player = self.isolation.twin(learner.player) if self.reusable else learner.player
        self.losses, ledger = self.isolation.twin(losses), self.isolation.twin(self.ledger)
        self.kernels = [*map(Prepared, (player, learner.turn, ledger))]

    def play(self, adversary: Adversary, rounds: int, seed: int) -> tuple[float, float]:
        learner, (paid, totals) = self.learner, self.ledger
        self.opening.rewind()
        learner.reseed(seed)
        if self.reusable:
            self.start()
        random = seeded(seed, ADVERSARY_STREAM)
        dealing = map(Isolation().twin, (adversary.dealer(rounds, random), random))
        self.isolation.copy_in()
        call(_play, *self.kernels, *dealing, self.losses, rounds)
        self.isolation.copy_out()
        best, bound = totals[learner.actions.best(totals)].sum(), learner.bound
        return paid[0] - best, np.nan if bound is None else bound


def _play(
    player: Player,
    turn: Turn,
    ledger: Ledger,
    dealer: Dealer,
    random: Random,
    losses: Floats,
    rounds: int,
) -> None:
    for t in range(rounds):
        dealer.deal(t, player.weights, random, losses)
        ledger.add(turn.play(player, losses), losses)
