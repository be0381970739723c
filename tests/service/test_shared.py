"""The calls of `Shared`. Each object is a worker, with its own connection and replica."""

import copy
import pickle
import time
import uuid
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from databases import (
    PAGES,
    let_pass,
    pages_at,
    sql,
    state_of,
)

import regretless as rl


def test_any_worker_answers_any_decision_once(address):
    one, other = pages_at(address), pages_at(address)
    decision = one.choose()
    assert other.open_decisions == [decision.id]
    other.update(1, decision.id)
    for worker in one, other:
        with pytest.raises(rl.InputError, match="already had its feedback"):
            worker.update(0, decision)
    for unknown in decision.id + 1, 0, -5, 10**30:
        with pytest.raises(rl.InputError, match="is unknown"):
            one.update(1, unknown)
    assert (one.rounds, one.open_decisions, one.bound) == (1, [], None)
    assert one.log().row(0)[:4] == (decision.id, decision.name, pytest.approx(1 / 3), 1.0)


@pytest.mark.parametrize("outcome", [0.25, None])
def test_a_decision_gets_the_outcome_when_its_wait_ends(address, outcome):
    pages = pages_at(address, timedelta(minutes=1), outcome)
    late, answered = pages.choose(), pages.choose()
    pages.update(1, answered)
    assert pages.log().is_empty()  # or quick news would be over-represented
    let_pass(address, 61)
    with pytest.raises(rl.InputError, match="wait of 60 s is over"):
        pages.update(1, late)
    young = pages.choose()
    assert pages.log()["gain"].to_list() == [outcome, 1.0]
    assert (pages.open_decisions, pages.rounds) == ([young.id], 1 + (outcome is not None))


def test_time_is_the_databases(address, monkeypatch):
    pages = pages_at(address, wait=0.3)
    decision = pages.choose()
    monkeypatch.setattr(time, "time", lambda: 0.0)
    time.sleep(0.35)
    with pytest.raises(rl.InputError, match="has expired"):
        pages.update(1, decision)


@pytest.mark.parametrize("loss", [float("nan"), float("inf"), "1", None, [1, 2], {"x": 1}, 1e300])
def test_a_bad_answer_leaves_the_decision_open(path, loss):
    pages = pages_at(path)
    decision = pages.choose()
    with pytest.raises(rl.InputError):
        pages.update(loss, decision)
    pages.update({decision.name: np.float32(0.5)}, float(decision.id))
    assert pages.log()["gain"].to_list() == [0.5]


def test_a_key_keeps_its_decision_for_the_whole_wait(address):
    one, other = pages_at(address, wait=60), pages_at(address, wait=60)
    first = one.choose(key=17)
    other.update(1, first.id)
    other.add("late")
    let_pass(address, 50)
    again = other.choose(key="17", available=["late"])
    assert (again.id, again.name) == (first.id, first.name)
    assert again.probabilities.tolist() == [*first.probabilities, 0.0]
    assert other.choose(key=uuid.uuid4()).id != first.id
    let_pass(address, 11)
    assert first.id != one.choose(key=17).id == other.choose(key=17).id
    for bad in "", 1.5, True, ("a",):
        with pytest.raises(rl.InputError, match="a key is"):
            one.choose(key=bad)


def test_keys_and_names_are_only_data(address):
    text = "x'); DROP TABLE regretless_decisions; -- $1 ?1 %s \\ é"
    pages = pages_at(address, name=text)
    pages.add(name := "\0" + text)
    decision = pages.choose([name], key=text + "\0\ud800" * 5000)
    pages.update(1, decision)
    assert pages_at(address, name=text).log()["action"].to_list() == [name]
    other = pages_at(address, name="other")
    assert (other.rounds, other.names) == (0, tuple(PAGES))
    with pytest.raises(rl.InputError, match="is unknown"):
        other.update(1, decision)


def test_the_table_can_be_read_with_sql(address):
    pages = pages_at(address)
    pages.update(1, decision := pages.choose(["new"]))
    columns = "id_offset + number, action, probability, outcome"
    rows = sql(address, f"SELECT {columns} FROM regretless_decisions, regretless_learners")
    assert rows == [(decision.id, '"new"', "1.0", "1.0")]


def test_workers_draw_independently_from_a_seeded_learner(path):
    draws = [pages_at(path).choose_many(40).actions.tolist() for _ in range(2)]
    assert draws[0] != draws[1]


def test_the_first_learner_is_stored_and_is_left_alone(path):
    warm = rl.auto(PAGES, "bandit", gains=True, seed=1)
    rl.replay(warm, np.tile([0.0, 1.0, 0.0], (200, 1)))
    before = state_of(warm)
    first = rl.Shared(warm, Path(path), wait=3600, outcome=0)
    assert pages_at(path).weights().tolist() == pytest.approx(warm.weights())
    first.update(1, first.choose())
    assert (state_of(warm), first.rounds) == (before, 201)


@pytest.mark.parametrize(
    ("setting", "learner", "options"),
    [
        ("actions", {"actions": [*PAGES, "late"]}, {}),
        ("actions", {"actions": PAGES[::-1]}, {}),
        ("gains", {"gains": False}, {}),
        ("feedback", {"feedback": "semi"}, {}),
        ("wait", {}, {"wait": 60}),
        ("outcome", {}, {"outcome": None}),
    ],
)
def test_a_different_learner_is_refused(path, setting, learner, options):
    pages_at(path).add("late")
    learner = rl.auto(**{"actions": PAGES, "feedback": "bandit", "gains": True} | learner)
    with pytest.raises(rl.InputError, match=f"was first given {setting}=") as refusal:
        rl.Shared(learner, path, **{"wait": 3600, "outcome": 0} | options)
    assert "object at" not in str(refusal.value)
    assert pages_at(path).names == (*PAGES, "late")


def test_what_cannot_be_shared_is_refused_before_a_file_is_made(path):
    arms, busy = rl.auto(3, "bandit"), rl.auto(3, "bandit")
    busy.choose()
    for learner, options, message in [
        (rl.auto(3), {}, "from auto"),
        (rl.Exp3(3), {}, "from auto"),
        (busy, {}, "open decisions"),
        (rl.auto(3, "bandit", 100, (0, 1)), {}, "no horizon"),
        (arms, {"wait": 0}, "wait"),
        (arms, {"wait": float("inf")}, "wait"),
        (arms, {"wait": "60"}, "wait"),
        (arms, {"outcome": float("nan")}, "outcome"),
        (arms, {"name": ""}, "name"),
    ]:
        with pytest.raises(rl.InputError, match=message):
            rl.Shared(learner, path, **{"wait": 1} | options)
    assert not Path(path).exists()


def test_it_cannot_be_copied_or_used_once_closed(path):
    with pages_at(path) as pages:
        for copier in pickle.dumps, copy.deepcopy:
            with pytest.raises(rl.InputError, match="make one in each process"):
                copier(pages)
    with pytest.raises(rl.InputError, match="has been closed"):
        pages.choose()
    pages.close()


def test_choices_come_and_go_for_every_worker(address, repeatable_draws):
    one, other = pages_at(address), pages_at(address)
    before = one.choose(["old"])
    assert other.add("late") == 3
    with pytest.raises(rl.InputError):
        one.add("late")
    one.remove("old")
    assert other.present.tolist() == [False, True, True, True]
    batch = other.choose_many(60)
    assert {name for (name,) in batch.names} == {"new", "bold", "late"}
    one.update_many(batch.actions[:, 0] == 3, batch)
    other.update(0, before)
    assert other.add("old") == 0
    assert one.weights().argmax() == 3 and one.present.all()
    assert one.log()["probability_late"][0] == 0.0
    assert state_of(one) == state_of(other) == state_of(pages_at(address))


def test_a_batch_of_answers_is_taken_whole_or_not_at_all(address, monkeypatch):
    one, other = pages_at(address), pages_at(address)
    ids = one.choose_many(4).ids.tolist()
    for losses, decisions in ([1, np.nan], ids[:2]), ([1, 1], ids[:1] * 2), ([1], ids[:2]):
        with pytest.raises(rl.InputError):
            one.update_many(losses, decisions)
    close = one._tables.close

    def after_another_worker(*arguments):
        other.update(0, ids[2])
        return close(*arguments)

    with monkeypatch.context() as patch, pytest.raises(rl.InputError, match="already had"):
        patch.setattr(one._tables, "close", after_another_worker)
        one.update_many([1, 1, 1, 1], ids)
    one.update_many({ids[3]: 0.75, ids[0]: 0.25})
    assert (one.expire(keep=1), one.expire(outcome=0.5)) == (0, 1)
    assert one.log()["gain"].to_list() == [0.25, 0.5, 0.0, 0.75]
    assert one.expire(one.choose()) == 1 and one.log()["gain"][-1] is None


def test_the_log_is_that_of_to_log_and_counts_once(path):
    pages, plain = pages_at(path), rl.auto(PAGES, "bandit", gains=True)
    batch = pages.choose_many(2500)  # which is more than a page
    pages.update_many(batch.actions[:, 0] == 1, batch)
    log = pages.log()
    assert log.schema == plain.to_log(plain.choose_many(1), [1], all_probabilities=True).schema
    assert log["id"].to_list() == batch.ids.tolist() and log["gain"].sum() > 0
    assert rl.evaluate(log, "new").value == pytest.approx(1.0)
    plain.learn_from(log)
    once = state_of(plain)
    plain.learn_from(log)
    assert state_of(plain) == once


def test_pruning_keeps_what_was_learnt_and_what_is_still_needed(address):
    pages, asleep = pages_at(address, wait=60), pages_at(address, wait=60)
    old = pages.choose_many(50)
    pages.update_many(old.actions[10:, 0] == 1, old.ids[10:])
    let_pass(address, 100)
    young, answered = pages.choose(key="a"), pages.choose(key="b")
    pages.update(1, answered)
    learnt = state_of(pages)
    assert (pages.prune(timedelta(seconds=200)), pages.prune(0)) == (0, 50)
    assert state_of(asleep) == state_of(pages_at(address, wait=60)) == learnt
    asleep.update(1, young)
    assert pages.choose(key="b").id == answered.id
    assert pages.log()["id"].to_list() == [young.id, answered.id]
    let_pass(address, 100)
    assert pages.prune(0) == 2
    assert asleep.choose().id > answered.id and asleep.rounds == 52
    with pytest.raises(rl.InputError, match="was pruned"):
        pages.update(1, old.ids[0])


def test_pruning_may_delete_the_decisions_that_it_has_just_closed(address):
    """Theirs are the latest events, whose numbers must not be used again."""
    pages, idle = pages_at(address, wait=60), pages_at(address, wait=60)
    pages.choose_many(5)
    let_pass(address, 100)
    assert pages.prune(0) == 5
    pages.update(1, pages.choose())
    assert pages.rounds == idle.rounds == pages_at(address, wait=60).rounds == 6
    assert state_of(pages) == state_of(idle)


def test_a_call_does_not_go_on_closing_the_decisions_whose_wait_ends_during_it(path, monkeypatch):
    pages = pages_at(path, wait=60)
    pages.choose_many(30)
    sql(path, "UPDATE regretless_decisions SET time = time - 70 + 10 * (number - 1)")
    write = pages._tables.database.write
    monkeypatch.setattr(
        pages._tables.database, "write", lambda *given: (write(*given), let_pass(path, 10))[0]
    )
    assert pages.rounds <= 2


def test_a_backlog_of_ended_waits_is_closed_in_one_call(address, monkeypatch):
    monkeypatch.setattr("regretless.service.tables._MOST_EXPIRED", 4)
    pages = pages_at(address, wait=60)
    pages.update(1, pages.choose_many(15).ids[6])
    let_pass(address, 61)
    assert (pages.rounds, len(pages.log())) == (15, 15)
    assert sql(address, "SELECT number FROM regretless_decisions WHERE answered <> 0") == [(7,)]


def test_a_new_worker_does_not_start_from_the_first_row(address, monkeypatch):
    monkeypatch.setattr("regretless.service.follower._MOST_UNSAVED", 0.0)
    pages = pages_at(address)
    pages.update_many([1] * 30, pages.choose_many(30))
    learnt = state_of(pages)
    sql(address, "UPDATE regretless_decisions SET round = NULL")
    assert state_of(pages_at(address)) == learnt


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("UPDATE regretless_format SET version = 2", "format version 2.*upgrade"),
        ("UPDATE regretless_learners SET version = 99", "format version 99.*upgrade"),
        ("DELETE FROM regretless_decisions WHERE number = 2", "are missing"),
        ("UPDATE regretless_decisions SET round = substr(round, 1, 60)", "usable state"),
        ("UPDATE regretless_decisions SET outcome = 'x', closed = 4 WHERE number = 1", "usable"),
    ],
)
def test_tables_that_are_newer_or_damaged_are_refused(address, change, message):
    running = pages_at(address)
    pages_at(address).choose_many(3)
    sql(address, change)
    for call in running.weights, running.weights, lambda: pages_at(address):
        with pytest.raises(rl.InputError, match=message):
            call()


def test_a_stored_learner_names_no_code(path):
    pages_at(path).close()
    sql(path, "UPDATE regretless_learners SET state = replace(state, 'Adaptive', 'replay')")
    with pytest.raises(rl.InputError, match="this release has no 'replay'"):
        pages_at(path)


def test_a_stored_action_cannot_lead_compiled_code_out_of_its_arrays(path):
    pages_at(path).choose(["bold"])
    [(round,)] = sql(path, "SELECT round FROM regretless_decisions")
    at = round.rindex(np.int64(2).tobytes())
    changed = round[:at] + np.int64(10**9).tobytes() + round[at + 8 :]
    sql(path, f"UPDATE regretless_decisions SET round = x'{changed.hex()}'")
    with pytest.raises(rl.InputError, match="action does not fit"):
        pages_at(path)
