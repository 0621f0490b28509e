"""The size of a value that has passed a schema, and the place in the schema that lacks a bound."""

import math
from functools import cached_property

from surestep.cost.bounds import Most
from surestep.cost.sizes import (
    BOOLEAN,
    NULL,
    Either,
    Exact,
    Made,
    Size,
    either,
    list_of,
    number,
    record,
    text,
)
from surestep.position import Position
from surestep.spec.compiled import Program
from surestep.spec.schema import Schema
from surestep.spec.schema.keywords import IN_PLACE
from surestep.spec.schema.references import Place
from surestep.spec.schema.shapes import Shape, Slot, root_slot

_FORMAT_LENGTHS = {"date": 10, "uuid": 36, "ipv4": 15, "ipv6": 45}
_ITEMS, _OTHER_KEYS = ("items",), ("additionalProperties",)


def size_of_schema(program: Program, schema: Schema, name: str, user: Position) -> Size:
    """`user` is pointed at where the schema was not written out, as for an `example`."""
    places = [schema.resources.root] if schema.resources else []
    return _Described(program, schema, root_slot(schema), name, places, user, ())


class _Described(Either):
    def __init__(
        self,
        program: Program,
        schema: Schema,
        slot: Slot,
        name: str,
        places: list[Place],
        position: Position,
        outer: tuple[Slot, ...],
    ) -> None:
        self._program, self._schema, self._slot, self._name, self._outer = program, schema, slot, name, outer
        self._places = _in_place(places)
        files = program.schema_files.get(schema, {})
        written = [place for place in self._places if (place.file or "") in files]
        # Past a `$ref`, where the bound belongs.
        typed = [place for place in written if "type" in place.keywords] or written
        self._position = files[typed[0].file or ""].find(*typed[0].path).position if typed else position

    @cached_property
    def sizes(self) -> list[Size]:  # type: ignore[override]
        if self._slot.nodes and self._slot in self._outer:
            return [Size(self._lack("can contain itself, to any depth."))]
        return [size for shape in self._slot.shapes for size in self._of_shape(shape)]

    def _of_shape(self, shape: Shape) -> list[Size]:
        if shape.choices is not None:
            return list(map(Exact, shape.choices))
        if not shape.stated("type"):
            return [Size(self._lack("may be any value. Give it a `type` here."))]
        return [self._of_type(shape, name) for name in shape.meant_types]

    def _of_type(self, shape: Shape, name: str) -> Size:
        if name == "string":
            formats = [_FORMAT_LENGTHS.get(each, math.inf) for each in shape.stated("format")]
            return text(self._bound(shape, "maxLength", "may be of any length") & min([math.inf, *formats]))
        if name == "array":
            items = (self._part(shape.item(index), "[]", _ITEMS) for index in range(shape.positions + 1))
            length = self._bound(shape, "maxItems", "may have any number of items")
            is_tuple = not shape.item(shape.positions).shapes
            return list_of(either(items), length & shape.positions if is_tuple else length)
        if name == "object":
            return self._object(shape)
        if name in ("number", "integer"):
            low = max([-math.inf, *shape.stated("minimum"), *shape.stated("exclusiveMinimum")])
            below = min([math.inf, *shape.stated("exclusiveMaximum")])
            return number(self._bound(shape, "maximum", "may be any number") & max(below, 0), low)
        return BOOLEAN if name == "boolean" else NULL

    def _object(self, shape: Shape) -> Size:
        fields = {key: self._part(shape.member(key), f".{key}", ("properties", key)) for key in shape.keys}
        if shape.is_closed and not shape.patterns:
            return record(fields)
        lack = self._lack("may have other keys. Add `additionalProperties: false` here.")
        slots = [shape.other_members, *(slot for _, slot in shape.patterns)]
        others = either(self._part(slot, ".*", _OTHER_KEYS) for slot in slots)
        return _Open(lack & min([math.inf, *shape.stated("maxProperties")]), lack, fields, others)

    def _part(self, slot: Slot, suffix: str, keys: tuple[str, ...]) -> Size:
        places = [place.parts[keys] for place in self._places if keys in place.parts]
        outer = (*self._outer, self._slot)
        return _Described(
            self._program, self._schema, slot, self._name + suffix, places, self._position, outer
        )

    def _bound(self, shape: Shape, keyword: str, lack: str) -> Most:
        stated = shape.limits(keyword)
        return Most(max(stated[0], 0)) if stated else self._lack(f"{lack}. Add `{keyword}` here.")

    def _lack(self, what: str) -> Most:
        return Most.unbounded(self._position, f"`{self._name}` {what}")


class _Open(Made):
    def __init__(self, length: Most, lack: Most, fields: dict[str, Size], others: Size) -> None:
        written = lack + record(fields).json
        super().__init__(length, written, written, text(lack), fields)
        self._others = others

    def member(self, key: str | None) -> Size:
        return super().member(key) if key in self._fields else either([super().member(key), self._others])


def _in_place(places: list[Place]) -> list[Place]:
    found = list(places)
    for place in found:
        branches = [part for keys, part in place.parts.items() if keys[0] in IN_PLACE]
        found += [other for other in (*place.targets.values(), *branches) if other not in found]
    return found
