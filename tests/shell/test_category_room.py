"""A feature of ids cannot use up the room that other features need for their categories."""

import numpy as np
import pytest

import regretless as rl


@pytest.mark.parametrize("of_ids", [["user"], ["visitor", "session", "basket"]])
def test_new_campaigns_are_learnt_after_ids_have_filled_their_room(of_ids, monkeypatch, caplog):
    monkeypatch.setattr("regretless.shell.features._MOST_CATEGORIES", 100)
    names, rng = [*of_ids, "campaign"], np.random.default_rng(0)
    learner = rl.auto(3, "bandit", features=names, gains=True, seed=0)
    for day, campaigns in enumerate(["pqr"] + ["xyz"] * 5):
        best = rng.integers(3, size=300)
        context = {name: [f"{name} {day} {n}" for n in range(300)] for name in of_ids}
        batch = learner.choose_many(context=context | {"campaign": [campaigns[k] for k in best]})
        learner.update_many(clicks := 1.0 * (batch.actions[:, 0] == best), batch)
    assert clicks.mean() > 0.8
    assert learner.to_log(batch, clicks)["campaign"].null_count() == 0
    assert len(learner.features.categories) <= 200
    assert sorted(record.message.split("'")[1] for record in caplog.records) == sorted(of_ids)
