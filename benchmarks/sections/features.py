"""Decisions with features, against Vowpal Wabbit, and the intervals of `evaluate`."""

import itertools

import numpy as np
import polars as pl

import regretless as rl
from benchmarks import peers
from benchmarks.harness import SHARED, Bench, seconds
from benchmarks.sections.live import COMMUTES, cpu_seconds, minutes, network

#: Vowpal Wabbit 9.11's mean loss on each set, with the best of 8 settings for that set.
TUNED = {"letter": 0.666, "mushroom": 0.007, "optdigits": 0.152, "satimage": 0.2, "segment": 0.246}


def decisions(learner, contexts, losses):
    rows = losses.tolist()

    def step(t):
        decision = learner.choose(context=contexts[t % len(rows)])
        learner.update(rows[t % len(rows)][decision.action.item()], decision)

    return step


def speed(bench):
    for arms, features, used in (
        (2, 10, 10),
        (10, 10, 10),
        (2, 100, 100),
        (10, 100, 100),
        (26, 100, 100),
        (10, 100, 20),
        (2, 1000, 20),
        (10, 1000, 20),
    ):
        contexts = bench.rng.normal(size=(2000, features))
        contexts *= bench.rng.random(contexts.shape) < used / features
        best = (contexts @ bench.rng.normal(size=(features, arms))).argmax(axis=1)
        losses = 1.0 - np.eye(arms)[best]
        dicts = [{f"f{j}": x for j, x in enumerate(row) if x} for row in contexts.tolist()]
        steps = [
            decisions(rl.auto(arms, "bandit", features=features), form, losses)
            for form in (list(contexts), dicts)
        ]
        steps.append(peers.vowpal_wabbit_with_features(contexts, losses))
        ours, named, theirs = cpu_seconds(*steps, calls=[2000, 2000, 300]) * 1e6
        what = f"a decision and its update, {arms} arms, {used} of {features:,} features"
        detail = f"{ours:.1f} µs ({named:.1f} from a dict) against Vowpal Wabbit's {theirs:.0f} µs"
        bench.record(what, theirs / ours, "x", at_least=3 if features <= 100 else 1, detail=detail)


def classes(bench):
    found = []
    for name, tuned in TUNED.items():
        table = pl.read_parquet(SHARED / f"data/features/{name}.parquet")[:10_000]
        labels, contexts = table["label"].to_numpy(), table.drop("label").to_numpy()
        losses = 1.0 - np.eye(labels.max() + 1)[labels]
        options = {"feedback": "bandit", "features": contexts.shape[1]}
        learners = (rl.auto(losses.shape[1], seed=bench.seed + n, **options) for n in range(5))
        paid = [rl.replay(each, losses, context=contexts).loss / len(table) for each in learners]
        found.append(np.mean(paid))
        bench.record(
            f"{name}: mean loss", found[-1], at_most=tuned, detail=f"worst {max(paid):.4f}"
        )
    bench.record("the five sets: mean loss", np.mean(found), at_most=0.175)


def commutes(bench):
    edges, seeds = network("metr_la"), range(bench.seed, bench.seed + (3 if bench.quick else 10))
    table, times = minutes(edges), pl.read_parquet(SHARED / "data/metr_la/minutes.parquet")["time"]
    hours = times.dt.hour().to_numpy() + 24 * (times.dt.weekday() > 5).to_numpy()

    def excess(make_context):
        runs = []
        for ends, seed in itertools.product(COMMUTES, seeds):
            context = make_context()
            features = None if context is None else context.shape[1]
            learner = rl.auto(rl.Paths(edges, *ends), "semi", seed=seed, features=features)
            runs.append(rl.replay(learner, table, context=context))
        return np.mean([100 * run.regret / run.best_loss for run in runs])

    without = excess(lambda: None)
    for what, context in (
        ("48 indicators", np.eye(48)[hours]),
        ("a category", hours.astype(str)[:, None]),
    ):
        figure, what = excess(lambda context=context: context), f"metr_la, the hour as {what}"
        detail = f"above the best fixed route; {without:.2f}% with no context"
        bench.record(what, figure, "%", at_most=-5.5, detail=detail)
    noise = excess(lambda: np.eye(48)[bench.rng.integers(48, size=len(table))])
    bench.record("metr_la, the cost of a context of noise", noise - without, "points", at_most=0.5)


def world(rng, rows, skewed):
    """Contexts, the mean losses of five arms, and losses that are 0 or 1 or else long-tailed."""
    contexts = rng.normal(size=(rows, 3))
    means = 1 / (1 + np.exp(np.linspace(-1, 1, 5) + contexts @ np.sin(np.arange(15).reshape(3, 5))))
    noisy = means * rng.lognormal(-0.32, 0.8, means.shape)
    return contexts, means, noisy if skewed else 1.0 * (rng.random(means.shape) < means)


def drawn(rng, contexts, losses, chances):
    actions = (chances.cumsum(axis=1) < rng.random((len(chances), 1))).sum(axis=1).clip(max=4)
    rows = np.arange(len(actions))
    log = {"action": actions, "loss": losses[rows, actions], "probability": chances[rows, actions]}
    return pl.DataFrame(log | dict(zip("xyz", contexts.T, strict=True)))


def logs(rng, kind, skewed):
    contexts, means, losses = world(rng, 2000, skewed)
    if kind == "the default's":
        learner = rl.auto(5, "bandit", features=3, seed=int(rng.integers(2**31)))
        run = rl.replay(learner, losses, context=contexts, history=True)
        return drawn(rng, contexts, losses, np.eye(5)[run.record.actions[:, 0]]).with_columns(
            probability=run.history[np.arange(2000), run.record.actions[:, 0]]
        ), means
    share = 1.0 if kind == "uniform" else 0.01
    return drawn(rng, contexts, losses, share / 5 + (1 - share) * np.eye(5)[means.argmin(1)]), means


def intervals(bench):
    runs = 100 if bench.quick else 400
    for kind, skewed in itertools.product(("uniform", "1% exploring", "the default's"), (0, 1)):
        covered, widths = np.zeros((3, 2)), []
        for _ in range(runs):
            log, means = logs(bench.rng, kind, skewed)
            best = np.eye(5)[means.argmin(axis=1)]
            for n, policy in enumerate((np.eye(5)[0], np.full(5, 0.2), best)):
                truth = (policy * means).sum(axis=1).mean()
                found = [
                    rl.evaluate(log, policy),
                    rl.evaluate(log, policy, "dr", features=[*"xyz"]),
                ]
                covered[n] += [each.lower <= truth <= each.upper for each in found]
                weights = np.broadcast_to(policy, means.shape)[np.arange(2000), log["action"]]
                weights = weights / log["probability"].to_numpy()
                errors = weights * (log["loss"].to_numpy() - found[0].value)
                widths.append(
                    (found[0].upper - found[0].lower) / (3.92 * errors.std() / 2000**0.5 + 1e-300)
                )
        what = f"{kind} logs of {'long-tailed' if skewed else '0/1'} losses"
        detail = f"the worst of 3 policies and 2 methods is {100 * covered.min() / runs:.0f}%"
        bench.record(
            f"{what}: coverage", 100 * covered.mean() / runs, "%", at_least=93, detail=detail
        )
        if kind == "uniform":
            bench.record(f"{what}: width over the normal one's", np.mean(widths), "x", at_most=2)


def large_logs(bench):
    contexts, _, losses = world(bench.rng, 1_000_000, skewed=False)
    log = drawn(bench.rng, contexts, losses, np.full((len(losses), 5), 0.2))
    for what, work in {
        "evaluate": lambda: rl.evaluate(log, 0),
        "evaluate, doubly robust": lambda: rl.evaluate(log, 0, "dr", features=[*"xyz"]),
        "learn_from": lambda: rl.auto(5, "bandit", features=3).learn_from(log),
    }.items():
        bench.record(f"{what}: a million rows", seconds(work, 2), "s")


def run(bench: Bench) -> None:
    speed(bench)
    if SHARED.is_dir():
        classes(bench)
        commutes(bench)
    intervals(bench)
    large_logs(bench)
