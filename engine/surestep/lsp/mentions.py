"""Where steps and tools are named: in routes, templates, libraries, test files and eval files."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from jinja2 import nodes

from surestep.check import CheckedProgram
from surestep.expr import Expression, Template
from surestep.expr.names import free_names
from surestep.expr.tree import key_read, span_of, walk
from surestep.lsp.cursor import Cursor
from surestep.lsp.declarations import declaring_places, places_in
from surestep.lsp.document import Span
from surestep.lsp.outline import Place
from surestep.lsp.project import Project
from surestep.lsp.units import Unit
from surestep.spec.compiled import Flow, Program, Step, Tool
from surestep.spec.format import Workflow
from surestep.spec.names import steps_by_name
from surestep.spec.sources import sources_in


class Symbol(NamedTuple):
    kind: Literal["step", "tool"]
    name: str
    defined: Span

    @classmethod
    def of(cls, part: Step | Tool) -> "Symbol":
        return cls("tool" if isinstance(part, Tool) else "step", part.name, Span.of(part.position))


class Mention(NamedTuple):
    span: Span
    """Of the name alone."""
    target: Step | Tool
    dot: Span | None = None
    """The dot before it, in `steps.NAME`."""

    @property
    def symbol(self) -> Symbol:
        return Symbol.of(self.target)


def mentions_at(cursor: Cursor) -> list[Mention]:
    """Several, if workflows share the file."""
    project, path = cursor.project, cursor.document.path
    own = project.unit(path)
    units = [own] if own else project.units(cursor.workflows)
    found = (each for unit in units for each in mentions_in(project, unit))
    return list({each.symbol: each for each in found if each.span.holds(path, cursor.offset)}.values())


def mentions_of(project: Project, symbol: Symbol) -> list[Mention]:
    units = [unit for unit in project.units() if symbol.defined.path in unit.paths]
    found = (each for unit in units for each in mentions_in(project, unit) if each.symbol == symbol)
    return sorted({each.span: each for each in found}.values(), key=lambda each: each.span)


def mentions_in(project: Project, unit: Unit) -> Iterator[Mention]:
    if not unit.checked or not (program := unit.checked.program):
        return
    if unit.kind is not Workflow:
        written = places_in(project, unit.path, unit.kind)
        texts = {place.path: place.node.text for place in written if not place.is_key}
        for place in written:
            yield from _in_test(place, program, texts.get((*place.path[:-1], "step")))
        return
    for flow in program.flows.values():
        for place in declaring_places(project, unit.checked, flow.position.file):
            named = flow.steps if place.role == "step" else flow.tools if place.role == "tool" else None
            if named and place.node.text in named:
                yield Mention(place.span, named[place.node.text])
    for flow in _flows(unit.checked):
        for source in set(sources_in(dict(flow.steps))):
            yield from _in_source(source, program.flows.get(flow.id, flow))


def _flows(checked: CheckedProgram) -> list[Flow]:
    return [
        flow for each in (checked, *checked.variants) if each.program for flow in each.program.flows.values()
    ]


def _in_source(source: Template | Expression, flow: Flow) -> Iterator[Mention]:
    if source.ast is None or source.names.isdisjoint(("steps", "calls")):
        return
    owners = {id(name): name.name for name in free_names(source.ast)}
    text, locate = source.source
    for node in walk(source.ast):
        if (read := key_read(node)) is None:
            continue
        owner = owners.get(id(read[0]))
        is_calls = owner == "calls" or (key_read(read[0]) or (None, None))[1] == "calls"
        named = flow.steps if owner == "steps" else flow.tools if is_calls else None
        if not named or read[1] not in named:
            continue
        if isinstance(node, nodes.Getitem):
            start, end = span_of(node.arg, text)
            yield Mention(Span.of(locate(start + 1, end - 1)), named[read[1]])
        else:
            start, end = span_of(node, text)
            dot = text.rindex(".", 0, start)
            yield Mention(Span.of(locate(start, end)), named[read[1]], Span.of(locate(dot, dot + 1)))


def _in_test(place: Place, program: Program, source: str | None) -> Iterator[Mention]:
    """`source` is the `step` that stands beside it in an event."""
    text, role = place.node.text, place.role
    if role == "tool":
        yield from (Mention(place.span, tool) for tool in program.tools.values() if tool.name == text)
    elif role == "target":
        # An event's `to` is never dotted: it names a step of the workflow that its `step` is in.
        steps = steps_by_name(program.flow)
        dotted = ".".join([*(source or "").split(".")[:-1], text])
        inner = {step for step in steps.values() if source is None and step.name == text}
        if step := steps.get(dotted) or (inner.pop() if len(inner) == 1 else None):
            yield Mention(place.span, step)
    elif role == "id":
        if step := program.steps.get(re.sub(r"(#[\w-]+).*", r"\1", text)):
            yield Mention(place.part(len(step.id) - len(step.name), len(step.id)), step)
    elif role in ("tested step", "visit"):
        # `outer.inner` names two steps, and so does the visit `outer.0/inner.1:ask`.
        steps, names = steps_by_name(program.flow), []
        for name in re.finditer(r"[\w-]+", text.partition(":")[0]):
            if role != "visit" or not name[0].isdecimal():
                names.append(name[0])
                if step := steps.get(".".join(names)):
                    yield Mention(place.part(*name.span()), step)
