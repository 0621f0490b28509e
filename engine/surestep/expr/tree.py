"""Where a node stands in its source, and what to call it. A node's `lineno` holds an offset."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from jinja2 import nodes

from surestep.expr.lexer import TOKEN

SUBJECT = "|"
"""The name, which no user can write, under which a `set` block hands its text to its filters."""

_AT_START = (nodes.Compare, nodes.Concat, nodes.CondExpr, nodes.Tuple, nodes.Pair, nodes.Output)
_NO_TEXT = nodes.TemplateData("")
_OPERATOR_BACKWARDS = re.compile(r"[\s(]*(ni\s+ton|ni|dna|ro|\*\*|//|=[=!<>]|\S)")
_KEYWORD_BACKWARDS = re.compile(r"[\s(]*=\s*\w+")


def children(node: nodes.Node) -> list[nodes.Node]:
    """As `iter_child_nodes`, in a third of its time."""
    found: list[nodes.Node] = []
    for field in node.fields:
        held = getattr(node, field)
        if type(held) is list:
            found += held
        elif type(held) is not str and isinstance(held, nodes.Node):
            found.append(held)
    return found


def walk(root: nodes.Node) -> list[nodes.Node]:
    """Each node before those within it. With no recursion, since a tree that is too deep is walked too."""
    found = [root]
    for node in found:
        found += children(node)
    return found


def unscoped(body: Iterable[nodes.Node]) -> Iterator[nodes.Node]:
    """The texts, `{{ }}` and statements of a body in their order, with those of included files in place."""
    for node in body:
        if isinstance(node, nodes.Scope):
            yield from unscoped(node.body)
        elif isinstance(node, nodes.Output):
            yield from (part for part in node.nodes if part != _NO_TEXT)
        else:
            yield node


def span_of(node: nodes.Node, text: str) -> tuple[int, int]:
    """The token at which a node stands, or all of it if it stands at its start."""
    start, depth = offset_of(node, text), 0
    last = max(offsets_in(node)) if isinstance(node, _AT_START) else start
    for token in TOKEN.finditer(text, start):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if token.start() >= last and depth <= 0:
            return start, token.end()
    return start, start


def offset_of(node: nodes.Node, text: str) -> int:
    """An operation stands at its operator, a key, filter, test or call at its name, all else at its start."""
    match node:
        case nodes.BinExpr(right=operand) | nodes.Operand(expr=operand):
            return _before(operand, _OPERATOR_BACKWARDS, text)
        case nodes.Keyword():
            return _before(node.value, _KEYWORD_BACKWARDS, text)
        case nodes.Call():
            return node.node.lineno
    return min(offsets_in(node)) if isinstance(node, _AT_START) else node.lineno


def offsets_in(node: nodes.Node) -> list[int]:
    return [part.lineno for part in walk(node) if part.lineno is not None]


def _before(node: nodes.Node, backwards: re.Pattern[str], text: str) -> int:
    start = min(offsets_in(node))
    found = backwards.match(text[max(start - 1000, 0) : start][::-1])
    return start - found.end() if found else start


def key_read(node: nodes.Node) -> tuple[nodes.Expr, str] | None:
    """The owner and the key of `a.b` or `a['b']`."""
    if type(node) is nodes.Getattr:
        return node.node, node.attr
    if type(node) is nodes.Getitem and isinstance(node.arg, nodes.Const) and isinstance(node.arg.value, str):
        return node.node, node.arg.value
    return None


def names_in(node: nodes.Node) -> set[str]:
    return {each.name for each in walk(node) if type(each) is nodes.Name}


@lru_cache(maxsize=4096)
def name_of(node: nodes.Node | None, room: int = 12) -> str:
    """A chain of reads as a message spells it, such as `steps.draft.output[0]`."""
    match node if room else None:
        case nodes.Name(name=name):
            return name
        case nodes.Const(value=value):
            return repr(value)
        case nodes.Neg(node=operand):
            return f"-{name_of(operand, room - 1)}"
        case nodes.Getattr(node=parent, attr=key):
            return f"{_parent(parent, room - 1)}.{key}"
        case nodes.Getitem(node=parent, arg=index):
            return f"{_parent(parent, room - 1)}[{name_of(index, room - 1)}]"
        case nodes.Filter(node=subject, name=name):
            return f"{name_of(subject, room - 1)} | {name}"
    return "…"


def _parent(node: nodes.Node, room: int) -> str:
    return f"({name_of(node, room)})" if isinstance(node, nodes.Filter) else name_of(node, room)


def subject_of(node: nodes.Filter | nodes.Test) -> nodes.Expr:
    return node.node or nodes.Name(SUBJECT, "load", lineno=node.lineno)
