import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import regretless as rl


def test_late_feedback_uses_the_probability_of_the_draw():
    learner = rl.Exp3(4, rate=1.0, seed=0)
    late = learner.choose()
    (arm,) = late.action
    while (other := learner.choose()).action[0] != arm:
        learner.update(0.0, other)
    learner.update(math.log(3) / 4, other)
    assert (late.probabilities[arm], learner.weights()[arm]) == pytest.approx((0.25, 0.1))
    learner.update(0.5, late.id)
    odds = math.exp(-2) / 3
    assert learner.weights()[arm] == pytest.approx(odds / (odds + 3))


def test_the_bound_lapses_with_delay_and_not_without():
    learner = rl.Exp3(3, horizon=100, seed=0)
    learner.update(0.5, learner.choose())
    first = learner.choose()
    assert learner.bound > 0
    learner.update(0.5, learner.choose())
    learner.update(0.5, first)
    assert learner.bound is None
    assert "later decisions" in learner.bound_lapse


def test_a_callers_edits_to_a_decision_change_nothing():
    clean, edited = rl.Exp3(3, horizon=9, seed=0), rl.Exp3(3, horizon=9, seed=0)
    clean.update(1.0, clean.choose())
    decision = edited.choose()
    decision.action[:], decision.probabilities[:] = 10**9, 0
    edited.update(1.0, decision)
    assert (clean.weights() == edited.weights()).all()


def test_another_learners_decision_is_refused():
    ours, theirs = rl.Exp3(3, seed=0), rl.Exp3(4, seed=0)
    ours.choose()
    with pytest.raises(ValueError, match="another learner"):
        ours.update(1.0, theirs.choose())


def test_open_decisions_have_a_limit_and_expire():
    learner = rl.Exp3(3, seed=0)
    learner.engine.open_rounds.limit = 5
    decisions = [learner.choose() for _ in range(5)]
    with pytest.raises(ValueError, match="expire"):
        learner.choose()
    assert learner.expire(decisions[1]) == 1
    assert learner.expire(keep=2) == 2
    assert learner.open_decisions == [decision.id for decision in decisions[3:]]
    with pytest.raises(ValueError, match=rf"decision {decisions[0].id} .* expired"):
        learner.update(0.0, decisions[0].id)
    assert learner.bound is None


@pytest.mark.parametrize(
    "available",
    [["b", "d"], [1, 3], {3, 1}, {"a": False, "b": True, "d": True}, np.array([0, 1, 0, 1], bool)],
)
def test_only_available_arms_are_drawn(available):
    learner = rl.Exp3(list("abcd"), seed=0)
    decisions = [learner.choose(available) for _ in range(200)]
    assert {decision.action[0] for decision in decisions} == {1, 3}
    assert decisions[0].probabilities == pytest.approx([0, 0.5, 0, 0.5])


@pytest.mark.parametrize("available", [[], [4], [-1], ["z"], [0, 1, 1, 0], [True], "a", 2, [0.5]])
def test_bad_availability_is_refused(available):
    learner = rl.Exp3(list("abcd"), seed=0)
    with pytest.raises(ValueError, match="available"):
        learner.choose(available)
    assert learner.open_decisions == []


@pytest.mark.parametrize("make", [rl.auto, rl.LinExp, rl.LinPoly, rl.Exp2, rl.FTPL])
def test_closed_edges_and_missing_items(make):
    roads = rl.Paths([("s", "a"), ("a", "t"), ("s", "t"), ("s", "b"), ("b", "t")], "s", "t")
    for actions, available, possible in [
        (roads, [0, 2, 3, 4], {(2,), (3, 4)}),
        (rl.Subsets(5, 2), [0, 3, 4], {(0, 3), (0, 4), (3, 4)}),
    ]:
        learner, seen = make(actions, feedback="semi", horizon=100, seed=0), set()
        for t in range(60):
            decision = learner.choose(available)
            seen.add(tuple(sorted(decision.action)))
            learner.update(np.full(len(decision.action), t % 2 / 5), decision)
        assert seen == possible
        with pytest.raises(ValueError, match=r"available|open"):
            learner.choose([0])


@pytest.mark.parametrize("make", [lambda k: rl.Hedge(k, 300), rl.auto])
def test_an_expert_who_joins_keeps_the_guarantee(make, tmp_path):
    table = np.random.default_rng(0).random((300, 3)) * [1, 0.9, 0.5]
    learner = make(["a", "b"])
    first = rl.replay(learner, table[:100, :2])
    assert learner.add("c") == 2
    assert learner.weights() == pytest.approx([*(first.weights * 2 / 3), 1 / 3])
    learner.save(tmp_path / "state.json")
    second = rl.replay(learner := rl.load(tmp_path / "state.json"), table[100:])
    assert second.weights[2] > 0.9
    assert second.regret <= learner.bound
    assert first.loss + second.loss - table[:, :2].sum(axis=0).min() <= learner.bound


@pytest.mark.parametrize(
    "make", [rl.Exp3, rl.TsallisINF, lambda k, seed: rl.auto(k, "bandit", seed=seed)]
)
def test_an_arm_can_join_while_a_decision_is_open(make):
    learner = make(2, seed=0)
    for _ in range(50):
        learner.update(0.9, learner.choose())
    waiting = learner.choose()
    learner.add()
    learner.update(0.9, waiting)
    for _ in range(2000):
        decision = learner.choose()
        learner.update([0.9, 0.9, 0.1][decision.action[0]], decision)
    assert learner.weights()[2] > 0.8


def test_minimax_takes_no_newcomer():
    with pytest.raises(ValueError, match="fixed set"):
        rl.Minimax(2, 10).add()


def test_a_shared_learner_loses_no_update():
    learner, losses = rl.Hedge(50, rate=1e-3, seed=0), np.arange(50) % 3 / 2

    def serve(_):
        decision = learner.choose()
        assert learner.weights().sum() == pytest.approx(1)
        learner.update(losses, decision)
        return decision.id

    with ThreadPoolExecutor(8) as pool:
        ids = list(pool.map(serve, range(4000)))
    assert len(set(ids)) == 4000
    alone = rl.replay(rl.Hedge(50, rate=1e-3), np.tile(losses, (4000, 1)))
    assert (learner.weights() == alone.weights).all()
    assert learner.open_decisions == []


def test_losses_by_name_follow_the_action():
    named, ordered = (rl.Exp2(rl.Subsets(list("abc"), 2), 9, feedback="semi", seed=0) for _ in "12")
    losses, decision = {"c": 0.3, "b": 1.0, "a": 0.0}, named.choose()
    named.update(pd.Series(losses), decision)
    ordered.update([losses["abc"[i]] for i in decision.action], ordered.choose())
    assert (named.weights() == ordered.weights()).all()
    with pytest.raises(ValueError, match="missing"):
        rl.Hedge(2).update(np.ma.array([0, 1.0], mask=[0, 1]))
