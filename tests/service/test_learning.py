"""What the workers learn, in which order, and that it is the same in each."""

import heapq
import random

import numpy as np
import pytest
from databases import PAGES, let_pass, pages_at, sql, state_of

import regretless as rl
from regretless.games.round import ARRIVED, EXPIRED, HELD, MISSED, ON_TIME, OVERDUE
from regretless.service.sqlite import SQLite
from regretless.service.tables import Row
from regretless.service.turns import Progress, Turns
from regretless.shell.promptness import Promptness
from regretless.shell.replica import Replica

pytestmark = pytest.mark.slow

KINDS = {
    "arms": lambda: rl.auto(PAGES, "bandit", gains=True, seed=0),
    "explored": lambda: rl.auto(4, "bandit", loss_range=(0, 1), gains=True, explore=0.1, seed=0),
    "features": lambda: rl.auto(PAGES, "bandit", features=["age", "town"], seed=0),
    "sets": lambda: rl.auto(rl.Subsets(5, 2), "semi", seed=0),
    "totals": lambda: rl.auto(rl.Subsets(5, 2), "bandit", gains=True, seed=0),
}


@pytest.fixture(autouse=True)
def no_waits_for_the_disk_or_for_unused_code(monkeypatch, repeatable_draws):
    monkeypatch.setattr(rl.Learner, "prepare", lambda learner: None)
    run = SQLite._run
    monkeypatch.setattr(SQLite, "_run", lambda db, s: run(db, (s[0].replace("FULL", "OFF"), s[1])))


def context_for(kind, rng):
    return {"age": rng.random(), "town": f"t{rng.integers(40)}"} if kind == "features" else None


def losses_for(kind, decision, rng):
    losses = (rng.random(len(decision.action)) + decision.action / 5) / 2
    return float(losses.sum()) if kind == "totals" else losses


@pytest.mark.parametrize("kind", KINDS)
def test_a_replica_learns_what_the_learner_that_drew_does(kind):
    """The plain learner's own decisions are the reference, with three answered at a time."""
    plain, rng = KINDS[kind](), np.random.default_rng(0)
    replica, writer = Replica(KINDS[kind](), 0), Replica(KINDS[kind](), 0)
    replica.promptness = Promptness(None)
    Replica(plain, 0)  # which also makes it wait for each answer's turn
    plain.reseed(0)
    replica.learner.reseed(0)  # for the guard's own random numbers
    for _ in range(60):
        made = []
        for context in (context_for(kind, rng) for _ in range(3)):
            counter = replica.learner.engine.player.random.counter
            counter[:] = plain.engine.player.random.counter
            (drawn,) = replica.draw(lambda own, context=context: own.choose(context=context))
            replica.enter(drawn.query, drawn.round)
            made.append((plain.choose(context=context), drawn))
        for decision, drawn in made:
            plain.update(losses := losses_for(kind, decision, rng), decision)
            answer = writer.answer(losses, drawn.round, "")
            replica.teach(drawn.query, drawn.round, answer, ON_TIME)
    assert state_of(replica.learner) == state_of(plain)


@pytest.mark.parametrize("kind", KINDS)
def test_all_workers_come_to_the_same_state(path, kind, monkeypatch):
    """Whatever each has seen on the way, and wherever it started from."""
    monkeypatch.setattr("regretless.service.follower._PAGE_ROWS", 16)
    monkeypatch.setattr("regretless.service.follower._MOST_UNSAVED", 0.002)

    def worker():
        return rl.Shared(KINDS[kind](), path, wait=100, outcome=0.5)

    workers, rng, flying = [worker() for _ in range(3)], np.random.default_rng(0), []
    for n in range(400):
        flying.append(workers[n % 2].choose(context=context_for(kind, rng)))
        while len(flying) > n % 40:
            decision = flying.pop(rng.integers(len(flying)))
            if rng.random() < 0.97:
                workers[rng.integers(3)].update(losses_for(kind, decision, rng), decision.id)
        if n == 150:
            workers[1].remove(1)
        if n == 200 and kind not in ("sets", "totals"):
            workers[0].add(None if kind == "explored" else "late")
    let_pass(path, 101)
    first, *others = map(state_of, [*workers, worker()])
    assert all(state == first for state in others)
    assert workers[2]._look(lambda follower: follower.replica.learner.rounds) == 400
    assert workers[2].log()["id"].n_unique() == 400


def test_features_that_another_worker_saw_first_are_learnt_and_logged(address):
    one, other = (rl.Shared(KINDS["features"](), address, wait=60) for _ in range(2))
    towns = [f"Town {n % 20}" for n in range(600)]
    for start in range(0, 600, 60):
        batch = one.choose_many(context=[{"town": town} for town in towns[start : start + 60]])
        other.update_many(batch.actions[:, 0] != np.arange(60) % 20 % 3, batch)
    best = other.weights_given([{"town": town} for town in towns[:20]]).argmax(axis=1)
    assert best.tolist() == [n % 3 for n in range(20)]
    assert other.log()["town"].to_list() == towns and other.log()["age"].is_null().all()


def test_two_workers_may_at_once_disagree_on_what_a_feature_holds(path, monkeypatch):
    one, other = (rl.Shared(KINDS["features"](), path, wait=60) for _ in range(2))
    insert = one._tables.insert

    def after_another_worker(rows):
        other.choose(context={"age": 30, "town": "a"})
        return insert(rows)

    monkeypatch.setattr(one._tables, "insert", after_another_worker)
    one.choose(context={"age": "young", "town": "b"})
    other.expire(outcome=1)
    assert one.log().select("age", "town").rows() == [(30.0, "a"), (None, "b")]
    assert state_of(one) == state_of(other)


def test_a_decision_may_be_stored_after_a_change_that_it_did_not_see(path, monkeypatch):
    one, other = pages_at(path), pages_at(path)
    insert = one._tables.insert
    monkeypatch.setattr(one._tables, "insert", lambda rows: other.add("late") and insert(rows))
    other.update(1, one.choose().id)
    assert one.log()["probability_late"].to_list() == [0.0]
    assert state_of(one) == state_of(other)


def test_quick_clicks_are_not_learnt_before_the_misses(path):
    """Most traffic is on the worse page, so that has most of the clicks."""
    pages, rng = pages_at(path, wait=60), np.random.default_rng(0)
    for page, visits, rate in [("old", 20, 0.2), ("new", 5, 0.6), ("bold", 5, 0.2)] * 30:
        ids = pages.choose_many(visits, [page]).ids[rng.random(visits) < rate]
        pages.update_many(np.ones(len(ids)), ids)
    assert pages._look(lambda follower: follower.replica.learner.rounds) <= 2
    assert pages.weights().max() < 0.5
    let_pass(path, 61)
    assert pages.weights()[1] > 0.85


def test_a_page_is_not_set_aside_for_clicks_that_have_yet_to_come(path):
    """Nor is the size of the first sales learnt, before the share of visits that they are."""
    pages, rng, shown = pages_at(path), np.random.default_rng(0), []
    for _ in range(600):
        shown.append((decision := pages.choose()).name)
        if decision.name != "new" and rng.random() < 0.5:
            pages.update(rng.random() + 5 * (decision.name == "old"), decision)
    assert all(150 < shown.count(page) < 250 for page in PAGES)


def test_waits_that_end_do_not_pass_for_prompt_answers(path):
    """After quiet hours comes a rush, in which the clicks of the best page have yet to come."""
    pages, rng = pages_at(path, wait=60), np.random.default_rng(0)
    for _ in range(100):
        for decision in [pages.choose([page]) for page in PAGES]:
            if rng.random() < (0.6 if decision.name == "new" else 0.2):
                pages.update(1, decision)
        let_pass(path, 61)
        pages.weights()
    for _ in range(100):
        pages.choose(["new"])
    pages.update(1, pages.choose(["old"]))
    assert pages.choose_many(50).probabilities[:, 1].mean() > 0.7


def test_clicks_in_uneven_traffic_do_not_pass_for_load(path):
    """The last misses of a rush, made with many open, are followed by the next one's clicks."""
    pages, rng = pages_at(path, wait=60), np.random.default_rng(0)
    for _ in range(25):
        ids = pages.choose_many(60, ["new"]).ids[rng.random(60) < 0.3]
        pages.update_many(np.ones(len(ids)), ids)
        let_pass(path, 61)
        policy = pages._look(lambda follower: follower.replica.learner.recipe.policy)
        assert not policy.proposer.traffic.load.is_priced()


def test_a_batch_does_not_make_its_choices_seem_silent(path):
    pages = pages_at(path)
    for _ in range(60):
        pages.update(float((decision := pages.choose()).name == "new"), decision)
    batch = pages.choose_many(300, ["new"])
    pages.update(0, pages.choose(["old"]))
    assert pages.weights()[1] > 0.6
    pages.update_many(np.ones(300), batch)
    assert pages.choose(["bold"]).probabilities.tolist() == [0, 0, 1]


def test_one_open_decision_does_not_hold_up_prompt_answers(path):
    pages = pages_at(path)
    lost = pages.choose()
    for _ in range(100):
        pages.update(float((decision := pages.choose()).name == "new"), decision)
    assert pages.weights()[1] > 0.8
    pages.update(0, lost)
    assert pages._look(lambda follower: follower.replica.learner.rounds) == 101


@pytest.mark.parametrize("loss_range", [None, (0, 1)])
def test_dead_arms_do_not_hold_up_prompt_answers(path, loss_range):
    servers = rl.Shared(rl.auto(4, "bandit", loss_range=loss_range), path, wait=3600, outcome=1)
    chosen = []
    for _ in range(1200):
        chosen.append(server := (decision := servers.choose()).action.item())
        if server in (1, 2):
            servers.update(0.3 * server, decision)
    assert np.mean(np.array(chosen[-500:]) == 1) > 0.6
    assert servers.rounds - servers._look(lambda follower: follower.replica.learner.rounds) < 100


def test_load_counts_the_open_decisions_of_all_workers(path):
    """Each server takes a request in turn, at a third of the rate at which they come."""
    workers = [rl.Shared(rl.auto(4, "bandit"), path, wait=3600) for _ in range(4)]
    rng, flying, free_at, latencies = np.random.default_rng(0), [], np.zeros(4), []
    for now in range(2500):
        while flying and flying[0][0] <= now:
            workers[rng.integers(4)].update(*heapq.heappop(flying)[1:])
        server = (decision := workers[now % 4].choose()).action.item()
        free_at[server] = max(free_at[server], now) + rng.exponential(2.4 + 0.4 * server)
        latencies.append(float(free_at[server] - now))
        heapq.heappush(flying, (free_at[server], latencies[-1], decision.id))
    policy = workers[0]._look(lambda follower: follower.replica.learner.recipe.policy)
    load = policy.proposer.traffic.load
    assert load.is_priced() and load.made.sum() == 2500
    assert np.mean(latencies[-1000:]) < 12


@pytest.mark.parametrize("seed", range(20))
def test_turns_follow_the_decisions_however_the_table_is_read(seed):
    """The rows already show later events, as they do to a worker that is catching up."""
    rng, events, rows, flying = random.Random(seed), [], {}, []
    for number in range(1, 301):
        events.append(number)
        flying += [number] * (rng.random() > 0.01 * (seed % 4))
        while len(flying) > rng.randrange(1 + seed):
            events.append(-flying.pop(rng.randrange(len(flying))))
    events += [-number for number in range(1, 301) if -number not in events]
    for event, number in enumerate(events, 1):
        if number < 0:
            rows[-number] = Row(-number, event, None if rng.random() < 0.1 else "1", None, b"")

    def told(page_size, restart_at):
        def read_page(after, last):
            return [rows[n] for n in range(after + 1, last + 1)][:page_size]

        def is_silent(row):
            return row.number % 50 == 0

        def teach(row, timing):
            assert timing == MISSED or row.closed <= turns.event
            calls.append((row.number, timing))

        calls, turns = [], Turns(Progress(), teach, is_silent, read_page, page_size)
        for event, number in enumerate(events, 1):
            if event == restart_at:
                turns = Turns(turns.progress, teach, is_silent, read_page, page_size)
            (turns.made if number > 0 else turns.closed)(event, rows[abs(number)])
        return calls

    calls = told(1000, None)
    assert calls == told(3, rng.randrange(600))
    assert [n for n, timing in calls if timing not in (ARRIVED, OVERDUE)] == [*range(1, 301)]
    for number, row in rows.items():
        answered = [[ON_TIME], [ARRIVED, HELD], [MISSED, OVERDUE]]
        allowed = answered if row.outcome else [[EXPIRED], [MISSED]]
        assert [timing for n, timing in calls if n == number] in allowed


def test_a_long_wait_does_not_make_the_stored_learner_larger(path):
    pages, sizes = pages_at(path), []
    for count in 10, 3000:
        pages.choose_many(count)
        pages.prune(0)
        sizes += sql(path, "SELECT length(state) FROM regretless_learners")[0]
    assert sizes[1] < 1.1 * sizes[0]
