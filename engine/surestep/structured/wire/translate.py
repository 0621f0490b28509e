"""Says a schema in one dialect. References are written out in place, unless they are recursive."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from surestep.spec.schema import Schema
from surestep.structured.wire.dialects import Dialect, UnsupportedSchemaError
from surestep.structured.wire.shapes import Shape, by_type, conditional_keys, shapes_of
from surestep.values import Json

MAX_NODES = 20_000
MAX_DEPTH = 50

_NUMBER_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_BOUNDS = {
    "integer": _NUMBER_BOUNDS,
    "number": _NUMBER_BOUNDS,
    "string": ("minLength", "maxLength", "pattern", "format"),
    "array": ("minItems", "maxItems", "uniqueItems"),
    "object": ("minProperties", "maxProperties"),
}
_NOTES = frozenset({"title", "description", "default", "examples", "$comment", "deprecated", "readOnly"})
# Look-arounds, back-references, word boundaries, Unicode classes, lazy and long repeats.
_BEYOND_GRAMMARS = re.compile(r"\(\?[^:]|\\[1-9bBkpP]|[*+?}]\?|\{\d*,?\d{3}")
_CHARACTERS = "characters in names and enum values"
_NULL = {"type": "null"}


def translate(schema: Schema, dialect: Dialect) -> Shape:
    try:
        return _Translator(schema, dialect).document()
    except RecursionError:
        raise UnsupportedSchemaError("its references are nested too deeply") from None


@dataclass(frozen=True, slots=True)
class _Place:
    path: str = ""
    depth: int = 0
    refs: tuple[str, ...] = ("#",)
    """The references that are being written out here."""
    unavoidable: tuple[str, ...] = ("#",)
    """Those of them with no optional property between them and here."""

    def __str__(self) -> str:
        return f"`{self.path.removeprefix('.')}`" if self.path else "the whole value"

    def below(self, step: str, optional: bool = False) -> "_Place":
        return _Place(self.path + step, self.depth + 1, self.refs, () if optional else self.unavoidable)


class _Translator:
    def __init__(self, schema: Schema, dialect: Dialect) -> None:
        self.schema = schema
        self.dialect = dialect
        self.counts: Counter[str] = Counter()
        self.recursive: dict[str, str] = {}

    def document(self) -> Shape:
        root = self.object_root() if self.dialect.object_root else self.node(self.schema.document, _Place())
        definitions: Shape = {}
        while len(definitions) < len(self.recursive):
            ref, name = list(self.recursive.items())[len(definitions)]
            place = _Place(refs=(ref, *self.recursive), unavoidable=(ref,))
            definitions[name] = self.node(self.schema.resolve(ref), place)
        if root is None or None in definitions.values():
            raise UnsupportedSchemaError("it allows no value")
        for what, limit in self.dialect.limits.items():
            if self.counts[what] > limit:
                raise UnsupportedSchemaError(
                    f"it has {self.counts[what]:,} {what}, and the limit is {limit:,}"
                )
        return root | {"$defs": definitions} if definitions else root

    def object_root(self) -> Shape | None:
        """Where the root must be one object, a union there is loosened to all of its branches' properties."""
        shapes = shapes_of(self.schema.document, self.schema)
        typed = [(name, shape) for whole in shapes for name, shape in by_type(whole)]
        objects = [shape for name, shape in typed if name in ("object", None)]
        if not objects or (self.dialect.enforced and any(name != "object" for name, _ in typed)):
            raise UnsupportedSchemaError("the whole value is not always an object")
        if len(objects) == 1:
            return self.shape("object", objects[0], _Place())
        listed = [shape.get("properties", {}) for shape in objects]
        if self.dialect.enforced and any(other.keys() != listed[0].keys() for other in listed):
            raise UnsupportedSchemaError("the whole value is a union of objects with different properties")
        names = dict.fromkeys(name for properties in listed for name in properties)
        common = shapes_of(self.schema.document, self.schema, unions=False)[0] | {
            "properties": {
                name: {"anyOf": [case[name] for case in listed if name in case]} for name in names
            },
            "required": [
                name for name in names if all(name in shape.get("required", ()) for shape in objects)
            ],
        }
        return self.shape("object", common, _Place())

    def node(self, node: Json, place: _Place, nullable: bool = False) -> Shape | None:
        """None where the node allows nothing."""
        options = list({repr(option): option for option in self.options(node, place)}.values())
        if not options:
            return None
        if nullable and not any(option.get("type") == "null" for option in options):
            options.append(_NULL)
        if len(options) == 1:
            said = options[0]
        else:
            self.counts["unions"] += 1
            shared = ("description", node.get("description") if isinstance(node, dict) else None)
            said = {"anyOf": [dict(item for item in option.items() if item != shared) for option in options]}
        if isinstance(node, dict) and "$ref" not in said:
            notes = ("description",) if self.dialect.enforced else ("description", "default")
            said = said | {key: node[key] for key in notes if key in node}
        return said

    def options(self, node: Json, place: _Place) -> Iterator[Shape]:
        self.counts["nodes"] += 1
        if self.counts["nodes"] > MAX_NODES or place.depth > MAX_DEPTH:
            raise UnsupportedSchemaError("it is too large, or too deep, once its references are written out")
        keys = node.keys() - _NOTES if isinstance(node, dict) else set()
        if keys == {"$ref"}:
            yield from self.reference(node["$ref"], place)
        elif keys in ({"anyOf"}, {"oneOf"}) or (keys == {"allOf"} and len(node["allOf"]) == 1):
            for part in node[keys.pop()]:
                yield from self.options(part, place)
        else:
            for whole in shapes_of(node, self.schema):
                for name, shape in by_type(whole):
                    if (said := self.shape(name, shape, place)) is not None:
                        yield said

    def reference(self, ref: str, place: _Place) -> Iterator[Shape]:
        if ref not in place.refs:
            inside = replace(place, refs=(*place.refs, ref), unavoidable=(*place.unavoidable, ref))
            yield from self.options(self.schema.resolve(ref), inside)
            return
        if self.dialect.recursion == "no":
            raise UnsupportedSchemaError(f"{place} is recursive")
        if self.dialect.recursion == "optional" and ref in place.unavoidable:
            raise UnsupportedSchemaError(f"{place} is recursive through required properties")
        name = self.recursive.setdefault(ref, f"Node{len(self.recursive) + 1}")
        yield {"$ref": f"#/$defs/{name}"}

    def shape(self, name: str | None, shape: Shape, place: _Place) -> Shape | None:
        said: Shape = {"description": shape["description"]} if "description" in shape else {}
        if name is None:
            if not self.dialect.untyped:
                raise UnsupportedSchemaError(f"{place} may be a value of any type")
            return said
        said = {"type": name} | said
        if "enum" in shape:
            return said | self.choices(name, shape["enum"], place)
        said |= {key: shape[key] for key in _BOUNDS.get(name, ()) if key in shape and self.takes(key, shape)}
        if name not in ("object", "array"):
            return said
        if place.depth >= self.dialect.depth:
            raise UnsupportedSchemaError(f"{place} is nested more than {self.dialect.depth} levels deep")
        members = self.members(shape, place) if name == "object" else self.items(shape, place)
        return None if members is None else said | members

    def choices(self, name: str, values: list[Json], place: _Place) -> Shape:
        if name in ("object", "array") and self.dialect.enforced:
            raise UnsupportedSchemaError(f"{place} is one of a fixed set of {name}s")
        if name == "null" or (name == "boolean" and (len(values) > 1 or not self.dialect.boolean_enums)):
            return {}
        self.counts.update(
            {"enum values": len(values), _CHARACTERS: sum(len(str(value)) for value in values)}
        )
        return {"enum": values}

    def takes(self, key: str, shape: Shape) -> bool:
        if key == "format" and self.dialect.enforced:
            return shape[key] in self.dialect.formats
        if key == "pattern" and self.dialect.enforced:
            # A grammar matches the whole string, where JSON Schema searches it.
            pattern = shape[key]
            whole = (
                pattern.startswith("^")
                and pattern.endswith("$")
                and "|" not in re.sub(r"\(.*\)", "", pattern)
            )
            plain = not _BEYOND_GRAMMARS.search(pattern) and shape.get("format") not in self.dialect.formats
            return whole and plain and key in self.dialect.keywords
        return key in self.dialect.keywords

    def members(self, shape: Shape, place: _Place) -> Shape | None:
        dialect = self.dialect
        required = shape.get("required", [])
        listed = shape.get("properties", {})
        others = self.other_keys(shape)
        if others is not None and not dialect.maps:
            raise UnsupportedSchemaError(f"{place} is an object whose keys are not all listed")
        properties: Shape = {}
        for key in dict.fromkeys([*listed, *required]):
            optional = key not in required
            node = listed.get(key, True if others is None else others)
            said = self.node(node, place.below(f".{key}", optional), optional and dialect.all_required)
            if said is not None:
                properties[key] = said
                self.counts.update({"properties": 1, "optional fields": int(optional), _CHARACTERS: len(key)})
            elif not optional:
                return None
        members: Shape = {
            "properties": properties,
            "required": list(properties) if dialect.all_required else required,
        }
        if others is True:
            members["additionalProperties"] = True
        elif others is not None:
            said = self.node(others, place.below(".*", optional=True))
            members["additionalProperties"] = False if said is None else said
        elif dialect.enforced or shape.get("additionalProperties") is False:
            members["additionalProperties"] = False
        return members

    def other_keys(self, shape: Shape) -> Json:
        """The schema of the keys that are not listed, or None where the object can do without any."""
        listed = shape.get("properties", {})
        additional = shape.get("additionalProperties", shape.get("unevaluatedProperties"))
        allowed = list(shape.get("patternProperties", {}).values())
        if additional is not None and additional is not False:
            allowed.append(additional)
        if allowed:
            return True if any(node is True or node == {} for node in allowed) else {"anyOf": allowed}
        if shape.get("additionalProperties") is False:
            return None
        unlisted = conditional_keys(shape, self.schema) - listed.keys()
        if unlisted or shape.get("minProperties", 0) > len(listed) or (not listed and additional is None):
            return True
        return None

    def items(self, shape: Shape, place: _Place) -> Shape | None:
        prefix = shape.get("prefixItems", [])
        rest = shape.get(
            "items", shape.get("unevaluatedItems", shape.get("minItems", 0) > len(prefix) or not prefix)
        )
        inside = place.below("[]")
        if prefix and self.dialect.tuples and rest is False:
            firsts = [self.node(node, inside) for node in prefix]
            if None not in firsts:
                return {
                    "prefixItems": firsts,
                    "maxItems": min(len(prefix), shape.get("maxItems", len(prefix))),
                }
        said = self.node({"anyOf": [*prefix, rest]} if prefix else rest, inside)
        if said is None:
            raise UnsupportedSchemaError(f"{place} is a list that is always empty")
        return {"items": said}
