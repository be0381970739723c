"""The model of fixed choices' losses, given the round's features.

It blends the regression with the plain model, which ignores features, by the evidence that they
help to predict. So features that say nothing cost next to nothing. Where losses have transients,
the regression's errors are followed in time, as in `models/drift.py`.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.jit import jit, kernel, native
from regretless.games.round import OVERDUE, Round
from regretless.policies.features.constants import CONSTANTS, FeatureConstants
from regretless.policies.features.predictor import Predictor, predictor
from regretless.policies.features.regression import Shape, for_fixed
from regretless.policies.models.exploration import floor_rate
from regretless.policies.models.independent import Independent
from regretless.policies.models.marginals import Marginals

_FEWEST = 3.0  # losses of a choice, before its effects count as evidence
_MEMORY = 1000.0  # of the plain model's squared error, in losses
_EDGE = 2.0  # nats from an even blend, past which one model has all the weight


@kernel
class ContextualModel(NamedTuple):
    plain: Independent
    predictor: Predictor
    transients: State  # (d,) of the regression's errors, as of `seen_at`
    explained: State  # (d,) the share of the transient's variance that was known then
    seen_at: State  # (d,)
    transient_share: State  # (1,) the transients' share of the variance, as a mean over all rounds
    changed: State  # (d,) 1 once the regression has found a change, and -1 once `plain` saw it end
    usual_effects: State  # (d,) a running mean of what the features add to a choice's loss
    evidence: State  # (1,) that the features help, in nats
    stacking: State  # (4,) Σ g e, Σ g² and the mean of e², as in `_weigh`; and their number
    boldness: float  # a factor on the variance that optimism is measured in
    constants: FeatureConstants

    def observe(self, round: Round, seen: Floats) -> None:
        _observe(self, round, seen)
        self.plain.observe(round, seen)
        for i in round.action[: round.size[0]]:
            # The plain model sees an outage end first, and then makes too few checks for the rest.
            if self.changed[i] > 0.0 and self.plain.changed_at[i] == -self.plain.clock[0]:
                self.predictor.restart(i)
                self.changed[i] = -1.0

    def is_alarming(self, round: Round, seen: Floats) -> bool:
        return self.plain.is_alarming(round, seen)

    def least_loss(self) -> float:
        return self.plain.least_loss()

    def predict(self, round: Round, out: Marginals) -> None:
        self.plain.predict(round, out)
        _blend(self, round.context, out, self.boldness)

    def expect(self, round: Round, out: Marginals) -> None:
        """`predict`, with no optimism about the features."""
        self.plain.predict(round, out)
        _blend(self, round.context, out, 0.0)

    def saved_as(self) -> str:
        return "contextual model 2"

    def admit(self, old: "ContextualModel") -> None:
        """A newcomer has not been seen, which is how every choice starts."""


@jit(inline=True)
def _fading(model: ContextualModel, i: int) -> tuple[float, float]:
    return model.plain.drift.fading(model.plain.clock[0] + 1.0 - model.seen_at[i])


@native
@jit
def _observe(model: ContextualModel, round: Round, seen: Floats) -> None:
    predictor, extremes = model.predictor, model.plain.levels.extremes
    regression, timely = predictor.regression, round.timing[0] != OVERDUE
    regression.read_context(round.context, True)
    for place in range(round.size[0]):
        i, loss = round.action[place], extremes.believed(seen[place])
        predictor.note(loss, extremes.limits()[1] < math.inf)
        regression.project(i, i + 1)
        kept, share = _fading(model, i) if predictor.linear[0] else (0.0, 0.0)
        # A transient that has only just appeared may be a change, and so must not hide one.
        model.transient_share[0] += (share - model.transient_share[0]) / regression.context.rows[0]
        usual, transient = model.transient_share[0], kept * model.transients[i]
        more_noise = model.constants.repeated * usual * share * kept
        effect, error = predictor.learn(
            i, loss, usual * transient, more_noise, timely * (1.0 - usual)
        )
        if not regression.posterior.counts[i] and regression.information[1]:
            model.changed[i] = 1.0
        if timely:
            unknown = 1.0 - kept * kept * model.explained[i]
            gain = share * unknown / (share * unknown + 1.0 - share)
            model.transients[i] = transient + gain * (error - transient)
            model.explained[i] = 1.0 - unknown * (1.0 - gain)
            model.seen_at[i] = model.plain.clock[0] + 1.0
        answers = regression.posterior.counts[i]
        effect -= model.usual_effects[i]
        model.usual_effects[i] += effect / min(max(answers, 1.0), _MEMORY / 10)
        if answers >= _FEWEST:
            _weigh(model, effect, loss - model.plain.expected(i))


@jit(inline=True)
def _weigh(model: ContextualModel, g: float, e: float) -> None:
    """g is the features' effect, less what is usual for the choice, and e the plain model's error.

    The regression's share in the best blend is Σ g e / Σ g². The evidence is the log-likelihood
    ratio for a share of twice the `tolerance` against one of 0, less a charge that grows as ln n.
    """
    sums, constants = model.stacking, model.constants
    sums[0] += g * e
    sums[1] += g * g
    sums[3] += 1.0
    sums[2] += (e * e - sums[2]) / min(sums[3], _MEMORY)
    if sums[2] > 0.0:
        gain = 2.0 * constants.tolerance * g * (e - constants.tolerance * g) / sums[2]
        gain = max(gain, -constants.setback) - constants.charge / (sums[3] + 20.0)
        least = constants.proof - 2.0 * _EDGE
        model.evidence[0] = min(max(model.evidence[0] + gain, least), constants.trust)


@native
@jit
def _blend(model: ContextualModel, context: Floats, out: Marginals, boldness: float) -> None:
    """Move the plain model's beliefs in `out` towards the regression's."""
    predictor, constants, count = model.predictor, model.constants, len(out.means)
    share = min(0.5 + 0.5 * (model.evidence[0] - constants.proof) / _EDGE, 1.0)
    if share <= 0.0 or not predictor.is_ready():
        return
    # A feature that repeats daily looks like a transient. The regression's share in the best blend
    # is then near 1, and no weight moves to the plain model.
    doubt = 1.0 - model.stacking[0] / (model.stacking[1] + 1e-300)
    fresh = constants.fresh * model.transient_share[0] * min(max(2.0 * doubt, 0.0), 1.0)
    regression, extremes = predictor.regression, model.plain.levels.extremes
    floor = floor_rate(model.plain.constants, count, model.plain.clock[0])
    regression.read_context(context, False)
    regression.project(0, count)
    own_horizon, horizon = predictor.horizons(1.0)
    for i in range(count):
        score, optimism, variance = predictor.score(i, own_horizon, horizon)
        weight, answers = share, regression.posterior.counts[i]
        if predictor.linear[0]:
            # Where actions differ in size, a choice may be far below the level that all share.
            if answers < _FEWEST and extremes.reach_zero:
                continue
            # A few like losses do not show that a better one is rare (Riou and Honda, 2020).
            best = extremes.believed(extremes.least[0])
            gap = extremes.believed(model.plain.levels.means[i]) - best if answers else 0.0
            rare = model.boldness * gap * gap / max(answers, 1.0)
            rare /= regression.noise[0] * regression.ratios[i]
            optimism, variance = optimism * (1.0 + rare), variance * (1.0 + rare)
            kept = _fading(model, i)[0]
            # A choice is mostly left at the peak of a transient, and those decay sooner.
            score += kept * kept * model.transients[i]
            weight *= 1.0 - fresh * kept
        score -= predictor.direction() * math.sqrt(boldness * optimism)
        mean, variance = predictor.as_loss(score, variance)
        out.means[i] += weight * (mean - out.means[i])
        out.variances[i] += weight * (constants.spread * variance - out.variances[i])
        if not model.changed[i]:  # the plain model takes a change of contexts for one of losses
            age = model.plain.clock[0] + 1.0 - model.seen_at[i]
            rate = floor * min(age * floor / constants.neglect, 1.0)
            rate = min(rate * predictor.changes.drops[i] if answers else rate, 1.0 / count)
            out.probe_rates[i] += weight * (rate - out.probe_rates[i])


def contextual(
    plain: Independent, shape: Shape, constants: FeatureConstants = CONSTANTS
) -> ContextualModel:
    d = len(plain.levels.counts)
    return ContextualModel(
        plain=plain,
        predictor=predictor(for_fixed(d, shape, constants), plain.constants),
        **{name: np.zeros(d) for name in ("transients", "explained", "seen_at", "changed")},
        usual_effects=np.zeros(d),
        transient_share=np.zeros(1),
        evidence=np.full(1, constants.proof + constants.credit),
        stacking=np.zeros(4),
        # Where actions differ in size, a long road will never be as quick as the shortest.
        boldness=0.08 if plain.levels.extremes.reach_zero else 1.0,
        constants=constants,
    )
