"""The errors that regretless raises on purpose."""

import re

#: The command line's options that are keywords in Python.
_KEYWORDS = re.compile(
    r"(?<![\w'-])--(actual|block|columns|dates|delay|issued|missing|model|series|time"
    r"|decimal|encoding|header-line|separator|sheet)(?![\w-])( none)?"
)
_OF_FILES = {"decimal", "encoding", "header-line", "separator", "sheet"}


class RegretlessError(Exception):
    """Any error whose message is written for the user."""


class InputError(RegretlessError, ValueError):
    """A parameter, a loss or a file is not acceptable. Nothing was changed."""

    def __init__(self, *args: object) -> None:
        """A traceback also shows the message's options as keywords. The command shows no note."""
        super().__init__(*args)
        spelt = {found[0]: _as_keyword(*found.groups()) for found in _KEYWORDS.finditer(str(self))}
        if spelt:
            self.add_note(f"In Python: {', '.join(f'{a} is {b}' for a, b in spelt.items())}")


def _as_keyword(option: str, none: str | None) -> str:
    keyword = f"{option.replace('-', '_')}={'()' if none else '...'}"
    return f"read_table(path, {keyword})" if option in _OF_FILES else keyword


class ConvergenceError(RegretlessError, ArithmeticError):
    """A numerical method did not reach its tolerance, so no answer is given."""


class DatabaseError(RegretlessError, OSError):
    """The database of a `Shared` learner cannot be used just now. The next call tries again."""
