"""The answers that wait for their turn, and the compiled steps that hold and release them.

Each answer or expiry is a row of a log, to which rows are only ever appended. So to undo a call it
is enough to put back `counts`. `shell/delivery.py` moves the rows still needed to a new log when
this one is full.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, Ints
from regretless.base.jit import jit, kernel
from regretless.base.numerics import copy
from regretless.games.round import ARRIVED, EXPIRED, HELD, MISSED, ON_TIME, OVERDUE
from regretless.shell.player import Player
from regretless.shell.steps import FINE, PAST_HORIZON, Checks, copy_bytes

# A decision is overdue once this share of the later ones, and at least FEWEST, are answered.
NEARLY_ALL, FEWEST = 0.95, 16
# That never happens if much is lost. So it is overdue too when an answer has overtaken it by this
# many times the longest lag of late, which halves in _HALF_LIFE answers.
_PATIENCE, _HALF_LIFE = 1.5, 500
# The first answers may be only the good news, and would mislead, if they are all alike, or if they
# may be sales and under _SPARSE of the decisions have one. Those seldom overtake, so their lag is
# padded.
_FIRST_PATIENCE, _SPARSE, _SPARSE_LAG = 32.0, 0.25, 32.0

# The places in `Backlog.counts`. The first POSITION of them are saved.
HEAD = 0  # the first key whose turn has not come
_NEWEST = 1  # the last key answered, as of the last release
_LAG = 2  # the most keys by which an answer had been overtaken
_LAG_SEEN_AT = 3  # how many answers there had been when that lag was seen
POSITION = 4
ROWS = 4  # that are written
FRESH = 5  # the last rows, which came after the last release
WAITING = 6  # the rows whose turn has not come
ANSWERS = 7  # those of them that are not expiries
_LATEST = 8  # the row of the latest answer
_KINDS = 9  # how many different answers the log has had, up to 2
_OVERTAKEN = 10  # during a release: the open decisions before this key are overdue
_AHEAD = 11  # during a release: the rows from the head on
RECALLED = 12  # during a release: the key of the overdue round that is in `player.decision`
NEXT_KEY = 13  # as of the last row. No decision is made between a fresh row and its release.
_RELEASING = 14  # 1 during a release

#: A status of `hold`, besides those of `steps.py`.
NO_ROOM = -2


@kernel
class Backlog(NamedTuple):
    counts: Ints
    first_key: int  # the key of `places[0]`
    places: Ints  # each key's row. An entry counts only if that row is written and has the key.
    keys: Ints  # (n,)
    timings: Ints  # (n,) ON_TIME, OVERDUE or EXPIRED, as the row came
    rounds: np.ndarray  # (n, bytes) uint8
    losses: Floats  # (n, m) filled up with zeros
    order: Ints  # (n,) scratch: the fresh rows, by key
    decision: np.ndarray  # (bytes,) uint8: the player's own, which rows are copied from and to
    gains: bool  # whether the user gives gains, so that a sale's loss may be positive

    def has_room(self, rows: int, last_key: int) -> bool:
        spare = len(self.keys) - self.counts[ROWS]
        return bool(rows <= spare and last_key < self.first_key + len(self.places))

    def ends_with(self, key: int) -> bool:
        return bool(self.counts[ROWS] and self.keys[self.counts[ROWS] - 1] == key)

    def row_of(self, key: int) -> int:
        """Of a key from the head on, or -1 if its decision is open."""
        place = key - self.first_key
        row = self.places[place] if place < len(self.places) else -1
        return int(row) if 0 <= row < self.counts[ROWS] and self.keys[row] == key else -1


def empty_backlog(
    position: Ints, rows: int, keys: int, decision: np.ndarray, losses: int, gains: bool
) -> Backlog:
    """With room for this many rows, and this many keys from the head on."""
    counts = np.zeros(_RELEASING + 1, np.int64)
    counts[:POSITION] = position
    return Backlog(
        counts=counts,
        first_key=int(counts[HEAD]),
        places=np.zeros(keys, np.int64),
        keys=np.empty(rows, np.int64),
        timings=np.empty(rows, np.int64),
        rounds=np.empty((rows, len(decision)), np.uint8),
        losses=np.empty((rows, losses)),
        order=np.empty(rows, np.int64),
        decision=decision,
        gains=gains,
    )


def waiting_rows(backlog: Backlog) -> Ints:
    """The rows whose turn has not come. The fresh ones are last."""
    counts = backlog.counts
    waits = backlog.keys[: counts[ROWS]] >= counts[HEAD]
    waits[counts[ROWS] - counts[FRESH] :] = True
    return np.flatnonzero(waits)


@jit
def _append(backlog: Backlog, key: int, round: np.ndarray, losses: Floats, expired: bool) -> None:
    counts, row = backlog.counts, backlog.counts[ROWS]
    if key >= counts[HEAD]:
        backlog.places[key - backlog.first_key] = row
    backlog.keys[row] = key
    backlog.timings[row] = EXPIRED if expired else ON_TIME if key >= counts[HEAD] else OVERDUE
    copy(round, backlog.rounds[row])
    differs = counts[_KINDS] == 0
    for i in range(backlog.losses.shape[1]):
        backlog.losses[row, i] = losses[i] if i < len(losses) else 0.0
        differs = differs or backlog.losses[row, i] != backlog.losses[counts[_LATEST], i]
    counts[ROWS] += 1
    counts[FRESH] += 1
    counts[WAITING] += 1
    if not expired:
        counts[ANSWERS] += 1
        counts[_LATEST], counts[_KINDS] = row, min(counts[_KINDS] + differs, 2)


def append_rows(
    backlog: Backlog, keys: Ints, rounds: np.ndarray, losses: Floats, sizes: Ints
) -> None:
    """Row n has `sizes[n]` losses, or is an expiry if that is -1. There must be room."""
    for n in range(len(keys)):
        _append(backlog, keys[n], rounds[n], losses[n, : max(sizes[n], 0)], sizes[n] < 0)


def hold(player: Player, checks: Checks, backlog: Backlog, key: int, next_key: int) -> int:
    """Check the answer in `player.seen`, and keep it."""
    if player.rounds[0] + backlog.counts[ANSWERS] >= checks.last_round:
        return PAST_HORIZON
    if not backlog.has_room(1, key):
        return NO_ROOM
    status = checks.status(player, player.decision)
    if status > FINE:
        return status
    seen = player.seen[: checks.losses or player.decision.size[0]]
    _append(backlog, key, backlog.decision, seen, False)
    backlog.counts[NEXT_KEY] = next_key
    return FINE


def release(player: Player, backlog: Backlog) -> int:
    """Teach the rows whose turn has come, and tell the policy of the other fresh answers.

    It stops at an open decision that is overdue, and returns its key. Put that round in
    `player.decision`, note its key as RECALLED, and call again. It returns 0 when it is done.
    It takes no number as an argument, which makes a call from Python twice as quick.
    """
    counts = backlog.counts
    if not counts[FRESH]:
        return 0
    if not counts[_RELEASING]:
        _begin(backlog, player.rounds[0])
    first_fresh = counts[ROWS] - counts[FRESH]
    while counts[_AHEAD]:
        head = counts[HEAD]
        row = backlog.row_of(head)
        if row >= 0:
            was_told = row < first_fresh and backlog.timings[row] == ON_TIME
            _teach(player, backlog, row, HELD if was_told else backlog.timings[row])
            counts[_AHEAD] -= 1
        elif head == counts[RECALLED]:
            _teach(player, backlog, row, MISSED)
        elif head < counts[_OVERTAKEN] or counts[_AHEAD] >= max(
            NEARLY_ALL * (counts[NEXT_KEY] - 1 - head), FEWEST
        ):
            return int(head)
        else:
            break
        counts[HEAD] += 1
    fresh = backlog.order[: counts[FRESH]]
    for row in fresh:
        if backlog.timings[row] == ON_TIME and backlog.keys[row] >= counts[HEAD]:
            _teach(player, backlog, row, ARRIVED)
    for row in fresh:
        if backlog.timings[row] == OVERDUE:
            _teach(player, backlog, row, OVERDUE)
    counts[FRESH], counts[_RELEASING] = 0, 0
    return 0


@jit(inline=True)
def _begin(backlog: Backlog, learnt: int) -> None:
    """Sort the fresh rows, and work out from their lag which decisions have been overtaken."""
    counts, fresh = backlog.counts, backlog.order[: backlog.counts[FRESH]]
    _sort_rows(backlog.keys, counts[ROWS] - len(fresh), fresh)
    answered, newest = learnt + counts[ANSWERS], counts[_NEWEST]
    lag = counts[_LAG] * math.exp((counts[_LAG_SEEN_AT] - answered) * (math.log(2) / _HALF_LIFE))
    counts[_AHEAD], counts[_RELEASING] = counts[WAITING], 1
    for row in fresh:
        if backlog.timings[row] != EXPIRED:
            if newest - backlog.keys[row] > lag:
                lag = counts[_LAG] = newest - backlog.keys[row]
                counts[_LAG_SEEN_AT] = answered
            counts[_NEWEST] = max(newest, backlog.keys[row])
            counts[_AHEAD] -= backlog.timings[row] == OVERDUE
    sparse = learnt < FEWEST and answered < _SPARSE * counts[_NEWEST] and _may_be_sales(backlog)
    patience = _FIRST_PATIENCE if sparse or (not learnt and counts[_KINDS] < 2) else _PATIENCE
    overtaken = counts[_NEWEST] - int(patience * (lag + sparse * _SPARSE_LAG)) - FEWEST
    counts[_OVERTAKEN] = overtaken if answered > 2 * FEWEST else 0


@jit
def _may_be_sales(backlog: Backlog) -> bool:
    """Not if enough answers wait, and each is a cost, as in a sample of the latencies."""
    if backlog.gains or backlog.counts[ANSWERS] < FEWEST:
        return True
    for row in range(backlog.counts[ROWS]):
        waits = backlog.keys[row] >= backlog.counts[HEAD] and backlog.timings[row] == ON_TIME
        if waits and backlog.losses[row, 0] <= 0.0:
            return True
    return False


@jit(inline=True)
def _sort_rows(keys: Ints, first: int, out: Ints) -> None:
    """Fill `out` with the rows from `first` on, by key. It is Shell's sort, which needs no room."""
    for n in range(len(out)):
        out[n] = first + n
    gap = len(out)
    while gap > 1:
        gap = max(gap * 5 // 11, 1)
        for n in range(gap, len(out)):
            row, place = out[n], n
            while place >= gap and keys[out[place - gap]] > keys[row]:
                out[place] = out[place - gap]
                place -= gap
            out[place] = row


@jit
def _teach(player: Player, backlog: Backlog, row: int, timing: int) -> None:
    """A decision that is MISSED has no row, and is already in `player.decision`."""
    if timing != MISSED:
        copy_bytes(backlog.rounds[row], backlog.decision)
        copy(backlog.losses[row], player.seen)
        backlog.counts[WAITING] -= timing != ARRIVED
        backlog.counts[ANSWERS] -= timing != ARRIVED and timing != EXPIRED
    player.teach(timing)
