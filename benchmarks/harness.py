"""Timing, memory and the table of findings. Each section is a module with `run(bench)`."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

SHARED = Path(__file__).parents[2] / "shared"

# Linux starts a child's peak memory at its parent's, so a small go-between starts the command.
_GO_BETWEEN = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass
class Bench:
    seed: int
    quick: bool  # leave out whatever takes more than a few seconds
    folder: Path = field(default_factory=lambda: Path(tempfile.mkdtemp()))
    missed: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.rng = np.random.default_rng(self.seed)

    def record(
        self,
        what: str,
        figure: float,
        unit: str = "",
        *,
        at_least: float | None = None,
        at_most: float | None = None,
        detail: str = "",
    ) -> None:
        """Print one row of a Markdown table."""
        target = verdict = ""
        if at_least is not None or at_most is not None:
            met = figure >= at_least if at_least is not None else figure <= at_most
            target = f"≥ {at_least:g}" if at_least is not None else f"≤ {at_most:g}"
            verdict = "met" if met else "MISSED"
            self.missed += [] if met else [what]
        shown = f"{figure:,.0f}" if abs(figure) >= 1000 else f"{figure:.4g}"
        print(f"| {what} | {shown} {unit} | {target} | {verdict} | {detail} |", flush=True)


def seconds(work: Callable[[], Any], repeats: int = 3) -> float:
    """The best wall time of a few calls. With one repeat, compile beforehand."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def per_round(make_step: Callable[[], Callable[[int], Any]], budget: float = 0.15) -> float:
    """Seconds a call of `step(t)`: the best of three fresh steps, each run for `budget` seconds."""
    best = float("inf")
    for _ in range(3):
        step, done = make_step(), 1
        step(0)
        began = time.perf_counter()
        while (spent := time.perf_counter() - began) < budget:
            batch = min(done, 200)
            for t in range(done, done + batch):
                step(t)
            done += batch
        best = min(best, spent / (done - 1))
    return best


def process(arguments: Sequence[Any], env: dict[str, str] | None = None) -> tuple[float, float]:
    """Wall seconds and peak MB of `python ARGUMENTS` in a process of its own."""
    line = [sys.executable, "-c", _GO_BETWEEN, sys.executable, *map(str, arguments)]
    done = subprocess.run(line, capture_output=True, text=True, env=env)
    if done.returncode:
        raise RuntimeError(done.stderr)
    spent, peak = map(float, done.stdout.split())
    return spent, peak / (1e6 if sys.platform == "darwin" else 1e3)


def command(*arguments: Any, env: dict[str, str] | None = None) -> tuple[float, float]:
    """Wall seconds and peak MB of `regretless ARGUMENTS`."""
    return process(["-m", "regretless", *arguments], env)
