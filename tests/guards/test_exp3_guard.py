"""The guard on arms keeps its bound when the proposer is always wrong and feedback is late."""

import heapq
import math
from typing import NamedTuple

import numpy as np
import pytest

import regretless as rl
from regretless.base.jit import kernel
from regretless.policies import thompson


@kernel
class LastArm(NamedTuple):
    def propose(self, round, random):
        for i in range(len(round.weights)):
            round.weights[i] = i == len(round.weights) - 1

    def play(self, round, random):
        round.action[0], round.size[0] = len(round.weights) - 1, 1

    def update(self, round, seen):
        pass

    def opened(self, round):
        pass

    def receive(self, round, seen):
        pass

    def miss(self, round):
        pass


@pytest.mark.parametrize(
    "delay",
    [
        pytest.param(lambda t, loss: 0, id="none"),
        pytest.param(lambda t, loss: 20, id="constant"),
        pytest.param(lambda t, loss: 40 * loss, id="bad news is slow"),
        pytest.param(lambda t, loss: math.inf if t % 50 == 0 else t % 7, id="some is lost"),
    ],
)
def test_a_hostile_proposer(monkeypatch, delay):
    monkeypatch.setattr(thompson, "on_arms", lambda *_: LastArm())
    learner, rounds = rl.auto(3, "bandit", loss_range=(0, 1), seed=0), 30_000
    waiting, regret = [], 0.0
    for t in range(rounds):
        while waiting and waiting[0][0] < t:
            learner.update(*heapq.heappop(waiting)[1:])
        decision = learner.choose(available=None if t % 9 else [0, 2])
        regret += (loss := float(decision.action[0] > 0))
        heapq.heappush(waiting, (t + delay(t, loss), loss, decision.id))
    assert learner.bound / 10 < regret <= learner.bound < rounds / 3
    assert "rounds in which it was available" in learner.guarantee.comparator


@pytest.mark.parametrize(
    ("arms", "horizon", "bound"),
    [(2, 100, 47.7377), (5, 40_000, 1453.5207), (100, 40_000, 8784.7592)],
)
def test_the_bound_with_no_delay(arms, horizon, bound):
    learner = rl.auto(arms, "bandit", horizon, (2, 5), seed=0)
    assert learner.bound == pytest.approx(3 * bound, abs=1e-3)
    rl.replay(learner, np.tile(np.linspace(2, 5, arms), (100, 1)))
    assert learner.bound == pytest.approx(3 * bound, abs=1e-3)


def test_the_bound_with_delay_and_a_missed_decision():
    learner = rl.auto(4, "bandit", horizon=1000, loss_range=(2, 5), seed=0)
    before = learner.bound
    batch = learner.choose_many(10)  # 0 + 1 + ... + 9 decisions were open before these
    learner.expire(batch.ids[3])
    learner.update_many(np.full(9, 2.0), np.delete(batch.ids, 3))
    learner.choose()
    delay = (2.5 + math.log(4) / 2.5) * (math.sqrt(4 * 1000 + 2 * 45) - math.sqrt(4 * 1000))
    assert learner.bound - before == pytest.approx(3 * (delay + 1))


def test_an_answer_that_waits_for_its_turn_is_no_delay():
    learner, rng = rl.auto(5, "bandit", loss_range=(0, 1), seed=0), np.random.default_rng(0)
    means, waiting = np.linspace(0.3, 0.7, 5), []
    for _ in range(10_000):
        waiting.append(learner.choose())
        if len(waiting) == 100:
            decision = waiting.pop(rng.integers(100))
            learner.update(float(rng.random() < means[decision.action[0]]), decision)
    assert learner.delivery.answers_held > 100
    assert 4400 < learner.bound < 4600  # (2.5 + 0.4 ln 5) √((5 + 2 × 99) × 10,000) is 4,479


@pytest.mark.parametrize("means", [[0.1, 0.2, 0.3], [0.95, 0.97, 0.98, 0.96, 0.99]])
@pytest.mark.parametrize(("dies_at", "most_open"), [(0, 1), (0, 20), (3000, 1)])
def test_an_arm_that_never_answers_gets_little_and_the_bound_allows_that_it_was_best(
    means, dies_at, most_open
):
    learner, rng = (
        rl.auto(len(means), "bandit", loss_range=(0, 1), seed=0),
        np.random.default_rng(0),
    )
    waiting, lost, regret = [], 0, 0.0
    for t in range(10_000):
        decision = learner.choose()
        arm = decision.action[0]
        regret += means[arm] - means[0] * (t < dies_at)  # as if its lost answers were all 0
        if arm == 0 and t >= dies_at:
            lost += 1
        else:
            waiting.append((float(rng.random() < means[arm]), decision))
        if len(waiting) == most_open:
            learner.update(*waiting.pop(rng.integers(most_open)))
    assert lost < 0.03 * (10_000 - dies_at)
    # The bound holds on average, and the estimates of a seldom drawn arm are noisy.
    assert learner.bound > regret / 3


def test_an_overdue_answer_takes_back_what_its_miss_was_charged():
    bounds = []
    for loss in 1.0, 0.25:
        learner = rl.auto(3, "bandit", 1000, (0, 1), seed=0)
        first = learner.choose()
        for t in range(50):
            learner.update(t % 2 / 10, learner.choose())
        learner.update(loss, first)
        bounds.append(learner.bound)
    assert bounds[0] - bounds[1] == pytest.approx(0.75)


def test_its_estimates_are_unbiased_however_late():
    means, errors = np.array([0.9, 0.5, 0.7]), []
    for seed in range(200):
        learner, rng = (
            rl.auto(3, "bandit", loss_range=(0, 1), seed=seed),
            np.random.default_rng(seed),
        )
        for _ in range(10):
            batch = learner.choose_many(20)
            learner.update_many(rng.random(20) < means[batch.actions[:, 0]], batch)
        errors.append(learner.engine.player.policy.guard.totals - 200 * means)
    assert (np.abs(np.mean(errors, axis=0)) < 3 * np.std(errors, axis=0) / math.sqrt(200)).all()


def test_it_costs_little_on_easy_data():
    means = np.linspace(0.9, 0.98, 5)
    table = np.random.default_rng(0).random((50_000, 5)) < means
    runs = [rl.replay(rl.auto(5, "bandit", loss_range=(0, 1), seed=s), table) for s in range(8)]
    assert np.mean([run.regret for run in runs]) < 150  # an even split has 2,000


def test_an_added_arm_costs_only_its_share_of_the_logarithm():
    learner = rl.auto(2, "bandit", loss_range=(0, 1), seed=0)
    learner.choose_many(10)  # S is 10 for the two arms, and 45 for the delay
    learner.add()
    c = (2 * 10) ** 0.25
    rest = c + 2.5 * math.sqrt(3 * 10) / (2 * c)
    assert learner.bound == pytest.approx((2.5 + math.log(3) / 2.5) * math.sqrt(2 * 55) + rest)
