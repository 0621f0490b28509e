"""Which of the findings' fixes can be trusted. `validate --fix` and the editor both ask here."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from surestep.check import CheckedProgram, check_file
from surestep.diagnostics import Diagnostic, Fix

_LINE_START = re.compile(r"\A\ufeff?|\r\n|\r|\n")
_STILL_WRONG = (
    "format",
    "unknown-name",
    "unknown-field",
    "unknown-step",
    "unknown-tool",
    "impossible-value",
    "never-set",
)


class Fixed(NamedTuple):
    written: str
    text: str
    """The whole file after the fix."""
    checks: dict[str, CheckedProgram]
    """Of the workflows that read it, after the fix."""


def try_fix(
    found: Diagnostic, text: str, checks: Mapping[str, CheckedProgram], buffers: Mapping[str, str]
) -> Fixed | None:
    """None unless every workflow that reads the file asks for this fix, and it leaves nothing wrong there.

    `text` is the file's, as it is saved. `checks` are by the workflows' absolute paths.
    """
    readers = {path: checked for path, checked in checks.items() if found.file in checked.texts}
    if (fix := found.fix) is None or not all(_asks_for(found, checked) for checked in readers.values()):
        return None
    starts = [line.end() for line in _LINE_START.finditer(text)]
    start, end = starts[fix.line - 1] + fix.column - 1, starts[fix.end_line - 1] + fix.end_column - 1
    changed = text[:start] + fix.text + text[end:]
    after = {path: check_file(path, {**buffers, found.file: changed}) for path in readers}
    if any(_is_worse(found.file, fix, readers[path], after[path]) for path in readers):
        return None
    return Fixed(text[start:end], changed, after)


def _asks_for(found: Diagnostic, checked: CheckedProgram) -> bool:
    return any(each.file == found.file and each.fix == found.fix for each in checked.diagnostics)


def _is_worse(file: str, fix: Fix, before: CheckedProgram, after: CheckedProgram) -> bool:
    """A fix may bring further faults to light, but none in what it wrote, and no key twice."""
    if after.parse_faults(file) > before.parse_faults(file) or (before.program and not after.program):
        return True
    # A finding about a text starts at its quote. One about a whole mapping may start at its first key.
    columns = range(fix.column - 1, fix.column + len(fix.text) + 2)
    return any(
        (each.file, each.line, each.end_line) == (file, fix.line, fix.line)
        and each.column in columns
        and each.end_column in columns
        and each.code in _STILL_WRONG
        for each in after.diagnostics
    )
