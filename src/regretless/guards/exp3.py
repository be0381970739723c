"""A bound for any proposer on arms, which survives late and lost feedback and unavailable arms.

The guard estimates the regret against each arm from importance-weighted losses. While no estimate
could pass a budget, the proposer plays. Otherwise Exp3 does, on the same estimates. With K arms,
and σ_t decisions open before round t, put S = Σ (K/2 + σ_t). In units of the range, the budget is
2.5 √(2S) and the bound is (2.5 + 2 √ln K) √(2S), plus 1 for each decision that is missed.
docs/proofs/bandit-delay.md has the proof.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.errors import InputError
from regretless.base.jit import jit, kernel
from regretless.base.numerics import dot, exp_in_place, fill, normalise, smallest
from regretless.base.random import Random
from regretless.contracts.guarantee import ON_AVERAGE, Guarantee, History
from regretless.games.actions.experts import pick
from regretless.games.limits import Limits
from regretless.games.round import OVERDUE, Round

_BUDGET, _SLACK_SHARE = 2.5, 0.25
# With no bound to prove, it explores less. S then starts as if each arm had had _HEAD_START rounds.
_LOOSE_BUDGET, _LOOSE_SHARE, _HEAD_START = 4.0, 0.33, 100.0
_LEAST_BASELINE = 0.1  # a smaller baseline counts as this in the floor on an arm's probability
_LEAST_GAIN = 0.02  # the least share of a new loss in its arm's baseline
_FREE, _SAFE = 1.0, 2.0  # a round's note: who played it. It is 0 if the guard never saw the round.
_BASIS = "The bound is proved, however late the feedback. Doing better on easy data is not."


@kernel
class Exp3Guard(NamedTuple):
    totals: State  # (d,) of the estimated losses
    pending: State  # (d,) the most that the open decisions can still add to them
    baselines: State  # (d,) running means of the losses, which serve as control variates
    counts: State  # (d,) the losses behind them
    paid: State  # (1,) the learner's total loss, in units of the range
    made: State  # (1,) the number of decisions
    waiting: State  # (1,) σ, the number of open decisions
    time: State  # (1,) S = Σ (K/2 + σ_t)
    lost: State  # (1,) what is charged to the bound in full, such as missed decisions
    excess: State  # (1,) X in the proof: what delays that depend on the outcome have cost
    log_arms: State  # (1,) ln K as it was at the start, for the learning rate
    budget: float  # times √(2S)
    slack_share: float  # the most of an arm's slack that one draw's control variate may take
    proved: bool  # if not, a missed decision is taken to have lost the usual, and not nothing
    low: float
    width: float
    scratch: Floats  # (d,) each arm's slack in a free round, or Exp3's weights in a safe one

    def correct(self, round: Round, notes: Floats, random: Random) -> None:
        notes[0] = _correct(self, round)

    def play(self, round: Round, notes: Floats, random: Random) -> bool:
        round.action[0], round.size[0] = pick(round.weights, random.uniform()), 1
        _open(self, round, notes[0] == _FREE)
        return True

    def enter(self, round: Round, notes: Floats) -> None:
        _open(self, round, notes[0] == _FREE)

    def charge(self, round: Round, notes: Floats, seen: Floats) -> None:
        if notes[0] and round.timing[0] != OVERDUE:
            _charge(self, round, (seen[0] - self.low) / self.width)

    def miss(self, round: Round, notes: Floats) -> None:
        if notes[0]:
            self.lost[0] += 1.0
            _settle(self, round, 0.0 if self.proved else self.baselines[round.action[0]])

    def rescale(self, factor: float, shift: float) -> None:
        self.paid[0] *= factor
        for i in range(len(self.totals)):
            self.totals[i] *= factor
            self.baselines[i] = factor * self.baselines[i] + shift * (self.counts[i] > 0.0)

    def guarantee(self, history: History) -> Guarantee:
        arms, tuned = len(self.totals), math.sqrt(self.log_arms[0])
        time = self.time[0] + max((history.horizon or 0) - self.made[0], 0.0) * arms / 2
        bound = (self.budget + math.log(arms) / tuned + tuned) * math.sqrt(2 * time)
        bound += self.lost[0] + max(self.excess[0], 0.0)
        if self.excess[0] and math.log(arms) > self.log_arms[0]:  # it left out the arms added since
            bound += tuned * math.sqrt(2 * self.time[0])
        comparator = history.comparator(covers_expired=True)
        return Guarantee(self.width * bound * (arms > 1), ON_AVERAGE, _BASIS, comparator)

    def ticket_size(self) -> int:
        return 1

    def saved_as(self) -> str:
        return "exp3 guard 1"

    def resume(self) -> None:
        if min(self.time[0], self.waiting[0]) < 0.0 or not self.log_arms[0] > 0.0:
            raise InputError("the guard's counts are out of range")

    def admit(self, old: "Exp3Guard") -> None:
        """The newcomer has been unavailable so far."""
        self.totals[-1], self.pending[-1] = self.paid[0], self.waiting[0]


@jit(inline=True)
def _next_time(guard: Exp3Guard) -> float:
    return guard.time[0] + len(guard.totals) / 2 + guard.waiting[0]


@jit(inline=True)
def _rate(guard: Exp3Guard) -> float:
    return math.sqrt(guard.log_arms[0] / (2.0 * _next_time(guard)))


@jit(inline=True)
def _correct(guard: Exp3Guard, round: Round) -> float:
    totals, weights, scratch = guard.totals, round.weights, guard.scratch
    margin = (
        guard.budget * math.sqrt(2.0 * _next_time(guard)) - guard.paid[0] - guard.waiting[0] - 1.0
    )
    least = smallest(totals)
    if margin + least > 0.0:
        # An arm is drawn often enough for its baseline to be used in full. Without that, the
        # noise of the estimates would soon use up the budget.
        for i in range(len(totals)):
            scratch[i] = margin + totals[i]
            floor = max(guard.baselines[i], _LEAST_BASELINE) / (guard.slack_share * scratch[i])
            weights[i] = max(weights[i], min(floor, 1.0) * round.available[i])
        normalise(weights)
        return _FREE
    rate, least_open = _rate(guard), math.inf
    for i in range(len(totals)):
        least_open = min(least_open, totals[i] if round.available[i] else math.inf)
    for i in range(len(totals)):
        scratch[i] = rate * (least - totals[i])
        weights[i] = rate * (least_open - totals[i]) if round.available[i] else -math.inf
    exp_in_place(scratch)
    exp_in_place(weights)
    normalise(scratch)
    normalise(weights)
    return _SAFE


@jit(inline=True)
def _open(guard: Exp3Guard, round: Round, free: bool) -> None:
    """Enter all that is known of a round at its draw. What its feedback adds is never negative."""
    arm, weights = round.action[0], round.weights
    if free:
        drawn = min(guard.baselines[arm] / weights[arm], guard.slack_share * guard.scratch[arm])
        for i in range(len(weights)):
            guard.totals[i] += min(
                guard.baselines[i], guard.slack_share * guard.scratch[i] * weights[i]
            )
        guard.totals[arm] -= drawn
    else:
        guard.excess[0] += _rate(guard) * (dot(guard.scratch, guard.pending) - guard.waiting[0])
    guard.pending[arm] += 1.0 / weights[arm]
    for i in range(len(weights) if round.restricted[0] else 0):
        guard.pending[i] += not round.available[i]
    guard.time[0] = _next_time(guard)
    guard.made[0] += 1.0
    guard.waiting[0] += 1.0


@jit(inline=True)
def _charge(guard: Exp3Guard, round: Round, loss: float) -> None:
    arm = round.action[0]
    _settle(guard, round, loss)
    guard.counts[arm] += 1.0
    gain = max(1.0 / guard.counts[arm], _LEAST_GAIN)
    guard.baselines[arm] += gain * (loss - guard.baselines[arm])


@jit(inline=True)
def _settle(guard: Exp3Guard, round: Round, loss: float) -> None:
    arm = round.action[0]
    guard.paid[0] += loss
    guard.totals[arm] += loss / round.weights[arm]
    guard.pending[arm] -= 1.0 / round.weights[arm]
    for i in range(len(guard.totals) if round.restricted[0] else 0):
        if not round.available[i]:  # it is taken to lose what the learner did
            guard.totals[i] += loss
            guard.pending[i] -= 1.0
    guard.waiting[0] -= 1.0
    if guard.waiting[0] == 0.0:
        fill(guard.pending, 0.0)  # or rounding would build up


def exp3_guard(limits: Limits, proved: bool = True) -> Exp3Guard:
    """The range must be declared. `SeenRange` holds one whose bound is not `proved`."""
    arms = limits.actions.dimension
    return Exp3Guard(
        **{name: np.zeros(arms) for name in ("totals", "pending", "baselines", "counts")},
        **{name: np.zeros(1) for name in ("paid", "made", "waiting", "lost", "excess")},
        time=np.full(1, 0.0 if proved else _HEAD_START * arms * arms / 2),
        budget=_BUDGET if proved else _LOOSE_BUDGET,
        slack_share=_SLACK_SHARE if proved else _LOOSE_SHARE,
        proved=proved,
        log_arms=np.full(1, math.log(max(arms, 2))),
        low=limits.low,
        width=limits.width,
        scratch=np.zeros(arms),
    )
