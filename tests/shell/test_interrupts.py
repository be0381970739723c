"""Wherever Ctrl-C stops a call, the learner is as it was, or as the whole call leaves it."""

import itertools
import json

import numpy as np
import polars as pl
import pytest
from interrupts import interrupted

import regretless as rl

pytestmark = pytest.mark.slow

TABLE = np.array([[0.1, 0.9, 0.5], [0.8, 0.2, 0.4], [0.3, 0.3, 0.7]])
LOG = {"action": ["a", "b"], "probability": [0.5, 0.5], "loss": [0.2, 0.9], "sky": ["fog", "ice"]}


def state(learner):
    snapshot = learner.snapshot()
    for entry in snapshot["record"]["open"]:
        del entry["known_as"]  # which differs between any two learners
    query = OFFER if learner.takes_candidates else {}
    shown = learner.weights(**query), learner.rounds, learner.bound, learner.actions.dimension
    if (
        learner.features and not query
    ):  # what it would make of a context, which its record does not show
        shown += (learner.features.categorical, learner.weights_given({"sky": "fog"}))
    return json.dumps([snapshot, shown], default=np.ndarray.tolist)


def with_open(learner, count=3, **query):
    learner.choose_many(count, **query)
    return learner


def experts():
    return with_open(rl.auto(3, horizon=50, loss_range=(0, 1), seed=0))


def arms():
    return with_open(rl.auto(3, "bandit", loss_range=(0, 1), seed=0))


def holding(learner=None):
    """Of four decisions one is open, and the answers to the first and the last two are held."""
    learner = learner or with_open(arms(), 1)
    for place, loss in (3, 0.9), (2, 0.1), (0, 0.5):
        learner.update(loss, learner.open_decisions[place])
    assert learner.delivery.answers_held == 3
    return learner


def overtaken():
    """The first two decisions are overdue, though the policy has not yet been told."""
    learner = with_open(arms(), 60)
    learner.update_many(np.linspace(0, 1, 61), learner.open_decisions[2:])
    return learner


def without_one():
    learner = experts()
    learner.remove(1)
    return learner


def with_features():
    learner = rl.auto(["a", "b", "c"], "bandit", features=["sky"], seed=0)
    return holding(with_open(learner, 4, context={"sky": "sun"}))


def full_of_categories():
    learner = rl.auto(["a", "b", "c"], "bandit", features=["sky"], seed=0)
    learner.update_many(np.zeros(16), learner.choose_many(context=[[f"s{n}"] for n in range(16)]))
    return learner


def with_candidates():
    """It remembers as many ids as it may, and has one decision open."""
    learner = rl.auto(
        rl.Candidates(["genre", "year"], 2, remember=4), "semi", features=["age"], seed=0
    )
    for n in 0, 2:
        offer = {n: ["old", 1], n + 1: ["old", 2]}
        learner.update([0.1, 0.9], learner.choose(candidates=offer, context=[n]))
    return with_open(learner, 1, candidates=offer, context=[1])


OFFER = {"candidates": {0: ["old", 1], "x": ["new", 2], "y": ["new", 3]}, "context": [5]}
FILM_LOG = {
    "action": ["0", "x"],
    "loss": [0, 1],
    "genre": ["old", "new"],
    "year": [1, 2],
    "age": [3, 4],
}


def own_oracle():
    actions = rl.OracleSet(3, lambda losses: [int(np.argmin(losses))], size=1)
    return holding(with_open(rl.auto(actions, "semi", seed=0), 4))


def perturbed():
    return rl.FTPL(3, horizon=50, feedback="semi", seed=0)


def answering(loss, place):
    return lambda learner: learner.update(loss, learner.open_decisions[place])


def answering_many(losses, places):
    return lambda learner: learner.update_many(losses, learner.open_decisions[places])


def replaying_days(learner):
    days = pl.Series(["2024-01-01", "2024-01-01", "2024-01-02"]).str.to_date()
    rl.replay(learner, pl.DataFrame(TABLE, ["a", "b", "c"], orient="row").with_columns(date=days))


WHOLE_OR_NOTHING = {
    "update, in turn": (arms, answering(0.5, 0)),
    "update, held": (arms, answering(0.5, 2)),
    "update, late and with names": (experts, answering({"a": 0, "b": 1, "c": 0.5}, 1)),
    "update, with no decision": (
        lambda: rl.auto(3, "full", 50, (0, 1), 0),
        lambda x: x.update(TABLE[0]),
    ),
    "choose": (experts, lambda x: x.choose()),
    "choose, among some": (arms, lambda x: x.choose([0, 2])),
    "choose, among some by mask": (arms, lambda x: x.choose(np.arange(3) > 0)),
    "choose, among some experts": (experts, lambda x: x.choose([0, 2])),
    "choose, estimated": (perturbed, lambda x: x.choose().probabilities),
    "weights": (holding, lambda x: x.weights()),
    "weights_given": (with_features, lambda x: x.weights_given({"sky": "fog"})),
    "choose, growing": (full_of_categories, lambda x: x.choose(context={"sky": "fog"})),
    "update_many, in turn": (arms, answering_many([0.1, 0.7], slice(2))),
    "update_many, held": (arms, answering_many([0.1, 0.7], slice(1, 3))),
    "update_many, all": (experts, answering_many(TABLE, slice(3))),
    "choose_many": (holding, lambda x: x.choose_many(2, available=[0, 1])),
    "choose_many, growing": (full_of_categories, lambda x: x.choose_many(context=[["fog"]])),
    "expire": (experts, lambda x: x.expire(keep=1)),
    "expire, in order": (holding, lambda x: x.expire()),
    "expire, with an outcome": (holding, lambda x: x.expire(outcome=1)),
    "expire, one with an outcome": (arms, lambda x: x.expire(keep=2, outcome=1)),
    "learn_from": (with_features, lambda x: x.learn_from(LOG)),
    "add": (holding, lambda x: x.add()),
    "add, to a textbook rule": (lambda: with_open(rl.Hedge(3, 50, seed=0)), lambda x: x.add()),
    "add back": (without_one, lambda x: x.add(1)),
    "remove": (experts, lambda x: x.remove(1)),
    "choose, a candidate": (with_candidates, lambda x: x.choose(**OFFER)),
    "choose_many, candidates": (with_candidates, lambda x: x.choose_many(2, **OFFER)),
    "update, by candidate": (with_candidates, answering({2: 0.5, 3: 0.2}, 0)),
    "weights, of candidates": (with_candidates, lambda x: x.weights(**OFFER)),
    "learn_from, candidates": (with_candidates, lambda x: x.learn_from(FILM_LOG)),
    "replay": (holding, lambda x: rl.replay(x, TABLE)),
    "replay, by time": (experts, replaying_days),
}
# These may stop between two whole steps, such as teaching the answers that are due and deciding.
IN_STEPS = {
    "choose, after catching up": (holding, lambda x: x.choose()),
    "choose, past overdue decisions": (overtaken, lambda x: x.choose()),
    "choose, with a user's code": (own_oracle, lambda x: x.choose()),
    "choose, with a new category": (with_features, lambda x: x.choose(context={"sky": "fog"})),
    "update, then catching up": (holding, answering(0.3, 0)),
}


@pytest.mark.parametrize("case", WHOLE_OR_NOTHING)
def test_an_interrupted_call_does_all_or_nothing(case):
    make, call = WHOLE_OR_NOTHING[case]
    call(unbroken := make())
    before, after, learner = state(make()), state(unbroken), make()
    for point in itertools.count():
        stopped = interrupted(lambda: call(learner), point)  # noqa: B023
        if (found := state(learner)) != before:
            assert found == after, f"stopped at point {point}"
            learner = make()
        if not stopped:
            break
    assert point > 10 and found == after


@pytest.mark.parametrize("case", IN_STEPS)
def test_after_an_interrupt_a_retry_ends_as_an_unbroken_call_does(case):
    make, call = IN_STEPS[case]
    call(unbroken := make())
    unbroken.delivery.catch_up()
    after, opened = state(unbroken), len(make().open_decisions)
    for point in itertools.count():
        learner = make()
        stopped = interrupted(lambda: call(learner), point)  # noqa: B023
        if len(learner.open_decisions) == opened:
            call(learner)
        learner.delivery.catch_up()
        assert state(learner) == after, f"stopped at point {point}"
        if not stopped:
            break
    assert point > 10


@pytest.mark.parametrize("case", ["update_many, in turn", "update_many, all"])
def test_a_batch_whose_model_is_too_large_to_copy_does_all_or_nothing(case, monkeypatch):
    monkeypatch.setattr("regretless.shell.answers._COPIED_BYTES", 0)
    test_an_interrupted_call_does_all_or_nothing(case)


def test_a_choice_that_makes_room_for_candidates_can_be_retried():
    many = {"candidates": {n: [f"genre {n}", n] for n in range(5)}, "context": [5]}
    (unbroken := with_candidates()).choose(**many)
    for point in itertools.count(step=11):  # building a policy has very many lines
        learner = with_candidates()
        stopped = interrupted(lambda: learner.choose(**many), point)  # noqa: B023
        if len(learner.open_decisions) == 1:
            learner.choose(**many)
        assert state(learner) == state(unbroken), f"stopped at point {point}"
        if not stopped:
            break
    assert point > 100
