"""Mistakes that leave a schema valid: JSON Schema passes over unknown keys, so nothing checks them."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache

from surestep.spec.schema.drafts import Draft, with_numeric_bounds
from surestep.spec.schema.faults import TYPE_SYNONYMS, TYPES, SchemaError, keyword_fault
from surestep.spec.schema.references import Place, Resources
from surestep.spelling import correction
from surestep.values import Json

_CONSTRAINTS = (
    *("type", "enum", "format", "pattern", "minLength", "maxLength", "multipleOf"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("items", "prefixItems", "minItems", "maxItems", "uniqueItems"),
    *("properties", "required", "additionalProperties", "patternProperties", "dependentRequired"),
    *("minProperties", "maxProperties", "unevaluatedProperties", "unevaluatedItems"),
    *("allOf", "anyOf", "oneOf", "$ref", "nullable"),
)
_NOTES = frozenset({"title", "description", "default", "example", "examples", "$schema", "$id", "$comment"})
_OTHER_KEYWORDS = frozenset(
    {
        *("const", "not", "if", "then", "else", "contains", "minContains", "maxContains", "additionalItems"),
        *("propertyNames", "dependencies", "dependentSchemas", "contentSchema", "$defs", "definitions"),
    }
)
_KEYWORDS = frozenset({*_CONSTRAINTS, *_NOTES, *_OTHER_KEYWORDS})
_SPELLINGS = {keyword.lower(): keyword for keyword in _CONSTRAINTS} | {"min": "minimum", "max": "maximum"}

_WRAPPED = ("schema", "parameters", "input_schema", "inputSchema")

_BY_LETTERS = {(spelling[0], *sorted(spelling)): keyword for spelling, keyword in _SPELLINGS.items()}
_VENDORS = re.compile(r"x|[^a-z$]|\$(?![ref]{3,4}$)|.*[:./]", re.IGNORECASE)
"""Such as `x-order`, `_format`, `@type`, `$$ref` and `sap:type`."""


def misspellings(resources: Resources) -> Iterator[SchemaError]:
    """Other unknown keys are annotations."""
    for place in resources.used:
        unknown = [key for key in place.keywords if key not in _KEYWORDS and not _VENDORS.match(key)]
        misspelt = {key: meant for key in unknown if (meant := _meant(key, place))}
        for key, meant in misspelt.items():
            message = f"`{key}` is no keyword, so nothing would check it. Did you mean `{meant}`?"
            fix = correction(key, _CONSTRAINTS)
            yield place.fault(message, key, fix=fix if fix and fix.meant == meant else None)
        if place.keywords.get("nullable") in ("yes", "true"):
            yield place.fault("`nullable` takes true or false, and this is text", "nullable")
        if pointer := _schema_within(place):
            yield place.fault(
                "this holds a schema but is none, so every value would pass. "
                f"Name the schema with a `$ref` that ends in `{pointer}`"
            )
        elif place.draft == Draft.UNDECLARED or place is resources.root:
            if not misspelt and (field := _stray_field(place, unknown)):
                form = f"{{type: object, properties: {{{field}: {{type: …}}}}}}"
                yield place.fault(
                    f"fields go under `properties`, or nothing would check them: write {form}", field
                )
            if place.file == resources.root.file and _has_stray_dash(place):
                yield place.fault(
                    "a list as `items` checks items by position, so this checks only the first. "
                    "For all items, write the schema without the list. For the first, use `prefixItems`",
                    "items",
                )


def _meant(key: str, place: Place) -> str | None:
    keyword = _nearest(key)
    if keyword is None or keyword in place.node:
        return None
    if key == "ref" and not re.search(r"[#/.]", str(place.node[key])):
        return None  # Mongoose names a collection so.
    if key.lower() != keyword.lower() and sorted(key) == sorted(keyword):
        return keyword  # Letters that changed places are nobody's own key, whatever the value.
    written = with_numeric_bounds({"minimum": 0, "maximum": 0, keyword: place.node[key]})
    return None if keyword_fault(written, place.draft) else keyword


@lru_cache(maxsize=1024)
def _nearest(key: str) -> str | None:
    folded = key.lower().replace("_", "").replace("-", "")
    for spelling in get_close_matches(folded, _SPELLINGS, n=1, cutoff=0.85):
        # A keyword with one more word, as in `requiredIf`, is somebody's own.
        if spelling not in folded or len(folded) - len(spelling) < 2:
            return _SPELLINGS[spelling]
    return _BY_LETTERS.get((folded[:1], *sorted(folded)))


def _schema_within(place: Place) -> str | None:
    """The pointer to it, in an OpenAPI document, one of its bodies, or a provider's wrapper."""
    node = place.keywords
    if (node.keys() & _KEYWORDS) - _NOTES:
        return None
    if "info" in node and not node.keys().isdisjoint(("openapi", "swagger")):
        return "#/components/schemas/NAME" if "openapi" in node else "#/definitions/NAME"
    for media, body in node["content"].items() if isinstance(node.get("content"), dict) else ():
        if "/" in media and isinstance(body, dict) and "schema" in body:
            return f"/content/{media.replace('/', '~1')}/schema"
    is_named = isinstance(node.get("name"), str) and node["name"] not in (*TYPES, *TYPE_SYNONYMS)
    return next((f"#/{key}" for key in _WRAPPED if is_named and _is_typed(node.get(key))), None)


def _is_typed(node: Json) -> bool:
    return isinstance(node, dict) and node.get("type") == "object"


def _stray_field(place: Place, unknown: list[str]) -> str | None:
    node = place.keywords
    if (node.keys() & _KEYWORDS) - {*_NOTES, "type", "required", "nullable"} or node.get(
        "type", "object"
    ) != "object":
        return None
    for key in unknown:
        name = node[key].get("type") if isinstance(node[key], dict) else node[key]
        if isinstance(name, str) and (name in TYPES or name in TYPE_SYNONYMS):
            return key
    return None


def _has_stray_dash(place: Place) -> bool:
    """In YAML, one dash too many turns the schema of all items into that of the first."""
    items = place.keywords.get("items")
    is_by_hand = place.draft == Draft.UNDECLARED and not (place.file or ".json").lower().endswith(".json")
    is_alone = isinstance(items, list) and len(items) == 1
    return is_by_hand and is_alone and {"additionalItems", "maxItems"}.isdisjoint(place.keywords)
