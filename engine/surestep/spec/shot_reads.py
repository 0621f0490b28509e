"""What a step reads of a shot's row."""

from collections.abc import Iterator
from functools import lru_cache

from surestep.expr import Expression, Template
from surestep.expr.names import paths_read
from surestep.spec.compiled import PromptStep
from surestep.values import Json, dump_json

NOT_COLUMNS = frozenset({"vars", "data", "run", "index"})
"""Names that a shot takes from the visit that shows it."""
ANSWER = "answer"
"""The column with what is said to people, for a step with `answer: true`."""


def shown_sources(step: PromptStep) -> list[Template]:
    """Those that make a shot's user turn."""
    attached = (template for value in step.attach if not value.is_constant for template in value.templates())
    return [step.prompt, *filter(None, [step.message]), *attached]


def row_sources(step: PromptStep) -> list[Template | Expression]:
    by = step.shots and step.shots.by
    return [*shown_sources(step), *([by] if by else [])]


@lru_cache(maxsize=256)
def keys_by_name(step: PromptStep) -> dict[str, list[str] | None]:
    """None for a name that is read whole."""
    keys: dict[str, list[str] | None] = {ANSWER: None} if step.answer else {}
    for name, *rest in (path for one in row_sources(step) if one.ast for path in paths_read(one.ast)):
        if name not in NOT_COLUMNS:
            known = keys.get(name, [])
            keys[name] = [*known, rest[0]] if rest and known is not None else None
    return keys


def columns_read(step: PromptStep, scope: Json) -> dict[str, Json]:
    """No other column is journaled."""
    return {
        name: {key: value[key] for key in keys if key in value} if keys and isinstance(value, dict) else value
        for name, keys in keys_by_name(step).items()
        if (value := scope.get(name, ...)) is not ...
    }


def texts_in(value: Json) -> Iterator[str]:
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from texts_in(member)
    elif value is not None:
        yield value if isinstance(value, str) else dump_json(value)


def words_of(value: Json) -> str:
    """What `by` gave, as the text that nearness is measured on."""
    return value if isinstance(value, str) else "\n".join(texts_in(value))
