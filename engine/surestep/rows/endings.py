"""The fields that a workflow's result can have, as far as its file says."""

import re
from collections.abc import Iterator

from surestep.expr import ObjectValue, TextValue, Value
from surestep.rows.fields import Field
from surestep.spec.compiled import CallStep, End, Flow, ParallelStep, SetStep, Step, WorkflowStep
from surestep.spec.schema import Schema
from surestep.values import Json

_MOST_FLOWS_READ = 200
"""A sub-workflow is read once for each use of its result, which multiplies from file to file."""
_WHOLE_VALUE = re.compile(r"\s*\{\{\s*(?:(input)|output|steps\.(\w+)\.output)\s*\}\}\s*")


def result_field(flow: Flow) -> Field:
    """Without an `output` schema it is pieced together from the endings: good for names and types only."""
    return Field(flow.output or Schema.compose(_Endings().of_flow(flow)))


class _Endings:
    def __init__(self) -> None:
        self._flows_read = 0

    def of_flow(self, flow: Flow) -> Json:
        self._flows_read += 1
        if flow.output or self._flows_read > _MOST_FLOWS_READ:
            return flow.output or {}
        known = [ending for ending in self._endings(flow) if ending != {}]
        return {"anyOf": known} if known else {}

    def _endings(self, flow: Flow) -> Iterator[Json]:
        for step in flow.steps.values():
            if all(route.after for route in step.routes):
                yield self._of_step(flow, step)
            for route in step.routes:
                if isinstance(route.action, End):
                    yield self._of_value(flow, step, route.action.value)

    def _of_step(self, flow: Flow, step: Step) -> Json:
        if step.each:
            return {"type": "array"}
        if step.output:
            return step.output
        match step:
            case SetStep():
                return self._of_value(flow, None, step.value)
            case CallStep():
                return step.tool.output or {}
            case WorkflowStep():
                return self.of_flow(step.workflow)
            case ParallelStep():
                return _object({name: self._of_step(flow, branch) for name, branch in step.branches.items()})
        return {}

    def _of_value(self, flow: Flow, step: Step | None, value: Value) -> Json:
        """`step` is None inside a `set`, whose references are not followed: they may go round in a circle."""
        if isinstance(value, ObjectValue):
            return _object({key: self._of_value(flow, step, member) for key, member in value.members.items()})
        named = isinstance(value, TextValue) and _WHOLE_VALUE.fullmatch(value.template.source.text)
        if not named:
            return {}
        if named[1]:
            return flow.input or {}
        source = flow.steps.get(named[2]) if named[2] else step
        return {} if source is None else self._of_step(flow, source) if step else source.output or {}


def _object(properties: dict[str, Json]) -> Json:
    return {"type": "object", "properties": properties, "additionalProperties": False}
