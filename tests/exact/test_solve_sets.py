"""Games on action sets with full information."""

import itertools
import math
from functools import cache

import numpy as np
import pytest
from scipy.optimize import linprog
from small_sets import SMALL, every_action

import regretless as rl
from regretless.games.actions.listing import list_actions
from regretless.solver.set_moves import set_moves


def cells(across, up):
    nodes = list(itertools.product(range(across + 1), range(up + 1)))
    edges = [(a, b) for a in nodes for b in ((a[0] + 1, a[1]), (a[0], a[1] + 1)) if b in nodes]
    return rl.Paths(edges, nodes[0], nodes[-1])


VALUES = [  # at T = 1, 2, 5, 10 and 20, from a separate program
    (rl.Subsets(4, 2), "linf", [1, 7 / 6, 1.875, 2.552160, 3.586094]),
    (rl.Subsets(4, 2), "l2", [0.5, 1, 1.507813, 2.118579, 3.019642]),
    (rl.Subsets(5, 2), "linf", [1.2, 1.466667, 2.253061, 3.104684, 4.342853]),
    (rl.Subsets(5, 2), "l2", [0.6, 0.9, 1.641238, 2.345082, 3.337659]),
    (rl.Rankings(3), "linf", [2, 2.5, 3.75, 5.167969]),
    (rl.Rankings(3), "l2", [2 / 3, 7 / 6, 1.716667, 2.378116, 3.337855]),
    (cells(1, 2), "linf", [1.6, 1.9, 3, 4.126719, 5.776498]),
    (cells(2, 2), "linf", [2.5, 3.086957, 4.717183, 6.503265]),
    (cells(2, 2), "l2", [0.75, 7 / 6, 1.729167, 2.387273]),
]
GAMES = [
    (rl.Subsets(4, 2), "l2"),
    (rl.Subsets(6, 3), "linf"),
    (rl.Rankings(3), "linf"),
    (SMALL["listed"](), "linf"),
    (SMALL["listed"](), "l2"),
    (SMALL["dag"](), "l2"),
]


@pytest.mark.parametrize(("actions", "adversary", "values"), VALUES)
def test_known_values(actions, adversary, values):
    horizons = [1, 2, 5, 10, 20][: len(values)]
    solved = rl.solve(actions=actions, horizon=horizons[-1], adversary=adversary)
    assert solved.value == pytest.approx(values[-1], abs=1e-6) and solved.error_bound < 1e-9
    assert solved.by_rounds_left[horizons] == pytest.approx(values, abs=1e-6)


@pytest.mark.parametrize("adversary", ["linf", "l2"])
@pytest.mark.parametrize("experts", [1, 2, 3, 4, 5])
def test_choosing_one_is_the_experts_game(experts, adversary):
    expected = rl.solve(experts, 12)
    for actions in rl.Listed(np.eye(experts)), rl.Subsets(experts, 1):
        solved = rl.solve(actions=actions, horizon=12, adversary=adversary)
        assert abs(solved.value - expected.value) <= solved.error_bound + expected.error_bound


def corners_by_brute_force(rows, l2):
    d = rows.shape[1]
    sides = np.r_[np.eye(d), -np.eye(d), rows[: len(rows) * l2]]
    limits = np.r_[np.ones(d), np.zeros(d), np.ones(len(rows) * l2)]
    bases = map(list, itertools.combinations(range(len(sides)), d))
    points = [
        np.linalg.solve(sides[b], limits[b]) for b in bases if abs(np.linalg.det(sides[b])) > 0.5
    ]
    return np.unique([p.round(12) for p in points if (sides @ p <= limits + 1e-9).all()], axis=0)


@pytest.mark.parametrize("seed", range(8))
def test_any_set_against_one_linear_program_a_position(seed):
    rng, l2 = np.random.default_rng(seed), seed % 2
    actions = rl.Listed(rng.random((5, 4)) < 0.55)
    costs = corners_by_brute_force(actions.rows, l2) @ actions.rows.T
    count = len(actions.rows)

    @cache
    def regret(totals, left):
        if not left:
            return -min(totals)
        later = np.array([regret(tuple((totals + move).round(9)), left - 1) for move in costs])
        program = np.c_[costs, -np.ones(len(costs))], -later, [[1] * count + [0]], [1]
        return linprog([0] * count + [1], *program, [(0, 1)] * count + [(None, None)]).fun

    solved = rl.solve(actions=actions, horizon=3, adversary=["linf", "l2"][l2])
    assert solved.value == pytest.approx(regret((0,) * count, 3), abs=1e-7)


def test_l2_corners_need_not_be_halves():
    moves = set_moves(every_action(rl.Subsets(5, 3)), l2=True)
    assert moves.denominator == 3 and {0, 1 / 3, 1} == set(moves.corners.ravel())


@pytest.mark.parametrize("name", SMALL)
def test_every_action_is_listed_once(name):
    actions = SMALL[name]()
    rows = list_actions(actions, 100, "a test").rows
    assert sorted(rows.tolist()) == sorted(every_action(actions).tolist())
    with pytest.raises(rl.InputError, match="too large for a test"):
        list_actions(actions, len(rows) - 1, "a test")


@pytest.mark.parametrize("seed", range(5))
def test_routes_on_two_way_roads_are_listed(seed):
    rng = np.random.default_rng(seed)
    edges = [(0, 1), (5, 1), *map(tuple, rng.integers(6, size=(8, 2)).tolist())]
    doubled = every_action(rl.Paths(edges + [edge[::-1] for edge in edges], 0, 5))
    rows = list_actions(rl.Paths(edges, 0, 5, two_way=True), 100, "a test").rows
    assert sorted(rows.tolist()) == sorted((doubled[:, :10] + doubled[:, 10:]).tolist())


def test_a_set_known_by_its_routine_is_listed():
    listed = SMALL["listed"]()
    assert rl.solve(rl.OracleSet(4, listed.best), 4).value == pytest.approx(
        rl.solve(listed, 4).value
    )


@pytest.mark.parametrize(("actions", "adversary"), GAMES)
def test_the_learner_and_the_adversary_meet_at_the_value(actions, adversary):
    solved = rl.solve(actions=actions, horizon=6, adversary=adversary)
    opponent = solved.adversary()
    tables = np.array([opponent.losses(6, seed) for seed in range(100)])
    for table in tables[:5]:
        run = rl.replay(solved.learner(), table)
        assert run.regret == pytest.approx(solved.value, abs=1e-9) and run.regret <= run.bound
    totals = tables.sum(axis=1) @ list_actions(actions, 100, "a test").rows.T
    regrets = totals - totals.min(axis=1, keepdims=True)  # of keeping to one action
    assert (regrets.mean(axis=0) > solved.value - 4 * regrets.std(axis=0) / 10).all()


@pytest.mark.parametrize(("actions", "adversary"), GAMES)
def test_the_learner_keeps_its_promise_on_real_losses(actions, adversary):
    """Regret so far and the value to come never rise, and the mixture stays on the totals."""
    rng, rows = np.random.default_rng(0), list_actions(actions, 100, "a test").rows
    for _ in range(10):
        learner = rl.Minimax(actions, 8, adversary=adversary, loss_range=(0, 3))
        (points, shares, _), table = learner.recipe.rule.positions, learner.recipe.rule.table
        paid, totals, promise = 0.0, np.zeros(len(rows)), learner.bound
        for left in range(7, -1, -1):
            losses = (rng.random(actions.dimension) * 5 - 1).clip(0, 3)
            losses /= max((rows @ losses).max() / 3, 1) if adversary == "l2" else 1
            paid, totals = paid + learner.weights() @ losses, totals + rows @ losses
            learner.update(losses)
            assert shares @ points / learner.recipe.rule.scale == pytest.approx(totals - totals[0])
            with np.errstate(over="ignore"):  # a hash wraps around
                ahead = [table.value(left, point) - point.min() for point in points]
            now = paid - totals[0] + shares @ ahead / learner.recipe.rule.scale
            assert paid - totals.min() - 1e-9 <= now <= promise + 1e-9
            promise = now


@pytest.mark.parametrize(("actions", "adversary"), [GAMES[0], *GAMES[3:5]])
@pytest.mark.parametrize("levels", [None, 5])
def test_the_audit_of_the_learner_is_the_value(actions, adversary, levels):
    solved = rl.solve(actions=actions, horizon=2 if levels else 4, adversary=adversary)
    worst = rl.audit(solved.learner(), levels=levels)
    assert worst.exact and worst.value == solved.value
    assert worst.regret == pytest.approx(solved.value, abs=1e-9)


def test_the_audit_of_a_textbook_learner_is_its_worst_table():
    actions, half = rl.Subsets(3, 2), [0, 0.5, 1]
    moves = [m for m in itertools.product(half, repeat=3) if sum(sorted(m)[1:]) <= 1]
    tables = itertools.product(moves, repeat=2)
    expected = max(rl.replay(rl.LinExp(actions, 2, adversary="l2"), t).regret for t in tables)
    worst = rl.audit(rl.LinExp(actions, 2, adversary="l2"), levels=3)
    assert worst.exact and worst.regret == pytest.approx(expected) and worst.regret > worst.value


def test_a_shifted_range():
    learner = rl.Minimax(rl.Subsets(4, 2), 3, loss_range=(5, 7))
    assert rl.audit(learner).regret == pytest.approx(3) == learner.bound
    with pytest.raises(rl.InputError, match="starts at 0"):
        rl.Minimax(SMALL["listed"](), 3, loss_range=(5, 7))


def test_routes_on_a_graph_with_cycles_are_drawn_in_order():
    roads = rl.Paths(
        [("a", "t"), ("b", "t"), ("a", "b"), ("b", "a"), ("s", "a"), ("s", "b")], *"st"
    )
    learner = rl.Minimax(roads, 5, seed=0)
    assert learner.bound == pytest.approx(rl.solve(roads, 5).value)
    assert all(learner.choose().action[0] > 3 for _ in range(20))


def test_a_set_with_an_action_that_is_always_best_is_worth_nothing():
    solved = rl.solve(rl.Listed([[1, 0], [1, 1]]), 10**9)
    assert solved.value == 0 and solved.learner().weights().tolist() == [1, 0]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"actions": rl.Subsets(100, 50)}, "too large for solve"),
        ({"actions": rl.Subsets(10**6, 2)}, "too large for solve"),
        ({"actions": rl.Rankings(4)}, "moves a round"),
        ({"actions": rl.Subsets(6, 3), "horizon": 10**6}, r"A horizon of \d+ would fit"),
        ({"horizon": None}, "needs a horizon"),
        ({"experts": 3}, "either experts"),
        ({"adversary": "comb"}, "linf, l2"),
        ({"exact": True}, "only for experts"),
        ({"tolerance": 1e-15}, "tolerance must be at least"),
        ({"feedback": "bandit"}, "only two arms"),
        ({"actions": rl.Paths([(0, 1), (1, 0)])}, "fixed ends"),
    ],
)
def test_refusals(options, complaint):
    with pytest.raises(rl.InputError, match=complaint):
        rl.solve(**{"actions": rl.Subsets(4, 2), "horizon": 5} | options)


def test_the_summary_and_the_chart():
    solved = rl.solve(actions=rl.Subsets(4, 2), horizon=10, adversary="l2")
    assert "2.1185785" in repr(solved) and solved.to_dict()["adversary"] == "l2"
    assert solved.charts()[0].series[1].y[-1] == pytest.approx(math.sqrt(5 * math.log(6)))
