"""What Exp2, Scrible and FTPL share: the sizes of the losses, a rate, and a running total.

Each follows a regularised or perturbed leader, so each has a bound of one shape. With rates η_t
that never rise, regret over n rounds is at most penalty / η_n + cost Σ η_t^power.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from regretless.base import checks
from regretless.base.arrays import Floats, State
from regretless.base.errors import InputError
from regretless.base.jit import call, kernel
from regretless.base.numerics import add_to_gaps
from regretless.games.limits import Limits
from regretless.learners import steps
from regretless.learners.combinatorial.tuning import units
from regretless.learners.learner import Learner


@dataclass(frozen=True)
class Scales:
    """How large losses can be on the set at hand."""

    floor: float  # estimates are of the losses less this, which are never negative
    drift: float  # the floor, if it must be added back because actions differ in size
    width: float  # the largest loss above the floor
    top: float  # B, the largest total above the floor
    least: float  # of an action's total
    most: float
    spread: float  # S, the largest difference between two actions' totals in a round

    @classmethod
    def of(cls, limits: Limits) -> "Scales":
        actions, high = limits.actions, limits.high
        ones, equal = actions.most_ones, actions.equal_sizes
        floor, drift, width = units(limits)
        top, most = ones * width, ones * (high if equal else max(high, 0.0))
        if limits.per_action and actions.least_loss < 0:  # with cycles, L2 cannot be checked
            top = most = high
        spread = most - ones * floor
        if equal:
            spread = min(spread, (actions.dimension - ones) * width)
        return cls(floor, drift, width, top, ones * floor, most, spread)


@kernel
class Tally(NamedTuple):
    totals: State  # (d,) of the losses or their estimates
    rounds: State  # (1,)
    rate: float  # η
    head_start: float  # t₀
    decay: float  # after t rounds the rate is η (t + t₀)^-decay
    drift: float  # added to every total, each round
    shifts: bool  # whether to keep the least total at 0, which saves precision

    def add(self, losses: Floats) -> None:
        if self.shifts:
            add_to_gaps(self.totals, losses, 1.0)
        else:
            for i in range(len(losses)):
                self.totals[i] += losses[i] + self.drift
        self.rounds[0] += 1.0

    def rate_now(self) -> float:
        if self.decay == 0.0:
            return self.rate
        return self.rate * (self.rounds[0] + self.head_start) ** -self.decay


@dataclass(frozen=True)
class Theorem:
    penalty: float
    cost: float
    power: float = 1.0
    ceiling: float = math.inf  # the largest rate for which it holds

    @property
    def safe_rate(self) -> float:
        """Where exploration, whose share is (rate / ceiling)^power, takes half of the rounds."""
        return self.ceiling * 0.5 ** (1 / self.power)

    def best_rate(self, rounds: float) -> float:
        if not self.penalty * self.cost:  # there is one action, so any rate is as good
            return min(1.0, self.safe_rate)
        exponent = 1 / (1 + self.power)
        return (self.penalty / (self.power * rounds)) ** exponent / self.cost**exponent


class TunedLearner(Learner):
    """A subclass calls `_tune` with its theorem, and builds its rule on the tally."""

    _proved = True  # whether the theorem's conditions on the set and the settings hold

    def _tune(
        self, theorem: Theorem, rate: float | None, hint: float = 0.0, drift: float = 0.0
    ) -> Tally:
        """Totals start at `hint`. With neither rate nor horizon, the rate falls over time."""
        self._theorem, head_start, decay = theorem, 1.0, 0.0
        if rate is not None:
            self.rate = checks.real("rate", rate, 1e-200, ends="[)")
        elif self.horizon:
            self.rate = min(theorem.best_rate(self.horizon), theorem.safe_rate)
        else:
            self.rate, decay = theorem.best_rate(1 + theorem.power), 1 / (1 + theorem.power)
            head_start = max(1.0, (self.rate / theorem.safe_rate) ** (1 / decay))
        totals = np.full(self.actions.dimension, hint)
        shifts = self.actions.equal_sizes
        self.tally = Tally(totals, np.zeros(1), self.rate, head_start, decay, drift, shifts)
        return self.tally

    def guarantee(self, rounds: float) -> float | None:
        """The bound for this many rounds."""
        theorem, tally = self._theorem, self.tally
        first_rate = tally.rate * tally.head_start**-tally.decay
        if not (self._proved and self.limits.declared and first_rate <= theorem.ceiling):
            return None
        if not self.actions.log_count:
            return 0.0
        last_rate = tally.rate * max(rounds - 1 + tally.head_start, 1e-300) ** -tally.decay
        steps_taken = rounds**tally.decay / tally.decay if tally.decay else rounds
        bound = self._penalty(rounds) / last_rate + self._slack(rounds)
        bound += theorem.cost * tally.rate**theorem.power * steps_taken
        return bound if math.isfinite(bound) else None

    def _penalty(self, rounds: float) -> float:
        return self._theorem.penalty

    def _slack(self, rounds: float) -> float:
        """Any further term of the bound."""
        return 0.0

    def _bound(self) -> float | None:
        return self.guarantee(self.horizon or self.rounds)

    def _take_notes(self, notes: dict[str, Any]) -> None:
        super()._take_notes(notes)
        self.resume()

    def resume(self) -> None:
        """Check a state that was just put back, and work out what follows from it."""
        if not (np.abs(self.tally.totals).max() < 1e250 and 0 <= self.tally.rounds[0] < 2**62):
            raise InputError("the totals are out of range")
        weights = self.player.weights.copy()
        call(steps.start, self.player)
        self.player.weights[:] = weights  # FTPL's may have been noted before its latest draws
