"""A hard cap on any learner's regret.

Let q be the inner learner's weights, and p those of a safe learner whose potential Φ bounds all its
further regret. Playing p + λ(q - p) costs at most λ|q - p|₁/2 more than p, in units of the range.
So the guard takes the largest λ ≤ 1 that slack = budget - regret so far - Φ can pay for.
"""

import copy
import math
from typing import Any, NamedTuple, Protocol

import numpy as np

from regretless.base import checks
from regretless.base.arrays import Floats, State
from regretless.base.errors import InputError
from regretless.base.jit import kernel
from regretless.base.numerics import add_to_gaps, distance, dot, softmin
from regretless.games.actions.experts import as_experts
from regretless.games.values.closed_form import game_value
from regretless.learners.experts.minimax import CLOSED_FORM_BASIS, closed_form
from regretless.learners.foreign import as_learner
from regretless.learners.learner import UNIT_RANGE, Learner, Range
from regretless.learners.player import Rule


class SafeRule(Protocol):
    def potential(self, out: Floats) -> float:
        """Write the safe weights, and return the most further regret that they can meet."""

    def advance(self, losses: Floats) -> float:
        """Take a round's losses, and return the rise of the best total."""


@kernel
class HedgePotential(NamedTuple):
    gaps: State  # (K,)
    rounds: State  # (1,) int64
    horizon: int
    rate: float
    width: float

    def potential(self, out: Floats) -> float:
        to_come = (self.horizon - self.rounds[0]) * (self.rate * self.width) * self.width / 8
        return math.log(softmin(self.gaps, self.rate, out)) / self.rate + to_come

    def advance(self, losses: Floats) -> float:
        self.rounds[0] += 1
        return add_to_gaps(self.gaps, losses, 1.0)


@kernel
class Guarded(NamedTuple):
    inner: Rule
    wanted: State  # (K,) q
    safe: SafeRule
    regret: State  # (1,)
    budget: float
    width: float

    def weights(self, out: Floats) -> None:
        slack = max(self.budget - self.regret[0] - self.safe.potential(out), 0.0)
        risk = 0.5 * self.width * distance(self.wanted, out)
        trust = 1.0 if risk <= slack else slack / risk
        for k in range(len(out)):
            out[k] = trust * self.wanted[k] + (1.0 - trust) * out[k]

    def update(self, losses: Floats, played: Floats) -> None:
        self.inner.update(losses, self.wanted)  # first, as a user's learner may raise
        self.inner.weights(self.wanted)
        self.regret[0] += dot(played, losses) - self.safe.advance(losses)


class Guard(Learner):
    """Follows `learner` as closely as it can while keeping regret within `budget` on every run.

    The least budget, and the default, is the value of the game for up to three experts, and Hedge's
    bound for more. `learner` is one of ours, which is copied, or any object with `weights()` and
    `update(losses)`, which is advanced. The range is the learner's own unless one is given.

    >>> from regretless import FollowTheLeader
    >>> Guard(FollowTheLeader(3), horizon=5).bound
    1.25
    """

    def __init__(
        self,
        learner: Any,
        horizon: int,
        budget: float | None = None,
        *,
        loss_range: Range | None = None,
        seed: int | None = None,
    ) -> None:
        if isinstance(learner, Learner):
            self.settings["learner"] = learner = copy.deepcopy(learner)
        inner, horizon = as_learner(learner), checks.horizon(horizon)
        experts = as_experts(inner.actions, "Guard")
        if loss_range is None:
            own = inner.limits
            loss_range = (own.low, own.high) if own.declared else UNIT_RANGE
        super().__init__(experts, horizon=horizon, loss_range=loss_range, seed=seed)
        self._check_fit(inner, horizon)
        self.names, self.name = inner.names, f"Guard({inner.name})"
        safe, least, self.bound_basis = _safe_rule(experts.dimension, horizon, self.limits.width)
        self.budget = least if budget is None else checks.real("budget", budget, ends="[)")
        if self.budget < least * (1 - 1e-12):
            raise InputError(f"budget must be at least {least!r} for this game, not {budget!r}")
        rule, wanted = inner.player.rule, inner.player.weights
        self._start(Guarded(rule, wanted, safe, np.zeros(1), self.budget, self.limits.width))

    def _check_fit(self, inner: Learner, horizon: int) -> None:
        inner.require_exact_weights("Guard")
        if inner.horizon is not None and inner.rounds + horizon > inner.horizon:
            raise inner.past_horizon(horizon)
        if self.limits.low < inner.limits.low or self.limits.high > inner.limits.high:
            raise InputError(
                f"loss_range must lie within that of {inner.name}, "
                f"[{inner.limits.low:g}, {inner.limits.high:g}]"
            )

    def _bound(self) -> float:
        return self.budget


def _safe_rule(experts: int, horizon: int, width: float) -> tuple[SafeRule, float, str]:
    if experts <= 3:
        value = game_value(experts, horizon) * width
        return closed_form(experts, horizon, width), value, CLOSED_FORM_BASIS
    rate = math.sqrt(8 * math.log(experts) / horizon) / width
    safe = HedgePotential(np.zeros(experts), np.zeros(1, np.int64), horizon, rate, width)
    return safe, 2 * math.log(experts) / rate, "The guard's bound, which is Hedge's, is proved."
