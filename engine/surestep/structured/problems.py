"""Turns the validator's errors into brief problems that say what is expected. No text or container is quoted."""

from collections.abc import Iterator, Sequence
from itertools import islice

from jsonschema_rs import ValidationError

from surestep.spec.schema import Schema
from surestep.spec.schema_faults import follow
from surestep.spec.schema_keywords import KeyPath
from surestep.structured.shapes import root_slot, type_of
from surestep.structured.wording import BOUNDS, bound, counted, format_name, one_of
from surestep.values import Json, Problem, dump_json, format_path

MAX_PROBLEMS = 100

_MAX_CHOICES = 30
_MAX_KEY_LENGTH = 80
_TYPES = {
    "object": "an object",
    "array": "a list",
    "string": "a string",
    "integer": "an integer",
    "number": "a number",
    "boolean": "a boolean",
    "null": "null",
}


def find_problems(value: Json, schema: Schema) -> tuple[Problem, ...]:
    """Why a value is not valid. Never empty."""
    found = (problem for error in schema.errors(value) for problem in _explain(error, value))
    problems = dict.fromkeys([*_wrapping(value, schema), *islice(found, MAX_PROBLEMS)])
    if next(found, None):
        problems[Problem("", "has more problems than are listed here")] = None
    return tuple(problems) or (Problem("", "does not fit the schema"),)


def _wrapping(value: Json, schema: Schema) -> Iterator[Problem]:
    if isinstance(value, dict) and len(value) == 1:
        [(key, inner)] = value.items()
        declared = any(key in shape.properties for shape in root_slot(schema).shapes)
        if not declared and isinstance(inner, dict | list) and schema.is_valid(inner):
            yield _problem((key,), "is a wrapper: leave it out, and give what it holds at the top level")


def _problem(path: KeyPath, message: str) -> Problem:
    short = (part[:_MAX_KEY_LENGTH] if isinstance(part, str) else part for part in path)
    return Problem(format_path(short), message)


def _explain(error: ValidationError, root: Json) -> Iterator[Problem]:
    path, found = follow(root, error.instance_path)
    keyword, details = error.kind.name, error.kind.as_dict()
    if keyword == "required":
        yield _problem((*path, details["property"]), "is required")
    elif keyword in ("additionalProperties", "unevaluatedProperties"):
        yield from (_problem((*path, key), "is not allowed: leave it out") for key in details["unexpected"])
    elif keyword == "propertyNames":
        inner = details["error"]
        yield _problem((*path, inner.instance), f"is a key that {_expectation(inner, inner.instance)}")
    elif keyword in ("anyOf", "oneOf") and details["context"] and all(details["context"]):
        yield from _explain_union(error, root)
    else:
        yield _problem(path, _expectation(error, found))


def _expectation(error: ValidationError, found: Json) -> str:
    keyword, details = error.kind.name, error.kind.as_dict()
    if keyword in BOUNDS:
        limit = bound(keyword, next(iter(details.values())))
        return f"must have {limit}, not {len(found)}" if BOUNDS[keyword][1] else f"must be {limit}"
    match keyword:
        case "type" | "enum" | "const":
            return _must_be([error], found)
        case "format":
            return f"must be {format_name(details['format'])}"
        case "pattern" if "pattern" in details:
            return f"must match the pattern {details['pattern']}"
        case "uniqueItems":
            return "must not have the same item twice"
        case "contains":
            return "must have an item of the kind that is asked for"
        case "minContains" | "maxContains":
            relation = "at least" if keyword == "minContains" else "at most"
            return f"must have {relation} {counted(details['limit'], 'item')} of the kind that is asked for"
        case "additionalItems":
            return f"must have {bound('maxItems', details['limit'])}, not {len(found)}"
        case "unevaluatedItems":
            return "has items that are not allowed"
        case "falseSchema":
            return "is not allowed: leave it out"
        case "not":
            return _must_not(details["schema"])
        case "oneOf" if not all(details["context"]):
            return "fits several of the allowed forms, and must fit exactly one"
    return str(details.get("message") or f"does not fit the schema's `{keyword}`")


def _must_not(node: Json) -> str:
    match node:
        case {"const": choice, **rest} | {"enum": [choice], **rest} if not rest:
            return f"must not be {dump_json(choice)}"
        case {"enum": choices, **rest} if choices and not rest:
            return f"must not be {one_of(choices)}"
        case {"required": names, **rest} if not rest:
            return f"must not have {' together with '.join(names)}"
    return f"must not fit {dump_json(node)[:200]}"


def _must_be(errors: Sequence[ValidationError], found: Json) -> str:
    """One expectation from `type`, `enum` and `const` errors that are alternatives to each other."""
    types: list[str] = []
    choices: list[Json] = []
    for error in errors:
        details = error.kind.as_dict()
        types += details.get("types", ())
        choices += [details["expected_value"]] if "expected_value" in details else details.get("options", ())
    expected = [words for name, words in _TYPES.items() if name in types]
    if choices:
        more = f" and {len(choices) - _MAX_CHOICES} more" if len(choices) > _MAX_CHOICES else ""
        return "must be " + " or ".join([one_of(choices[:_MAX_CHOICES]) + more, *expected])
    if not expected:
        return "is not allowed: leave it out"
    actual = "a fraction" if "integer" in types and isinstance(found, float) else _TYPES[type_of(found)]
    return f"must be {' or '.join(expected)}, not {actual}"


def _explain_union(error: ValidationError, root: Json) -> Iterator[Problem]:
    """Reports on the branch that the value was meant to be, going by its type and then by its tag."""
    path, found = follow(root, error.instance_path)
    branches = _flatten(error, len(path))
    mismatches = [_mismatch(branch, len(path)) for branch in branches]
    plausible = [branch for branch, mismatch in zip(branches, mismatches, strict=True) if mismatch is None]
    if not plausible:
        yield _problem(path, _must_be([each for each in mismatches if each], found))
        return
    wrong_tags = [_wrong_tags(branch, len(path)) for branch in plausible]
    shared = [key for key in wrong_tags[0] if all(key in tags for tags in wrong_tags)]
    if len(plausible) > 1 and shared and not any(tags.keys() < wrong_tags[0].keys() for tags in wrong_tags):
        yield _problem(
            (*path, shared[0]), _must_be([tags[shared[0]] for tags in wrong_tags], found[shared[0]])
        )
        return
    fewest = min(map(len, wrong_tags))
    meant = [branch for branch, tags in zip(plausible, wrong_tags, strict=True) if len(tags) == fewest]
    shortest = min(map(len, meant))
    options = [
        [problem for each in branch for problem in _explain(each, root)]
        for branch in meant
        if len(branch) == shortest
    ]
    in_all = [problem for problem in options[0] if all(problem in option for option in options[1:])]
    if in_all:
        yield from in_all
    else:
        ways = dict.fromkeys(str(option[0])[:200] for option in options if option)
        yield _problem(path, f"fits none of the allowed forms (either {'; or '.join(ways)})")


def _flatten(union: ValidationError, depth: int) -> list[list[ValidationError]]:
    """The errors of each branch, with a union directly inside a union opened up."""
    branches = []
    for branch in union.kind.as_dict()["context"]:
        only = branch[0]
        nested = len(branch) == 1 and len(only.instance_path) == depth and only.kind.as_dict().get("context")
        branches += _flatten(only, depth) if nested and all(nested) else [branch]
    return branches


def _mismatch(branch: list[ValidationError], depth: int) -> ValidationError | None:
    own = {error.kind.name: error for error in branch if len(error.instance_path) == depth}
    return own.get("const") or own.get("enum") or own.get("type") or own.get("falseSchema")


def _wrong_tags(branch: list[ValidationError], depth: int) -> dict[str, ValidationError]:
    return {
        key: error
        for error in branch
        if error.kind.name in ("const", "enum")
        and len(error.instance_path) == depth + 1
        and isinstance(key := error.instance_path[-1], str)
    }
