"""`Shared`: the cost of a decision, how soon an answer counts, and a start after a long log.

For PostgreSQL too, set REGRETLESS_TEST_POSTGRES to what `.ci/postgres start FOLDER` prints.
"""

import contextlib
import json
import multiprocessing
import os
import random
import sqlite3
import time

import numpy as np

import regretless as rl
from benchmarks.harness import Bench, process

PAGES, RATES = ["a", "b", "c"], [0.1, 0.3, 0.2]
SCHEMA = "regretless_benchmark"
TURN = 0.25  # seconds


def connection_to(address):
    """With the settings that `Shared` has: each statement commits, and waits for the disk."""
    if "://" in address:
        import psycopg

        return psycopg.connect(address, autocommit=True, prepare_threshold=0)
    connection = sqlite3.connect(address, timeout=60, isolation_level=None)
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
    return connection


def shared_at(address, name, wait=3600):
    return rl.Shared(rl.auto(PAGES, "bandit", gains=True), address, wait=wait, outcome=0, name=name)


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


def work(address, turns, barrier, counts):
    """The two kinds take short turns, so that both meet the same load on the machine."""
    kinds, done = [bare_rounds(address), shared_rounds(address)], [0, 0]
    for kind in [0, 1] * turns:
        barrier.wait()
        end = time.perf_counter() + TURN
        while time.perf_counter() < end:
            kinds[kind](random.random())
            done[kind] += time.perf_counter() < end
    counts.put(done)


def seconds_a_round(address, workers, turns):
    """Bare and shared: the mean time in which all the workers together finish one round."""
    context = multiprocessing.get_context("spawn")
    barrier, counts = context.Barrier(workers, timeout=300), context.Queue()
    for _ in range(workers):
        context.Process(target=work, args=(address, turns, barrier, counts)).start()
    return turns * TURN / np.sum([counts.get(timeout=600) for _ in range(workers)], axis=0)


def seconds_to_reflect(address, name, wait, only_clicks):
    """From the turn of 1,000 answers, in which only "b" has clicks, until a worker favours it.

    That worker only chooses, as a look at its `weights()` would close the ended waits at once.
    """
    with shared_at(address, name, wait) as one, shared_at(address, name, wait) as other:
        asked, batch = time.perf_counter(), one.choose_many(1000)
        clicks = (batch.actions[:, 0] == 1) & (batch.ids % 3 == 0)
        sent = clicks | (not only_clicks)
        one.update_many(clicks[sent], batch.ids[sent])
        turn = asked + wait if only_clicks else time.perf_counter()
        while other.choose().probabilities[1] < 0.6 and time.perf_counter() < turn + 5:
            time.sleep(0.002)
        return time.perf_counter() - turn


def time_delays(bench, title, address):
    for only_clicks, turn in (False, "an answer"), (True, "the end of `wait`"):
        delays = [
            seconds_to_reflect(address, f"{turn} {repeat}", 2 + repeat / 30, only_clicks)
            for repeat in range(2 if bench.quick else 10)
        ]
        what = f"{title}: from {turn} until another worker's decisions reflect it"
        bench.record(what, max(delays), "s", at_most=1, detail=f"the longest of {len(delays)}")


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
    began, used = time.perf_counter(), time.process_time()
    with shared_at(address, "long") as pages:
        pages.update(1, pages.choose(key="first"))
        spent, used = time.perf_counter() - began, time.process_time() - used
        assert pages.rounds == rows * 9 // 10 + 1
    program = (
        "import sys; from benchmarks.sections.service import *; shared_at(*sys.argv[1:]).choose()"
    )
    whole = process(["-c", program, address, "long"])[0]
    what = f"{title}: a new worker's first answer, after {rows:,} decisions"
    detail = f"{used:.2f} s of its processor's time; {whole:.2f} s with Python and its imports"
    bench.record(what, spent, "s", at_most=1, detail=detail)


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
        bare, shared = seconds_a_round(address, workers, 4 if bench.quick else 30)
        what = f"{title}, {workers} at work: a decision and its answer, over an INSERT and UPDATE"
        detail = f"{shared * 1e6:,.0f} and {bare * 1e6:,.0f} µs"
        bench.record(what, shared / bare, "times", at_most=3, detail=detail)
    time_delays(bench, title, address)
    time_start(bench, title, address, 200_000 if bench.quick else 10_000_000)


def run(bench: Bench) -> None:
    measure(bench, "SQLite", str(bench.folder / "service.db"))
    for path in bench.folder.glob("service.db*"):
        path.unlink()
    if url := os.environ.get("REGRETLESS_TEST_POSTGRES"):
        with schema_in(url) as address:
            measure(bench, "PostgreSQL", address)
