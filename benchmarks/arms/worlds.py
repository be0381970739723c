"""A world says what each decision costs and when its answer comes. `play` runs players in one.

A player has `choose(available) -> (arm, ticket)` and `update(ticket, loss)`.
"""

import heapq
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import register_jitable

TIMEOUT = 1000.0  # ms, on servers with queues
MOST_WORKERS = 8


class Requests(NamedTuple):
    """T decisions among K arms."""

    times: np.ndarray  # (T,) when each is made
    clients: np.ndarray  # (T,) by which of the players, who know nothing of each other
    offers: np.ndarray  # (T or 1, m) the available arms
    losses: np.ndarray  # (T, K), or on servers the time of service
    delays: np.ndarray  # (T, K) until the answer, or on servers the time on the network
    lost: np.ndarray  # (T,) whether the answer never comes, whatever the arm


@register_jitable
def from_table(requests, t, arm, state):
    """The loss and the delay of a decision. Here no choice changes what comes later."""
    return requests.losses[t, arm], requests.delays[t, arm]


@register_jitable
def _take_worker(requests, t, arm, free_at, longest_wait, slowdown=1.0):
    """First come, first served. Returns the latency, or infinity if the request is turned away."""
    worker, now, work = free_at.argmin(), requests.times[t], slowdown * requests.losses[t, arm]
    wait = max(free_at[worker] - now, 0.0)
    if wait > longest_wait or work == math.inf:
        return math.inf
    free_at[worker] = now + wait + work
    return wait + work + requests.delays[t, arm]


@register_jitable
def from_queue(requests, t, arm, free_at):
    latency = min(_take_worker(requests, t, arm, free_at[arm], TIMEOUT), TIMEOUT)
    return latency, latency


@register_jitable
def from_shedding(requests, t, arm, free_at):
    """A request that would wait 30 ms is refused at once, which costs as much as a timeout."""
    latency = _take_worker(requests, t, arm, free_at[arm], 30.0)
    return (TIMEOUT, requests.delays[t, arm]) if latency > TIMEOUT else (latency, latency)


@register_jitable
def from_sharing(requests, t, arm, state):
    """A request is slowed by those that it finds running, to a power that is over 1 in thrashing.

    A row is the cores, that power, and then the times at which requests end.
    """
    now, ends, running = requests.times[t], state[arm, 2:], 1
    for end in ends:
        running += end > now
    slowdown = max(running / state[arm, 0], 1.0) ** state[arm, 1]
    latency = min(slowdown * requests.losses[t, arm], TIMEOUT)
    ends[ends.argmin()] = now + latency
    return latency, latency


@register_jitable
def from_rate_limit(requests, t, arm, state):
    """A row is a token bucket: its rate, its size, its tokens and when it was last filled."""
    now, bucket = requests.times[t], state[arm]
    bucket[2], bucket[3] = min(bucket[2] + bucket[0] * (now - bucket[3]), bucket[1]), now
    if bucket[2] < 1.0:
        return TIMEOUT, requests.delays[t, arm]
    bucket[2] -= 1.0
    return requests.losses[t, arm], requests.losses[t, arm]


@register_jitable
def from_cache(requests, t, arm, state):
    """A server that has had few requests of late is up to three times as slow.

    A row is the cache's lifetime, its recent requests, the time of the last, and then the workers.
    """
    now, row = requests.times[t], state[arm]
    row[1], row[2] = row[1] * math.exp((row[2] - now) / row[0]) + 1.0, now
    slowdown = 1.0 + 2.0 * math.exp(-row[1] / 10.0)
    latency = min(_take_worker(requests, t, arm, row[3:], TIMEOUT, slowdown), TIMEOUT)
    return latency, latency


@register_jitable
def from_back_end(requests, t, arm, state):
    """Servers share the workers of the first with the same label, which starts each row."""
    first = 0
    while state[first, 0] != state[arm, 0]:
        first += 1
    latency = min(_take_worker(requests, t, arm, state[first, 1:], TIMEOUT), TIMEOUT)
    return latency, latency


@dataclass(frozen=True)
class World:
    requests: Requests
    means: np.ndarray | None  # (T, K) the expected losses, unless choices change them
    serve: Callable[..., tuple[float, float]] = from_table
    state: np.ndarray | None = None  # a row for each server, which `serve` changes
    deadline: float = math.inf  # baselines are told of a timeout by then, as their users would be

    @property
    def arms(self) -> int:
        return self.requests.losses.shape[1]

    def having(self, **fields: np.ndarray) -> "World":
        return replace(self, requests=self.requests._replace(**fields))

    def shuffled(self, rng: np.random.Generator) -> "World":
        """So that no arm's index is special."""
        order, requests = rng.permutation(self.arms), self.requests
        return replace(
            self.having(
                offers=np.sort(order.argsort()[requests.offers]),
                losses=requests.losses.take(order, axis=1),
                delays=requests.delays.take(order, axis=1),
            ),
            means=None if self.means is None else self.means.take(order, axis=1),
            state=None if self.state is None else self.state[order],
        )

    def figures(self, chosen: np.ndarray, paid: np.ndarray) -> tuple[float, float]:
        """The regret and an even split's. On servers, the mean latency and p99 once warmed up."""
        if self.means is None:
            settled = paid[len(paid) // 10 :]
            return settled.mean(), np.quantile(settled, 0.99)
        offered = np.take_along_axis(self.means, self.requests.offers, axis=1)
        least = offered.min(axis=1).sum()
        expected = self.means[np.arange(len(chosen)), chosen].sum()
        return expected - least, offered.mean(axis=1).sum() - least


def _event_loop(players, serve, requests, state):
    times, clients, offers = requests.times, requests.clients, requests.offers
    chosen, paid, tickets = np.zeros(len(times), np.int64), np.zeros(len(times)), [0] * len(times)
    coming = [(math.inf, 0)]
    for t in range(len(times)):
        while coming[0][0] <= times[t]:
            earlier = heapq.heappop(coming)[1]
            players[clients[earlier]].update(tickets[earlier], paid[earlier])
        arm, tickets[t] = players[clients[t]].choose(offers[t % len(offers)])
        chosen[t], (paid[t], delay) = arm, serve(requests, t, arm, state)
        if not requests.lost[t]:
            heapq.heappush(coming, (times[t] + delay, t))
    return chosen, paid


_compiled_loop, _compiled = numba.njit(_event_loop), {}


def play(world: World, make: Callable[[int], Any], compiled: bool = False) -> tuple[float, float]:
    """The figures of one run. `make` is given each client's number."""
    players = [make(client) for client in range(world.requests.clients.max() + 1)]
    state = np.zeros((0, 0)) if world.state is None else world.state.copy()
    if not compiled:
        return world.figures(*_event_loop(players, world.serve, world.requests, state))
    serve = _compiled.setdefault(world.serve, numba.njit(world.serve))
    return world.figures(*_compiled_loop(numba.typed.List(players), serve, world.requests, state))
