"""The speed of `Candidates`: against River and Vowpal Wabbit, by catalogue, and its pauses."""

import functools
import time

import numpy as np

import regretless as rl
from benchmarks.harness import Bench

OFFERED = 10


def offers_from(bench, catalogue, rounds):
    """Rows of different numbers below `catalogue`."""
    steps = np.arange(OFFERED) * (catalogue // OFFERED - 1)
    return ((bench.rng.integers(catalogue, size=(rounds, 1)) + steps) % catalogue).tolist()


def microseconds(make_round, *columns, untimed=0):
    """Processor time for a round, after some `untimed` ones: the best of two new learners."""
    times, rows = [], [*zip(*columns, strict=True)]
    for _ in range(2):
        play = make_round()
        for row in rows[:untimed]:
            play(*row)
        began = time.process_time()
        for row in rows[untimed:]:
            play(*row)
        times.append(time.process_time() - began)
    return 1e6 * min(times) / (len(rows) - untimed)


def ours(own=None, features=None, size=1):
    learner = rl.auto(
        rl.Candidates(own, size), "bandit" if size == 1 else "semi", features=features, gains=True
    )
    learner.prepare()
    return lambda offer, gain, context=None: learner.update(
        gain, learner.choose(candidates=offer, context=context)
    )


def river():
    from river import bandit

    policy = bandit.Exp3(gamma=0.01, seed=0)
    return lambda offer, gain: policy.update(policy.pull(offer), gain)


def vowpal_wabbit():
    """Its lines of text are made beforehand, and are not timed."""
    from vowpalwabbit import Workspace

    model = Workspace("--cb_explore_adf -q UA --quiet")

    def play(lines, gain):
        chances = model.predict(lines)
        at = 1 + chances.index(max(chances))
        model.learn([*lines[:at], f"0:{-gain}:{chances[at - 1]} {lines[at]}", *lines[at + 1 :]])

    return play


def ids_alone(bench, rounds):
    """Exp3 is slow when it first meets an id, so only the last third of the rounds is timed."""
    gains = (bench.rng.random(rounds) < 0.1).astype(float).tolist()
    timed = functools.partial(microseconds, untimed=2 * rounds // 3)
    fixed = timed(river, [[*range(OFFERED)]] * rounds, gains)
    for catalogue, kind in (100, str), (100_000, str), (100_000, int), (2_000_000, int):
        ids = [*map(kind, range(catalogue))]
        offers = [[ids[n] for n in row] for row in offers_from(bench, catalogue, rounds)]
        own, peer = timed(ours, offers, gains), timed(river, offers, gains)
        bench.record(
            f"{OFFERED} ids ({kind.__name__}) of {catalogue:,}, against Exp3 on the same offers",
            peer / own,
            "x",
            at_least=1 if catalogue == 100_000 else None,
            detail=f"{own:.1f} µs; {fixed / own:.2f}x Exp3 on {OFFERED} fixed arms",
        )


def as_the_guide_calls_it(bench, rounds):
    """Films with a genre and a year, or with an embedding, in each form that an offer can take."""
    import pandas as pd
    import polars as pl

    gains, visitors = (bench.rng.random((rounds, 3)) < 0.1) * 1.0, [{"age": 34}] * rounds
    films = functools.partial(ours, ["genre", "year"], ["age"])
    for count in OFFERED, 10 * OFFERED:
        numbers = [bench.rng.choice(100_000, count, replace=False).tolist() for _ in range(rounds)]
        dicts = [{n: {"genre": f"g{n % 8}", "year": 1950 + n % 70} for n in row} for row in numbers]
        records = [[{"id": n, **film} for n, film in offer.items()] for offer in dicts]
        vectors = bench.rng.normal(size=(1000, 384)).astype(np.float32)
        forms = {
            "dicts": dicts,
            "records": records,
            "a Polars frame": [*map(pl.DataFrame, records)],
            "a pandas frame": [*map(pd.DataFrame, records)],
        }
        single = gains[:, 0].tolist()
        times = {name: microseconds(films, form, single, visitors) for name, form in forms.items()}
        slates = functools.partial(films, size=3)
        times["dicts, for a slate of 3"] = microseconds(slates, dicts, gains.tolist(), visitors)
        embedded = [{n: vectors[n % 1000] for n in row} for row in numbers]
        times["embeddings of 384 numbers"] = microseconds(lambda: ours(384), embedded, single)
        for name, figure in times.items():
            bench.record(f"{count} candidates as {name}", figure, "µs")


def words(features):
    return " ".join(
        f"{k}={x}" if isinstance(x, str) else f"{k}:{x:.3f}" for k, x in features.items()
    )


def with_features(bench, rounds):
    rng = bench.rng
    gains = (rng.random(rounds) < 0.1).astype(float).tolist()
    for numbers in 1, 20:

        def described(count, numbers=numbers):
            rows = rng.normal(size=(count, numbers)).tolist()
            named = [{f"x{j}": x for j, x in enumerate(row)} for row in rows]
            return [row | {"kind": f"k{rng.integers(8)}"} for row in named]

        items, contexts = described(5000), described(rounds)
        offers = [{f"i{n}": items[n] for n in row} for row in offers_from(bench, 5000, rounds)]
        lines = [
            [f"shared |U {words(context)}", *(f"|A {words(x)} |I {id}" for id, x in offer.items())]
            for offer, context in zip(offers, contexts, strict=True)
        ]
        names = [*items[0]]
        own = microseconds(lambda names=names: ours(names, names), offers, gains, contexts)
        bench.record(
            f"dicts of {len(names)} features for a candidate and a context, against Vowpal Wabbit",
            microseconds(vowpal_wabbit, lines, gains) / own,
            "x",
            at_least=2,
            detail=f"{own:.1f} µs",
        )


def longest_pause(bench, rounds):
    """Every id is new, so the model grows to its limit and then forgets.

    The last hundred rounds bring longer offers and new categories, which need room too.
    """
    play, longest = ours(["genre", "year"], ["age"]), 0.0
    for n, (year, gain) in enumerate(bench.rng.random((rounds, 2)).tolist()):
        count = max(2, 5 * (n + 100 - rounds))
        offer = {500 * n + k: [f"genre {k}", year + k] for k in range(count)}
        began = time.process_time()
        play(offer, gain, [year])
        longest = max(longest, time.process_time() - began)
    bench.record(f"the longest of {rounds:,} rounds with new ids", 1e3 * longest, "ms", at_most=50)


def run(bench: Bench) -> None:
    ids_alone(bench, 60_000)
    as_the_guide_calls_it(bench, 300)
    with_features(bench, 3000)
    longest_pause(bench, 30_000 if bench.quick else 120_000)
