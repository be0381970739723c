"""A damaged cache, Ctrl-C, a faulty kernel, a fork, and resources that run out."""

import copy
import errno
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent import futures
from typing import NamedTuple

import numpy as np
import pytest
from numba.core.compiler_lock import global_compiler_lock

import regretless as rl
from regretless.base.arrays import State
from regretless.base.jit import kernel

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and fork")


def python(code, **options):
    return subprocess.run([sys.executable, "-c", code], text=True, capture_output=True, **options)


@pytest.mark.parametrize(("suffix", "kept"), [("nbi", 0), ("nbc", 100)])
@pytest.mark.slow
def test_a_damaged_compile_cache_is_rebuilt(tmp_path, suffix, kept):
    code = "import regretless as rl; print(rl.FollowTheLeader(2).weights())"
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert python(code, env=env).stdout == "[0.5 0.5]\n"
    for path in (paths := list(tmp_path.rglob(f"*.{suffix}"))):
        path.write_bytes(path.read_bytes()[:kept])
    assert python(code, env=env).stdout == "[0.5 0.5]\n"
    assert min(path.stat().st_size for path in paths) > kept


@posix_only
def test_ctrl_c_stops_a_game_that_would_take_hours():
    code = """if True:
        import os, signal, threading, regretless as rl
        signal.signal(signal.SIGINT, signal.default_int_handler)
        rl.simulate("hedge", "random", 10, seeds=1, actions=3)
        threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
        rl.simulate("hedge", "random", 10**9, seeds=100, actions=300)
    """
    assert python(code, timeout=120).stderr.endswith("KeyboardInterrupt\n")


@kernel
class Overrun(NamedTuple):
    totals: State

    def weights(self, out):
        out[0] = out[1] = 0.5

    def update(self, losses, played):
        self.totals[len(losses)] += losses[0]


def test_a_kernel_that_writes_past_its_array_fails_the_check():
    class Faulty(rl.Learner):
        def __init__(self):
            super().__init__(2)
            self._start(Overrun(np.zeros(2)))

    with pytest.raises(IndexError):
        rl.check_learner(Faulty)


@pytest.mark.parametrize("make", [rl.Minimax, rl.auto])
def test_a_large_offset_does_not_round_the_regret_past_its_bound(make):
    table, rounds = np.random.default_rng(0).integers(0, 2, (2000, 3)) / 8, 2000
    far, near = (
        rl.replay(make(3, horizon=rounds, loss_range=(low, low + 1 / 8)), low + table)
        for low in (1e9, 0)
    )
    assert far.regret == pytest.approx(near.regret, abs=1e-9)
    assert far.regret <= far.bound + 1e-12
    assert far.loss == pytest.approx(near.loss + 1e9 * rounds, abs=1e-3)


def test_open_decisions_are_answered_oldest_first():
    learner = rl.Hedge(2)
    ids = [learner.choose().id for _ in range(100_000)]
    for _ in ids[:-2]:
        learner.update([0.0, 1.0])
    assert learner.open_decisions == ids[-2:]


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_can_use_a_learner_whose_lock_another_thread_held():
    learner, holding, done = rl.Hedge(2), threading.Event(), threading.Event()
    learner.update([0, 1])

    def hold():
        with learner.lock:
            holding.set()
            done.wait()

    threading.Thread(target=hold).start()
    holding.wait()
    if (child := os.fork()) == 0:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(30)
        learner.update([0, 1])
        os._exit(learner.rounds)
    done.set()
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 2


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_can_compile_though_another_thread_was_compiling():
    compiling = threading.Event()

    def compile_slowly():
        with global_compiler_lock:
            compiling.set()
            time.sleep(0.2)

    threading.Thread(target=compile_slowly).start()
    compiling.wait()
    if (child := os.fork()) == 0:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(10)
        with global_compiler_lock:
            os._exit(0)
    assert os.waitpid(child, 0)[1] == 0


def test_a_copy_waits_for_a_thread_that_adds_a_choice():
    learner = rl.Hedge(2)
    with futures.ThreadPoolExecutor(1) as pool:
        with learner.lock:
            twin = pool.submit(copy.deepcopy, learner)
            time.sleep(0.1)
            learner.add()
        assert len(twin.result().weights()) == 3


def test_the_games_of_a_worker_that_dask_lost_are_played_here():
    from distributed import KilledWorker

    class Losing(futures.Executor):
        def submit(self, *_):
            (future := futures.Future()).set_exception(KilledWorker("task", None, 3))
            return future

    game = "hedge", "random", 10, 4
    assert rl.simulate(*game, actions=2, executor=Losing()) == rl.simulate(*game, actions=2)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_full_standard_output_gets_one_message(options):
    command = [sys.executable, "-m", "regretless", "solve", "--experts", "2", "--horizon", "3"]
    with open("/dev/full", "w") as full:
        done = subprocess.run([*command, *options], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert done.stderr.endswith("error: standard output: No space left on device\n")
    assert "Traceback" not in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on the address space")
def test_a_game_too_large_for_the_memory_cap_is_refused():
    code = """if True:
        import resource, sys
        from regretless.cli.main import main
        main(["solve", "--experts", "4", "--horizon", "3"])
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 10**8, used + 10**8))
        sys.exit(main(["solve", "--experts", "8", "--horizon", "90", "--time-limit", "1e9"]))
    """
    done = python(code, timeout=60)
    assert done.returncode == 2
    assert "the limits are" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_folder_that_cannot_be_synced_does_not_fail_the_save(tmp_path, monkeypatch):
    def sync(descriptor):
        if os.path.isdir(descriptor):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "fsync", sync)
    rl.Hedge(2).save(tmp_path / "state.json")
    assert rl.load(tmp_path / "state.json").rounds == 0
