"""Read the policy that is to be evaluated, in any of its forms, against a log."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Flags, Floats, Ints
from regretless.base.containers import UserInput, as_array, is_frame, is_pandas
from regretless.base.errors import InputError
from regretless.files.frames import as_table
from regretless.files.labels import by_label
from regretless.files.log_arms import alike, index_of
from regretless.files.logs import ROUNDING, Log
from regretless.files.names import folded, some
from regretless.files.table import Table
from regretless.shell.bounds import StatesBound


class LoggedOffer(NamedTuple):
    """The candidates of one row."""

    offer: UserInput  # a list of ids, or a dict from ids to features
    place: int  # of the one that was taken
    chances: Floats  # the policy's probability of each


class Target(NamedTuple):
    names: Sequence[str]  # of the arms
    actions: Ints  # the arm that each row of the log took
    chances: Floats  # (1 or rows, arms) the policy's probability of each arm
    offers: Sequence[LoggedOffer] = ()  # if each row had its own candidates

    @property
    def largest_chance(self) -> float:
        """Of any one arm or candidate, in any row."""
        return float(
            max(row.chances.max() for row in self.offers) if self.offers else self.chances.max()
        )

    def keeping(self, kept: Flags) -> "Target":
        chances = self.chances if len(self.chances) == 1 else self.chances[kept]
        return Target(
            self.names, self.actions[kept], chances, [*itertools.compress(self.offers, kept)]
        )


def aligned_with_log(log: UserInput, policy: UserInput) -> UserInput:
    """Beside a pandas log, a pandas policy with an entry for each row is matched by its index."""
    if not (is_pandas(log) and is_pandas(policy) and len(policy) == len(log)):
        return policy
    if policy.ndim == 1 and policy.dtype.kind == "f":  # probabilities, whose index is the arms
        return policy
    if not policy.index.equals(log.index):
        if not (policy.index.is_unique and log.index.isin(policy.index).all()):
            raise InputError(
                "the policy's index does not match the log's; to match their rows by position, "
                "give it the log's index"
            )
        policy = policy.reindex(log.index)
    return policy.to_numpy() if policy.ndim == 1 else policy


def read_target(log: Log, policy: UserInput, arms: Sequence[str] | None) -> Target:
    """The policy's probabilities for the rows of the log. `evaluate` lists the policy's forms."""
    names = None if arms is None else [*map(str, arms)]
    if isinstance(policy, StatesBound):
        return _of_learner(log, policy, names)
    if isinstance(policy, Table) or is_frame(policy):
        return _of_columns(log, policy, names)
    if isinstance(policy, str) or not np.iterable(policy):
        if not isinstance(policy, str | int | np.integer):
            raise InputError(f"a policy is an arm, probabilities or a learner, not {policy!r}")
        if policy == "uniform" and policy not in (known := names or log.arms()):
            return _by_name(log, known, np.full((1, len(known)), 1 / len(known)), names)
        return _by_name(log, [str(policy)], np.ones((1, 1)), names)
    if (labelled := by_label(policy, names)) is not None:
        return _by_name(log, [*labelled], _checked(np.transpose([*labelled.values()]), log), names)
    values = as_array(policy)
    if values.shape == (len(log),) and values.dtype.kind in "iUO" and len(log) > 1:
        chosen, codes = np.unique(values.astype(str), return_inverse=True)  # an arm for each row
        if chosen.tolist() != ["0", "1"] or codes.sum() > 1:  # or else one arm's probability is 1
            return _by_name(log, chosen.tolist(), np.eye(len(chosen))[codes], names)
    return _by_position(log, _checked(values, log), names)


def _of_learner(log: Log, learner: UserInput, arms: Sequence[str] | None) -> Target:
    if not hasattr(learner, "actions") or learner.actions.max_size > 1:
        raise InputError("evaluate is for a choice of one arm, not an action set or forecasts")
    chances = learner.weights_given(log) if learner.features else learner.weights()[None]
    if not (own := learner.names):
        return _by_position(log, chances, arms)
    others = [arm for arm in _unnamed(log, own) if not alike(arm).isdecimal()]
    return _by_position(log, np.pad(chances, [(0, 0), (0, len(others))]), [*own, *others])


def _of_columns(log: Log, frame: UserInput, arms: Sequence[str] | None) -> Target:
    """A column of probabilities for each arm: by name if any is named after one, else in order."""
    if not isinstance(frame, Table):
        frame = as_table(frame, [*map(str, frame.columns)], time=(), series=())
    known, chances = {*map(folded, arms or log.arms())}, _checked(frame.values, log)
    if any(folded(name) in known or name.isdecimal() for name in frame.names):
        return _by_name(log, frame.names, chances, arms)
    return _by_position(log, chances, arms)


def _by_position(log: Log, chances: Floats, arms: Sequence[str] | None) -> Target:
    count = chances.shape[1]
    if arms and len(arms) != count:
        raise InputError(f"there are {len(arms):,} arms, and the policy has {count:,}")
    if not arms and not all(_numbered(log)):
        raise _needs_order(log)
    return Target(arms or [*map(str, range(count))], log.actions(count, arms), chances)


def _by_name(log: Log, labels: Sequence[str], given: Floats, arms: Sequence[str] | None) -> Target:
    """The arms are those listed, or else all that the log or the policy has."""
    if not arms and all(map(str.isdecimal, labels)) and not any(_numbered(log)):
        raise _needs_order(log)
    if not arms:
        _refuse_respelt(log.arms())
    names = list(arms or [*labels, *_unnamed(log, labels)])
    chances = np.zeros((len(given), len(names)))
    for label, column in zip(labels, given.T, strict=True):
        if (arm := index_of(label, len(names), names)) is None:
            raise InputError(f"the policy's {label!r} is none of the arms {some(names)}")
        chances[:, arm] += column
    return Target(names, log.actions(len(names), names), chances)


def _numbered(log: Log) -> list[bool]:
    return [alike(text).isdecimal() for text in log.choices[0]]


def _unnamed(log: Log, names: Sequence[str]) -> list[str]:
    """The log's arms that none of these names stands for."""
    arms = log.arms()
    named = {index_of(name, 0, arms) for name in names}
    return [arm for place, arm in enumerate(arms) if place not in named]


def _refuse_respelt(arms: list[str]) -> None:
    known = {*map(folded, arms)}
    for arm in arms:
        if arm.endswith(".") and folded(arm[:-1]) in known:
            raise InputError(
                f"the log's {arm[:-1]!r} and {arm!r} could be one action. Spell them alike, or if "
                "they are two, list all in arms= (--arms)"
            )


def _needs_order(log: Log) -> InputError:
    return InputError(
        f"the log names its actions, as {some(log.choices[0], 3)}: give the policy by name, "
        "or their order in arms= (--arms)"
    )


def _checked(values: np.ndarray, log: Log) -> Floats:
    chances = np.atleast_2d(values)
    if chances.dtype.kind not in "fiub" or chances.ndim > 2 or len(chances) not in (1, len(log)):
        raise InputError(
            f"a policy needs a probability for each arm, once or for each of the log's "
            f"{len(log):,} rows, not {values.dtype} of the shape {values.shape}"
        )
    sums = chances.sum(axis=1, dtype=np.float64)
    if len(bad := np.flatnonzero(~(abs(sums - 1) <= ROUNDING) | (chances < 0).any(axis=1))):
        where = f"row {bad[0] + 1:,} of the policy" if len(chances) > 1 else "the policy"
        raise InputError(
            f"{where} must have probabilities of at least 0 that total 1, not {sums[bad[0]]:g}"
        )
    return np.ascontiguousarray(chances / sums[:, None])
