import itertools
import math
import pickle
import re
from collections import defaultdict
from fractions import Fraction

import numpy as np
import pytest
from linear_programs import round_value, value_by_scipy

import regretless as rl
from regretless.base.random import seeded
from regretless.exact.choices import choice_grid
from regretless.solver import induction
from regretless.solver.game import Game
from regretless.solver.positions import move_count, node_count, position_tree
from regretless.solver.table import value_table

VALUES = {
    (2, 101): 4.019256488052527,
    (3, 10): 1.72265625,
    (3, 40): 3.385008565728639,
    (3, 100): 5.332478904940977,
    (3, 301): 9.236187893419576,
    (3, 10**6): 531.9231735159538,
    (3, 10**9): 16820.88348433962,
    (4, 10): 2.0299074074074066,
    (4, 40): 3.987808362621199,
    (4, 100): 6.281906141386425,
    (5, 5): 1.6083333333333334,
    (5, 40): 4.404397296152569,
    (5, 60): 5.383085882199255,
    (6, 10): 2.398646626459227,
    (6, 30): 4.103215335223613,
    (7, 20): 3.5474993919721465,
    (8, 14): 3.109855140248187,
    (10, 8): 2.5291697411547394,
}
FORCED = [
    (3, 10, "comb", 1.6728515625),
    (3, 40, "twin-comb", 3.357638187350858),
    (3, 100, "comb", 5.314912758680517),
    (4, 40, "comb", 3.9552152749),
    (5, 60, "comb", 5.3103930548),
    (5, 60, "1,3", 5.3504535599),
    (6, 13, "comb", 2.6254882812),
    (6, 13, (1, 3, 6), 2.6433105469),
]


@pytest.mark.parametrize(("game", "value"), VALUES.items())
def test_reference_values(game, value):
    solved = rl.solve(*game)
    assert solved.error_bound <= 1e-9
    assert abs(solved.value - value) <= solved.error_bound + 1e-14 * value


@pytest.mark.parametrize("game", [(4, 7), (5, 5), (6, 4), (8, 3)])
def test_agrees_with_scipy(game):
    assert rl.solve(*game, tolerance=0).value == pytest.approx(value_by_scipy(*game), abs=1e-12)


def test_exact_fractions():
    listed = "2/3 5/6 1 9/8 5/4 65/48 35/24 595/384 105/64 441/256 231/128 1925/1024"
    found = [rl.solve(3, horizon, exact=True) for horizon in range(1, 13)]
    assert [one.value for one in found] == list(map(Fraction, listed.split()))
    assert found[0].error_bound == 0
    assert rl.solve(5, 5, adversary="comb", exact=True).value == Fraction(49, 32)
    assert rl.solve(5, 5, adversary="best", exact=True).value == Fraction(25, 16)


@pytest.mark.parametrize("adversary", [None, "comb"])
@pytest.mark.parametrize("experts", [2, 3])
def test_closed_forms_keep_to_their_error_bound(experts, adversary):
    for horizon in [*range(1, 130), 999, 4096, 10_000]:
        near = rl.solve(experts, horizon, adversary=adversary)
        exact = rl.solve(experts, horizon, adversary=adversary, exact=True)
        assert abs(Fraction(near.value) - exact.value) <= near.error_bound


@pytest.mark.parametrize("tolerance", [0.3, 1e-2, 1e-4, 1e-7, 1e-10])
@pytest.mark.parametrize("game", [Game(2, 400), Game(3, 301), Game(3, None, 0.1)])
def test_induction_brackets_the_closed_forms(game, tolerance):
    found = induction.induct(game, tolerance, threads=1)
    value = rl.solve(game.experts, game.horizon, game.stop_probability or None).value
    assert found.lower <= value <= found.upper <= found.lower + 2 * tolerance


@pytest.mark.parametrize("tolerance", [1.0, 1e-2, 1e-4])
@pytest.mark.parametrize("game", [(4, 100), (5, 60), (7, 20)])
def test_a_loose_tolerance_still_bounds_the_error(game, tolerance):
    solved = rl.solve(*game, tolerance=tolerance)
    assert abs(solved.value - VALUES[game]) <= solved.error_bound <= tolerance


def test_caps_that_prove_too_narrow_are_widened(monkeypatch):
    usual = induction._caps
    monkeypatch.setattr(induction, "_caps", lambda game, aim, *rest: usual(game, 300 * aim, *rest))
    shares = []
    solved = rl.solve(4, 100, tolerance=1e-3, progress=shares.append)
    assert shares.count(1.0) > 1
    assert abs(solved.value - VALUES[4, 100]) <= solved.error_bound <= 1e-3


def test_threads_change_no_digit():
    assert len({rl.solve(6, 30, threads=threads).value for threads in (1, 2, 5)}) == 1


def test_progress_rises_to_one():
    shares = []
    rl.solve(4, 30, progress=shares.append)
    assert shares == sorted(shares) and shares[-1] == 1


def test_the_tree_numbers_every_position_once():
    tree, steps, rooms = position_tree(4, 3), np.zeros(4, int), np.zeros(4, int)
    seen, moves, experts = [], 0, tree.seek(0, 3, steps, rooms)
    for node in range(node_count(4, 3)):
        again = np.zeros((2, 4), int)
        assert tree.seek(node, 3, *again) == experts
        assert (again[0, :experts] == steps[:experts]).all()
        seen.append(tuple(steps[:experts].cumsum()))
        moves += math.prod(seen[-1].count(gap) + 1 for gap in set(seen[-1]))
        experts = tree.advance(experts, steps, rooms)
    rests = (itertools.combinations_with_replacement(range(4), size) for size in range(4))
    assert sorted(seen) == sorted((0, *rest) for rest in itertools.chain(*rests))
    assert moves == move_count(4, 3)


def test_a_random_stop():
    assert rl.solve(3, stop_probability=0.1).value == pytest.approx(1.3764944032, abs=1e-10)
    table, solved = value_table(Game(4, None, 0.2)), rl.solve(4, stop_probability=0.2)

    def value(gaps):
        return table.value(0, np.array(gaps, float))

    assert value((0, 0, 0, 0)) == pytest.approx(solved.value, abs=2e-9)
    for gaps in (0, 0, 0, 0), (0, 0, 1, 3), (0, 2, 2, 5):
        assert value(gaps) == pytest.approx(0.8 * round_value(gaps, value), abs=1e-8)


@pytest.mark.parametrize(("experts", "horizon", "adversary", "regret"), FORCED)
def test_regret_forced_by_ranks(experts, horizon, adversary, regret):
    assert rl.solve(experts, horizon, adversary=adversary).value == pytest.approx(regret, abs=1e-9)


def forced_by_brute_force(experts, horizon, ranks):
    in_set, best = np.isin(np.arange(1, experts + 1), ranks), 0
    for coins in itertools.product((False, True), repeat=horizon):
        totals = np.zeros(experts, int)
        for coin in coins:
            totals = np.sort(totals + (in_set == coin))
        best += int(totals[0])
    return Fraction(horizon, 2) - Fraction(best, 2**horizon)


@pytest.mark.parametrize("experts", [1, 2, 3, 4])
def test_every_rank_set_against_brute_force(experts):
    forced = {}
    for size in range(1, experts + 1):
        for ranks in itertools.combinations(range(1, experts + 1), size):
            forced[ranks] = forced_by_brute_force(experts, 7, ranks)
            assert rl.solve(experts, 7, adversary=ranks, exact=True).value == forced[ranks]
    assert rl.solve(experts, 7, adversary="best", exact=True).value == max(forced.values())


def test_the_best_set_beats_comb_and_plays():
    best = rl.solve(6, 13, adversary="best")
    assert best.ranks == best.adversary().ranks == (1, 3, 6)
    assert len(best.to_frame()) == 31 and "{1, 3, 6}" in repr(best)


@pytest.mark.parametrize("tolerance", [0.1, 1e-3, 1e-9])
def test_rank_sets_keep_to_their_error_bound(tolerance):
    near = rl.solve(5, 60, adversary="1,3", tolerance=tolerance)
    assert abs(near.value - 5.3504535599465) <= near.error_bound + 1e-12 <= tolerance
    stopped = rl.solve(2, stop_probability=0.05, adversary="comb", tolerance=tolerance)
    value = rl.solve(2, stop_probability=0.05).value
    assert abs(stopped.value - value) <= stopped.error_bound <= tolerance


class Coins:
    """Stands in for the generator, to visit each sixth of [0, 1)."""

    def __init__(self, point):
        self.uniform = lambda: point


def forced_by_few_experts_dealer(strategy, experts, rounds, survival):
    chances, regret = {(0.0,) * experts: survival}, 0.0
    for t in range(rounds):
        after = defaultdict(float)
        for gaps, chance in chances.items():
            rows = np.zeros((6, experts))
            for sixth, row in enumerate(rows):
                strategy.gaps[:] = gaps
                strategy.next_losses(t, None, Coins((sixth + 0.5) / 6), row)
                after[tuple(sorted(strategy.gaps))] += chance * survival / 6
            assert np.ptp(rows.sum(axis=0)) == 0  # balanced
            regret += chance * (rows.mean() - (rows + gaps).min(axis=1).mean())
        chances = after
    return regret


@pytest.mark.parametrize("experts", [1, 2, 3])
@pytest.mark.parametrize("length", [*range(1, 9), 24, 25, 0.4])
def test_the_optimal_adversary_forces_the_value_exactly(experts, length):
    stops = length < 1
    solved = rl.solve(experts, stop_probability=length) if stops else rl.solve(experts, length)
    rounds = 45 if stops else length
    strategy = solved.adversary().strategy(rounds, seeded(0))
    forced = forced_by_few_experts_dealer(strategy, experts, rounds, 1 - length if stops else 1)
    assert forced == pytest.approx(solved.value, abs=1e-9)


@pytest.mark.parametrize("game", [(4, 12), (6, 7)])
def test_the_optimal_pair_meet_at_the_value_on_every_run(game):
    solved = rl.solve(*game)
    adversary = pickle.loads(pickle.dumps(solved.adversary()))
    tables = np.array([adversary.losses(game[1], seed) for seed in range(1000)])
    for table in tables[:20]:
        assert rl.replay(solved.learner(), table).regret == pytest.approx(solved.value, abs=1e-9)
    regrets = tables[:, :, 0].sum(axis=1) - tables.sum(axis=1).min(axis=1)  # of the first expert
    assert abs(regrets.mean() - solved.value) < 4 * regrets.std() / math.sqrt(len(regrets))


def test_the_optimal_adversary_keeps_to_its_horizon():
    assert rl.OptimalAdversary(3).losses(10_000, seed=0).shape == (10_000, 3)
    with pytest.raises(rl.InputError, match="for 5 rounds"):
        rl.solve(4, 5).adversary().losses(6)


def test_the_grid_of_choices():
    odd, even = choice_grid(9), choice_grid(10)
    assert odd.categories[odd.cells[0, 0]] == "one wins"
    assert even.categories[even.cells[0, 0]] == "one loses"
    assert "TWIN-COMB" in even.categories[even.cells[0, 1]]
    assert even.categories[choice_grid(10).cells[1, 1]] == "COMB or TWIN-COMB"


@pytest.mark.parametrize(
    "arguments",
    [
        {"experts": 1, "horizon": 5},
        {"experts": 3, "horizon": 10**9},
        {"experts": 3, "horizon": 7, "exact": True},
        {"experts": 4, "horizon": 9},
        {"experts": 4, "stop_probability": 0.3},
        {"experts": 4, "horizon": 9, "adversary": "best"},
    ],
)
def test_results_describe_themselves(arguments):
    solved = rl.solve(**arguments)
    assert f"{float(solved.value):.12g}"[:5] in repr(solved)
    assert solved.charts() and solved.to_frame()["value"][0] == float(solved.value)


@pytest.mark.parametrize(
    "arguments",
    [
        {"experts": 10, "horizon": 1000},
        {"experts": 60, "horizon": 10**9, "tolerance": 0},
        {"experts": 5, "stop_probability": 1e-12},
        {"experts": 6, "horizon": 10**7, "adversary": "comb"},
    ],
)
def test_a_large_game_is_refused_with_one_that_fits(arguments):
    with pytest.raises(rl.InputError, match=r"would take about .* [MG]B, .* would fit"):
        rl.solve(**arguments)


def test_the_suggested_horizon_fits():
    with pytest.raises(rl.InputError) as refusal:
        rl.solve(5, 1000, time_limit=0.02)
    horizon = int(re.search(r"horizon of (\d+)", str(refusal.value))[1])
    assert rl.solve(5, horizon, time_limit=0.02).value > 0
    with pytest.raises(rl.InputError):
        rl.solve(5, horizon + 1, time_limit=0.02)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"experts": 0, "horizon": 5}, "experts"),
        ({"experts": 4}, "either a horizon"),
        ({"experts": 4, "horizon": 5, "stop_probability": 0.1}, "either a horizon"),
        ({"experts": 4, "stop_probability": 1.0}, "stop_probability"),
        ({"experts": 4, "horizon": 5, "tolerance": math.nan}, "tolerance"),
        ({"experts": 4, "horizon": 5, "tolerance": 1e-17}, "at least"),
        ({"experts": 4, "horizon": 50, "tolerance": 1e-17, "adversary": "comb"}, "at least"),
        ({"experts": 4, "stop_probability": 0.1, "tolerance": 0}, "tolerance"),
        ({"experts": 4, "horizon": 5, "exact": True}, "3 experts"),
        ({"experts": 3, "stop_probability": 0.1, "exact": True}, "horizon"),
        ({"experts": 4, "horizon": 5, "adversary": "1,5"}, "rank"),
        ({"experts": 40, "horizon": 5, "adversary": "best"}, "fewer experts"),
        ({"experts": 4, "horizon": 5, "threads": 0}, "threads"),
    ],
)
def test_bad_input(arguments, complaint):
    with pytest.raises(rl.InputError, match=complaint):
        rl.solve(**arguments)
