"""Which of several contenders is ahead on the same rows, and which are behind by more than chance."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from surestep.evaluation.baseline import LEVEL, mcnemar
from surestep.evaluation.examples import Example
from surestep.evaluation.matching import as_set
from surestep.evaluation.scorers import SET
from surestep.evaluation.scoring import Mark, whole_verdict
from surestep.tuning.budget import Call
from surestep.tuning.contenders import Contender


def ranked(contenders: Sequence[Contender], rows: Sequence[Example]) -> list[Contender]:
    """By rows right, then by the right parts of the others, then by fewest failures, then the cheapest.

    Of those that are equal in all that, the earlier stays ahead.
    """
    judged = _judged(contenders, rows)
    attempts = {one: [one.attempts[row.row] for row in rows] for one in contenders}
    calls = {one: [call for each in attempts[one] for call in each.calls.values()] for one in contenders}
    is_priced = all(cost_of(some) is not None for some in calls.values())

    def standing(one: Contender) -> tuple[float, ...]:
        grades = [_grade(one, row) for row in judged]
        return (
            -sum(is_right for is_right, _ in grades),
            -round(sum(part for _, part in grades), 9),
            sum(each.scored.validity == "failed" for each in attempts[one]),
            (cost_of(calls[one]) or 0) if is_priced else 0,
            sum(call.tokens for call in calls[one]),
        )

    return sorted(contenders, key=standing)


def is_behind(one: Contender, leader: Contender, rows: Sequence[Example]) -> bool:
    """By the exact sign test, on the rows in which the two differ."""
    pairs = [(_grade(one, row), _grade(leader, row)) for row in _judged((one, leader), rows)]
    won, lost = sum(own > other for own, other in pairs), sum(own < other for own, other in pairs)
    return lost > won and mcnemar(won, lost) < LEVEL


def cost_of(calls: Iterable[Call]) -> float | None:
    costs = [call.cost for call in calls]
    return None if None in costs else round(sum(filter(None, costs)), 12)


def _judged(contenders: Sequence[Contender], rows: Sequence[Example]) -> list[Example]:
    return [
        row
        for row in rows
        if all(whole_verdict(one.attempts[row.row].scored.marks) is not None for one in contenders)
    ]


def _grade(contender: Contender, row: Example) -> tuple[bool, float]:
    marks = contender.attempts[row.row].scored.marks
    return bool(whole_verdict(marks)), fmean(map(_credit, marks))


def _credit(mark: Mark) -> float:
    """A set that is partly right gets its F1."""
    if mark.verdict.is_right or mark.label.scorer is not SET:
        return bool(mark.verdict.is_right)
    wanted, given = as_set(mark.label.value).keys(), as_set(mark.actual).keys()
    return 2 * len(wanted & given) / (len(wanted) + len(given) or 1)
