"""Keeps `pattern` bounded.

Most patterns run in linear time. Those with look-around or back-references need a backtracking engine, which
can take minutes on one long string, so all their matches on one value share a budget.
"""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TypeVar

import jsonschema_rs

from surestep.values import Json

MAX_BACKTRACKED_LENGTH = 20_000
MAX_BACKTRACKS = 100_000

_Result = TypeVar("_Result")


class PatternTooCostlyError(Exception):
    """The value was not judged, because a pattern ran out of budget."""


@dataclass
class _Budget:
    steps: int = MAX_BACKTRACKED_LENGTH**2
    spent_by: str | None = None
    verdicts: dict[tuple[str, str], bool] = field(default_factory=dict)


_budget: ContextVar[_Budget] = ContextVar("pattern budget")


@lru_cache(maxsize=1024)
def _compile(pattern: str) -> tuple[jsonschema_rs.Validator, bool]:
    schema = {"pattern": pattern}
    try:
        return jsonschema_rs.validator_for(schema, pattern_options=jsonschema_rs.RegexOptions()), False
    except jsonschema_rs.ValidationError:
        options = jsonschema_rs.FancyRegexOptions(backtrack_limit=MAX_BACKTRACKS)
        return jsonschema_rs.validator_for(schema, pattern_options=options), True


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
        if isinstance(instance, str) and not self._matches(instance):
            raise ValueError(f"must match the pattern {self.pattern}")

    def _matches(self, text: str) -> bool:
        if not self.backtracks:
            return self.validator.is_valid(text)
        budget, key = _budget.get(), (self.pattern, text)
        if key not in budget.verdicts and budget.spent_by is None:
            budget.steps -= len(text) ** 2
            kinds = [error.kind for error in self.validator.iter_errors(text)] if budget.steps >= 0 else []
            gave_up = any(
                isinstance(k, jsonschema_rs.ValidationErrorKind.BacktrackLimitExceeded) for k in kinds
            )
            if gave_up or budget.steps < 0:
                budget.spent_by = self.pattern
            budget.verdicts[key] = not kinds
        return budget.verdicts.get(key, False)


def within_budget(judge: Callable[[Json], _Result], value: Json) -> _Result:
    """Raises rather than counting a spent budget as a mismatch, which `not` would turn into a pass."""
    budget = _budget.get(None) or _Budget()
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
