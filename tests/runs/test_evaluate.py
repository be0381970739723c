"""Off-policy estimates against their formulas, CVXPY and the truth of generated logs."""

import json

import cvxpy as cp
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import regretless as rl
from regretless.cli.main import main
from regretless.runs.evaluation.interval import MARGIN, LeastTerm, lower_limit

RATES = np.array([0.2, 0.5, 0.8])


def logged(chances=(0.5, 0.3, 0.2), rows=2000, seed=0):
    rng = np.random.default_rng(seed)
    actions = rng.choice(3, rows, p=chances)
    losses = 1.0 * (rng.random(rows) < RATES[actions])
    return pl.DataFrame(
        {"action": actions, "loss": losses, "probability": np.take(chances, actions)}
    )


def test_the_estimates_are_their_formulas():
    log, policy = logged(), np.array([0.1, 0.2, 0.7])
    weights, losses = policy[log["action"]] / log["probability"].to_numpy(), log["loss"].to_numpy()
    assert rl.evaluate(log, policy, "ips").value == pytest.approx(np.mean(weights * losses))
    estimate = rl.evaluate(log, policy)
    assert estimate.value == pytest.approx(np.average(losses, weights=weights))
    assert estimate.effective_sample_size == pytest.approx(weights.sum() ** 2 / (weights**2).sum())
    assert estimate.lower < policy @ RATES < estimate.upper and not estimate.warnings
    normal = 2 * 1.96 * np.std(weights * (losses - estimate.value)) / np.sqrt(2000)
    assert 0.95 < (estimate.upper - estimate.lower) / normal < 1.2


def test_every_form_of_a_policy():
    log = logged()
    named = log.with_columns(pl.col("action").replace_strict(range(3), list("abc")))
    learner = rl.FollowTheLeader(list("cab"))
    learner.update([0, 1, 1])
    expected = log.filter(action=2)["loss"].mean()
    for given, policy, options in [
        (log, 2, {}),
        (log, [0, 0, 1], {}),
        (log, np.tile([0, 0, 1.0], (2000, 1)), {}),
        (log, np.full(2000, 2), {}),
        (log.to_dicts(), {2: 1.0}, {}),
        (named, "C", {}),
        (pl.concat([named, named.with_columns(pl.col("action").str.to_uppercase())]), "c", {}),
        (named, [1, 0, 0], {"arms": list("cab")}),
        (named, pl.DataFrame({"c": np.ones(2000), "a": np.zeros(2000)}), {}),
        (named, learner, {}),
    ]:
        assert rl.evaluate(given, policy, **options).value == pytest.approx(expected)
    assert rl.evaluate(named, "uniform").value == pytest.approx(rl.evaluate(log, [1 / 3] * 3).value)


@pytest.mark.parametrize("largest", [10.0, 1000.0])
def test_the_limit_is_the_optimum_of_its_program(largest):
    rng = np.random.default_rng(0)
    weights = rng.choice([0, 0.7, 6], 60, p=[0.3, 0.62, 0.08])
    terms, chances = weights * rng.random(60), cp.Variable(62, nonneg=True)
    feasible = [cp.sum(chances) == 1, chances @ np.r_[weights, 0, largest] == 1]
    likelihood = cp.sum(cp.log(chances[:60]))
    least = cp.Problem(cp.Maximize(likelihood), feasible).solve() - stats.f.ppf(0.95, 1, 59) / 2
    program = cp.Problem(
        cp.Minimize(chances[:60] @ terms), [*feasible, likelihood >= least - MARGIN]
    )
    assert lower_limit(weights, terms, largest, LeastTerm(0, 0)) == pytest.approx(
        program.solve(), 1e-3
    )


def test_the_interval_covers_where_few_rows_have_large_weights():
    policy, covered = np.array([0.3, 0.3, 0.4]), 0
    for seed in range(200):
        estimate = rl.evaluate(logged((0.98, 0.016, 0.004), 500, seed), policy)
        covered += estimate.lower <= policy @ RATES <= estimate.upper
    assert covered >= 186 and "can tell little" in repr(estimate)


def test_an_action_that_was_never_taken():
    log = logged((0.5, 0.5, 0))
    estimate = rl.evaluate(log, [0.5, 0, 0.5])
    assert "cannot tell what '2' would do" in estimate.warnings[0]
    assert (estimate.lower, estimate.upper) == pytest.approx((0.1, 0.6), abs=0.03)
    estimate = rl.evaluate(log, 2)
    assert np.isnan(estimate.value) and (estimate.lower, estimate.upper) == (0, 1)
    assert estimate.to_dict()["value"] is None


def test_an_action_that_was_possible_only_in_some_rounds():
    estimate = rl.evaluate(pl.concat([logged(), logged((0.5, 0.5, 0))]), 2)
    assert "not possible there" in estimate.warnings[0]
    assert estimate.lower < 0.4 and estimate.upper > 0.9


def test_features_narrow_the_doubly_robust_interval():
    rng = np.random.default_rng(0)
    size, actions = rng.normal(size=3000), rng.integers(3, size=3000)
    losses = size * (actions - 3) + 0.1 * rng.normal(size=3000)
    log = {"action": actions, "loss": losses, "probability": np.full(3000, 1 / 3), "size": size}
    learner = rl.auto(3, "bandit", features=["size"])
    learner.learn_from(log)
    truth = np.mean(learner.weights_given(size[:, None]) @ [-3, -2, -1] * size)
    plain, robust = rl.evaluate(log, learner), rl.evaluate(log, learner, "dr")
    assert robust.value == pytest.approx(truth, abs=0.02) and robust.lower < truth < robust.upper
    assert robust.upper - robust.lower < 0.75 * (plain.upper - plain.lower)


def test_a_column_that_reveals_the_outcome_is_not_used_unasked():
    log = logged().with_columns(refund=7 * pl.col("loss"))
    estimate = rl.evaluate(log, 2, "dr")
    assert estimate.lower < RATES[2] < estimate.upper < estimate.lower + 0.15
    with pytest.raises(rl.InputError, match="'loss' was not known before"):
        rl.evaluate(log, 2, "dr", features=["Loss"])


def test_a_log_with_rows_left_out_gives_no_interval():
    estimate = rl.evaluate(logged().filter(loss=1), 2, loss_range=(0, 1))
    assert "rows are left out" in estimate.warnings[0]
    assert (estimate.lower, estimate.upper) == (0, 1)


def test_empty_and_repeated_rows_are_set_aside():
    source = rl.Exp3(3, seed=0)
    batch, losses = source.choose_many(300), np.arange(300) % 7 / 7
    log = source.to_log(batch, np.where(np.arange(300) < 100, np.nan, losses))
    policy = np.random.default_rng(0).dirichlet([1, 1, 1], 300)
    found = rl.evaluate(pl.concat([log, log]), np.tile(policy, (2, 1)))
    assert found.to_frame().equals(rl.evaluate(log[100:], policy[100:]).to_frame())
    assert "200 rows with no loss" in found.notes[0] and "200 rows that the log" in found.notes[1]
    with pytest.raises(rl.InputError, match="no row of the log has a loss"):
        rl.evaluate(log[:100], 0)


def test_the_log_of_an_action_set_is_refused():
    source = rl.auto(rl.Subsets(4, 2), "semi", seed=0)
    log = source.to_log(source.choose_many(20), np.ones((20, 2)))
    with pytest.raises(rl.InputError, match="log of an action set"):
        rl.evaluate(log, 0)


@pytest.mark.parametrize("method", ["ips", "snips", "dr"])
def test_an_estimate_keeps_to_the_range(method):
    for seed in range(30):
        log = logged((0.1, 0.8, 0.1), 30, seed)
        for arm in {*log["action"]}:
            found = rl.evaluate(log, arm, method, loss_range=(0, 1))
            assert 0 <= found.lower <= found.value <= found.upper <= 1


def test_a_pandas_policy_is_matched_by_its_index():
    log = pd.DataFrame(logged().to_dicts())[500:]
    arms = pd.Series(np.random.default_rng(1).integers(3, size=1500), log.index)
    expected = rl.evaluate(log, arms.to_numpy()).value
    for policy in arms, arms[::-1], 1.0 * pd.get_dummies(arms)[::-1]:
        assert rl.evaluate(log, policy).value == expected
    with pytest.raises(rl.InputError, match="index does not match"):
        rl.evaluate(log, arms.reset_index(drop=True))


def test_a_learner_need_not_have_every_arm_of_the_log():
    log = logged().with_columns(pl.col("action").replace_strict(range(3), list("abc")))
    found = rl.evaluate(log, rl.Exp3(["c", "a"]))
    assert found.value == pytest.approx(rl.evaluate(log, {"a": 0.5, "c": 0.5}).value)
    with pytest.raises(rl.InputError, match="give the policy by name"):
        rl.evaluate(log, 0)


def test_the_open_bandit_figures(shared):
    log = pl.read_parquet(shared / "data/open_bandit/log.parquet").filter(policy="bts")
    found = rl.evaluate(log, np.full(80, 1 / 80), action="item_id", gain="click").estimates
    assert found == pytest.approx({"ips": 0.00235963952, "snips": 0.00233371389}, rel=1e-8)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ([0.5, 0.2, 0.2], "total 1, not 0.9"),
        ([0.5, 0.5], "'2' is no choice"),
        (np.full((7, 3), 1 / 3), "each of the log's 2,000 rows"),
        (rl.Subsets(3, 2), "a policy is an arm"),
    ],
)
def test_bad_policies(policy, message):
    with pytest.raises(rl.InputError, match=message):
        rl.evaluate(logged(), policy)


def test_the_command(tmp_path, capsys):
    log, path = logged().with_columns(a=0.25, b=0.0, c=0.75), tmp_path / "log.csv"
    expected = rl.evaluate(log, [0.25, 0, 0.75]).to_dict()
    log.rename({"loss": "Late"}).write_csv(path, separator=";", decimal_comma=True)
    for policy in ["--policy", "0=0.25,2=0.75"], ["--policy-columns", "a,b,c"]:
        assert main(["evaluate", str(path), "--loss", "late", *policy, "--json"]) == 0
        found = json.loads(capsys.readouterr().out)
        assert all(
            found[key] == pytest.approx(expected[key]) for key in ("value", "lower", "upper")
        )
    assert main(["evaluate", str(path), "--policy", "1"]) == 2
    assert "no column 'loss' or 'gain'" in capsys.readouterr().err
    assert main(["evaluate", str(path), "--policy", "0=0.5,1=0.5,0=0.5"]) == 2
    assert "names '0' twice" in capsys.readouterr().err
    log.with_columns(pl.col("action").replace_strict(range(3), list("abc"))).write_csv(path)
    for arms in [], ["--arms", "a,b,c"]:
        assert main(["evaluate", str(path), "--policy-columns", "c,b,a", *arms, "--json"]) == 0
        assert json.loads(capsys.readouterr().out)["value"] == pytest.approx(expected["value"])
