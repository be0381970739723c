"""Families in which a choice does not change later losses. Each function draws one world.

Delays are counted in decisions, and a gain is a negative loss.
"""

import functools
import math
from dataclasses import replace

import numpy as np
import polars as pl

from benchmarks.arms.worlds import Requests, World
from benchmarks.harness import SHARED

ROUNDS = 20_000


def log_uniform(rng, low, high, size=None):
    return np.exp(rng.uniform(math.log(low), math.log(high), size))


def _table(means, losses, delays=0.0):
    rounds, arms = losses.shape
    requests = Requests(
        times=np.arange(rounds, dtype=float),
        clients=np.zeros(rounds, np.int64),
        offers=np.arange(arms)[None],
        losses=losses,
        delays=np.zeros(losses.shape) + delays,
        lost=np.zeros(rounds, bool),
    )
    return World(requests, np.broadcast_to(means, losses.shape))


# Servers with room for every request.


def _latencies(rng, rounds=ROUNDS):
    """The means of 3 to 8 servers. The first is the best."""
    return np.tile([1.0, *(1 + log_uniform(rng, 0.15, 2, rng.integers(2, 8)))], (rounds, 1))


def _servers(rng, means, down=False, timeout=0.0, silent=False):
    """Lognormal latencies in any unit, with 0.3 to 30 requests in flight."""
    sigma, in_flight = rng.uniform(0.2, 0.7), log_uniform(rng, 0.3, 30)
    noise = rng.lognormal(-(sigma**2) / 2, sigma, (len(means), 1))
    latencies = np.where(down, timeout, means * noise)
    delays = np.where(down & silent, math.inf, latencies * in_flight)
    world = _table(np.where(down, timeout, means), latencies * log_uniform(rng, 1e-3, 1e3), delays)
    return replace(world, deadline=timeout * in_flight) if silent else world


def steady(rng):
    return _servers(rng, _latencies(rng, 10_000))


def lost_feedback(rng):
    return steady(rng).having(lost=rng.random(10_000) < 0.3)


def delayed(rng, draw):
    """Each answer takes a long and random time, whatever it says."""
    world = draw(rng)
    waits = rng.exponential(log_uniform(rng, 100, 1500), (len(world.means), 1))
    return world.having(delays=waits + np.zeros(world.arms))


def outages(rng, count, shortest, longest, silent=False):
    """The first is the best server's. Others may be the next server's."""
    means = _latencies(rng)
    down = np.zeros(means.shape, bool)
    for n in range(count):
        start, length = rng.integers(1000, 19_000 - longest), log_uniform(rng, shortest, longest)
        down[start : start + int(length), rng.integers(2) if n else 0] = True
    return _servers(rng, means, down, log_uniform(rng, 8, 40), silent)


def seldom_answers(rng):
    """From some point on, most requests to the best server are lost."""
    means = _latencies(rng)
    down, start = np.zeros(means.shape, bool), rng.integers(1000, 10_000)
    down[start:, 0] = rng.random(ROUNDS - start) < rng.uniform(0.7, 0.9)
    return _servers(rng, means, down, log_uniform(rng, 8, 40), silent=True)


def bursts(rng):
    """No rule can dodge a burst of timeouts, so only what is lost because of it counts."""
    means = _latencies(rng)
    down = np.zeros(means.shape, bool)
    for start in rng.integers(200, 12_000, rng.integers(1, 5)):
        down[start : start + int(log_uniform(rng, 1, 101)), 0] = True
    world = replace(_servers(rng, means, down, log_uniform(rng, 10, 1000)), means=means)
    return world.having(delays=np.minimum(world.requests.delays, 1000) * rng.integers(2))


def flaky(rng):
    """All time out now and then, and the fastest so often that it is a poor choice."""
    means, timeout = _latencies(rng), log_uniform(rng, 20, 200)
    costs = log_uniform(rng, 0.01, 0.1, means.shape[1])
    costs[0] = rng.uniform(1.5, 4) * (means[0, 1:].min() - 1)
    world = _servers(rng, means, rng.random((ROUNDS, 1)) < costs / timeout, timeout)
    return replace(world, means=means + costs * (1 - means / timeout))


def slow_drift(rng):
    means = _latencies(rng)
    steps = rng.normal(0, log_uniform(rng, 0.3, 1) / math.sqrt(ROUNDS), means.shape)
    return _servers(rng, means * np.exp(steps.cumsum(axis=0)))


def daily_cycle(rng):
    means = _latencies(rng)
    days = np.arange(ROUNDS)[:, None] / log_uniform(rng, 1500, 8000) + rng.random(means.shape[1])
    return _servers(rng, means * np.exp(rng.uniform(0.2, 0.7) * np.sin(2 * np.pi * days)))


def common_cycle(rng):
    """All the servers are slower at the same times."""
    turns = np.arange(ROUNDS)[:, None] / log_uniform(rng, 500, 8000) + rng.random()
    factors = np.exp(rng.uniform(0.2, 0.7) * np.sin(2 * np.pi * turns))
    return _servers(rng, _latencies(rng) * factors)


def arm_improves(rng):
    means = _latencies(rng)
    means[rng.integers(3000, 12_000) :, -1] = rng.uniform(0.4, 0.8)
    return _servers(rng, means)


def shift_together(rng):
    periods = (rng.random(ROUNDS) < 6 / ROUNDS).cumsum()
    return _servers(
        rng, _latencies(rng) * log_uniform(rng, 0.4, 2.5, (periods[-1] + 1, 1))[periods]
    )


def many_servers(rng):
    return _servers(
        rng, np.tile(rng.lognormal(0, 0.5, int(log_uniform(rng, 100, 1000))), (4000, 1))
    )


def nearly_equal(rng):
    means = rng.normal(rng.normal(0, 10), log_uniform(rng, 0.03, 0.15), rng.integers(2, 11))
    return _table(means, means + rng.normal(size=(10_000, 1)))


# Pages that sell.


def _sales(rng, rates, rounds=ROUNDS, amounts=1.0, mean_amounts=1.0, batch=1):
    """Answers come at the end of each batch."""
    delays = batch - 1 - np.arange(rounds)[:, None] % batch
    return _table(-rates * mean_amounts, -amounts * (rng.random((rounds, 1)) < rates), delays)


def _rates(rng):
    return log_uniform(rng, 0.02, 0.1) * rng.uniform(0.4, 1.6, rng.integers(2, 7))


def conversions(rng):
    return _sales(rng, _rates(rng))


def conversions_daily(rng):
    """In half of the worlds, a day's sales are listed before its misses."""
    world = _sales(rng, _rates(rng), batch=rng.integers(500, 2001))
    first = rng.integers(2) * (world.requests.losses < 0)
    return world.having(delays=world.requests.delays + 0.5 - 0.25 * first)


def sales_before_misses(rng):
    """A sale comes after about an hour, and a miss after a day."""
    world, day = conversions(rng), rng.integers(500, 2001)
    hours = rng.exponential(day / 24, (ROUNDS, 1))
    return world.having(delays=np.where(world.requests.losses < 0, hours, day))


def rare_gains(rng, noise=0.0):
    """In two worlds of three, the arm that pays least often is the best."""
    rates = np.r_[log_uniform(rng, 0.004, 0.015), log_uniform(rng, 0.03, 0.2, rng.integers(1, 4))]
    amounts = np.r_[rng.choice([0.5, 2, 2.5]), rng.uniform(0.6, 1, len(rates) - 1)] / rates
    world = _sales(rng, rates, ROUNDS, amounts, amounts)
    return world.having(losses=world.requests.losses + rng.normal(0, noise, (ROUNDS, 1)))


def baskets(rng):
    """The amounts have a heavy tail. A sale comes after about an hour, and a miss after a day."""
    rates, day = _rates(rng), rng.integers(500, 2001)
    sizes, tail = log_uniform(rng, 0.7, 1.5, len(rates)), rng.uniform(1.8, 3)
    world = _sales(rng, rates, ROUNDS, sizes * (tail - 1) * rng.pareto(tail, (ROUNDS, 1)), sizes)
    hours = rng.exponential(day / 24, (ROUNDS, 1))
    return world.having(delays=np.where(world.requests.losses < 0, hours, day))


def novelty(rng):
    """One page sells far better at first, and that wears off."""
    rates = np.tile(2 * _rates(rng), (ROUNDS, 1))
    rates[:, rates[0].argmin()] += rates.max() * np.exp(-np.arange(ROUNDS) / rng.uniform(1e3, 5e3))
    return _sales(rng, rates, batch=rng.choice([1, 200]))


def seasons(rng):
    """All pages sell better at some times than at others."""
    turns = np.arange(ROUNDS)[:, None] / log_uniform(rng, 1000, 15_000) + rng.random()
    rates = 1.5 * _rates(rng) * np.exp(rng.uniform(0.3, 0.8) * np.sin(2 * np.pi * turns))
    return _sales(rng, rates, batch=rng.choice([1, 200]))


def catalogue(rng):
    """Ten of 50 to 200 articles are on offer in each round."""
    arms = rng.integers(50, 200)
    offers = rng.random((10_000, arms)).argsort(axis=1)[:, :10]
    return _sales(rng, rng.beta(2, 12, arms), 10_000).having(offers=offers)


# Real rates and amounts.


@functools.cache
def _headline_tests():
    rows = pl.read_parquet(SHARED / "data/upworthy/tests.parquet")
    rows = rows.filter(pl.col("impressions") >= 1000).group_by("test", maintain_order=True)
    return rows.agg(rate=pl.col("clicks") / pl.col("impressions"))["rate"].to_list()


def headlines(rng):
    tests = [rates for rates in _headline_tests() if len(rates) >= 3]
    return _sales(rng, np.array(tests[rng.integers(len(tests))]), batch=100)


def many_headlines(rng):
    rates = rng.choice(np.concatenate(_headline_tests()), int(log_uniform(rng, 100, 1000)))
    return _sales(rng, 5 * rates.clip(max=0.2), 4000)


def revenue(rng):
    orders = pl.read_parquet(SHARED / "data/cdnow/orders.parquet")["cents"].to_numpy() / 100
    arms = rng.integers(2, 5)
    rates = log_uniform(rng, 0.03, 0.08) * rng.uniform(0.6, 1.4, arms)
    baskets = log_uniform(rng, 0.7, 1.5, arms)
    amounts = rng.choice(orders, (30_000, 1)) * baskets
    return _sales(rng, rates, 30_000, amounts, orders.mean() * baskets, batch=500)
