"""Options that say how to read a file, for every command that reads one."""

import csv
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from regretless.base.errors import InputError

if TYPE_CHECKING:
    from regretless.base.containers import UserInput
    from regretless.files.columns import Columns as AllColumns
    from regretless.files.edges import Edges
    from regretless.files.schema import Named

_FORM = ("separator", "decimal", "sheet", "header_line", "encoding")

File = Annotated[
    Path | None,
    Parameter(
        help="CSV, Excel, Parquet, Arrow or JSON Lines, or - for standard input.",
        allow_leading_hyphen=True,
    ),
]
Columns = Annotated[
    str | None, Parameter(help="Use only these columns, as A,B,C. Default: all that hold numbers.")
]


def column_names(columns: str | None, option: str = "columns") -> list[str] | None:
    """The names in an option such as `--columns`. One that holds a comma goes in double quotes.

    >>> column_names('gam, "load, MW",')
    ['gam', 'load, MW']
    """
    if columns is None:
        return None
    rows = csv.reader(columns.splitlines(), skipinitialspace=True)
    names = [name.strip() for row in rows for name in row if name.strip()]
    if not names:
        raise InputError(f"--{option} needs at least one name, as in --{option} A,B,C")
    return names


def named_numbers(text: str, option: str) -> dict[str, float]:
    """
    >>> named_numbers("eu=0.8, us = 0.2", "policy")
    {'eu': 0.8, 'us': 0.2}
    """
    found: dict[str, float] = {}
    for item in column_names(text, option) or ():
        name, _, number = map(str.strip, item.rpartition("="))
        if name in found:
            raise InputError(f"--{option} names {name!r} twice")
        try:
            found[name] = float(number)
        except ValueError:
            found[name] = math.nan
        if not (name and math.isfinite(found[name])):
            raise InputError(
                f"--{option} must give each name a number, as in A=0.6,B=0.4, not {item!r}"
            )
    return found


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
    encoding: Annotated[
        str | None, Parameter(help="Such as windows-1250, if not UTF-8, UTF-16 or Windows-1252.")
    ] = None
    missing: Annotated[
        str | None,
        Parameter(
            help="Numbers that mean a missing one, such as -999, or none.",
            allow_leading_hyphen=True,
        ),
    ] = None
    time: Annotated[
        str | None, Parameter(help="The columns of the rows' time, or none to play them as given.")
    ] = None
    series: Annotated[
        str | None, Parameter(help="The columns that name a row's series, such as its store.")
    ] = None
    dates: Annotated[
        Literal["day-first", "month-first"] | None, Parameter(help="How to read 01/02/2024.")
    ] = None

    def columns(
        self,
        path: Path | str,
        asked: Sequence[str] = (),
        form: "dict[str, UserInput] | None" = None,
    ) -> "AllColumns":
        """Read a file's cells. `form` has a job's earlier options, and gains those given now."""
        from regretless.files.reading import read_columns

        form = {} if form is None else form
        form |= {name: value for name in _FORM if (value := vars(self)[name]) is not None}
        return read_columns(path, asked, **{name: form.get(name) for name in _FORM})

    def log(self, path: Path | str, *asked: str | None) -> "AllColumns":
        """Read the cells of a log of decisions. `asked` are the columns that were named."""
        if self.time or self.series or self.dates:
            raise InputError(
                "each row of a log stands alone: leave out --time, --series and --dates"
            )
        return self.columns(path, [name for name in asked if name])

    def named(self, columns: Sequence[str] | None) -> "Named":
        """What these options and `--columns` say that the columns mean."""
        from regretless.files.schema import Named

        def names(text: str | None, option: str) -> list[str] | None:
            return [] if text and text.lower() == "none" else column_names(text, option)

        time, series = names(self.time, "time"), names(self.series, "series")
        return Named(columns, time, series, dates=self.dates, missing=self.codes())

    def codes(self) -> list[float] | None:
        """The numbers in `--missing`."""
        if self.missing is None:
            return None
        try:
            return [] if self.missing.lower() == "none" else [*map(float, self.missing.split(","))]
        except ValueError:
            raise InputError(f"--missing must be numbers or none, not {self.missing!r}") from None

    def edges(self, path: Path | str) -> "Edges":
        """Read an edge list. The options describe the table, but for the encoding."""
        from regretless.files.edges import read_edges

        return read_edges(path, encoding=self.encoding)


DETECT = Reading()
