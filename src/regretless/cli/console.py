"""Results go to standard output. Progress and notes go to standard error."""

import contextlib
import json
import logging
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from regretless.base.errors import InputError
from regretless.base.progress import Progress
from regretless.display.words import printable

if TYPE_CHECKING:
    from regretless.display.result import Result

_BAR_DELAY = 0.5  # seconds before a progress bar appears


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


class _DistinctNotes(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (text := record.getMessage()) not in self.said:
            self.said.add(text)
            note(text)


@contextlib.contextmanager
def notes_from_library() -> Iterator[None]:
    """Show what the library logs, such as that it is compiling."""
    log, handler = logging.getLogger("regretless"), _DistinctNotes()
    level = log.level
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


@contextlib.contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """A bar that shows only on a terminal, and only if the work turns out to be long."""
    from rich import console, progress

    bar = progress.Progress(
        console=console.Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    )
    task, began = bar.add_task(title, total=1.0), time.monotonic()

    def advance(share: float) -> None:
        bar.update(task, completed=share)
        if share < 1 and time.monotonic() - began > _BAR_DELAY:
            bar.start()

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()


def check_outputs(inputs: Sequence[Path | None], outputs: Sequence[Path | None]) -> None:
    """Refuse, before any work, a file to write that has no folder or would replace another."""
    taken = [path.resolve() for path in inputs if path is not None]
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InputError(f"{path} is given twice, and writing it would destroy its content")
        if path.is_dir() or not path.resolve().parent.is_dir():
            reason = "it is a folder" if path.is_dir() else "its folder does not exist"
            raise InputError(f"cannot write {path}: {reason}")
        taken.append(path.resolve())


def show(result: "Result", as_json: bool) -> None:
    if as_json:
        found = result.to_dict()
        try:
            print(json.dumps(found, indent=2, allow_nan=False))
        except ValueError as error:
            raise InputError("the result is not finite: is the saved state damaged?") from error
    else:
        from rich.console import Console

        from regretless.display import terminal

        terminal.show(result.summary(), Console(width=None if sys.stdout.isatty() else 120))


def deliver(
    result: "Result", as_json: bool, out: Path | None = None, report: Path | None = None
) -> None:
    """Write the files that were asked for, then print the result."""
    if out is not None:
        from regretless.files.writing import write_table

        write_table(out, result.columns())
    if report is not None:
        result.report(report)
    show(result, as_json)
