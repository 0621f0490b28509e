"""How large a value can be. The parts of a size are worked out on demand, so a schema may contain itself."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from surestep.cost.bounds import ONE, ZERO, Most, greatest
from surestep.values import Json, dump_json

CHARACTER_BYTES = 4
ESCAPED_BYTES = 6
"""Of a character in JSON."""
_SHORT_NUMBER, _LONGEST_NUMBER = 26, 1_002
_MOST_OPTIONS = 256


class Size:
    """Of no value at all, unless given a bound on everything about it."""

    length: Most
    """Its characters, items or keys."""
    printed: Most
    """Its bytes in a prompt. No token is shorter than a byte."""
    json: Most
    """Its bytes as part of a list or an object."""
    high: Most
    low: float
    options: Sequence[Json] | None
    """All the values that it may have, if they are known."""

    def __init__(self, most: Most = ZERO) -> None:
        self.length = self.printed = self.json = self.high = most
        self.low, self.options = (-math.inf, None) if most.amount else (math.inf, ())

    def item(self) -> "Size":
        """What a loop over it gives."""
        return self

    def member(self, key: str | None) -> "Size":
        """None stands for any key."""
        return self


NOTHING = Size()


class Made(Size):
    """A value that the workflow builds."""

    def __init__(
        self, length: Most, printed: Most, json: Most, item: Size = NOTHING, fields: Mapping[str, Size] = {}
    ) -> None:
        super().__init__()
        self.length, self.printed, self.json, self.options = length, printed, json, None
        self._item, self._fields = item, fields

    def item(self) -> Size:
        return self._item

    def member(self, key: str | None) -> Size:
        return either(self._fields.values()) if key is None else self._fields.get(key, NOTHING)


class _Character(Made):
    def item(self) -> Size:
        return self


CHARACTER = _Character(ONE, Most(CHARACTER_BYTES), Most(ESCAPED_BYTES + 2))


def text(length: Most, printed: Most | None = None) -> Size:
    most = length * CHARACTER_BYTES
    printed = most if printed is None else printed & most
    return Made(length, printed, (printed & length) * ESCAPED_BYTES + 2, CHARACTER)


def number(high: Most, low: float = -math.inf) -> Size:
    written = Most(_SHORT_NUMBER if max(high.amount, -low) < 1e20 else _LONGEST_NUMBER)
    size = Made(ZERO, written, written)
    size.high, size.low = high, low
    return size


def list_of(item: Size, length: Most) -> Size:
    written = length * (item.json + 2) + 2
    return Made(length, written, written, item)


def record(fields: Mapping[str, Size]) -> Size:
    written = sum((size.json + Exact(key).json + 4 for key, size in fields.items()), Most(2))
    return Made(Most(len(fields)), written, written, either(map(Exact, fields)), fields)


class Exact(Size):
    def __init__(self, value: Json) -> None:
        self.value, self.options = value, (value,)
        self.length = Most(len(value) if isinstance(value, str | list | dict) else 0)
        is_number = isinstance(value, int | float)
        self.high, self.low = (Most(max(value, 0)), value) if is_number else (ZERO, math.inf)

    @cached_property
    def printed(self) -> Most:  # type: ignore[override]
        return Most(len(self.value.encode())) if isinstance(self.value, str) else self.json

    @cached_property
    def json(self) -> Most:  # type: ignore[override]
        written = dump_json(self.value)
        return Most(len(written.encode()) + written.count(",") + written.count(":"))

    def item(self) -> Size:
        if isinstance(self.value, str):
            return CHARACTER
        return either(map(Exact, self.value)) if isinstance(self.value, list | dict) else NOTHING

    def member(self, key: str | None) -> Size:
        members = self.value if isinstance(self.value, dict) else {}
        if key is None:
            return either(map(Exact, members.values()))
        return Exact(members[key]) if key in members else NOTHING


class Either(Size):
    def __init__(self, sizes: Sequence[Size]) -> None:
        self.sizes = sizes

    @cached_property
    def length(self) -> Most:  # type: ignore[override]
        return greatest(size.length for size in self.sizes)

    @cached_property
    def printed(self) -> Most:  # type: ignore[override]
        return greatest(size.printed for size in self.sizes)

    @cached_property
    def json(self) -> Most:  # type: ignore[override]
        return greatest(size.json for size in self.sizes)

    @cached_property
    def high(self) -> Most:  # type: ignore[override]
        return greatest(size.high for size in self.sizes)

    @cached_property
    def low(self) -> float:  # type: ignore[override]
        return min((size.low for size in self.sizes), default=math.inf)

    @cached_property
    def options(self) -> Sequence[Json] | None:  # type: ignore[override]
        if any(size.options is None for size in self.sizes):
            return None
        found = {dump_json(value): value for size in self.sizes for value in size.options or ()}
        return list(found.values()) if len(found) <= _MOST_OPTIONS else None

    def item(self) -> Size:
        return either(size.item() for size in self.sizes)

    def member(self, key: str | None) -> Size:
        return either(size.member(key) for size in self.sizes)


def either(sizes: Iterable[Size]) -> Size:
    """Never an `Exact`, which stands only for a value that is sure to be there."""
    flat = dict.fromkeys(one for size in sizes for one in alternatives(size) if one is not NOTHING)
    return Either(list(flat)) if flat else NOTHING


def alternatives(size: Size) -> Sequence[Size]:
    return size.sizes if isinstance(size, Either) else [size]


def is_character(size: Size) -> bool:
    return list(alternatives(size)) == [CHARACTER]


class Both(Size):
    """A value that two sizes hold of. Where neither is a bound, the first is to be mended."""

    def __init__(self, first: Size, second: Size) -> None:
        self._first, self._second = first, second
        self.length, self.high = first.length & second.length, first.high & second.high
        self.printed, self.json = first.printed & second.printed, first.json & second.json
        self.low = max(first.low, second.low)
        self.options = first.options if second.options is None else second.options

    def item(self) -> Size:
        items = self._first.item(), self._second.item()
        return CHARACTER if any(map(is_character, items)) else Both(*items)

    def member(self, key: str | None) -> Size:
        return Both(self._first.member(key), self._second.member(key))


class Within(Size):
    """A value, or a part of one, that was written in so many bytes."""

    def __init__(self, size: Size, written: Most) -> None:
        self._size, self._written = size, written
        self.length, self.high, self.low, self.options = size.length, size.high, size.low, size.options
        self.printed, self.json = written & size.printed, written & size.json

    def item(self) -> Size:
        item = self._size.item()
        return item if is_character(item) else Within(item, self._written)

    def member(self, key: str | None) -> Size:
        return Within(self._size.member(key), self._written)


BOOLEAN = either([Exact(True), Exact(False)])
NULL = Exact(None)
