"""The default with full information, and `Guard` in the games that it shares with it."""

import math

import numpy as np
import pytest
from zoo import roads

import regretless as rl
from regretless.files.examples import polls


def test_it_beats_the_best_pollster():
    table = polls().values
    errors = np.abs(table[:, 1:] - table[:, :1])
    five = rl.replay(rl.auto(5), errors)
    assert five.loss < 0.66 * five.best_loss
    assert five.bound < 0.04 * five.best_loss
    three = rl.replay(rl.auto(3, horizon=1422, loss_range=(0, 10)), errors[:, [0, 1, 4]])
    assert three.loss < 0.72 * three.best_loss
    assert three.bound == pytest.approx(200.62, abs=0.005)


def test_a_short_game_worked_by_hand():
    run = rl.replay(rl.auto(3), [[0, 1, 2], [3, 0, 1], [2, 0, 4], [0, 5, 1]])
    assert (run.loss, run.bound) == pytest.approx((9, 10.716627))


@pytest.mark.parametrize("game", [{}, {"loss_range": (0, 1)}])
def test_the_order_of_the_experts_does_not_matter(game):
    table, order = np.random.default_rng(0).integers(0, 2, (300, 5)), [3, 0, 4, 1, 2]
    first, second = (
        rl.replay(rl.auto(5, **game), t, history=True) for t in (table, table[:, order])
    )
    assert first.history[:, order] == pytest.approx(second.history, abs=1e-9)


@pytest.mark.parametrize("actions", [4, rl.Subsets(4, 2)], ids=["experts", "subsets"])
@pytest.mark.parametrize("wild", [1e4, 1e12, -1e12])
@pytest.mark.parametrize("when", [0, 1, 3, 50, 520])
def test_one_wild_loss_does_not_stop_it_from_learning(actions, wild, when):
    table = np.random.default_rng(when).random((4000, 4))
    table += 0.5 * (np.arange(4) != np.arange(4000)[:, None] // 500 % 4)

    def later_loss(losses):
        run = rl.replay(rl.auto(actions), losses, history=True)
        assert run.regret <= run.bound
        return run.record.costs[2000:].mean()

    usual = later_loss(table)
    for column in range(4):
        spiked = table.copy()
        spiked[when, column] = wild
        assert later_loss(spiked) < usual + 0.06  # not learning would cost 0.25 to 0.35


@pytest.mark.parametrize(("experts", "rounds", "levels"), [(2, 6, 3), (4, 4, 2), (3, 3, 4)])
@pytest.mark.parametrize("game", ["horizon", "range"])
def test_audit_finds_nothing_above_the_bound(experts, rounds, levels, game):
    horizon = rounds if game == "horizon" else None
    worst = rl.audit(rl.auto(experts, horizon=horizon, loss_range=(0, 1)), rounds, levels)
    assert worst.exact
    assert worst.regret <= worst.bound + 1e-9


@pytest.mark.parametrize("size", [1, 3])
def test_the_bound_that_follows_the_data_is_of_the_minimax_order(size):
    learner, rounds = rl.auto(rl.Subsets(8, size) if size > 1 else 8), 3000
    for _ in range(rounds):
        weights = learner.weights()
        learner.update((weights >= np.median(weights)) * 1.0)
    assert learner.bound < 1.5 * size * math.sqrt(rounds * math.log(8 / size)) + 10 * size


def test_with_cycles_the_bound_covers_the_routes_drawn():
    for seed in range(30):
        table = np.random.default_rng(seed).integers(0, 2, (1000, 7))
        run = rl.replay(rl.auto(roads(cyclic=True), seed=seed), table)
        assert run.regret <= run.bound < 100


def test_guard_takes_the_range_and_the_horizon_that_it_can():
    leader = rl.FollowTheLeader(4)
    assert not rl.Guard(leader).limits.declared
    assert rl.Guard(leader, 100).bound == rl.NearMinimax(4, 100).bound
    assert rl.Guard(rl.Hedge(4, 100, loss_range=(0, 2))).bound == 2 * rl.NearMinimax(4, 100).bound
    run = rl.replay(rl.Guard(leader, loss_range=(0, 1)), np.zeros((9, 4)))
    assert run.bound == pytest.approx(3 * 1.0212446)
    with pytest.raises(ValueError, match="a budget is for experts, with a range and a horizon"):
        rl.Guard(leader, budget=10)


def test_guard_takes_an_action_set():
    inner, table = rl.LinExp(rl.Subsets(5, 2), 300), np.random.default_rng(0).random((300, 5))
    guarded, alone = (rl.replay(each, table) for each in (rl.Guard(inner), inner))
    assert guarded.loss == pytest.approx(alone.loss, rel=0.005)
    assert guarded.regret <= guarded.bound < alone.bound


def test_a_guard_takes_gains_if_its_learner_does(tmp_path):
    rl.Guard(rl.auto(3, gains=True)).save(tmp_path / "guard.json")
    for guard in rl.Guard(rl.auto(3, gains=True)), rl.load(tmp_path / "guard.json"):
        run = rl.replay(guard, [[1, 0, 0.2]] * 20)
        assert run.weights.tolist() == [1, 0, 0]
    assert rl.Comparison([run]).to_dict()["learners"][run.name]["gain"] == -run.loss > 19
    with pytest.raises(rl.InputError, match="no gains"):
        rl.check_learner(rl.auto(3, gains=True))


def test_a_guard_does_not_bring_back_a_removed_choice():
    learner = rl.auto(3)
    learner.remove(0)
    with pytest.raises(rl.InputError, match="from the Guard instead"):
        rl.Guard(learner)
