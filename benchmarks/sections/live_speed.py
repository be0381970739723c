"""The speed of `auto` with live traffic, as a service calls it."""

import functools
import itertools

import numpy as np

import regretless as rl
from benchmarks import peers
from benchmarks.harness import Bench
from benchmarks.sections.live import cpu_seconds

CALLS = 3000
RANGES = {"auto": None, "auto with a range": (0, 1)}


def record_ratio(bench, what, ours, theirs, at_least=None):
    detail = f"{ours * 1e6:.3g} µs against {theirs * 1e6:.3g} µs"
    bench.record(what, theirs / ours, "x", at_least=at_least, detail=detail)


def pulls(learner, losses):
    rows = losses.tolist()

    def step(t):
        decision = learner.choose()
        learner.update(rows[t % len(rows)][decision.action.item()], decision)

    return step


def prompt(bench):
    for arms, target in (3, 1.5), (10, 2), (1000, 2):
        losses = bench.rng.random((CALLS if arms < 1000 else 200, arms))
        steps = [pulls(rl.auto(arms, "bandit", loss_range=r), losses) for r in RANGES.values()]
        steps += [peers.river_exp3(losses)]
        if arms == 1000:
            steps += [peers.vowpal_wabbit(losses)]
        times = cpu_seconds(*steps, calls=[len(losses)] * 4)
        for name, ours in zip(RANGES, times, strict=False):
            what = f"{name}: choose and update against the faster peer, {arms} arms"
            record_ratio(bench, what, ours, times[2:].min(), target)


def answered_late(choose, answer, count):
    """A step that keeps this many decisions open, and answers one of them at random."""
    waiting = [choose() for _ in range(count)]
    places = np.random.default_rng(0).integers(count, size=CALLS).tolist()

    def step(t):
        answer(t, waiting[places[t]])
        waiting[places[t]] = choose()

    return step


def late(bench):
    from river import bandit

    def ours(rows, loss_range):
        learner = rl.auto(len(rows[0]), "bandit", loss_range=loss_range)
        return learner.choose, lambda t, d: learner.update(rows[t][d.action.item()], d)

    def theirs(rows):
        policy, arms = bandit.Exp3(gamma=0.01, seed=0), list(range(len(rows[0])))
        return functools.partial(policy.pull, arms), lambda t, a: policy.update(a, rows[t][a])

    for arms, count in itertools.product((3, 10), (10, 100)):
        rows = bench.rng.random((CALLS, arms)).tolist()
        calls = [ours(rows, r) for r in RANGES.values()] + [theirs(rows)]
        steps = [answered_late(*pair, count) for pair in calls]
        *both, river = cpu_seconds(*steps, calls=[CALLS] * 3)
        for name, seconds in zip(RANGES, both, strict=True):
            what = f"{name}: choose and update against River's Exp3, {arms} arms, {count} open"
            record_ratio(bench, what, seconds, river, 1.5)


def available(bench):
    """Each decision is offered another 10 of the 20 arms. River is given their names."""
    from river import bandit

    names, rows = np.array([f"arm {n}" for n in range(20)]), bench.rng.random((CALLS, 20)).tolist()
    masks = [bench.rng.permutation(20) < 10 for _ in rows]
    named = [names[mask].tolist() for mask in masks]
    by_name = [dict(zip(names.tolist(), row, strict=True)) for row in rows]
    policy = bandit.Exp3(gamma=0.01, seed=0)

    def theirs(t):
        arm = policy.pull(named[t])
        policy.update(arm, by_name[t][arm])

    def ours(offers, loss_range):
        learner = rl.auto(names.tolist(), "bandit", loss_range=loss_range)

        def step(t):
            decision = learner.choose(available=offers[t])
            learner.update(rows[t][decision.action.item()], decision)

        return step

    for form, offers in ("names", named), ("a mask", masks):
        steps = [ours(offers, r) for r in RANGES.values()]
        *both, river = cpu_seconds(*steps, theirs, calls=[CALLS] * 3)
        for name, seconds in zip(RANGES, both, strict=True):
            what = f"{name}: 10 of 20 arms available, as {form}, against River's Exp3"
            record_ratio(bench, what, seconds, river, 1.2)


def batches(learner, losses):
    def step(t):
        batch = learner.choose_many(len(losses))
        learner.update_many(losses[np.arange(len(losses)), batch.actions[:, 0]], batch)

    return step


def in_batches(bench):
    for size, target in (10, None), (100, None), (10_000, 15):
        losses = bench.rng.random((size, 10))
        steps = [batches(rl.auto(10, "bandit", loss_range=r), losses) for r in RANGES.values()]
        calls = [max(3, CALLS // size)] * 2 + [CALLS]
        *both, river = cpu_seconds(*steps, peers.river_exp3(losses), calls=calls)
        for name, seconds in zip(RANGES, both, strict=True):
            what = f"{name}: a decision in batches of {size:,} against River's Exp3, 10 arms"
            record_ratio(bench, what, seconds / size, river, target)


def other_calls(bench):
    """Calls from the guides that no peer has."""
    losses = bench.rng.random(CALLS).tolist()
    arms, holding = (rl.auto([f"arm {n}" for n in range(10)], "bandit") for _ in range(2))
    ids = holding.choose_many(20_000).ids
    holding.update_many(np.ones(10_000), ids[1::2])
    nodes = [*itertools.product(range(16), repeat=2)]
    edges = [(a, b) for a in nodes for b in ((a[0] + 1, a[1]), (a[0], a[1] + 1)) if max(b) < 16]
    fleet, is_open = rl.auto(rl.Paths(edges), "semi"), np.arange(len(edges)) > 0
    minutes, path = dict(zip(edges, losses, strict=False)), bench.folder / "holding.json"

    def timing_out(t):
        arms.choose()
        arms.expire(keep=1000, outcome=losses[t])

    def trip(t):
        fleet.update(minutes, fleet.choose(is_open, source=(0, 0), target=(15, 14)))

    steps = {
        "choose, and expire the oldest of 1,000 with an outcome": (timing_out, CALLS),
        "a trip on 480 edges, one of them closed, answered by a dict": (trip, 200),
        "save with 10,000 decisions open and 10,000 answers held": (
            lambda t: holding.save(path),
            1,
        ),
        "load that file": (lambda t: rl.load(path), 1),
    }
    for what, (step, calls) in steps.items():
        bench.record(what, cpu_seconds(step, calls=[calls])[0] * 1e6, "µs")


def run(bench: Bench) -> None:
    prompt(bench)
    late(bench)
    available(bench)
    in_batches(bench)
    other_calls(bench)
