"""A cap on the regret of any proposer, for experts and a range. It holds on every run.

Let q be the proposal, and p the weights of a safe learner under which regret + Φ never rises.
Playing p + λ(q - p) risks at most λ|q - p|₁/2 more than p, in units of the range. So the guard
takes the largest λ ≤ 1 that slack = budget - regret - Φ can pay for. A decision that is made while
the safe learner waits for feedback gets another instance of it (`instances.py`).
docs/proofs/guards.md has the proofs.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base import checks
from regretless.base.arrays import Floats, State
from regretless.base.errors import InputError
from regretless.base.jit import bind, call, jit, kernel
from regretless.base.numerics import distance, dot_above, smallest
from regretless.base.random import Random
from regretless.contracts.guarantee import EVERY_RUN, Guarantee, History
from regretless.games.actions.experts import pick
from regretless.games.limits import Limits
from regretless.games.round import Round
from regretless.games.sleeping import keep_available, pad
from regretless.guards import instances
from regretless.guards.guard import mix
from regretless.guards.instances import InstancePool
from regretless.policies.experts import near_minimax
from regretless.policies.experts.minimax import CLOSED_FORM_BASIS, ClosedForm, closed_form
from regretless.solver.closed_form import game_value

#: A round's notes: its number of experts, whether it has an instance from the pool, whether it was
#: counted as open, and its risk. The instance's own notes follow.
_COUNT, _FROM_POOL, _OPENED, _RISK, _INSTANCE = range(5)
# Working out p is most of a round's time. It can be reused for several rounds at the price of a
# higher Φ, most of which comes back afterwards. The guard spends up to this share of its slack so.
_REUSE_SHARE = 0.5


@kernel
class PotentialGuard(NamedTuple):
    safe: ClosedForm | near_minimax.HingeRule
    safe_weights: State  # (K,) p
    potential: State  # (1,) Φ
    reusable: State  # (1,) how many more rounds p and Φ cover
    reuse_cost: State  # (1,) about how much of Φ is the price of reusing them
    busy: State  # (1,) 1 while the safe learner waits for feedback
    regret: State  # (1,) to the best total of the safe learner plus that of the instances
    open_risk: State  # (1,) the sum of the open decisions' risks
    extra_budget: State  # (1,) for added experts and for rounds outside the accounts
    pool: InstancePool
    budget: float  # 0 with no horizon, where Φ is negative
    losses: Floats  # (K,)
    instance_weights: Floats  # (K,)

    def slack(self) -> float:
        allowed = self.budget + self.extra_budget[0] + self.pool.credit[0]
        return allowed - self.regret[0] - self.potential[0] - self.open_risk[0]

    def correct(self, round: Round, notes: Floats, random: Random) -> None:
        slack, safe = self.slack(), self.safe_weights
        if self.busy[0]:
            safe = self.instance_weights
            slack += instances.offer(self.pool, notes[_INSTANCE:], safe)
        risk, slack = 0.5 * self.safe.width * distance(round.weights, safe), max(slack, 0.0)
        if risk > slack:
            mix(round.weights, 1.0 - slack / risk, safe)
            risk = slack
        notes[_COUNT], notes[_FROM_POOL] = len(safe), self.busy[0]
        notes[_OPENED], notes[_RISK] = 0.0, risk
        keep_available(round)

    def play(self, round: Round, notes: Floats, random: Random) -> bool:
        _open(self, notes)
        round.action[0], round.size[0] = pick(round.weights, random.uniform()), 1
        return True

    def charge(self, round: Round, notes: Floats, seen: Floats) -> None:
        safe, losses = self.safe, self.losses if round.restricted[0] else seen
        if round.restricted[0]:
            pad(round, seen, losses)
        paid = dot_above(round.weights, losses, safe.low)
        if notes[_FROM_POOL] and not notes[_OPENED]:  # a replayed round
            _open(self, notes)
        # A round with blank notes was never counted as open, so another may hold the safe learner.
        left_out = self.busy[0] and not notes[_OPENED]
        _close(self, notes, paid - (smallest(losses) - safe.low) if left_out else 0.0)
        if notes[_FROM_POOL]:
            self.regret[0] += paid - instances.give_back(self.pool, notes[_INSTANCE:], losses)
        elif not left_out:
            rise = safe.advance(losses)
            self.regret[0] += paid - rise
            self.potential[0] += rise - dot_above(self.safe_weights, losses, safe.low)
            self.reusable[0] -= 1.0
        unmeasured = notes[_COUNT] != len(losses)  # its risk was for fewer experts, or not noted
        if unmeasured or self.reusable[0] < 1.0:
            spendable = _REUSE_SHARE * max(self.slack() + self.reuse_cost[0], 0.0)
            _look_ahead(self, 0.0 if unmeasured else spendable, 0.0 if unmeasured else -math.inf)

    def expire(self, round: Round, notes: Floats) -> None:
        _close(self, notes, self.safe.width)
        if notes[_FROM_POOL]:
            self.losses[:] = self.safe.low
            self.regret[0] -= call(instances.give_back, self.pool, notes[_INSTANCE:], self.losses)
        if notes[_COUNT] != len(self.losses):
            cover(self, 0.0)

    def compile_ahead(self) -> None:
        bind(instances.give_back, self.pool, self.losses, self.losses)
        bind(_look_ahead, self, 0.0, 0.0)

    def guarantee(self, history: History) -> Guarantee:
        value, safe = self.budget + self.extra_budget[0] + self.pool.bound(), self.safe
        if not safe.horizon:
            constant = near_minimax.anytime_constant(len(self.losses))
            # Φ is that of the safe learner's next round. Its slack may have been spent by others.
            ahead = self.busy[0] or self.extra_budget[0] > 0.0 or "added" in history.departures
            value += safe.width * constant * math.sqrt(safe.rounds[0] + bool(ahead))
        exact = isinstance(safe, ClosedForm)
        basis = CLOSED_FORM_BASIS if exact else near_minimax.NEAR_MINIMAX_BASIS
        if self.pool.size[0]:
            basis += " It grows with the number of decisions that are open at once."
        stated = Guarantee(value, EVERY_RUN, basis, history.comparator(covers_expired=True))
        return stated.unless(history.departures & {"migrated"})

    def ticket_size(self) -> int:
        return _INSTANCE + self.pool.ticket_size()

    def saved_as(self) -> str:
        return "exact guard 1" if isinstance(self.safe, ClosedForm) else "near-minimax guard 1"

    def admit(self, old: "PotentialGuard") -> None:
        """The newcomer is taken to have lost what the learner has, so the regret to it is 0."""
        self.busy[:], self.open_risk[:] = old.busy, old.open_risk
        self.extra_budget[0] = max(old.budget + old.extra_budget[0] - self.budget, 0.0)
        unit = old.safe.width if isinstance(old.safe, ClosedForm) else 1.0
        restart(self, old.safe.rounds[0], np.r_[old.safe.gaps * unit, old.regret], old.regret[0])
        call(instances.appraise, self.pool)
        cover(self, self.safe.width)  # which lets the proposer give the newcomer its share


def restart(guard: PotentialGuard, rounds: int, totals: Floats, paid: float) -> None:
    """Put the safe learner where these rounds and totals would have left it."""
    guard.safe.jump(rounds, totals - totals.min())
    guard.regret[0] = paid - totals.min()


@jit(inline=True)
def _look_ahead(guard: PotentialGuard, spendable: float, least_slack: float) -> None:
    """Work out p and Φ, for as many rounds as `spendable` pays for. Keep at least that slack."""
    safe, rounds = guard.safe, guard.safe.affordable(spendable)
    while True:
        over = 0 < safe.horizon <= safe.rounds[0]
        guard.potential[0] = 0.0 if over else safe.plan(guard.safe_weights, rounds)
        slack = guard.slack()
        if rounds == 1.0 or slack >= 0.0:
            break
        rounds = 1.0
    guard.reusable[0], guard.reuse_cost[0] = rounds, spendable if rounds > 1.0 else 0.0
    guard.extra_budget[0] += max(least_slack - slack, 0.0)


def cover(guard: PotentialGuard, least_slack: float) -> None:
    """Work out p and Φ afresh, and raise the budget until the slack is at least this."""
    call(_look_ahead, guard, 0.0, least_slack)


@jit(inline=True)
def _open(guard: PotentialGuard, notes: Floats) -> None:
    notes[_OPENED] = 1.0
    guard.open_risk[0] += notes[_RISK]
    if notes[_FROM_POOL]:
        instances.take(guard.pool, notes[_INSTANCE:])
    else:
        guard.busy[0] = 1.0


@jit(inline=True)
def _close(guard: PotentialGuard, notes: Floats, excused: float) -> None:
    """`excused` is regret that is added to the bound, and so leaves the slack as it is."""
    guard.extra_budget[0] += excused
    guard.regret[0] += excused
    if notes[_OPENED]:
        guard.open_risk[0] -= notes[_RISK]
        if not notes[_FROM_POOL]:
            guard.busy[0] = 0.0


def potential_guard(
    limits: Limits, horizon: int | None, budget: float | None = None
) -> PotentialGuard:
    """The least budget, and the default, is the safe learner's own bound."""
    experts, low, width = limits.actions.dimension, limits.low, limits.width
    safe: ClosedForm | near_minimax.HingeRule
    if horizon and experts <= 3:
        safe, least = closed_form(experts, horizon, low, width), game_value(experts, horizon)
    else:
        safe = near_minimax.hinge_rule(experts, horizon, low, width)
        least = near_minimax.horizon_bound(experts, horizon) if horizon else 0.0
    cap = least * width if budget is None else checks.real("budget", budget, ends="[)")
    if cap < least * width * (1 - 1e-12):
        raise InputError(f"budget must be at least {least * width!r} for this game, not {budget!r}")
    guard = PotentialGuard(
        safe=safe,
        safe_weights=np.zeros(experts),
        potential=np.zeros(1),
        reusable=np.zeros(1),
        reuse_cost=np.zeros(1),
        busy=np.zeros(1),
        regret=np.zeros(1),
        open_risk=np.zeros(1),
        extra_budget=np.zeros(1),
        pool=instances.empty_pool(experts, low, width),
        budget=cap,
        losses=np.zeros(experts),
        instance_weights=np.zeros(experts),
    )
    cover(guard, -math.inf)
    return guard
