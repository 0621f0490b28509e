"""The types of a value's parts. As in a run, a part that is not there is absent, and not yet a fault."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache

from surestep.check.types.atoms import (
    TEXT,
    Absent,
    Array,
    Atom,
    Gap,
    Null,
    Number,
    Object,
    Text,
    Type,
    Unknown,
    Word,
    bounds,
    constant,
    length_of,
    words,
)
from surestep.check.types.display import kind_of
from surestep.check.types.lattice import union

Part = Callable[[Atom], Iterable[Type]]


def parts(type_: Type, part: Part) -> Type:
    """Joins one part of every atom. What was declared of the whole is declared of its part."""
    found = union(*(each for atom in type_ for each in part(atom)))
    if type_.declared is type_:
        return found
    return with_declared(found, parts(type_.declared, part))


def with_declared(type_: Type, other: Type) -> Type:
    """`type_`, as one outcome of something that was declared to allow `other` too."""
    declared = union(type_.declared, other.declared)
    return type_ if declared is type_.declared else Type(type_, declared, type_.within)


@lru_cache(maxsize=4096)
def field(type_: Type, key: str, owner: str = "it") -> Type:
    def part(atom: Atom) -> Iterable[Type]:
        return [atom.field(key) if isinstance(atom, Object) else _beyond(atom, owner)]

    return parts(type_, part)


def any_field(type_: Type, owner: str = "it") -> Type:
    """What a key that is not known beforehand may hold."""

    def part(atom: Atom) -> Iterable[Type]:
        if not isinstance(atom, Object):
            return [_beyond(atom, owner)]
        return [*atom.fields.values(), atom.rest or Type([Absent(f"`{owner}` may lack that key")])]

    return parts(type_, part)


def element(type_: Type, index: Type, owner: str = "it", excused: bool = False) -> Type:
    low, high = bounds(index)
    needed = max(high + 1, -low)
    at = constant(index.only(Number))

    def part(atom: Atom) -> Iterable[Type]:
        if not isinstance(atom, Array | Word | Text):
            yield _beyond(atom, owner)
            return
        shortest, longest = bounds(length_of(atom))
        if not isinstance(atom, Array):
            yield TEXT
        elif at and 0 <= at[0] < len(atom.prefix):
            yield atom.prefix[int(at[0])]
        elif longest:
            yield atom.item
        if shortest < needed:
            yield Type([Absent(f"`{owner}` may be {'empty' if needed == 1 else 'too short'}", excused)])

    return parts(type_, part)


def items_of(type_: Type) -> Type:
    """What going through a list, an object's keys or a text's characters gives."""

    def part(atom: Atom) -> Iterable[Type]:
        if isinstance(atom, Array):
            yield atom.item
        elif isinstance(atom, Object):
            yield Type(words(atom.fields), TEXT) if atom.rest is None else TEXT
        elif isinstance(atom, Word | Text | Unknown):
            yield Type([atom]) if isinstance(atom, Unknown) else TEXT

    return parts(type_, part)


def _beyond(atom: Atom, owner: str) -> Type:
    if isinstance(atom, Unknown):
        return Type([atom, Absent(excused=True)])
    if isinstance(atom, Null):
        return Type([Absent(atom.why or f"`{owner}` may be null", atom.excused)])
    return Type([atom if isinstance(atom, Absent) else Absent(f"`{owner}` may be {kind_of(atom)}")])


def keys_of(type_: Type) -> list[str]:
    return list(dict.fromkeys(key for atom in type_.each(Object) for key in atom.fields))


def gaps(type_: Type, kind: type[Gap] = Gap) -> list[Gap]:
    return [gap for gap in type_.each(kind) if not gap.excused]


def excuse(type_: Type) -> Type:
    return type_.narrowed(replace(atom, excused=True) if isinstance(atom, Gap) else atom for atom in type_)
