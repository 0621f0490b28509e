"""Findings about a workflow's files."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

from surestep.position import Position
from surestep.spelling import Correction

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
    "bad-shot",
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
    "always-fails",
    "hidden-name",
    "step-limit",
    "no-effect",
    "provider-limit",
    "unsent-argument",
    "partial-shots",
]
Code = ErrorCode | WarningCode


_USERS_NAMED = 5
_INCLUDERS_NAMED = 3
_NEEDS_NO_QUOTING = re.compile(r"[\w$][\w ./-]*")


@dataclass(frozen=True, slots=True)
class Fix:
    """Puts `text` in place of a range of the finding's file."""

    line: int
    column: int
    end_line: int
    end_column: int
    text: str


@dataclass(frozen=True, slots=True, order=True)
class Diagnostic:
    """Its range ends just before `end_column`."""

    file: str
    line: int
    column: int
    severity: Literal["error", "warning"]
    code: Code
    message: str
    end_line: int = field(default=0, compare=False)
    end_column: int = field(default=0, compare=False)
    fix: Fix | None = field(default=None, compare=False)
    users: tuple[str, ...] = field(default=(), compare=False)
    """If its file is shared: the files that use it, which `message` ends with."""
    includers: tuple[str, ...] = field(default=(), compare=False)
    """If its file is included: each chain of tags that leads to it. `message` has them before `users`."""

    def __post_init__(self) -> None:
        if not self.end_line:
            object.__setattr__(self, "end_line", self.line)
            object.__setattr__(self, "end_column", self.column)

    @classmethod
    def at(cls, position: Position, code: Code, message: str, fix: Correction | None = None) -> "Diagnostic":
        severity: Literal["error", "warning"] = "warning" if code in get_args(WarningCode) else "error"
        start, end = (position.file, position.line, position.column), position.end
        return cls(*start, severity, code, message, end.line, end.column, fix and _fix(position, fix))

    @property
    def position(self) -> Position:
        return Position(self.file, self.line, self.column)

    @property
    def spot(self) -> tuple[str, int, int, Code]:
        """Equal for one fault, however it is worded."""
        return self.file, self.line, self.column, self.code

    def used_by(self, users: Iterable[str]) -> "Diagnostic":
        """With these users in place of its own."""
        return self._noting(self.includers, users)

    def included_at(self, chains: Iterable[Sequence[Position]]) -> "Diagnostic":
        """With these includers in place of its own. A chain has the nearest tag first."""
        ways = (" from ".join(f"{tag.file}:{tag.line}" for tag in chain) for chain in chains if chain)
        return self._noting(ways, self.users)

    def _noting(self, includers: Iterable[str], users: Iterable[str]) -> "Diagnostic":
        includers, users = tuple(sorted(set(includers))), tuple(sorted(set(users)))
        fault = self.message.removesuffix(_included_at(self.includers) + _used_by(self.users))
        message = fault + _included_at(includers) + _used_by(users)
        return replace(self, message=message, includers=includers, users=users)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}: {self.severity}[{self.code}]: {self.message}"


def _included_at(ways: tuple[str, ...]) -> str:
    more = f", and {len(ways) - _INCLUDERS_NAMED} more" if len(ways) > _INCLUDERS_NAMED else ""
    return f" This file is included at {', and at '.join(ways[:_INCLUDERS_NAMED])}{more}." if ways else ""


def _used_by(users: tuple[str, ...]) -> str:
    more = f" and {len(users) - _USERS_NAMED} more" if len(users) > _USERS_NAMED else ""
    return f" Used by {', '.join(users[:_USERS_NAMED])}{more}." if users else ""


def merged(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Of several workflows, in order. A fault in a file that they share is there once, with all its users."""
    notes: dict[Diagnostic, tuple[set[str], set[str]]] = {}
    for found in diagnostics:
        includers, users = notes.setdefault(found._noting((), ()), (set(), set()))
        includers.update(found.includers)
        users.update(found.users)
    return sorted(found._noting(*names) for found, names in notes.items())


def _fix(position: Position, correction: Correction) -> Fix | None:
    """None unless the slip is written out there just once, and its correction fits inside any quotes."""
    if position.span is None or not correction.written or not _NEEDS_NO_QUOTING.fullmatch(correction.meant):
        return None
    file, start, end = position.span
    found = list(re.finditer(rf"(?<!\w){re.escape(correction.written)}(?!\w)", file.text[start:end]))
    if len(found) != 1:
        return None
    first, last = (file.locate(start + offset) for offset in found[0].span())
    return Fix(first.line, first.column, last.line, last.column, correction.meant)
