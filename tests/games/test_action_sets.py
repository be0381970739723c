import copy
import math

import networkx as nx
import numpy as np
import pytest
from small_sets import SMALL, every_action, grid, random_paths

import regretless as rl
from regretless.games.actions.action_set import ActionSet
from regretless.games.round import blank_round
from regretless.policies.combinatorial.perturbed import play_vector


def as_rows(actions, drawn):
    return np.array([np.bincount(action, minlength=actions.dimension) for action in drawn])


@pytest.mark.parametrize("kind", SMALL)
def test_best_action_is_the_best_of_all(kind):
    actions, rng = SMALL[kind](), np.random.default_rng(0)
    rows = every_action(actions)
    assert actions.log_count >= math.log(len(rows)) - 1e-12
    assert actions.max_size >= rows.sum(axis=1).max()
    assert actions.equal_sizes == (np.ptp(rows.sum(axis=1)) == 0)
    for _ in range(50):
        losses = np.maximum(rng.integers(-3, 6, actions.dimension), actions.least_loss) * 1.0
        for best in actions.best(losses), ActionSet._best(actions, losses):
            assert losses[best].sum() == (rows @ losses).min()
            assert (as_rows(actions, [best]) == rows).all(axis=1).any()


@pytest.mark.parametrize("kind", SMALL)
def test_draws_are_actions_with_the_stated_means(kind):
    actions = SMALL[kind]()
    rows = every_action(actions)
    weights = np.random.default_rng(1).dirichlet(np.full(len(rows), 0.3)) @ rows
    drawn = as_rows(actions, actions.draw(weights, 30_000, seed=0))
    assert set(map(tuple, drawn)) <= set(map(tuple, rows))
    excess = drawn.mean(axis=0) - weights
    assert (np.abs(excess) if actions.exact_means else excess).max() < 0.01


@pytest.mark.parametrize("acyclic", [True, False])
def test_random_graphs_keep_every_simple_path(acyclic):
    rng = np.random.default_rng(2)
    for _ in range(60):
        roads = random_paths(rng, 7, rng.integers(6, 20), acyclic)
        rows, hull, losses = every_action(roads), roads.hull, rng.random(roads.dimension)
        assert not rows[:, ~roads.useful].any()
        assert losses[roads.best(losses)].sum() == pytest.approx((rows @ losses).min())
        assert max(map(hull.violation, [*rows, hull.embed(hull.interior)])) < 1e-12
        assert np.linalg.matrix_rank(hull.matrix.toarray()) == len(hull.totals)
        assert hull.matrix @ hull.interior == pytest.approx(hull.totals)
        if roads.acyclic:
            assert roads.log_count == pytest.approx(math.log(len(rows)))
            assert hull.free.tolist() == np.flatnonzero(np.ptp(rows, axis=0)).tolist()


def test_subsets_with_certain_and_impossible_items():
    actions = rl.Subsets(4, 2)
    drawn = as_rows(actions, actions.draw([1, 0.6, 0.4, 0], 100_000, seed=0))
    assert (drawn.sum(axis=1) == 2).all() and drawn[:, 0].all() and not drawn[:, 3].any()
    assert drawn.mean(axis=0) == pytest.approx([1, 0.6, 0.4, 0], abs=0.01)


def test_birkhoff_survives_rounding():
    matrix = np.array([[0.1 + 1e-13, 0.2, 0.7], [0.7, 0.1, 0.2], [0.2, 0.7, 0.1]])
    rankings = rl.Rankings(3)
    orders = rankings.draw(matrix.ravel(), 20_000, seed=0)
    assert all(sorted(order % 3) == [0, 1, 2] for order in orders)
    assert as_rows(rankings, orders).mean(axis=0) == pytest.approx(matrix.ravel(), abs=0.015)


def test_parallel_edges_are_two_routes():
    roads = rl.Paths([("s", "t"), ("s", "t")], "s", "t", names=["fast", "slow"])
    assert roads.log_count == pytest.approx(math.log(2))
    assert roads.describe(roads.best([3, 8])) == "s → t (edge fast)"


def test_zero_cost_cycle():
    roads = rl.Paths([("s", "a"), ("a", "s"), ("a", "t"), ("s", "t")], "s", "t")
    assert roads.best([0, 0, 4, 6]).tolist() == [0, 2]
    assert roads.log_count == pytest.approx(math.log(2))


def test_two_way_bridges_and_dead_ends_are_not_cycles():
    assert rl.Paths(nx.Graph(["sa", "ab", "bt", "ax", "xy", "ya"]).to_directed(), "s", "t").acyclic


def test_networkx_multigraphs_keep_their_edge_order():
    graph = nx.MultiDiGraph([("s", "a"), ("a", "t"), ("s", "a")])
    assert rl.Paths(graph, "s", "t").edges == list(graph.edges())
    assert rl.SpanningTrees(graph.to_undirected()).dimension == 3


@pytest.mark.parametrize(
    "actions", [rl.Subsets(6, 3), grid(4), grid(4, True), rl.Product(3, grid(3))]
)
def test_restriction_avoids_what_is_closed(actions):
    weights = actions.hull.embed(actions.hull.interior)
    available = np.arange(actions.dimension) % 11 != 5
    restricted = actions.restrict(weights, available)
    assert not restricted[~available].any() and restricted.max() <= 1
    assert actions.hull.violation(restricted) < 1e-12
    with pytest.raises(rl.InputError):
        actions.check_available(available & False)


@pytest.mark.parametrize("kind", SMALL)
def test_settings_make_a_twin(kind):
    actions = SMALL[kind]()
    twin = type(actions).from_settings(copy.deepcopy(actions.settings))
    assert np.array_equal(every_action(twin), every_action(actions))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rl.Subsets(5, 6), "size must be a whole number from 1 to 5"),
        (lambda: rl.Rankings(0), "the number of items"),
        (lambda: rl.Paths([("s", "a"), ("t", "a")], "s", "t"), "no route from 's' to 't'"),
        (lambda: rl.Paths([("s", "a")], "s", "t"), "no route from 's' to 't'"),
        (lambda: rl.Paths([("s", "t", 1)], "s", "t"), "pair of nodes"),
        (lambda: rl.Paths([("s", "t")], "s", "t", names=["a", "b"]), "names must be"),
        (lambda: rl.Paths(nx.path_graph(3), 0, 2).draw([1, 1]), "two-way"),
        (lambda: grid(3, True).best(-np.ones(24)), "negative"),
        (lambda: rl.SpanningTrees([(0, 1), (2, 3)]), "nothing joins 0 to 2"),
        (lambda: rl.Listed([[0, 2]]), "0s and 1s"),
        (lambda: rl.Product(), "number of sets"),
        (lambda: rl.Subsets(3, 2).draw([0.5, 0.5, 0.5]), "mean of some random set"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(rl.InputError, match=message):
        make()


# No route is in the order of the edges' indices.
BACKWARDS = [("c", "d"), ("b", "c"), ("a", "b"), ("x", "d"), ("a", "x")]
ON = np.arange(5) < 3  # the edges of one route


@pytest.mark.parametrize(
    "make",
    [
        lambda seed: rl.FTPL(rl.Paths(BACKWARDS, "a", "d"), 9, feedback="bandit", seed=seed),
        lambda seed: rl.auto(rl.Paths(BACKWARDS, "a", "d", two_way=True), "semi", 9, (0, 1), seed),
    ],
)
def test_routes_are_in_the_order_driven(make):
    routes = {tuple(make(seed).choose().action.tolist()) for seed in range(12)}
    assert routes - {(2, 1, 0)} == {(4, 3)}


@pytest.mark.parametrize(("name", "feedback"), [("LinExp", "semi"), ("Scrible", "bandit")])
def test_a_route_beside_a_tree_is_in_the_order_driven(name, feedback):
    both = rl.Product(rl.Paths(BACKWARDS, "a", "d"), rl.SpanningTrees([(0, 1), (1, 2), (0, 2)]))
    learner = getattr(rl, name)(both, feedback=feedback, seed=0)
    routes = {tuple(i for i in learner.choose().action.tolist() if i < 5) for _ in range(30)}
    assert routes == {(2, 1, 0), (4, 3)}


def test_an_action_is_played_whole_where_a_part_of_it_is_an_action_too():
    rows = [[0], [0, 1], [2]]
    nested = rl.OracleSet(3, lambda c: min(rows, key=lambda r: c[r].sum()), negative_losses=False)
    round = blank_round(3, 3, 0)
    play_vector(np.array([1.0, 1, 0]), nested.oracle(), np.zeros(3), round)
    assert round.action[: round.size[0]].tolist() == [0, 1]


def test_a_padded_row_of_a_batch_is_described_as_its_route():
    assert rl.Paths(BACKWARDS).describe([4, 3, -1]) == "a → x → d (edges 4, 3)"


def test_a_set_of_names_has_the_same_order_in_every_process():
    assert rl.Experts(set("hgfedcba")).names == tuple("abcdefgh")


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda: rl.Paths(BACKWARDS, "a", "d").favourite([0.5]), "5 finite numbers"),
        (lambda: rl.Paths(BACKWARDS, "a", "d").describe([9]), "from 0 to 4"),
        (lambda: rl.Paths(BACKWARDS).favourite(np.ones(5)), "needs its ends"),
        (lambda: rl.Paths(BACKWARDS, "a", "d", two_way=True).restrict(np.ones(5), ON), "only auto"),
        (lambda: rl.Product(rl.Paths(BACKWARDS), 2), "fixed ends"),
        (lambda: rl.solve(actions=[[1, 0, 1], [0, 1, 0]], horizon=2), "Listed"),
    ],
)
def test_misuse_is_refused(call, complaint):
    with pytest.raises(rl.InputError, match=complaint):
        call()


def test_a_route_within_a_product_is_described_in_the_order_driven():
    both = rl.Product(rl.Paths(BACKWARDS, "a", "d"), rl.Listed(np.eye(2)))
    assert both.describe([0, 1, 2, 5]) == "a → b → c → d (edges 2, 1, 0); 0"


def test_a_listed_frame_names_its_coordinates():
    import pandas as pd

    actions = rl.Listed(pd.DataFrame({"a": [1, 0], "b": [0, 1]}))
    assert actions.best(pd.Series({"b": 0.0, "a": 1.0})).tolist() == [1]
    assert copy.deepcopy(actions).names == ("a", "b")
