"""What a step reads of a shot's row."""

from functools import lru_cache

from surestep.expr import Expression, Template
from surestep.expr.names import keys_read, part_read
from surestep.spec.compiled import PromptStep
from surestep.values import Json, texts_in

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
    keys = keys_read(*(source.ast for source in row_sources(step)))
    columns = {name: read for name, read in keys.items() if name not in NOT_COLUMNS}
    return {**columns, ANSWER: None} if step.answer else columns


def columns_read(step: PromptStep, scope: Json) -> dict[str, Json]:
    """No other column is journaled."""
    return part_read(scope, keys_by_name(step))


def words_of(value: Json) -> str:
    """What `by` gave, as the text that nearness is measured on."""
    return value if isinstance(value, str) else "\n".join(texts_in(value))
