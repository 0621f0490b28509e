"""Joins ES modules into one script, since a page that is opened from disk can import nothing."""

import json
import posixpath
import re
from functools import cache
from pathlib import Path

ASSETS = Path(__file__).with_name("assets")

_IMPORT = re.compile(r'^(import|export) ?\{([^}]*)\} ?from ?"([^"]+)";', re.MULTILINE)
_DECLARATION = re.compile(r"^export ((?:const|class|(?:async )?function\*?) (\w+))", re.MULTILINE)
_LAST_EXPORT = re.compile(r"export ?\{([^}]*)\};\s*\Z")


def read_asset(name: str) -> str:
    return (ASSETS / name).read_text(encoding="utf-8")


@cache
def linked(entry: str) -> str:
    """Each module becomes a function that gives its exports, and is called after those that it imports."""
    modules: dict[str, str] = {}
    _link(entry, modules)
    return '(() => {\n"use strict";\nconst __modules = {};\n' + "".join(modules.values()) + "})();\n"


def _link(name: str, modules: dict[str, str]) -> None:
    exports: list[str] = []

    def on_import(statement: re.Match[str]) -> str:
        verb, names, path = statement.groups()
        target = posixpath.normpath(posixpath.join(posixpath.dirname(name), path))
        if target not in modules:
            _link(target, modules)
        module = f"__modules[{json.dumps(target)}]"
        if verb == "import":
            return f"const {{{', '.join(f'{theirs}: {ours}' for theirs, ours in _pairs(names))}}} = {module};"
        exports.extend(f"{ours}: {module}.{theirs}" for theirs, ours in _pairs(names))
        return ""

    def on_declaration(statement: re.Match[str]) -> str:
        exports.append(statement[2])
        return statement[1]

    def on_export(statement: re.Match[str]) -> str:
        exports.extend(f"{public}: {local}" for local, public in _pairs(statement[1]))
        return ""

    body = _IMPORT.sub(on_import, read_asset(name))
    body = _LAST_EXPORT.sub(on_export, _DECLARATION.sub(on_declaration, body))
    modules[name] = (
        f"__modules[{json.dumps(name)}] = (() => {{\n{body}\nreturn {{{', '.join(exports)}}};\n}})();\n"
    )


def _pairs(names: str) -> list[tuple[str, str]]:
    """`a, b as c` gives (a, a) and (b, c)."""
    return [(words[0], words[-1]) for words in map(str.split, names.split(",")) if words]
