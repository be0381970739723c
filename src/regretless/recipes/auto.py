"""`auto` and the learners that it returns. `defaults.py` has what each of them plays."""

from collections.abc import Sequence

from regretless.base import checks
from regretless.base.containers import UserInput
from regretless.base.errors import InputError
from regretless.games.actions.candidates import Candidates
from regretless.games.actions.experts import Actions, as_actions
from regretless.games.feedback import Feedback
from regretless.games.limits import ADVERSARIES, GAINS_NEED, Limits, Norm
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
    prior: UserInput = None,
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
    look like numbers. With `Candidates`, each decision brings its own choices.

    >>> auto(3, horizon=5, loss_range=(0, 10)).bound
    12.5
    """
    if gains and adversary == "l2" and loss_range is not None:
        raise InputError(GAINS_NEED)
    return default_learner(
        actions,
        0.0 if gains else None,
        feedback=feedback,
        horizon=horizon,
        loss_range=loss_range,
        seed=seed,
        adversary=adversary,
        explore=explore,
        prior=prior,
        features=features,
        categories=categories,
    )


def default_learner(
    actions: Actions,
    gain_offset: float | None,
    *,
    feedback: Feedback = "full",
    horizon: int | None = None,
    loss_range: Range | None = None,
    adversary: Norm = "linf",
    prior: UserInput = None,
    features: int | Sequence[str] | None = None,
    categories: Sequence[str | int] | None = (),
    **others: UserInput,
) -> Learner:
    """`auto`, taking gains as `Limits.for_gains` says unless `gain_offset` is None."""
    if isinstance(actions, Candidates):
        if prior is not None or adversary != "linf":
            raise InputError("prior and adversary are for fixed choices, and not for Candidates")
    else:
        actions = as_actions(actions)
    checks.one_of("adversary", adversary, ADVERSARIES)
    horizon = None if horizon is None else checks.horizon(horizon)
    if gain_offset is not None and prior is not None:
        limits = Limits.of(actions, loss_range, adversary).for_gains(gain_offset)
        prior = limits.to_loss(actions.vector("prior", prior))
    settings = {"actions": actions, "loss_range": loss_range, "adversary": adversary, **others}
    # A horizon serves only to state the bound ahead, which takes a range too.
    settings |= {"prior": prior, "horizon": None if loss_range is None else horizon}
    categories = () if categories is None else categories
    if features is None and len(categories):
        raise InputError("categories names some of the features: give features too")
    if isinstance(actions, Candidates):  # which have no bound, and so no use for a horizon
        from regretless.recipes.candidates import CandidateAuto

        settings = {"actions": actions, "loss_range": loss_range, "feedback": feedback, **others}
        settings |= {"features": features, "categories": categories}
        return CandidateAuto.create(settings, "auto", gain_offset)
    if features is not None:
        from regretless.recipes.contextual import Contextual

        settings |= {"feedback": feedback, "features": features, "categories": categories}
        return Contextual.create(settings, "auto", gain_offset)
    if feedback == "bandit" and actions.max_size > 1:
        return BanditAuto.create(settings | {"horizon": horizon}, "auto", gain_offset)
    return Adaptive.create(settings | {"feedback": feedback}, "auto", gain_offset)


class Adaptive(Learner):
    """What `auto` returns, unless there are features or only the total of an action is seen.

    It needs neither range nor horizon, and units do not matter. With full information it follows
    the leaders of recent and of all rounds, with the guarantee of `Guard`. Otherwise it uses
    Thompson sampling, and cannot know the losses that it did not see, so a bound needs a range.

    A safe learner takes over while the regret is past a budget. On arms that is Exp3,
    and the bound survives late feedback (docs/proofs/bandit-delay.md). On action sets it is
    `LinPoly`, or `FTPL` where projecting is slow or impossible (docs/proofs/bounds-mirror.md).

    >>> import regretless as rl
    >>> learner = Adaptive(rl.Subsets(3, 2))
    >>> run = rl.replay(learner, [[5, 90, 7]] * 20)
    >>> learner.weights().round(2)
    array([1., 0., 1.])
    """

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
        prior: UserInput = None,
    ) -> None:
        super().__init__(
            actions,
            feedback=feedback,
            horizon=horizon,
            loss_range=loss_range,
            adversary=adversary,
            seed=seed,
            takes_trips=True,
        )
        if feedback == "full":
            if explore or prior is not None:
                raise InputError("explore and prior are for semi or bandit feedback, not full")
            self._play(defaults.all_seen(self.problem))
            return
        from regretless.policies.combinatorial.tuning import refuse_sums

        refuse_sums(self.name, self.actions, feedback)
        guesses = defaults.checked_prior(self.actions, prior)
        self.settings["prior"] = None if guesses is None else guesses.tolist()
        self._play(defaults.each_seen(self.problem, guesses, explore))


class BanditAuto(Learner):
    """What `auto` returns for an action set with bandit feedback.

    It is Thompson sampling on a linear model of the totals, which forgets and restarts on a change.
    It needs no range, horizon or scale. It lets `Exp2`, `Scrible` or `FTPL` play a few rounds, and
    hands over for good if that one does clearly better. Given a `loss_range`, that is one round in
    32, and its mean regret is within about 7 times that one's anytime bound. Without one, or on a
    graph with cycles, it states no bound. docs/proofs/bounds-sampling.md has more.

    >>> import regretless as rl
    >>> run = rl.replay(BanditAuto(rl.Subsets(4, 2), seed=0), [[30, 10, 40, 20]] * 300)
    >>> run.weights.round(1), run.bound
    (array([0., 1., 0., 1.]), None)
    """

    def __init__(
        self,
        actions: Actions,
        horizon: int | None = None,
        *,
        loss_range: Range | None = None,
        adversary: Norm = "linf",
        seed: int | None = None,
        explore: float = 0.0,
        prior: UserInput = None,
    ) -> None:
        super().__init__(
            actions,
            feedback="bandit",
            horizon=horizon,
            loss_range=loss_range,
            adversary=adversary,
            seed=seed,
            takes_trips=True,
        )
        guesses = defaults.checked_prior(self.actions, prior)
        self.settings["prior"] = None if guesses is None else guesses.tolist()
        self._play(defaults.totals_seen(self.problem, guesses, explore))
