"""The sets of values that compete, each checked as a workflow before anything is paid for."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

from surestep.api.variants import with_settings_of
from surestep.documents.parsing import parse_document
from surestep.errors import UsageError
from surestep.evaluation.scoring import Scored
from surestep.spec.compiled import Program
from surestep.tuning.budget import Calls
from surestep.values import Json, dump_json, identity, shorten

MOST_CONTENDERS = 256

_ITEM = re.compile(
    r"""\s*(?:(?P<quoted>"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')\s*|(?P<plain>[^,]*))(?:,|\Z)""", re.S
)
_QUOTING = """Put a value that has a comma, or is empty, in quotes: --try 'tone="short, plain",formal'."""


@dataclass(frozen=True, slots=True)
class Attempt:
    """One contender on one row."""

    scored: Scored
    calls: Calls
    judge_calls: Calls


@dataclass(eq=False, slots=True)
class Contender:
    values: dict[str, Json]
    """Of the vars that are searched."""
    program: Program
    is_rewritten: bool = False
    attempts: dict[int, Attempt] = field(default_factory=dict)
    """By the row's number."""


def values_of(program: Program) -> Mapping[str, Json]:
    """Of its vars, with its profile and overrides."""
    return program.flow.constants.get("vars", {})


def read_values(name: str, text: str, default: Json) -> list[Json]:
    """What follows `--try NAME=`. As for `--var`, it is YAML unless the var is text."""
    if isinstance(default, str):
        listed = _yaml(text) if text.lstrip().startswith('["') else None
        return listed if isinstance(listed, list) and listed else list(_texts(name, text))
    values = _yaml(f"[{text}\n]")
    if not isinstance(values, list) or not values:
        raise UsageError(f"--try {name} takes values with commas between them, not {shorten(text)!r}.")
    return values


def _texts(name: str, text: str) -> Iterator[str]:
    for item in _ITEM.finditer(text):
        value = (
            _yaml(item["quoted"].replace("\n", "\n\n")) if item["quoted"] else item["plain"].strip() or None
        )
        if not isinstance(value, str):
            raise UsageError(f"--try {name} has a value that is empty or can't be read. {_QUOTING}")
        yield value
        if not item[0].endswith(","):
            return


def _yaml(text: str) -> Json:
    document = parse_document(text, "--try")
    return document.root.value if document.root and not document.diagnostics else None


def contender_with(today: Program, values: Mapping[str, Json], is_rewritten: bool = False) -> Contender:
    changed = {
        name: value for name, value in values.items() if identity(value) != identity(values_of(today)[name])
    }
    for name, value in changed.items():
        if "{{" in dump_json(value):
            raise UsageError(
                f"A var is no template, so the `{{{{ }}}}` in this value of `{name}` is never filled in."
            )
    program = with_settings_of(today, today, None, changed) if changed else today
    return Contender(dict(values), program, is_rewritten)


def contenders_for(today: Program, tried: Mapping[str, Sequence[Json]]) -> list[Contender]:
    """Today's values, and then every combination. A var with nothing to try keeps its value."""
    now = {name: values_of(today)[name] for name in tried}
    choices = [list({identity(one): one for one in tried[name] or [now[name]]}.values()) for name in tried]
    if (count := math.prod(map(len, choices))) > MOST_CONTENDERS:
        raise UsageError(
            f"Those values make {count:,} combinations, and the most is {MOST_CONTENDERS}. "
            "Tune some vars first, and then the others with --profile."
        )
    combinations = [dict(zip(tried, values, strict=True)) for values in product(*choices)]
    return [
        contender_with(today, one) for one in {identity(one): one for one in (now, *combinations)}.values()
    ]
