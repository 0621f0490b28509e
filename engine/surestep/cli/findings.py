"""Prints findings. For people, each has its line of source, with its range marked."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from os import PathLike

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from surestep.api.variants import Overrides, require_known, variant_for
from surestep.check import check_file, check_variant
from surestep.cli.console import stderr
from surestep.diagnostics import Diagnostic, merged
from surestep.report.findings import as_github, as_json, as_sarif
from surestep.spec.discovery import find_workflows
from surestep.text_files import UnreadableError, read_text
from surestep.wording import counted

_FOR_PROGRAMS = {"json": as_json, "github": as_github, "sarif": as_sarif}
_CONTEXT = 80
"""How many characters of a long line are shown on either side of the caret."""


def check_and_print(
    paths: Iterable[str | PathLike[str]],
    strict: bool,
    format: str = "text",
    profile: str | None = None,
    vars: Overrides | None = None,
) -> int:
    """Gives the exit code."""
    workflows = find_workflows(paths)
    findings = merged(_findings(workflows, profile, vars))
    has_failed = any(strict or finding.severity == "error" for finding in findings)
    if format == "text":
        print_findings(findings, Console())
        stderr.print(_summary(len(workflows), findings), style="red" if has_failed else "green")
    elif report := _FOR_PROGRAMS[format](findings):
        print(report)
    return int(has_failed)


def _findings(workflows: Iterable[str], profile: str | None, vars: Overrides | None) -> Iterator[Diagnostic]:
    """Every profile is checked in any case. Overrides are checked on top of the one that is named."""
    programs, is_sound = [], True
    for workflow in workflows:
        checked = check_file(workflow)
        yield from checked.diagnostics
        if checked.program is None or checked.has_errors:
            is_sound = False
            continue
        programs.append(checked.program)
        if vars:
            known = {found.spot for found in checked.diagnostics}
            varied = check_variant(checked.program, variant_for(checked.program, profile, vars))
            yield from (found for found in varied.diagnostics if found.spot not in known)
    if is_sound:
        require_known(programs, profile, vars)


def _summary(workflows: int, findings: Sequence[Diagnostic]) -> str:
    errors = sum(finding.severity == "error" for finding in findings)
    counts = f"{counted(errors, 'error')}, {counted(len(findings) - errors, 'warning')}"
    return f"Checked {counted(workflows, 'workflow')}: {counts if findings else 'no findings'}."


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
