"""Decisions as the caller sees them, and the ids under which they wait for feedback."""

import numbers
from collections.abc import Callable, Collection, Hashable, Sequence
from typing import NamedTuple

import numpy as np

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
_MOST_LISTED = 100  # more open decisions than this are saved as packed columns


class RoundLayout(NamedTuple):
    """How to read a stored round."""

    dtype: np.dtype  # a field for each of the round's
    labels: Sequence[Hashable]  # of the coordinates
    offset: int  # of an id from its key

    def names(self, action: Ints) -> list[Hashable]:
        return [self.labels[i] for i in action.tolist() if i >= 0]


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
        return self._layout.names(self.action)

    @property
    def name(self) -> Hashable:
        """The name of the one arm chosen."""
        if len(self.action) != 1:
            raise InputError(f"this decision chose {len(self.action)} coordinates; use .names")
        return self._layout.labels[self.action.item()]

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
        self.probabilities: Floats = np.array(rounds["weights"])
        longest = rounds["size"].max(initial=0)
        chosen = np.arange(longest) < rounds["size"]
        self.actions: Ints = np.where(chosen, rounds["action"][:, :longest], -1)

    @property
    def names(self) -> list[list[Hashable]]:
        """Each decision's coordinates, by name."""
        return [self._layout.names(action) for action in self.actions]

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<Batch of {len(self):,} decisions>"


def id_in(handle: UserInput) -> int:
    """The id of a decision that was given as itself, or as its id."""
    if isinstance(handle, Decision):
        return handle.id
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
        plain = not isinstance(ids, list | tuple) or {*map(type, ids)} <= {int, np.int64}
        array = np.asarray(ids if plain else ())
        if array.dtype.kind == "i" and array.ndim == 1 and len(array):
            keys = array.astype(np.int64) - self.offset
            if keys.min() >= self._first_own and keys.max() < self.next_id:
                return keys
        return np.array([self.key_of(handle) for handle in ids], np.int64)

    def store_rows(self, rows: np.ndarray) -> Ints:
        """Store rounds that were just issued, a row of bytes each, and return their ids."""
        first, records = self.next_id, rows.view(f"V{rows.shape[1]}").ravel().tolist()
        self.next_id += len(rows)
        self.records.update(zip(range(first, self.next_id), records, strict=True))
        return np.arange(first, self.next_id) + self.offset

    def rows(self, keys: list[int], handles: UserInput = None) -> np.ndarray:
        """The bytes of the rounds with these rising keys, which must be open."""
        if isinstance(handles, Batch) and self._is_all_that_is_open(handles, keys):
            return handles._rounds.view(np.uint8).reshape(len(keys), -1)  # which saves a join
        try:
            joined = b"".join(map(self.records.__getitem__, keys))
        except KeyError as error:
            self.key_of(self.id_of(error.args[0]))
            raise
        return np.frombuffer(joined, np.uint8).reshape(len(keys), len(self.bytes))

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
            return handles.ids.copy(), self._joined([handles._rounds], len(handles))
        ids, parts = [], []
        for handle in handles if np.iterable(handles) else [handles]:
            if isinstance(handle, Decision):
                self._check_own([handle.id])
                ids.append(handle.id)
                part = np.frombuffer(handle._record, handle._layout.dtype)
                if not exact:
                    part = part.copy()
                    part["weights"] = handle.probabilities
            elif exact:
                part = np.frombuffer(self.records[self.key_of(handle)], self.dtype)
                ids.append(handle)
            else:
                raise InputError(
                    "FTPL's log needs the decisions or the batch themselves, and not ids"
                )
            parts.append(part)
        return np.array(ids, np.int64), self._joined(parts, len(ids))

    def _joined(self, parts: list[np.ndarray], count: int) -> np.ndarray:
        if all(part.dtype is self.dtype for part in parts):
            return np.frombuffer(b"".join(map(np.ndarray.tobytes, parts)), self.dtype)
        rounds, start = np.zeros(count, self.dtype), 0
        for part in parts:  # some are from before the learner grew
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

    def describe(self) -> dict[str, UserInput]:
        ids = [*map(self.id_of, self.records)]
        if len(ids) <= _MOST_LISTED:
            described = super().describe()
            for entry, id in zip(described["open"], ids, strict=True):
                entry["known_as"] = id
            return described
        rounds = np.frombuffer(b"".join(self.records.values()), self.dtype)
        columns = {name: rounds[name] for name in Round._fields}
        columns |= {"id": np.fromiter(self.records, np.int64), "known_as": np.array(ids, np.int64)}
        texts = {
            name: packed(column.astype(column.dtype.newbyteorder("<")).tobytes())
            for name, column in columns.items()
        }
        return {"next_id": self.next_id, "open": [], "open_columns": texts}

    def restore(self, described: dict[str, UserInput]) -> None:
        super().restore(described)
        ids = [checks.whole("id", e["known_as"]) for e in described["open"]]
        if texts := described.get("open_columns"):
            keys, ids = (
                np.frombuffer(unpacked(texts[n]), "<i8").tolist() for n in ("id", "known_as")
            )
            if not (self.first_id <= min(keys) <= max(keys) < self.next_id):
                raise InputError("the ids of the open decisions do not fit")
            rounds = np.zeros(len(keys), self.dtype)
            for name in Round._fields:  # one that has since grown is filled up with zeros
                column = np.frombuffer(unpacked(texts[name]), rounds[name].dtype.newbyteorder("<"))
                width = len(column) // len(keys)
                rounds[name][:, :width] = column.reshape(len(keys), width)
            records = self._checked(rounds).view(f"V{self.dtype.itemsize}").tolist()
            self.records.update(zip(keys, records, strict=True))
        self._start_ids(dict(zip(self.records, ids, strict=True)))
