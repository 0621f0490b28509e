"""The parts of a YAML or JSON document, each of which knows where it stands."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from surestep.diagnostics import Diagnostic
from surestep.documents.offsets import file_offsets
from surestep.position import Position, Source, TextFile
from surestep.values import Json, dump_json, shorten


@dataclass(eq=False)
class Node:
    """`value` is plain JSON. An alias is the same node as its anchor, so copy a value before changing it."""

    file: TextFile
    start: int
    end: int
    value: Json

    @property
    def position(self) -> Position:
        return self.file.locate(self.start, self.end)

    @property
    def summary(self) -> str:
        """What this is, as the end of a sentence such as "must be a number, not ..."."""
        if isinstance(self.value, dict | list):
            kind = "mapping" if isinstance(self.value, dict) else "list"
            return f"a {kind}" if self.value else f"an empty {kind}"
        if isinstance(self.value, str):
            return f"the text {dump_json(shorten(self.value))}"
        return "nothing" if self.value is None else shorten(dump_json(self.value))

    def find(self, *path: str | int) -> "Node":
        """The node at this path, or the last one on the way that exists."""
        node = self
        for part in path:
            if isinstance(node, MappingNode) and str(part) in node.members:
                node = node.members[str(part)]
            elif isinstance(node, ListNode) and str(part).isdecimal() and int(part) < len(node.items):
                node = node.items[int(part)]
            else:
                break
        return node

    def walk(self) -> Iterator["Node"]:
        """This node and every value within it."""
        pending = [self]
        while pending:
            yield (node := pending.pop())
            if isinstance(node, MappingNode):
                pending.extend(reversed(node.members.values()))
            elif isinstance(node, ListNode):
                pending.extend(reversed(node.items))

    @property
    def is_sound(self) -> bool:
        return not any(isinstance(node, FaultyNode) for node in self.walk())


@dataclass(eq=False)
class ScalarNode(Node):
    text: str
    """The content before it is given a type: "1.50" where `value` is 1.5."""
    style: str
    """The opening quote or block indicator; empty for a plain scalar."""

    @property
    def source(self) -> Source:
        return Source(self.text, self._locate)

    def _locate(self, start: int, end: int = 0) -> Position:
        return self.file.locate(*(self._offsets[max(0, min(at, len(self.text)))] for at in (start, end)))

    @cached_property
    def _offsets(self) -> list[int]:
        return file_offsets(self.file.text, self.start, self.end, self.style, self.text)


@dataclass(eq=False)
class ListNode(Node):
    items: list[Node]


@dataclass(eq=False)
class MappingNode(Node):
    members: dict[str, Node]
    keys: dict[str, ScalarNode]


@dataclass(eq=False)
class FaultyNode(Node):
    """Stands for a value whose fault is already reported."""

    fault: Diagnostic | None = None

    @classmethod
    def replacing(cls, node: Node) -> "FaultyNode":
        return node if isinstance(node, cls) else cls(node.file, node.start, node.end, None)


def one_or_more(node: Node | None) -> Sequence[Node]:
    return node.items if isinstance(node, ListNode) else [node] if node else []
