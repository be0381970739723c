"""Read the feedback for many decisions at once."""

from collections.abc import Sequence

import numpy as np

from regretless.base.arrays import Floats, Ints
from regretless.base.containers import (
    UserInput,
    as_array,
    column_names,
    is_frame,
    is_mapping,
    is_pandas,
    rows_of,
)
from regretless.base.errors import InputError
from regretless.files.labels import by_label, has_pairs, names_in
from regretless.games.actions.action_set import ActionSet
from regretless.shell.decisions import PLAIN_IDS, OpenDecisions

_UNLABELLED = {float, int, bool, np.float64, list, tuple, np.ndarray}


def keys_and_losses(
    opened: OpenDecisions, losses: UserInput, decisions: UserInput
) -> tuple[Ints, UserInput]:
    """The keys under which the decisions are stored, and their losses in the same order.

    If `losses` is a mapping or has an index, its labels are the decisions' ids.
    """
    if decisions is None:
        if not is_mapping(losses) or is_frame(losses):
            raise InputError("update_many needs the batch or its ids, or else losses by id")
        decisions = list(losses.keys())
        if type(losses) is dict and {*map(type, decisions)} <= PLAIN_IDS:
            losses = list(losses.values())
    keys = opened.keys_of(decisions)
    if is_mapping(losses) and len(keys):
        losses = in_order_of(opened.ids_of(keys.tolist()), losses)
    return keys, losses


def in_order_of(ids: list[int], losses: UserInput) -> UserInput:
    """Losses that are labelled by id, in this order. Others stay as they are.

    So does a pandas Series or frame whose index holds none of the ids.
    """
    if is_pandas(losses):
        labels = losses.index.tolist()
        if {*labels}.isdisjoint(ids):
            return losses
        places = _checked_places(labels, ids)
        return losses.iloc[[places[id] for id in ids]]
    if is_mapping(losses):
        _checked_places(list(losses.keys()), ids)
        return [losses[id] for id in ids]
    return losses


def _checked_places(labels: list[object], ids: list[int]) -> dict[object, int]:
    """Where each label stands. Refuses labels that repeat, or that lack one of the ids."""
    places = {label: place for place, label in enumerate(labels)}
    if missing := [id for id in ids if id not in places]:
        raise InputError(f"there is no loss for decision {missing[0]}")
    if len(places) < len(labels):
        twice = next(label for place, label in enumerate(labels) if places[label] != place)
        raise InputError(f"the losses have decision {twice} twice")
    return places


def in_rising_order(opened: OpenDecisions, keys: Ints) -> tuple[list[int], Ints]:
    """These keys from the oldest decision to the newest, and the permutation that sorts them."""
    rising = keys[order := keys.argsort(kind="stable")]
    if len(twice := (rising[1:] == rising[:-1]).nonzero()[0]):
        raise InputError(f"decision {opened.id_of(int(rising[twice[0]]))} is given twice")
    return rising.tolist(), order


def _first_labelled(losses: UserInput) -> UserInput:
    """The first row that carries labels, if any does."""
    if is_frame(losses):
        return losses[:1]
    if not isinstance(losses, list | tuple) or {*map(type, losses)} <= _UNLABELLED:
        return None
    return next((row for row in losses if by_label(row, None)), None)


def names_of(losses: UserInput, actions: ActionSet) -> tuple[str, ...] | None:
    """The names that these rows give to choices that have none."""
    first = _first_labelled(losses)
    return None if actions.edges and has_pairs(first) else names_in(first, actions.dimension)


def as_matrix(losses: UserInput, count: int, longest: int, padded: bool) -> Floats | None:
    """A plain array of losses, with a row for each of `count` decisions, or else None.

    Where actions differ in size, their rows may be `padded` as a batch's actions are.
    """
    if _first_labelled(losses) is not None:
        return None
    try:
        matrix = as_array(losses)
    except ValueError:  # its rows differ in length
        return None
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    if matrix.dtype.kind not in "fiub" or matrix.ndim != 2 or len(matrix) != count:
        return None
    fits = matrix.shape[1] >= longest if padded else matrix.shape[1] == longest
    return matrix[:, :longest].astype(np.float64) if fits else None


def as_rows(
    losses: UserInput, count: int, full: bool, names: Sequence[str] | None
) -> Sequence[UserInput]:
    """Losses in any other form, as what `update` would take for each of `count` decisions.

    With `full` information, a frame's columns are the choices. With less they may be anything,
    such as "loss", so they count as labels only if they are all `names`, or are edges.
    """
    if isinstance(losses, str) or not np.iterable(losses):
        raise InputError(f"update_many needs losses for each decision, not {losses!r:.80}")
    rows = list(rows_of(losses))
    if len(rows) != count:
        raise InputError(f"there are {count:,} decisions, and losses for {len(rows):,}")
    columns = column_names(losses)
    if is_frame(losses) and (full or {*map(str, columns)} <= {*(names or ())} or has_pairs(losses)):
        return [dict(zip(columns, row, strict=True)) for row in rows]
    return rows
