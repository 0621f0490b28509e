"""Findings about a workflow's files."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

from surestep.position import Position

ErrorCode = Literal[
    "syntax",
    "format",
    "missing-file",
    "bad-schema",
    "unknown-step",
    "unknown-tool",
    "unknown-name",
    "unknown-field",
    "type-mismatch",
    "impossible-value",
    "maybe-missing",
    "missing-route",
    "unbounded-loop",
    "bad-value",
    "missing-comparison",
    "bad-tool",
    "bad-attachment",
]
WarningCode = Literal[
    "dead-route",
    "unreachable-step",
    "unchecked",
    "plain-text",
    "constant-condition",
    "undescribed-key",
    "never-set",
    "lost-set",
    "hidden-name",
    "step-limit",
    "no-effect",
    "provider-limit",
]
Code = ErrorCode | WarningCode


@dataclass(frozen=True, slots=True, order=True)
class Diagnostic:
    file: str
    line: int
    column: int
    severity: Literal["error", "warning"]
    code: Code
    message: str

    @classmethod
    def at(cls, position: Position, code: Code, message: str) -> "Diagnostic":
        severity: Literal["error", "warning"] = "warning" if code in get_args(WarningCode) else "error"
        return cls(position.file, position.line, position.column, severity, code, message)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}: {self.severity}[{self.code}]: {self.message}"


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests the nearest name, with its leading space; empty if none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return f" Did you mean `{by_folded[nearest[0]]}`?" if nearest else ""
