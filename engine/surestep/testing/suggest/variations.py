"""Valid values that differ from a given one in one place, in the ways that a condition may care about."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import islice

from surestep.spec.schema.shapes import Shape, Slot, type_of
from surestep.testing.script import DEFAULT_NOW
from surestep.testing.suggest.patterns import text_matching
from surestep.testing.suggest.samples import MOST_ITEMS, of_shape, resized, sample
from surestep.values import Json

_LONGEST_TEXT = 20_000
_ITEMS_VARIED = 2
_DEEPEST = 6
_LARGEST = 1e300


@dataclass
class Hints:
    """What a condition mentions, and what its parts came to."""

    keys: list[str] = field(default_factory=list)
    values: list[Json] = field(default_factory=list)
    gaps: list[float] = field(default_factory=list)
    """Between the two sides of a comparison."""

    @property
    def numbers(self) -> list[float]:
        return [value for value in self.values if is_workable(value)]


def is_workable(value: Json) -> bool:
    """Whether it is a number, and sums with it stay within what a float holds."""
    return type(value) in (int, float) and abs(value) < _LARGEST


def variations(
    slot: Slot, value: Json, name: str, hints: Hints, depth: int = 0
) -> Iterator[tuple[str, Json]]:
    """Each with the name of the field that changed."""
    found = [(name, other) for other in _others(slot, value, name, hints)]
    for shape in slot.shapes_of(type_of(value)) if depth < _DEEPEST else ():
        if isinstance(value, dict):
            found += _of_members(shape, value, hints, depth)
        elif isinstance(value, list):
            for index, item in enumerate(value[:_ITEMS_VARIED]):
                changes = variations(shape.item(index), item, name, hints, depth + 1)
                found += ((key, [*value[:index], one, *value[index + 1 :]]) for key, one in changes)
    return (change for change in found if slot.accepts(change[1]))


def _of_members(shape: Shape, value: dict[str, Json], hints: Hints, depth: int) -> Iterator[tuple[str, Json]]:
    undeclared = [] if shape.properties else hints.keys
    for key in dict.fromkeys([*value, *shape.keys, *undeclared]):
        slot = shape.member(key)
        held = value[key] if key in value else sample(slot, key)
        yield (
            key,
            {other: value[other] for other in value if other != key} if key in value else value | {key: held},
        )
        if key in value or key in hints.keys:
            yield from ((at, value | {key: one}) for at, one in variations(slot, held, key, hints, depth + 1))


def _others(slot: Slot, value: Json, name: str, hints: Hints) -> Iterator[Json]:
    for shape in slot.cases:
        if shape.choices is not None:
            yield from (hint for hint in hints.values if hint in shape.choices)
            yield from shape.choices[:50]
            continue
        is_any = not shape.meant_types
        yield from (True, False) if "boolean" in shape.types else ()
        if "integer" in shape.types:
            yield from _numbers(value if is_workable(value) else 1, hints)
            yield from (limit for key in ("minimum", "maximum") for limit in shape.limits(key))
        if "string" in shape.types:
            yield from _texts(shape, value if isinstance(value, str) else name, hints)
        if "array" in shape.types:
            items = value if isinstance(value, list) else []
            lengths = [0, len(items) + 1, *(() if is_any else _counts(hints, MOST_ITEMS))]
            yield from (resized(shape, items, length, name) for length in dict.fromkeys(lengths))
            yield from ([*items, hint] for hint in hints.values if isinstance(hint, str))
        if is_any and not isinstance(value, dict):
            members: list[Json] = [*hints.values, True, {}]
            yield from ({key: member} for key in hints.keys for member in members)
        yield from (hint for hint in hints.values if isinstance(hint, list | dict) and not is_any)
        yield from islice(of_shape(shape, name), 2)
        yield from [None] if "null" in shape.types else ()


def _numbers(value: float, hints: Hints) -> Iterator[float]:
    found = [near for number in hints.numbers for near in (number, number + 1, number - 1)]
    found += [value + sign * (gap + more) for gap in hints.gaps for more in (0, 1) for sign in (1, -1)]
    found += [number + step for number in hints.numbers for step in (0.1, -0.1, 0.01, -0.01)]
    for number in (*found, 0, value + 1, value - 1, value * 10):
        yield int(number) if number == int(number) else round(number, 9)


def _counts(hints: Hints, most: int) -> list[int]:
    near = (int(number) + step for number in hints.numbers for step in (0, 1, -1))
    return [count for count in dict.fromkeys(near) if 0 <= count <= most]


def _texts(shape: Shape, value: str, hints: Hints) -> Iterator[str]:
    words = [hint for hint in hints.values if isinstance(hint, str)]
    yield from words
    yield from (f"{value} {word}" for word in words if word not in value)
    yield from (text_matching(word, 1) for word in words)
    yield from ("", "other")
    if formats := {"date", "date-time"}.intersection(shape.stated("format")):
        today, time = date.fromisoformat(DEFAULT_NOW[:10]), "T00:00:00Z" * ("date-time" in formats)
        for days in (1, *_counts(hints, 100_000), 400):
            yield from (f"{today + timedelta(sign * days)}{time}" for sign in (1, -1))
    for length in _counts(hints, _LONGEST_TEXT):
        yield value.ljust(length, "x")[:length]
        yield from [" ".join("a" * length)] if "wordcount" in hints.keys else ()
