"""A log's rows in stretches of time, as far as it shows their order."""

from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Ints
from regretless.files.key import joined, ranked
from regretless.files.kinds import DATE
from regretless.files.log_order import SAME_LEARNER, time_ranks
from regretless.files.logs import Log
from regretless.files.vocabulary import is_unix_time

_MOST_PERIODS = 200


class Periods(NamedTuple):
    of_rows: Ints | None  # from 0, or None if the order is unknown. Rows that tie share theirs.
    certain: bool  # whether one learner's ids vouch for it. A date may be that of something else.
    recent: Ints  # the rows of the last quarter, or all of them


def periods_of(log: Log) -> Periods:
    if not log.ranks:
        return Periods(None, False, np.arange(len(log)))
    certain = bool(log.own_ids.all() and np.ptp(log.own_ids) < SAME_LEARNER)
    periods = _grouped(log.own_ids if certain else joined(*log.ranks))
    return Periods(periods, certain, np.flatnonzero(periods >= 3 * periods.max() // 4))


def dated_periods(log: Log) -> Ints | None:
    """By dates alone, as a count or an id may have been given after the rows were sorted by arm."""
    given = log.given
    dates = [
        at
        for at, name in enumerate(given.names)
        if given.kinds[0, at] == DATE or is_unix_time(name)
    ]
    ranks = time_ranks(given, [at for at in dates if at not in log.places.values()])
    return None if ranks is None else _grouped(ranks)


def _grouped(times: Ints) -> Ints:
    ranks = ranked(times)[1]
    counts = np.bincount(ranks)
    return ranked((counts.cumsum() - counts) * _MOST_PERIODS // len(ranks))[1][ranks]
