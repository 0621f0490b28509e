"""Keeps `pattern` bounded.

Most patterns run in linear time. Those with look-around or back-references need a backtracking engine, which
can take minutes on one long string, so all their matches on one value share a budget.
"""

import json
import re
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product
from typing import TypeVar

import jsonschema_rs

from surestep.values import Json

MAX_BACKTRACKED_LENGTH = 20_000
MAX_BACKTRACKS = 100_000

_TOKEN = re.compile(r"\\[pPu]\{\w[\w=]*\}|\\.|\[\^?(?:\\.|[^]\\])*\]|\{(?:\d+,?|,)\d*\}|.", re.DOTALL)
_IN_A_CLASS = re.compile(r"(\\[wWdDsS])-|-(?=\\[wWdDsS])|\\.")
_STRICT = {"{": r"\{", "}": r"\}", "[^]": r"[\s\S]", "[]": r"[^\s\S]", r"\Z": "$"}
_NEEDLESS_ESCAPE = re.compile(r"\\([<>]|[^\0-\x7f])|\\.")
_HIGH, _LOW = r"\\u[dD][89abAB][0-9a-fA-F]{2}", r"\\u[dD][c-fC-F][0-9a-fA-F]{2}"
_HALF = f"(?:{_HIGH}|{_LOW})"
_PAIR = re.compile(rf"({_HIGH}{_LOW})|\[({_HIGH})-({_HIGH})\]\[\\u[dD][cC]00-\\u[dD][fF]{{3}}\]|\\.")
_HALVES = re.compile(rf"(?P<from>{_HALF}-(?!{_HALF}|]))|(?P<to>-{_HALF})|(?P<only>{_HALF}(?:-{_HALF})?)|\\.")
_WITHOUT_HALVES = {"from": r"\uE000-", "to": r"-\uD7FF", "only": ""}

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


def strict(pattern: str) -> str:
    """Rewrites what JavaScript takes and the validator refuses, as in `[\\w-.]` or `^{`."""
    # The validator would take `\<` and `\>` for the ends of a word.
    pattern = _NEEDLESS_ESCAPE.sub(lambda it: it[1] or it[0], pattern)
    try:
        _compile(pattern)
    except ValueError:
        return _TOKEN.sub(lambda token: _strict_token(token[0]), _PAIR.sub(_joined, pattern))
    return pattern


def _joined(pair: re.Match[str]) -> str:
    """The characters that patterns for JavaScript and Java write as two halves, in UTF-16."""
    if pair[2]:
        return json.loads(rf'"[{pair[2]}\uDC00-{pair[3]}\uDFFF]"')  # type: ignore[no-any-return]
    return json.loads(f'"{pair[1]}"') if pair[1] else pair[0]


def _strict_token(token: str) -> str:
    if token.startswith("[") and token not in _STRICT:
        # No text has half a character.
        token = _HALVES.sub(lambda it: _WITHOUT_HALVES.get(it.lastgroup or "", it[0]), token)
        token = _IN_A_CLASS.sub(lambda it: f"{it[1] or ''}\\-" if it[1] or it[0] == "-" else it[0], token)
    return _STRICT.get(token, token)


def matches(pattern: str, text: str) -> bool:
    """Where the pattern backtracks, this spends from the budget of the value in hand, if there is one."""
    validator, backtracking = _compile(pattern)
    if not backtracking:
        return validator.is_valid(text)
    budget, key = _budget.get(None) or _Budget(), (pattern, text)
    if key not in budget.verdicts and budget.spent_by is None:
        budget.steps -= len(text) ** 2
        kinds = [error.kind for error in validator.iter_errors(text)] if budget.steps >= 0 else []
        gave_up = any(isinstance(k, jsonschema_rs.ValidationErrorKind.BacktrackLimitExceeded) for k in kinds)
        if gave_up or budget.steps < 0:
            budget.spent_by = pattern
        budget.verdicts[key] = not kinds
    return budget.verdicts.get(key, False)


class BudgetedPattern:
    """Stands in for the validator's `pattern` keyword, within `within_budget`."""

    def __init__(self, parent_schema: dict[str, Json], value: Json, schema_path: list[str | int]) -> None:
        self.pattern = value

    def validate(self, instance: Json) -> None:
        if isinstance(instance, str) and not matches(self.pattern, instance):
            raise ValueError(f"must match the pattern {self.pattern}")


def keys_within_budget(patterns: Sequence[str], value: Json) -> bool:
    """The validator matches `patternProperties` by itself, so their cost is charged to the budget first."""
    if isinstance(value, dict):
        for pattern, key in product(patterns, value):
            matches(pattern, key)
        value = list(value.values())
    inner = value if isinstance(value, list) else ()
    return _budget.get().spent_by is None and all(keys_within_budget(patterns, each) for each in inner)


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
