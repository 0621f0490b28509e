"""Which of several contenders is ahead on the same rows, and which are behind by more than chance."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean

from surestep.evaluation.baseline import LEVEL, mcnemar
from surestep.evaluation.examples import Example
from surestep.evaluation.matching import as_set
from surestep.evaluation.scorers import SET
from surestep.evaluation.scoring import Mark, whole_verdict
from surestep.tuning.budget import Call
from surestep.tuning.contenders import Contender

_MUCH_CHEAPER = 0.75


def ranked(contenders: Sequence[Contender], rows: Sequence[Example]) -> list[Contender]:
    """By rows right, then by the right parts of the others, then by fewest failures, then the cheapest.

    Of those that are equal in all that, the earlier stays ahead.
    """
    judged = _judged(contenders, rows)
    expenses = _expenses(contenders, rows)

    def standing(one: Contender) -> tuple[float, ...]:
        grades = [_grade(one, row) for row in judged]
        return (
            -sum(is_right for is_right, _ in grades),
            -round(sum(part for _, part in grades), 9),
            _failures(one, rows),
            *expenses[one],
        )

    return sorted(contenders, key=standing)


def best_buy(contenders: Sequence[Contender], rows: Sequence[Example]) -> Contender:
    """The leader, unless one that is much cheaper is within a standard error of it."""
    leader, *others = ranked(contenders, rows)
    expenses = _expenses(contenders, rows)
    for one in sorted(others, key=expenses.__getitem__):
        won, lost = _duel(one, leader, rows)
        is_cheaper = expenses[one][0] < _MUCH_CHEAPER * expenses[leader][0]
        if (
            is_cheaper
            and lost - won <= math.sqrt(won + lost)
            and _failures(one, rows) <= _failures(leader, rows)
        ):
            return one
    return leader


def is_behind(one: Contender, leader: Contender, rows: Sequence[Example]) -> bool:
    """By the exact sign test, on the rows in which the two differ."""
    won, lost = _duel(one, leader, rows)
    return lost > won and mcnemar(won, lost) < LEVEL


def cost_of(calls: Iterable[Call]) -> float | None:
    costs = [call.cost for call in calls]
    return None if None in costs else round(sum(filter(None, costs)), 12)


def _duel(one: Contender, other: Contender, rows: Sequence[Example]) -> tuple[int, int]:
    """In how many rows the first does better, and in how many worse."""
    pairs = [(_grade(one, row), _grade(other, row)) for row in _judged((one, other), rows)]
    return sum(own > theirs for own, theirs in pairs), sum(own < theirs for own, theirs in pairs)


def _expenses(contenders: Sequence[Contender], rows: Sequence[Example]) -> dict[Contender, tuple[float, int]]:
    """Dollars and tokens. Unless all prices are known, and one is above 0, tokens stand for both."""
    calls = {
        one: [call for row in rows for call in one.attempts[row.row].calls.values()] for one in contenders
    }
    costs = {one: cost_of(some) for one, some in calls.items()}
    tokens = {one: sum(call.tokens for call in some) for one, some in calls.items()}
    is_priced = None not in costs.values() and any(costs.values())
    return {one: ((costs[one] or 0) if is_priced else tokens[one], tokens[one]) for one in contenders}


def _failures(contender: Contender, rows: Sequence[Example]) -> int:
    return sum(contender.attempts[row.row].scored.validity == "failed" for row in rows)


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
