"""Text that a person typed, or a spreadsheet saved, read by the type that a schema wants there."""

import json
from collections.abc import Iterator, Sequence

from surestep.spec.schema import Schema
from surestep.structured.reader import read_value
from surestep.values import Json, to_json


def fields_of(schema: Schema | None, path: Sequence[str] = ()) -> dict[str, Json]:
    """The schemas of the named properties of the object at `path`."""
    nodes = _nodes_at(schema, path) if schema else []
    return {key: member for node in nodes for key, member in node.get("properties", {}).items()}


def read_cell(text: str, schema: Schema | None, path: Sequence[str] = ()) -> Json:
    """Text stays text where text is wanted. What cannot be read stays text too, for the gate to refuse."""
    nodes = _nodes_at(schema, path) if schema else []
    if schema and any("type" in node or "enum" in node or "const" in node for node in nodes):
        mended = _mended(text, schema, path)
        if mended != text or any(map(_wants_text, nodes)):
            return mended
    try:
        return to_json(json.loads(text))
    except (ValueError, RecursionError):
        return text


def _mended(text: str, schema: Schema, path: Sequence[str]) -> Json:
    """`42`, `TRUE` and `High` are read as they are in a model's reply."""
    value: Json = text
    for key in reversed(path):
        value = {key: value}
    reading = read_value(value, schema)
    value = reading.value
    for key in path:
        value = value.get(key, text) if isinstance(value, dict) else text
    return text if reading.problems else value


def _wants_text(node: Json) -> bool:
    types = node.get("type", [])
    options = node.get("enum", [node.get("const")])
    return "string" in types or any(isinstance(option, str) for option in options)


def _nodes_at(schema: Schema, path: Sequence[str]) -> list[Json]:
    nodes = list(_expanded(schema, schema.document, set()))
    for key in path:
        members = [node.get("properties", {}).get(key, node.get("additionalProperties")) for node in nodes]
        nodes = [node for member in members for node in _expanded(schema, member, set())]
    return nodes


def _expanded(schema: Schema, node: Json, seen: set[int]) -> Iterator[Json]:
    if not isinstance(node, dict) or id(node) in seen:
        return
    seen.add(id(node))
    yield node
    referred = [schema.resolve(node["$ref"])] if "$ref" in node else []
    for other in (*referred, *node.get("allOf", ()), *node.get("anyOf", ()), *node.get("oneOf", ())):
        yield from _expanded(schema, other, seen)
