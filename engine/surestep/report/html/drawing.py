"""A workflow's graph as the page draws it: a `parallel` or `workflow` step holds a drawing of its own."""

from collections import defaultdict
from collections.abc import Iterator

from surestep.position import Position
from surestep.report.graph import GraphEdge, build_graph
from surestep.spec.compiled import Flow, ParallelStep, Step
from surestep.spec.names import called_by
from surestep.testing.coverage import Edge, WorkflowCoverage
from surestep.values import Json


def drawing(workflow: WorkflowCoverage) -> Json:
    flow = workflow.program.flow
    about = {"name": flow.name, "description": flow.description, "file": flow.position.file}
    return about | _Nesting(workflow).flow(flow, "")


def describe_edge(edge: Edge) -> Json:
    where = f"{edge.kind} of {edge.step} · {_line(edge.position)}"
    return {"id": edge.id, "kind": edge.kind, "label": edge.label, "where": where, "runs": edge.runs}


class _Nesting:
    """Nodes go by their dotted names, as in events, so a sub-workflow is drawn once for each caller."""

    def __init__(self, workflow: WorkflowCoverage) -> None:
        graph = build_graph(workflow.program)
        self._coverable = {edge.id: edge for edge in workflow.edges}
        self._nodes = {node.id: node for node in graph.nodes}
        self._leaving: dict[str, list[GraphEdge]] = defaultdict(list)
        for edge in graph.edges:
            if edge.kind == "finish" or edge.id in self._coverable:
                self._leaving[edge.source].append(edge)

    def flow(self, flow: Flow, prefix: str) -> Json:
        arrows = []
        for step in flow.steps.values():
            name = prefix + step.name
            arrows += [self._arrow(edge, name, prefix) for edge in self._leaving[step.id]]
            arrows += [arrow | {"from": name} for arrow in self._ways_out_of_branches(step, name, prefix)]
        nodes = [self._node(step, prefix + step.name) for step in flow.steps.values()]
        return {"start": prefix + flow.start, "nodes": nodes, "edges": arrows}

    def _branches(self, step: ParallelStep, prefix: str) -> Json:
        loops = [
            self._arrow(edge, prefix + name, prefix)
            for name, branch in step.branches.items()
            for edge in self._leaving[branch.id]
            if edge.target == edge.source
        ]
        nodes = [self._node(branch, prefix + name) for name, branch in step.branches.items()]
        return {"start": None, "nodes": nodes, "edges": loops}

    def _ways_out_of_branches(self, step: Step, name: str, prefix: str) -> Iterator[Json]:
        for branch in step.branches.values() if isinstance(step, ParallelStep) else ():
            inner = f"{name}.{branch.name}"
            for edge in self._leaving[branch.id]:
                if edge.target != edge.source:
                    yield self._arrow(edge, inner, prefix) | {"label": f"{branch.name}: {edge.label}"}
            yield from self._ways_out_of_branches(branch, inner, prefix)

    def _arrow(self, edge: GraphEdge, step: str, prefix: str) -> Json:
        target = self._nodes[edge.target]
        ending = target.kind if target.kind in ("end", "fail") else None
        return {
            "id": "" if edge.kind == "finish" else edge.id,
            "kind": edge.kind,
            "label": edge.label,
            "step": step,
            "from": step,
            "to": None if ending else prefix + target.label,
            "ending": ending,
        }

    def _node(self, step: Step, name: str) -> Json:
        inner = None
        if isinstance(step, ParallelStep):
            inner = self._branches(step, f"{name}.")
        elif called := called_by(step):
            flows = [
                self.flow(flow, f"{name}.{tool}." if tool else f"{name}.") for tool, flow in called.items()
            ]
            inner = {key: [part for flow in flows for part in flow[key]] for key in ("nodes", "edges")}
            inner["start"] = flows[0]["start"] if len(flows) == 1 else None
        own = (edge.id for edge in (*step.rules, *step.ways_out))
        return {
            "name": name,
            "label": step.name,
            "details": self._nodes[step.id].details,
            "each": step.each is not None,
            "description": step.description,
            "position": _line(step.position),
            "edges": [describe_edge(self._coverable[id]) for id in own if id in self._coverable],
            "inner": inner,
        }


def _line(position: Position) -> str:
    return f"{position.file}:{position.line}"
