"""A summary as text."""

import io

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from regretless.display.content import Listing, Summary
from regretless.display.words import cell, printable


def show(summary: Summary, console: Console) -> None:
    console.print(_text(summary.title, "bold"), soft_wrap=True)
    for sentence in summary.conclusions:
        console.print(_text(sentence), soft_wrap=True)
    for listing in summary.listings:
        console.print()
        console.print(_text(listing.title, "bold"), soft_wrap=True)
        console.print(_table(listing))
    if summary.notes:
        console.print()
    for note in summary.notes:
        console.print(_text(note, "dim"), soft_wrap=True)


def as_text(summary: Summary) -> str:
    page = io.StringIO()
    show(summary, Console(file=page, width=100, force_jupyter=False, color_system=None))
    return page.getvalue().rstrip()


def _text(words: str, style: str = "") -> Text:
    return Text(printable(words), style)


def _table(listing: Listing) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, title in enumerate(listing.header):
        numeric = listing.is_numeric(index)
        table.add_column(_text(title), justify="right" if numeric else "left", overflow="fold")
    for row in listing.rows:
        table.add_row(*(_text(cell(value)) for value in row))
    return table
