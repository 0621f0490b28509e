"""A large file that a schema refers into, and the excerpt of it that is saved with a run."""

import json
from dataclasses import dataclass, field

from surestep.documents.large import span_at
from surestep.documents.nodes import Node
from surestep.spec.schema.keywords import KeyPath
from surestep.values import Json

MAX_LARGE_BYTES = 50_000_000

_ADDRESSES = ("$schema", "$id", "id")


@dataclass(eq=False)
class LargeDocument(Node):
    used: set[KeyPath] = field(default_factory=set)
    """The parts that were read as schemas."""

    def find(self, *path: str | int) -> Node:
        """Slow, so it is only for a finding."""
        return Node(self.file, *span_at(self.file, path), None)

    def excerpt(self) -> str:
        """A text in which the same references find the same schemas, for saving with a run."""
        return json.dumps(_cut(self.value, list(self.used)), separators=(",", ":"))


def _cut(value: Json, paths: list[KeyPath]) -> Json:
    if () in paths:
        return value
    below: dict[str, list[KeyPath]] = {}
    for first, *rest in paths:
        below.setdefault(str(first), []).append(tuple(rest))
    if isinstance(value, list):
        return [_cut(item, below[str(at)]) if str(at) in below else {} for at, item in enumerate(value)]
    addresses = {key: value[key] for key in _ADDRESSES if isinstance(value.get(key), str)}
    return addresses | {key: _cut(held, below[key]) for key, held in value.items() if key in below}
