"""The learner behind `auto` on action sets: a bold player, and a safe one that can take over.

A ledger bounds the regret so far from above: exactly with full information, and on average from
importance-weighted losses otherwise. The safe learner follows the regularised leader on that
ledger. Its share grows as the ledger nears a budget, and is everything beyond it.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, Ints, State
from regretless.base.jit import jit, kernel
from regretless.base.numerics import copy, fill, smallest
from regretless.base.random import Random
from regretless.games.actions.action_set import Oracle, Sampler
from regretless.games.actions.experts import Actions, pick
from regretless.games.feedback import Draw
from regretless.games.projections.links import ENTROPY, Power
from regretless.games.projections.projection import centre, projection_for, softening
from regretless.learners.combinatorial import tuning
from regretless.learners.combinatorial.bold import Bold, Guesses, Leaders, Slate, guesses, leaders
from regretless.learners.combinatorial.mirror import Leader, leader
from regretless.learners.learner import Learner, Range

# Below the budget any mean play will do for the safe learner's, so it is brought up to date only
# after this much use, or after a hundred rounds.
_FRESH_USE, _IDLE_USE = 0.1, 0.001
_SIGNED_VARIANCE = 2 * (math.e - 2)  # e^x ≤ 1 + x + (e - 2) x² for x ≤ 1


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

    safe: Leader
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
    budget: float  # after t rounds it is this x B √t
    heat: float  # the temperature of round t is B (least_heat + heat √t)
    least_heat: float
    centring: float  # a centre is at most this x the room x its chance, to keep within budget


@jit
def _record(watch: Watch, losses: Floats, played: Floats, share: float, now: float) -> float:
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
    if use >= _FRESH_USE and scale > 0.0:
        watch.safe.aim(trial, scale * (watch.least_heat + watch.heat * math.sqrt(now + 1.0)))
        use = 0.0
    copy(trial, watch.totals)
    watch.paid[0], watch.floor[0], watch.scale[0], watch.use[0] = paid, floor, scale, use
    watch.room[0] = max(budget - regret, 0.0)
    return least


@kernel
class Blend(NamedTuple):
    """The mixture that is played. It is the sampler too."""

    slate: Slate
    safe: State  # (d,) the safe learner's mean play
    sampler: Sampler

    def draw(self, weights: Floats, random: Random, action: Ints) -> int:
        place = pick(self.slate.shares, random.uniform())
        if place < len(self.slate.sizes):
            return self.slate.read(place, len(weights), action)
        return self.sampler.draw(self.safe, random, action)


@jit
def _mean(slate: Slate, safe: Floats, action: Ints, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = slate.shares[-1] * safe[i]
    for place in range(len(slate.sizes)):
        for slot in range(slate.read(place, len(out), action)):
            out[action[slot]] = min(out[action[slot]] + slate.shares[place], 1.0)


@kernel
class AdaptiveRule(NamedTuple):
    bold: Bold
    watch: Watch
    rounds: State  # (1,)
    played_safe: Floats  # (d,)

    def weights(self, out: Floats) -> None:
        _mean(self.bold.slate, self.watch.safe.mean, self.watch.action, out)

    def update(self, losses: Floats, played: Floats) -> None:
        now, shares, safe = self.rounds[0] + 1.0, self.bold.slate.shares, self.watch.safe.mean
        copy(safe, self.played_safe)
        least = _record(self.watch, losses, played, shares[-1], now)
        self.rounds[0] = now
        self.bold.observe(losses, self.played_safe, now)
        self.bold.propose(safe)
        for place in range(len(shares)):
            shares[place] *= 1.0 - least
        shares[-1] += least

    def _admit(self, old: "AdaptiveRule") -> None:
        """The newcomer ties with the leader, and gets its share by way of the safe learner."""
        watch, shares, share = self.watch, self.bold.slate.shares, 1 / len(self.played_safe)
        watch.totals[-1], watch.safe.prices[-1] = old.watch.totals.min(), watch.safe.prices[0]
        shares *= 1 - share
        watch.safe.mean[:] = np.r_[old.watch.safe.mean * shares[-1], share] / (shares[-1] + share)
        shares[-1] += share
        if isinstance(self.bold, Leaders):
            self.bold.levels[:, -1] = self.bold.levels[:, :-1].min(axis=1)


class Adaptive(Learner):
    """Learns fast on easy or changing losses, and keeps a bound of the minimax order on any.

    It needs neither range nor horizon, and units do not matter. With full information it follows
    the leaders of recent and of all rounds, and otherwise it uses Thompson sampling. `LinExp` or
    `LinPoly` stands behind them, and takes over while their regret is past a budget.

    With D and V as in `Cleb` and losses of size B, regret after n rounds is at most about
    3B √(DVn) with full information and 4B √(DVn) otherwise. With partial feedback it cannot know B,
    so `bound` needs a declared range. docs/bounds-mirror.md has the exact bound and its proof.

    >>> import regretless as rl
    >>> learner = Adaptive(rl.Subsets(3, 2))
    >>> run = rl.replay(learner, [[5, 90, 7]] * 20)
    >>> learner.weights().round(3)
    array([1., 0., 1.])
    """

    bound_basis = "The bound is proved, for exact projections. Doing better on easy data is not."
    symmetric = False

    def __init__(
        self,
        actions: Actions,
        horizon: int | None = None,
        *,
        loss_range: Range | None = None,
        feedback: str = "full",
        adversary: str = "linf",
        seed: int | None = None,
    ) -> None:
        super().__init__(
            actions,
            feedback=feedback,
            horizon=horizon,
            loss_range=loss_range,
            adversary=adversary,
            seed=seed,
        )
        actions, limits, d = self.actions, self.limits, self.actions.dimension
        tuning.refuse_sums(self.name, actions, feedback)
        partial = feedback != "full"
        link = Power(tuning.default_power(limits, feedback)) if partial else ENTROPY
        projection, sampler = projection_for(actions, link)
        start = centre(projection, d)[1]
        diameter = tuning.diameter(actions, link, start)
        variance = tuning.variance(limits, link, feedback)
        floor, drift, scale = tuning.units(limits)
        signed = not (partial or actions.equal_sizes) and limits.low < 0
        if signed:
            variance *= _SIGNED_VARIANCE
            floor, drift, scale = 0.0, 0.0, max(-limits.low, limits.high) * limits.declared
        root = math.sqrt(diameter * variance)
        budget = (2 if partial else 1) * root
        # The round that crosses the budget, and the clipping of losses that set a new record.
        one_round = (1 + signed) * (actions.most_ones if partial else tuning.mass(actions))
        self._constant = one_round * (2 - limits.declared) + signed * diameter
        self._growth, self._slack = budget + 2 * root, (1 + 2 * signed) * d * softening(projection)
        self._drift = -2 * drift * actions.most_ones
        chances = np.ones(d)
        bold = guesses(actions, chances, seed) if partial else leaders(actions)
        self._watch = Watch(
            leader(projection, start),
            actions.oracle(),
            np.zeros(d),
            np.zeros(1),
            np.full(1, floor),
            np.full(1, scale),
            np.zeros(1),
            np.zeros(1),
            bold.trackers.levels[0] if isinstance(bold, Guesses) else np.zeros(d),
            chances,
            np.zeros(d),
            np.zeros(actions.most_ones, np.int64),
            partial,
            actions.equal_sizes,
            budget,
            math.sqrt(variance / (diameter or 1.0)),
            float(signed),
            # With cycles a chance is only an upper bound, and a centre could then overestimate.
            1 / (4 * actions.most_ones) if partial and actions.exact_means else 0.0,
        )
        rule = AdaptiveRule(bold, self._watch, np.zeros(1), np.zeros(d))
        self._start(rule, Blend(bold.slate, self._watch.safe.mean, sampler), Sighting(chances))

    def _bound(self) -> float | None:
        if self.feedback != "full" and not self.limits.declared:
            return None
        if not self.actions.log_count:
            return 0.0
        rounds = (self.limits.declared and self.horizon) or self.rounds
        scaled = self._growth * math.sqrt(rounds) + self._constant + self._slack * rounds
        return self._watch.scale[0] * scaled + self._drift
