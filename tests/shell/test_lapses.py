"""No learner states a bound outside the conditions of its theorem."""

import numpy as np
import pytest
from zoo import LEARNERS

import regretless as rl

#: The guards that allow for decisions with no feedback, and whether they leave those rounds out.
LEAVE_OUT = {
    "PotentialGuard": False,
    "Exp3Guard": False,
    "RangeFreeGuard": True,
    "ActionSetGuard": True,
}
GROWING = {
    "hedge": lambda: rl.Hedge(2, 600),
    "adahedge": lambda: rl.AdaHedge(2),
    "mlpoly": lambda: rl.MLPoly(2),
}
GUARDED = {
    "no range": lambda: rl.auto(2),
    "range": lambda: rl.auto(2, loss_range=(0, 1)),
    "horizon": lambda: rl.auto(2, horizon=600, loss_range=(0, 1)),
    "bandit": lambda: rl.auto(2, "bandit", loss_range=(0, 1)),
}


@pytest.mark.parametrize("name", LEARNERS)
def test_a_decision_that_is_passed_over_lapses_a_bound_that_does_not_allow_for_it(name):
    learner = LEARNERS[name]()
    has_one = learner.bound is not None
    learner.choose()
    assert (learner.bound is not None) == has_one
    learner.choose()
    guard = type(getattr(learner.recipe.policy, "guard", None)).__name__
    if guard in LEAVE_OUT:
        assert learner.bound is not None
        assert ("had feedback" in learner.guarantee.comparator) == LEAVE_OUT[guard]
    else:
        assert learner.bound is None
        assert not has_one or "no feedback" in learner.bound_lapse


def test_timeouts_that_are_never_reported():
    learner, rng = rl.Exp3(2, 200, seed=0), np.random.default_rng(0)
    while not learner.finished:
        decision = learner.choose()
        if decision.action[0] or rng.random() < 0.2:
            learner.update([1.0, 0.5][decision.action[0]], decision)
    assert learner.bound is None


def test_one_lost_answer_lapses_the_bound_in_a_saved_learner_too(tmp_path):
    learner = rl.Exp3(2, 200, seed=0)
    learner.choose()
    learner.update(0.5, learner.choose())
    learner.save(tmp_path / "state.json")
    assert rl.load(tmp_path / "state.json").bound is learner.bound is None


@pytest.mark.parametrize("make", GUARDED.values(), ids=GUARDED)
@pytest.mark.parametrize("expired", [False, True])
def test_a_choice_added_before_the_first_answer_is_compared_from_then_on(make, expired):
    learner = make()
    learner.choose_many(5)
    learner.expire(keep=0 if expired else 5)
    learner.add()
    assert learner.bound is not None
    assert "in which it was available" in learner.guarantee.comparator


@pytest.mark.parametrize("make", GROWING.values(), ids=GROWING)
def test_a_textbook_bound_says_from_when_it_compares_a_newcomer(make):
    learner = make()
    learner.add()
    assert learner.guarantee.comparator == "the best fixed choice"
    learner.update([1, 0, 1])
    learner.add()
    assert learner.bound is not None
    assert "in which it was available" in learner.guarantee.comparator


@pytest.mark.parametrize("make", GROWING.values(), ids=GROWING)
def test_a_textbook_bound_lapses_if_a_choice_joins_between_a_decision_and_its_feedback(make):
    """The rule would take itself to have played the weights that it has after the choice joined."""
    learner = make()
    decision = learner.choose()
    learner.add()
    learner.update([1, 1, 0], decision)
    assert "between a decision and its feedback" in learner.bound_lapse


def test_a_bound_on_average_is_called_so_wherever_it_is_shown():
    table = np.random.default_rng(0).random((2000, 2))
    for learner, on_average in (rl.Exp3(2, 2000, seed=0), True), (rl.Hedge(2, 2000), False):
        run = rl.replay(learner, table)
        assert ("one run can exceed it" in str(run)) == on_average
        assert ("on average" in repr(learner)) == on_average
        labels = [line.name for chart in run.charts()[:2] for line in getattr(chart, "series", ())]
        assert any("guarantee on average" in label for label in labels) == on_average
