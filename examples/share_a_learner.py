"""Two worker processes serve visitors from copies of one learner, and a third teaches it.

In each shift a worker loads the saved learner, decides, and writes a log. The main process learns
from the logs and saves. A save is atomic, so a worker may reload at any time.

    python examples/share_a_learner.py
"""

import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl

import regretless as rl

ARTICLES = ["news", "sport", "music"]
WORKERS, SHIFTS, VISITORS = 2, 4, 300


def clicked(visitor, article, rng):
    liked = "music" if visitor["device"] == "phone" else "news" if visitor["age"] > 40 else "sport"
    return float(rng.random() < (0.8 if article == liked else 0.1))


def work(state, log, seed):
    rng, learner = np.random.default_rng(seed), rl.load(state)
    learner.prepare()
    decisions, clicks = [], []
    for _ in range(VISITORS):
        visitor = {"age": rng.uniform(15, 70), "device": rng.choice(["phone", "desk"])}
        decisions.append(decision := learner.choose(context=visitor))
        clicks.append(clicked(visitor, decision.name, rng))
    learner.to_log(decisions, clicks).write_parquet(log)


def main(folder):
    learner = rl.auto(ARTICLES, "bandit", features=["age", "device"], gains=True)
    state, logs = folder / "learner.json", [folder / f"{n}.parquet" for n in range(WORKERS)]
    with ProcessPoolExecutor(WORKERS, multiprocessing.get_context("spawn")) as pool:
        for shift in range(SHIFTS):
            learner.save(state)
            seeds = range(shift * WORKERS, (shift + 1) * WORKERS)
            list(pool.map(work, [state] * WORKERS, logs, seeds))
            for log in logs:
                learner.learn_from(log)
            print(f"shift {shift + 1}: {pl.read_parquet(logs)['gain'].mean():.0%} clicked")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
