"""Decisions with features: what is learnt, and that it does not matter how they are given."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse

import regretless as rl


def linear(rounds=1500, features=4, arms=3, seed=0):
    rng = np.random.default_rng(seed)
    contexts = rng.normal(size=(rounds, features))
    means = contexts[:, :2] @ np.array([[1, -1, 0, 0.5], [0, 0, 1, -1]])[:, :arms]
    return contexts, means + 0.3 * rng.normal(size=means.shape), means


def play(learner, contexts, losses):
    arms = []
    for context, row in zip(contexts, losses, strict=False):
        decision = learner.choose(context=context)
        learner.update(row[decision.action], decision)
        arms.append(decision.action[0])
    return np.array(arms)


def bandit(features, arms=3, **options):
    return rl.auto(arms, "bandit", features=features, seed=1, **options)


def late_regret(learner, contexts, losses, means):
    """Over the second half, as a share of a uniform choice's."""
    arms = rl.replay(learner, losses, context=contexts, history=True).record.actions[:, 0]
    excess = (means - means.min(axis=1, keepdims=True))[len(arms) // 2 :]
    return excess[np.arange(len(excess)), arms[len(arms) // 2 :]].mean() / excess.mean()


@pytest.mark.parametrize("features", [4, 60, 200])
def test_learns_real_losses_among_useless_features(features):
    assert late_regret(bandit(features), *linear(4000, features)) < 0.05


@pytest.mark.parametrize("values", [(0, 1), (7, -2)])
def test_learns_losses_of_two_values(values):
    contexts, _, means = linear()
    losses = np.where(means == means.min(axis=1, keepdims=True), min(values), max(values))
    assert late_regret(bandit(4), contexts, losses, losses) < 0.08


def test_units_and_origins_do_not_matter():
    contexts, losses, _ = linear(600)
    moved = contexts * [1e-9, 1e7, 3, 1] + [0, 1e9, -5, 1e6]
    usual = play(bandit(4), contexts, losses)
    assert (usual == play(bandit(4), moved, 1e6 * losses + 1e7)).mean() > 0.99


def test_wild_and_missing_numbers_do_little_harm():
    contexts, losses, means = linear(3000)
    contexts[40, 0], losses[[2, 90]] = 1e30, 1e12
    contexts[::2, 3] = np.nan
    assert late_regret(bandit(4), contexts, losses, means) < 0.05


def test_being_missing_is_a_feature():
    rng = np.random.default_rng(0)
    absent = rng.random(800) < 0.5
    losses = np.column_stack([absent, ~absent]) * 1.0
    contexts = np.where(absent, np.nan, rng.normal(size=800))[:, None]
    assert late_regret(bandit(1, 2), contexts, losses, losses) < 0.05


@pytest.mark.parametrize("seed", [0, 1, 10])
def test_follows_a_change(seed):
    contexts, losses, means = linear(6000, seed=seed)
    losses[2000:], means[2000:] = -losses[2000:], -means[2000:]
    assert late_regret(bandit(4), contexts, losses, means) < 0.05


def test_features_of_noise_cost_little():
    rng, means = np.random.default_rng(0), np.tile([0.0, 0.3, 0.6], (4000, 1))
    losses = means + rng.normal(size=means.shape)
    assert late_regret(bandit(20), rng.normal(size=(4000, 20)), losses, means) < 0.15


def test_new_categories_are_learnt_while_decisions_are_open():
    rng, learner = np.random.default_rng(0), bandit(["shop"])
    first = learner.choose(context={"shop": "s0"})
    shops = np.concatenate([rng.integers(5, size=500), rng.integers(70, size=3000)])
    losses = 1.0 - np.eye(3)[shops % 3]
    arms = play(learner, [{"shop": f"s{shop}"} for shop in shops], losses)
    assert (arms == shops % 3)[-500:].mean() > 0.9  # with the first five alone, 0.4
    learner.update(0.0, first)
    assert learner.rounds == 3501 and learner.to_log(first)["shop"].to_list() == ["s0"]


def test_sparse_words():
    rng = np.random.default_rng(0)
    topics = rng.integers(3, size=3000)
    words = np.column_stack(
        [topics * 10 + rng.integers(10, size=3000)]
        + [rng.integers(30, 1000, size=3000) for _ in range(8)]
    )
    arms = play(
        bandit(1000), [dict.fromkeys(row, 1.0) for row in words.tolist()], 1 - np.eye(3)[topics]
    )
    assert (arms == topics)[-500:].mean() > 0.93


def test_every_form_of_context_gives_the_same_decisions():
    contexts, losses, _ = linear(150)
    contexts[::7, 2] = np.nan
    names = list("abcd")
    frame = pd.DataFrame(contexts, columns=names)
    shuffled = frame[list("dbca")].assign(other=1.0)
    forms = [
        contexts.tolist(),
        np.asfortranarray(contexts),
        [row for _, row in shuffled.iterrows()],
        shuffled.to_dict("records"),
        [{k: v for k, v in row.items() if v == v} for row in frame.to_dict("records")],
        list(frame.itertuples()),
        pl.DataFrame(contexts, schema=names).iter_rows(named=True),
        scipy.sparse.csr_matrix(contexts),
    ]
    expected = play(bandit(4), contexts, losses)
    for form in forms:
        assert (play(bandit(names), form, losses) == expected).all()
    assert (play(bandit(4), frame.to_dict("records"), losses) == expected).all()


def mixed(rounds=200):
    contexts, losses, _ = linear(rounds)
    kinds = [None if x > 1 else f"k{int(9 * x)}" for x in contexts[:, 1]]
    return pl.DataFrame(
        {"size": contexts[:, 0], "kind": kinds, "hour": np.arange(rounds) % 24}
    ), losses


def of_mixed(**options):
    return bandit(["size", "kind", "hour"], categories=["hour"], **options)


def test_replay_is_the_live_loop():
    frame, losses = mixed()
    expected = play(of_mixed(), frame.iter_rows(named=True), losses)
    table = frame.hstack(pl.DataFrame(losses, schema=list("xyz")))
    for run in (
        rl.replay(of_mixed(), losses, context=frame, history=True),
        rl.replay(of_mixed(), table, history=True),
    ):
        assert (run.record.actions[:, 0] == expected).all()
    assert "depends on 'size', 'kind', 'hour'" in repr(run)


def test_a_batch_is_its_single_calls():
    frame, losses = mixed()
    learner = of_mixed()
    play(learner, frame[:100].iter_rows(named=True), losses)
    twin = copy.deepcopy(learner)
    frame = frame[:112]  # more single decisions without an answer would look like a dead arm
    singles = [twin.choose(context=row).probabilities for row in frame[100:].iter_rows(named=True)]
    # The guard explores a little less with each decision that it counts.
    assert learner.weights_given(frame[100:]) == pytest.approx(np.array(singles), abs=0.005)
    rest = frame[100:]
    for form in (
        rest,
        pd.DataFrame(rest.to_dicts()),
        rest.to_dicts(),
        rest.rows(),
        rest.to_dict(as_series=False),
    ):
        assert np.array_equal(
            copy.deepcopy(learner).choose_many(context=form).probabilities, singles
        )
    alike = learner.choose_many(5, context=frame.row(100, named=True))
    assert alike.probabilities == pytest.approx(np.array([singles[0]] * 5), abs=0.005)


def test_stated_probabilities_are_those_drawn():
    contexts, losses, _ = linear(60)
    learner = bandit(4, explore=0.2, loss_range=(-9, 9))
    play(learner, contexts, losses)
    batch = learner.choose_many(20_000, context=contexts[0], available=[0, 2])
    shares = np.bincount(batch.actions[:, 0], minlength=3) / 20_000
    assert shares[1] == 0 and shares == pytest.approx(batch.probabilities.mean(axis=0), abs=0.01)
    assert "says nothing of the best use of the features" in learner.bound_basis


def test_late_feedback_keeps_its_own_context():
    contexts, losses, means = linear(2000)
    learner, rng = bandit(4), np.random.default_rng(0)
    for rows in np.split(np.arange(2000), 20):
        decisions = [learner.choose(context=contexts[n]) for n in rows]
        for n in rng.permutation(100):
            learner.update(losses[rows[n], decisions[n].action], decisions[n].id)
    assert (learner.weights_given(contexts).argmax(axis=1) == means.argmin(axis=1)).mean() > 0.93


def test_resumes_exactly_with_open_decisions(tmp_path):
    frame, losses = mixed()
    rows, learner = frame.to_dicts(), of_mixed()
    play(learner, rows[:80], losses)
    waiting = learner.choose(context={"kind": "new"}).id
    learner.save(tmp_path / "state.json")
    twins = [rl.load(tmp_path / "state.json"), pickle.loads(pickle.dumps(learner)), learner]
    for twin in twins:
        play(twin, rows[80:], losses[80:])
        twin.update(0.5, waiting)
    first, *others = (twin.weights_given(frame) for twin in twins)
    assert all(np.array_equal(first, other) for other in others)


def test_a_large_state_is_packed_and_resumes_exactly(tmp_path):
    (contexts, losses, _), learner = linear(100, 60), bandit(60)
    play(learner, contexts, losses)
    learner.save(path := tmp_path / "state.json")
    assert np.array_equal(rl.load(path).weights_given(contexts), learner.weights_given(contexts))
    assert path.stat().st_size < 32 * 3 * 61**2


def test_a_category_is_one_however_its_table_spells_it():
    learner = bandit(["member"], categories=["member"])
    for column in (
        [True],
        pl.Series([True]),
        ["TRUE"],
        [17],
        [17.0],
        ["17.0"],
        ["017"],
        ["tv", "TV"],
    ):
        learner.choose_many(context={"member": column})
    assert [text for _, text in learner.features.categories] == ["True", "17", "017", "TV"]


def test_a_word_may_be_a_number():
    learner = bandit(10)
    words = {"rain": 1.0, "0": 2.0, "2024": 3.0}
    assert (
        learner.to_log(learner.choose(context=words))
        .drop("id", "action", "probability")
        .row(0, named=True)
        == words
    )
    with pytest.raises(rl.InputError, match="no feature '10'"):
        bandit(10).choose(context={10: 1.0})
    with pytest.raises(rl.InputError, match="indices from 0 to 9, not '10'"):
        bandit(10, categories=[10])


def test_weights_given_changes_nothing_even_with_no_room_for_a_new_category():
    rng, learner = np.random.default_rng(0), bandit(["shop"])
    shops = np.arange(400) % 16
    play(learner, [{"shop": f"s{n}"} for n in shops], np.eye(3)[shops % 3] + rng.random((400, 3)))
    first, second = (learner.choose(context={"shop": "s0"}) for _ in range(2))
    learner.update(9.0, second)
    learner.update(9.0, first)
    before, weights = pickle.dumps(learner.snapshot()), learner.weights_given({"shop": "new"})
    assert pickle.dumps(learner.snapshot()) == before and learner.settings["room"] == 16
    assert np.array_equal(weights, learner.choose(context={"shop": "new"}).probabilities)


def test_a_batch_may_be_empty():
    for nothing in [], np.empty((0, 3)), mixed()[0][:0]:
        assert len(of_mixed().choose_many(context=nothing)) == 0


def test_an_arm_can_join():
    contexts, losses, means = linear(3000, arms=4)
    learner = bandit(4)
    play(learner, contexts[:500], losses)
    learner.add()
    assert (play(learner, contexts, losses) == means.argmin(axis=1))[-500:].mean() > 0.9


@pytest.mark.parametrize("feedback", ["semi", "bandit"])
def test_each_edge_has_its_own_model(feedback):
    rng = np.random.default_rng(0)
    edges, rush = [("s", "a"), ("a", "t"), ("s", "b"), ("b", "t")], rng.random(600) < 0.5
    minutes = np.array([5.0, 5, 8, 8]) + rng.random((600, 4))
    minutes[rush, 0] += 20
    learner = rl.auto(rl.Paths(edges, "s", "t"), feedback, features=["rush"], seed=0)
    assert rl.replay(learner, minutes, context=rush[:, None]).regret < -2.3 * 600


@pytest.mark.parametrize(
    ("context", "message"),
    [
        (None, "needs context="),
        ([1.0], "needs 3 features"),
        ({"kind": "new", "sise": 1.0}, "no feature 'sise'"),
        ({"kind": "new", "size": np.inf}, "'size' is inf"),
        ({"kind": "new", "size": "large"}, "has held numbers"),
        ({"size": {1}}, "must be a number, text or None"),
    ],
)
def test_a_bad_context_changes_nothing(context, message):
    learner = of_mixed()
    learner.choose(context=[1.0, "old", 3])
    before = pickle.dumps(learner.snapshot())
    with pytest.raises(rl.InputError, match=message):
        learner.choose(context=context)
    with pytest.raises(rl.InputError, match=f"row 2: .*{message}"):
        learner.choose_many(context=[{"kind": "newer"}, context])
    assert pickle.dumps(learner.snapshot()) == before


def test_features_are_asked_for_where_they_are_used():
    with pytest.raises(rl.InputError, match="needs a learner with features"):
        rl.auto(3, "bandit").choose(context=[1.0])
    with pytest.raises(rl.InputError, match='not "full"'):
        rl.auto(3, features=2)
