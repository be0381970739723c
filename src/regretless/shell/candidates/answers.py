"""Match losses that are labelled by the candidates' ids to the places in a slate."""

from collections.abc import Iterable

import numpy as np

from regretless.base.containers import UserInput
from regretless.files.labels import arranged
from regretless.shell.candidates.ids import text_of
from regretless.shell.candidates.rounds import OfferedRound

UNLABELLED = frozenset({float, int, bool, list, np.ndarray})


def in_slate_order(losses: UserInput, record: OfferedRound) -> UserInput:
    """One decision's losses. Those with no labels stay as they are."""
    if type(losses) is dict:
        losses = {text_of(id): loss for id, loss in losses.items()}
    return arranged("losses", losses, record.chosen, ())


def in_slate_orders(losses: UserInput, records: Iterable[OfferedRound]) -> UserInput:
    """The same for a list of decisions' losses. One of the wrong length is refused later."""
    if not isinstance(losses, list | tuple) or UNLABELLED.issuperset(map(type, losses)):
        return losses
    records = [*records]
    return [*map(in_slate_order, losses, records)] if len(losses) == len(records) else losses
