"""Learners with candidates, and visitors who are offered films."""

import numpy as np

import regretless as rl

FILMS = {
    "Heat": {"genre": "crime", "year": 1995},
    "Up": {"genre": "family", "year": 2009},
    "Her": {"genre": "drama", "year": 2013},
    "Big": {"genre": "family", "year": 1988},
}


def of_ids(size=1, seed=0, **options):
    return rl.auto(rl.Candidates(size=size, **options), "semi", gains=True, seed=seed)


def of_films(size=1, **options):
    films = rl.Candidates(["genre", "year"], size)
    feedback = "bandit" if size == 1 else "semi"
    return rl.auto(films, feedback, features=["age"], gains=True, seed=0, **options)


def visit(rng):
    """Six films out of 300. Children like family films, and adults the others."""
    genres = "family", "crime", "drama"
    numbers = rng.choice(300, 6, replace=False).tolist()
    films = {f"film {n}": {"genre": genres[n % 3], "year": 1950 + n % 70} for n in numbers}
    return {"candidates": films, "context": {"age": float(rng.choice([8, 40]))}}


def liked(query, id):
    return float((query["candidates"][id]["genre"] == "family") == (query["context"]["age"] < 18))


def trained(learner, rounds=300, seed=0):
    rng = np.random.default_rng(seed)
    for _ in range(rounds):
        decision = learner.choose(**(query := visit(rng)))
        learner.update([liked(query, id) for id in decision.names], decision)
    return learner


def state(learner):
    snapshot = learner.snapshot()
    for entry in *snapshot["record"]["open"], snapshot["record"].get("open_columns", {}):
        entry.pop("known_as", None)
    parts = [{name: a.tobytes() for name, a in arrays.items()} for _, arrays in snapshot["parts"]]
    return repr(snapshot["record"]), parts
