"""The ids of decisions, by which a log that `to_log` wrote is told from another system's."""

import secrets

import numpy as np

from regretless.base.arrays import Flags, Floats

#: Every id has 16 digits and starts with 8. It is below 2^53, so it survives JSON, JavaScript and a
#: column of floats. No count, time in microseconds or card number lies in this range.
OWN_IDS = range(8 * 10**15, 9 * 10**15)
_ROOM = 10**12  # for the decisions that follow an offset
_EARLIER = 2**52 + _ROOM  # the ids of earlier releases are below this


def new_offset() -> int:
    """A random number, to which a learner adds 1, 2, 3, ... to make its ids."""
    return OWN_IDS.start + secrets.randbelow(len(OWN_IDS) - _ROOM)


def are_own(ids: Floats) -> Flags:
    """Which of a log's ids were made from a `new_offset`.

    A hash may fall among them by chance. Others then fall around them, and so none counts.
    """
    inside = (ids >= OWN_IDS.start) & (ids < OWN_IDS.stop)
    return np.zeros_like(inside) if (ids[~inside] > _EARLIER).any() else inside
