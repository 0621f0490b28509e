"""What a workflow's `structured` can be, where it is not null: its `output`, or what its endings promise."""

import json
import re
from collections.abc import Iterable, Iterator

from surestep.expr import ConstantValue, ObjectValue, TextValue, Value
from surestep.rows.fields import Field
from surestep.spec.compiled import (
    AskStep,
    CallStep,
    End,
    Flow,
    Goto,
    ParallelStep,
    PromptStep,
    SetStep,
    Step,
    Substitute,
    WorkflowStep,
)
from surestep.spec.schema import Schema
from surestep.spec.schema.shapes import Shape, root_slot
from surestep.values import Json

_MOST_FLOWS_READ = 200
"""A sub-workflow is read once for each use of its result, which multiplies from file to file."""
_READ = re.compile(r"\{\{\s*(input|state|output|steps\.(\w+)\.output)((?:\.[^\W\d]\w*)*)\s*\}\}\s*")
_ANYTHING: Json = {}
_NULL: Json = {"type": "null"}


def result_schema(flow: Flow) -> Schema | None:
    """None where it may be anything."""
    if flow.output:
        return flow.output
    options = _distinct(_Endings().of_flow(flow, is_called=False))
    return None if not options or _ANYTHING in options else Schema.compose(_either(options))


def result_field(flow: Flow) -> Field:
    """It knows the fields of the other endings, even where one may be anything."""
    return Field(flow.output or Schema.compose(_either(_Endings().of_flow(flow, is_called=False))))


class _Endings:
    def __init__(self) -> None:
        self._flows_read = 0

    def of_flow(self, flow: Flow, is_called: bool) -> Iterator[Json]:
        """Plain text is a value to a calling step, but is no run's `structured`."""
        for step in flow.steps.values():
            if all(route.after for route in step.routes) and (is_called or not _is_text(step)):
                yield self._of_step(flow, step)
            for route in step.routes:
                if isinstance(route.action, End):
                    yield self._of_value(flow, step, route.action.value)

    def _of_step(self, flow: Flow, step: Step) -> Json:
        is_open = _has_stand_in(step) or step.carry is not None
        one = step.output or _either([self._of_kind(flow, step), *[_ANYTHING] * is_open])
        return {"type": "array", "items": one} if step.each and not step.carry else one

    def _of_kind(self, flow: Flow, step: Step) -> Json:
        match step:
            case SetStep():
                return self._of_value(flow, None, step.value)
            case CallStep():
                return step.tool.output or _ANYTHING
            case WorkflowStep(workflow=called) if called.output:
                return called.output
            case WorkflowStep(workflow=called) if self._flows_read < _MOST_FLOWS_READ:
                self._flows_read += 1
                return _either(self.of_flow(called, is_called=True))
            case ParallelStep():
                return _object({name: self._of_branch(flow, one) for name, one in step.branches.items()})
        return _ANYTHING

    def _of_branch(self, flow: Flow, branch: Step) -> Json:
        return _either([self._of_step(flow, branch), *[_NULL] * bool(branch.policies)])

    def _of_value(self, flow: Flow, step: Step | None, value: Value, follows_state: bool = True) -> Json:
        """`step` is None inside a `set`, where only declared outputs count: others may go in a circle."""
        if isinstance(value, ConstantValue):
            return {"const": value.value}
        if isinstance(value, ObjectValue):
            members = value.members.items()
            return _object({key: self._of_value(flow, step, each, follows_state) for key, each in members})
        if not isinstance(value, TextValue):
            return {"type": "array"}
        if value.template.sole is None:
            return {"type": "string"}
        if not (read := _READ.fullmatch(value.template.source.text)):
            return _ANYTHING
        name, other_step, keys = read[1], read[2], read[3].split(".")[1:]
        if name == "input":
            return _part(flow.input or _ANYTHING, keys)
        if name == "state":
            return self._of_state(flow, step, keys) if step and keys and follows_state else _ANYTHING
        source = flow.steps.get(other_step) if other_step else step
        if not source or not (step or source.output):
            return _ANYTHING
        output = _part(self._of_step(flow, source), keys)
        # A step that another one took over from has a null output.
        return _either([output, *[_NULL] * bool(other_step and not keys)])

    def _of_state(self, flow: Flow, step: Step, keys: list[str]) -> Json:
        """What the ways into a step hand it. A state that is only handed on may go in a circle."""
        options = []
        for source in flow.steps.values():
            for way in source.ways_out:
                if isinstance(way.action, Goto) and way.action.step == step.name and way.action.state:
                    state = self._of_value(flow, source, way.action.state, follows_state=False)
                    options.append(_part(state, keys))
        return _either(options)


def _part(whole: Json, keys: list[str]) -> Json:
    if not keys:
        return whole
    slots = [root_slot(whole if isinstance(whole, Schema) else Schema.compose(whole))]
    for key in keys:
        slots = [shape.member(key) for slot in slots for shape in slot.shapes_of("object")]
    return _either(_outline(shape) for slot in slots for shape in slot.shapes)


def _outline(shape: Shape, depth: int = 0) -> Json:
    """Enough to read a label by. An object may be anything, so that it stays one column of a table."""
    if "object" in shape.types or depth > 1:
        return _ANYTHING
    if shape.choices is not None:
        return {"enum": shape.choices}
    outline: Json = {"type": shape.meant_types}
    if formats := shape.stated("format"):
        outline["format"] = formats[0]
    if "array" in shape.types and not shape.positions:
        outline["items"] = _either(_outline(item, depth + 1) for item in shape.other_items.shapes)
    return outline


def _is_text(step: Step) -> bool:
    return isinstance(step, PromptStep | AskStep) and not (step.output or step.each or _has_stand_in(step))


def _has_stand_in(step: Step) -> bool:
    """A value that stands in for a failed step is held to the step's own `output` alone."""
    return any(isinstance(policy.action, Substitute) for policy in step.policies)


def _object(properties: dict[str, Json]) -> Json:
    closed = {"type": "object", "additionalProperties": False}
    return {**closed, "properties": properties, "required": list(properties)}


def _either(schemas: Iterable[Json]) -> Json:
    options = _distinct(schemas)
    return {"anyOf": options} if len(options) > 1 else next(iter(options), _ANYTHING)


def _distinct(schemas: Iterable[Json]) -> list[Json]:
    """With the unions among them opened."""
    unions = (schema.get("anyOf", [schema]) if isinstance(schema, dict) else [schema] for schema in schemas)
    return list({json.dumps(option, default=id): option for union in unions for option in union}.values())
