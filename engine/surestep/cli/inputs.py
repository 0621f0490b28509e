"""Values given on the command line."""

import os
import sys

from surestep.cli.flags import split_pair
from surestep.errors import UsageError
from surestep.spec.document import parse_document
from surestep.spec.files import MAX_FILE_BYTES, UnreadableError, decode_text, read_text
from surestep.spec.schema import Schema
from surestep.structured.cells import read_cell
from surestep.values import Json


def read_argument(flag: str, argument: str) -> Json:
    """JSON, `@FILE` (JSON or YAML), or `-` for JSON on standard input."""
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
    is_yaml = name.lower().endswith((".yaml", ".yml"))
    document = parse_document(text, name if is_yaml else f"{name}.json")
    if document.root is None or document.diagnostics:
        fault = document.diagnostics[0]
        raise UsageError(
            f"{name}:{fault.line}:{fault.column}: not {'YAML' if is_yaml else 'JSON'}: {fault.message}"
        )
    return document.root.value


def read_input(argument: str | None, settings: list[str] | None, schema: Schema | None) -> Json:
    value = {} if argument is None else read_argument("--input", argument)
    for setting in settings or ():
        name, text = split_pair("--set", setting)
        *parents, last = path = name.split(".")
        holder = value
        for key in parents:
            holder = holder.setdefault(key, {}) if isinstance(holder, dict) else None
        if not isinstance(holder, dict):
            raise UsageError(f"--set {name}: `{'.'.join(parents) or 'the input'}` is not an object.")
        holder[last] = read_cell(text, schema, path)
    return value
