"""A step's `rules`, and what is known of its output once they hold."""

from dataclasses import replace
from functools import partial

from jinja2 import nodes

from surestep.check.flow.items import check_each
from surestep.check.infer.conditions import check_exclusions
from surestep.check.infer.expressions import ExpressionChecker
from surestep.check.infer.log import Log
from surestep.check.infer.memberships import groups_of
from surestep.check.infer.scope import Scope
from surestep.check.infer.syntax import plucked_key
from surestep.check.infer.templates import check_template
from surestep.check.types.atoms import Array, Type
from surestep.check.types.narrowing import Keep, by_field
from surestep.spec.compiled import Rule, Step, with_branches


def check_rules(rules: tuple[Rule, ...], scope: Scope, log: Log) -> Scope:
    """Every rule is tried, so none guards another. Together they guard all that comes after them."""
    passing = scope
    for rule in rules if scope else ():
        inner = scope if rule.each is None else check_each(rule.each, rule.item_name, scope, log)[1]
        log.enter(rule.check, inner)
        check = ExpressionChecker(rule.check, log)
        fails = check.split(rule.check.ast, inner)[1]
        check_template(rule.message, fails.or_dead(inner), log)
        if rule.check.ast:
            check_exclusions(check, rule.check.ast, inner)
        guards = check.guards
        guards.groups_of = partial(groups_of, scope=scope, own=_kept_names(scope))
        if rule.each is None:
            passing = guards.split(rule.check.ast, passing)[0].reduced() or passing
        elif rule.each.ast:
            # From what the rules above have shown, so that their knowledge of the items adds up.
            inner = check_each(rule.each, rule.item_name, passing, Log())[1]
            if holds := guards.split(rule.check.ast, inner)[0]:
                narrowed = _of_items(rule.each.ast, holds.read(rule.item_name))
                passing = ExpressionChecker(rule.each, log).guards.assume(*narrowed, passing) or passing
    return passing


def _kept_names(scope: Scope) -> tuple[str, ...]:
    """Those that mean the same in a rule as in `steps.NAME`. An item's and a branch's don't."""
    step = (scope.steps or {}).get(scope.step or "")
    is_whole = isinstance(step, Step) and step.each is None and len(list(with_branches(step))) == 1
    return ("output", "text", "calls") if is_whole else ()


def _of_items(source: nodes.Node, item: Type) -> tuple[nodes.Node, Keep]:
    """The list from which the items come, and what their being of this type says of it."""
    of_item: Keep = partial(_replaced, item)
    while isinstance(source, nodes.Filter) and source.node:
        if source.name == "flatten":
            of_item = partial(_with_items, of_item)
        elif key := plucked_key(source):
            of_item = partial(by_field, key=key, keep=of_item)
        elif source.name != "list" or not plucked_key(source.node):
            break
        source = source.node
    return source, partial(_with_items, of_item)


def _replaced(item: Type, found: Type) -> Type:
    return found if item.is_faulty else item


def _with_items(keep: Keep, found: Type) -> Type:
    return found.narrowed(
        replace(atom, item=keep(atom.item)) if isinstance(atom, Array) else atom for atom in found
    )
