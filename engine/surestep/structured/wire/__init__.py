"""The schema that goes to a provider.

A wire schema may allow more than the original, since the gate has the last word. It allows less in one way
only: keys that the original neither lists nor asks for. Results are cached and shared, so don't change them.
"""

from functools import lru_cache

from surestep.spec.schema import Schema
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

__all__ = ["UnsupportedSchemaError", "dialect_of", "keeps_meaning_as_tool", "to_wire", "tool_parameters"]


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
