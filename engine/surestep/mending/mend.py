"""Changes a value's spelling to what the schema wants, only where there is one way to do so."""

import re
from decimal import Decimal

from surestep.mending.lenient import parse_whole
from surestep.mending.literals import JsonSyntaxError, resolved
from surestep.spec.schema.patterns import PatternTooCostlyError, within_budget
from surestep.spec.schema.shapes import Shape, Slot, type_of
from surestep.values import Json, NotJsonError, same, to_json

_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
_PERHAPS_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.000")

_Mended = tuple[Json, frozenset[str]]
_NONE: frozenset[str] = frozenset()


def mend(value: Json, slot: Slot) -> _Mended:
    """The value, which may still be invalid, and the names of what was changed. The original is untouched."""
    try:
        return within_budget(lambda each: _Mender().slot(each, slot, 0), value)
    except PatternTooCostlyError:
        return value, _NONE


def whole_numbers(value: Json, slot: Slot) -> Json:
    """A copy in which 6.0 is 6 wherever only an integer is wanted."""
    if isinstance(value, float):
        only_integers = "integer" in slot.types and "number" not in slot.types
        return int(Decimal(repr(value))) if only_integers and value.is_integer() else value
    if not isinstance(value, dict | list) or not slot.nodes:
        return value
    shape = next(iter(slot.matching(value)), slot.common)
    if isinstance(value, list):
        return [whole_numbers(item, shape.item(index)) for index, item in enumerate(value)]
    return {key: whole_numbers(member, shape.member(key)) for key, member in value.items()}


class _Mender:
    def __init__(self) -> None:
        # Keeps nested unions from taking exponential time. Holding the value keeps its id unique.
        self.done: dict[tuple[int, Slot], tuple[Json, _Mended]] = {}

    def slot(self, value: Json, slot: Slot, depth: int) -> _Mended:
        if not isinstance(value, str | dict | list):
            return value, _NONE
        key = id(value), slot
        if key not in self.done:
            self.done[key] = value, (value, _NONE) if slot.accepts(value) else self.choose(value, slot, depth)
        return self.done[key][1]

    def choose(self, value: Json, slot: Slot, depth: int) -> _Mended:
        shapes = slot.shapes if isinstance(value, str) else slot.shapes_of(type_of(value))
        if isinstance(value, dict) and slot.tag in value:
            tag = str(slot.tag)
            named = [shape for shape in shapes if shape.member(tag).accepts(value[tag])]
            shapes = named or shapes
        readings = [reading for shape in shapes for reading in self.readings(value, shape, depth)]
        valid = [reading for reading in readings if reading[1] and slot.accepts(reading[0])]
        if valid:
            return valid[0] if all(same(valid[0][0], other) for other, _ in valid) else (value, _NONE)
        # Still invalid, but what is mended need not be reported as a problem.
        return readings[0] if len(readings) == 1 else (value, _NONE)

    def readings(self, value: Json, shape: Shape, depth: int) -> list[_Mended]:
        if isinstance(value, str):
            return self.of_string(value, shape, depth)
        mended, mends = self.parts(value, shape, depth)
        if (conditional := shape.given(mended)) is not shape:
            mended, more = self.parts(mended, conditional, depth)
            mends |= more
        return [(mended, mends)]

    def parts(self, value: Json, shape: Shape, depth: int) -> _Mended:
        if isinstance(value, list):
            items = [self.slot(item, shape.item(index), depth + 1) for index, item in enumerate(value)]
            names = _NONE.union(*(mends for _, mends in items))
            return [item for item, _ in items] if names else value, names
        members, names = {}, _NONE
        for key, member in value.items():
            slot = shape.member(key)
            if (
                member is None
                and key in shape.properties
                and key not in shape.required
                and not slot.accepts(None)
            ):
                names |= {"null"}
            else:
                members[key], mends = self.slot(member, slot, depth + 1)
                names |= mends
        return members if names else value, names

    def of_string(self, text: str, shape: Shape, depth: int) -> list[_Mended]:
        text = text.strip()
        if "string" in shape.types and shape.choices is None:
            return []
        folded = text.lower()
        near = [each for each in shape.choices or () if isinstance(each, str) and each.lower() == folded]
        return [*((choice, frozenset({"case"})) for choice in near), *self.as_json(text, shape, depth)]

    def as_json(self, text: str, shape: Shape, depth: int) -> list[_Mended]:
        if not (
            text[:1] in ("{", "[") or text.lower() in ("true", "false", "null") or _NUMBER.fullmatch(text)
        ):
            return []
        try:
            inner, mends = parse_whole(text)
            inner = to_json(resolved(inner, [shape.slot(*shape.nodes)]), depth)
        except (JsonSyntaxError, NotJsonError):
            return []
        kind = type_of(inner)
        if kind == "number" and inner.is_integer() and not _PERHAPS_THOUSANDS.fullmatch(text):
            kind = "integer"
        if kind not in shape.types:
            return []
        readings = self.readings(inner, shape, depth) if kind in ("object", "array") else [(inner, _NONE)]
        return [(reading, more | mends - {"rounded"} | {"string"}) for reading, more in readings]
