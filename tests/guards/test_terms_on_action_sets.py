"""The guards of action sets, held in each round to the formulas that their proofs use.

Their bounds are either measured or slack, so a regret below the bound says little of the rule.
"""

import copy
import math

import numpy as np
import pytest

import regretless as rl
from regretless.base.random import seeded
from regretless.contracts.guarantee import History
from regretless.games.limits import Limits
from regretless.games.round import blank_round
from regretless.guards.action_sets import action_set_guard
from regretless.guards.budget import budget_guard
from regretless.guards.exp3 import exp3_guard
from regretless.guards.exploring import exploring
from regretless.guards.reserve import reserve_guard

PAIRS, LAST_PAIR = rl.Subsets(6, 2), np.array([0.0, 0, 0, 0, 1, 1])
SHORT_OR_LONG = rl.Paths([(0, 2), (0, 1), (1, 2)], 0, 2)


def pairs_by_oracle():
    return rl.OracleSet(6, lambda losses: np.argsort(losses)[:2], size=2)


def stated(guard, rounds, *departures):
    return guard.guarantee(History(rounds, None, set(departures))).value


def decide(guard, proposal, random, closed=None):
    """A round whose proposal is one action, and whether the guard drew in its place."""
    round = blank_round(len(proposal), 2, guard.ticket_size())
    round.weights[:] = proposal
    if closed is not None:
        round.available[closed], round.restricted[0] = False, 1
    guard.correct(round, round.ticket, random)
    if not (drew := guard.play(round, round.ticket, random)):
        round.size[0] = proposal.sum()
        round.action[: round.size[0]] = np.flatnonzero(proposal)
    return round, drew


def gap_to_best_pair(paid, totals):
    return paid - np.sort(totals)[:2].sum()


def assert_share_of_draws(draws, shares):
    shares = np.array(shares)
    assert abs(draws - shares.sum()) < 3 * math.sqrt(shares @ (1 - shares)) + 1


def test_full_information_follows_the_leader_at_the_temperature_of_the_proof():
    guard, random = action_set_guard(PAIRS, 0, starts_even=False), seeded(0)
    rng, totals, paid, gap, excess, worst = np.random.default_rng(0), np.zeros(6), 0, 0, 0, 0
    waited, draws, safe_shares = 0, 0, []
    for t in range(160):
        safe, slack = guard.safe.mean.copy(), gap - excess + 3 * worst
        share = min(1, slack / (2 * worst)) if worst else 1
        round, drew = decide(guard, LAST_PAIR, random)
        assert round.weights == pytest.approx(safe + share * (LAST_PAIR - safe))
        draws, safe_shares = draws + drew, [*safe_shares, 1 - share]
        # The proposal is first good, so that projections can wait, and then bad.
        losses = 0.2 * rng.random(6) + (1 - LAST_PAIR if t < 40 else 4 * LAST_PAIR)
        guard.charge(round, round.ticket, losses)
        totals, paid = totals + losses, paid + safe @ losses
        gap = max(gap, gap_to_best_pair(paid, totals) / 2)
        excess += (round.weights - safe) @ losses
        worst = max(worst, (LAST_PAIR - safe) @ losses)
        assert stated(guard, t + 1) == pytest.approx(3 * gap + 3 * worst)
        waited = waited + 1 if guard.safe.waited[0] else 0
        assert waited < (1 if excess > gap else 32)
        if not waited:  # x minimises L·x + τ Σ (x ln x - x), with τ = Δ / (m ln(d/m))
            inside = (guard.safe.mean < 1 - 1e-6) & (guard.safe.mean > 1e-9)
            levels = np.log(guard.safe.mean[inside]) + totals[inside] * 2 * math.log(3) / gap
            assert levels == pytest.approx(levels[:1].repeat(len(levels)), abs=1e-3)
    assert excess > gap
    assert_share_of_draws(draws, safe_shares)
    assert stated(guard, 160, "unavailable") is None


def test_full_information_draws_by_its_share_and_projects_at_least_every_32_rounds():
    guard, random = action_set_guard(PAIRS, 0, starts_even=False), seeded(0)
    guard.account.worst[0], guard.account.excess[0] = 1, 2  # so z = 1 and λ = 1/2
    draws = sum(decide(copy.deepcopy(guard), LAST_PAIR, random)[1] for _ in range(60))
    assert_share_of_draws(draws, [0.5] * 60)
    guard.safe.follow(np.zeros(6), 1.0, urgent=True)
    for _ in range(32):
        guard.safe.follow(LAST_PAIR, 1.0, urgent=False)
    assert guard.safe.mean[5] < guard.safe.mean[0] / 2


def test_with_cycles_the_bound_adds_what_the_routes_cost_beyond_their_flows():
    routes = rl.Paths([(0, 1), (1, 3), (0, 2), (2, 3), (1, 2), (2, 1)], 0, 3)
    guards = [action_set_guard(routes, 0, starts_even=False) for _ in range(2)]
    for guard, route in zip(guards, ([0, 1], [2, 3]), strict=True):
        round = blank_round(6, routes.max_size, guard.ticket_size())
        round.weights[:4] = 0.5
        guard.correct(round, round.ticket, None)
        guard.play(round, round.ticket, seeded(0))
        round.action[:2], round.size[0] = route, 2
        guard.charge(round, round.ticket, np.array([3.0, 3, 1, 1, 1, 1]))
    assert stated(guards[0], 1) - stated(guards[1], 1) == pytest.approx(6 - 4)


def estimates(guard, round, action, losses):
    """What a copy of the guard would add to its totals, had the round played this action."""
    twin, round = copy.deepcopy(guard), copy.deepcopy(round)
    round.action[: len(action)], round.size[0] = action, len(action)
    twin.charge(round, round.ticket, losses[action])
    return twin.totals - guard.totals


def test_semi_bandit_feedback_keeps_to_the_budget_and_the_rate_of_the_proof():
    guard, random = budget_guard(Limits.of(PAIRS, (1, 4), "linf"), 0), seeded(0)
    size, diameter, variance = 3, 2 * (math.sqrt(12) - 2), 2 * math.sqrt(12)
    losses, paid, slack, share, draws, shares = 1.3 + 2.7 * LAST_PAIR, 0.0, 0.0, 1.0, 0, []
    for t in range(1, 200):
        before, safe = guard.totals.copy(), guard.safe.leader.mean.copy()
        round, drew = decide(guard, LAST_PAIR, random)
        w, draws, shares = round.weights, draws + drew, [*shares, share]
        assert w == pytest.approx(share * safe + (1 - share) * LAST_PAIR)
        if t % 20 == 0:
            played, centre = (estimates(guard, round, a, losses) for a in ([0, 4], [1, 2]))
            assert (w * played + (1 - w) * centre)[[0, 4]] == pytest.approx(losses[[0, 4]] - 1)
            assert (centre <= w * slack / 8 + 1e-9)[[0, 3, 4, 5]].all()
        guard.charge(round, round.ticket, losses[round.action])
        paid += w @ (guard.totals - before)
        budget = 2 * size * math.sqrt(diameter * variance * t)
        spent = min(max(gap_to_best_pair(paid, guard.totals) / budget, 0), 1)
        slack = max(budget - gap_to_best_pair(paid, guard.totals), 0)
        share = ((t + 1) ** spent - 1) / t
        if share > 0.1:  # x minimises L·x - (2/η) Σ √x
            x, rate = guard.safe.leader.mean, math.sqrt(diameter / (variance * (t + 1))) / size
            assert np.ptp((x**-0.5 - rate * guard.totals)[x < 0.99]) < 1e-3
    assert max(shares[20:]) > 0.5
    assert_share_of_draws(draws, shares)
    assert stated(guard, 100) == pytest.approx(size * (40 * math.sqrt(diameter * variance) + 2))
    assert stated(guard, 100, "late") is None


def test_where_actions_differ_in_size_the_estimates_keep_a_negative_loss():
    guard = budget_guard(Limits.of(SHORT_OR_LONG, (-1, 1), "linf"), 0)
    round, _ = decide(guard, np.array([1.0, 0, 0]), seeded(0))
    losses, short = np.array([0.5, -1.0, -0.25]), round.weights[0]
    by_route = [estimates(guard, round, route, losses) for route in ([0], [1, 2])]
    assert short * by_route[0] + (1 - short) * by_route[1] == pytest.approx(losses)


def test_a_missed_decision_counts_against_its_coordinates_and_not_the_learner():
    guard = budget_guard(Limits.of(PAIRS, (0, 1), "linf"), 0)
    round, _ = decide(guard, LAST_PAIR, seeded(0))
    guard.miss(round, round.ticket)
    assert guard.totals[round.action] == pytest.approx([3, 3])
    assert guard.paid[0] == pytest.approx(0)


def test_with_no_projection_the_safe_learner_resamples_and_finds_the_best_pair():
    guard, random = budget_guard(Limits.of(pairs_by_oracle(), (0, 1), "linf"), 0), seeded(0)
    counts, safe_play = [], np.zeros(6)
    for _ in range(150):
        guard.share[0], before = 1.0, guard.totals.copy()
        round, _ = decide(guard, LAST_PAIR, random)
        guard.charge(round, round.ticket, np.where(round.action < 2, 0.1, 1.0))
        counts += [*(guard.totals - before)[round.action[round.action >= 2]]]
        safe_play += round.weights
    assert np.mean(counts) > 2  # about 1 over the chance that the perturbed leader plays them
    assert safe_play[:2].min() > safe_play[2:].max()
    diameter, variance = 2 * math.log(3), 6 * 6 * 2
    assert stated(guard, 100) == pytest.approx(40 * math.sqrt(diameter * variance) + 80 + 2)


def test_the_reserve_has_its_share_of_the_weights_and_learns_from_its_own_rounds():
    reserve = rl.Exp2(PAIRS, feedback="bandit", loss_range=(0, 1))
    guard, random = reserve_guard(reserve), seeded(0)
    round, _ = decide(guard, LAST_PAIR, random)
    assert round.weights == pytest.approx(LAST_PAIR * 31 / 32 + 1 / 96)
    steps = []
    for reserve_played in False, True:
        while (drawn := decide(guard, LAST_PAIR, random))[1] != reserve_played:
            pass
        round, before = drawn[0], guard.behind[0]
        guard.charge(round, round.ticket, np.array([1.5]))
        steps.append(guard.behind[0] - before)
    assert steps == pytest.approx([0.5, -31 * 0.5])  # so equal costs have a mean step of 0
    guard.handed_over[0] = 1.0
    for _ in range(200):
        round, drew = decide(guard, LAST_PAIR, random)
        guard.charge(round, round.ticket, LAST_PAIR[round.action].sum(keepdims=True))
        assert drew
    assert round.weights @ LAST_PAIR < 0.6  # an even spread has 2/3


@pytest.mark.parametrize(
    ("actions", "loss_range", "most_cost"), [(PAIRS, (1, 4), 6), (SHORT_OR_LONG, (1, 4), 8)]
)
def test_exploring_pays_for_the_dearest_action_in_every_decision(actions, loss_range, most_cost):
    limits = Limits.of(actions, loss_range, "linf")
    guard = exploring(budget_guard(limits, 0), limits, 0.25)
    guard.decisions[0] = 120
    assert stated(guard, 100) - stated(guard.inner, 100) == pytest.approx(30 * most_cost)


def test_exploring_keeps_to_the_available_arms_and_a_miss_has_the_guards_own_weight():
    limits = rl.Exp3(3).limits
    guard, random = exploring(exp3_guard(limits), limits, 0.5), seeded(0)
    first = [decide(guard, np.array([1.0, 0, 0]), random, closed=2)[0] for _ in range(10)]
    assert not any(round.weights[2] for round in first)
    guard.inner.waiting[0] += 1  # or the last miss would clear `pending`
    for round in first:
        guard.miss(round, round.ticket)
    assert guard.inner.pending == pytest.approx(np.zeros(3))
