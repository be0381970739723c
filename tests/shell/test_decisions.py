"""Ids, batches, gains and removal, which the shell gives to every learner."""

import copy
import os
import pickle

import numpy as np
import pandas as pd
import pytest
from zoo import LEARNERS, losses_for, roads

import regretless as rl
from regretless.recipes import catalogue

SOME = ["hedge", "auto-arms", "auto-subsets-semi", "ftpl-listed-semi"]


def arms(**options):
    return rl.auto(["eu", "us", "asia"], "bandit", seed=0, **options)


def feedback(learner, action, losses):
    seen = losses[action[action >= 0]]
    return {"full": losses, "semi": seen, "bandit": seen.sum()}[learner.feedback]


def test_another_workers_id_is_refused():
    first = arms()
    for second in arms(), copy.deepcopy(first):
        theirs, _ = first.choose(), second.choose()
        for handle in theirs, theirs.id:
            with pytest.raises(rl.InputError, match="another learner or worker"):
                second.update(1.0, handle)
        assert float(theirs.id) == theirs.id


def test_ids_do_not_repeat_after_a_restart_from_an_older_file(tmp_path):
    learner = arms()
    kept = learner.choose()
    learner.save(tmp_path / "state.json")
    forgotten = learner.choose()
    restarted = rl.load(tmp_path / "state.json")
    new = restarted.choose()
    with pytest.raises(rl.InputError, match="unknown"):
        restarted.update(1.0, forgotten.id)
    assert restarted.open_decisions == [kept.id, new.id]
    restarted.update_many([1.0, 2.0], [new.id, kept.id])
    assert restarted.rounds == 2


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
def test_a_forked_worker_has_its_own_ids():
    learner, (reader, writer) = arms(), os.pipe()
    shared = learner.choose()
    if not (child := os.fork()):
        os.write(writer, f"{learner.open_decisions[0]} {learner.choose().id}".encode())
        os._exit(0)
    os.waitpid(child, 0)
    inherited, own = map(int, os.read(reader, 100).split())
    assert inherited == shared.id and own != learner.choose().id


@pytest.mark.parametrize("name", SOME)
def test_a_batch_equals_single_calls(name):
    many, single, rng = LEARNERS[name](), LEARNERS[name](), np.random.default_rng(0)
    for table in losses_for(many, 60).reshape(3, 20, -1):
        batch, decisions = many.choose_many(20), [single.choose() for _ in range(20)]
        assert batch.names == [decision.names for decision in decisions]
        assert (batch.probabilities[-1] == decisions[-1].probabilities).all() or "ftpl" in name
        answers = [feedback(many, *pair) for pair in zip(batch.actions, table, strict=True)]
        for decision, answer in zip(decisions, answers, strict=True):
            single.update(answer, decision)
        order = rng.permutation(20)
        many.update_many([answers[n] for n in order], batch.ids[order])
        assert (many.weights() == single.weights()).all()
    assert (many.rounds, many.open_decisions) == (60, [])


@pytest.mark.parametrize("make", [arms, lambda: rl.Exp3(["eu", "us", "asia"], seed=0)])
def test_a_batchs_draws_are_independent_and_as_stated(make):
    learner = make()
    rl.replay(learner, np.random.default_rng(0).random((12, 3)))
    for available in None, ["eu", "asia"]:
        batch = learner.choose_many(4000, available)
        drawn, stated = batch.actions[:, 0], batch.probabilities.mean(axis=0)
        assert np.bincount(drawn, minlength=3) / 4000 == pytest.approx(stated, abs=0.025)
        assert (drawn[1:] == drawn[:-1]).mean() == pytest.approx(stated @ stated, abs=0.03)
    assert 1 not in drawn


def test_a_bad_batch_is_refused_whole():
    learner = arms(loss_range=(0, 1))
    learner.update(0.5, answered := learner.choose())
    batch = learner.choose_many(3)
    before = learner.snapshot()
    for losses, ids, message in [
        ([0, 2, 0], batch.ids[::-1], "row 2 of the batch.* 2.0 is outside"),
        ([0, 0, None], batch, "row 3 of the batch"),
        (["0", "1", "0"], batch, "real numbers"),
        ([0, 1], batch, "3 decisions, and losses for 2"),
        (0.5, batch, "for each decision"),
        ([0, 1, 0], None, "needs the batch"),
        ([0, 1], batch.ids[[0, 0]], "given twice"),
        ([0, 1], [batch.ids[0], answered.id], "already had"),
        ([0, 1], [batch.ids[0], 7], "unknown"),
        ({batch.ids[0]: 1}, batch, "no loss for decision"),
    ]:
        with pytest.raises(rl.InputError, match=message):
            learner.update_many(losses, ids)
    np.testing.assert_equal(learner.snapshot(), before)


def test_labelled_losses_are_matched_by_id():
    learners, losses = [arms() for _ in range(3)], np.linspace(0, 1, 30)
    plain, series, mapping = (learner.choose_many(30) for learner in learners)
    learners[0].update_many(losses, plain)
    learners[1].update_many(pd.Series(losses, series.ids)[::-1], series)
    learners[2].update_many(dict(zip(mapping.ids[::-1], losses[::-1], strict=True)))
    assert len({learner.weights().tobytes() for learner in learners}) == 1


@pytest.mark.parametrize("loss_range", [None, (0, 1)])
def test_gains_mirror_losses(loss_range, tmp_path):
    gaining, losing = arms(gains=True, loss_range=loss_range), arms(loss_range=loss_range)
    table, top = np.random.default_rng(0).random((60, 3)) * [1, 0.5, 0.2], 1.0 * bool(loss_range)
    run = rl.replay(gaining, table[:30])
    assert run.regret == rl.replay(losing, top - table[:30]).regret
    assert "total gain" in str(run)
    gaining.save(tmp_path / "state.json")
    gaining = rl.load(tmp_path / "state.json")
    for row in table[30:]:
        gaining.update(row[(decision := gaining.choose()).action], decision)
        losing.update(top - row[(decision := losing.choose()).action], decision)
    assert (gaining.weights() == losing.weights()).all()
    with pytest.raises(rl.InputError, match="the gain is missing"):
        gaining.update(np.nan, gaining.choose())
    with pytest.raises(rl.InputError, match="gains need"):
        rl.auto(roads(cyclic=True), "semi", gains=True)


@pytest.mark.parametrize("name", ["auto", "hedge", "mlpoly"])
@pytest.mark.parametrize(("loss_range", "offset"), [(None, 1), ((-1, 3), 2)])
def test_any_learner_can_be_built_to_take_gains(name, loss_range, offset):
    gaining = catalogue.build(name, 3, gains=True, loss_range=loss_range)
    losing = catalogue.build(name, 3, loss_range=loss_range)
    table = np.random.default_rng(0).random((20, 3)) * [1, 0.5, 0.2]
    rl.replay(gaining, table[:10])
    gaining = pickle.loads(pickle.dumps(gaining))
    for row in table[10:]:
        gaining.update(row)
    rl.replay(losing, offset - table)
    assert (gaining.weights() == losing.weights()).all() and gaining.weights().argmax() == 0
    assert gaining.limits.gain_offset == offset


def test_gains_under_an_l2_adversary_are_limited_as_their_losses_are():
    learner = catalogue.build("linexp", rl.Subsets(3, 2), gains=True, adversary="l2", horizon=9)
    learner.update([1.0, 0.5, 0.5])  # no pair of losses passes 1
    for refused in learner.update, lambda row: rl.replay(learner, [row]):
        with pytest.raises(rl.InputError, match=r"an action costs 1\.5"):
            refused([1.0, 0.5, 0.0])


def test_expire_answers_with_an_outcome():
    expiring, updating = arms(gains=True), arms(gains=True)
    first, second = expiring.choose_many(50), updating.choose_many(50)
    expiring.update(1, first.ids[7]), updating.update(1, second.ids[7])
    assert expiring.expire(keep=10, outcome=0) == 39
    updating.update_many(np.zeros(39), np.delete(second.ids[:40], 7))
    assert expiring.open_decisions == first.ids[40:].tolist()
    assert (expiring.rounds, *expiring.weights()) == (40, *updating.weights())


@pytest.mark.parametrize("make", [arms, lambda: rl.Exp3(["eu", "us", "asia"], seed=0)])
def test_a_removed_arm_stays_out_until_it_is_added(make):
    learner = make()
    while (waiting := learner.choose()).name != "eu":
        learner.update(0.5, waiting)
    learner.remove("eu")
    learner.update(0.0, waiting)
    learner = copy.deepcopy(learner)
    assert learner.add("africa") == 3
    assert (learner.weights()[0], learner.weights().sum()) == (0, pytest.approx(1))
    assert {learner.choose(["eu", "us"]).name for _ in range(50)} == {"us"}
    assert 0 not in learner.choose_many(200).actions
    with pytest.raises(rl.InputError, match="already removed"):
        learner.remove("eu")
    with pytest.raises(rl.InputError, match="removed"):
        rl.replay(learner, np.zeros((2, 4)))
    assert learner.add("eu") == 0
    assert 0 in learner.choose_many(200).actions
    for name in "eu", "us", "asia":
        learner.remove(name)
    with pytest.raises(rl.InputError, match="at least one"):
        learner.remove("africa")


def test_a_batch_is_refused_once_any_of_it_is_answered():
    learner = rl.auto(3, "bandit", seed=0)
    learner.choose()
    batch = learner.choose_many(4)
    learner.update(0.5, batch.ids[2])  # which leaves as many open as the batch has
    with pytest.raises(rl.InputError, match="already had its feedback"):
        learner.update_many([0.5] * 4, batch)
    assert learner.rounds == 1


def test_the_first_conversions_do_not_steer_it_before_any_miss_is_reported():
    learner, rng, waiting = rl.auto(3, "bandit", gains=True, seed=0), np.random.default_rng(0), {}
    for now in range(600):
        if now in waiting:
            learner.update(1.0, waiting.pop(now))
        decision = learner.choose()
        assert decision.probabilities == pytest.approx(1 / 3)
        if rng.random() < 0.2 * decision.action.item():
            waiting.setdefault(now + rng.integers(1, 40), decision)
