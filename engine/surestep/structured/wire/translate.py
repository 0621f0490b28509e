"""Says a schema in one dialect. References are written out in place, unless they are recursive."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from surestep.spec.schema import Schema
from surestep.spec.schema.keywords import BOUNDS, NOTES
from surestep.spec.schema.shapes import MAX_SHAPES, Shape, Slot, root_slot, type_of
from surestep.structured.wire.dialects import Dialect, UnsupportedSchemaError
from surestep.values import Json

MAX_NODES = 20_000
MAX_DEPTH = 50

_CONSTRAINTS = {
    **BOUNDS,
    "number": BOUNDS["integer"],
    "string": (*BOUNDS["string"], "pattern", "format"),
    "array": (*BOUNDS["array"], "uniqueItems"),
}
# Look-arounds, back-references, word boundaries, Unicode classes, lazy and long repeats.
_BEYOND_GRAMMARS = re.compile(r"\(\?[^:]|\\[1-9bBkpP]|[*+?}]\?|\{\d*,?\d{3}")
_CHARACTERS = "characters in names and enum values"
_NULL = {"type": "null"}

_Wire = dict[str, Json]
_Option = tuple[str | None, Shape]
"""A shape as one of its types, or with None where it says nothing of its type."""
_Key = tuple[tuple[object, ...], ...]
"""Identifies the objects and lists that a place allows, however it refers to them."""


def translate(schema: Schema, dialect: Dialect) -> _Wire:
    try:
        return _Translator(dialect).document(root_slot(schema))
    except RecursionError:
        raise UnsupportedSchemaError("its references are nested too deeply") from None


@dataclass(frozen=True, slots=True)
class _Place:
    path: str = ""
    depth: int = 0
    within: tuple[_Key, ...] = ()
    """What is being written out here."""
    unavoidable: tuple[_Key, ...] = ()
    """The part of that with no optional property between it and here."""

    def __str__(self) -> str:
        return f"`{self.path.removeprefix('.')}`" if self.path else "the whole value"

    def below(self, step: str, optional: bool = False) -> "_Place":
        return _Place(self.path + step, self.depth + 1, self.within, () if optional else self.unavoidable)

    def inside(self, key: _Key) -> "_Place":
        return replace(self, within=(*self.within, key), unavoidable=(*self.unavoidable, key))


def _options(slots: Sequence[Slot]) -> Iterator[_Option]:
    for shape in (shape for slot in slots for shape in slot.shapes):
        if shape.has_unopened_union:
            raise UnsupportedSchemaError(f"it has a union of more than {MAX_SHAPES:,} alternatives")
        if shape.choices is not None:
            yield from ((name, shape) for name in _choices_by_type(shape))
        elif shape.meant_types:
            yield from ((name, shape) for name in shape.meant_types)
        else:
            yield None, shape


def _choices_by_type(shape: Shape) -> dict[str, list[Json]]:
    groups: dict[str, list[Json]] = {}
    for value in shape.choices or ():
        name = "integer" if isinstance(value, float) and value.is_integer() else type_of(value)
        if name in shape.types:
            is_number = name == "integer" and "number" in shape.meant_types
            groups.setdefault("number" if is_number else name, []).append(value)
    return groups


def _has_parts(option: _Option) -> bool:
    return option[0] in ("object", "array") and option[1].choices is None


def _key(options: Sequence[_Option]) -> _Key:
    return tuple(
        (name, *(id(node) for node in shape.essence if node.keys() - NOTES - {"anyOf", "oneOf"}))
        for name, shape in filter(_has_parts, options)
    )


class _Translator:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.counts: Counter[str] = Counter()
        self.recursive: dict[_Key, tuple[str, list[_Option]]] = {}

    def document(self, slot: Slot) -> _Wire:
        root = self.object_root(slot) if self.dialect.object_root else self.node([slot], _Place())
        definitions: _Wire = {}
        while len(definitions) < len(self.recursive):
            key, (name, options) = list(self.recursive.items())[len(definitions)]
            place = _Place(within=tuple(self.recursive), unavoidable=(key,))
            definitions[name] = self.either([self.option(*option, place) for option in options])
        if root is None or None in definitions.values():
            raise UnsupportedSchemaError("it allows no value")
        for what, limit in self.dialect.limits.items():
            if self.counts[what] > limit:
                raise UnsupportedSchemaError(
                    f"it has {self.counts[what]:,} {what}, and the limit is {limit:,}"
                )
        return root | {"$defs": definitions} if definitions else root

    def object_root(self, slot: Slot) -> _Wire | None:
        """Where the root must be one object, a union there is loosened to all of its branches' properties."""
        options = list(_options([slot]))
        objects = [shape for name, shape in options if name in ("object", None)]
        if not objects or (self.dialect.enforced and any(name != "object" for name, _ in options)):
            raise UnsupportedSchemaError("the whole value is not always an object")
        place = _Place().inside(_key(options))
        if len(objects) == 1:
            return self.option("object", objects[0], place)
        if self.dialect.enforced and any(
            it.properties.keys() != objects[0].properties.keys() for it in objects
        ):
            raise UnsupportedSchemaError("the whole value is a union of objects with different properties")
        names = dict.fromkeys(name for shape in objects for name in shape.properties)
        listed = {name: [it.member(name) for it in objects if name in it.properties] for name in names}
        required = [name for name in names if all(name in shape.required for shape in objects)]
        members = self.members(slot.common, listed, required, place)
        return None if members is None else self.head("object", slot.common) | members

    def node(self, slots: Sequence[Slot], place: _Place, nullable: bool = False) -> _Wire | None:
        """What any of the slots allows, or None where that is nothing."""
        options = list(_options(slots))
        self.counts["nodes"] += len(options)
        if self.counts["nodes"] > MAX_NODES or place.depth > MAX_DEPTH:
            raise UnsupportedSchemaError("it is too large, or too deep, once its references are written out")
        key = _key(options)
        if key and key in place.within:
            scalars = [self.option(*option, place) for option in options if not _has_parts(option)]
            written = [self.reference(key, options, place), *scalars]
        else:
            written = [self.option(*option, place.inside(key)) for option in options]
        if nullable and any(each is not None for each in written) and "null" not in dict(options):
            written.append(_NULL)
        wanted = ("description",) if self.dialect.enforced else ("description", "default")
        notes = {key: note for key in wanted for note in slots[0].common.stated(key)[:1] if len(slots) == 1}
        wire = self.either(written, notes.get("description"))
        return wire if wire is None or "$ref" in wire else wire | notes

    def either(self, written: list[_Wire | None], shared: str | None = None) -> _Wire | None:
        """`shared` is a description that stands above the options."""
        options = list({repr(option): option for option in written if option is not None}.values())
        if len(options) < 2:
            return options[0] if options else None
        self.counts["unions"] += 1
        return {
            "anyOf": [dict(it for it in each.items() if it != ("description", shared)) for each in options]
        }

    def reference(self, key: _Key, options: list[_Option], place: _Place) -> _Wire:
        if self.dialect.recursion == "no":
            raise UnsupportedSchemaError(f"{place} is recursive")
        if self.dialect.recursion == "optional" and key in place.unavoidable:
            raise UnsupportedSchemaError(f"{place} is recursive through required properties")
        definition = f"Node{len(self.recursive) + 1}", list(filter(_has_parts, options))
        return {"$ref": f"#/$defs/{self.recursive.setdefault(key, definition)[0]}"}

    def option(self, name: str | None, shape: Shape, place: _Place) -> _Wire | None:
        if name is None and not self.dialect.untyped:
            raise UnsupportedSchemaError(f"{place} may be a value of any type")
        head = self.head(name, shape)
        if name and shape.choices is not None:
            return head | self.choices(name, _choices_by_type(shape)[name], place)
        if name not in ("object", "array"):
            return head
        if place.depth >= self.dialect.depth:
            raise UnsupportedSchemaError(f"{place} is nested more than {self.dialect.depth} levels deep")
        if name == "array":
            return head | self.items(shape, place)
        listed = {key: [slot] for key, slot in shape.properties.items()}
        members = self.members(shape, listed, list(shape.required), place)
        return None if members is None else head | members

    def head(self, name: str | None, shape: Shape) -> _Wire:
        """The type, the description and the bounds. The innermost description tells a branch from others."""
        head: _Wire = {"type": name} if name else {}
        if descriptions := shape.stated("description"):
            head["description"] = descriptions[-1]
        for key in _CONSTRAINTS.get(name or "", ()) if shape.choices is None else ():
            if (limits := shape.limits(key)) and self.takes(key, limits[0], shape):
                head[key] = limits[0]
        return head

    def choices(self, name: str, values: list[Json], place: _Place) -> _Wire:
        if name in ("object", "array") and self.dialect.enforced:
            raise UnsupportedSchemaError(f"{place} is one of a fixed set of {name}s")
        if name == "null" or (name == "boolean" and (len(values) > 1 or not self.dialect.boolean_enums)):
            return {}
        self.counts.update(
            {"enum values": len(values), _CHARACTERS: sum(len(str(value)) for value in values)}
        )
        return {"enum": values}

    def takes(self, key: str, stated: Json, shape: Shape) -> bool:
        if key == "format" and self.dialect.enforced:
            return stated in self.dialect.formats
        if key == "pattern" and self.dialect.enforced:
            # A grammar matches the whole string, where JSON Schema searches it.
            whole = (
                stated.startswith("^") and stated.endswith("$") and "|" not in re.sub(r"\(.*\)", "", stated)
            )
            plain = not _BEYOND_GRAMMARS.search(stated) and self.dialect.formats.isdisjoint(
                shape.stated("format")
            )
            return whole and plain and key in self.dialect.keywords
        return key in self.dialect.keywords

    def members(
        self, shape: Shape, listed: Mapping[str, list[Slot]], required: list[str], place: _Place
    ) -> _Wire | None:
        dialect = self.dialect
        others = _other_members(shape, listed)
        if others and not dialect.maps:
            raise UnsupportedSchemaError(f"{place} is an object whose keys are not all listed")
        properties: _Wire = {}
        for key in dict.fromkeys([*listed, *required]):
            optional = key not in required
            slots = listed.get(key) or [shape.member(key)]
            wire = self.node(slots, place.below(f".{key}", optional), optional and dialect.all_required)
            if wire is not None:
                properties[key] = wire
                self.counts.update({"properties": 1, "optional fields": int(optional), _CHARACTERS: len(key)})
            elif not optional:
                return None
        members: _Wire = {
            "properties": properties,
            "required": list(properties) if dialect.all_required else required,
        }
        if not all(any(slot.common.nodes) for slot in others):
            members["additionalProperties"] = True
        elif others:
            wire = self.node(others, place.below(".*", optional=True))
            members["additionalProperties"] = False if wire is None else wire
        elif dialect.enforced or shape.is_closed:
            members["additionalProperties"] = False
        return members

    def items(self, shape: Shape, place: _Place) -> _Wire:
        slots = [shape.item(index) for index in range(shape.positions)]
        rest = shape.other_items
        needs_more = any(least > len(slots) for least in shape.limits("minItems"))
        inside = place.below("[]")
        if not slots or (rest.shapes if rest.nodes else needs_more):
            slots.append(rest)
        elif self.dialect.tuples and None not in (firsts := [self.node([slot], inside) for slot in slots]):
            return {"prefixItems": firsts, "maxItems": min([len(slots), *shape.limits("maxItems")])}
        if (wire := self.node(slots, inside)) is None:
            raise UnsupportedSchemaError(f"{place} is a list that is always empty")
        return {"items": wire}


def _other_members(shape: Shape, listed: Mapping[str, object]) -> list[Slot]:
    """For the keys that are not listed. Empty where the object can do without any."""
    others = [slot for _, slot in shape.patterns]
    if shape.other_members.nodes and not shape.is_closed:
        others.append(shape.other_members)
    if others or shape.stated("additionalProperties"):
        return others
    parts = [node for key in ("if", "then", "else") for node in shape.stated(key)]
    parts += [node for table in shape.stated("dependentSchemas") for node in table.values()]
    conditional = shape.slot(*parts).possible
    unlisted = {*conditional.keys, *conditional.dependent_keys, *shape.dependent_keys} - listed.keys()
    needs_more = any(least > len(listed) for least in shape.limits("minProperties"))
    return [shape.slot()] if unlisted or needs_more or not (listed or shape.is_closed) else []
