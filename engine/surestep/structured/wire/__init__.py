"""The schema that goes to a provider.

A wire schema may allow more than the original, since the gate has the last word. It allows less in one way
only: keys that the original neither lists nor asks for. Results are cached and shared, so don't change them.
"""

from functools import lru_cache

from surestep.spec.schema import Schema
from surestep.spec.schema.shapes import root_slot
from surestep.structured.wire.dialects import (
    ANY_TOOL,
    DIALECTS,
    GEMINI_TOOL,
    Dialect,
    UnsupportedSchemaError,
    dialect_of,
)
from surestep.structured.wire.translate import translate
from surestep.values import Json

__all__ = [
    "UnsupportedSchemaError",
    "dialect_of",
    "has_object_root",
    "keeps_meaning_as_tool",
    "to_wire",
    "tool_parameters",
]


def has_object_root(schema: Schema) -> bool:
    """Whether it says `type: object`, itself or by `$ref`. Any other value is asked for inside an object.

    Stored replies were written to this rule, so it can't be widened to all that allows only objects.
    """
    head: dict[str, Json] = next(
        (node for node in root_slot(schema).common.nodes if "type" in node or "$ref" not in node), {}
    )
    return head.get("type") == "object"


def to_wire(schema: Schema, dialect: str) -> Json:
    """What a provider is to enforce. Raises `UnsupportedSchemaError` where its meaning would change."""
    if dialect == "full":
        return schema.document
    if dialect not in DIALECTS:
        raise UnsupportedSchemaError(f"there is no schema dialect `{dialect}`")
    said = _translated(schema, DIALECTS[dialect])
    if isinstance(said, str):
        raise UnsupportedSchemaError(said)
    return said


def tool_parameters(schema: Schema, dialect: str | None) -> Json:
    """A tool's parameters, which no provider is asked to enforce."""
    said = schema.document if dialect == "full" else _translated(schema, ANY_TOOL)
    if isinstance(said, dict):
        return said
    return {"type": "object", **schema.document} if isinstance(schema.document, dict) else {"type": "object"}


def keeps_meaning_as_tool(schema: Schema, dialect: str | None) -> bool:
    return dialect != "gemini" or not isinstance(_translated(schema, GEMINI_TOOL), str)


@lru_cache(maxsize=1024)
def _translated(schema: Schema, dialect: Dialect) -> dict[str, Json] | str:
    """The document, or the reason why there is none."""
    try:
        return translate(schema, dialect)
    except UnsupportedSchemaError as reason:
        return str(reason)
