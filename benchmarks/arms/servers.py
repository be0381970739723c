"""Families of servers that can be overloaded. Times are in ms."""

import math
from dataclasses import replace

import numpy as np

from benchmarks.arms import worlds
from benchmarks.arms.tables import log_uniform
from benchmarks.arms.worlds import MOST_WORKERS, Requests, World

ROUNDS = 12_000


def queues(rng, fleet, load):
    """Poisson arrivals at this share of the capacity, through 1 or 8 clients."""
    count = rng.integers(4, 9)
    workers, service, trips = np.full(count, rng.choice([2, 4, 8])), 20.0, np.ones(count)
    if fleet == "unequal":
        workers, service = rng.choice([2, 4, 8], count), log_uniform(rng, 10, 60, count)
    elif fleet == "regions":
        trips = np.r_[2, 2, log_uniform(rng, 20, 150, count - 2)]
    requests = Requests(
        times=rng.exponential(1 / (load * (workers / service).sum()), ROUNDS).cumsum(),
        clients=rng.integers(rng.choice([1, 8]), size=ROUNDS),
        offers=np.arange(count)[None],
        losses=np.ones(count) * service * rng.lognormal(-0.125, 0.5, (ROUNDS, 1)),
        delays=np.tile(trips, (ROUNDS, 1)),
        lost=np.zeros(ROUNDS, bool),
    )
    free_at = np.where(np.arange(MOST_WORKERS) < workers[:, None], 0.0, math.inf)
    return World(requests, None, worlds.from_queue, free_at)


def queue_outage(rng):
    """The fastest server is down for the middle third."""
    world = queues(rng, "unequal", 0.45)
    service = world.requests.losses
    service[ROUNDS // 3 : 2 * ROUNDS // 3, service[0].argmin()] = math.inf
    return world


def _any_fleet(rng, heaviest=0.85):
    return queues(rng, rng.choice(["equal", "unequal"]), rng.uniform(heaviest - 0.45, heaviest))


def _workers(world):
    return np.isfinite(world.state).sum(axis=1)


def lost_answers(rng):
    return _any_fleet(rng).having(lost=rng.random(ROUNDS) < rng.uniform(0.02, 0.3))


def shedding(rng):
    return replace(_any_fleet(rng), serve=worlds.from_shedding)


def processor_sharing(rng, power=1.0, heaviest=0.85):
    world = _any_fleet(rng, heaviest)
    state = np.c_[_workers(world), np.full(world.arms, power), np.zeros((world.arms, 200))]
    return replace(world, serve=worlds.from_sharing, state=state)


def thrashing(rng):
    """Past its cores, a server gets less done the more it is given."""
    return processor_sharing(rng, rng.uniform(1.1, 1.6), 0.6)


def pauses(rng):
    """Each server stops for 50 to 400 ms now and then, as to collect its garbage."""
    world, length = _any_fleet(rng, 0.7), log_uniform(rng, 50, 400)
    period = length * rng.uniform(8, 30, world.arms)
    since = (world.requests.times[:, None] + period * rng.random(world.arms)) % period
    return world.having(losses=world.requests.losses + np.maximum(length - since, 0.0))


def cold_caches(rng):
    world = _any_fleet(rng, 0.7)
    lifetime = world.requests.times[-1] / ROUNDS * log_uniform(rng, 100, 1000)
    state = np.c_[np.tile([lifetime, 0.0, 0.0], (world.arms, 1)), world.state]
    return replace(world, serve=worlds.from_cache, state=state)


def shared_back_ends(rng):
    """Some of the servers are only fronts to one pool of workers."""
    world = queues(rng, "equal", rng.uniform(0.4, 0.85))
    labels = np.maximum(np.arange(world.arms), rng.integers(1, world.arms - 1))
    world = world.having(times=world.requests.times * world.arms / len({*labels}))
    return replace(world, serve=worlds.from_back_end, state=np.c_[labels, world.state])


def autoscaling(rng):
    """Now and then a server's speed halves or doubles."""
    world = _any_fleet(rng, 0.65)
    periods = (rng.random((ROUNDS, world.arms)) < 3 / ROUNDS).cumsum(axis=0)
    factors = rng.choice([0.5, 1.0, 2.0], (periods.max() + 1, world.arms))
    return world.having(losses=world.requests.losses * np.take_along_axis(factors, periods, 0))


def surges(rng):
    """The traffic is light, but for surges that come near the capacity."""
    world = queues(rng, rng.choice(["equal", "unequal"]), rng.uniform(0.7, 0.95))
    quiet = (rng.random(ROUNDS) < 1 / log_uniform(rng, 200, 2000)).cumsum() % 2 == 0
    gaps = np.diff(world.requests.times, prepend=0.0) * np.where(quiet, log_uniform(rng, 3, 30), 1)
    return world.having(times=gaps.cumsum())


def uneven_requests(rng):
    """A few requests are far larger than the rest."""
    world, sigma = _any_fleet(rng, 0.75), rng.uniform(0.8, 1.4)
    sizes = rng.lognormal(-(sigma**2) / 2, sigma, (ROUNDS, 1))
    return world.having(losses=world.requests.losses * sizes)


def rate_limits(rng):
    """A server's limit has nothing to do with its speed."""
    world, size = _any_fleet(rng), log_uniform(rng, 5, 100)
    rates = rng.permutation(_workers(world) / world.requests.losses.mean(axis=0))
    state = np.array([[rate, size, size, 0.0] for rate in rates])
    return replace(world, serve=worlds.from_rate_limit, state=state)
