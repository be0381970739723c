"""The forms of a call that have a quicker path give what the plain form gives."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import regretless as rl
from regretless.files.state import packed, read_state, write_state
from regretless.shell.available import AvailableReader

NAMES = ("a", "b", "c", "d")
MASK = [False, True, False, True]


def reader(names=NAMES):
    same = AvailableReader(rl.Experts(names))
    return lambda available: same.flags(available, names).tolist()


def arms():
    return rl.auto(NAMES, "bandit", loss_range=(0, 1), seed=0)


def future(learner):
    return learner.choose_many(20).probabilities.tolist(), learner.rounds, learner.bound


@pytest.mark.parametrize(
    "available",
    [
        ["d", "b"],
        ("b", "d"),
        {"b", "d"},
        [1, 3],
        ["b", 3],
        [1, "d"],
        [1.0, np.int64(3)],
        range(1, 4, 2),
        np.array([3, 1]),
        np.array(["b", "d"]),
        MASK,
        [*np.array(MASK)],
        np.array(MASK),
        np.repeat(MASK, 2)[::2],
        {"d": True, "a": False, "b": True},
        {"b": 0, "d": 0}.keys(),
        pd.Series(MASK[::-1], NAMES[::-1]),
    ],
)
def test_each_form_of_available_is_read_alike_every_time(available):
    same = reader()
    assert [same(available) for _ in range(2)] == [MASK, MASK]


@pytest.mark.parametrize(
    ("available", "message"),
    [
        ([0, True], "whole number"),
        (["a", True], "whole number"),
        ([0, [1]], "whole number"),
        ([0, -1], "whole number"),
        (["a", "e"], "unknown name 'e'"),
        (["a", 0], "repeats"),
        (np.array([0, 1, 0, 1]), "repeats"),
        (np.ones(3, bool), "needs 4 entries"),
        (np.ones((1, 4), bool), "whole number"),
    ],
)
def test_the_labels_that_it_has_met_excuse_no_bad_ones(available, message):
    (used := reader())([0, 1, 2, 3])
    with pytest.raises(rl.InputError, match=message):
        used(available)


def test_numbers_are_names_where_the_names_are_numbers():
    numbered = reader(("3", "2", "10", "0"))
    assert [numbered([2, 0]) for _ in range(2)] == [MASK, MASK]
    with pytest.raises(rl.InputError, match="unknown name '1'"):
        numbered([1])


def test_available_takes_the_names_that_the_first_feedback_brings():
    learner = rl.auto(3, "full", 50, (0, 1), 0)
    learner.update({"x": 0, "y": 1, "z": 0.5}, learner.choose([0, 1]))
    assert learner.choose(["z"]).name == "z"


def test_offering_only_removed_choices_is_refused_and_changes_nothing():
    learner, twin = arms(), arms()
    for each in learner, twin:
        each.remove("a")
    for available in ["a"], []:
        with pytest.raises(rl.InputError, match="at least one"):
            learner.choose(available)
    assert future(learner) == future(twin)


@pytest.mark.parametrize("kind", [np.bool_, np.int64, np.float32, lambda x: [x]])
def test_a_loss_of_any_type_counts_as_its_number(kind):
    learner, twin = arms(), arms()
    for loss in 1, 0, 0, 1:
        learner.update(kind(loss), learner.choose())
        twin.update(float(loss), twin.choose())
    assert future(learner) == future(twin)


def test_a_whole_number_too_large_for_a_float_is_refused():
    learner = arms()
    with pytest.raises(rl.InputError, match="real numbers"):
        learner.update(10**400, learner.choose())


def test_a_total_is_not_taken_from_one_item_of_a_dict():
    learner = rl.auto(rl.Subsets(NAMES, 2), "bandit", seed=0)
    decision = learner.choose()
    with pytest.raises(rl.InputError, match="no value for"):
        learner.update({decision.names[0]: 0.5}, decision)


def test_expiring_one_at_a_time_teaches_what_a_batch_of_one_does():
    learner, twin = arms(), arms()
    for loss in np.random.default_rng(0).random(60):
        learner.choose(), twin.choose()
        if learner.expire(keep=5, outcome=loss):
            twin.update_many([loss], twin.open_decisions[:1])
    assert future(learner) == future(twin)


def holding_many():
    """Its first decision is open, and hundreds of answers and expiries wait behind it."""
    learner, losses = arms(), np.random.default_rng(0).random(150)
    ids = learner.choose_many(450).ids
    learner.update_many(losses[:10], ids[2:32:3])
    learner.choose()
    learner.update_many(losses, ids[1::3])
    learner.expire(ids[3])
    assert learner.delivery.answers_held == 160
    return learner


def test_many_held_answers_are_saved_packed_and_go_on_alike(tmp_path):
    (learner := holding_many()).save(path := tmp_path / "state.json")
    assert not read_state(path)[0]["record"]["backlog"]["held"]
    loaded = rl.load(path)
    for each in learner, loaded:
        each.expire(outcome=0.25)
    assert future(loaded) == future(learner)


def test_packed_answers_take_a_newcomer_as_listed_ones_do(monkeypatch):
    def grown():
        (learner := holding_many()).add("e")
        learner.expire(outcome=0.25)
        return future(learner)

    from_packed = grown()
    monkeypatch.setattr("regretless.shell.delivery.MOST_LISTED", 1000)
    assert grown() == from_packed


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("action", 4, "action does not fit"),
        ("key", 10**6, "a key"),
        ("came", 9, "a timing"),
        ("losses", np.nan, "finite"),
    ],
)
def test_damaged_packed_answers_are_refused(tmp_path, column, value, message):
    holding_many().save(path := tmp_path / "state.json")
    state = read_state(path)[0]
    state["record"]["backlog"]["held_columns"][column] = packed(np.full(161, value).tobytes())
    write_state(path, state)
    with pytest.raises(rl.InputError, match=message):
        rl.load(path)


@pytest.mark.parametrize("two_way", [False, True])
def test_a_trip_is_refused_just_when_networkx_finds_no_route(two_way):
    rng = np.random.default_rng(0)
    edges = [*map(tuple, rng.integers(8, size=(16, 2)).tolist())]
    roads, outcomes = rl.Paths(edges, two_way=two_way), set()
    for _ in range(200):
        available, ends = rng.random(16) < 0.5, rng.choice(roads.nodes, 2).tolist()
        graph = nx.empty_graph(8, nx.Graph if two_way else nx.DiGraph)
        graph.add_edges_from(edges[i] for i in np.flatnonzero(available))
        outcomes.add(joined := nx.has_path(graph, *ends))
        if joined:
            roads.trip(*ends, available)
        else:
            with pytest.raises(rl.InputError, match="on the open edges"):
                roads.trip(*ends, available)
    assert outcomes == {False, True}
