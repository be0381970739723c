"""Whatever calls are made, the guard on arms counts each decision once, as its proof assumes."""

import copy
from pathlib import Path

import numpy as np
import pytest

import regretless as rl
from regretless.games.round import blank_round
from regretless.guards.exp3 import Exp3Guard, exp3_guard
from regretless.shell.parts import kernels_in

SAVED = Path(__file__).parents[1] / "saved"


def guard_of(learner):
    return next(k for k in kernels_in(learner.engine.player.policy) if isinstance(k, Exp3Guard))


class Caller:
    """Makes random calls, and keeps its own list of the open decisions and its own total."""

    def __init__(self, seed, **options):
        self.learner = rl.auto(3, "bandit", loss_range=(2, 4), seed=seed, **options)
        self.rng, self.open, self.paid = np.random.default_rng(seed), {}, 0.0
        self.has_features = "features" in options

    def choose(self, count=1):
        learner, rng, present = self.learner, self.rng, self.learner.present
        available = present & (rng.random(len(present)) < 0.9)
        available[rng.choice(np.flatnonzero(present))] = True
        context = {"page": f"p{rng.integers(40)}"} if self.has_features else None
        before = guard_of(learner).made[0]
        if count == 1:
            made = learner.choose(available, context=context)
            drawn = [(made.id, made.action, made.probabilities)]
        else:
            made = learner.choose_many(count, available, context=context)
            drawn = zip(made.ids.tolist(), made.actions, made.probabilities, strict=True)
        share, counted = learner.settings["explore"], guard_of(learner).made[0] > before
        for id, (arm,), weights in drawn:
            own_weight = (weights[arm] - share / available.sum()) / (1 - share)
            self.open[id] = arm, own_weight, available, counted

    def close(self, count, answered=True):
        ids = self.rng.permutation(list(self.open))[:count].tolist()
        losses = self.rng.random(len(ids)) if answered else np.ones(len(ids))
        self.paid += sum(loss * self.open.pop(id)[-1] for id, loss in zip(ids, losses, strict=True))
        if not answered:
            for id in ids:
                self.learner.expire(id)
        elif len(ids) == 1:
            self.learner.update(2 + 2 * losses[0], ids[0])
        elif ids:
            self.learner.update_many(2 + 2 * losses, ids)

    def check(self):
        """P + M + σ is the most that its decisions can have cost, and Δ is from the open ones."""
        self.learner.delivery.catch_up()
        guard = guard_of(self.learner)
        counted = [decision for decision in self.open.values() if decision[-1]]
        most = guard.paid[0] + guard.lost[0] + guard.waiting[0]
        assert most == pytest.approx(self.paid + len(counted))
        if not guard.lost[0] and guard.waiting[0] == len(counted):  # none is overdue or expired
            delta = np.zeros(len(guard.totals))
            for arm, weight, available, _ in counted:
                delta += 1 - np.pad(available, (0, len(delta) - len(available)))
                delta[arm] += 1 / weight
            assert guard.pending == pytest.approx(delta, abs=1e-6)


@pytest.mark.parametrize(
    "options", [{}, {"explore": 0.3}, {"features": ["page"]}], ids=["plain", "explore", "features"]
)
@pytest.mark.parametrize("loses_some", [False, True])
def test_any_order_of_calls(options, loses_some):
    caller = Caller(int(loses_some), **options)
    rng = caller.rng
    for t in range(150):
        # A batch does not tell which of its decisions explored.
        caller.choose(1 if "explore" in options else rng.choice([1, 1, 4]))
        if t in (20, 70):
            caller.learner.add()
        if t == 50:
            caller.learner.remove(1)
        if t == 90:
            caller.learner.add(1)
        if t % 40 == 39:
            caller.learner = copy.deepcopy(caller.learner)
        if len(caller.open) > (25 if loses_some else 3):
            caller.close(rng.choice([1, 1, 6]), answered=not loses_some or rng.random() < 0.8)
        if t % 3 == 0:  # so that other calls also meet answers that the guard has not yet had
            caller.check()
    caller.close(len(caller.open))
    caller.check()
    guard = guard_of(caller.learner)
    assert guard.waiting[0] == 0
    assert guard.lost[0] > 0 or not loses_some


@pytest.mark.parametrize("rounds_before", [20, 2000])
def test_the_estimates_of_a_free_round_have_exactly_the_losses_as_their_mean(rounds_before):
    losses, mean = np.array([0.1, 0.5, 0.9]), np.zeros(3)
    for arm in range(3):
        guard, round = exp3_guard(rl.Exp3(3, loss_range=(2, 4)).limits), blank_round(3, 1, 1)
        guard.time[0], guard.baselines[:], round.weights[:] = rounds_before, 0.8, (0.9, 0.1, 0)
        guard.correct(round, round.ticket, None)
        round.action[0] = arm
        guard.enter(round, round.ticket)
        guard.charge(round, round.ticket, [2 + 2 * losses[arm]])
        mean += round.weights[arm] * guard.totals
    assert mean == pytest.approx(losses)


def test_decisions_that_an_earlier_release_left_open_or_held_are_charged():
    learner = rl.load(SAVED / "version-2" / "in-flight" / "crowded-arms.json")
    guard, before = guard_of(learner), learner.bound
    assert (learner.delivery.answers_held, len(learner.open_decisions)) == (20, 130)
    learner.expire()
    learner.delivery.catch_up()
    assert guard.waiting[0] == 0
    assert guard.lost[0] == 119  # the other 11 explored
    assert learner.bound >= before + 119
