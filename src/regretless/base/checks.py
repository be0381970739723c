"""Checks on parameters. Each returns the clean value, or names the parameter and what it allows."""

import difflib
import math
import numbers
from collections.abc import Collection
from typing import Any, TypeVar, cast

from regretless.base.errors import InputError

LARGEST_LOSS = 1e100  # squares and sums of anything smaller stay finite
LONGEST_HORIZON = 10**9
MOST_COORDINATES = 10**7

Word = TypeVar("Word", bound=str)


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def whole(name: str, value: Any, least: int = 1, most: int = 2**62) -> int:
    if not (_is_number(value) and least <= value <= most and value == int(value)):
        allowed = f"from {least} to {most:,}" if most < 2**62 else f"of {least} or more"
        raise InputError(f"{name} must be a whole number {allowed}, not {value!r}")
    return int(value)


def real(
    name: str, value: Any, low: float = 0.0, high: float = math.inf, *, ends: str = "()"
) -> float:
    """A finite number between `low` and `high`. `ends` is "()", "[]", "[)" or "(]"."""
    if _is_number(value) and abs(value) < math.inf and abs(int(value)) <= 10**300:
        number = float(value)
        above = number >= low if ends[0] == "[" else number > low
        below = number <= high if ends[1] == "]" else number < high
        if above and below:
            return number
    raise InputError(
        f"{name} must be a number in {ends[0]}{low:g}, {high:g}{ends[1]}, not {value!r}"
    )


def one_of(name: str, value: Any, allowed: Collection[Word]) -> Word:
    if isinstance(value, str) and value in allowed:
        return cast(Word, value)
    nearest = difflib.get_close_matches(str(value).lower(), list(allowed), n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    choices = f"{'one of ' * (len(allowed) > 1)}{', '.join(allowed)}"
    raise InputError(f"{name} must be {choices}, not {value!r}.{hint}")


def encodable(noun: str, text: str) -> str:
    """Half of a surrogate pair, as from JSON that was cut within an emoji, has no UTF-8."""
    try:
        text.encode()
    except UnicodeError:
        raise InputError(
            f"the {noun} {text!a:.60} is not valid Unicode, so no log can hold it"
        ) from None
    return text


def horizon(value: Any) -> int:
    return whole("horizon", value, most=LONGEST_HORIZON)


def loss_range(value: Any) -> tuple[float, float]:
    try:
        low, high = map(float, value)
    except (TypeError, ValueError, OverflowError):
        low = high = math.nan
    if not (low >= -LARGEST_LOSS and high <= LARGEST_LOSS and high - low >= 1 / LARGEST_LOSS):
        raise InputError(
            f"loss_range must be two finite numbers, the lower one first, not {value!r}"
        )
    return low, high
