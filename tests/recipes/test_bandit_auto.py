import numpy as np
import pytest
from small_sets import SMALL, every_action

import regretless as rl
from regretless.files.edges import read_edges
from regretless.files.reading import read_table


def mean_regret(actions, table, seeds=5, **options):
    learners = (rl.auto(actions, "bandit", seed=seed, **options) for seed in range(seeds))
    return np.mean([rl.replay(learner, table).regret for learner in learners]) / len(table)


def roads(folder, source, target):
    edges = read_edges(folder / "edges.csv")
    return rl.Paths([(int(a), int(b)) for a, b in edges.pairs], source, target)


def test_la_streets(shared):
    folder = shared / "data" / "la_streets"
    actions, table = roads(folder, 1221, 1256), read_table(folder / "seconds.csv").values
    assert mean_regret(actions, table, 10) <= 150
    assert mean_regret(actions, table, 3, loss_range=(0, 1100)) <= 150
    assert rl.Exp2(actions, 100, feedback="bandit").leverage <= 1.01 * 37


def test_england_roads(shared):
    folder = shared / "data" / "england_roads"
    actions, table = roads(folder, 62, 26), read_table(folder / "minutes.csv").values
    random_route = (every_action(actions) @ table.mean(axis=0)).mean()
    assert mean_regret(actions, table, 10) < (random_route - 210.066868) / 5
    assert rl.auto(actions, "bandit", loss_range=(0, 300)).bound is None


def test_seattle_latency(shared):
    table = read_table(shared / "data" / "seattle_latency" / "rtt.csv").values
    assert mean_regret(rl.Subsets(98, 5), table, 10) < 0.7 * (1.49112037 - 0.454549419)


@pytest.mark.parametrize("name", ["subsets", "dag", "cyclic"])
@pytest.mark.parametrize("noise", [0, 1])
def test_it_finds_the_best_action(name, noise):
    actions, rng = SMALL[name](), np.random.default_rng(0)
    means = 1 + 4 * rng.random(actions.dimension)
    costs = every_action(actions) @ means
    table = means + noise * rng.random((2000, len(means)))
    assert mean_regret(actions, table) < (costs.mean() - costs.min()) / 10


@pytest.mark.parametrize("feedback", ["semi", "bandit"])
@pytest.mark.parametrize("edges", [2, 5])
def test_it_leaves_a_direct_road_for_a_quicker_route_of_more_edges(feedback, edges):
    roads = rl.Paths([(0, edges), *((n, n + 1) for n in range(edges))], 0, edges)
    means = np.r_[30, np.full(edges, 22 / edges)]
    table = means * np.random.default_rng(0).lognormal(0, 0.05, (500, edges + 1))
    for seed in range(5):  # the direct road would cost 8 more in each round
        assert rl.replay(rl.auto(roads, feedback, seed=seed), table).regret < 500


def test_it_follows_a_switch():
    rng, lean = np.random.default_rng(1), np.linspace(0.1, 0.9, 20)
    table = rng.random((4000, 20)) < np.repeat([lean, lean[::-1]], 2000, axis=0)
    assert mean_regret(rl.Subsets(20, 4), table) < -1  # far ahead of every fixed set


def test_it_returns_to_items_that_got_better_unseen():
    means = np.tile([0.4] * 2 + [0.9] * 2 + [0.6] * 6, (8000, 1))
    means[1000:, 2:4] = 0
    table = np.random.default_rng(2).random(means.shape) < means
    assert mean_regret(rl.Subsets(10, 2), table) < 0.2  # staying put costs 0.575


def test_it_learns_on_a_set_too_large_for_a_joint_belief():
    rng = np.random.default_rng(3)
    table = rng.random(1100) + rng.random((5000, 1100))
    assert mean_regret(rl.Subsets(1100, 10), table, 1) < 2  # a random set has 5


@pytest.mark.parametrize("name", ["subsets", "dag"])
def test_units_do_not_matter(name):
    actions = SMALL[name]()
    table = np.random.default_rng(4).random((300, actions.dimension))
    runs = [
        rl.replay(rl.BanditAuto(actions, seed=0), table * c, history=True) for c in (1, 1e-9, 1e9)
    ]
    for run in runs[1:]:  # the guard's own weights differ by rounding
        assert run.history == pytest.approx(runs[0].history, abs=1e-12)


def test_draws_match_the_stated_probabilities():
    actions = SMALL["dag"]()
    learner = rl.BanditAuto(actions, loss_range=(0, 1), seed=0)
    rl.replay(learner, np.random.default_rng(5).random((30, actions.dimension)))
    decisions = [learner.choose() for _ in range(30_000)]
    drawn = np.concatenate([decision.action for decision in decisions])
    stated = np.array([decision.probabilities for decision in decisions])
    errors = np.bincount(drawn, minlength=actions.dimension) - stated.sum(axis=0)
    assert (abs(errors) <= 3.5 * np.sqrt((stated * (1 - stated)).sum(axis=0))).all()


def test_a_bound_needs_a_range_and_grows_as_a_square_root():
    actions = SMALL["dag"]()
    assert rl.BanditAuto(actions, 1000).bound is None
    small, large = (rl.BanditAuto(actions, n, loss_range=(0, 1)).bound for n in (10**6, 10**8))
    assert large / small == pytest.approx(10, rel=0.01)


def test_it_keeps_to_the_available_items_and_learns_from_them():
    learner, losses = rl.BanditAuto(rl.Subsets(5, 2), seed=0), np.array([0, 5, 1, 6, 2])
    for _ in range(200):
        decision = learner.choose(available=[1, 2, 3, 4])
        learner.update(losses[decision.action].sum(), decision)
        assert 0 not in decision.action
    assert sorted(decision.action) == [2, 4]


def test_a_failing_routine_leaves_it_as_it_was():
    learner = rl.BanditAuto(rl.OracleSet(3, lambda losses: [].pop(), size=2), seed=0)
    before = learner.snapshot()
    with pytest.raises(IndexError):
        learner.choose()
    np.testing.assert_equal(learner.snapshot(), before)
