"""The default for partial feedback, used as a service would use it."""

import copy
import heapq

import networkx as nx
import numpy as np
import pytest
from scipy.stats import norm
from zoo import roads

import regretless as rl

MEANS = np.array([50.0, 65, 80, 100])


def arms(count=4, seed=0, **options):
    return rl.auto(count, "bandit", seed=seed, **options)


def serve(learner, rounds, loss, delay=lambda arm, loss: 0, **query):
    """The arms chosen. `loss(t, arm)` comes after `delay(arm, loss)` rounds, or never if None."""
    waiting, chosen = [], []
    for t in range(rounds):
        while waiting and waiting[0][0] < t:
            learner.update(*heapq.heappop(waiting)[2:])
        decision = learner.choose(**query)
        chosen.append(arm := decision.action.item())
        if (wait := delay(arm, value := loss(t, arm))) is not None:
            heapq.heappush(waiting, (t + wait, t, value, decision.id))
    return np.array(chosen)


def latency(seed=0, down=range(0)):
    rng = np.random.default_rng(seed)
    return lambda t, arm: 1000.0 if arm == 0 and t in down else MEANS[arm] * rng.lognormal(0, 0.3)


@pytest.mark.parametrize("loss_range", [None, (0, 1)])
def test_the_order_of_answers_between_two_decisions_makes_no_difference(loss_range):
    def play(seed):
        learner, waiting, drawn = arms(loss_range=loss_range), [], []
        world, shuffle = np.random.default_rng(0), np.random.default_rng(seed).permutation
        for day in range(60):
            batch = learner.choose_many(30)
            drawn += batch.actions[:, 0].tolist()
            losses = world.random(30) < 0.2 + 0.2 * batch.actions[:, 0]
            delays = world.choice([0, 1, 9, 99], 30, p=[0.85, 0.1, 0.03, 0.02])
            waiting += zip(day + delays * (day % 3 > 0), 1.0 * losses, batch.ids, strict=True)
            today = [answer for answer in waiting if answer[0] == day]
            _, losses, ids = zip(*(today[n] for n in shuffle(len(today))), strict=True)
            if seed == 0:
                learner.update_many(losses, ids)
            for loss, id in zip(losses, ids, strict=True) if seed else ():
                learner.update(loss, id)
                if seed == 2:
                    learner.weights()
            learner = copy.deepcopy(learner) if seed == 3 else learner
        return drawn, learner.weights().tolist(), learner.rounds, learner.bound

    assert play(0) == play(1) == play(2) == play(3)


def test_good_news_that_comes_first_does_not_mislead():
    rates, lost = np.array([0.02, 0.04, 0.1]), []
    for seed in range(4):
        luck = np.random.default_rng(seed).random(10_000)
        chosen = serve(
            arms(3, seed, gains=True),
            10_000,
            lambda t, arm, luck=luck: float(luck[t] < rates[arm]),
            lambda arm, gain: 20 if gain else 500,
        )
        lost.append((0.1 - rates[chosen]).sum())
    assert np.mean(lost) < 70  # an even split loses 467


@pytest.mark.parametrize("share", [0.01, 0.3, 0.8])
def test_lost_feedback_does_not_stall_it(share):
    rng = np.random.default_rng(1)
    chosen = serve(arms(), 5000, latency(), lambda *_: None if rng.random() < share else 3)
    assert (chosen[2000:] == 0).mean() > 0.93


def test_weights_show_answers_that_are_held():
    learner = arms()
    batch = learner.choose_many(200)
    learner.update_many(MEANS[batch.actions[1:, 0]], batch.ids[1:])
    assert learner.weights()[0] > 0.98 and learner.rounds == 199


@pytest.mark.parametrize("answered", [0, 0.2])
def test_an_arm_that_stops_answering_loses_its_traffic_until_it_answers(answered):
    learner, rng = arms(), np.random.default_rng(2)
    serve(learner, 2000, latency())
    silent = serve(
        learner, 6000, latency(), lambda a, _: 0 if a or rng.random() < answered else None
    )
    assert (silent[3000:] == 0).mean() < 0.1 and (silent[3000:] == 1).mean() > 0.85
    assert (serve(learner, 4000, latency())[3000:] == 0).mean() > 0.95


def test_an_item_that_never_answers_is_left_out():
    learner, used = rl.auto(rl.Subsets(4, 2), "semi", seed=0), []
    for _ in range(1500):
        used.append(0 in (decision := learner.choose()).action)
        if not used[-1]:
            learner.update(MEANS[decision.action], decision)
    assert np.mean(used[500:]) < 0.05


@pytest.mark.parametrize("length", [5, 50, 5000])
@pytest.mark.parametrize("seed", range(3))
def test_it_returns_to_a_server_that_recovers(length, seed):
    down = range(3000, 3000 + length)
    chosen = serve(arms(seed=seed), down.stop + 4000, latency(seed, down), lambda _, ms: ms / 10)
    assert (chosen[-2000:] == 0).mean() > 0.95
    assert (chosen[down] == 0).sum() < 400


@pytest.mark.parametrize("features", [None, 1])
@pytest.mark.parametrize(("length", "every", "keep"), [(500, 1000, 300), (3000, 100, 100)])
def test_it_returns_after_an_outage_whose_timeouts_are_overdue(length, every, keep, features):
    shares = []
    for seed in range(6):
        learner, usual, chosen = arms(seed=seed, features=features), latency(seed), []
        for t, noise in enumerate(np.random.default_rng(seed).random(length + 5000).tolist()):
            decision = learner.choose(context=features and [noise])
            chosen.append(arm := decision.action.item())
            if arm or not 2000 <= t < 2000 + length:
                learner.update(usual(t, arm), decision)
            if t % every == 0:
                learner.expire(keep=keep, outcome=1000)
        shares.append(chosen[-1000:].count(0) / 1000)
    assert min(shares) > 0.9


@pytest.mark.parametrize("seed", range(5))
def test_a_newcomer_whose_first_calls_time_out_is_tried_again(seed):
    learner, usual, timeouts = arms(seed=seed), latency(seed), [1000.0, 1000.0]
    serve(learner, 2000, usual)
    learner.add()

    def loss(t, arm):
        return usual(t, arm) if arm < 4 else timeouts.pop() if timeouts else usual(t, 0) / 2

    assert (serve(learner, 8000, loss)[-1000:] == 4).mean() > 0.9


@pytest.mark.parametrize("at", [0, 3, 50])
@pytest.mark.parametrize("size", [3e4, 1e12, -1e12])
def test_one_wild_loss_does_little_harm(at, size):
    def regret(seed, spike):
        table = np.random.default_rng(seed).normal(MEANS, 10, (10_000, 4))
        table[at] = spike or table[at]
        actions = rl.replay(arms(seed=seed), table, history=True).record.actions
        return (MEANS[actions[at + 1 :, 0]] - 50).sum()

    assert sum(regret(seed, size) for seed in range(8)) < 2 * sum(regret(s, 0) for s in range(8))


def test_it_follows_rush_hours():
    t, rng = np.arange(6000)[:, None], np.random.default_rng(0)
    table = np.tile([10.0, 12, 14], (6000, 1))
    table[:, :1] += 12 * np.maximum(np.sin(t * np.pi / 150), 0) ** 2
    noisy = table + rng.normal(0, 0.5, table.shape)
    runs = [rl.replay(arms(3, seed), noisy) for seed in range(8)]
    regret = np.mean([run.regret for run in runs])
    assert regret < -0.4 * (runs[0].best_loss - table.min(axis=1).sum())


def test_two_arms_get_thompson_samplings_probabilities():
    learner = arms(2)
    batch = learner.choose_many(400)
    learner.update_many(np.random.default_rng(0).normal(0.1 * batch.actions[:, 0]), batch)
    weights, beliefs = learner.weights(), learner.engine.player.policy.proposer.marginals
    exact = norm.cdf(np.diff(beliefs.means)[0] / np.sqrt(beliefs.variances.sum()))
    assert 0.01 < exact < 0.99
    expected = (1 - beliefs.probe_rates.sum()) * exact + beliefs.probe_rates[0]
    assert weights[0] == pytest.approx(expected, abs=3e-4)


@pytest.mark.parametrize("loss_range", [None, (0, 1000)])
def test_the_next_best_gets_the_favourites_traffic(loss_range):
    learner = arms(loss_range=loss_range)
    serve(learner, 5000, latency())
    unavailable = serve(copy.deepcopy(learner), 1000, latency(), available=[1, 2, 3])
    learner.remove(0)
    assert min((unavailable == 1).mean(), (serve(learner, 1000, latency()) == 1).mean()) > 0.9


@pytest.mark.parametrize(
    ("actions", "feedback", "loss_range", "floor"),
    [
        (4, "bandit", (0, 1), 0.2 / 4),
        (rl.Subsets(6, 2), "semi", None, 0.2 / 3),
        (roads(cyclic=True), "semi", None, 0.2 / 7),
    ],
)
def test_explore_is_a_floor_and_the_draws_keep_to_it(actions, feedback, loss_range, floor):
    learner = rl.auto(actions, feedback, loss_range=loss_range, seed=0, explore=0.2)
    dimension = learner.actions.dimension
    rl.replay(learner, np.tile(np.linspace(0, 1, dimension), (300, 1)))
    batch = learner.choose_many(5000)
    assert batch.probabilities.min() >= floor - 1e-12
    drawn = np.bincount(batch.actions[batch.actions >= 0], minlength=dimension) / 5000
    assert drawn == pytest.approx(batch.probabilities.mean(axis=0), abs=0.02)


@pytest.mark.parametrize("options", [{}, {"explore": 0.1, "loss_range": (0, 1)}])
def test_check_learner(options):
    rl.check_learner(arms(**options), rounds=60, seeds=3)


def test_a_prior_sets_where_it_starts_and_is_overruled():
    names, truth = ["a", "b", "c"], np.array([30.0, 20, 10])
    learner = rl.auto(names, "bandit", seed=0, prior={"c": 30, "b": 20, "a": 10})
    assert learner.weights()[0] > 0.8
    assert rl.auto(names, "bandit", gains=True, prior=truth).weights()[0] > 0.8
    assert rl.replay(learner, np.tile(truth, (300, 1))).weights[2] > 0.95
    assert learner.add("d") == 3 and learner.weights()[3] > 0.04
    for options in {"prior": [1, 2]}, {"explore": 1.5}, {"feedback": "full", "explore": 0.1}:
        with pytest.raises(rl.InputError, match=r"prior|explore"):
            rl.auto(names, **{"feedback": "bandit"} | options)


def city():
    """As OSMnx makes them: large ids, parallel roads, a loop, and a road with no way back."""
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(5, 5), first_label=10**10)
    graph, rng = nx.MultiDiGraph(grid), np.random.default_rng(0)
    graph.add_edges_from([(10**10, 10**10 + 1), (10**10, 10**10), (10**10, 7)])
    nx.set_edge_attributes(graph, {edge: rng.uniform(1, 5) for edge in graph.edges}, "travel_time")
    return graph


@pytest.mark.parametrize(("feedback", "most"), [("semi", 1.01), ("bandit", 1.08)])
def test_one_learner_serves_every_trip(feedback, most, tmp_path):
    graph, rng = city(), np.random.default_rng(1)
    learner = rl.auto(rl.Paths(graph), feedback, prior="travel_time", seed=0)
    free = np.array([time for *_, time in graph.edges(data="travel_time")])
    truth = free * np.where(rng.random(len(free)) < 0.2, 4, 1)
    nx.set_edge_attributes(graph, dict(zip(graph.edges, truth, strict=True)), "truth")
    least = dict(nx.all_pairs_dijkstra_path_length(graph, weight="truth"))
    for _ in range(40):
        sources, targets = 10**10 + rng.integers(25, size=(2, 25))
        batch = learner.choose_many(25, source=sources, target=targets)
        seen = np.where(batch.actions >= 0, truth[batch.actions], 0)
        learner.save(tmp_path / "city.json")
        learner = rl.load(tmp_path / "city.json")
        learner.update_many(seen if feedback == "semi" else seen.sum(axis=1), batch)
    for route, source, target in zip(batch.names, sources, targets, strict=True):
        assert [source, *(head for _, head in route)] == [*(tail for tail, _ in route), target]
    assert seen.sum() <= most * sum(least[s][t] for s, t in zip(sources, targets, strict=True))
    assert learner.bound is None


def test_a_first_trip_follows_the_prior_and_a_bad_one_is_refused():
    graph, home, work = city(), 10**10, 10**10 + 24
    times = nx.get_edge_attributes(graph, "travel_time")
    learner = rl.auto(rl.Paths(graph), "semi", prior=dict(reversed(times.items())), seed=0)
    route = learner.choose(source=home, target=work).action
    shortest = nx.shortest_path_length(graph, home, work, "travel_time")
    assert np.array([*times.values()])[route].sum() == pytest.approx(shortest, rel=0.01)
    rest = np.setdiff1d(np.arange(len(times)), route)
    assert not np.isin(learner.choose(rest, home, work).action, route).any()
    for query, message in [
        ({}, "give a source and a target"),
        ({"source": home, "target": "moon"}, "no node 'moon'"),
        ({"source": 7, "target": home}, "no route from 7"),
        ({"source": home, "target": work, "available": [0]}, "on the open edges"),
    ]:
        with pytest.raises(rl.InputError, match=message):
            learner.choose(**query)
    assert len(learner.open_decisions) == 2
    for refused in (
        learner.weights,
        lambda: rl.LinExp(learner.actions, 9),
        lambda: arms().choose(source=1),
    ):
        with pytest.raises(rl.InputError, match=r"trip|source"):
            refused()


def test_the_bound_counts_exploring_decisions_that_were_never_answered():
    learner = arms(loss_range=(0, 1), explore=1.0)
    learner.choose_many(500)
    learner.expire()
    assert learner.bound == copy.deepcopy(learner).bound == 500


@pytest.mark.parametrize(("road", "index"), [(5, 5), (("s", "t"), 5)])
def test_a_road_without_a_name_is_closed_and_opened_again(road, index):
    learner = rl.auto(roads(cyclic=True), "semi", seed=0, prior=[9, 9, 9, 9, 9, 1, 9])
    learner.remove(road)
    assert index not in learner.choose_many(50).actions
    assert learner.add(road) == index
    assert index in learner.choose_many(50).actions
    detour = [("s", "b"), ("b", "t")]
    assert learner.choose(available=detour).names == detour
    with pytest.raises(rl.InputError, match="no edge"):
        learner.remove(("t", "s"))


def test_ids_may_come_back_in_a_column_of_floats():
    learner = arms()
    learner.update_many([1, 2, 3], learner.choose_many(3).ids.astype(float))
    assert learner.rounds == 3


def test_a_list_of_names_is_not_added_as_one_arm():
    with pytest.raises(rl.InputError, match="one name at a time"):
        arms(["a", "b"]).add(["c", "d"])
