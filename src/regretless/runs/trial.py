"""Games of one learner against one adversary: the piece of a simulation that a worker gets."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from regretless.base.arrays import Floats
from regretless.base.errors import InputError
from regretless.base.jit import Prepared, bind
from regretless.base.padding import Padding
from regretless.base.progress import Progress, unwatched
from regretless.base.random import Random, seeded
from regretless.files.table import Table
from regretless.games.actions.experts import Experts
from regretless.games.adversaries.adversary import ADVERSARY_STREAM, Adversary, AdversaryStrategy
from regretless.games.feedback import Feedback
from regretless.recipes import catalogue
from regretless.runs.chunks import chunks
from regretless.runs.ledger import Ledger, empty_ledger
from regretless.shell.foreign import AnyLearner, as_learner
from regretless.shell.learner import UNIT_RANGE, Learner
from regretless.shell.own_bandit import keeps_as_its_count
from regretless.shell.player import Player, Turn
from regretless.shell.transaction import ArrayState

#: A learner's name, or a class or function that makes a learner from the action set.
Maker = str | Callable[..., AnyLearner]


@dataclass(frozen=True)
class Trial:
    maker: Maker
    adversary: Adversary
    horizon: int
    feedback: Feedback | None

    def learner(self, seed: int = 0) -> Learner:
        """A fresh learner, given each option of the game that its maker has a keyword for."""
        make = catalogue.maker(self.maker) if isinstance(self.maker, str) else self.maker
        offered: dict[str, object] = {
            "horizon": self.horizon,
            "loss_range": UNIT_RANGE,
            "seed": seed,
        }
        offered |= {"adversary": self.adversary.assumption}
        offered |= {"feedback": self.feedback} if self.feedback else {}
        accepted = inspect.signature(make).parameters
        own = getattr(make, "keywords", {})  # what a functools.partial has already fixed
        options = {k: v for k, v in offered.items() if k in accepted and k not in own}
        actions = self.adversary.actions
        try:
            made = make(actions, **options)
        except TypeError:  # a user's own class mostly wants a number
            if not isinstance(actions, Experts):
                raise
            made = make(actions.dimension, **options)
        if isinstance(actions, Experts) and keeps_as_its_count(made, actions):
            made = make(actions.dimension, **options)
        learner = as_learner(made, actions.dimension, dealt_losses=True)
        learner.check_replayable()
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

    def play(self, seeds: Sequence[int], check: Progress = unwatched) -> Floats:
        """The regret and the bound (NaN for none) of each game. `check` may raise, to stop."""
        results, games = np.empty((len(seeds), 2)), None
        for seed, result in zip(seeds, results, strict=True):
            if games is None or not games.reusable:
                games = _Games(self.learner(seed))
            result[:] = games.play(self.adversary, self.horizon, seed, check)
        return results


class _Games:
    """A learner that is wound back for each game. A new one would hold the GIL far longer."""

    def __init__(self, learner: Learner) -> None:
        engine = learner.engine
        self.learner, self.reusable = learner, engine.compiles
        self.ledger = empty_ledger(learner.actions.dimension)
        self.rewind = ArrayState([*engine.arrays, *self.ledger]).mark()
        self.padding, losses = Padding(), np.zeros(learner.actions.dimension)
        player = self.padding.twin(engine.as_kernel()) if self.reusable else engine.as_kernel()
        self.losses, ledger = self.padding.twin(losses), self.padding.twin(self.ledger)
        self.kernels = [*map(Prepared, (player, learner.turn, ledger))]

    def play(
        self, adversary: Adversary, rounds: int, seed: int, check: Progress
    ) -> tuple[float, float]:
        learner, (paid, totals, _) = self.learner, self.ledger
        self.rewind()
        learner.reseed(seed)
        if self.reusable:
            learner.engine.resume()
        random = seeded(seed, ADVERSARY_STREAM)
        opponent = map(Padding().twin, (adversary.strategy(rounds, random), random))
        self.padding.copy_in()
        play = bind(_play, *self.kernels, *opponent, self.losses, like=(0, 0))
        for start, stop in chunks(rounds, len(totals), check):
            play(start, stop)
        self.padding.copy_out()
        best, bound = totals[learner.actions.best(totals)].sum(), learner.bound
        return paid[0] - best, np.nan if bound is None else bound


def _play(
    player: Player,
    turn: Turn,
    ledger: Ledger,
    strategy: AdversaryStrategy,
    random: Random,
    losses: Floats,
    start: int,
    stop: int,
) -> None:
    for t in range(start, stop):
        turn.decide(player)
        strategy.next_losses(t, player.coming.weights, random, losses)
        ledger.add(turn.settle(player, losses, 0.0), losses, 0.0)
