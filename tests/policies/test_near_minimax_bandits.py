"""`NearMinimax` with partial feedback, against docs/proofs/near-minimax-bandits.md."""

import itertools
import math

import numpy as np
import pytest
from scipy import optimize
from small_sets import SMALL, every_action, grid

import regretless as rl
from regretless.base.jit import call
from regretless.games.projections.items import Items
from regretless.games.projections.projection import project
from regretless.policies.combinatorial.scaled_leader import Theory

BOUNDS = {  # with that horizon, and with none
    (2, 40): (6.8593, 8.9410),
    (2, 100): (9.6905, 14.2486),
    (5, 40_000): (341.5356, 641.9960),
    (100, 1000): (555.3055, 1246.5576),
    (100, 40_000): (2438.0319, 5086.1777),
}


def arm_scale(arms, horizon, t):
    if horizon is None:
        return np.sqrt(25 + (1 + arms**-0.5) * t)
    return np.sqrt((1 + arms ** (-2 / 3)) * (horizon - t) + max(25, 4 * math.sqrt(arms * horizon)))


def leader(totals, scale, size=1):
    """The maximum of s Σ√p - p · L over the choices of `size` items, and the p that attains it."""

    def weights(level):
        return (scale / 2 / np.maximum(totals - level, scale / 2)) ** 2

    ends = totals.min() - scale * len(totals), totals.max()
    level = optimize.brentq(lambda v: weights(v).sum() - size - 1e-15, *ends, xtol=1e-14)
    best = weights(level)
    # In this form, the rounding in the weights' total is not multiplied by the large totals.
    return scale * np.sqrt(best).sum() - best @ (totals - level) - size * level, best


def estimate(weights, scale, played, losses):
    guesses = 0.5 * (weights >= (2 / scale) ** 2)
    return guesses + played * (losses - guesses) / weights


def test_the_reference_values():
    for (arms, rounds), (ahead, anytime) in BOUNDS.items():
        assert rl.NearMinimax(arms, rounds, feedback="bandit").bound == pytest.approx(
            ahead, abs=6e-5
        )
        run = rl.replay(rl.NearMinimax(arms, feedback="bandit"), np.zeros((rounds, arms)))
        assert run.bound == pytest.approx(anytime, abs=6e-5)
    items = rl.NearMinimax(rl.Subsets(100, 5), 40_000, feedback="semi")
    assert items.bound == pytest.approx(4958.1123, abs=6e-5) and items.bound_kind == "on average"
    value, weights = leader(np.array([0, 1, 2.5, 40]), 5)
    assert value - 5 == pytest.approx(2.85992958)
    assert weights == pytest.approx([0.51274472, 0.30983638, 0.17411463, 0.00330427], abs=1e-8)


@pytest.mark.parametrize("arms", [2, 7, 300])
@pytest.mark.parametrize("horizon", [30_000, None])
def test_the_bound_on_arms_is_just_above_its_sum(arms, horizon):
    scales = arm_scale(arms, horizon, np.arange(30_001))
    now, change, rises = scales[1:], np.diff(scales), 0.0
    for h in np.geomspace(1, math.sqrt(arms), 2000):
        rises = np.maximum(rises, change * (h - 1) + (h - 1 / h) / (2 * now) + 2 * arms / now**2)
    direct = scales[0] * (math.sqrt(arms) - 1) + rises.sum()
    assert direct - 1e-9 <= Theory(arms, 1, horizon).bound(30_000) <= direct * (1 + 1e-6)


def test_long_horizons():
    ratios = [Theory(k, 1, 10**15).bound(10**15) / math.sqrt(k * 10**15) for k in (2, 30, 10**5)]
    assert ratios[0] * math.sqrt(2) == pytest.approx(0.562, abs=1e-3) and max(ratios) < 1.01


@pytest.mark.parametrize(("count", "size", "horizon"), [(4, 2, 9), (50, 2, 500), (9, 8, 10**5)])
def test_the_scale_on_a_set_falls_fast_enough_and_hardly_faster(count, size, horizon):
    schedule = Theory(count, size, horizon).schedule
    scales = np.array([schedule.scale(t) for t in range(horizon + 1)])
    spare = -np.diff(scales) * 2 * scales[1:] - 1
    assert spare.min() > -1e-8 and spare.max() < 1e-4 and scales[-1] >= 5


@pytest.mark.parametrize(("count", "size"), [(2, 1), (40, 1), (6, 2), (40, 3), (5, 4)])
@pytest.mark.parametrize("horizon", [400, None])
def test_it_plays_as_defined(count, size, horizon):
    actions, feedback = (count, "bandit") if size == 1 else (rl.Subsets(count, size), "semi")
    learner = rl.NearMinimax(actions, horizon, feedback=feedback, loss_range=(-2, 6), seed=0)
    rng, totals, guessless = np.random.default_rng(0), np.zeros(count), 0
    for t in range(1, 401):
        scale = Theory(count, size, horizon).schedule.scale(t)
        assert size > 1 or scale == pytest.approx(arm_scale(count, horizon, t))
        weights, decision = learner.weights(), learner.choose()
        assert weights == pytest.approx(leader(totals, scale, size)[1], abs=1e-7)
        losses = rng.random(count) ** np.geomspace(0.1, 10, count)
        learner.update(8 * losses[decision.action] - 2, decision)
        totals += estimate(weights, scale, np.isin(range(count), decision.action), losses)
        guessless += weights.min() < (2 / scale) ** 2
    assert guessless or count < 40


def mean_rise(totals, before, scale, size, losses):
    """Of the loss paid plus the potential, over the draws of systematic sampling."""
    start, weights = leader(totals, before, size)[0], leader(totals, scale, size)[1]
    ends, rise = np.r_[0, weights.cumsum()], 0.0
    cuts = np.unique(np.r_[ends % 1, 1])
    for low, high in itertools.pairwise(cuts):
        played = np.diff(np.ceil(ends - (low + high) / 2)) if high - low > 1e-12 else 0
        after = leader(totals + estimate(weights, scale, played, losses), scale, size)[0]
        rise += (high - low) * (after - start)
    return weights @ losses + rise


@pytest.mark.parametrize(("count", "size"), [(2, 1), (4, 1), (4, 2), (5, 3)])
@pytest.mark.parametrize("horizon", [20, 10**7, None])
def test_no_round_adds_more_than_its_term_of_the_bound(count, size, horizon):
    theory, rng, shares = Theory(count, size, horizon), np.random.default_rng(0), []
    for t in (1, 20) if horizon != 10**7 else (1, horizon):
        before, scale = theory.schedule.scale(t - 1), theory.schedule.scale(t)
        allowed = theory.rises(np.array([float(horizon - t if horizon else t)]))[0]
        # The change of scale is measured from Σ√p = m, except on a set with a horizon.
        level = 0 if horizon and size > 1 else size * (scale - before)
        for spread in 0, 0.5, 1, *np.geomspace(2, 4 * scale, 10):
            # The proof is tight where some arms are level and the others are far behind.
            shape = np.arange(count) == 0 if spread > scale else rng.random(count)
            totals = spread * scale * shape
            for losses in np.ones(count), np.zeros(count), rng.integers(0, 2, count):
                shares.append((mean_rise(totals, before, scale, size, losses) - level) / allowed)
    assert max(shares) <= 1
    assert max(shares) > 0.8 or (count, size, horizon) != (4, 1, 10**7)


def test_the_inequality_for_one_coordinate():
    """The mean of p x² / (d + x), against the proof's bound for arms and for sets."""
    eta, p = np.meshgrid(np.geomspace(1e-3, 0.4, 60), np.geomspace(1e-9, 1, 400))
    d, guess = 1 / (eta * np.sqrt(p)), 0.5 * (p >= eta**2)

    def term(x):
        assert (x / d >= -0.5 - 1e-12).all()
        return p * x**2 / (d + x)

    for own, other in itertools.product(np.linspace(0, 1, 5), repeat=2):
        drawn = guess + (own - guess) / p
        on_arms = p * term(drawn - own) + (1 - p) * term(guess - other)
        on_sets = p * term(drawn - 0.5) + (1 - p) * term(guess - 0.5)
        assert (on_arms <= eta * np.sqrt(p) * (1 - p) / 4 + eta**2 / 2).all()
        assert (on_sets <= eta * np.sqrt(p) / 4 + eta**2 / 2).all()


def test_the_projection_onto_items_from_any_start():
    rng = np.random.default_rng(0)
    for _ in range(600):
        count = int(rng.integers(2, 30))
        size, weights = int(rng.integers(1, count)), np.zeros(count)
        duals = (rng.normal(size=count) * 10 ** rng.uniform(-1, 5)).round(rng.integers(3))
        duals += rng.normal() * 10 ** rng.uniform(-1, 5)
        expected = leader(-duals, 2, size)[1]
        call(project, Items(size), duals, weights)
        assert weights == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(("count", "size"), [(10**4, 100), (10**5, 1), (10**5, 33_333)])
def test_rounding_in_a_long_sum_does_not_stop_the_projection(count, size):
    learner = rl.NearMinimax(rl.Subsets(count, size), 9, feedback="semi", seed=0)
    for _ in range(3):
        decision = learner.choose()
        assert len(set(decision.action)) == size
        learner.update(np.ones(size), decision)
    assert learner.weights().sum() == pytest.approx(size, rel=1e-10)


def worst_on_a_grid(horizon):
    """Two arms' exact worst case, by backward induction on the difference of their totals."""
    gaps = np.sinh(np.linspace(-7, 7, 20_001))
    first = np.linspace(1e-7, 1 - 1e-7, 200_001)
    values = np.zeros_like(gaps)  # the most mean regret to the first arm
    for t in range(horizon, 0, -1):
        scale = arm_scale(2, horizon, t)
        p = np.interp(gaps, scale / 2 * ((1 - first) ** -0.5 - first**-0.5), first)
        weights, total = np.array([p, 1 - p]), 0.0
        for arm in 0, 1:
            options = []
            for loss in 0, 1:
                step = estimate(weights, scale, np.eye(2)[arm][:, None], loss)
                after = np.interp(gaps + step[1] - step[0], gaps, values)
                options.append(weights[arm] * (loss + after) - loss * (arm == 0))
            total += np.maximum(*options)
        values = total
    return values[len(gaps) // 2]


def test_on_two_arms_it_is_near_the_value_of_the_game():
    worst = rl.audit(rl.NearMinimax(2, 8, feedback="bandit"))
    assert worst.exact and worst.value < worst.regret < worst.bound
    assert worst.regret == pytest.approx(worst_on_a_grid(8), abs=1e-3)
    assert [worst_on_a_grid(40), worst_on_a_grid(100)] == pytest.approx([3.79, 5.80], abs=0.02)


@pytest.mark.parametrize(
    "adversary",
    [
        rl.HiddenPairs(8),
        rl.HiddenPairs(8, "bandit"),
        rl.AlternatingQuarters(8),
        rl.CloseQuarters(8),
    ],
    ids=lambda adversary: adversary.name,
)
def test_the_papers_adversaries_stay_within_the_bound(adversary):
    for horizon in 3000, None:
        runs = [
            rl.replay(
                rl.NearMinimax(adversary.actions, horizon, feedback="semi", seed=seed),
                adversary.losses(3000, seed=seed),
            )
            for seed in range(6)
        ]
        assert np.mean([run.regret for run in runs]) < runs[0].bound < 700


@pytest.mark.parametrize("make", [SMALL["rankings"], SMALL["trees"], lambda: grid(3)])
def test_on_other_sets_it_plays_the_leader(make):
    actions, rng = make(), np.random.default_rng(0)
    learner, rows = rl.NearMinimax(actions, 300, feedback="semi", seed=0), every_action(actions)
    table = rng.random((300, actions.dimension)) ** np.geomspace(0.2, 5, actions.dimension)
    run, totals = rl.replay(learner, table, history=True), np.zeros(actions.dimension)
    schedule = Theory.of(actions, 300).schedule
    for t, (weights, action) in enumerate(zip(run.history, run.record.actions, strict=True), 1):
        slopes = schedule.scale(t) / (2 * np.sqrt(weights)) - totals
        assert (rows @ slopes).max() - weights @ slopes < 1e-5  # no action is a way uphill
        totals += estimate(
            weights, schedule.scale(t), np.isin(range(len(totals)), action), table[t - 1]
        )
    assert run.regret < run.bound


def test_coordinates_that_no_action_can_change_add_nothing_to_the_bound():
    padded = rl.Paths([(0, 1), (1, 2), (1, 2), (1, 2), (1, 7)], 0, 2)
    bounds = [rl.NearMinimax(one, 900, feedback="semi").bound for one in (padded, 3)]
    assert bounds[0] == bounds[1]
    for one in 1, rl.Subsets(3, 3):
        learner = rl.NearMinimax(one, feedback="semi")
        run = rl.replay(learner, np.random.default_rng(0).random((50, learner.actions.dimension)))
        assert run.regret == pytest.approx(0) and run.bound == 0


def test_a_removed_arm_ends_the_bound_and_does_not_starve_the_others():
    learner = rl.NearMinimax(3, feedback="bandit", seed=0)
    learner.remove(0)
    for _ in range(2000):
        decision = learner.choose()
        learner.update([None, 0.7, 1.0][decision.action[0]], decision)
    assert learner.bound is None and learner.weights()[1] > 0.95


def test_what_it_cannot_play_is_refused():
    for actions, feedback, message in [
        (rl.Subsets(4, 2), "bandit", "each coordinate's own loss"),
        (rl.Subsets(4, 2), "full", "only the experts game"),
        (SMALL["dag"](), "semi", "all of one size"),
        (SMALL["cyclic"](), "semi", "all of one size"),
    ]:
        with pytest.raises(rl.InputError, match=message):
            rl.NearMinimax(actions, 10, feedback=feedback)


def test_the_commands(cli, tmp_path):
    np.savetxt(path := tmp_path / "losses.csv", np.eye(3)[[0, 1] * 200], delimiter=",")
    game = "--learner", "near-minimax", "--feedback", "bandit", "--json"
    replayed = cli("replay", path, "--horizon", 400, *game).json
    assert str(rl.NearMinimax(3, 400, feedback="bandit").bound) in str(replayed)
    audited = cli("audit", "--experts", 2, "--horizon", 5, *game).json
    assert audited["value"] < audited["regret"] < audited["bound"]
