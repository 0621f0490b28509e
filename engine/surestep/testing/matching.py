"""Whether a value is what a case wrote, and a diff where it is not."""

import difflib
from collections.abc import Sequence

from surestep.documents.nodes import MappingNode, Node
from surestep.values import Json, dump_json, same

MOST_DIFF_LINES = 60
_MOST_LINES_COMPARED = 2_000

Path = tuple[str | int, ...]


def unnegated(node: Node) -> Node:
    """What is inside `{$not: ...}`, or else the node itself."""
    return node.members["$not"] if isinstance(node, MappingNode) and node.members.keys() == {"$not"} else node


def first_difference(expected: Json, actual: Json, path: Path = ()) -> Path | None:
    """None if `actual` matches. An object may have further keys; a list has as many items."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        pairs: list[tuple[str | int, Json]] = list(expected.items())
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        pairs = list(enumerate(expected))
    else:
        return None if same(expected, actual) else path
    for part, member in pairs:
        if isinstance(actual, dict) and part not in actual:
            return (*path, part)
        if difference := first_difference(member, actual[part], (*path, part)):
            return difference
    return None


def value_diff(expected: Json, actual: Json) -> str:
    return text_diff(dump_json(expected, indent=2), dump_json(_as_far_as(expected, actual), indent=2))


def _as_far_as(expected: Json, actual: Json) -> Json:
    """`actual` without what the case does not mind, unless a key is missing: it may have another name."""
    if first_difference(expected, actual) is None:
        return expected
    if isinstance(expected, dict) and isinstance(actual, dict):
        shared = {key: _as_far_as(member, actual[key]) for key, member in expected.items() if key in actual}
        others = {key: member for key, member in actual.items() if key not in expected}
        return shared if len(shared) == len(expected) else shared | others
    if isinstance(expected, list) and isinstance(actual, list):
        return [*map(_as_far_as, expected, actual), *actual[len(expected) :]]
    return actual


def text_diff(expected: str, actual: str, labels: tuple[str, str] = ("expected", "actual")) -> str:
    before, after = expected.split("\n"), actual.split("\n")
    # difflib is quadratic, so it gets a window that starts just above the first difference.
    pairs = list(zip(before, after, strict=False))
    start = max(0, next((n for n, (old, new) in enumerate(pairs) if old != new), len(pairs)) - 3)
    window = slice(start, start + _MOST_LINES_COMPARED)
    lines = list(difflib.unified_diff(before[window], after[window], lineterm=""))[3:]
    shown = ["  ..." if line.startswith("@@") else f"{line[0]} {line[1:]}" for line in lines]
    return excerpt([f"- {labels[0]}", f"+ {labels[1]}", *shown])


def excerpt(lines: Sequence[str]) -> str:
    left_out = len(lines) - MOST_DIFF_LINES
    return "\n".join(
        [*lines[:MOST_DIFF_LINES], *([f"  ... {left_out:,} more lines"] if left_out > 0 else [])]
    )
