"""A schema node as shapes: alternatives with no `$ref`, `allOf`, `anyOf` or `oneOf` at their top."""

from collections.abc import Iterator
from typing import TypeAlias

from surestep.spec.schema import Schema
from surestep.structured.wire.dialects import UnsupportedSchemaError
from surestep.values import Json

Shape: TypeAlias = dict[str, Json]

MAX_ALTERNATIVES = 2000
_COMBINATORS = ("$ref", "allOf", "anyOf", "oneOf")
_CONDITIONS = ("if", "then", "else")
_IMPLIED_BY = {
    "object": ("properties", "required", "additionalProperties", "patternProperties"),
    "array": ("items", "prefixItems"),
}
_TYPE_OF = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}


def shapes_of(node: Json, schema: Schema, unions: bool = True, within: tuple[str, ...] = ()) -> list[Shape]:
    """With `unions` false, `anyOf` and `oneOf` are left out, which only allows more."""
    if isinstance(node, bool):
        return [{}] if node else []
    own = {key: value for key, value in node.items() if key not in _COMBINATORS}
    if "const" in own:
        own["enum"] = [own.pop("const")]
    factors = [shapes_of(part, schema, unions, within) for part in node.get("allOf", ())]
    if "$ref" in node and node["$ref"] not in within:
        factors.append(shapes_of(schema.resolve(node["$ref"]), schema, unions, (*within, node["$ref"])))
    for key in ("anyOf", "oneOf"):
        if unions and key in node:
            factors.append([shape for part in node[key] for shape in shapes_of(part, schema, unions, within)])
    shapes = [own]
    for factor in factors:
        if len(shapes) * len(factor) > MAX_ALTERNATIVES:
            raise UnsupportedSchemaError(f"it has a union of more than {MAX_ALTERNATIVES:,} alternatives")
        shapes = [both for shape in shapes for other in factor if (both := _both(shape, other)) is not None]
    return shapes


def by_type(shape: Shape) -> Iterator[tuple[str | None, Shape]]:
    """The shape once for each type that it allows, or with None where it says nothing of its type."""
    types = _types(shape)
    if "enum" not in shape:
        implied = [name for name, keys in _IMPLIED_BY.items() if any(key in shape for key in keys)]
        if not types and not implied:
            yield None, shape
        yield from ((name, shape) for name in types or implied)
        return
    groups: dict[str, list[Json]] = {}
    for value in shape["enum"]:
        name = "integer" if isinstance(value, float) and value.is_integer() else _TYPE_OF[type(value)]
        if name == "integer" and "number" in types:
            name = "number"
        if not types or name in types:
            groups.setdefault(name, []).append(value)
    yield from ((name, shape | {"enum": values}) for name, values in groups.items())


def conditional_keys(shape: Shape, schema: Schema, depth: int = 0) -> set[str]:
    """The properties that an object may need once one of its conditions holds."""
    keys = {key for needed in shape.get("dependentRequired", {}).values() for key in needed}
    if depth < 10:
        for part in [
            *(shape.get(key, False) for key in _CONDITIONS),
            *shape.get("dependentSchemas", {}).values(),
        ]:
            for case in shapes_of(part, schema):
                keys.update(case.get("properties", ()), case.get("required", ()))
                keys |= conditional_keys(case, schema, depth + 1)
    return keys


def _types(shape: Shape) -> list[str]:
    types = shape.get("type", [])
    return [types] if isinstance(types, str) else list(types)


def _both(first: Shape, second: Shape) -> Shape | None:
    """A shape that allows all that both allow, or None where that is nothing."""
    both = first | {key: value for key, value in second.items() if key not in first}
    for key in first.keys() & second.keys():
        ours, theirs = first[key], second[key]
        if key == "type":
            both[key] = _common_types(_types(first), _types(second))
        elif key == "enum":
            both[key] = [value for value in ours if value in theirs]
        elif key == "required":
            both[key] = list(dict.fromkeys(ours + theirs))
        elif key == "dependentRequired":
            both[key] = {name: ours.get(name, []) + theirs.get(name, []) for name in ours | theirs}
        elif key in ("properties", "patternProperties", "dependentSchemas"):
            shared = {name: {"allOf": [ours[name], theirs[name]]} for name in ours if name in theirs}
            both[key] = ours | theirs | shared
        elif key in ("items", "additionalProperties"):
            both[key] = False if ours is False or theirs is False else {"allOf": [ours, theirs]}
        elif key in _CONDITIONS:
            both[key] = {"anyOf": [ours, theirs]}  # Conditions are never sent: only their keys matter.
        elif key.startswith(("min", "exclusiveMin")):
            both[key] = max(ours, theirs)
        elif key.startswith(("max", "exclusiveMax")):
            both[key] = min(ours, theirs)
    return None if [] in (both.get("type"), both.get("enum")) else both


def _common_types(ours: list[str], theirs: list[str]) -> list[str]:
    common = [name for name in ours if name in theirs]
    if "number" not in common and all({"integer", "number"} & set(types) for types in (ours, theirs)):
        common.append("integer")
    return list(dict.fromkeys(common))
