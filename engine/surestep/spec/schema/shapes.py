"""What a schema says about each place in a value, with `$ref`, `allOf` and unions worked out on demand."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import product
from typing import Literal

from surestep.spec.schema import Schema
from surestep.spec.schema.keywords import BOUNDS, IN_PLACE, NOTES, subschemas
from surestep.spec.schema.patterns import matches
from surestep.values import Json, same

MAX_SHAPES = 2000
ALL_TYPES = frozenset({"object", "array", "string", "number", "integer", "boolean", "null"})

_TYPE_NAMES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "integer", float: "number"}

_CHECKS = frozenset({"contains", "format", "not", "pattern", "uniqueItems"}).union(*BOUNDS.values())
_NOTHING: Json = {"enum": []}

_IMPLIED_BY = {
    "object": {"properties", "required", "additionalProperties", "patternProperties", *BOUNDS["object"]},
    "array": {"items", "prefixItems", "contains", "uniqueItems", *BOUNDS["array"]},
}
_NOT_ITS_OWN = NOTES | {"$ref", "allOf"}
_SAFE_INTEGER = 2**53 - 1

Nodes = tuple[Json, ...]
_Opening = Literal["nothing", "unions", "conditions"]
"""Which alternatives are told apart. `conditions` includes `unions`."""


def type_of(value: Json) -> str:
    return _TYPE_NAMES.get(type(value), "null")


def root_slot(schema: Schema) -> "Slot":
    return schema.derived(_Slots).of([schema.document])


def member_slots(slots: "Iterable[Slot]", key: str) -> "list[Slot]":
    """A key's place in each object of some union. One that declares the key outweighs those that allow it."""
    objects = [shape for slot in slots for shape in slot.shapes_of("object")]
    return [shape.member(key) for shape in [each for each in objects if key in each.properties] or objects]


class _Slots:
    """One Slot or Shape for each set of nodes, so that a recursive schema gives a finite graph."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self._known: dict[tuple[int, ...], Slot] = {}
        self._shapes: dict[tuple[int, ...], Shape] = {}
        self._ways: dict[tuple[int, _Opening], list[Nodes]] = {}
        self._outcomes: dict[int, list[list[Json]]] = {}

    def shape(self, nodes: Nodes) -> "Shape":
        distinct = {id(node): node for node in nodes}
        key = tuple(distinct)
        return self._shapes.get(key) or self._shapes.setdefault(key, Shape(self, tuple(distinct.values())))

    def of(self, nodes: Iterable[Json]) -> "Slot":
        distinct = {id(node): node for node in nodes}
        key = tuple(distinct)
        return self._known.get(key) or self._known.setdefault(key, Slot(self, tuple(distinct.values())))

    def ways(self, nodes: Iterable[Json], opening: _Opening) -> list[Nodes]:
        """The ways to fit all the nodes. Past the limit a union stays shut, which only allows more."""
        ways: list[Nodes] = [()]
        for node in nodes:
            options = self._ways_of(node, opening)
            if len(ways) * len(options) > MAX_SHAPES:
                options = self._ways_of(node, "nothing")
            ways = [first + second for first, second in product(ways, options)]
        return ways

    def _ways_of(self, node: Json, opening: _Opening) -> list[Nodes]:
        if isinstance(node, bool):
            return [()] if node else [(_NOTHING,)]
        if node.get("not") in (True, {}):  # How Zod writes `undefined`.
            return [(node, _NOTHING)]
        if (id(node), opening) not in self._ways:
            target = [self.schema.resolve(node["$ref"])] if "$ref" in node else []
            ways = [(node, *way) for way in self.ways([*target, *node.get("allOf", ())], opening)]
            unions = [node[key] for key in ("anyOf", "oneOf") if key in node and opening != "nothing"]
            if opening == "conditions":
                # Kept, because nodes are known by their id.
                unions += self._outcomes.setdefault(id(node), list(_outcomes(node)))
            for branches in unions:
                options = [way for branch in branches for way in self._ways_of(branch, opening)]
                if len(ways) * len(options) <= MAX_SHAPES:
                    ways = [first + second for first, second in product(ways, options)]
            self._ways[id(node), opening] = ways
        return self._ways[id(node), opening]


def _outcomes(node: Json) -> Iterator[list[Json]]:
    """Each condition of a node, as a union that every valid value fits."""
    if "if" in node:
        met, unmet = node.get("then", True), node.get("else", True)
        yield [{"allOf": [node["if"], met]}, {"allOf": [_negated(node["if"]), unmet]}]
    for key, needed in node.get("dependentRequired", {}).items():
        if key in node.get("properties", ()):
            yield [{"properties": {key: False}}, {"required": [key, *needed]}]


def _negated(condition: Json) -> Json:
    """The opposite of the usual `if`, which tests one property; for any other, a schema that says nothing."""
    if not isinstance(condition, dict) or not set(condition) <= {"properties", "required", "type"}:
        return True
    tested = condition.get("properties", {})
    if len(tested) != 1 or not set(condition.get("required", ())) <= set(tested):
        return True
    return {"properties": {key: {"not": test} for key, test in tested.items()}}


class Slot:
    """A place in a value, and the nodes that all apply there."""

    def __init__(self, slots: _Slots, nodes: Nodes) -> None:
        self._slots = slots
        self.nodes = nodes

    def accepts(self, value: Json) -> bool:
        return all(self._slots.schema.accepts(node, value) for node in self.nodes)

    @cached_property
    def common(self) -> "Shape":
        """What holds whichever branch of a union is taken."""
        return self._slots.shape(self._slots.ways(self.nodes, "nothing")[0])

    @cached_property
    def shapes(self) -> tuple["Shape", ...]:
        """One for each way through the unions that some value could take."""
        return self._opened("unions")

    @cached_property
    def cases(self) -> tuple["Shape", ...]:
        """`shapes`, told apart further by the outcome of each `if` and `dependentRequired`."""
        return self._opened("conditions")

    @cached_property
    def possible(self) -> "Shape":
        """Every node that holds in some branch or under some condition. They need not hold together."""
        found = list(self.common.nodes)
        seen = set(map(id, found))
        for node in found:  # Grows as branches have branches.
            inner = [each for keys, each in subschemas(node) if keys[0] in IN_PLACE and keys[0] != "not"]
            found += (each for each in self._slots.of(inner).common.nodes if id(each) not in seen)
            seen.update(map(id, found[len(seen) :]))
        return self._slots.shape(tuple(found))

    @cached_property
    def types(self) -> frozenset[str]:
        return frozenset().union(*(shape.types for shape in self.shapes))

    @cached_property
    def tag(self) -> str | None:
        """The required property whose value alone tells the object shapes apart."""
        objects = self.shapes_of("object")
        for name in objects[0].properties if len(objects) > 1 else ():
            choices = [shape.member(name).common.choices for shape in objects if name in shape.required]
            if len(choices) == len(objects) and all(choices):
                values = [value for each in choices for value in each or ()]
                if not any(isinstance(value, dict | list) for value in values) and len(set(values)) == len(
                    values
                ):
                    return name
        return None

    def shapes_of(self, type_name: str) -> list["Shape"]:
        return [shape for shape in self.shapes if type_name in shape.types]

    def matching(self, value: Json) -> list["Shape"]:
        """The shapes that a valid value has."""
        shapes = self.shapes_of(type_of(value))
        return [shape.given(value) for shape in shapes if len(shapes) == 1 or shape.accepts(value)]

    def _opened(self, opening: _Opening) -> tuple["Shape", ...]:
        shapes = dict.fromkeys(map(self._slots.shape, self._slots.ways(self.nodes, opening)))
        return tuple(shape for shape in shapes if shape.types)


class Shape:
    """Nodes that all apply to one value, with every union among them decided or left aside."""

    def __init__(self, slots: _Slots, nodes: Nodes) -> None:
        self._slots = slots
        self.nodes = nodes

    @property
    def schema(self) -> Schema:
        return self._slots.schema

    def accepts(self, value: Json) -> bool:
        return self._slots.of(self.nodes).accepts(value)

    def stated(self, keyword: str) -> list[Json]:
        """The value of a keyword in each node that has it, outermost first."""
        return [node[keyword] for node in self.nodes if keyword in node]

    def within(self, keyword: str) -> Slot:
        """The slot of a keyword that holds one schema."""
        return self._slots.of(self.stated(keyword))

    def slot(self, *nodes: Json) -> Slot:
        return self._slots.of(nodes)

    def limits(self, keyword: str) -> list[Json]:
        """The tightest of a bound. Zod gives each integer JavaScript's own range, which says nothing."""
        stated = self.stated(keyword)
        if keyword.startswith(("min", "exclusiveMin")):
            return sorted(limit for limit in stated if limit > -_SAFE_INTEGER)[-1:]
        if keyword.startswith(("max", "exclusiveMax")):
            return sorted(limit for limit in stated if limit < _SAFE_INTEGER)[:1]
        return list(dict.fromkeys(stated))

    @cached_property
    def essence(self) -> Nodes:
        """The nodes that say something of their own, and not only in notes."""
        return tuple(node for node in self.nodes if node.keys() - _NOT_ITS_OWN)

    @cached_property
    def choices(self) -> list[Json] | None:
        lists = [[constant] for constant in self.stated("const")] + self.stated("enum")
        if not lists:
            return None
        return [each for each in lists[0] if all(any(same(each, it) for it in other) for other in lists[1:])]

    @cached_property
    def types(self) -> frozenset[str]:
        """Has `integer` wherever it has `number`."""
        types = self._stated_types
        if self.choices is not None:
            names = {type_of(choice) for choice in self.choices}
            types &= names | {"integer"} if "number" in names else names
        return types

    @cached_property
    def meant_types(self) -> list[str]:
        """What `type` names. Without it, `properties` means an object and `items` a list, yet others pass."""
        if not (stated := self.stated("type")):
            return [
                name for name, keys in _IMPLIED_BY.items() if any(keys & node.keys() for node in self.nodes)
            ]
        allowed = self._stated_types - ({"integer"} if "number" in self._stated_types else set())
        names = (name for each in stated for name in ([each] if isinstance(each, str) else each))
        return [name for name in dict.fromkeys(names) if name in allowed]

    @cached_property
    def _stated_types(self) -> frozenset[str]:
        types = ALL_TYPES
        for stated in self.stated("type"):
            names = {stated} if isinstance(stated, str) else set(stated)
            types &= names | {"integer"} if "number" in names else names
        return types

    @cached_property
    def keys(self) -> tuple[str, ...]:
        """Those that it describes or requires."""
        return tuple(dict.fromkeys([*self.properties, *self.required]))

    @cached_property
    def dependent_keys(self) -> set[str]:
        tables = self.stated("dependentRequired")
        return {name for table in tables for key, needed in table.items() for name in (key, *needed)}

    @cached_property
    def patterns(self) -> list[tuple[str, Slot]]:
        tables = self.stated("patternProperties")
        return [(pattern, self.slot(node)) for table in tables for pattern, node in table.items()]

    @cached_property
    def other_members(self) -> Slot:
        """For a key that no property or pattern describes. It has no nodes if nothing is said of those."""
        return self.within(
            "additionalProperties" if self.stated("additionalProperties") else "unevaluatedProperties"
        )

    @cached_property
    def is_closed(self) -> bool:
        """Whether it refuses the keys that no property or pattern describes."""
        return any(node is False for node in self.other_members.nodes)

    @cached_property
    def other_items(self) -> Slot:
        """For the items after `positions`."""
        return self.item(self.positions) if self.stated("items") else self.within("unevaluatedItems")

    @cached_property
    def required(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for names in self.stated("required") for name in names))

    @cached_property
    def properties(self) -> dict[str, Slot]:
        return {name: self._member(name) for declared in self.stated("properties") for name in declared}

    @cached_property
    def positions(self) -> int:
        """How many leading items have a schema of their own."""
        return max(map(len, self.stated("prefixItems")), default=0)

    @cached_property
    def checks(self) -> list[tuple[str, Json]]:
        """Each keyword that judges the value as a whole, with a schema of it alone."""
        return [
            (keyword, {key: node[key] for key in (keyword, "minContains", "maxContains") if key in node})
            for node in self.nodes
            for keyword in node
            if keyword in _CHECKS
        ]

    @cached_property
    def has_unopened_union(self) -> bool:
        taken = {id(node) for node in (*self.nodes, True)}
        unions = self.stated("anyOf") + self.stated("oneOf")
        return any(taken.isdisjoint(map(id, branches)) for branches in unions)

    def member(self, key: str) -> Slot:
        return self.properties.get(key) or self._member(key)

    def item(self, index: int) -> Slot:
        return self._items[min(index, self.positions)]

    def given(self, value: Json) -> "Shape":
        """This shape with the conditional schemas that the value brings into force."""
        if not self._conditional:
            return self
        extra = []
        for node in self._conditional:
            if "if" in node:
                extra.append(node.get("then" if self.slot(node["if"]).accepts(value) else "else", True))
            if isinstance(value, dict):
                extra += [each for name, each in node.get("dependentSchemas", {}).items() if name in value]
        in_force = self._slots.of(extra).common.given(value)
        return self._slots.shape(self.nodes + in_force.nodes)

    @cached_property
    def _conditional(self) -> Nodes:
        return tuple(node for node in self.nodes if "if" in node or "dependentSchemas" in node)

    @cached_property
    def _items(self) -> list[Slot]:
        return [
            self._slots.of(
                node["prefixItems"][index] if index < len(node.get("prefixItems", ())) else node["items"]
                for node in self.nodes
                if "items" in node or index < len(node.get("prefixItems", ()))
            )
            for index in range(self.positions + 1)
        ]

    def _member(self, key: str) -> Slot:
        found = []
        for node in self.nodes:
            own = [node["properties"][key]] if key in node.get("properties", ()) else []
            own += [
                each for pattern, each in node.get("patternProperties", {}).items() if matches(pattern, key)
            ]
            found += own or ([node["additionalProperties"]] if "additionalProperties" in node else [])
        return self._slots.of(found)
