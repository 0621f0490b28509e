"""`provider-limit`: a `mode` that can't work for the step's schema on a model that it names."""

from surestep.check.infer.log import Log
from surestep.spec.compiled import Program, PromptStep
from surestep.spec.schema import Schema
from surestep.structured.wire import (
    UnsupportedSchemaError,
    dialect_of,
    has_object_root,
    keeps_meaning_as_tool,
    to_wire,
)


def check_provider_limits(program: Program, log: Log) -> None:
    for step in program.steps.values():
        if not isinstance(step, PromptStep) or step.mode not in ("schema", "tool"):
            continue
        for model in (settings.model.fixed_text for settings in step.models if settings.model):
            dialect = dialect_of(model) if model else None
            if dialect and step.output and (reason := _obstacle(step.output, step.mode, dialect)):
                advice = "Use `mode: auto`, or simplify the schema."
                message = f"`mode: {step.mode}` can't work on {model}: {reason}. {advice}"
                log.report(step.position, "provider-limit", message)


def _obstacle(schema: Schema, mode: str, dialect: str) -> str | None:
    if schema.is_unknown:
        return None
    if mode == "tool" or not has_object_root(schema):
        schema = Schema.compose(
            {"type": "object", "properties": {"structured": schema}, "required": ["structured"]}
        )
    if mode == "tool":
        return (
            None
            if keeps_meaning_as_tool(schema, dialect)
            else "it can't take this schema as a tool's parameters"
        )
    try:
        to_wire(schema, dialect)
    except UnsupportedSchemaError as reason:
        return str(reason).rstrip(".")
    return None
