"""The default's proposer: five ways to weigh a row's forecasts, and a fitted mix of the five.

These members see the forecasts clipped to a range around their median (`outliers.py`). The first
three learn from all series together. The two descents follow the row's own series, and are left out
for quantiles.

Every part learns from the loss that was asked for, over that of a typical error of the row's
series, so that all series count alike. That typical error is taken from before the row's outcome.
One that included it would shrink the rows with large errors, and so favour the median outcome.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats
from regretless.base.jit import kernel
from regretless.base.numerics import dot, fill, normalise, total, weighted_mean
from regretless.contracts.status import FINE
from regretless.games.forecast_losses import Loss, loss_of_error
from regretless.games.round import ForecastRound
from regretless.games.ties import difference
from regretless.policies.experts.mlpoly import Polynomial, polynomial
from regretless.policies.forecasts.by_series import LIVE, BySeries, by_series
from regretless.policies.forecasts.constants import Constants
from regretless.policies.forecasts.descent import Descent, descent
from regretless.policies.forecasts.growth import Growth, growth
from regretless.policies.forecasts.outliers import Outliers, outliers
from regretless.policies.forecasts.ranking import Ranking, ranking
from regretless.policies.forecasts.skill import Skill, skill
from regretless.policies.forecasts.stacking import Stack, stack

# The members. A ticket holds their forecasts, then their mix, and the range that they saw.
BY_SKILL, TRIMMED, POOLED, SLOW, QUICK, MIXED, CENTRE, RADIUS, _TICKET = range(9)
# A series' numbers: its rows, its last outcome, the typical errors of the models and of the mix,
# and the slow descent's sum of squared gradients.
ROWS, LAST, ERROR, MIX_ERROR, SQUARES, _NUMBERS = range(6)
# Its vectors: the two sums of skill, and then the weights of the two descents.
SLOW_WEIGHTS, QUICK_WEIGHTS, _VECTORS = range(2, 5)
# In typical errors: a row with a larger error is scaled down to this, which keeps all sums finite.
# A lower limit would hide the rare large outcomes that make a mean differ from a median.
_EXTREME = 100.0
_TINY = 1e-140  # a smaller error counts as none, as its square is near the least float


@kernel
class Ensemble(NamedTuple):
    series: BySeries
    growth: Growth
    outliers: Outliers
    skill: Skill
    pooled: Polynomial  # MLpol, which finds a mix whose errors cancel
    stack: Stack
    descent: Descent
    ranking: Ranking
    loss: Loss
    prior: Floats
    share: float  # of a forecast that one row is: 1 over the number of quantile levels
    deviations: float  # this and the next six are those of `Constants`
    errors: float
    quick: float
    typical: float
    trim: float
    step: float
    least_error: float
    work: Floats  # (K,)

    def propose(self, round: ForecastRound, random: None) -> None:
        at, ticket = round.series[0], round.ticket
        numbers = self.series.numbers[at, self.series.published(at)]
        vectors = self.series.vectors[at, self.series.published(at)]
        count = self.ranking.sort(round)
        lower, upper = self.set_range(round, numbers, count)
        has_outlier = self.outliers.clip(round, ticket[CENTRE], ticket[RADIUS])

        fill(round.weights, 0.0)
        for member in range(self.stack.members):
            self.weigh(member, round, vectors, count)
            ticket[member], mass = weighted_mean(self.work, self.outliers.clipped)
            if self.stack.weights[member] > 0.0:
                share = self.stack.weights[member] / mass
                for k in range(len(self.work)):
                    round.weights[k] += share * self.work[k]
        normalise(round.weights)
        mixed = round.within(dot(round.weights, self.outliers.clipped))
        round.prediction[0] = ticket[MIXED] = mixed
        if has_outlier:
            self.outliers.unclip(round, lower, upper)
            for k in range(len(self.work)):
                self.work[k] = round.available[k] * self.prior[k]
            self.skill.weigh(vectors, round.lead[0], self.work)
            last = numbers[LAST] if numbers[ROWS] > 0.0 else ticket[CENTRE]
            self.outliers.let_in(round, ticket[CENTRE], ticket[RADIUS], last, self.work)

    def set_range(self, round: ForecastRound, numbers: Floats, count: int) -> tuple[float, float]:
        """Note the range to clip to, and return the two forecasts whose mean is its centre."""
        lower, upper = self.ranking.values[(count - 1) // 2], self.ranking.values[count // 2]
        radius = self.errors * numbers[ERROR] * self.growth.factors[round.lead[0]]
        if count == 2 and radius > 0.0:  # two have no majority, so the last outcome decides
            lean = difference(abs(lower - numbers[LAST]), abs(upper - numbers[LAST]))
            lower, upper = upper if lean > 0.0 else lower, lower if lean < 0.0 else upper
        centre = 0.5 * (lower + upper)
        decided = count == 2 and lower == upper
        if not decided and max(centre - round.ends[0], round.ends[1] - centre) > radius:
            radius = max(radius, self.deviations * self.ranking.deviation(count))
        round.ticket[CENTRE], round.ticket[RADIUS] = centre, radius
        round.usual[0] = max(centre - radius, round.ends[0])
        round.usual[1] = min(centre + radius, round.ends[1])
        return lower, upper

    def weigh(self, member: int, round: ForecastRound, vectors: Floats, count: int) -> None:
        """Write a member's weights in `work`, at no particular scale."""
        out, trust = self.work, self.outliers.trust
        if member >= SLOW:
            for k in range(len(out)):
                out[k] = trust[k] * vectors[SLOW_WEIGHTS + member - SLOW, k]
            return
        if member == POOLED:
            self.pooled.shares(out)
            for k in range(len(out)):
                out[k] = trust[k] * self.prior[k] * max(out[k], 1e-100)
            return
        for k in range(len(out)):
            out[k] = trust[k] * self.prior[k]
        if member == BY_SKILL:
            self.skill.weigh(vectors, round.lead[0], out)
        if member <= TRIMMED and count > 2:
            self.ranking.trim(count, out, self.trim)

    def check(self, round: ForecastRound, outcome: float) -> int:
        return FINE

    def update(self, round: ForecastRound, outcome: float) -> None:
        at, ticket, offset = round.series[0], round.ticket, round.quantile_offset[0]
        memory = 1.0 - self.quick if self.series.about_to_change(at) else 1.0
        numbers, vectors = self.series.numbers[at, LIVE], self.series.vectors[at, LIVE]
        level = (
            numbers[LAST] if numbers[ROWS] > 0.0 and self.loss.accepts(numbers[LAST]) else outcome
        )
        numbers[LAST] = outcome
        outcome = self.judge_outliers(round, outcome, numbers[ROWS])
        unit, mix_unit = self.measure(round, outcome, numbers)

        clipped, losses = self.outliers.clipped, self.work
        least = self.loss.value(outcome, outcome, offset)
        for k in range(len(losses)):
            losses[k] = max(self.loss.value(clipped[k], outcome, offset) - least, 0.0)
        mean = weighted_mean(round.available, losses)[0]
        scale = max(loss_of_error(self.loss, unit, level, offset), mean / _EXTREME**2)
        if not (unit > _TINY and scale > _TINY**2):
            return
        weight = self.share / scale
        self.skill.add(vectors, round.lead[0], round.available, losses, mean, weight, memory)
        slope = self.loss.slope(ticket[POOLED], outcome, offset) / scale
        for k in range(len(clipped)):
            self.work[k] = round.available[k] * slope * difference(ticket[POOLED], clipped[k])
        self.pooled.add(self.work)
        self.teach_stack(
            round, outcome, mix_unit, loss_of_error(self.loss, mix_unit, level, offset)
        )
        if self.stack.members > SLOW:
            self.descend(outcome, numbers, vectors)

    def judge_outliers(self, round: ForecastRound, outcome: float, rows: float) -> float:
        """Clip the row again, and return the outcome that the members learn from.

        They cannot follow an outlier, so where one was right, the outcome is clipped as it was.
        A series' first row enters no record: there, the outcome decides what counts as an outlier.
        """
        mixed, centre, radius = round.ticket[MIXED], round.ticket[CENTRE], round.ticket[RADIUS]
        if rows < 1.0:  # the radius knew no typical error, so this row's stands in for it
            radius = max(radius, self.errors * abs(mixed - outcome))
        if not (self.outliers.clip(round, centre, radius) and radius > 0.0 and rows >= 1.0):
            return outcome
        right = self.outliers.judge(round, self.loss, outcome, mixed, centre, radius, self.share)
        clipped = min(max(outcome, centre - radius), centre + radius)
        return clipped if right and self.loss.accepts(clipped) else outcome

    def measure(self, round: ForecastRound, outcome: float, numbers: Floats) -> tuple[float, float]:
        """Update the typical errors of the models and of the mix, and return what they were.

        The row's own spread counts as one earlier row, so that a series' first row has a unit.
        There it is taken before the clipping, whose radius may be far too small.
        """
        clipped, trust, work = self.outliers.clipped, self.outliers.trust, self.work
        rows = numbers[ROWS]
        spread_out = clipped if rows >= 1.0 else round.forecasts
        for k in range(len(work)):
            work[k] = abs(difference(spread_out[k], round.ticket[CENTRE]))
        spread = weighted_mean(round.available, work)[0]
        for k in range(len(work)):
            work[k] = abs(difference(clipped[k], outcome))
        error, mix_error = (
            weighted_mean(trust, work)[0],
            abs(difference(round.ticket[MIXED], outcome)),
        )
        unit = (rows * numbers[ERROR] + spread) / (rows + 1.0) * self.growth.factors[round.lead[0]]
        mix_unit = (rows * numbers[MIX_ERROR] + spread) / (rows + 1.0)
        unit, mix_unit = max(unit, error / _EXTREME), max(mix_unit, mix_error / _EXTREME)

        if numbers[ERROR] == 0.0 and total(round.available) <= 2.0:  # either may be the broken one
            error = min(error, abs(round.ends[0] - outcome), abs(round.ends[1] - outcome))
        elif numbers[MIX_ERROR] > _TINY:  # or one wild outcome would drown hundreds of later rows
            most = _EXTREME * max(numbers[ERROR], numbers[MIX_ERROR], spread)
            error, mix_error = min(error, most), min(mix_error, most)
        numbers[ROWS] += self.share
        gain = self.share * max(1.0 / numbers[ROWS], self.typical)
        numbers[ERROR] += gain * (error - numbers[ERROR])
        numbers[MIX_ERROR] += gain * (mix_error - numbers[MIX_ERROR])
        if numbers[ERROR] > _TINY:
            self.growth.add(round.lead[0], error / numbers[ERROR], self.share)
        return unit, mix_unit

    def teach_stack(self, round: ForecastRound, outcome: float, unit: float, scale: float) -> None:
        """Model the loss by a parabola: as steep at the mix, and least at the outcome."""
        if not (unit > _TINY and scale > _TINY**2):
            return
        mixed, offset = round.ticket[MIXED], round.quantile_offset[0]
        error, factor = difference(mixed, outcome), unit / scale
        size = max(abs(error), self.least_error * unit)
        slope = factor * self.loss.slope(mixed, outcome, offset)
        steepness = factor * self.loss.slope(outcome + math.copysign(size, error), outcome, offset)
        curvature = abs(steepness) * unit / size
        self.stack.add(round.ticket, mixed, unit, self.share * slope, self.share * curvature)

    def descend(self, outcome: float, numbers: Floats, vectors: Floats) -> None:
        """The slow steps shrink as AdaGrad's do. A quick one fits the row with the least change."""
        forecasts, trust, loss = self.outliers.clipped, self.outliers.trust, self.loss
        self.skill.squared_errors(vectors, self.work)
        sensitivity = self.descent.aim(forecasts, trust, self.work)
        if not sensitivity > _TINY**2:
            return
        for row in range(SLOW_WEIGHTS, _VECTORS):
            own = self.descent.forecast(vectors[row], forecasts, trust)
            error, slope = difference(own, outcome), loss.slope(own, outcome, 0.0)
            length, share_rate = abs(error) / sensitivity, 0.0
            if row == SLOW_WEIGHTS:
                numbers[SQUARES] += slope * slope * sensitivity
                rate = self.step / math.sqrt(numbers[SQUARES] + _TINY**2)
                length = min(length, rate * abs(slope))
            else:  # under a lopsided loss, it goes less far for an error on the cheaper side
                opposite = abs(loss.slope(outcome - error, outcome, 0.0))
                length *= min(2.0 * abs(slope) / (abs(slope) + opposite + _TINY**2), 1.0)
                share_rate = self.quick
            self.descent.step(vectors[row], trust, math.copysign(length, slope), share_rate)

    def publish(self) -> None:
        self.stack.publish(self.series.edition[0])
        self.series.publish()
        self.growth.publish()
        self.outliers.publish()
        self.skill.publish()
        self.pooled.settle()

    def ticket_size(self) -> int:
        return _TICKET

    def saved_as(self) -> str:
        return "ensemble 3"

    def admit(self, old: "Ensemble") -> None:
        """A newcomer starts as if its forecasts had been missing until now."""
        self.series.vectors[:, :, SLOW_WEIGHTS:, -1] = self.prior[-1]


def ensemble(
    prior: Floats, loss: Loss, series: int, leads: int, levels: int, tuned: Constants | None = None
) -> Ensemble:
    experts, constants = len(prior), tuned or Constants()
    own = by_series(series, _NUMBERS, _VECTORS, experts)
    own.vectors[:, LIVE, SLOW_WEIGHTS:] = prior
    return Ensemble(
        series=own,
        growth=growth(leads, constants),
        outliers=outliers(experts, constants),
        skill=skill(experts, leads, loss.is_quadratic(), constants),
        pooled=polynomial(np.ones(experts)),
        stack=stack(SLOW if levels else MIXED, constants),
        descent=descent(prior),
        ranking=ranking(experts),
        loss=loss,
        prior=prior,
        share=1.0 / max(levels, 1),
        deviations=constants.deviations,
        errors=constants.errors,
        quick=constants.quick,
        typical=constants.typical,
        trim=constants.trim,
        step=constants.step,
        least_error=constants.least_error,
        work=np.zeros(experts),
    )
