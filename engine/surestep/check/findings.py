"""Collects findings, so that one fault gives one, however often its place is checked."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

from surestep.diagnostics import Code, Diagnostic
from surestep.position import Position


@dataclass(slots=True)
class Log:
    """The findings of one pass over one step."""

    is_settled: bool = True
    """False in a loop whose types still grow: a field or a value that is missing now may yet turn up."""
    hesitated: bool = False
    """Whether something was passed over for that reason."""
    findings: list[tuple[Diagnostic, Hashable]] = field(default_factory=list)
    possible: set[Position] = field(default_factory=set)
    """Comparisons in templates that can match here. Steps share templates, and one use is enough."""
    below_a_loop: set[Position] = field(default_factory=set)
    """Routes under one that lacks its `max`. If they are dead, that is the same fault."""

    def report(self, position: Position, code: Code, message: str, cause: Hashable = None) -> None:
        """Of all the findings with one `cause`, only the first is kept."""
        self.findings.append((Diagnostic.at(position, code, message), cause))


def distinct(logs: Iterable[Log]) -> list[Diagnostic]:
    logs = list(logs)
    excused = {(position, "impossible-value") for log in logs for position in log.possible}
    excused |= {(position, "dead-route") for log in logs for position in log.below_a_loop}
    seen: set[Hashable] = set()
    kept = []
    for found, cause in (finding for log in logs for finding in log.findings):
        position = Position(found.file, found.line, found.column)
        if (position, found.code) in excused:
            continue
        marks = {(position, found.code), cause} - {None}
        if seen.isdisjoint(marks):
            kept.append(found)
        seen |= marks
    return sorted(kept)
