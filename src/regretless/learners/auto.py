"""The learner that we recommend."""

from regretless.base import checks
from regretless.games.actions.experts import Actions, Experts, as_actions
from regretless.games.limits import ADVERSARIES
from regretless.learners.experts.adahedge import AdaHedge
from regretless.learners.experts.guard import Guard
from regretless.learners.learner import Learner, Range


def auto(
    actions: Actions,
    feedback: str = "full",
    horizon: int | None = None,
    loss_range: Range | None = None,
    seed: int | None = None,
    *,
    adversary: str = "linf",
) -> Learner:
    """A learner that adapts to the data and keeps a worst-case guarantee.

    It needs neither range nor horizon. For experts with full information, giving both buys the
    best guarantee that we have: the value of the game for up to three, and Hedge's for more.

    >>> auto(3, horizon=5, loss_range=(0, 10)).bound
    12.5
    """
    actions = as_actions(actions)
    checks.one_of("adversary", adversary, ADVERSARIES)
    horizon = None if horizon is None else checks.horizon(horizon)
    learner: Learner
    if not (isinstance(actions, Experts) and feedback == "full"):
        from regretless.learners.combinatorial.auto import combinatorial_auto

        learner = combinatorial_auto(actions, feedback, horizon, loss_range, adversary, seed)
    elif horizon is None or loss_range is None:
        learner = AdaHedge(actions, loss_range=loss_range, seed=seed)
    else:
        learner = Guard(AdaHedge(actions, seed=0), horizon, loss_range=loss_range, seed=seed)
    learner.name = "auto"
    return learner
