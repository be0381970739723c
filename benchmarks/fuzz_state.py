"""Fuzz the state loader: `python -m benchmarks.fuzz_state SECONDS [SEED]`.

It damages the saved files that the tests keep. Most edits get a true checksum, to reach past it,
and whatever loads is played with Numba's bounds checks on. Only our own errors may come out.
"""

import contextlib
import copy
import faulthandler
import io
import os
import random
import shutil
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path

os.environ["NUMBA_BOUNDSCHECK"] = "1"
os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(tempfile.gettempdir(), "regretless-checked")))

import numpy as np

import regretless as rl
from regretless.files.state import VERSION, read_state, write_state
from regretless.runs.checking import play_round
from regretless.solver import table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from keep_saved import FOLDER as SAVED
from keep_saved import run_job

NUMBERS = [0, -1, 1, 2, 3, 7, 0.5, -0.5, 1e-300, 1e300, -1e300, 2**63 - 1, -(2**63), 10**30]
ODD = [None, True, "", "inf", "-inf", "nan", "Hedge", [], {}, [[]], [0], {"tuple": []}]


def places(node: object) -> list[tuple[object, object]]:
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    return [found for key in keys for found in [(node, key), *places(node[key])]]


def damage(content: dict, coins: random.Random) -> dict:
    content = copy.deepcopy(content)
    for _ in range(coins.choice([1, 1, 2, 4])):
        everywhere = places(content)
        (parent, key), (other, other_key) = coins.choices(everywhere, k=2)
        match coins.randrange(8):
            case 0:
                del parent[key]
            case 1:
                parent[key] = copy.deepcopy(other[other_key])
            case 2:
                parent[key] = copy.deepcopy(coins.choice(ODD))
            case _ if isinstance(parent[key], list):
                parent[key] = [coins.choice(NUMBERS)] * len(parent[key])
            case _:
                parent[key] = coins.choice(NUMBERS)
    return content


def play(subject: object) -> None:
    rng = np.random.default_rng(0)
    if isinstance(subject, rl.Combiner):
        for _ in range(5):
            subject.update(0.5, subject.predict(rng.random(len(subject.weights()))))
    elif isinstance(subject, rl.Learner):
        dimension = subject.actions.dimension
        for key in subject.open_decisions:
            for count in range(1, dimension + 1):
                with contextlib.suppress(rl.InputError):
                    subject.update(np.full(count, 0.5), key)
        if subject.features is None:
            for _ in range(5):
                play_round(subject, rng.random(dimension))
            _ = subject.bound, subject.choose()
        else:
            for kind in "k0", "k1", "other":
                subject.update(0.5, subject.choose(context=[rng.normal(), kind]))


def main(seconds: float, seed: int) -> int:
    warnings.simplefilter("ignore")
    table.LEARNER_TIME_LIMIT = 1.0  # an edit may ask for a sound game that takes minutes to solve
    coins, tally = random.Random(seed), Counter()
    learners = sorted([*SAVED.glob("*/*.json"), *SAVED.glob("*/features/*.json")])
    contents = [read_state(path) for path in learners]
    contents += [read_state(path) for path in sorted(SAVED.glob("*/jobs/*.json"))] * 4
    for path in learners:
        play(rl.load(path))  # compile before the clock starts
    path, end = Path(tempfile.mkdtemp(), "state.json"), time.monotonic() + seconds
    print("The current case is", path)
    while time.monotonic() < end:
        faulthandler.dump_traceback_later(90, exit=True)
        content, version = coins.choice(contents)
        write_state(path, damage(content, coins))
        stamps = (f'"version":{number}' for number in (VERSION, version))
        path.write_text(path.read_text().replace(*stamps, 1))  # an old file is migrated too
        if coins.random() < 0.1:
            raw, at = path.read_bytes(), coins.randrange(path.stat().st_size)
            path.write_bytes(
                raw[:at] + coins.randbytes(2) + raw[at + coins.choice([0, 2, 10**6]) :]
            )
        try:
            if "command" in content:
                kind = "panel" if content["options"].get("interval") else content["command"]
                shutil.copy(path, job := path.with_name("job.json"))
                with contextlib.redirect_stderr(io.StringIO()):
                    tally["refused" if run_job(kind, job, 25)[0] else "played"] += 1
            else:
                play(rl.load(path))
                tally["played"] += 1
        except rl.RegretlessError:
            tally["refused"] += 1
        except Exception as error:
            where = traceback.extract_tb(error.__traceback__)[-1]
            fault = f"FAULT {type(error).__name__} at {Path(where.filename).name}:{where.lineno}"
            if not tally[fault]:
                path.rename(kept := path.with_name(f"fault-{len(tally)}.json"))
                print(fault, kept, error)
            tally[fault] += 1
    faulthandler.cancel_dump_traceback_later()
    print(dict(tally))
    return int(bool(tally.keys() - {"played", "refused"}))


if __name__ == "__main__":
    sys.exit(main(float(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0))
