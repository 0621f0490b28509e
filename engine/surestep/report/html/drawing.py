"""A workflow as the page draws it: each `parallel` and `workflow` step holds a drawing of its own."""

from collections.abc import Iterator, Mapping, Sequence

from surestep.position import Position
from surestep.spec.compiled import End, Fail, Goto, ParallelStep, Step, WorkflowStep
from surestep.testing.coverage import Edge, WorkflowCoverage
from surestep.values import Json


def drawing(workflow: WorkflowCoverage) -> Json:
    flow = workflow.program.flow
    edges = {edge.id: edge for edge in workflow.edges}
    about = {"name": flow.name, "description": flow.description, "file": flow.position.file}
    return about | _level(list(flow.steps.values()), flow.start, "", edges)


def describe_edge(edge: Edge) -> Json:
    position = _line(edge.position)
    return {"id": edge.id, "kind": edge.kind, "label": edge.label, "position": position, "runs": edge.runs}


def _level(steps: Sequence[Step], start: str | None, prefix: str, edges: Mapping[str, Edge]) -> Json:
    return {
        "start": start and prefix + start,
        "nodes": [_node(step, prefix + step.name, edges) for step in steps],
        "edges": [arrow for step in steps if start for arrow in _arrows(step, prefix)],
    }


def _node(step: Step, name: str, edges: Mapping[str, Edge]) -> Json:
    inner = None
    if isinstance(step, ParallelStep):
        inner = _level(list(step.branches.values()), None, f"{name}.", edges)
    elif isinstance(step, WorkflowStep):
        inner = _level(list(step.workflow.steps.values()), step.workflow.start, f"{name}.", edges)
    own = (*step.rules, *step.routes, step.degrade, step.on_error)
    return {
        "name": name,
        "label": step.name,
        "kind": type(step).__name__.removesuffix("Step").lower(),
        "each": step.each and step.each.source.text.strip(),
        "description": step.description,
        "position": _line(step.position),
        "edges": [describe_edge(edges[edge.id]) for edge in own if edge and edge.id in edges],
        "inner": inner,
    }


def _arrows(step: Step, prefix: str) -> Iterator[Json]:
    name = prefix + step.name
    ways = [("route", route, route.when.source.text if route.when else "") for route in step.routes]
    for kind, edge, label in (
        *ways,
        ("degrade", step.degrade, "degrade"),
        ("on_error", step.on_error, "on_error"),
    ):
        if edge and isinstance(edge.action, Goto | End | Fail):
            to = prefix + edge.action.step if isinstance(edge.action, Goto) else None
            action = type(edge.action).__name__.lower()
            yield {
                "id": edge.id,
                "step": name,
                "from": name,
                "to": to,
                "action": action,
                "kind": kind,
                "label": label,
            }
    if all(route.after for route in step.routes):
        yield {
            "id": "",
            "step": name,
            "from": name,
            "to": None,
            "action": "end",
            "kind": "route",
            "label": "",
        }


def _line(position: Position) -> str:
    return f"{position.file}:{position.line}"
