"""A log's rows in stretches of time, as far as it shows their order."""

from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Ints
from regretless.files.key import joined, ranked
from regretless.files.log_order import SAME_LEARNER
from regretless.files.logs import Log

_MOST_PERIODS = 200


class Periods(NamedTuple):
    of_rows: Ints | None  # from 0, or None if the order is unknown. Rows that tie share theirs.
    certain: bool  # whether one learner's ids vouch for it. A date may be that of something else.
    recent: Ints  # the rows of the last quarter, or all of them


def periods_of(log: Log) -> Periods:
    if not log.ranks:
        return Periods(None, False, np.arange(len(log)))
    certain = bool(log.own_ids.all() and np.ptp(log.own_ids) < SAME_LEARNER)
    ranks = ranked(log.own_ids if certain else joined(*log.ranks))[1]
    counts = np.bincount(ranks)
    periods = ranked((counts.cumsum() - counts) * _MOST_PERIODS // len(log))[1][ranks]
    return Periods(periods, certain, np.flatnonzero(periods >= 3 * periods.max() // 4))
