"""The default for decisions with features."""

from collections.abc import Sequence

from regretless.base import checks
from regretless.base.containers import UserInput
from regretless.base.errors import InputError
from regretless.games.actions.experts import Actions, as_actions
from regretless.games.feedback import Feedback
from regretless.games.limits import Norm
from regretless.policies.features.regression import Shape, needs_sparse
from regretless.recipes import defaults
from regretless.shell.features import Features
from regretless.shell.learner import Learner, Range


class Contextual(Learner):
    """What `auto` returns with features: each choice has a regression of its loss on them.

    Its sampler and guard are those of `auto` without features. So a bound needs a range, and is
    against the best fixed action.

    With `sparse`, the regression ignores how features are correlated, and takes linear time. That
    is the default when there are many. `room` is how many categories the model starts with space
    for, and grows as they come. `planned` is the number of choices for which its memory is limited,
    by default those that it starts with.

    >>> learner = Contextual(["umbrella", "hat"], ["sky"], seed=0)
    >>> for sky in ["rain", "sun"] * 50:
    ...     decision = learner.choose(context={"sky": sky})
    ...     learner.update(float((sky == "rain") != (decision.name == "umbrella")), decision)
    >>> learner.weights_given({"sky": "sun"}).round(1)
    array([0., 1.])
    """

    def __init__(
        self,
        actions: Actions,
        features: int | Sequence[str],
        horizon: int | None = None,
        *,
        categories: Sequence[str | int] = (),
        loss_range: Range | None = None,
        feedback: Feedback = "bandit",
        adversary: Norm = "linf",
        seed: int | None = None,
        explore: float = 0.0,
        prior: UserInput = None,
        sparse: bool | None = None,
        room: int = 0,
        planned: int | None = None,
    ) -> None:
        if feedback == "full":
            raise InputError('features are for feedback="bandit" or "semi", not "full"')
        actions = as_actions(actions)
        known = Features(features, categories, actions.dimension, room)
        super().__init__(
            actions,
            feedback=feedback,
            horizon=horizon,
            loss_range=loss_range,
            adversary=adversary,
            seed=seed,
            features=known,
            takes_trips=True,
        )
        if sparse is False and known.count**2 * actions.dimension > 10**8:
            raise InputError("that many features and choices need sparse=True")
        sparse = needs_sparse(known.count, actions.dimension) if sparse is None else sparse
        room = known.room
        planned = checks.whole("planned", actions.dimension if planned is None else planned, 1)
        guesses = defaults.checked_prior(actions, prior)
        self.settings |= {
            "features": known.given,
            "categories": known.declared_as,
            "sparse": bool(sparse),
            "room": room,
            "planned": planned,
            "prior": None if guesses is None else guesses.tolist(),
        }
        totals = feedback == "bandit" and actions.max_size > 1
        default = defaults.totals_seen if totals else defaults.each_seen
        shape = Shape(known.categorical, room, bool(sparse), planned)
        self._play(default(self.problem, guesses, explore, shape))
