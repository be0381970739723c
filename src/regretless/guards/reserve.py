"""Give any proposer the order of guarantee that a tuned learner has, when only totals are seen.

The tuned learner, the reserve, plays a random share ρ of the rounds and learns from those alone.
That gives an unbiased estimate of how far the proposer is behind it. If that ever passes a limit,
the reserve plays every round from then on. docs/proofs/bounds-sampling.md has the proof.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.jit import jit, kernel
from regretless.base.numerics import copy, fill
from regretless.base.random import Random
from regretless.contracts.guarantee import ON_AVERAGE, Guarantee, History
from regretless.contracts.policy import Policy
from regretless.games.round import Round
from regretless.guards.guard import mix
from regretless.policies.combinatorial.tuned import Scales, TunedLearner, Tuning

SHARE = 1 / 32  # ρ
_LOOSE_SHARE = SHARE / 4  # with no bound to prove. This doubles the worst regret.
_MARGIN = 4.0  # standard deviations of the estimate, at the least
_BASIS = "The bound is proved: a tuned learner takes over if it does clearly better."


@jit(inline=True)
def _limit(rounds: float, share: float) -> float:
    return _MARGIN * math.sqrt(rounds / share)


@kernel
class ReserveGuard(NamedTuple):
    """The reserve is the tuned learner. The notes are whether it played, and then its ticket."""

    behind: State  # (1,) the estimated loss beyond the reserve's, in units of `half_width`
    rounds: State  # (1,)
    handed_over: State  # (1,) 1 once the reserve plays every round
    reserve: Policy
    own: Round  # as the reserve sees it
    tuning: Tuning  # the reserve's
    trial_share: float  # ρ
    middle: float  # of the range of an action's total
    half_width: float

    def share(self) -> float:
        return 1.0 if self.handed_over[0] else self.trial_share

    def correct(self, round: Round, notes: Floats, random: Random) -> None:
        if not round.restricted[0]:
            self.reserve.propose(self.own, random)
            mix(round.weights, self.share(), self.own.weights)

    def play(self, round: Round, notes: Floats, random: Random) -> bool:
        fill(notes, 0.0)
        if round.restricted[0] or random.uniform() >= self.share():
            return False
        self.reserve.play(self.own, random)
        notes[0], round.size[0] = 1.0, self.own.size[0]
        copy(self.own.action, round.action)
        copy(self.own.ticket, notes[1:])
        return True

    def enter(self, round: Round, notes: Floats) -> None:
        pass

    def charge(self, round: Round, notes: Floats, seen: Floats) -> None:
        if not (self.handed_over[0] or round.restricted[0]):
            cost = seen[0] if round.size[0] else 0.0
            weight = 1.0 - 1.0 / self.trial_share if notes[0] else 1.0
            self.behind[0] += weight * (cost - self.middle) / self.half_width
            self.rounds[0] += 1.0
            self.handed_over[0] = self.behind[0] > _limit(self.rounds[0], self.trial_share)
        if notes[0]:
            self.own.size[0] = round.size[0]
            copy(round.action, self.own.action)
            copy(notes[1:], self.own.ticket)
            self.reserve.update(self.own, seen)

    def miss(self, round: Round, notes: Floats) -> None:
        pass

    def rescale(self, factor: float, shift: float) -> None:
        self.behind[0] *= factor

    def guarantee(self, history: History) -> Guarantee:
        """The limit, one overshoot, and the reserve's regret. A trial round counts 1/ρ times."""
        rounds, value = history.horizon or history.rounds, None
        on_trial, in_all = self.tuning.bound(SHARE * rounds), self.tuning.bound(rounds)
        if on_trial is not None and in_all is not None:
            value = (_limit(rounds, SHARE) + 1 / SHARE) * self.half_width
            value += (1 / SHARE - 1) * on_trial + in_all
        return Guarantee(value, ON_AVERAGE, _BASIS).unless(history.departures)

    def ticket_size(self) -> int:
        return 1 + len(self.own.ticket)

    def saved_as(self) -> str:
        return "reserve guard 1"


def reserve_guard(reserve: TunedLearner, proved: bool = True) -> ReserveGuard:
    """`SeenRange` holds one whose bound is not `proved`.

    That one starts with some rounds counted, or an early trial alone could pass the limit.
    """
    scales = Scales.of(reserve.limits)
    return ReserveGuard(
        behind=np.zeros(1),
        rounds=np.full(1, 0.0 if proved else _MARGIN / _LOOSE_SHARE),
        handed_over=np.zeros(1),
        reserve=reserve.recipe.policy,
        own=reserve.engine.as_kernel().coming,
        tuning=reserve.tuning,
        trial_share=SHARE if proved else _LOOSE_SHARE,
        middle=(scales.most + scales.least) / 2,
        half_width=(scales.most - scales.least) / 2,
    )
