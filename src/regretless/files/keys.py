"""What a table's rows mean: when each is, which series it belongs to, and when it was issued."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from regretless.base.arrays import Ints
from regretless.base.errors import InputError
from regretless.files.key import Key, count_distinct, joined, mixed, occurrences, ranked
from regretless.files.names import folded, locate, quoted, some
from regretless.files.roles import is_issue, is_series, label_word
from regretless.files.time_columns import composed, time_columns, wraps_around
from regretless.files.times import Times, Unreadable, in_repeated_hour, read_times, second_pass


def _row(row: int) -> str:
    return f"row {row + 1}"


@dataclass(frozen=True, eq=False)
class Keys:
    """Every column that is not one of numbers. A role that was not named is found on first use."""

    all: Mapping[str, Key] = field(default_factory=dict)
    labels: tuple[str, ...] = ()  # the columns that look like labels, as against notes
    named_time: tuple[str, ...] | None = None
    named_series: tuple[str, ...] | None = None
    named_issue: str | None = None
    more: tuple[str, ...] = ()  # further columns that identify a row, such as a model
    named_dates: str | None = None  # "day-first" or "month-first"
    assumed: bool = False  # whether that comes from an earlier table
    unnamed: frozenset[str] = frozenset()  # such as an index, which starts again in each export
    #: For a column that joined a job's series, its value until then, which ids and names omit.
    implied: Mapping[str, str] = field(default_factory=dict)
    where: Callable[[int], str] = _row
    _read: dict[str, Times | None] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, labels: Mapping[str, Any]) -> "Keys":
        """From arrays or Polars series, by name."""
        return cls({name: Key(name, cells) for name, cells in labels.items()}, tuple(labels))

    def __getitem__(self, name: str) -> Key:
        if name not in self.all:
            name = [*self.all][locate([name], [*self.all], None, "column of labels")[0]]
        return self.all[name]

    def __contains__(self, name: str) -> bool:
        return folded(name) in map(folded, self.all)

    def __len__(self) -> int:
        return len(next(iter(self.all.values()), ()))

    def take(self, rows: slice | Ints) -> "Keys":
        """These rows, which keep the meaning that they have in the whole table."""
        if not self.all:
            return self
        part = replace(
            self,
            all={name: key.take(rows) for name, key in self.all.items()},
            _read={name: times and times.take(rows) for name, times in self._read.items()},
        )
        vars(part).update(self._roles(), times=self.times and self.times.take(rows))
        vars(part).update(labelling=self.labelling)
        return part

    def without(self, column: str) -> "Keys":
        """The other columns, with the meaning that they have beside this one."""
        whole = replace(self, more=tuple(dict.fromkeys((*self.more, column))))
        rest = replace(
            self,
            all={name: key for name, key in self.all.items() if name != column},
            labels=tuple(name for name in self.labels if name != column),
            more=tuple(name for name in self.more if name != column),
        )
        vars(rest).update(whole._roles(), times=whole.times)
        return rest

    def _roles(self) -> dict[str, Any]:
        """The cached properties that a part of the table could not find for itself."""
        found = {"series": self.series, "issued": self.issued, "dates": self.dates}
        return found | {"_time_and_rivals": (self.time, [])}

    def assuming(self, dates: str) -> "Keys":
        return replace(self, named_dates=dates, assumed=True, _read={})

    def without_series(self) -> "Keys":
        kept = {name: key for name, key in self.all.items() if name in self.time}
        bare = replace(self, all=kept, labels=self.time, named_time=self.time, named_series=())
        vars(bare).update(times=self.times, issued=None)
        return bare

    def read(self, name: str) -> Times | None:
        """One column as times, or None if it holds none."""
        key = self[name]
        if key.name not in self._read:
            try:
                self._read[key.name] = read_times(key, self.named_dates)
            except Unreadable as error:
                raise InputError(
                    f"{self.where(error.row)}, {error.reason}. Correct it, or give --time none to "
                    "play the rows as they stand"
                ) from None
        times = self._read[key.name]
        if times is not None and times.other is not None:  # another column may settle the order
            known = {t.order for t in self._read.values() if t is not None and t.other is None}
            for reading in (times, times.other):
                if reading.order in known:
                    return replace(reading, other=None)
        return times

    @cached_property
    def issued(self) -> str | None:
        """The column that says when a forecast was made, if there is a time beside it."""
        if self.named_issue is not None:
            return self.named_issue
        found = [name for name in sorted(self._free(self.all)) if is_issue(name)]
        found.sort(key=lambda name: folded(name) != "cutoff")
        timed = self.named_time or any(not is_issue(name) for name in self._candidates())
        return next((name for name in found if timed and self.read(name) is not None), None)

    def _free(self, names: Any) -> list[str]:
        named = (*(self.named_time or ()), *(self.named_series or ()), *self.more, self.named_issue)
        return [name for name in names if name not in named]

    def _candidates(self) -> dict[str, Times]:
        """The columns that could be part of the time."""
        found, failure = {}, None
        for name in self._free(self.labels):
            if label_word(name) != "id" and not is_series(name):
                try:
                    if (times := self.read(name)) and (times.dated or name not in self.unnamed):
                        found[name] = times
                except InputError as error:
                    failure = error if label_word(name) or self[name].looks_dated() else failure
        if failure and not any(times.dated and not is_issue(n) for n, times in found.items()):
            raise failure
        return found

    @cached_property
    def _time_and_rivals(self) -> tuple[tuple[str, ...], list[str]]:
        if self.named_time is not None:
            return self.named_time, []
        found = self._candidates()
        return time_columns({n: t for n, t in found.items() if not is_issue(n)} or found)

    @property
    def time(self) -> tuple[str, ...]:
        """The columns that make up a row's time, coarsest first."""
        return self._time_and_rivals[0]

    @cached_property
    def clock(self) -> Times | None:
        """The times as they read, whether or not they settle the order of the rows."""
        parts = {name: self.read(name) for name in self.time}
        if unread := [name for name, times in parts.items() if times is None]:
            raise InputError(
                f"{self.where(0)}, column {unread[0]!r}: {quoted(self[unread[0]].tolist()[0])} "
                "cannot be read as a time. Write it like 2024-01-31 13:00, or as a number"
            )
        return composed({name: t for name, t in parts.items() if t}) if parts else None

    @cached_property
    def series(self) -> tuple[str, ...]:
        """The columns that tell apart the rows of one time."""
        if self.named_series is not None:
            return self.named_series
        free = [name for name in sorted(self._free(self.all)) if name not in self.time]
        free = [name for name in free if name != self.issued and name not in self.unnamed]
        known = [name for name in free if is_series(name)]
        others = [n for n in free if n not in known and (n not in self.labels or self._is_name(n))]
        if self.clock is None or not others:
            return tuple(known)
        named = [*known, *self.more, *filter(None, [self.issued])]
        base = joined(self.clock.ranks, *(self[name].codes for name in named))

        def told_apart(names: list[str]) -> int:
            return count_distinct(base, *(self[name].codes for name in names))

        if told_apart([]) == len(self):
            return tuple(known)
        most = told_apart(others)
        for name in sorted(others, key=lambda name: -len(self[name].coded[0])):
            if told_apart(fewer := [other for other in others if other != name]) == most:
                others = fewer
        return (*known, *others)

    def _is_name(self, name: str) -> bool:
        with contextlib.suppress(InputError):
            return label_word(name) == "id" or self.read(name) is None
        return True

    @cached_property
    def series_codes(self) -> Ints:
        codes = [self[name].codes for name in self.series] or [np.zeros(len(self), np.int64)]
        return codes[0] if len(codes) == 1 else ranked(joined(*codes))[1]

    @cached_property
    def series_names(self) -> list[str]:
        rows = np.zeros(self.series_codes.max(initial=0) + 1, np.int64)
        rows[self.series_codes] = np.arange(len(self))
        parts = [np.array(self[n].texts(), object)[self[n].codes[rows]] for n in self.series]
        names: Any = zip(*parts, strict=True)
        if self.implied:
            left_out = [self.implied.get(folded(name)) for name in self.series]
            names = ([a for a, b in zip(row, left_out, strict=True) if a != b] for row in names)
        return [*map(" / ".join, names)] or [""]

    @cached_property
    def times(self) -> Times | None:
        """None if the rows have no times that put them in order."""
        if (times := self.clock) is None:
            self._refuse_shared_labels()
            return None
        for rival in self._time_and_rivals[1]:
            if not np.array_equal(times.ranks, (self.read(rival) or times).ranks):
                raise InputError(
                    f"{some([self.time[0], rival])} both hold times, and order the rows "
                    "differently: name the right one with --time"
                )
        if times.other is not None and not np.array_equal(times.ranks, times.other.ranks):
            raise self.unsettled()
        coarsest = self.read(self.time[0]) or times
        if self.named_time is None and wraps_around(self.time[0], coarsest, self._strands):
            self._refuse_shared_labels()
            return None
        return self._with_repeated_hour(times)

    @property
    def _strands(self) -> Ints:
        """A code for each series, and within it for each model or level."""
        return joined(self.series_codes, *(self[name].codes for name in self.more))

    def _refuse_shared_labels(self) -> None:
        """Played as given, one series would learn from another's outcome of the same time."""
        if self.named_time is not None or not self.series or not self.series_codes.any():
            return
        for name in self.time or self._free(self.labels):
            key = self[name]
            timed = self.time or label_word(name) not in (None, "id") or key.looks_dated()
            if timed and count_distinct(key.codes, self.series_codes) > len(key.distinct):
                raise InputError(
                    f"{self.where(0)}, column {name!r}: several series share these times, which "
                    "cannot be put in order. Write them like 2024-01-31 or 2024-W05, or give "
                    "--time none to play the rows as they stand"
                )

    def unsettled(self) -> InputError:
        return InputError(
            f"{self.where(0)}, column {self.time[0]!r}: the dates could be day first or month "
            "first. Give --dates day-first or --dates month-first"
        )

    def _with_repeated_hour(self, times: Times) -> Times:
        if not (hour := in_repeated_hour(times)).any():
            return times
        others = joined(*self._other_codes())
        earlier = occurrences(joined(times.ranks, others))
        if earlier[~hour].any() or earlier.max() != 1:  # then rows share their times as a rule
            return times
        steps = np.diff(times.ticks[~hour][np.argsort(others[~hour], kind="stable")])
        if (steps > 0).sum() <= others.max() < (steps < 0).sum():  # stored newest first
            earlier = occurrences(joined(times.ranks, others)[::-1])[::-1]
        return replace(times, ticks=np.where(earlier, second_pass(times.ticks), times.ticks))

    @property
    def issue_times(self) -> Times | None:
        return None if self.issued is None else self.read(self.issued)

    @cached_property
    def dates(self) -> str | None:
        """The order of day and month, if the dates depend on one."""
        return self.named_dates or (self.clock and self.clock.order) or None

    def _other_codes(self) -> Iterator[Ints]:
        if (issues := self.issue_times) is not None:
            yield issues.ranks
        yield self.series_codes
        yield from (self[name].codes for name in self.more)

    def codes(self) -> Ints:
        """A number for each row that sorts by its time, and then by its other keys."""
        return joined(*([self.times.ranks] if self.times else []), *self._other_codes())

    def ids(self, ticks: Ints | None = None) -> Ints:
        """A hash of each row's keys, the same in any table. `ticks` stand in for its time."""
        if ticks is None:
            ticks = np.zeros(len(self), np.int64) if self.times is None else self.times.millionths
        ids = mixed(ticks, 0 if self.issue_times is None else self.issue_times.millionths)
        for name in sorted((*self.series, *self.more), key=folded):
            key, value = self[name], self.implied.get(folded(name))
            omitted = value is not None and (np.array(key.texts()) == value)[key.codes]
            ids = np.where(omitted, ids, mixed(ids, key.hashes()))
        return ids

    def constants(self) -> dict[str, str]:
        """By their folded names, the other columns that have one value throughout."""
        spare = (key for name, key in self.all.items() if name not in self.labelling)
        return {folded(key.name): key.texts()[0] for key in spare if len(key.coded[0]) == 1}

    @cached_property
    def labelling(self) -> tuple[str, ...]:
        """The columns that name a row in messages and output."""
        try:
            roles = (*self.time, *self.series, *filter(None, [self.issued]), *self.more)
            return roles if self.time else tuple(dict.fromkeys((*self.labels, *roles)))
        except InputError:  # whatever plays the rows will report it
            return self.labels

    def columns(self) -> dict[str, Any]:
        """The keys for output, each with its own name, values and type, in the order given."""
        return {name: key.to_polars() for name, key in self.all.items() if name in self.labelling}

    def notes(self, by_issue: bool = True) -> Iterator[str]:
        """How the order of play differs from a plain reading of the rows.

        Rows that are played `by_issue` follow their issue times, if they have any.
        """
        if (times := self.times) is None:
            if self.time or any(self[name].looks_dated() for name in self.labels):
                yield f"Rows are played as given, as {some(self.labelling)} cannot order them."
            return
        if times.other is not None:
            yield f"Dates are taken to be {times.order}; --dates overrides this."
        issues = self.issue_times if by_issue else None
        if (np.diff((issues or times).ticks) < 0).any():
            names = some([self.issued] if issues else self.time)
            yield f"Rows were reordered by {names}, and played oldest first."
        if issues is None and len(times.distinct) < len(self):
            yield "Rows of one time are simultaneous: none learns from another."


def refuse_guessed_dates(one: Keys, other: Keys) -> None:
    """To match two tables' rows, the order of day and month must be known, or guessed alike."""
    for own, theirs in ((one.times, other.times), (other.times, one.times)):
        if own and theirs and own.other is not None and own.order != theirs.order:
            raise (one if own is one.times else other).unsettled()
