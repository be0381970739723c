"""`compare` as its users meet it: other systems' logs, what it says, and the command."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

import regretless as rl
from regretless.cli.main import main
from regretless.files.log_ids import OWN_IDS


def split(rates=(0.1, 0.15), chances=(0.5, 0.5), rows=8000, seed=0):
    """A log with every probability. `rates` and `chances` may have a row for each decision."""
    rng, names = np.random.default_rng(seed), list("abcd")[: np.shape(rates)[-1]]
    rates, chances = (np.broadcast_to(x, (rows, len(names))) for x in (rates, chances))
    taken = np.arange(rows), (rng.random((rows, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    log = {"action": np.take(names, taken[1]), "probability": chances[taken]}
    log["gain"] = 1.0 * (rng.random(rows) < rates[taken])
    return pl.DataFrame(log | {f"probability_{n}": chances[:, i] for i, n in enumerate(names)})


def figures(found):
    return [found.regret, *found.to_frame().drop("action").to_numpy().ravel()]


def test_every_way_to_give_a_fixed_split():
    log = split(chances=(0.7, 0.3))
    expected, bare = rl.compare(log), log.select(variant="action", converted="gain")
    assert expected.winner == "b" and "You may stop" in repr(expected)
    assert expected.to_frame().columns == ["action", "decisions", "mean", "lower", "upper"]
    plain = log.group_by("action").agg(pl.mean("gain")).sort("action")["gain"]
    assert expected.to_frame()["mean"].to_list() == pytest.approx(plain.to_list())
    for given, options in [
        (log.select("action", "probability", "gain"), {}),
        (bare, {"shares": {"A": 70, "B": 30}}),
        (pd.DataFrame(bare.to_dicts()), {"shares": pd.Series({"a": 0.7, "b": 0.3})}),
        (bare.cast({"converted": bool}), {"shares": {"a": 7, "b": 3}, "loss_range": (0, 1)}),
        (log.sort("gain", "action"), {}),
    ]:
        found = rl.compare(given, **options)
        assert found.winner == "b" and figures(found) == pytest.approx(figures(expected))


@pytest.mark.parametrize("words", ["Yes No", "TRUE FALSE", "t f", "Y N", "WAHR FALSCH"])
def test_outcomes_may_be_words(words, tmp_path):
    log = split(rows=600).select("action", "gain").with_columns(pl.col("gain").shift())
    expected, (yes, no) = rl.compare(log, shares="equal"), words.split()
    worded = log.with_columns(pl.col("gain").replace_strict({1.0: yes, 0.0: no}))
    worded.write_csv(tmp_path / "log.csv")
    for given in tmp_path / "log.csv", worded, worded.to_dicts():
        found = rl.compare(given, shares="equal")
        assert found.empty == 1 and figures(found) == figures(expected)
    with pytest.raises(rl.InputError, match=r"row 3.*'maybe' is not a number"):
        rl.compare({"action": [*"aba"], "gain": [yes, no, "maybe"]})


def test_a_log_that_is_sorted_by_its_outcome_has_no_false_winner():
    log = split((0.1, 0.1)).sort("gain", "action", descending=[True, False])
    for given in log, log.with_row_index("id"), log.with_row_index("step"):
        assert rl.compare(given).winner is None


def test_it_says_when_a_difference_is_not_that_of_the_means():
    moving = np.repeat([[0.5, 0.5], [0.1, 0.9]], 4000, axis=0)
    for chances, said in (moving, True), ((0.1, 0.9), False):
        assert ("difference of the means" in repr(rl.compare(split(chances=chances)))) == said


def test_losses_and_units():
    log = split()
    gains = rl.compare(log)
    losses = log.with_columns(loss=50 - 40 * pl.col("gain")).drop("gain")
    found = rl.compare(losses, loss_range=(10, 50))
    assert found.winner == "b" and found.regret == pytest.approx(40 * gains.regret)
    assert found.arms[0].lower == pytest.approx(50 - 40 * gains.arms[0].upper)
    assert found.contests[0].difference == pytest.approx(-40 * gains.contests[0].difference)
    assert rl.compare(log.rename({"gain": "loss"})).winner == "a"


def test_more_confidence_needs_more_evidence():
    log = split(rows=6000)
    usual, strict = rl.compare(log), rl.compare(log, confidence=1 - 1e-9)
    assert usual.winner == "b" and strict.winner is None and "more decisions" in repr(strict)
    assert strict.regret > usual.regret and strict.arms[0].upper > usual.arms[0].upper


def test_a_learners_own_log():
    learner, rng = rl.auto(3, "bandit", gains=True, explore=0.3, seed=0), np.random.default_rng(0)
    logs = []
    for _ in range(40):
        batch = learner.choose_many(100)
        sold = rng.random(100) < np.take([0.1, 0.4, 0.2], batch.actions[:, 0])
        logs.append(learner.to_log(batch, sold, all_probabilities=True))
        learner.update_many(sold, batch)
    found = rl.compare(log := pl.concat(logs))
    assert found.winner == 1 and found.to_frame()["action"].to_list() == [0, 1, 2]
    assert figures(rl.compare(pl.concat([log, log[:500]]))) == pytest.approx(figures(found))
    waiting = learner.to_log(learner.choose_many(3000), [None] * 3000, all_probabilities=True)
    assert rl.compare(pl.concat([log, waiting])).winner == 1


@pytest.mark.parametrize(("gap", "winner"), [(0.05, None), (0.6, "c")])
def test_without_the_other_arms_probabilities(gap, winner):
    chances = np.random.default_rng(1).dirichlet([9, 9, 9], 8000)
    log = split((0.1, 0.1, 0.1 + gap), chances)
    whole, found = rl.compare(log), rl.compare(log.select("action", "probability", "gain"))
    assert whole.winner == "c" and found.winner == winner and found.regret > whole.regret
    assert found.arms[0].lower < 0.1 < found.arms[0].upper < 0.3
    assert ("all_probabilities=True" in repr(found)) == (winner is None)


def test_of_two_arms_one_probability_is_enough():
    log = split(chances=np.random.default_rng(1).dirichlet([9, 9], 8000))
    found = rl.compare(log.select("action", "probability", "gain"))
    assert figures(found) == pytest.approx(figures(rl.compare(log)))


def test_with_no_probabilities_it_gives_the_means():
    found = rl.compare(split().select("action", "gain"))
    assert (found.winner, found.leader, found.regret) == (None, "b", None)
    assert found.arms[1][3:] == pytest.approx((0.15, 0, 1), abs=0.02) and "shares=" in repr(found)


def test_revenue_with_no_range():
    amounts = np.random.default_rng(1).uniform(20, 80, 8000)
    log = split().with_columns(revenue=pl.col("gain") * amounts).drop("gain")
    found = rl.compare(log)
    assert found.winner is found.regret is None and "loss_range=" in repr(found)
    assert 5 < found.arms[1].lower < 7.5 and found.arms[1].upper == np.inf
    assert found.to_dict()["arms"][1]["upper"] is None
    assert rl.compare(log, loss_range=(0, 80)).winner == "b"
    assert rl.compare(log.with_columns(pl.col("revenue") - 1)).arms[1].lower == -np.inf


def test_an_arm_that_comes_late_gets_no_credit_for_a_better_season():
    season = np.repeat([[0.1] * 3, [0.4] * 3], 4000, axis=0)
    chances = np.repeat([[0.5, 0.5, 0], [0.3, 0.3, 0.4]], 4000, axis=0)
    for lift, winner in (0, None), (0.1, "c"):
        log = split(np.add(season, [0, 0, lift]), chances)
        found = rl.compare(
            pl.concat([log[:4000].drop("probability_c"), log[4000:]], how="diagonal")
        )
        assert found.winner == winner and found.arms[2].lower < 0.4 + lift < found.arms[2].upper
        assert found.regret > 3000 > 1000 > found.regret_where_possible


def test_an_arm_that_was_retired_can_be_left_out():
    chances = np.repeat([[0.5, 0.5, 0], [0, 0.5, 0.5]], 4000, axis=0)
    log = split((0.1, 0.1, 0.3), chances)
    found = rl.compare(log)
    assert found.winner is None and "no exploration between 'c' and 'a'" in repr(found)
    assert "You may drop 'b'" in repr(found)
    assert rl.compare(log, arms=["b", "c"]).winner == "c"


@pytest.mark.parametrize(("least", "warned"), [(0.001, True), (0.025, False), (0.5, False)])
def test_too_little_exploration(least, warned):
    chances = np.repeat([[0.5, 0.5], [least, 1 - least]], [500, 7500], axis=0)
    log = split((0.1, 0.1), chances).with_columns(id=OWN_IDS.start + 1 + np.arange(8000))
    assert ("too little exploration" in repr(rl.compare(log))) == warned


def test_draws_that_do_not_fit_their_probabilities():
    log = split(chances=(0.55, 0.45)).select("action", "gain")
    found = rl.compare(log, shares="equal")
    assert found.winner is found.regret is None and "'a' was taken 1.1" in found.warnings[0]
    three = split((0.1, 0.2, 0.3), [1 / 3] * 3).select("action", "probability", "gain")
    assert "Rows are missing" in rl.compare(three.filter(pl.col("action") != "a")).warnings[0]


def test_a_split_that_changed_is_not_taken_for_a_fixed_one():
    season, chances = (
        np.repeat(x, 4000, axis=0) for x in ([[0.1] * 2, [0.2] * 2], [[0.8, 0.2], [0.2, 0.8]])
    )
    log = split(season, chances).with_columns(
        day=np.datetime64("2024-01-01") + np.arange(8000) // 1000
    )
    found = rl.compare(log.select("day", "action", "gain"), shares="equal")
    assert found.winner is None and "in the first 4,000 rows by date" in found.warnings[0]
    assert rl.compare(log).winner is None and not rl.compare(log).warnings


@pytest.mark.parametrize("arms", ["ab", "abc"])
def test_a_log_with_no_chance_in_it_can_never_decide(arms):
    log = {"action": [*arms] * 300, "gain": np.arange(300 * len(arms)) % len(arms) == 0}
    found = rl.compare(log | {"probability": np.ones(300 * len(arms))})
    assert found.winner is None and "There is no exploration" in found.warnings[0]


def test_users_who_keep_their_arm():
    log = split((0.1, 0.1), rows=1000).with_row_index("user_id")
    found = rl.compare(pl.concat([log] * 50))
    assert found.winner is None and "49,000 rows repeat an earlier 'user_id'" in found.warnings[0]
    assert not rl.compare(split().with_columns(user_id=np.arange(8000) % 100)).warnings


@pytest.mark.parametrize("gains", [[None] * 4, [0] * 4, [1, None, 2.5, None], [1, 0, 0, 1]])
@pytest.mark.parametrize("actions", ["aaaa", "abab"])
@pytest.mark.parametrize("shares", [None, {"a": 1, "b": 1, "c": 1}])
def test_the_first_few_rows(actions, gains, shares):
    found = rl.compare({"id": range(4), "action": [*actions], "gain": gains}, shares=shares)
    assert found.winner is None and "nan" not in repr(found) and found.charts()
    json.dumps(found.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"shares": {"a": 1, "c": 1}}, "the log also has 'b'"),
        ({}, {"shares": {"a": 1, "b": 0}}, "the share of 'b' must be"),
        ({}, {"shares": [1, 1]}, "its share by name"),
        ({}, {"arms": ["a", "z"]}, "'z', which is none of"),
        ({}, {"confidence": 95}, "confidence must be"),
        ({}, {"loss_range": (0, 0.5)}, "1 is outside"),
        ({"probability_b": 0.4}, {}, "total 1, not 0.9"),
        ({"probability": 0.4}, {}, "0.5 is not the probability that it had"),
        ({"id": OWN_IDS.start + 1}, {}, "log of an action set"),
    ],
)
def test_bad_input(change, options, message):
    with pytest.raises(rl.InputError, match=message):
        rl.compare(split(rows=100).with_columns(**change), **options)


def test_the_command(tmp_path, capsys):
    log = split().select(Variant=pl.col("action").replace("b", "<b>$x$"), Converted="gain")
    log = log.with_columns(day=np.datetime64("2024-01-01") + np.arange(8000) // 500)
    path, page, out = (tmp_path / name for name in ("test.csv", "page.html", "arms.csv"))
    log.write_csv(path, separator=";", decimal_comma=True)
    line = ["compare", str(path), "--shares", "equal"]
    assert main([*line, "--json", "--report", str(page), "--out", str(out)]) == 0
    printed, expected = json.loads(capsys.readouterr().out), rl.compare(log, shares="equal")
    assert printed | {"notes": []} == expected.to_dict() | {"notes": []}
    text = page.read_text("utf-8")
    assert text.count("<svg") == 3 and "<b>" not in text and "&lt;b&gt;$x$" in text
    assert pl.read_csv(out)["decisions"].sum() == 8000
    assert main([*line[:3], "a=50,<b>$x$=50", "--confidence", "0.99"]) == 0
    assert "is the best, with 99% confidence" in capsys.readouterr().out
    assert main([*line[:3], "50,50"]) == 2
    assert "by name" in capsys.readouterr().err
