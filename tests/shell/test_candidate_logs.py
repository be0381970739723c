"""Logs of decisions among candidates: writing, learning and evaluating."""

import json

import numpy as np
import polars as pl
import pytest
from films import FILMS, liked, of_films, of_ids, state, trained, visit

import regretless as rl


def logged(learner, rounds, seed=0, **options):
    """The log of one batch, and its queries."""
    rng = np.random.default_rng(seed)
    queries = [visit(rng) for _ in range(rounds)]
    batch = learner.choose_many(**{name: [query[name] for query in queries] for name in queries[0]})
    gains = [[liked(q, id) for id in ids] for q, ids in zip(queries, batch.names, strict=True)]
    return learner.to_log(batch, gains, **options), queries


def test_a_log_has_the_chosen_candidate_and_the_whole_offer():
    learner = of_films(2)
    decision = learner.choose(candidates=FILMS | {"Odd": {"year": 3}}, context={"age": 8})
    log = learner.to_log(decision, dict.fromkeys(decision.names, 1), all_probabilities=True)
    offered = FILMS | {"Odd": {"genre": None, "year": 3}}
    for row, id in zip(log.to_dicts(), decision.names, strict=True):
        assert json.loads(row.pop("candidates")) == offered
        assert json.loads(row.pop("probabilities")) == [0.4] * 5
        usual = {"id": decision.id, "action": id, "probability": 0.4, "gain": 1, "age": 8}
        assert row == usual | offered[id]
    assert "candidates" not in learner.to_log(decision, offers=False)
    assert learner.to_log([]).is_empty()


@pytest.mark.parametrize("size", [1, 2])
@pytest.mark.parametrize("form", ["frame", "csv"])
def test_learning_from_a_log_is_learning_from_its_feedback(size, form, tmp_path):
    live, other = of_films(size), of_films(size)
    log = logged(live, 400)[0]
    live.update_many(
        log["gain"].to_numpy().reshape(-1, size), log["id"].unique(maintain_order=True)
    )
    log = log.sort("year") if size == 1 else log  # a film's year is not the time of its decision
    log.write_csv(tmp_path / "log.csv")
    other.described.restore(live.described.describe())  # so that the genres have the same codes
    for _ in range(2):
        other.learn_from(log if form == "frame" else tmp_path / "log.csv")
    offer = visit(np.random.default_rng(5))
    near = 1e-9 if size == 1 else 0.05  # the rows of one slate are learnt in any order
    assert other.weights(**offer) == pytest.approx(live.weights(**offer), abs=near)
    assert other.remembered.keys.keys() == live.remembered.keys.keys()


def test_features_with_no_names_or_the_same_names_stay_apart_in_a_log():
    for own, context in (2, 2), (["a", "gain"], ["a", "b"]):
        live, other = (rl.auto(rl.Candidates(own), "bandit", features=context) for _ in range(2))
        rows = np.random.default_rng(0).normal(size=(200, 4, 2))
        offers = [dict(zip("xyz", each[1:], strict=True)) for each in rows]
        batch = live.choose_many(candidates=offers, context=rows[:, 0])
        losses = rows[np.arange(200), 1 + batch.actions[:, 0], 0]
        live.update_many(losses, batch)
        other.learn_from(live.to_log(batch, losses))
        assert other.weights(offers[0], [1, 0]) == pytest.approx(live.weights(offers[0], [1, 0]))


def test_a_refused_log_teaches_nothing():
    learner, log = trained(of_films(), 5), logged(of_films(), 300, seed=1)[0]
    before = state(learner)
    for bad, message in (log.drop("year"), "year"), (log.with_columns(age=1e200), "age"):
        with pytest.raises(rl.InputError, match=message):
            learner.learn_from(bad)
    assert state(learner) == before


@pytest.mark.parametrize("method", ["ips", "snips", "dr"])
def test_evaluate_finds_what_a_learner_would_have_gained(method):
    log, queries = logged(of_films(), 1500, seed=2)
    learner = trained(of_films(), 40)
    before = state(learner)
    gains = [[liked(query, id) for id in query["candidates"]] for query in queries]
    truth = np.mean([learner.weights(**q) @ g for q, g in zip(queries, gains, strict=True)])
    estimate = rl.evaluate(log, learner, method)
    assert estimate.lower < truth < estimate.upper and not estimate.warnings
    assert estimate.value == pytest.approx(truth, abs=0.15 if method == "ips" else 0.04)
    assert state(learner) == before


def test_evaluate_takes_simple_policies_and_runs_from_the_command_line(cli, tmp_path):
    log, queries = logged(of_films(), 600)
    assert rl.evaluate(log, "uniform").value == pytest.approx(log["gain"].mean())
    best = [max(query["candidates"], key=lambda id: liked(query, id)) for query in queries]
    assert rl.evaluate(log, best).value > 0.9
    log.write_csv(path := tmp_path / "log.csv")
    (learner := trained(of_films(), 40)).save(tmp_path / "films.json")
    found = cli("evaluate", path, "--state", tmp_path / "films.json", "--json").json
    assert found["value"] == pytest.approx(rl.evaluate(log, learner).value)
    assert rl.evaluate(log, rl.auto(rl.Candidates(), "bandit")).value == pytest.approx(
        log["gain"].mean()
    )
    for given, policy, message in [
        (log, "film 1", "'film 1' is not among the row's candidates"),
        (log, rl.auto(3, "bandit"), "a learner with Candidates"),
        (log, of_films(2), "not for slates"),
        (log.drop("candidates"), learner, "needs a column 'candidates'"),
        (log.with_columns(candidates=pl.lit("[oops")), learner, "row 1.*is not JSON"),
    ]:
        with pytest.raises(rl.InputError, match=message):
            rl.evaluate(given, policy)


def test_ids_that_a_file_would_tidy_come_back_from_it_whole(tmp_path):
    ids, path = ["Up ", "two\nlines", "cafe\u0301", "10\xa0km", "NA", "007"], tmp_path / "log.csv"
    learner, fresh = of_ids(), of_ids()
    learner.to_log(learner.choose_many(candidates=[[id] for id in ids]), [1] * 6).write_csv(path)
    fresh.learn_from(path)
    assert fresh.remembered.ids == ids
    assert rl.evaluate(path, "uniform").value == 1


@pytest.mark.parametrize(("offer", "message"), [(None, "is not JSON"), ('["a","a"]', "repeats")])
def test_a_bad_offer_in_a_log_is_refused(offer, message):
    log = {"action": ["a"] * 2, "probability": [1.0] * 2, "gain": [0, 1]}
    with pytest.raises(rl.InputError, match=f"row 1.*{message}"):
        rl.evaluate(log | {"candidates": [offer, '["a"]']}, "uniform")
