"""`Shared` against a bare INSERT and UPDATE, and a worker's start after ten million decisions.

For PostgreSQL too, set REGRETLESS_TEST_POSTGRES to what `.ci/postgres start FOLDER` prints.
"""

import contextlib
import json
import multiprocessing
import os
import sqlite3
import time

import numpy as np

import regretless as rl
from benchmarks.harness import Bench, process

PAGES, RATES = ["a", "b", "c"], [0.1, 0.3, 0.2]
SCHEMA = "regretless_benchmark"


def connection_to(address):
    """With the settings that `Shared` has: each statement commits, and waits for the disk."""
    if "://" in address:
        import psycopg

        return psycopg.connect(address, autocommit=True, prepare_threshold=0)
    connection = sqlite3.connect(address, timeout=60, isolation_level=None)
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
    return connection


def shared_at(address, name):
    return rl.Shared(rl.auto(PAGES, "bandit", gains=True), address, wait=3600, outcome=0, name=name)


def bare_rounds(address):
    connection, mark = connection_to(address), "%s" if "://" in address else "?"
    insert = f"INSERT INTO bare (action, probability) VALUES ({mark}, {mark}) RETURNING id"
    update = f"UPDATE bare SET outcome = {mark} WHERE id = {mark}"

    def one(luck):
        [(id,)] = connection.execute(insert, ("a", 0.5)).fetchall()
        connection.execute(update, (float(luck < 0.2), id))

    return one


def shared_rounds(address):
    pages = shared_at(address, "speed")

    def one(luck):
        decision = pages.choose()
        pages.update(float(luck < RATES[decision.action[0]]), decision.id)

    return one


def work(address, rounds, repeats, barrier):
    """The two kinds take turns, so that both meet the same load on the machine."""
    kinds, rng = [bare_rounds(address), shared_rounds(address)], np.random.default_rng()
    for one in kinds * repeats:
        barrier.wait()
        for luck in rng.random(rounds).tolist():
            one(luck)
        barrier.wait()


def seconds_a_round(address, workers, rounds, repeats=5):
    """Bare and shared: the median time in which all the workers together finish one round."""
    context, times = multiprocessing.get_context("spawn"), []
    barrier = context.Barrier(workers + 1, timeout=300)
    arguments = address, rounds // workers, repeats, barrier
    running = [context.Process(target=work, args=arguments) for _ in range(workers)]
    for worker in running:
        worker.start()
    for _ in range(2 * repeats):
        barrier.wait()
        began = time.perf_counter()
        barrier.wait()
        times.append((time.perf_counter() - began) / rounds)
    for worker in running:
        worker.join()
    return np.median(times[::2]), np.median(times[1::2])


def fill(address, rows):
    """Copy one real decision. The last tenth are open, and the others answered at once.

    To save disk, the answered ones lack their rounds, which a new worker does not read. The
    stored learner is put 10,000 events from the end, about as far as it ever falls behind.
    """
    with shared_at(address, "long") as pages:
        pages.update(1, pages.choose())
    answered, learnt = rows * 9 // 10, rows - 10_000
    made = f"CASE WHEN n <= {answered} THEN 2 * n - 1 ELSE {answered} + n END"
    with contextlib.closing(connection_to(address)) as connection:
        if "://" not in address:  # or the write-ahead log would double the disk that it takes
            connection.execute("PRAGMA journal_mode = OFF")
        connection.execute(f"""
            WITH RECURSIVE counted(n) AS
                (SELECT 2 UNION ALL SELECT n + 1 FROM counted WHERE n < {rows})
            INSERT INTO regretless_decisions
                (learner, number, made, closed, time, action, probability, outcome, round)
            SELECT learner, n, {made}, CASE WHEN n <= {answered} THEN 2 * n END, time, action,
                probability, CASE WHEN n <= {answered} THEN outcome END,
                CASE WHEN n > {answered} THEN round END
            FROM (SELECT * FROM regretless_decisions WHERE learner = 'long' LIMIT 1) AS first
            CROSS JOIN counted""")
        own = "WHERE name = 'long'"
        [(state,)] = connection.execute(f"SELECT state FROM regretless_learners {own}").fetchall()
        progress = {"event": answered + learnt, "newest": learnt, "turn": answered}
        progress |= {"queued": learnt - answered, "held": 0, "answers": answered}
        mark = "%s" if "://" in address else "?"
        connection.execute(
            f"UPDATE regretless_learners SET saved = {progress['event']}, state = {mark} {own}",
            (json.dumps(json.loads(state) | {"progress": progress}),),
        )


def time_start(bench, title, address, rows):
    fill(address, rows)
    began = time.perf_counter()
    with shared_at(address, "long") as pages:
        pages.update(1, pages.choose(key="first"))
        spent = time.perf_counter() - began
        assert pages.rounds == rows * 9 // 10 + 1
    program = (
        "import sys; from benchmarks.sections.service import *; shared_at(*sys.argv[1:]).choose()"
    )
    whole = process(["-c", program, address, "long"])[0]
    what = f"{title}: a new worker's first answer, after {rows:,} decisions"
    bench.record(what, spent, "s", at_most=1, detail=f"{whole:.2f} s with Python and its imports")


@contextlib.contextmanager
def schema_in(url):
    with connection_to(url) as connection:
        connection.execute(f"CREATE SCHEMA {SCHEMA}")
        try:
            yield f"{url}?options=-csearch_path%3D{SCHEMA}"
        finally:
            connection.execute(f"DROP SCHEMA {SCHEMA} CASCADE")


def measure(bench, title, address):
    id_type = "BIGSERIAL" if "://" in address else "INTEGER"
    columns = f"id {id_type} PRIMARY KEY, action TEXT, probability FLOAT, outcome FLOAT"
    with contextlib.closing(connection_to(address)) as connection:
        connection.execute(f"CREATE TABLE bare ({columns})")
    shared_at(address, "speed").close()  # which compiles
    for workers in 1, 4:
        bare, shared = seconds_a_round(address, workers, 600 if bench.quick else 2000)
        what = f"{title}, {workers} at work: a decision and its answer, over an INSERT and UPDATE"
        detail = f"{shared * 1e6:,.0f} and {bare * 1e6:,.0f} µs"
        bench.record(what, shared / bare, "times", at_most=3, detail=detail)
    time_start(bench, title, address, 200_000 if bench.quick else 10_000_000)


def run(bench: Bench) -> None:
    measure(bench, "SQLite", str(bench.folder / "service.db"))
    for path in bench.folder.glob("service.db*"):
        path.unlink()
    if url := os.environ.get("REGRETLESS_TEST_POSTGRES"):
        with schema_in(url) as address:
            measure(bench, "PostgreSQL", address)
