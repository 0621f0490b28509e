"""Shapes of Jinja's tree that several checks look for."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from jinja2 import nodes

from surestep.check.infer.cases import Key, Visits
from surestep.check.infer.scope import Scope
from surestep.expr import Expression, Template
from surestep.expr.filters import Builtin
from surestep.expr.tree import children, key_read, name_of, subject_of, walk

COMPARISON_TESTS = {
    **dict.fromkeys(("eq", "equalto", "==", "sameas"), "eq"),
    **dict.fromkeys(("ne", "!="), "ne"),
    **dict.fromkeys(("lt", "lessthan", "<"), "lt"),
    **dict.fromkeys(("le", "<="), "lteq"),
    **dict.fromkeys(("gt", "greaterthan", ">"), "gt"),
    **dict.fromkeys(("ge", ">="), "gteq"),
    "in": "in",
}
_MIRRORED = {"lt": "gt", "lteq": "gteq", "gt": "lt", "gteq": "lteq"}
_BOOLEANS = (nodes.Compare, nodes.Test, nodes.Not)

Comparison = tuple[nodes.Expr, str, nodes.Expr]
Place = tuple[Key, tuple[str, ...]]


@lru_cache(maxsize=4096)
def label(node: nodes.Node, otherwise: str = "this") -> str:
    name = name_of(node)
    return otherwise if name.startswith(("…", "(…")) else f"`{name}`"


def mirrored(operator: str) -> str:
    return _MIRRORED.get(operator, operator)


def operands(node: nodes.And | nodes.Or) -> list[nodes.Node]:
    found: list[nodes.Node] = [node]
    while type(found[0]) is type(node):
        found[:1] = found[0].iter_child_nodes()
    return found


@lru_cache(maxsize=4096)
def comparisons_in(node: nodes.Node) -> Sequence[Comparison]:
    """The comparisons that must all hold for `a < b <= c`, or for a test such as `a is gt(b)`."""
    if isinstance(node, nodes.Compare):
        lefts = [node.expr, *(operand.expr for operand in node.ops)]
        return [(left, operand.op, operand.expr) for left, operand in zip(lefts, node.ops, strict=False)]
    if isinstance(node, nodes.Test) and (node.name in COMPARISON_TESTS or node.name == "contains"):
        other = node.args[0] if node.args else node.kwargs[0].value
        if node.name == "contains":
            return [(other, "in", node.node)]
        return [(node.node, COMPARISON_TESTS[node.name], other)]
    return []


def restated(node: nodes.Node) -> nodes.Node | None:
    """A condition in terms of the one that it turns on, as `(a < b) == false` is `not a < b`."""
    match node:
        case nodes.Test(name="odd"):
            return nodes.Not(nodes.Test(node.node, "even", [], [], None, None, lineno=node.lineno))
        case nodes.Test(name="true" | "false") if isinstance(node.node, _BOOLEANS):
            return node.node if node.name == "true" else nodes.Not(node.node)
        case nodes.Compare(expr=left, ops=[nodes.Operand(op="eq" | "ne" as operator, expr=right)]):
            for test, other in ((left, right), (right, left)):
                if isinstance(test, _BOOLEANS) and isinstance(
                    other, nodes.Const | nodes.Name | nodes.Getattr
                ):
                    sides = (
                        nodes.Compare(other, [nodes.Operand(operator, nodes.Const(v))]) for v in (True, False)
                    )
                    return nodes.CondExpr(test, *sides)
    return None


def arguments_of(builtin: Builtin, node: nodes.Filter | nodes.Test | nodes.Call) -> dict[str, nodes.Expr]:
    """By the names of the parameters, the subject too. What `*` or `**` would take is left out."""
    parameters = [
        each for each in builtin.parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    names = [each.name for each in parameters]
    in_order = [each.name for each in parameters if each.kind is not each.KEYWORD_ONLY]
    given = node.args if isinstance(node, nodes.Call) else [subject_of(node), *node.args]
    named = {str(keyword.key): keyword.value for keyword in node.kwargs if keyword.key in names}
    return named | dict(zip(in_order, given, strict=False))


def plucked_key(node: nodes.Node) -> str | None:
    """The key of `a | map(attribute='key')`."""
    if isinstance(node, nodes.Filter) and node.name == "map" and not node.args and len(node.kwargs) == 1:
        key = node.kwargs[0].value
        if isinstance(key, nodes.Const) and isinstance(key.value, str) and key.value:
            return None if "." in key.value or key.value.isdigit() else key.value
    return None


@lru_cache(maxsize=4096)
def chain_of(node: nodes.Node) -> tuple[str, tuple[str, ...]] | None:
    """The name and the keys of a plain chain of reads."""
    keys: list[str] = []
    while read := key_read(node):
        node = read[0]
        keys.insert(0, read[1])
    return (node.name, tuple(keys)) if isinstance(node, nodes.Name) else None


def place_of(node: nodes.Node, scope: Scope) -> Place | None:
    chain = chain_of(node)
    return chain and place_named(*chain, scope)


def places_in(node: nodes.Node, scope: Scope) -> Iterator[Place]:
    if place := place_of(node, scope):
        yield place
    else:
        for child in children(node):
            yield from places_in(child, scope)


def place_named(name: str, keys: Sequence[str], scope: Scope) -> Place | None:
    if name in scope.aliases and scope.step is not None:
        return scope.own, (name, *keys)
    if name == "steps" and scope.steps is not None:
        return (Visits(keys[0]), tuple(keys[1:])) if keys else None
    return name, tuple(keys)


@lru_cache(maxsize=64)
def names_set_in(source: Expression | Template) -> set[str]:
    everything = walk(source.ast) if source.ast else []
    return {node.name for node in everything if isinstance(node, nodes.Name) and node.ctx == "store"}


def steps_read(root: nodes.Node) -> Iterator[tuple[str | None, str | None]]:
    """The step and the field of each read, with None for one that is not written out."""
    pending = [root]
    for node in pending:
        if (chain := chain_of(node)) is None:
            pending += children(node)
        elif chain[0] == "steps":
            step, field, *_ = (*chain[1], None, None)
            yield step, field
