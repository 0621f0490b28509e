"""How the drafts of JSON Schema differ, and how each one's keywords are written in 2020-12."""

import re
from enum import IntEnum

from surestep.spec.schema.keywords import NOTES
from surestep.spec.schema.patterns import strict
from surestep.values import Json


class Draft(IntEnum):
    V4 = 4
    V6 = 6
    V7 = 7
    V2019 = 2019
    V2020 = 2020
    UNDECLARED = 9999
    """2020-12, and also each older form that has no other meaning there."""


EXCLUSIVE = {"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"}

_NAMED = re.compile(r"json-schema\.org/draft[-/](\d{1,4})")
_BY_NUMBER = {draft.value: draft for draft in Draft} | {5: Draft.V4}
_SINCE = {
    **dict.fromkeys(("const", "contains", "propertyNames"), Draft.V6),
    **dict.fromkeys(("if", "then", "else"), Draft.V7),
    **dict.fromkeys(("dependentRequired", "dependentSchemas", "maxContains", "minContains"), Draft.V2019),
    **dict.fromkeys(("unevaluatedItems", "unevaluatedProperties"), Draft.V2019),
    **dict.fromkeys(("$dynamicRef", "prefixItems"), Draft.V2020),
}
_IDENTIFYING = frozenset({"$schema", "$id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$vocabulary"})
_NOTE_TYPES = {"examples": list, "$comment": str, "deprecated": bool, "readOnly": bool, "writeOnly": bool}
_EMPTY: tuple[tuple[str, Json], ...] = (("title", None), ("description", None), ("prefixItems", []))
"""The meta-schema forbids these, but they are written, and can only mean nothing."""
_BESIDE_A_REF = frozenset({"$ref", "title", "description", "default", "examples"})
_COMBINING = frozenset({"$ref", "allOf", "anyOf", "oneOf", "not", "if", "const"})


def draft_named(name: Json) -> Draft | None:
    """None for one that is not supported. OpenAPI and others name meta-schemas of their own."""
    if not isinstance(name, str):
        return None
    named = _NAMED.search(name)
    return _BY_NUMBER.get(int(named[1])) if named else Draft.UNDECLARED


def in_force(node: dict[str, Json], draft: Draft) -> dict[str, Json]:
    """A node without its identifiers, and without what its draft passes over. Vendors' keys stay."""
    if draft <= Draft.V7 and "$ref" in node:
        node = {key: held for key, held in node.items() if key in _BESIDE_A_REF}
    return {
        key: held
        for key, held in node.items()
        if key not in _IDENTIFYING
        and draft >= _SINCE.get(key, Draft.V4)
        and isinstance(held, _NOTE_TYPES.get(key, object))
        and (key, held) not in _EMPTY
        and (key != "id" or draft != Draft.V4)
        and (key != "$recursiveRef" or draft == Draft.V2019)
        and (key != "additionalItems" or isinstance(node.get("items"), list))
    }


def with_numeric_bounds(node: dict[str, Json]) -> dict[str, Json]:
    """Generators write draft 4's `exclusiveMinimum: true` whatever draft they declare."""
    for keyword, bound in EXCLUSIVE.items():
        if node.get(keyword) is False:
            node = {key: held for key, held in node.items() if key != keyword}
        elif node.get(keyword) is True and type(node.get(bound)) in (int, float):
            node = {keyword if key == bound else key: held for key, held in node.items() if key != keyword}
    return node


def modernised(node: dict[str, Json]) -> dict[str, Json]:
    """With a list as `items`, and `dependencies`, in their later forms, and patterns in strict syntax."""
    if "pattern" in node:
        node["pattern"] = strict(node["pattern"])
    if "patternProperties" in node:
        node["patternProperties"] = {strict(it): held for it, held in node["patternProperties"].items()}
    if isinstance(node.get("items"), list):
        renamed = {"items": "prefixItems", "additionalItems": "items"}
        node = {renamed.get(key, key): held for key, held in node.items() if (key, held) != ("items", [])}
    for name, needed in node.pop("dependencies", {}).items():
        keyword = "dependentRequired" if isinstance(needed, list) else "dependentSchemas"
        if name in node.get(keyword, ()):
            node["allOf"] = [*node.get("allOf", ()), {keyword: {name: needed}}]
        else:
            node.setdefault(keyword, {})[name] = needed
    return node


def or_null(node: dict[str, Json]) -> dict[str, Json]:
    """What OpenAPI's `nullable: true` is written to mean, beside `enum`, `$ref` or `allOf` too."""
    node = {key: held for key, held in node.items() if key != "nullable"}
    if not _COMBINING.isdisjoint(node):
        notes = {key: node.pop(key) for key in list(node) if key in NOTES}
        return {"anyOf": [node, {"type": "null"}], **notes}
    for keyword, null in (("type", "null"), ("enum", None)):
        if keyword in node:
            listed = node[keyword] if isinstance(node[keyword], list) else [node[keyword]]
            node[keyword] = listed if null in listed else [*listed, null]
    return node
