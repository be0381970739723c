"""The ids of the logged decisions that a learner has learnt from, so that each counts once."""

from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Flags, Ints
from regretless.base.errors import InputError
from regretless.files.state import packed, unpacked

MOST_RUNS = 1 << 18  # which take 4 MB


class LearntIds(NamedTuple):
    """A set of ids, kept as runs: run n is from `edges[2n]` up to, but not including, the next.

    A learner gives out its ids in turn, so a whole log is one run. Past `MOST_RUNS`, the narrowest
    gaps between runs are closed. So no decision ever counts twice, but one that was left out from
    among its neighbours may then be taken for learnt.
    """

    edges: Ints = np.empty(0, np.int64)

    def has(self, ids: Ints) -> Flags:
        return np.searchsorted(self.edges, ids, side="right") % 2 == 1

    def including(self, ids: Ints) -> "LearntIds":
        """
        >>> LearntIds().including(np.array([3, 4, 9])).including(np.array([5, 4])).edges.tolist()
        [3, 6, 9, 10]
        """
        new = np.unique(ids[~self.has(ids)])
        # Where one run ends and another starts, that edge stands twice, and is no edge.
        edges, counts = np.unique(np.concatenate([self.edges, new, new + 1]), return_counts=True)
        edges = edges[counts == 1]
        if (excess := len(edges) // 2 - MOST_RUNS) > 0:
            narrowest = np.argsort(np.diff(edges)[1::2], kind="stable")[:excess]
            edges = np.delete(edges, np.concatenate([2 * narrowest + 1, 2 * narrowest + 2]))
        return LearntIds(edges)

    def describe(self) -> str:
        """The steps between edges are small, and so compress well."""
        return packed(np.diff(self.edges, prepend=0).astype("<i8").tobytes())

    @classmethod
    def restored(cls, described: str | None) -> "LearntIds":
        if described is None:
            return cls()
        edges = np.cumsum(np.frombuffer(unpacked(described, 16 * MOST_RUNS), "<i8"))
        if len(edges) % 2 or (np.diff(edges) <= 0).any():
            raise InputError("the ids that were learnt from do not fit")
        return cls(edges)
