"""What each filter and function gives. A new one in the language needs a row in `RESULTS`."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from jinja2 import nodes

from surestep.check.infer.checker import Checker
from surestep.check.infer.comparisons import ORDERED, have_an_order
from surestep.check.infer.facts import is_shown_in
from surestep.check.infer.scope import Scope
from surestep.check.infer.syntax import COMPARISON_TESTS, label
from surestep.check.types.atoms import (
    BOOLEAN,
    COUNT,
    INTEGER,
    NEVER,
    NUMBER,
    TEXT,
    Absent,
    Array,
    Atom,
    Boolean,
    Gap,
    Number,
    Text,
    Type,
    Unknown,
    Word,
    at_least,
    bounds,
    constant,
    counts,
    list_of,
    numbers,
    record,
    unknown,
    written,
)
from surestep.check.types.display import listed
from surestep.check.types.lattice import tuple_of, union
from surestep.check.types.members import any_field, element, items_of, parts
from surestep.check.types.narrowing import lengths
from surestep.check.types.text_filters import TEXT_FILTERS, apply_filter
from surestep.expr.tree import name_of

GROUP = "group"
"""The origin of what `groupby` gives, which unpacks as a pair."""

_PLACEHOLDER = re.compile(r"%(?:\((\w*)\))?[-+ 0#]*\d*(?:\.\d+)?(.?)", re.ASCII)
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
                    node = nodes.Getitem(node, nodes.Const(int(key)), "load", lineno=attribute.lineno)
                else:
                    node = nodes.Getattr(node, key, "load", lineno=attribute.lineno)
            found.append(node)
        return found

    def pluck(self, attribute: nodes.Expr | None, default: nodes.Expr | None = None) -> nodes.Expr | None:
        node = next(iter(self.attributes(attribute)), None)
        return _filtered(node, "default", [default]) if node and default else node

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
                message = f"`{name}` must be {listed(choices)}, not `{word.value}`."
                self.check.fault(self.given[name], self.scope, "type-mismatch", message)

    @property
    def name(self) -> str:
        return self.node.name if isinstance(self.node, nodes.Filter) else "range"


def _filtered(
    node: nodes.Expr, name: str, args: list[nodes.Expr], kwargs: Sequence[nodes.Node] = ()
) -> nodes.Filter:
    return nodes.Filter(node, name, args, list(kwargs), None, None, lineno=node.lineno)


def _end(call: Call) -> Type:
    index = written(-1 if call.name == "last" else 0)
    return element(call.subject, index, name_of(call.given["value"]))


def _extreme(call: Call) -> Type:
    call.order(call.pluck(call.given.get("attribute")))
    return union(call.item, _end(call).only(Absent))


def _reverse(call: Call) -> Type:
    arrays = (list_of(array.item, array.length) for array in call.subject.each(Array))
    return union(*arrays, TEXT if call.subject.has(Word, Text) else NEVER, call.subject.only(Unknown))


def _text_filter(call: Call) -> Type:
    def part(atom: Atom) -> list[Type]:
        return [Type([apply_filter(call.name, atom)])] if isinstance(atom, Word) else []

    is_listed = call.subject and not call.subject.declared.has(Text, Unknown) and "chars" not in call.given
    return parts(call.subject, part) if is_listed else TEXT


def _join(call: Call) -> Type:
    call.values(call.pluck(call.given.get("attribute")))
    return TEXT


def _sum(call: Call) -> Type:
    terms = call.keys(call.pluck(call.given.get("attribute")), (Number,), "`sum` adds numbers")
    terms = union(terms, call.types.get("start", written(0)))
    if terms.has(Unknown):
        return NUMBER
    whole = all(each.whole for each in terms.each(Number))
    return Type(numbers(0, whole=whole) if bounds(terms)[0] >= 0 else numbers(whole=whole), NUMBER)


def _quantify(call: Call) -> Type:
    for node in call.attributes(call.given.get("attribute")):
        call.check.infer(node, call.item_scope)
    return BOOLEAN


def _sort(call: Call) -> Type:
    for node in call.attributes(call.given.get("attribute"), ","):
        call.order(node)
    return list_of(call.item, call.length)


def _unique(call: Call) -> Type:
    call.values(call.pluck(call.given.get("attribute")))
    return list_of(call.item, call.fewer)


def _groupby(call: Call) -> Type:
    grouper = call.order(call.pluck(call.given["attribute"], call.given.get("default")), Boolean)
    return list_of(record(GROUP, grouper=grouper, list=list_of(call.item, counts(1))), call.fewer)


def _batch(call: Call) -> Type:
    return list_of(
        list_of(union(call.item, call.types.get("fill_with", NEVER).without(Gap)), counts(1)), call.fewer
    )


def _flatten(call: Call) -> Type:
    return list_of(parts(call.item, lambda atom: [atom.item if isinstance(atom, Array) else Type([atom])]))


def _members(call: Call) -> Type:
    return any_field(call.subject).without(Absent)


def _pairs(call: Call) -> Type:
    call.choice("by", "key", "value")
    if constant(call.types.get("by", NEVER)) == ("value",):
        scope = call.scope.bind(**{call.item_name.name: _members(call)})
        found = call.check.needing(call.item_name, scope, ORDERED, "`dictsort` needs all numbers or all text")
        if not have_an_order(found):
            call.check.fault(call.node, scope, "type-mismatch", "`dictsort` can't order numbers among text.")
    return list_of(tuple_of(call.item, _members(call)), call.length)


def _map(call: Call) -> Type:
    node = call.node
    if node.args:
        assert isinstance(node.args[0], nodes.Const)
        applied: nodes.Expr | None = _filtered(call.item_name, node.args[0].value, node.args[1:], node.kwargs)
    else:
        named = {str(keyword.key): keyword.value for keyword in node.kwargs}
        call.check.needing(named["attribute"], call.scope, ORDERED, "`map` needs text for `attribute`")
        applied = call.pluck(named["attribute"], named.get("default"))
    return list_of(call.values(applied), call.length)


def _choose(call: Call) -> Type:
    """The test narrows the items that it lets through."""
    node, item = call.node, call.item
    args = node.args[1:] if "attribute" in call.given else node.args
    test = call.pluck(call.given.get("attribute"))
    if test and args:
        assert isinstance(args[0], nodes.Const)
        test = nodes.Test(test, args[0].value, args[1:], node.kwargs, None, None, lineno=args[0].lineno)
    if test and item:
        kept = call.check.split(test, call.item_scope)[call.name.startswith("reject")]
        item = kept.read(call.item_name.name) if kept else item.narrowed(())
    return list_of(item, at_least(1) if item and _is_sure_lookup(call) else None)


def _is_sure_lookup(call: Call) -> bool:
    """Whether it selects by a value that a guard has found among the items' own."""
    match call.name, call.node.args:
        case "selectattr", [attribute, nodes.Const(value=test), value] if COMPARISON_TESTS.get(test) == "eq":
            column = _filtered(call.given["value"], "map", [], [nodes.Keyword("attribute", attribute)])
            return is_shown_in(value, column, call.scope)
    return False


def _round(call: Call) -> Type:
    call.choice("method", "common", "ceil", "floor")
    is_whole = bounds(call.types.get("precision", written(0)))[1] <= 0 or not _fractions(call)
    return INTEGER if is_whole else NUMBER


def _fractions(call: Call) -> Type:
    return call.subject.narrowed(
        atom for atom in call.subject if not (isinstance(atom, Number) and atom.whole)
    )


def _format(call: Call) -> Type:
    check, node = call.check, call.node
    named = {str(keyword.key): keyword.value for keyword in node.kwargs}
    for argument in (*node.args, *named.values()):
        check.printed(argument, call.scope)
    if not (pattern := constant(call.subject)):
        return TEXT
    remaining = list(node.args)
    for placeholder in _PLACEHOLDER.finditer(pattern[0]):
        if placeholder[0] == "%%":
            continue
        value = named.get(placeholder[1]) if placeholder[1] is not None or not remaining else remaining.pop(0)
        if value is None:
            message = f"`format` has no value for `{placeholder[0]}`. Write a percent sign as `%%`."
            return check.fault(node, call.scope, "type-mismatch", message)
        if placeholder[2] != "s":
            check.needing(value, call.scope, (Number,), f"`{placeholder[0]}` needs a number")
    if remaining:
        message = "`format` has more values than placeholders, which look like `%s`, `%d` and `%.2f`."
        return check.fault(remaining[0], call.scope, "type-mismatch", message)
    return TEXT


def _split(call: Call) -> Type:
    separator = call.types.get("sep", NEVER)
    if not separator or separator.without(Word, Text):
        return list_of(TEXT)
    may_split = bounds(call.types.get("maxsplit", written(1)))[0] > 0
    is_split = may_split and is_shown_in(call.given["sep"], call.given["value"], call.scope)
    return list_of(TEXT, Type(counts(2), counts(1)) if is_split else counts(1))


def _range(call: Call) -> Type:
    if "step" in call.types:
        return list_of(INTEGER)
    start, stop = (
        (call.types["start"], call.types["stop"])
        if "stop" in call.types
        else (written(0), call.types["start"])
    )
    (first, latest), (earliest, end) = bounds(start), bounds(stop)
    least = earliest - latest if earliest > latest else 0
    return list_of(Type(counts(first, end - 1), INTEGER), at_least(least))


RESULTS: Mapping[str, Type | Callable[[Call], Type]] = {
    **dict.fromkeys(("string", "tojson", "replace"), TEXT),
    **dict.fromkeys(TEXT_FILTERS, _text_filter),
    **dict.fromkeys(("truncate", "indent", "center", "wordwrap", "escape", "e", "urlencode"), TEXT),
    **dict.fromkeys(("date", "date_add", "date_format"), TEXT),
    **dict.fromkeys(("matches", "startswith", "endswith"), BOOLEAN),
    **dict.fromkeys(("days_until", "days_since"), INTEGER),
    **dict.fromkeys(("seconds_until", "float"), NUMBER),
    **dict.fromkeys(("length", "count"), lambda call: call.length),
    **dict.fromkeys(("first", "last"), _end),
    **dict.fromkeys(("min", "max"), _extreme),
    **dict.fromkeys(("all", "any"), _quantify),
    **dict.fromkeys(("list", "keys"), lambda call: list_of(call.item, call.length)),
    **dict.fromkeys(("items", "dictsort"), _pairs),
    **dict.fromkeys(("select", "reject", "selectattr", "rejectattr"), _choose),
    "abs": lambda call: numbers(0, whole=not _fractions(call)),
    "batch": _batch,
    "flatten": _flatten,
    "format": _format,
    "groupby": _groupby,
    "int": lambda call: union(INTEGER, call.types.get("default", NEVER).only(Number)),
    "join": _join,
    "map": _map,
    "range": _range,
    "reverse": _reverse,
    "round": _round,
    "sort": _sort,
    "split": _split,
    "sum": _sum,
    "unique": _unique,
    "values": lambda call: list_of(_members(call), call.length),
    "weekday": counts(1, 7),
    "wordcount": COUNT,
}
