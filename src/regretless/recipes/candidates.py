"""The default for `Candidates`."""

from collections.abc import Sequence

import numpy as np

from regretless.base import checks
from regretless.base.errors import InputError
from regretless.contracts.candidates import ChoosesCandidates
from regretless.games.actions.candidates import Candidates
from regretless.games.feedback import Feedback
from regretless.policies.candidates import candidate_policy
from regretless.shell.candidates.learner import CandidateLearner
from regretless.shell.candidates.rooms import Rooms
from regretless.shell.features import Features
from regretless.shell.learner import Range


class CandidateAuto(CandidateLearner):
    """What `auto` returns for `Candidates`. It has no bound.

    One regression serves all the candidates, on their features, the context's, and the products of
    the two. Each id that it remembers adds effects of its own. `room` is how many categories of a
    context, categories of a candidate, and ids the model starts with space for. It grows as needed.
    """

    def __init__(
        self,
        actions: Candidates,
        features: int | Sequence[str] | None = None,
        *,
        categories: Sequence[str | int] = (),
        loss_range: Range | None = None,
        feedback: Feedback = "bandit",
        seed: int | None = None,
        explore: float = 0.0,
        room: Sequence[int] = (0, 0, 0),
    ) -> None:
        if not isinstance(actions, Candidates):
            raise InputError(f"CandidateAuto is for Candidates, not {actions!r:.60}; use auto")
        if feedback == "full" or (feedback == "bandit" and actions.max_size > 1):
            raise InputError(
                "candidates need a loss for each one chosen, and for no other: use "
                f"feedback={'bandit' if actions.max_size == 1 else 'semi'!r}, not {feedback!r}"
            )
        known = None if features is None else Features(features, categories, 1)
        super().__init__(
            actions, feedback=feedback, loss_range=loss_range, seed=seed, features=known
        )
        if known is not None:
            self.settings |= {"features": known.given, "categories": known.declared_as}
        self._explore = checks.real("explore", explore, 0.0, 1.0, ends="[]")
        self._offer_to(actions, room)

    def _policy_for(self, rooms: Rooms) -> ChoosesCandidates:
        context, described = (
            np.zeros(0, np.bool_) if each is None else each.categorical
            for each in (self.features, self.described)
        )
        return candidate_policy(
            context,
            rooms.context,
            described,
            rooms.described,
            rooms.ids,
            rooms.offered,
            self.actions.max_size,
            self._explore,
        )
