"""Undo a call that fails part of the way through, whether by a refusal, an error or Ctrl-C.

Each part of a learner has a method `mark`. It notes the part's state, and returns a function that
puts that state back. A `Transaction` calls those functions if its block does not reach its end.
"""

from collections.abc import Callable, Sequence
from typing import Self

import numpy as np

#: Puts a part back as it was when it was marked. It may be called again, even after Ctrl-C has cut
#: it short.
Rewind = Callable[[], None]


class Transaction:
    """A `with` block that is undone if anything is raised in it.

    To undo it in any case, call `rewind()` as the block's last statement. Leaving that to
    `__exit__` would not be safe, as Ctrl-C can come before its first line.
    """

    def __init__(self, *rewinds: Rewind) -> None:
        self._rewinds = rewinds

    @property
    def is_open(self) -> bool:
        return bool(self._rewinds)

    def including(self, *others: Rewind) -> Self:
        """With these marks too, which are put back first."""
        self._rewinds = *others, *self._rewinds
        return self

    def rewind(self) -> None:
        for rewind in self._rewinds:
            rewind()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if error is not None:
            self.rewind()
        self._rewinds = ()


class ArrayState:
    """Some arrays to mark. They are put back in place, as compiled code holds their addresses."""

    def __init__(self, arrays: Sequence[np.ndarray]) -> None:
        # A small array's bytes are copied several times sooner than by NumPy.
        self._views = [array.reshape(-1).view(np.uint8).data for array in arrays]
        self.size = sum(map(len, self._views))  # in bytes

    def mark(self) -> Rewind:
        copies = [*map(memoryview.tobytes, self._views)]

        def rewind() -> None:
            for view, copy in zip(self._views, copies, strict=True):
                view[:] = copy

        return rewind
