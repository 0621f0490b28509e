"""Withholds a fix on which the steps that share a text do not agree."""

from collections.abc import Sequence
from dataclasses import replace

from surestep.check.infer.log import Log
from surestep.diagnostics import Diagnostic, Fix
from surestep.expr import Expression, Template


def with_agreed_fixes(findings: list[Diagnostic], logs: Sequence[Log]) -> list[Diagnostic]:
    if not any(found.fix for found in findings):
        return findings
    readers: dict[Expression | Template, set[Log]] = {}
    askers: dict[tuple[str, Fix | None], set[Log]] = {}
    for log in logs:
        for source, _, _ in log.scopes:
            readers.setdefault(source, set()).add(log)
        for found, _ in log.findings:
            askers.setdefault((found.file, found.fix), set()).add(log)
    shared = [
        (position, its_logs)
        for source, its_logs in readers.items()
        if len(its_logs) > 1 or source.includes or source.position.column == 1
        for position in source.positions
    ]

    def is_disputed(found: Diagnostic) -> bool:
        reading = {log for position, its_logs in shared if found.position in position for log in its_logs}
        asking = askers[found.file, found.fix]
        # A rule has a log of its own, and speaks for all steps unless it differs with itself.
        rivals = {fix for file, fix in askers if file == found.file and fix and _same_start(fix, found.fix)}
        return len(rivals) > 1 or bool(reading & asking and reading - asking)

    return [replace(found, fix=None) if found.fix and is_disputed(found) else found for found in findings]


def _same_start(fix: Fix, other: Fix | None) -> bool:
    return other is not None and (fix.line, fix.column) == (other.line, other.column)
