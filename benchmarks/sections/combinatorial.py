"""Mirror descent and `auto` on action sets, against CVXPY, NetworkX, River and Vowpal Wabbit."""

# ruff: noqa: B023 (each lambda is called before its loop goes on)
import csv
import inspect
import itertools
import math

import cvxpy as cp
import networkx as nx
import numpy as np

import regretless as rl
from benchmarks import peers
from benchmarks.harness import SHARED, Bench, command, per_round, process, seconds

LARGE = {
    "a grid of 10,224 edges": "grid(72)",
    "a two-way grid of 10,200 edges": "grid(51, True)",
    "a random graph of 10,000 edges": "rl.Paths(mixed, 0, 1)",
    "100 of 100,000 items": "rl.Subsets(100_000, 100)",
    "rankings of 100": "rl.Rankings(100)",
}
_THOUSAND_ROUNDS = """
import itertools, numpy as np, regretless as rl
{grid}
rng = np.random.default_rng({seed})
mixed = np.c_[np.tile(np.arange(2500), 4), np.concatenate([rng.permutation(2500) for _ in "1234"])]
learner = rl.{learner}({actions}, feedback="semi", horizon=1000, seed={seed})
means = rng.random(learner.actions.dimension)
for _ in range({rounds}):
    decision = learner.choose()
    learner.update(1.0 * (rng.random(len(decision.action)) < means[decision.action]), decision)
"""


def grid(side, two_way=False):
    cells = itertools.product(range(side), repeat=2)
    edges = [((x, y), to) for x, y in cells for to in ((x + 1, y), (x, y + 1)) if max(to) < side]
    return rl.Paths(edges + [edge[::-1] for edge in edges] * two_way, (0, 0), (side - 1, side - 1))


def rounds_of(learner, losses):
    """choose() and update(), as a service would call them."""
    rows, full = losses.tolist(), learner.feedback == "full"

    def step(t):
        decision = learner.choose()
        row = losses[t % len(losses)]
        learner.update(row if full else row[decision.action], decision)

    def pull(t):
        decision = learner.choose()
        learner.update(rows[t % len(rows)][decision.action.item()], decision)

    return pull if learner.feedback == "bandit" else step


def cvxpy_projection(hull, losses, rate):
    """The problem is compiled once, and only its parameter changes."""
    flow, duals = cp.Variable(len(hull.free)), cp.Parameter(len(hull.free))
    objective = cp.Minimize(cp.sum(-cp.entr(flow) - flow) - duals @ flow)
    problem = cp.Problem(objective, [hull.matrix @ flow == hull.totals])

    def step(t):
        duals.value = -rate * losses[t % len(losses)]
        problem.solve(cp.CLARABEL)

    return step


def against_cvxpy(bench):
    for side in 7, 30:
        roads = grid(side)
        losses = bench.rng.random((200, roads.dimension))
        rate = rl.LinExp(roads, 1000).rate
        theirs = per_round(lambda: cvxpy_projection(roads.hull, losses, rate), 0.4)
        for feedback in "full", "semi":
            game = {"feedback": feedback, "rate": rl.LinExp(roads, 1000, feedback=feedback).rate}
            ours = per_round(lambda: rounds_of(rl.LinExp(roads, **game), losses))
            bench.record(
                f"LinExp round ({feedback}) against CVXPY's projection, {side} x {side} grid",
                theirs / ours,
                "x",
                at_least=100,
                detail=f"{ours * 1e6:.1f} µs against {theirs * 1e3:.1f} ms",
            )


def against_bandit_peers(bench):
    for arms, target in (3, 2), (1000, 20):
        losses = bench.rng.random((200, arms))
        river = per_round(lambda: peers.river_exp3(losses))
        theirs = river if arms == 3 else min(river, per_round(lambda: peers.vowpal_wabbit(losses)))
        for name in "Exp3", "TsallisINF", "auto":
            ours = per_round(lambda: rounds_of(getattr(rl, name)(arms, feedback="bandit"), losses))
            bench.record(
                f"{name} round against {'River' if arms == 3 else 'the faster peer'}, {arms} arms",
                theirs / ours,
                "x",
                at_least=target if name == "Exp3" else None,
                detail=f"{ours * 1e6:.2f} µs against {theirs * 1e6:.1f} µs",
            )
    means = np.r_[0.4, [0.5] * 9]
    regrets = []
    for seed in range(20):
        table = 1.0 * (bench.rng.random((10_000, 10)) < means)
        history = rl.replay(rl.auto(10, "bandit", seed=seed), table, history=True).history
        regrets.append((history @ (means - 0.4)).sum())
    bench.record("auto's pseudo-regret, 10 Bernoulli arms", np.mean(regrets), at_most=306)


def against_networkx(bench):
    roads = grid(50, True)
    trees = rl.SpanningTrees(roads.edges[: roads.dimension // 2])
    searches = (
        (roads, nx.DiGraph, lambda g: nx.shortest_path(g, roads.source, roads.target, "weight")),
        (trees, nx.Graph, lambda g: list(nx.minimum_spanning_edges(g))),
    )
    for actions, kind, search in searches:
        losses, graph = bench.rng.random(actions.dimension), kind()
        graph.add_weighted_edges_from((*e, c) for e, c in zip(actions.edges, losses, strict=True))
        ratio = seconds(lambda: search(graph)) / seconds(lambda: actions.best(losses))
        what = f"best {actions.noun} against NetworkX, {actions.dimension:,} edges"
        bench.record(what, ratio, "x", at_least=1)


def replays(bench):
    sizes = {
        "paths": (grid(10), grid(31)),
        "subsets": (rl.Subsets(1000, 10), rl.Subsets(10_000, 10)),
        "rankings": (rl.Rankings(10), rl.Rankings(32)),
        "trees": (rl.SpanningTrees(grid(3).edges), rl.SpanningTrees(grid(8).edges)),
    }
    for (kind, pair), name in itertools.product(sizes.items(), ["LinPoly", "auto"]):
        times = []
        for actions in pair:
            table = bench.rng.random((300, actions.dimension))
            learner = getattr(rl, name)(actions, feedback="semi")
            times.append(seconds(lambda: rl.replay(learner, table)) / len(table))
        growth = f"{times[1] / times[0]:.0f}x at {pair[1].dimension:,} coordinates"
        what = f"{name} replay, semi-bandit, {kind}, {pair[0].dimension:,} coordinates"
        bench.record(what, times[0] * 1e6, "µs a round", detail=growth)


def large_sets(bench):
    for (what, actions), learner in itertools.product(LARGE.items(), ["LinExp", "auto"]):
        parts = {"grid": inspect.getsource(grid), "learner": learner, "actions": actions}
        for rounds in 1, 1000:  # the first run compiles
            code = _THOUSAND_ROUNDS.format(**parts, seed=bench.seed, rounds=rounds)
            spent, peak = process(["-c", code])
        bench.record(f"{learner}, 1,000 semi-bandit rounds, {what}", spent, "s", at_most=60)
        bench.record(f"{learner}, peak memory, {what}", peak, "MB", at_most=1000)


def real_data(bench):
    def table(name):
        return np.genfromtxt(SHARED / "data" / name, delimiter=",", skip_header=1)[:, 1:]

    def roads(name, *ends):
        with open(SHARED / "data" / name / "edges.csv") as file:
            return rl.Paths([row[1:] for row in csv.reader(file)][1:], *ends)

    england, minutes = roads("england_roads", "62", "26"), table("england_roads/minutes.csv")
    graph = nx.DiGraph(
        [(*edge, {"mean": m}) for edge, m in zip(england.edges, minutes.mean(axis=0), strict=True)]
    )
    routes = [
        nx.path_weight(graph, path, "mean") for path in nx.all_simple_paths(graph, "62", "26")
    ]
    latencies = table("seattle_latency/rtt.csv")
    hosts = np.sort(latencies.mean(axis=0))
    games = {
        "la_streets": (roads("la_streets", "1221", "1256"), table("la_streets/seconds.csv"), 3, 30),
        "england_roads": (england, minutes, *[np.mean(routes) - min(routes)] * 2),
        "seattle_latency": (
            rl.Subsets(98, 5),
            latencies,
            *[5 * hosts.mean() - hosts[:5].sum()] * 2,
        ),
    }
    for name, (actions, losses, *targets) in games.items():
        for feedback, target in zip(["full", "semi"], targets, strict=True):
            runs = [rl.replay(rl.auto(actions, feedback, seed=seed), losses) for seed in range(10)]
            regret = math.fsum(run.regret for run in runs) / len(runs) / len(losses)
            bench.record(f"auto's regret a round, {name}, {feedback}", regret, at_most=target)
    folder = SHARED / "data" / "la_streets"
    line = ["replay", folder / "seconds.csv", "--graph", folder / "edges.csv", "--from", 1221]
    spent, peak = min(command(*line, "--to", 1256, "--feedback", "semi") for _ in range(2))
    bench.record("regretless replay --graph, la_streets", spent, "s", detail=f"{peak:.0f} MB")


def run(bench: Bench) -> None:
    against_cvxpy(bench)
    against_bandit_peers(bench)
    against_networkx(bench)
    if not bench.quick:
        replays(bench)
        large_sets(bench)
    if SHARED.is_dir():
        real_data(bench)
