"""Says why a value is not valid: briefly, by path, with what is expected. The value is never quoted.

The validator gives every verdict, but the descent is ours. Its own list of errors covers each branch of each
union, which takes exponential time on a recursive schema.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from surestep.problems import Problem, ProblemKind
from surestep.spec.schema import Schema
from surestep.spec.schema.keywords import KeyPath
from surestep.spec.schema.patterns import PatternTooCostlyError, within_budget
from surestep.spec.schema.shapes import Shape, Slot, root_slot, type_of
from surestep.spec.schema.wording import BOUNDS, bound, format_name, one_of
from surestep.values import Json, dump_json, format_path, same
from surestep.wording import counted

MAX_PROBLEMS = 100

_MAX_CHOICES = 30
_MAX_KEY_LENGTH = 80
_MAX_QUOTE_LENGTH = 200
_TYPES = {
    "object": "an object",
    "array": "a list",
    "string": "a string",
    "number": "a number",
    "integer": "an integer",
    "boolean": "a boolean",
    "null": "null",
}


class _Fault(NamedTuple):
    """A problem whose path starts at the value in hand."""

    path: KeyPath
    message: str
    kind: ProblemKind = "other"
    bound: int | None = None

    def under(self, key: str | int) -> "_Fault":
        return self._replace(path=(key, *self.path))


def find_problems(value: Json, schema: Schema) -> tuple[Problem, ...]:
    """For a value that is not valid. Never empty."""
    try:
        faults = within_budget(lambda each: _Search(schema).faults(each, root_slot(schema)), value)
    except PatternTooCostlyError as error:
        return (Problem("", str(error)),)
    faults = [*_wrapping(value, schema), *faults] or [_Fault((), "does not fit the schema")]
    if len(faults) > MAX_PROBLEMS:
        faults[MAX_PROBLEMS:] = [_Fault((), "has more problems than are listed here")]
    return tuple(Problem(_shown(path), message, None, kind, bound) for path, message, kind, bound in faults)


def _shown(path: KeyPath) -> str:
    return format_path(part[:_MAX_KEY_LENGTH] if isinstance(part, str) else part for part in path)


def _wrapping(value: Json, schema: Schema) -> Iterator[_Fault]:
    if isinstance(value, dict) and len(value) == 1:
        [(key, inner)] = value.items()
        declared = any(key in shape.properties for shape in root_slot(schema).shapes)
        if not declared and isinstance(inner, dict | list) and schema.is_valid(inner):
            message = "is a wrapper: leave it out, and give what it holds at the top level"
            yield _Fault((key,), message, "not_allowed")


class _Search:
    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.done: dict[tuple[int, Slot], list[_Fault]] = {}

    def faults(self, value: Json, slot: Slot) -> list[_Fault]:
        if slot.accepts(value):
            return []
        key = id(value), slot
        if key not in self.done:
            self.done[key] = self.in_union(value, slot) or [_Fault((), _last_resort(value, slot))]
        return self.done[key]

    def in_union(self, value: Json, slot: Slot) -> list[_Fault]:
        """Reports on the branch that the value was meant to be, going by its type and then by its tag."""
        shapes = [shape for shape in slot.shapes if _is_of_kind(value, shape)]
        if not shapes:
            return [_must_be(slot.shapes, value)]
        if len(shapes) > 1 and isinstance(value, dict):
            wrong = [_wrong_tags(value, shape) for shape in shapes]
            fewest = min(map(len, wrong))
            shapes = [shape for shape, tags in zip(shapes, wrong, strict=True) if len(tags) == fewest]
            tags = [tags for tags in wrong if len(tags) == fewest]
            shared = [key for key in tags[0] if all(key in each for each in tags)]
            if slot.tag is not None and slot.tag not in value:
                expected = _must_be(_members(shapes, slot.tag), None).message
                return [_Fault((slot.tag,), f"is required, and {expected}", "missing")]
            if shared and len(shapes) > 1:
                return [_must_be(_members(shapes, shared[0]), value[shared[0]]).under(shared[0])]
        options = [
            list(dict.fromkeys(islice(self.in_shape(value, shape.given(value)), MAX_PROBLEMS + 1)))
            for shape in shapes
        ]
        nearest = [option for option in options if len(option) == min(map(len, options))]
        in_all = [fault for fault in nearest[0] if all(fault in option for option in nearest[1:])]
        if in_all or not nearest[0]:
            return in_all
        ways = dict.fromkeys(f"{_shown(first.path) or 'it'} {first.message}" for first, *_ in nearest)
        either = "; or ".join(way[:_MAX_QUOTE_LENGTH] for way in islice(ways, 5))
        return [_Fault((), f"fits none of the allowed forms (either {either})")]

    def in_shape(self, value: Json, shape: Shape) -> Iterator[_Fault]:
        if not _is_of_kind(value, shape):
            yield _must_be([shape], value)
            return
        for keyword, check in shape.checks:
            if not self.schema.accepts(check, value):
                fault = _Fault((), _expectation(keyword, check, value))
                is_long = keyword == "maxLength"
                yield fault._replace(kind="too_long", bound=int(check[keyword])) if is_long else fault
        if isinstance(value, dict):
            yield from self.in_object(value, shape)
        elif isinstance(value, list):
            for index, item in enumerate(value):
                yield from (fault.under(index) for fault in self.faults(item, shape.item(index)))

    def in_object(self, value: dict[str, Json], shape: Shape) -> Iterator[_Fault]:
        yield from (_Fault((key,), "is required", "missing") for key in shape.required if key not in value)
        for needs in shape.stated("dependentRequired"):
            for key in filter(value.__contains__, needs):
                yield from (
                    _Fault((other,), f"is required with {key}", "missing")
                    for other in needs[key]
                    if other not in value
                )
        names = shape.within("propertyNames")
        for key, member in value.items():
            yield from (_key_fault(key, fault) for fault in self.faults(key, names))
            slot = shape.member(key)
            yield from (
                fault.under(key) for fault in self.faults(member, slot if slot.nodes else shape.other_members)
            )


def _key_fault(key: str, fault: _Fault) -> _Fault:
    kind = fault.kind if fault.kind == "not_allowed" else "other"
    return _Fault((key,), f"is a key that {fault.message}", kind)


def _members(shapes: Sequence[Shape], key: str) -> list[Shape]:
    return [inner for shape in shapes for inner in shape.member(key).shapes]


def _is_of_kind(value: Json, shape: Shape) -> bool:
    if shape.choices is not None and not any(same(value, choice) for choice in shape.choices):
        return False
    whole = isinstance(value, float) and value.is_integer()
    return ("integer" if whole else type_of(value)) in shape.types


def _wrong_tags(value: dict[str, Json], shape: Shape) -> list[str]:
    return [
        key
        for key, slot in shape.properties.items()
        if key in value and slot.common.choices and not slot.accepts(value[key])
    ]


def _must_be(shapes: Sequence[Shape], found: Json) -> _Fault:
    choices = [choice for shape in shapes for choice in shape.choices or ()]
    types = {name for shape in shapes if shape.choices is None for name in shape.types}
    if "number" in types:
        types.discard("integer")
    expected = [words for name, words in _TYPES.items() if name in types]
    if choices:
        more = f" and {len(choices) - _MAX_CHOICES} more" if len(choices) > _MAX_CHOICES else ""
        message = "must be " + " or ".join([one_of(choices[:_MAX_CHOICES]) + more, *expected])
        has_several = not all(same(choice, choices[0]) for choice in choices)
        return _Fault((), message, "not_in_enum" if has_several else "other")
    if not expected:
        return _Fault((), "is not allowed: leave it out", "not_allowed")
    actual = "a number" if type(found) is int else _TYPES[type_of(found)]
    if isinstance(found, float) and "integer" in types:
        actual = "a fraction"
    return _Fault((), f"must be {' or '.join(expected)}, not {actual}")


def _expectation(keyword: str, check: Json, found: Json) -> str:
    stated = check[keyword]
    if keyword in BOUNDS:
        limit = bound(keyword, stated)
        return f"must have {limit}, not {len(found)}" if BOUNDS[keyword][1] else f"must be {limit}"
    if keyword == "contains":
        most = f" and at most {check['maxContains']}" if "maxContains" in check else ""
        return f"at least {counted(int(check.get('minContains', 1)), 'item')}{most} must {_fit(stated)}"
    if keyword == "not":
        return f"must not {_fit(stated)}"
    if keyword == "format":
        return f"must be {format_name(stated)}"
    return f"must match the pattern {stated}" if keyword == "pattern" else "must not have the same item twice"


def _fit(node: Json) -> str:
    """A verb phrase for satisfying a schema."""
    match node:
        case {"const": choice} if len(node) == 1:
            return f"equal {dump_json(choice)}"
        case {"enum": choices} if len(node) == 1:
            return f"equal {one_of(choices)}"
        case {"required": names} if len(node) == 1:
            return f"have {' together with '.join(names)}"
    return f"fit {dump_json(node)[:_MAX_QUOTE_LENGTH]}"


def _last_resort(value: Json, slot: Slot) -> str:
    """For what no single keyword shows."""
    for shape in (slot.common, *slot.shapes):
        for branches in shape.stated("oneOf"):
            if sum(shape.slot(branch).accepts(value) for branch in branches) > 1:
                return "fits several of the allowed forms, and must fit exactly one"
    if isinstance(value, list) and slot.common.stated("unevaluatedItems"):
        return "has items that are not allowed"
    return "does not fit the schema"
