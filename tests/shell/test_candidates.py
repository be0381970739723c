"""The calls of a learner that is offered new candidates in each decision."""

import copy
import datetime
import json
import pickle
import tracemalloc
import uuid
from collections import OrderedDict

import numpy as np
import pandas as pd
import polars as pl
import pytest
from films import FILMS, liked, of_films, of_ids, state, trained, visit

import regretless as rl


def test_what_is_learnt_of_some_films_serves_new_ones():
    learner = trained(of_films())
    assert learner.weights(FILMS, {"age": 8})[[1, 3]].sum() > 0.85
    assert learner.weights(FILMS, {"age": 40})[[0, 2]].sum() > 0.85
    assert learner.bound is None and "No bound" in learner.bound_basis


def test_each_id_keeps_its_own_record():
    learner, rng = of_ids(), np.random.default_rng(0)
    for _ in range(1500):
        decision = learner.choose(candidates=rng.choice(12, 4, replace=False))
        learner.update(rng.random() < (0.8 if decision.name == 5 else 0.2), decision)
    assert learner.weights(["3", "5", "7"])[1] > 0.9
    assert (copy.deepcopy(learner).weights([3, 5, 7]) == learner.weights(["3", "5", "7"])).all()


@pytest.mark.parametrize("size", [1, 3])
def test_the_stated_probabilities_are_those_of_the_draws(size):
    learner = trained(of_films(size, explore=0.2), 12)
    query = {"candidates": FILMS, "context": {"age": 8}}
    stated, batch = learner.weights(**query), learner.choose_many(4000, **query)
    assert (batch.probabilities == stated).all() and stated.sum() == pytest.approx(size)
    assert stated.min() >= 0.2 * size / 4
    assert np.bincount(batch.actions.ravel()) / 4000 == pytest.approx(stated, abs=0.03)
    assert batch.names[0] == [[*FILMS][place] for place in batch.actions[0]]


COLUMNS = {"id": [*FILMS]} | {name: [f[name] for f in FILMS.values()] for name in FILMS["Up"]}
FORMS = {
    "lists": {id: [*film.values()] for id, film in FILMS.items()},
    "other keys and spellings": {
        id: {"year": film["year"], "title": id, "genre": f" {film['genre'].upper()}"}
        for id, film in FILMS.items()
    },
    "Series": OrderedDict((id, pd.Series(film)) for id, film in FILMS.items()),
    "records": [{"id": id, **film} for id, film in FILMS.items()],
    "named tuples": [*pd.DataFrame(COLUMNS).itertuples()],
    "items": FILMS.items(),
    "pairs": [*FILMS.items()],
    "pairs of tuples": [(id, (*film.values(),)) for id, film in FILMS.items()],
    "a Series of dicts": pd.Series(FILMS),
    "columns": COLUMNS,
    "columns as Series": {name: pd.Series(cells) for name, cells in COLUMNS.items()},
    "Polars": pl.DataFrame(COLUMNS).select("year", "id", "genre", stars=5),
    "pandas": pd.DataFrame(COLUMNS),
    "pandas, by index": pd.DataFrame(COLUMNS).set_index("id"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_an_offer_gives_the_same_decision(form):
    learner = trained(of_films(), 30)
    expected = copy.deepcopy(learner).choose(candidates=FILMS, context=[8])
    for _ in range(2):  # the second time, its spellings are known
        decision = learner.choose(candidates=FORMS[form], context=[8])
        assert decision.candidates == [*FILMS]
        assert (decision.probabilities == expected.probabilities).all()


def test_embeddings_come_as_arrays_or_in_frames():
    learner, rng = rl.auto(rl.Candidates(3), "bandit", seed=0), np.random.default_rng(0)
    for n in range(200):
        vectors = rng.normal(size=(4, 3)).astype(np.float32)
        decision = learner.choose(candidates=dict(enumerate(vectors, 4 * n)))
        learner.update(vectors[decision.action[0], 1], decision)
    vectors = np.array([[0.0, 1, 0], [1, -2, 1], [0, 0, 2]])
    weights = learner.weights(dict(zip("abc", vectors, strict=True)))
    assert weights[1] > 0.9
    for offer in (
        pl.DataFrame({"id": [*"abc"], "vector": vectors, "title": [*"xyz"]}),
        pl.DataFrame({"id": [*"abc"], "vector": vectors.tolist()}),
        pd.DataFrame(vectors).assign(id=[*"abc"]),
        pd.Series([*vectors], [*"abc"]),
        [{"id": id, "vector": vector} for id, vector in zip("abc", vectors, strict=True)],
    ):
        assert (learner.weights(offer) == weights).all()
    words = {"id": vectors[0] + 0.5, "ego": vectors[1]}
    assert learner.choose(candidates=words).candidates == ["id", "ego"]
    with pytest.raises(rl.InputError, match="needs 3 features, and this has 2"):
        learner.weights(pd.DataFrame(vectors[:, :2]).assign(id=[*"abc"]))


@pytest.mark.parametrize("categories", [[], ["x0"]])
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_wide_frame_is_read_as_its_rows_would_be(frame, categories):
    columns = {f"x{j}": [j + 0.5, None, 2.0] for j in range(11, 0, -1)}
    columns["x0"] = [2**60, 2**60 + 1, 2]  # which floats cannot tell apart
    rows = {id: {name: cells[k] for name, cells in columns.items()} for k, id in enumerate("abc")}
    learner = rl.auto(rl.Candidates(sorted(columns), categories=categories), "bandit")
    offers = frame(columns | {"id": [*"abc"]}), rows
    log = learner.to_log([learner.choose(candidates=offer) for offer in offers * 2], [0] * 4)
    assert log["candidates"].n_unique() == 1


def test_gaps_are_missing_values_and_a_misspelt_name_is_not():
    learner = trained(of_films(), 5)
    offer = {"a": {"genre": "crime"}, "b": {"genre": None, "year": 1990}, "c": {"year": None}}
    logged = learner.to_log(learner.choose(candidates=offer, context=[8]), [0])["candidates"][0]
    assert json.loads(logged) == {id: {"genre": None, "year": None} | offer[id] for id in offer}
    with pytest.raises(rl.InputError, match="no feature 'yaer'"):
        learner.weights(offer | {"d": {"genre": "crime", "yaer": 1990}})


def test_ids_come_back_as_given_and_are_told_apart_as_text():
    ids = [7, ("shop", 2), uuid.UUID(int=5), datetime.date(2024, 1, 31), 2.5, "7.0", np.int64(9)]
    learner = of_ids(len(ids))
    assert learner.choose(candidates=ids).names == ids
    learner.choose(candidates=["7", "shop / 2", 9.0, "2024-01-31"])
    learner.choose(candidates=[7, 9])
    assert len(learner.remembered) == len(ids)


def test_a_slate_is_answered_in_order_or_by_id():
    first, second, third = (trained(of_films(3), 20) for _ in range(3))
    gains = {"Heat": 1.0, "Up": 0.0, "Her": 0.5, "Big": 0.25}
    decision = first.choose(candidates=FILMS, context=[8])
    first.update([gains[id] for id in decision.names], decision)
    second.update(gains, second.choose(candidates=FILMS, context=[8]).id)
    third.update_many([pd.Series(gains)], third.choose_many(1, candidates=FILMS, context=[8]))
    assert state(first) == state(second) == state(third)
    short = first.choose(candidates={"Up": None}, context=[8])
    assert short.names == ["Up"] and short.probabilities.tolist() == [1]
    first.update([1], short)


def test_the_only_open_slate_is_answered_by_id_without_its_decision():
    learner, twin = of_ids(2), of_ids(2)
    learner.choose(candidates=["a", "b"])
    learner.update({"b": 1, "a": 0})
    twin.update([0, 1], twin.choose(candidates=["a", "b"]))
    assert state(learner)[1] == state(twin)[1]


def test_answers_in_any_order_teach_the_same():
    learners = [of_films(), of_films()]
    for learner, order in zip(learners, (slice(None), slice(None, None, -1)), strict=True):
        rng = np.random.default_rng(0)
        for _ in range(20):
            made = [(query := visit(rng), learner.choose(**query)) for _ in range(10)]
            for query, decision in made[order]:
                learner.update(liked(query, decision.name), decision.id)
    assert (learners[0].weights(FILMS, [8]) == learners[1].weights(FILMS, [8])).all()


def test_clicks_that_come_before_the_misses_do_not_mislead():
    learner = of_ids()
    batch = learner.choose_many(400, candidates=["a", "b"])
    clicked = [id for id, names in zip(batch.ids[5::10], batch.names[5::10], strict=True) if names]
    learner.update_many(np.ones(len(clicked)), clicked)
    assert learner.weights(["a", "b"]).tolist() == [0.5, 0.5]
    assert learner.expire(outcome=0) == 360 and learner.rounds == 400


def test_a_batch_is_what_single_calls_would_give():
    rng = np.random.default_rng(1)
    queries = [visit(rng) for _ in range(600)]
    one, many = trained(of_films(), 20), trained(of_films(), 20)
    names = [one.choose(**query).names for query in queries]
    batch = many.choose_many(**{name: [query[name] for query in queries] for name in queries[0]})
    assert batch.names == names and state(one) == state(many)


def test_the_least_recently_offered_id_is_forgotten():
    learner, expected, rng = of_ids(remember=40), OrderedDict(), np.random.default_rng(0)
    for n in range(1500):
        ids = [*map(str, rng.choice(120, 5, replace=False))]
        decision = learner.choose(candidates=[*map(int, ids)] if n % 2 else ids)
        for id in filter(expected.__contains__, ids):
            expected.move_to_end(id)
        expected.setdefault(str(decision.name))
        if len(expected) > 40:
            expected.popitem(last=False)
        assert learner.remembered.keys.keys() == expected.keys()
        learner.update(rng.random(), decision)
        learner = copy.deepcopy(learner) if n % 400 == 0 else learner


def test_a_late_answer_about_a_forgotten_id_does_not_count_for_its_successor():
    learner = of_ids(remember=2)
    for id in ["a", "b"] * 20:
        learner.update(float(learner.rounds % 4 < 2), learner.choose(candidates=[id]))
    late = learner.choose_many(50, candidates=["a"])
    for id in "cd":
        learner.expire(learner.choose(candidates=[id]))
    assert [*learner.remembered.keys] == ["c", "d"]
    learner.update_many(np.ones(50), late)
    assert learner.weights(["a", "c", "d"]) == pytest.approx([1 / 3] * 3)
    assert learner.to_log(late)["action"].unique().to_list() == ["a"]


def test_no_call_copies_the_catalogue():
    learner = of_ids(size=100)
    for n in range(200):
        learner.update(np.arange(100) % 2, learner.choose(candidates=range(100 * n, 100 * n + 100)))
    for traced in False, True:
        if traced:
            tracemalloc.start()
        batch = learner.choose_many(2, candidates=["a", "b"])
        learner.update_many([[0, 1]], batch.ids[1:])
        learner.weights(["a", "b"])  # while that answer is held
        learner.expire()
        learner.update([0, 1], learner.choose(candidates=["a", "b"]))
        learner.weights(["a", "b"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150_000 < learner.engine.state_bytes / 10


def test_room_for_categories_and_longer_offers_keeps_the_slots_and_changes_no_result():
    growing = of_films()
    roomy = rl.CandidateAuto.create(growing.settings | {"room": [0, 256, 0]}, "auto", 0.0)
    roomy.weights(range(200))
    slots, rng = growing.engine.player.policy.owners, np.random.default_rng(0)
    for n in range(1, 100):
        offer = {id: [f"genre {id}", rng.random()] for id in range(n)}
        a, b = (each.choose(candidates=offer, context=[n % 3]) for each in (growing, roomy))
        assert (a.probabilities == b.probabilities).all()
        growing.update(a.name % 2, a)
        roomy.update(b.name % 2, b)
    assert growing.engine.player.policy.owners is slots


@pytest.mark.parametrize("opened", [3, 150])
def test_a_saved_learner_goes_on_with_its_open_decisions(opened, tmp_path):
    learner = trained(of_films(2), 400)
    batch = learner.choose_many(opened, candidates=FILMS, context={"age": None})
    learner.update([1, 0], batch.ids[1])
    learner.save(tmp_path / "films.json")
    twins = [rl.load(tmp_path / "films.json"), pickle.loads(pickle.dumps(learner))]
    first = int(batch.ids[0])
    assert all(twin.to_log([first]).equals(learner.to_log([first])) for twin in twins)
    for each in learner, *twins:
        each.update(dict.fromkeys(FILMS, 1), first)
        each.expire(outcome=0)
        trained(each, 30, seed=1)
    assert state(learner) == state(twins[0]) == state(twins[1])
    decision = pickle.loads(pickle.dumps(learner.choose(candidates=FILMS, context=[8])))
    learner.update(dict.fromkeys(decision.names, 0), decision)


BAD_OFFERS = [
    (None, "needs candidates="),
    ([], "no candidates"),
    ("Heat", "must be a list of ids"),
    (["Up", "Her", "Up"], "'Up' is offered twice"),
    ([7, "7"], "'7' is offered twice"),
    (["Up", None], "id is missing"),
    ([["Up"]], "a candidate's id is a text"),
    ([object()], "a candidate's id is a text"),
    (["Up", "caf\udce9"], "is not valid Unicode"),
    ([1, 10**5000], "at most 10,000 bits"),
    ([{"id": "Up"}, {"genre": "new"}], "needs an 'id'"),
    (pd.DataFrame([["Up", 1, 2]], columns=["id", "year", "year"]), "repeats a column"),
    ({"id": [1, 2], "genre": ["new"]}, "a value for each of 2 ids"),
    (np.zeros((3, 2)), "have no ids"),
    (pl.DataFrame({"genre": ["new"]}), "needs a column 'id'"),
    ({"a": {"genre": "new"}, "b": {"yaer": 1}}, "candidate 'b': there is no feature 'yaer'"),
    ({"a": ["new", 1], "b": ["crime", "soon"]}, "candidate 'b': feature 'year' has held numbers"),
    ({"a": ["crime", 1], "b": ["crime", np.inf]}, "candidate 'b': feature 'year' is inf"),
    ({"a": [1, 2, 3]}, "candidate 'a': it needs 2 features, and this has 3"),
    (range(1_000_001), "the number of candidates"),
]


@pytest.mark.parametrize(("offer", "message"), BAD_OFFERS, ids=[m for _, m in BAD_OFFERS])
def test_a_bad_offer_is_refused_and_changes_nothing(offer, message):
    learner = trained(of_films(), 5)
    before = state(learner)
    with pytest.raises(rl.InputError, match=message):
        learner.choose(candidates=offer, context=[8])
    with pytest.raises(rl.InputError):
        learner.choose_many(candidates=[FILMS, offer], context=[8])
    assert state(learner) == before


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rl.auto(rl.Candidates()), "use feedback='bandit', not 'full'"),
        (lambda: rl.auto(rl.Candidates(size=2), "bandit"), "use feedback='semi'"),
        (lambda: rl.auto(rl.Candidates(), "bandit", prior=[1]), "for fixed choices"),
        (lambda: rl.Exp3(rl.Candidates()), "only for auto"),
        (lambda: rl.auto(rl.Product(rl.Candidates(), rl.Experts(2))), "only for auto"),
        (lambda: rl.Candidates(categories=["genre"]), "give features too"),
        (lambda: rl.Candidates(size=3, remember=2), "remember"),
        (lambda: rl.auto(2, "bandit").choose(candidates=["a"]), "auto.Candidates"),
        (lambda: of_ids().choose(["a", "b"]), "as candidates="),
        (lambda: of_ids().choose(candidates=FILMS), "was told of none"),
        (lambda: of_ids().choose(candidates=["a"], context=[1]), "needs a learner with features"),
        (lambda: of_films().choose(candidates=FILMS), "needs context="),
        (lambda: of_ids().choose_many(3, candidates=[["a"], ["b"]]), "candidates for 2 decisions"),
        (lambda: of_ids().weights(), "needs candidates="),
        (lambda: of_ids().add("a"), "needs no add"),
        (lambda: of_ids().remove("a"), "needs no remove"),
        (lambda: rl.replay(of_ids(), [[1.0]]), "a table has no candidates"),
    ],
)
def test_a_wrong_call_says_what_to_do(call, message):
    with pytest.raises(rl.InputError, match=message):
        call()


def test_open_offers_cannot_fill_the_memory(monkeypatch):
    monkeypatch.setattr("regretless.shell.candidates.rounds.MOST_OPEN_BYTES", 10_000)
    learner = of_ids()
    learner.choose_many(20, candidates=["a"])
    learner.choose(candidates=range(100))
    with pytest.raises(rl.InputError, match="21 decisions are open, which is the limit"):
        learner.choose(candidates=range(100))
