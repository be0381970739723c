"""Compiled steps that are bound when they are first called, or all at once by `prepare()`."""

from collections.abc import Callable
from typing import Any

from regretless.base.jit import LazyCalls


class LazySteps(LazyCalls):
    def __init__(self) -> None:
        self._makers: dict[str, Callable[[], object]] = {}

    def later(self, name: str, make: Callable[[], Any]) -> Callable[..., Any]:
        self._makers[name] = make
        return super().later(name, make)

    def bind_all(self) -> None:
        """Compile each step now."""
        self.bind_only(*self._makers)

    def bind_only(self, *names: str) -> None:
        for name in names:
            setattr(self, name, self._makers[name]())
