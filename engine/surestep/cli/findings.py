"""Findings for people: each with its line of source, and its range marked."""

from collections.abc import Iterable
from functools import cache

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from surestep.diagnostics import Diagnostic
from surestep.spec.files import UnreadableError, read_text

_CONTEXT = 80
"""How many characters of a long line are shown on either side of the caret."""


def print_findings(diagnostics: Iterable[Diagnostic], console: Console) -> None:
    lines_of = cache(_lines)
    for finding in diagnostics:
        colour = "bold red" if finding.severity == "error" else "bold yellow"
        text = Text.assemble(
            (_printable(f"{finding.file}:{finding.line}:{finding.column}: "), "bold"),
            (f"{finding.severity}[{finding.code}]", colour),
            f": {_printable(finding.message)}\n",
        )
        for line in filter(str.strip, lines_of(finding.file)[finding.line - 1 : finding.line]):
            before, after = _excerpt(line, finding.column - 1)
            length = finding.end_column - finding.column if finding.end_line == finding.line else len(after)
            marks = "^" * max(cell_len(after[:length]), 1)
            gutter = f" {finding.line} | "
            text.append(gutter, "dim").append(f"{before}{after}\n")
            text.append("| ".rjust(len(gutter)), "dim").append(f"{' ' * cell_len(before)}{marks}\n", colour)
        console.print(text, soft_wrap=True)


def _lines(file: str) -> list[str]:
    try:
        return read_text(file).split("\n")
    except UnreadableError:
        return []


def _excerpt(line: str, caret: int) -> tuple[str, str]:
    before = line[:caret] if caret <= _CONTEXT else "…" + line[caret - _CONTEXT : caret]
    after = line[caret:] if len(line) <= caret + _CONTEXT else line[caret : caret + _CONTEXT] + "…"
    return _printable(before), _printable(after)


def _printable(text: str) -> str:
    """A file's control characters must not reach the terminal."""
    return "".join(each if each.isprintable() else " " if each.isspace() else "\ufffd" for each in text)
