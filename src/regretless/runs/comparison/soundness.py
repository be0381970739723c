"""Signs that a log's arms were not drawn as it says, in which case no theorem covers it."""

import math

import numpy as np
from scipy import special

from regretless.display.words import number
from regretless.files.key import Key
from regretless.files.logs import Log
from regretless.files.vocabulary import is_user
from regretless.runs.comparison.allocation import Allocation

_FALSE_ALARM = 1e-4  # the chance, at most, that a sound log ever fails `misfit`
_BETS = 0.5 ** np.arange(1, 13)
_ROUNDED = 1.002  # the most that 1/probability is taken to be raised by rounding


def misfit(allocation: Allocation) -> str | None:
    """A warning if an arm was taken too often for its probabilities: a sample ratio mismatch.

    [taken]/probability has a mean of at most 1 in each row, so a bet that it is more cannot gain.
    """
    assert allocation.taken is not None
    total = len(allocation.actions)
    for name, rows in zip(allocation.names, allocation.rows, strict=False):
        weights = 1 / (_ROUNDED * allocation.taken[rows])
        if weights.sum() <= total:
            continue
        logs = [
            np.log1p(bet * (weights - 1)).sum() + (total - len(rows)) * math.log1p(-bet)
            for bet in _BETS
        ]
        if special.logsumexp(logs) > math.log(len(_BETS) * len(allocation.names) / _FALSE_ALARM):
            return (
                f"{name!r} was taken {number(_ROUNDED * weights.sum() / total, 3)} times as often "
                "as its probability allows, which is too much for chance. Rows are missing, or the "
                "probabilities or shares are wrong. If the split changed, give each row its own."
            )
    return None


def repeated_users(log: Log, allocation: Allocation) -> str | None:
    """A warning if a user's later rows keep the arm of the first, and so were not drawn afresh."""
    assert allocation.taken is not None
    for at, name in enumerate(log.given.names):
        if not is_user(name) or at == log.places["action"] or log.own_ids.all():
            continue
        cells = Key(name, log.given.cells(at))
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
