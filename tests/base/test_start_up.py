import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

SMALL_RUN = """
import logging, regretless as rl
logging.basicConfig(level=logging.INFO)
print(round(rl.replay(rl.Hedge(2, 10), [[0, 1]] * 10).loss, 9))
"""
# What Numba meets when no folder is writable. Permissions cannot show that to root.
NOTHING_WRITABLE = """
from numba.core import caching
def refuse(self): raise PermissionError
caching._CacheLocator.ensure_cache_path = refuse
"""


def python(code, **environment):
    line, env = [sys.executable, "-c", code], os.environ | environment
    return subprocess.run(line, env=env, capture_output=True, text=True, check=True)


@pytest.mark.parametrize("line", ["--version", "--help", "replay --help", "combine --help"])
def test_help_loads_nothing_heavy(line):
    code = f"""
import sys, regretless
from regretless.cli.main import main
assert main({line.split()}) == 0
print(sorted({{"numba", "numpy", "polars", "scipy", "matplotlib"}} & set(sys.modules)))
"""
    assert python(code).stdout.splitlines()[-1] == "[]"


def test_only_the_first_run_compiles_and_no_run_needs_to(tmp_path):
    first, second = (python(SMALL_RUN, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert "Compiling" in first.stderr and second.stderr == ""
    assert len(list(tmp_path.rglob("*.nbi"))) == 3  # the opening weights, their round, the loop
    read_only, uncompiled = (
        python(NOTHING_WRITABLE + SMALL_RUN),
        python(SMALL_RUN, NUMBA_DISABLE_JIT="1"),
    )
    assert first.stdout == second.stdout == read_only.stdout == uncompiled.stdout
    assert 1 < float(first.stdout) < 1.3


def test_an_output_that_takes_only_ascii():
    code = "from regretless.cli.main import main; main(['replay', '--example', 'polls'])"
    assert "you_gov" in python(code, PYTHONIOENCODING="ascii").stdout
