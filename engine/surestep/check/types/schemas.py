"""Types from JSON Schemas. A keyword that no type can express is left to the gate."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial, reduce
from itertools import product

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
from surestep.structured.defaults import guaranteed_defaults
from surestep.values import MAX_DEPTH, Json

MOST_ALTERNATIVES = 1024

Node = dict[str, Json]
Nodes = tuple[Node, ...]
"""Schemas that all hold for one value."""

_KEYWORDS_BY_KIND = {
    "string": {"minLength", "maxLength", "pattern", "format"},
    "number": {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"},
    "array": {"items", "prefixItems", "minItems", "maxItems"},
    "object": {"properties", "required", "additionalProperties", "patternProperties"},
}


def type_of_schema(schema: Schema) -> Type:
    """What a value holds once it has passed the gate."""
    return FAULTY if schema.is_unknown else schema.derived(_passed)


def type_for_schema(schema: Schema) -> Type:
    """What a value must hold to pass the gate."""
    return FAULTY if schema.is_unknown else schema.derived(_wanted)


def _passed(schema: Schema) -> Type:
    return _Converter(schema, passed=True).type([schema.document], "")


def _wanted(schema: Schema) -> Type:
    return _Converter(schema, passed=False).type([schema.document], "")


class _Converter:
    def __init__(self, schema: Schema, passed: bool) -> None:
        self.schema = schema
        self.passed = passed
        self.filled = guaranteed_defaults(schema)
        self.types: dict[object, Type] = {}
        self.ways: dict[int, list[Nodes]] = {}
        self.conditions: dict[object, list[Json]] = {}

    def type(self, nodes: Sequence[Json], name: str, gap: Absent | None = None) -> Type:
        key = (tuple(map(id, nodes)), gap, name)
        if key not in self.types:
            self.types[key] = Deferred(partial(self._atoms, nodes, name, gap), partial(self._admits, nodes))
        return self.types[key]

    def _admits(self, nodes: Sequence[Json], value: Json) -> bool:
        return all(self.schema.accepts(node, value) for node in nodes)

    def _atoms(self, nodes: Sequence[Json], name: str, gap: Absent | None) -> Iterable[Atom]:
        atoms = Type(atom for each in self._alternatives(nodes) for atom in self._meet(each, name))
        # Merging lists would read their items, and those may be the very type that is being built.
        flat = union(Type(atoms.without(Array, Object)), Type([gap]), Type())
        return flat if flat.has(Unknown) else dict.fromkeys([*atoms.only(Array, Object), *flat])

    def _alternatives(self, nodes: Sequence[Json], depth: int = 0) -> list[Nodes]:
        """The ways to satisfy all the nodes, with references and combinators spelt out."""
        return reduce(_combined, (self._ways(node, depth) for node in nodes), [()])

    def _ways(self, node: Json, depth: int) -> list[Nodes]:
        if isinstance(node, bool) or depth > MAX_DEPTH:
            return [()] if node else []
        if id(node) not in self.ways:
            self.ways[id(node)] = [()]  # In case it refers to itself.
            choices = (
                [way for each in choice for way in self._ways(each, depth + 1)]
                for choice in self._choices(node)
            )
            self.ways[id(node)] = reduce(_combined, choices, [(node,)])
        return self.ways[id(node)]

    def _choices(self, node: Node) -> Iterator[Sequence[Json]]:
        if "$ref" in node:
            yield [self.schema.resolve(node["$ref"])]
        yield from ([part] for part in node.get("allOf", ()))
        yield from (node[keyword] for keyword in ("anyOf", "oneOf") if keyword in node)
        if "if" in node and self.passed:
            if id(node) not in self.conditions:
                self.conditions[id(node)] = [
                    {"allOf": [node["if"], node.get("then", True)]},
                    {"allOf": [_negated(node["if"]), node.get("else", True)]},
                ]
            yield self.conditions[id(node)]
        for key, needed in node.get("dependentRequired", {}).items() if self.passed else ():
            if key in node.get("properties", ()):
                either = [{"properties": {key: False}}, {"required": [key, *needed]}]
                yield self.conditions.setdefault((id(node), key), either)

    def _meet(self, nodes: Nodes, name: str) -> Iterable[Atom]:
        kinds = _kinds(nodes)
        met = Type(atom for kind in kinds or () for atom in self._of_kind(kind, nodes, name))
        if kinds is None:
            what = f"`{name}`" if name else "it"
            met = Type([Unknown(f"the schema does not describe {what}. Give it a type there", self.schema)])
        listings = [listed for listed in map(_listed, nodes) if listed is not None]
        if listings:
            shared = [value for value in listings[0] if all(value in other for other in listings[1:])]
            met = Type(
                _literal(value) for value in shared if isinstance(value, list | dict) or may_be(met, value)
            )
        for node in nodes:
            for value in _refused(node):
                met = by_value(met, value, False)
        return met

    def _of_kind(self, kind: str, nodes: Nodes, name: str) -> Iterable[Atom | None]:
        if kind in ("number", "integer"):
            return [_range(nodes, whole=kind == "integer")]
        if kind == "string":
            return [Text(_lengths(nodes, "minLength", "maxLength"))]
        if kind == "array":
            return [self._array(nodes, name)]
        if kind == "object":
            return [self._object(nodes, name)]
        return NULL if kind == "null" else BOOLEAN

    def _array(self, nodes: Nodes, name: str) -> Array:
        name = name if name.endswith("[]") else f"{name}[]"
        items = [node["items"] for node in nodes if "items" in node]
        length = _lengths(nodes, "minItems", "maxItems")
        leading = next((node["prefixItems"] for node in nodes if "prefixItems" in node), None)
        if not leading:
            return Array(self.type(items, name), length)
        prefix = tuple(self.type([each], name) for each in leading)
        is_tuple = any(node.get("maxItems", math.inf) <= len(prefix) for node in nodes)
        return Array(_either(prefix if is_tuple else (*prefix, self.type(items, name))), length, prefix)

    def _object(self, nodes: Nodes, name: str) -> Object:
        required = dict.fromkeys(key for node in nodes for key in node.get("required", ()))
        listed = dict.fromkeys(key for node in nodes for key in node.get("properties", ()))
        filled = {key for node in nodes for key in self.filled.get(id(node), ())}
        extras = [node["additionalProperties"] for node in nodes if "additionalProperties" in node]
        patterns = [each for node in nodes for each in node.get("patternProperties", {}).values()]
        shut = False in extras or any(node.get("unevaluatedProperties") is False for node in nodes)
        fields = {}
        for key in listed | required:
            parts = [node["properties"][key] for node in nodes if key in node.get("properties", ())]
            if self.passed:
                present = key in required or key in filled
            else:
                present = key in required and not any(map(self._has_default, parts))
            gap = None if present else Absent(f"the schema does not require `{key}`")
            fields[key] = self.type(parts or ([] if patterns else extras), key, gap)
        rest = None
        if patterns or (not shut and (extras or not listed)):
            rest = self._rest([[each] for each in (*patterns, *extras)] if patterns else [extras], name)
        return Object(fields, rest, (self.schema, *map(id, nodes)), shut and not patterns)

    def _rest(self, options: Sequence[Sequence[Json]], name: str) -> Type:
        """What the keys that are not listed hold."""
        if any(all(node in (True, {}) for node in nodes) for nodes in options):
            what = f" of `{name}`" if name else ""
            cause = f"the schema does not list all the keys{what}. Add them to its `properties`"
            return Type([Unknown(cause, self.schema), Absent(excused=True)])
        gap = Absent("the schema allows the key, but does not require it")
        return _either([self.type(nodes, name, gap) for nodes in options])

    def _has_default(self, node: Json) -> bool:
        return any("default" in each for way in self._ways(node, 0) for each in way)


def _combined(ways: list[Nodes], options: list[Nodes]) -> list[Nodes]:
    """Past the limit the options are left out, which allows more and so stays safe."""
    if len(ways) * len(options) > MOST_ALTERNATIVES:
        return ways
    return [
        tuple({id(node): node for node in way + option}.values()) for way, option in product(ways, options)
    ]


def _either(types: Sequence[Type]) -> Type:
    """A union that, unlike `union`, does not read its members yet."""
    if len(types) == 1:
        return types[0]
    return Deferred(lambda: dict.fromkeys(atom for type_ in types for atom in type_), lambda _: True)


def _kinds(nodes: Nodes) -> list[str] | None:
    """A schema with `properties` and no `type` is taken to be an object's, as its author means it."""
    stated = [
        [node["type"]] if isinstance(node["type"], str) else node["type"] for node in nodes if "type" in node
    ]
    if not stated:
        return [kind for kind, keys in _KEYWORDS_BY_KIND.items() if any(keys & set(n) for n in nodes)] or None
    allowed = [[*kinds, "integer"] if "number" in kinds else kinds for kinds in stated]
    return [kind for kind in allowed[0] if all(kind in other for other in allowed)]


def _listed(node: Node) -> list[Json] | None:
    return [node["const"]] if "const" in node else node.get("enum")


def _refused(node: Node) -> list[Json]:
    refusal = node.get("not")
    if not isinstance(refusal, dict) or len(refusal) != 1:
        return []
    values = [None] if refusal.get("type") == "null" else _listed(refusal) or []
    return [value for value in values if not isinstance(value, list | dict)]


def _negated(condition: Json) -> Json:
    """The opposite of the usual `if`, which tests one property; for any other, a schema that says nothing."""
    if not isinstance(condition, dict) or not set(condition) <= {"properties", "required", "type"}:
        return True
    tested = condition.get("properties", {})
    if len(tested) != 1 or not set(condition.get("required", ())) <= set(tested):
        return True
    return {"properties": {key: {"not": test} for key, test in tested.items()}}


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


def _lengths(nodes: Nodes, least: str, most: str) -> Type:
    return counts(max(node.get(least, 0) for node in nodes), min(node.get(most, math.inf) for node in nodes))
