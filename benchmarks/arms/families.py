"""The families by name, and how `auto` is played and scored on them."""

import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

import regretless as rl
from benchmarks.arms import servers, tables
from benchmarks.arms.worlds import World, play
from benchmarks.harness import SHARED
from regretless.policies.models.constants import CONSTANTS, SamplingConstants
from regretless.recipes import defaults


class Family(NamedTuple):
    draw: Callable[[np.random.Generator], World]
    runs: int


_REAL = {
    "revenue": Family(tables.revenue, 50),
    "headlines": Family(tables.headlines, 60),
    "many headlines": Family(tables.many_headlines, 16),
}
TABLES = {
    "steady": Family(tables.steady, 30),
    "nearly equal": Family(tables.nearly_equal, 80),
    "conversions": Family(tables.conversions, 60),
    "conversions daily": Family(tables.conversions_daily, 40),
    "sales before misses": Family(tables.sales_before_misses, 40),
    "rare large gains": Family(tables.rare_gains, 80),
    "rare gains, noisy": Family(partial(tables.rare_gains, noise=0.1), 60),
    "many servers": Family(tables.many_servers, 16),
    "catalogue": Family(tables.catalogue, 8),
    "long outage": Family(partial(tables.outages, count=1, shortest=2000, longest=6000), 24),
    "repeated outages": Family(partial(tables.outages, count=8, shortest=100, longest=1000), 20),
    "falls silent": Family(
        partial(tables.outages, count=1, shortest=2000, longest=6000, silent=True), 24
    ),
    "timeout bursts": Family(tables.bursts, 50),
    "flaky": Family(tables.flaky, 40),
    "slow drift": Family(tables.slow_drift, 30),
    "daily cycle": Family(tables.daily_cycle, 16),
    "arm improves": Family(tables.arm_improves, 40),
    "shift together": Family(tables.shift_together, 30),
    "lost feedback": Family(tables.lost_feedback, 30),
} | (_REAL if SHARED.is_dir() else {})
QUEUES = {
    f"{fleet} queues at {load:.0%}": Family(partial(servers.queues, fleet=fleet, load=load), 10)
    for fleet in ("equal", "unequal", "regions")
    for load in (0.3, 0.6, 0.85)
} | {"queues with an outage": Family(servers.queue_outage, 10)}
OTHER_TABLES = {
    "long delays": Family(partial(tables.delayed, draw=tables.steady), 30),
    "conversions, long delays": Family(partial(tables.delayed, draw=tables.conversions), 30),
    "heavy-tailed baskets": Family(tables.baskets, 40),
    "seasons": Family(tables.seasons, 30),
    "common cycle": Family(tables.common_cycle, 20),
    "novelty": Family(tables.novelty, 30),
    "seldom answers": Family(tables.seldom_answers, 20),
}
OVERLOADS = {
    "queues with lost answers": Family(servers.lost_answers, 10),
    "shedding": Family(servers.shedding, 10),
    "processor sharing": Family(servers.processor_sharing, 10),
    "rate limits": Family(servers.rate_limits, 10),
    "thrashing": Family(servers.thrashing, 10),
    "pauses": Family(servers.pauses, 10),
    "cold caches": Family(servers.cold_caches, 10),
    "shared back ends": Family(servers.shared_back_ends, 10),
    "autoscaling": Family(servers.autoscaling, 10),
    "surges": Family(servers.surges, 10),
    "uneven requests": Family(servers.uneven_requests, 10),
}
OTHERS = OTHER_TABLES | OVERLOADS
FAMILIES = TABLES | QUEUES | OTHERS


def worlds(name: str, seed: int, share: float = 1.0) -> Iterator[tuple[World, int]]:
    """This share of a family's runs, each with a seed for its players."""
    draw, runs = FAMILIES[name]
    for run in range(max(round(share * runs), 2)):
        rng = np.random.default_rng([seed, run, zlib.crc32(name.encode())])
        yield draw(rng).shuffled(rng), int(rng.integers(2**30))


class _Default(rl.Learner):
    """What `auto(arms, "bandit")` plays, with any constants."""

    def __init__(self, arms: int, seed: int, constants: SamplingConstants) -> None:
        super().__init__(arms, feedback="bandit", seed=seed)
        self._play(defaults.each_seen(self.problem, None, 0.0, constants=constants))


class _Client:
    def __init__(self, learner: rl.Learner) -> None:
        self.learner, self.arms = learner, learner.actions.dimension

    def choose(self, available):
        decision = self.learner.choose(available if len(available) < self.arms else None)
        return decision.action.item(), decision

    def update(self, decision, loss):
        self.learner.update(float(loss), decision)


def default(
    world: World, seed: int, constants: SamplingConstants = CONSTANTS
) -> tuple[float, float]:
    """The default's figures. Where every answer is prompt, a replay gives them sooner."""
    requests = world.requests
    if requests.delays.any() or len(requests.offers) > 1:
        return play(world, lambda client: _Client(_Default(world.arms, seed + client, constants)))
    run = rl.replay(_Default(world.arms, seed, constants), requests.losses, history=True)
    return world.figures(run.record.actions[:, 0], np.zeros(0))


def score(name: str, figures: list[tuple[float, float]]) -> float:
    """The mean latency, or the regret plus 1% of an even split's, so that tiny ones are alike."""
    first, second = np.mean(figures, axis=0)
    return first + second / 100 if name in TABLES | OTHER_TABLES else first


def geometric_mean(values) -> float:
    return float(np.exp(np.log(list(values)).mean()))
