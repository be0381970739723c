"""A log of decisions: a row for each choice made, with its probability and its loss or gain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypedDict, Unpack

import numpy as np

from regretless.base import checks
from regretless.base.arrays import Flags, Floats, Ints
from regretless.base.containers import UserInput
from regretless.base.errors import InputError
from regretless.files import log_order
from regretless.files.columns import Columns
from regretless.files.frames import as_table, open_columns
from regretless.files.key import Key, count_distinct, joined, ranked
from regretless.files.kinds import DATE, FLAG, NUMBER, WORD
from regretless.files.log_arms import alike, index_of, numbered_arms, spellings
from regretless.files.log_ids import are_own
from regretless.files.names import folded, locate, quoted, some
from regretless.files.table import Table
from regretless.files.typed import read_cells
from regretless.files.vocabulary import (
    ARM_PROBABILITY,
    LOG_COLUMNS,
    TEST_COLUMNS,
    YES_OR_NO,
    is_unnamed,
)

ROUNDING = 1e-3  # of a sum of probabilities that were written with few digits


class LogColumns(TypedDict, total=False):
    """The log's own names for its columns. Whatever is left out, or None, is recognised."""

    action: str | None
    loss: str | None
    gain: str | None
    probability: str | None
    missing: float | Sequence[float] | None  # as in `read_table`


@dataclass(frozen=True)
class Log:
    given: Columns
    places: dict[str, int]  # of the columns in LOG_COLUMNS that it has
    table: Table  # the losses or gains, and the probabilities if there are any

    def __len__(self) -> int:
        return len(self.table)

    @property
    def noun(self) -> str:
        return "gain" if "gain" in self.places else "loss"

    @property
    def notes(self) -> tuple[str, ...]:
        return self.given.table.notes

    @property
    def outcomes(self) -> Floats:
        """NaN where one is empty."""
        return np.array(self.table.values[:, 0], np.float64)

    @property
    def probabilities(self) -> Floats:
        if "probability" not in self.places:
            raise _lacks(self.given, "probability")
        return np.array(self.table.values[:, 1], np.float64)

    def checked_range(self, declared: tuple[float, float]) -> tuple[float, float]:
        """Refuses an outcome that is outside it."""
        (low, high), outcomes = checks.loss_range(declared), self.outcomes
        if len(bad := np.flatnonzero((outcomes < low) | (outcomes > high))):
            where = self.table.where(int(bad[0]), 0)
            raise InputError(f"{where}: {outcomes[bad[0]]:g} is outside [{low:g}, {high:g}]")
        return low, high

    def keeping(self, kept: Flags, why_not: str) -> "Log":
        """These rows, with a note on the others. Messages still number them as they were given."""
        if kept.all():
            return self
        rows, given, others = np.flatnonzero(kept), self.given, int((~kept).sum())
        note = f"Set aside {others:,} row{'s' * (others > 1)} {why_not}."
        columns = replace(
            given,
            table=given.table.take(rows).noting(note),
            kinds=given.kinds[rows],
            cells=lambda at: given.cells(at)[rows],
        )
        return Log(columns, self.places, self.table.take(rows))

    # The other columns.

    @cached_property
    def arm_probabilities(self) -> dict[str, int]:
        """The place of each arm's column `probability_NAME`, by that name.

        One that names no logged action is an arm's if the probabilities fall short of 1 without it.
        """
        found = {
            match[1].strip(): at
            for at, name in enumerate(self.given.names)
            if (match := ARM_PROBABILITY.fullmatch(name)) and at not in self.places.values()
        }
        if not found:
            return {}
        names = [*found]
        indices = {index_of(text, 0, names) for text in self.choices[0]}
        taken = {name: at for i, (name, at) in enumerate(found.items()) if i in indices}
        if len(taken) in (0, len(found)):
            return taken
        sums = np.nansum(self.given.table.values[:, [*taken.values()]], axis=1)
        return found if (sums < 1 - 1e-12).any() and self._total_one(found) else taken

    def _total_one(self, places: dict[str, int]) -> bool:
        sums = np.nansum(self.given.table.values[:, [*places.values()]], axis=1)
        return bool((sums < 1 + ROUNDING * len(places)).all())

    @property
    def _others(self) -> list[int]:
        taken = {*self.places.values(), *self.arm_probabilities.values()}
        return [at for at in range(len(self.given.names)) if at not in taken]

    @property
    def spare(self) -> list[int]:
        """The columns that could be features."""
        given = self.given
        named = (
            at for at in self._others if not (at in given.index or is_unnamed(given.names[at]))
        )
        return [at for at in named if not (given.kinds[:, at] == DATE).all()]

    # Ids and order.

    def decisions(self) -> Ints | None:
        """A code for each row, which the rows of one decision share. They sort as the ids do."""
        if (at := self.places.get("id")) is None:
            return None
        values = self.given.table.values[:, at]
        exact = (self.given.kinds[:, at] == NUMBER).all() and (np.abs(values) < 2**53).all()
        return ranked(values)[1] if exact else Key("", self.given.cells(at)).codes

    @cached_property
    def own_ids(self) -> Ints:
        """Each row's id if `to_log` made it, or else 0. Another system's may be a user's."""
        if (at := self.places.get("id")) is None:
            return np.zeros(len(self), np.int64)
        values = self.given.table.values[:, at]
        ids = np.where(are_own(values), values, 0).astype(np.int64)
        rounded = ids.any() and not (ids % 10).any()  # as a spreadsheet does to 16 digits
        return 0 * ids if rounded and _repeats(ranked(ids)[1], self.choices[1]) else ids

    @cached_property
    def repeated(self) -> Flags:
        """The copies of a row that `to_log` made, but for the last one that has an outcome."""
        ids = self.own_ids
        if not ids.any() or (np.diff(ids) > 0).all():
            return np.zeros(len(self), bool)
        pairs = joined(ranked(ids)[1], self.choices[1])
        order = np.lexsort((~np.isnan(self.outcomes), pairs))
        copies = ids > 0
        copies[order[np.append(np.diff(pairs[order]) != 0, True)]] = False
        return copies

    def without_repeats(self) -> "Log":
        return self.keeping(~self.repeated, "that the log repeats")

    def check_one_arm_each(self, command: str) -> None:
        """Refuse the log of an action set, whose rows are the items or edges of decisions."""
        ids, actions = self.own_ids, self.choices[1]
        own = ids > 0
        if (np.diff(ids[own]) > 0).all():
            return
        decisions = ranked(ids[own])[1]
        if count_distinct(decisions, actions[own]) > decisions.max() + 1:
            raise InputError(
                f"{command} is for a choice of one arm, and this is the log of an action set: "
                "one id has several actions"
            )

    @cached_property
    def ranks(self) -> list[Ints]:
        """What the log shows of the decisions' order: ranks by time, and then by id."""
        given = self.given
        by_time = log_order.time_ranks(given, self._others)
        ranks = [] if by_time is None else [by_time]
        if self.own_ids.any():
            ids = np.nan_to_num(given.table.values[:, self.places["id"]]).astype(np.int64)
            ranks.append(log_order.own_id_ranks(ids))
        elif (codes := self.decisions()) is not None and not _repeats(codes, self.choices[1]):
            ranks.append(codes)  # ids that repeat with one action are users', and show no order
        return ranks

    def order(self) -> Ints:
        """The rows oldest first. Where that is not known, how they were stored does not matter."""
        content = {role: self.places[role] for role in ("action", self.noun)}
        content |= {f"{self.given.names[at]} feature": at for at in self.spare}
        return log_order.in_order(self.ranks, self.given, content)

    # Actions.

    @cached_property
    def choices(self) -> tuple[list[str], Ints]:
        """The actions as the log spells them, and each row's place among those."""
        at = self.places["action"]
        texts, codes = spellings(self.given, at)
        if "" in texts:
            row = int((codes == texts.index("")).argmax())
            raise InputError(f"{self.given.table.where(row, at)}: the action is missing")
        return texts, codes

    def arms(self) -> list[str]:
        """The arms that the log took, each once.

        Spellings such as `a` and `A` are one arm, unless the log shows otherwise: `to_log` wrote
        them, or they were taken too often for that. One arm's rows have Σ 1/probability ≈ all rows.
        """
        texts, codes = self.choices
        groups: dict[str, list[int]] = {}
        for place, text in enumerate(texts):
            groups.setdefault(alike(text), []).append(place)
        if len(groups) == len(texts) or self.own_ids.all():
            return [*dict.fromkeys(texts)]
        counts, arms = np.bincount(codes), []
        weights = 1 / self.probabilities if "probability" in self.places else np.zeros(len(self))
        shares = np.bincount(codes, weights) / len(self)
        for group in groups.values():
            apart = shares[group].sum() > 1.5 and shares[group].min() > 0.5
            arms += group if apart else [max(group, key=counts.__getitem__)]
        return [*dict.fromkeys(texts[place] for place in arms)]

    def actions(self, count: int, names: Sequence[str] | None) -> Ints:
        """Each row's coordinate, by its name or its index."""
        texts, codes = self.choices
        indices = [index_of(text, count, names) for text in texts]
        if None in indices:
            place = indices.index(None)
            where = self.given.table.where(int((codes == place).argmax()), self.places["action"])
            known = some(names) if names else f"0 to {count - 1:,}, and have no names"
            advice = "If it is no longer used, leave its rows out"
            if not names and (arms := numbered_arms(texts, count)):
                advice = f"If the log numbers them otherwise, list them with --arms {arms} (arms=)"
            raise InputError(
                f"{where}: {quoted(texts[place])} is no choice; they are {known}. {advice}"
            )
        return np.array(indices, np.int64)[codes]


def _repeats(decisions: Ints, actions: Ints) -> bool:
    return count_distinct(decisions, actions) < len(actions)


def read_log(log: UserInput, **named: Unpack[LogColumns]) -> Log:
    """A frame, a dict of columns, a list of dicts or a file's path."""
    if unknown := sorted(named.keys() - LogColumns.__annotations__.keys()):
        raise InputError(f"a log has no option {some(unknown)}")
    missing = named.pop("missing", None)
    asked = {role: str(name) for role, name in named.items() if name is not None}
    if (given := open_columns(log, [*asked.values()])) is None:
        raise InputError(
            "a log needs rows, and columns named action, loss or gain, and probability"
        )
    source, titles = given.table.source, [*map(folded, given.names)]
    places = dict(zip(asked, locate([*asked.values()], given.names, source, "column"), strict=True))
    for role, usual in LOG_COLUMNS.items():
        settled = role in asked or (role in ("loss", "gain") and asked.keys() & {"loss", "gain"})
        if not settled and (found := [title for title in usual if title in titles]):
            places[role] = locate(found[:1], given.names, source, "column")[0]
    given = _with_test_columns(given, places)
    if "action" not in places:
        raise _lacks(given, "action")
    if ("loss" in places) == ("gain" in places):
        if "loss" in places:
            raise InputError("the log has both a loss and a gain: name the one to use")
        raise _lacks(given, "loss", "gain")
    numbers = [places[role] for role in ("loss", "gain", "probability") if role in places]
    table = numbers_in(_with_yes_and_no(given, numbers[0]), numbers, missing)
    found_log = Log(given, places, table)
    _check(found_log)
    return found_log


def numbers_in(
    given: Columns, places: Sequence[int], missing: float | Sequence[float] | None = None
) -> Table:
    """These columns, which must hold numbers. The others are left unread."""
    alone = given.without({*range(len(given.names))} - {*places})
    return as_table(alone, [given.names[at] for at in places], time=(), series=(), missing=missing)


def _with_yes_and_no(given: Columns, at: int) -> Columns:
    """Read such words as 1 and 0 in the column of outcomes. Elsewhere they are names."""
    if not (given.kinds[:, at] == WORD).any():
        return given
    column = Key("", given.cells(at))
    cells = [YES_OR_NO.get(str(cell).strip().lower(), cell) for cell in column.distinct]
    read, found = read_cells(np.array(cells, object))
    if not (found == FLAG).any():
        return given
    values, kinds = given.table.values.copy(), given.kinds.copy()
    values[:, at], kinds[:, at] = read[column.codes], found[column.codes]
    return replace(given, table=replace(given.table, values=values), kinds=kinds)


def _with_test_columns(given: Columns, places: dict[str, int]) -> Columns:
    """Fill in the `places` that are lacking, by the names that A/B tools use, and note each."""
    for roles in ["action"], ["loss", "gain"]:
        found = [
            (role, at)
            for at, name in enumerate(given.names)
            for role in roles
            if folded(name) in TEST_COLUMNS[role] and at not in places.values()
        ]
        if len(found) == 1 and places.keys().isdisjoint(roles):
            role, places[role] = found[0]
            note = f"Took {given.names[places[role]]!r} for the {role}."
            given = replace(given, table=given.table.noting(note))
    return given


def _lacks(given: Columns, *roles: str) -> InputError:
    options = " or ".join(f"{role}= (--{role})" for role in roles)
    return InputError(
        f"{given.table.source or 'the log'} has no column {' or '.join(map(repr, roles))}: it has "
        f"{some(given.names)}. Name it with {options}"
    )


def _check(log: Log) -> None:
    if len(bad := np.flatnonzero(np.abs(outcomes := log.outcomes) > checks.LARGEST_LOSS)):
        where = log.table.where(int(bad[0]), 0)
        raise InputError(f"{where}: the {log.noun} is {outcomes[bad[0]]:g}")
    if "probability" in log.places:
        chances = log.probabilities
        if len(bad := np.flatnonzero(~((chances >= 1e-100) & (chances <= 1 + 1e-6)))):
            raise InputError(
                f"{log.table.where(int(bad[0]), 1)}: an action that was taken needs a probability "
                f"above 0 and at most 1, not {chances[bad[0]]:g}"
            )
