"""Put an offer before the policy, and draw from it."""

import itertools
from collections.abc import Hashable, Sequence
from typing import NamedTuple, cast

import numpy as np

from regretless.base.arrays import Flags, Floats, Ints, cells_of
from regretless.base.containers import UserInput
from regretless.base.jit import bind, jit, kernel
from regretless.base.numerics import copy
from regretless.contracts.candidates import SLOTS, UNKNOWN, ChoosesCandidates
from regretless.games.round import ON_TIME, buffer_of
from regretless.shell.candidates.ids import Labels, text_of
from regretless.shell.candidates.offers import FeatureRows
from regretless.shell.candidates.remembered import RememberedIds
from regretless.shell.candidates.rounds import OfferedRound
from regretless.shell.candidates.rows import RowsReader, packer, refuse_features
from regretless.shell.features import Features
from regretless.shell.lazy_steps import LazySteps
from regretless.shell.player import Player

_ALL_UNKNOWN = itertools.repeat(UNKNOWN)


@kernel
class DrawState(NamedTuple):
    parity: np.ndarray  # (1,) uint8, which flips in each draw, and so tells of it after Ctrl-C
    places: Ints  # (m,) in the offer, of those chosen
    times: Ints  # this and the next two are those of `RememberedIds`
    clock: Ints
    follows_draws: Flags


@jit
def _note_offered(player: Player, state: DrawState, count: int) -> None:
    for key in player.policy.offer.keys[:count]:  # type: ignore[attr-defined]
        if key != UNKNOWN:
            state.clock[0] += 1
            state.times[key % SLOTS] = state.clock[0]


def _draw(player: Player, state: DrawState, count: int) -> bool:
    """Returns whether it chose an id that now needs a slot."""
    round, offer, unknown = player.decision, player.policy.offer, False  # type: ignore[attr-defined]
    offer.count[0] = count
    player.propose(round)
    player.policy.play(round, player.random)
    offer.count[0] = 0  # so that no later preview reads an old offer
    for k in range(round.size[0]):
        unknown |= offer.keys[round.action[k]] == UNKNOWN
        state.places[k], round.action[k] = round.action[k], k
    if state.follows_draws[0]:
        _note_offered(player, state, count)
    state.parity[0] ^= 1
    return unknown and bool(state.follows_draws[0])


def _look(player: Player, count: int) -> None:
    offer = player.policy.offer  # type: ignore[attr-defined]
    offer.count[0] = count
    player.propose(player.decision)
    offer.count[0] = 0


def _observe_all(
    player: Player, tickets: Floats, losses: Floats, edges: Ints, contexts: Floats
) -> None:
    """Decision n has the rows from `edges[n]` up to `edges[n + 1]`, each a key and its features."""
    round, width = player.decision, tickets.shape[1]
    round.timing[0] = ON_TIME
    for n in range(len(contexts)):
        round.size[0] = edges[n + 1] - edges[n]
        for k in range(round.size[0]):
            copy(tickets[edges[n] + k], round.ticket[k * width :])
            player.seen[k] = losses[edges[n] + k]
        copy(contexts[n], round.context)
        player.policy.observe(round, player.seen)  # type: ignore[attr-defined]


class Drawing(LazySteps):
    """The compiled steps of one player, and the views through which Python feeds them."""

    def __init__(self, player: Player, ids: RememberedIds, described: Features | None) -> None:
        super().__init__()
        round, later = player.decision, self.later
        self.offer = offer = cast(ChoosesCandidates, player.policy).offer
        self.room, self.width = offer.rows.shape
        self.parity, self.context = bytearray(1), cells_of(round.context)
        places, floats = np.zeros(len(round.action), np.int64), np.zeros(0)
        parity = np.frombuffer(self.parity, np.uint8)
        state = DrawState(parity, places, ids.times, ids.clock, ids.follows_draws)
        self._ids, self._reader = ids, RowsReader(described, offer.rows) if described else None
        # A memoryview is far quicker to index than an array.
        self._keys, self._probabilities = offer.keys.data, cells_of(offer.probabilities)
        self._places, self._size, self._ticket = (
            places.data,
            round.size.data,
            cells_of(round.ticket),
        )
        self._bytes = buffer_of(round).data
        # The first three take the number of candidates.
        self.draw = later("draw", lambda: bind(_draw, player, state, like=(0,), brief=True))
        self.note_offered = later(
            "note_offered", lambda: bind(_note_offered, player, state, like=(0,), brief=True)
        )
        self.look = later("look", lambda: bind(_look, player, like=(0,), brief=True))
        logged = floats[None], floats, places, floats[None]
        self.observe_all = later("observe_all", lambda: bind(_observe_all, player, like=logged))

    def bind_steps(self) -> None:
        self.bind_all()
        if self._reader is not None:
            self._reader.bind_steps()

    def write(self, labels: Labels, rows: FeatureRows) -> None:
        """Write an offer for which there is room."""
        known: dict[UserInput, int]
        known = self._ids.keys_of_numbers if type(labels[0]) is int else self._ids.keys
        keys = map(known.get, labels, _ALL_UNKNOWN)  # type: ignore[arg-type]
        packer(len(labels), "q")(self._keys, 0, *keys)
        if self._reader is not None:
            self._reader.take(labels, rows)
        elif rows is not None:
            refuse_features(labels, rows)  # type: ignore[arg-type]

    def remember_chosen(self, labels: Labels) -> None:
        """Give a slot to each id just chosen that had none. To repeat this changes nothing more."""
        for k in range(self._size[0]):
            if self._ticket[at := k * (1 + self.width)] == UNKNOWN:
                self._ticket[at] = self._ids.remember(text_of(labels[self._places[k]]))

    def record(self, ids: Sequence[Hashable], labels: Labels) -> OfferedRound:
        """The round that was just drawn from these candidates."""
        record = OfferedRound(self._bytes.tobytes())
        record.ids, record.labels = ids, labels
        record.places = self._places.tolist()
        if len(ids) < len(record.places):
            del record.places[len(ids) :]
        record.probabilities = self._probabilities[: len(ids)].tobytes()
        if self._reader is not None:
            record.rows = self._reader.cells[: len(ids) * self.width].tobytes()
        return record
