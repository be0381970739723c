"""Keys that put rows in order of time, however their dates are spelt."""

import datetime
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from regretless.files.roles import label_word

_DAYS = (
    *("%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%B-%Y", "%B-%d-%Y"),
    *("%d-%m-%y", "%m-%d-%y", "%d-%B-%y"),
)
_CLOCKS = ("", "-%H:%M", "-%H:%M:%S%.f", "-%I:%M-%p", "-%I:%M:%S-%p")
_ZONE = r"(:\d\d(?:\.\d+)?) ?(Z|UTC|[-+]\d\d(?::?\d\d)?)$"
_EXCEL_EPOCH = datetime.datetime(1899, 12, 30)
_EXCEL_DAYS = (10_000, 80_000)  # 1927 to 2119


def ordered_keys(parts: Mapping[str, Sequence[Any]]) -> list[tuple[str | float, ...]] | None:
    """Numbers stay numbers, and dates become ISO text, in UTC if they have a zone."""
    keys = []
    for name, labels in parts.items():
        text = pl.Series([str(label) for label in labels], dtype=pl.String).str.strip_chars()
        if (part := _numbers(text, name) or _moments(text) or _periods(text)) is None:
            return None
        keys.append(part)
    return list(zip(*keys, strict=True))


def _iso(moments: pl.Series) -> list[Any]:
    return moments.dt.to_string("%Y-%m-%dT%H:%M:%S%.f").to_list()


def _numbers(text: pl.Series, name: str) -> list[Any] | None:
    values = text.cast(pl.Float64, strict=False).to_numpy()
    if not np.isfinite(values).all():
        return None
    if text.str.contains(r"^(19|20)\d{6}$").all():
        days = text.str.to_datetime("%Y%m%d", strict=False)
        if not days.null_count():
            return _iso(days)
    word = label_word(name)
    dated = word == "date" or (word == "time" and (values % 1).any())
    if dated and ((_EXCEL_DAYS[0] < values) & (values < _EXCEL_DAYS[1])).all():
        seconds = np.round(values * 86_400).astype("timedelta64[s]")
        return _iso(pl.Series(np.datetime64(_EXCEL_EPOCH, "us") + seconds))
    return [int(value) if value.is_integer() else value for value in values.tolist()]


def _moments(text: pl.Series) -> list[Any] | None:
    zones = text.str.extract(_ZONE, 2).str.replace("Z|UTC", "+00")
    zoned = zones.null_count() == 0
    dotted = text.str.contains(r"^\d\d?\.\d\d?\.").all()  # dots always put the day first
    if zoned:
        text = text.str.replace(_ZONE, "${1}")
    text = text.str.replace(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", "")
    text = text.str.replace(r"^(\d+)\.(\d+)\.", "${1}-${2}-").str.replace(r"(\d)T", "${1}-")
    text = text.str.replace_all(r"\.?[ /,]+", "-").str.replace(r"-00:00(:00(\.0+)?)?$", "")
    readings: list[pl.Series] = []
    for day in _DAYS:
        if dotted and not day.startswith("%d"):
            continue
        moments = _read_as(text, day)
        if moments is not None and not any(moments.equals(other) for other in readings):
            readings.append(moments)
    if len(readings) != 1:
        return None
    return _iso(readings[0] - _offsets(zones) if zoned else readings[0])


def _read_as(text: pl.Series, day: str) -> pl.Series | None:
    """Every label with this order of day, month and year, or None if one does not fit."""
    for sample in (text.head(1), text):
        moments = pl.Series([None] * len(sample), dtype=pl.Datetime("us"))
        for clock in _CLOCKS:
            if moments.null_count():
                read = sample.str.to_datetime(day + clock, time_unit="us", strict=False)
                moments = moments.zip_with(moments.is_not_null(), read)
        if moments.null_count() or (moments.dt.year() < 1000).any():
            return None
    return moments


def _offsets(zones: pl.Series) -> pl.Series:
    digits = zones.str.replace(":", "").str.pad_end(5, "0").cast(pl.Int64).to_numpy()
    minutes = np.sign(digits) * (np.abs(digits) // 100 * 60 + np.abs(digits) % 100)
    return pl.Series(minutes.astype("timedelta64[m]").astype("timedelta64[us]"))


def _periods(text: pl.Series) -> list[Any] | None:
    """Months (2024-01, Jan 2024), weeks and quarters (2024-W05, 2024Q1), and times of day."""
    if text.str.contains(r"^(\d{4}[-/]\d\d?|\d\d?/\d{4}|[A-Za-z]{3,9}[- ]\d{4})$").all():
        text = text.str.replace(r"^(\d+)/(\d{4})$", "${2}-${1}")
        year_first = text.str.contains(r"^\d{4}").all()
        return _moments(text + "-01" if year_first else "01-" + text)
    if text.str.contains(r"^\d{4}[- ]?[WQ]\d\d?$").all():
        text = text.str.replace(r"[- ]?([WQ])", "-${1}").str.replace(r"W(\d)$", "W0${1}")
        return text.to_list()
    if text.str.contains(r"^\d\d?:\d\d(:\d\d)?$").all():
        return (
            text.str.replace(r"^(\d):", "0${1}:").str.pad_end(6, ":").str.pad_end(8, "0").to_list()
        )
    return None
