"""What `auto` recommends for everything but experts with full information."""

from typing import Any

from regretless.games.actions.action_set import ActionSet, NoProjectionError
from regretless.learners.combinatorial.adaptive import Adaptive
from regretless.learners.learner import Learner, Range


def combinatorial_auto(
    actions: ActionSet,
    feedback: str,
    horizon: int | None,
    loss_range: Range | None,
    adversary: str,
    seed: int | None,
) -> Learner:
    if feedback == "bandit" and actions.most_ones > 1:
        from regretless.learners.combinatorial.bandit_auto import bandit_auto

        return bandit_auto(actions, horizon, loss_range, adversary, seed)
    if loss_range is None:
        horizon = None  # it serves only to state the bound ahead, which takes a range too
    game: dict[str, Any] = {"loss_range": loss_range, "feedback": feedback, "adversary": adversary}
    try:
        return Adaptive(actions, horizon, seed=seed, **game)
    except NoProjectionError:
        from regretless.learners.combinatorial.ftpl import FTPL

        return FTPL(actions, horizon, seed=seed, **game)
