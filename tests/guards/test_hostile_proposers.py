"""Each default keeps its bound when its proposer is swapped for one that is always wrong."""

from typing import NamedTuple

import numpy as np
import pytest

import regretless as rl
from regretless.base.jit import kernel
from regretless.policies import leaders, thompson

pytestmark = pytest.mark.slow


@kernel
class LastOnes(NamedTuple):
    count: int

    def propose(self, round, random):
        for i in range(len(round.weights)):
            round.weights[i] = i >= len(round.weights) - self.count

    def play(self, round, random):
        round.size[0] = self.count
        for place in range(self.count):
            round.action[place] = len(round.weights) - 1 - place

    def opened(self, round):
        pass

    def update(self, round, seen):
        pass


def pairs():
    return rl.OracleSet(6, lambda losses: np.argsort(losses)[:2], size=2)


@pytest.mark.parametrize(
    ("actions", "feedback", "rounds"),
    [
        pytest.param(rl.Subsets(6, 2), "semi", 20_000, id="budget, estimated"),
        pytest.param(pairs(), "semi", 5000, id="budget, resampled"),
        pytest.param(rl.Subsets(6, 2), "bandit", 200_000, id="reserve"),
    ],
)
def test_guards_of_action_sets(monkeypatch, actions, feedback, rounds):
    monkeypatch.setattr(thompson, "on_set", lambda *_, **__: LastOnes(2))
    learner = rl.auto(actions, feedback, rounds, (0, 1), seed=0)
    run = rl.replay(learner, np.tile([0.0, 0, 0, 0, 1, 1], (rounds, 1)))
    unguarded = 2 * rounds
    assert run.bound / 100 < run.regret <= run.bound < unguarded / 1.5


@pytest.mark.parametrize("worse_from", [0, 10_000, 18_000])
def test_the_semi_bandit_guard_stops_the_proposer_at_its_budget(monkeypatch, worse_from):
    monkeypatch.setattr(thompson, "on_set", lambda *_, **__: LastOnes(2))
    rounds, diameter, variance = 20_000, 2 * (np.sqrt(12) - 2), 2 * np.sqrt(12)
    table = np.outer(np.arange(rounds) >= worse_from, [0.0, 0, 0, 0, 1, 1])
    run = rl.replay(rl.auto(rl.Subsets(6, 2), "semi", rounds, (0, 1), seed=0), table)
    budget = 2 * np.sqrt(diameter * variance * rounds)
    assert run.bound == pytest.approx(2 * budget + 2)
    assert 0.95 * budget < run.regret < 1.05 * budget


@pytest.mark.parametrize("actions", [rl.Subsets(6, 2), pairs()], ids=["projected", "perturbed"])
def test_the_guard_of_action_sets_with_full_information(monkeypatch, actions):
    monkeypatch.setattr(leaders, "leaders", lambda *_: LastOnes(2))
    run = rl.replay(rl.auto(actions, seed=0), np.tile([0.0, 0, 0, 0, 1, 1], (1000, 1)))
    assert run.bound / 2 < run.regret <= run.bound < 30


@pytest.mark.parametrize("experts", [2, 3, 7])
@pytest.mark.parametrize(
    "game", [{"horizon": 300}, {"loss_range": (0, 1)}, {}], ids=["horizon", "anytime", "range-free"]
)
def test_the_guards_of_experts(experts, game):
    class Last:
        def weights(self):
            return np.eye(experts)[-1]

        def update(self, losses):
            pass

    run = rl.replay(rl.Guard(Last(), **game), np.tile(np.eye(experts)[-1], (300, 1)))
    assert run.bound / 3 < run.regret <= run.bound + 1e-9 < 30
