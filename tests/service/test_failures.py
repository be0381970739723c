"""Workers that run at once, fork or are killed, and databases that go away."""

import contextlib
import itertools
import logging
import os
import re
import select
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from databases import let_pass, pages_at, server, sql, state_of

import regretless as rl

pytestmark = pytest.mark.slow

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")


def in_child(work):
    """Fork, and run `work(report)` there. Returns a function that waits for what it reported."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            work(lambda *words: os.write(writing, (" ".join(map(str, words)) + "\n").encode()))
            os._exit(0)
        except BaseException:
            traceback.print_exc()
        os._exit(1)
    os.close(writing)

    def finish(kill=False):
        if kill:
            os.kill(child, signal.SIGKILL)
        with os.fdopen(reading) as reports:
            lines = [line.split() for line in reports]
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return lines, status != 0

    return finish


def serve(pages, report, rounds):
    for _ in rounds:
        report("chose", (decision := pages.choose()).id)
        pages.update(1, decision)
        report("answered", decision.id)


def check_nothing_is_lost_or_doubled(pages, reports, fresh):
    pages.expire(outcome=0)
    log = dict(pages.log().select("id", "gain").rows())
    chosen = [int(id) for what, id in reports if what == "chose"]
    assert len({*chosen}) == len(chosen) and {*chosen} <= log.keys()
    assert all(log[int(id)] == 1 for what, id in reports if what == "answered")
    assert pages.rounds == pages._look(lambda follower: follower.replica.learner.rounds) == len(log)
    assert state_of(fresh) == state_of(pages)


def test_threads_share_a_worker(address):
    workers, reports = [pages_at(address), pages_at(address)], []
    with ThreadPoolExecutor(6) as pool:
        jobs = [(workers[n % 2], lambda *words: reports.append(words), range(25)) for n in range(6)]
        list(pool.map(serve, *zip(*jobs, strict=True)))
    assert len(reports) == 300
    check_nothing_is_lost_or_doubled(workers[0], reports, workers[1])


@needs_fork
def test_workers_that_start_at_once_agree_on_each_key_and_each_answer(address, tmp_path):
    pages_at(tmp_path / "other.db").close()  # which compiles

    def work(report):
        pages = pages_at(address)
        for visitor in range(40):
            report("key", visitor, (decision := pages.choose(key=visitor)).id, decision.name)
            with contextlib.suppress(rl.InputError):
                pages.update(1, decision)
                report("answered", decision.id)

    reports = [line for finish in [in_child(work) for _ in range(4)] for line in finish()[0]]
    assert len({tuple(line) for line in reports if line[0] == "key"}) == 40
    assert sum(line[0] == "answered" for line in reports) == 40
    assert len(pages_at(address).log()) == 40


def test_a_key_that_another_worker_has_just_used_gets_its_decision(address, monkeypatch):
    one, other, made = pages_at(address), pages_at(address), []
    insert = one._tables.insert_sticky

    def after_another_worker(*arguments):
        made.append(other.choose(key="a"))
        return insert(*arguments)

    monkeypatch.setattr(one._tables, "insert_sticky", after_another_worker)
    assert [one.choose(key="a").id] == [made[0].id] == one.open_decisions


@needs_fork
def test_one_made_before_a_fork_works_in_each_child_while_a_thread_uses_it(address):
    pages, reports, stop = pages_at(address), [], threading.Event()
    arguments = pages, lambda *words: reports.append(words), iter(stop.is_set, True)

    def work(report):
        report("drew", "".join(map(str, pages.choose_many(40).actions[:, 0])))
        serve(pages, report, range(15))

    with ThreadPoolExecutor(1) as pool:
        thread = pool.submit(serve, *arguments)
        lines = [line for finish in [in_child(work) for _ in range(3)] for line in finish()[0]]
        stop.set()
        thread.result()
    assert len(lines) == 93
    check_nothing_is_lost_or_doubled(pages, reports + lines, pages_at(address))


@needs_fork
def test_a_worker_may_be_killed_at_each_step_of_its_talk_with_the_database(address):
    pages, reports = pages_at(address, wait=60), []
    backend = type(pages._tables.database)
    steps = ["_run", "_wait"] if "://" in address else ["_run"]

    def work(report, last):
        pages.weights()  # which connects
        count = itertools.count()

        def counted(method):
            def step(*arguments):
                if next(count) == last:
                    os.kill(os.getpid(), signal.SIGKILL)
                return method(*arguments)

            return step

        for name in steps:
            setattr(backend, name, counted(getattr(backend, name)))
        serve(pages, report, range(1))
        batch = pages.choose_many(2)
        pages.update_many([1, 1], batch)
        report("answered", batch.ids[0])
        pages._look(lambda follower: follower.save())

    for last in itertools.count():
        lines, was_killed = in_child(lambda report, last=last: work(report, last))()
        reports += lines
        if not was_killed:
            break
    assert last > 15
    let_pass(address, 61)
    check_nothing_is_lost_or_doubled(pages, reports, pages_at(address, wait=60))


@needs_fork
def test_busy_workers_may_be_killed_at_any_time(address):
    pages, reports = pages_at(address), []
    for n in range(4):
        running = [in_child(lambda report: serve(pages, report, range(1000))) for _ in range(3)]
        time.sleep(0.15 + 0.013 * n)
        reports += [line for finish in running for line in finish(kill=True)[0]]
    check_nothing_is_lost_or_doubled(pages, reports, pages_at(address))


def test_ctrl_c_leaves_the_worker_like_the_others(path, monkeypatch):
    monkeypatch.setattr("regretless.service.follower._UPKEEP_EVERY", 0.0)  # for one path
    pages, other = pages_at(path), pages_at(path)
    ours = re.compile(r"regretless.(service|shell.replica)")
    for last in itertools.count(0, 5):
        other.update(1, other.choose())
        count = itertools.count()

        def trace(frame, event, _, count=count, last=last):
            if event == "line" and next(count) == last:
                raise KeyboardInterrupt
            return trace if ours.search(frame.f_code.co_filename) else None

        before = sys.gettrace()
        sys.settrace(trace)
        try:
            pages.update(0, pages.choose())
            break
        except KeyboardInterrupt:
            pass
        finally:
            sys.settrace(before)
        assert state_of(pages) == state_of(other)
    assert last > 100


def test_a_locked_file_gives_one_error_and_the_next_call_works(path, monkeypatch):
    monkeypatch.setattr("regretless.service.sqlite.PATIENCE", 0.2)
    pages = pages_at(path)
    decision = pages.choose()
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as holder:
        holder.execute("BEGIN IMMEDIATE")
        with pytest.raises(rl.DatabaseError, match=r"pages\.db: database is locked"):
            pages.update(1, decision)
    pages.update(1, decision)


def test_a_file_that_is_no_database_is_left_alone(tmp_path):
    (notes := tmp_path / "notes.txt").write_text("not a database " * 20)
    for path in notes, tmp_path, tmp_path / "absent" / "pages.db":
        with pytest.raises(rl.DatabaseError, match="cannot use"):
            pages_at(path)
    assert notes.read_text() == "not a database " * 20


@pytest.fixture
def own_server(url):
    """A second server, which a test may stop. Only root can enter `tmp_path`."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            try:
                yield folder, server("start", folder)
            except subprocess.CalledProcessError:
                pytest.skip("PostgreSQL is not installed here")
        finally:
            server("stop", folder)


def test_postgres_may_crash_and_restart(own_server):
    (folder, url), reports, errors = own_server, [], []
    pages, idle, stop = pages_at(url), pages_at(url), threading.Event()

    def work():
        while not stop.is_set():
            try:
                serve(pages, lambda *words: reports.append(words), range(1))
            except rl.DatabaseError as error:
                errors.append(error)
                time.sleep(0.02)

    with ThreadPoolExecutor(2) as pool:
        running = [pool.submit(work) for _ in range(2)]
        try:
            time.sleep(0.2)
            server("stop", folder)
            with pytest.raises(rl.DatabaseError, match=r"cannot use PostgreSQL at 127\.0\.0\.1"):
                pages.choose()
            server("start", folder)
            serve(idle, lambda *words: reports.append(words), range(1))  # with no error first
        finally:
            stop.set()
        for job in running:
            job.result()
    assert errors
    check_nothing_is_lost_or_doubled(pages, reports, idle)


@contextlib.contextmanager
def relay_to(url):
    """The URL of a relay to the server, and an event: while that is clear, nothing passes."""
    parts, flowing, done = urlsplit(url), threading.Event(), threading.Event()
    listener, other_end = socket.create_server(("127.0.0.1", 0)), {}

    def relay():
        while not done.is_set():
            for end in select.select([listener, *other_end], [], [], 0.02)[0]:
                if not flowing.wait(0.02):
                    break
                if end is listener:
                    near = listener.accept()[0]
                    far = socket.create_connection((parts.hostname, parts.port))
                    other_end.update({near: far, far: near})
                elif end in other_end:
                    with contextlib.suppress(OSError):
                        if data := end.recv(1 << 16):
                            other_end[end].sendall(data)
                            continue
                    other_end.pop(far := other_end.pop(end)).close()
                    far.close()

    flowing.set()
    (thread := threading.Thread(target=relay)).start()
    try:
        yield url.replace(f":{parts.port}/", f":{listener.getsockname()[1]}/"), flowing
    finally:
        done.set()
        thread.join()
        for end in [listener, *other_end]:
            end.close()


def test_a_server_that_hangs_gives_every_thread_its_error_in_time(url, monkeypatch):
    with relay_to(url) as (relayed, flowing):
        pages = pages_at(relayed)
        decision = pages.choose()

        def seconds_to_fail(_):
            began = time.monotonic()
            with pytest.raises(rl.DatabaseError, match="did not answer"):
                pages.choose()
            return time.monotonic() - began

        flowing.clear()
        with monkeypatch.context() as patch, ThreadPoolExecutor(10) as pool:
            patch.setattr("regretless.service.postgres.PATIENCE", 0.5)
            for _ in "in a call", "while it connects":
                assert max(pool.map(seconds_to_fail, range(10))) < 2.5  # 5 if they took turns
        flowing.set()
        pages.update(1, decision)
        assert pages.rounds == 1


def test_a_database_that_is_put_back_to_a_backup_is_followed(url):
    pages = pages_at(url + "&application_name=" + (name := url[-20:]))
    pages.update_many([1] * 5, pages.choose_many(5))
    assert pages.rounds == 5
    sql(url, "DELETE FROM regretless_decisions")
    own = f"FROM pg_stat_activity WHERE application_name = '{name}'"
    sql(url, f"SELECT pg_terminate_backend(pid, 5000) {own}")
    assert pages.rounds == 0


def everything_shown(error):
    """The chain of errors, with the local variables of our own frames."""
    shown, ours = [], os.path.dirname(rl.__file__)
    while error is not None:
        shown += [repr(error), repr(vars(error))]
        for frame, _ in traceback.walk_tb(error.__traceback__):
            shown += [repr(frame.f_locals)] * frame.f_code.co_filename.startswith(ours)
        error = error.__cause__ or error.__context__
    return " ".join(shown)


@pytest.mark.parametrize(
    "wrong",
    [
        "postgresql://tests:hunter2@{place}/postgres",
        "postgresql://tests:hunter%32@{place}/postgres",
        "postgresql://{place}/postgres?user=tests&password=hunter2",
        "postgresql://{place}/postgres?user=tests&password=a@hunter2",
        "postgresql://tests:hunter2%zz@{place}/postgres",
        "postgresql://tests:a@hunter2@{place}/postgres",
        "postgresql://tests:hunter2/a@{place}/postgres",
        "postgresql://tests:hunter2 a@{place}/postgres",
        "postgresql://tests:hunter2@{place}/postgres?unknown=1",
        "postgresql://127.0.0.1:hunter2/postgres",
        "postgresql+psycopg://tests:hunter2@{place}/postgres",
        " postgresql://tests:hunter2@{place}/postgres",
        "tests:hunter2@{place}/postgres",
        "host=127.0.0.1 password=hunter2",
    ],
)
def test_no_password_is_shown(url, wrong, caplog, tmp_path, monkeypatch):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, "psycopg")
    monkeypatch.chdir(tmp_path)
    wrong = wrong.format(place=urlsplit(url).netloc.partition("@")[2])
    for address in wrong, Path(wrong):
        with pytest.raises(rl.RegretlessError) as refusal:
            pages_at(address)
        assert "hunter" not in everything_shown(refusal.value) + caplog.text
    assert not [*tmp_path.iterdir()]


def test_the_right_password_is_not_shown_or_stored(url, caplog):
    caplog.set_level(logging.DEBUG, "psycopg")
    pages = pages_at(url)
    stored = sql(url, "SELECT * FROM regretless_learners")
    sql(url, "DROP TABLE regretless_decisions")
    with pytest.raises(rl.DatabaseError, match="does not exist") as refusal:
        pages.choose()
    shown = f"{pages!r} {vars(pages)} {stored} {everything_shown(refusal.value)} {caplog.text}"
    assert urlsplit(url).password not in shown
