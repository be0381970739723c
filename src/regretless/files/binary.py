"""Workbooks and Parquet files, which libraries written in Rust read for us."""

import contextlib
import io
import zipfile
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from regretless.base.errors import InputError
from regretless.files.cells import Block, Cells
from regretless.files.kinds import NUMBER
from regretless.files.limits import MOST_BYTES, MOST_CELLS, MOST_COLUMNS, check_size
from regretless.files.table import locate

_ZIP, _OLD_EXCEL, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"


def is_workbook(raw: bytes) -> bool:
    return raw.startswith((_ZIP, _OLD_EXCEL))


def is_parquet(raw: bytes) -> bool:
    return raw.startswith(_PARQUET) and not raw[4:5].decode("latin-1").isprintable()


@contextlib.contextmanager
def _blaming(source: str, kind: str) -> Iterator[None]:
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a Rust panic is not an Exception
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"{source} is damaged, or is not {kind} ({cause})") from error


def parquet_frame(raw: bytes, source: str) -> pl.DataFrame:
    with _blaming(source, "a Parquet file"):
        scan = pl.scan_parquet(io.BytesIO(raw))
        width, height = len(scan.collect_schema()), scan.select(pl.len()).collect().item()
        check_size(source, width, MOST_COLUMNS, "columns")
        check_size(source, width * height, MOST_CELLS, "cells")
        return scan.collect()


def sheet_cells(raw: bytes, source: str, sheet: str | int | None) -> Cells:
    """The sheet with this name or number, or else the first visible one that holds a table."""
    import fastexcel

    with _blaming(source, "an Excel workbook without a password"):
        if raw.startswith(_ZIP):
            _check_unpacked_size(raw, source)
        book = fastexcel.read_excel(raw)
        names = book.sheet_names
        if sheet is not None:
            numbered = [str(place + 1) for place in range(len(names))]
            by_number = str(sheet) in numbered and (isinstance(sheet, int) or sheet not in names)
            (place,) = locate([str(sheet)], numbered if by_number else names, source, "sheet")
            return _load(book, place, source)
        shown = [at for at in range(len(names)) if _sheet(book, at, "string").visible == "visible"]
        sheets = []
        for place in shown or [0]:
            sheets.append(cells := _load(book, place, source))
            if np.count_nonzero(cells.kinds == NUMBER) >= max(len(cells) / 2, 1):
                break
        else:
            cells, place = max(zip(sheets, shown or [0], strict=True), key=lambda p: len(p[0]))
        if len(names) > 1:
            cells.note(f"read the sheet {names[place]!r}; choose another with --sheet")
        return cells


def _sheet(book: Any, place: int, kind: str) -> Any:
    return book.load_sheet(place, header_row=None, skip_rows=0, dtypes=kind)


def _load(book: Any, place: int, source: str) -> Cells:
    sheet = _sheet(book, place, "string")
    height, width = sheet.height, sheet.width
    check_size(source, height * width, MOST_CELLS, "cells")
    text = pl.Series([], dtype=pl.String)
    if height and width:
        text = pl.concat(sheet.to_polars().get_columns(), rechunk=True).fill_null("")
        # As text, numbers come rounded. As numbers, the text 007 loses its zeros.
        exact = pl.concat(_sheet(book, place, "float").to_polars().get_columns(), rechunk=True)
        rounded = (text.cast(pl.Float64, strict=False) != exact).fill_null(False)
        text = exact.cast(pl.String).zip_with(rounded, text)
        text = text.gather(np.arange(height * width).reshape(width, height).T.ravel())
    rows = np.arange(height)
    return Cells(source, [lambda: Block(text, rows * width, np.full(height, width), rows + 1)])


def _check_unpacked_size(raw: bytes, source: str) -> None:
    """The library allocates a sheet's whole rectangle, so one far cell could exhaust memory."""
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        parts = archive.infolist()
        check_size(source, sum(part.file_size for part in parts), MOST_BYTES, "bytes unpacked")
        for part in parts:
            if "sheets/" in part.filename and part.filename.endswith(".xml"):
                xml = pl.Series([archive.read(part).decode("latin-1")])
                places = xml.str.extract_all(r"""\sr=["'][A-Za-z]*[0-9]+""")[0].str.slice(4)
                letters = places.str.strip_chars_end("0123456789").unique()
                rows = places.str.extract("([0-9]+)").cast(pl.Float64).to_numpy()
                width = max(map(_column_number, letters), default=0)
                check_size(source, rows.max(initial=0) * width, MOST_CELLS, "cells in a sheet")


def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**at for at, letter in enumerate(letters.upper()[:-9:-1]))
