"""After `prepare()`, no call needs machine code that the process has not yet loaded."""

import contextlib
import copy
import pickle
import re
from pathlib import Path

import films
import numpy as np
import pytest
from zoo import COMBINERS, EDGES, LEARNERS

import regretless as rl
from regretless.base import jit

pytestmark = pytest.mark.slow

MORE_LEARNERS = {
    "two experts": lambda: rl.auto(2, horizon=500, loss_range=(0, 1), seed=0),
    "arms with no range": lambda: rl.auto(["a", "b"], "bandit", gains=True, seed=0),
    "features": lambda: rl.auto(3, "bandit", features=["age", "device"], seed=0),
    "trips": lambda: rl.auto(rl.Paths(EDGES), "semi", seed=0),
}
KINDS = "hedge auto-no-range guard-mlpoly exp3 auto-arms ftpl-listed-semi auto-subsets-semi"


@pytest.fixture
def compiled(monkeypatch):
    """Each piece of code that is asked for, once, whether or not an earlier test has loaded it."""
    asked, find = {}, jit._machine_code

    def watched(function, layouts, brief):
        asked[function, layouts, brief] = function.__qualname__
        return find(function, layouts, brief)

    monkeypatch.setattr(jit, "_machine_code", watched)
    return asked


def prepared(subject, compiled):
    before = pickle.dumps(subject.snapshot())
    subject.prepare()
    assert pickle.dumps(subject.snapshot()) == before
    return len(compiled)


def use_in_every_way(learner, path):
    rng, refused = np.random.default_rng(0), lambda: contextlib.suppress(rl.InputError)
    trip = {"source": "s", "target": "t"} if learner.actions.trips else {}

    def query():
        context = {"age": rng.random(), "device": f"d{rng.integers(100)}"}
        return trip | ({"context": context} if learner.features else {})

    def losses(size):
        counts = {"full": learner.actions.dimension, "semi": size, "bandit": 1}
        return rng.random(counts[learner.feedback])

    decisions = [learner.choose(**query()) for _ in range(60)]
    for decision in decisions[19::-1]:
        learner.update(losses(len(decision.action)), decision)
        learner.guarantee  # noqa: B018
    with pytest.raises(rl.InputError):
        learner.update_many([np.nan * losses(len(decisions[-1].action))], decisions[-1:])
    learner.expire(keep=2)
    learner.expire(outcome=0.5)
    batch = learner.choose_many(3, **query())
    answers = [losses(len(names)) for names in batch.names]
    learner.update_many(answers, batch)
    with refused():
        learner.learn_from(learner.to_log(batch, answers))
    with refused():
        learner.weights_given(np.zeros((2, 2)) * np.nan)
    with refused():
        decision = learner.choose(range(1, learner.actions.dimension), **query())
        learner.update(losses(len(decision.probabilities[decision.action])), decision)
    with refused():
        learner.remove(0)
        learner.weights()
        learner.add(0)
    learner.save(path)
    copy.deepcopy(rl.load(path)).choose(**query())


@pytest.mark.parametrize("kind", [*KINDS.split(), *MORE_LEARNERS])
def test_a_prepared_learner_compiles_nothing(kind, compiled, tmp_path):
    learner = (LEARNERS | MORE_LEARNERS)[kind]()
    known = prepared(learner, compiled)
    for newcomer in "xyz":
        use_in_every_way(learner, tmp_path / "state.json")
        try:
            learner.add(learner.names and newcomer)
        except rl.InputError:
            break
    assert not [*compiled.values()][known:]


@pytest.mark.parametrize("kind", ["auto", "corrected", "mlpoly", "levels"])
def test_a_prepared_combiner_compiles_nothing(kind, compiled, tmp_path):
    levels = [0.1, 0.9] if kind == "levels" else None
    combiner = rl.Combiner(3, levels=levels) if levels else COMBINERS[f"combiner-{kind}"]()
    known, rng = prepared(combiner, compiled), np.random.default_rng(0)
    for _ in range(2):
        for labels in [{}, *({"series": n, "horizon": n % 5} for n in range(20))]:
            rows = np.sort(rng.random((combiner.experts, 2)))
            for _ in range(2):
                if levels:
                    combiner.predict_quantiles(rows, **labels)
                else:
                    combiner.predict(rows[:, 0], **labels)
            with pytest.raises(rl.InputError):
                combiner.update(np.nan)
            combiner.update(rng.random())
            combiner.guarantee, combiner.weights(), combiner.expire()
        combiner.save(tmp_path / "state.json")
        rl.load(tmp_path / "state.json").weights()
        combiner.add(combiner.names and f"new {combiner.experts}")
    assert not [*compiled.values()][known:]


def test_a_prepared_learner_with_candidates_compiles_nothing(compiled, tmp_path):
    known = prepared(learner := films.of_films(2), compiled)
    films.trained(learner)
    many = {n: {"genre": f"genre {n}", "year": n} for n in range(100)}
    batch = learner.choose_many(candidates=many, context=np.ones((40, 1)))
    learner.update([0, 1], batch.ids[5])
    learner.update_many(np.ones((20, 2)), batch.ids[20:])
    learner.weights(many), learner.expire(keep=3), learner.expire(outcome=0), learner.bound
    learner.learn_from(learner.to_log(batch, np.ones((40, 2))))
    learner.save(tmp_path / "state.json")
    films.trained(rl.load(tmp_path / "state.json"), 1)
    assert not [*compiled.values()][known:]


def test_the_recipe_for_an_image_compiles_all_that_a_shared_learner_needs(compiled, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "live-details.md").read_text("utf-8")
    for line in re.findall(r'python -c "(.*?)"', page):
        exec(line.replace("/tmp", tmp_path.as_posix()))
    known, learner = len(compiled), rl.auto(["a", "b", "c", "d"], "bandit", gains=True)
    with rl.Shared(learner, tmp_path / "pages.db", wait=60, outcome=0) as pages:
        for newcomer in "xy":
            decisions = [pages.choose(key=f"{newcomer} {n}") for n in range(3)]
            pages.update(1, decisions[1])
            pages.update_many([1] * 50, pages.choose_many(50, available=["a", "b"]))
            pages.expire(outcome=0), pages.weights(), pages.log(), pages.prune(0)
            pages.add(newcomer), pages.remove(newcomer)
    assert not [*compiled.values()][known:]


def test_preparing_does_not_teach_your_own_learner():
    class Counting:
        updates = 0

        def weights(self):
            return [0.5, 0.5]

        def update(self, losses):
            self.updates += 1

    rl.Guard(own := Counting(), horizon=10).prepare()
    assert own.updates == 0
