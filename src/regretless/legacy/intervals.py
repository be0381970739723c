"""The intervals of version 2, which moved a multiple of the scale for each end by its misses."""

import numpy as np
from numpy.typing import ArrayLike

from regretless.base.arrays import Floats
from regretless.games.round import LOWER, UPPER
from regretless.legacy.old_state import OldState
from regretless.policies.forecasts.intervals.scale import ROWS, SPREAD
from regretless.policies.forecasts.intervals.with_interval import (
    CENTRE,
    CONSTANTS,
    NOTES,
    POINT,
    WithInterval,
)

#: They ended a ticket: the spread, the scale, the logarithms of both multiples, and the ends.
OLD_NOTES = 6
_OLD_NUMBERS = 4  # of a series, which are still its first


def start_intervals(policy: WithInterval, old: OldState) -> None:
    """Series and lead times kept the same numbers as now. The multiples shape the histogram."""
    learnt, series = old.read("intervals 1"), policy.series
    numbers = np.reshape(learnt["series.numbers"], (len(series.numbers), 2, _OLD_NUMBERS))
    series.numbers[..., :_OLD_NUMBERS] = numbers
    series.changed[:], series.edition[:] = learnt["series.changed"], learnt["series.edition"]
    policy.scale.leads.flat[:], policy.scale.factors[:] = learnt["leads"], learnt["factors"]

    rows, _, errors, spreads = numbers[:, 0].T
    if (both := (errors > 0) & (spreads > 0)).any():
        policy.scale.pool[2] = np.median(errors[both] / spreads[both])
        policy.scale.pool[:2] = rows[both].sum() * np.array([1.0, 1 / policy.scale.pool[2]])
    if known := numbers[:, 0, ROWS].sum():
        multiples, constants = np.exp(learnt["logs"]), CONSTANTS
        worth = constants.shape_rows + min(known, 1 / constants.slow)
        policy.multiples.errors.start(worth, *multiples / policy.multiples.ends[1])
        policy.multiples.ends[:], policy.informed[:] = multiples * [-1, 1], 1
    for row in old.record["open"]:
        row["ticket"] = with_new_notes(row["ticket"]).tolist()


def with_new_notes(tickets: ArrayLike) -> Floats:
    """One ticket or many. Their outcomes will teach their series, but not the pool."""
    tickets = np.asarray(tickets, np.float64)
    spread, _, below, above, lower, upper = np.moveaxis(tickets[..., -OLD_NOTES:], -1, 0)
    notes = np.zeros((*tickets.shape[:-1], NOTES))
    point = lower + (upper - lower) / (1 + np.exp(above - below))
    notes[..., SPREAD], notes[..., POINT], notes[..., CENTRE] = spread, point, point
    notes[..., LOWER], notes[..., UPPER] = lower, upper
    return np.concatenate([tickets[..., :-OLD_NOTES], notes], axis=-1)
