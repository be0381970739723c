"""Two arms with bandit feedback, and the audit of bandit learners."""

import copy
import itertools

import numpy as np
import pytest
from scipy.optimize import linprog

import regretless as rl

pytestmark = pytest.mark.slow


def value_in_sequence_form(horizon):
    """One linear program over all histories. A history has its chance, and a regret to each arm."""
    steps = list(itertools.product(range(2), repeat=2))  # an arm and its loss
    histories = [h for t in range(horizon) for h in itertools.product(steps, repeat=t)]
    names = [(h, kind, i) for h in histories for kind in ("pull", "regret") for i in range(2)]
    unit = dict(zip([*names, "value"], np.eye(len(names) + 1), strict=True))
    equal, below = [], [unit[(), "regret", best] - unit["value"] for best in range(2)]
    for h in histories:
        reached = unit[h[:-1], "pull", h[-1][0]] if h else 0
        equal.append(unit[h, "pull", 0] + unit[h, "pull", 1] - reached)
        for losses, best in itertools.product(steps, range(2)):
            row = -unit[h, "regret", best]
            for arm in range(2):
                row += (losses[arm] - losses[best]) * unit[h, "pull", arm]
                row += unit.get(((*h, (arm, losses[arm])), "regret", best), 0)
            below.append(row)
    return linprog(unit["value"], below, [0] * len(below), equal, np.eye(len(equal))[0]).fun


@pytest.mark.parametrize("horizon", range(1, 6))
def test_the_bracket_holds_the_value_of_the_whole_game(horizon):
    solved = rl.solve(experts=2, horizon=horizon, feedback="bandit")
    assert abs(solved.value - value_in_sequence_form(horizon)) <= solved.error_bound <= 1e-5


@pytest.mark.parametrize(
    ("horizon", "low", "high"),
    [(7, 1.136159, 1.136161), (10, 1.3738, 1.3746), (50, 3.2630, 3.2657), (100, 4.7055, 4.7139)],
)
def test_known_brackets(horizon, low, high):
    solved = rl.solve(experts=2, horizon=horizon, feedback="bandit")
    assert low - solved.error_bound <= solved.value <= high + solved.error_bound
    assert 0 < solved.error_bound <= 1e-6 * horizon


def test_a_loose_bracket_holds_a_tight_one():
    loose, tight = (rl.solve(2, 30, tolerance=t, feedback="bandit") for t in (0.05, 1e-6))
    assert abs(loose.value - tight.value) + tight.error_bound <= loose.error_bound <= 0.05
    assert loose.learner().bound == pytest.approx(loose.value + loose.error_bound, abs=1e-12)


@pytest.mark.parametrize(("horizon", "levels"), [(1, 2), (2, 3), (5, 4), (7, 2), (10, 2)])
def test_the_audit_of_the_learner_is_within_the_bracket(horizon, levels):
    solved = rl.solve(experts=2, horizon=horizon, feedback="bandit")
    worst = rl.audit(solved.learner(loss_range=(-1, 3)), levels=levels)
    assert worst.exact and abs(worst.regret / 4 - solved.value) <= solved.error_bound
    assert "That is the value of the game" in repr(worst)


def test_the_learner_keeps_its_bound_over_a_long_game():
    learner, regrets = rl.Minimax(2, 100, feedback="bandit"), []
    table = np.c_[np.full(100, 0.6), np.full(100, 0.3)]
    for seed in range(300):
        (twin := copy.deepcopy(learner)).reseed(seed)
        regrets.append(rl.replay(twin, table).regret)
    assert np.mean(regrets) <= learner.bound + 3 * np.std(regrets) / 300**0.5 < 6


@pytest.mark.parametrize(("make", "regret"), [(rl.Exp3, 2.8266), (rl.TsallisINF, 2.7068)])
def test_known_worst_cases(make, regret):
    worst = rl.audit(make(2, 10))
    assert worst.regret == pytest.approx(regret, abs=1e-4) and worst.value < regret < worst.bound


@pytest.mark.parametrize(
    "make", [lambda: rl.Exp3(3, rate=0.3), lambda: rl.auto(3, "bandit", loss_range=(0, 1))]
)
def test_an_audit_of_three_arms_against_play_through_the_learners_methods(make):
    def regret(learner, left, best):
        total = 0.0
        for arm, chance in enumerate(learner.weights() if left else ()):
            options = []
            for loss in 0, 1:
                for seed in itertools.count():
                    (twin := copy.deepcopy(learner)).reseed(seed)
                    if (decision := twin.choose()).action[0] == arm:
                        break
                twin.update(loss, decision)
                options.append(
                    chance * (loss + regret(twin, left - 1, best)) - loss * (arm == best)
                )
            total += max(options)
        return total

    learner = make()
    assert rl.audit(learner, 3).regret == pytest.approx(regret(learner, 3, 0))


@pytest.mark.parametrize(
    ("attempt", "complaint"),
    [
        (lambda: rl.solve(3, 5, feedback="bandit"), "only two arms"),
        (lambda: rl.solve(2, 10**7, feedback="bandit"), r"A horizon of \d+ would fit"),
        (lambda: rl.solve(2, 5, tolerance=0, feedback="bandit"), "tolerance must be"),
        (lambda: rl.solve(2, 5, feedback="bandit").adversary(), "audit finds the worst"),
        (lambda: rl.Minimax(2, stop_probability=0.1, feedback="bandit"), "fixed horizon"),
        (lambda: rl.audit(rl.Exp3(2, 100)), r"A horizon of \d+ would fit"),
        (lambda: rl.audit(rl.Scrible(2, 5)), "random draws of its own"),
        (lambda: rl.audit(rl.LinExp(rl.Subsets(4, 2), 5, feedback="semi")), "single arms"),
    ],
)
def test_refusals(attempt, complaint):
    with pytest.raises(rl.InputError, match=complaint):
        attempt()
