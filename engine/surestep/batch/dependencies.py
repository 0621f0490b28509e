"""The files and variables, outside a workflow's own text, that its results depend on."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from surestep.adapters.models.attachments import resolve_attachment
from surestep.adapters.secrets import secrets_of
from surestep.adapters.targets import addresses_of
from surestep.errors import CallError
from surestep.expr import ExpressionError, TextValue, Value
from surestep.hosts.options import Options
from surestep.model import Attachment
from surestep.spec.attachments import is_data_url
from surestep.spec.compiled import (
    Bundle,
    ModelSettings,
    Program,
    PromptStep,
    ReadStep,
    Step,
)
from surestep.spec.reading import content_of
from surestep.spec.sandbox import is_closed
from surestep.spec.sources import sources_in
from surestep.structured.gate import with_item
from surestep.values import Json

_STORE = re.compile(r"\.db(-wal|-shm|-locks.*)?$|[/\\]\.(git|surestep|venv)[/\\]|\.surestep-")


def settings_of(program: Program, options: Options) -> Json:
    """The models, their addresses, and the variables that are read. A new key or token changes nothing."""
    steps = [step for step in program.steps.values() if isinstance(step, PromptStep)]
    tools = [tool.source for tool in program.tools.values() if tool.name not in options.tools]
    templates = [
        one for part in (*tools, *(m for s in steps for m in s.all_models)) for one in sources_in(part)
    ]
    names = {name for template in templates for name in template.env_names}
    env = options.environment
    secrets = secrets_of(program, None, options.api_base, env)
    chosen = {}
    for step in steps:
        for choice, settings in enumerate(step.models):
            given = options.targets.replacement(settings, not choice)
            if isinstance(given, str | None):
                chosen[f"{step.id}.{choice}"] = model = given or _model_id(settings, env)
                names |= addresses_of(model, env).keys()
        if embed := step.shots and step.shots.embed:
            names |= addresses_of(_model_id(embed, env), env).keys()
    variables = {name: env[name] for name in names if name in env}
    ids = {name: model for name, model in options.models.items() if isinstance(model, str)}
    return secrets.mask([chosen, options.api_base if steps else None, variables, *([ids] if ids else [])])


def _model_id(settings: ModelSettings, env: Mapping[str, str]) -> str:
    with suppress(ExpressionError):
        if settings.model and (written := settings.model.render({"env": dict(env)}).strip()):
            return written
    return env.get("SURESTEP_MODEL", "")


class UsedFiles:
    """Digests of the files that steps use: `shared` for every row alike, and `of_row` for one."""

    def __init__(self, program: Program, output: str) -> None:
        self.shared: list[str] = []
        self._bundle = program.bundle
        self._by_input: list[PromptStep | ReadStep] = []
        for step in () if is_closed(program.bundle.sandbox, "disk") else program.steps.values():
            if (
                isinstance(step, PromptStep)
                and step.shots
                and step.shots.count
                and step.shots.content is None
            ):
                with suppress(OSError), step.shots.path.open("rb") as file:
                    self.shared.append(hashlib.file_digest(file, "sha256").hexdigest())
            if not isinstance(step, PromptStep | ReadStep) or not _paths(step):
                continue
            names = _names_in_paths(step)
            if _goes_by_input(step, program):
                self._by_input.append(step)
                continue
            self.shared += _contents(step, _named(step, {}), self._bundle)
            if names:
                # Which files it takes is known only as it runs, so all that it could take count.
                held = (path for folder in step.files for path in sorted((step.folder / folder).rglob("*")))
                others = (str(path) for path in held if not _is_ours(str(path), output))
                self.shared += _contents(
                    step, (Attachment(path, from_data=True) for path in others), self._bundle
                )

    def of_row(self, input: Json) -> list[str]:
        return [
            one
            for step in self._by_input
            for one in _contents(step, _named(step, {"input": input}), self._bundle)
        ]


def unusable_files(program: Program, input: Json) -> Iterator[tuple[Step, str]]:
    """What is wrong with each file that this input names, and the step that would meet it."""
    for step in () if is_closed(program.bundle.sandbox, "disk") else program.flow.steps.values():
        if isinstance(step, PromptStep | ReadStep) and _goes_by_input(step, program):
            for file in _named(step, {"input": input}):
                try:
                    _content(step, file, program.bundle)
                except CallError as error:
                    yield step, str(error)


def _names_in_paths(step: PromptStep | ReadStep) -> set[str]:
    names = {name for source in sources_in(_paths(step)) for name in source.names}
    if step.each and names & (of_an_item := {step.item_name, "index"}):
        names = names - of_an_item | step.each.names
    return names - {"vars", "data"}


def _goes_by_input(step: PromptStep | ReadStep, program: Program) -> bool:
    return _names_in_paths(step) == {"input"} and step in program.flow.steps.values()


def _is_ours(path: str, output: str) -> bool:
    """What the batch itself writes: its output, the copies of that and the files beside it, and a store."""
    return bool(output and os.path.realpath(path).startswith(output)) or bool(_STORE.search(path))


def _paths(step: PromptStep | ReadStep) -> tuple[Value, ...]:
    return step.attach if isinstance(step, PromptStep) else (TextValue(step.position, step.path),)


def _named(step: PromptStep | ReadStep, scope: Json) -> Iterator[Attachment]:
    scopes = [scope]
    with suppress(ExpressionError, TypeError):
        items = step.each.evaluate(scope) if step.each else ()
        scopes += [with_item(scope, step.item_name, item, index) for index, item in enumerate(items)]
    for entry in _paths(step):
        for one in scopes:
            with suppress(ExpressionError):
                value = entry.evaluate(one)
                for source in value if isinstance(value, list) else [value]:
                    if isinstance(source, str) and not is_data_url(source):
                        yield Attachment(source, from_data=not entry.is_constant)


def _content(step: PromptStep | ReadStep, file: Attachment, bundle: Bundle) -> bytes:
    if isinstance(step, ReadStep):
        return content_of(step, file.source, bundle)
    return resolve_attachment(file, step.folder, step.files).source.encode()


def _contents(step: PromptStep | ReadStep, files: Iterable[Attachment], bundle: Bundle) -> Iterator[str]:
    for file in files:
        with suppress(CallError):
            content = _content(step, file, bundle)
            yield hashlib.sha256(os.fsencode(os.path.basename(file.source)) + b" " + content).hexdigest()
