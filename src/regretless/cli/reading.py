"""Options that say how to read a file, for every command that reads one."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from regretless.base.errors import InputError

if TYPE_CHECKING:
    from regretless.files.edges import Edges
    from regretless.files.table import Table

File = Annotated[
    Path | None,
    Parameter(
        help="A CSV, TSV, Excel or Parquet file, or - for standard input.",
        allow_leading_hyphen=True,
    ),
]
Columns = Annotated[
    str | None, Parameter(help="Use only these columns, as A,B,C. Default: all that hold numbers.")
]


def column_names(columns: str | None) -> list[str] | None:
    """The names in `--columns`. One that holds a comma goes in double quotes.

    >>> column_names('gam, "load, MW",')
    ['gam', 'load, MW']
    """
    if columns is None:
        return None
    rows = csv.reader(columns.splitlines(), skipinitialspace=True)
    names = [name.strip() for row in rows for name in row if name.strip()]
    if not names:
        raise InputError("--columns needs at least one name, as in --columns A,B,C")
    return names


@Parameter(name="*", group="Reading the file (detected unless given)")
@dataclass(frozen=True)
class Reading:
    """A command takes these as `reading: Reading = DETECT`."""

    separator: Annotated[
        str | None, Parameter(help="comma, semicolon, tab, pipe, space, or any one character.")
    ] = None
    decimal: Annotated[str | None, Parameter(help="The decimal mark: point or comma.")] = None
    sheet: Annotated[str | None, Parameter(help="A sheet's name, or its number from 1.")] = None
    header_line: Annotated[
        int | None, Parameter(help="The line that names the columns, or 0 if none does.")
    ] = None

    def table(
        self, path: Path | str, columns: str | None = None, required: Sequence[str] = ()
    ) -> "Table":
        """Read the command's table. `columns` is the text of `--columns`."""
        from regretless.files.reading import read_table

        return read_table(path, column_names(columns), required, **vars(self))

    def edges(self, path: Path | str) -> "Edges":
        """Read an edge list. The options describe the table, so its form is always detected."""
        from regretless.files.edges import read_edges

        return read_edges(path)


DETECT = Reading()
