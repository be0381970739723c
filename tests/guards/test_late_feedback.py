"""With full information the bounds survive delay, expiry, and experts who come and go."""

import copy
import itertools
import math

import numpy as np
import pytest

import regretless as rl
from regretless.policies.experts.near_minimax import anytime_constant

UNIT = {"loss_range": (0, 1)}
GAMES = {
    "exact": (3, {"horizon": 400, **UNIT}),
    "near-minimax": (5, {"horizon": 400, **UNIT}),
    "anytime": (4, UNIT),
    "range-free": (4, {}),
}
each_game = pytest.mark.parametrize(("experts", "game"), GAMES.values(), ids=GAMES)


class Last:
    def __init__(self, experts):
        self.experts = experts

    def weights(self):
        return np.eye(self.experts)[-1]

    def update(self, losses):
        pass


def against_the_favourites(weights, rng):
    if rng.random() < 0.2:
        return rng.random(len(weights))
    return (weights >= weights[weights > 0].mean() - 1e-12) * 1.0


@each_game
@pytest.mark.parametrize("seed", range(6))
def test_any_order_of_events(experts, game, seed):
    rng, learner = np.random.default_rng(seed), rl.auto(experts, seed=seed, **game)
    regrets, waiting, most_open = np.zeros(experts + 3), [], [1, 3, 20][seed % 3]
    for t in range(380):
        if seed >= 3 and t in (40, 41, 200):
            experts = learner.add() + 1
        if t % 97 == 96:
            learner = copy.deepcopy(learner)
        available = rng.random(experts) < (0.7 if seed % 2 else 1)
        available[rng.integers(experts)] = True
        expected = learner.weights()
        decision = learner.choose(available)
        if available.all():
            assert (decision.probabilities == expected).all()
        waiting.append((decision, available))
        while len(waiting) >= most_open or (waiting and rng.random() < 0.3):
            decision, available = waiting.pop(rng.integers(len(waiting)))
            weights, shown = decision.probabilities, np.flatnonzero(available)
            losses, lost = against_the_favourites(weights, rng), rng.random() < 0.02
            if lost:
                learner.expire(decision.id)
            else:
                row = np.full(experts, np.nan)
                row[shown] = losses[shown]
                learner.update(row, decision.id)
            if game or not lost:  # with a range, the bound covers the expired rounds too
                regrets[shown] += weights @ losses - losses[shown]
            assert regrets.max() <= learner.bound + 1e-9
            assert not game or learner.engine.player.policy.guard.slack() > -1e-9
    assert learner.bound < 30 + 60 * math.sqrt(most_open)
    assert ("available" in learner.guarantee.comparator) == (seed not in (0, 2))


@pytest.mark.parametrize("game", [{"horizon": 5}, UNIT, {}], ids=["exact", "anytime", "range-free"])
@pytest.mark.parametrize("order", ["cacacacaca", "ccacacacaa", "cccaaaccaa", "ccbcbcbcba"])
@pytest.mark.parametrize("levels", [(0, 1), (0, 0.4)])
@pytest.mark.slow
def test_every_table_of_a_short_game(game, order, levels):
    """In `order`, c chooses, a answers the oldest open decision, and b the newest."""
    rows = [np.array(row) for row in itertools.permutations(levels)] + [np.array([0.0, 0.5])]

    def explore(learner, events, waiting, regrets):
        assert regrets.max() <= learner.bound + 1e-9
        if events[:1] == "c":
            explore(learner, events[1:], [*waiting, learner.choose()], regrets)
        elif events:
            decision = waiting[0 if events[0] == "a" else -1]
            rest = [other for other in waiting if other is not decision]
            for losses in rows:
                with learner.transaction():
                    before = learner.snapshot()
                    learner.update(losses, decision.id)
                    gained = decision.probabilities @ losses - losses
                    explore(learner, events[1:], rest, regrets + gained)
                learner.restore(before)

    explore(rl.Guard(rl.FollowTheLeader(2), **game), order, [], np.zeros(2))


@pytest.mark.parametrize("delay", [1, 4, 15])
@pytest.mark.parametrize("game", [{"horizon": 1200}, UNIT, {}], ids=["horizon", "anytime", "free"])
def test_a_hostile_proposer_is_held_to_the_bound(game, delay):
    learner, waiting, regret, rounds = rl.Guard(Last(4), **game), [], 0.0, 1200
    for t in range(rounds + delay):
        waiting += [learner.choose()] if t < rounds else []
        if t >= delay:
            learner.update([0, 0, 0, 1], decision := waiting.pop(0))
            regret += decision.probabilities[3]
    assert learner.bound / 3 < regret <= learner.bound + 1e-9
    instances, ahead = (
        (delay, rl.NearMinimax(4, rounds).bound) if "horizon" in game else (delay + 1, 0)
    )
    assert learner.bound <= ahead + delay + 1.0213 * math.sqrt(instances * rounds)


def test_one_burst_does_not_loosen_the_rest_of_the_game():
    learner, row = rl.auto(4, **UNIT), [0, 1, 1, 1]
    learner.update_many([row] * 200, learner.choose_many(200))
    for _ in range(2000):
        learner.update_many([row] * 2, learner.choose_many(2))
    assert learner.bound <= 199 + 1.0213 * (198 + 2 * math.sqrt(2001))


@each_game
def test_a_delay_costs_little_on_easy_losses(experts, game):
    learner, regret = rl.auto(experts, **game), 0.0
    table = np.random.default_rng(0).random((400, experts)) * 0.7 + 0.3 * (np.arange(experts) > 0)
    for rows in np.split(table, 20):
        batch = learner.choose_many(20)
        learner.update_many(rows, batch)
        regret += (batch.probabilities * rows).sum() - rows[:, 0].sum()
    assert regret < 7  # of which the first batch costs about 5


@each_game
def test_a_replay_may_come_while_a_decision_is_open(experts, game):
    learner, table = rl.auto(experts, **game), rl.LeaderTrap(experts).losses(300)
    decision = learner.choose()
    paid = rl.replay(learner, table[1:]).loss + decision.probabilities @ table[0]
    learner.update(table[0], decision)
    assert paid - table.sum(axis=0).min() <= learner.bound < 60


@pytest.mark.parametrize("make", [rl.auto, rl.Hedge])
def test_only_an_unavailable_expert_may_lack_a_loss(make):
    learner = make(["a", "b", "c"], loss_range=(0, 1))
    decision = learner.choose(["a", "c"])
    for wrong in [None, 0.5, 0.2], {"a": 0.1, "b": 0.5}, [0.1, 7, 0.2]:
        with pytest.raises(ValueError, match=r"'[ac]': the loss is missing|'b': the loss 7"):
            learner.update(wrong, decision)
    learner.update({"c": 0.75, "a": 0.25}, decision)
    learner.remove("a")
    learner.update([np.nan, 0.0, 1.0])
    assert learner.rounds == 2
    assert learner.weights().argmax() == 1
    learner.add("a")
    with pytest.raises(ValueError, match="'a'"):
        learner.update({"b": 0.0, "c": 1.0})


def test_an_action_set_keeps_its_bound_with_late_and_lost_feedback():
    actions, rng = rl.Subsets(6, 2), np.random.default_rng(0)
    learner, waiting, totals, paid = rl.auto(actions, seed=0), [], np.zeros(6), 0.0
    for _ in range(2000):
        waiting.append(learner.choose())
        if len(waiting) > 4:
            decision = waiting.pop(rng.integers(5))
            if rng.random() < 0.05:
                learner.expire(decision)
                continue
            learner.update(losses := against_the_favourites(decision.probabilities, rng), decision)
            paid, totals = paid + decision.probabilities @ losses, totals + losses
            assert paid - np.sort(totals)[:2].sum() <= learner.bound < 600
    assert learner.guarantee.comparator.endswith("that had feedback")
    learner.choose([0, 1, 2])
    assert "not always available" in learner.bound_lapse


def test_an_expiry_takes_nothing_off_the_bound():
    """Other decisions may have used the slack of the round that expires."""
    learner = rl.auto(4, **UNIT)
    first, _ = learner.choose(), learner.choose()
    before = learner.bound
    learner.expire(first)
    assert learner.bound == pytest.approx(before + 1)


def test_an_expiry_keeps_the_slack_when_the_leader_has_changed_since_its_decision():
    learner = rl.auto(2, **UNIT)
    learner.choose()  # which keeps the safe learner waiting, so that the others get instances
    for _ in range(10):
        learner.update_many([[0, 1]] * 2, learner.choose_many(2))
    old = learner.choose()
    for _ in range(10):  # until the expiring instance and the others favour opposite experts
        learner.update_many([[1, 0]] * 2, learner.choose_many(2))
    guard = learner.engine.player.policy.guard
    before = guard.slack()
    learner.expire(old)
    assert guard.slack() > before - 1e-6


def test_what_was_gained_before_an_expert_came_is_not_spent_against_it():
    learner = rl.auto(2)
    learner.engine.player.policy.guard.account.excess[0] = -50.0
    learner.add()
    assert learner.engine.player.policy.guard.account.excess[0] == 0


def test_each_instance_adds_one_range_to_both_the_slack_and_the_bound():
    learner = rl.auto(2, loss_range=(0, 5))
    batch, pool = learner.choose_many(4), learner.engine.player.policy.guard.pool
    assert learner.bound == pytest.approx(5 * (3 + 4 * anytime_constant(2)))
    assert pool.made[:3].tolist() == [1, 2, 0]
    learner.update_many([[0, 5]] * 4, batch)
    assert pool.credit[0] + pool.pooled[0] == pytest.approx(5 * 3)


def test_the_risk_is_in_the_units_of_the_range():
    learner, regret = rl.Guard(Last(4), loss_range=(0, 5)), 0.0
    for _ in range(20):
        regret += 5 * learner.weights()[3]
        learner.update([0, 0, 0, 5])
        assert learner.engine.player.policy.guard.slack() > -1e-9
        assert regret <= learner.bound + 1e-9


def test_an_added_expert_leaves_a_slack_of_one_round():
    learner = rl.auto(2, loss_range=(0, 5))
    learner.engine.player.policy.guard.regret[0] = 50.0
    learner.add()
    assert learner.engine.player.policy.guard.slack() == pytest.approx(5)
