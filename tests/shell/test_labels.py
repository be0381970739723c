"""Labelled rows are matched by label, in every method."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest

import regretless as rl

NAMES, ROW = ["a", "b", "c"], [0.1, 0.5, 0.9]
FRAME = pd.DataFrame({"c": [0.9], "a": [0.1], "b": [0.5]})
FORMS = {
    "dict": FRAME.iloc[0].to_dict(),
    "series": FRAME.iloc[0],
    "tuple": next(FRAME.itertuples(index=False)),
    "tuple with index": next(FRAME.itertuples()),
    "record": FRAME.to_records(index=False)[0],
    "pandas row": FRAME,
    "polars row": pl.DataFrame(FRAME.to_dict("list")),
}
each_form = pytest.mark.parametrize("row", FORMS.values(), ids=FORMS)


def after(choices, *rows):
    learner = rl.Hedge(choices, rate=1.0)
    for row in rows:
        learner.update(row)
    return learner.weights().tolist()


@each_form
def test_a_row_in_another_order(row):
    assert after(NAMES, row) == after(NAMES, ROW)
    assert rl.Subsets(NAMES, 2).best(row).tolist() in ([0, 1], [1, 0])
    assert rl.replay(rl.Hedge(NAMES, rate=1.0), [row]).weights.tolist() == after(NAMES, ROW)
    prior = {"a": 6, "b": 3, "c": 1}
    forecasts = [rl.Combiner(NAMES, "boa", prior=prior).predict(given) for given in (row, ROW)]
    assert forecasts[0] == forecasts[1]


@each_form
def test_names_may_come_with_the_first_row(row):
    first = pd.Series(ROW, NAMES)
    assert after(3, first, row) == after(3, ROW, ROW)
    learner = rl.Hedge(3, rate=1.0)
    for rows in ([first], [row]):
        learner.update_many(rows, learner.choose_many(1))
    assert learner.weights().tolist() == after(3, ROW, ROW)


def test_a_refused_row_gives_no_names():
    learner = rl.Hedge(2, horizon=5)
    with pytest.raises(rl.InputError):
        learner.update({"a": 7, "b": 0})
    assert learner.names is None


def test_names_that_itertuples_drops_are_not_guessed():
    row = next(pd.DataFrame({"model b": [1.0], "model a": [0.0]}).itertuples())
    with pytest.raises(rl.InputError, match="itertuples"):
        after(["model a", "model b"], row)


def test_integers_are_names_where_the_names_are_integers():
    learner = rl.auto([1, 2, 3], feedback="bandit")
    for available in ([1], ["1"], {3: False, 1: True}, pd.Series([True, False, False])):
        assert learner.choose(available).action.tolist() == [0]
    assert learner.choose(pd.Series([True, False, False], [3, 1, 2])).action.tolist() == [2]
    with pytest.raises(rl.InputError, match="unknown name '0'"):
        learner.choose([0])
    assert after([2, 0, 1], pd.Series([0.5, 0.9, 0.1])) == after(3, ROW)
    assert after(3, pd.Series([0.9, 0.1, 0.5], [2, 0, 1])) == after(3, ROW)


def test_a_masked_value_is_missing():
    masked = np.ma.array(ROW, mask=[True, False, False])
    for call in (
        rl.Experts(3).best,
        lambda row: after(3, row),
        lambda row: rl.replay(rl.auto(3), [row]),
    ):
        with pytest.raises(rl.InputError):
            call(masked)
    combiner = rl.Combiner(3, "boa")
    assert combiner.predict(masked) == pytest.approx(0.7)
    with pytest.raises(rl.InputError):
        combiner.update(masked[0])


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("view", [lambda g: g, lambda g: g.edges, lambda g: g.edges(data=True)])
def test_two_way_roads_have_the_shortest_routes_of_networkx(seed, view):
    graph = nx.MultiGraph(nx.connected_watts_strogatz_graph(9, 4, 0.5, seed=seed))
    graph.add_edges_from([(0, 1), (2, 2), (3, "dead end")])
    minutes = np.random.default_rng(seed).random(graph.number_of_edges())
    nx.set_edge_attributes(graph, dict(zip(graph.edges, minutes, strict=True)), "minutes")
    for source, target in itertools.permutations([0, 4, 8], 2):
        roads = rl.Paths(view(graph), source, target)
        route = nx.shortest_path(graph, source, target, "minutes")
        best = roads.best(minutes)
        assert minutes[best].sum() == pytest.approx(nx.path_weight(graph, route, "minutes"))
        assert roads.describe(best).startswith(" → ".join(map(str, route)))


def test_auto_learns_two_way_roads_and_is_saved(tmp_path):
    roads = rl.Paths(nx.cycle_graph(4).edges, 2, 0)
    losses = np.tile([0.1, 0.9, 0.1, 0.9], (200, 1))
    run = rl.replay(learner := rl.auto(roads, feedback="semi", seed=0), losses)
    assert run.best_loss == pytest.approx(40) and run.regret < 30
    learner.save(tmp_path / "roads.json")
    assert rl.load(tmp_path / "roads.json").actions.best(losses[0]).tolist() == [2, 0]


ROADS = {("a", "b"): 0.1, ("b", "c"): 0.2, ("a", "c"): 0.9, ("c", "d"): 0.4}
GRAPHS = {
    "routes": lambda: rl.Paths(list(ROADS), "a", "d"),
    "named routes": lambda: rl.Paths(list(ROADS), "a", "d", names=[*"wxyz"]),
    "trees": lambda: rl.SpanningTrees(list(ROADS)),
}
BY_PAIRS = {
    "dict": lambda learner, row, decision: learner.update(row, decision),
    "series": lambda learner, row, decision: learner.update(pd.Series(row), decision),
    "frame": lambda learner, row, decision: learner.update(pd.DataFrame([row]), decision),
    "dicts": lambda learner, row, decision: learner.update_many([row], [decision]),
    "frames": lambda learner, row, decision: learner.update_many(pd.DataFrame([row]), [decision]),
}


@pytest.mark.parametrize("feedback", ["full", "semi"])
@pytest.mark.parametrize("form", BY_PAIRS)
@pytest.mark.parametrize("graph", GRAPHS)
def test_losses_keyed_by_pairs_of_nodes_go_to_those_edges(graph, form, feedback):
    ordered, keyed = (rl.auto(GRAPHS[graph](), feedback, seed=1) for _ in range(2))
    for _ in range(5):
        decision = ordered.choose()
        seen = np.arange(4) if feedback == "full" else decision.action
        ordered.update(np.array([*ROADS.values()])[seen], decision)
        BY_PAIRS[form](keyed, dict(reversed(ROADS.items())), keyed.choose())
    np.testing.assert_equal(keyed.snapshot()["parts"], ordered.snapshot()["parts"])
    assert keyed.names == ordered.names


@pytest.mark.parametrize("graph", ["routes", "trees"])
def test_columns_that_are_pairs_of_nodes_go_to_those_edges(graph):
    frame = pd.DataFrame([dict(reversed(ROADS.items()))] * 3)
    runs = (rl.replay(rl.auto(GRAPHS[graph]()), rows) for rows in (frame, [[*ROADS.values()]] * 3))
    np.testing.assert_equal(*(run.weights for run in runs))


def test_a_pair_is_reversed_only_where_edges_are_two_way():
    backwards = {pair[::-1]: loss for pair, loss in ROADS.items()}
    assert rl.SpanningTrees(list(ROADS)).best(backwards).tolist() == [0, 1, 3]
    with pytest.raises(rl.InputError, match=r"no number for the edge \('a', 'b'\)"):
        rl.auto(GRAPHS["routes"]()).update(backwards)
