"""Comments that silence a finding on their line: `# surestep: ignore[code]`."""

import re
from collections.abc import Iterable, Mapping
from functools import cache

from surestep.diagnostics import Diagnostic
from surestep.documents.parsing import YAML_SUFFIXES

UNIGNORABLE = frozenset({"syntax", "format", "missing-file", "bad-schema", "unknown-step", "unknown-tool"})
"""These leave nothing to run."""

_DIRECTIVE = re.compile(r"surestep:[ \t]*ignore\[([^\]\n]{0,500})\]")


def ignored_codes(file: str, text: str) -> dict[int, set[str]]:
    """By line. Outside YAML, only a template's `{# ... #}` is a comment."""
    if "surestep:" not in text:
        return {}
    opener = "#" if file.lower().endswith(YAML_SUFFIXES) else "{#"
    return {
        number: {code.strip() for codes in _DIRECTIVE.findall(comment) for code in codes.split(",")}
        for number, line in enumerate(text.split("\n"), 1)
        if (comment := line.partition(opener)[2])
    }


def without_ignored(diagnostics: Iterable[Diagnostic], texts: Mapping[str, str]) -> list[Diagnostic]:
    """The findings that no comment silences, in order and each once."""

    @cache
    def ignored_in(file: str) -> dict[int, set[str]]:
        return ignored_codes(file, texts.get(file, ""))

    return [
        finding
        for finding in sorted(set(diagnostics))
        if finding.code in UNIGNORABLE or finding.code not in ignored_in(finding.file).get(finding.line, ())
    ]
