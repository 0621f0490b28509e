"""Says what is wrong with a schema, and at which keyword."""

from difflib import get_close_matches

import jsonschema_rs

from surestep.errors import SurestepError
from surestep.spec.schema.drafts import Draft
from surestep.spec.schema.keywords import KeyPath, is_schema, map_subschemas
from surestep.spec.schema.patterns import backtracks, strict
from surestep.spelling import Correction, correction
from surestep.values import Json, NotJsonError, dump_json, to_json

_META_2020 = "https://json-schema.org/draft/2020-12/schema"

TYPES = ("string", "number", "integer", "boolean", "object", "array", "null")
TYPE_SYNONYMS = {
    "str": "string",
    "text": "string",
    "date": "string",
    "int": "integer",
    "float": "number",
    "double": "number",
    "decimal": "number",
    "bool": "boolean",
    "dict": "object",
    "map": "object",
    "list": "array",
    "none": "null",
}
_A_SCHEMA = "a schema, such as {type: string}"
_EXPECTED = {
    keyword: expected
    for keywords, expected in {
        "required": "a list of different property names, beside `properties`",
        "enum examples": "a list of values",
        "allOf anyOf oneOf prefixItems": "a list of at least one schema",
        "properties patternProperties dependentSchemas $defs definitions": "a mapping of names to schemas",
        "minimum maximum exclusiveMinimum exclusiveMaximum": "a number",
        "multipleOf": "a number above 0",
        "minLength maxLength minItems maxItems minProperties maxProperties": "a whole number, 0 or more",
        "minContains maxContains": "a whole number, 0 or more",
        "uniqueItems deprecated readOnly writeOnly": "true or false",
        "title description format pattern $ref $comment": "text",
        "additionalProperties unevaluatedProperties unevaluatedItems": f"true, false or {_A_SCHEMA}",
        "items contains propertyNames not if then else": _A_SCHEMA,
    }.items()
    for keyword in keywords.split()
}


class SchemaError(SurestepError):
    """A schema that can't be used. `path` leads to the fault, within the contents of the file `uri`."""

    def __init__(
        self, message: str, uri: str | None = None, path: KeyPath = (), fix: Correction | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.uri = uri
        self.path = path
        self.fix = fix


def _follow(value: Json, parts: list[str | int]) -> tuple[KeyPath, Json]:
    """A validator's path with what it leads to. The validator reports a key such as "1" as a number."""
    path: list[str | int] = []
    for part in parts:
        path.append(str(part) if isinstance(value, dict) else int(part))
        value = value[path[-1]]
    return tuple(path), value


def keyword_fault(node: dict[str, Json], draft: Draft) -> tuple[str, KeyPath] | None:
    """The first fault of a node, leaving its subschemas aside, as a message and a path within it."""
    own = map_subschemas(node, lambda _, child: True if is_schema(child) else child)
    items = own.get("items")
    if isinstance(items, list) and draft != Draft.V2020 and "prefixItems" not in own:
        own["items"] = next((item for item in items if item is not True), True)
    if not is_schema(own.get("additionalItems", True)):
        return f"`additionalItems` must be true, false or {_A_SCHEMA}", ("additionalItems",)
    try:
        jsonschema_rs.meta.validate({**to_json(own), "$schema": _META_2020})
    except NotJsonError as error:
        return f"this part of the schema {error.message}", tuple(error.parts)
    except jsonschema_rs.ValidationError as error:
        path, found = _follow(own, _deepest(error).instance_path)
        return _explain(path, found, error.message), path
    return _pattern_fault(node)


def type_correction(node: dict[str, Json], path: KeyPath) -> Correction | None:
    """For the fault at `path`. `date` would need a `format` too, and `null` quotes."""
    written = _follow(node, list(path))[1] if path[:1] == ("type",) else None
    if not isinstance(written, str) or written.lower() == "date":
        return None
    meant = TYPE_SYNONYMS.get(written.lower())
    fix = Correction(written, meant) if meant else correction(written, TYPES)
    return fix if fix and fix.meant != "null" else None


def _pattern_fault(node: dict[str, Json]) -> tuple[str, KeyPath] | None:
    patterns: dict[KeyPath, str] = {("patternProperties", it): it for it in node.get("patternProperties", ())}
    if "pattern" in node:
        patterns["pattern",] = node["pattern"]
    for path, pattern in patterns.items():
        try:
            backtracks(strict(pattern))
        except ValueError:
            return f"`{pattern}` is not a valid regular expression", path
    return None


def _deepest(error: jsonschema_rs.ValidationError) -> jsonschema_rs.ValidationError:
    branches = getattr(error.kind, "context", ())
    inner = [_deepest(each) for branch in branches for each in branch]
    return max([error, *inner], key=lambda each: len(each.instance_path))


def _explain(path: KeyPath, found: Json, fallback: str) -> str:
    key, parent = (None, None, *path)[-1], (None, None, *path)[-2]
    if parent in ("properties", "patternProperties", "$defs", "definitions") and not isinstance(found, dict):
        if found in TYPES:
            return f"`{key}` must be a schema: write {{type: {found}}}"
        if key not in _EXPECTED and key != "type":
            return f"`{key}` must be {_A_SCHEMA}"
        if key == "required":
            return "`required` belongs beside `properties`, not inside it"
    keyword = parent if isinstance(key, int) else key
    if keyword == "type":
        return _explain_type(found)
    if keyword == "items" and isinstance(found, list):
        return "`items` takes one schema for all items. For a schema by position, use `prefixItems`"
    if keyword not in _EXPECTED:
        return f"`{keyword}` is not valid: {fallback[:200]}"
    return f"`{keyword}` must be {_EXPECTED[keyword]}"


def _explain_type(found: Json) -> str:
    if found is None:
        return 'the type null needs quotes: write "null"'
    if isinstance(found, str):
        word = found.lower()
        nearest = TYPE_SYNONYMS.get(word) or next(iter(get_close_matches(word, TYPES, 1)), None)
        advice = f"Did you mean `{nearest}`?" if nearest else f"Use one of {', '.join(TYPES)}"
        return f"{dump_json(found)} is not a type. {advice}"
    return f"`type` must be one of {', '.join(TYPES)}, or a list of different ones"
