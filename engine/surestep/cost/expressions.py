"""The size of what an expression, a template or a written value gives."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import product

from jinja2 import nodes

from surestep.check.infer.syntax import arguments_of
from surestep.cost.bounds import ZERO, Most
from surestep.cost.filters import first_of, joined, size_after
from surestep.cost.sizes import (
    BOOLEAN,
    NOTHING,
    NULL,
    Exact,
    Made,
    Size,
    either,
    list_of,
    number,
    record,
    text,
)
from surestep.expr import ConstantValue, Expression, ExpressionError, ListValue, Template, TextValue, Value
from surestep.expr.data import to_text
from surestep.expr.errors import Fault
from surestep.expr.evaluator import Code, Frame, required
from surestep.expr.filters import FILTERS, FUNCTIONS
from surestep.expr.names import free_names
from surestep.expr.tree import name_of

Scope = Mapping[str, Size]

_MOST_TEXTS = 256


def size_of(source: Expression | Template, scope: Scope) -> Size:
    """A template that is one `{{ }}` gives that value."""
    root = source.ast if isinstance(source, Expression) else source.sole
    if root is None:
        assert isinstance(source, Template)
        return size_of_text(source, scope)
    return _Sizer(source).of(root, _with_constants(source, scope))


def size_of_text(template: Template, scope: Scope) -> Size:
    scope = _with_constants(template, scope)
    if (known := _known(template.names, scope)) is not None:
        with suppress(ExpressionError):
            return Exact(template.render(known))
        return NOTHING  # The run fails here.
    assert template.ast
    return _Sizer(template).of_block(template.ast.body, scope)


def size_of_value(value: Value, scope: Scope) -> Size:
    if isinstance(value, ConstantValue):
        return Exact(value.value)
    if isinstance(value, TextValue):
        return size_of(value.template, scope)
    if isinstance(value, ListValue):
        return _list([size_of_value(item, scope) for item in value.items])
    fields = {key: size_of_value(member, scope) for key, member in value.members.items()}
    known = _known(frozenset(fields), fields)
    return record(fields) if known is None else Exact({key: known[key] for key in fields})


def _list(items: Sequence[Size]) -> Size:
    values = [item.value for item in items if isinstance(item, Exact)]
    return Exact(values) if len(values) == len(items) else list_of(either(items), Most(len(items)))


def _with_constants(source: Expression | Template, scope: Scope) -> dict[str, Size]:
    return {**{name: Exact(value) for name, value in source.constants.items()}, **scope}


def _known(names: frozenset[str], scope: Scope) -> dict[str, object] | None:
    found = {name: size.value for name in names if isinstance(size := scope.get(name), Exact)}
    return found if len(found) == len(names) else None


@lru_cache(maxsize=4096)
def _compiled(_id: int, node: nodes.Expr) -> tuple[frozenset[str], Code]:
    return frozenset(name.name for name in free_names(node)), required(node)


def _concatenated(parts: Sequence[Size]) -> Size:
    printed = sum((part.printed for part in parts), ZERO)
    size = text(sum((_characters(part) for part in parts), ZERO), printed)
    # Null is what a step leaves that has not run, and the checker refuses to print that.
    options = [[one for one in part.options if one is not None] for part in parts if part.options]
    if len(options) == len(parts) and math.prod(map(len, options)) <= _MOST_TEXTS:
        size.options = ["".join(map(to_text, texts)) for texts in product(*options)] or None
    return size


def _characters(part: Size) -> Most:
    """A reply is bounded in tokens, which says nothing of its characters."""
    return part.length if part.length.causes else part.printed


class _Sizer:
    def __init__(self, source: Expression | Template) -> None:
        self._source = source

    def of(self, node: nodes.Expr, scope: Scope) -> Size:
        names, code = _compiled(id(node), node)
        if (known := _known(names, scope)) is not None:
            with suppress(Fault):
                return Exact(code(Frame(known)))
            return either([NULL])  # It is absent, or the run fails here.
        match node:
            case nodes.Name():
                return scope.get(node.name) or self._unknown(node)
            case nodes.Getattr():
                return either([self.of(node.node, scope).member(node.attr)])
            case nodes.Getitem(arg=nodes.Slice() as part):
                return self._slice(self.of(node.node, scope), part, scope)
            case nodes.Getitem():
                parent, keys = self.of(node.node, scope), self.of(node.arg, scope).options
                if keys and all(isinstance(key, str) for key in keys):
                    return either(map(parent.member, keys))
                return either([parent.item(), parent.member(None)])
            case nodes.Compare() | nodes.Not() | nodes.Test():
                return BOOLEAN
            case nodes.And() | nodes.Or():
                return either([self.of(node.left, scope), self.of(node.right, scope), Exact(False)])
            case nodes.CondExpr():
                test = self.of(node.test, scope)
                yes, no = self.of(node.expr1, scope), self.of(node.expr2, scope) if node.expr2 else Exact("")
                return (yes if test.value else no) if isinstance(test, Exact) else either([yes, no])
            case nodes.Concat():
                return _concatenated([self.of(part, scope) for part in node.nodes])
            case nodes.List() | nodes.Tuple():
                return _list([self.of(item, scope) for item in node.items])
            case nodes.Dict() if all(isinstance(pair.key, nodes.Const) for pair in node.items):
                return record({pair.key.value: self.of(pair.value, scope) for pair in node.items})  # type: ignore[attr-defined]
            case nodes.BinExpr():
                return self._arithmetic(node, self.of(node.left, scope), self.of(node.right, scope))
            case nodes.UnaryExpr():
                return number(self._unknown(node).high)
            case nodes.Filter() | nodes.Call():
                return self._applied(node, scope)
        return self._unknown(node)

    def _applied(self, node: nodes.Filter | nodes.Call, scope: Scope) -> Size:
        builtin = FILTERS[node.name] if isinstance(node, nodes.Filter) else FUNCTIONS[name_of(node.node)]
        given = {str(word.key): word.value for word in node.kwargs} | arguments_of(builtin, node)
        sizes = {name: self.of(argument, scope) for name, argument in given.items()}
        if builtin.name == "map" and node.args:
            item = self._unknown(node)
            if len(node.args) == 1 and not node.kwargs:
                item = size_after(node.args[0].as_const(), {"value": sizes["value"].item()}, item)
            return list_of(item, sizes["value"].length)
        return size_after(builtin.name, sizes, self._unknown(node))

    def _slice(self, whole: Size, part: nodes.Slice, scope: Scope) -> Size:
        start = self.of(part.start, scope) if part.start else Exact(0)
        stop = self.of(part.stop, scope) if part.stop else None
        length = whole.length
        if part.step is None and isinstance(start, Exact) and start.low < 0:
            length &= -start.low
        elif part.step is None and stop and 0 <= stop.low < math.inf and 0 <= start.low < math.inf:
            length &= stop.high if stop.high.causes else Most(max(stop.high.amount - start.low, 0))
        return first_of(whole, length)

    def _arithmetic(self, node: nodes.BinExpr, left: Size, right: Size) -> Size:
        unknown = self._unknown(node).high
        is_number = isinstance(left, Exact) and left.low < math.inf
        is_number |= isinstance(right, Exact) and right.low < math.inf
        low = min(left.low, right.low)
        if isinstance(node, nodes.Add):
            total = number(left.high + right.high, left.low + right.low if low > -math.inf else low)
            return total if is_number else either([total, joined(left, right)])
        if isinstance(node, nodes.Mul):
            times = number(left.high * right.high, 0) if low >= 0 else number(unknown)
            repeats = left.length * right.high + right.length * left.high
            return self._unknown(node) if repeats.amount else times
        if isinstance(node, nodes.Sub) and right.low > -math.inf:
            return number(left.high if left.high.causes else Most(max(left.high.amount - right.low, 0)))
        if isinstance(node, nodes.Div | nodes.FloorDiv) and 0 < right.low < math.inf:
            return number(left.high * (1 / right.low) + 1e-9, 0 if left.low >= 0 else -math.inf)
        return number(unknown)

    def of_block(self, body: Sequence[nodes.Node], scope: dict[str, Size]) -> Size:
        """What it prints. It binds names in `scope`, as the block does."""
        return _concatenated([part for node in body for part in self._printed_by(node, scope)])

    def _printed_by(self, node: nodes.Node, scope: dict[str, Size]) -> list[Size]:
        match node:
            case nodes.Output():
                return [
                    Exact(part.data) if isinstance(part, nodes.TemplateData) else self.of(part, scope)
                    for part in node.nodes
                ]
            case nodes.If():
                bodies = [node.body, *(branch.body for branch in node.elif_), node.else_]
                scopes = [dict(scope) for _ in bodies]
                printed = either([self.of_block(*pair) for pair in zip(bodies, scopes, strict=True)])
                for name in {name for each in scopes for name in each if each[name] is not scope.get(name)}:
                    scope[name] = either(each.get(name, NULL) for each in scopes)
                return [printed]
            case nodes.For():
                assert isinstance(node.iter, nodes.Expr)
                items = self.of(node.iter, scope)
                inner = scope | {"loop": _Loop(items)} | _bound(node.target, items.item())
                once, otherwise = self.of_block(node.body, inner), self.of_block(node.else_, dict(scope))
                return [either([text(once.length * items.length, once.printed * items.length), otherwise])]
            case nodes.Assign():
                assert isinstance(node.node, nodes.Expr)
                scope |= _bound(node.target, self.of(node.node, scope))
            case nodes.AssignBlock():
                captured = self.of_block(node.body, dict(scope))
                scope |= _bound(node.target, self._unknown(node.filter) if node.filter else captured)
            case nodes.Scope():
                return [self.of_block(node.body, dict(scope))]
        return []

    def _unknown(self, node: nodes.Node) -> Size:
        what = f"`{name}`" if (name := name_of(node)) != "…" else "this"
        advice = "Cut it with `truncate`, or make it the value of a `set` step whose `output` has a bound."
        return Size(Most.unbounded(self._source.locate(node), f"No bound is known for {what}. {advice}"))


def _bound(target: nodes.Node, size: Size) -> dict[str, Size]:
    if isinstance(target, nodes.Name):
        return {target.name: size}
    assert isinstance(target, nodes.Tuple)
    return {name: part for each in target.items for name, part in _bound(each, size.item()).items()}


class _Loop(Made):
    def __init__(self, items: Size) -> None:
        written = items.item().json * 2 + 500
        super().__init__(Most(10), written, written)
        self._items = items

    def member(self, key: str | None) -> Size:
        count = number(self._items.length, 0)
        return either([count, self._items.item()]) if key in (None, "previtem", "nextitem") else count
