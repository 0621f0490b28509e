"""Says what is wrong with a schema, and at which keyword."""

from difflib import get_close_matches

import jsonschema_rs

from surestep.errors import SurestepError
from surestep.spec.schema.keywords import KeyPath
from surestep.values import Json, dump_json

DRAFT_2020 = "https://json-schema.org/draft/2020-12/schema"
DRAFT_7 = "http://json-schema.org/draft-07/schema#"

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
        "$id": "a URI with no #fragment",
        "additionalProperties unevaluatedProperties unevaluatedItems": f"true, false or {_A_SCHEMA}",
        "items contains propertyNames not if then else": _A_SCHEMA,
    }.items()
    for keyword in keywords.split()
}


class SchemaError(SurestepError):
    """A schema that can't be used. `path` leads to the fault, within the contents of the file `uri`."""

    def __init__(self, message: str, uri: str | None = None, path: KeyPath = ()) -> None:
        super().__init__(message)
        self.message = message
        self.uri = uri
        self.path = path


def draft_named(name: Json) -> str | None:
    """The supported draft that a `$schema` names, however it spells the scheme and the closing `#`."""
    for draft in (DRAFT_2020, DRAFT_7):
        if isinstance(name, str) and name.partition("//")[2].rstrip("#") == draft.split("//")[1].rstrip("#"):
            return draft
    return None


def _follow(value: Json, parts: list[str | int]) -> tuple[KeyPath, Json]:
    """A validator's path with what it leads to. The validator reports a key such as "1" as a number."""
    path: list[str | int] = []
    for part in parts:
        path.append(str(part) if isinstance(value, dict) else int(part))
        value = value[path[-1]]
    return tuple(path), value


def keyword_fault(node: dict[str, Json], draft: str) -> tuple[str, KeyPath] | None:
    """The first fault against the draft's meta-schema, as a message and a path within the node."""
    try:
        jsonschema_rs.meta.validate({**node, "$schema": draft})
    except jsonschema_rs.ValidationError as error:
        path, found = _follow(node, _deepest(error).instance_path)
        return _explain(path, found, error.message), path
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
