"""Thompson sampling: play each action about as often as the model takes it to be the best.

On arms those probabilities have a closed form. On an action set, each decision takes a few fresh
samples of the losses and plays the best action for one of them, and the probabilities that it
states are those given these samples. Either way the draw follows exactly what is stated.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, Ints
from regretless.base.jit import jit, kernel, native
from regretless.base.numerics import copy, exp_in_place, total
from regretless.base.random import Random
from regretless.contracts.abilities import admit
from regretless.contracts.model import Model
from regretless.games.actions.action_set import ActionSet, Oracle
from regretless.games.actions.experts import pick
from regretless.games.round import Round
from regretless.games.sleeping import best_available, prohibitive
from regretless.policies.action_mixture import blank_rows, mean_play, play_one
from regretless.policies.models.constants import CONSTANTS, SamplingConstants
from regretless.policies.models.exploration import floor_rate, make_best, probe
from regretless.policies.models.marginals import MarginalModel, Marginals, marginals
from regretless.policies.silence import Silence
from regretless.policies.traffic import Traffic, traffic


@kernel
class ArmThompson(NamedTuple):
    model: MarginalModel
    traffic: Traffic
    marginals: Marginals
    weights: Floats  # (d,) as last proposed

    def propose(self, round: Round, random: Random) -> None:
        load, silence = self.traffic.load, self.traffic.silence
        if not round.repeats[0] or load.is_priced():
            self.model.predict(round, self.marginals)
            load.add_prices(self.marginals.means)
            self.traffic.limit_probes(round, self.marginals.probe_rates)
            if silence.find() or round.restricted[0]:
                _set_aside(self.marginals, silence, round)
            doubt = self.traffic.doubt_rate()
            if doubt:
                _spare_suspects(self.marginals.probe_rates, silence, round, doubt)
            _weigh(self.marginals, self.weights)
        copy(self.weights, round.weights)

    def play(self, round: Round, random: Random) -> None:
        round.action[0], round.size[0] = pick(self.weights, random.uniform()), 1

    def opened(self, round: Round) -> None:
        self.traffic.opened(round)

    def receive(self, round: Round, seen: Floats) -> None:
        self.traffic.receive(self.model, round, seen)

    def update(self, round: Round, seen: Floats) -> None:
        self.traffic.update(self.model, round, seen)

    def miss(self, round: Round) -> None:
        self.traffic.miss(round)

    def observe(self, round: Round, seen: Floats) -> None:
        self.model.observe(round, seen)

    def ticket_size(self) -> int:
        return self.traffic.load.ticket_size()

    def admit(self, old: "ArmThompson") -> None:
        admit(self.model, old.model)


@jit(inline=True)
def _weigh(beliefs: Marginals, out: Floats) -> None:
    """An arm's odds against the leader are Φ(-z)/Φ(z), for a gap of z standard deviations.

    For two arms that is Thompson sampling itself. Φ is approximated as by Page (1977).
    """
    means, variances, probe_rates = beliefs.means, beliefs.variances, beliefs.probe_rates
    leader = 0
    for i in range(len(out)):
        if means[i] < means[leader]:
            leader = i
    least, variance = means[leader], variances[leader] + 1e-300
    for i in range(len(out)):
        z = min((means[i] - least) / math.sqrt(variances[i] + variance), 1e3)
        out[i] = -z * (1.5976 + 0.0706 * z * z)
    exp_in_place(out)
    scale = max(1.0 - total(probe_rates), 0.0) / total(out)
    for i in range(len(out)):
        out[i] = scale * out[i] + probe_rates[i]


@jit
def _set_aside(beliefs: Marginals, silence: Silence, round: Round) -> None:
    """Leave out the unavailable arms, and the silent ones unless there are no others."""
    d, answering = len(beliefs.means), False
    floor = floor_rate(silence.constants, d, round.learnt[0])
    for i in range(d):
        answering |= round.available[i] and not silence.silent[i]
    for i in range(d):
        if not round.available[i]:
            beliefs.means[i], beliefs.probe_rates[i] = math.inf, 0.0
        elif answering and silence.silent[i]:
            beliefs.means[i] = math.inf
            beliefs.probe_rates[i] = min(floor + silence.probe_rate(i), 1.0 / d)


@jit
def _spare_suspects(probe_rates: Floats, silence: Silence, round: Round, share: float) -> None:
    """Spread this share of the decisions evenly over the other arms."""
    others = 0
    for i in range(len(probe_rates)):
        others += round.available[i] and not silence.stalled_at[i]
    for i in range(len(probe_rates) if others else 0):
        even = (round.available[i] and not silence.stalled_at[i]) / others
        probe_rates[i] += share * (even - probe_rates[i])


@kernel
class Thompson(NamedTuple):
    model: Model
    traffic: Traffic
    oracle: Oracle
    trip: Ints  # (2,) the ends that the oracle searches between, or empty
    candidates: Ints  # (N, m + 1) the best action for each sample
    shares: Floats  # (N,) equal
    sample: Floats  # (d,)
    probe_rates: Floats  # (d,)
    costs: Floats  # (d,)

    def propose(self, round: Round, random: Random) -> None:
        _find_candidates(self, round, random)
        mean_play(self.candidates, self.shares, round.weights)

    def play(self, round: Round, random: Random) -> None:
        play_one(self.candidates, self.shares, random.uniform(), round)

    def opened(self, round: Round) -> None:
        self.traffic.opened(round)

    def receive(self, round: Round, seen: Floats) -> None:
        self.traffic.receive(self.model, round, seen)

    def update(self, round: Round, seen: Floats) -> None:
        self.traffic.update(self.model, round, seen)

    def miss(self, round: Round) -> None:
        self.traffic.miss(round)

    def observe(self, round: Round, seen: Floats) -> None:
        self.model.observe(round, seen)

    def ticket_size(self) -> int:
        return self.traffic.load.ticket_size()


@jit
def _find_candidates(policy: Thompson, round: Round, random: Random) -> None:
    copy(round.trip, policy.trip)
    traffic, costs = policy.traffic, policy.costs
    silent = traffic.silence.find()
    doubt = max(traffic.doubt_rate(), traffic.silence.dropping_rate())
    for n in range(len(policy.candidates)):
        row = policy.candidates[n]
        policy.model.sample(round, n, random, policy.sample)
        if n == 0:
            policy.model.probe_rates(policy.probe_rates)
            traffic.limit_probes(round, policy.probe_rates)
        copy(policy.sample, costs)
        traffic.load.add_prices(costs)
        probe(policy.probe_rates, random, costs)
        if doubt:
            _leave_out_suspects(traffic.silence, doubt, random, costs)
        if silent:
            _price_silence(traffic.silence, round, random, costs)
        if round.restricted[0]:
            row[0] = best_available(policy.oracle, costs, round.available, row[1:])
        else:
            row[0] = policy.oracle.best(costs, row[1:])


@native
def _leave_out_suspects(silence: Silence, rate: float, random: Random, costs: Floats) -> None:
    """A dead item that is in every action shows only when a decision without it is answered."""
    penalty = prohibitive(costs)
    for i in range(len(costs)):
        if (silence.is_suspect(i) or silence.cusums[i] > 0.0) and random.uniform() < rate:
            costs[i] = penalty


@native
def _price_silence(silence: Silence, round: Round, random: Random, costs: Floats) -> None:
    """Make each silent coordinate a last resort, unless it is to be probed.

    The edges of a route fall silent together, and can only be tried together. So a probe of one
    lets in a random share of the others.
    """
    floor, share = floor_rate(silence.constants, len(costs), round.learnt[0]), 0.0
    penalty, probed = prohibitive(costs), -1
    for i in range(len(costs)):
        if silence.silent[i] and random.uniform() < floor + silence.probe_rate(i):
            probed, share = i, random.uniform()
    for i in range(len(costs)):
        if silence.silent[i] and i != probed and random.uniform() >= share:
            costs[i] = penalty
    if probed >= 0:
        make_best(probed, costs)


def on_arms(
    actions: ActionSet, model: MarginalModel, constants: SamplingConstants = CONSTANTS
) -> ArmThompson:
    count = actions.dimension
    return ArmThompson(model, traffic(actions, False, constants), marginals(count), np.zeros(count))


def on_set(
    actions: ActionSet, model: Model, summed: bool, constants: SamplingConstants = CONSTANTS
) -> Thompson:
    """`summed` says that the feedback is an action's total."""
    samples = constants.trip_samples if actions.trips else constants.samples
    oracle = actions.oracle()
    return Thompson(
        model=model,
        traffic=traffic(actions, summed, constants),
        oracle=oracle,
        trip=oracle.roads.ends if actions.trips else np.zeros(0, np.int64),  # type: ignore[attr-defined]
        candidates=blank_rows(samples, actions),
        shares=np.full(samples, 1 / samples),
        **{name: np.zeros(actions.dimension) for name in ("sample", "probe_rates", "costs")},
    )
