"""What a schema says about each place in a value, with `$ref`, `allOf` and unions worked out on demand."""

from collections.abc import Iterable
from functools import cached_property
from itertools import product

from surestep.spec.schema import Schema
from surestep.spec.schema.keywords import BOUNDS
from surestep.spec.schema.patterns import matches
from surestep.values import Json

MAX_SHAPES = 256
ALL_TYPES = frozenset({"object", "array", "string", "number", "integer", "boolean", "null"})

_TYPE_NAMES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "integer", float: "number"}

_CHECKS = frozenset({"contains", "format", "not", "pattern", "uniqueItems"}).union(*BOUNDS.values())
_NOTHING: Json = {"enum": []}

Nodes = tuple[Json, ...]


def type_of(value: Json) -> str:
    return _TYPE_NAMES.get(type(value), "null")


def same(left: Json, right: Json) -> bool:
    """Equality as JSON has it: 1 is 1.0, but is not true."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def root_slot(schema: Schema) -> "Slot":
    return schema.derived(_Slots).of([schema.document])


class _Slots:
    """One Slot or Shape for each set of nodes, so that a recursive schema gives a finite graph."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self._known: dict[tuple[int, ...], Slot] = {}
        self._shapes: dict[tuple[int, ...], Shape] = {}

    def shape(self, nodes: Nodes) -> "Shape":
        key = tuple(map(id, nodes))
        return self._shapes.get(key) or self._shapes.setdefault(key, Shape(self, nodes))

    def of(self, nodes: Iterable[Json]) -> "Slot":
        distinct = {id(node): node for node in nodes}
        key = tuple(distinct)
        return self._known.get(key) or self._known.setdefault(key, Slot(self, tuple(distinct.values())))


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
        return self._slots.shape(self._expand(self.nodes, unions=False)[0])

    @cached_property
    def shapes(self) -> tuple["Shape", ...]:
        """One for each way through the unions that some value could take."""
        ways = self._expand(self.nodes, unions=True)
        shapes = [self._slots.shape(way) for way in ways]
        return tuple(shape for shape in shapes if shape.types)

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

    def _expand(self, nodes: Iterable[Json], *, unions: bool) -> list[Nodes]:
        ways: list[Nodes] = [()]
        for node in nodes:
            if isinstance(node, bool):
                ways = ways if node else [(_NOTHING,)]
                continue
            target = [self._slots.schema.resolve(node["$ref"])] if "$ref" in node else []
            factors = [[(node,)], self._expand([*target, *node.get("allOf", ())], unions=unions)]
            for keyword in ("anyOf", "oneOf"):
                if unions and keyword in node:
                    factors.append(
                        [way for each in node[keyword] for way in self._expand([each], unions=True)]
                    )
            for factor in factors:
                # Past the limit a union is left unopened: less is then known, but nothing false.
                if len(ways) * len(factor) <= MAX_SHAPES:
                    ways = [first + second for first, second in product(ways, factor)]
        return ways


class Shape:
    """Nodes that all apply to one value, with every union among them decided or left aside."""

    def __init__(self, slots: _Slots, nodes: Nodes) -> None:
        self._slots = slots
        self.nodes = nodes

    def accepts(self, value: Json) -> bool:
        return self._slots.of(self.nodes).accepts(value)

    def stated(self, keyword: str) -> list[Json]:
        """The value of a keyword in each node that has it, outermost first."""
        return [node[keyword] for node in self.nodes if keyword in node]

    def within(self, keyword: str) -> Slot:
        """The slot of a keyword that holds one schema."""
        return self._slots.of(self.stated(keyword))

    def slot(self, node: Json) -> Slot:
        return self._slots.of([node])

    @cached_property
    def choices(self) -> list[Json] | None:
        lists = [[constant] for constant in self.stated("const")] + self.stated("enum")
        if not lists:
            return None
        return [each for each in lists[0] if all(any(same(each, it) for it in other) for other in lists[1:])]

    @cached_property
    def types(self) -> frozenset[str]:
        """Has `integer` wherever it has `number`."""
        types = ALL_TYPES
        for stated in self.stated("type"):
            names = {stated} if isinstance(stated, str) else set(stated)
            types &= names | {"integer"} if "number" in names else names
        if self.choices is not None:
            names = {type_of(choice) for choice in self.choices}
            types &= names | {"integer"} if "number" in names else names
        return types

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
        taken = {id(node) for node in self.nodes}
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
