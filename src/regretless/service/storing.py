"""The JSON of a learner's row: what the first process was given, and the learner as it stands."""

import json

import numpy as np

from regretless.base.errors import InputError
from regretless.files.state import VERSION
from regretless.service.turns import Progress
from regretless.shell import saving
from regretless.shell.engine import Record
from regretless.shell.learner import Learner
from regretless.shell.promptness import Promptness

# Workers draw afresh whatever the seed, and `room` follows from the categories met so far.
_IMMATERIAL = {"seed", "room"}


def state_text(learner: Learner, progress: Progress, promptness: Promptness) -> str:
    parts = saving.describe(learner), progress._asdict(), promptness.describe()
    return json.dumps(dict(zip(("learner", "progress", "promptness"), parts, strict=True)))


def revived(state: str, version: int) -> tuple[Learner, Progress, Promptness]:
    """The reverse of `state_text`. Call it within `saving.malformed`."""
    content = json.loads(state)
    described = content["learner"]
    if version < VERSION:
        from regretless.legacy.upgrade import upgraded_content

        described = upgraded_content(described, version)
    progress = Progress(**{name: int(count) for name, count in content["progress"].items()})
    return saving.revive(described), progress, Promptness(content["promptness"])


def given_text(learner: Learner, wait: float, outcome: float | None) -> str:
    """All that makes two shared learners differ. What they have learnt does not."""
    return json.dumps(
        {
            "learner": _without_state(learner),
            "gains": learner.limits.gains,
            "names": learner.names,
            "removed": np.flatnonzero(~learner.present).tolist(),
            "wait": wait,
            "outcome": outcome,
        }
    )


def _without_state(learner: Learner) -> Record:
    described = saving.describe(learner)
    return {"class": described["class"], "settings": described["settings"]}


def check_same(first: str, given: str, title: str) -> None:
    """Refuse a process that was `given` something else than the `first` was."""
    if first == given:
        return
    old, new = json.loads(first), json.loads(given)
    with saving.malformed(title):  # made anew, it also has any settings that a release has added
        old["learner"] = _without_state(saving.decoded(old["learner"]))
    old, new = ({**both.pop("learner")["settings"], **both} for both in (old, new))
    for name in sorted({*new, *old} - _IMMATERIAL):
        if old.get(name) != new.get(name):
            raise InputError(
                f"{title} was first given {name}={_shown(old.get(name))}, and this process has "
                f"{_shown(new.get(name))}: give the same, or another name= to start afresh"
            )


def _shown(setting: object) -> str:
    match setting:
        case {"class": name, "settings": dict(settings)}:
            return f"{name}({', '.join(map(_shown, settings.values()))})"
    return f"{saving.decoded(setting)!r:.200}"
