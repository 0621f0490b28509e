"""The dearest way through a flow, with every loop at its `max`."""

import math
import operator
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache, reduce

from surestep.check.flow.graph import Edge, Graph, finishing_order
from surestep.cost.bounds import ONE, ZERO, Most, Usage, Work
from surestep.cost.expressions import size_of
from surestep.cost.sizes import Exact, Size
from surestep.expr import Expression
from surestep.spec.compiled import Flow, Policy, Route, Step

Way = Route | Policy


@lru_cache(maxsize=64)
def _graph_of(flow: Flow) -> tuple[Graph, list[list[str]]]:
    return (graph := Graph(flow)), list(graph.components())


class Paths:
    """Without `faults`, no policy is taken. A route that the input and the vars rule out is never taken."""

    def __init__(self, flow: Flow, input: Size, faults: bool) -> None:
        self.flow = flow
        graph, self._groups = _graph_of(flow)
        self._scope = {"input": input}
        self._edges: dict[str, list[Edge]] = {}
        for name, edges in graph.edges.items():
            routes = set(self._open_routes(flow.steps[name]))
            self._edges[name] = [
                edge for edge in edges if edge.way in routes or (faults and isinstance(edge.way, Policy))
            ]
        self.reached = set(finishing_order([flow.start], self._targets, set()))
        self._visits: dict[str, Most] = {}

    def into(self, name: str) -> list[tuple[Step, Way]]:
        edges = (edge for source, edges in self._edges.items() if source in self.reached for edge in edges)
        return [(self.flow.steps[edge.source], edge.way) for edge in edges if edge.to == name]

    def visits(self, name: str) -> Most:
        if name not in self._visits:
            counted = {other: Work(Usage(ONE if other == name else ZERO)) for other in self.reached}
            self._visits[name] = self.dearest(counted).always.model_calls
        return self._visits[name]

    def dearest(self, visit: Mapping[str, Work]) -> Work:
        """`visit` has what one visit of each step that is `reached` takes."""
        onward: dict[str, Work] = {}
        for group in reversed(self._groups):
            names = [name for name in group if name in self.reached]
            edges = [edge for name in names for edge in self._edges[name]]
            inner = [edge for edge in edges if edge.to in group]
            stretch = self._stretches(names, [edge for edge in inner if edge.way.max is None], visit)
            again = (stretch[edge.to] * self._times(edge) for edge in inner if edge.way.max is not None)
            exits = [onward[edge.to] for edge in edges if edge.to not in group]
            rest = sum(again, _greatest(exits))
            # A run leaves these steps only once, but may pass through all of them before that.
            at_first = reduce(operator.or_, (way.at_first for way in exits), Usage())
            at_first = sum((visit[name].at_first for name in names), at_first)
            onward |= {name: replace(stretch[name] + rest, at_first=at_first) for name in names}
        return onward[self.flow.start]

    def _stretches(self, names: list[str], free: list[Edge], visit: Mapping[str, Work]) -> dict[str, Work]:
        """From each step, for as far as a run gets within its loops before it uses up one of a `max`."""
        if not free:
            return {name: visit[name] for name in names}

        def following(name: str) -> list[str]:
            return [edge.to for edge in free if edge.source == name]

        beyond = {name: finishing_order(following(name), following, set()) for name in names}
        endless = dict.fromkeys(names, ONE)
        for edge in free:
            if edge.source in beyond[edge.to] and names.index(edge.to) <= names.index(edge.source):
                lack = "This route is in a loop that only a person ends. Give it a `max`."
                for name in beyond[edge.to]:
                    endless[name] |= Most.unbounded(edge.way.position, lack) if name in beyond[name] else ONE
        found: dict[str, Work] = {}
        for name in finishing_order(names, following, set()):
            if name in beyond[name]:
                found[name] = sum((visit[other] * endless[other] for other in beyond[name]), Work())
            else:
                found[name] = visit[name] + _greatest(found[other] for other in following(name))
        return found

    def _targets(self, name: str) -> list[str]:
        return [edge.to for edge in self._edges[name]]

    def _times(self, edge: Edge) -> Most:
        most = edge.way.max
        high = size_of(most, self._scope).high if isinstance(most, Expression) else Most(most or 0)
        return high if high.causes else Most(math.floor(high.amount))

    def _open_routes(self, step: Step) -> Iterator[Route]:
        settled = set()
        for route in step.routes:
            if route.after in settled:
                continue
            is_told = route.when and route.when.names <= {"input", *route.when.constants}
            holds = size_of(route.when, self._scope) if route.when and is_told else None
            if isinstance(holds, Exact) and not holds.value:
                continue
            yield route
            if route.max is None and (route.when is None or isinstance(holds, Exact)):
                settled.add(route.after)


def _greatest(works: Iterable[Work]) -> Work:
    return reduce(operator.or_, works, Work())
