"""Read a table from CSV, TSV, Excel, Parquet or standard input, as people save them."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from regretless.base import checks
from regretless.files import numerals
from regretless.files.atomic import FilePath
from regretless.files.cells import Cells
from regretless.files.columns import Columns, assemble
from regretless.files.edges import Edges, read_edges
from regretless.files.kinds import GARBLED, NUMBER
from regretless.files.layout import Layout, find_layout
from regretless.files.roles import label_word
from regretless.files.sources import load, source_name
from regretless.files.table import Table, folded
from regretless.files.typed import typed_columns

__all__ = ["Edges", "read_edges", "read_table"]

_MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}


def read_table(
    path: FilePath,
    columns: Sequence[str] | None = None,
    required: Sequence[str] = (),
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    header_line: int | None = None,
) -> Table:
    """The columns of numbers in a file, or in standard input if `path` is "-".

    Dates, counters and text label the rows, and a missing number is NaN. `columns` picks columns,
    in that order. Those in `required` come too, and are numbers whatever they look like. Names
    match in any letter case: `Table.find` gives the file's own spelling.

    The rest override what is detected: `decimal` is "point" or "comma", `sheet` a name or a number
    from 1, and `header_line` a line's number, or 0 for no header.
    """
    mark = None if decimal is None else _MARKS[checks.one_of("decimal", decimal, _MARKS)]
    line = None if header_line is None else checks.whole("header_line", header_line, least=0)
    columns = [columns] if isinstance(columns, str) else columns
    required = [required] if isinstance(required, str) else required
    content = load(path, separator, sheet)
    if isinstance(content, Cells):
        asked = {folded(str(name)) for name in (*(columns or ()), *required)}
        given = _text_columns(content, find_layout(content, line), mark, asked)
    else:
        given = typed_columns(content.columns, content.get_columns(), source_name(path))
    return assemble(given, columns, required)


def _text_columns(cells: Cells, layout: Layout, mark: str | None, asked: set[str]) -> Columns:
    width = len(layout.names)
    values = sliding_window_view(cells.numbers, width)[layout.starts]
    kinds = sliding_window_view(cells.kinds, width)[layout.starts]
    table = Table(values, tuple(layout.names), source=cells.source, lines=layout.lines)
    given = Columns(table, kinds, lambda column: cells.at(layout.starts + column))
    numeral = kinds == NUMBER
    formatted = numeral & np.isnan(values)
    if formatted.any() or mark == "," or (mark is None and cells.separator not in (",", None)):
        numeral &= ~np.isinf(values)
        # A label such as the month 1.2024 says nothing of the decimal mark.
        numeral &= [folded(name) in asked or not _is_label(name) for name in layout.names]
        mark = mark or _settle_mark(cells, layout, table, numeral)
        redo = numeral | formatted if mark == "," else formatted
        text = cells.text.gather(_places(layout, redo))
        values[redo] = numerals.parse(text, mark)
        kinds[redo & np.isnan(values)] = GARBLED
        if text.str.contains("%", literal=True).any():
            cells.note("percentages are read as fractions, so 50% is 0.5")
    return given


def _is_label(name: str) -> bool:
    return label_word(name) in ("date", "month", "week", "note")


def _places(layout: Layout, chosen: np.ndarray) -> np.ndarray:
    return (layout.starts[:, None] + np.arange(chosen.shape[1]))[chosen]


def _settle_mark(cells: Cells, layout: Layout, table: Table, numeral: np.ndarray) -> str:
    def where(place: int) -> str:
        return table.where(*np.argwhere(numeral)[place])

    text = cells.text.gather(_places(layout, numeral))
    mark, doubtful = numerals.decimal_mark(text, cells.separator, where)
    if mark == ",":
        cells.note("numbers have a decimal comma")
    elif doubtful is not None and cells.separator not in (",", None):
        cells.note(f"{text[doubtful]} is read with a decimal point; --decimal comma overrides this")
    return mark
