"""Where JSON Schema keeps schemas inside schemas."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

from surestep.values import Json

KeyPath: TypeAlias = tuple[str | int, ...]

DEFINITIONS = ("$defs", "definitions")

NOTES = frozenset({"title", "description", "default", "examples", "$comment", "deprecated", "readOnly"})

BOUNDS = {
    "integer": ("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "multipleOf"),
    "string": ("minLength", "maxLength"),
    "array": ("minItems", "maxItems"),
    "object": ("minProperties", "maxProperties"),
}
"""By the type that they limit. Those of `integer` limit every number."""

IN_PLACE = frozenset(
    {"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies"}
)
"""Keywords whose schemas judge the same value as their parent, and not a part of it."""

_BY_NAME = frozenset({"properties", "patternProperties", "dependentSchemas", "dependencies", *DEFINITIONS})
_DIRECT = (IN_PLACE - _BY_NAME) | {
    "additionalItems",
    "additionalProperties",
    "contains",
    "contentSchema",
    "items",
    "prefixItems",
    "propertyNames",
    "unevaluatedItems",
    "unevaluatedProperties",
}


def subschemas(node: Json) -> Iterator[tuple[KeyPath, Json]]:
    """The schemas directly inside a node, each with the one or two keys that lead to it."""
    if not isinstance(node, dict):
        return
    for keyword, held in node.items():
        if keyword in _BY_NAME and isinstance(held, dict):
            yield from (((keyword, name), child) for name, child in held.items() if is_schema(child))
        elif keyword in _DIRECT and isinstance(held, list):
            yield from (((keyword, index), child) for index, child in enumerate(held))
        elif keyword in _DIRECT:
            yield (keyword,), held


def map_subschemas(node: Json, change: Callable[[KeyPath, Json], Json]) -> Json:
    """A copy of a node in which each direct subschema is replaced."""
    if not isinstance(node, dict):
        return node
    copy = {key: held.copy() if isinstance(held, dict | list) else held for key, held in node.items()}
    for keys, child in subschemas(node):
        holder: Json = copy if len(keys) == 1 else copy[keys[0]]
        holder[keys[-1]] = change(keys, child)
    return copy


def map_refs(node: Json, change: Callable[[str], str]) -> Json:
    """A copy of a node in which every `$ref`, at any depth, is replaced."""
    copy = map_subschemas(node, lambda _, child: map_refs(child, change))
    if isinstance(copy, dict) and "$ref" in copy:
        copy["$ref"] = change(copy["$ref"])
    return copy


def walk(node: Json, leaving_out: str = "") -> Iterator[dict[str, Json]]:
    """A node and every schema within it but `true` and `false`. References are not followed."""
    if isinstance(node, dict):
        yield node
        for keys, child in subschemas(node):
            if keys[0] != leaving_out:
                yield from walk(child, leaving_out)


def is_schema(node: object) -> bool:
    return not isinstance(node, list | str | int | float | None) or isinstance(node, bool)
