"""Routes between two nodes of a graph."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property

import numpy as np

from regretless.base.arrays import Flags, Floats, Ints
from regretless.base.containers import UserInput
from regretless.base.errors import InputError
from regretless.base.jit import bind
from regretless.display.content import Network
from regretless.games.actions import graphs
from regretless.games.actions.action_set import ActionSet, NoProjectionError
from regretless.games.actions.heap import empty_heap
from regretless.games.actions.hull import Hull, hull_through
from regretless.games.actions.routing import Dijkstra, RoadGraph, Sweep, Walk, reaches

_LEAST_WEIGHT = 1e-300


class Paths(ActionSet):
    """The simple paths from `source` to `target`. Coordinate i is the i-th edge.

    `edges` is a list of (from, to) pairs or a NetworkX graph, and `names` are their ids.
    Cycles, parallel edges and edges that lead nowhere are allowed. An action lists its edges in
    the order driven. With `two_way`, as in an undirected graph, an edge may be driven either way.

    With no source and target it is a whole network, and each trip brings its own to `choose`.

    >>> roads = Paths([("s", "a"), ("a", "t"), ("s", "t")], "s", "t")
    >>> roads.describe(roads.best([1, 1, 3]))
    's → a → t (edges 0, 1)'

    If a cycle is left among the `useful` edges, losses must not be negative, and a mean play is a
    unit flow, which is an upper bound for each edge's chance of being driven.
    """

    noun = "route"

    def __init__(
        self,
        edges: UserInput,
        source: Hashable | None = None,
        target: Hashable | None = None,
        *,
        names: Iterable[str] | None = None,
        two_way: bool | None = None,
    ) -> None:
        self._view = graphs.edge_view(edges)
        undirected = graphs.is_undirected(self._view)
        self.two_way = self.settings["two_way"] = undirected if two_way is None else bool(two_way)
        self.edges, numbers, self.tails, self.heads = graphs.read_edges(edges)
        self.settings["edges"] = self.edges
        self.dimension, self.nodes = len(self.edges), list(numbers)
        self._take_names(names)
        self.source, self.target, self._numbers = source, target, numbers
        if source is None and target is None:
            self._serve_trips()
            return
        for end in source, target:
            if end not in self.nodes:
                raise InputError(f"{self._no_route()}: the graph has no node {end!r}")
        self.start, self.end = numbers[source], numbers[target]
        if self.start == self.end:
            raise InputError(f"source and target must differ, and both are {source!r}")
        self.useful = self._useful_among(np.ones(self.dimension, np.bool_))
        arcs = self._arcs(self.useful)
        self.order = None if self.two_way else graphs.topological_order(*arcs, self.start)
        self.acyclic = self.exact_means = self.order is not None
        self._roads = self._roads_of(self.useful)
        self._measure()

    def _serve_trips(self) -> None:
        """Set up a network with no fixed ends, on which every edge but a loop may be useful."""
        self.trips, self.start, self.end, self.order = True, 0, 0, None
        self.useful, self.acyclic, self.exact_means = self.tails != self.heads, False, False
        self._roads = self._roads_of(self.useful)
        self._components = graphs.components(*self._arcs(self.useful), "strong")
        self._measure()
        self.max_size = max(self.max_size, 1)

    def trip(self, source: Hashable, target: Hashable, available: Flags | None) -> tuple[int, int]:
        """The numbers of a trip's two nodes, if a route on the available edges joins them."""
        if source is None or target is None:
            raise InputError("this network has no fixed ends, so give a source and a target")
        problem = "there is no route from {!r} to {!r}{}".format
        for node in source, target:
            if not isinstance(node, Hashable) or node not in self._numbers:
                raise InputError(problem(source, target, f": the graph has no node {node!r}"))
        start, end = self._numbers[source], self._numbers[target]
        if available is not None:
            if not self._has_route(start, end, available):
                raise InputError(problem(source, target, " on the open edges"))
        elif not (
            self._components[start] == self._components[end]
            or self._has_route(start, end, self.useful)
        ):
            raise InputError(problem(source, target, ""))
        return start, end

    def check_available(self, available: Flags) -> None:
        # On a network with no fixed ends, each trip is checked instead.
        if not (self.trips or self._has_route(self.start, self.end, available)):
            raise self.none_available()

    def _has_route(self, start: int, end: int, available: Flags) -> bool:
        """The scratch is new in each call, as learners in several threads may share the set."""
        seen, stack = np.zeros(len(self.nodes), np.bool_), np.empty(len(self.nodes), np.int64)
        return self._reaches(np.ascontiguousarray(available, np.bool_), start, end, seen, stack)

    @cached_property
    def _reaches(self) -> Callable[..., bool]:
        like = self.useful, 0, 0, self.useful, np.empty(0, np.int64)
        bound: Callable[..., bool] = bind(reaches, self._roads, like=like)
        return bound

    @property
    def labels(self) -> Sequence[Hashable]:
        return self.edges

    @property
    def node_places(self) -> Ints:
        """Each node's place in the topological order. All are 0 if there are cycles."""
        places = np.zeros(len(self.nodes), np.int64)
        if self.order is not None:
            places[self.order] = np.arange(len(self.order))
        return places

    @property
    def listing_order(self) -> Ints:
        """With cycles there is no such order, and the edges stay as they are."""
        return self.node_places[self.tails].argsort(kind="stable")

    def unpaired(self, choices: UserInput) -> UserInput:
        """A pair stands for all the edges that can be driven from its first node to its second."""
        if not (isinstance(choices, list | tuple | set) and {*map(type, choices)} == {tuple}):
            return choices
        flags, between = bytearray(self.dimension), self._edges_between
        try:
            for pair in choices:
                for edge in between[pair]:
                    flags[edge] = 1
        except KeyError:
            raise InputError(f"the graph has no edge {pair!r}") from None
        return np.frombuffer(flags, np.bool_)

    @cached_property
    def _edges_between(self) -> dict[tuple[Hashable, ...], list[int]]:
        between: dict[tuple[Hashable, ...], list[int]] = {}
        for edge, pair in enumerate(self.edges):
            for way in (pair, pair[::-1]) if self.two_way else (pair,):
                between.setdefault(way, []).append(edge)
        return between

    def edge_keys(self, length: int) -> Sequence[tuple[Hashable, ...]]:
        """A NetworkX multigraph tells parallel edges apart as (from, to, key)."""
        return list(self._view) if length == 3 and self._view is not None else self.edges

    def vector(self, name: str, values: UserInput) -> Floats:
        """`values` may also be the name of an attribute of a NetworkX graph's edges."""
        if isinstance(values, str):
            if self._view is None:
                raise InputError(f"{name} can name an attribute only of a NetworkX graph's edges")
            values = [edge[-1] for edge in self._view(data=values)]
            if None in values:
                raise InputError(
                    f"{name} has no number for the edge {self.edges[values.index(None)]}"
                )
        return super().vector(name, values)

    def _no_route(self) -> str:
        return f"there is no route from {self.source!r} to {self.target!r}"

    def _arcs(self, kept: Flags) -> tuple[Ints, Ints, int]:
        """The tails and heads of the kept edges, each way if `two_way`, and the count of nodes."""
        tails, heads = self.tails[kept], self.heads[kept]
        if self.two_way:
            tails, heads = np.r_[tails, heads], np.r_[heads, tails]
        return tails, heads, len(self.nodes)

    def _roads_of(self, kept: Flags) -> RoadGraph:
        starts, arcs = graphs.by_tail(self._arcs(kept)[0], len(self.nodes))
        leaving = np.tile(np.flatnonzero(kept), 1 + self.two_way)[arcs]
        exits = np.zeros(len(self.nodes), np.int64)
        ends = np.array([self.start, self.end], np.int64)
        return RoadGraph(starts, leaving, self.tails, self.heads, ends, exits)

    def _useful_among(self, available: Flags) -> Flags:
        """Drop edges that no simple path uses. With cycles some stay: finding all is NP-hard."""
        kept = available.copy()
        arcs = graphs.between(*self._arcs(kept), self.start, self.end)
        kept[kept] = arcs.reshape(1 + self.two_way, -1).any(axis=0)
        if not kept.any():
            raise InputError(self._no_route() + ("" if available.all() else " on the open edges"))
        if self.two_way:
            kept[kept] = graphs.outside_dead_ends(*self._arcs(kept), self.start, self.end)[
                : kept.sum()
            ]
        elif graphs.topological_order(*self._arcs(kept), self.start) is None:
            kept &= self._interior(kept) > 0
            kept[kept] = graphs.outside_dead_ends(*self._arcs(kept), self.start, self.end)
            kept[kept] = graphs.between(*self._arcs(kept), self.start, self.end)
        return kept

    def _interior(self, kept: Flags) -> Floats:
        """A unit flow on the kept edges that is strictly between 0 and 1 wherever any flow is."""
        tails, heads, nodes = self._arcs(kept)
        arcs = graphs.search(tails, heads, nodes, self.start)[1]
        route, node = np.zeros(len(tails), np.bool_), self.end
        while node != self.start:
            route[arcs[node]] = True
            node = tails[arcs[node]]
        flow = np.zeros(self.dimension)
        flow[kept] = graphs.interior_flow(tails, heads, nodes, route)
        return flow

    def _measure(self) -> None:
        """Set `max_size`, `log_count` and `equal_sizes`. With cycles, the first two are bounds."""
        if self.order is None:
            exits = np.diff(self._roads.starts)
            self.max_size = int(np.count_nonzero(exits)) - self.two_way
            self.log_count = float(np.log(exits[exits > 0]).sum())
            self.equal_sizes, self.least_loss = False, 0.0
            return
        first, successors = self._roads.starts.tolist(), self.heads[self._roads.leaving].tolist()
        onward = {self.end: (1, 0, 0)}  # the routes from a node, and their least and most edges
        for node in self.order[-2::-1].tolist():
            ahead = map(onward.__getitem__, successors[first[node] : first[node + 1]])
            counts, least, most = zip(*ahead, strict=True)
            onward[node] = sum(counts), min(least) + 1, max(most) + 1
        count, fewest, self.max_size = onward[self.start]
        self.log_count, self.equal_sizes = math.log(count), fewest == self.max_size

    @cached_property
    def hull(self) -> Hull | None:
        if self.two_way:  # a road's mean play does not say which way it is driven
            return None
        return hull_through(self._interior(self.useful), self.tails, self.heads, not self.acyclic)

    def _best(self, losses: Floats) -> Ints:
        if self.trips:
            raise InputError("a best route needs its ends: use Paths(edges, source, target)")
        return super()._best(losses)

    def costliest(self, losses: Floats) -> float | None:
        return super().costliest(losses) if self.acyclic else None

    def oracle(self) -> Sweep | Dijkstra:
        roads, distances = self._roads_of(self.useful), np.zeros(len(self.nodes))
        if self.order is not None:
            return Sweep(roads, self.order, distances)
        return Dijkstra(roads, empty_heap(self.dimension + 1), distances)

    def sampler(self) -> Walk:
        if self.two_way:
            raise NoProjectionError(
                "on two-way roads, use auto or FTPL, or give each direction its own edge"
            )
        return Walk(self._roads_of(self.useful))

    def restrict(self, weights: Floats, available: Flags) -> Floats:
        """The walk that `weights` describes, given that it avoids the closed edges.

        If the open edges have a cycle, it keeps to those that lead nearer to the target.
        """
        if self.two_way:
            raise InputError("on two-way roads, only auto and FTPL can leave choices out")
        weights = np.maximum(weights, _LEAST_WEIGHT)
        outflow = np.bincount(self.tails, weights * self.useful, len(self.nodes))
        logs = np.log(weights / np.maximum(outflow[self.tails], weights))
        kept = self._useful_among(available & self.useful)
        if (order := graphs.topological_order(*self._arcs(kept), self.start)) is None:
            distances = graphs.distances_to(*self._arcs(kept), 1e-3 - logs[kept], self.end)
            kept = self._useful_among(kept & (distances[self.heads] < distances[self.tails]))
            order = graphs.topological_order(*self._arcs(kept), self.start)
        assert order is not None
        roads = self._roads_of(kept)
        exits = np.split(roads.leaving, roads.starts[1:-1])
        # For each node: ln P(the walk from it keeps to open edges), and P(the route visits it).
        arrives, visits = np.zeros((2, len(self.nodes)))
        for node in order[-2::-1]:
            logs[exits[node]] += arrives[self.heads[exits[node]]]
            arrives[node] = np.logaddexp.reduce(logs[exits[node]])
        flow, visits[self.start] = np.zeros(self.dimension), 1.0
        for node in order[:-1]:
            flow[exits[node]] = visits[node] * np.exp(logs[exits[node]] - arrives[node])
            np.add.at(visits, self.heads[exits[node]], flow[exits[node]])
        return np.minimum(flow, 1.0)

    def _describe(self, action: list[int], names: Sequence[str] | None) -> str:
        if not action:
            return "no edge"
        if self.order is not None:  # the caller may have listed the edges by index
            action = sorted(action, key=self.listing_order.argsort().tolist().__getitem__)
        first, second = self.edges[action[0]]
        onward = self.edges[action[1]] if action[1:] else ()
        nodes = [second if self.two_way and (second == self.source or first in onward) else first]
        for tail, head in map(self.edges.__getitem__, action):
            nodes.append(tail if self.two_way and head == nodes[-1] else head)
        stops = " → ".join(map(str, nodes))
        return f"{stops} (edge{'s' * (len(action) > 1)} {super()._describe(action, names)})"

    def chart(self, title: str, weights: Floats) -> Network:
        return Network(title, self.edges, weights, (self.source, self.target))
