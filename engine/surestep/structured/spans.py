"""Where in a reply each scalar of its value was written, in UTF-8 bytes. The reader keeps no positions."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from surestep.spec.labels import labels_at
from surestep.spec.schema.shapes import Slot
from surestep.structured.reasoning import CLOSING
from surestep.values import Json, dump_json

_LEXEME = re.compile(
    rb""""(?:[^"\\\n]|\\.)*+"|(?<![\w\x80-\xff])'(?:[^'\\\n]|\\.)*+'|[][{}]|[^][{}\s:,"`]++""", re.DOTALL
)
_FOLLOWER = re.compile(rb"\s*([]:,]?)")
_END_OF_REASONING = re.compile(CLOSING.encode())


@dataclass(frozen=True, slots=True)
class Leaf:
    """A scalar or an empty list within the value."""

    key: str | None
    value: Json
    allowed: list[Json] | None
    """None unless the schema lists them. For a list, those of its items."""
    is_item: bool = False


@dataclass(frozen=True, slots=True)
class Span:
    """Where a leaf may have been written."""

    key: str | None
    start: int
    end: int
    opens_list: bool


def leaves_of(value: Json, slots: list[Slot], key: str | None) -> Iterator[Leaf]:
    if isinstance(value, dict):
        shapes = [shape for slot in slots for shape in slot.shapes_of("object")]
        for name, member in value.items():
            # In a union, what the other forms allow here were choices too.
            forms = [shape for shape in shapes if name in shape.keys] or shapes
            yield from leaves_of(member, [shape.member(name) for shape in forms], name)
    elif isinstance(value, list):
        shapes = [shape for slot in slots for shape in slot.shapes_of("array")]
        if not value:
            yield Leaf(key, value, labels_at([shape.item(0) for shape in shapes]))
        for index, item in enumerate(value):
            for leaf in leaves_of(item, [shape.item(index) for shape in shapes], key):
                if leaf.value is item and leaf.allowed is not None and item != []:
                    # Another member of the list is no rival: it might only have come first.
                    rivals = [other for other in leaf.allowed if other not in value]
                    leaf = replace(leaf, allowed=rivals, is_item=True)
                yield leaf
    else:
        yield Leaf(key, value, labels_at(slots))


def locate(leaves: list[Leaf], text: bytes, written: bytes) -> Iterator[tuple[Leaf, Span]]:
    """From the end, since a draft comes before the answer. A mended value is found by its key."""
    by_value: dict[tuple[str | None, str], list[Span]] = defaultdict(list)
    by_key = defaultdict(list)
    for span in _spans(text, written):
        gist = _gist(text[span.start : span.end])
        # A value with no key of its own may stand in an envelope.
        for key in {span.key, None}:
            by_value[key, gist].append(span)
        by_key[span.key].append(span)
    taken: set[Span] = set()
    for leaf in reversed(leaves):
        gist = _gist(b"]" if leaf.value == [] else utf8(dump_json(leaf.value)))
        for found in (by_value[leaf.key, gist], by_key[leaf.key]):
            while found and found[-1] in taken:
                found.pop()
            if found:
                taken.add(found[-1])
                yield leaf, found[-1]
                break


def _spans(text: bytes, written: bytes) -> Iterator[Span]:
    start = text.rfind(written) if written else -1
    start, end = (start, start + len(written)) if start >= 0 else (0, len(text))
    start = max([start, *(mark.end() for mark in _END_OF_REASONING.finditer(text, start, end))])
    outer: list[str | None] = []
    key, previous = None, b""
    for found in _LEXEME.finditer(text, start, end):
        lexeme = found[0]
        if lexeme in (b"[", b"{"):
            outer.append(key)
        elif lexeme in (b"]", b"}"):
            if previous + lexeme == b"[]":
                yield Span(key, *found.span(), opens_list=True)
            key = outer.pop() if outer else None
        elif follower(text, found.end())[0] == b":":
            key = _unquoted(lexeme)
        else:
            yield Span(key, *found.span(), opens_list=previous == b"[")
        previous = lexeme


def follower(text: bytes, position: int) -> tuple[bytes, int]:
    """The punctuation that comes next, if any, and where it ends."""
    found = _FOLLOWER.match(text, position)
    assert found
    return found[1], found.end() if found[1] else position


def utf8(text: str | bytes) -> bytes:
    return text if isinstance(text, bytes) else text.encode(errors="replace")


def _unquoted(lexeme: bytes) -> str:
    if lexeme.startswith(b'"'):
        with suppress(ValueError):
            return str(json.loads(lexeme))
    return lexeme.decode(errors="replace").strip("\"'")


def _gist(lexeme: bytes) -> str:
    """Alike for a value and for its sloppy spellings."""
    return _unquoted(lexeme).strip().casefold()
