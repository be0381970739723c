"""The cells of a text file or a sheet, before anything is known of its layout.

They lie in one flat series, so the work is the same whether the table is long or wide.
"""

import logging
import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import polars as pl

from regretless.files import kinds
from regretless.files.kinds import BLANK, DATE, FLAG, GARBLED, MISSING, NUMBER, WORD
from regretless.files.numerals import NUMERAL_PATTERN

_PADDING = " \t\r\n\x0b\x0c\x1a\xa0\u2007\u2009\u200b\u200e\u200f\u202f\u3000\ufeff"
_GUARD = f"{kinds.FORMULA_PLACE}'{kinds.FORMULA_START}"
_EXCEL_TEXT = r'^="(.*)"$'  # how exports keep the zeros of 007


@dataclass
class Cells:
    source: str
    text: pl.Series
    starts: np.ndarray  # each row's first place in `text`
    counts: np.ndarray  # how many cells each row has
    lines: np.ndarray
    separator: str | None = None  # None in a workbook

    def __post_init__(self) -> None:
        self.numbers = _floats(self.text)  # NaN unless the cell is written as Python would
        self.kinds = np.full(len(self.text), NUMBER, np.int8)
        odd = np.flatnonzero(np.isnan(self.numbers))
        self.numbers[odd], self.kinds[odd] = _classify(self.text.gather(odd))
        blanks = odd[self.kinds[odd] == BLANK]
        empty = np.searchsorted(blanks, self.starts + self.counts)
        filled = empty - np.searchsorted(blanks, self.starts) < self.counts
        self.starts, self.counts = self.starts[filled], self.counts[filled]
        self.lines = self.lines[filled]

    def __len__(self) -> int:
        return len(self.starts)

    def row_kinds(self, row: int) -> np.ndarray:
        return self.kinds[self.starts[row] : self.starts[row] + self.counts[row]]

    def row_text(self, row: int, most: int | None = None) -> list[str]:
        count = min(self.counts[row], most or self.counts[row])
        return [tidy(cell) for cell in self.at(self.starts[row] + np.arange(count))]

    def at(self, places: np.ndarray) -> list[str]:
        """The text at these places, without padding or what was added for a spreadsheet's sake."""
        text = self.text.gather(places).str.strip_chars(_PADDING)
        if text.str.contains("['=]").any():
            text = text.str.replace(_EXCEL_TEXT, "${1}").str.replace_all(_GUARD, "${1}${2}")
        return text.to_list()

    def note(self, message: str) -> None:
        logging.getLogger("regretless").info("%s: %s", self.source, message)


def tidy(name: str) -> str:
    """One spelling for a name, whether it was typed on a Mac or wrapped in its cell."""
    return re.sub(r"\s*[\r\n\xa0]\s*", " ", unicodedata.normalize("NFC", name))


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
        (MISSING, _any_of(kinds.MISSING_MARKS)),
        (FLAG, _any_of(frozenset(kinds.FLAGS))),
        (GARBLED, kinds.GARBLED_PATTERN),
    ):
        if len(rest := np.flatnonzero(found == WORD)):
            found[rest[text.gather(rest).str.contains(pattern).to_numpy()]] = kind
    flags = np.flatnonzero(found == FLAG)
    numbers[flags] = (text.gather(flags).str.to_lowercase() == "true").to_numpy()
    return numbers, found


def _any_of(words: frozenset[str]) -> str:
    escaped = (re.sub(r"[.?\\]", r"\\\g<0>", word) for word in words)
    return f"(?i)^(?:{'|'.join(escaped)})$"
