"""The state that a `Learner` or a `Combiner` keeps, and all that is done to it as a whole."""

import threading
import weakref
from collections.abc import Callable, Collection
from functools import cached_property
from typing import Generic, Protocol, TypeVar

import numpy as np

from regretless.base import checks
from regretless.base.arrays import Ints
from regretless.base.containers import UserInput
from regretless.base.jit import bind, compiles, is_ours
from regretless.base.random import seeded
from regretless.contracts.abilities import admit
from regretless.contracts.guarantee import DEPARTURES
from regretless.games.round import ForecastRound, Round
from regretless.shell import forking, parts
from regretless.shell.open_rounds import OpenRounds
from regretless.shell.transaction import ArrayState, Rewind, Transaction

#: State as plain data. What is loaded may hold anything, so it is checked as it is read.
Record = dict[str, UserInput]


class RootKernel(Protocol):
    """The kernel that holds a policy and everything else that compiled code needs."""

    @property
    def policy(self) -> object: ...

    @property
    def rounds(self) -> Ints: ...


Result = TypeVar("Result")
Root = TypeVar("Root", bound=RootKernel)
Open = TypeVar("Open", bound=OpenRounds[Round] | OpenRounds[ForecastRound])


class Engine(Generic[Root, Open]):
    """A player with its open rounds. Hold `lock` while reading or changing either."""

    def __init__(self, player: Root, open_rounds: Open) -> None:
        self.player, self.open_rounds = player, open_rounds
        self.lock = threading.RLock()
        self.departures: set[str] = set()  # from the textbook game, as keys of DEPARTURES
        self.seeded = True  # if not, it draws afresh when it is loaded, copied or forked
        self._contents = _Contents(player)
        self._outermost: Callable[[], Transaction | None] = lambda: None
        forking.engines[id(self)] = self

    @property
    def rounds(self) -> int:
        """How many rounds the policy has learnt from."""
        return int(self.player.rounds[0])

    @property
    def arrays(self) -> list[np.ndarray]:
        """Every `State` array of the player."""
        return self._contents.arrays

    @property
    def state_bytes(self) -> int:
        return self._contents.state.size

    @property
    def has_user_code(self) -> bool:
        """If it has none, a compiled step refuses before it changes anything, and cannot fail."""
        return self._contents.has_user_code

    @property
    def compiles(self) -> bool:
        """Whether the player runs as machine code. One that holds a Python object does not."""
        return compiles(self.player)

    def bind(
        self, function: Callable[..., Result], *fixed: object, like: tuple[object, ...] = ()
    ) -> Callable[..., Result]:
        """`function(player, *fixed, ...)`, compiled. This is how a run plays many rounds."""
        bound: Callable[..., Result] = bind(function, self.player, *fixed, like=like)
        return bound

    def as_kernel(self) -> Root:
        """The player, for another kernel to hold. That one then plays it, in place of the owner."""
        return self.player

    def resume(self) -> None:
        """Rebuild the scratch that follows from the `State` arrays, after these were replaced."""
        for resume in self._contents.resumers:
            resume()

    def resume_policy(self) -> None:
        """Like `resume`, where the player's own scratch is not needed."""
        for resume in self._contents.policy_resumers:
            resume()

    def reseed(self, seed: int | None) -> None:
        # Only the counters of random numbers are unsigned, and the player's comes first.
        own, *others = (array for array in self.arrays if array.dtype == np.uint64)
        own[:] = seeded(seed).counter
        for stream, counter in enumerate(others, 2):
            counter[:] = seeded(seed, stream).counter
        self.seeded = seed is not None

    def mark_arrays(self) -> Rewind:
        return self._contents.state.mark()

    def transaction(
        self, *others: Rewind, closing: Collection[int] | None = None, plays: bool = True
    ) -> Transaction:
        """Mark the engine, with the marks of its owner's `others` parts. Take `lock` first.

        `closing` has the keys of the open rounds that the block may close, by default any. To list
        them saves copying the rest. So does `plays=False`, if the player is left alone.
        """
        player, opened, contents = self.player, self.open_rounds, self._contents
        departures = frozenset(self.departures)

        def rewind() -> None:
            self.player, self.open_rounds, self._contents = player, opened, contents
            self.departures = set(departures)
            self.resume()

        arrays = [self.mark_arrays()] if plays else []
        transaction = Transaction(*others, opened.mark(closing), *arrays, rewind)
        if (outermost := self._outermost()) is None or not outermost.is_open:
            self._outermost = weakref.ref(transaction)
        return transaction

    def atomic(self, step: Callable[..., int], *also: np.ndarray) -> Callable[..., int]:
        """A compiled step, made to undo itself if a user's code fails within it.

        `also` has any arrays that it changes besides the player's `State`.
        """
        if not self.has_user_code:
            return step
        state, resumers = ArrayState([*self.arrays, *also]), self._contents.policy_resumers

        def undone_on_error(*args: object) -> int:
            with Transaction(state.mark(), *resumers):
                return step(*args)

        return undone_on_error

    def grow(self, player: Root, open_rounds: Open | None = None, newcomer: bool = False) -> None:
        """Go on with a new player that has more room. Call it within a transaction.

        Its arrays start as the present ones. With `newcomer`, the policy then sets up one more
        choice. If its rounds are larger too, the open ones move to the empty `open_rounds`.
        """
        old = self.player
        parts.copy_state(old, player)
        if newcomer:
            admit(player.policy, old.policy)
            if self.rounds or self.open_rounds.next_id > self.open_rounds.first_id:
                self.departures.add("added")
            if self.open_rounds.records:
                self.departures.add("added while open")
        if open_rounds is not None:
            open_rounds.take_over(self.open_rounds)
            self.open_rounds = open_rounds
        self.player, self._contents = player, _Contents(player)
        self.resume()

    def snapshot(self, record: Record) -> Record:
        """A copy of all that changes. `record` has what the engine's owner keeps itself."""
        own = {"departures": sorted(self.departures), "seeded": self.seeded}
        own |= self.open_rounds.describe()
        return {"record": record | own, "parts": parts.saved_parts(self.player)}

    def restore(self, snapshot: Record, horizon: int | None = None) -> None:
        """The reverse of `snapshot`. The owner reads its own entries of `snapshot["record"]`."""
        record = snapshot["record"]
        parts.restore_parts(self.player, snapshot["parts"])
        checks.whole("rounds", self.rounds, 0, horizon or 2**61)
        self.departures = {checks.one_of("departure", d, DEPARTURES) for d in record["departures"]}
        self.open_rounds.restore(record)
        self.seeded = bool(record.get("seeded", self.seeded))  # earlier formats do not say
        self._draw_apart()
        self.resume()

    def after_fork(self, was_busy: bool) -> None:
        """In a forked child. If another thread was in a call, that call will never end here."""
        if was_busy:
            self.lock = threading.RLock()
            if (unfinished := self._outermost()) is not None:
                unfinished.rewind()
        self.open_rounds.renew_ids()
        self._draw_apart()

    def _draw_apart(self) -> None:
        """Copies that drew alike would make the probabilities in their joint log false."""
        if not self.seeded:
            self.reseed(None)


class _Contents:
    """What is found by walking a player's tree of kernels. Many learners never need it."""

    def __init__(self, player: RootKernel) -> None:
        self._player = player

    @cached_property
    def arrays(self) -> list[np.ndarray]:
        return parts.state_arrays(self._player)

    @cached_property
    def state(self) -> ArrayState:
        return ArrayState(self.arrays)

    @cached_property
    def resumers(self) -> list[Callable[[], None]]:
        return parts.resumers(self._player)

    @cached_property
    def policy_resumers(self) -> list[Callable[[], None]]:
        return parts.resumers(self._player.policy)

    @cached_property
    def has_user_code(self) -> bool:
        return not is_ours(self._player)
