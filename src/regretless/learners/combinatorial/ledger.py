"""The ledger of `Adaptive`, which decides how much its safe learner must play."""

import math
from typing import NamedTuple

from regretless.base.arrays import Floats, Ints, State
from regretless.base.jit import jit, kernel
from regretless.base.numerics import copy, fill, smallest
from regretless.base.random import Random
from regretless.games.actions.action_set import Oracle
from regretless.games.feedback import Draw
from regretless.learners.combinatorial.mirror import Leader
from regretless.learners.combinatorial.shaken import Shaken

# Below the budget any mean play will do for the safe learner's, so it is brought up to date only
# after this much use, or after a hundred rounds.
_FRESH_USE, _IDLE_USE = 0.1, 0.001


@kernel
class Sighting(NamedTuple):
    """Hands the rule the losses as they were seen, and each one's chance of being seen."""

    chances: Floats  # (d,)

    def prepare(self, draw: Draw, random: Random) -> None:
        pass

    def estimate(self, draw: Draw, observed: Floats, out: Floats) -> None:
        fill(self.chances, 0.0)
        for place in range(draw.size()):
            i = draw.action[place]
            out[i], self.chances[i] = observed[place], max(draw.probabilities[i], 1e-50)


@kernel
class Watch(NamedTuple):
    """The ledger and the safe learner. Nothing changes unless its projection succeeds."""

    safe: Leader | Shaken
    oracle: Oracle
    totals: State  # (d,) of the estimates
    paid: State  # (1,) what the mean plays cost, by the same estimates
    floor: State  # (1,) taken off every loss that is importance-weighted
    scale: State  # (1,) B: the declared width, or else the largest seen
    use: State  # (1,) the safe learner's shares since it was last brought up to date
    room: State  # (1,) how much of the budget is left
    levels: Floats  # (d,) the bold learner's guesses, on which estimates are centred
    chances: Floats  # (d,)
    trial: Floats  # (d,)
    action: Ints  # (m,)
    partial: bool
    equal_sizes: bool
    drawn: bool  # whether the safe learner's mean play is one draw, to be made afresh each round
    budget: float  # after t rounds it is this x B √t
    heat: float  # the temperature of round t is B (least_heat + heat √t)
    least_heat: float
    centring: float  # a centre is at most this x the room x its chance, to keep within budget


@jit
def record(watch: Watch, losses: Floats, played: Floats, share: float, now: float) -> float:
    """Enter a round, in which the safe learner had `share`. Returns the least for the next."""
    floor, limit, trial = watch.floor[0], watch.scale[0], watch.trial
    if watch.partial:
        for i in range(len(losses)):
            if watch.chances[i] > 0.0:
                floor = min(floor, losses[i])
    elif watch.equal_sizes:
        floor = smallest(losses)
    paid, scale, drift = watch.paid[0], limit, 0.0 if watch.equal_sizes else floor
    for i in range(len(losses)):
        most = min(limit, watch.centring * watch.room[0] * played[i])
        usual = min(max(watch.levels[i] - floor, 0.0), most)
        estimate = drift + usual
        if watch.chances[i] > 0.0:
            scale = max(scale, abs(losses[i] - floor))
            estimate += (min(max(losses[i] - floor, -limit), limit) - usual) / watch.chances[i]
        trial[i] = watch.totals[i] + estimate
        if watch.drawn and watch.partial:  # the loss itself, as a resampled chance is not `played`
            paid += played[i] * drift + watch.chances[i] * (estimate - drift)
        else:
            paid += played[i] * estimate
    regret = paid
    for slot in range(watch.oracle.best(trial, watch.action)):
        regret -= trial[watch.action[slot]]
    budget, least = watch.budget * scale * math.sqrt(now), 0.0
    if regret >= budget:
        least = 1.0
    elif regret > 0.0:  # at half the budget it is about 1/√t, which is what exploring needs
        least = ((now + 1.0) ** (regret / budget) - 1.0) / now
    use = watch.use[0] + max(share, least, _IDLE_USE)
    if (watch.drawn or use >= _FRESH_USE) and scale > 0.0:
        watch.safe.aim(trial, scale * (watch.least_heat + watch.heat * math.sqrt(now + 1.0)))
        use = 0.0
    copy(trial, watch.totals)
    watch.paid[0], watch.floor[0], watch.scale[0], watch.use[0] = paid, floor, scale, use
    watch.room[0] = max(budget - regret, 0.0)
    return least
