"""What passes between a sampler's decisions and its model: their load, and their silence.

An answer is seen twice. When it arrives it closes its decision, and when its turn comes
(`shell/delivery.py`) the model learns from it. The model learns at once where that is harmless
(`lateness.py`), and under load, since an overloaded choice's slow answers would hold up the news.
Which of the two is settled when the decision is made, and kept first in its ticket. So the model
learns from each answer exactly once, whatever changes while it waits.
"""

from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats
from regretless.base.jit import jit, kernel
from regretless.contracts.model import Observer
from regretless.games.actions.action_set import ActionSet
from regretless.games.round import EXPIRED, HELD, OVERDUE, Round
from regretless.policies.lateness import Lateness, lateness
from regretless.policies.models.constants import SamplingConstants
from regretless.policies.models.exploration import floor_rate
from regretless.policies.models.load import Load, load
from regretless.policies.silence import Silence, silence


@kernel
class Traffic(NamedTuple):
    load: Load
    silence: Silence
    lateness: Lateness
    summed: bool  # whether the feedback is an action's total
    unloaded: Floats  # (m,) the feedback, less what load added to it

    def opened(self, round: Round) -> None:
        round.ticket[0] = self.load.is_priced() or self.lateness.is_harmless(round, self.load)
        self.load.opened(round)
        self.silence.opened(round)

    def receive(self, model: Observer, round: Round, seen: Floats) -> None:
        _deliver(self, model, round, seen, True, False)

    def update(self, model: Observer, round: Round, seen: Floats) -> None:
        _deliver(self, model, round, seen, round.timing[0] != HELD, True)

    def miss(self, round: Round) -> None:
        if round.timing[0] == EXPIRED:
            self.load.closed(round)
        self.silence.miss(round)

    def doubt_rate(self) -> float:
        """The probability that a decision leaves out a choice that may have fallen silent."""
        return self.silence.doubt_rate(self.load.waits[0])

    def limit_probes(self, round: Round, rates: Floats) -> None:
        """Load spreads the decisions by itself, and more probes would only add to a queue."""
        if self.load.is_priced():
            floor = floor_rate(self.load.constants, len(rates), round.learnt[0])
            for i in range(len(rates)):
                rates[i] = min(rates[i], floor)


@jit(inline=True)
def _deliver(
    traffic: Traffic, model: Observer, round: Round, seen: Floats, arrives: bool, in_turn: bool
) -> None:
    load, silence = traffic.load, traffic.silence
    if arrives:
        load.closed(round)
        for place in range(round.size[0]):
            loss = seen[0 if traffic.summed else place]
            traffic.lateness.learn(round.action[place], load.wait(round, place), loss)
    # An outage's timeouts do not end a silence. The overdue ones are not learnt from either: they
    # come out of order, among newer answers, and would count against their choice for good.
    timed_out = silence.in_outage(round) and model.is_alarming(round, seen)
    if timed_out and round.timing[0] == OVERDUE:
        return
    if arrives:
        if not timed_out:
            silence.heard(round)
        for place in range(round.size[0]):
            load.learn(round, place, seen[0 if traffic.summed else place])
    if in_turn:
        silence.answered(round)
    if arrives if round.ticket[0] else in_turn:
        _take_off_load(traffic, round, seen, model.least_loss())
        model.observe(round, traffic.unloaded)


@jit(inline=True)
def _take_off_load(traffic: Traffic, round: Round, seen: Floats, least: float) -> None:
    """The slope is rough, so no loss is brought below the least that is usual."""
    added, size = 0.0, round.size[0]
    for place in range(size):
        if traffic.summed:
            added += traffic.load.added(round, place)
        else:
            loss = seen[place]
            traffic.unloaded[place] = max(loss - traffic.load.added(round, place), min(loss, least))
    if traffic.summed and size:
        traffic.unloaded[0] = max(seen[0] - added, min(seen[0], least * size))


def traffic(actions: ActionSet, summed: bool, constants: SamplingConstants) -> Traffic:
    d, most = actions.dimension, actions.max_size
    parts = load(d, most, constants), silence(d, constants), lateness(d, constants)
    return Traffic(*parts, summed, np.zeros(max(most, 1)))
