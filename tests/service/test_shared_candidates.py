"""`Shared` with a learner that has `Candidates`."""

import enum
import uuid

import numpy as np
import pytest
from films import FILMS, liked, of_films, of_ids, visit

import regretless as rl

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("address", "size"), [("path", 1), ("url", 2)], indirect=["address"])
def test_one_worker_learns_from_candidates_that_only_another_has_seen(size, address):
    # Workers' draws have no seed. Without `explore`, 1 run in 300 has not found the rule by then.
    rng, alone = np.random.default_rng(0), of_films(size, explore=0.15)
    first, second = (rl.Shared(of_films(size, explore=0.15), address, wait=60) for _ in range(2))
    for _ in range(400):
        decision = first.choose(**(query := visit(rng)))
        gains = {id: liked(query, id) for id in decision.names}
        second.update(gains, decision.id)
    with first, second, rl.Shared(of_films(size, explore=0.15), address, wait=60) as third:
        weights = third.weights(FILMS, {"age": 8})
        assert weights[[1, 3]].sum() > 0.85 * size
        assert (first.weights_given({"age": 8}, FILMS) == weights).all()
        alone.learn_from(log := second.log())
    assert len(log) == 400 * size and log["gain"][-100:].mean() > 0.7
    assert alone.weights(FILMS, {"age": 8}) == pytest.approx(weights, abs=0.01)


def test_a_shared_decision_keeps_its_ids(address):
    first, second = (rl.Shared(of_ids(remember=3), address, wait=60) for _ in range(2))
    with first, second:
        assert first.log().is_empty()
        ids = [7, "seven", uuid.UUID(int=7)]
        assert first.choose(candidates=ids, key="visitor").candidates == ids
        again = second.choose(candidates=["other"], key="visitor")
        assert again.candidates == [7, "seven", str(ids[2])]
        batch = second.choose_many(candidates=[[n, n + 1] for n in range(10)])
        first.update_many([{ids[0]: 1} for ids in batch.names], batch.ids)
        first.expire()
        assert second.log()["gain"].to_list() == [None] + [1] * 10
        with pytest.raises(rl.InputError, match="needs no add"):
            first.add("new")


def test_a_shared_learner_knows_an_enum_of_texts_by_its_value(address):
    page = enum.Enum("Page", {"HOME": "home"}, type=str).HOME
    with rl.Shared(of_ids(), address, wait=60) as site:
        site.update(1, site.choose(candidates=[page]).id)
        assert site.log()["action"].to_list() == ["home"]


@pytest.mark.parametrize("id", [np.int64(3), np.uint64(2**64 - 1), -(2**100), "a\0b"])
def test_a_reload_shows_an_id_that_equals_the_one_offered(address, id):
    with rl.Shared(of_ids(), address, wait=60) as site:
        site.choose(candidates=[id], key="visitor")
        site.choose(candidates=["other"])
        assert site.choose(candidates=[id], key="visitor").name in {id}


def test_text_that_was_cut_within_an_emoji_is_refused(path):
    cut, arms = "nice \ud83d", rl.auto(["a", "b"], "bandit", features=2)
    with rl.Shared(of_films(), path, wait=60, name="films") as films:
        with pytest.raises(rl.InputError, match=r"category 'nice .* not valid Unicode"):
            films.choose(candidates={"Up": {"genre": cut}}, context=[8])
        assert films.open_decisions == []
    with rl.Shared(arms, path, wait=60) as shared:
        for learner in arms, shared:
            for context in {"query": cut}, {cut: 1.0}:
                with pytest.raises(rl.InputError, match="not valid Unicode"):
                    learner.choose(context=context)
            with pytest.raises(rl.InputError, match="not valid Unicode"):
                learner.add(cut)
            assert learner.open_decisions == []
