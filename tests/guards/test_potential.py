import numpy as np
import pytest
from references import worst_case
from scipy.special import logsumexp, softmax

import regretless as rl
from regretless.solver.closed_form import game_value


class Contrarian:
    """A user's learner, and a bad one: it backs whoever lost most last time."""

    def __init__(self, experts):
        self.last = np.zeros(experts)

    def weights(self):
        return np.eye(len(self.last))[self.last.argmax()]

    def update(self, losses):
        self.last = losses


@pytest.mark.parametrize("inner", [rl.FollowTheLeader, rl.AdaHedge])
@pytest.mark.parametrize(
    ("experts", "horizon", "levels"), [(2, 7, 2), (2, 4, 4), (3, 5, 2), (3, 4, 3), (4, 4, 2)]
)
@pytest.mark.parametrize("extra", [0, 0.2])
@pytest.mark.slow
def test_worst_case_is_within_the_budget(inner, experts, horizon, levels, extra):
    budget = rl.Guard(inner(experts), horizon).bound + extra
    guard = rl.Guard(inner(experts), horizon, budget)
    assert worst_case(guard, horizon, levels) <= budget + 1e-12


@pytest.mark.parametrize("experts", [2, 3, 6])
def test_the_trap_defeats_the_leader_but_not_its_guard(experts):
    table = 10 + 5 * rl.LeaderTrap(experts).losses(2000)
    assert rl.replay(rl.FollowTheLeader(experts), table).regret > 5 * 999
    run = rl.replay(rl.Guard(rl.FollowTheLeader(experts), 2000, loss_range=(10, 15)), table)
    assert 0.5 * run.bound < run.regret <= run.bound + 1e-9


def test_a_users_learner_is_capped():
    table = np.random.default_rng(0).random((400, 3)) * [1, 1, 0.3]
    assert rl.replay(Contrarian(3), table).regret > 100
    run = rl.replay(rl.Guard(Contrarian(3), 400), table)
    assert run.regret <= run.bound + 1e-9
    assert run.bound == game_value(3, 400)


def test_a_generous_budget_leaves_the_learner_alone():
    table, inner = np.random.default_rng(0).random((200, 3)), rl.AdaHedge(3)
    guarded = rl.replay(rl.Guard(inner, 200, budget=200), table, history=True)
    assert inner.rounds == 0
    assert (guarded.history == rl.replay(inner, table, history=True).history).all()


def test_a_budget_below_the_value_is_refused():
    with pytest.raises(ValueError, match=r"budget must be at least 1\.25"):
        rl.Guard(rl.AdaHedge(3), 5, budget=1.2)


def test_auto_keeps_easy_data_easy():
    regrets = np.zeros(2)
    for seed in range(20):
        table = np.random.default_rng(seed).random((2000, 3)) * 0.9 + [0.1, 0, 0.1]
        ours = rl.replay(rl.auto(3, horizon=2000, loss_range=(0, 1)), table)
        regrets += ours.regret, rl.replay(rl.Hedge(3, 2000), table).regret
    assert ours.bound == game_value(3, 2000)
    assert regrets[0] < 0.3 * regrets[1], regrets / 20


@pytest.mark.parametrize("experts", [2, 5, 40])
def test_adahedge_against_its_definition(experts):
    table = np.random.default_rng(experts).normal(size=(300, experts)) * 50 + 7
    run = rl.replay(rl.AdaHedge(experts), table, history=True)
    totals, gap = table[0].copy(), table[0].mean() - table[0].min()
    for losses, used in zip(table[1:], run.history[1:], strict=True):
        rate = np.log(experts) / gap
        weights = softmax(-rate * totals)
        assert used == pytest.approx(weights, abs=1e-10)
        gap += weights @ losses + logsumexp(-rate * losses, b=weights) / rate
        totals += losses
    assert run.bound == pytest.approx(2 * gap)
