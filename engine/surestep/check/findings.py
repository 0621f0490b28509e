"""Collects findings, so that one fault gives one, however often its place is checked."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from surestep.check.types.display import listed
from surestep.diagnostics import Code, Diagnostic
from surestep.position import Position
from surestep.spec.ignore import without_ignored


@dataclass(slots=True)
class Log:
    """The findings of one pass over one step."""

    is_settled: bool = True
    """False in a loop whose types still grow: a field or a value that is missing now may yet turn up."""
    has_postponed: bool = False
    """Whether something was passed over for that reason."""
    findings: list[tuple[Diagnostic, Hashable]] = field(default_factory=list)
    possible: set[Position] = field(default_factory=set)
    """Comparisons in templates that can match here. Steps share templates, and one use is enough."""
    below_a_loop: set[Position] = field(default_factory=set)
    """Routes under one that lacks its `max`. If they are dead, that is the same fault."""
    reads: list[tuple[Position, str, str, bool]] = field(default_factory=list)
    """Each read of a key of `state` or `steps`: its place, the owner, the key, and whether it is dead."""
    found_set: set[Position] = field(default_factory=set)
    """Those of them that can find something here, which excuses them in all steps that share them."""

    def report(self, position: Position, code: Code, message: str, cause: Hashable = None) -> None:
        """Of all the findings with one `cause`, only the first is kept."""
        self.findings.append((Diagnostic.at(position, code, message), cause))


def distinct(logs: Sequence[Log], texts: Mapping[str, str]) -> list[Diagnostic]:
    excused = {(position, "impossible-value") for log in logs for position in log.possible}
    excused |= {(position, "dead-route") for log in logs for position in log.below_a_loop}
    findings = [finding for log in logs for finding in log.findings]
    excused |= {(position, "never-set") for log in logs for position in log.found_set}
    # A read that is not guarded has an error of its own.
    faulty = {(found.file, found.line) for found, _ in findings if found.severity == "error"}
    findings = [
        each for each in findings if each[0].code != "never-set" or (each[0].file, each[0].line) not in faulty
    ]
    heard = set(without_ignored((found for found, _ in findings), texts))
    groups: list[list[Diagnostic]] = []
    by_mark: dict[Hashable, list[Diagnostic]] = {}
    for found, cause in findings:
        spot = Position(found.file, found.line, found.column), found.code
        # A comment vouches for one read of a value, and must not hide the others.
        if spot in excused or (found.code == "maybe-missing" and found not in heard):
            continue
        group = by_mark.get(spot) or by_mark.get(cause)
        if group is None:
            groups.append(group := [])
        group.append(found)
        by_mark.update((mark, group) for mark in (spot, cause) if mark is not None)
    return sorted(_as_one(*group) for group in groups)


def _as_one(first: Diagnostic, *others: Diagnostic) -> Diagnostic:
    lines = sorted({(each.file, each.line) for each in others} - {(first.file, first.line)})
    if first.code != "maybe-missing" or not lines:
        return first
    places = [f"line {line}" if file == first.file else f"{file}:{line}" for file, line in lines]
    return replace(first, message=f"{first.message} The same goes for {listed(places, 'and')}.")
