"""A learner close to minimax for any number of experts. docs/proofs/near-minimax.md has proofs."""

import math
import statistics
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.errors import InputError
from regretless.base.jit import jit, kernel
from regretless.base.numerics import add_to_gaps, copy
from regretless.games.actions.experts import Actions, as_experts
from regretless.games.feedback import Feedback
from regretless.policies.experts.hinges import Hinge, anytime_hinge, balance, normal_hinge
from regretless.shell.learner import UNIT_RANGE, Learner, Range

NEAR_MINIMAX_BASIS = "The near-minimax bound is proved (docs/proofs/near-minimax.md)."
_PARTIAL_BASIS = "The bound is proved, for exact projections (docs/proofs/near-minimax-bandits.md)."
_LONGEST_PLAN = 256.0  # rounds


@jit(inline=True)
def _deviation(rounds: int) -> float:
    """s_n, the normal hinge's scale with n rounds left. s_0 only has to be above 0."""
    return math.sqrt(rounds / 4 + math.log(rounds) / 24 + 0.143) if rounds > 0 else 1e-30


@kernel
class HingeRule(NamedTuple):
    """Each expert's weight is a slope of the hinge at its gap, as `hinges.py` says."""

    gaps: State  # (K,) each total loss, less the least
    rounds: State  # (1,) int64
    hinge: Hinge
    curvature: float  # the most that φ″ can total over the experts, at scale 1
    horizon: int  # or 0 for none
    low: float
    width: float

    def scale(self) -> float:
        now = self.rounds[0] + 1
        return _deviation(self.horizon - now) if self.horizon else 0.5 * math.sqrt(now)

    def plan(self, out: Floats, rounds: float) -> float:
        """Write weights to keep for this many rounds, and return the potential that covers them."""
        half = 0.5 * rounds * self.width
        return balance(self.hinge, self.gaps, self.scale() * self.width, half, out)

    def affordable(self, rise: float) -> float:
        """About how many rounds `plan` can cover, if its potential may be this much higher."""
        square = 1.0 + 8.0 * self.scale() * rise / (self.curvature * self.width)
        return min(np.floor(math.sqrt(square)), _LONGEST_PLAN)

    def advance(self, losses: Floats) -> float:
        """Take a round's losses, and return the rise of the best total, less `low`."""
        self.rounds[0] += 1
        return add_to_gaps(self.gaps, losses, 1.0, self.low)

    def weights(self, out: Floats) -> None:
        self.plan(out, 1.0)

    def update(self, losses: Floats, played: Floats) -> None:
        self.advance(losses)

    def jump(self, rounds: int, gaps: Floats) -> None:
        self.rounds[0] = rounds
        copy(gaps, self.gaps)


def hinge_rule(experts: int, horizon: int | None, low: float, width: float) -> HingeRule:
    hinge = normal_hinge() if horizon else anytime_hinge(experts)
    curvature = _spread(max(experts, 2)) if horizon else hinge.end
    gaps, rounds = np.zeros(experts), np.zeros(1, np.int64)
    return HingeRule(gaps, rounds, hinge, curvature, horizon or 0, low, width)


def _spread(experts: int) -> float:
    """K n(N⁻¹(1/K)), with N the normal law and n its density."""
    normal = statistics.NormalDist()
    return experts * normal.pdf(normal.inv_cdf(1 / experts))


def horizon_bound(experts: int, horizon: int) -> float:
    return _deviation(horizon) * _spread(experts) if experts > 1 else 0.0


def anytime_constant(experts: int) -> float:
    """c_K."""
    return anytime_hinge(experts).end / 2 if experts > 1 else 0.0


class NearMinimax(Learner):
    """Close to the least possible guarantee for any number of experts or arms, in O(K) a round.

    With a horizon of 20 or more, its bound is within 3% of the value of the game for 4 to 10
    experts. With none, regret is at most c_K √t after every round t, where c_2 = 0.65 is the
    least possible, c_10 = 1.35 and c_1000 = 2.20. Both scale with the width of the range.

    >>> round(NearMinimax(10, horizon=100).bound, 2)
    8.83

    With bandit `feedback`, mean regret on K arms is at most about √(KT) over a long horizon T, and
    2 √(Kt) with none. With semi-bandit feedback it plays the sets of `LinPoly` whose actions all
    have m of n coordinates, and the bound is about √(m(n - m)T). With many coordinates and few
    rounds, `TsallisINF` or `LinPoly` may have a smaller one.

    >>> round(NearMinimax(5, horizon=40_000, feedback="bandit").bound)
    342

    It spends its whole guarantee even on easy data, where `auto` does far better.
    """

    basis = NEAR_MINIMAX_BASIS

    def __init__(
        self,
        actions: Actions,
        horizon: int | None = None,
        *,
        loss_range: Range | None = None,
        feedback: Feedback = "full",
        seed: int | None = None,
    ) -> None:
        if feedback == "full":
            actions = as_experts(actions, "With full information, NearMinimax")
        loss_range = UNIT_RANGE if loss_range is None else loss_range
        super().__init__(
            actions, feedback=feedback, horizon=horizon, loss_range=loss_range, seed=seed
        )
        if feedback == "full":
            limits = self.limits
            self._start(hinge_rule(self.actions.dimension, self.horizon, limits.low, limits.width))
        else:
            self._play_on_estimates()

    def _play_on_estimates(self) -> None:
        from regretless.policies.combinatorial import scaled_leader, tuning

        actions = self.actions
        tuning.refuse_sums(self.name, actions, self.feedback)
        if not (actions.equal_sizes and actions.exact_means):
            raise InputError(
                f"NearMinimax needs actions that are all of one size, and those of this "
                f"{type(actions).__name__} may differ; use auto or LinPoly"
            )
        self._theory = scaled_leader.Theory.of(actions, self.horizon)
        policy = scaled_leader.scaled_leader(self.limits, self._theory.schedule)
        self._softening, self.basis = policy.softening, _PARTIAL_BASIS
        self._play(policy)

    def _bound(self) -> float:
        experts, width = self.actions.dimension, self.limits.width
        if self.feedback != "full":
            return width * self._theory.bound(self.horizon or self.rounds, self._softening)
        if self.horizon:
            return width * horizon_bound(experts, self.horizon)
        return width * anytime_constant(experts) * math.sqrt(self.rounds)
