"""What `auto` plays when only an action's total loss is seen."""

from typing import Any

from regretless.base.errors import InputError
from regretless.games.actions.experts import Actions
from regretless.learners.combinatorial.thompson import thompson
from regretless.learners.learner import Learner, Range


class BanditAuto(Learner):
    """Thompson sampling."""

    def __init__(
        self,
        actions: Actions,
        horizon: int | None = None,
        *,
        loss_range: Range | None = None,
        adversary: str = "linf",
        seed: int | None = None,
    ) -> None:
        super().__init__(
            actions,
            feedback="bandit",
            horizon=horizon,
            loss_range=loss_range,
            adversary=adversary,
            seed=seed,
        )
        rule = thompson(self.actions, self._random)
        self._start(rule, rule.pool, rule.receipt, 1)


def bandit_auto(
    actions: Actions,
    horizon: int | None = None,
    loss_range: Range | None = None,
    adversary: str = "linf",
    seed: int | None = None,
) -> BanditAuto:
    return BanditAuto(actions, horizon, loss_range=loss_range, adversary=adversary, seed=seed)
