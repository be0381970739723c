"""What holds for every learner, including each known way in which such tools go wrong."""

import copy
import inspect
import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from zoo import BANDITS, EXPERTS, LEARNERS, losses_for

import regretless as rl
from regretless.runs.checking import play_round

each = pytest.mark.parametrize("name", LEARNERS)


def describe_state(learner):
    return json.dumps(learner.snapshot(), default=np.ndarray.tolist)


def same_state(left, right):
    return describe_state(left) == describe_state(right)


def feedback_for(learner, decision, losses):
    seen = losses[decision.action]
    return {"full": losses, "semi": seen, "bandit": seen.sum()}[learner.feedback]


def test_the_zoo_has_every_exported_learner():
    exported = {getattr(rl, name) for name in rl.__all__}
    classes = {cls for cls in exported if inspect.isclass(cls) and issubclass(cls, rl.Learner)}
    classes -= {rl.Contextual, rl.CandidateAuto}  # they need queries, and have tests of their own
    assert classes <= {cls for make in LEARNERS.values() for cls in type(make()).__mro__}


@each
def test_check_learner(name):
    rl.check_learner(LEARNERS[name](), seeds=5)


@pytest.mark.parametrize("name", [name for name in LEARNERS if name != "auto-no-range"])
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 1.5, -0.2, 1e200])
def test_a_bad_cell_is_named_and_leaves_no_trace(name, bad):
    learner = LEARNERS[name]()
    table = losses_for(learner, 10)
    frame = pd.DataFrame(table.copy(), columns=list("abcdefghijklm")[: table.shape[1]])
    frame.loc[2, "b"] = bad
    message = "row 3, column 'b'" + (r".*\[0, 1\]" if np.isfinite(bad) else "")
    with pytest.raises(rl.InputError, match=message):
        rl.replay(learner, frame)
    assert same_state(learner, LEARNERS[name]())


@each
def test_a_bad_update_leaves_no_trace(name):
    learner = LEARNERS[name]()
    losses = losses_for(learner, 1)[0]
    decision = learner.choose()
    good, before = np.atleast_1d(feedback_for(learner, decision, losses)), copy.deepcopy(learner)
    shapes = [np.append(good, 0.5), good[:-1], good[None, None], good + 1j, good.astype(str)]
    for bad in [
        good + (50 if learner.limits.declared else 1e200),
        good * np.nan,
        *shapes,
        None,
        "0.5",
        [[0.5], []],
        object(),
    ]:
        with pytest.raises(rl.InputError):
            learner.update(bad, decision)
    for wrong in [0, 2, -1, "1", 1.0, True]:
        with pytest.raises(rl.InputError, match="decision"):
            learner.update(good, wrong)
    assert same_state(learner, before)
    learner.update(good[::-1].copy()[::-1], decision.id)
    before.update(good.tolist(), decision)
    assert same_state(learner, before)
    with pytest.raises(rl.InputError, match=f"decision {decision.id} already had its feedback"):
        learner.update(good, decision)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rl.Hedge(3, rate=-0.5), r"rate must be a number in \(0, inf\)"),
        (lambda: rl.LinExp(3, rate=np.nan), "rate must be"),
        (lambda: rl.Exp3(3, exploration=1.2), "exploration must be"),
        (lambda: rl.Minimax(3, 9, rate=1), "takes only .*rate"),
        (lambda: rl.Exp3(0), "arms.* from 1"),
        (lambda: rl.Subsets(5, 6), "size must be .* from 1 to 5"),
        (lambda: rl.Minimax(3, 10, loss_range=(3, 2)), "loss_range must be"),
        (lambda: rl.Minimax(3, 10**9 + 1), "horizon must be .* to 1,000,000,000"),
        (lambda: rl.Minimax(3, stop_probability=1), "stop_probability must be"),
        (lambda: rl.auto(3, feedback="semibandit"), "feedback must be one of"),
        (lambda: rl.auto(3, seed=-1), "seed must be"),
        (lambda: rl.auto(["a", "a"]), "more than once"),
        (lambda: rl.Hedge(rl.Subsets(4, 2)), "use auto, LinExp"),
    ],
)
def test_bad_parameters_are_refused(make, message):
    with pytest.raises(rl.InputError, match=message):
        make()


@each
def test_no_decision_depends_on_a_later_row(name):
    table = losses_for(LEARNERS[name](), 21)
    changed = table[:20].copy()
    changed[11] = 1 - changed[11]
    first, *others = (
        rl.replay(LEARNERS[name](), t, history=True) for t in (table[:20], changed, table)
    )
    for other in others:
        assert (other.history[:12] == first.history[:12]).all()
        assert (other.record.actions[:12] == first.record.actions[:12]).all()


@each
def test_feedback_in_any_order(name):
    learner, rng = LEARNERS[name](), np.random.default_rng(0)
    table, waiting = losses_for(learner, 100), []
    for losses in table:
        waiting.append(learner.choose())
        while waiting and rng.random() < 0.5:
            decision = waiting.pop(rng.integers(len(waiting)))
            learner.update(feedback_for(learner, decision, losses), decision.id)
    assert learner.open_decisions == [decision.id for decision in waiting]
    assert learner.rounds == 100 - len(waiting)
    assert ((learner.weights() >= 0) & (learner.weights() <= 1)).all()
    guarded = name.startswith(("auto", "guard")) and learner.feedback == "full"
    assert (learner.bound is not None) == (guarded or name == "auto-arms")


@each
def test_past_the_horizon_it_refuses_or_keeps_a_guarantee(name):
    learner = LEARNERS[name](horizon=30)
    table = losses_for(learner, 60)
    rl.replay(learner, table[:30])
    if learner.horizon is None:
        for losses in table[30:]:
            play_round(learner, losses)
        assert learner.bound is not None
    else:
        for go_on in (
            learner.choose,
            lambda: learner.update(table[0]),
            lambda: rl.replay(learner, table),
        ):
            with pytest.raises(rl.InputError, match=r"30 rounds.*use auto"):
                go_on()


@each
def test_draws_follow_the_seed_alone(name):
    def draws(seed, meddle=False):
        learner, other, drawn = LEARNERS[name](seed=seed), LEARNERS[name](seed=seed), []
        for losses in losses_for(learner, 40):
            if meddle:
                learner.weights(), other.choose(), np.random.seed(1)
            decision = learner.choose()
            learner.update(feedback_for(learner, decision, losses * 0.1), decision)
            drawn += [learner.choose().action.tolist()]
        return drawn

    assert draws(0) == draws(0, meddle=True)
    if "leader" not in name and not (name.startswith("auto") and name in EXPERTS):
        assert draws(0) != draws(1)


@pytest.mark.parametrize("name", [name for name in EXPERTS if not name.startswith("comb")])
@pytest.mark.parametrize("scale", [0, 1])
def test_ties_stay_tied(name, scale):
    learner = EXPERTS[name]()
    experts = learner.actions.dimension
    table = losses_for(learner, 50)[:, :1].repeat(experts, axis=1) * scale
    assert rl.replay(learner, table, history=True).history == pytest.approx(1 / experts, abs=1e-9)


@pytest.mark.parametrize("name", BANDITS)
def test_the_first_draw_is_uniform_over_seeds(name):
    firsts = [BANDITS[name](seed=seed).choose().action[0] for seed in range(500)]
    assert np.bincount(firsts) / 500 == pytest.approx(
        1 / BANDITS[name]().actions.dimension, abs=0.06
    )


@pytest.mark.parametrize(
    "name",
    [
        "Hedge",
        "AdaHedge",
        "Minimax",
        "MLPoly",
        "BOA",
        "MLProd",
        "FixedShare",
        "auto",
        "Exp3",
        "TsallisINF",
    ],
)
def test_a_million_lopsided_rounds(name):
    learner = getattr(rl, name)(2, horizon=10**6 + 1, loss_range=(0, 1), seed=0)
    weights = rl.replay(learner, np.broadcast_to([0.0, 1.0], (10**6, 2))).weights
    assert weights.sum() == pytest.approx(1, abs=1e-12)
    assert weights[0] > 0.9 and weights[1] >= 0


def test_large_totals():
    learner = rl.Hedge(2, rate=1)
    learner.update([1_000_000, 1_000_001])
    assert learner.weights() == pytest.approx([0.7310586, 0.2689414], abs=1e-7)


@pytest.mark.parametrize(
    "name", ["Hedge", "AdaHedge", "Minimax", "FollowTheLeader", "auto", "Exp3"]
)
def test_one_expert(name):
    run = rl.replay(getattr(rl, name)(1, horizon=5, loss_range=(0, 9)), [[3], [7], [5]])
    assert (run.weights.tolist(), run.regret) == ([1], 0)


@pytest.mark.parametrize("feedback", ["full", "semi", "bandit"])
@pytest.mark.parametrize("actions", [rl.Experts(5), rl.Subsets(5, 2)], ids=["experts", "subsets"])
def test_units_do_not_change_the_default(actions, feedback):
    table = losses_for(rl.auto(5), 60)
    runs = [rl.replay(rl.auto(actions, feedback, seed=0), table * c) for c in (1, 1000, 0.001)]
    assert runs[1].weights == pytest.approx(runs[0].weights, abs=1e-6)
    assert runs[2].weights == pytest.approx(runs[0].weights, abs=1e-6)


@each
def test_copies_go_on_alike_and_apart(name):
    learner = LEARNERS[name]()
    table = losses_for(learner, 40)
    rl.replay(learner, table[:20])
    twins = [copy.deepcopy(learner), pickle.loads(pickle.dumps(learner))]
    expected = rl.replay(learner, table[20:]).loss
    for twin in twins:
        assert rl.replay(twin, table[20:]).loss == expected
        assert same_state(twin, learner)


@each
def test_the_saved_file_does_not_grow(name, tmp_path):
    def count(node):
        items = (
            node.values() if isinstance(node, dict) else node if isinstance(node, list) else None
        )
        return 1 if items is None else sum(map(count, items))

    learner, sizes = LEARNERS[name](), []
    for rounds in (10, 100):
        rl.replay(learner, losses_for(learner, rounds))
        learner.save(tmp_path / "state.json")
        sizes.append(count(json.loads((tmp_path / "state.json").read_text())))
    assert sizes[0] == sizes[1]


RESUME = """
import pathlib, sys, numpy as np, regretless as rl
for path in pathlib.Path(sys.argv[1]).glob("*.json"):
    learner, rest = rl.load(path), np.load(path.with_suffix(".npz"))
    learner.update(rest["late"], *learner.open_decisions)
    rl.replay(learner, rest["table"])
    learner.save(path)
"""


@pytest.mark.slow
def test_a_run_split_anywhere_resumes_in_a_new_process_bit_for_bit(tmp_path):
    rng, unbroken = np.random.default_rng(7), {}
    for name, make in LEARNERS.items():
        for split in [0, 40, *rng.integers(1, 100, 3)]:
            learner, path = make(seed=7), tmp_path / f"{name}-{split}.json"
            table = losses_for(learner, 100, seed=split)
            rl.replay(learner, table[:split])
            late = feedback_for(learner, decision := learner.choose(), table[split])
            learner.save(path)
            np.savez(path.with_suffix(".npz"), late=late, table=table[split + 1 :])
            learner.update(late, decision)
            rl.replay(learner, table[split + 1 :])
            unbroken[path] = learner
    subprocess.run([sys.executable, "-c", RESUME, tmp_path], check=True)
    assert [
        path.stem for path, kept in unbroken.items() if not same_state(rl.load(path), kept)
    ] == []
