"""A workflow as nodes and edges, and those as Mermaid or DOT."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from surestep.expr import Expression, TextValue
from surestep.spec.compiled import (
    AskStep,
    CallStep,
    End,
    Fail,
    Flow,
    Goto,
    ModelSettings,
    ParallelStep,
    Policy,
    Program,
    PromptStep,
    ReadStep,
    Route,
    Skip,
    Step,
    Substitute,
    WaitStep,
    WorkflowStep,
)
from surestep.spec.names import called_by
from surestep.values import shorten
from surestep.wording import counted

NodeKind = Literal["start", "end", "fail", "prompt", "set", "call", "ask", "workflow", "parallel"]
EdgeKind = Literal["start", "route", "finish", "degrade", "on_error", "branch", "runs"]


@dataclass(frozen=True)
class GraphNode:
    id: str
    """A `Step.id`; or a `Flow.id` and `/start`, `/end` or `/fail`."""
    flow: str
    kind: NodeKind
    label: str
    details: tuple[str, ...] = ()


@dataclass(frozen=True)
class GraphEdge:
    id: str
    """A `Route.id` or `Policy.id`; for the other kinds, a step's or flow's id, `/` and the kind."""
    source: str
    target: str
    kind: EdgeKind
    label: str = ""


@dataclass(frozen=True)
class Graph:
    flows: tuple[str, ...]
    """The root's id, then those of its sub-workflows."""
    nodes: tuple[GraphNode, ...]
    edges: tuple[GraphEdge, ...]


def build_graph(program: Program) -> Graph:
    nodes: list[GraphNode] = []
    edges: list[GraphEdge] = []
    for flow in program.flows.values():
        start = f"{flow.id}/start"
        nodes.append(GraphNode(start, flow.id, "start", "start"))
        own_edges = [GraphEdge(start, start, flow.steps[flow.start].id, "start")]
        for step in flow.steps.values():
            nodes += _nodes(step, flow)
            own_edges += _edges(step, flow)
            if all(route.after for route in step.routes):
                own_edges.append(GraphEdge(f"{step.id}/finish", step.id, f"{flow.id}/end", "finish"))
        targets = {edge.target for edge in own_edges}
        nodes += [GraphNode(f"{flow.id}/{k}", flow.id, k, k) for k in _STOPS if f"{flow.id}/{k}" in targets]
        edges += own_edges
    return Graph(tuple(program.flows), tuple(nodes), tuple(edges))


_STOPS: tuple[NodeKind, ...] = ("end", "fail")


def _nodes(step: Step, flow: Flow) -> Iterator[GraphNode]:
    kind, details = _describe(step)
    if step.each:
        details.append(
            f"each {shorten(step.each.source.text)}" + f" as {step.item_name}" * (step.item_name != "item")
        )
    if step.carry:
        details.append("in order, with carry")
    if step.votes:
        details.append(counted(step.votes, "vote"))
    if step.choices:
        details.append(f"choices: {shorten(', '.join(choice.field for choice in step.choices))}")
    yield GraphNode(step.id, flow.id, kind, step.name, tuple(details))
    for branch in step.branches.values() if isinstance(step, ParallelStep) else ():
        yield from _nodes(branch, flow)


def _describe(step: Step) -> tuple[NodeKind, list[str]]:
    match step:
        case PromptStep():
            tools = [f"tools: {shorten(', '.join(step.tools))}"] if step.tools else []
            shots = [f"{step.shots.count} shots from {step.shots.path.name}"] if step.shots else []
            narrow = [f"narrow {step.shots.narrow:g}"] if step.shots and step.shots.narrow else []
            return "prompt", [
                "chat" if step.chat else "prompt",
                *_chosen_model(step.models[0]),
                *tools,
                *shots,
                *narrow,
            ]
        case CallStep():
            return "call", [f"call {step.tool.name}"]
        case WorkflowStep():
            return "workflow", [f"workflow {step.workflow.id}"]
        case ParallelStep():
            return "parallel", ["parallel"]
        case AskStep():
            return "ask", ["ask"]
        case ReadStep():
            return "call", [f"read {shorten(step.path.source.text)}"]
        case WaitStep(seconds=TextValue(template=template)):
            return "set", [f"wait {shorten(template.source.text)}"]
        case WaitStep():
            return "set", [f"wait {step.seconds.evaluate({})} s"]
    return "set", ["set"]


def _chosen_model(settings: ModelSettings) -> list[str]:
    """Shown where a profile, a var or the run picks it."""
    model = settings.model
    if model is None or model.names <= {"env"}:
        return []
    return [f"model {shorten(model.fixed_text or model.source.text)}"]


def _edges(step: Step, flow: Flow) -> Iterator[GraphEdge]:
    is_conditional = False
    for route in step.routes:
        words = [f"after {route.after}"] if route.after else []
        if route.when:
            words.append(shorten(route.when.source.text, 120))
        elif is_conditional and not route.after:
            words.append("otherwise")
        if isinstance(route.action, End) and route.action.exit is not None:
            words.append(f"exit {route.action.exit}")
        is_conditional |= not route.after
        yield GraphEdge(route.id, step.id, _target(route, step, flow), "route", _label(words, route))
    if step.degrade:
        yield _policy_edge(step.degrade, "degrade", step, flow)
    if step.on_error:
        yield _policy_edge(step.on_error, "on_error", step, flow)
    for tool, called in called_by(step).items():
        yield GraphEdge(
            f"{step.id}/runs{tool}", step.id, f"{called.id}/start", "runs", f"runs {tool}".strip()
        )
    for branch in step.branches.values() if isinstance(step, ParallelStep) else ():
        yield GraphEdge(f"{branch.id}/branch", step.id, branch.id, "branch")
        yield from _edges(branch, flow)


def _policy_edge(policy: Policy, kind: EdgeKind, step: Step, flow: Flow) -> GraphEdge:
    form = {Substitute: ": value", Skip: ": skip"}.get(type(policy.action), "")
    return GraphEdge(policy.id, step.id, _target(policy, step, flow), kind, _label([kind + form], policy))


def _target(way: Route | Policy, step: Step, flow: Flow) -> str:
    match way.action:
        case Goto(step=name):
            return flow.steps[name].id
        case Substitute() | Skip():
            return step.id
        case Fail():
            return f"{flow.id}/fail"
    return f"{flow.id}/end"


def _label(words: list[str], way: Route | Policy) -> str:
    bound = shorten(way.max.source.text) if isinstance(way.max, Expression) else way.max
    return ", ".join(words if bound is None else [*words, f"max {bound}"])


_MERMAID_SHAPES = {
    **dict.fromkeys(("start", "end", "fail"), ("([", "])")),
    "ask": ("[/", "/]"),
    "workflow": ("[[", "]]"),
    "parallel": ("{{", "}}"),
}
_MERMAID_ARROWS = {"degrade": "-.->", "on_error": "-.->", "branch": "===", "runs": "==>"}


def as_mermaid(graph: Graph) -> str:
    # Numbered ids, because Mermaid reserves words such as `end`, which may name a step.
    ids = {node.id: f"n{number}" for number, node in enumerate(graph.nodes)}
    lines = ["flowchart TD"]
    for number, (flow, nodes) in enumerate(_by_flow(graph).items()):
        drawn = []
        for node in nodes:
            opening, closing = _MERMAID_SHAPES.get(node.kind, ("[", "]"))
            label = "<br/>".join(map(_mermaid_text, (node.label, *node.details)))
            drawn.append(f'  {ids[node.id]}{opening}"{label}"{closing}')
        lines += _within(f'subgraph f{number}["{_mermaid_text(flow)}"]', drawn, "end") if number else drawn
    for edge in graph.edges:
        label = f'|"{_mermaid_text(edge.label)}"|' if edge.label else ""
        lines.append(
            f"  {ids[edge.source]} {_MERMAID_ARROWS.get(edge.kind, '-->')}{label} {ids[edge.target]}"
        )
    return "\n".join(lines)


def _mermaid_text(text: str) -> str:
    return re.sub(r'["#%&<>`|$*\\\x00-\x1f]', lambda match: f"#{ord(match[0])};", text)


_DOT_SHAPES = {"start": "oval", "end": "oval", "fail": "octagon", "ask": "parallelogram", "workflow": "box3d"}
_DOT_STYLES = {"degrade": "dashed", "on_error": "dotted", "branch": "bold", "runs": "bold"}


def as_dot(graph: Graph) -> str:
    lines = [f"digraph {_dot_text(graph.flows[0])} {{"]
    for number, (flow, nodes) in enumerate(_by_flow(graph).items()):
        drawn = [
            f"  {_dot_text(node.id)} [label={_dot_text(node.label, *node.details)}, "
            f"shape={_DOT_SHAPES.get(node.kind, 'box')}];"
            for node in nodes
        ]
        opening = f"subgraph cluster_{number} {{ label={_dot_text(flow)};"
        lines += _within(opening, drawn, "}") if number else drawn
    lines += [
        f"  {_dot_text(edge.source)} -> {_dot_text(edge.target)} "
        f"[label={_dot_text(edge.label)}, style={_DOT_STYLES.get(edge.kind, 'solid')}];"
        for edge in graph.edges
    ]
    return "\n".join([*lines, "}"])


def _dot_text(*lines: str) -> str:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(line.translate(escapes) for line in lines) + '"'


def _by_flow(graph: Graph) -> dict[str, list[GraphNode]]:
    groups: dict[str, list[GraphNode]] = {flow: [] for flow in graph.flows}
    for node in graph.nodes:
        groups[node.flow].append(node)
    return groups


def _within(opening: str, lines: list[str], closing: str) -> list[str]:
    return [f"  {opening}", *(f"  {line}" for line in lines), f"  {closing}"]
