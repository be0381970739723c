"""Save a file for each learner that has none yet. Never rewrite one: it stands for users' files."""

import contextlib
import io
import itertools
import json
import pickle
import shutil
import tempfile
from pathlib import Path

import films
import numpy as np
from databases import KEPT_SHARED, go_on_shared, start_shared
from own_code import Counting, Greedy, entropy_hessian
from zoo import COMBINERS, LEARNERS, losses_for, on, trees

import regretless as rl
from regretless.cli.main import main
from regretless.files.state import VERSION, read_state, write_state

FOLDER = Path(__file__).parent / "saved"


def go_on(subject, rounds=5):
    """Answer what was open at the save, play on, and give the weights."""
    if isinstance(subject, rl.Combiner):
        subject.update(0.5)
        for row in np.random.default_rng(1).random((5, 4)):
            subject.predict(row[1:])
            subject.update(row[0])
        return subject.weights().tolist()
    (key,) = subject.open_decisions
    size = subject.snapshot()["record"]["open"][0]["size"][0]
    count = {"full": subject.actions.dimension, "semi": size, "bandit": 1}
    subject.update(np.linspace(0.3, 0.8, count[subject.feedback]), key)
    if rounds:
        rl.replay(subject, losses_for(subject, rounds, seed=1))
    return subject.weights().tolist()


#: Rounding breaks ties in its draws, so they differ between processors. It is not played on.
TIED = "linexp-trees-bandit"
#: The forms of a part that no file of the zoo has, and a user's own code, which needs a pickle.
PICKLED = {
    "auto-3": LEARNERS["auto-3"],
    "auto-trees-full": on("auto", trees),
    "auto-trees-semi": on("auto", trees, "semi"),
    "auto-wide-bandit": lambda: rl.auto(rl.Subsets(1025, 2), "bandit", seed=0),
    "linexp-trees-bandit": on("LinExp", trees, "bandit"),
    "fixed-share-given": on("FixedShare", 3, rate=1.0, share=0.1),
    "guard-comb-rollouts": lambda: rl.Guard(LEARNERS["comb-rollouts"](), seed=0),
    "own-function": lambda: rl.Cleb(3, gradient=np.log, hessian=entropy_hessian, rate=1, seed=0),
    "own-learner": lambda: rl.Guard(Greedy(3), 100, seed=0),
    "own-rule": lambda: Counting(3, seed=0),
    "combiner-boa": lambda: rl.Combiner(3, "boa"),
    "combiner-mlprod": lambda: rl.Combiner(3, "mlprod"),
    "combiner-fixed-share": lambda: rl.Combiner(3, rl.FixedShare(3)),
}


def started(make):
    """A learner or a combiner that has played 20 rounds, and has one more open."""
    if isinstance(subject := make(), rl.Learner):
        rl.replay(subject, losses_for(subject, 20))
        subject.choose()
        return subject
    for row in np.random.default_rng(0).random((20, 4)):
        subject.predict(row[1:])
        subject.update(row[0])
    subject.predict([0.2, 0.4, 0.9])
    return subject


WITH_FEATURES = {
    "linear": (3, {}),
    "logistic-sparse": (3, {"sparse": True, "room": 400}),  # so that its arrays are packed
    "totals": (rl.Subsets(3, 2), {}),
}


def with_features(name, learner=None):
    """Start a learner, or answer its open decision. Then play on, and leave one open."""
    rng, (actions, options) = np.random.default_rng(0), WITH_FEATURES[name]
    if learner is None:
        learner = rl.Contextual(actions, ["size", "kind"], seed=0, **options)
    learner.expire(outcome=1.0)
    for size, kind in zip(rng.normal(size=60), rng.integers(3, size=60), strict=True):
        decision = learner.choose(context=[size, f"k{kind}"])
        loss = size * decision.action.sum() + kind
        learner.update(float(loss > 1) if "logistic" in name else loss, decision)
    learner.choose(context={"kind": "new"})
    return learner


def go_on_with_features(name, learner):
    return with_features(name, learner).weights_given([[1, "k0"], [-1, "k2"]]).ravel().tolist()


def crowded_arms():
    """With held answers, a removed arm, and so many open decisions that they are packed."""
    game = {"loss_range": (0, 1), "seed": 0, "gains": True, "explore": 0.1}
    learner = rl.auto(list("abcd"), "bandit", prior=[0.5, 0.4, 0.3, 0.2], **game)
    batch = learner.choose_many(150)
    learner.update_many(batch.actions[5:25, 0] / 4, batch.ids[5:25])
    learner.remove("d")
    return learner


def fleet():
    learner = rl.auto(rl.Paths([("a", "b"), ("b", "c"), ("a", "c")], two_way=True), "semi", seed=0)
    for trip in [learner.choose(source="c", target="a") for _ in range(12)][2:]:
        learner.update(trip.action + 1.0, trip)
    return learner


def quantile_panel():
    combiner, rng = rl.Combiner(3, levels=[0.1, 0.5, 0.9]), np.random.default_rng(0)
    for t in range(12):
        issued = combiner.predict_quantiles(np.sort(rng.random((3, 3))), f"shop {t % 2}", t % 3)
        if t < 10:
            combiner.update(rng.random(), issued)
    return combiner


def slates():
    learner, rng = films.trained(films.of_films(2), 40), np.random.default_rng(1)
    for decision in [learner.choose(**films.visit(rng)) for _ in range(6)][2:]:
        learner.update([1, 0], decision)
    return learner


IN_FLIGHT = {
    "crowded-arms": crowded_arms,
    "fleet": fleet,
    "quantile-panel": quantile_panel,
    "slates": slates,
}


def go_on_in_flight(subject):
    """Answer all that is open, and give the rounds and the next weights."""
    if isinstance(subject, rl.Combiner):
        while subject.open_forecasts:
            subject.update(0.5)
        return [subject.rounds, *subject.weights(series="shop 1", horizon=2).tolist()]
    subject.expire(outcome=0.5)
    if isinstance(subject, rl.CandidateAuto):
        return [subject.rounds, *subject.weights(films.FILMS, {"age": 8}).tolist()]
    trip = {"source": "a", "target": "c"} if subject.actions.trips else {}
    return [subject.rounds, *subject.choose(**trip).probabilities.tolist()]


def run_job(command, state, days):
    """Run a nightly job on a dated table. The last outcome is missing, and at first day 8's."""
    if command == "panel":
        return _run(
            state, _panel(days), "combine", "--actual", "y", "--interval", "0.8", "--correct"
        )
    table = np.random.default_rng(0).random((days, 4)).round(3).astype(str)
    if command == "combine":
        table[[7] * (days < 20) + [-1], 3] = ""
    rows = [f"2024-01-{day:02},{','.join(row)}" for day, row in enumerate(table, 1)]
    options = ["--actual", "y"] if command == "combine" else ["--learner", "hedge"]
    return _run(state, ["date,a,b,c,y", *rows], command, *options)


def _panel(days):
    """Two shops, forecast one to three days ahead. Outcomes are known up to the last cutoff."""
    rng, lines = np.random.default_rng(0), ["unique_id,ds,cutoff,a,b,y"]
    outcomes = rng.random((40, 2))
    for cutoff, shop, ahead in itertools.product(range(1, days + 1), range(2), (1, 2, 3)):
        day, (a, b) = cutoff + ahead, rng.normal(0, [0.1, 0.3])
        y = outcomes[day, shop]
        known = f"{y:.3f}" if day <= days else ""
        lines.append(
            f"s{shop},2024-01-{day:02},2024-01-{cutoff:02},{y + a:.3f},{y + b:.3f},{known}"
        )
    return lines


def _run(state, lines, command, *options):
    path = state.with_suffix(".csv")
    path.write_text("\n".join(lines))
    with contextlib.redirect_stdout(io.StringIO()) as out:
        status = main([command, str(path), "--state", str(state), "--json", *options])
    path.unlink()
    return status, out.getvalue()


def next_night(command, kept, folder):
    """The rounds counted and the next weights, when the kept job gets ten more rows."""
    status, out = run_job(command, Path(shutil.copy(kept, folder)), 25)
    assert status == 0
    (learner,) = (found := json.loads(out))["learners"].values()
    return [found["rounds"], *learner["next_weights"].values()]


if __name__ == "__main__":
    folder = FOLDER / f"version-{VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    for name, make in (LEARNERS | COMBINERS).items():
        if not (path := folder / f"{name}.json").exists():
            (subject := started(make)).save(path)
            write_state(path, read_state(path)[0] | {"expected": go_on(subject)})
    (folder / "pickles").mkdir(exist_ok=True)
    for name, make in PICKLED.items():
        if not (path := folder / "pickles" / f"{name}.pickle").exists():
            pickled = pickle.dumps(subject := started(make))
            path.write_bytes(pickle.dumps((pickled, go_on(subject, 5 * (name != TIED)))))
    (folder / "features").mkdir(exist_ok=True)
    for name in WITH_FEATURES:
        if not (path := folder / "features" / f"{name}.json").exists():
            (subject := with_features(name)).save(path)
            expected = go_on_with_features(name, subject)
            write_state(path, read_state(path)[0] | {"expected": expected})
    (folder / "in-flight").mkdir(exist_ok=True)
    for name, start in IN_FLIGHT.items():
        if not (path := folder / "in-flight" / f"{name}.json").exists():
            (subject := start()).save(path)
            write_state(path, read_state(path)[0] | {"expected": go_on_in_flight(subject)})
    (folder / "shared").mkdir(exist_ok=True)
    for name in KEPT_SHARED:
        if not (path := folder / "shared" / f"{name}.db").exists():
            start_shared(name, path)
            with tempfile.TemporaryDirectory() as scratch:
                expected = go_on_shared(name, shutil.copy(path, scratch))
            path.with_suffix(".expected").write_text(json.dumps(expected))
    (folder / "jobs").mkdir(exist_ok=True)
    for command in ("replay", "combine", "panel"):
        if not (path := folder / "jobs" / f"{command}.json").exists():
            with tempfile.TemporaryDirectory() as scratch:
                run_job(command, state := Path(scratch, "first.json"), 15)
                shutil.copy(state, path)
                expected = next_night(command, path, scratch)
            write_state(path, read_state(path)[0] | {"expected": expected})
