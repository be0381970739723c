"""Simple rules for problems with features. Each yields every round's places in the offer.

They have help that the default lacks: features and gains are scaled in hindsight.
"""

import itertools
from functools import partial

import numpy as np
import polars as pl

from benchmarks.features.worlds import World


def _gains(world: World) -> np.ndarray:
    gains = world.gains
    return 1.0 * gains if gains.dtype == bool else 0.5 + (gains - gains.mean()) / (2 * gains.std())


def _standardised(table: pl.DataFrame) -> np.ndarray:
    """A category becomes the indicators of its 50 commonest values."""
    columns = []
    for column in table:
        if column.dtype == pl.String:
            common = column.value_counts(sort=True)[:50, 0]
            columns += [(column == value).to_numpy() for value in common]
        else:
            values = column.cast(float).to_numpy()
            columns.append(np.nan_to_num((values - np.nanmean(values)) / (np.nanstd(values) or 1)))
    return np.array(columns, float).T


def _best(scores, size, rng):
    return np.lexsort([rng.random(len(scores)), -scores])[:size]


def featureless(world: World, seed: int, greedy: bool):
    """Thompson sampling, or the best mean once that is shrunk to the mean of all."""
    rng, gains = np.random.default_rng(seed), _gains(world)
    offers = np.indices(gains.shape)[1] if world.offers is None else world.offers
    sums, counts = np.zeros((2, offers.max() + 1))
    for offer, row in zip(offers, gains, strict=True):
        won, tried = sums[offer], counts[offer]
        if greedy:
            scores = (won + 4 * (sums.sum() + 1) / (counts.sum() + 1)) / (tried + 4)
        elif world.gains.dtype == bool:
            scores = rng.beta(won + 1, tried - won + 1)
        else:
            scores = rng.normal((won + 0.5) / (tried + 1), 0.5 / (tried + 1) ** 0.5)
        yield (places := _best(scores, world.size, rng))
        sums[offer[places]] += row[places]
        counts[offer[places]] += 1


def linucb(world: World, seed: int, alpha: float, unit_length: bool):
    """A ridge regression for each arm, or one on the products of context and candidate."""

    def design(table):
        values = _standardised(table)
        length = np.sqrt(np.mean(np.sum(values**2, axis=1))) if unit_length else 1
        return np.insert(values / length, 0, 1.0, axis=1)

    rng, gains, contexts = np.random.default_rng(seed), _gains(world), design(world.contexts)
    fixed = world.catalogue is None
    items = np.ones((1, 1)) if fixed else design(world.catalogue)
    weights = np.zeros((gains.shape[1] if fixed else 1, items.shape[1] * contexts.shape[1]))
    inverses = np.stack([np.eye(weights.shape[1])] * len(weights))
    for t, context in enumerate(contexts):
        rows = context[None] if fixed else np.kron(items[world.offers[t]], context)
        widths = ((rows @ inverses) * rows).sum(axis=2).ravel() ** 0.5
        yield (places := _best((weights @ rows.T).ravel() + alpha * widths, world.size, rng))
        for place in places:
            model, row = (place, context) if fixed else (0, rows[place])
            gain = inverses[model] @ row
            step = gain / (1 + gain @ row)
            weights[model] += step * (gains[t, place] - weights[model] @ row)
            inverses[model] -= np.outer(step, gain)


def _lines(table: pl.DataFrame) -> list[str]:
    columns = [[f"{c.name}={value}" for value in c] for c in table if c.dtype == pl.String]
    if (numbers := table.select(pl.exclude(pl.String))).width:
        rows = _standardised(numbers).tolist()
        columns.append([" ".join(f"x{j}:{v:.3f}" for j, v in enumerate(r) if v) for r in rows])
    return [*map(" ".join, zip(*columns, strict=True))]


def squarecb(world: World, seed: int):
    """Vowpal Wabbit's. Its text is formatted beforehand. A slate is drawn without replacement."""
    import vowpalwabbit

    costs, contexts = (-_gains(world)).tolist(), _lines(world.contexts)
    noise, fixed = np.random.default_rng(seed).gumbel(size=world.gains.shape), world.offers is None
    mode = f"--cb_explore {len(costs[0])}" if fixed else "--cb_explore_adf -q UA"
    workspace = vowpalwabbit.Workspace(f"{mode} --squarecb --quiet")
    if fixed:
        examples = [f"| {context}" for context in contexts]
    else:
        items = [f"|A {line} |I i{i}" for i, line in enumerate(_lines(world.catalogue))]
        pairs = zip(contexts, world.offers.tolist(), strict=True)
        examples = [[f"shared |U {x}", *(items[i] for i in offer)] for x, offer in pairs]

    def play():
        for example, row, luck in zip(examples, costs, noise, strict=True):
            chances = workspace.predict(example)
            yield (places := (-np.log(np.add(chances, 1e-12)) - luck).argsort()[: world.size])
            for k in places.tolist():
                label = f"{k + 1}:{row[k]}:{chances[k]} "
                if fixed:
                    workspace.learn(label + example)
                else:
                    workspace.learn([*example[: k + 1], label + example[k + 1], *example[k + 2 :]])

    return play()


BASELINES = {
    "Thompson": partial(featureless, greedy=False),
    "greedy": partial(featureless, greedy=True),
    "SquareCB": squarecb,
} | {
    f"LinUCB {alpha}{', unit length' * unit}": partial(linucb, alpha=alpha, unit_length=unit)
    for alpha, unit in itertools.product((0.1, 1), (False, True))
}
