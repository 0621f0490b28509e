"""`bad-attachment`: an entry of `attach` that every run would refuse."""

import os

from surestep.check.infer.log import Log
from surestep.errors import ModelError
from surestep.expr import ConstantValue, TextValue, Value
from surestep.spec.allowed_files import NO_FOLDERS
from surestep.spec.attachments import (
    is_data_url,
    load_attachment,
    require_data_url,
    require_no_url,
)
from surestep.spec.compiled import Program, PromptStep
from surestep.spec.sandbox import is_closed


def check_attachments(program: Program, log: Log) -> None:
    has_disk = not is_closed(program.bundle.sandbox, "disk")
    for step in program.steps.values():
        if not isinstance(step, PromptStep):
            continue
        for value in step.attach:
            try:
                _try(step, value, has_disk)
            except ModelError as error:
                log.report(value.position, "bad-attachment", str(error))


def _try(step: PromptStep, value: Value, has_disk: bool) -> None:
    match value:
        case ConstantValue(value=str(source)):
            if not has_disk:
                require_data_url(source)
            # The loader has reported a file that is not there.
            if is_data_url(source) or os.path.isfile(step.folder / source):
                load_attachment(source, step.folder)
        case TextValue(template=template):
            start = template.written_start
            if not (is_data_url(start) or "data:".startswith(start.lower())):
                require_no_url(start)
                if has_disk and not step.files:
                    raise ModelError(f"This path {NO_FOLDERS}", "attachment")
