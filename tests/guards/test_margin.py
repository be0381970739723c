"""The guard of the self-tuned `FixedShare`, behind a proposer that is wrong."""

import numpy as np
import pytest

from regretless.guards.margin import margin_accounts


def play(accounts, proposal, losses):
    """The regret to each expert in a round, which is left under way."""
    weights = proposal.copy()
    accounts.correct(np.ones(len(weights)), weights)
    accounts.charge((weights - proposal) @ losses, weights @ losses - losses)
    return weights @ losses - losses


@pytest.mark.parametrize("experts", [2, 5])
def test_a_hostile_proposer_comes_near_the_bound(experts):
    accounts, regrets, last = margin_accounts(experts), 0.0, np.eye(experts)[-1]
    for t in range(200):
        regrets += play(accounts, last, last * (100 if t == 5 else 1))
        assert regrets.max() <= accounts.bound()
        accounts.settle()
    accounts, regrets = margin_accounts(experts), 0.0
    for _ in range(200):
        regrets += play(accounts, last, last)
        accounts.settle()
    assert 0.8 * accounts.bound() < regrets.max() < 11  # a lead of 3√S is first passed in round 10


def test_a_proposer_that_recovers_gets_its_weight_back():
    accounts, proposal = margin_accounts(3), np.array([0.0, 0.0, 1.0])
    for losses in [proposal] * 50:
        play(accounts, proposal, losses)
        accounts.settle()
    play(accounts, proposal, np.array([0.01, 0.01, 0.0]))
    accounts.settle()
    assert accounts.shares[0] > 0
