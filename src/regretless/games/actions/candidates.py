"""Choices that are listed anew in each round."""

from collections.abc import Sequence
from typing import NoReturn

from regretless.base import checks
from regretless.base.errors import InputError
from regretless.games.actions.action_set import ActionSet, count_or_names

MOST_REMEMBERED, _LARGEST_SLATE = 10_000_000, 10_000


class Candidates(ActionSet):
    """Choose `size` of the candidates that each decision brings. It is for `auto`.

    `features` counts or names what describes a candidate, if anything does. Those in `categories`
    are categories even if they look like numbers. Each id that has been chosen also has a record of
    its own. Past `remember` of them, the one that was least recently offered is forgotten.

    >>> import regretless as rl
    >>> learner = rl.auto(Candidates(["genre"]), "bandit", gains=True, seed=0)
    >>> for n in range(200):
    ...     films = {f"drama {n}": {"genre": "drama"}, f"comedy {n}": {"genre": "comedy"}}
    ...     decision = learner.choose(candidates=films)
    ...     learner.update(float(decision.name.startswith("drama")), decision)
    >>> learner.choose(candidates={"Up": {"genre": "comedy"}, "Her": {"genre": "drama"}}).name
    'Her'
    """

    noun = "candidate"
    is_fixed = False

    def __init__(
        self,
        features: int | Sequence[str] | None = None,
        size: int = 1,
        *,
        categories: Sequence[str | int] | None = (),
        remember: int = 100_000,
    ) -> None:
        self.features: int | list[str] = 0
        if not (features is None or (isinstance(features, int | list | tuple) and not features)):
            count, names = count_or_names("features", features)
            self.features = count if names is None else list(names)
        listed = [categories] if isinstance(categories, str | int) else categories
        self.categories = [] if listed is None else [*map(str, listed)]
        if self.categories and not self.features:
            raise InputError("categories names some of the features: give features too")
        # A round holds only the chosen candidates, so its coordinates are the places in the slate.
        self.dimension = self.max_size = checks.whole("size", size, most=_LARGEST_SLATE)
        self.remember = checks.whole("remember", remember, self.max_size, MOST_REMEMBERED)
        self.log_count = 0.0
        self.settings |= {"features": self.features, "categories": self.categories}

    def oracle(self) -> NoReturn:
        raise self.not_fixed()

    def sampler(self) -> NoReturn:
        raise self.not_fixed()
