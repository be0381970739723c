"""Run a decoder in a process of its own.

The libraries that read Excel and Parquet are written in Rust, and a damaged file can make them
panic or abort the process, which no `except` can stop.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from regretless.base.errors import InputError

T = TypeVar("T")

_SECONDS, _BYTES_A_SECOND = 60, 100_000  # far slower than any sound file is read


def isolated(decode: Callable[..., T], kind: str, raw: bytes, source: str, *options: Any) -> T:
    """The result of `decode(raw, source, *options)`, or an `InputError` however it fails."""
    damaged = f"{source} is damaged, or is not {kind}"
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=pickle.dumps((decode, (raw, source, *options), damaged)),
            capture_output=True,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "RUST_BACKTRACE": "0"},
            timeout=_SECONDS + len(raw) / _BYTES_A_SECOND,
        )
    except subprocess.TimeoutExpired as error:
        raise InputError(f"{source} takes too long to unpack: save it as CSV") from error
    if done.returncode:
        raise InputError(f"{damaged} (its decoder stopped with status {done.returncode})")
    result = pickle.loads(done.stdout)
    if isinstance(result, InputError):
        raise result
    return result


def _serve() -> None:
    decode, arguments, damaged = pickle.load(sys.stdin.buffer)
    try:
        result = decode(*arguments)
    except InputError as error:
        result = error
    except Exception as error:
        cause = str(error).partition("\n")[0][:200]
        result = InputError(f"{damaged} ({cause})")
    pickle.dump(result, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)


if __name__ == "__main__":
    _serve()
