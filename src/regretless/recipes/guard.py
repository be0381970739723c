"""`Guard`: a user's choice of learner as the proposer."""

import copy

from regretless.base.errors import InputError
from regretless.base.jit import kernel
from regretless.games.round import Round
from regretless.guards.guard import Guarded
from regretless.recipes.defaults import behind_guard
from regretless.shell.foreign import AnyLearner, ForeignBandit, ForeignProposer, as_learner
from regretless.shell.learner import UNIT_RANGE, Learner, Range
from regretless.shell.newcomers import cannot_grow


@kernel
class GuardedOnArrival(Guarded):
    """For a user's bandit learner, which hears each answer as it comes.

    Answers cannot wait for their turn as `auto`'s do, as reading the weights would then teach them
    on trial, and a user's learner cannot be wound back.
    """

    def expire(self, round: Round) -> None:
        self.guard.miss(round, round.ticket[self.start :])  # type: ignore[attr-defined]


class Guard(Learner):
    """Follows `learner` as closely as it can while bounding its regret.

    `learner` is one of ours with full information, which is copied, or any object with `weights()`
    and `update(losses)`, which is advanced. The range and the horizon are the learner's own unless
    they are given. With a horizon and no range, it assumes (0, 1). If the learner takes gains, so
    does the guard.

    For experts with a range and a horizon, regret stays within `budget`. The least budget, and the
    default, is `Minimax`'s bound for up to three experts and `NearMinimax`'s for more. With only a
    range it has the anytime bound of `NearMinimax`. With no range, and on action sets, the bound
    follows the data. It survives late feedback, and for experts, some being unavailable.

    With full information it holds on every run. A bandit learner of your own needs
    `probabilities()` and `update(arm, loss)`. It gets the bound of `auto` on arms, which holds on
    average, and the range is (0, 1) unless you give one.

    >>> from regretless import FollowTheLeader
    >>> Guard(FollowTheLeader(3), horizon=5).bound
    1.25
    """

    def __init__(
        self,
        learner: AnyLearner,
        horizon: int | None = None,
        budget: float | None = None,
        *,
        loss_range: Range | None = None,
        seed: int | None = None,
    ) -> None:
        if isinstance(learner, Learner):
            self.settings["learner"] = learner = copy.deepcopy(learner)
        inner = as_learner(learner)
        if isinstance(inner, ForeignBandit):
            loss_range = UNIT_RANGE if loss_range is None else loss_range
        elif inner.feedback != "full":
            raise InputError(
                f"Guard needs full feedback, or a bandit learner of your own, and {inner.name} has "
                f"{inner.feedback} feedback; auto is guarded already"
            )
        else:
            inner.require_exact_weights("Guard")
        if loss_range is None and inner.limits.declared:
            loss_range = inner.limits.low, inner.limits.high
        elif loss_range is None and horizon is not None:
            loss_range = UNIT_RANGE
        if horizon is None and inner.horizon is not None:
            # A loaded guard is made from an unplayed learner, so this must not depend on `rounds`.
            # With no range, nothing is tuned to a horizon, and the guard may count its own rounds.
            horizon = inner.horizon
            if loss_range is not None:
                self.settings["horizon"] = horizon = max(horizon - inner.rounds, 1)
        super().__init__(
            inner.actions,
            feedback=inner.feedback,
            horizon=horizon,
            loss_range=loss_range,
            adversary=inner.limits.adversary,
            seed=seed,
        )
        self._check_fit(inner)
        if not isinstance(inner, ForeignBandit):
            self._play(behind_guard(self.problem, inner.recipe.policy, budget))
        elif budget is None:
            from regretless.guards.exp3 import exp3_guard

            proposer = ForeignProposer(inner, self.limits.low + self.limits.high)
            self._play(GuardedOnArrival(proposer, exp3_guard(self.limits), proposer.ticket_size()))
        else:
            raise InputError("a budget is for experts with full feedback, a range and a horizon")
        self.names, self.name = inner.names, f"Guard({inner.name})"
        self._count_gains(inner.limits.gain_offset)
        self.budget = self.bound if self.horizon and self.recipe.losses_covered else None

    def _check_fit(self, inner: Learner) -> None:
        if not inner.present.all():
            raise InputError(
                f"add() the choices that were removed from {inner.name}, and remove() them from "
                "the Guard instead"
            )
        tuned = inner.horizon if self.limits.declared else None
        if tuned and self.horizon and inner.rounds + self.horizon > tuned:
            raise inner.past_horizon(self.horizon)
        if self.limits.low < inner.limits.low or self.limits.high > inner.limits.high:
            raise InputError(
                f"loss_range must lie within that of {inner.name}, "
                f"[{inner.limits.low:g}, {inner.limits.high:g}]"
            )

    def _wider_settings(self, choices: int | tuple[str, ...]) -> dict[str, object]:
        raise cannot_grow(self.name)
