"""Let one more expert or arm into a running learner.

The learner is built again one size larger and takes over the old state, in which each array with an
entry for each expert gains a 0. A rule that can grow has `_admit(old)`, which then puts that right.
"""

from typing import Any

import numpy as np

from regretless.base.errors import InputError
from regretless.base.jit import call
from regretless.games.actions.experts import Experts
from regretless.learners import steps


def grown(learner: Any, name: str | None) -> Any:
    if not (isinstance(learner.actions, Experts) and hasattr(learner.player.rule, "_admit")):
        raise InputError(
            f"{learner.name} is built for a fixed set of choices; experts or arms can be added to "
            "auto (without a horizon), AdaHedge, Hedge, MLPoly, BOA, Exp3 and TsallisINF"
        )
    count = learner.actions.dimension
    if (name is None) != (learner.names is None):
        raise InputError("a newcomer needs a name if the others have names, and not otherwise")
    actions = Experts(count + 1 if name is None else [*learner.names, name])
    changes = learner._settings_to_grow()
    bigger = type(learner).from_settings(learner.settings | {"actions": actions} | (changes or {}))
    snapshot = learner.snapshot()
    for path, array in bigger._arrays().items():
        snapshot["arrays"][path] = _padded(snapshot["arrays"][path], array.shape)
    notes, draw = snapshot["notes"], bigger.player.draw
    notes["names"] = actions.names
    if changes is None and learner.rounds:
        notes["bound_lapse"] = notes["bound_lapse"] or "a choice was added part of the way through"
    for entry in notes["decisions"]["open"]:
        for key in ("probabilities", "ticket"):
            entry[key] = _padded(np.array(entry[key]), getattr(draw, key).shape)
    bigger.restore(snapshot)
    bigger.player.rule._admit(learner.player.rule)
    call(steps.start, bigger.player)
    return bigger


def _padded(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return np.pad(array, [(0, new - old) for new, old in zip(shape, array.shape, strict=True)])
