"""YAML 1.2 and JSON with positions, and with JSON's types only."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

from surestep.diagnostics import Diagnostic
from surestep.documents.nodes import FaultyNode, ListNode, MappingNode, Node, ScalarNode
from surestep.documents.scalars import CORE_TAG, TAG_TYPES, plain_value
from surestep.documents.syntax import Event, ParseError, json_events, unquoted_template, yaml_events
from surestep.position import TextFile
from surestep.spelling import Correction, correction, did_you_mean
from surestep.values import MAX_DEPTH, Json, shorten

YAML_SUFFIXES = (".yaml", ".yml")
DOCUMENT_SUFFIXES = (*YAML_SUFFIXES, ".json")
MAX_VALUES = 200_000
_CHARACTERS_PER_VALUE = 100
"""Long text counts as several values, so that aliases can't multiply it without bound either."""

_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Document:
    """`root` is None if the text can't be read. After a lesser fault it has a `FaultyNode` in that place."""

    root: Node | None
    diagnostics: list[Diagnostic]


def parse_document(text: str, file: str) -> Document:
    """Reads JSON if the file's name ends in `.json`, and YAML otherwise. Never raises on bad text.

    The text is as `read_text` gives it: with no byte order mark, and only `\\n` between lines.
    """
    is_json = file.lower().endswith(".json") and text.strip()
    composer = _Composer(TextFile(file, text), json_events(text) if is_json else yaml_events(text))
    try:
        return Document(composer.document(), composer.diagnostics)
    except ParseError as error:
        composer.fault(error.offset, error.cause, error.message)
        return Document(None, composer.diagnostics)


def parse_yaml(text: str) -> Json:
    """For text that is no file. Raises ParseError at its first fault. An alias is not copied."""
    return None if is_blank(text) else _StrictComposer(TextFile("", text), yaml_events(text)).document().value


def is_blank(text: str) -> bool:
    """Whether YAML text has nothing but comments."""
    return all(line.lstrip(" \t")[:1] in ("", "#") for line in text.split("\n"))


class _Anchored(NamedTuple):
    node: Node
    size: int
    height: int


class _Composer:
    def __init__(self, file: TextFile, events: Iterator[Event]) -> None:
        self.diagnostics: list[Diagnostic] = []
        self._file = file
        self._events = events
        self._anchors: dict[str, _Anchored | None] = {}
        self._size = 0
        self._deepest = 0
        self._end = 0

    def fault(
        self, offset: int, cause: str, message: str, end: int = 0, fix: Correction | None = None
    ) -> FaultyNode:
        """For one that the reading can go on after. `cause` and `message` are as in a `ParseError`."""
        self.diagnostics.append(Diagnostic.at(self._file.locate(offset, end), "syntax", message, fix))
        return FaultyNode(self._file, offset, offset, None, self.diagnostics[-1])

    def document(self) -> Node:
        if next(self._events, None) is None:
            raise ParseError(0, "The file is empty.")
        root = self._node(next(self._events), 0)
        for start in self._events:
            content = next(self._events)
            if content.kind != "scalar" or content.text or content.style:
                raise ParseError(
                    start.start,
                    "A second document starts here. Give each its own file.",
                    "A second document starts",
                )
        return root

    def _node(self, event: Event, depth: int) -> Node:
        if event.kind == "alias":
            return self._alias(event, depth)
        if event.anchor is None:
            return (
                self._scalar(event)
                if event.kind == "scalar" and not event.tag
                else self._content(event, depth)
            )
        self._anchors[event.anchor] = None
        size, deepest, self._deepest = self._size, self._deepest, depth
        node = self._content(event, depth)
        self._anchors[event.anchor] = _Anchored(node, self._size - size, self._deepest - depth)
        self._deepest = max(deepest, self._deepest)
        return node

    def _alias(self, event: Event, depth: int) -> Node:
        name, self._end = event.anchor or "", event.end
        if anchored := self._anchors.get(name):
            self._count(event, anchored.size, depth + anchored.height)
            return anchored.node
        if name in self._anchors:
            return self.fault(
                event.start,
                "An alias is inside its own anchor",
                f"`*{name}` is inside its own anchor, so the value would never end.",
            )
        advice = did_you_mean(name, self._anchors) or " Put text that starts with `*` in quotes."
        message = f"No anchor `&{shorten(name)}` comes before this alias.{advice}"
        return self.fault(
            event.start, "An alias has no anchor", message, event.end, correction(name, self._anchors)
        )

    def _count(self, event: Event, size: int, depth: int) -> None:
        self._size += size
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise ParseError(
                event.start,
                f"Values may be nested at most {MAX_DEPTH} levels deep.",
                f"It is nested more than {MAX_DEPTH} levels deep",
            )
        if self._size > MAX_VALUES:
            raise _too_many(event)

    def _content(self, event: Event, depth: int) -> Node:
        node: Node
        if event.kind == "scalar":
            node = self._scalar(event)
        else:
            self._count(event, 1, depth + 1)
            node = self._list(event, depth + 1) if event.kind == "list" else self._mapping(event, depth + 1)
        return node if event.tag in (None, "!") else self._tagged(node, str(event.tag))

    def _scalar(self, event: Event, *, is_key: bool = False) -> Node:
        text, self._end = event.text, event.end
        self._size += 1 + len(text) // _CHARACTERS_PER_VALUE
        if self._size > MAX_VALUES:
            raise _too_many(event)
        if event.style == '"' and not text.isascii() and _SURROGATE.search(text):
            try:
                text = text.encode("utf-16", "surrogatepass").decode("utf-16")
            except UnicodeError:
                return self.fault(
                    event.start,
                    "A text has half of a surrogate pair",
                    "This text has half of a surrogate pair. Add the other half.",
                )
        value: Json = text
        if not (is_key or event.style or event.tag):
            try:
                value = plain_value(text)
            except ValueError as error:
                return self.fault(
                    event.start,
                    "A number is too long or not finite",
                    f"{error} Put it in quotes if it is text.",
                )
        return ScalarNode(self._file, event.start, event.end, value, text, event.style)

    def _tagged(self, node: Node, tag: str) -> Node:
        wanted = TAG_TYPES.get(tag.removeprefix(CORE_TAG))
        shown = shorten(tag.replace(CORE_TAG, "!!"))
        if isinstance(node, FaultyNode):
            return node
        if wanted is None:
            advice = "Remove it, or put text that starts with `!` in quotes."
            return self.fault(
                node.start,
                "A tag is not one of JSON's types",
                f"The tag `{shown}` is not one of JSON's types. {advice}",
            )
        if isinstance(node, ScalarNode) and wanted is not str:
            try:
                node.value = float(plain_value(node.text)) if wanted is float else plain_value(node.text)
            except (ValueError, TypeError, OverflowError):
                node.value = node.text
        if type(node.value) is not wanted:
            return self.fault(
                node.start,
                "A tag does not fit its value",
                f"The tag `{shown}` does not fit {node.summary}. Remove it.",
            )
        return node

    def _children(self) -> Iterator[Event]:
        while (event := next(self._events)).kind != "close":
            yield event
        # A block is closed only by what follows it, so it ends with its last scalar or bracket.
        if event.end > event.start:
            self._end = event.end

    def _list(self, opening: Event, depth: int) -> Node:
        items = [self._node(event, depth) for event in self._children()]
        return ListNode(self._file, opening.start, self._end, [item.value for item in items], items)

    def _mapping(self, opening: Event, depth: int) -> Node:
        if opening.end > opening.start and self._file.text.startswith("{{", opening.end - 1):
            return self._unquoted_template(opening)
        mapping = MappingNode(self._file, opening.start, opening.end, {}, {}, {})
        merged: list[Node] = []
        for event in self._children():
            key = self._key(event, depth)
            member = self._node(next(self._events), depth)
            if key is None:
                continue
            if key.text == "<<" and not key.style:
                merged += member.items if isinstance(member, ListNode) else [member]
            elif first := mapping.keys.get(key.text):
                self.fault(
                    key.start,
                    "A key is a duplicate",
                    f"Duplicate key `{shorten(key.text)}`: it is already on line {first.position.line}. "
                    "Remove or rename one of them.",
                )
            else:
                mapping.keys[key.text], mapping.members[key.text] = key, member
        for other in merged:
            if isinstance(other, FaultyNode):
                return other
            if not isinstance(other, MappingNode):
                return self.fault(
                    other.start,
                    "`<<` merges what is no mapping",
                    f"`<<` merges mappings, not {other.summary}.",
                )
            for name, key in other.keys.items():
                mapping.keys.setdefault(name, key)
                mapping.members.setdefault(name, other.members[name])
        mapping.end = self._end
        mapping.value = {name: member.value for name, member in mapping.members.items()}
        return mapping

    def _key(self, event: Event, depth: int) -> ScalarNode | None:
        if event.kind == "scalar" and event.anchor is None:
            key = self._scalar(event, is_key=True)
        else:
            key = self._node(event, depth)
        if isinstance(key, ScalarNode):
            return key
        if not isinstance(key, FaultyNode):
            self.fault(event.start, "A key is not text", f"A key must be text, not {key.summary}.")
        return None

    def _unquoted_template(self, opening: Event) -> Node:
        """Skips what YAML makes of it. If more text follows, the parser's error is about the same fault."""
        error = unquoted_template(opening.end - 1)
        unclosed = 1
        try:
            while unclosed:
                event = next(self._events)
                unclosed += {"mapping": 1, "list": 1, "close": -1}.get(event.kind, 0)
                self._count(event, 1, unclosed)
        except ParseError:
            raise error from None
        if not re.compile(r"[ \t]*(?:[,\]}#\n]|$)").match(self._file.text, event.end):
            raise error
        return self.fault(error.offset, error.cause, error.message)


class _StrictComposer(_Composer):
    def fault(
        self, offset: int, cause: str, message: str, end: int = 0, fix: Correction | None = None
    ) -> NoReturn:
        raise ParseError(offset, message, cause)


def _too_many(event: Event) -> ParseError:
    most = f"{MAX_VALUES:,} values, with its aliases expanded"
    return ParseError(event.start, f"A file may hold at most {most}.", f"It passes the limit of {most},")
