"""Small values that a schema accepts."""

import math
from collections.abc import Iterator
from contextlib import suppress

from surestep.spec.schema.shapes import Shape, Slot
from surestep.testing.suggest.patterns import text_matching
from surestep.values import Json, same

_FORMATS = {
    "date": "2030-01-01",
    "date-time": "2030-01-01T00:00:00Z",
    "time": "12:00:00Z",
    "duration": "P1D",
    "uuid": "00000000-0000-4000-8000-000000000000",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    **dict.fromkeys(("email", "idn-email"), "someone@example.com"),
    **dict.fromkeys(("hostname", "idn-hostname"), "example.com"),
    **dict.fromkeys(("uri", "iri"), "https://example.com"),
}
_DEEPEST, _FULL_DEPTH = 12, 3
MOST_ITEMS = 200
_LONGEST_TEXT = 100_000


def sample(slot: Slot, name: str, depth: int = 0) -> Json:
    """Null if none is found. A text is the `name` of its field, where it may be."""
    return next(samples(slot, name, depth), None)


def samples(slot: Slot, name: str, depth: int = 0) -> Iterator[Json]:
    for shape in sorted(slot.cases if depth < _DEEPEST else (), key=lambda one: one.types == {"null"}):
        yield from filter(slot.accepts, of_shape(shape, name, depth))


def of_shape(shape: Shape, name: str, depth: int = 0) -> Iterator[Json]:
    """They may not be valid."""
    if shape.choices is not None:
        yield from sorted(shape.choices, key=lambda choice: choice is None)
        return
    for kind in sorted(shape.meant_types or ["string"], key="null".__eq__):
        if kind == "object":
            yield _object(shape, shape.required, depth)
            yield _object(shape, shape.keys, depth)
        elif kind == "array":
            least = int(max([0, *shape.limits("minItems")]))
            yield resized(shape, [], max(least, depth < _FULL_DEPTH), name, depth)
            yield resized(shape, [], least, name, depth)
            yield [sample(shape.within("contains"), name, depth + 1)] if shape.stated("contains") else []
        elif kind == "string":
            yield from _texts(shape, name)
        elif kind in ("integer", "number"):
            yield from _numbers(shape)
        else:
            yield from (True, False) if kind == "boolean" else [None]
    yield from shape.stated("default")
    yield from (example for examples in shape.stated("examples") for example in examples)


def resized(shape: Shape, items: list[Json], length: int, name: str, depth: int = 0) -> list[Json]:
    found, is_unique = items[:length], any(shape.stated("uniqueItems"))
    for index in range(len(found), min(length, MOST_ITEMS)):
        if found and not is_unique and index > shape.positions:
            found.append(found[-1])
            continue
        options = samples(shape.item(index), f"{name} {index + 1}" if index else name, depth + 1)
        found.append(
            next((one for one in options if not (is_unique and any(same(one, it) for it in found))), None)
        )
    return found


def fitted(slot: Slot, value: Json, name: str) -> Json:
    """The value, with a sample in the place of each part that the schema refuses."""
    if slot.accepts(value):
        return value
    for shape in slot.cases:
        if isinstance(value, dict) and "object" in shape.types:
            kept = {
                key: fitted(shape.member(key), value[key], key) for key in value if shape.member(key).shapes
            }
            if slot.accepts(mended := _object(shape, shape.required, 0) | kept):
                return mended
        elif isinstance(value, list) and "array" in shape.types:
            items = [fitted(shape.item(index), item, name) for index, item in enumerate(value)]
            if slot.accepts(items):
                return items
    return sample(slot, name)


def _object(shape: Shape, keys: tuple[str, ...], depth: int) -> dict[str, Json]:
    return {key: sample(shape.member(key), key, depth + 1) for key in shape.keys if key in keys}


def _texts(shape: Shape, name: str) -> Iterator[str]:
    least = int(max([0, *shape.limits("minLength")]))
    if least > _LONGEST_TEXT:
        return
    most = int(min([max(least, len(name)), *shape.limits("maxLength")]))
    yield from (_FORMATS[each] for each in shape.stated("format") if each in _FORMATS)
    yield from (name.ljust(least, "x")[:most], *(letter * max(least, 1) for letter in "abcde"))
    for pattern in shape.stated("pattern"):
        yield from (text_matching(pattern, repeats) for repeats in (1, 0, *range(2, least + 1)))


def _numbers(shape: Shape) -> Iterator[float]:
    low = max([-math.inf, *shape.limits("minimum"), *shape.limits("exclusiveMinimum")])
    high = min([math.inf, *shape.limits("maximum"), *shape.limits("exclusiveMaximum")])
    step = next(iter(shape.stated("multipleOf")), 1)
    near = min(max(step, low), high)
    with suppress(OverflowError):  # A bound may lie beyond what a float holds.
        yield from (round((math.ceil(near / step) + offset) * step, 9) for offset in (0, 1, -1, 2, 3, 4, 5))
        yield from filter(math.isfinite, [round((low + high) / 2, 9)])
    yield from (bound for bound in (low, high) if abs(bound) != math.inf)
