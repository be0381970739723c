"""The order in which a log's decisions were made, as far as its columns show it."""

import zlib
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from regretless.base.arrays import Ints
from regretless.files.columns import Columns
from regretless.files.key import Key, joined, mixed, occurrences, ranked
from regretless.files.kinds import DATE, FLAG, NUMBER
from regretless.files.names import folded
from regretless.files.times import Unreadable, read_times
from regretless.files.vocabulary import is_unix_time, label_word

_TIME_WORDS = "date", "time", "period", "count", "short"
SAME_LEARNER = 10**9  # ids that are closer than this came from one offset


def time_ranks(given: Columns, places: Sequence[int]) -> Ints | None:
    """Each row's rank in time, if one of these columns holds times.

    Of several, the one that is most nearly in order is taken for the decisions'.
    """
    if not (found := [*_times(given, places)]):
        return None
    return ranked(max(found, key=lambda ticks: abs(np.sign(np.diff(ticks)).sum())))[1]


def _times(given: Columns, places: Sequence[int]) -> Iterator[np.ndarray]:
    for at in places:
        name, kinds, values = given.names[at], given.kinds[:, at], given.table.values[:, at]
        named = is_unix_time(name) or label_word(name) in _TIME_WORDS
        numbers = named and bool((kinds == NUMBER).all())
        if not (numbers or (kinds == DATE).all()):
            continue
        try:
            times = read_times(Key(name, values if numbers else given.cells(at)))
        except Unreadable:  # such as the time of a sale, which only some rows have
            continue
        if times is not None and times.dated and times.other is None:
            yield times.ticks
        elif times is not None and times.other is not None:  # such as 01/02/2024
            yield from (t.ticks for t in (times, times.other) if (np.diff(t.ticks) >= 0).all())
        elif numbers and _counts_rows(values):
            yield values


def _counts_rows(values: np.ndarray) -> bool:
    """Whether numbers under a name such as `time` or `step` are a clock, and not a measurement."""
    rising = (np.diff(values) >= 0).all() and 2 * len(ranked(values)[0]) > len(values)
    return bool(rising or (not (values % 1).any() and len(ranked(values)[0]) == len(values)))


def own_id_ranks(ids: Ints) -> Ints:
    """Each row's rank in time, by ids that `to_log` wrote.

    Ids rise within one learner's life, and say nothing of which of two learners came first. So each
    learner's decisions are sorted among the places that they have in the log.
    """
    distinct, first, codes = np.unique(ids, return_index=True, return_inverse=True)
    learners = np.concatenate([[0], np.cumsum(np.diff(distinct) > SAME_LEARNER)])
    return first[np.lexsort((first, learners))][codes]


def in_order(ranks: Sequence[Ints], given: Columns, content: Mapping[str, int]) -> Ints:
    """The rows by these ranks. Those that tie are shuffled, in a way that only their cells decide.

    So a log that was sorted by its outcome does not look like one in which the outcomes changed.
    `content` has the place of each column that tells rows apart, by a name.
    """
    rank = joined(np.zeros(len(given.table), np.int64), *ranks)
    order = np.argsort(rank, kind="stable")
    if np.diff(rank[order]).all():
        return order
    hashes = rank.copy()
    for name, at in content.items():
        hashes += mixed(mixed(_cell_codes(given, at), zlib.crc32(folded(name).encode())), 0)
    return np.lexsort((mixed(mixed(hashes, occurrences(hashes)), 0), rank))


def _cell_codes(given: Columns, at: int) -> Ints:
    if (given.kinds[:, at] <= FLAG).all():
        return ranked(given.table.values[:, at])[1]
    return Key("", given.cells(at)).codes
