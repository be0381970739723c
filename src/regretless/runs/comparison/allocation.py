"""How a log's decisions were shared out: the arm that each took, and the chance that each had."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regretless.base import checks
from regretless.base.arrays import Floats, Ints
from regretless.base.containers import UserInput
from regretless.base.errors import InputError
from regretless.files.labels import by_label
from regretless.files.log_arms import index_of
from regretless.files.logs import Log, numbers_in
from regretless.files.names import quoted, some

MOST_ARMS = 1000
_ROUNDING = 0.005  # of one probability that was written with two digits

Shares = Mapping[str, float] | Mapping[int, float] | str


class ArmDraws(NamedTuple):
    """One arm's chances: in the `rows` that took it, and in the others, if those are known."""

    rows: Ints
    taken: Floats
    passed: Floats | None
    repeats: int  # how many rows each entry of `passed` stands for

    @property
    def possible(self) -> int:
        """In how many rows it had a chance. Only those that are known count."""
        passed = 0 if self.passed is None else np.count_nonzero(self.passed)
        return len(self.rows) + self.repeats * int(passed)


@dataclass(frozen=True)
class Allocation:
    names: Sequence[str]
    actions: Ints  # the arm of each row
    taken: Floats | None  # the chance that this arm had, or None if the log does not say
    chances: Floats | None  # (arms, 1 or rows) of every arm, or None if the log does not say
    notes: Sequence[str] = ()

    @cached_property
    def rows(self) -> list[Ints]:
        """For each arm, the rows that took it."""
        counts = np.bincount(self.actions, minlength=len(self.names))
        order = np.argsort(self.actions.astype(np.int16), kind="stable")  # by a radix sort
        return np.split(order, counts.cumsum()[:-1])

    @property
    def is_fixed(self) -> bool:
        return self.chances is not None and self.chances.shape[1] == 1

    def chances_in(self, arm: int, rows: Ints) -> Floats:
        """A single number stands for all rows of a fixed split."""
        assert self.chances is not None
        return self.chances[arm] if self.is_fixed else self.chances[arm][rows]

    def draws(self, arm: int) -> ArmDraws:
        assert self.taken is not None
        rows, others = self.rows[arm], len(self.actions) - len(self.rows[arm])
        if self.chances is None:
            return ArmDraws(rows, self.taken[rows], None, 0)
        if self.is_fixed:
            return ArmDraws(rows, self.taken[rows], self.chances[arm], others)
        return ArmDraws(rows, self.taken[rows], self.chances[arm][self.actions != arm], 1)


def read_allocation(log: Log, shares: Shares | None, arms: Sequence[str]) -> Allocation:
    """From `shares`, or else from all that the log's columns tell. `arms` are known to exist."""
    if shares is not None:
        return _fixed_split(log, shares, arms)
    if log.arm_probabilities:
        return _from_columns(log)
    names = _arms_of(log, arms)
    actions = log.actions(len(names), names)
    if "probability" not in log.places:
        return Allocation(names, actions, None, None)
    taken = np.minimum(log.probabilities, 1.0)
    split = np.zeros(len(names))
    split[actions] = taken
    totals_one = abs(split.sum() - 1) <= min(_ROUNDING * len(names), 0.03)
    if totals_one and split.all() and np.allclose(split[actions], taken, 1e-6, 0):
        split /= split.sum()
        return Allocation(names, actions, split[actions], split[:, None])
    if len(names) == 2:
        first = np.where(actions == 0, taken, 1 - taken)
        note = "The two arms are taken to be the only ones, so each had the chance that was left."
        return Allocation(names, actions, taken, np.array([first, 1 - first]), [note])
    return Allocation(names, actions, taken, None)


def _arms_of(log: Log, listed: Sequence[str]) -> list[str]:
    _check_count(len(log.choices[0]))
    names = sorted(log.arms(), key=lambda name: (len(name) * name.isdecimal(), name))
    return names + [name for name in listed if index_of(name, 0, names) is None]


def _check_count(arms: int) -> None:
    if arms > MOST_ARMS:
        raise InputError(f"compare takes up to {MOST_ARMS:,} arms, and the log has {arms:,}")


def _fixed_split(log: Log, shares: UserInput, arms: Sequence[str]) -> Allocation:
    if isinstance(shares, str) and shares.lower() == "equal":
        shares = dict.fromkeys(_arms_of(log, arms), 1)
    if isinstance(shares, str) or not (given := by_label(shares, None)):
        raise InputError(
            f"shares must be 'equal', or give each arm its share by name, not {quoted(shares)}"
        )
    _check_count(len(given))
    split = np.array([checks.real(f"the share of {name!r}", n) for name, n in given.items()])
    names, split = [*given], split / split.sum()
    if lacking := [arm for arm in log.arms() if index_of(arm, 0, names) is None]:
        raise InputError(f"shares has {some(names)}, and the log also has {some(lacking)}")
    actions, spelt = log.actions(len(names), names), {index_of(a, 0, names): a for a in log.arms()}
    names = [spelt.get(arm, name) for arm, name in enumerate(names)]
    return Allocation(names, actions, split[actions], split[:, None])


def _from_columns(log: Log) -> Allocation:
    """An empty cell is an arm that did not exist yet, as when logs are joined."""
    names, given = [*log.arm_probabilities], log.given
    _check_count(len(names))
    if lacking := [arm for arm in log.arms() if index_of(arm, 0, names) is None]:
        raise InputError(
            f"the log has every row's probability of {some(names)}, but no column "
            f"{quoted('probability_' + lacking[0])}"
        )
    table = numbers_in(given, [*log.arm_probabilities.values()])
    chances = np.array(table.values.T, np.float64, order="C")
    chances[np.isnan(chances)] = 0.0
    actions = log.actions(len(names), names)
    taken, slack = chances[actions, np.arange(len(log))], min(_ROUNDING * len(names), 0.03)
    wrong = (chances.min(axis=0) < 0) | (abs(chances.sum(axis=0) - 1) > slack)
    if wrong.any():
        row = int(wrong.argmax())
        raise InputError(
            f"{table.where(row)}: the arms' probabilities must be at least 0 and total 1, not "
            f"{chances[:, row].sum():g}"
        )
    wrong = taken < 1e-100
    if "probability" in log.places:
        wrong |= abs(taken - log.probabilities) > _ROUNDING
    if wrong.any():
        row = int(wrong.argmax())
        raise InputError(
            f"{table.where(row, int(actions[row]))}: this arm was taken, and {taken[row]:g} is not "
            "the probability that it had"
        )
    return Allocation(names, actions, np.minimum(taken, 1.0), np.minimum(chances, 1.0, out=chances))
