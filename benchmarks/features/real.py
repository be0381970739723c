"""Problems made of real data, which does not ship with regretless."""

from functools import partial

import numpy as np
import polars as pl

from benchmarks.features.worlds import World
from benchmarks.harness import SHARED

_FIELDS = (
    "math|algebra|statistics|physics|chemistry|engineering|computer|machine",
    "medic|anatomy|biology|clinical|nutrition|virology|aging",
    "law|juris|moral|philosophy|logic|religion",
    "psychology|sociology|sexuality",
    "",
)


def _table(name: str) -> pl.DataFrame:
    return pl.read_parquet(SHARED / f"data/{name}.parquet")


def _shuffled(table: pl.DataFrame, rng) -> pl.DataFrame:
    return table[rng.permutation(len(table))]


def _classes(name, rng):
    table = _shuffled(_table(f"features/{name}")[:10_000], rng)
    labels = table["label"].to_numpy()
    return World(table.drop("label"), np.eye(labels.max() + 1, dtype=bool)[labels])


def _prompts(specialists, rng):
    """Route a prompt by its embedding: to one of five fields, or of two models that tie in all."""
    table = _shuffled(_table("mmlu/prompts"), rng)
    embeddings = table.select(pl.col(r"^e\d+$"))
    if not specialists:
        return World(embeddings, np.c_[table["mixtral"], table["gpt4"].to_numpy() - 0.128])
    fields = np.argmax([table["subject"].str.contains(field) for field in _FIELDS], axis=0)
    return World(embeddings, np.eye(len(_FIELDS), dtype=bool)[fields])


def _films(size, rng):
    """Ten films that a user rated in turn. The context is their earlier ratings of each genre."""
    films, ratings = _table("movielens/films"), _table("movielens/ratings").with_row_index()
    kinds = sorted({*"|".join(films["genres"]).split("|")} - {"(no genres listed)"})
    catalogue = films.select(pl.col("genres").str.contains(k).cast(float).alias(k) for k in kinds)
    tens = ratings.group_by("user", ten=pl.int_range(pl.len()).over("user") // 10).agg("index")
    tens = tens.filter(pl.col("index").list.len() == 10).sort(pl.col("index").list.max())
    rows = rng.permuted(np.array(tens["index"].to_list()), axis=1)
    offers = np.searchsorted(films["film"], ratings["film"].to_numpy()[rows])
    stars, genres, tastes, contexts = (
        ratings["rating"].to_numpy()[rows],
        catalogue.to_numpy(),
        {},
        [],
    )
    for user, offer, given in zip(tens["user"], offers, stars, strict=True):
        sums = tastes.setdefault(user, np.outer([3.5, 1.0], np.ones(len(kinds))))
        contexts.append(sums[0] / sums[1])
        sums += np.array([given, np.ones(10)]) @ genres[offer]
    catalogue = catalogue.with_columns(films["year"])
    return World(pl.DataFrame(np.array(contexts)), stars >= 4, None, catalogue, offers, size)


UCI = {"letter": 1, "mushroom": 3, "optdigits": 1, "satimage": 1, "segment": 3}
#: Each family's maker, and how many of its worlds a seed plays.
REAL = {name: (partial(_classes, name), count) for name, count in UCI.items()} | {
    "one film": (partial(_films, 1), 1),
    "three films": (partial(_films, 3), 1),
    "prompts to models": (partial(_prompts, False), 2),
    "prompts to specialists": (partial(_prompts, True), 1),
}
