"""A bound for any proposer on arms, which survives late and lost feedback and unavailable arms.

The guard estimates the regret against each arm from importance-weighted losses. While no estimate
could pass a budget, the proposer plays. Otherwise Exp3 does, on the same estimates. With K arms,
and σ_t decisions open before round t, put S = Σ (K/2 + σ_t). In units of the range, the budget is
2.5 √(2S), and the bound is about (2.5 + 0.4 ln K) √(2S), plus what the missed decisions may hide.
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
# A missed decision counts as no loss, unless its arm would then be ahead of the learner by this
# share of the budget. Otherwise an arm that never answers would seem the best.
_MOST_LEAD = 0.5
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
    lost: State  # (1,) M, what is charged to the bound in full, such as missed decisions
    imputed: State  # (d,) U, the part of `totals` that stands in for missed losses
    excess: State  # (1,) X, what delays that depend on the outcome have cost since a free round
    variance: State  # (1,) V, which limits the variance of what the safe rounds have cost
    first_arms: State  # (1,) K as it was at the start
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
        loss = (seen[0] - self.low) / self.width
        if notes[0] and round.timing[0] == OVERDUE:
            self.lost[0] -= 1.0 - loss  # when it was missed, it was charged as the worst loss
        elif notes[0]:
            _settle(self, round, loss)
            _follow(self, round.action[0], loss)

    def miss(self, round: Round, notes: Floats) -> None:
        if notes[0]:
            self.lost[0] += 1.0
            _settle(self, round, 0.0 if self.proved else self.baselines[round.action[0]])
            _impute(self, round)

    def rescale(self, factor: float, shift: float) -> None:
        self.paid[0] *= factor
        for i in range(len(self.totals)):
            self.totals[i] *= factor
            self.baselines[i] = factor * self.baselines[i] + shift * (self.counts[i] > 0.0)

    def guarantee(self, history: History) -> Guarantee:
        arms, beta = len(self.totals), self.budget
        rounds = max(history.horizon or 0, self.made[0])
        root = math.sqrt(2 * self.time[0] + arms * (rounds - self.made[0]))  # √(2S)
        bound = (beta + math.log(arms) / beta) * root
        bound += self.lost[0] + self.imputed.max() + max(self.excess[0], 0.0)
        if rounds:
            # c may not depend on the game. With no delay V ≤ β √(KT), so the bound is known ahead.
            c = (self.first_arms[0] * (history.horizon or rounds)) ** 0.25
            bound += c + max(self.variance[0], beta * math.sqrt(arms * rounds)) / (2 * c)
        comparator = history.comparator(covers_expired=True)
        stated = Guarantee(self.width * bound * (arms > 1), ON_AVERAGE, _BASIS, comparator)
        return stated.unless(history.departures & {"migrated"})

    def ticket_size(self) -> int:
        return 1

    def saved_as(self) -> str:
        return "exp3 guard 2"

    def resume(self) -> None:
        if min(self.time[0], self.waiting[0]) < 0.0 or not self.first_arms[0] >= 1.0:
            raise InputError("the guard's counts are out of range")

    def admit(self, old: "Exp3Guard") -> None:
        """The newcomer has been unavailable so far."""
        self.totals[-1], self.pending[-1] = self.paid[0], self.waiting[0]


@jit(inline=True)
def _next_time(guard: Exp3Guard) -> float:
    return guard.time[0] + len(guard.totals) / 2 + guard.waiting[0]


@jit(inline=True)
def _rate(guard: Exp3Guard) -> float:
    return guard.budget / math.sqrt(2.0 * _next_time(guard))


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
        guard.excess[0] = 0.0
    else:
        rate, unsettled = _rate(guard), dot(guard.scratch, guard.pending)  # η and p·Δ
        guard.excess[0] += rate * (unsettled - guard.waiting[0])
        guard.variance[0] += min(rate * (len(weights) / 2 + unsettled), 1.0)
    guard.pending[arm] += 1.0 / weights[arm]
    for i in range(len(weights) if round.restricted[0] else 0):
        guard.pending[i] += not round.available[i]
    guard.time[0] = _next_time(guard)
    guard.made[0] += 1.0
    guard.waiting[0] += 1.0


@jit(inline=True)
def _follow(guard: Exp3Guard, arm: int, loss: float) -> None:
    guard.counts[arm] += 1.0
    gain = max(1.0 / guard.counts[arm], _LEAST_GAIN)
    guard.baselines[arm] += gain * (loss - guard.baselines[arm])


@jit(inline=True)
def _impute(guard: Exp3Guard, round: Round) -> None:
    """Give a missed decision the least loss in [0, 1] that keeps its arm from leading too far."""
    arm, most = round.action[0], _MOST_LEAD * guard.budget * math.sqrt(2.0 * guard.time[0])
    loss = min((guard.paid[0] - guard.totals[arm] - most) * round.weights[arm], 1.0)
    if loss > 0.0:
        guard.totals[arm] += loss / round.weights[arm]
        guard.imputed[arm] += loss / round.weights[arm]
        _follow(guard, arm, 1.0)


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
        **{
            name: np.zeros(arms) for name in ("totals", "pending", "baselines", "counts", "imputed")
        },
        **{name: np.zeros(1) for name in ("paid", "made", "waiting", "lost", "excess", "variance")},
        time=np.full(1, 0.0 if proved else _HEAD_START * arms * arms / 2),
        budget=_BUDGET if proved else _LOOSE_BUDGET,
        slack_share=_SLACK_SHARE if proved else _LOOSE_SHARE,
        proved=proved,
        first_arms=np.full(1, float(arms)),
        low=limits.low,
        width=limits.width,
        scratch=np.zeros(arms),
    )
