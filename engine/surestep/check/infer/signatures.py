"""What each filter and function gives. A new one in the language needs a row in `RESULTS`."""

import re
from collections.abc import Callable, Mapping
from functools import partial

from jinja2 import nodes

from surestep.check.infer import combining
from surestep.check.infer.calls import GROUP, Call, filtered
from surestep.check.infer.comparisons import ORDERED, have_an_order
from surestep.check.infer.facts import is_shown_in
from surestep.check.infer.memberships import groups_in, is_member
from surestep.check.infer.syntax import COMPARISON_TESTS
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
from surestep.check.types.lattice import tuple_of, union
from surestep.check.types.members import any_field, element, parts
from surestep.check.types.text_filters import TEXT_FILTERS, apply_filter
from surestep.expr.errors import Fault
from surestep.expr.filters.patterns import compile_pattern
from surestep.expr.tree import name_of

_PLACEHOLDER = re.compile(r"%(?:\((\w*)\))?[-+ 0#]*\d*(?:\.\d+)?(.?)", re.ASCII)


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
        applied: nodes.Expr | None = filtered(call.item_name, node.args[0].value, node.args[1:], node.kwargs)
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
        guards = call.check.guards
        outer, guards.groups_of = guards.groups_of, partial(groups_in, call.check.source, call.scope)
        kept = call.check.split(test, call.item_scope)[call.name.startswith("reject")]
        guards.groups_of = outer
        item = kept.read(call.item_name.name) if kept else item.narrowed(())
    return list_of(item, at_least(1) if item and _is_sure_lookup(call) else None)


def _is_sure_lookup(call: Call) -> bool:
    """Whether it selects by a value that a guard has found among the items' own."""
    match call.name, call.node.args:
        case "selectattr", [attribute, nodes.Const(value=test), value] if COMPARISON_TESTS.get(test) == "eq":
            column = filtered(call.given["value"], "map", [], [nodes.Keyword("attribute", attribute)])
            found = call.check.quiet.infer(value, call.scope)
            return is_shown_in(value, column, call.scope) or is_member(
                found, column, call.scope, call.check.source
            )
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


def _chunks(call: Call) -> Type:
    size, overlap = bounds(call.types["size"])[1], bounds(call.types.get("overlap", written(0)))
    if (size <= max(overlap[0], 0) or overlap[1] < 0) and call.check.is_sure():
        message = "`chunks` needs a `size` of 1 or more, and an `overlap` from 0 to less than that."
        return call.check.fault(call.node, call.scope, "type-mismatch", message)
    return list_of(Type([Text(at_least(1))], TEXT), call.fewer)


def _findall(call: Call) -> Type:
    """A match is text, unless the pattern has several groups."""

    def match_of(pattern: Atom) -> Type:
        if not isinstance(pattern, Word):
            return union(TEXT, list_of(TEXT, at_least(2)))
        try:
            groups = compile_pattern(pattern.value).groups
        except Fault as fault:
            return call.check.fault(call.given["pattern"], call.scope, "type-mismatch", fault.message)
        return tuple_of(*[TEXT] * groups) if groups > 1 else TEXT

    return list_of(union(*map(match_of, call.types["pattern"])))


def _parsed(call: Call) -> Type:
    advice = "Make it the value of a `set` step that has an `output` schema"
    return unknown(f"`{call.name}` may give any value. {advice}", call.site)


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
    **dict.fromkeys(("string", "tojson", "toyaml", "replace", "regex_replace"), TEXT),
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
    **dict.fromkeys(("fromjson", "fromyaml"), _parsed),
    "abs": lambda call: numbers(0, whole=not _fractions(call)),
    "batch": _batch,
    "chunks": _chunks,
    "combine": combining.combine,
    "difference": combining.difference,
    "flatten": _flatten,
    "format": _format,
    "from_items": combining.from_items,
    "groupby": _groupby,
    "int": lambda call: union(INTEGER, call.types.get("default", NEVER).only(Number)),
    "intersect": combining.intersect,
    "join": _join,
    "map": _map,
    "range": _range,
    "regex_findall": _findall,
    "reverse": _reverse,
    "round": _round,
    "sort": _sort,
    "split": _split,
    "sum": _sum,
    "tally": combining.tally,
    "unique": _unique,
    "values": lambda call: list_of(_members(call), call.length),
    "weekday": counts(1, 7),
    "wordcount": COUNT,
    "zip": combining.zip_lists,
}
