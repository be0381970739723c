"""Combine a whole table of forecasts, in one compiled loop."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from regretless.base.arrays import Flags, Floats
from regretless.base.progress import Progress, unwatched
from regretless.learners.forecasting import desk
from regretless.learners.forecasting.combiner import Combiner
from regretless.learners.learner import Learner, Range
from regretless.runs.forecasting.combination import Combination
from regretless.runs.forecasting.scores import AVERAGE, ROWS, no_sums
from regretless.runs.forecasting.sheet import Sheet, read_sheet

_LEAST_PIECES = 8  # the bound is noted after each, for its chart
_PIECE_CELLS = 1 << 18


def combine(
    forecasts: Any,
    actual: Any,
    learner: Any = "auto",
    loss: Any = "square",
    block: int = 1,
    *,
    quantile: float | None = None,
    gradient: bool | None = None,
    prior: Any = None,
    awake: Any = None,
    columns: Sequence[str] | None = None,
    loss_range: Range | None = None,
    horizon: int | None = None,
    progress: Progress = unwatched,
) -> Combination:
    """Combine each row's forecasts, with weights learnt only from the rows before it.

    - `forecasts`: rows x experts, as an array, a frame or a file's path. NaN is missing.
    - `actual`: the outcomes, or the name of their column. NaN is not known yet.
    - `learner`: "auto", "ridge", or any experts learner, by name or as an object. One of ours is
      copied, and one of your own is advanced.
    - `loss`: "square", "absolute", "percentage", "pinball" (at `quantile`), or a `CustomLoss`.
    - `block`: how many rows are forecast at a time, before any of their outcomes is known.
    - `gradient`: whether a learner sees the loss's gradient. By default, unless it has a range.
    - `prior`: starting weights. `awake`: a confidence from 0 to 1 in each forecast.
    - `loss_range`, `horizon`: for a named learner that needs them.

    >>> mix = combine([[4, 8]], [5])
    >>> mix.predictions, mix.loss
    (array([6.]), 1.0)
    """
    if columns is None and isinstance(learner, Learner) and hasattr(forecasts, "columns"):
        columns = learner.names
    sheet = read_sheet(forecasts, actual, awake, columns)
    combiner = Combiner(
        sheet.table.names or len(sheet.names),
        learner,
        loss,
        block,
        quantile=quantile,
        gradient=gradient,
        prior=prior,
        loss_range=loss_range,
        horizon=horizon,
    )
    return carry_on(combiner, sheet, no_sums(combiner.experts), (), progress)


def carry_on(
    combiner: Combiner, sheet: Sheet, earlier: Floats, awaited: Collection[int], progress: Progress
) -> Combination:
    """Advance the combiner to the last known outcome, and forecast the rest without a trace.

    `earlier` holds the scores of the rows before these. The `awaited` rows stay open.
    """
    values, known = sheet.table.values, sheet.known()
    predictions, weights = np.empty(len(sheet)), np.empty(values.shape)
    arrays = values, sheet.masks, sheet.outcomes, predictions, weights

    def play(start: int, stop: int) -> None:
        status, row = combiner.run_rows(*arrays, start, stop)
        if status != desk.FINE:
            raise combiner.refusal(status, sheet.table, row, sheet.outcomes[row])

    pieces = max(_LEAST_PIECES, values.size // _PIECE_CELLS)
    stops = {
        known * piece**2 // pieces**2 for piece in range(1, pieces + 1)
    }  # a bound grows like √t
    bounds: dict[int, float | None] = {}
    with combiner.trial(keep=True):
        start = 0
        for stop in sorted(stops | {row + 1 for row in awaited}):
            play(start, stop)
            if stop - 1 in awaited:
                combiner.keep_open()
            start, bounds[stop] = stop, combiner.bound
            progress(stop / max(known, 1))
        if known < len(sheet):
            with combiner.trial():
                play(known, len(sheet))
        upcoming = None if combiner.finished else combiner.weights(_heard(sheet, earlier))
    return Combination(
        name=combiner.name,
        predictions=predictions,
        weights=weights,
        next_weights=upcoming,
        bound=bounds[known],
        bound_note=combiner.bound_note,
        combiner=combiner,
        sheet=sheet,
        earlier=earlier,
        bounds=bounds,
    )


def _heard(sheet: Sheet, earlier: Floats) -> Flags | None:
    """The experts who have ever given a forecast, or None for all."""
    if len(sheet) and sheet.rows(len(sheet) - 1).awake().all():
        return None
    heard = sheet.awake().any(axis=0) | (earlier[:AVERAGE, ROWS] > 0)
    return heard if heard.any() else None
