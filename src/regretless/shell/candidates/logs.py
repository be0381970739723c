"""The columns that candidates add to a log.

`action` has the id that was chosen, and each of its features has a column. `candidates` has the
whole offer as JSON: a list of ids, or an object from ids to features.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from regretless.base.arrays import Floats, Ints
from regretless.base.containers import UserInput
from regretless.base.errors import InputError
from regretless.files.key import Key, key_text
from regretless.files.logs import Log
from regretless.files.names import folded, locate, quoted
from regretless.files.vocabulary import LOG_COLUMNS
from regretless.shell.candidates.rounds import OfferedRound
from regretless.shell.contexts import from_columns
from regretless.shell.features import Features

if TYPE_CHECKING:
    import polars

OFFERS, PROBABILITIES = "candidates", "probabilities"
PREFIX = "candidate_"  # of a feature's column, if its own name would be ambiguous
_RESERVED = {OFFERS, PROBABILITIES, *(name for names in LOG_COLUMNS.values() for name in names)}


def plain_offer(record: OfferedRound, described: Features | None) -> UserInput:
    """An offer with its categories by name, in a form that `choose` and JSON both take."""
    if described is None:
        return record.texts
    rows = np.frombuffer(record.rows).reshape(-1, described.count)
    return dict(zip(record.texts, map(described.plain, rows), strict=True))


def with_candidates(
    log: "polars.DataFrame",
    records: Sequence[OfferedRound],
    described: Features | None,
    offers: bool,
    all_probabilities: bool,
) -> "polars.DataFrame":
    """Complete the log of these rounds, whose actions are so far only places in their slates."""
    import polars as pl

    def for_each_row(name: str, values: list[UserInput]) -> "polars.Series":
        texts = pl.Series(name, [msgspec.json.encode(each).decode() for each in values], pl.String)
        return texts.gather(np.repeat(np.arange(len(records)), [len(r.places) for r in records]))

    added = []
    if described is not None:
        width = described.count
        rows = [np.frombuffer(r.rows).reshape(-1, width)[r.places] for r in records]
        named, taken = isinstance(described.given, list), _RESERVED | {*map(folded, log.columns)}
        for name, cells in described.columns(np.vstack([np.empty((0, width)), *rows])).items():
            title = name if named and folded(name) not in taken else PREFIX + name
            kind = pl.String if isinstance(cells, list) else pl.Float64
            added.append(pl.Series(title, cells, kind, nan_to_null=True))
    if offers:
        added.append(for_each_row(OFFERS, [plain_offer(r, described) for r in records]))
    if all_probabilities:
        lists = [np.frombuffer(record.probabilities).tolist() for record in records]
        added.append(for_each_row(PROBABILITIES, lists))
    if clash := {*log.columns}.intersection(column.name for column in added):
        raise InputError(f"a log needs the name {clash.pop()!r}, which a feature has")
    chosen = pl.Series("action", [id for record in records for id in record.chosen], pl.String)
    return log.with_columns(chosen, *added)


def logged_ids(log: Log) -> tuple[list[str], Ints]:
    """The ids that were chosen, and each row's place among them. Only a file's are stripped."""
    texts, codes = log.choices
    if not log.given.text:
        cells = Key("", log.given.cells(log.places["action"])).distinct
        texts = [cell if isinstance(cell, str) else key_text(cell) for cell in cells]
    return texts, codes


def has_offers(log: Log) -> bool:
    if OFFERS not in (names := log.given.names):
        return False
    return str(log.given.cells(names.index(OFFERS))[0]).lstrip().startswith(("[", "{"))


def logged_offers(log: Log) -> list[list[str] | dict[str, UserInput]]:
    """Each row's candidates."""
    if not has_offers(log):
        raise InputError(
            f"the log needs a column {OFFERS!r} with what each decision was offered, as to_log "
            'writes it: JSON such as ["a", "b"] or {"a": {"year": 1994}, "b": {"year": 2001}}'
        )
    at, found = log.given.names.index(OFFERS), []
    decode = msgspec.json.Decoder(list[str | int] | dict[str, UserInput]).decode
    for row, text in enumerate(Key("", log.given.cells(at)).tolist()):
        try:
            offer = decode(text or "")
        except (msgspec.DecodeError, TypeError, RecursionError):
            where = log.given.table.where(row, at)
            raise InputError(f"{where}: {quoted(text)} is not JSON that lists candidates") from None
        found.append(offer if isinstance(offer, dict) else [*map(str, offer)])
    return found


def chosen_features(
    log: Log, described: Features | None, context: Features | None
) -> tuple[Floats, Log]:
    """The features of each row's candidate, and the log without the candidates' columns.

    They must go, or a film's `year` would be taken for the time of the decision, or for a context.
    """
    given = log.given
    own = {name.removeprefix(PREFIX): at for at, name in enumerate(given.names) if _is_own(name)}
    rows = np.empty((len(log), 0))
    if described is not None:
        wanted = described.names if isinstance(described.given, list) else []
        taken = {*map(folded, context.names if context else ())} | _RESERVED
        for name in (name for name in wanted if name not in own):
            title = PREFIX + name if folded(name) in taken else name
            own[name] = locate([title], given.names, given.table.source, "column")[0]
        if not own:
            raise InputError(f"the log needs the chosen candidate's features, as columns {PREFIX}*")
        columns = given.without({*range(len(given.names))} - {*own.values()})
        names = tuple(sorted(own, key=own.__getitem__))
        columns = replace(columns, table=replace(columns.table, names=names))
        rows = from_columns(described, columns, range(len(names)))
    return rows, without_candidates(log, own.values())


def without_candidates(log: Log, others: Collection[int] = ()) -> Log:
    """The log without its offers, the columns marked as the candidate's, and these `others`."""
    names = log.given.names
    left_out = {at for at, name in enumerate(names) if _is_own(name)} | {*others}
    if has_offers(log):
        left_out |= {at for at, name in enumerate(names) if name in (OFFERS, PROBABILITIES)}
    left_out -= {*log.places.values()}
    places = {role: at - sum(k < at for k in left_out) for role, at in log.places.items()}
    return Log(log.given.without(left_out), places, log.table)


def _is_own(name: str) -> bool:
    return name.startswith(PREFIX)
