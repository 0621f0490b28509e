"""`surestep validate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer
from rich.console import Console

from surestep.api import loading
from surestep.cli.console import counted, stderr
from surestep.cli.findings import print_findings
from surestep.diagnostics import Diagnostic
from surestep.report.findings import as_github, as_json, as_sarif
from surestep.spec.discovery import find_workflows

_FOR_PROGRAMS = {"json": as_json, "github": as_github, "sarif": as_sarif}


def validate(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH", help="Workflow files, or folders to search for them.")
    ],
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    format: Annotated[
        Literal["text", "json", "github", "sarif"], typer.Option(help="How to print the findings.")
    ] = "text",
) -> None:
    """Check workflows without running them. Needs no key, model or network."""
    workflows = find_workflows(paths)
    findings = sorted({finding for workflow in workflows for finding in loading.validate(workflow)})
    has_failed = any(strict or finding.severity == "error" for finding in findings)
    if format == "text":
        print_findings(findings, Console())
        stderr.print(_summary(len(workflows), findings), style="red" if has_failed else "green")
    elif report := _FOR_PROGRAMS[format](findings):
        print(report)
    if has_failed:
        raise typer.Exit(1)


def _summary(workflows: int, findings: Sequence[Diagnostic]) -> str:
    errors = sum(finding.severity == "error" for finding in findings)
    counts = f"{counted(errors, 'error')}, {counted(len(findings) - errors, 'warning')}"
    return f"Checked {counted(workflows, 'workflow')}: {counts if findings else 'no findings'}."
