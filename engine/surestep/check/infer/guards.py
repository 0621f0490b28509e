"""Guards: the cases in which a condition holds, and those in which it does not."""

import re
from collections.abc import Callable, Container, Sequence
from functools import cache, lru_cache, partial

from jinja2 import nodes

from surestep.check.infer.cases import Case, Fact, Key, merge
from surestep.check.infer.facts import HOLDS, fact_of, membership
from surestep.check.infer.recovery import suppress_cascades
from surestep.check.infer.scope import Scope
from surestep.check.infer.syntax import (
    Comparison,
    arguments_of,
    comparisons_in,
    mirrored,
    operands,
    place_named,
    place_of,
    places_in,
    restated,
)
from surestep.check.types.atoms import (
    Absent,
    Array,
    Gap,
    Group,
    Object,
    Text,
    Type,
    Unknown,
    Word,
    words,
    written,
)
from surestep.check.types.lattice import tuple_of, union
from surestep.check.types.members import items_of
from surestep.check.types.narrowing import (
    KIND_TESTS,
    Keep,
    by_kind,
    by_length,
    by_truth,
    by_value,
    may_be,
    overlap,
)
from surestep.check.types.refinements import (
    along,
    by_default,
    by_item,
    by_text_filter,
    compared,
    comparing,
    filled,
    one_side,
    sure_members,
)
from surestep.check.types.text_filters import TEXT_FILTERS
from surestep.expr.filters import FILTERS
from surestep.expr.tree import key_read, name_of, subject_of

BUDGET = 256
"""The most cases that a condition or a table of routes is split into. Past it, they are merged."""

Sides = tuple[list[Case], list[Case]]
Assume = Callable[[Case, bool], Case | None]

_OUTCOMES = {"lt": "<", "lteq": "<=", "eq": "=", "ne": "<>", "gteq": "=>", "gt": ">"}
_ANY_OUTCOME = "<=>"
_OF_NOTHING = {
    **dict.fromkeys(("select", "reject", "selectattr", "rejectattr", "map", "flatten"), tuple_of()),
    **dict.fromkeys(("sort", "unique", "groupby", "batch", "keys", "values", "items"), tuple_of()),
    **dict.fromkeys(("chunks", "zip", "difference", "intersect"), tuple_of()),
    **dict.fromkeys(("tally", "from_items"), Type([Object({}, closed=True)])),
    **dict.fromkeys(("join", "trim", "truncate"), written("")),
    "wordcount": written(0),
    "any": written(False),
    "all": written(True),
}
"""What a filter makes of an empty value: any other result shows that there was something."""
_CHAIN_OF_NAMES = re.compile(r"[^\W\d]\w*(?:\.\w+)*")


class Guards:
    """`infer` reports nothing. `erroneous` has the ids of the nodes of `text` that hold a reported fault."""

    def __init__(
        self, text: str, infer: Callable[[nodes.Node, Scope], Type], erroneous: Container[int]
    ) -> None:
        self._text = text
        self._infer = infer
        self._erroneous = erroneous
        self.tested: dict[str, nodes.Node] = {}
        """What the conditions turn on, by name."""
        self.over_budget = False
        self.groups_of: Callable[[nodes.Node], frozenset[Group]] | None = None
        """Set for a rule or a `select`, whose memberships are kept with the values."""

    def split(self, node: nodes.Node | None, scope: Scope) -> tuple[Scope, Scope]:
        """`node` is None for a condition that did not compile."""
        if node is None:
            chains = (found.split(".") for found in _CHAIN_OF_NAMES.findall(self._text))
            places = [place_named(name, keys, scope) for name, *keys in chains]
            either = scope.having([suppress_cascades(case, places) for case in scope.cases])
            return either, either
        yes, no = self._split_all(node, scope.cases, scope)
        return scope.having(yes), scope.having(no)

    def assume(self, node: nodes.Node, keep: Keep, scope: Scope) -> Scope:
        return scope.having([kept for case in scope.cases if (kept := self._assume(node, keep, scope, case))])

    def _split_all(self, node: nodes.Node, cases: Sequence[Case], scope: Scope) -> Sides:
        yes: list[Case] = []
        no: list[Case] = []
        for case in cases:
            holds, fails = self._split(node, scope, case)
            yes += holds
            no += fails
        return self._bounded(yes), self._bounded(no)

    def _bounded(self, cases: list[Case]) -> list[Case]:
        if len(cases) <= BUDGET:
            return cases
        self.over_budget = True
        return [merge(cases)]

    def _split(self, node: nodes.Node, scope: Scope, case: Case) -> Sides:
        if id(node) not in self._erroneous and (link := _plain_comparison(node)):
            return self._compare(*link, scope, case)
        if isinstance(node, nodes.Not):
            yes, no = self._split(node.node, scope, case)
            return no, yes
        if isinstance(node, nodes.And | nodes.Or):
            return self._chain(operands(node), isinstance(node, nodes.Or), scope, case)
        if id(node) in self._erroneous:
            either = suppress_cascades(case, places_in(node, scope))
            return [either], [either]
        if plainer := restated(node):
            return self._split(plainer, scope, case)
        if isinstance(node, nodes.CondExpr):
            sides = zip(
                (node.expr1, node.expr2 or nodes.Const("")), self._split(node.test, scope, case), strict=True
            )
            one, other = (self._split_all(branch, cases, scope) for branch, cases in sides)
            return one[0] + other[0], one[1] + other[1]
        links = comparisons_in(node)
        if len(links) > 1:
            simple = [
                nodes.Compare(left, [nodes.Operand(operator, right)]) for left, operator, right in links
            ]
            return self._chain(simple, False, scope, case)
        if isinstance(node, nodes.Test) and node.name in KIND_TESTS:
            test = node.name
            assume = self._narrowing(node.node, lambda found, holds: by_kind(found, test, holds), scope)
        else:
            assume = self._narrowing(node, by_truth, scope)
        return self._decide(fact_of(node), HOLDS, assume, case)

    def _chain(self, parts: Sequence[nodes.Node], ends_on: bool, scope: Scope, case: Case) -> Sides:
        rest: list[Case] = [case]
        ended: list[Case] = []
        for part in parts:
            yes, no = self._split_all(part, rest, scope)
            rest, ended = (no, ended + yes) if ends_on else (yes, ended + no)
        # A case that goes one way stays whole, or a long table would crumble it.
        if not rest and len(ended) > 1:
            ended = [case]
        return (ended, rest) if ends_on else (rest, ended)

    def _decide(self, fact: Fact, outcomes: str, assume: Assume, case: Case) -> Sides:
        """Remembers the outcome, so that a test and its opposite are complete whatever they test."""
        key = fact if fact.is_outcome else Fact(fact.shape, fact.names, True)
        known = case.known.get(key)
        possible = _ANY_OUTCOME if known is None else "".join(atom.value for atom in known.each(Word))
        if_so, if_not = _divided(possible, outcomes)
        yes = assume(case, True) if if_so else None
        no = assume(case, False) if if_not else None
        if yes and no:
            return [yes.narrow(key, if_so)], [no.narrow(key, if_not)]
        return [yes] if yes else [], [no] if no else []

    def _narrowing(self, node: nodes.Node, narrow: Callable[[Type, bool], Type], scope: Scope) -> Assume:
        self._note(node)
        return lambda case, holds: self._assume(node, one_side(narrow, holds), scope, case)

    def _note(self, node: nodes.Node) -> None:
        while isinstance(node, nodes.Filter) and node.name in ("default", "d"):
            node = subject_of(node)
        self.tested.setdefault(name_of(node), node)

    def _compare(self, left: nodes.Expr, operator: str, right: nodes.Expr, scope: Scope, case: Case) -> Sides:
        is_plain = operator in _OUTCOMES and not self._erroneous and not scope.counts
        if is_plain and type(right) is nodes.Const and (place := place_of(left, scope)):
            # The commonest test of all needs no operand typed.
            self._note(left)
            root, keys = place
            kept = compared(case.get(root), keys, operator, written(right.value))
            return self._decide(
                *_ordering(left, operator, right), lambda _, holds: _narrowed(case, root, kept[holds]), case
            )
        here = scope.having([case])
        one, other = self._infer(left, here), self._infer(right, here)
        if operator in ("in", "notin"):
            assume = self._membership(left, one, right, other, scope)
            yes, no = self._decide(membership(left, right), HOLDS, assume, case)
            if self.groups_of and not other.without(Array, Object, Gap) and (groups := self.groups_of(right)):
                keep = partial(Type.among, groups=groups)
                yes = [self._assume(left, keep, scope, each) or each for each in yes]
            return (yes, no) if operator == "in" else (no, yes)
        sides = [(left, operator, other), (right, mirrored(operator), one)]
        assumptions = [
            self._narrowing(node, comparing(each, against), scope)
            for node, each, against in sides
            if not isinstance(node, nodes.Const)
            or isinstance(left, nodes.Const) == isinstance(right, nodes.Const)
        ]

        def assume_both(start: Case, holds: bool) -> Case | None:
            found = assumptions[0](start, holds)
            return found and assumptions[1](found, holds)

        return self._decide(
            *_ordering(left, operator, right), assume_both if len(assumptions) > 1 else assumptions[0], case
        )

    def _membership(
        self, left: nodes.Expr, one: Type, right: nodes.Expr, other: Type, scope: Scope
    ) -> Assume:
        if other.has(Object) and not other.without(Object, Gap):
            return self._key_in(left, one, right, scope)
        assume = self._member_of(left, other, scope)
        if other.has(Unknown) or not by_truth(other, False) or (other.has(Word, Text) and may_be(one, "")):
            return assume

        def assume_filled(case: Case, holds: bool) -> Case | None:
            found = assume(case, holds)
            return self._assume(right, filled, scope, found) if found and holds else found

        return assume_filled

    def _member_of(self, left: nodes.Expr, other: Type, scope: Scope) -> Assume:
        if other.without(Array, Gap):
            return lambda case, holds: case
        members = items_of(other)
        sure = sure_members(other.each(Array))

        def by_members(found: Type, holds: bool) -> Type:
            if holds:
                return found.narrowed(union(*(overlap(found, Type([member])) for member in members)))
            for value in sure:
                found = by_value(found, value, False)
            return found.without(Absent)

        return self._narrowing(left, by_members, scope)

    def _key_in(self, left: nodes.Expr, one: Type, right: nodes.Expr, scope: Scope) -> Assume:
        if one.without(Word, Text, Gap):
            return lambda case, holds: case
        read = nodes.Getitem(right, left, "load")
        present = self._narrowing(read, lambda found, holds: by_kind(found, "defined", holds), scope)

        def assume(case: Case, holds: bool) -> Case | None:
            # A null is in no object, and can't be used as a key.
            found = present(case, holds) if holds or not one.has(Gap) else case
            return found and (
                self._assume(left, lambda key: key.without(Gap), scope, found) if holds else found
            )

        return assume

    def _assume(self, node: nodes.Node, keep: Keep, scope: Scope, case: Case) -> Case | None:
        """The case in which the node's value is one that `keep` keeps, if there is such a case."""
        if place := place_of(node, scope):
            keep = along(place[1], keep)
            found = _narrowed(case, place[0], keep(case.get(place[0])))
            counted = scope.counts.get(place[0])
            return self._assume(counted, keep, scope, found) if found and counted else found
        if read := key_read(node):
            return self._assume(read[0], along(read[1:], keep), scope, case)
        here = scope.having([case])
        kept = keep(self._infer(node, here))
        behind = self._behind(node, keep, here) if kept else None
        found = self._assume(*behind, scope, case) if behind else case
        if kept and isinstance(node, nodes.CondExpr):
            found = self._by_branch(node, keep, scope, case)
        return found and _narrowed(found, fact_of(node), kept)

    def _by_branch(self, node: nodes.CondExpr, keep: Keep, scope: Scope, case: Case) -> Case | None:
        """If only one side can give a value that is kept, the test went that way."""
        sides = zip(
            (node.expr1, node.expr2 or nodes.Const("")), self._split(node.test, scope, case), strict=True
        )
        possible = [cases for side, cases in sides if cases and keep(self._infer(side, scope.having(cases)))]
        return merge(possible[0]) if len(possible) == 1 else case

    def _behind(self, node: nodes.Node, keep: Keep, scope: Scope) -> tuple[nodes.Node, Keep] | None:
        """What a test of the node says of the value that it is made from."""
        match node:
            case nodes.Filter(name="length" | "count"):
                return subject_of(node), lambda found: by_length(found, keep)
            case nodes.Filter(name="list"):
                return subject_of(node), lambda found: union(keep(found.only(Array)), found.without(Array))
            case nodes.Filter(name="first" | "last"):
                return subject_of(node), partial(by_item, written(-1 if node.name == "last" else 0), keep)
            case nodes.Getitem(arg=nodes.Const() | nodes.Neg(node=nodes.Const())):
                return node.node, partial(by_item, self._infer(node.arg, scope), keep)
            case nodes.Filter(name="default" | "d"):
                given = arguments_of(FILTERS["default"], node)
                fallback = self._infer(given.get("default_value", nodes.Const("")), scope)
                return subject_of(node), partial(by_default, bool(keep(fallback)), "boolean" in given, keep)
            case nodes.Or():
                return node.left, partial(by_default, bool(keep(self._infer(node.right, scope))), True, keep)
            case nodes.Filter(name=name, args=[], kwargs=[]) if name in TEXT_FILTERS:
                return subject_of(node), partial(by_text_filter, name, keep)
            case nodes.Filter(name=name) if name in _OF_NOTHING and not keep(_OF_NOTHING[name]):
                return subject_of(node), filled
        return None


@cache
def _divided(possible: str, outcomes: str) -> tuple[Type, Type]:
    return words(each for each in possible if each in outcomes), words(
        each for each in possible if each not in outcomes
    )


@lru_cache(maxsize=4096)
def _plain_comparison(node: nodes.Node) -> Comparison | None:
    links = comparisons_in(node)
    return links[0] if len(links) == 1 and not restated(node) else None


@lru_cache(maxsize=4096)
def _ordering(left: nodes.Node, operator: str, right: nodes.Node) -> tuple[Fact, str]:
    """How two values compare, whichever is written first, and the outcomes in which the test holds."""
    first, second = fact_of(left), fact_of(right)
    if first.shape > second.shape:
        first, operator, second = second, mirrored(operator), first
    return Fact(f"{first.shape} to {second.shape}", first.names | second.names, True), _OUTCOMES[operator]


def _narrowed(case: Case, key: Key, found: Type) -> Case | None:
    return case.narrow(key, found) if found else None
