"""Arithmetic, and the ranges of whole numbers through it."""

import math
from itertools import product

from jinja2 import nodes

from surestep.check.infer.checker import Checker
from surestep.check.infer.scope import Scope
from surestep.check.infer.syntax import label
from surestep.check.infer.written_arguments import is_zero
from surestep.check.types.atoms import (
    COUNT,
    INTEGER,
    NUMBER,
    TEXT,
    Array,
    Atom,
    Number,
    Text,
    Type,
    Unknown,
    Word,
    at_least,
    bounds,
    counts,
    list_of,
)
from surestep.check.types.display import kind_of, kinds
from surestep.check.types.lattice import union

_LARGEST_BOUND = 2**53


def sign(check: Checker, node: nodes.UnaryExpr, scope: Scope) -> Type:
    found = check.needing(node.node, scope, (Number,), f"`{node.operator}` needs a number")
    if node.operator == "+":
        return found
    mirrored = (Number((-n.high[0], -n.high[1]), (-n.low[0], -n.low[1]), n.whole) for n in found.each(Number))
    return Type([*mirrored, *found.each(Unknown)], NUMBER)


def binary(check: Checker, node: nodes.BinExpr, scope: Scope) -> Type:
    symbol = node.operator
    wanted: tuple[type[Atom], ...] = (Number, Word, Text, Array) if symbol in ("+", "*") else (Number,)
    need = "`+` needs two numbers, two texts or two lists" if symbol == "+" else f"`{symbol}` needs numbers"
    left, right = (check.needing(side, scope, wanted, need) for side in (node.left, node.right))
    if symbol in ("/", "//", "%") and is_zero(node.right):
        check.report(node.right, scope, "always-fails", "This divides by zero.")
    if left.has(Unknown) or right.has(Unknown):
        return union(left.only(Unknown), right.only(Unknown))
    for side, found in ((node.left, left), (node.right, right)) if symbol == "*" else ():
        if found.without(Number) and not _is_written_out(side, found):
            message = f"{need}, but {label(side)} is {kinds(found.without(Number))}."
            return check.fault(side, scope, "type-mismatch", message)
    results = []
    for one, other in product(_by_kind(left), _by_kind(right)):
        result = _result(symbol, one, other)
        if result is None:
            hint = " To join text, use `~`; to read a number from it, `| int`." if symbol == "+" else ""
            message = f"`{symbol}` does not work on {kind_of(one)} and {kind_of(other)}.{hint}"
            return check.fault(node, scope, "type-mismatch", message)
        results.append(result)
    return union(*results)


def _is_written_out(node: nodes.Node, found: Type) -> bool:
    """`'-' * 40` is meant to repeat. Data that is multiplied was meant to be a number."""
    return isinstance(node, nodes.List | nodes.Tuple) or all(
        isinstance(atom, Word) and atom.written for atom in found.declared
    )


def _by_kind(type_: Type) -> list[Atom]:
    """One atom for all the numbers, and one for all the text."""
    found = list(type_.without(Number, Word, Text))
    if ranges := type_.each(Number):
        low, high = min(each.low for each in ranges), max(each.high for each in ranges)
        found.append(Number(low, high, all(each.whole for each in ranges)))
    return [*found, *TEXT] if type_.has(Word, Text) else found


def _result(symbol: str, left: Atom, right: Atom) -> Type | None:
    match symbol, left, right:
        case _, Number() as one, Number() as other:
            return Type(_calculated(symbol, one, other), NUMBER)
        case ("+", Text(), Text()) | ("*", Text(), Number(whole=True)) | ("*", Number(whole=True), Text()):
            return TEXT
        case "+", Array() as first, Array() as second:
            least = bounds(first.length)[0] + bounds(second.length)[0]
            return list_of(union(first.item, second.item), at_least(least))
        case ("*", Array(item=item), Number(whole=True)) | ("*", Number(whole=True), Array(item=item)):
            return list_of(item)
    return None


def _calculated(symbol: str, left: Number, right: Number) -> Type:
    """Fractions get no range, because a run rounds them as decimals."""
    if not (left.whole and right.whole) or symbol == "/":
        return INTEGER if symbol == "//" else NUMBER
    (a, b), (c, d) = _limits(left), _limits(right)
    if symbol == "+":
        return counts(a + c, b + d)
    if symbol == "-":
        return counts(a - d, b - c)
    if symbol == "%":
        return counts(0, d - 1) if c > 0 else INTEGER
    if symbol == "**" and c < 0:
        return NUMBER
    return COUNT if a >= 0 and c >= 0 else INTEGER


def _limits(number: Number) -> tuple[float, float]:
    low, high = number.low[0], number.high[0]
    return low if abs(low) < _LARGEST_BOUND else -math.inf, high if abs(high) < _LARGEST_BOUND else math.inf
