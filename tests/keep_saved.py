"""Save a file for each learner that has none yet. Never rewrite one: it stands for users' files."""

from pathlib import Path

import numpy as np
from zoo import COMBINERS, LEARNERS, losses_for

import regretless as rl
from regretless.files.state import VERSION, read_state, write_state

FOLDER = Path(__file__).parent / "saved"


def go_on(subject):
    """Answer what was open at the save, play on, and give the weights."""
    if isinstance(subject, rl.Combiner):
        subject.update(0.5)
        for row in np.random.default_rng(1).random((5, 4)):
            subject.predict(row[1:])
            subject.update(row[0])
        return subject.weights().tolist()
    (key,) = subject.open_decisions
    subject._open.recall(key)
    count = {"full": subject.actions.dimension, "semi": subject.player.draw.size(), "bandit": 1}
    subject.update(np.linspace(0.3, 0.8, count[subject.feedback]), key)
    return rl.replay(subject, losses_for(subject, 5, seed=1)).weights.tolist()


def started(name):
    if name in LEARNERS:
        learner = LEARNERS[name]()
        rl.replay(learner, losses_for(learner, 20))
        learner.choose()
        return learner
    combiner = COMBINERS[name]()
    for row in np.random.default_rng(0).random((20, 4)):
        combiner.predict(row[1:])
        combiner.update(row[0])
    combiner.predict([0.2, 0.4, 0.9])
    return combiner


if __name__ == "__main__":
    folder = FOLDER / f"version-{VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    for name in LEARNERS | COMBINERS:
        if not (path := folder / f"{name}.json").exists():
            (subject := started(name)).save(path)
            write_state(path, read_state(path) | {"expected": go_on(subject)})
