"""The lemmas and theorems of the three-experts paper. `n` is the number of rounds left."""

import itertools
import math
import random
from collections import Counter
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from proofs import added, grid
from scipy.optimize import linprog

from regretless import paper
from regretless.paper import COMB, PAIRS, SINGLES, TOP_TWO, TWIN_COMB, Strategy, atomic

ORIGIN = (0, 0)
STATES = list(itertools.product(range(6), repeat=2))
HALF = Fraction(1, 2)

comb_play = Strategy(COMB)
best_play = Strategy(atomic(3))


def gaps_of(totals):
    return tuple(a - b for a, b in itertools.pairwise(sorted(totals, reverse=True)))


@cache
def minimax_regret(totals, n):
    """The game itself, against any gains: one linear program a state."""
    if n == 0:
        return max(totals)
    vectors = grid(len(totals))
    later = [minimax_regret(tuple(sorted(added(totals, gains))), n - 1) for gains in vectors]
    return linprog(
        c=[0] * len(totals) + [1],
        A_ub=-np.column_stack([vectors, np.ones(len(vectors))]),
        b_ub=-np.array(later),
        A_eq=[[1] * len(totals) + [0]],
        b_eq=[1],
    ).fun


@pytest.mark.parametrize(("experts", "horizon"), [(2, 6), (3, 5), (4, 4), (5, 3)])
def test_lemma_1_a_balanced_adversary_is_minimax(experts, horizon):
    value = Strategy(atomic(experts)).value((0,) * (experts - 1), horizon)
    assert value == pytest.approx(minimax_regret((0,) * experts, horizon), abs=1e-12)


@pytest.mark.parametrize("experts", [3, 4])
def test_lemma_2_regret_is_the_best_total_plus_the_step_regrets(experts):
    @cache
    def rule(gaps, n):
        return random.Random(f"{gaps}{n}").choice(atomic(experts))

    def regret(totals, n):
        if n == 0:
            return max(totals)
        ranked = sorted(totals, reverse=True)
        followed = n % experts + 1  # any learner will do
        return sum(
            chance * regret([t + (r in group) for r, t in enumerate(ranked, 1)], n - 1)
            - chance * (followed in group)
            for group, chance in rule(gaps_of(totals), n).outcomes
        )

    strategy = Strategy(rule)
    for totals in itertools.combinations_with_replacement(range(3), experts):
        assert regret(totals, 4) == max(totals) + strategy.value(gaps_of(totals), 4)


@pytest.mark.parametrize("experts", [2, 3, 4, 5])
def test_lemmas_3_and_4_regret_comes_from_splitting_tied_leaders(experts):
    for gaps in itertools.product(range(2), repeat=experts - 1):
        regrets = {move: paper.step_regret(move, gaps) for move in atomic(experts)}
        assert 0 <= min(regrets.values()) <= max(regrets.values()) <= 1
        leaders = (*gaps, 1).index(1) + 1
        if leaders == 1:
            assert set(regrets.values()) == {0}
        if leaders == 2:
            splitting = [m for m in regrets if all((1 in g) != (2 in g) for g, _ in m.outcomes)]
            assert {regrets[move] for move in splitting} == {max(regrets.values())} == {HALF}


def test_lemma_5_comb_twin_comb_and_their_mixtures_have_one_value():
    others = [Strategy(TWIN_COMB), Strategy(lambda _, n: COMB.mix(TWIN_COMB, Fraction(1, n)))]
    for gaps, n, other in itertools.product(STATES, range(16), others):
        assert other.value(gaps, n) == comb_play.value(gaps, n)


def arbitrary(gaps):
    return Fraction(random.Random(str(gaps)).randrange(10**9))


def test_lemma_6_holds_with_a_mixture_that_depends_on_the_state():
    for move, gaps in itertools.product(atomic(3), STATES[1:]):
        mixture = TWIN_COMB.mix(COMB, paper.exchange_weight(move, gaps))
        before = paper.bellman(move, paper.bellman(mixture, arbitrary))
        after = paper.bellman(TWIN_COMB, paper.bellman(move, arbitrary))
        assert before(gaps) == after(gaps)
    weights = {paper.exchange_weight(move, gaps) for move in atomic(3) for gaps in STATES}
    assert weights == {0, HALF, Fraction(2, 3), 1, None}


def test_lemma_6_fails_with_one_mixture_for_all_states_and_at_the_origin():
    assert paper.exchange_weight(SINGLES, (0, 2)) == HALF
    assert paper.exchange_weight(SINGLES, (2, 2)) == 0
    with_comb, with_twin = (
        paper.bellman(SINGLES, paper.bellman(move, arbitrary))((2, 2)) for move in (COMB, TWIN_COMB)
    )
    assert with_comb != with_twin  # so at (2, 2) no weight but 0 will do
    assert paper.exchange_weight(TOP_TWO, ORIGIN) is None
    assert paper.exchange_weight(PAIRS, ORIGIN) is None


def origin_error_bound(n):
    return Fraction(1, 6) * HALF ** (n - 1)


@pytest.mark.parametrize("n", range(1, 21))
def test_lemma_7_is_tight_and_off_by_two_for_singles(n):
    for move in TWIN_COMB, COMB, TOP_TWO:
        assert comb_play.greedy_error(ORIGIN, n, move) == origin_error_bound(n)
    assert comb_play.greedy_error(ORIGIN, n, SINGLES) == (0 if n % 2 else 2 * origin_error_bound(n))


def test_proposition_1_twin_comb_is_a_simple_walk():
    for gaps in STATES[1:]:
        steps = {
            paper.walk_index(after) - paper.walk_index(gaps): chance
            for after, chance in paper.transitions(TWIN_COMB, gaps).items()
        }
        assert steps == {-1: HALF, 1: HALF}


def test_lemma_8_greedy_error_is_carried_back_from_the_origin():
    for gaps, n in itertools.product(STATES, range(1, 15)):
        bound = sum(
            paper.hitting_probability(gaps, t) * origin_error_bound(n - t) for t in range(n)
        )
        assert 0 <= comb_play.greedy_error(gaps, n, COMB) <= bound


@pytest.mark.parametrize("start", [(0, 0), (1, 0), (0, 1), (3, 0), (2, 3)])
def test_hitting_probability_matches_the_walk(start):
    alive = Counter({start: 1})
    for steps in range(25):
        assert paper.hitting_probability(start, steps) == alive.pop(ORIGIN, 0)
        before, alive = alive, Counter()
        for gaps, mass in before.items():
            alive.update({s: mass * p for s, p in paper.transitions(TWIN_COMB, gaps).items()})


def test_lemma_9_no_hitting_time_is_likely():
    for steps in range(1, 120):
        likeliest = max(paper.hitting_probability((x, 0), steps) for x in range(steps + 1))
        assert likeliest <= 2 / steps * math.sqrt(2 / math.pi)


@pytest.mark.parametrize("horizon", range(1, 21))
def test_theorem_1_comb_is_nearly_optimal(horizon):
    shortfall = best_play.value(ORIGIN, horizon) - comb_play.value(ORIGIN, horizon)
    assert 0 < shortfall <= Fraction(1, 6) < 12 * math.log(horizon + 1) ** 2


@pytest.mark.parametrize("horizon", range(2, 21, 2))
def test_theorem_2_gives_the_value_one_round_later(horizon):
    half = horizon // 2 + 1
    formula = Fraction(math.comb(horizon + 2, half) * half, 3 * 2**horizon)
    assert formula == best_play.value(ORIGIN, horizon + 1)
    assert abs(best_play.value(ORIGIN, horizon) - formula) <= 12 * math.log(horizon + 1) ** 2


@cache
def comb_learner_worst_case(totals, n):
    """The largest regret of the learner of Figure 4, which breaks ties by column."""
    if n == 0:
        return max(totals)

    def worth(totals, n):
        return max(totals) + comb_play.value(gaps_of(totals), n)

    first, second, third = sorted(range(3), key=lambda expert: -totals[expert])
    weights = {
        expert: worth(added(totals, [k == expert for k in range(3)]), n - 1) - worth(totals, n)
        for expert in (first, second)
    }
    weights[third] = 1 - sum(weights.values())
    assert min(weights.values()) >= 0
    return max(
        comb_learner_worst_case(added(totals, gains), n - 1)
        - sum(weights[expert] * gain for expert, gain in enumerate(gains))
        for gains in grid(3)
    )


def test_theorem_3_the_comb_learner_is_nearly_optimal():
    for horizon in range(1, 11):
        excess = comb_learner_worst_case((0, 0, 0), horizon) - best_play.value(ORIGIN, horizon)
        assert 0 <= excess <= 36 * math.log(horizon + 1) ** 2
    assert comb_learner_worst_case((0, 0, 0), 10) == 2.396484375
