"""What a policy that learns in order is told, and when."""

import copy
from typing import NamedTuple

import numpy as np
import pytest

import regretless as rl
from regretless.base.jit import kernel
from regretless.games.round import ARRIVED, EXPIRED, HELD, MISSED, ON_TIME, OVERDUE
from regretless.guards.guard import guarded_in_order
from regretless.shell.recipe import Recipe


@kernel
class Listener(NamedTuple):
    """Serves as proposer and as guard. Its lists make the learner run uncompiled."""

    keys: list
    told: list  # (key, timing) of each call of the proposer
    charged: list

    def propose(self, round, random):
        round.weights[:] = 0.5

    def correct(self, round, notes, random):
        pass

    def play(self, round, notes, random):
        round.action[0], round.size[0] = 0, 1
        return True

    def opened(self, round):
        self.keys.append(len(self.keys) + 1)
        round.ticket[0] = self.keys[-1]

    def update(self, round, seen):
        assert seen[0] == loss_of(round.ticket[0])
        self.told.append((round.ticket[0], round.timing[0]))

    def receive(self, round, seen):
        self.update(round, seen)

    def charge(self, round, notes, seen):
        self.charged.append(round.ticket[0])

    def miss(self, round, notes=None):
        if notes is None:
            self.told.append((round.ticket[0], round.timing[0]))

    def ticket_size(self):
        return 1


class Listening(rl.Learner):
    def __init__(self):
        super().__init__(2, feedback="bandit", seed=0)
        self.listener = Listener([], [], [])
        self._play(Recipe(guarded_in_order(self.listener, self.listener), in_order=True))


def loss_of(key):
    return key % 7 / 7


@pytest.mark.parametrize("seed", range(4))
def test_the_guard_is_charged_at_once_and_the_proposer_is_taught_in_order(seed):
    learner, rng = Listening(), np.random.default_rng(seed)
    listener, waiting, answered = learner.listener, {}, []
    for key in range(1, 500):
        waiting[key] = learner.choose()
        assert sorted(listener.charged) == sorted(answered)
        recent = [k for k in waiting if k > key - 12 or rng.random() < 0.02]
        closing = rng.permutation(recent)[: rng.poisson(1)].tolist()
        if rng.random() < 0.05:
            for k in closing:
                learner.expire(waiting.pop(k))
            continue
        answered += closing
        if rng.random() < 0.3:
            learner.update_many([*map(loss_of, closing)], [*map(waiting.pop, closing)])
        else:
            for k in closing:
                learner.update(loss_of(k), waiting.pop(k))
        assert learner.rounds == len(answered)
    learner.expire()
    learner.choose()
    turns = [key for key, timing in listener.told if timing not in (ARRIVED, OVERDUE)]
    assert turns == [*range(1, 500)]
    stories = {}
    for key, timing in listener.told:
        stories[key] = (*stories.get(key, ()), timing)
    with_answer = {(ON_TIME,), (ARRIVED, HELD), (MISSED, OVERDUE)}
    assert {stories[key] for key in answered} == with_answer
    assert {stories[key] for key in stories.keys() - answered} == {(MISSED,), (EXPIRED,)}


def test_the_order_of_answers_between_two_decisions_and_a_copy_make_no_difference():
    one, other = (rl.auto(3, "bandit", loss_range=(0, 1), seed=0) for _ in range(2))
    rng = np.random.default_rng(0)
    for step in range(60):
        for learner in one, other:
            learner.choose_many(40)
        count = len(one.open_decisions)
        places = rng.permutation(np.arange(count // 10, count))[:39]
        losses, ids = rng.random(len(places)), np.array(other.open_decisions)[places]
        one.update_many(losses, np.array(one.open_decisions)[places])
        for n, (loss, id) in enumerate(zip(losses.tolist(), ids.tolist(), strict=True)):
            other.update(loss, id)
            if n == step:
                other = copy.deepcopy(other)
        assert (one.weights() == other.weights()).all()
        assert one.delivery.describe() == other.delivery.describe()
        assert one.bound == other.bound


def test_a_learner_goes_on_from_a_state_in_which_answers_were_learnt_out_of_order():
    """As the first release saved it: the second decision is neither open nor held."""
    learner = rl.auto(3, "bandit", loss_range=(0, 1), seed=0)
    learner.update(0.5, learner.choose_many(4).ids[3])
    snapshot = learner.snapshot()
    del snapshot["record"]["open"][1]
    learner.restore(snapshot)
    learner.update(0.5, learner.open_decisions[1])
    learner.update(0.5, learner.open_decisions[0])
    assert (learner.rounds, learner.delivery.answers_held) == (3, 0)
