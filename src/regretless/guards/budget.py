"""A bound of the minimax order for any proposer, on action sets with semi-bandit feedback.

The guard bounds the mean regret so far from above, by importance-weighted losses. A safe learner
follows the leader of the same totals. Its share of the play grows as that regret nears a budget,
and is everything beyond it.
docs/proofs/bounds-mirror.md has the proof.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, Ints, State
from regretless.base.errors import InputError
from regretless.base.jit import jit, kernel
from regretless.base.numerics import copy, fill
from regretless.base.random import Random
from regretless.contracts.guarantee import ON_AVERAGE, Guarantee, History
from regretless.games.actions.action_set import NoProjectionError, Oracle
from regretless.games.limits import Limits
from regretless.games.round import OVERDUE, Round
from regretless.guards import safe_learners
from regretless.policies.combinatorial import tuning

# Below the budget the proof does not need the safe learner to be up to date. So it follows the
# totals only once its shares add up to _FRESH_USE, where each round counts for at least _IDLE_USE.
_FRESH_USE, _IDLE_USE = 0.1, 0.001
_LEAST_GAIN = 0.02  # of a new loss in the running mean that serves as a control variate
_HEAD_START = 100.0  # rounds of budget for a guard with no bound to prove, so that a prior is used
_BASIS = "The bound is proved, for exact projections. Doing better on easy data is not."
_DRAWN_BASIS = "The bound is proved, for losses that are set without seeing the round's weights."


@kernel
class BudgetTerms(NamedTuple):
    """With losses of size B, the bound is B (growth √n + constant + bias n) + drift."""

    equal_sizes: bool
    drawn: bool  # whether the safe learner's mean play is one draw, made afresh each round
    budget: float  # the budget after t rounds is this times B √t
    temperature: float  # the safe learner's temperature in round t is this times B √t
    # A baseline is at most this times the slack times its coordinate's probability. Otherwise one
    # estimate could pass the budget.
    baseline_cap: float
    growth: float
    constant: float
    bias: float
    drift: float


@kernel
class BudgetGuard(NamedTuple):
    safe: safe_learners.SafeLearner
    totals: State  # (d,) of the estimates
    paid: State  # (1,) what the mean plays cost, by the same estimates
    floor: State  # (1,) taken off every loss that is importance-weighted
    scale: State  # (1,) B, the size of the losses above the floor
    use: State  # (1,) the safe learner's shares since it was last brought up to date
    slack: State  # (1,) how much of the budget is left
    share: State  # (1,) the safe learner's, in the coming round
    rounds: State  # (1,)
    baselines: State  # (d,) running means of the losses, which estimates are centred on
    counts: State  # (d,) the losses behind them
    constants: BudgetTerms
    oracle: Oracle
    losses: Floats  # (d,)
    propensities: Floats  # (d,) of the losses that were seen, and 0 for the others
    trial: Floats  # (d,) the next totals
    action: Ints  # (m,)

    def correct(self, round: Round, notes: Floats, random: Random) -> None:
        if self.share[0] > 0.0 and not round.restricted[0]:
            self.safe.mix_into(round.weights, self.share[0])

    def play(self, round: Round, notes: Floats, random: Random) -> bool:
        fill(notes, 0.0)
        if round.restricted[0] or random.uniform() >= self.share[0]:
            return False
        self.safe.play(round, self.share[0], notes, random)
        return True

    def enter(self, round: Round, notes: Floats) -> None:
        pass

    def charge(self, round: Round, notes: Floats, seen: Floats) -> None:
        # In a restricted round, what was unavailable would seem to have cost nothing.
        if not round.restricted[0] and round.timing[0] != OVERDUE:
            _unpack(self, round, notes, seen)
            _charge(self, self.losses, round.weights)

    def miss(self, round: Round, notes: Floats) -> None:
        """Its coordinates get the worst loss, or the safe learner would keep to one that is dead.

        The learner is not charged for it, so lost feedback does not use up the budget.
        """
        if not round.restricted[0]:
            self.paid[0] -= round.size[0] * self.scale[0]
            fill(self.trial, self.floor[0] + self.scale[0])
            _unpack(self, round, notes, self.trial)
            _charge(self, self.losses, round.weights)

    def rescale(self, factor: float, shift: float) -> None:
        self.paid[0] *= factor
        for i in range(len(self.totals)):
            self.totals[i] *= factor
            self.baselines[i] = factor * self.baselines[i] + shift * (self.counts[i] > 0.0)

    def guarantee(self, history: History) -> Guarantee:
        terms, rounds = self.constants, history.horizon or history.rounds
        scaled = terms.growth * math.sqrt(rounds) + terms.constant + terms.bias * rounds
        basis = _DRAWN_BASIS if terms.drawn else _BASIS
        value = self.scale[0] * scaled + terms.drift
        stated = Guarantee(value, ON_AVERAGE, basis, needs_hidden_weights=terms.drawn)
        return stated.unless(history.departures)

    def ticket_size(self) -> int:
        return len(self.action) if self.constants.drawn else 0

    def saved_as(self) -> str:
        return "budget guard 1"

    def resume(self) -> None:
        if isinstance(self.safe, safe_learners.Resampled):
            followed = self.safe.leader.tally.rounds[0]  # which limits the resampling
            if not 0 <= followed <= self.rounds[0] < 2**40:
                raise InputError("the counts of rounds differ")


@jit
def _unpack(guard: BudgetGuard, round: Round, notes: Floats, seen: Floats) -> None:
    fill(guard.propensities, 0.0)
    for place in range(round.size[0]):
        i = round.action[place]
        guard.losses[i], guard.propensities[i] = seen[place], max(round.weights[i], 1e-50)
        if place < len(notes) and notes[place] > 1.0:
            guard.propensities[i] /= min(notes[place], 1e50)


@jit
def _charge(guard: BudgetGuard, losses: Floats, played: Floats) -> None:
    terms, propensities, trial = guard.constants, guard.propensities, guard.trial
    floor, scale, now = guard.floor[0], guard.scale[0], guard.rounds[0] + 1.0
    paid, drift = guard.paid[0], 0.0 if terms.equal_sizes else floor
    for i in range(len(losses)):
        most = min(scale, terms.baseline_cap * guard.slack[0] * played[i])
        baseline = min(max(guard.baselines[i] - floor, 0.0), most)
        estimate = drift + baseline
        if propensities[i] > 0.0:
            estimate += (losses[i] - floor - baseline) / propensities[i]
        trial[i] = guard.totals[i] + estimate
        if terms.drawn:  # the loss itself, as the propensity may be resampled
            paid += played[i] * drift + propensities[i] * (estimate - drift)
        else:
            paid += played[i] * estimate
    regret = paid
    for place in range(guard.oracle.best(trial, guard.action)):
        regret -= trial[guard.action[place]]
    budget, share = terms.budget * scale * math.sqrt(now), 0.0
    if regret >= budget:
        share = 1.0
    elif regret > 0.0:  # at half the budget it is about 1/√t, which is what exploring needs
        share = ((now + 1.0) ** (regret / budget) - 1.0) / now
    use = guard.use[0] + max(share, _IDLE_USE)
    if terms.drawn or use >= _FRESH_USE:
        temperature = terms.temperature * math.sqrt(now + 1.0)
        guard.safe.follow(trial, scale * temperature, now)  # nothing has changed if it fails
        use = 0.0
    copy(trial, guard.totals)
    guard.paid[0], guard.use[0] = paid, use
    guard.slack[0], guard.share[0], guard.rounds[0] = max(budget - regret, 0.0), share, now
    for i in range(len(losses) if terms.baseline_cap else 0):
        if propensities[i] > 0.0:
            guard.counts[i] += 1.0
            gain = max(1.0 / guard.counts[i], _LEAST_GAIN)
            guard.baselines[i] += gain * (losses[i] - guard.baselines[i])


def budget_guard(limits: Limits, seed: int | None, proved: bool = True) -> BudgetGuard:
    """The range must be declared. If its bound is not to be `proved`, the proposer plays first."""
    actions, d = limits.actions, limits.actions.dimension
    floor, drift, scale = tuning.units(limits)
    safe: safe_learners.SafeLearner
    try:
        safe, terms = safe_learners.regularised(limits)
    except NoProjectionError:
        safe, terms = safe_learners.resampled(limits, drift / scale, seed)
    drawn = isinstance(safe, safe_learners.Resampled)
    root = math.sqrt(terms.diameter * terms.variance)
    budget, choice = 2 * root, float(actions.log_count > 0)
    # With cycles a probability is only an upper bound, and a baseline could then overestimate.
    centred = actions.exact_means and not drawn
    return BudgetGuard(
        safe=safe,
        totals=np.zeros(d),
        paid=np.zeros(1),
        floor=np.full(1, floor),
        scale=np.full(1, scale),
        use=np.zeros(1),
        slack=np.zeros(1),
        share=np.full(1, float(proved)),
        rounds=np.full(1, 0.0 if proved else _HEAD_START),
        baselines=np.zeros(d),
        counts=np.zeros(d),
        constants=BudgetTerms(
            equal_sizes=actions.equal_sizes,
            drawn=drawn,
            budget=budget,
            temperature=terms.temperature,
            baseline_cap=centred / (4 * actions.max_size),
            growth=choice * (budget + 2 * root + terms.deviation),
            constant=choice * terms.mass,  # for the round that crosses the budget
            bias=choice * terms.bias,
            drift=choice * -2 * drift * actions.max_size,
        ),
        oracle=actions.oracle(),
        losses=np.zeros(d),
        propensities=np.ones(d),
        trial=np.zeros(d),
        action=np.zeros(actions.max_size, np.int64),
    )
