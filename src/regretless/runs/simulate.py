"""Play learners against adversaries, over seeds and horizons, on any executor."""

import contextlib
import itertools
import logging
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent import futures

import numpy as np

from regretless.base import checks
from regretless.base.containers import UserInput
from regretless.base.cores import usable_cores
from regretless.base.errors import InputError
from regretless.base.progress import Progress, unwatched
from regretless.games.actions.experts import Actions
from regretless.games.adversaries.adversary import Adversary
from regretless.games.adversaries.catalogue import as_adversary
from regretless.games.feedback import Feedback
from regretless.recipes import catalogue
from regretless.runs.simulation import Simulation, SimulationRow
from regretless.runs.trial import Maker, Trial

_log = logging.getLogger("regretless")
_MOST_SEEDS = 10**7
_MOST_BATCHES = 256  # of one trial
_BATCH_CELLS = 1_000_000  # losses dealt, below which a batch is not worth sending

Opponent = Adversary | str | Callable[..., UserInput]


def simulate(
    learners: Maker | Iterable[Maker] | Mapping[str, Maker],
    adversaries: Opponent | Iterable[Opponent],
    horizons: int | Iterable[int],
    seeds: int = 100,
    *,
    actions: Actions | None = None,
    feedback: Feedback | None = None,
    seed: int = 0,
    workers: int | None = None,
    executor: futures.Executor | None = None,
    progress: Progress = unwatched,
) -> Simulation:
    """The mean regret of each learner against each adversary at each horizon, over `seeds` games.

    A learner is a name, or a class or function that makes one from the action set, or from the
    number of experts or arms; a dict gives them titles. An adversary is an `Adversary`, or with
    `actions` a name or a function as for `CustomAdversary`. The results depend on `seed` alone. The
    games run on `workers` threads, by default one a core, or on `executor`. Learners or adversaries
    in plain Python need a process pool to gain from more cores.

    >>> rows = simulate("minimax", "comb", 1, seeds=10, actions=2).rows
    >>> rows[0].mean_regret, rows[0].bound
    (0.5, 0.5)
    """
    makers = _titled(learners)
    opponents = [as_adversary(given, actions) for given in _listed("adversaries", adversaries)]
    lengths = sorted({checks.horizon(length) for length in _listed("horizons", horizons)})
    count = checks.whole("seeds", seeds, most=_MOST_SEEDS)
    first = checks.whole("seed", seed, least=0, most=2**62) << 32
    threads = checks.whole("workers", usable_cores() if workers is None else workers, most=4096)
    cells = list(itertools.product(makers, opponents, lengths))
    trials = [Trial(makers[title], opponent, n, feedback) for title, opponent, n in cells]
    samples = [trial.learner() for trial in trials]  # any refusal comes before the work
    with contextlib.ExitStack() as stack:
        if executor is None:
            executor = stack.enter_context(futures.ThreadPoolExecutor(threads))
        results = _play_all(trials, range(first, first + count), executor, progress)
    return Simulation(
        [
            SimulationRow.of(title, opponent, length, sample, games)
            for (title, opponent, length), sample, games in zip(
                cells, samples, results, strict=True
            )
        ]
    )


def _listed(name: str, given: UserInput) -> list[UserInput]:
    several = isinstance(given, Iterable) and not isinstance(given, str | Adversary)
    if not (items := list(given) if several else [given]):
        raise InputError(f"{name} must hold at least one")
    return items


def _titled(learners: UserInput) -> dict[str, Maker]:
    titled = dict(learners) if isinstance(learners, Mapping) else {}
    for maker in () if titled else _listed("learners", learners):
        if isinstance(maker, str):
            title = catalogue.canonical(maker)
        else:
            title = getattr(getattr(maker, "func", maker), "__name__", "learner")
        titled[f"{title} {len(titled) + 1}" if title in titled else title] = maker
    for maker in titled.values():
        if not (isinstance(maker, str) or callable(maker)):
            raise InputError(
                "simulate makes a fresh learner for each game: give a name, a class such as "
                f"rl.Hedge, or a function of the action set, not {maker!r}"
            )
    return titled


def _play_all(
    trials: Sequence[Trial], seeds: range, executor: futures.Executor, progress: Progress
) -> list[np.ndarray]:
    results = [np.empty((len(seeds), 2)) for _ in trials]
    batches = []
    for trial, games in zip(trials, results, strict=True):
        cells = trial.horizon * trial.adversary.actions.dimension
        size = max(1, len(seeds) // _MOST_BATCHES, min(_BATCH_CELLS // cells, len(seeds) // 8))
        starts = range(0, len(seeds), size)
        batches += [(trial, seeds[at : at + size], games[at : at + size]) for at in starts]
    sent: list[futures.Future[np.ndarray]] = []
    stopped = threading.Event()

    def check(_: float) -> None:
        if stopped.is_set():
            raise futures.CancelledError

    # A thread cannot be interrupted, so it has to ask. Other workers get the signal themselves.
    asks = [check] if isinstance(executor, futures.ThreadPoolExecutor) else []
    try:
        with contextlib.suppress(futures.BrokenExecutor):
            sent.extend(executor.submit(trial.play, part, *asks) for trial, part, _ in batches)
        for done, (batch, future) in enumerate(itertools.zip_longest(batches, sent), 1):
            trial, part, games = batch
            games[:] = _result(future, trial, part)
            progress(done / len(batches))
    finally:
        stopped.set()
        for future in sent:
            future.cancel()
    return results


def _result(future: futures.Future[np.ndarray] | None, trial: Trial, seeds: range) -> np.ndarray:
    """A pool that loses a worker gives up, and then its games are played here."""
    try:
        if future is not None:
            return future.result()
    except Exception as error:
        lost = isinstance(error, futures.BrokenExecutor) or type(error).__name__ == "KilledWorker"
        if not lost:  # Dask's error is known by name, as Dask is no dependency
            raise
    _log.info("A worker was lost. Its games are being played in this process.")
    return trial.play(seeds)
