"""How long work tells its caller where it is."""

from collections.abc import Callable, Sized

#: Called now and then with the share of the work that is done, from 0 to 1.
Progress = Callable[[float], None]


def unwatched(share: float) -> None:
    """The default `Progress`."""


def share_of(progress: Progress, index: int, parts: Sized) -> Progress:
    """The progress of one of several equal parts."""
    return lambda share: progress((index + share) / len(parts))
