"""Values given on the command line."""

import os
import shlex
import sys
from collections.abc import Callable
from contextlib import suppress

from surestep.cli.console import one_line, warn
from surestep.cli.flags import split_pair
from surestep.documents.parsing import YAML_SUFFIXES, parse_document
from surestep.errors import UsageError
from surestep.mending.cells import read_cell
from surestep.rows.cells import TRUTHS, CellReader
from surestep.rows.fields import Field
from surestep.rows.lines import RowError
from surestep.spec.schema import Schema
from surestep.spelling import did_you_mean
from surestep.text_files import MAX_FILE_BYTES, UnreadableError, decode_text, read_text
from surestep.values import Json, dump_json

_ONE_FIELD = "To give one field, write --set KEY=VALUE."


def read_argument(flag: str, argument: str, hint: Callable[[], str] = str) -> Json:
    """JSON, `@FILE` (JSON or YAML), or `-` for JSON on standard input. `hint` says what the flag takes."""
    name = argument[1:] if argument.startswith("@") else "standard input" if argument == "-" else flag
    try:
        if argument.startswith("@"):
            text = read_text(name)
        else:
            text = decode_text(
                sys.stdin.buffer.read(MAX_FILE_BYTES + 1) if argument == "-" else os.fsencode(argument)
            )
    except UnreadableError as error:
        raise UsageError(f"{name} {error.reason}") from None
    is_yaml = name.lower().endswith(YAML_SUFFIXES)
    document = parse_document(text, name if is_yaml else f"{name}.json")
    if document.root is None or document.diagnostics:
        fault = document.diagnostics[0]
        advice = _instead(flag, argument, hint) if name == flag else ""
        raise UsageError(f"{name}:{fault.line}:{fault.column}: {fault.message}{advice}")
    return document.root.value


def _instead(flag: str, argument: str, hint: Callable[[], str]) -> str:
    if os.path.isfile(argument):
        return f" To read that file, write {flag} {shlex.quote(f'@{argument}')}."
    if argument.lstrip().startswith(("{", "[", '"')):
        return " JSON needs its double quotes, so put single ones around it for the shell."
    if said := hint():
        return f" {said}"
    as_text = f" For text, write {flag} {shlex.quote(dump_json(one_line(argument, 40)))}."
    truth = TRUTHS.get(argument.lower())
    return as_text if truth is None else f" For a boolean, write {flag} {dump_json(truth)}.{as_text}"


def read_input(argument: str | None, settings: list[str] | None, schema: Schema | None) -> Json:
    value = {} if argument is None else read_argument("--input", argument, lambda: _ONE_FIELD)
    for setting in settings or ():
        name, text = split_pair("--set", setting)
        *parents, last = path = name.split(".")
        holder = value
        for key in parents:
            holder = holder.setdefault(key, {}) if isinstance(holder, dict) else None
        if not isinstance(holder, dict):
            raise UsageError(f"--set {name}: `{'.'.join(parents) or 'the input'}` is not an object.")
        holder[last] = _read_setting(text, schema, path)
        _warn_if_misspelt(path, schema)
    return value


def _read_setting(text: str, schema: Schema | None, path: list[str]) -> Json:
    """`@FILE` is that file's text, and `@@` stands for a first `@`."""
    if not text.startswith("@") or text.startswith("@@"):
        return read_typed(text.removeprefix("@"), schema, path)
    key = ".".join(path)
    try:
        content = read_text(os.path.expanduser(text[1:]))
    except UnreadableError as error:
        literal = shlex.quote(f"{key}=@{one_line(text, 40)}")
        advice = "" if error.line else f" For text that starts with @, write --set {literal}."
        raise UsageError(f"--set {key}: the file `{one_line(text[1:])}` {error.reason}{advice}") from None
    field = _field_at(schema, path)
    return content if not field or field.accepts(content) else read_typed(content.strip(), schema, path)


def _field_at(schema: Schema | None, path: list[str]) -> Field | None:
    field: Field | None = Field(schema)
    for key in path:
        field = field and field.member(key)
    return field


def read_typed(text: str, schema: Schema | None, path: list[str]) -> Json:
    """Text that a person typed for one place in a value. `yes`, `no` and dates count as in a table."""
    field = _field_at(schema, path)
    if field and field.date_format:
        with suppress(RowError):
            return CellReader().read(text, field)
    if field and field.types - {"null"} == {"boolean"} and text.lower() in TRUTHS:
        return TRUTHS[text.lower()]
    return read_cell(text, schema, path)


def _warn_if_misspelt(path: list[str], schema: Schema | None) -> None:
    """Most schemas allow other keys, so the gate would let it by and the run would not see the field."""
    for depth, key in enumerate(path):
        parent = _field_at(schema, path[:depth])
        known = parent.members if parent else {}
        if key not in known and (advice := did_you_mean(key, known)):
            warn(f"The input's schema has no `{one_line(key)}`.{advice}")
