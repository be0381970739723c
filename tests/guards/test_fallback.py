"""The bound of `combine` is a promise: it holds for any proposer, and a bad one would break it."""

from typing import NamedTuple

import numpy as np
import pytest

import regretless as rl
from regretless.base.jit import kernel
from regretless.contracts.status import FINE
from regretless.policies.forecasts import ensemble


@kernel
class Highest(NamedTuple):
    """It takes the highest forecast, and calls every row unusual if that is above 5."""

    row: np.ndarray
    proposals: np.ndarray  # that replace the highest forecast, where they are not NaN

    def propose(self, round, random):
        for k in range(len(round.weights)):
            round.weights[k] = round.available[k] * (round.forecasts[k] == round.ends[1])
        round.prediction[0] = round.ends[1]
        if round.ends[1] > 5:
            round.usual[0] = round.ends[1]
        if self.row[0] < len(self.proposals) and not np.isnan(self.proposals[self.row[0]]):
            round.prediction[0] = self.proposals[self.row[0]]
        self.row[0] += 1

    def check(self, round, outcome):
        return FINE

    def update(self, round, outcome):
        pass

    def publish(self):
        pass


@pytest.fixture(autouse=True)
def proposals(monkeypatch):
    """A test may write the proposal of any of the first rows here."""
    own = np.full(3000, np.nan)
    monkeypatch.setattr(ensemble, "ensemble", lambda *_: Highest(np.zeros(1, np.int64), own))
    return own


def always_wrong(rows, **options):
    """The proposer says 1, the other expert says 0, and the outcome is 0."""
    return rl.combine(np.tile([0.0, 1.0], (rows, 1)), np.zeros(rows), **options)


@pytest.mark.parametrize(("block", "delay"), [(1, 0), (10, 0), (1, 20), (10, 20)])
@pytest.mark.parametrize("loss", ["square", "absolute"])
def test_a_rule_that_is_always_wrong_would_break_the_bound(block, delay, loss):
    rows = 40_000
    forecasts = np.random.default_rng(0).uniform(0, 0.5, (rows, 3)) + np.array([0, 0, 0.5])
    mix = rl.combine(forecasts, np.zeros(rows), loss=loss, block=block, delay=delay)
    unguarded = mix.experts["expert 3"].loss - min(score.loss for score in mix.experts.values())
    assert mix.bound / 2 < mix.regret <= mix.bound < unguarded / 10
    assert mix.bound < 3 * np.sqrt(rows * (block + delay))


@pytest.mark.parametrize("seed", range(8))
def test_the_bound_holds_at_every_step_with_any_delays_sleepers_and_jumps_of_scale(seed):
    rng = np.random.default_rng(seed)
    combiner, regrets, waiting = rl.Combiner(4, block=1 + seed % 3), np.zeros(4), []
    for t in range(400):
        row = rng.random(4) * rng.choice([1, 1, 1, 10]) * 10.0 ** (t // 150 * (seed % 2))
        awake = rng.choice([0, 0.3, 1, 1, 1], 4) + np.eye(4)[t % 4] * 1e-3
        awake = awake.clip(0, 1)
        waiting.append((combiner.predict(row, awake), row, awake))
        while waiting and rng.random() < len(waiting) / (1 + 3 * seed):
            forecast, row, awake = waiting.pop(rng.integers(len(waiting)))
            if rng.random() < 0.05:
                combiner.expire(forecast)
                continue
            outcome = row.min() if t % 100 < 70 else row[t // 100]
            combiner.update(outcome, forecast)
            regrets += awake * ((forecast - outcome) ** 2 - (row - outcome) ** 2)
            assert regrets.max() <= combiner.bound * (1 + 1e-9)
    assert regrets.max() > combiner.bound / 10


def test_a_proposer_that_turns_good_is_followed_again():
    forecasts, outcomes = np.tile([0.0, 1.0], (3000, 1)), np.repeat([0.0, 1.0], [2000, 1000])
    mix = rl.combine(forecasts, outcomes)
    assert mix.predictions[1000:2000].mean() < 0.1 and mix.predictions[2100:].min() == 1


@pytest.mark.parametrize("block", [1, 30])
def test_withheld_proposals_change_neither_the_forecasts_nor_the_bound(proposals, block):
    plain = always_wrong(3000, block=block)
    withheld = plain.predictions < 1
    assert withheld.mean() > 0.8
    proposals[withheld] = np.random.default_rng(0).normal(0, 1000, withheld.sum())
    wild = always_wrong(3000, block=block)
    assert np.array_equal(wild.predictions, plain.predictions) and wild.bound == plain.bound


def test_a_wild_proposal_that_is_published_buys_no_room(proposals):
    proposals[3] = 60.0
    mix = rl.combine(np.tile([0.0, 2.0], (3000, 1)), np.zeros(3000))
    assert mix.predictions[3] == 60 and mix.predictions[4:].max() < 2
    assert mix.regret <= mix.bound < 60**2 + 800


@pytest.mark.parametrize("block", [300, 1000])
def test_one_batch_of_many_rows_is_enough_to_act_on(block):
    mix = always_wrong(9 * block, block=block)
    assert mix.predictions[block : 2 * block].max() < 0.5
    assert mix.regret <= mix.bound < 0.7 * 9 * block


def test_a_large_batch_whose_deficit_is_noise_is_not_acted_on():
    outcomes = np.random.default_rng(0).normal(0.75, 1, 20_000)  # as near to 1 as to the mean
    mix = rl.combine(np.tile([0.0, 1.0], (20_000, 1)), outcomes, block=1000)
    assert mix.predictions.min() == 1


def test_the_safe_learner_does_not_put_a_whole_round_on_the_leader():
    forecasts = np.tile(np.linspace(0, 1, 5), (6000, 1))
    mix = rl.combine(forecasts, np.zeros(6000), block=1000)
    rounds, safe = np.arange(6000) // 1000 + 1, mix.predictions < 1
    assert safe.mean() > 0.5 and (mix.weights[safe].argmax(axis=1) == 0).all()
    assert (mix.weights[safe].min(axis=1) >= 0.999 / (5 * np.sqrt(rounds[safe]))).all()


@pytest.mark.parametrize("block", [1, 20, 200])
def test_the_bound_grows_as_proved_against_an_adversary_who_sees_the_forecasts(proposals, block):
    """Losses lie in [0, 1]. Each batch's outcome is the end further from its published forecast."""
    combiner, regrets = rl.Combiner(2, loss="absolute", block=block), np.zeros(2)
    proposals[:] = np.random.default_rng(block).integers(2, size=3000)
    for batches in range(1, 3000 // block + 1):
        forecasts = [combiner.predict([0.0, 1.0]) for _ in range(block)]
        for forecast in forecasts:
            combiner.update(outcome := float(forecast < 0.5), forecast)
            regrets += abs(forecast - outcome) - np.abs([outcome, 1 - outcome])
        if batches % (100 // block + 1) == 0:
            potential = block * (np.sqrt(batches) * (4 + np.sqrt(np.log(2))) + 1)
            limit = 3 * block**0.25 * np.sqrt(batches * block)
            assert regrets.max() <= combiner.bound <= 2 * potential + limit + block
    assert regrets.max() > combiner.bound / 4
