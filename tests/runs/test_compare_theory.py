"""The guarantees of `compare`: reference values, exact expectations, and simulated tests."""

import itertools

import numpy as np
import pytest
from scipy import special

import regretless as rl
from regretless.files.log_ids import OWN_IDS
from regretless.runs.comparison import totals, wealth
from regretless.runs.comparison.allocation import Allocation, ArmDraws
from regretless.runs.comparison.totals import MEANS, OUTCOMES

CHANCES = np.array([1e-9, 1e-3, 0.1, 0.5, 0.99, 1.0])


def entries(estimator, value, chances, guess, bet):
    """For an arm that was not taken, and for one that was."""
    passed = np.minimum(guess, estimator.cap(chances) / bet)
    return passed, estimator.entry(np.full(len(chances), value), chances, passed, bet)


def test_the_reference_entries():
    for loss, expected in (1.0, 4.63903381), (0.0, -6.18856122):
        passed, taken = entries(OUTCOMES, loss, np.array([0.1, 1.0]), 0.5, 0.1)
        assert passed[0] == 0.5 and taken == pytest.approx([expected, loss], abs=5e-9)


@pytest.mark.parametrize("bet", totals.BETS[3::4])
@pytest.mark.parametrize("guess", [0, 0.3, 1])
def test_no_entry_is_expected_to_gain(bet, guess):
    def growth(estimator, value, truth):
        passed, taken = (
            np.exp(bet * (x - truth)) for x in entries(estimator, value, CHANCES, guess, bet)
        )
        return (1 - CHANCES) * passed + CHANCES * taken

    for truth in 0, 0.02, 0.5, 1:
        assert growth(OUTCOMES, truth, truth) == pytest.approx(1)
        assert (
            truth * growth(MEANS, 1, truth) + (1 - truth) * growth(MEANS, 0, truth) < 1 + 1e-9
        ).all()
    for estimator in OUTCOMES, MEANS:  # so an empty outcome can stand at 0
        rising = [entries(estimator, value, CHANCES, guess, bet)[1] for value in (0, 0.1, 0.5, 1)]
        assert (np.diff(rising, axis=0) > 0).all()


def test_the_shares_of_the_risk_total_one():
    for shares in totals.GUESS_SHARES, wealth.GUESS_SHARES, wealth.BET_SHARES:
        assert shares.sum() == pytest.approx(1)


@pytest.mark.parametrize("estimator", [OUTCOMES, MEANS])
@pytest.mark.parametrize("scale", [1.0, 0.02])
def test_the_limit_is_nearly_the_best_of_all_bets_and_guesses(estimator, scale):
    rng = np.random.default_rng(0)
    chances, values = scale * rng.uniform(0.2, 1, 3000), rng.beta(6, 14, 3000)
    taken = rng.random(3000) < chances
    best = 0.0
    for bet, (guess, share) in itertools.product(
        totals.BETS, zip(totals.GUESSES, totals.GUESS_SHARES, strict=True)
    ):
        guesses = np.minimum(guess, estimator.cap(chances) / bet)
        played = estimator.entry(values[taken], chances[taken], guesses[taken], bet)
        best = max(best, played.sum() + guesses[~taken].sum() - np.log(24 / share / 0.01) / bet)
    draws = ArmDraws(np.flatnonzero(taken), chances[taken], chances[~taken], 1)
    found = totals.lower_total(estimator, values[taken], draws, 1.0, 0.01)
    assert 0.97 * best < found < best + 1e-9 < values.sum()


def log_evidence(actions, gains, first):
    allocation = Allocation("ab", np.array(actions), None, np.array([first, 1 - np.array(first)]))
    return wealth.log_evidence(wealth.Pair.of(allocation, np.array(gains, float), 0, 1), None)[0]


def test_the_evidence_is_nearly_the_whole_average():
    rng = np.random.default_rng(0)
    first = rng.uniform(0.1, 0.9, 5000)
    actions = 1 * (rng.random(5000) > first)
    gains, terms = 1 * (rng.random(5000) < 0.1 - 0.05 * actions), []
    stakes = np.where(actions, -first, 1 - first)
    for bet, guess in itertools.product(wealth.BETS, wealth.GUESSES):
        bets = np.minimum(bet, 0.8 / np.maximum(guess * (1 - first), (1 - guess) * first))
        terms.append(np.log1p(bets * (gains - guess) * stakes).sum())
    whole = special.logsumexp(terms, b=np.outer(wealth.BET_SHARES, wealth.GUESS_SHARES).ravel())
    assert 1 < whole - 0.2 < log_evidence(actions, gains, first) <= whole


@pytest.mark.parametrize("lost", [False, True])
def test_the_evidence_for_an_equal_arm_has_a_mean_of_one(lost, monkeypatch):
    """Over every course of three rounds, where the rate jumps and the traffic follows the luck."""
    monkeypatch.setattr(wealth, "_TERMS", len(wealth.BETS) * len(wealth.GUESSES))
    mean = 0.0
    for course in itertools.product(itertools.product([0, 1], [0, 1]), repeat=3):
        (actions, gains), first, chance = zip(*course, strict=True), [0.3], 1.0
        for (arm, gain), rate in zip(course, [0.1, 0.9, 0.4], strict=True):
            chance *= abs(arm - first[-1]) * (rate if gain else 1 - rate)
            first.append(0.95 if gain != arm else 0.2)
        if lost:  # the news that would count against the first arm
            gains = [np.nan if gain == arm else gain for arm, gain in course]
        mean += chance * np.exp(log_evidence(actions, gains, first[:3]))
    assert mean == pytest.approx(1)


def adaptive_logs(rates, count, seed, step=100):
    """Logs of tests in which the arm with the best record gets 90% of the next `step` rows."""
    rng, (rows, arms), tests = np.random.default_rng(seed), rates.shape, np.arange(count)
    table = 1.0 * (rng.random((count, rows, arms)) < rates)
    actions, chances = np.zeros((count, rows), int), np.zeros(table.shape)
    tries, wins = np.ones((count, arms)), rng.random((count, arms)) / 100
    for start in range(0, rows, step):
        now = slice(start, start + step)
        shares = 0.1 / arms + 0.9 * np.eye(arms)[(wins / tries).argmax(axis=1)]
        chances[:, now] = shares[:, None]
        actions[:, now] = (rng.random((count, step, 1)) > shares.cumsum(axis=1)[:, None]).sum(
            axis=2
        )
        taken = np.eye(arms)[actions[:, now]]
        tries, wins = tries + taken.sum(axis=1), wins + (taken * table[:, now]).sum(axis=1)
    for test in tests:
        log = {"id": OWN_IDS.start + 1 + np.arange(rows), "action": actions[test]}
        log["gain"] = table[test, np.arange(rows), actions[test]]
        yield log | {f"probability_{i}": chances[test, :, i] for i in range(arms)}, table[test]


def head(log, rows):
    return {name: column[:rows] for name, column in log.items()}


def test_equal_arms_that_jump_together_seldom_have_a_winner():
    rates = np.repeat([[0.02, 0.02], [0.3, 0.3]], [1000, 3000], axis=0)
    logs = [log for log, _ in adaptive_logs(rates, 100, seed=0)]
    assert sum(rl.compare(log).winner is not None for log in logs) <= 5  # with 200 looks each


def test_the_intervals_and_the_regret_hold_at_every_look():
    """The arm that is best at first keeps the traffic, so the others' own rows mislead."""
    rates = np.repeat([[0.5, 0.1, 0.2], [0.6, 0.95, 0.7]], [1000, 3000], axis=0)
    missed = exceeded = 0
    for log, table in adaptive_logs(rates, 25, seed=1):
        means, regrets = [], []
        for rows in 30, 300, 1000, 1500, 2500, 4000:
            found, truth = rl.compare(head(log, rows)), rates[:rows].mean(axis=0)
            means += [a.lower <= mean <= a.upper for a, mean in zip(found.arms, truth, strict=True)]
            regret = table[:rows].sum(axis=0).max() - log["gain"][:rows].sum()
            regrets.append(regret <= found.regret)
        missed, exceeded = missed + (not all(means)), exceeded + (not all(regrets))
        assert max(arm.upper - arm.lower for arm in found.arms) < 0.5
        assert found.regret < regret + 1000
    assert missed <= 1 and exceeded <= 1


def test_answers_that_are_lost_mislead_nothing():
    """Half of one arm's misses, and of the other's sales, never come."""
    rng = np.random.default_rng(0)
    actions, table = rng.integers(2, size=20_000), 1.0 * (rng.random((20_000, 2)) < 0.3)
    gains = table[np.arange(20_000), actions]
    lost = (gains == actions) & (rng.random(20_000) < 0.5)
    log = {"action": actions, "gain": np.where(lost, np.nan, gains)}
    found = rl.compare(log, shares="equal")
    assert found.winner is None and "the worst is assumed" in repr(found)
    assert all(arm.lower < 0.3 < arm.upper for arm in found.arms)
    assert found.regret > rl.compare(log | {"gain": gains}, shares="equal").regret
    assert rl.compare({key: log[key][~lost] for key in log}, shares="equal").winner is None


@pytest.mark.parametrize("loss_range", [(0, 1000), None])
def test_the_limit_on_regret_is_close_on_servers(loss_range):
    rng, chances = np.random.default_rng(0), np.array([0.96, 0.01, 0.01, 0.01, 0.01])
    table = np.minimum([50, 65, 80, 100, 150] * rng.lognormal(-0.125, 0.5, (40_000, 5)), 1000)
    actions = rng.choice(5, 40_000, p=chances)
    losses = table[np.arange(40_000), actions]
    log = {"action": actions, "loss": losses, "probability": chances[actions]}
    regret = losses.sum() - table.sum(axis=0).min()
    assert regret < rl.compare(log, loss_range=loss_range).regret < regret + 0.005 * losses.sum()


def test_the_risk_is_divided_as_the_proofs_say():
    rng, chance = np.random.default_rng(0), np.array([1 / 3])
    actions, losses = rng.integers(3, size=900), rng.uniform(0, 7, 900)
    log, least = {"action": actions, "loss": np.r_[np.nan, losses[1:]]}, []
    ranged = rl.compare(log, shares="equal", loss_range=(0, 8), confidence=0.9)
    open_ended = rl.compare(log, shares="equal", confidence=0.9)
    for arm in range(3):
        rows = np.flatnonzero(actions == arm)
        seen = np.nan_to_num(log["loss"][rows])
        draws = ArmDraws(rows, chance.repeat(len(rows)), chance, 900 - len(rows))
        for found, risk in (ranged, 0.1 / 6), (open_ended, 0.1 / 6 / (2 * 4 * 5)):  # 8 is 2³
            total = totals.lower_total(MEANS, seen, draws, 8.0, risk)
            assert found.arms[arm].lower == pytest.approx(total / 900)
        least.append(totals.lower_total(OUTCOMES, seen, draws, 8.0, 0.1 / 3))
    assert ranged.regret == pytest.approx(8 + losses[1:].sum() - min(least))
    assert open_ended.regret is None  # as nothing limits the empty loss


def test_the_evidence_that_a_winner_needs():
    """With three arms it is 3 over the risk, and 6 over the risk for an arm to be dropped."""
    log = {"action": [0, 1, 2] * 40, "gain": [1, 1, 0] * 20 + [1, 1, 1] * 20}
    evidence = rl.compare(log, shares="equal").contests[1].evidence
    for share, settled, beaten in (2.9, False, False), (3.1, True, False), (6.1, True, True):
        contest = rl.compare(log, shares="equal", confidence=1 - share / evidence).contests[1]
        assert (contest.rival, contest.settled, contest.beaten) == (2, settled, beaten)
