"""Signs that a log's arms were not drawn as it says, in which case no theorem covers it."""

import math

import numpy as np

from regretless.base.arrays import Floats, Ints
from regretless.display.words import number
from regretless.files.key import Key
from regretless.files.logs import Log
from regretless.files.vocabulary import is_user
from regretless.runs.comparison.allocation import Allocation
from regretless.runs.comparison.periods import dated_periods

_FALSE_ALARM = 1e-4  # the chance, at most, that a sound log ever fails `misfit`
_BETS = 0.5 ** np.arange(1, 13)
_ROUNDED = 1.002  # the most that 1/probability is taken to be raised by rounding


def misfit(log: Log, allocation: Allocation) -> str | None:
    """A warning if an arm was taken too often for its probabilities: a sample ratio mismatch.

    [taken]/probability has a mean of at most 1 in each row, so a bet that it is more cannot gain.
    A fixed split is checked at each date, as one that changed may have the right totals.
    """
    assert allocation.taken is not None
    periods = dated_periods(log) if allocation.is_fixed else None
    periods = np.zeros(len(log), np.int64) if periods is None else periods
    totals = np.bincount(periods).cumsum()
    for name, rows in zip(allocation.names, allocation.rows, strict=True):
        own, weights = periods[rows], 1 / (_ROUNDED * allocation.taken[rows])

        def so_far(values: Floats | None, own: Ints = own) -> Floats:
            return np.bincount(own, values, len(totals)).cumsum()

        if (ratios := so_far(weights) / totals).max() <= 1:
            continue
        others = totals - so_far(None)
        logs = [so_far(np.log1p(bet * (weights - 1))) + others * math.log1p(-bet) for bet in _BETS]
        evidence = np.logaddexp.reduce(logs)
        if evidence.max() > math.log(len(_BETS) * len(allocation.names) / _FALSE_ALARM):
            end = int(evidence.argmax())
            when = f" in the first {totals[end]:,} rows by date" * (end < len(totals) - 1)
            return (
                f"{name!r} was taken {number(_ROUNDED * ratios[end], 3)} times as often as its "
                f"probability allows{when}, which is too much for chance. Rows are missing, or the "
                "probabilities or shares are wrong. If the split changed, add a column "
                "probability_NAME for each arm."
            )
    return None


def repeated_users(log: Log, allocation: Allocation) -> str | None:
    """A warning if a user's later rows keep the arm of the first, and so were not drawn afresh."""
    assert allocation.taken is not None
    for at, name in enumerate(log.given.names):
        if not is_user(name) or at == log.places["action"] or log.own_ids.all():
            continue
        numbers = log.given.table.values[:, at]  # which are quicker than a file's text
        cells = Key(name, numbers if (np.abs(numbers) < 2**53).all() else log.given.cells(at))
        if cells.to_polars().n_unique() == len(log):
            continue
        _, first, users = np.unique(cells.codes, return_index=True, return_inverse=True)
        first_rows = first[users]
        later = first_rows != np.arange(len(log))
        expected = (1 - allocation.taken[first_rows[later]]).sum()  # of changes of arm
        changes = (allocation.actions != allocation.actions[first_rows]).sum()
        if expected >= 20 and changes < expected / 10 and len(first) > 2 * len(allocation.names):
            return (
                f"{later.sum():,} rows repeat an earlier {name!r}, nearly always with the same "
                "arm, so they were not drawn afresh. Give each one row, with its total outcome."
            )
    return None
