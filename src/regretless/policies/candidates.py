"""The policy for a list of candidates that is new each round.

The shell gives each id a *key*: its slot, plus `SLOTS` for each time that the slot has been given
away before. So a slot starts afresh when its new owner is first learnt from, and a late answer
about an earlier owner teaches only what all candidates share. A key of -1 is an id with no slot.

A round's action has places in the offer, the best first. Its ticket has the key and the features of
each of those, and that is all that learning needs.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Flags, Floats, Ints, State
from regretless.base.jit import jit, kernel, native
from regretless.base.numerics import copy, exp_in_place, fill
from regretless.base.random import Random
from regretless.contracts.candidates import SLOT_BITS, SLOTS
from regretless.games.actions.heap import empty_heap
from regretless.games.actions.subsets import LeastFew, Systematic
from regretless.games.round import Round
from regretless.policies.features.constants import CONSTANTS, FeatureConstants
from regretless.policies.features.predictor import Predictor, predictor
from regretless.policies.features.regression import for_candidates
from regretless.policies.models import constants as sampling
from regretless.policies.models.exploration import floor_rate
from regretless.policies.models.extremes import Extremes, extremes

_STRANGER = 0  # the model's choice for an id with no slot. Slot k is its choice k + 1.


@kernel
class Offer(NamedTuple):
    """The shell writes the first three before `propose`, which writes the last two."""

    count: Ints  # type: ignore[assignment]  # (1,) n
    keys: Ints  # (room,)
    rows: Floats  # (room, Q) the features, encoded as a context's are
    probabilities: Floats  # (room,) of being chosen
    means: Floats  # (room,) the expected losses


@kernel
class CandidatePolicy(NamedTuple):
    predictor: Predictor
    extremes: Extremes
    owners: State  # (1 + slots,) int64: how many times a slot had been given away, when last learnt
    reached: State  # (1,) int64: the model's last choice that has been learnt from
    offer: Offer
    scores: Floats  # (room,) optimistic; the least is the best
    variances: Floats  # (room,)
    best: LeastFew
    leaders: Ints  # (m,)
    sampler: Systematic
    explore: float  # the share of the decisions that is spread evenly
    sampling: sampling.SamplingConstants

    def propose(self, round: Round, random: Random) -> None:
        _propose(self, round)

    def play(self, round: Round, random: Random) -> None:
        _play(self, round, random)

    def update(self, round: Round, seen: Floats) -> None:
        _learn(self, round, seen)

    def observe(self, round: Round, seen: Floats) -> None:
        _learn(self, round, seen)

    def opened(self, round: Round) -> None:
        """It learns in order, but has no use for news of open decisions."""

    def receive(self, round: Round, seen: Floats) -> None:
        pass

    def miss(self, round: Round) -> None:
        pass

    def ticket_size(self) -> int:
        return len(self.leaders) * (1 + self.offer.rows.shape[1])

    def saved_as(self) -> str:
        return "candidates 1"


@native
@jit
def _propose(policy: CandidatePolicy, round: Round) -> None:
    count, size = policy.offer.count[0], len(policy.leaders)
    chances, is_ready = policy.offer.probabilities[:count], policy.predictor.is_ready()
    if is_ready and count:
        _score(policy, round.context)
    else:
        fill(policy.scores[:count], 0.0)
        fill(policy.offer.means[:count], policy.predictor.outcomes[0])
    if count <= size or not is_ready:
        fill(chances, min(size / max(count, 1), 1.0))
        return
    _weigh(policy, chances)
    rounds = policy.predictor.regression.information[1] / size
    even = count * floor_rate(policy.sampling, count, rounds)
    even += policy.explore * (1.0 - even)
    for k in range(count):
        chances[k] += even * (size / count - chances[k])


@jit(inline=True)
def _score(policy: CandidatePolicy, context: Floats) -> None:
    offer, predictor, regression = policy.offer, policy.predictor, policy.predictor.regression
    regression.read_context(context, False)
    regression.project(0, 0)
    own_horizon, horizon = predictor.horizons(
        offer.count[0] / max(policy.reached[0], offer.count[0])
    )
    for k in range(offer.count[0]):
        key = offer.keys[k]
        i = 1 + key % SLOTS
        if key < 0 or policy.owners[i] != key >> SLOT_BITS:
            i = _STRANGER
        regression.read_choice(offer.rows[k], False)
        score, optimism, variance = predictor.score(i, own_horizon, horizon)
        policy.scores[k] = predictor.direction() * score - math.sqrt(optimism)
        offer.means[k] = predictor.as_loss(score, variance)[0]
        policy.variances[k] = predictor.constants.spread * variance


@jit(inline=True)
def _weigh(policy: CandidatePolicy, chances: Floats) -> None:
    """Give each its odds against the last of the best m, as `thompson.py` does against the best.

    Then scale those to probabilities that sum to m, with none above 1.
    """
    scores, variances, size = policy.scores[: len(chances)], policy.variances, len(policy.leaders)
    policy.best.best(scores, policy.leaders)
    last = policy.leaders[0]  # the top of the heap
    for k in range(len(chances)):
        z = (scores[k] - scores[last]) / math.sqrt(variances[k] + variances[last] + 1e-300)
        z = min(max(z, -8.0), 8.0)
        chances[k] = -z * (1.5976 + 0.0706 * z * z)
    exp_in_place(chances)
    limit, certain = math.inf, -1  # odds from the limit up are certainties
    while True:
        above, rest = 0, 0.0
        for odds in chances:
            above += odds >= limit
            rest += odds if odds < limit else 0.0
        if above <= certain or above >= size:
            break
        limit, certain = rest / (size - above), above
    for k in range(len(chances)):
        chances[k] = min(chances[k] / limit, 1.0)


@native
@jit
def _play(policy: CandidatePolicy, round: Round, random: Random) -> None:
    offer, action, scores = policy.offer, round.action, policy.scores
    size = round.size[0] = min(offer.count[0], len(action))
    if size < offer.count[0]:
        policy.sampler.draw(offer.probabilities[: offer.count[0]], random, action)
    else:
        for k in range(size):
            action[k] = k
    for k in range(1, size):
        while k and scores[action[k]] < scores[action[k - 1]]:
            action[k], action[k - 1] = action[k - 1], action[k]
            k -= 1
    width = 1 + offer.rows.shape[1]
    for k in range(size):
        round.weights[k] = offer.probabilities[action[k]]
        round.ticket[k * width] = offer.keys[action[k]]
        copy(offer.rows[action[k]], round.ticket[k * width + 1 :])


@native
@jit
def _learn(policy: CandidatePolicy, round: Round, seen: Floats) -> None:
    predictor, regression = policy.predictor, policy.predictor.regression
    width = 1 + policy.offer.rows.shape[1]
    regression.read_context(round.context, True)
    for k in range(round.size[0]):
        row = round.ticket[k * width + 1 : (k + 1) * width]
        i, loss = _claim(policy, int(round.ticket[k * width])), policy.extremes.clipped(seen[k])
        predictor.note(loss, policy.extremes.limits()[1] < math.inf)
        regression.features.note(row)
        regression.project(0, 0)
        regression.read_choice(row, True)
        predictor.learn(i, loss, 0.0, 0.0, 1.0)
        if i == _STRANGER:
            predictor.restart(i)


@jit(inline=True)
def _claim(policy: CandidatePolicy, key: int) -> int:
    """The model's choice for this key, which starts afresh if it was an earlier owner's."""
    i, owner = 1 + key % SLOTS, key >> SLOT_BITS
    if key < 0 or i >= len(policy.owners) or owner < policy.owners[i]:
        return _STRANGER
    if owner > policy.owners[i]:
        policy.owners[i] = owner
        policy.predictor.restart(i)
    policy.reached[0] = max(policy.reached[0], i)
    return i


def candidate_policy(
    context: Flags,
    context_room: int,
    described: Flags,
    described_room: int,
    ids: int,
    offered: int,
    size: int,
    explore: float,
    constants: FeatureConstants = CONSTANTS,
) -> CandidatePolicy:
    """The flags say which features of the context, and of a candidate, hold categories.

    It has room for so many categories of each, for `ids` slots, and for `offered` in a round.
    """
    regression = for_candidates(
        context, context_room, described, described_room, 1 + ids, constants
    )
    keys, rows = np.zeros(offered, np.int64), np.zeros((offered, len(described)))
    return CandidatePolicy(
        predictor=predictor(regression, sampling.CONSTANTS),
        extremes=extremes(sampling.CONSTANTS.reach, False),
        owners=np.zeros(1 + ids, np.int64),
        reached=np.zeros(1, np.int64),
        offer=Offer(np.zeros(1, np.int64), keys, rows, *np.zeros((2, offered))),
        scores=np.zeros(offered),
        variances=np.zeros(offered),
        best=LeastFew(empty_heap(size)),
        leaders=np.zeros(size, np.int64),
        sampler=Systematic(size),
        explore=float(explore),
        sampling=sampling.CONSTANTS,
    )
