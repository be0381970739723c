"""Compile a callee only as far as LLVM's code, and leave optimising it to the entry point.

Numba would optimise each callee together with all that it calls, and make machine code of it that
nothing here runs. With kernels ten deep, that is more than half of a first run's time.
"""

from types import SimpleNamespace
from typing import Any

from numba.core import codegen, compiler


class _Unoptimised(codegen.JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        self._codegen = SimpleNamespace(set_env=lambda name, env: None)  # it has no address
        return 0


class Callee(compiler.Compiler):
    def __init__(self, typingctx: Any, targetctx: Any, library: Any, *args: Any) -> None:
        super().__init__(typingctx, targetctx, _Unoptimised(targetctx.codegen(), "callee"), *args)
