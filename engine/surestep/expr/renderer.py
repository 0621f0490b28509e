"""A template's statements to closures."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from jinja2 import nodes

from surestep.expr.data import Absent, Scope, kind_of, to_text
from surestep.expr.errors import Fault
from surestep.expr.evaluator import Code, Frame, absent_fault, optional, required
from surestep.expr.filters.lists import GROUP_KEYS
from surestep.expr.limits import CHARACTERS_PER_UNIT, MAX_TEXT, require_text_size
from surestep.expr.tree import SUBJECT
from surestep.values import Json

Escape: TypeAlias = Callable[[str], str]

_TURN_COST = 10


class Page(Frame):
    """One rendering, and the text that it has made so far."""

    __slots__ = ("escape", "length", "pieces")

    def __init__(self, scope: Scope, escape: Escape | None) -> None:
        super().__init__(scope)
        self.escape = escape
        self.pieces: list[str] = []
        self.length = 0


Statement: TypeAlias = Callable[[Page], None]


def block(body: Sequence[nodes.Node]) -> Statement:
    statements = [_statement(node) for node in body]
    if len(statements) == 1:
        return statements[0]

    def run(page: Page) -> None:
        for statement in statements:
            statement(page)

    return run


def _statement(node: nodes.Node) -> Statement:
    match node:
        case nodes.Output():
            return _output(node)
        case nodes.If():
            return _choice(node)
        case nodes.For():
            return _loop(node)
        case nodes.Assign():
            target = node.target
            value = optional(node.node) if isinstance(target, nodes.Name) else required(node.node)
            return lambda page: _bind(target, value(page), page.bound)
        case nodes.AssignBlock():
            return _capture(node)
        case nodes.Scope():
            return _included(node)
    raise AssertionError(f"vetting let a {type(node).__name__} through")


def _output(output: nodes.Output) -> Statement:
    parts: list[tuple[nodes.Node, str, Code | None]] = [
        (node, node.data, None) if isinstance(node, nodes.TemplateData) else (node, "", optional(node))
        for node in output.nodes
    ]

    def run(page: Page) -> None:
        for node, text, code in parts:
            if code is not None:
                value = code(page)
                if type(value) is Absent:
                    raise absent_fault(value)
                text = value if type(value) is str else to_text(value)
                if page.escape is not None:
                    text = page.escape(text)
            page.pieces.append(text)
            page.length += len(text)
            if page.length > MAX_TEXT:
                _owned_by(node, require_text_size, page.length)

    return run


def _owned_by(node: nodes.Node, check: Callable[[int], None], amount: int) -> None:
    try:
        check(amount)
    except Fault as fault:
        fault.blame(node)
        raise


def _choice(node: nodes.If) -> Statement:
    branches = [(optional(branch.test), block(branch.body)) for branch in (node, *node.elif_)]
    otherwise = block(node.else_)

    def run(page: Page) -> None:
        for test, body in branches:
            if test(page):
                body(page)
                return
        otherwise(page)

    return run


def _bind(target: nodes.Node, value: Json, names: dict[str, Json]) -> None:
    if isinstance(target, nodes.Name):
        names[target.name] = value
        return
    targets = list(target.iter_child_nodes())
    if isinstance(value, dict) and tuple(value) == GROUP_KEYS:
        value = list(value.values())
    if not isinstance(value, list) or len(value) != len(targets):
        found = f"a list of {len(value)}" if isinstance(value, list) else kind_of(value)
        hint = " For an object's keys and values, use `| items`." if isinstance(value, str) else ""
        raise Fault(f"These names need a list of {len(targets)}, not {found}.{hint}", target)
    for part, item in zip(targets, value, strict=True):
        _bind(part, item, names)


def _loop(node: nodes.For) -> Statement:
    source, body, otherwise = required(node.iter), block(node.body), block(node.else_)
    target, keep = node.target, optional(node.test) if node.test else None
    inside = list(node.find_all(nodes.Node))
    uses_loop = any(isinstance(part, nodes.Name) and part.name == "loop" for part in inside)
    turn_cost = len(inside) + (2 * _TURN_COST if uses_loop else _TURN_COST)

    def run(page: Page) -> None:
        items = source(page)
        if not isinstance(items, list | dict):
            raise Fault(f"`for` needs a list or an object, not {kind_of(items)}.", node.iter)
        outer = page.bound
        _owned_by(node, page.spend, len(items) * (turn_cost + len(outer) // 10))

        def enter(item: Json) -> Page:
            page.bound = outer.copy()
            _bind(target, item, page.bound)
            return page

        items = [item for item in items if keep is None or keep(enter(item))]
        for index, item in enumerate(items):
            enter(item)
            if uses_loop:
                page.bound["loop"] = _loop_state(items, index)
            body(page)
        if not items:
            page.bound = outer.copy()
            otherwise(page)
        page.bound = outer

    return run


def _loop_state(items: list[Json], index: int) -> dict[str, Json]:
    length = len(items)
    state = {
        "index": index + 1,
        "index0": index,
        "revindex": length - index,
        "revindex0": length - index - 1,
        "first": index == 0,
        "last": index == length - 1,
        "length": length,
    }
    if index > 0:
        state["previtem"] = items[index - 1]
    if index < length - 1:
        state["nextitem"] = items[index + 1]
    return state


def _included(node: nodes.Scope) -> Statement:
    body = block(node.body)

    def run(page: Page) -> None:
        outer, page.bound = page.bound, page.bound.copy()
        _owned_by(node, page.spend, len(outer) // 10)
        body(page)
        page.bound = outer

    return run


def _capture(node: nodes.AssignBlock) -> Statement:
    body = block(node.body)
    finish = optional(node.filter or nodes.Name(SUBJECT, "load"))

    def run(page: Page) -> None:
        # Captured text is escaped once, where it is printed.
        outer = page.pieces, page.length, page.escape, page.bound
        page.pieces, page.length, page.escape, page.bound = [], 0, None, page.bound.copy()
        body(page)
        _owned_by(node, page.spend, page.length // CHARACTERS_PER_UNIT + len(page.bound) // 10)
        page.bound[SUBJECT] = "".join(page.pieces)
        value = finish(page)
        page.pieces, page.length, page.escape, page.bound = outer
        _bind(node.target, value, page.bound)

    return run
