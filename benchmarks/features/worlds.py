"""A problem with features, and how a rule's play on it is scored."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

import regretless as rl


@dataclass
class World:
    """T rounds, each with n choices on offer. A column of text is a category."""

    contexts: pl.DataFrame  # T rows
    gains: np.ndarray  # (T, n)
    means: np.ndarray | None = None  # (T, n) where they are known
    catalogue: pl.DataFrame | None = None  # the candidates' features, or None for fixed arms
    offers: np.ndarray | None = None  # (T, n) rows of the catalogue
    size: int = 1

    def score(self, plays: Iterable) -> float:
        """The regret a round where the means are known, and otherwise the loss."""
        places = np.array(list(plays))
        if self.means is None:
            return 1 - np.take_along_axis(self.gains, places, 1).mean()
        best = np.sort(self.means)[:, -self.size :].mean()
        return best - np.take_along_axis(self.means, places, 1).mean()


Maker = Callable[[np.random.Generator], World]


def _given(table: pl.DataFrame):
    """The features and their rows, as a user would have them."""
    if pl.String in table.dtypes:
        return table.columns, table.to_dicts()
    return table.width, [*table.to_numpy(order="c").astype(float)]


def default(world: World, seed: int):
    """Each round's places in the offer. What a user would have at hand is made beforehand."""
    features, contexts = _given(world.contexts)
    options = {"features": features, "gains": True, "seed": seed}
    gains = world.gains.astype(float).tolist()
    if world.catalogue is None:
        return _on_arms(rl.auto(len(gains[0]), "bandit", **options), contexts, gains)
    names, rows = _given(world.catalogue)
    feedback = "bandit" if world.size == 1 else "semi"
    learner = rl.auto(rl.Candidates(names, size=world.size), feedback, **options)
    offers = [{str(i): rows[i] for i in offer} for offer in world.offers.tolist()]
    return _on_candidates(learner, contexts, offers, gains, world.size)


def _on_arms(learner, contexts, gains):
    for context, row in zip(contexts, gains, strict=True):
        decision = learner.choose(context=context)
        learner.update(row[arm := decision.action.item()], decision)
        yield [arm]


def _on_candidates(learner, contexts, offers, gains, size):
    for context, offer, row in zip(contexts, offers, gains, strict=True):
        decision = learner.choose(candidates=offer, context=context)
        places = [*map([*offer].index, decision.names)]
        learner.update([row[k] for k in places] if size > 1 else row[places[0]], decision)
        yield places
