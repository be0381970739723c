"""A user's own learner in plain Python, for full information or for arms."""

import numbers
from typing import NamedTuple, Protocol, cast

import numpy as np
from numpy.typing import ArrayLike

from regretless.base.arrays import Floats, State
from regretless.base.errors import InputError
from regretless.base.jit import kernel
from regretless.base.random import Random
from regretless.games.actions.experts import Experts, pick
from regretless.games.round import Round
from regretless.games.sleeping import keep_available
from regretless.shell.learner import Learner
from regretless.shell.own_bandit import (
    SHAPES,
    BanditCalls,
    BanditLearner,
    checked_weights,
    is_bandit,
    reseed_generators,
)
from regretless.shell.recipe import Recipe


class ExpertsLearner(Protocol):
    """What a learner of your own needs. A `bound` attribute, if it has one, is passed on."""

    def weights(self) -> ArrayLike:
        """One for each expert. None is negative, and they total 1."""

    def update(self, losses: Floats, /) -> object:
        """Learn every expert's loss."""


AnyLearner = ExpertsLearner | BanditLearner


class ForeignRule:
    """Not a kernel, so whatever holds it runs the usual code uncompiled."""

    def __init__(self, learner: ExpertsLearner) -> None:
        self.learner = learner

    def weights(self, out: Floats) -> None:
        out[:] = checked_weights(self.learner, "weights", len(out))

    def update(self, losses: Floats, played: Floats) -> None:
        self.learner.update(losses.copy())


class Foreign(Learner):
    """The usual shell around a user's learner, whose own `bound` it passes on."""

    basis = "The bound is the learner's own claim."
    learner: AnyLearner

    def __init__(self, learner: ExpertsLearner) -> None:
        if not callable(getattr(learner, "weights", None)):
            raise _not_a_learner(learner)
        super().__init__(Experts(len(np.atleast_1d(learner.weights()))), seed=0)
        self.learner, self.name = learner, type(learner).__name__
        self._start(ForeignRule(learner))

    def _bound(self) -> float | None:
        bound = getattr(self.learner, "bound", None)
        return float(bound) if isinstance(bound, numbers.Real) else None


@kernel
class ForeignArms(NamedTuple):
    """The policy of a bandit learner, which draws its own arm if it can. It runs uncompiled."""

    learner: BanditLearner
    calls: BanditCalls
    pulls: State  # (K,) their shares are the weights of a learner that states no probabilities
    decisions: dict[float, object]  # what its `choose` returned, by the ticket of each open round

    def propose(self, round: Round, random: Random) -> None:
        if self.calls.states:
            round.weights[:] = self.calls.probabilities(self.learner)
        else:
            round.weights[:] = self.pulls if self.pulls.any() else 1.0
            round.weights[:] /= round.weights.sum()

    def play(self, round: Round, random: Random) -> None:
        decision: object
        if self.calls.chooses:
            arm, decision = self.calls.choose(self.learner)
        else:
            decision = arm = pick(round.weights, random.uniform())
        self.pulls[arm] += 1
        round.action[0], round.size[0], round.ticket[0] = arm, 1, self.pulls.sum()
        self.decisions[round.ticket[0]] = decision

    def update(self, round: Round, seen: Floats) -> None:
        arm = int(round.action[0])
        decision, chance = self.decisions.pop(round.ticket[0], arm), float(round.weights[arm])
        self.calls.update(self.learner, arm, decision, float(seen[0]), chance, 1.0)

    def ticket_size(self) -> int:
        return 1


class ForeignBandit(Foreign):
    """If the learner takes rewards, a table holds them too, unless it is `dealt_losses`."""

    def __init__(
        self, learner: BanditLearner, arms: int | None = None, dealt_losses: bool = False
    ) -> None:
        self.calls = calls = BanditCalls(learner, arms)
        seed = getattr(learner, "seed", None)
        seed = int(seed) if isinstance(seed, numbers.Integral) and int(seed) >= 0 else None
        Learner.__init__(self, Experts(calls.arms), feedback="bandit", seed=seed)
        self.learner, self.name, stated = learner, calls.name, calls.states is not None
        policy = ForeignArms(learner, calls, np.zeros(calls.arms), {})
        self._play(Recipe(policy, exact_mean=stated, exact_probabilities=stated))
        self._count_gains(1.0 if calls.gains and not dealt_losses else None)

    def reseed(self, seed: int | None) -> None:
        super().reseed(seed)
        reseed_generators(self.learner, seed)


class ForeignProposer:
    """A bandit learner as the proposer of a guard, which draws the arm with weights of its own.

    A learner that takes the probability is given the true one. Any other divides by its own, p. So
    of the draws made with a greater probability w, it is shown only a share p / w.
    """

    def __init__(self, inner: ForeignBandit, top: float) -> None:
        """A reward is `top` less the loss."""
        self.learner, self.calls, self._top = inner.learner, inner.calls, top
        if not (self.calls.states and self.calls.takes_arm):
            raise InputError(
                f"Guard may draw another arm than {inner.name} would, so that needs "
                "probabilities() and update(arm, loss)"
            )

    def propose(self, round: Round, random: Random) -> None:
        round.weights[:] = round.ticket[: self.calls.arms] = self.calls.probabilities(self.learner)
        round.ticket[self.calls.arms] = random.uniform()
        keep_available(round)

    def play(self, round: Round, random: Random) -> None:
        round.action[0], round.size[0] = pick(round.weights, random.uniform()), 1

    def update(self, round: Round, seen: Floats) -> None:
        arm, point = int(round.action[0]), round.ticket[self.calls.arms]
        chance = float(round.weights[arm])
        if self.calls.takes_probability or point * chance < round.ticket[arm]:
            self.calls.impose(self.learner, arm, float(seen[0]), chance, self._top)

    def ticket_size(self) -> int:
        return self.calls.arms + 1


def as_learner(learner: AnyLearner, arms: int | None = None, dealt_losses: bool = False) -> Learner:
    """The options are those of `ForeignBandit`."""
    if isinstance(learner, Learner):
        return learner
    if isinstance(learner, type) or not callable(getattr(learner, "update", None)):
        raise _not_a_learner(learner)
    if is_bandit(learner):
        return ForeignBandit(learner, arms, dealt_losses)
    return Foreign(cast(ExpertsLearner, learner))


def _not_a_learner(given: object) -> InputError:
    return InputError(f"{SHAPES}, not {given!r:.80}")
