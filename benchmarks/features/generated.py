"""Generated problems, each of which asks one thing of the model."""

import numpy as np
import polars as pl
from scipy.special import expit

from benchmarks.features.worlds import World


def _clicks(rng, contexts, chances, *offered):
    contexts = pl.DataFrame(contexts)
    chances = np.broadcast_to(chances, (len(contexts), np.shape(chances)[-1]))
    return World(contexts, rng.random(chances.shape) < chances, chances, *offered)


def _texts(codes):
    return [f"c{code}" for code in codes]


def useless_features(rng):
    return _clicks(rng, rng.normal(size=(2500, 5)), rng.permutation([0.3, 0.35, 0.42]))


def a_thousand_arms(rng):
    return _clicks(rng, rng.normal(size=(8000, 2)), rng.uniform(0.2, 0.8, 1000))


def five_of_200_features(rng):
    x = rng.normal(size=(5000, 200))
    means = 20 + x[:, :5] @ rng.normal(size=(5, 4))
    contexts = rng.permutation(x * rng.lognormal(0, 2, 200), axis=1)
    return World(pl.DataFrame(contexts), rng.normal(means, 4), means)


def a_middle_band(rng):
    x = rng.normal(size=(5000, 5))
    inside = abs(x[:, 2:3] - rng.uniform(-0.25, 0.25)) < 0.65
    return _clicks(rng, np.exp(0.4 * x), np.where(inside, [0.6, 0.35, 0.4], [0.25, 0.5, 0.4]))


def an_interaction(rng):
    x, cuts = rng.normal(size=(5000, 6)), rng.uniform(-0.3, 0.3, 2)
    alike = (x[:, 1:2] > cuts[0]) == (x[:, 4:5] > cuts[1])
    return _clicks(rng, x, np.where(alike, [0.6, 0.3], [0.3, 0.6]))


def ids_of_users(rng):
    shares = 1 / (10 + np.arange(5000))
    users, devices = rng.choice(5000, 8000, p=shares / shares.sum()), rng.integers(4, size=8000)
    logits = rng.normal(-1, 0.6, (4, 4))[devices] + rng.normal(0, 0.2, (5000, 4))[users]
    return _clicks(rng, {"user": _texts(users), "device": _texts(devices)}, expit(logits))


def articles(rng):
    offers = np.add.outer(np.arange(30_000) // 100, np.arange(12))
    topics, lengths = rng.integers(5, size=312), rng.normal(size=312)
    likes, ages = rng.integers(5, size=(30_000, 1)), rng.normal(size=(30_000, 1))
    appeal = rng.normal(rng.normal(0, 0.2, 5)[topics] - 0.15 * lengths, 0.2)
    logs = appeal[offers] + 0.7 * (topics[offers] == likes) + 0.15 * ages * lengths[offers]
    catalogue = pl.DataFrame({"topic": _texts(topics), "length": lengths})
    readers = {"likes": _texts(likes[:, 0]), "age": ages[:, 0]}
    return _clicks(rng, readers, (0.02 * np.exp(logs)).clip(0.01, 0.05), catalogue, offers)


def a_reversal(rng):
    x = rng.normal(size=(6000, 5))
    logits = x @ rng.normal(0, 0.5, (5, 3))
    logits[rng.integers(2500, 3500) :] *= -1
    return _clicks(rng, x, expit(logits - 0.5))


def seasons(rng):
    x, levels = rng.normal(size=(10_000, 5)), rng.normal(-1.5, 0.7, (10, 1)).repeat(1000, axis=0)
    return _clicks(rng, x, expit(levels + x @ rng.normal(0, 0.25, (5, 4))))


def pairs_of_categories(rng):
    a, b, c = (rng.integers(count, size=8000) for count in (3, 4, 6))
    contexts = {"a": _texts(a), "b": _texts(b), "c": _texts(c)}
    return _clicks(rng, contexts, expit(rng.normal(-0.5, 0.8, (3, 4, 3))[a, b]))


def rare_purchases(rng):
    x, prices = rng.normal(size=(10_000, 4)), np.array([10, 14, 20, 25])
    chances = 0.1 * expit(x[:, :2] @ rng.normal(0, 0.8, (2, 4)))
    amounts = prices * rng.lognormal(-0.125, 0.5, chances.shape)
    return World(pl.DataFrame(x), amounts * (rng.random(chances.shape) < chances), chances * prices)


def matching_embeddings(rng):
    users, items = rng.normal(size=(4000, 16)), rng.normal(size=(2000, 16))
    offers = np.array([rng.choice(2000, 15, replace=False) for _ in users])
    logits = np.einsum("td,tnd->tn", users, items[offers]) / 4 + rng.normal(-1.5, 0.3, 2000)[offers]
    return _clicks(rng, users, expit(logits), pl.DataFrame(items), offers)


def news_that_fades(rng):
    rounds = np.arange(12_000)[:, None]
    offers, items = rounds // 150 + np.arange(10), rng.normal(size=(89, 2))
    decay = (rounds - 150 * (offers - 9)) / 1500 * rng.uniform(0, 3, 89)[offers]
    logits = rng.normal(0.3 * items[:, 0] - 1.5, 0.6)[offers] - decay
    return _clicks(rng, rng.normal(size=(12_000, 2)), expit(logits), pl.DataFrame(items), offers)


_COUNTS = {useless_features: 24, a_thousand_arms: 3, five_of_200_features: 2, ids_of_users: 8}
_MAKERS = a_middle_band, an_interaction, articles, a_reversal, seasons, pairs_of_categories
_MAKERS += rare_purchases, matching_embeddings, news_that_fades
#: Each family's maker, and how many of its worlds a seed plays.
GENERATED = {
    make.__name__.replace("_", " "): (make, _COUNTS.get(make, 3)) for make in (*_COUNTS, *_MAKERS)
}
