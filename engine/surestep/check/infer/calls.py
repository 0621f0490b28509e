"""One use of a filter, and what the rows of `signatures` ask of it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from jinja2 import nodes

from surestep.check.infer.checker import Checker
from surestep.check.infer.comparisons import ORDERED, have_an_order
from surestep.check.infer.scope import Scope
from surestep.check.infer.syntax import label
from surestep.check.types.atoms import (
    NEVER,
    Atom,
    Boolean,
    Type,
    Word,
    at_least,
    bounds,
    constant,
    unknown,
)
from surestep.check.types.members import items_of, parts
from surestep.check.types.narrowing import lengths
from surestep.expr.tree import name_of
from surestep.wording import joined

GROUP = "group"
"""The origin of what `groupby` gives, which unpacks as a pair."""

_COMPUTED_NAME = unknown("the name of the attribute is computed. Write it out")


@dataclass(frozen=True)
class Call:
    """One use of a filter whose arguments have been checked."""

    check: Checker
    node: nodes.Filter | nodes.Call
    scope: Scope
    given: Mapping[str, nodes.Expr]
    types: Mapping[str, Type]

    @property
    def subject(self) -> Type:
        return self.types["value"]

    @property
    def item(self) -> Type:
        return items_of(self.subject)

    @property
    def length(self) -> Type:
        return parts(self.subject, lambda atom: lengths(Type([atom])))

    @property
    def fewer(self) -> Type:
        """The length of a result that is empty only if the subject is."""
        return at_least(min(bounds(self.length)[0], 1) if self.length else 0)

    @property
    def site(self) -> int:
        """The same each time that this use is checked, as the origin of what it makes."""
        return hash((id(self.check.source), self.node.lineno))

    @property
    def item_name(self) -> nodes.Name:
        subject = name_of(self.given["value"])
        return nodes.Name(
            f"({subject})[]" if " " in subject else f"{subject}[]", "load", lineno=self.node.lineno
        )

    @property
    def item_scope(self) -> Scope:
        """Work on every item is checked as the expression that would do it for one."""
        return self.scope.bind(**{self.item_name.name: self.item})

    def attributes(self, attribute: nodes.Expr | None, separator: str | None = None) -> list[nodes.Expr]:
        """An item's value at each path that an `attribute` argument names."""
        if attribute is None:
            return [self.item_name]
        paths = self.check.quiet.infer(attribute, self.scope)
        if not (one := constant(paths)):
            self.check.note_unknown(attribute, self.scope, _COMPUTED_NAME)
            return []
        if one[0] is None:
            return [self.item_name]
        found = []
        for path in str(one[0]).split(separator) if separator else [str(one[0])]:
            node: nodes.Expr = self.item_name
            for key in path.strip().split("."):
                if re.fullmatch(r"-?\d{1,18}", key, re.ASCII):
                    index = nodes.Const(int(key), lineno=attribute.lineno)
                    node = nodes.Getitem(node, index, "load", lineno=attribute.lineno)
                else:
                    node = nodes.Getattr(node, key, "load", lineno=attribute.lineno)
            found.append(node)
        return found

    def pluck(self, attribute: nodes.Expr | None, default: nodes.Expr | None = None) -> nodes.Expr | None:
        node = next(iter(self.attributes(attribute)), None)
        return filtered(node, "default", [default]) if node and default else node

    def keys(self, node: nodes.Expr | None, wanted: tuple[type[Atom], ...], need: str) -> Type:
        return self.check.needing(node, self.item_scope, wanted, need) if node else _COMPUTED_NAME

    def values(self, node: nodes.Expr | None) -> Type:
        return self.check.value(node, self.item_scope) if node else _COMPUTED_NAME

    def order(self, node: nodes.Expr | None, *also: type[Atom]) -> Type:
        need = f"`{self.name}` needs all numbers or all text"
        found = self.keys(node, (*ORDERED, *also), need)
        if node and not (have_an_order(found) and not (found.has(Boolean) and found.has(*ORDERED))):
            return self.check.fault(node, self.scope, "type-mismatch", f"{need}, but {label(node)} is a mix.")
        return found

    def choice(self, name: str, *choices: str) -> None:
        for word in self.types.get(name, NEVER).each(Word):
            if word.value not in choices:
                message = f"`{name}` must be {joined(choices)}, not `{word.value}`."
                self.check.fault(self.given[name], self.scope, "type-mismatch", message)

    @property
    def name(self) -> str:
        return self.node.name if isinstance(self.node, nodes.Filter) else "range"


def filtered(
    node: nodes.Expr, name: str, args: list[nodes.Expr], kwargs: Sequence[nodes.Node] = ()
) -> nodes.Filter:
    return nodes.Filter(node, name, args, list(kwargs), None, None, lineno=node.lineno)
