"""What the filters give that make one list or object out of several values."""

from collections.abc import Sequence
from dataclasses import replace

from jinja2 import nodes

from surestep.check.infer.calls import GROUP, Call
from surestep.check.infer.memberships import groups_in
from surestep.check.infer.syntax import label
from surestep.check.types.atoms import (
    FALSE,
    NEVER,
    Absent,
    Array,
    Atom,
    Boolean,
    Null,
    Object,
    Text,
    Type,
    Unknown,
    Word,
    at_least,
    bounds,
    constant,
    counts,
    list_of,
    unknown,
    value_of,
    written,
)
from surestep.check.types.display import kinds
from surestep.check.types.lattice import tuple_of, union
from surestep.check.types.members import element, items_of
from surestep.check.types.narrowing import by_truth, by_value, lengths, may_be, overlap
from surestep.check.types.overlays import Overlay
from surestep.expr.data import to_text
from surestep.expr.filters.combining import LIST_MERGES
from surestep.expr.filters.lists import GROUP_KEYS

_NOT_COUNTED = Type([Absent("no item may have that value")])
_NOT_GIVEN = Type([Absent("no item may have that key")])


def _each_item(type_: Type) -> Sequence[Type] | None:
    """The types of a list's items one by one, if they are known so."""
    match type_.atoms:
        case [Array(prefix=prefix, length=length)] if constant(length) == (len(prefix),):
            return prefix
    return None


def _keyed(call: Call, keys: Type, held: Type, lacking: Type) -> Type:
    """An object with a key for each item of the subject."""
    held, least = union(held, lacking), int(bounds(call.fewer)[0])
    if keys.without(Word, Boolean, Null):
        return Type([Object({}, held, call.site, least=least)])
    names = [to_text(one[0]) for atom in (*keys, *keys.declared) if (one := value_of(atom))]
    return Type([Object(dict.fromkeys(names, held), None, call.site, closed=True, least=least)])


def tally(call: Call) -> Type:
    values = call.values(call.pluck(call.given.get("attribute"))) if call.item else NEVER
    return _keyed(call, values, at_least(1) if values else NEVER, _NOT_COUNTED)


def difference(call: Call) -> Type:
    item = call.item
    for member in _each_item(call.types["other"]) or ():
        if one := constant(member):
            item = by_value(item, one[0], False)
    return list_of(item)


def intersect(call: Call) -> Type:
    groups = groups_in(call.check.source, call.scope, call.given["other"])
    return list_of(overlap(call.item, items_of(call.types["other"])).among(groups))


def zip_lists(call: Call) -> Type:
    others = [
        call.check.needing(each, call.scope, (Array,), "`zip` needs lists") for each in call.node.args[1:]
    ]
    lists = [call.subject, call.types["other"], *others]
    columns = [column for each in lists if (column := _each_item(each)) is not None]
    if len(columns) == len(lists):
        return tuple_of(*(tuple_of(*row) for row in zip(*columns, strict=False)))
    items = [items_of(each) for each in lists]
    if not all(items):
        return tuple_of()
    return list_of(tuple_of(*items), at_least(min(bounds(union(*lengths(each)))[0] for each in lists)))


def from_items(call: Call) -> Type:
    keys, held = _entries(call, call.item)
    if keys.is_faulty:
        return keys
    entries = [_entries(call, item) for item in _each_item(call.subject) or ()]
    names = [one[0] for key, _ in entries if (one := constant(key))]
    if entries and len(names) == len(entries):
        fields = {name: member for name, (_, member) in zip(names, entries, strict=True)}
        return Type([Object(fields, None, call.site, closed=True)])
    return _keyed(call, keys, held, _NOT_GIVEN)


def _entries(call: Call, item: Type) -> tuple[Type, Type]:
    """The keys and the values that such items give."""
    check, name = call.check, call.item_name
    need = "`from_items` needs `[key, value]` pairs or objects"
    item = check.needing(name, call.scope.bind(**{name.name: item}), (Array, Object), need)
    entries = [_entry(call, atom) for atom in item]
    keys = union(*(key for key, _ in entries))
    check.note_unknown(name, call.scope, keys)
    if wrong := keys.without(Word, Text, Unknown):
        message = f"An object's key must be text, but that of {label(name)} may be {kinds(wrong)}."
        keys = check.fault(name, call.scope, "type-mismatch", message)
    return keys, union(*(held for _, held in entries))


def _entry(call: Call, atom: Atom) -> tuple[Type, Type]:
    check, name, alone = call.check, call.item_name, Type([atom])
    if isinstance(atom, Array):
        if may_be(atom.length, 2):
            pair = Type([replace(atom, length=counts(2, 2))])
            return element(pair, written(0)), element(pair, written(1))
        message = f"`from_items` needs `[key, value]` pairs, but {label(name)} never has two items."
        alone = check.fault(name, call.scope, "type-mismatch", message)
    elif isinstance(atom, Object):
        given = [constant(call.types.get(f"{each}_name", written(each))) for each in ("key", "value")]
        names: Sequence[str] = [one[0] for one in given if one]
        if len(names) == 2:
            if atom.origin == GROUP and not set(names) <= set(GROUP_KEYS):
                names = GROUP_KEYS
            scope = call.scope.bind(**{name.name: alone})
            key, held = (
                check.value(nodes.Getattr(name, each, "load", lineno=name.lineno), scope) for each in names
            )
            return key, held
        alone = unknown("`key_name` or `value_name` is computed. Write it out")
    return alone, alone


def combine(call: Call) -> Type:
    check, need = call.check, "`combine` needs objects"
    call.choice("list_merge", *LIST_MERGES)
    is_deep = call.types.get("recursive", FALSE)
    joins_lists = constant(call.types.get("list_merge", written("replace"))) != ("replace",)
    given = [(call.given["value"], call.subject)]
    given += [(node, check.needing(node, call.scope, (Object, Array), need)) for node in call.node.args]
    unknowns = []
    for node, found in given:
        objects = union(found.without(Array), items_of(found.only(Array)))
        check.note_unknown(node, call.scope, objects)
        if wrong := objects.without(Object, Unknown):
            message = f"{need}, but an item of {label(node)} may be {kinds(wrong)}."
            return check.fault(node, call.scope, "type-mismatch", message)
        unknowns += objects.each(Unknown)
    if unknowns:
        return Type(unknowns[:1])
    ways = [Overlay(call.site, way, joins_lists) for way in (False, True) if by_truth(is_deep, way)]
    return union(*(_combined(way, [found for _, found in given]) for way in ways))


def _combined(overlay: Overlay, given: Sequence[Type]) -> Type:
    result = overlay.empty
    for found in given:
        if (items := _each_item(found)) is not None:
            for item in items:
                result = overlay.apply(result, item)
        else:
            lists = (
                overlay.repeat(result, each.item, bounds(each.length)[0] > 0) for each in found.each(Array)
            )
            result = union(overlay.apply(result, found), *lists)
    return result
