"""Match the actions in a log to arms. An exact match comes first, and then a near one."""

import re
from collections.abc import Sequence

from regretless.base.arrays import Ints
from regretless.files.columns import Columns
from regretless.files.key import Key, key_text
from regretless.files.names import folded

_MOST_LISTED = 100  # arms in a message
_WHOLE = re.compile(r"(\d+)(\.0*|,00?)")  # but "1,000" may be a thousand


def spellings(given: Columns, at: int) -> tuple[list[str], Ints]:
    """The distinct cells of a column as text, and each row's place among them."""
    key = Key(given.names[at], given.cells(at))
    texts = [cell.strip() if isinstance(cell, str) else key_text(cell) for cell in key.distinct]
    return texts, key.codes


def alike(text: str) -> str:
    """What two spellings of one name share.

    >>> alike("New_Page") == alike("new page"), alike("2.0") == alike("2"), alike("1.10")
    (True, True, '1.10')
    """
    return folded(whole[1] if (whole := _WHOLE.fullmatch(text)) else text)


def index_of(text: str, count: int, names: Sequence[str] | None) -> int | None:
    """A name, or else the only one like it, or an index unless some names are numbers themselves.

    >>> [index_of(text, 3, ["a", "A", "1.10"]) for text in ("A", "1.1", "2")]
    [1, 2, 2]
    """
    if names and text in names:
        return names.index(text)
    for form in alike, _as_number:  # a spreadsheet writes the name 1.10 as 1.1, or as 1,1
        near = [i for i, name in enumerate(names or ()) if form(name) == form(text)]
        if len(near) == 1:
            return near[0]
    index = alike(text)
    counted = index.isdecimal() and int(index) < count
    return int(index) if counted and not any(alike(n).isdecimal() for n in names or ()) else None


def _as_number(text: str) -> float | str:
    text = text.replace(",", ".")
    try:
        return float(text) if "." in text else text
    except ValueError:
        return text


def numbered_arms(texts: Sequence[str], count: int) -> str | None:
    """The likely list of `count` arms, for a log whose numbers do not count from 0."""
    if not all(map(str.isdecimal, texts)) or len(texts) > count:
        return None
    arms = sorted(texts, key=int)
    if len(arms) < count:  # some were never taken
        if not 1 <= int(arms[0]) <= int(arms[-1]) <= count:
            return None
        arms = [*map(str, range(1, count + 1))]
    return ",".join(arms) if count <= _MOST_LISTED else f"{arms[0]},{arms[1]},... in full"
