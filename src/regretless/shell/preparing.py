"""`prepare()`: compile ahead all that the calls of a learner or a combiner can need.

The compiled steps are listed, so they are simply bound. Kernels also call compiled code from
Python, as when they state a bound or take a new choice. To reach that code, a new twin makes each
call once, and is then dropped. No table is read or written, as a process that has used Polars
cannot safely fork.
"""

import contextlib
import copy
from abc import abstractmethod
from collections.abc import Callable

from regretless.base.containers import UserInput
from regretless.base.errors import InputError
from regretless.contracts.abilities import CompilesAhead, can
from regretless.shell import parts
from regretless.shell.saving import Saveable

Calls = list[Callable[[], object]]
# Games of up to three choices have methods of their own, so a twin grows until it is past them.
_LAST_SPECIAL_INDEX = 2


class Preparable(Saveable):
    """A learner or a combiner."""

    names: tuple[str, ...] | None  # of its choices

    def prepare(self) -> None:
        """Compile now all that its calls can need, so that none pauses later. Nothing changes."""
        with self.engine.lock:
            self._bind_steps()
            # The settings are copied, as they may hold a user's learner, which must not be taught.
            twin = self.from_settings(copy.deepcopy(self.settings))
        twin._rehearse()
        newest = 0
        with contextlib.suppress(InputError):  # it cannot grow
            while newest <= _LAST_SPECIAL_INDEX:
                newest = twin.add(twin.names and max(twin.names, key=len) + "+")
                twin._rehearse()

    def _rehearse(self) -> None:
        for make_call in self._rehearsal():
            with contextlib.suppress(InputError):  # a call that is refused needs no code
                make_call()
        self._bind_steps()
        for kernel in parts.kernels_in(self.engine.player):
            if can(kernel, CompilesAhead):
                kernel.compile_ahead()
        self.engine.resume()  # as after a load, or a call that failed

    @abstractmethod
    def add(self, name: UserInput = None) -> int: ...

    @abstractmethod
    def _bind_steps(self) -> None:
        """Bind each compiled step that it can use."""

    @abstractmethod
    def _rehearsal(self) -> Calls:
        """One of each of its calls that can run compiled code other than a step."""
