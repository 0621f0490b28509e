"""What a rule or a filter has shown a value to be in, such as `item.sku in data.prices`.

It is kept in the value's type, so it goes wherever the value does, until the collection may have changed.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import lru_cache

from jinja2 import nodes

from surestep.check.infer.cases import Case, Visits
from surestep.check.infer.facts import fact_of, seen_from_outside
from surestep.check.infer.scope import Scope
from surestep.check.infer.syntax import arguments_of, names_set_in
from surestep.check.types.atoms import Array, Atom, Gap, Group, Object, Type
from surestep.expr import Expression, Template
from surestep.expr.filters import FILTERS

_FIXED = frozenset(("input", "vars", "data", "steps"))
_SAME_MEMBERS = ("list", "keys", "sort", "reverse")
_SOME_MEMBERS = ("unique", "select", "reject", "selectattr", "rejectattr", "difference", "intersect")


def groups_of(collection: nodes.Node, scope: Scope, own: Collection[str]) -> frozenset[Group]:
    """What a rule shows its members to be in. `own` has the names that become fields of `steps.NAME`."""
    if (
        f"steps.{scope.step}" in fact_of(collection).names
    ):  # That is the visit before, which this one replaces.
        return frozenset()
    found = (_group(each, scope, own) for each in _with_wider(collection))
    return frozenset(filter(None, found))


def groups_in(source: Expression | Template, scope: Scope, collection: nodes.Node) -> frozenset[Group]:
    """What a filter shows the items that it lets through to be in, if that stays the same all run."""
    names = fact_of(collection).names
    is_settled = {name.partition(".")[0] for name in names} <= _FIXED - {"steps"}
    return (
        groups_of(collection, scope, ())
        if is_settled and names.isdisjoint(names_set_in(source))
        else frozenset()
    )


def is_member(found: Type, collection: nodes.Node, scope: Scope, source: Expression | Template) -> bool:
    """Whether a value of this type is sure to be in the list, or among the object's keys."""
    return (
        bool(found.within)
        and not found.has(Gap)
        and _group(_plain(collection), scope, scope.aliases) in found.within
        and fact_of(collection).names.isdisjoint(names_set_in(source))
    )


def _group(collection: nodes.Node, scope: Scope, own: Collection[str]) -> Group | None:
    if scope.step is None or scope.steps is None:
        return None
    fact = seen_from_outside(fact_of(collection), scope.step, tuple(sorted(own)))
    names = {name.partition(".")[0] for name in fact.names}
    if not names or not names <= _FIXED | {"state"} or "steps.*" in fact.names:
        return None
    steps = {name.removeprefix("steps.") for name in fact.names if name.startswith("steps.")}
    if "state" in names:  # Each step has its own.
        return Group((id(scope.steps), scope.step, fact.shape), frozenset({*steps, scope.step}))
    return Group((id(scope.steps), fact.shape), frozenset(steps))


def _plain(node: nodes.Node) -> nodes.Node:
    """One spelling for all collections that have the same members."""
    match node:
        case nodes.Filter(name=name, node=nodes.Expr() as subject) if name in _SAME_MEMBERS:
            return _plain(subject)
        case nodes.Filter(name="map", node=nodes.Expr() as subject):
            return _mapped(node, _plain(subject))
        case nodes.Filter(name="from_items", node=nodes.Expr() as subject):
            key = arguments_of(FILTERS["from_items"], node).get("key_name")
            if isinstance(key, nodes.Const) and str(key.value).isidentifier():
                return nodes.Filter(_plain(subject), "map", [], [nodes.Keyword("attribute", key)], None, None)
    return node


def _mapped(node: nodes.Filter, subject: nodes.Node) -> nodes.Filter:
    return nodes.Filter(subject, "map", node.args, node.kwargs, None, None)


def _with_wider(node: nodes.Node) -> Iterator[nodes.Node]:
    """The collection, and those that it is a part of."""
    yield (node := _plain(node))
    match node:
        case nodes.Filter(name=name, node=nodes.Expr() as subject) if name in _SOME_MEMBERS:
            yield from _with_wider(subject)
        case nodes.Getitem(arg=nodes.Slice()):
            yield from _with_wider(node.node)
        case nodes.Filter(name="map", node=nodes.Expr() as subject):
            yield from (_mapped(node, each) for each in _with_wider(subject))


def before_a_visit(case: Case, step: str) -> Case:
    """Without what rests on the step's last visit."""
    types = list(case.known.items())
    if step in case.steps.rests_on:
        types += ((Visits(name), held) for name, held in case.steps.items())
    changes = {key: _forgetting(held, step) for key, held in types if step in held.rests_on}
    return case.updated(changes, case.trail) if changes else case


@lru_cache(maxsize=4096)
def _forgetting(type_: Type, step: str) -> Type:
    def inner(atom: Atom) -> Atom:
        if isinstance(atom, Array):
            prefix = tuple(_forgetting(each, step) for each in atom.prefix)
            return replace(atom, item=_forgetting(atom.item, step), prefix=prefix)
        if isinstance(atom, Object):
            fields = {key: _forgetting(held, step) for key, held in atom.fields.items()}
            return replace(atom, fields=fields, rest=atom.rest and _forgetting(atom.rest, step))
        return atom

    if step not in type_.rests_on:
        return type_
    declared = None if type_.declared is type_ else _forgetting(type_.declared, step)
    return Type(
        map(inner, type_), declared, frozenset(each for each in type_.within if step not in each.steps)
    )
