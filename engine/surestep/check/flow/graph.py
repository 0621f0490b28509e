"""The steps of a workflow and the ways between them, as they are written."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from surestep.spec.compiled import Flow, Goto, Policy, Route, Step, with_branches


@dataclass(frozen=True, eq=False)
class Edge:
    source: str
    to: str
    way: Route | Policy


class Graph:
    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        written = {name: list(_edges_of(step)) for name, step in flow.steps.items()}
        self.edges = {
            name: [edge for edge in edges if edge.to in flow.steps] for name, edges in written.items()
        }
        self.dangling = [edge for edges in written.values() for edge in edges if edge.to not in flow.steps]
        """Edges to no step, which the loader has reported."""
        self.sources: dict[str, list[str]] = {name: [] for name in flow.steps}
        for edges in self.edges.values():
            for edge in edges:
                self.sources[edge.to].append(edge.source)
        self.reached = set(self.reach([flow.start] if flow.start in flow.steps else []))
        roots = [name for name in (flow.start, *flow.steps) if name in flow.steps]
        self.order = finishing_order(roots, self.targets, set())[::-1]
        """A step comes before those that it leads to, except round a loop."""

    def targets(self, name: str) -> list[str]:
        return [edge.to for edge in self.edges[name]]

    def reach(self, roots: Iterable[str], seen: set[str] | None = None) -> list[str]:
        return finishing_order(roots, self.targets, set() if seen is None else seen)

    def components(self) -> Iterator[list[str]]:
        """The groups of steps that lead to each other. A group comes before those that it leads to."""
        rank = {name: index for index, name in enumerate(self.order)}
        seen: set[str] = set()
        for name in self.order:
            if group := finishing_order([name], self.sources.__getitem__, seen):
                yield sorted(group, key=rank.__getitem__)


def _edges_of(step: Step) -> Iterator[Edge]:
    policies = (policy for part in with_branches(step) for policy in part.policies)
    ways: list[Route | Policy] = [*step.routes, *policies]
    return (Edge(step.name, way.action.step, way) for way in ways if isinstance(way.action, Goto))


def finishing_order(
    roots: Iterable[str], following: Callable[[str], Iterable[str]], seen: set[str]
) -> list[str]:
    """A depth-first search, with no recursion, that adds to `seen` and passes over what is in it."""
    finished = []
    stack: list[tuple[str | None, Iterator[str]]] = [(None, iter(roots))]
    while stack:
        name = next((each for each in stack[-1][1] if each not in seen), None)
        if name is not None:
            seen.add(name)
            stack.append((name, iter(following(name))))
        elif (done := stack.pop()[0]) is not None:
            finished.append(done)
    return finished
