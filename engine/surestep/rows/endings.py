"""The fields that a workflow's result can have, as far as its file says."""

import re
from collections.abc import Iterator

from surestep.expr import ObjectValue, TextValue, Value
from surestep.rows.fields import Field
from surestep.spec.compiled import CallStep, End, Flow, ParallelStep, SetStep, Step, WorkflowStep
from surestep.spec.schema import Schema
from surestep.values import Json

_WHOLE_VALUE = re.compile(r"\s*\{\{\s*(?:(input)|output|steps\.(\w+)\.output)\s*\}\}\s*")


def result_field(flow: Flow) -> Field:
    """Without an `output` schema it is pieced together from the endings: good for names and types only."""
    return Field(flow.output or Schema.compose(_of_flow(flow)))


def _of_flow(flow: Flow) -> Json:
    known = [ending for ending in _endings(flow) if ending != {}]
    return flow.output or ({"anyOf": known} if known else {})


def _endings(flow: Flow) -> Iterator[Json]:
    for step in flow.steps.values():
        if all(route.after for route in step.routes):
            yield _of_step(flow, step)
        for route in step.routes:
            if isinstance(route.action, End):
                yield _of_value(flow, step, route.action.value)


def _of_step(flow: Flow, step: Step) -> Json:
    if step.each:
        return {"type": "array"}
    if step.output:
        return step.output
    match step:
        case SetStep():
            return _of_value(flow, None, step.value)
        case CallStep():
            return step.tool.output or {}
        case WorkflowStep():
            return _of_flow(step.workflow)
        case ParallelStep():
            return _object({name: _of_step(flow, branch) for name, branch in step.branches.items()})
    return {}


def _of_value(flow: Flow, step: Step | None, value: Value) -> Json:
    """`step` is None inside a `set`, whose references are not followed: they may go round in a circle."""
    if isinstance(value, ObjectValue):
        return _object({key: _of_value(flow, step, member) for key, member in value.members.items()})
    named = isinstance(value, TextValue) and _WHOLE_VALUE.fullmatch(value.template.source.text)
    if not named:
        return {}
    if named[1]:
        return flow.input or {}
    source = flow.steps.get(named[2]) if named[2] else step
    return {} if source is None else _of_step(flow, source) if step else source.output or {}


def _object(properties: dict[str, Json]) -> Json:
    return {"type": "object", "properties": properties, "additionalProperties": False}
