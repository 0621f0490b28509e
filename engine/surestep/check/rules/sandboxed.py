"""What a run of a workflow from `loads` would refuse, where that is known beforehand."""

from collections.abc import Iterator

from surestep.check.infer.log import Log
from surestep.errors import CallError
from surestep.expr import ObjectValue
from surestep.position import Position
from surestep.spec.compiled import ModelSettings, Program, PromptStep, ReadStep
from surestep.spec.reading import content_of
from surestep.spec.sandbox import Sandbox, is_closed


def check_sandbox(program: Program, log: Log) -> None:
    sandbox = program.bundle.sandbox
    if sandbox is None:
        return
    for step in program.steps.values():
        for settings in step.all_models if isinstance(step, PromptStep) else ():
            for position, objection in _objections(settings, sandbox):
                if objection:
                    log.report(position, "format", objection)
        if isinstance(step, ReadStep) and is_closed(sandbox, "disk") and (path := step.path.fixed_text):
            try:
                content_of(step, path, program.bundle)
            except CallError as error:
                log.report(step.path.position, "missing-file", str(error))


def _objections(settings: ModelSettings, sandbox: Sandbox) -> Iterator[tuple[Position, str | None]]:
    if settings.model and (model_id := settings.model.fixed_text):
        yield settings.model.position, sandbox.objection_to_model(model_id.strip())
    if isinstance(settings.params, ObjectValue):
        for name, position in settings.params.key_positions.items():
            yield position, sandbox.objection_to_param(name)
