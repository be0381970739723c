import errno
import json
import multiprocessing
import os
from concurrent import futures

import numpy as np
import pytest
from killed_writer import rounds_after_kills

import regretless as rl
from regretless.files.state import packed, read_state, write_state


@pytest.fixture
def saved(tmp_path):
    learner = rl.Hedge(["a", "b", "c"], 100, seed=0)
    learner.update([0.1, 0.5, 0.9])
    learner.choose()
    learner.save(tmp_path / "state.json")
    return tmp_path / "state.json"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: "", "cut short"),
        (lambda text: "[" * 10**5, "cut short"),
        (lambda text: text.replace("0.4", "0.5"), "edited"),
        (lambda text: '{"weights": [1, 2]}', "not a saved"),
        (lambda text: text.replace('"version":3', '"version":4'), "newer"),
    ],
)
def test_a_bad_file_is_named(saved, damage, message):
    saved.write_text(damage(saved.read_text()))
    with pytest.raises(ValueError, match=rf"state\.json.*{message}"):
        rl.load(saved)


def test_a_pickle_of_a_later_release_is_refused():
    rebuilt, (*arguments, version) = rl.Hedge(3).__reduce__()
    with pytest.raises(ValueError, match="newer regretless"):
        rebuilt(*arguments, version + 1)


def test_reformatting_is_not_an_edit(saved):
    saved.write_text(json.dumps(json.loads(saved.read_text()), indent=2))
    assert len(rl.load(saved).open_decisions) == 1


@pytest.mark.parametrize(
    "edit",
    [
        lambda state: state.update({"class": "replay"}),
        lambda state: state["parts"][1][1]["rule.gaps"].pop(),
        lambda state: state["parts"][1][1].pop("rule.gaps"),
        lambda state: state["parts"][0][1].update({"rounds": [-5]}),
        lambda state: state["parts"].pop(),
        lambda state: state["record"]["open"][0].update({"action": [3]}),
        lambda state: state["record"]["open"][0].update({"action": [0, 1]}),
    ],
)
def test_a_true_checksum_does_not_excuse_a_wrong_shape_or_index(saved, edit):
    edit(state := read_state(saved)[0])
    write_state(saved, state)
    with pytest.raises(ValueError, match=r"state\.json does not hold a usable state"):
        rl.load(saved)


@pytest.mark.parametrize("features", [None, ["size", "kind"]])
def test_many_open_decisions_are_packed_and_lose_nothing(tmp_path, features):
    learner = rl.auto(3, "bandit", loss_range=(0, 1), features=features, seed=0)
    ids = learner.choose_many(500, [0, 2], context=features and {"kind": "a"}).ids
    learner.choose_many(500, context=features and {"size": 2.0})
    learner.expire(ids[7])
    learner.save(path := tmp_path / "state.json")
    twin = rl.load(path)
    assert len(json.dumps(read_state(path)[0]["record"])) < 15_000  # the model's size is left out
    assert twin.open_decisions == learner.open_decisions
    assert twin.engine.open_rounds.records == learner.engine.open_rounds.records
    log = twin.to_log(twin.open_decisions)
    twin.add()
    assert twin.to_log(twin.open_decisions).equals(log)
    assert twin.expire(outcome=0.5) == twin.rounds == 999
    state = read_state(path)[0]
    state["record"]["open_columns"]["action"] = packed(np.full(999, 3).tobytes())
    write_state(path, state)
    with pytest.raises(ValueError, match="action does not fit"):
        rl.load(path)


def test_a_full_disk_leaves_the_old_state(saved, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before, learner = saved.read_bytes(), rl.load(saved)
    learner.update([0, 0, 1])
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ValueError, match="No space left"):
        learner.save(saved)
    assert (saved.read_bytes(), list(saved.parent.iterdir())) == (before, [saved])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.slow
def test_a_writer_killed_200_times_leaves_a_whole_state(tmp_path):
    # A fresh process forks far faster than one that holds all the compiled code of the tests.
    with futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert len(pool.submit(rounds_after_kills, tmp_path / "state.json", 200).result()) > 1


def test_code_of_a_users_own_is_refused_before_writing(saved):
    class Even:
        def weights(self):
            return [0.5, 0.5]

        def update(self, losses):
            pass

    before = saved.read_bytes()
    with pytest.raises(ValueError, match="pickle can"):
        rl.Guard(Even(), 10).save(saved)
    assert saved.read_bytes() == before
