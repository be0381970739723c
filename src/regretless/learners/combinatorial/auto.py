"""What `auto` recommends for everything but experts with full information."""

from regretless.games.actions.action_set import ActionSet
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
    return Adaptive(
        actions, horizon, loss_range=loss_range, feedback=feedback, adversary=adversary, seed=seed
    )
