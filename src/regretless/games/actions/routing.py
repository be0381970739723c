"""The compiled side of `Paths`: shortest routes, and random ones."""

import math
from typing import NamedTuple

from regretless.base.arrays import Flags, Floats, Ints
from regretless.base.errors import ConvergenceError
from regretless.base.jit import jit, kernel
from regretless.base.numerics import fill
from regretless.base.random import Random
from regretless.games.actions.action_set import Discarded
from regretless.games.actions.heap import Heap, pop, push

# A walk's mean length is the total flow, so only a rounding error can keep it from its target
# for this many steps.
_LONGEST_WALK = 10**8
_MOST_WALKS = 5
Roads = Discarded  # the name in old pickles


@kernel
class RoadGraph(NamedTuple):
    starts: Ints  # (nodes + 1,) where each node's edges begin in `leaving`
    leaving: Ints  # the useful edges, by tail
    tails: Ints  # (d,)
    heads: Ints  # (d,)
    ends: Ints  # (2,) the source and the target
    links: Ints  # (nodes,) scratch: the edge by which a route leaves, or reaches, each node


def reaches(
    roads: RoadGraph, available: Flags, source: int, target: int, seen: Flags, stack: Ints
) -> bool:
    """Compiled. A depth-first search of the available edges. `seen` starts as all False."""
    seen[source], stack[0], waiting = True, source, 1
    while waiting and not seen[target]:
        waiting -= 1
        node = stack[waiting]
        for slot in range(roads.starts[node], roads.starts[node + 1]):
            edge = roads.leaving[slot]
            head = roads.tails[edge] + roads.heads[edge] - node
            if available[edge] and not seen[head]:
                seen[head], stack[waiting] = True, head
                waiting += 1
    return bool(seen[target])


@jit
def _follow(roads: RoadGraph, action: Ints) -> int:
    """Write the route that `links` leads along from the source, and return its number of edges."""
    node, size = roads.ends[0], 0
    while node != roads.ends[1]:
        action[size] = roads.links[node]
        node = roads.heads[action[size]]
        size += 1
    return size


@jit
def _sweep(roads: RoadGraph, order: Ints, distances: Floats, losses: Floats) -> None:
    distances[roads.ends[1]] = 0.0
    for place in range(len(order) - 2, -1, -1):
        node = order[place]
        least, chosen = math.inf, roads.leaving[roads.starts[node]]
        for slot in range(roads.starts[node], roads.starts[node + 1]):
            edge = roads.leaving[slot]
            through = losses[edge] + distances[roads.heads[edge]]
            if through < least:
                least, chosen = through, edge
        distances[node], roads.links[node] = least, chosen


@kernel
class Sweep(NamedTuple):
    """Dynamic programming on an acyclic graph, for losses of any sign."""

    roads: RoadGraph
    order: Ints
    distances: Floats

    def best(self, losses: Floats, action: Ints) -> int:
        _sweep(self.roads, self.order, self.distances, losses)
        return _follow(self.roads, action)


@jit
def _dijkstra(roads: RoadGraph, heap: Heap, distances: Floats, losses: Floats, action: Ints) -> int:
    source, target = roads.ends[0], roads.ends[1]
    fill(distances, math.inf)
    distances[source] = 0.0
    heap.keys[0], heap.items[0], waiting = 0.0, source, 1
    while heap.items[0] != target:
        distance, node = heap.keys[0], heap.items[0]
        waiting = pop(heap, waiting)
        if distance > distances[node]:
            continue
        for slot in range(roads.starts[node], roads.starts[node + 1]):
            edge = roads.leaving[slot]
            head = roads.tails[edge] + roads.heads[edge] - node  # the far end, on two-way roads too
            through = min(distance + losses[edge], 1e308) if losses[edge] > 0.0 else distance
            if through < distances[head]:
                distances[head], roads.links[head] = through, edge
                waiting = push(heap, waiting, through, head)
    node, size = target, 0
    while node != source:
        action[size] = roads.links[node]
        node = roads.tails[action[size]] + roads.heads[action[size]] - node
        size += 1
    for place in range(size // 2):
        action[place], action[size - 1 - place] = action[size - 1 - place], action[place]
    return size


@kernel
class Dijkstra(NamedTuple):
    """For graphs with cycles. A negative loss counts as 0. The target must be within reach."""

    roads: RoadGraph
    heap: Heap
    distances: Floats

    def best(self, losses: Floats, action: Ints) -> int:
        return _dijkstra(self.roads, self.heap, self.distances, losses, action)


@jit
def _arrives(roads: RoadGraph, weights: Floats, random: Random) -> bool:
    """Whether a random walk reaches the target. `links` keeps its last exit from each node."""
    node = roads.ends[0]
    for _ in range(_LONGEST_WALK):
        first, last = roads.starts[node], roads.starts[node + 1]
        point, chosen = 0.0, -1
        for slot in range(first, last):
            point += weights[roads.leaving[slot]]
        point *= random.uniform()
        for slot in range(first, last):
            if weights[roads.leaving[slot]] > 0.0:
                chosen = roads.leaving[slot]
                point -= weights[chosen]
                if point < 0.0:
                    break
        if chosen < 0:
            return False
        roads.links[node] = chosen
        node = roads.heads[chosen]
        if node == roads.ends[1]:
            return True
    return False


@kernel
class Walk(NamedTuple):
    """Leave each node in proportion to the flow. Following the last exits erases the loops."""

    roads: RoadGraph

    def draw(self, weights: Floats, random: Random, action: Ints) -> int:
        for _ in range(_MOST_WALKS):
            if _arrives(self.roads, weights, random):
                return _follow(self.roads, action)
        raise ConvergenceError("the weights are not a flow from the source to the target")
