"""`unbounded-loop`: a cycle with no `max` and no wait for a person."""

from collections.abc import Iterator, Sequence, Set

from surestep.check.flow.dataflow import Analysis
from surestep.check.flow.graph import Edge, Graph
from surestep.check.infer.log import Log
from surestep.check.types.display import path_text
from surestep.spec.compiled import AskStep, Policy, PromptStep


def check_loops(analyses: Sequence[Analysis], log: Log) -> None:
    for analysis in analyses:
        _check(analysis.graph, analysis.unattended, log)


def _check(graph: Graph, unattended: Set[object], log: Log) -> None:
    blamed: set[Edge] = set()
    for cycle in _cycles(graph, unattended):
        if not blamed.isdisjoint(cycle):
            continue
        edge = max(reversed(cycle), key=lambda each: _suits_a_max(graph, each))
        blamed.add(edge)
        start = cycle.index(edge)
        names = [each.source for each in (*cycle[start:], *cycle[: start + 1])]
        if isinstance(edge.way, Policy):
            advice = "Give this policy a `max`."
        else:
            advice = "Give this route a `max`, with a route below it for when that is used up."
            routes = graph.flow.steps[edge.source].routes
            log.below_a_loop.update(route.position for route in routes[routes.index(edge.way) + 1 :])
        message = f"A run could go round {path_text(names)} for ever. {advice}{_caveat(graph, names)}"
        log.report(edge.way.position, "unbounded-loop", message)


def _cycles(graph: Graph, unattended: Set[object]) -> Iterator[list[Edge]]:
    """One for each edge that leads back in a depth-first search."""
    free = {
        name: [edge for edge in edges if edge.way.max is None and edge.way in unattended]
        for name, edges in graph.edges.items()
    }
    seen: set[str] = set()
    for root in graph.order:
        path: list[Edge] = []
        depths = {root: 0}
        stack = [] if root in seen else [iter(free[root])]
        seen.add(root)
        while stack:
            edge = next(stack[-1], None)
            if edge is None:
                stack.pop()
                del depths[path.pop().to if path else root]
            elif edge.to in depths:
                yield [*path[depths[edge.to] :], edge]
            elif edge.to not in seen:
                seen.add(edge.to)
                path.append(edge)
                depths[edge.to] = len(path)
                stack.append(iter(free[edge.to]))


def _suits_a_max(graph: Graph, edge: Edge) -> tuple[bool, bool]:
    """Best is an edge that a run can do without."""
    if isinstance(edge.way, Policy):
        return True, True
    is_last = edge.way is graph.flow.steps[edge.source].routes[-1]
    return not is_last or edge.way.after is not None, edge.way.when is not None


def _caveat(graph: Graph, names: Sequence[str]) -> str:
    for step in map(graph.flow.steps.__getitem__, names):
        if isinstance(step, PromptStep) and step.chat:
            return (
                f" The chat in `{step.name}` is no bound, since its model may leave before the person speaks."
            )
        if isinstance(step, AskStep):
            return f" `{step.name}` is no bound, since it asks nothing if its `each` list is empty."
    return ""
