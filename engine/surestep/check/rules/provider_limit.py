"""`provider-limit`: a `mode` that can't work for the step's schema on a model that it names."""

from surestep.check.infer.log import Log
from surestep.spec.compiled import Program, PromptStep
from surestep.structured.wire import UnsupportedSchemaError, dialect_of, keeps_meaning_as_tool, to_wire


def check_provider_limits(program: Program, log: Log) -> None:
    for step in program.steps.values():
        if not isinstance(step, PromptStep) or step.mode not in ("schema", "tool"):
            continue
        for model in (settings.model.fixed_text for settings in step.models if settings.model):
            dialect = dialect_of(model) if model else None
            if dialect and (reason := _obstacle(step, dialect)):
                advice = "Use `mode: auto`, or simplify the schema."
                message = f"`mode: {step.mode}` can't work on {model}: {reason}. {advice}"
                log.report(step.position, "provider-limit", message)


def _obstacle(step: PromptStep, dialect: str) -> str | None:
    # Few steps name a mode, and these would slow the start of every check.
    from surestep.structured.asking.instructions import envelope, is_enveloped
    from surestep.structured.asking.terms import Plan

    if step.output is None or step.output.is_unknown:
        return None
    if step.mode == "tool":
        is_taken = keeps_meaning_as_tool(envelope(step, as_tool=True), dialect)
        return None if is_taken else "it can't take this schema as a tool's parameters"
    try:
        to_wire(envelope(step) if is_enveloped(step, Plan("schema")) else step.output, dialect)
    except UnsupportedSchemaError as reason:
        return str(reason).rstrip(".")
    return None
