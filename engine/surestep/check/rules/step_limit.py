"""`step-limit`: a loop whose `max` is out of reach, because `limits.steps` stops the run first."""

import math
from collections import deque
from collections.abc import Callable, Sequence

from surestep.check.flow.dataflow import Analysis
from surestep.check.flow.graph import Edge, Graph
from surestep.check.infer.log import Log
from surestep.spec.compiled import Flow
from surestep.spec.format import DEFAULT_STEP_LIMIT


def check_step_limit(analyses: Sequence[Analysis], log: Log) -> None:
    for analysis in analyses:
        _check(analysis.graph, analyses[-1].graph.flow, log)


def _check(graph: Graph, root: Flow, log: Log) -> None:
    """A sub-workflow spends the steps of the `root` too."""
    flow = graph.flow
    limit = min(root.limits.get("steps", DEFAULT_STEP_LIMIT), flow.limits.get("steps", math.inf))
    depths = _distances(graph, flow.start, lambda _: True) if graph.reached else {}
    for component in map(set, graph.components()):
        for edge in (edge for name in component & depths.keys() for edge in graph.edges[name]):
            turns, before = edge.way.max, depths[edge.source] + 1
            if not isinstance(turns, int) or before + turns * len(component) <= limit:
                continue
            length = _shortest_turn(graph, edge, turns, component)
            if length and (needed := before + turns * length) > limit:
                whose = "" if flow is root or flow.limits.get("steps") == limit else f" in `{root.name}`"
                message = (
                    f"To use up `max: {turns}` a run needs at least {needed:,} steps, but it fails after "
                    f"{limit:,.0f}. Lower `max`, or raise `limits.steps`{whose}."
                )
                log.report(edge.way.position, "step-limit", message)


def _shortest_turn(graph: Graph, edge: Edge, turns: int, component: set[str]) -> int | None:
    """None if every way back has a lower `max`, which is then the loop's real bound."""

    def lasts(other: Edge) -> bool:
        return other.to in component and not (isinstance(other.way.max, int) and other.way.max < turns)

    back = _distances(graph, edge.to, lasts, edge.source).get(edge.source)
    return None if back is None else back + 1


def _distances(graph: Graph, start: str, follows: Callable[[Edge], bool], goal: str = "") -> dict[str, int]:
    found, queue = {start: 0}, deque([start])
    while queue and goal not in found:
        name = queue.popleft()
        for edge in filter(follows, graph.edges[name]):
            if edge.to not in found:
                found[edge.to] = found[name] + 1
                queue.append(edge.to)
    return found
