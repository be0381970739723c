from fractions import Fraction

import numpy as np
import pytest

import regretless
from regretless import InputError, paper
from regretless.exact.paper import strategy
from regretless.paper import COMB, TWIN_COMB, Distribution, Strategy, atomic

HALF = Fraction(1, 2)


@pytest.mark.parametrize(("experts", "collections"), [(2, 2), (3, 6), (4, 42), (5, 1292)])
def test_atomic_distributions_are_the_minimal_balanced_collections(experts, collections):
    moves = atomic(experts)
    assert len(set(moves)) == len(moves) == collections + 1
    assert moves[0] == Distribution.uniform(experts, [])
    for move in moves[1:]:
        members = [[rank in group for rank in range(1, experts + 1)] for group, _ in move.outcomes]
        assert move.is_balanced
        assert np.linalg.matrix_rank(np.array(members, float)) == len(members)


def test_the_named_distributions_are_atomic():
    named = {COMB, TWIN_COMB, paper.TOP_TWO, paper.SINGLES, paper.PAIRS}
    assert len(named) == 5
    assert named < set(regretless.paper.atomic(3))


def test_equal_distributions_are_equal_however_written():
    assert Distribution(3, {(3, 1): HALF, (2,): HALF, (): 0}) == COMB
    assert Distribution.uniform(3, [2], {1, 3}, [2], np.array([3, 1])) == COMB
    assert TWIN_COMB.mix(COMB, 1) == COMB
    assert TWIN_COMB.mix(paper.SINGLES, Fraction(1, 4)).mean_gains == (Fraction(11, 24),) * 3


@pytest.mark.parametrize(
    ("gaps", "regret", "after"),
    [
        ((2, 3), 0, [(1, 4), (3, 2)]),
        ((0, 3), HALF, [(1, 3), (1, 2)]),
        ((2, 0), 0, [(2, 1), (1, 1)]),
        ((0, 0), HALF, [(0, 1), (1, 0)]),
    ],
)
def test_comb_in_the_four_kinds_of_state(gaps, regret, after):
    assert paper.step_regret(COMB, gaps) == regret
    assert paper.transitions(COMB, gaps) == dict.fromkeys(after, HALF)


def test_known_values():
    assert Strategy(atomic(3)).value((0, 0), 12) == Fraction(1925, 1024)
    assert float(Strategy(atomic(4)).value((0, 0, 0), 10)) == pytest.approx(2.0299074074074066)
    assert float(Strategy(COMB).value((0, 0), 100)) == pytest.approx(5.314912758680517)


def test_comb_is_not_the_best_coin_for_five_experts():
    better = Distribution.uniform(5, [1, 3], [2, 4, 5])
    assert Strategy(paper.comb(5)).value([0] * 4, 5) == Fraction(49, 32)
    assert Strategy(better).value([0] * 4, 5) == Fraction(25, 16)


def test_the_best_strategy_is_greedy_for_itself():
    best = Strategy(atomic(3))
    greedy = [move for move in atomic(3) if best.greedy_error((0, 0), 7, move) == 0]
    assert greedy == [paper.SINGLES]
    assert best.action_value((0, 0), 7, paper.SINGLES) == best.value((0, 0), 7)


def test_a_long_game_needs_no_deep_recursion():
    assert Strategy(Distribution.uniform(2, [1, 2])).value([0], 5000) == 0


def test_a_game_past_the_limit_is_refused_and_the_strategy_still_works(monkeypatch):
    monkeypatch.setattr(strategy, "MOST_WORK", 2000)
    best = Strategy(atomic(3))
    with pytest.raises(InputError, match="8 would fit here, not 50"):
        best.value((0, 0), 50)
    assert best.value((0, 0), 8) == Fraction(595, 384)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: atomic(6), "experts must be a whole number from 2 to 5"),
        (lambda: paper.comb(1), "experts must be"),
        (lambda: Distribution(3, [1, 2]), "chances must map"),
        (lambda: Distribution(3, {(1,): 0.5, (2,): 0.5}), "exact Fraction"),
        (lambda: Distribution(3, {(1,): HALF}), "sum to 1"),
        (lambda: Distribution.uniform(3), "sum to 1"),
        (lambda: Distribution.uniform(3, [0]), "a rank must be a whole number from 1 to 3"),
        (lambda: Distribution.uniform(3, 1, 2), "collection of ranks"),
        (lambda: COMB.mix(TWIN_COMB, 2), "weight must be"),
        (lambda: COMB.mix(paper.comb(4), HALF), "on 3 ranks"),
        (lambda: paper.step_regret(Distribution.uniform(3, [1]), (0, 0)), "balanced"),
        (lambda: paper.step_regret("comb", (0, 0)), "must be a Distribution"),
        (lambda: paper.transitions(COMB, (0, 0, 0)), "length 2 for 3 experts"),
        (lambda: paper.transitions(COMB, (0, -1)), "a gap must be"),
        (lambda: paper.transitions(COMB, 0), "gaps must be a sequence"),
        (lambda: paper.bellman(COMB, 0), "value must be a function"),
        (lambda: Strategy([]), "rule must give"),
        (lambda: Strategy(lambda gaps, rounds: None).value((0, 0), 1), "rule must give"),
        (lambda: Strategy(COMB).value((0,), 1), "length 2"),
        (lambda: Strategy(COMB).value((0, 0), -1), "rounds must be"),
        (lambda: Strategy(COMB).action_value((0, 0), 0, COMB), "rounds must be"),
        (lambda: paper.exchange_weight(paper.comb(4), (0, 0, 0)), "for three experts"),
        (lambda: paper.hitting_probability((1, 0), 0.5), "steps must be"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
