"""Filters, tests and functions. What each takes comes from the language itself; what it gives is here."""

from collections.abc import Mapping
from typing import Any, get_args, get_origin

from jinja2 import nodes

from surestep.check.infer import comparisons, subscripts
from surestep.check.infer.calls import Call
from surestep.check.infer.checker import Checker
from surestep.check.infer.conversions import check_readable
from surestep.check.infer.scope import Scope
from surestep.check.infer.signatures import RESULTS
from surestep.check.infer.syntax import arguments_of, comparisons_in
from surestep.check.infer.written_arguments import check_written
from surestep.check.types.atoms import (
    BOOLEAN,
    Absent,
    Array,
    Atom,
    Boolean,
    Null,
    Number,
    Object,
    Text,
    Type,
    Unknown,
    Word,
)
from surestep.check.types.lattice import union
from surestep.check.types.members import excuse
from surestep.check.types.narrowing import by_presence, by_truth
from surestep.check.types.refinements import one_side
from surestep.expr.data import KINDS
from surestep.expr.filters import FILTERS, FUNCTIONS, TESTS, Builtin
from surestep.wording import joined

_ATOMS: Mapping[type, tuple[type[Atom], ...]] = {
    type(None): (Null,),
    bool: (Boolean,),
    int: (Number,),
    float: (Number,),
    str: (Word, Text),
    list: (Array,),
    dict: (Object,),
}


def call(check: Checker, node: nodes.Filter | nodes.Test | nodes.Call, scope: Scope) -> Type:
    if isinstance(node, nodes.Test) and comparisons_in(node):
        return comparisons.chain(check, node, scope)
    if isinstance(node, nodes.Call):
        assert isinstance(node.node, nodes.Name)
        builtin = FUNCTIONS[node.node.name]
    else:
        builtin = (TESTS if isinstance(node, nodes.Test) else FILTERS)[node.name]
    given = arguments_of(builtin, node)
    if builtin.name in ("default", "d"):
        return _default(check, given, scope)
    types = {name: _argument(check, builtin, name, argument, scope) for name, argument in given.items()}
    check_written(check, builtin, node, given, scope)
    if isinstance(node, nodes.Test):
        return BOOLEAN
    check_readable(check, builtin.name, given, types, scope)
    result = RESULTS[builtin.name]
    found = result if isinstance(result, Type) else result(Call(check, node, scope, given, types))
    # No guard can narrow the length of an unknown value, so what is made from it must not have one.
    if builtin.has_subject and types["value"].has(Unknown) and found.has(Array, Absent):
        return union(types["value"].only(Unknown), excuse(found.only(Absent)))
    return found


def _argument(check: Checker, builtin: Builtin, name: str, node: nodes.Expr, scope: Scope) -> Type:
    annotation = next(each.annotation for each in builtin.parameters if each.name == name)
    if annotation is Any:
        return check.infer(node, scope) if builtin.takes_absent else check.value(node, scope)
    options = (annotation,) if get_origin(annotation) in _ATOMS else get_args(annotation) or (annotation,)
    taken = [get_origin(option) or option for option in options]
    role = "" if builtin.has_subject and name == builtin.parameters[0].name else f" for `{name}`"
    need = f"`{builtin.name}` needs {joined([KINDS[each] for each in taken if each is not type(None)])}{role}"
    found = check.needing(node, scope, tuple(atom for each in taken for atom in _ATOMS[each]), need)
    return subscripts.require_whole(check, node, scope, found, need) if int in taken else found


def _default(check: Checker, given: Mapping[str, nodes.Expr], scope: Scope) -> Type:
    """Its fallback is evaluated only where it is needed, so the subject guards it."""
    subject = given["value"]
    found = check.infer(subject, scope)
    narrow = by_presence
    kept = by_presence(found, True)
    if "boolean" in given:
        narrow = by_truth
        flag = check.infer(given["boolean"], scope)
        kept = kept if by_truth(flag, False) else by_truth(found, True)
    needed = scope
    if id(subject) not in check.erroneous:
        needed = check.guards.assume(subject, one_side(narrow, False), scope)
    fallback = check.either(scope, (given.get("default_value", nodes.Const("")), needed))
    return union(kept, fallback)
