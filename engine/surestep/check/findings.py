"""Merges findings, so that one fault gives one, however often its place is checked."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

from surestep.check.disputed_fixes import with_agreed_fixes
from surestep.check.infer.log import Log
from surestep.diagnostics import Diagnostic
from surestep.spec.ignore import without_ignored
from surestep.wording import joined

_ECHOES = ("never-set", "unsent-argument")
"""Warnings that only repeat an error on their line."""


def distinct(logs: Sequence[Log], texts: Mapping[str, str]) -> list[Diagnostic]:
    findings = [finding for log in logs for finding in log.findings]
    if not findings:
        return []
    excused = {(source.locate(node), "impossible-value") for log in logs for source, node in log.possible}
    excused |= {(position, "dead-route") for log in logs for position in log.below_a_loop}
    faulty = {(found.file, found.line) for found, _ in findings if found.severity == "error"}
    findings = [
        each for each in findings if each[0].code not in _ECHOES or (each[0].file, each[0].line) not in faulty
    ]
    heard = set(without_ignored((found for found, _ in findings), texts))
    groups: list[list[Diagnostic]] = []
    by_mark: dict[Hashable, list[Diagnostic]] = {}
    for found, cause in findings:
        spot = found.position, found.code
        # A comment vouches for one read of a value, and must not hide the others.
        if spot in excused or (found.code == "maybe-missing" and found not in heard):
            continue
        group = by_mark.get(spot) or by_mark.get(cause)
        if group is None:
            groups.append(group := [])
        group.append(found)
        by_mark.update((mark, group) for mark in (spot, cause) if mark is not None)
    including = [log for log in logs if log.inclusions]
    each_once = [_with_includers(_as_one(*group), group, including) for group in groups]
    return sorted(with_agreed_fixes(each_once, logs))


def _with_includers(found: Diagnostic, group: Sequence[Diagnostic], logs: Sequence[Log]) -> Diagnostic:
    here = {each for each in group if each.file == found.file}
    chains = (chain for log in logs for each in here for chain in log.inclusions.get(each, ()))
    return found.included_at(chains)


def _as_one(first: Diagnostic, *others: Diagnostic) -> Diagnostic:
    lines = sorted({(each.file, each.line) for each in others} - {(first.file, first.line)})
    if first.code != "maybe-missing" or not lines:
        return first
    places = [f"line {line}" if file == first.file else f"{file}:{line}" for file, line in lines]
    return replace(first, message=f"{first.message} The same goes for {joined(places, 'and')}.")
