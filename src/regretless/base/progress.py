"""How long work tells its caller where it is."""

from collections.abc import Callable

#: Called now and then with the share of the work that is done, from 0 to 1.
Progress = Callable[[float], None]


def unwatched(share: float) -> None:
    """The default `Progress`."""
