"""Decisions as the caller sees them, and the ids under which they wait for feedback."""

import numbers
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from regretless.base import checks
from regretless.base.arrays import Floats, Ints
from regretless.base.containers import UserInput
from regretless.base.errors import InputError
from regretless.files.log_ids import new_offset
from regretless.files.state import packed, unpacked
from regretless.games.round import ForecastRound, Round
from regretless.shell.open_rounds import OpenRounds
from regretless.shell.problem import Problem
from regretless.shell.transaction import Rewind

MOST_OPEN, MOST_OPEN_BYTES = 1_000_000, 1 << 30
PLAIN_IDS = frozenset({int, np.int64})
MOST_LISTED = 100  # more open or held rounds than this are saved as packed columns


class RoundLayout(NamedTuple):
    """How to read a stored round."""

    dtype: np.dtype  # a field for each of the round's
    labels: Sequence[Hashable]  # of the coordinates
    offset: int  # of an id from its key


Layout = RoundLayout  # a pickled `Decision` may ask for it by this name


class Decision:
    """What `choose()` returns. Pass it, or its `id`, to `update` when the losses are known."""

    __slots__ = ("_key", "_layout", "_record", "action")

    action: Ints  # the coordinates chosen
    _key: int
    _record: bytes  # of its round. Being immutable, no caller can poison a learner with it.
    _layout: RoundLayout

    @property
    def id(self) -> int:
        """A whole number that no other learner, worker or restart gives out."""
        return self._key + self._layout.offset

    @property
    def probabilities(self) -> Floats:
        """The probability that each coordinate had of being chosen. With cycles, an upper bound."""
        return np.frombuffer(self._record, self._layout.dtype)["weights"][0].copy()

    @property
    def names(self) -> list[Hashable]:
        """The coordinates chosen, by name. With no names they are indices, or pairs of nodes."""
        labels = self._layout.labels
        return [labels[i] for i in self.action.tolist()]

    @property
    def name(self) -> Hashable:
        """The name of the one arm chosen."""
        try:
            return self._layout.labels[self.action.item()]
        except ValueError:
            count = len(self.action)
            raise InputError(f"this decision chose {count} coordinates; use .names") from None

    def __repr__(self) -> str:
        return f"Decision(id={self.id}, action={self.action.tolist()})"


class EstimatedDecision(Decision):
    """The decision of a policy that does not know its own probabilities."""

    _estimate: Callable[[], Floats]

    @classmethod
    def of(cls, plain: Decision, estimate: Callable[[], Floats]) -> "EstimatedDecision":
        decision = cls()
        decision.action, decision._key, decision._record = plain.action, plain._key, plain._record
        decision._layout, decision._estimate = plain._layout, estimate
        return decision

    @property
    def probabilities(self) -> Floats:
        """Each coordinate's probability, estimated from further draws when it is read."""
        return self._estimate()


class Batch:
    """What `choose_many` returns: `ids`, `actions` and `probabilities`, with a row a decision.

    Actions that are shorter than the longest are filled up with -1.
    """

    def __init__(self, ids: Ints, rounds: np.ndarray, layout: RoundLayout) -> None:
        self.ids, self._rounds, self._layout = ids, rounds, layout
        self._end = int(ids[-1]) + 1 if len(ids) else 0  # the next id, if no decision follows
        self.actions: Ints = rounds["action"].copy()
        sizes, width = rounds["size"], self.actions.shape[1]
        if not len(ids) or sizes.item(sizes.argmin()) < width:
            longest = sizes.max(initial=0)
            self.actions = np.where(np.arange(longest) < sizes, self.actions[:, :longest], -1)

    @cached_property
    def probabilities(self) -> Floats:
        return np.array(self._rounds["weights"])

    @property
    def names(self) -> list[list[Hashable]]:
        """Each decision's coordinates, by name."""
        labels = self._layout.labels
        if self.actions.shape[1] == 1:  # as below, in a third of the time
            return [[labels[i]] if i >= 0 else [] for i in self.actions[:, 0].tolist()]
        return [[labels[i] for i in action if i >= 0] for action in self.actions.tolist()]

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<Batch of {len(self):,} decisions>"


def id_in(handle: UserInput) -> int:
    """The id of a decision that was given as itself, or as its id."""
    if isinstance(handle, Decision):
        return handle.id
    if type(handle) is np.int64:  # as a batch's ids are, and far quicker to tell than below
        return int(handle)
    is_float = isinstance(handle, float)
    whole = handle.is_integer() if is_float else isinstance(handle, numbers.Integral)
    if not whole or isinstance(handle, bool):
        raise InputError(f"give the decision itself or its id, not {handle!r:.80}")
    return int(handle)


def ids_in(handles: UserInput) -> UserInput:
    """A batch's ids, or else the decisions or ids as they were listed."""
    ids = handles.ids if isinstance(handles, Batch) else handles
    if isinstance(ids, str) or not np.iterable(ids):
        raise InputError(f"give a batch, or a list of decisions or ids, not {ids!r:.80}")
    return ids


def packed_columns(rounds: np.ndarray, **others: np.ndarray) -> dict[str, str]:
    """Each field of the rounds, and each other array, as text."""
    columns = {name: rounds[name] for name in Round._fields} | others
    return {
        name: packed(column.astype(column.dtype.newbyteorder("<")).tobytes())
        for name, column in columns.items()
    }


def unpacked_column(text: str, dtype: DTypeLike) -> np.ndarray:
    return np.frombuffer(unpacked(text), np.dtype(dtype).newbyteorder("<")).astype(dtype)


def _unknown(id: int) -> InputError:
    return InputError(
        f"decision {id} is unknown: another learner or worker made it, or it was not open when "
        "this state was saved"
    )


class OpenDecisions(OpenRounds[Round]):
    """Records are kept under keys that count from 1. A caller sees a key plus a random offset.

    The offset is new in every learner, copy, loaded file and forked process, whatever the seed.
    So no other worker's id fits, nor one from after the save that a restart went back to.
    """

    def __init__(self, round: Round, problem: Problem) -> None:
        most = MOST_OPEN_BYTES // sum(field.nbytes for field in round)
        super().__init__(round, "decision", "feedback", 1, max(1, min(MOST_OPEN, most)))
        if problem.feedback != "full":  # nothing then asks for the oldest, and a dict is quicker
            self.records = {}
        fields = zip(round._fields, round, strict=True)
        self.dtype = np.dtype([(name, array.dtype, array.shape) for name, array in fields])
        self._opaque = np.dtype(f"V{self.dtype.itemsize}")  # whose items come out as bytes
        self.size = round.size.data  # of the action. A memoryview is far quicker to index.
        self.names = problem.actions.names  # of the coordinates
        self.layout = RoundLayout(self.dtype, self.names or problem.actions.labels, 0)
        self._start_ids({})

    def rename(self, names: tuple[str, ...] | None) -> None:
        """Name the coordinates, as the first labelled feedback does if they have no names."""
        if names and names != self.names:
            self.layout, self.names = self.layout._replace(labels=names), names

    def mark(self, closing: Collection[int] | None = None) -> Rewind:
        rewind_records, layout, names = super().mark(closing), self.layout, self.names

        def rewind() -> None:
            rewind_records()
            self.layout, self.names = layout, names

        return rewind

    def check_room(self, count: int) -> None:
        if len(self.records) + count > self.limit:
            raise InputError(
                f"{count:,} more would pass the limit of {self.limit:,} open decisions: "
                "use smaller batches, and answer or expire() the earlier ones"
            )

    def _start_ids(self, inherited: dict[int, int]) -> None:
        """`inherited` has the id of each key that is open now, which stays as it is."""
        self.offset, self._first_own = new_offset(), self.next_id
        self.layout = self.layout._replace(offset=self.offset)
        self._ids, self._keys = inherited, {id: key for key, id in inherited.items()}

    def renew_ids(self) -> None:
        self._start_ids({key: self.id_of(key) for key in self.records})

    def take_over(self, old: OpenRounds[Round] | OpenRounds[ForecastRound]) -> None:
        assert isinstance(old, OpenDecisions)
        super().take_over(old)
        self.offset, self._first_own = old.offset, old._first_own
        self._ids, self._keys = old._ids, old._keys
        self.layout = self.layout._replace(offset=self.offset)

    def _check_own(self, ids: list[int]) -> None:
        """Refuse an id that was neither given out here nor open when this state was loaded."""
        first, end = self._first_own + self.offset, self.next_id + self.offset
        for id in ids:
            if not (first <= id < end or id in self._keys):
                raise _unknown(id)

    def id_of(self, key: int) -> int:
        return self._ids.get(key, key + self.offset)

    def ids_of(self, keys: Iterable[int]) -> list[int]:
        offset = self.offset
        return [*map(self.id_of, keys)] if self._ids else [key + offset for key in keys]

    def key_of(self, handle: UserInput) -> int:
        """The key of an open decision, from the decision or its id."""
        id = handle if type(handle) is int else id_in(handle)
        key = id - self.offset
        if not self._first_own <= key < self.next_id:
            key = self._keys.get(id, 0)
        if key in self.records:
            return key
        if key:
            raise InputError(f"decision {id} already had its feedback, or has expired")
        raise _unknown(id)

    def keys_of(self, handles: UserInput) -> Ints:
        """The keys of a batch, or of a list of decisions or ids. `rows` finds any that is shut."""
        ids = ids_in(handles)
        plain = not isinstance(ids, list | tuple) or {*map(type, ids)} <= PLAIN_IDS
        array = np.asarray(ids if plain else ())
        if array.dtype.kind == "i" and array.ndim == 1 and len(array):
            keys = array.astype(np.int64) - self.offset
            # On a short array, `min` takes ten times as long as `argmin`.
            if keys[keys.argmin()] >= self._first_own and keys[keys.argmax()] < self.next_id:
                return keys
        return np.array([self.key_of(handle) for handle in ids], np.int64)

    def store_rows(self, rows: np.ndarray) -> Ints:
        """Store rounds that were just issued, a row of bytes each, and return their ids."""
        first, records = self.next_id, np.frombuffer(rows, self._opaque).tolist()
        self.next_id += len(rows)
        self.records.update(zip(range(first, self.next_id), records, strict=True))
        return np.arange(first + self.offset, self.next_id + self.offset)

    def rows(self, keys: list[int], handles: UserInput = None) -> np.ndarray:
        """The bytes of the rounds with these rising keys, which must be open."""
        if isinstance(handles, Batch) and self._is_all_that_is_open(handles, keys):
            return np.frombuffer(handles._rounds, np.uint8).reshape(len(keys), -1)  # with no join
        try:
            joined = b"".join(map(self.records.__getitem__, keys))
        except KeyError as error:
            self.key_of(self.id_of(error.args[0]))
            raise
        return np.frombuffer(joined, np.uint8).reshape(len(keys), len(self.bytes))

    def typed(self, rows: np.ndarray) -> np.ndarray:
        """A view of rounds' bytes that has their fields."""
        return np.frombuffer(rows, self.dtype)

    def _is_all_that_is_open(self, batch: Batch, keys: list[int]) -> bool:
        first, records = self.next_id - len(keys), self.records
        newest = batch._layout is self.layout and batch._end == self.next_id + self.offset
        whole = len(batch._rounds) == len(keys) == len(records)
        return newest and whole and keys[0] == first == next(iter(records))

    def rounds_of(self, handles: UserInput, exact: bool) -> tuple[Ints, np.ndarray]:
        """The ids of a batch or of some decisions, and their rounds in the present layout.

        A round holds codes of arms and categories, which only its own learner can read. Unless
        they are `exact`, its probabilities are only stand-ins for those that the decision states.
        """
        if isinstance(handles, Batch):
            self._check_own(handles.ids.tolist())
            rounds = handles._rounds
            return handles.ids.copy(), self._joined([(rounds.tobytes(), rounds.dtype)], len(rounds))
        ids, parts = [], []
        for handle in handles if np.iterable(handles) else [handles]:
            if isinstance(handle, Decision):
                ids.append(handle.id)
                part = handle._record, handle._layout.dtype
                if not exact:
                    estimated = np.frombuffer(*part).copy()
                    estimated["weights"] = handle.probabilities
                    part = estimated.tobytes(), estimated.dtype
            elif exact:
                part = self.records[self.key_of(handle)], self.dtype
                ids.append(handle)
            else:
                raise InputError(
                    "FTPL's log needs the decisions or the batch themselves, and not ids"
                )
            parts.append(part)
        self._check_own(ids)
        return np.array(ids, np.int64), self._joined(parts, len(ids))

    def _joined(self, parts: list[tuple[bytes, np.dtype]], count: int) -> np.ndarray:
        if all(dtype is self.dtype for _, dtype in parts):
            return np.frombuffer(b"".join([raw for raw, _ in parts]), self.dtype)
        rounds, start = np.zeros(count, self.dtype), 0
        for raw, dtype in parts:  # some are from before the learner grew
            part = np.frombuffer(raw, dtype)
            for name in "size", "action", "weights", "context":
                rounds[name][start : start + len(part), : part[name].shape[1]] = part[name]
            start += len(part)
        return rounds

    def fields(self, record: bytes) -> dict[str, UserInput]:
        """JSON has no NaN, so a missing feature is None."""
        fields = super().fields(record)
        return fields | {"context": [None if x != x else x for x in fields["context"]]}

    def record(self, fields: dict[str, UserInput]) -> bytes:
        record = self._checked(np.frombuffer(super().record(fields), self.dtype).copy()).tobytes()
        self.bytes[:] = record  # the next decision resets `available` only if it is `restricted`
        return record

    def _checked(self, rounds: np.ndarray) -> np.ndarray:
        """Refuses indices that could lead compiled code out of its arrays."""
        for name, most in ("size", len(self.round.action)), ("action", len(self.round.weights) - 1):
            if not 0 <= rounds[name].min() <= rounds[name].max() <= most:
                raise InputError("an open decision's action does not fit")
        rounds["restricted"][:, 0] = ~rounds["available"].all(axis=1)  # as a newcomer was not
        return rounds

    def unpacked_rounds(self, texts: dict[str, str], count: int) -> np.ndarray:
        """The reverse of `packed_columns`. A field that has since grown is filled up with zeros."""
        rounds = np.zeros(count, self.dtype)
        for name in Round._fields:
            column = unpacked_column(texts[name], rounds[name].dtype)
            width = len(column) // count
            rounds[name][:, :width] = column.reshape(count, width)
        return self._checked(rounds)

    def describe(self) -> dict[str, UserInput]:
        ids = self.ids_of(self.records)
        if len(ids) <= MOST_LISTED:
            described = super().describe()
            for entry, id in zip(described["open"], ids, strict=True):
                entry["known_as"] = id
            return described
        rounds = np.frombuffer(b"".join(self.records.values()), self.dtype)
        keys = np.fromiter(self.records, np.int64)
        texts = packed_columns(rounds, id=keys, known_as=np.array(ids, np.int64))
        return {"next_id": self.next_id, "open": [], "open_columns": texts}

    def restore(self, described: dict[str, UserInput]) -> None:
        super().restore(described)
        ids = [checks.whole("id", e["known_as"]) for e in described["open"]]
        if texts := described.get("open_columns"):
            keys, ids = (unpacked_column(texts[n], np.int64).tolist() for n in ("id", "known_as"))
            if not (self.first_id <= min(keys) <= max(keys) < self.next_id):
                raise InputError("the ids of the open decisions do not fit")
            records = self.unpacked_rounds(texts, len(keys)).view(self._opaque).tolist()
            self.records.update(zip(keys, records, strict=True))
        self._start_ids(dict(zip(self.records, ids, strict=True)))
