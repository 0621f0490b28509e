"""Reading with brackets: a computed key, an index or a slice."""

from jinja2 import nodes

from surestep.check.infer import reads
from surestep.check.infer.checker import Checker
from surestep.check.infer.memberships import is_member
from surestep.check.infer.scope import Scope
from surestep.check.infer.syntax import label, place_of
from surestep.check.infer.written_arguments import is_zero
from surestep.check.types import members
from surestep.check.types.atoms import (
    NEVER,
    TEXT,
    Absent,
    Array,
    Deferred,
    Gap,
    Number,
    Object,
    Text,
    Type,
    Unknown,
    Word,
    at_least,
    bounds,
    constant,
    list_of,
)
from surestep.check.types.display import kinds
from surestep.check.types.lattice import union
from surestep.expr.tree import key_read, name_of


def subscript(check: Checker, node: nodes.Getitem, scope: Scope) -> Type:
    if isinstance(node.arg, nodes.Slice):
        return _slice(check, node, node.arg, scope)
    if read := key_read(node):
        return reads.key(check, node, read[1], scope)
    owner, parent = name_of(node.node), check.infer(node.node, scope)
    check.note_unknown(node, scope, union(parent, *(each.rest for each in parent.each(Object) if each.rest)))
    present = parent.without(Gap, Unknown)
    if present and not present.has(Object, Array, Word, Text):
        message = f"{label(node.node, 'This')} is {kinds(present)}, so it has no keys or items."
        return check.fault(node, scope, "type-mismatch", message)
    if present.has(Object) and not present.has(Array):
        index = check.needing(node.arg, scope, (Word, Text), "An object's key must be text")
    elif present.has(Object) or not present:
        index = check.needing(node.arg, scope, (Word, Text, Number), "A key or an index is text or a number")
    elif members.items_of(present).has(Object) and check.quiet.infer(node.arg, scope).has(Word, Text):
        message = (
            f"{label(node.node, 'This')} is a list, so its index must be a whole number, not text. "
            "To find an item by a field, write `| selectattr('FIELD', 'eq', VALUE) | first`."
        )
        return check.fault(node.arg, scope, "type-mismatch", message)
    else:
        index = _whole(check, node.arg, scope, "An index must be a whole number")
    if index.has(Unknown):
        return index
    if present.has(Object) and not present.has(Array) and is_member(index, node.node, scope, check.source):
        held = [members.field(present, each.value) for each in index.each(Word)]
        if sure := union(*held, members.any_field(present) if index.has(Text) else NEVER).without(Absent):
            return union(sure, parent.only(Unknown))
    found = [members.field(parent, each.value, owner) for each in index.each(Word)]
    if index.has(Text):
        found.append(members.any_field(parent, owner))
    if index.has(Number):
        found.append(members.element(parent, index, owner, _is_trusted(check, node, index, scope)))
    return union(*found)


def _is_trusted(check: Checker, node: nodes.Getitem, index: Type, scope: Scope) -> bool:
    """An index from data needs a guard. Whether one that the workflow counted fits depends on values."""
    if constant(index) and isinstance(node.arg, nodes.Const | nodes.Neg):
        return False
    place = place_of(node.arg, scope)
    if place is None or place[0] == "state" or not isinstance(index.declared, Deferred):
        return True
    length = nodes.Filter(node.node, "length", [], [], None, None, lineno=node.lineno)
    beyond = check.guards.split(nodes.Compare(node.arg, [nodes.Operand("lt", length)]), scope)[1]
    return bounds(index)[0] >= 0 and not beyond


def _whole(check: Checker, node: nodes.Expr, scope: Scope, need: str) -> Type:
    return require_whole(check, node, scope, check.needing(node, scope, (Number,), need), need)


def require_whole(check: Checker, node: nodes.Expr, scope: Scope, found: Type, need: str) -> Type:
    if all(each.whole for each in found.each(Number)):
        return found
    message = f"{need}, but {label(node)} may have a fraction. Add `| int`, or give it the type `integer`."
    return check.fault(node, scope, "type-mismatch", message)


def _slice(check: Checker, node: nodes.Getitem, cut: nodes.Slice, scope: Scope) -> Type:
    subject = check.needing(node.node, scope, (Array, Word, Text), "Only a list or text can be sliced")
    start, stop, step = (
        _whole(check, part, scope, "A slice takes whole numbers") if part else None
        for part in (cut.start, cut.stop, cut.step)
    )
    if is_zero(cut.step):
        check.report(node, scope, "always-fails", "A slice's step can't be 0.")
    found = [subject.only(Unknown), *([TEXT] if subject.has(Word, Text) else [])]
    for array in subject.each(Array):
        found.append(list_of(array.item, at_least(_fewest_left(bounds(array.length)[0], start, stop, step))))
    return union(*found)


def _fewest_left(least: float, start: Type | None, stop: Type | None, step: Type | None) -> float:
    """How many items a slice is sure to take from a list that has at least so many."""
    if step is not None:
        return min(least, 1) if start is None and stop is None else 0
    earliest, latest = (0, 0) if start is None else bounds(start)
    soonest, furthest = (0, 0) if stop is None else bounds(stop)
    if (stop is None or furthest < 0) and (latest < 0 or earliest >= 0):
        from_start = min(least, -latest) if latest < 0 else least - latest
        return max(from_start + soonest, 0)
    return max(min(least, soonest) - latest, 0) if earliest >= 0 and soonest >= 0 else 0
