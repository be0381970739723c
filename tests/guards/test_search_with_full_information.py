"""An adversary that also plays the proposer comes close to each bound, and never passes it."""

import numpy as np
import pytest
from adversary import options, play, search

import regretless as rl

ROUNDS, UNIT = 60, {"loss_range": (0, 1)}
DELAYS = {"prompt": (1,), "late": (2, 3, 8)}
each_delay = pytest.mark.parametrize("most_open", DELAYS.values(), ids=DELAYS)


class Game:
    """`auto` with its proposals overwritten. It keeps its own account of the regret."""

    def __init__(self, learner):
        self.learner, self.size = learner, learner.actions.max_size
        self.proposer, self.guard, _ = learner.engine.player.policy
        self.paid, self.totals = 0.0, np.zeros(learner.actions.dimension)
        self.open = self.most_open = 0
        self.nearest = self.spread = 0.0  # regret over bound at the end, and a round's most regret

    def choose(self, proposed):
        if self.size == 1:
            self.proposer.weights[:] = np.arange(len(self.totals)) == proposed
        else:
            self.proposer.leaders[:, 1:] = (proposed + np.arange(self.size)) % len(self.totals)
        self.open += 1
        self.most_open = max(self.most_open, self.open)
        return self.learner.choose()

    def close(self, decision, losses, answered):
        self.open -= 1
        if answered:
            self.learner.update(losses * 1.0, decision)
        elif self.learner.limits.declared:
            before = self.guard.slack()
            self.learner.expire(decision)
            assert self.guard.slack() > before - 1e-6  # the bound has taken over the round's risk
        else:
            self.learner.expire(decision)
        if answered or self.learner.limits.declared:  # a range lets the bound cover expiries
            self.paid += decision.probabilities @ losses
            self.totals += losses
        ranked = np.sort(losses)
        self.spread = max(self.spread, ranked[-self.size :].sum() - ranked[: self.size].sum())
        regret, bound = self.paid - np.sort(self.totals)[: self.size].sum(), self.learner.bound
        assert regret <= bound + 1e-9
        self.nearest = regret / bound if bound else 0.0
        if self.learner.limits.declared:
            assert self.guard.slack() > -1e-9


def highest(learner, most_open, score, tries=60):
    def outcome(strategy):
        with learner.transaction() as trial:
            found = score(play(Game(learner), strategy, ROUNDS))
            trial.rewind()
        return found

    return search(outcome, options(learner.actions.dimension, most_open), tries)[0]


@each_delay
@pytest.mark.parametrize(
    ("experts", "horizon"), [(3, ROUNDS), (4, ROUNDS), (4, None)], ids=["exact", "near", "anytime"]
)
def test_experts_with_a_range(experts, horizon, most_open):
    learner = rl.auto(experts, horizon=horizon, seed=0, **UNIT)
    assert highest(learner, most_open, lambda game: game.nearest) > 0.98


@each_delay
@pytest.mark.parametrize("actions", [4, rl.Subsets(5, 2)], ids=["experts", "action set"])
def test_with_no_range(actions, most_open):
    """These bounds are measured, so they hold even if the guard lets the proposer lose too much.

    The limit on the excess loss is what makes them small: the overshoot is at most (N + 2) b.
    """

    def overshoot(game):
        account = game.guard.account
        assert account.worst[0] <= game.spread + 1e-9
        allowed = (game.most_open + 2) * account.worst[0]
        assert account.overshoot[0] <= allowed + 1e-9
        return account.overshoot[0] / allowed if allowed else 0.0

    learner = rl.auto(actions, seed=0)
    assert highest(learner, most_open, overshoot, tries=30) > 0.95
    assert highest(learner, most_open, lambda game: game.nearest, tries=30) > 0.9
