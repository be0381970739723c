"""The columns that candidates add to a log.

`action` has the id that was chosen, and each of its features has a column. `candidates` has the
whole offer as JSON: a list of ids, or an object from ids to features.
"""

import json
import unicodedata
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
#: An offer as a log's JSON has it.
PlainOffer = list[str] | dict[str, UserInput]
_decode_offer = msgspec.json.Decoder(list[str | int] | dict[str, UserInput]).decode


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
        texts = pl.Series(name, [*map(_json_of, values)], pl.String)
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


def _json_of(value: UserInput) -> str:
    """Characters that `tidy` would change when a CSV file is read are written as escapes."""
    text = msgspec.json.encode(value).decode()
    if text.isascii() or ("\xa0" not in text and unicodedata.is_normalized("NFC", text)):
        return text
    return json.dumps(msgspec.json.decode(text), separators=(",", ":"))


def logged_ids(log: Log) -> tuple[list[str], Ints]:
    """The ids that were chosen, and each row's place among them."""
    texts, codes = log.choices
    if not log.given.text:
        cells = Key("", log.given.cells(log.places["action"])).distinct
        return [cell if isinstance(cell, str) else key_text(cell) for cell in cells], codes
    if not has_offers(log):
        return texts, codes
    ids = map(_as_offered, map(texts.__getitem__, codes.tolist()), _offer_cells(log))
    places: dict[str, int] = {}
    codes = np.array([places.setdefault(id, len(places)) for id in ids], np.int64)
    return [*places], codes


def _as_offered(id: str, cell: UserInput) -> str:
    """A file's cells lose their padding and line breaks, but the ids in an offer's JSON do not."""
    if not isinstance(cell, str) or f'"{id}"' in cell or (offer := _offer_in(cell)) is None:
        return id
    import polars as pl

    from regretless.files.cells import tidy

    tidied = tidy(pl.Series([*offer], dtype=pl.String)).to_list()
    return [*offer][tidied.index(id)] if id not in offer and id in tidied else id


def has_offers(log: Log) -> bool:
    if OFFERS not in (names := log.given.names):
        return False
    cells = log.given.cells(names.index(OFFERS))
    first = next((cell for cell in cells if isinstance(cell, str) and cell), "")
    return first.lstrip().startswith(("[", "{"))


def _offer_cells(log: Log) -> list[UserInput]:
    return Key("", log.given.cells(log.given.names.index(OFFERS))).tolist()


def _offer_in(cell: UserInput) -> PlainOffer | None:
    try:
        offer = _decode_offer(cell)
    except (msgspec.DecodeError, TypeError, RecursionError):
        return None
    return offer if isinstance(offer, dict) else [*map(str, offer)]


def logged_offers(log: Log) -> list[PlainOffer]:
    """Each row's candidates."""
    if not has_offers(log):
        raise InputError(
            f"the log needs a column {OFFERS!r} with what each decision was offered, as to_log "
            'writes it: JSON such as ["a", "b"] or {"a": {"year": 1994}, "b": {"year": 2001}}'
        )
    at, found = log.given.names.index(OFFERS), []
    for row, cell in enumerate(_offer_cells(log)):
        if (offer := _offer_in(cell)) is None or len({*offer}) < len(offer):
            fault = "is not JSON that lists candidates" if offer is None else "repeats a candidate"
            raise InputError(f"{log.given.table.where(row, at)}: {quoted(cell)} {fault}")
        found.append(offer)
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
