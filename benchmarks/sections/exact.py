"""Solving the experts game, playing from its table, and auditing learners."""

import time

import regretless as rl
from benchmarks.harness import command, per_round, seconds
from tests.linear_programs import value_by_scipy

LARGE_GAMES = [(4, 1000, 15), (5, 350, 120), (6, 150, 120), (10, 24, 120)]  # and their seconds


def run(bench):
    rl.solve(4, 10)
    _against_scipy(bench)
    _threads_and_growth(bench)
    _solved_learner(bench)
    _audits(bench)
    spent, peak = command("solve", "--experts", 4, "--horizon", 100)
    bench.record("solve command, K = 4, T = 100", spent, "s", detail=f"{peak:.0f} MB")
    for experts, horizon, allowed in [] if bench.quick else LARGE_GAMES:
        _large_game(bench, experts, horizon, allowed)


def _against_scipy(bench):
    horizon = 14 if bench.quick else 40
    began = time.perf_counter()
    expected = value_by_scipy(4, horizon)
    theirs, ours = time.perf_counter() - began, seconds(lambda: rl.solve(4, horizon), 10)
    bench.record(
        f"solve against one SciPy LP a state, K = 4, T = {horizon}",
        theirs / ours,
        "x",
        at_least=None if bench.quick else 5000,
        detail=f"{1e3 * ours:.2f} ms against {theirs:.1f} s",
    )
    difference = abs(rl.solve(4, horizon).value - expected)
    bench.record("difference from SciPy's value", difference, at_most=1e-9)


def _threads_and_growth(bench):
    horizon = 60 if bench.quick else 90
    one, two = (
        seconds(lambda threads=threads: rl.solve(6, horizon, tolerance=1e-6, threads=threads), 2)
        for threads in (1, 2)
    )
    what = f"solve on two threads against one, K = 6, T = {horizon}"
    bench.record(what, one / two, "x", at_least=1.7, detail=f"{two:.2f} s against {one:.2f} s")
    short, long = (seconds(lambda rounds=rounds: rl.solve(4, rounds), 2) for rounds in (40, 400))
    detail = "positions grow as T^(5/2), which is 316x"
    bench.record("solve at ten times the horizon, K = 4", long / short, "x", detail=detail)
    spent = seconds(lambda: rl.solve(8, 40, adversary="best"), 1)
    bench.record("best of 127 sets of ranks, K = 8, T = 40", spent, "s")


def _large_game(bench, experts, horizon, allowed):
    line = ["solve", "--experts", experts, "--horizon", horizon, "--tolerance", 1e-6]
    what = f"solve command, K = {experts}, T = {horizon}"
    spent, peak = command(*line)
    bench.record(f"{what}, to 1e-6", spent, "s", at_most=allowed)
    bench.record(f"{what}, peak memory", peak, "MB", at_most=4000)


def _solved_learner(bench):
    horizon = 200
    rl.Minimax(4, 5)
    spent = seconds(lambda: rl.Minimax(4, horizon), 1)
    bench.record(f"making Minimax, K = 4, T = {horizon}", spent, "s")
    real = bench.rng.random((horizon, 4))
    for kind, table in ("real", real), ("0/1", real.round()):
        spent = seconds(lambda table=table: rl.replay(rl.Minimax(4, horizon), table), 5)
        bench.record(f"Minimax replay, K = 4, {kind} losses", 1e6 * spent / horizon, "µs a round")

    def fresh_step():
        learner = rl.Minimax(4, stop_probability=0.1)
        return lambda t: (learner.weights(), learner.update(real[t % horizon]))

    bench.record("Minimax weights() + update(), K = 4", 1e6 * per_round(fresh_step), "µs")


def _audits(bench):
    rl.audit(rl.Hedge(3, 10))
    horizon = 300 if bench.quick else 1000
    spent, peak = command("audit", "--learner", "hedge", "--experts", 3, "--horizon", horizon)
    what = f"audit command, Hedge, K = 3, T = {horizon}"
    bench.record(what, spent, "s", at_most=10, detail=f"{peak:.0f} MB")
    for experts, horizon in (4, 100), (5, 40):
        worst = rl.audit(rl.Minimax(experts, horizon))
        what = f"audit of Minimax less the value, K = {experts}, T = {horizon}"
        bench.record(what, abs(worst.regret - worst.value), at_most=1e-9)
    error = abs(rl.audit(rl.Comb(3, 301)).regret - 10.4723268803)
    bench.record("audit of Comb less its known worst case, T = 301", error, at_most=1e-9)
    spent = seconds(lambda: rl.audit(rl.AdaHedge(3), 8), 2)
    bench.record("exhaustive audit, AdaHedge, K = 3, T = 8", spent, "s")
