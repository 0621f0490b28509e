"""Joining types where paths meet, and widening them so that loops reach a fixed point."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from surestep.check.types.atoms import (
    COUNT,
    HIGHEST,
    LOWEST,
    Array,
    Atom,
    Deferred,
    Gap,
    Number,
    Object,
    Text,
    Type,
    Unknown,
    Word,
    counts,
    length_of,
    unknown,
)

MOST_SHAPES = 64
"""Objects written in more places than this are merged into one when they meet."""

DEEPEST = 12

_TOO_DEEP = unknown("it may be nested ever more deeply. Keep its parts in a list instead")
_MERGED = "merged"


def union(*types: Type) -> Type:
    if len(types) == 1 or (len(types) == 2 and types[0] is types[1]):
        return types[0]
    return _union(tuple(dict.fromkeys(types)), 0)


def tuple_of(*items: Type) -> Type:
    return Type([Array(union(*items), Type(counts(len(items), len(items)), COUNT), items)])


def _join(types: Iterable[Type], depth: int) -> Type:
    return _union(tuple(dict.fromkeys(types)), depth + 1)


@lru_cache(maxsize=4096)
def _union(types: tuple[Type, ...], depth: int) -> Type:
    if len(types) == 1:
        return types[0]
    if depth > 4 * DEEPEST:
        return _TOO_DEEP
    atoms = _normalised([atom for type_ in types for atom in type_], depth)
    declared = None
    if any(type_.declared is not type_ for type_ in types):
        declared = _union(tuple(dict.fromkeys(type_.declared for type_ in types)), depth)
    if any(type_.within for type_ in types):
        groups = [type_.within for type_ in types if type_.without(Gap)]
        if groups and (within := frozenset.intersection(*groups)):
            return Type(atoms, declared, within)
    # Giving back a type that exists keeps a schema's type itself, which is the cheapest to compare.
    members = set(atoms)
    for known in types if declared is None else (declared,):
        if set(known) == members:
            return known
    return Type(atoms, declared)


def _normalised(atoms: Sequence[Atom], depth: int) -> list[Atom]:
    joined = Type(dict.fromkeys(atoms))
    if joined.has(Unknown):
        return list(joined.only(Unknown, Gap))
    arrays = joined.each(Array)
    by_origin: dict[object, list[Object]] = {}
    objects = joined.each(Object)
    merge = len(objects) > MOST_SHAPES or any(each.origin == _MERGED for each in objects)
    for each in objects:
        by_origin.setdefault(_MERGED if merge and each.origin.__class__ is int else each.origin, []).append(
            each
        )
    return [
        *_merged_texts(joined),
        *_merged_numbers(joined.each(Number)),
        *([_merged_array(arrays, depth)] if arrays else []),
        *(_merged_object(group, origin, depth) for origin, group in by_origin.items()),
        *joined.without(Word, Text, Number, Array, Object),
    ]


def _merged_numbers(ranges: Iterable[Number]) -> list[Number]:
    ordered = sorted(ranges, key=lambda each: (each.low, each.high))
    # A single whole number may close the hole between two ranges of fractions.
    dense = _runs(replace(each, whole=False) for each in ordered if not each.whole or each.low == each.high)
    dense = [each for each in dense if each.low != each.high or each.low[0] % 1]
    whole = _runs(each for each in ordered if each.whole)
    return [*dense, *(w for w in whole if not any(d.low <= w.low and w.high <= d.high for d in dense))]


def _runs(ordered: Iterable[Number]) -> list[Number]:
    runs: list[Number] = []
    for each in ordered:
        if runs:
            value, side = runs[-1].high
            if each.low <= ((value + 1, 0) if each.whole else (value, side + 1)):
                runs[-1] = replace(runs[-1], high=max(runs[-1].high, each.high))
                continue
        runs.append(each)
    return runs


def _merged_texts(joined: Type) -> Sequence[Atom]:
    texts, words = joined.each(Text), joined.each(Word)
    if not texts:
        return words
    excluded = frozenset.intersection(*(text.excluded for text in texts)) - {word.value for word in words}
    length = union(*map(length_of, texts), *map(length_of, words))
    return [Text(length, excluded, all(text.is_var for text in texts))]


def _merged_array(arrays: Sequence[Array], depth: int) -> Array:
    prefixes = zip(*(array.prefix for array in arrays), strict=False)
    return Array(
        _join((array.item for array in arrays), depth),
        union(*(array.length for array in arrays)),
        tuple(_join(column, depth) for column in prefixes),
        next((array.doubt for array in arrays if array.doubt), None),
    )


def _merged_object(objects: Sequence[Object], origin: object, depth: int) -> Object:
    if len(objects) == 1 and objects[0].origin == origin:
        return objects[0]
    keys = dict.fromkeys(key for each in objects for key in each.fields)
    rests = [each.rest for each in objects if each.rest is not None]
    return Object(
        {key: _join((each.field(key) for each in objects), depth) for key in keys},
        _join(rests, depth) if rests else None,
        origin,
        all(each.closed for each in objects),
        next((each.doubt for each in objects if each.doubt), None),
        min(each.least for each in objects),
    )


def widen(old: Type, new: Type, marks: Sequence[float], depth: int = 0) -> Type:
    """`new`, which covers `old`, with what grew pushed out to the next of the sorted `marks`, or beyond."""
    if old == new or new is old.declared or isinstance(new, Deferred):
        return new
    if depth > DEEPEST // 2:
        return union(_TOO_DEEP, Type(new.each(Gap)))
    atoms = [_widened(old, atom, marks, depth + 1) for atom in new.without(Number)]
    declared = None if new.declared is new else widen(old.declared, new.declared, (), depth).declared
    ranges = new.each(Number)
    if ranges and old.has(Number) and set(ranges) != set(old.each(Number)):
        wide = _widened_range(old.each(Number), ranges, marks)
        limits = (declared and declared.each(Number)) or [Number()]
        ranges = _merged_numbers(
            filter(None, [*ranges, *(wide.within(n.low, n.high, n.whole) for n in limits)])
        )
    return Type([*atoms, *ranges], declared)


def _widened(old: Type, atom: Atom, marks: Sequence[float], depth: int) -> Atom:
    for before in old:
        if isinstance(atom, Text) and isinstance(before, Text):
            return replace(atom, length=widen(before.length, atom.length, marks))
        if isinstance(atom, Array) and isinstance(before, Array):
            prefix = (widen(a, b, marks, depth) for a, b in zip(before.prefix, atom.prefix, strict=False))
            length = widen(before.length, atom.length, marks)
            return Array(widen(before.item, atom.item, marks, depth), length, tuple(prefix), atom.doubt)
        if isinstance(atom, Object) and isinstance(before, Object) and atom.origin == before.origin:
            fields = {key: widen(before.field(key), held, marks, depth) for key, held in atom.fields.items()}
            rest = atom.rest and before.rest and widen(before.rest, atom.rest, marks, depth)
            return replace(atom, fields=fields, rest=rest or atom.rest)
    return atom


def _widened_range(old: Sequence[Number], new: Sequence[Number], marks: Sequence[float]) -> Number:
    low, high = min(each.low for each in new), max(each.high for each in new)
    if low < min(each.low for each in old):
        low = next(((mark, 0) for mark in sorted({0, *marks}, reverse=True) if (mark, 0) <= low), LOWEST)
    if high > max(each.high for each in old):
        high = next(((mark, 0) for mark in marks if (mark, 0) >= high), HIGHEST)
    return Number().within(low, high, all(each.whole for each in new)) or Number()
