"""Comparisons: operands that have no order, and `impossible-value`."""

from jinja2 import nodes

from surestep.check.infer.checker import Checker
from surestep.check.infer.scope import Scope
from surestep.check.infer.syntax import comparisons_in, label, mirrored
from surestep.check.types.atoms import (
    BOOLEAN,
    Absent,
    Array,
    Atom,
    Gap,
    Number,
    Object,
    Text,
    Type,
    Unknown,
    Word,
    constant,
)
from surestep.check.types.display import describe, kinds, quoted
from surestep.check.types.members import items_of, keys_of
from surestep.check.types.narrowing import by_order, overlap
from surestep.expr import Template
from surestep.expr.tree import name_of
from surestep.spelling import correction, did_you_mean

ORDERED: tuple[type[Atom], ...] = (Number, Word, Text)
_SYMBOLS = {"lt": "<", "lteq": "<=", "gt": ">", "gteq": ">="}
_WRITTEN = (nodes.Const, nodes.Neg)


def chain(check: Checker, node: nodes.Compare | nodes.Test, scope: Scope) -> Type:
    links = comparisons_in(node)
    for left, operator, right in links:
        if operator in ("eq", "ne"):
            # One ordering in a chain makes every operand of it required.
            is_equality = len(links) == 1 or all(link[1] in ("eq", "ne") for link in links)
            read = check.infer if is_equality else check.value
            subject, other = (right, left) if isinstance(left, _WRITTEN) else (left, right)
            found, wanted = read(subject, scope), read(other, scope)
            _require_overlap(check, scope, label(subject, "This"), found, other, wanted, operator == "ne")
        elif operator in _SYMBOLS:
            _order(check, scope, left, operator, right)
        else:
            _membership(check, scope, left, right)
    return BOOLEAN


def have_an_order(*types: Type) -> bool:
    return not (any(type_.has(Number) for type_ in types) and any(type_.has(Word, Text) for type_ in types))


def _order(check: Checker, scope: Scope, left: nodes.Expr, operator: str, right: nodes.Expr) -> None:
    need = f"`{_SYMBOLS[operator]}` compares two numbers or two texts"
    one, other = (check.needing(side, scope, ORDERED, need) for side in (left, right))
    if not one or not other or one.has(Unknown) or other.has(Unknown):
        return
    if not have_an_order(one, other):
        message = (
            f"{need}, but {label(left, 'the left side')} is {kinds(one)} and {label(right, 'the right')} is"
        )
        check.fault(right, scope, "type-mismatch", f"{message} {kinds(other)}.")
        return
    if isinstance(left, _WRITTEN):
        left, one, operator, right, other = right, other, mirrored(operator), left, one
    limit = other if isinstance(right, _WRITTEN) else other.declared
    if by_order(one.declared, operator, limit):
        _note_possible(check, scope, right)
    elif check.is_sure():
        message = f"{label(left, 'This')} is {describe(one.declared.without(Gap))}, so it is never"
        check.fault(right, scope, "impossible-value", f"{message} {_SYMBOLS[operator]} {describe(limit)}.")


def _membership(check: Checker, scope: Scope, left: nodes.Expr, right: nodes.Expr) -> None:
    if isinstance(right, nodes.List | nodes.Tuple):
        found = check.value(left, scope)
        for member in right.items:
            _require_overlap(
                check, scope, label(left, "This"), found, member, check.value(member, scope), True
            )
        return
    container = check.needing(
        right, scope, (Array, Object, Word, Text), "`in` looks in a list, an object or text"
    )
    if container.has(Word, Text):
        check.needing(left, scope, (Word, Text), "`in` can find only text in text")
        return
    found = check.value(left, scope)
    key = constant(found) if isinstance(left, nodes.Const) else None
    if key and isinstance(key[0], str):
        check.note_read(left, scope, name_of(right), key[0])
    objects = container.declared.each(Object)
    if not objects:
        _require_overlap(
            check, scope, f"An item of {label(right, 'the list')}", items_of(container.declared), left, found
        )
    elif key and isinstance(key[0], str) and not any(key[0] in each.fields or each.rest for each in objects):
        advice = did_you_mean(key[0], keys_of(container.declared))
        if advice and check.is_sure():
            message = f"{label(right, 'This')} has no key `{key[0]}`.{advice}"
            check.fault(
                left, scope, "impossible-value", message, correction(key[0], keys_of(container.declared))
            )


def _require_overlap(
    check: Checker,
    scope: Scope,
    subject: str,
    found: Type,
    other: nodes.Expr,
    wanted: Type,
    is_negated: bool = False,
) -> None:
    if check.is_quiet:
        return
    possible = found.declared
    wanted = wanted if isinstance(other, _WRITTEN) else wanted.declared
    if overlap(possible, wanted) or not possible.without(Gap) or not wanted.without(Absent):
        _note_possible(check, scope, other)
        return
    if not wanted.without(Gap) and (is_negated or possible.has(Gap) or not isinstance(other, nodes.Const)):
        return  # Guarding against a null that can't come is caution, and no mistake.
    one, known = constant(wanted.without(Absent)), possible.each(Word)
    advice = did_you_mean(one[0], (each.value for each in known)) if one and isinstance(one[0], str) else ""
    if (_is_setting(possible) and wanted.has(Word) and not advice) or not check.is_sure():
        return
    value = (
        quoted(one[0])
        if one
        else f"equal to {label(other, 'the other side')}, which is {describe(wanted.without(Absent))}"
    )
    message = f"{subject} is never {value}: it is {describe(possible.without(Absent))}."
    fix = None
    if advice and isinstance(other, nodes.Const):
        fix = correction(other.value, (each.value for each in known))
    check.fault(other, scope, "impossible-value", message + advice, fix)


def _is_setting(type_: Type) -> bool:
    """One text written in the workflow, which its author may change to the text that it is compared with."""
    return [isinstance(atom, Word) and atom.written for atom in type_.without(Gap)] == [True]


def _note_possible(check: Checker, scope: Scope, node: nodes.Expr) -> None:
    if isinstance(check.source, Template) and check.reports(scope, "impossible-value"):
        check.log.possible.append((check.source, node))
