"""Keeps `pattern` bounded.

Most patterns run in linear time. Those with look-around or back-references need a backtracking engine, which
can take minutes on one long string, so all their matches on one value share a budget.
"""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

import jsonschema_rs

from surestep.values import Json

MAX_BACKTRACKED_LENGTH = 20_000

_Result = TypeVar("_Result")


class PatternTooCostlyError(Exception):
    """The value was not judged, because a pattern ran out of budget."""


@dataclass
class _Budget:
    steps: int = MAX_BACKTRACKED_LENGTH**2
    spent_by: str | None = None


_budget: ContextVar[_Budget] = ContextVar("pattern budget")


@lru_cache(maxsize=1024)
def _compile(pattern: str) -> tuple[jsonschema_rs.Validator, bool]:
    schema = {"pattern": pattern}
    try:
        return jsonschema_rs.validator_for(schema, pattern_options=jsonschema_rs.RegexOptions()), False
    except jsonschema_rs.ValidationError:
        return jsonschema_rs.validator_for(schema), True


def backtracks(pattern: str) -> bool:
    """Whether a pattern needs the backtracking engine. Raises ValueError if it is no regular expression."""
    return _compile(pattern)[1]


def matches(pattern: str, text: str) -> bool:
    """For the patterns of `patternProperties`, which never backtrack."""
    return _compile(pattern)[0].is_valid(text)


class BudgetedPattern:
    """Stands in for the validator's `pattern` keyword, within `within_budget`."""

    def __init__(self, parent_schema: dict[str, Json], value: Json, schema_path: list[str | int]) -> None:
        self.pattern = value
        self.validator, self.backtracks = _compile(value)

    def validate(self, instance: Json) -> None:
        budget = _budget.get()
        if self.backtracks and isinstance(instance, str):
            budget.steps -= len(instance) ** 2
            if budget.steps < 0:
                budget.spent_by = budget.spent_by or self.pattern
        if budget.spent_by is not None:
            return
        for error in self.validator.iter_errors(instance):
            if isinstance(error.kind, jsonschema_rs.ValidationErrorKind.BacktrackLimitExceeded):
                budget.spent_by = self.pattern
            raise ValueError(f"must match the pattern {self.pattern}")


def within_budget(judge: Callable[[Json], _Result], value: Json) -> _Result:
    """Raises rather than counting a spent budget as a mismatch, which `not` would turn into a pass."""
    budget = _Budget()
    token = _budget.set(budget)
    try:
        result = judge(value)
    finally:
        _budget.reset(token)
    if budget.spent_by is not None:
        raise PatternTooCostlyError(
            f"has text that takes too long to check against the pattern {budget.spent_by}"
        )
    return result
