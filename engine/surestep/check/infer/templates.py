"""Templates, with their `if`, `for` and `set`, and the values that are made of them."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from jinja2 import nodes

from surestep.check.infer.calls import GROUP
from surestep.check.infer.cases import UNSET
from surestep.check.infer.checker import Checker
from surestep.check.infer.expressions import ExpressionChecker
from surestep.check.infer.log import Log
from surestep.check.infer.scope import Scope
from surestep.check.types import members
from surestep.check.types.atoms import (
    BOOLEAN,
    FAULTY,
    TEXT,
    Absent,
    Array,
    Atom,
    Gap,
    Object,
    Type,
    Unknown,
    at_least,
    constant,
    counts,
    record,
    written,
)
from surestep.check.types.lattice import tuple_of, union
from surestep.check.types.narrowing import by_truth
from surestep.expr import ConstantValue, ListValue, ObjectValue, Template, Value
from surestep.expr.tree import SUBJECT, names_in

_WHOLE_VALUES = ("input", "output", "state", "item", "args")
_CONDITIONS = (nodes.Compare, nodes.Test, nodes.Not, nodes.And, nodes.Or)


def check_template(template: Template | None, scope: Scope, log: Log) -> None:
    if template is None or log.loop:
        return
    log.enter(template, scope)
    if template.ast is not None:
        _block(ExpressionChecker(template, log), template.ast.body, scope)


def type_of_value(value: Value, scope: Scope, log: Log, alone: Collection[str] = _WHOLE_VALUES) -> Type:
    """`alone` has the names that, as the whole of the value, are more likely a slip than a word."""
    if isinstance(value, ConstantValue):
        check_template(value.template, scope, log)
        if isinstance(value.value, str):
            log.constants.append((value, scope, alone))
        return written(value.value)
    if isinstance(value, ListValue):
        return tuple_of(*(type_of_value(item, scope, log, ()) for item in value.items))
    if isinstance(value, ObjectValue):
        log.objects.append(value)
        fields = {key: type_of_value(member, scope, log, ()) for key, member in value.members.items()}
        return Type([Object(fields, None, id(value), closed=True)])
    template = value.template
    if template.sole is not None:
        log.enter(template, scope)
        return ExpressionChecker(template, log).value(template.sole, scope)
    check_template(template, scope, log)
    if template.ast is None:
        return FAULTY
    return TEXT if template.constant is None else written(template.constant)


def _block(check: Checker, body: Sequence[nodes.Node], scope: Scope) -> Scope:
    """Gives the scope after the statements, with the names that they set."""
    for node in body:
        match node:
            case nodes.Output():
                for part in node.nodes:
                    if isinstance(part, nodes.TemplateData):
                        check.log.scopes.append((check.source, part, scope))
                    else:
                        check.printed(part, scope)
            case nodes.If():
                scope = _choice(check, node, scope)
            case nodes.For():
                _loop(check, node, scope)
            case nodes.Scope():
                _block(check, node.body, scope)
            case nodes.Assign():
                scope = _assignment(check, node, scope)
            case nodes.AssignBlock():
                inner = _block(check, node.body, scope).bind(**{SUBJECT: TEXT})
                scope = _bind(
                    check, node.target, check.infer(node.filter, inner) if node.filter else TEXT, scope
                )
    return scope


def _choice(check: Checker, node: nodes.If, scope: Scope) -> Scope:
    rest, ends = scope, []
    for test, body in [*((branch.test, branch.body) for branch in (node, *node.elif_)), (None, node.else_)]:
        taken, others = (rest, rest) if test is None else check.split(test, rest.or_dead(scope))
        end = _block(check, body, (taken if rest else rest).or_dead(scope))
        ends.append((end, bool(rest and taken)))
        rest = others if rest else rest
    if not node.find((nodes.Assign, nodes.AssignBlock)):  # type: ignore[arg-type]
        return scope
    after = scope.having([case for end, is_taken in ends if is_taken for case in end.cases] or scope.cases)
    # A name that only a dead branch sets is still a name, so that its uses under a like guard are no fault.
    unset = {name for end, _ in ends for name in end.names()}.difference(after.names())
    after = after.bind(**dict.fromkeys(unset, UNSET))
    aliases = scope.aliases.intersection(*(end.aliases for end, _ in ends))
    lengths = {
        name: held
        for name, held in after.counts.items()
        if all(end.counts.get(name) is held for end, _ in ends)
    }
    return replace(after.reduced(), aliases=aliases, counts=lengths)


def _assignment(check: Checker, node: nodes.Assign, scope: Scope) -> Scope:
    if not isinstance(node.target, nodes.Name):
        return _bind(check, node.target, check.value(node.node, scope), scope)
    name, found = node.target.name, check.infer(node.node, scope)
    is_count = isinstance(node.node, nodes.Filter) and node.node.name in ("length", "count")
    bound = scope.bind(**{name: found})
    if id(node.node) in check.erroneous:
        return bound
    if is_count and name not in names_in(node.node):
        return replace(bound, counts={**bound.counts, name: node.node})
    if not (isinstance(node.node, _CONDITIONS) or found.has(Gap)):
        return bound
    # With the cases apart, a later test of the name guards what the name was made from.
    cases = []
    for side, holds in zip(check.guards.split(node.node, scope), (True, False), strict=True):
        for case in side.cases:
            here = by_truth(check.quiet.infer(node.node, scope.having([case])), holds)
            cases += [case.bind({name: members.with_declared(here, found)})] if here else []
    return bound.having(cases).reduced() if cases else bound


def _bind(check: Checker, target: nodes.Node, found: Type, scope: Scope) -> Scope:
    if isinstance(target, nodes.Name):
        return scope.bind(**{target.name: found})
    targets = list(target.iter_child_nodes())
    check.note_unknown(target, scope, found)
    found = members.parts(found, lambda atom: [_unpacked(atom)])
    if any(
        not isinstance(atom, Array) or constant(atom.length) not in (None, (len(targets),))
        for atom in found.without(Unknown)
    ):
        message = (
            f"These names need a list of {len(targets)}. For an object's keys and values, use `| items`."
        )
        found = check.fault(target, scope, "type-mismatch", message)
    for index, part in enumerate(targets):
        scope = _bind(check, part, members.element(found, written(index)).without(Absent), scope)
    return scope


def _unpacked(atom: Atom) -> Type:
    return (
        tuple_of(*atom.fields.values()) if isinstance(atom, Object) and atom.origin == GROUP else Type([atom])
    )


def _loop(check: Checker, node: nodes.For, scope: Scope) -> None:
    source = check.needing(node.iter, scope, (Array, Object), "`for` needs a list or an object")
    item = members.items_of(source)
    filled, empty = check.guards.split(node.iter, scope)
    inner = _bind(check, node.target, item or FAULTY, filled.or_dead(scope))
    if (read := _own_key(node, source)) and id(node.iter) not in check.erroneous:
        inner = check.guards.assume(read, lambda held: held.without(Absent), inner).or_dead(inner)
    if node.test:
        inner = check.split(node.test, inner)[0].or_dead(inner)
        item = inner.read(node.target.name) if isinstance(node.target, nodes.Name) else item
    _block(check, node.body, inner.bind(loop=_loop_state(item)))
    _block(check, node.else_, scope if node.test else empty.or_dead(scope))


def _own_key(node: nodes.For, source: Type) -> nodes.Getitem | None:
    """In a loop over an object's keys, the read that is sure to find something."""
    owner = node.iter
    while (
        isinstance(owner, nodes.Filter) and owner.name in ("keys", "list", "sort", "reverse") and owner.node
    ):
        owner = owner.node
    if not isinstance(node.target, nodes.Name) or not (source.has(Object) or owner is not node.iter):
        return None
    return nodes.Getitem(owner, nodes.Name(node.target.name, "load"), "load")


def _loop_state(item: Type) -> Type:
    """Four forms, so that `loop.first` and `loop.last` guard `previtem` and `nextitem`."""
    forms = []
    for first in (True, False):
        for last in (True, False):
            form = record(
                ("loop", first, last),
                first=Type(written(first), BOOLEAN),
                last=Type(written(last), BOOLEAN),
                index=counts(1, 1) if first else counts(2),
                index0=counts(0, 0) if first else counts(1),
                revindex=counts(1, 1) if last else counts(2),
                revindex0=counts(0, 0) if last else counts(1),
                length=at_least(1),
                previtem=Type([Absent("the first item has none before it")]) if first else item,
                nextitem=Type([Absent("the last item has none after it")]) if last else item,
            )
            forms.append(form)
    return union(*forms)
