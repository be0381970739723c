"""Solving action sets and two arms, and how far textbook learners are from the value."""

import itertools
import time

import regretless as rl


def _grid(across, up):
    nodes = list(itertools.product(range(across + 1), range(up + 1)))
    edges = [(a, b) for a in nodes for b in ((a[0] + 1, a[1]), (a[0], a[1] + 1)) if b in nodes]
    return rl.Paths(edges, nodes[0], nodes[-1])


SETS = {
    "2 of 4": rl.Subsets(4, 2),
    "2 of 5": rl.Subsets(5, 2),
    "rankings of 3": rl.Rankings(3),
    "routes, 1 x 2 cells": _grid(1, 2),
    "routes, 2 x 2 cells": _grid(2, 2),
}
#: A horizon to reach, and the values at T = 1, 2, 5, 10 and 20 from a separate program.
KNOWN = {
    ("2 of 4", "linf"): (40, [1, 7 / 6, 1.875, 2.552160, 3.586094]),
    ("2 of 4", "l2"): (40, [0.5, 1, 1.507813, 2.118579, 3.019642]),
    ("2 of 5", "linf"): (31, [1.2, 1.466667, 2.253061, 3.104684, 4.342853]),
    ("2 of 5", "l2"): (27, [0.6, 0.9, 1.641238, 2.345082, 3.337659]),
    ("rankings of 3", "linf"): (16, [2, 2.5, 3.75, 5.167969]),
    ("rankings of 3", "l2"): (39, [2 / 3, 7 / 6, 1.716667, 2.378116, 3.337855]),
    ("routes, 1 x 2 cells", "linf"): (40, [1.6, 1.9, 3, 4.126719, 5.776498]),
    ("routes, 2 x 2 cells", "linf"): (10, [2.5, 3.086957, 4.717183, 6.503265]),
    ("routes, 2 x 2 cells", "l2"): (12, [0.75, 7 / 6, 1.729167, 2.387273]),
}
TOO_LARGE = {
    "10 of 100": (rl.Subsets(100, 10), 10),
    "rankings of 4": (rl.Rankings(4), 10),
    "routes, 30 x 30 cells": (_grid(30, 30), 10),
    "routes, 3 x 3 cells": (_grid(3, 3), 10),
    "4 of 8, T = 1,000": (rl.Subsets(8, 4), 1000),
    "2 of 5, T = 1,000": (rl.Subsets(5, 2), 1000),
}


def _timed(work, *args, **options):
    began = time.process_time()
    try:
        return work(*args, **options), time.process_time() - began
    except rl.InputError:
        return None, time.process_time() - began


def run(bench):
    rl.solve(SETS["routes, 2 x 2 cells"], 7)
    rl.solve(2, 2, feedback="bandit")
    _values(bench)
    for name, (actions, horizon) in TOO_LARGE.items():
        for adversary in "linf", "l2":
            solved, spent = _timed(rl.solve, actions, horizon, adversary=adversary, time_limit=10)
            if solved is None:
                bench.record(f"refusing {name}, {adversary}", spent, "s", at_most=3)
    if not bench.quick:
        _audits(bench)


def _values(bench):
    worst = 0.0
    for (name, adversary), (reach, values) in KNOWN.items():
        solved, spent = _timed(rl.solve, SETS[name], reach, adversary=adversary)
        found = solved.by_rounds_left[[1, 2, 5, 10, 20][: len(values)]]
        worst = max(worst, *abs(found - values))
        detail = f"{solved.value:.6f} ± {solved.error_bound:.0e}"
        bench.record(
            f"solve, {name}, {adversary}, T = {reach}", spent, "s", at_most=4, detail=detail
        )
    bench.record("largest difference from the known values", worst, at_most=1e-6)
    solved, spent = _timed(rl.solve, 2, 100, feedback="bandit")
    what, detail = "two arms, T = 100: width of the bracket", f"{solved.value:.5f} in {spent:.2f} s"
    bench.record(what, 2 * solved.error_bound, at_most=0.01, detail=detail)


def _audits(bench):
    """The table of docs/proofs/solved-games.md."""
    games = [
        (f"{name}, {adversary}", 5, make(SETS[name], 5, adversary=adversary))
        for name in ("2 of 4", "rankings of 3", "routes, 1 x 2 cells")
        for adversary in ("linf", "l2")
        for make in (rl.LinExp, rl.LinPoly, rl.Exp2)
        if not (make is rl.Exp2 and name == "rankings of 3")
    ]
    games += [
        ("two arms", 10, make(2, 10, feedback="bandit"))
        for make in (rl.Minimax, rl.Exp3, rl.TsallisINF, rl.Exp2)
    ]
    for game, horizon, learner in games:
        worst = rl.audit(learner, time_limit=20)
        size = "" if worst.exact else "at least "
        detail = f"{size}{worst.regret:.4f}; value {worst.value:.4f}; bound {worst.bound:.2f}"
        what = f"worst case over the value: {learner.name}, {game}, T = {horizon}"
        bench.record(what, worst.regret / worst.value, "x", detail=detail)
