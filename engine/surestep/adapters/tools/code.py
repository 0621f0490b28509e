"""The files that a tool runs."""

import ast
import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

from surestep.adapters.secret_signs import is_secret_name
from surestep.spec.compiled import CommandSource, McpSource, PythonSource, Tool

_SCRIPTS = {".py", ".sh", ".js", ".mjs", ".ts", ".rb", ".pl", ".php", ".r", ".awk", ".jq", ".sql", ".jar"}
_INTERPRETER = re.compile(r"(ba|da|k|z)?sh|python[\d.]*|node|ruby|perl|php|lua|Rscript")
ENV_READERS = frozenset({"environ", "getenv"})


def code_of(tool: Tool) -> list[str]:
    """Digests of the files that the tool runs, and of those that they import from beside them.

    For a function, also of the variables that those files name.
    """
    found: dict[Path, str] = {}
    named: set[str] = set()
    pending = list(_entry_files(tool))
    while pending:
        if (path := pending.pop()) not in found:
            with suppress(OSError):
                found[path], imported, names = _read(path, (stat := path.stat()).st_ctime_ns, stat.st_size)
                pending += imported
                named |= names
    variables = variables_among(sorted(named)) if named and isinstance(tool.source, PythonSource) else None
    return [*found.values(), *([_digest(ascii(variables).encode())] if variables else ())]


@lru_cache(maxsize=1024)
def _read(path: Path, changed: int, size: int) -> tuple[str, list[Path], set[str]]:
    """Its digest, the files that it imports, and what may be the names of variables that it reads."""
    content = path.read_bytes()
    if path.suffix != ".py":
        return _digest(content), [], set()
    text = content.decode(errors="replace")
    reads_env = any(reader in text for reader in ENV_READERS)
    names = set(re.findall(r"""["'](\w+)["']""", text) if reads_env else ())
    return _digest(content), list(filter(Path.is_file, _imported(path, content))), names


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def variables_among(texts: Iterable[str]) -> dict[str, str]:
    """The settings that code with these strings in it may read. A new key or token changes nothing."""
    names = sorted({*texts}.intersection(os.environ))
    return {name: os.environ[name] for name in names if not is_secret_name(name)}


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
