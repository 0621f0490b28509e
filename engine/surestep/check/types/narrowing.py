"""What is left of a type once a test of it is known to hold, or to fail."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache

from surestep.check.types.atoms import (
    BOOLEAN,
    COUNT,
    FALSE,
    HIGHEST,
    INTEGER,
    LOWEST,
    NUMBER,
    TEXT,
    TRUE,
    UNLISTED,
    Absent,
    Array,
    Atom,
    Boolean,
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
    counts,
    length_of,
    scalar,
    value_of,
)
from surestep.values import Json

Keep = Callable[[Type], Type]

KIND_TESTS: dict[str, tuple[type[Atom], ...]] = {
    "defined": (Null, Boolean, Number, Word, Text, Array, Object),
    "undefined": (Absent,),
    "none": (Null,),
    "null": (Null,),
    "boolean": (Boolean,),
    "true": (Boolean,),
    "false": (Boolean,),
    "number": (Number,),
    "integer": (Number,),
    "float": (Number,),
    "string": (Word, Text),
    "list": (Array,),
    "mapping": (Object,),
    "sequence": (Word, Text, Array, Object),
    "iterable": (Word, Text, Array, Object),
}
_PROVEN = {
    "boolean": BOOLEAN,
    "true": TRUE,
    "false": FALSE,
    "number": NUMBER,
    "float": NUMBER,
    "integer": INTEGER,
    "string": TEXT,
}


def may_be(type_: Type, value: Json) -> bool:
    return bool(by_value(type_, value, True))


@lru_cache(maxsize=4096, typed=True)
def by_value(type_: Type, value: Json, holds: bool) -> Type:
    """Narrows by `== value`, for a scalar."""
    wanted = scalar(value)
    if holds:
        return type_.narrowed(
            dict.fromkeys(
                wanted if isinstance(atom, Number | Text) else atom for atom in type_ if _meets(atom, wanted)
            )
        )
    return type_.narrowed(rest for atom in type_ for rest in _other_than(atom, wanted))


def _other_than(atom: Atom, one: Atom) -> Iterable[Atom | None]:
    if isinstance(atom, Unknown) or not _meets(atom, one):
        return [atom]
    if isinstance(atom, Number) and isinstance(one, Number):
        return [atom.within(high=(one.low[0], -1)), atom.within(low=(one.low[0], 1))]
    if isinstance(atom, Text) and isinstance(one, Word):
        if one.value:
            return [replace(atom, excluded=atom.excluded | {one.value})]
        return by_length(Type([atom]), lambda length: by_value(length, 0, False))
    return []


@lru_cache(maxsize=4096)
def overlap(left: Type, right: Type) -> Type:
    """The part of `left` that may equal a value of `right`."""
    if (one := constant(right)) is not None:
        return by_value(left, one[0], True)
    return left.narrowed(atom for atom in left if any(_meets(atom, other) for other in right))


def _meets(left: Atom, right: Atom) -> bool:
    if isinstance(left, Absent) or isinstance(right, Absent):
        return False
    if isinstance(left, Unknown) or isinstance(right, Unknown):
        return True
    if isinstance(left, Number) and isinstance(right, Number):
        return left.within(right.low, right.high, right.whole) is not None
    if isinstance(left, Word) and isinstance(right, Text):
        left, right = right, left
    if isinstance(left, Text) and isinstance(right, Word | Text):
        is_excluded = isinstance(right, Word) and right.value in left.excluded
        return not is_excluded and bool(overlap(left.length, length_of(right)))
    if isinstance(left, Array) and isinstance(right, Array):
        return bool(overlap(left.length, right.length))
    return type(left) is type(right) and value_of(left) == value_of(right)


@lru_cache(maxsize=4096)
def by_order(type_: Type, operator: str, other: Type) -> Type:
    """Narrows by `lt`, `lteq`, `gt` or `gteq`. What has no order is left out, since it would stop the run."""
    ranges = [Number()] if other.has(Unknown) else other.each(Number)
    low, high = LOWEST, HIGHEST
    if ranges and operator in ("gt", "gteq"):
        low = min(each.low for each in ranges)
        low = (low[0], 1) if operator == "gt" else low
    elif ranges:
        high = max(each.high for each in ranges)
        high = (high[0], -1) if operator == "lt" else high
    with_text = other.has(Word, Text, Unknown)

    def kept(atom: Atom) -> Atom | None:
        if isinstance(atom, Unknown):
            return atom if with_text or atom.cause is None else Number().within(low, high)
        if isinstance(atom, Number):
            return atom.within(low, high) if ranges else None
        return atom if with_text and isinstance(atom, Word | Text) else None

    return type_.narrowed(map(kept, type_))


@lru_cache(maxsize=4096)
def by_truth(type_: Type, holds: bool) -> Type:
    def kept(atom: Atom) -> Iterable[Atom]:
        alone = Type([atom])
        if isinstance(atom, Gap):
            return [] if holds else alone
        if isinstance(atom, Boolean | Number):
            return by_value(alone, False if isinstance(atom, Boolean) else 0, not holds)
        return by_length(alone, lambda length: by_value(length, 0, not holds))

    return type_.narrowed(part for atom in type_ for part in kept(atom))


def by_presence(type_: Type, holds: bool) -> Type:
    """Narrows by being neither absent nor null."""
    return type_.without(Gap) if holds else type_.only(Gap, Unknown)


def by_kind(type_: Type, test: str, holds: bool) -> Type:
    def kept(atom: Atom) -> Iterable[Atom | None]:
        if isinstance(atom, Unknown):
            if test in ("defined", "undefined"):
                return [atom] if (test == "defined") == holds else []
            return _PROVEN.get(test, [atom]) if holds and atom.cause else [atom]
        matches = isinstance(atom, KIND_TESTS[test])
        if matches and isinstance(atom, Boolean) and test != "boolean":
            matches = atom.value == (test == "true")
        if (
            matches
            and isinstance(atom, Number)
            and (test == "float" or (test == "integer" and not atom.whole))
        ):
            return [atom.within(whole=holds and test == "integer")]
        return [atom] if matches == holds else []

    return type_.narrowed(part for atom in type_ for part in kept(atom))


def lengths(type_: Type) -> list[Type]:
    return [_size(atom) for atom in type_ if isinstance(atom, Word | Text | Array | Object | Unknown)]


def _size(atom: Word | Text | Array | Object | Unknown) -> Type:
    if isinstance(atom, Unknown):
        return COUNT
    if not isinstance(atom, Object):
        return length_of(atom)
    least = max(atom.least, sum(not held.has(Absent) for held in atom.fields.values()))
    return counts(least, len(atom.fields)) if atom.closed and atom.rest is None else counts(least)


def by_length(type_: Type, keep: Keep) -> Type:
    def kept(atom: Atom) -> Atom | None:
        if not isinstance(atom, Word | Text | Array | Object | Unknown):
            return None
        length = keep(_size(atom))
        if length and isinstance(atom, Text | Array):
            return replace(atom, length=length)
        if length and isinstance(atom, Object) and (least := bounds(length)[0]) > bounds(_size(atom))[0]:
            return replace(atom, least=int(least))
        return atom if length else None

    return type_.narrowed(map(kept, type_))


def by_position(type_: Type, at: int, keep: Keep) -> Type:
    """Narrows by a test of one item, in the lists whose items are known one by one, as a pair's are."""

    def kept(atom: Atom) -> Atom | None:
        if not isinstance(atom, Array) or not 0 <= at < min(len(atom.prefix), bounds(atom.length)[0]):
            return atom
        held = keep(atom.prefix[at])
        return replace(atom, prefix=(*atom.prefix[:at], held, *atom.prefix[at + 1 :])) if held else None

    return type_.narrowed(map(kept, type_))


@lru_cache(maxsize=4096)
def by_field(type_: Type, key: str, keep: Keep) -> Type:
    """Narrows by a test of one key. The objects that can't pass it drop out, which is how a tag selects."""

    def kept(atom: Atom) -> Atom | None:
        if isinstance(atom, Unknown):
            anything = Type([atom, Absent(excused=True)])
            held = keep(anything)
            return atom if held.has(Unknown, Absent) or not held else Object({key: held}, anything, atom)
        if not isinstance(atom, Object):
            return atom if keep(UNLISTED) else None
        held = keep(atom.field(key))
        if held is atom.field(key):
            return atom if held else None
        return replace(atom, fields={**atom.fields, key: held}) if held else None

    return type_.narrowed(map(kept, type_))
