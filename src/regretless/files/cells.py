"""The cells of a text file or a sheet, before anything is known of its layout.

They lie in one flat sequence, so the work is the same whether the table is long or wide. Their text
is split a block at a time. Plain numbers keep only their value, as their text is rarely needed.
"""

import functools
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import polars as pl

from regretless.files import kinds
from regretless.files.kinds import BLANK, DATE, FLAG, GARBLED, MISSING, NUMBER, WORD
from regretless.files.numerals import NUMERAL_PATTERN

_PADDING = " \t\r\n\x0b\x0c\x1a\xa0\u2007\u2009\u200b\u200e\u200f\u202f\u3000\ufeff"
_MOST_THREADS = 4  # more would only wait for the interpreter
_GUARD = f"{kinds.FORMULA_PLACE}'{kinds.FORMULA_START}"
_BILLIONS = r"^\d+(?:\.\d{3}){3}$"  # 10.100.200.250 may be a number, and its column decides
_EXCEL_TEXT = r'^="(.*)"$'  # how exports keep the zeros of 007


class Block(NamedTuple):
    text: pl.Series
    starts: np.ndarray  # each row's first place in `text`
    counts: np.ndarray  # how many cells each row has
    lines: np.ndarray


class _Examined(NamedTuple):
    numbers: np.ndarray
    kinds: np.ndarray
    starts: np.ndarray
    counts: np.ndarray
    lines: np.ndarray
    odd: np.ndarray  # the places of cells that do not parse as floats
    odd_text: pl.Series


class Cells:
    """The rows that are not blank. `separator` is None in a workbook."""

    def __init__(
        self, source: str, blocks: Sequence[Callable[[], Block]], separator: str | None = None
    ) -> None:
        self.source, self.separator = source, separator
        self.notes: list[str] = []
        self._block = functools.lru_cache(2)(lambda index: blocks[index]())
        with ThreadPoolExecutor(min(len(blocks), pl.thread_pool_size(), _MOST_THREADS)) as pool:
            parts = list(pool.map(lambda index: _examine(self._block(index)), range(len(blocks))))
        self._offsets = np.cumsum([0, *(len(part.numbers) for part in parts)])
        self._odd = [(part.odd, part.odd_text) for part in parts]
        # A number is NaN here unless it is written as Python would write it.
        self.numbers = np.concatenate([part.numbers for part in parts])
        self.kinds = np.concatenate([part.kinds for part in parts])
        self.counts = np.concatenate([part.counts for part in parts])
        self.lines = np.concatenate([part.lines for part in parts])
        self.starts = np.concatenate(
            [part.starts + self._offsets[at] for at, part in enumerate(parts)]
        )

    def __len__(self) -> int:
        return len(self.starts)

    def row_kinds(self, row: int) -> np.ndarray:
        return self.kinds[self.starts[row] : self.starts[row] + self.counts[row]]

    def row_text(self, row: int, most: int | None = None) -> list[str]:
        count = min(self.counts[row], most or self.counts[row])
        return self.at(self.starts[row] + np.arange(count))

    def raw(self, places: np.ndarray) -> pl.Series:
        """The text at these places, which go down the rows."""
        cuts = np.searchsorted(places, self._offsets)
        pieces = [
            self._gather(index, places[cuts[index] : cuts[index + 1]] - offset)
            for index, offset in enumerate(self._offsets[:-1])
            if cuts[index] < cuts[index + 1]
        ]
        return pl.concat(pieces) if pieces else pl.Series([], dtype=pl.String)

    def _gather(self, block: int, places: np.ndarray) -> pl.Series:
        odd, text = self._odd[block]
        found = np.searchsorted(odd, places)
        if found.max() < len(odd) and np.array_equal(odd[found], places):
            return text.gather(found)
        return self._block(block).text.gather(places)

    def at(self, places: np.ndarray) -> list[str]:
        """The text at these places as a user would type it."""
        return tidy(self.raw(places)).to_list()

    def note(self, message: str) -> None:
        self.notes.append(f"{message[0].upper()}{message[1:]}.")


def tidy(text: pl.Series) -> pl.Series:
    """Without padding, wrapping, a Mac's loose accents, or what was added to suit a spreadsheet."""
    text = text.str.strip_chars(_PADDING)
    if text.str.contains("['=]").any():
        text = text.str.replace(_EXCEL_TEXT, "${1}").str.replace_all(_GUARD, "${1}${2}")
    if text.str.contains("[^ -~]").any():
        text = text.str.normalize("NFC").str.replace_all(r"\s*[\r\n\xa0]\s*", " ")
    return text


def _examine(block: Block) -> _Examined:
    text, starts, counts, lines = block
    numbers, found = _floats(text), np.full(len(text), NUMBER, np.int8)
    odd = np.flatnonzero(np.isnan(numbers))
    odd_text = text.gather(odd)
    if len(odd):
        numbers[odd], found[odd] = _classify(odd_text)
    blanks = odd[found[odd] == BLANK]
    filled = np.searchsorted(blanks, starts + counts) - np.searchsorted(blanks, starts) < counts
    return _Examined(numbers, found, starts[filled], counts[filled], lines[filled], odd, odd_text)


def _floats(text: pl.Series) -> np.ndarray:
    return text.cast(pl.Float64, strict=False).to_numpy(writable=True)


def _classify(text: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """The value and the kind of cells that are not bare numbers. Each test sees only the rest."""
    text = text.str.strip_chars(_PADDING)
    numbers = _floats(text)
    found = np.where(np.isnan(numbers), WORD, NUMBER).astype(np.int8)
    found[(text == "").to_numpy()] = BLANK
    for kind, pattern in (
        (DATE, kinds.DATE_PATTERN),
        (NUMBER, NUMERAL_PATTERN),
        (DATE, kinds.DURATION_PATTERN),
        (MISSING, _any_of(kinds.MISSING_MARKS)),
        (FLAG, _any_of(frozenset(kinds.FLAGS))),
        (GARBLED, kinds.GARBLED_PATTERN),
    ):
        if len(rest := np.flatnonzero(found == WORD)):
            found[rest[text.gather(rest).str.contains(pattern).to_numpy()]] = kind
    if len(numerals := np.flatnonzero(np.isnan(numbers) & np.isin(found, (NUMBER, GARBLED)))):
        some = text.gather(numerals)
        address = some.str.contains(kinds.ADDRESS_PATTERN) & ~some.str.contains(_BILLIONS)
        found[numerals[address.to_numpy()]] = WORD
    if len(flags := np.flatnonzero(found == FLAG)):
        numbers[flags] = (text.gather(flags).str.to_lowercase() == "true").to_numpy()
    return numbers, found


def _any_of(words: frozenset[str]) -> str:
    escaped = (re.sub(r"[.?\\]", r"\\\g<0>", word) for word in words)
    return f"(?i)^(?:{'|'.join(escaped)})$"
