import pickle

import numpy as np
import pytest
from keep_saved import FOLDER, TIED, go_on, go_on_in_flight, go_on_with_features, next_night
from zoo import COMBINERS, LEARNERS

import regretless as rl
from regretless.files.state import read_state
from regretless.legacy import version2
from regretless.shell import saving

FILES = sorted(FOLDER.glob("*/*.json"))


def has_changed(path):
    """Whether the file holds a default whose proposer has been replaced since."""
    content, version = read_state(path)
    return version == 1 and any(".bold." in name or ".pool." in name for name in content["arrays"])


def closeness(path):
    """The default of `combine` has been replaced, so its weights only go on near the old ones."""
    names = "combiner-auto", "combiner-corrected", "quantile-panel", "combine.", "panel."
    if read_state(path)[1] > 2 or not path.name.startswith(names):
        return 1e-6
    return 0.25  # test_old_ensemble.py is stricter, on files that have learnt more


def samples(path):
    """Whether the file holds the default for partial feedback, whose model has been replaced."""
    content, version = read_state(path)
    if version == 1:
        return any("referee" in name for name in content["arrays"]) or "auto-no-range" in path.stem
    return any(name == "silence 1" for name, _ in content.get("parts", ()))


def each(paths):
    return pytest.mark.parametrize(
        "path", paths, ids=lambda p: p.relative_to(FOLDER).with_suffix("").as_posix()
    )


def test_every_learner_has_a_kept_file():
    assert {path.stem for path in FILES} >= set(LEARNERS | COMBINERS)


OLD_ENSEMBLES = sorted(FOLDER.glob("version-1/combiner-auto*.json"))


@each(
    [
        path
        for path in FILES
        if not (has_changed(path) or samples(path)) and path not in OLD_ENSEMBLES
    ]
)
def test_a_file_of_an_earlier_release_goes_on_as_it_did(path):
    assert go_on(rl.load(path)) == pytest.approx(
        read_state(path)[0]["expected"], abs=closeness(path)
    )


@each([path for path in FILES if has_changed(path)])
def test_a_default_that_has_changed_keeps_its_record_and_its_preferences(path):
    learner, saved = rl.load(path), read_state(path)[0]
    assert (learner.rounds, learner.open_decisions) == (20, [1])
    assert learner.bound is not None or learner.bound_lapse or not learner.limits.declared
    weights = []
    for seed in range(100):
        learner.reseed(seed)
        weights.append(learner.weights())
    assert np.corrcoef(np.mean(weights, axis=0), saved["arrays"]["weights"])[0, 1] > 0.4
    go_on(learner)
    assert (learner.rounds, learner.open_decisions) == (26, [])


@each(OLD_ENSEMBLES)
def test_the_earlier_default_of_combine_keeps_its_record_its_weights_and_a_bound(path):
    combiner, arrays = rl.load(path), read_state(path)[0]["arrays"]
    assert (combiner.rounds, combiner.open_forecasts) == (20, [20])
    assert combiner.bound >= max(arrays["mixer.net.potential.regrets"][1:])
    members = np.reshape(arrays["mixer.board.live"], (-1, 3))[: len(arrays["mixer.board.trust"])]
    before = arrays["mixer.board.trust"] @ (members / members.sum(axis=1, keepdims=True))
    assert combiner.weights() == pytest.approx(before, abs=0.05)
    go_on(combiner)
    assert (combiner.rounds, combiner.open_forecasts) == (26, [])


@each(sorted(FOLDER.glob("*/*.pickle")))
def test_a_pickle_of_an_earlier_release_goes_on_as_it_did(path):
    expected = read_state(path.with_suffix(".json"))[0]["expected"]
    assert go_on(pickle.loads(path.read_bytes())) == pytest.approx(expected, abs=1e-6)


PICKLES = sorted(FOLDER.glob("*/pickles/*.pickle"))
SAMPLERS = [path for path in PICKLES if path.stem in ("auto-trees-semi", "auto-wide-bandit")]


@each([path for path in PICKLES if path not in SAMPLERS])
def test_rare_forms_and_a_users_own_code_go_on_as_they_did(path):
    pickled, expected = pickle.loads(path.read_bytes())
    if path == FOLDER / "version-2" / "pickles" / f"{TIED}.pickle":  # 0.2.0's, before any draw
        expected = [0.582349, 0.3570273, 0.4086046, 0.75, 0.4010348, 0.5009843]
    found = go_on(pickle.loads(pickled), 5 * (path.stem != TIED))
    assert found == pytest.approx(expected, abs=1e-6)


@each(sorted(FOLDER.glob("*/features/*.json")))
def test_a_learner_with_features_keeps_its_regression_and_its_preferences(path):
    learner, (saved, version) = rl.load(path), read_state(path)
    if version == 2:  # its model has been replaced
        assert_has_learnt(learner, saved)
    near = pytest.approx(saved["expected"], abs=0.3 if version == 2 else 1e-4)
    assert go_on_with_features(path.stem, learner) == near


def assert_has_learnt(learner, saved):
    """The arrays in which a model of version 2 held the losses are in its successor."""
    heirs = {
        "independent model 2": ("independent model 3", "levels", "levels.means"),
        "linear model 1": ("linear model 2", "posterior.evidence", "posterior.evidence"),
        "contextual model 1": (
            "contextual model 2",
            "regression.counts",
            "predictor.regression.posterior.counts",
        ),
    }
    parts, found = dict(learner.snapshot()["parts"]), 0
    for name, arrays in saved["parts"]:
        if name in heirs:
            heir, old_array, new_array = heirs[name]
            learnt = version2.named(name, [*map(saving.array_from_json, arrays)])[old_array]
            assert parts[heir][new_array].ravel().tolist() == np.ravel(learnt).tolist()
            found += 1
    assert found


@each([path for path in FILES if samples(path) and not has_changed(path)])
def test_a_sampler_keeps_its_record_and_what_it_had_learnt(path):
    learner, (saved, version) = rl.load(path), read_state(path)
    if version > 1:
        assert_has_learnt(learner, saved)
    assert learner.rounds == 20
    go_on(learner)
    assert (learner.rounds, learner.open_decisions) == (26, [])


@each(SAMPLERS)
def test_a_pickled_sampler_goes_on(path):
    learner = pickle.loads(pickle.loads(path.read_bytes())[0])
    go_on(learner)
    assert (learner.rounds, learner.open_decisions) == (26, [])


@each([path for path in sorted(FOLDER.glob("*/in-flight/*.json")) if samples(path)])
def test_a_sampler_learns_from_all_that_was_open_or_held(path):
    rounds, *weights = read_state(path)[0]["expected"]
    found_rounds, *found = go_on_in_flight(rl.load(path))
    assert found_rounds == rounds and found == pytest.approx(weights, abs=0.3)


@each(sorted(FOLDER.glob("*/trained-samplers/*.json")))
def test_a_sampler_that_had_found_the_best_keeps_to_it(path):
    """Each had a thousand noisy rounds of these means, and has one open and three held."""
    learner, means = rl.load(path), np.array([0.6, 0.5, 0.1, 0.2])
    assert_has_learnt(learner, read_state(path)[0])
    assert learner.expire(outcome=0.2) == 1 and learner.rounds == 1005
    first = learner.choose_many(10).probabilities
    learner.expire()
    table = np.random.default_rng(1).normal(means, 0.3, (300, 4))
    later = rl.replay(learner, table, history=True).record.actions
    assert first[:, :2].mean() < 0.05 and (later >= 2).mean() > 0.85


@each([path for path in sorted(FOLDER.glob("*/in-flight/*.json")) if not samples(path)])
def test_many_open_rounds_go_on_as_they_did(path):
    expected = read_state(path)[0]["expected"]
    assert go_on_in_flight(rl.load(path)) == pytest.approx(expected, abs=closeness(path))


@each(sorted(FOLDER.glob("*/jobs/*.json")))
def test_a_job_of_an_earlier_release_goes_on_as_it_did(path, tmp_path):
    expected = read_state(path)[0]["expected"]
    assert next_night(path.stem, path, tmp_path) == pytest.approx(expected, abs=closeness(path))


def test_pickled_action_sets_of_version_1_still_find_their_best_actions():
    for actions, losses, best in pickle.loads((FOLDER / "version-1/sets.pkl").read_bytes()):
        assert actions.best(losses).tolist() == best


def test_a_pickled_forecast_and_decision_of_version_2_still_open():
    path = FOLDER / "version-2" / "handles" / "forecast-and-decision.pickle"
    forecast, decision = pickle.loads(path.read_bytes())
    assert (forecast, forecast.id, forecast.weights.tolist()) == (2.0, 0, [0.5, 0.5])
    assert forecast.lower == pytest.approx(0.39381330520413993)
    assert (decision.name, decision.probabilities.tolist()) == ("a", [0.5, 0.5])
