"""Cached machine code is never used for other source than it was compiled from."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import regretless

pytestmark = pytest.mark.slow

KERNEL = """
from typing import NamedTuple
import numpy as np
from regretless.base import trial_helper
from regretless.base.jit import jit, kernel, native

SHIFT, TABLE = 1.0, np.array([10.0, 20.0])
RANGE = NamedTuple("Range", [("low", float), ("high", float)])(0.0, 7.0)

@native
def looked_up(place=0):
    return TABLE[place] + RANGE.low

@kernel
class Pair(NamedTuple):
    first: float
    second: float

    def value(self):
        return self.first + SHIFT + looked_up() + trial_helper.extra() + trial_helper.MORE

def entry(pair):
    return pair.value()

def only_for_python():
    return "a"
"""
HELPER = """
from regretless.base.jit import jit
MORE = 1000.0

@jit
def extra():
    return 100.0
"""
START = """
import logging, pathlib
logging.basicConfig(format="%(message)s")
logging.getLogger("regretless").setLevel("INFO")
from regretless.base import jit, trial_kernel
"""
RUN = "print(jit.call(trial_kernel.entry, trial_kernel.Pair(0.25, 0.5)))"


@pytest.fixture
def base(tmp_path):
    """The folder `base` of a copy of the package, with a small kernel in it."""
    folder = tmp_path / "regretless" / "base"
    source = Path(regretless.__file__).parent / "base"
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("__pycache__"))
    (folder.parent / "__init__.py").touch()
    (folder / "trial_kernel.py").write_text(KERNEL)
    (folder / "trial_helper.py").write_text(HELPER)
    return folder


def python(base, code):
    """Run code in a new process, with the copy of the package and its own cache."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA")}
    command = [sys.executable, "-B", "-c", code]
    done = subprocess.run(command, cwd=base.parents[1], env=env, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done


def run(base, before=""):
    """The kernel's value, and whether that had to compile."""
    done = python(base, f"{START}{before}\n{RUN}")
    return float(done.stdout), "Compiling" in done.stderr


def test_an_upgrade_under_a_running_process_leaves_no_old_code_for_new_ones(base):
    helper = base / "trial_helper.py"
    upgrade = f"pathlib.Path({str(helper)!r}).write_text({HELPER.replace('100.0', '200.0')!r})"
    assert run(base, upgrade) == (1111.25, True)
    assert run(base) == (1211.25, True)
    assert run(base) == (1211.25, False)


def test_a_constant_that_is_patched_after_it_was_read_spoils_no_cache(base):
    patch = """
from regretless.base.fingerprint import fingerprint
fingerprint(trial_kernel.entry, [trial_kernel.Pair], "")  # as on loading another entry point
trial_kernel.SHIFT = 2.0"""
    assert run(base, patch) == (1112.25, True)
    assert run(base) == (1111.25, True)


def test_the_hash_follows_all_that_is_compiled_and_nothing_else(base):
    code = """if True:
        from regretless.base.fingerprint import fingerprint
        from regretless.base.trial_kernel import Pair, entry
        print(fingerprint(entry, [Pair], ""))
    """

    def hashed(old="", new=""):
        (base / "trial_kernel.py").write_text(KERNEL.replace(old, new))
        (base / "trial_helper.py").write_text(HELPER.replace(old, new))
        return python(base, code).stdout

    edits = [
        ("= 1.0,", "= 2.0,"),
        ("[10.0,", "[11.0,"),
        ("place=0", "place=1"),
        ("self.first +", "self.first -"),
        ("first: float\n    second: float", "second: float\n    first: float"),
        ('("low", float), ("high", float)', '("high", float), ("low", float)'),
        ("1000.0", "2000.0"),
        ("@jit\n", "@jit(fastmath=True)\n"),
    ]
    plain = hashed()
    assert len({plain, *(hashed(*edit) for edit in edits)}) == 1 + len(edits)
    assert hashed('"a"', '"b"') == plain


def test_a_first_run_and_one_from_the_cache_agree_to_the_last_digit(tmp_path):
    code = """if True:
        import numpy as np, regretless as rl
        rng = np.random.default_rng(0)
        print(rl.combine(rng.normal(size=(200, 61)), rng.normal(size=200)).predictions.tolist())
    """
    env = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA")}
    env["NUMBA_CACHE_DIR"] = str(tmp_path)
    first, second = (subprocess.check_output([sys.executable, "-c", code], env=env) for _ in "12")
    assert first == second
