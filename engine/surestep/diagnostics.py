"""Findings about a workflow's files."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, get_args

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
    "hidden-name",
    "step-limit",
    "no-effect",
    "provider-limit",
    "unsent-argument",
    "partial-shots",
]
Code = ErrorCode | WarningCode


_USERS_NAMED = 5
_NEEDS_NO_QUOTING = re.compile(r"[\w$][\w ./-]*")
_LABEL = re.compile(r"\d+|(?<![^\W\d_])[^\W\d_](?![^\W\d_])")
"""A number or a lone letter, by which names of one kind are told apart."""


class Correction(NamedTuple):
    """What was written, and the one thing that it can have meant."""

    written: str
    meant: str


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
        users = tuple(sorted(set(users)))
        message = self.message.removesuffix(_used_by(self.users)) + _used_by(users)
        return replace(self, message=message, users=users)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}: {self.severity}[{self.code}]: {self.message}"


def _used_by(users: tuple[str, ...]) -> str:
    more = f" and {len(users) - _USERS_NAMED} more" if len(users) > _USERS_NAMED else ""
    return f" Used by {', '.join(users[:_USERS_NAMED])}{more}." if users else ""


def merged(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Of several workflows, in order. A fault in a file that they share is there once, with all its users."""
    users: dict[Diagnostic, set[str]] = {}
    for found in diagnostics:
        users.setdefault(found.used_by(()), set()).update(found.users)
    return sorted(found.used_by(names) for found, names in users.items())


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


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests the nearest name, with its leading space; empty if none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return f" Did you mean `{by_folded[nearest[0]]}`?" if nearest else ""


def correction(name: str, known: Iterable[str]) -> Correction | None:
    """To the name that `did_you_mean` suggests, if it is a mere slip away and no other is nearly as near."""
    typed, known = _plain(name), list(dict.fromkeys(known))
    alike = difflib.get_close_matches(typed, [_plain(each) for each in known], n=20)
    if (
        not alike
        or not _is_slip(typed, alike[0])
        or any(_is_rival(typed, alike[0], each) for each in alike[1:])
    ):
        return None
    meant = next(each for each in known if _plain(each) == alike[0])
    return None if meant == name else Correction(name, meant)


def _is_rival(typed: str, nearest: str, other: str) -> bool:
    if typed == nearest:
        return other == nearest
    lead = _likeness(typed, nearest) - _likeness(typed, other)
    is_clear = _is_one_edit(typed, nearest) and not _is_one_edit(nearest, other)
    return _is_slip(typed, other) or _is_one_edit(typed, other) or lead < (0.05 if is_clear else 0.15)


def _likeness(typed: str, known: str) -> float:
    return difflib.SequenceMatcher(None, known, typed).ratio()


def _plain(name: str) -> str:
    return name.casefold().replace("-", "_")


def _is_slip(typed: str, meant: str) -> bool:
    """`step2` is no slip for `step3`, nor `unpaid` for `paid`, nor `min_price` for `max_price`."""
    if _LABEL.findall(typed) != _LABEL.findall(meant):
        return False
    if _is_one_edit(typed, meant):
        return True
    shorter, longer = sorted((typed, meant), key=len)
    has_its_letters = Counter(shorter) <= Counter(longer) and len(longer) - len(shorter) <= 2
    has_its_ends = typed[:1] == meant[:1] and typed[-1:] == meant[-1:]
    return _likeness(typed, meant) >= 0.8 and has_its_letters and has_its_ends


def _is_one_edit(one: str, other: str) -> bool:
    """At most one character is added, dropped or changed, or two neighbours are swapped."""
    while one and one[0] == other[:1]:
        one, other = one[1:], other[1:]
    while one and one[-1] == other[-1:]:
        one, other = one[:-1], other[:-1]
    return max(len(one), len(other)) <= 1 or (len(one) == 2 and one == other[::-1])
