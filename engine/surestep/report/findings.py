"""Findings in the forms that programs read: JSON, GitHub annotations and SARIF."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from urllib.parse import quote

from surestep.diagnostics import Code, Diagnostic, Fix
from surestep.values import Json, dump_json

_SUMMARIES: Mapping[Code, str] = {
    "syntax": "A file, template or expression can't be parsed.",
    "format": "A key or value does not fit the workflow format.",
    "missing-file": "A file that is named can't be read.",
    "bad-schema": "A JSON Schema is not valid.",
    "unknown-step": "No step has this name.",
    "unknown-tool": "No tool has this name here.",
    "unknown-name": "A name does not exist, or is out of scope.",
    "unknown-field": "A value has no such field.",
    "type-mismatch": "An operation does not fit its types.",
    "impossible-value": "A comparison can never match.",
    "maybe-missing": "A value that is read may be absent or null.",
    "missing-route": "Some value has no route.",
    "unbounded-loop": "A loop may never end.",
    "bad-value": "A value in the file breaks its schema.",
    "missing-comparison": "A value stands alone beside `and` or `or`.",
    "bad-tool": "A tool's URL or command would be refused.",
    "bad-attachment": "An attachment would be refused.",
    "plain-text": "What looks like a read is used as text.",
    "constant-condition": "A condition is the same in every run.",
    "undescribed-key": "A schema requires a key that it does not describe.",
    "never-set": "A value that is read is absent on every path.",
    "lost-set": "A value that is set in a loop does not outlast its turn.",
    "always-fails": "A written argument is refused in every run that gets there.",
    "hidden-name": "A rule's `each` hides the step's `item` and `index`.",
    "step-limit": "The limit on steps comes before a loop's `max`.",
    "no-effect": "A key does nothing on this kind of step.",
    "dead-route": "A route can never be taken.",
    "unreachable-step": "No run can reach a step.",
    "unchecked": "A value's type is not known, so its use is not checked.",
    "provider-limit": "The model can't take this schema in this mode.",
    "unsent-argument": "An HTTP tool does not send an argument that it is given.",
}

_GITHUB_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_GITHUB_PROPERTY = _GITHUB_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})
# SARIF reads these in a message as the marks of a placeholder.
_SARIF_MESSAGE = str.maketrans({"{": "{{", "}": "}}"})


def as_json(findings: Sequence[Diagnostic]) -> str:
    return dump_json([asdict(finding) for finding in findings], indent=2)


def as_github(findings: Sequence[Diagnostic]) -> str:
    return "\n".join(
        f"::{finding.severity} file={finding.file.translate(_GITHUB_PROPERTY)},line={finding.line},"
        f"col={finding.column}{_github_end(finding)},title={finding.code}::{finding.message.translate(_GITHUB_MESSAGE)}"
        for finding in findings
    )


def _github_end(finding: Diagnostic) -> str:
    """GitHub takes an end column only within one line."""
    if finding.end_line > finding.line:
        return f",endLine={finding.end_line}"
    return f",endColumn={finding.end_column}" if finding.end_column > finding.column else ""


def as_sarif(findings: Sequence[Diagnostic]) -> str:
    from importlib.metadata import version  # Slow to import.

    rules = [{"id": code, "shortDescription": {"text": text}} for code, text in _SUMMARIES.items()]
    run = {
        "tool": {"driver": {"name": "surestep", "version": version("surestep"), "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": [_sarif_result(finding) for finding in findings],
    }
    schema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
    return dump_json({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2)


def _sarif_result(finding: Diagnostic) -> Json:
    path = Path(finding.file)
    uri = path.as_uri() if path.is_absolute() else quote(path.as_posix(), errors="surrogateescape")
    result: Json = {
        "ruleId": finding.code,
        "ruleIndex": list(_SUMMARIES).index(finding.code),
        "level": finding.severity,
        "message": {"text": finding.message.translate(_SARIF_MESSAGE)},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": _region(finding)}}],
    }
    if fix := finding.fix:
        replacement: Json = {"deletedRegion": _region(fix), "insertedContent": {"text": fix.text}}
        result["fixes"] = [
            {"artifactChanges": [{"artifactLocation": {"uri": uri}, "replacements": [replacement]}]}
        ]
    return result


def _region(of: Diagnostic | Fix) -> Json:
    return {
        "startLine": of.line,
        "startColumn": of.column,
        "endLine": of.end_line,
        "endColumn": of.end_column,
    }
