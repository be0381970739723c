"""Cut a long compiled loop into pieces, so that it shows progress and can be interrupted."""

import time
from collections.abc import Iterator

from regretless.base.progress import Progress

_SECONDS = 0.1
_CELLS = 1 << 19  # caps the copy of a table that is not already C-order float64


def chunks(rounds: int, width: int, progress: Progress) -> Iterator[tuple[int, int]]:
    """(start, stop) pairs, which grow for as long as the caller gets through them quickly."""
    start, size = 0, max(1, 4096 // width)
    while start < rounds:
        began, stop = time.perf_counter(), min(rounds, start + size)
        yield start, stop
        start = stop
        progress(start / rounds)
        if time.perf_counter() - began < _SECONDS / 4:
            size = min(4 * size, max(1, _CELLS // width))
