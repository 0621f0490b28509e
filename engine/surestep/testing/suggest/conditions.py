"""How near a condition came to going the other way, and what it would take."""

from collections.abc import Iterable
from functools import lru_cache

from jinja2 import nodes

from surestep.expr import Expression, Scope, Template
from surestep.expr.errors import Fault
from surestep.expr.evaluator import Code, Frame, optional
from surestep.expr.tree import walk
from surestep.testing.suggest.variations import Hints, is_workable
from surestep.values import Json

_MEMBERS = 5


@lru_cache(maxsize=4096)
def _code(_id: int, node: nodes.Node) -> Code:
    return optional(node)


def _value(node: nodes.Node, scope: Scope) -> Json:
    try:
        return _code(id(node), node)(Frame(scope))
    except Fault:
        return None


def distance(condition: Expression, scope: Scope, wanted: bool) -> float:
    """0 just if it comes out as wanted."""
    assert condition.ast
    return _distance(condition.ast, {**condition.constants, **scope}, wanted)


def _distance(node: nodes.Node, scope: Scope, wanted: bool) -> float:
    if isinstance(node, nodes.Not):
        return _distance(node.node, scope, not wanted)
    if isinstance(node, nodes.And | nodes.Or):
        parts = [_distance(part, scope, wanted) for part in (node.left, node.right)]
        return sum(parts) if isinstance(node, nodes.And) == wanted else min(parts)
    if bool(_value(node, scope)) == wanted:
        return 0
    gap = _gap(node, scope)
    return 1 if gap is None else (gap + 1) / (gap + 2)


def _gap(node: nodes.Node, scope: Scope) -> float | None:
    if not isinstance(node, nodes.Compare):
        return None
    left, right = _value(node.expr, scope), _value(node.ops[0].expr, scope)
    return abs(left - right) if is_workable(left) and is_workable(right) else None


def written_hints(sources: Iterable[Expression | Template]) -> Hints:
    """The keys and constants in them, and the vars and data that they read."""
    hints = Hints()
    for source in sources:
        _gather(hints, source, {})
    return hints


def hints_of(seen: Iterable[tuple[Expression, Scope]]) -> Hints:
    hints = Hints()
    for condition, scope in seen:
        _gather(hints, condition, scope)
    return hints


def _gather(hints: Hints, source: Expression | Template, scope: Scope) -> None:
    scope, parts = {**source.constants, **scope}, walk(source.ast) if source.ast else []
    owners = {id(part.node) for part in parts if isinstance(part, nodes.Getattr | nodes.Call)}
    for node in sorted(parts, key=lambda part: not isinstance(part, nodes.Const)):
        key = getattr(node, "attr", None) or getattr(node, "name", None) or getattr(node, "value", None)
        if isinstance(key, str):
            hints.keys += [part for part in key.split(".") if part not in hints.keys]
        if gap := _gap(node, scope):
            hints.gaps.append(gap)
        if isinstance(node, nodes.Expr) and not isinstance(node, nodes.Slice | nodes.TemplateData):
            value = None if id(node) in owners else _value(node, scope)
            members = list(value)[:_MEMBERS] if isinstance(value, list | dict) else []
            for one in (value, *members):
                if type(one) in (int, float, str, list, dict) and one not in hints.values:
                    hints.values.append(one)
