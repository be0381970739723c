"""With no range, a guard sees the losses on the range seen so far, less its two outliers."""

import numpy as np
import pytest

import regretless as rl
from regretless.games.limits import Limits
from regretless.games.round import blank_round
from regretless.guards.budget import budget_guard
from regretless.guards.exp3 import exp3_guard
from regretless.guards.reserve import reserve_guard
from regretless.guards.seen_range import seen_range


class Recorder:
    def __init__(self):
        self.losses, self.missed = np.zeros(0), 0

    def charge(self, round, notes, seen):
        self.losses = np.append(self.losses, seen[0])

    def rescale(self, factor, shift):
        self.losses = factor * self.losses + shift

    def miss(self, round, notes):
        self.missed += 1


def told(actions, losses):
    guard, round = seen_range(Recorder(), actions), blank_round(actions.dimension, 2, 0)
    round.size[0] = 1
    for loss in losses:
        guard.charge(round, round.ticket, np.array([loss], float))
    guard.miss(round, round.ticket)
    assert guard.inner.missed == 1
    return guard.inner.losses


def test_outliers_are_clipped_and_earlier_losses_move_to_the_wider_range():
    # The range is [20, 30] after four losses, [10, 30] after the -1e9 and [10, 50] after the 1e9.
    losses = told(rl.Subsets(3, 1), [10, 20, 30, 50, 25, -1e9, 1e9, 40])
    assert 10 + 40 * losses[4:] == pytest.approx([25, 20, 30, 40])


def test_where_actions_differ_in_size_the_range_starts_at_zero():
    assert told(rl.Paths([(0, 2), (0, 1), (1, 2)], 0, 2), [8, 8, 6])[-1] == 0.75


@pytest.mark.parametrize("make", [exp3_guard, lambda limits: budget_guard(limits, 0)])
def test_a_wider_range_shrinks_the_estimated_regret(make):
    guard = make(Limits.of(rl.Subsets(2, 1), (0, 1), "linf"))
    guard.paid[0], guard.totals[:], guard.baselines[0], guard.counts[0] = 12, (4, 20), 1, 1
    guard.rescale(0.25, 0.5)
    assert (guard.paid[0] - guard.totals).tolist() == [2, -2]
    assert guard.baselines.tolist() == [0.75, 0]


def test_a_wider_range_shrinks_how_far_the_proposer_is_behind_the_reserve():
    guard = reserve_guard(rl.Exp2(2, feedback="bandit", loss_range=(0, 1)))
    guard.behind[0] = 8
    guard.rescale(0.25, 0.5)
    assert guard.behind[0] == 2
