"""The files and variables, outside a workflow's own text, that its results depend on."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

from surestep.adapters.models.attachments import resolve_attachment
from surestep.adapters.secrets import secrets_of, templates_of
from surestep.adapters.targets import addresses_of
from surestep.errors import ModelError
from surestep.expr import ExpressionError
from surestep.hosts.options import Options
from surestep.model import Attachment
from surestep.spec.compiled import (
    ModelSettings,
    Program,
    PromptStep,
)
from surestep.values import Json


def settings_of(program: Program, options: Options) -> Json:
    """The models, their addresses, and the variables that are read. A new key or token changes nothing."""
    steps = [step for step in program.steps.values() if isinstance(step, PromptStep)]
    tools = [tool.source for tool in program.tools.values() if tool.name not in options.tools]
    templates = [
        one for part in (*tools, *(m for s in steps for m in s.models)) for one in templates_of(part)
    ]
    names = {name for template in templates for name in template.env_names}
    secrets = secrets_of(program, api_base=options.api_base)
    chosen = {}
    for step in steps:
        for choice, settings in enumerate(step.models):
            given = None if choice else options.model
            if isinstance(given, str | None):
                chosen[f"{step.id}.{choice}"] = model = given or _model_id(settings)
                names |= addresses_of(model, os.environ).keys()
    variables = {name: os.environ[name] for name in names if name in os.environ}
    return secrets.mask([chosen, options.api_base if steps else None, variables])


def _model_id(settings: ModelSettings) -> str:
    with suppress(ExpressionError):
        if settings.model and (written := settings.model.render({"env": dict(os.environ)}).strip()):
            return written
    return os.environ.get("SURESTEP_MODEL", "")


class AttachedFiles:
    """Digests of what the steps attach: `shared` for every row alike, and `of_row` for one."""

    def __init__(self, program: Program) -> None:
        self.shared: list[str] = []
        self._by_input: list[PromptStep] = []
        for step in program.steps.values():
            if not isinstance(step, PromptStep) or not step.attach:
                continue
            names = {name for entry in step.attach for part in entry.templates() for name in part.names}
            if step.each and names & {"item", "index"}:
                names = names - {"item", "index"} | step.each.names
            if not names:
                self.shared += _contents(step, _attached(step, {}))
            elif names == {"input"} and step in program.flow.steps.values():
                self._by_input.append(step)
            else:
                # Which files it takes is known only as it runs, so all that it could take count.
                held = (path for folder in step.files for path in sorted((step.folder / folder).rglob("*")))
                self.shared += _contents(step, (Attachment(str(path)) for path in held))
                self.shared += _contents(step, _attached(step, {}))

    def of_row(self, input: Json) -> list[str]:
        return [one for step in self._by_input for one in _contents(step, _attached(step, {"input": input}))]


def _attached(step: PromptStep, scope: Json) -> Iterator[Attachment]:
    scopes = [scope]
    with suppress(ExpressionError, TypeError):
        items = step.each.evaluate(scope) if step.each else ()
        scopes += [{**scope, "item": item, "index": index} for index, item in enumerate(items)]
    for entry in step.attach:
        for one in scopes:
            with suppress(ExpressionError):
                value = entry.evaluate(one)
                for source in value if isinstance(value, list) else [value]:
                    if isinstance(source, str) and source[:5].lower() != "data:":
                        yield Attachment(source, from_data=not entry.is_constant)


def _contents(step: PromptStep, attachments: Iterable[Attachment]) -> Iterator[str]:
    for attachment in attachments:
        with suppress(ModelError):
            content = resolve_attachment(attachment, step.folder, step.files).source
            yield hashlib.sha256(f"{os.path.basename(attachment.source)} {content}".encode()).hexdigest()
