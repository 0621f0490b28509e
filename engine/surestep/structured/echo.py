"""Tells a copy of the schema from a value, even where the copy validates."""

from surestep.spec.schema import Schema
from surestep.spec.schema.shapes import root_slot
from surestep.values import Json

_SIGNS = frozenset({"type", "properties", "anyOf", "oneOf", "allOf", "enum", "$schema", "$defs", "$ref"})
_LABELS = frozenset({"$schema", "$id", "$defs", "$comment", "definitions", "title", "description"})


def declared_keys(schema: Schema) -> frozenset[str]:
    """The keys that the schema names for the top level of a value."""
    shapes = root_slot(schema).shapes
    return frozenset(key for shape in shapes for key in shape.keys)


def is_echo(value: Json, schema: Schema) -> bool:
    document = schema.document
    if not isinstance(value, dict) or not isinstance(document, dict):
        return False
    fields = document.get("properties")
    if value == fields:
        return any(isinstance(field, dict) and "type" in field for field in value.values())
    if _SIGNS.isdisjoint(value):
        return False
    if (copied := _unlabelled(value)) and copied == _unlabelled(document):
        return True
    inner = value.get("properties")
    declared = schema.derived(declared_keys)
    if not inner or not isinstance(inner, dict):
        return False
    if "properties" in declared:
        return bool(inner == fields)
    # The schema's frame around its own fields: cut short, reworded, or with values filled in.
    return inner.keys() <= declared and (value.get("type") == "object" or declared.isdisjoint(value))


def _unlabelled(node: dict[str, Json]) -> dict[str, Json]:
    return {key: held for key, held in node.items() if key not in _LABELS}
