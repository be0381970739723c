"""A bound for any proposed forecasts, under any delays. It needs no range.

A safe learner, exponential weights with an adaptive rate and a share of the plain mean, makes a
forecast of its own for each row. The proposal is published unless it has fallen significantly
behind that one, on the rows of some expert who has a forecast now. docs/proofs/forecasts.md proves
the bound, and names the quantities.

Rows on which the safe forecast is itself unusual have accounts of their own. So a proposer that is
a little behind on ordinary rows can still keep a broken forecast out.
"""

import math
from typing import Any, NamedTuple, TypeVar

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.jit import call, kernel
from regretless.base.numerics import dot, smallest, softmin, total
from regretless.contracts.guarantee import EVERY_RUN, Guarantee, History
from regretless.games.forecast_losses import Loss, true_regrets
from regretless.games.round import ForecastRound
from regretless.games.sleeping import renormalise
from regretless.games.ties import difference

_DEVIATIONS = 3.0  # a deficit that noise seldom gives
_WITHHELD, _SAFE, _KIND = range(3)  # the notes
# A batch's tally: its rows that got the proposal, their sum of g², and its other rows.
_FOLLOWED, _SQUARES, _OTHERS = range(3)
_Part = TypeVar("_Part", "SafeForecaster", "FallbackGuard")


@kernel
class SafeForecaster(NamedTuple):
    """In batch b, the share 1/√b of the weight is spread evenly, so no leader has all of it."""

    regrets: State  # (K,) S, its regret to each expert
    potential: State  # (1,) Δ, the highest that its potential has been
    weights: State  # (K,) the exponential weights, as published
    batches: State  # (1,) how many have ended
    work: Floats  # (K,)
    uniform: Floats  # (K,)

    def forecast(self, round: ForecastRound) -> float:
        """It leaves its weights in `work`."""
        share = 1.0 / math.sqrt(self.batches[0] + 1.0)
        each = share / total(round.available)
        renormalise(round, self.weights, self.uniform, self.work)
        for k in range(len(self.work)):
            self.work[k] = (1.0 - share) * self.work[k] + each * round.available[k]
        return round.within(dot(self.work, round.forecasts))

    def learn(self, round: ForecastRound, forecast: float, outcome: float, loss: Loss) -> None:
        true_regrets(round, forecast, outcome, loss, self.work)
        for k in range(len(self.work)):
            self.regrets[k] += self.work[k]

    def publish(self) -> None:
        self.batches[0] += 1.0
        gaps, count = self.work, 0
        for k in range(len(gaps)):
            gaps[k] = -self.regrets[k]
            count += self.regrets[k] != 0.0  # so that an expert who never speaks changes nothing
        top = -smallest(gaps)
        for k in range(len(gaps)):
            gaps[k] += top
        rate = self.rate(count)
        mass = softmin(gaps, rate, self.weights)
        if top > self.potential[0]:  # or else the potential, which is at most `top`, is below Δ
            mass -= (len(gaps) - count) * math.exp(-rate * top)
            potential = top + math.log(mass / count) / rate
            if potential > self.potential[0]:
                self.potential[0] = potential
                softmin(gaps, self.rate(count), self.weights)

    def rate(self, experts: int) -> float:
        scale = self.potential[0]
        return math.log(max(experts, 2)) / scale if scale > 1e-290 else np.inf


@kernel
class FallbackGuard(NamedTuple):
    """A batch is all that is learnt between two publications.

    An array of two rows has one for the ordinary rows of the table, and one for the unusual ones.
    A deficit's limit is 3√V.
    """

    safe: SafeForecaster
    worst: State  # (2,) c, the largest loss of an extreme forecast: as published, and so far
    deficits: State  # (2, K) E, the published loss beyond the safe one, on each expert's rows
    batch: State  # (2, 3) the tally of the batch under way
    rows: State  # (2,) of the batches that have ended
    variances: State  # (2,) V
    overshoots: State  # (2,) o, the most by which a deficit has passed its limit
    behind: State  # (2, K) 1 where a deficit is past its limit, as published
    loss: Loss

    def correct(self, round: ForecastRound, notes: Floats) -> None:
        safe = self.safe.forecast(round)
        kind = int(not round.usual[0] <= safe <= round.usual[1])
        withheld = self.overshoots[kind] > 0.0 and dot(self.behind[kind], round.available) > 0.0
        notes[_WITHHELD], notes[_SAFE], notes[_KIND] = withheld, safe, kind
        if withheld:
            round.prediction[0] = safe
            for k in range(len(round.weights)):
                round.weights[k] = self.safe.work[k]

    def charge(self, round: ForecastRound, notes: Floats, outcome: float) -> None:
        loss, offset, kind = self.loss, round.quantile_offset[0], int(notes[_KIND] > 0.0)
        self.safe.learn(round, notes[_SAFE], outcome, loss)
        worst = max(
            abs(loss.value(round.ends[0], outcome, offset)),
            abs(loss.value(round.ends[1], outcome, offset)),
        )
        self.worst[1] = max(self.worst[1], worst)
        safe = loss.value(notes[_SAFE], outcome, offset)
        deficit = difference(loss.value(round.prediction[0], outcome, offset), safe)
        for k in range(len(round.available)):
            self.deficits[kind, k] += round.available[k] * deficit
        if notes[_WITHHELD] > 0.0:
            self.batch[kind, _OTHERS] += 1.0
            return
        counted = min(abs(deficit), max(self.worst[0], worst))  # so a wild proposal buys no room
        self.batch[kind, _FOLLOWED] += 1.0
        self.batch[kind, _SQUARES] += counted * counted

    def publish(self) -> None:
        self.safe.publish()
        self.worst[0] = self.worst[1]
        for kind in range(2):
            if self.batch[kind, _FOLLOWED] + self.batch[kind, _OTHERS] > 0.0:
                self.widen(kind)
                self.settle(kind)

    def widen(self, kind: int) -> None:
        """Add the batch to V.

        Its n rows share their shocks, so they count as √n independent ones. A withheld row adds the
        mean of the earlier rows, whatever was proposed. So the proposer gets another try.
        """
        batch = self.batch[kind]
        self.variances[kind] += math.sqrt(batch[_FOLLOWED]) * batch[_SQUARES]
        self.rows[kind] += batch[_FOLLOWED]
        self.variances[kind] *= 1.0 + batch[_OTHERS] / max(self.rows[kind], 1.0)
        self.rows[kind] += batch[_OTHERS]
        batch[_FOLLOWED] = batch[_SQUARES] = batch[_OTHERS] = 0.0

    def settle(self, kind: int) -> None:
        deficits, limit, count = (
            self.deficits[kind],
            _DEVIATIONS * math.sqrt(self.variances[kind]),
            0,
        )
        for k in range(len(deficits)):
            self.behind[kind, k] = deficits[k] > limit
            count += deficits[k] > limit
        if count:
            for k in range(len(deficits)):
                self.overshoots[kind] = max(self.overshoots[kind], deficits[k] - limit)

    def guarantee(self, history: History) -> Guarantee:
        """Neither delay, nor expiry, nor a missing or added expert is a condition of the proof."""
        ended = _copied(self)._replace(safe=_copied(self.safe))  # so the batch under way can end
        call(_publish, ended)
        margins = _DEVIATIONS * np.sqrt(np.abs(ended.variances)) + ended.overshoots
        basis = "The default's bound is proved, under any delays, and covers the rows so far."
        value = float(2 * ended.safe.potential[0] + margins.sum())
        return Guarantee(value, EVERY_RUN, basis, "the best expert on its rows")

    def ticket_size(self) -> int:
        return 3

    def saved_as(self) -> str:
        return "fallback guard 2"

    def admit(self, old: "FallbackGuard") -> None:
        """A newcomer has no regret yet, which is what zeros mean."""


def _copied(part: _Part) -> _Part:
    fields: list[Any] = [f.copy() if isinstance(f, np.ndarray) else f for f in part]
    return type(part)(*fields)


def _publish(guard: FallbackGuard) -> None:
    guard.publish()


def fallback_guard(experts: int, loss: Loss) -> FallbackGuard:
    safe = SafeForecaster(
        regrets=np.zeros(experts),
        potential=np.zeros(1),
        weights=np.full(experts, 1 / experts),
        batches=np.zeros(1),
        work=np.zeros(experts),
        uniform=np.ones(experts),
    )
    return FallbackGuard(
        safe,
        worst=np.zeros(2),
        deficits=np.zeros((2, experts)),
        batch=np.zeros((2, 3)),
        rows=np.zeros(2),
        variances=np.zeros(2),
        overshoots=np.zeros(2),
        behind=np.zeros((2, experts)),
        loss=loss,
    )
