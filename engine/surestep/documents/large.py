"""Someone else's large file, such as an OpenAPI document, read straight to values.

`parsing.py` makes a node of each value, which takes about twice the memory, and it refuses what is a slip
in a workflow, such as a repeated key.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress

from surestep.documents.scalars import plain_value
from surestep.documents.syntax import Event, ParseError, json_events, yaml_events
from surestep.position import TextFile
from surestep.values import MAX_DEPTH, Json

MAX_LARGE_VALUES = 5_000_000
_DEPTH = {"mapping": 1, "list": 1, "close": -1}


def read_large(file: TextFile) -> Json:
    """Raises ParseError."""
    # The excerpt of a YAML file is JSON too.
    if file.name.lower().endswith(".json") or file.text.startswith('{"'):
        with suppress(ValueError, RecursionError):  # The slower reading says where the fault is.
            return json.loads(file.text)
    events = _events(file)
    if (first := next(events, None)) is None:
        raise ParseError(0, "The file is empty.")
    return _Builder(events).value(first, 0)


def span_at(file: TextFile, path: Iterable[str | int]) -> tuple[int, int]:
    """Of the value there, or the last one on the way. It reads the file again."""
    events = _events(file)
    event = next(events)
    with suppress(ParseError):  # At a NaN, which `json` let by.
        for part in map(str, path):
            if (found := _member(event, part, events)) is None:
                break
            event = found
    return event.start, event.end


def _events(file: TextFile) -> Iterator[Event]:
    events = json_events(file.text) if file.name.lower().endswith(".json") else yaml_events(file.text)
    next(events, None)
    return events


def _member(opening: Event, name: str, events: Iterator[Event]) -> Event | None:
    index = 0
    while opening.kind in ("mapping", "list") and (event := next(events)).kind != "close":
        key, event = (event.text, next(events)) if opening.kind == "mapping" else (str(index), event)
        if key == name:
            return event
        index, depth = index + 1, _DEPTH.get(event.kind, 0)
        while depth:
            depth += _DEPTH.get(next(events).kind, 0)
    return None


class _Builder:
    def __init__(self, events: Iterator[Event]) -> None:
        self._events = events
        self._anchors: dict[str | None, tuple[Json, int]] = {}
        self._size = 0

    def value(self, event: Event, depth: int) -> Json:
        before = self._size
        self._size += 1
        if self._size > MAX_LARGE_VALUES or depth > MAX_DEPTH:
            limits = f"{MAX_LARGE_VALUES:,} values, with its aliases expanded, in {MAX_DEPTH} levels"
            raise ParseError(event.start, f"This file may hold at most {limits}.")
        if event.kind == "scalar":
            value = _scalar(event)
        elif event.kind == "mapping":
            value = self._mapping(depth + 1)
        elif event.kind == "list":
            value = []
            while (item := next(self._events)).kind != "close":
                value.append(self.value(item, depth + 1))
        elif event.anchor in self._anchors:
            value, size = self._anchors[event.anchor]
            self._size += size
        else:
            raise ParseError(event.start, "No finished anchor of this name comes before this alias.")
        if event.anchor and event.kind != "alias":
            self._anchors[event.anchor] = value, self._size - before
        return value

    def _mapping(self, depth: int) -> Json:
        mapping: dict[str, Json] = {}
        while (key := next(self._events)).kind != "close":
            name = key.text if key.kind == "scalar" and not key.anchor else str(self.value(key, depth))
            mapping[name] = self.value(next(self._events), depth)
        merged = mapping.pop("<<", [])
        for other in merged if isinstance(merged, list) else [merged]:
            if isinstance(other, dict):
                mapping |= {name: held for name, held in other.items() if name not in mapping}
        return mapping


def _scalar(event: Event) -> Json:
    if (event.style and not event.tag) or (event.tag or "").endswith((":str", "!")):
        # Joins the halves of an escaped surrogate pair.
        return event.text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    try:
        return plain_value(event.text)
    except ValueError:
        return event.text
