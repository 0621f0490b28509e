"""Which steps' `confidence` a workflow reads. Only their models are asked for token probabilities.

Many outputs have a field of that name, so the word alone tells nothing. A read that is not found here is
one that the checker refuses.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from jinja2 import nodes

from surestep.expr.tree import children, key_read, walk
from surestep.spec.compiled import PromptStep, Rule, Step
from surestep.spec.sources import sources_in

_WORD = "confidence"
_KEEPS_ITEMS = frozenset(
    {"select", "reject", "selectattr", "rejectattr", "sort", "reverse", "unique", "list", "default", "d"}
    | {"first", "last", "min", "max", "batch", "flatten", "difference", "intersect"}
)

_Names = dict[str, set[str]]
"""For a name, the steps whose `steps.NAME` or entries of `items` it may hold."""


def with_confidence_read(steps: Mapping[str, Step], parts: Mapping[str, list[Step]]) -> dict[str, Step]:
    """`parts` has each step with its branches."""
    read = set()
    for name, step in steps.items():
        if not step.each and any(_WORD in source.names for source in sources_in(step.routes)):
            read.add(name)
        read.update(_read_by(step, parts[name]))
    return {
        name: replace(step, reads_confidence=True) if name in read and isinstance(step, PromptStep) else step
        for name, step in steps.items()
    }


def _read_by(step: Step, parts: list[Step]) -> Iterator[str]:
    items: _Names = defaultdict(set)
    owners: list[Step | Rule] = [*parts, *(rule for part in parts for rule in part.rules)]
    for owner in owners:
        if owner.each:
            items[owner.item_name] |= _holders(owner.each.ast, items)
    for source in sources_in(step):
        found = walk(source.ast) if source.ast else []
        names: _Names = defaultdict(set, items)
        for node in found:
            if isinstance(node, nodes.For | nodes.Assign) and isinstance(node.target, nodes.Name):
                given = node.iter if isinstance(node, nodes.For) else node.node
                names[node.target.name] = names[node.target.name] | _holders(given, names)
        for node in found:
            if (read := key_read(node)) and read[1] == _WORD:
                yield from _holders(read[0], names)
            elif isinstance(node, nodes.Filter):
                arguments = [*node.args, *(keyword.value for keyword in node.kwargs)]
                if any(isinstance(one, nodes.Const) and one.value == _WORD for one in arguments):
                    yield from _holders(node.node, names)


def _holders(node: nodes.Node | None, names: _Names) -> set[str]:
    read = node and key_read(node)
    match node:
        case nodes.Name():
            return names[node.name]
        case nodes.Getattr(node=nodes.Name(name="steps")) | nodes.Getitem(node=nodes.Name(name="steps")):
            return {read[1]} if read else set()
        case nodes.Getattr() | nodes.Getitem() if not read or read[1] == "items":
            return _holders(node.node, names)
        case nodes.Filter() if node.name in _KEEPS_ITEMS:
            return _holders(node.node, names)
        case nodes.CondExpr() | nodes.Or() | nodes.Add() | nodes.List():
            return {name for child in children(node) for name in _holders(child, names)}
    return set()
