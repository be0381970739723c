"""`auto` with live traffic: servers, A/B tests, wild losses, commutes and fleets."""

import csv
import heapq
import runpy
import time

import numpy as np
import polars as pl

import regretless as rl
from benchmarks.harness import SHARED, Bench

LATENCIES = np.array([50.0, 65, 80, 100, 150])
RATES = np.array([0.01, 0.02, 0.03, 0.04, 0.05])
COMMUTES = [("716949", "764853"), ("717489", "767750"), ("769372", "767573"), ("717578", "717459")]


def servers(seed, means=LATENCIES, outage=(100_000, 120_000), rounds=180_000, **options):
    """The mean latency above the best's, before and after the best server times out."""
    rng, learner = np.random.default_rng(seed), rl.auto(len(means), "bandit", seed=seed, **options)
    noise = np.where(rng.random(rounds) < 0.002, np.inf, rng.lognormal(-0.125, 0.5, rounds))
    flying, chosen, best, listed = [], [], means.argmin(), means.tolist()
    for now, factor in enumerate(noise.tolist()):
        while flying and flying[0][0] <= now:
            learner.update(*heapq.heappop(flying)[1:])
        decision = learner.choose()
        chosen.append(server := decision.action.item())
        down = outage[0] <= now < outage[1] and server == best
        latency = 1000.0 if down else min(listed[server] * factor, 1000.0)
        heapq.heappush(flying, (now + latency, latency, decision.id))
    excess = means[chosen] - means[best]
    return excess[: outage[0]].mean(), excess[outage[1] :].mean()


def daily(seed, conversions_first, rates=RATES, **options):
    rng, lost = np.random.default_rng(seed), 0.0
    learner = rl.auto(len(rates), "bandit", gains=True, seed=seed, **options)
    for _ in range(20):
        batch = learner.choose_many(2000)
        chances = rates[batch.actions[:, 0]]
        converted, lost = rng.random(2000) < chances, lost + (rates.max() - chances).sum()
        if conversions_first:
            learner.update_many(np.ones(converted.sum()), batch.ids[converted])
            learner.expire(outcome=0)
        else:
            learner.update_many(converted, batch)
    return lost


def stream(seed, rates=RATES, **options):
    rng, waiting, lost, listed = np.random.default_rng(seed), [], 0.0, rates.tolist()
    learner = rl.auto(len(rates), "bandit", gains=True, seed=seed, **options)
    visits = zip(rng.random(40_000).tolist(), rng.exponential(2000 / 24, 40_000), strict=True)
    for now, (luck, delay) in enumerate(visits):
        while waiting and waiting[0][0] <= now:
            learner.update(*heapq.heappop(waiting)[1:])
        decision = learner.choose()
        lost += max(listed) - (rate := listed[decision.action.item()])
        converted = luck < rate
        heapq.heappush(
            waiting, (now + (delay if converted else 2000), 1.0 * converted, decision.id)
        )
    return lost


def spike(seed, size=None, at=50):
    means = np.array([50.0, 80, 120])
    table = np.random.default_rng(seed).normal(means, 10, (20_000, 3))
    table[at] = size or table[at]
    run = rl.replay(rl.auto(3, "bandit", seed=seed), table, history=True)
    return (means[run.record.actions[at + 1 :, 0]] - 50).sum()


def network(name):
    with open(SHARED / "data" / name / "edges.csv") as file:
        return [tuple(row[1:3]) for row in csv.reader(file)][1:]


def minutes(edges):
    table = pl.read_parquet(SHARED / "data/metr_la/minutes.parquet")
    return table.to_numpy()[:, -len(edges) :].astype(float)


def commute(edges, table, ends, seed):
    run = rl.replay(rl.auto(rl.Paths(edges, *ends), "semi", seed=seed), table)
    return 100 * run.regret / run.best_loss


def trips_of(edges, table, seed):
    """Each round's pair of nodes, and the total cost of each pair's best fixed route."""
    rng, nodes = np.random.default_rng(seed), rl.Paths(edges).nodes
    pairs = [rl.Paths(edges, *rng.choice(nodes, 2, replace=False).tolist()) for _ in range(100)]
    picks = rng.integers(100, size=len(table))
    totals = [table[picks == n].sum(axis=0) for n in range(100)]
    least = sum(total[pair.best(total)].sum() for pair, total in zip(pairs, totals, strict=True))
    return [pairs[n] for n in picks], least


def fleet(edges, table, trips, seed, **options):
    learner, paid = rl.auto(rl.Paths(edges), "semi", seed=seed, **options), 0.0
    for trip, row in zip(trips, table, strict=True):
        decision = learner.choose(source=trip.source, target=trip.target)
        learner.update(seen := row[decision.action], decision)
        paid += seen.sum()
    return paid


def on_roads(bench):
    baseline = runpy.run_path(str(SHARED / "peers/baselines.py"))["thompson_routes"]
    edges, seeds = network("metr_la"), range(bench.seed, bench.seed + 5)
    table = minutes(edges)
    figure = np.mean([commute(edges, table, ends, s) for ends in COMMUTES for s in seeds[:3]])
    bench.record("metr_la commutes, above the best fixed route", figure, "%", at_most=-2.5)
    excess = []
    for seed in seeds:
        trips, least = trips_of(edges, table, seed)
        theirs = baseline(lambda t, costs, trips=trips: trips[t].best(costs), table, seed=seed)
        ours = [fleet(edges, table, trips, seed, prior=p) for p in (None, table.min(axis=0))]
        excess.append(100 * (np.array([*ours, theirs]) / least - 1))
    ours, informed, theirs = np.mean(excess, axis=0)
    detail = f"{ours:.2f}% against {theirs:.2f}%; {informed:.2f}% from free-flow times"
    what = "metr_la fleet, excess over a shared Thompson sampler's"
    bench.record(what, ours / theirs, "x", at_most=0.8, detail=detail)
    streets = rl.Paths(network("la_streets"), "1221", "1256")
    table = np.genfromtxt(SHARED / "data/la_streets/seconds.csv", delimiter=",")[1:, 1:]
    for feedback, target in ("semi", 10), ("bandit", 30):
        regrets = [rl.replay(rl.auto(streets, feedback, seed=s), table).regret for s in seeds]
        what = f"la_streets, {feedback}: regret a round"
        bench.record(what, np.mean(regrets) / len(table), "s", at_most=target)


def cpu_seconds(*steps, calls):
    """The least CPU time of a call of each step, taken in turns so that load hits them alike."""
    times = np.empty((7, len(steps)))
    for repeat, place in np.ndindex(times.shape):
        step, began = steps[place], time.process_time()
        for t in range(calls[place]):
            step(t)
        times[repeat, place] = (time.process_time() - began) / calls[place]
    return times[1:].min(axis=0)


def on_arms(bench):
    seeds = range(bench.seed, bench.seed + (5 if bench.quick else 30))
    before, after = np.median([servers(seed) for seed in seeds[:5]], axis=0)
    bench.record("servers, before the outage", before, "ms", at_most=0.4)
    bench.record("servers, after the outage", after, "ms", at_most=0.9)
    for what, first in ("in order", False), ("conversions first", True):
        # About one run in 100 settles on the second best, so a mean of 30 varies by a tenth.
        lost = [daily(bench.seed + n, first) for n in range(10 * len(seeds))]
        detail = f"{len(lost)} seeds; {np.mean(lost[:30]):.1f} on the first 30"
        bench.record(f"conversions lost, daily, {what}", np.mean(lost), at_most=70, detail=detail)
    lost = [stream(bench.seed + n) for n in range(10 * len(seeds))]
    detail = f"{len(lost)} seeds; {np.mean(lost[:30]):.1f} on the first 30"
    bench.record("conversions lost, stream", np.mean(lost), at_most=80, detail=detail)
    usual = np.mean([spike(seed) for seed in seeds])
    for size in 3e4, 1e12:
        ratio = np.mean([spike(seed, size) for seed in seeds]) / usual
        detail = f"{usual:,.0f} without"
        bench.record(f"regret after a spike of {size:g}", ratio, "x", at_most=2, detail=detail)


def run(bench: Bench) -> None:
    on_arms(bench)
    if SHARED.is_dir():
        on_roads(bench)
