"""What the checker knows of a value. A `Type` is a union of atoms, and an empty one has no values."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeVar

from surestep.values import Json

Bound = tuple[float, int]
"""A number, and whether the bound lies just below it (-1), on it (0) or just above it (1)."""

LOWEST: Bound = (-math.inf, 1)
HIGHEST: Bound = (math.inf, -1)

_Kind = TypeVar("_Kind", bound="Atom")


@dataclass(frozen=True, slots=True)
class Unknown:
    """Any value. `cause` says why no more is known, and is None after a fault that is already reported."""

    cause: str | None
    source: object = None
    """Tells apart causes that read the same."""


@dataclass(frozen=True, slots=True)
class Gap:
    why: str = ""
    excused: bool = False
    """Whether the value may be used as if the gap were not there."""


@dataclass(frozen=True, slots=True)
class Absent(Gap):
    pass


@dataclass(frozen=True, slots=True)
class Null(Gap):
    """With a `why`, it is no value of the user's but stands for the output of a step that gave none."""


@dataclass(frozen=True, slots=True)
class Boolean:
    value: bool


@dataclass(frozen=True, slots=True)
class Number:
    low: Bound = LOWEST
    high: Bound = HIGHEST
    whole: bool = False

    def within(self, low: Bound = LOWEST, high: Bound = HIGHEST, whole: bool = False) -> "Number | None":
        """The part of this range that lies within other bounds, if there is any."""
        low, high, whole = max(self.low, low), min(self.high, high), whole or self.whole
        if whole or (low == high and low[0] == int(low[0])):
            if low != LOWEST:
                low = (math.floor(low[0]) + 1 if low[1] > 0 else math.ceil(low[0]), 0)
            if high != HIGHEST:
                high = (math.ceil(high[0]) - 1 if high[1] < 0 else math.floor(high[0]), 0)
            whole = True
        return Number(low, high, whole) if low <= high else None


@dataclass(frozen=True, slots=True)
class Word:
    """One particular text."""

    value: str
    written: bool = False
    """Set in a declared type, where the text comes from the workflow itself and not from a schema."""


@dataclass(frozen=True, slots=True)
class Text:
    length: "Type"
    excluded: frozenset[str] = frozenset()
    is_var: bool = False
    """Whether it is sure to come from a var, and so from whoever runs the workflow."""


@dataclass(frozen=True, slots=True)
class Array:
    item: "Type"
    """Covers every item, those in `prefix` too."""
    length: "Type"
    prefix: "tuple[Type, ...]" = ()
    doubt: Unknown | None = None
    """Set if its schema has no `type`, and so lets other values by."""


@dataclass(frozen=True, slots=True)
class Object:
    fields: "Mapping[str, Type]"
    """The type of an optional key includes `Absent`."""
    rest: "Type | None" = None
    """What other keys hold, where something says so."""
    origin: object = None
    """Objects of different origins stay apart in a union, which is what lets a tag select one."""
    closed: bool = False
    """Whether other keys are refused."""
    doubt: Unknown | None = None
    """Set if its schema has no `type`, and so lets other values by."""
    least: int = 0
    """How many keys it is sure to have, where its fields don't say which."""

    def __hash__(self) -> int:
        return hash((frozenset(self.fields.items()), self.rest, self.origin))

    def field(self, key: str) -> "Type":
        found = self.fields.get(key, self.rest)
        return UNLISTED if found is None else found


Atom = Unknown | Gap | Boolean | Number | Word | Text | Array | Object


class Group(NamedTuple):
    """A list, or an object's keys, of which only the run knows the members."""

    name: Hashable
    steps: frozenset[str]
    """It stays the same until one of these is visited again."""


class Type:
    """`declared` is the type before any guard narrowed it: a test that only a guard defeats is no typo."""

    admits: Callable[[Json], bool] | None = None
    within: frozenset[Group] = frozenset()
    """What the value is a member of, unless it is absent or null. A declared type is within nothing."""
    _hash: int | None = None
    _is_faulty: bool | None = None

    def __init__(
        self,
        atoms: Iterable[Atom | None] = (),
        declared: "Type | None" = None,
        within: frozenset[Group] = frozenset(),
    ) -> None:
        self.atoms = tuple(filter(None, atoms))
        self._declared = declared
        if within:
            self.within = within

    @property
    def declared(self) -> "Type":
        return self if self._declared is None else self._declared

    def narrowed(self, atoms: Iterable[Atom | None]) -> "Type":
        kept = tuple(filter(None, atoms))
        return self if kept == self.atoms else _shared(kept, self.declared, self.within)

    def among(self, groups: frozenset[Group]) -> "Type":
        return self if self.has(Unknown) else _shared(self.atoms, self.declared, self.within | groups)

    @cached_property
    def rests_on(self) -> frozenset[str]:
        """The steps of the groups that it, or any part of it, is within."""
        found = [group.steps for group in self.within]
        for atom in self.atoms:
            if type(atom) is Object:
                found += [held.rests_on for held in (*atom.fields.values(), atom.rest or NEVER)]
            elif type(atom) is Array:
                found += [held.rests_on for held in (atom.item, *atom.prefix)]
        return frozenset().union(*found)

    def each(self, kind: type[_Kind]) -> list[_Kind]:
        return [atom for atom in self.atoms if isinstance(atom, kind)]

    def has(self, *kinds: type[Atom]) -> bool:
        for atom in self.atoms:  # noqa: SIM110 - this is the hottest line of the checker
            if isinstance(atom, kinds):
                return True
        return False

    def only(self, *kinds: type[Atom]) -> "Type":
        return self.narrowed(atom for atom in self.atoms if isinstance(atom, kinds))

    def without(self, *kinds: type[Atom]) -> "Type":
        if not self.has(*kinds):
            return self
        return self.narrowed(atom for atom in self.atoms if not isinstance(atom, kinds))

    @property
    def is_faulty(self) -> bool:
        if self._is_faulty is None:
            self._is_faulty = any(atom.cause is None for atom in self.each(Unknown))
        return self._is_faulty

    def __iter__(self) -> Iterator[Atom]:
        return iter(self.atoms)

    def __bool__(self) -> bool:
        return bool(self.atoms)

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash((frozenset(self.atoms), self._declared))
        return self._hash

    def __eq__(self, other: object) -> bool:
        if self is other or type(self) is not Type or type(other) is not Type:
            return self is other
        if hash(self) != hash(other) or self._declared != other._declared or self.within != other.within:
            return False
        return self.atoms == other.atoms or set(self.atoms) == set(other.atoms)


class Deferred(Type):
    """A schema's type, built on first use so that it can contain itself. It is equal only to itself."""

    rests_on = frozenset()

    def __init__(self, build: Callable[[], Iterable[Atom]], admits: Callable[[Json], bool]) -> None:
        self._build = build
        self._declared = None
        self.admits = admits

    @cached_property
    def atoms(self) -> tuple[Atom, ...]:  # type: ignore[override]
        return tuple(self._build())

    __hash__ = object.__hash__


@lru_cache(maxsize=4096)
def _shared(atoms: tuple[Atom, ...], declared: Type | None, within: frozenset[Group] = frozenset()) -> Type:
    """One object for equal types, which then compare without going through their parts."""
    return Type(atoms, declared, within)


@lru_cache(maxsize=4096, typed=True)
def numbers(low: float = -math.inf, high: float = math.inf, *, whole: bool = False) -> Type:
    return Type([Number().within((low, 0), (high, 0), whole)])


def counts(low: float = 0, high: float = math.inf) -> Type:
    return numbers(low, high, whole=True)


def at_least(least: float) -> Type:
    """A length that was worked out, and not declared."""
    return Type(counts(least), COUNT)


def list_of(item: Type, length: Type | None = None) -> Type:
    return Type([Array(item, COUNT if length is None else length)])


def record(origin: object = None, /, **fields: Type) -> Type:
    return _shared((Object(fields, origin=origin or tuple(fields)),), None)


def words(values: Iterable[str]) -> Type:
    return Type(map(Word, values))


def unknown(cause: str, source: object = None) -> Type:
    return Type([Unknown(cause, source)])


def scalar(value: bool | float | str | None) -> Atom:
    if value is None:
        return Null()
    if isinstance(value, bool):
        return Boolean(value)
    if isinstance(value, str):
        return Word(value)
    return Number((value, 0), (value, 0), value % 1 == 0)


@lru_cache(maxsize=4096, typed=True)
def written(value: bool | float | str | None) -> Type:
    """A constant in the workflow. Its author may well change it, so its declared type is wider."""
    if value is None:
        return NULL
    if isinstance(value, str):
        return Type([Word(value)], Type([Word(value, written=True)]))
    return Type([scalar(value)], BOOLEAN if isinstance(value, bool) else NUMBER)


def value_of(atom: Atom) -> tuple[Json] | None:
    """The atom's value, in a tuple, if it is a scalar that has just one."""
    if isinstance(atom, Boolean | Word):
        return (atom.value,)
    if isinstance(atom, Number) and atom.low == atom.high:
        return (atom.low[0],)
    return (None,) if isinstance(atom, Null) else None


def constant(type_: Type) -> tuple[Json] | None:
    return value_of(type_.atoms[0]) if len(type_.atoms) == 1 else None


def bounds(type_: Type) -> tuple[float, float]:
    """The least and the greatest number in a type."""
    ranges = type_.each(Number) or [Number()]
    return min(each.low[0] for each in ranges), max(each.high[0] for each in ranges)


def length_of(atom: Word | Text | Array) -> Type:
    return counts(len(atom.value), len(atom.value)) if isinstance(atom, Word) else atom.length


NEVER = Type()
FAULTY = Type([Unknown(None)])
NULL = Type([Null()])
UNLISTED = Type([Absent()])
TRUE = Type([Boolean(True)])
FALSE = Type([Boolean(False)])
BOOLEAN = Type([Boolean(True), Boolean(False)])
NUMBER = numbers()
INTEGER = numbers(whole=True)
COUNT = counts()
TEXT = Type([Text(COUNT)])
