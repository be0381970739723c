"""The guards of partial feedback, played by an adversary and held to the formulas of their proofs.

A bound that holds on average is too slack for a few runs to show a missing term. So each game also
works out the terms by itself. The guards run uncompiled, with no shell around them.
"""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from adversary import Phase, options, play, search
from scipy.special import softmax

import regretless as rl
from regretless.contracts.guarantee import History
from regretless.games.round import blank_round
from regretless.guards.exp3 import exp3_guard
from regretless.guards.exploring import exploring
from regretless.guards.reserve import reserve_guard
from regretless.shell.parts import copy_state

BETA = 2.5


def bound_of(guard, rounds):
    return guard.guarantee(History(rounds, None, set())).value


def limits_of(arms):
    return rl.Exp3(arms).limits


class OnArms:
    """The guard on arms, beside the accounts of docs/proofs/bandit-delay.md in its notation.

    If the arms are `changing`, one is often unavailable, and the last joins in round 60.
    """

    def __init__(self, arms, seed, changing=False):
        self.arms, self.changing, self.random = arms, changing, np.random.default_rng(seed)
        self.K = self.first_K = arms - changing
        self.guard, self.regrets, self.open = exp3_guard(limits_of(self.K)), np.zeros(arms), {}
        self.T = self.S = self.P = self.M = self.X = self.V = self.most_X = 0
        self.U, self.ceiling = np.zeros(arms), 0.0  # b at the last free round, plus each Z since

    def add_an_arm(self):
        old, self.K = self.guard, self.K + 1
        self.guard = exp3_guard(limits_of(self.K))
        copy_state(old, self.guard)
        self.guard.admit(old)
        assert self.guard.totals[-1] == pytest.approx(self.P)

    def round(self, weights, available, arm=0, note=0.0):
        round = blank_round(self.K, 1, 1)
        round.weights[:], round.available[:] = weights[: self.K], available[: self.K]
        round.restricted[0], round.action[0], round.ticket[0] = not round.available.all(), arm, note
        return round

    def choose(self, proposed):
        if self.changing and self.T == 60:
            self.add_an_arm()
        guard, K, sigma = self.guard, self.K, len(self.open)
        self.T, self.S = self.T + 1, self.S + K / 2 + sigma
        budget, eta = BETA * math.sqrt(2 * self.S), BETA / math.sqrt(2 * self.S)
        available, before = np.arange(self.arms) < K, guard.totals.copy()
        proposal = np.arange(self.arms) == proposed % K
        if self.changing and self.random.random() < 0.3:
            available[(proposed + 1) % K] = False
        round = self.round(proposal, available)
        guard.correct(round, round.ticket, self.random)
        guard.play(round, round.ticket, self.random)
        w, arm = np.append(round.weights, [0.0] * (self.arms - K)), round.action[0]
        most = 1.0 - available  # what this round's answer can add to each total
        most[arm] = 1 / w[arm]
        if (slack := budget - sigma - 1 - (self.P - before)).min() > 0:
            assert (before - guard.totals <= slack / 4 + 1e-9).all()
            self.X, self.ceiling = 0.0, budget
        else:
            p, delta = softmax(-eta * before), sum(self.open.values(), np.zeros(self.arms))[:K]
            assert np.abs(w[:K] * (p @ available[:K]) - p * available[:K]).max() < 1e-9
            assert (guard.totals == before).all()
            self.X += eta * (p @ delta - sigma)
            self.V += min(1, eta * (K / 2 + p @ delta))
            self.ceiling += min(1, eta * p @ (most[:K] * (delta + most[:K] / 2)))
        self.open[self.T], self.most_X = most, max(self.most_X, self.X)
        drawn = w, available, arm, round.ticket[0]
        return SimpleNamespace(probabilities=w, action=round.action, drawn=drawn, key=self.T)

    def close(self, decision, losses, answered):
        guard, K, most = self.guard, self.K, self.open.pop(decision.key)
        round, (w, available, arm, _) = self.round(*decision.drawn), decision.drawn
        self.regrets += (w @ losses - losses) * available
        before = guard.totals.copy()
        if answered:
            guard.charge(round, round.ticket, losses[round.action])
            self.P += losses[arm]
            assert np.abs(guard.totals - before - losses[arm] * most[:K]).max() < 1e-6
        else:
            guard.miss(round, round.ticket)
            imputed = guard.totals - before
            assert 0 <= imputed[arm] == imputed.sum() <= most[arm] + 1e-6
            self.M += 1
            self.U[:K] += imputed
        T, root = self.T, math.sqrt(2 * self.S)
        if not self.open:  # the totals are final
            assert self.P - guard.totals.min() <= self.ceiling + math.log(K) / BETA * root + 1e-9
        c = (self.first_K * T) ** 0.25
        self.bound = (BETA + math.log(K) / BETA) * root + self.M + self.U.max() + max(self.X, 0)
        self.bound += c + max(self.V, BETA * math.sqrt(K * T)) / (2 * c)
        assert math.isclose(bound_of(guard, T), self.bound, rel_tol=1e-6)
        assert math.isclose(guard.variance[0], self.V, rel_tol=1e-6)


@pytest.mark.parametrize(
    ("arms", "most_open", "changing", "near"),
    [(2, (1,), False, 0.75), (2, (2, 4), False, 0.6), (3, (1, 2, 4), True, 0.5)],
    ids=["prompt", "late", "changing arms"],
)
def test_the_mean_regret_on_arms_comes_near_its_bound(arms, most_open, changing, near):
    def outcome(strategy, seed=0):
        game = play(OnArms(arms, seed, changing), strategy, 250, seed)
        return game.regrets.max(), game.bound

    _, strategy = search(lambda s: np.divide(*outcome(s)), options(arms, most_open), 25)
    regret, bound = np.mean([outcome(strategy, seed) for seed in range(1, 7)], axis=0)
    assert near * bound < regret <= bound


@pytest.mark.parametrize("changing", [False, True])
def test_delays_that_depend_on_the_draw_are_paid_for(changing):
    def largest_x(strategy):
        return play(OnArms(3, 0, changing), strategy, 300).most_X

    assert search(largest_x, options(3, (2, 4), expiring=(0.0,)), 15)[0] > 0.1


def test_many_safe_rounds_with_delay_are_paid_for():
    game = play(OnArms(2, 0), [Phase(1, 1, "in batches", 0.0, 0, "the proposal", 1, 1.0)], 50)
    game.guard.variance[0] = BETA * math.sqrt(2 * 50) + 7
    assert bound_of(game.guard, 50) == pytest.approx(game.bound + 7 / (2 * 100**0.25))


class Best:
    """A reserve that always plays the first coordinate."""

    def propose(self, round, random):
        round.weights[:] = 1, 0

    def play(self, round, random):
        round.action[0], round.size[0] = 0, 1

    def update(self, round, seen):
        pass


def behind_the_reserve(least, gap, rounds, seed):
    """The regret of a proposer that always plays the second coordinate, which loses `gap` more."""
    guard = reserve_guard(rl.Exp2(2, feedback="bandit", loss_range=(0, 1)))._replace(reserve=Best())
    round, random, regret = blank_round(2, 1, guard.ticket_size()), np.random.default_rng(seed), 0.0
    while rounds and not guard.handed_over[0]:
        if not guard.play(round, round.ticket, random):
            round.action[0], round.size[0] = 1, 1
        guard.charge(round, round.ticket, [least + gap * round.action[0]])
        regret, rounds = regret + gap * round.action[0], rounds - 1
    return regret


def test_the_reserve_takes_over_at_its_limit():
    rounds = 3000
    limit = 0.5 * (4 * math.sqrt(32 * rounds) + 32)
    worst = max(behind_the_reserve(0.5, gap, rounds, 0) for gap in np.linspace(0.05, 0.5, 10))
    assert 0.85 * limit < worst <= limit
    # Away from the middle of the range, the reserve's own rounds make the estimate noisy.
    assert np.mean([behind_the_reserve(0.0, 0.5, rounds, seed) for seed in range(5)]) <= limit


def test_the_reserves_bound_is_the_formulas():
    game = {"feedback": "bandit", "loss_range": (0, 1)}
    own = rl.Exp2(rl.Subsets(6, 2), **game).tuning.bound
    expected = 4 * math.sqrt(32 * 6400) + 32 + 31 * own(200) + own(6400)
    assert rl.auto(rl.Subsets(6, 2), horizon=6400, **game).bound == pytest.approx(expected)


def test_a_guard_within_exploration_has_its_own_weights_and_the_bound_pays_for_the_rest():
    guard, random = exploring(exp3_guard(limits_of(2)), limits_of(2), 0.5), np.random.default_rng(0)
    inner, rounds, regret, losses = guard.inner, 3000, 0.0, np.array([0.0, 1.0])
    for _ in range(rounds):
        round = blank_round(2, 1, guard.ticket_size())
        round.weights[1] = 1.0
        guard.correct(round, round.ticket, random)
        guard.play(round, round.ticket, random)
        before, own_weight = inner.totals[1], 2 * (round.weights[1] - 0.25)
        guard.charge(round, round.ticket, losses[round.action])
        if (entered := inner.totals[1] - before) > 0:
            assert entered * own_weight == pytest.approx(1)
        regret += round.weights @ losses
    assert inner.made[0] == pytest.approx(rounds / 2, rel=0.05)
    assert bound_of(guard, rounds) == pytest.approx(bound_of(inner, rounds) + rounds / 2)
    assert bound_of(guard, rounds) / 2 < regret <= bound_of(guard, rounds)
