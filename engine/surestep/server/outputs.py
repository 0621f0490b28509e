"""What a workflow's `structured` can be, where it is not null."""

from jinja2.nodes import Name

from surestep.expr import ConstantValue, ObjectValue, TextValue, Value
from surestep.server.catalog import Served
from surestep.spec.compiled import AskStep, CallStep, End, PromptStep, SetStep, Step, Substitute, WorkflowStep
from surestep.spec.schema import Schema
from surestep.values import Json


def output_schema(served: Served) -> Schema | None:
    """The workflow's own `output`, or else what its endings promise. None where they promise nothing."""
    flow = served.program.flow
    if flow.output or served.options.on_response:
        return flow.output
    endings: list[Json] = []
    for step in flow.steps.values():
        endings += [
            _of_value(route.action.value, step) for route in step.routes if isinstance(route.action, End)
        ]
        is_text = isinstance(step, PromptStep | AskStep) and not (
            step.output or step.each or _has_stand_in(step)
        )
        if all(route.after for route in step.routes) and not is_text:
            endings.append(_of_step(step))
    distinct = [ending for index, ending in enumerate(endings) if ending not in endings[:index]]
    if not distinct or {} in distinct:
        return None
    return Schema.compose(distinct[0] if len(distinct) == 1 else {"anyOf": distinct})


def _of_step(step: Step) -> Json:
    one: Json = step.output or {}
    if not one and not _has_stand_in(step):
        if isinstance(step, SetStep):
            one = _of_value(step.value, None)
        elif isinstance(step, CallStep):
            one = step.tool.output or {}
        elif isinstance(step, WorkflowStep):
            one = step.workflow.output or {}
    return {"type": "array", "items": one} if step.each else one


def _has_stand_in(step: Step) -> bool:
    """A value that stands in for a failed step is held to the step's own `output` alone."""
    return any(policy and isinstance(policy.action, Substitute) for policy in (step.degrade, step.on_error))


def _of_value(value: Value, step: Step | None) -> Json:
    if isinstance(value, ConstantValue):
        return {"const": value.value}
    if isinstance(value, ObjectValue):
        members = {key: _of_value(member, step) for key, member in value.members.items()}
        return {"type": "object", "properties": members, "required": list(members)}
    if not isinstance(value, TextValue):
        return {"type": "array"}
    sole = value.template.sole
    if sole is None:
        return {"type": "string"}
    return _of_step(step) if step and isinstance(sole, Name) and sole.name == "output" else {}
