"""Slips that leave a schema valid. JSON Schema passes over unknown keys, so what they ask goes unchecked."""

from collections.abc import Iterator
from difflib import get_close_matches

from surestep.spec.schema.faults import DRAFT_2020, TYPE_SYNONYMS, TYPES, keyword_fault
from surestep.spec.schema.keywords import KeyPath, subschemas
from surestep.values import Json

_CONSTRAINTS = (
    *("type", "enum", "format", "pattern", "minLength", "maxLength", "multipleOf"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("items", "prefixItems", "minItems", "maxItems", "uniqueItems"),
    *("properties", "required", "additionalProperties", "patternProperties", "dependentRequired"),
    *("minProperties", "maxProperties", "unevaluatedProperties", "unevaluatedItems"),
    *("allOf", "anyOf", "oneOf", "$ref"),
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

Slip = tuple[str, KeyPath]


def slips(node: Json, path: KeyPath = (), *, is_library: bool = False) -> Iterator[Slip]:
    """Other unknown keys are annotations. The top of a library may be any collection of schemas."""
    if not isinstance(node, dict):
        return
    unknown = [key for key in node if key not in _KEYWORDS and not key.startswith("x-")]
    if unknown and not is_library:
        misspelt = {key: meant for key in unknown if (meant := _meant(key, node))}
        for key, meant in misspelt.items():
            yield f"`{key}` is no keyword, so nothing would check it. Did you mean `{meant}`?", (*path, key)
        if not misspelt and _lacks_properties(node, unknown):
            form = f"{{type: object, properties: {{{unknown[0]}: {{type: …}}}}}}"
            yield (
                f"fields go under `properties`, or nothing would check them: write {form}",
                (*path, unknown[0]),
            )
    for keys, child in subschemas(node):
        yield from slips(child, (*path, *keys))


def _meant(key: str, node: dict[str, Json]) -> str | None:
    folded = key.lower().replace("_", "").replace("-", "")
    for spelling in get_close_matches(folded, _SPELLINGS, n=1, cutoff=0.85):
        keyword = _SPELLINGS[spelling]
        if keyword not in node and keyword_fault({keyword: node[key]}, DRAFT_2020) is None:
            return keyword
    return None


def _lacks_properties(node: dict[str, Json], unknown: list[str]) -> bool:
    if node.keys() - {*unknown, *_NOTES, "type", "required"} or node.get("type", "object") != "object":
        return False
    named = (node[key].get("type") if isinstance(node[key], dict) else node[key] for key in unknown)
    return any(isinstance(name, str) and (name in TYPES or name in TYPE_SYNONYMS) for name in named)
