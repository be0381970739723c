"""Copies of a learner with no seed draw apart. Those of a seeded one draw alike."""

import copy
import os
import pickle

import pytest

import regretless as rl


def draws(learner):
    batch = learner.choose_many(60)
    return batch.actions.ravel().tolist(), batch.ids.tolist()


def loaded(learner, folder):
    learner.save(folder / "state.json")
    return draws(rl.load(folder / "state.json"))


def forked(learner, folder):
    if not hasattr(os, "fork"):
        pytest.skip("this system cannot fork")
    if not (child := os.fork()):
        try:
            (folder / "draws").write_bytes(pickle.dumps(draws(learner)))
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    return pickle.loads((folder / "draws").read_bytes())


def copied(learner, folder):
    return draws(copy.deepcopy(learner))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("twin", [loaded, forked, copied])
@pytest.mark.parametrize(
    ("seed", "reseeded", "alike"),
    [(None, (), False), (0, (), True), (None, (5,), True), (0, (None,), False)],
)
def test_only_a_seed_makes_copies_draw_alike(twin, seed, reseeded, alike, tmp_path):
    learner = rl.auto(3, "bandit", seed=seed)
    learner.expire(learner.choose_many(1).ids[0])
    for new in reseeded:
        learner.reseed(new)
    actions, ids = zip(
        twin(learner, tmp_path), twin(learner, tmp_path), draws(learner), strict=True
    )
    assert len({*map(tuple, actions)}) == (1 if alike else 3)
    assert len({id for each in ids for id in each}) == 180
