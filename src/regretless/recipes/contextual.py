"""The default for decisions with features."""

from collections.abc import Sequence
from typing import Any

from regretless.base import checks
from regretless.base.errors import InputError
from regretless.games.actions.experts import Actions
from regretless.games.feedback import Feedback
from regretless.games.limits import Norm
from regretless.policies.models.terms import too_many_for_block
from regretless.recipes import defaults
from regretless.shell.features import Features
from regretless.shell.learner import Learner, Range


class Contextual(Learner):
    """What `auto` returns with features: each choice has a regression of its loss on them.

    Its sampler and guard are those of `auto` without features. So a bound needs a range, and is
    against the best fixed action.

    With `sparse`, the regression ignores how features are correlated, and takes linear time. That
    is the default when there are many. `room` is how many categories the model starts with space
    for, and grows as they come.

    >>> learner = Contextual(["umbrella", "hat"], ["sky"], seed=0)
    >>> for sky in ["rain", "sun"] * 50:
    ...     decision = learner.choose(context={"sky": sky})
    ...     learner.update(float((sky == "rain") != (decision.name == "umbrella")), decision)
    >>> learner.weights_given({"sky": "sun"}).round(1)
    array([0., 1.])
    """

    symmetric, takes_trips = False, True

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
        prior: Any = None,
        sparse: bool | None = None,
        room: int = 0,
    ) -> None:
        game: dict[str, Any] = {"loss_range": loss_range, "adversary": adversary}
        super().__init__(actions, feedback=feedback, horizon=horizon, seed=seed, **game)
        if feedback == "full":
            raise InputError('features are for feedback="bandit" or "semi", not "full"')
        self.features = Features(features, categories, self.actions.dimension)
        many = too_many_for_block(self.features.count, self.actions.dimension)
        if sparse is False and self.features.count**2 * self.actions.dimension > 10**8:
            raise InputError("that many features and choices need sparse=True")
        self.settings |= {
            "features": self.features.given,
            "categories": self.features.declared_as,
            "sparse": many if sparse is None else bool(sparse),
            "room": checks.whole("room", room, 0, max(2 * self.features.most_categories, 16)),
        }
        if feedback == "bandit" and self.actions.max_size > 1:
            defaults.play_totals(self, prior, explore, game)
        else:
            defaults.play_each_seen(self, prior, explore, seed)
