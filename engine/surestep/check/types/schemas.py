"""Types from JSON Schemas. A keyword that no type can express is left to the gate."""

import math
from collections.abc import Iterable, Sequence
from functools import partial

from surestep.check.types.atoms import (
    BOOLEAN,
    FAULTY,
    NULL,
    Absent,
    Array,
    Atom,
    Deferred,
    Number,
    Object,
    Text,
    Type,
    Unknown,
    counts,
    scalar,
)
from surestep.check.types.lattice import tuple_of, union
from surestep.check.types.narrowing import by_value, may_be
from surestep.spec.schema import Schema
from surestep.spec.schema.defaults import guaranteed_defaults
from surestep.spec.schema.shapes import Nodes, Shape, Slot, root_slot
from surestep.values import Json


def type_of_schema(schema: Schema) -> Type:
    """What a value holds once it has passed the gate."""
    return FAULTY if schema.is_unknown else schema.derived(_passed)


def type_for_schema(schema: Schema) -> Type:
    """What a value must hold to pass the gate."""
    return FAULTY if schema.is_unknown else schema.derived(_wanted)


def _passed(schema: Schema) -> Type:
    return _Converter(schema, passed=True).type(root_slot(schema), "")


def _wanted(schema: Schema) -> Type:
    return _Converter(schema, passed=False).type(root_slot(schema), "")


class _Converter:
    def __init__(self, schema: Schema, passed: bool) -> None:
        self.schema = schema
        self.passed = passed
        self.filled = guaranteed_defaults(schema)
        self.types: dict[object, Type] = {}

    def type(self, slot: Slot, name: str, gap: Absent | None = None) -> Type:
        key = (slot, gap, name)
        if key not in self.types:
            self.types[key] = Deferred(partial(self._atoms, slot, name, gap), slot.accepts)
        return self.types[key]

    def _atoms(self, slot: Slot, name: str, gap: Absent | None) -> Iterable[Atom]:
        shapes = slot.cases if self.passed else slot.shapes
        atoms = Type(atom for shape in shapes for atom in self._of_shape(shape, name))
        # Merging lists would read their items, and those may be the very type that is being built.
        flat = union(Type(atoms.without(Array, Object)), Type([gap]), Type())
        return flat if flat.has(Unknown) else dict.fromkeys([*atoms.only(Array, Object), *flat])

    def _of_shape(self, shape: Shape, name: str) -> Iterable[Atom]:
        met = Type(atom for kind in shape.meant_types for atom in self._of_kind(kind, shape, name))
        if not shape.meant_types:
            what = f"`{name}`" if name else "it"
            met = Type([Unknown(f"the schema does not describe {what}. Give it a type there", self.schema)])
        if shape.choices is not None:
            met = Type(
                _literal(value)
                for value in shape.choices
                if isinstance(value, list | dict) or may_be(met, value)
            )
        for refusal in shape.stated("not"):
            for value in _refused(refusal):
                met = by_value(met, value, False)
        return met

    def _of_kind(self, kind: str, shape: Shape, name: str) -> Iterable[Atom | None]:
        if kind in ("number", "integer"):
            return [_range(shape.nodes, whole=kind == "integer")]
        if kind == "string":
            return [Text(_lengths(shape, "minLength", "maxLength"))]
        if kind == "array":
            return [self._array(shape, name)]
        if kind == "object":
            return [self._object(shape, name)]
        return NULL if kind == "null" else BOOLEAN

    def _array(self, shape: Shape, name: str) -> Array:
        doubt = self._doubt(shape, "array", name)
        name = name if name.endswith("[]") else f"{name}[]"
        prefix = tuple(self.type(shape.item(index), name) for index in range(shape.positions))
        is_tuple = prefix and any(most <= len(prefix) for most in shape.stated("maxItems"))
        item = _either(prefix if is_tuple else (*prefix, self.type(shape.item(shape.positions), name)))
        return Array(item, _lengths(shape, "minItems", "maxItems"), prefix, doubt)

    def _object(self, shape: Shape, name: str) -> Object:
        filled = {key for node in shape.nodes for key in self.filled.get(id(node), ())}
        fields = {}
        for key in shape.keys:
            member = shape.member(key)
            if self.passed:
                present = key in shape.required or key in filled
            else:
                present = key in shape.required and not member.possible.stated("default")
            gap = None if present else Absent(f"the schema does not require `{key}`")
            fields[key] = self.type(member, key, gap)
        others = [slot for _, slot in shape.patterns]
        if not shape.is_closed and (shape.other_members.nodes or not (shape.properties or others)):
            others.append(shape.other_members)
        rest = self._rest(others, name) if others else None
        return Object(fields, rest, shape, shape.is_closed and not others, self._doubt(shape, "object", name))

    def _rest(self, options: Sequence[Slot], name: str) -> Type:
        """What the keys that are not listed hold."""
        if not all(any(slot.common.nodes) for slot in options):
            what = f" of `{name}`" if name else ""
            cause = f"the schema does not list all the keys{what}. Add them to its `properties`"
            return Type([Unknown(cause, self.schema), Absent(excused=True)])
        gap = Absent("the schema allows the key, but does not require it")
        return _either([self.type(slot, name, gap) for slot in options])

    def _doubt(self, shape: Shape, kind: str, name: str) -> Unknown | None:
        if shape.stated("type"):
            return None
        whose, what = (
            f"the schema of `{name}`" if name else "its schema",
            "a list" if kind == "array" else "an object",
        )
        return Unknown(
            f"{whose} has no `type`, so what is not {what} passes too. Add `type: {kind}`", self.schema
        )


def _either(types: Sequence[Type]) -> Type:
    """A union that, unlike `union`, does not read its members yet."""
    if len(types) == 1:
        return types[0]
    return Deferred(lambda: dict.fromkeys(atom for type_ in types for atom in type_), lambda _: True)


def _refused(refusal: Json) -> list[Json]:
    """The scalars that a plain `not` rules out."""
    match refusal:
        case {"type": "null"} if len(refusal) == 1:
            return [None]
        case {"const": _} | {"enum": _} if len(refusal) == 1:
            values = refusal["enum"] if "enum" in refusal else [refusal["const"]]
            return [value for value in values if not isinstance(value, list | dict)]
    return []


def _literal(value: Json) -> Atom:
    if isinstance(value, list):
        return tuple_of(*(Type([_literal(item)]) for item in value)).atoms[0]
    if isinstance(value, dict):
        return Object(
            {key: Type([_literal(held)]) for key, held in value.items()}, None, id(value), closed=True
        )
    return scalar(value)


def _range(nodes: Nodes, whole: bool) -> Number | None:
    lows = [
        (n[key], side) for n in nodes for key, side in (("minimum", 0), ("exclusiveMinimum", 1)) if key in n
    ]
    highs = [
        (n[key], side) for n in nodes for key, side in (("maximum", 0), ("exclusiveMaximum", -1)) if key in n
    ]
    whole = whole or any(node.get("multipleOf", 0.5) % 1 == 0 for node in nodes)
    anything = Number()
    return anything.within(max([anything.low, *lows]), min([anything.high, *highs]), whole)


def _lengths(shape: Shape, least: str, most: str) -> Type:
    return counts(max(shape.stated(least), default=0), min(shape.stated(most), default=math.inf))
