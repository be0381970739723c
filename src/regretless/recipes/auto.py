"""`auto` and the learners that it returns. `defaults.py` has what each of them plays."""

from collections.abc import Sequence
from typing import Any

from regretless.base import checks
from regretless.base.errors import InputError
from regretless.games.actions.experts import Actions, Experts, as_actions
from regretless.games.feedback import Feedback
from regretless.games.limits import ADVERSARIES, Norm
from regretless.recipes import defaults
from regretless.shell.learner import Learner, Range


def auto(
    actions: Actions,
    feedback: Feedback = "full",
    horizon: int | None = None,
    loss_range: Range | None = None,
    seed: int | None = None,
    *,
    adversary: Norm = "linf",
    gains: bool = False,
    explore: float = 0.0,
    prior: Any = None,
    features: int | Sequence[str] | None = None,
    categories: Sequence[str | int] | None = (),
) -> Learner:
    """A learner that adapts to the data and keeps a worst-case guarantee.

    It needs neither range nor horizon. For experts with full information, a range buys a
    guarantee that is known in advance. With a horizon too it is the value of the game for up to
    three, and a few percent more for more.

    With `gains`, more is better. With partial feedback, `explore` is a share of the decisions to
    spread over all the choices, and `prior` is a guess at each one's loss. `features` counts or
    names what `choose(context=...)` will bring. Those in `categories` are categories even if they
    look like numbers.

    >>> auto(3, horizon=5, loss_range=(0, 10)).bound
    12.5
    """
    actions = as_actions(actions)
    checks.one_of("adversary", adversary, ADVERSARIES)
    horizon = None if horizon is None else checks.horizon(horizon)
    game: dict[str, Any] = {"loss_range": loss_range, "seed": seed}
    if gains and prior is not None:
        mirror = 0.0 if loss_range is None else sum(checks.loss_range(loss_range))
        prior = mirror - actions.vector("prior", prior)
    game |= {"explore": explore, "prior": prior}
    categories = () if categories is None else categories
    learner: Learner
    if features is not None:
        from regretless.recipes.contextual import Contextual

        horizon = None if loss_range is None else horizon
        game |= {"feedback": feedback, "adversary": adversary, "categories": categories}
        learner = Contextual(actions, features, horizon, **game)
    elif len(categories):
        raise InputError("categories names some of the features: give features too")
    elif feedback == "bandit" and actions.max_size > 1:
        learner = BanditAuto(actions, horizon, adversary=adversary, **game)
    else:
        if loss_range is None:
            horizon = None  # it serves only to state the bound ahead, which takes a range too
        learner = Adaptive(actions, horizon, feedback=feedback, adversary=adversary, **game)
    learner.name = "auto"
    if gains:
        learner.count_gains()
    return learner


class Adaptive(Learner):
    """What `auto` returns, unless there are features or only the total of an action is seen.

    It needs neither range nor horizon, and units do not matter. With full information it follows
    the leaders of recent and of all rounds, with the guarantee of `Guard`. Otherwise it uses
    Thompson sampling, and cannot know the losses that it did not see, so a bound needs a range.

    Given one, a safe learner takes over while the regret is past a budget. On arms that is Exp3,
    and the bound survives late feedback (docs/proofs/bandit-delay.md). On action sets it is
    `LinPoly`, or `FTPL` where projecting is slow or impossible (docs/proofs/bounds-mirror.md).

    >>> import regretless as rl
    >>> learner = Adaptive(rl.Subsets(3, 2))
    >>> run = rl.replay(learner, [[5, 90, 7]] * 20)
    >>> learner.weights().round(2)
    array([1., 0., 1.])
    """

    symmetric, takes_trips = False, True

    def __init__(
        self,
        actions: Actions,
        horizon: int | None = None,
        *,
        loss_range: Range | None = None,
        feedback: Feedback = "full",
        adversary: Norm = "linf",
        seed: int | None = None,
        explore: float = 0.0,
        prior: Any = None,
    ) -> None:
        game: dict[str, Any] = {"loss_range": loss_range, "adversary": adversary, "seed": seed}
        super().__init__(actions, feedback=feedback, horizon=horizon, **game)
        actions = self.actions
        if feedback == "full":
            if explore or prior is not None:
                raise InputError("explore and prior are for semi or bandit feedback, not full")
            self.symmetric = isinstance(actions, Experts)
            defaults.play_all_seen(self, seed)
            return
        from regretless.policies.combinatorial.tuning import refuse_sums

        refuse_sums(self.name, actions, feedback)
        defaults.play_each_seen(self, prior, explore, seed)


class BanditAuto(Learner):
    """What `auto` returns for an action set with bandit feedback.

    It is Thompson sampling on a linear model of the totals, which forgets and restarts on a change.
    It needs no range, horizon or scale, and by itself it has no guarantee. Given a `loss_range`, it
    lets `Exp2`, `Scrible` or `FTPL` play one round in 32, and hands over for good if that one does
    clearly better. Its mean regret is then within about 7 times that one's anytime bound. A graph
    with cycles has no bound either way. docs/proofs/bounds-sampling.md has more.

    >>> import regretless as rl
    >>> run = rl.replay(BanditAuto(rl.Subsets(4, 2), seed=0), [[30, 10, 40, 20]] * 300)
    >>> run.weights, run.bound
    (array([0., 1., 0., 1.]), None)
    """

    symmetric, takes_trips = False, True

    def __init__(
        self,
        actions: Actions,
        horizon: int | None = None,
        *,
        loss_range: Range | None = None,
        adversary: Norm = "linf",
        seed: int | None = None,
        explore: float = 0.0,
        prior: Any = None,
    ) -> None:
        game: dict[str, Any] = {"loss_range": loss_range, "adversary": adversary}
        super().__init__(actions, feedback="bandit", horizon=horizon, seed=seed, **game)
        defaults.play_totals(self, prior, explore, game)
