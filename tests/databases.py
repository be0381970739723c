"""Databases for the tests of `Shared`, and the files of it that later releases must open."""

import contextlib
import sqlite3
import subprocess
from pathlib import Path

import numpy as np
from films import FILMS

import regretless as rl

SERVER_SCRIPT = Path(__file__).parents[1] / ".ci" / "postgres"
PAGES = ["old", "new", "bold"]


def pages_at(address, wait=3600, outcome=0, **options):
    learner = rl.auto(PAGES, "bandit", gains=True, seed=0)
    return rl.Shared(learner, address, wait=wait, outcome=outcome, **options)


def sql(address, statement):
    """Run it on a connection of its own, and give any rows."""
    if "://" in str(address):
        import psycopg

        with psycopg.connect(address, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []
    with contextlib.closing(sqlite3.connect(address, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def let_pass(address, seconds):
    sql(address, f"UPDATE regretless_decisions SET time = time - {seconds}")


def state_of(learner):
    """All that it has learnt, which leaves out its random numbers."""
    if isinstance(learner, rl.Shared):
        learner = learner._look(lambda follower: follower.replica.learner)
    arrays = [array for array in learner.engine.arrays if array.dtype != np.uint64]
    return np.concatenate([array.ravel() for array in arrays]).tolist()


def server(*arguments):
    line = ["bash", SERVER_SCRIPT, *arguments]
    return subprocess.run(line, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


KEPT_SHARED = {
    "arms": lambda: rl.auto(PAGES, "bandit", gains=True, loss_range=(0, 1), explore=0.1),
    "features": lambda: rl.auto(PAGES, "bandit", gains=True, features=["age", "device"]),
    "candidates": lambda: rl.auto(rl.Candidates(["genre", "year"]), "bandit", gains=True),
    "sets": lambda: rl.auto(rl.Subsets(4, 2), "semi"),
}


def _kept(name, path):
    return rl.Shared(KEPT_SHARED[name](), path, wait=1e10, outcome=0)  # which no test outlives


def _context(name, n):
    return {"age": 20 + n % 50, "device": f"kind {n % 3}"} if name == "features" else None


def _offer(name):
    return {"candidates": FILMS} if name == "candidates" else {}


def start_shared(name, path):
    """It has open and held decisions on both sides of the stored learner, and of a change."""
    with _kept(name, path) as shared:
        for n in range(120):
            decision = shared.choose(context=_context(name, n), key=n, **_offer(name))
            if n < 60 or n % 3:
                shared.update(decision.action / 4, decision)
            if n == 70 and name != "candidates":
                shared.remove(1) if name == "sets" else shared.add("late")
            if n == 90:
                shared.prune(0)  # which deletes nothing yet, and stores the learner


def go_on_shared(name, path):
    """Answer what is open, by its key. Give the log, and what was learnt."""
    with _kept(name, path) as shared:
        for n in range(60, 120, 3):
            decision = shared.choose(key=n, **_offer(name))
            shared.update(decision.action / 4, decision.id)
        if name == "features":
            weights = shared.weights_given(_context(name, 0))
        elif name == "candidates":
            weights = shared.weights(FILMS)
        else:
            weights = shared.choose_many(500).probabilities.mean(axis=0)
        log = shared.log().to_dict(as_series=False)
        return {"rounds": shared.rounds, "log": log, "weights": weights.tolist()}
