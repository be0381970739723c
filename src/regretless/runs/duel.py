"""Games of one learner against one adversary: the piece of a simulation that a worker gets."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretless.base.arrays import Floats
from regretless.base.errors import InputError
from regretless.base.jit import bind, call, compiles
from regretless.base.random import Random, seeded
from regretless.files.table import Table
from regretless.games.adversaries.adversary import ADVERSARY_STREAM, Adversary, Dealer
from regretless.learners import catalogue, steps
from regretless.learners.foreign import as_learner
from regretless.learners.learner import UNIT_RANGE, Learner
from regretless.learners.player import Player, Turn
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
        learner = self.learner()
        ledger, losses = (
            empty_ledger(learner.actions.dimension),
            np.zeros(learner.actions.dimension),
        )
        reusable = compiles(learner.player)
        arrays = [*learner._arrays().values(), *ledger]
        opening, start = [array.copy() for array in arrays], bind(steps.start, learner.player)
        results = np.empty((len(seeds), 2))
        for seed, result in zip(seeds, results, strict=True):
            for array, saved in zip(arrays, opening, strict=True):
                array[...] = saved  # making a new learner would hold the GIL far longer
            learner = learner if reusable else self.learner(seed)
            learner.reseed(seed)
            if reusable:
                start()
            random = seeded(seed, ADVERSARY_STREAM)
            dealer = self.adversary.dealer(self.horizon, random)
            call(_play, learner.player, learner.turn, dealer, random, ledger, losses, self.horizon)
            best, bound = ledger.totals[learner.actions.best(ledger.totals)].sum(), learner.bound
            result[:] = ledger.paid[0] - best, np.nan if bound is None else bound
        return results


def _play(
    player: Player,
    turn: Turn,
    dealer: Dealer,
    random: Random,
    ledger: Ledger,
    losses: Floats,
    rounds: int,
) -> None:
    for t in range(rounds):
        dealer.deal(t, player.weights, random, losses)
        ledger.add(turn.play(player, losses), losses)
