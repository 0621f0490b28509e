"""The one gate: a value that leaves it has passed its whole schema and its rules."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import MappingProxyType

from surestep.expr import ExpressionError, Scope
from surestep.problems import Problem
from surestep.spec.compiled import Rule
from surestep.spec.schema import Schema
from surestep.spec.schema.defaults import fill_defaults
from surestep.spec.schema.problems import find_problems
from surestep.spec.schema.shapes import type_of
from surestep.values import Json, NotJsonError, to_json


@dataclass(slots=True)
class Verdict:
    """`value` is a fresh copy as plain JSON, and is fit for use only if there are no problems."""

    value: Json
    problems: tuple[Problem, ...] = ()

    @property
    def ok(self) -> bool:
        return not self.problems


def gate(
    value: object, schema: Schema | None, rules: Sequence[Rule] = (), scope: Scope = MappingProxyType({})
) -> Verdict:
    """Mends nothing. Rules run only on a value that fits the schema, and see its defaults."""
    try:
        plain = to_json(value)
    except NotJsonError as error:
        return Verdict(None, (error.problem,))
    if schema is not None:
        if not schema.is_valid(plain):
            return Verdict(plain, find_problems(plain, schema))
        fill_defaults(plain, schema)
    if not rules:
        return Verdict(plain)
    scope = {**scope, "output": plain}
    return Verdict(plain, tuple(problem for rule in rules for problem in _breaches(rule, scope)))


def with_item(scope: Scope, name: str, item: Json, index: int) -> dict[str, Json]:
    """An item with a name of its own leaves an outer `each` its `item` and `index`."""
    return (
        {**scope, "item": item, "index": index} if name == "item" else {"index": index, **scope, name: item}
    )


def _breaches(rule: Rule, scope: Scope) -> Iterator[Problem]:
    for each in _scopes(rule, scope):
        if not rule.check.test(each):
            yield Problem("", rule.message.render(each), rule.id)


def _scopes(rule: Rule, scope: Scope) -> Iterator[Scope]:
    if rule.each is None:
        yield scope
        return
    items = rule.each.evaluate(scope)
    if not isinstance(items, list):
        raise ExpressionError(f"a rule's `each` must give a list, not {type_of(items)}", rule.each.position)
    for index, item in enumerate(items):
        yield with_item(scope, rule.item_name, item, index)
