"""Read what a caller gives a `Combiner` for one row."""

import contextlib
import numbers
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from regretless.base.arrays import Floats
from regretless.base.errors import InputError
from regretless.files.table import some


class Forecast(float):
    """A combined forecast. It is a number, with the `id` that its outcome is filed under."""

    id: int
    weights: Floats  # as used


def row_of(what: str, given: Any, count: int, names: Sequence[str] | None, absent: float) -> Floats:
    """A number for each expert: in order, or by name, where a name left out means `absent`."""
    if hasattr(given, "keys") and (names or isinstance(given, dict)):
        named = {str(name): value for name, value in given.items()}
        if names is None:
            raise InputError(f"{what} by name need a combiner whose experts have names")
        if unknown := sorted(named.keys() - set(names)):
            raise InputError(f"there is no expert named {some(unknown)}; add() lets one in")
        given = [named.get(name, absent) for name in names]
    try:
        values = (
            np.ma.filled(given.astype(float), np.nan) if np.ma.isMA(given) else np.asarray(given)
        )
        if values.dtype.kind == "O":  # such as None for a missing forecast
            values = values.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        values = np.array("")
    if values.dtype.kind not in "fiub" or values.shape != (count,):
        raise InputError(f"{what} must be a row of {count} numbers, not {given!r:.80}")
    return values


def check_awake(awake: Floats) -> Floats:
    if awake.size and not (awake.min() >= 0 and awake.max() <= 1):
        raise InputError("awake must hold numbers from 0 to 1")
    return awake


def outcome_of(given: Any) -> float:
    if isinstance(given, numbers.Real | Decimal | np.bool_ | np.ndarray):
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            return float(np.asarray(given).item())
    raise InputError(f"an outcome is one number, not {given!r:.80}")
