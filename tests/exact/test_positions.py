"""`game.at`, against one linear program a position."""

import functools
import itertools

import numpy as np
import pytest
from linear_programs import round_value

import regretless as rl


@functools.cache
def brute_force(left, gaps):
    if left == 0:
        return 0.0
    return round_value(gaps, lambda after: brute_force(left - 1, clipped(after, left - 1)))


def clipped(totals, left):
    return tuple(sorted(min(total - min(totals), left) for total in totals))


def conceded(weights, totals, value_after):
    """The most regret that these weights allow, with optimal play after them."""
    return max(
        weights @ losses + value_after(totals + losses) - ((totals + losses).min() - totals.min())
        for losses in np.array(list(itertools.product((0, 1), repeat=len(totals))))
    )


@pytest.mark.parametrize(("experts", "horizon"), [(2, 9), (3, 7), (4, 5), (5, 3)])
def test_the_value_and_the_play_are_those_of_brute_force(experts, horizon):
    game, rng = rl.solve(experts, horizon), np.random.default_rng(experts)
    every = itertools.combinations_with_replacement(range(4), experts - 1)
    for played, gaps in itertools.product(range(horizon), every):
        totals, left = rng.permutation([0, *gaps]) + played, horizon - played
        place = game.at(totals, played)
        exact = brute_force(left, clipped(totals.tolist(), left))
        assert abs(place.value - exact) <= place.error_bound + 1e-12 < 1.1e-9
        assert place.weights.min() >= 0 and place.weights.sum() == pytest.approx(1)

        def after(totals, left=left - 1):
            return brute_force(left, clipped(totals.tolist(), left))

        assert conceded(place.weights, totals, after) == pytest.approx(exact, abs=1e-8)


@pytest.mark.parametrize("experts", [1, 2, 3, 4])
def test_the_start_is_the_game_and_the_end_is_worth_nothing(experts):
    game = rl.solve(experts, 40)
    start, end = game.at([0] * experts, 0), game.at(range(experts), 40)
    assert start.value == pytest.approx(game.value, abs=2e-9)
    assert start.weights == pytest.approx(1 / experts)
    assert (end.value, end.weights[0]) == (0, 1)


@pytest.mark.parametrize("totals", [[3, 3, 4, 6], [0, 30, 30, 30], [0, 0, 1, 59], [9, 0, 22, 40]])
@pytest.mark.parametrize("tolerance", [1e-9, 1e-2])
def test_the_error_bound_holds_far_from_the_start(totals, tolerance):
    game = rl.solve(4, 120, tolerance=0.1)
    place, exact = game.at(totals, 60, tolerance=tolerance), game.at(totals, 60, tolerance=0)
    assert abs(place.value - exact.value) <= place.error_bound + exact.error_bound
    assert place.error_bound <= tolerance


def test_an_expert_that_is_too_far_behind_has_left_the_game():
    four, three = rl.solve(4, 50).at([2, 0, 10**9, 3], 9), rl.solve(3, 50).at([2.5, 0.5, 3.5], 9)
    assert four.value == pytest.approx(three.value, abs=2e-9)
    assert four.weights[2] < 1e-8 and "further apart" in str(four)


@pytest.mark.parametrize(
    "totals", [[0, 0], [3, 1], [0, 0, 0], [2, 0, 3], [0, 0, 0, 0], [1, 0, 4, 1]]
)
def test_a_game_that_stops_at_random_meets_its_own_equation(totals):
    game, totals = rl.solve(len(totals), stop_probability=0.3), np.array(totals)
    place = game.at(totals)
    gaps = tuple(sorted((totals - totals.min()).tolist()))
    best = round_value(gaps, lambda after: game.at(after).value)
    assert place.value == pytest.approx(0.7 * best, abs=1e-8)
    assert conceded(place.weights, totals, lambda x: game.at(x).value) == pytest.approx(best, 1e-6)


@pytest.mark.parametrize(
    ("totals", "played", "message"),
    [
        ([1, 2], 3, "totals must be 3 numbers"),
        ([1, 2, np.nan], 3, "totals must be 3 numbers"),
        (["a", "b", "c"], 3, "totals must be 3 numbers"),
        ([1, 2, 2.5], 3, "differ by whole numbers"),
        ([1, 2, 2], 11, "round must be .* to 10"),
        ([1, 2, 2], None, "give round"),
    ],
)
def test_refusals(totals, played, message):
    with pytest.raises(rl.InputError, match=message):
        rl.solve(3, 10).at(totals, played)


def test_labelled_totals_keep_their_labels():
    game = rl.solve(3, 10)
    place = game.at({"b": 2, "c": 0, "a": 1}, 4)
    assert place.columns()["expert"] == ["b", "c", "a"]
    assert (place.weights == game.at([2, 0, 1], 4).weights).all()


def test_other_games_have_no_positions():
    for game in rl.solve(2, 3, feedback="bandit"), rl.solve(2, 3, adversary="comb"):
        with pytest.raises(rl.InputError, match="experts game with full feedback"):
            game.at([0, 0], 0)


def test_the_command(cli, tmp_path):
    game = "solve", "--experts", 4, "--horizon", 40
    found = cli(*game, "--totals", "3,3,4,6", "--round", 10, "--json").json
    assert found == rl.solve(4, 40).at([3, 3, 4, 6], 10).to_dict()
    told = cli(*game, "--totals", "3, 3, 4, 6", "--round", 10, "--report", tmp_path / "a.html")
    assert f"{found['value']:.6f}"[:-1] in told.out and "<svg" in (tmp_path / "a.html").read_text()
    assert "--totals" in cli(*game, "--round", 10).err
    assert "4 numbers" in cli(*game, "--totals", "1,x,2,3", "--round", 10).err
