"""Decisions out as a table, and learning from one."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import regretless as rl
from regretless.files.log_ids import OWN_IDS
from regretless.files.logs import read_log
from regretless.shell import learnt
from regretless.shell.parts import state_arrays

ARMS = ["news", "sport", "music"]


def visits(rounds, seed=0):
    rng = np.random.default_rng(seed)
    age, device = rng.uniform(10, 70, rounds), rng.choice(["phone", "desk"], rounds)
    best = np.where(device == "phone", 2, age > 40)
    return pl.DataFrame({"age": age, "device": device}), np.eye(3)[best]


def learner_of(**options):
    return rl.auto(ARMS, "bandit", features=["age", "device"], gains=True, seed=0, **options)


def logged(rounds=600):
    (people, clicks), source = visits(rounds), learner_of(explore=1.0)
    batch = source.choose_many(context=people)
    gains = clicks[np.arange(rounds), batch.actions[:, 0]]
    return source, batch, gains, source.to_log(batch, gains)


def test_a_log_has_what_was_decided():
    source, batch, gains, log = logged(20)
    assert log.columns == ["id", "action", "probability", "gain", "age", "device"]
    assert log["action"].to_list() == [name for (name,) in batch.names]
    assert log["probability"].to_list() == pytest.approx([1 / 3] * 20)
    assert log.select("age", "device").equals(visits(20)[0])
    by_id = dict(zip(batch.ids[::-1].tolist(), gains[::-1], strict=True))
    assert source.to_log(batch.ids, by_id).equals(log)


def test_learning_from_a_log_is_learning_from_its_feedback(tmp_path):
    source, batch, gains, log = logged()
    source.update_many(gains, batch)
    log.write_csv(tmp_path / "log.csv", separator=";", decimal_comma=True)
    theirs = log.rename({"action": "Shown", "gain": "click"}).drop("probability")
    theirs = theirs.with_columns(id=np.arange(600))
    dated = log.with_columns(at=np.datetime64("2024-01-01", "ms") + np.arange(600)).reverse()
    people, clicks = visits(300, seed=1)
    for given, names in [
        (log, {}),
        (pd.DataFrame(log.to_dicts()), {}),
        (log.to_dicts(), {}),
        (dated, {}),
        (tmp_path / "log.csv", {}),
        (theirs, {"action": "shown", "gain": "click"}),
    ]:
        learner = learner_of()
        learner.learn_from(given, **names)
        model, expected = (each.engine.player.policy.proposer.model for each in (learner, source))
        for ours, theirs in zip(state_arrays(model), state_arrays(expected), strict=True):
            assert ours == pytest.approx(theirs, nan_ok=True)
        assert (learner.weights_given(people) * clicks).sum(axis=1).mean() > 0.9
        assert learner.rounds == 0


def test_a_count_of_features_takes_the_other_columns():
    log = logged()[3].with_columns(pl.col("action").replace_strict(ARMS, range(3)))
    learner = rl.auto(3, "bandit", features=2, gains=True)
    learner.learn_from(log)
    assert learner.weights_given({"device": "phone", "age": 30}).argmax() == 2
    with pytest.raises(rl.InputError, match="has 1 features, and the table offers 2"):
        rl.auto(3, "bandit", features=1, gains=True).learn_from(log)


def test_unnamed_features_keep_their_places():
    source, learner = (rl.auto(2, "bandit", features=2, seed=0) for _ in range(2))
    log = source.to_log(source.choose_many(context=np.eye(2)), [0, 1])
    learner.learn_from(log.select(log.columns[::-1]))
    assert learner.features.names == ["x0", "x1"]


@pytest.mark.parametrize("feedback", ["semi", "bandit"])
def test_an_action_set_has_a_row_for_each_item(feedback):
    losses = np.random.default_rng(0).normal([3, 1, 4, 2], 0.1, (200, 4))
    source, learner = (rl.auto(rl.Subsets(4, 2), feedback, seed=0, explore=e) for e in (0.5, 0))
    batch = source.choose_many(200)
    seen = np.take_along_axis(losses, batch.actions, axis=1)
    log = source.to_log(batch, seen if feedback == "semi" else seen.sum(axis=1))
    assert len(log) == 400
    learner.learn_from(log.sample(fraction=1, shuffle=True, seed=0))
    explored = 0.01 if feedback == "bandit" else 0  # by the guard's reserve
    assert learner.weights() == pytest.approx([0, 1, 0, 1], abs=explored)


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("action", "films", "row 3, column 'action': 'films' is no choice"),
        ("action", None, "the action is missing"),
        ("gain", np.inf, "row 3, column 'gain': the gain is inf"),
        ("gain", 2.0, "outside the range"),
        ("probability", 0.0, "needs a probability above 0"),
        ("age", np.inf, "row 3: feature 'age' is inf"),
    ],
)
def test_a_bad_row_changes_nothing(column, cell, message):
    rows, learner = logged(5)[3].to_dicts(), learner_of(loss_range=(0, 1))
    rows[2][column], before = cell, pickle.dumps(learner.snapshot())
    with pytest.raises(rl.InputError, match=message):
        learner.learn_from(rows)
    assert pickle.dumps(learner.snapshot()) == before


def test_only_the_learner_that_decided_can_log_it():
    worker, other = learner_of(), learner_of()
    other.choose(context={"device": "desk"})
    batch = worker.choose_many(context={"age": [30], "device": ["phone"]})
    answered, waiting = (worker.choose(context={"device": "phone"}) for _ in range(2))
    worker.update(1, answered)
    for decisions in batch, [answered]:
        with pytest.raises(rl.InputError, match="another learner or worker made it"):
            other.to_log(decisions)
    assert pickle.loads(pickle.dumps(worker)).to_log(waiting)["device"].to_list() == ["phone"]
    worker.add("films")
    assert worker.to_log([answered, waiting])["device"].to_list() == ["phone"] * 2
    with pytest.raises(rl.InputError, match="already had its feedback"):
        worker.update(1, answered)


def test_of_two_dates_the_one_in_order_is_the_decisions():
    days = np.datetime64("2024-01-01") + np.arange(4)
    log = {"joined": days[[2, 0, 3, 1]], "shown": days[::-1], "action": [0] * 4, "loss": [0] * 4}
    assert read_log(log).order().tolist() == [3, 2, 1, 0]


def test_dates_that_could_be_read_two_ways_count_if_they_rise():
    days = [f"{day:02}/03/2024" for day in range(1, 13)]
    assert read_log({"day": days, "action": [0] * 12, "loss": [0] * 12}).order().tolist() == [
        *range(12)
    ]


def test_gains_are_not_taken_for_losses():
    with pytest.raises(rl.InputError, match="gains=True"):
        rl.auto(ARMS, "bandit").learn_from(logged(5)[3])


def pages():
    return rl.auto(ARMS, "bandit", gains=True, seed=0)


def sales(rounds=3000, rates=(0.04, 0.1, 0.05), seed=0):
    source = rl.auto(ARMS, "bandit", gains=True, seed=seed, explore=1.0)
    batch = source.choose_many(rounds)
    sold = np.random.default_rng(seed).random(rounds) < np.take(rates, batch.actions[:, 0])
    return source.to_log(batch, sold)


def state_after(*logs, learner=None):
    learner = learner or pages()
    for log in logs:
        learner.learn_from(log)
    return [array.tolist() for array in learner.engine.arrays]


def test_a_log_with_every_probability():
    source = learner_of(explore=0.3)
    batch = source.choose_many(context=visits(50)[0])
    log = source.to_log(batch, np.arange(50) % 2, all_probabilities=True)
    assert (
        log.select(f"probability_{arm}" for arm in ARMS).to_numpy() == batch.probabilities
    ).all()
    learner = rl.auto(ARMS, "bandit", features=2, gains=True)
    learner.learn_from(log)
    assert learner.features.names == ["age", "device"]
    unnamed = rl.Exp3(2)
    assert unnamed.to_log([], [], all_probabilities=True).columns[3:] == [
        "loss",
        "probability_0",
        "probability_1",
    ]


def test_a_decision_with_no_answer_has_an_empty_outcome():
    arms, sets = pages(), rl.auto(rl.Subsets(4, 2), "semi")
    batch = arms.choose_many(3)
    for gains in [1, None, 0], [1, np.nan, 0], dict(zip(batch.ids, [1, None, 0], strict=True)):
        assert arms.to_log(batch, gains)["gain"].to_list() == [1, None, 0]
    assert sets.to_log(sets.choose_many(2), [None, [1, 2]])["loss"].to_list() == [None, None, 1, 2]


def test_an_empty_outcome_is_set_aside_until_it_is_filled_in(caplog):
    log = sales(300)
    waiting = log.with_columns(gain=pl.when(pl.int_range(300) < 200).then("gain"))
    assert state_after(waiting) == state_after(log[:200])
    assert "Set aside 100 rows with no gain." in caplog.text
    assert state_after(waiting, log) == state_after(pl.concat([log, waiting])) == state_after(log)
    assert state_after(waiting[200:]) == state_after(log[:0]) == state_after()


@pytest.mark.parametrize("order", ["id", "none", "day", "count", "unix", "user"])
def test_the_order_of_the_rows_does_not_matter(order):
    log, rows = sales(30_000), np.arange(30_000)
    if order != "id":
        columns = {
            "day": {"day": np.datetime64("2024-01-01") + rows // 10_000},
            "count": {"step": rows},
            "unix": {"created_at": 1_700_000_000 + rows // 7},
            "user": {"id": rows % 3},
        }
        log = log.drop("id").with_columns(**columns.get(order, {}))
    learner, sorted_log = pages(), log.sort("gain", "action", descending=True)
    assert state_after(sorted_log, learner=learner) == state_after(log)
    assert learner.weights()[1] > 0.9


@pytest.mark.parametrize("clock", [{}, {"timestamp": 1_700_000_000 + np.arange(6000)}])
def test_the_later_of_two_logs_stays_the_later(clock):
    before, after = sales(rates=(0.9, 0.1, 0.1)), sales(rates=(0.1, 0.1, 0.9))
    ids = OWN_IDS.start + np.r_[10**13 + np.arange(3000), np.arange(3000)]
    log = pl.concat([before, after]).with_columns(id=ids, **clock)
    order = read_log(log.reverse() if clock else log).order()
    assert order.tolist() == [*range(6000)][:: -1 if clock else 1]


def test_a_row_counts_once(tmp_path):
    log, learner = sales(300), pages()
    once = state_after(log)
    assert state_after(log, log) == state_after(log[:200], log[100:], log) == once
    assert state_after(pl.concat([log, log[:50]])) == once
    learner.learn_from(log)
    learner.save(tmp_path / "state.json")
    log.write_csv(tmp_path / "log.csv")
    for twin in rl.load(tmp_path / "state.json"), copy.deepcopy(learner):
        assert state_after(tmp_path / "log.csv", learner=twin) == once
    learner.add("films")
    assert state_after(learner=learner) == state_after(log, learner=learner)


def test_a_refused_log_is_not_taken_for_learnt():
    log, learner = sales(300), pages()
    with pytest.raises(rl.InputError, match="is no choice"):
        learner.learn_from(log.with_columns(pl.col("action").replace("news", "films")))
    assert state_after(log, learner=learner) == state_after(log)


@pytest.mark.parametrize("kind", ["counted", "long", "hashed", "rounded"])
def test_the_ids_of_another_system_drop_no_row(kind):
    log, rng = sales(300), np.random.default_rng(0)
    ids = {
        "counted": np.arange(300),
        "long": 10**15 + np.arange(300),
        "hashed": rng.integers(2**53, size=300),
        "rounded": log["id"] // 10 * 10,
    }[kind]
    log = log.with_columns(id=ids)
    assert not read_log(log).own_ids.any()
    assert state_after(log, log) != state_after(log)


def test_the_memory_of_ids_is_exact_and_then_bounded(monkeypatch):
    monkeypatch.setattr(learnt, "MOST_RUNS", 40)
    rng, known, given = np.random.default_rng(0), learnt.LearntIds(), set()
    for step in range(300):
        ids = rng.integers(1, 3000) + rng.integers(4, size=3)
        known, given = known.including(ids), given | {*ids.tolist()}
        known = learnt.LearntIds.restored(known.describe())
        held = {*np.flatnonzero(known.has(np.arange(3100))).tolist()}
        assert held == given if step < 20 else held >= given
        assert len(known.edges) <= 80
    assert len(held) < 2500


@pytest.mark.parametrize(
    "names",
    [
        ["1.1", "1.10", "1.2"],
        ["1.0", "2.0", "3.0"],
        ["a", "A", "b"],
        [9.99, 19.99, 29.0],
        ["1", "1,000", "2,500"],
        ["$5", "$1,000", "$10"],
    ],
)
def test_names_survive_the_log(names, tmp_path):
    source = rl.auto(names, "bandit", seed=0)
    batch = source.choose_many(300)
    log = source.to_log(batch, np.array([0.9, 0.1, 0.5])[batch.actions[:, 0]])
    log.write_csv(tmp_path / "log.csv")
    for given in log, log.drop("id"), tmp_path / "log.csv":
        learner = rl.auto(names, "bandit", seed=0)
        learner.learn_from(given)
        assert learner.weights()[1] > 0.9
        values = [rl.evaluate(given, str(name)).value for name in names]
        assert values == pytest.approx([0.9, 0.1, 0.5])


@pytest.mark.parametrize(
    ("arms", "cells"), [([9.99, 19.5], ["9,99", "19,50"]), (2, ["0,0", "1,0"])]
)
def test_an_action_may_have_a_decimal_comma(arms, cells, tmp_path):
    rows = [f"{cells[0]};0,9;0,5", f"{cells[1]};0,1;0,5"] * 100
    (path := tmp_path / "log.csv").write_text("\n".join(["action;loss;probability", *rows]))
    (learner := rl.auto(arms, "bandit", seed=0)).learn_from(path)
    assert learner.weights()[1] > 0.9
    assert rl.evaluate(path, "19.5" if learner.names else 1).value == pytest.approx(0.1)
