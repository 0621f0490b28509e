"""Turns a schema and its files into one draft 2020-12 document whose references are all local."""

import re
from collections.abc import Container
from typing import TypeAlias

from surestep.spec.schema.drafts import modernised, or_null
from surestep.spec.schema.keywords import IN_PLACE, map_subschemas
from surestep.spec.schema.references import MAX_SUBSCHEMAS, Place, Resources
from surestep.values import MAX_DEPTH, Json

MAX_ALTERNATIVES = 10_000

_Scope: TypeAlias = frozenset[tuple[str, Place]]
"""The outermost `$dynamicAnchor` of each name on the way to a place. Nearly always empty."""
_Use: TypeAlias = tuple[Place, _Scope]


def free_name(wanted: str, taken: Container[str]) -> str:
    """A name for `$defs` that needs no escaping in a reference."""
    stem = name = re.sub(r"[^A-Za-z0-9_.-]", "_", wanted) or "schema"
    number = 1
    while name in taken:
        number += 1
        name = f"{stem}_{number}"
    return name


def normalise(resources: Resources, *, nullable: bool) -> Json:
    """Without `nullable`, that key stays as it was written."""
    return _Bundler(resources, nullable).document()


class _Bundler:
    def __init__(self, resources: Resources, nullable: bool) -> None:
        self.resources = resources
        self.nullable = nullable
        self.refs: dict[_Use, str] = {}
        self.pending: list[tuple[str, _Use]] = []
        self.definitions: dict[str, Json] = {}
        self.weights: dict[_Use, int] = {}
        self.written = 0

    def document(self) -> Json:
        root = self.enter(self.resources.root, frozenset())
        self.weigh(root, ())
        while root[0].keywords.keys() == {"$ref"} and _is_bare(root[0]):
            self.refs[root] = "#"
            root = self.target(root, "$ref")
        self.refs[root] = "#"
        document = self.write(root)
        for name, use in self.pending:  # Grows as definitions name others.
            self.definitions[name] = self.write(use)
        return {**document, "$defs": self.definitions} if self.definitions else document

    def enter(self, place: Place, scope: _Scope) -> _Use:
        anchors = self.resources.dynamic_anchors.get(place.base)
        return place, frozenset((anchors | dict(scope)).items()) if anchors else scope

    def target(self, use: _Use, keyword: str) -> _Use:
        place, scope = use
        target = place.targets[keyword]
        anchor = place.node[keyword].partition("#")[2]
        if keyword != "$ref" and anchor in self.resources.dynamic_anchors.get(target.base, ()):
            target = dict(scope).get(anchor, target)
        return self.enter(target, scope)

    def weigh(self, use: _Use, trail: tuple[_Use, ...]) -> int:
        """How many schemas judge the same value as this one does. Refuses a number without end."""
        if use in self.weights:
            return self.weights[use]
        place, scope = use
        trail = (*trail, use)
        if len(trail) > MAX_DEPTH:
            raise place.fault(f"more than {MAX_DEPTH} schemas in a row refer to each other")
        weight = 1
        for keyword in place.targets:
            target = self.target(use, keyword)
            if target in trail:
                raise place.fault(
                    f"`{place.node[keyword]}` leads back here without end. "
                    "A schema may refer to itself only for a property or an item",
                    keyword,
                )
            weight += self.weigh(target, trail)
        for keys, child in place.parts.items():
            if keys[0] in IN_PLACE:
                weight += self.weigh(self.enter(child, scope), trail)
        if weight > MAX_ALTERNATIVES:
            raise place.fault(f"this combines more than {MAX_ALTERNATIVES:,} schemas for one value")
        self.weights[use] = weight
        return weight

    def write(self, use: _Use) -> Json:
        place, scope = use
        if not isinstance(place.node, dict):
            return place.node
        self.weigh(use, ())
        self.written += 1
        if self.written > MAX_SUBSCHEMAS:
            raise place.fault(f"a schema may have at most {MAX_SUBSCHEMAS:,} parts")
        node = map_subschemas(
            {key: held for key, held in place.keywords.items() if key == "$ref" or key not in place.targets},
            lambda keys, _: self.write(self.enter(place.children[keys], scope)),
        )
        refs = [self.ref(self.target(use, keyword)) for keyword in place.targets]
        if refs:
            node["$ref"] = refs[0]
        if refs[1:]:
            node["allOf"] = [*node.get("allOf", ()), {"$ref": refs[1]}]
        node = modernised(node)
        return or_null(node) if self.nullable and place.node.get("nullable") is True else node

    def ref(self, use: _Use) -> str:
        if use not in self.refs:
            place = use[0]
            wanted = str(place.path[-1]) if place.path else place.base.rpartition("/")[2].partition(".")[0]
            name = free_name(wanted, self.definitions)
            self.definitions[name] = True
            self.pending.append((name, use))
            self.refs[use] = f"#/$defs/{name}"
        return self.refs[use]


def _is_bare(place: Place) -> bool:
    """Whether a reference has nothing beside it but identifiers and definitions."""
    return all(key.startswith("$") or key in ("id", "definitions") for key in place.node)
