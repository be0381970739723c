"""`auto` on the sets that no quick projection serves."""

import numpy as np
import pytest
from small_sets import SMALL

import regretless as rl

pytestmark = pytest.mark.slow

both_feedbacks = pytest.mark.parametrize("feedback", ["full", "semi"])


def trees(side=20):
    cells = [(i, j) for i in range(side) for j in range(side - 1)]
    across = [((i, j), (i, j + 1)) for i, j in cells]
    return rl.SpanningTrees(across + [((j, i), (j + 1, i)) for i, j in cells])


def pairs():
    return rl.OracleSet(6, lambda losses: np.argsort(losses)[:2], size=2)


def any_subset():
    return rl.OracleSet(4, lambda losses: np.flatnonzero(losses < 0))


def cycles_and_trees():
    return rl.Product(SMALL["cyclic"](), SMALL["trees"]())


def noisy(actions, rounds):
    rng = np.random.default_rng(0)
    levels = 37 * rng.lognormal(0, 0.7, actions.dimension)
    return levels * rng.lognormal(0, 0.2, (rounds, actions.dimension))


@both_feedbacks
@pytest.mark.parametrize(
    ("make", "loss_range"),
    [(trees, None), (pairs, (2, 5)), (any_subset, (-1, 1)), (cycles_and_trees, (0, 1))],
)
def test_it_behaves(make, loss_range, feedback):
    learner = rl.auto(make(), feedback, loss_range=loss_range)
    rl.check_learner(learner, rounds=20, seeds=2)
    assert learner.bound_kind == "on average"
    assert (learner.bound is None) == (feedback == "semi" and loss_range is None)


@both_feedbacks
@pytest.mark.parametrize("make", [trees, pairs, cycles_and_trees])
def test_it_learns_quickly_in_any_units(make, feedback):
    actions = make()
    table = noisy(actions, 200)
    runs = [rl.replay(rl.auto(actions, feedback, seed=0), table * u) for u in (1, 1e6, 1e-6)]
    for run in runs[1:]:
        assert run.weights == pytest.approx(runs[0].weights, abs=1e-5)
    textbook = rl.FTPL(actions, 200, loss_range=(0, table.max()), feedback=feedback, seed=0)
    assert runs[0].regret < rl.replay(textbook, table).regret / 4


@both_feedbacks
def test_it_resumes_from_a_file(feedback, tmp_path):
    table, learner = noisy(trees(), 40), rl.auto(trees(), feedback, seed=0)
    rl.replay(learner, table[:17])
    learner.save(tmp_path / "state.json")
    twin = rl.load(tmp_path / "state.json")
    assert rl.replay(twin, table[17:]).loss == rl.replay(learner, table[17:]).loss
    assert (twin.weights() == learner.weights()).all()


def test_the_guard_weighs_what_only_the_safe_learner_plays():
    """Each item is drawn a third of the time, so its mean weight is 1 only if resampled."""
    learner = rl.auto(pairs(), "semi", loss_range=(0, 1), seed=0)
    guard, round, weighed = (
        learner.engine.player.policy.guard,
        learner.engine.player.decision,
        np.zeros(6),
    )
    for _ in range(1500):
        guard.safe.follow(np.zeros(6), 1.0, 10_000)
        decision = learner.choose()
        notes = round.ticket[-2:]  # the guard's end the ticket
        weighed[decision.action] += np.maximum(notes, 1) / round.weights[decision.action]
    assert weighed / 1500 == pytest.approx(np.ones(6), abs=0.2)


@both_feedbacks
def test_closed_edges_are_avoided(feedback):
    actions = trees()
    learner, available = rl.auto(actions, feedback, seed=0), np.arange(actions.dimension) >= 9
    for losses in noisy(actions, 10):
        decision = learner.choose(available)
        assert available[decision.action].all()
        assert len(set(decision.action)) == actions.max_size
        learner.update(losses if feedback == "full" else losses[decision.action], decision)
    assert learner.bound is None


def test_an_edited_count_of_rounds_is_refused():
    learner = rl.auto(pairs(), "semi", loss_range=(0, 1))
    learner.engine.player.policy.guard.safe.leader.tally.rounds[0] = 1e6
    snapshot = learner.snapshot()
    with pytest.raises(rl.InputError, match="rounds"):
        learner.restore(snapshot)


def test_a_failing_routine_changes_nothing():
    answers = [0] * 20
    learner = rl.auto(rl.OracleSet(3, lambda losses: answers.pop(), size=1), seed=0)
    before, answers[:] = learner.snapshot(), [0] * 3
    with pytest.raises(IndexError):
        learner.update([3, 1, 2])
    np.testing.assert_equal(learner.snapshot(), before)
