"""Findings as you type: those of each workflow, test file and eval file that reads an open file."""

import os
from collections.abc import Iterable
from itertools import groupby

from lsprotocol import types

from surestep.diagnostics import Diagnostic, merged
from surestep.lsp.document import Document
from surestep.lsp.project import Project
from surestep.lsp.units import Unit

_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}


def by_file(project: Project, units: Iterable[Unit]) -> dict[str, list[types.Diagnostic]]:
    shown = [unit for unit in units if not unit.paths.isdisjoint(project.buffers)]
    findings = merged(found for unit in shown for found in unit.diagnostics)
    published = {}
    for path, group in groupby(findings, lambda found: found.file):
        document = project.document(path)
        published[path] = [for_editor(project, document, found) for found in group]
    return published


def for_editor(project: Project, document: Document, found: Diagnostic) -> types.Diagnostic:
    return types.Diagnostic(
        range=document.range_of(found),
        message=shortened(project, found.message),
        severity=_SEVERITIES[found.severity],
        code=found.code,
        source="surestep",
    )


def shortened(project: Project, message: str) -> str:
    """With paths that start from the editor's folder."""
    for folder in project.folders:
        if folder != os.path.dirname(folder):
            message = message.replace(os.path.join(folder, ""), "")
    return message
