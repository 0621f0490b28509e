"""The ways in which a field can be compared with its label."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

from surestep.evaluation.judges import Judge, load_judge
from surestep.evaluation.matching import as_set, caseless, match_key
from surestep.evaluation.origins import Origin, refuse
from surestep.position import Position
from surestep.rows.fields import Field
from surestep.spelling import did_you_mean
from surestep.values import Json, shorten

_WAYS = "`exact`, `text`, `set`, `within:N` or `judge:WORKFLOW`"
_MARGIN = re.compile(
    r"(?P<number>(?:\d{1,30}(?:\.\d{0,30})?|\.\d{1,30})(?:[eE][-+]?\d\d?)?) ?(?P<percent>%?)"
)


@dataclass(frozen=True, slots=True)
class Matcher:
    how: str
    matches: Callable[[Json, Json], bool]
    """Takes the label, and then the result's value."""
    wants: frozenset[str] = frozenset()
    """The types of field that it makes sense for. Empty for all."""


Scorer = Matcher | Judge
Scorers = Mapping[Field, Scorer]

EXACT = Matcher("exact", lambda expected, actual: match_key(expected) == match_key(actual))
TEXT = Matcher(
    "text",
    lambda expected, actual: match_key(caseless(expected)) == match_key(caseless(actual)),
    frozenset({"string", "array", "object"}),
)
SET = Matcher(
    "set", lambda expected, actual: as_set(expected).keys() == as_set(actual).keys(), frozenset({"array"})
)


def read_scorer(how: str, field: Field, origin: Origin, profile: str | None) -> Scorer:
    kind, colon, argument = (part.strip() for part in how.partition(":"))
    named = {matcher.how: matcher for matcher in (EXACT, TEXT, SET)}
    if kind == "judge" and argument:
        folder = os.path.dirname(origin.file) if isinstance(origin, Position) else ""
        return load_judge(os.path.normpath(os.path.join(folder, argument)), field, profile, origin)
    if kind == "within":
        matcher = _within(argument, origin)
    elif kind in named and not colon:
        matcher = named[kind]
    else:
        hint = "" if kind in (*named, "judge") else did_you_mean(kind[:100], [*named, "within", "judge"])
        refuse(origin, f"A scorer is {_WAYS}, not `{shorten(how)}`.{hint}")
    if matcher.wants and not matcher.wants & field.types:
        kinds = " or ".join(sorted(field.types - {"integer"} if "number" in field.types else field.types))
        wanted = {"text": "text", "set": "lists", "within": "numbers"}[kind]
        refuse(origin, f"`{kind}` compares {wanted}, but `{field.name or 'result'}` has the type {kinds}.")
    return matcher


def _within(argument: str, origin: Origin) -> Matcher:
    found = _MARGIN.fullmatch(argument)
    if not found:
        refuse(origin, "`within` takes a margin of 0 or more, as in `within:0.5` or `within:2%`.")
    margin, is_relative = Fraction(found["number"]), bool(found["percent"])
    return Matcher(
        f"within:{float(margin):.12g}{found['percent']}",
        partial(_is_near, margin / 100 if is_relative else margin, is_relative),
        frozenset({"number", "integer", "array", "object"}),
    )


def _is_near(margin: Fraction, is_relative: bool, expected: Json, actual: Json) -> bool:
    near = partial(_is_near, margin, is_relative)
    if isinstance(expected, list) and isinstance(actual, list):
        return len(expected) == len(actual) and all(map(near, expected, actual))
    if isinstance(expected, dict) and isinstance(actual, dict) and expected.keys() == actual.keys():
        return all(near(member, actual[key]) for key, member in expected.items())
    if not {type(expected), type(actual)} <= {int, float}:
        return EXACT.matches(expected, actual)
    # By their digits: as floats, 1.1 and 1.0 are more than 0.1 apart.
    label, value = Fraction(str(expected)), Fraction(str(actual))
    return abs(value - label) <= (margin * abs(label) if is_relative else margin)
