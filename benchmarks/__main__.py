"""uv run --group peers python -m benchmarks [SECTION ...] [--quick] [--seed N]"""

import importlib
import secrets
import shutil
import sys
from pathlib import Path

import cyclopts

from benchmarks.harness import Bench

SECTIONS = sorted(path.stem for path in Path(__file__).with_name("sections").glob("[a-z]*.py"))


def main(*sections: str, quick: bool = False, seed: int | None = None) -> None:
    """Run the named sections, or all. Inputs come from a fresh seed unless one is given."""
    if unknown := set(sections) - set(SECTIONS):
        sys.exit(f"no section {', '.join(unknown)}; there are {', '.join(SECTIONS)}")
    bench = Bench(secrets.randbelow(10**6) if seed is None else seed, quick)
    print(f"Seed {bench.seed}.")
    try:
        for name in sections or SECTIONS:
            print(f"\n### {name}\n\n| what | measured | target | | detail |\n|---|---|---|---|---|")
            importlib.import_module(f"benchmarks.sections.{name}").run(bench)
    finally:
        shutil.rmtree(bench.folder)
    if bench.missed:
        sys.exit("\nMissed: " + "; ".join(bench.missed))


if __name__ == "__main__":
    cyclopts.run(main)
