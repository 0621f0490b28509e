"""The files and variables, outside a workflow's own text, that its results depend on."""

import ast
import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from surestep.adapters.models.attachments import resolve_attachment
from surestep.adapters.secrets import secrets_of, templates_of
from surestep.batch.fingerprints import ENV_READERS, variables_among
from surestep.errors import ModelError
from surestep.expr import ExpressionError
from surestep.hosts.options import Options
from surestep.model import Attachment
from surestep.spec.compiled import (
    CommandSource,
    McpSource,
    ModelSettings,
    Program,
    PromptStep,
    PythonSource,
    Tool,
)
from surestep.values import Json

_SCRIPTS = {".py", ".sh", ".js", ".mjs", ".ts", ".rb", ".pl", ".php", ".r", ".awk", ".jq", ".sql", ".jar"}
_INTERPRETER = re.compile(r"(ba|da|k|z)?sh|python[\d.]*|node|ruby|perl|php|lua|Rscript")


def code_of(tool: Tool) -> list[str]:
    """Digests of the files that the tool runs, and of those that they import from beside them.

    For a function, also of the variables that those files name.
    """
    found: dict[Path, bytes] = {}
    pending = list(_entry_files(tool))
    while pending:
        if (path := pending.pop()) not in found and path.is_file():
            with suppress(OSError):
                found[path] = path.read_bytes()
                pending += _imported(path, found[path]) if path.suffix == ".py" else ()
    contents = list(found.values())
    if isinstance(tool.source, PythonSource):
        contents += [ascii(read).encode() for content in contents if (read := _variables_in(content))]
    return [hashlib.sha256(content).hexdigest() for content in contents]


def _variables_in(source: bytes) -> dict[str, str]:
    text = source.decode(errors="replace")
    reads_env = any(reader in text for reader in ENV_READERS)
    return variables_among(re.findall(r"""["'](\w+)["']""", text)) if reads_env else {}


def _entry_files(tool: Tool) -> Iterator[Path]:
    match tool.source:
        case PythonSource(module=Path() as path):
            yield path
        case PythonSource(module=str() as name):
            with suppress(Exception):  # The run itself says what is wrong with the package.
                yield Path(find_spec(name).origin)  # type: ignore[union-attr, arg-type]
        case CommandSource(command=command) | McpSource(command=command):
            arguments = [argument.constant or "" for argument in command]
            # An argument may be a shell's script, with commands of its own.
            lines = (line.split() for text in arguments for line in re.split(r"[;&|\n]", text))
            for words in (arguments, *(line for line in lines if line[1:] or (line and line[0][:2] == "./"))):
                yield from filter(os.path.isfile, _scripts(words, tool.folder))


def _scripts(words: list[str], folder: Path) -> Iterator[Path]:
    """Any other file that a command names may be one that it writes."""
    is_run = True
    for before, word in zip(["", *words], words, strict=False):
        if before == "-m":
            module = word.replace(".", "/")
            yield from (folder / f"{module}.py", folder / module / "__main__.py")
        elif is_run or Path(word).suffix.lower() in _SCRIPTS:
            yield folder / word
        is_run = (is_run and word.startswith("-")) or bool(_INTERPRETER.fullmatch(Path(word).name))


def _imported(path: Path, source: bytes) -> Iterator[Path]:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            lead = getattr(node, "module", None) or ""
            # An absolute import inside a package starts from one of the folders above it.
            for folder in (
                path.parent,
                *(above.parent for above in path.parents if (above / "__init__.py").exists()),
            ):
                for alias in node.names:
                    place = folder
                    for part in filter(None, f"{lead}.{alias.name}".split(".")):
                        place /= part
                        yield from (place.with_suffix(".py"), place / "__init__.py")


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
                provider = model.partition("/")[0].removesuffix("_chat").upper()
                names |= {f"{provider}_API_BASE", f"{provider}_BASE_URL"}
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
