"""The positions of the experts game that a table holds, and the moves between them.

Experts are ranked best first, and a position is the list of steps from each to the next. A layer
of the table holds the positions whose largest gap is within its cap. They form a tree whose nodes
at depth m are the positions of m experts, numbered in preorder. A position beyond the cap lies
between two within it:

- lifted: the experts who are too far behind move up to the cap, which can only add regret;
- retired: those experts leave the game, which can only remove regret.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Ints
from regretless.base.jit import kernel


def node_count(experts: int, cap: int) -> int:
    """The positions of 1 to `experts` experts within this cap."""
    return math.comb(cap + experts, experts - 1)


def move_count(experts: int, cap: int) -> int:
    """The moves from all those positions."""
    return math.comb(2 * cap + 2 + experts, experts) - math.comb(2 * cap + experts, experts)


def widest(experts: int, cap: int) -> tuple[int, int]:
    """The most groups of tied experts, and the most moves, that one such position has."""
    groups = min(experts, cap + 1)
    size, larger = divmod(experts, groups)
    return groups, (size + 2) ** larger * (size + 1) ** (groups - larger)


@kernel
class Tree(NamedTuple):
    """Numbers the positions. An expert's room is the cap less its gap to the leader."""

    nodes: Ints  # (K + 1, cap + 1) the size of a subtree, by its depth and its last expert's room

    def offset(self, rank: int, room: int, step: int) -> int:
        """How far the number of a child is from its parent's."""
        sizes = self.nodes[rank]
        return 1 + sizes[np.uint64(room)] - sizes[np.uint64(room - step)]

    def nodes_of(self, gaps: Ints, cap: int) -> tuple[int, int]:
        """The lifted and the retired node of a position whose gaps are in rising order."""
        lifted = retired = 0
        for rank in range(1, len(gaps)):
            before = min(gaps[rank - 1], cap)
            lifted += self.offset(rank, cap - before, min(gaps[rank], cap) - before)
            retired = lifted if gaps[rank] <= cap else retired
        return lifted, retired

    def seek(self, node: int, cap: int, steps: Ints, rooms: Ints) -> int:
        """Write a node's steps and rooms, and return its number of experts."""
        rooms[0], rank = cap, 1
        while node > 0:
            node -= 1
            steps[rank], rooms[rank] = 0, rooms[rank - 1]
            while node >= self.nodes[rank + 1, rooms[rank]]:
                node -= self.nodes[rank + 1, rooms[rank]]
                steps[rank] += 1
                rooms[rank] -= 1
            rank += 1
        return rank

    def advance(self, experts: int, steps: Ints, rooms: Ints) -> int:
        """Like `seek`, for the node after the present one."""
        if experts < len(steps):
            steps[experts], rooms[experts] = 0, rooms[experts - 1]
            return experts + 1
        rank = experts - 1
        while rank > 1 and rooms[rank] == 0:
            rank -= 1
        steps[rank] += 1
        rooms[rank] -= 1
        return rank + 1


def position_tree(experts: int, cap: int) -> Tree:
    nodes = np.ones((experts + 1, cap + 1), np.int64)
    for depth in range(experts - 1, 0, -1):
        nodes[depth] += nodes[depth + 1].cumsum()
    return Tree(nodes)


@kernel
class Moves(NamedTuple):
    """Where each move leads. Row r is for the first r + 1 experts, so neighbours share rows.

    A move says how many of each group of tied experts win the round, and is numbered in mixed
    radix with the leaders' digit lowest. Winners come first in a group, so ranks stay in order.
    """

    counts: Ints  # (K,) the moves in each row
    losing: Ints  # (K,) how many of them the row's last expert loses; those come first
    rooms: Ints  # (K, moves) that expert's room in the next layer
    lifted: Ints  # (K, moves) the next node
    retired: Ints  # (K, moves) the node without those who were lifted, or -1 if none was

    def begin(self, next_cap: int) -> None:
        self.counts[0], self.losing[0] = 2, 1
        for move in range(2):
            self.rooms[0, move], self.lifted[0, move], self.retired[0, move] = next_cap, 0, -1

    def extend(self, tree: Tree, rank: int, step: int) -> None:
        """Add an expert who is `step` behind the one before."""
        count, losing = self.counts[rank - 1], self.losing[rank - 1]
        skipped = losing if step == 0 else 0
        total = 2 * count - skipped
        self.counts[rank], self.losing[rank] = total, count
        row, above = np.uint64(rank), np.uint64(rank - 1)  # unsigned indices skip a test each
        for move in range(total):
            wins = move >= count
            parent = move - count + skipped if wins else move
            source = above, np.uint64(parent)
            room, node, retired = self.rooms[source], self.lifted[source], self.retired[source]
            wanted = step + (parent >= losing) - wins
            taken = min(wanted, room)
            self.rooms[row, move] = room - taken
            self.lifted[row, move] = node + tree.offset(rank, room, taken)
            self.retired[row, move] = node if retired < 0 and taken < wanted else retired


def blank_moves(experts: int, most_moves: int) -> Moves:
    counts, losing = np.zeros((2, experts), np.int64)
    return Moves(counts, losing, *np.zeros((3, experts, most_moves), np.int64))
