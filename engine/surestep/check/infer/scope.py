"""What is known at one point of a workflow: a few cases, one of which holds.

Cases and scopes are never changed. They are not frozen only because so many are made.
"""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import compress, count, islice, pairwise
from operator import ne
from typing import NamedTuple, TypeAlias

from jinja2 import nodes

from surestep.check.types import members
from surestep.check.types.atoms import (
    BOOLEAN,
    COUNT,
    FALSE,
    NEVER,
    Absent,
    Object,
    Type,
    counts,
    list_of,
    record,
)
from surestep.check.types.lattice import union
from surestep.expr.tree import names_in

MOST_CASES = 16
"""More cases than this are merged, which forgets how one value depends on another."""

_LONGEST_PATH = 8


class Visits(NamedTuple):
    """Stands for `steps.NAME`. Each step has its own key, so that it can be narrowed or dropped alone."""

    step: str


_visits = lru_cache(maxsize=4096)(Visits)


class Fact(NamedTuple):
    """Stands for an expression that a guard has tested, and holds until one of its names is bound again."""

    shape: str
    names: frozenset[str]
    is_outcome: bool = False


Key = str | Visits | Fact

_NOT_YET = Type([Absent("that step has not finished yet")])
UNSET = Type([Absent("no `set` has given it a value")])
UNVISITED = record(
    "unvisited",
    visits=Type(counts(0, 0), COUNT),
    degraded=Type(FALSE, BOOLEAN),
    history=list_of(NEVER, Type(counts(0, 0), COUNT)),
    **dict.fromkeys(("output", "text", "calls", "items", "confidence"), _NOT_YET),
)


@dataclass(slots=True, eq=False)
class Left:
    """A case came about by leaving a step."""

    step: str
    how: str
    before: "Trail"


Trail: TypeAlias = "Left | tuple[Case, ...] | None"
"""How a case came about: by leaving a step, by merging these cases, or at the start."""


@dataclass(slots=True, eq=False)
class Case:
    known: dict[Key, Type]
    steps: dict[Key, Type] = field(default_factory=dict)
    """Apart from `known`, because it may be long and seldom changes."""
    trail: Trail = None

    def get(self, key: Key) -> Type:
        return self.steps.get(key, UNVISITED) if type(key) is Visits else self.known.get(key, UNSET)

    def is_like(self, other: "Case") -> bool:
        return self.known == other.known and self.steps == other.steps

    def narrow(self, key: Key, type_: Type) -> "Case":
        if self.get(key) is type_:
            return self
        if isinstance(key, Visits):
            return Case(self.known, self.steps | {key: type_}, self.trail)
        return Case(self.known | {key: type_}, self.steps, self.trail)

    def bind(self, names: Mapping[str, Type]) -> "Case":
        bound = self.forgetting(names)
        bound.known.update(names)
        return bound

    def forgetting(self, names: Collection[str]) -> "Case":
        """A copy without the facts that rest on these names."""
        kept = self.known.copy()
        for key in self.known:
            if type(key) is Fact and not key.names.isdisjoint(names):
                del kept[key]
        return Case(kept, self.steps, self.trail)

    def updated(self, changes: Mapping[Key, Type], trail: Trail) -> "Case":
        known, steps = dict(self.known), dict(self.steps)
        for key, type_ in changes.items():
            (steps if isinstance(key, Visits) else known)[key] = type_
        return Case(known, steps, trail)


def is_path_bound(key: Key) -> bool:
    """Whether what it holds depends on the way that a run took."""
    return key == "state" or isinstance(key, Visits)


def differences(cases: Sequence[Case]) -> list[Key]:
    """The keys on which the cases don't all agree. All else about merging costs time for these alone."""
    found: set[Key] = set()
    for one, other in pairwise(cases):
        for left, right in ((one.known, other.known), (one.steps, other.steps)):
            if left is not right:
                found.update(_differing(left, right))
    return list(found)


def _differing(left: dict[Key, Type], right: dict[Key, Type]) -> list[Key]:
    """Most are copies of one another that differ near the end, so their common start is passed over."""
    start = next(compress(count(), map(ne, left.items(), right.items())), min(len(left), len(right)))
    rest = {*islice(left, start, None), *islice(right, start, None)}
    return [key for key in rest if (held := left.get(key)) is not right.get(key) and held != right.get(key)]


def merge(cases: Sequence[Case]) -> Case:
    keys = differences(cases) if len(cases) > 1 else []
    if not keys:
        return cases[0]
    changes = {key: union(*(case.get(key) for case in cases)) for key in keys}
    merged = cases[0].updated(changes, tuple(cases))
    for key in keys:
        if isinstance(key, Fact) and not all(key in case.known for case in cases):
            del merged.known[key]
    return merged


def by_outline(cases: Sequence[Case]) -> list[list[Case]]:
    """Groups by which steps have run and which route made the state: what is most worth keeping apart."""
    keys = [key for key in differences(cases) if is_path_bound(key)]
    groups: dict[Hashable, list[Case]] = {}
    for case in cases:
        outline = tuple([_origins(case.get(key)) for key in keys])
        groups.setdefault(outline, []).append(case)
    return list(groups.values())


@lru_cache(maxsize=4096)
def _origins(type_: Type) -> frozenset[object]:
    return frozenset(atom.origin for atom in type_.each(Object))


def reduce_cases(cases: Sequence[Case], most_alike: int = MOST_CASES) -> Sequence[Case]:
    """Past `most_alike` cases, those with the same outline are merged."""
    if len(cases) <= 1:
        return cases
    if len(cases) == 2 <= most_alike:
        return cases[:1] if cases[0].is_like(cases[1]) else cases
    keys = differences(cases)
    distinct: dict[Hashable, Case] = {}
    for case in cases:
        distinct.setdefault(tuple(map(case.get, keys)), case)
    cases = list(distinct.values())
    if len(cases) <= most_alike:
        return cases
    groups = by_outline(cases)
    return [merge(group) for group in groups] if len(groups) <= MOST_CASES else [merge(cases)]


@dataclass(slots=True, eq=False)
class Scope:
    """With no cases, no run gets here."""

    cases: Sequence[Case]
    step: str | None = None
    steps: Mapping[str, object] | None = None
    """The steps that `steps` has, unless that name is out of scope or bound to something else."""
    aliases: frozenset[str] = field(default=frozenset())
    """The names that stand for a field of `steps.<step>`, so that a guard on either narrows both."""
    is_dead: bool = False
    """No run gets here, and the cases are borrowed so that names can still be checked."""
    state_keys: frozenset[str] = frozenset()
    """Keys that some route of the workflow hands over, and that so are no misspellings."""
    counts: Mapping[Key, nodes.Node] = field(default_factory=dict)
    """The names that `set` gave a length, each with its expression, so that a guard on one narrows that."""

    @classmethod
    def of(cls, **names: Type) -> "Scope":
        return cls([Case({}).bind(names)])

    def __bool__(self) -> bool:
        return bool(self.cases)

    @property
    def own(self) -> Visits:
        return _visits(self.step or "")

    def having(self, cases: Sequence[Case]) -> "Scope":
        return Scope(cases, self.step, self.steps, self.aliases, self.is_dead, self.state_keys, self.counts)

    def with_aliases(self, aliases: frozenset[str]) -> "Scope":
        return Scope(self.cases, self.step, self.steps, aliases, self.is_dead, self.state_keys, self.counts)

    def reduced(self) -> "Scope":
        if len(self.cases) <= 1:
            return self
        cases = reduce_cases(self.cases)
        return self if cases is self.cases else self.having(cases)

    def or_dead(self, outer: "Scope") -> "Scope":
        return self.reduced() if self.cases else replace(outer, is_dead=True)

    def bind(self, **names: Type) -> "Scope":
        steps = None if "steps" in names else self.steps
        cases = [case.bind(names) for case in self.cases]
        counts = self.counts and {
            key: node for key, node in self.counts.items() if names.keys().isdisjoint({key, *names_in(node)})
        }
        return Scope(
            cases, self.step, steps, self.aliases.difference(names), self.is_dead, self.state_keys, counts
        )

    def names(self) -> list[str]:
        bound = sorted(
            {key for case in self.cases for key in case.known if isinstance(key, str) and key.isidentifier()}
        )
        return [*bound, *(["steps"] if self.steps is not None else [])]

    def read(self, key: Key) -> Type:
        cases = self.cases
        return cases[0].get(key) if len(cases) == 1 else union(*[case.get(key) for case in cases])

    def look_up(self, name: str) -> Type | None:
        if name in self.aliases and self.step is not None:
            return members.field(self.read(self.own), name)
        if name == "steps" and self.steps is not None:
            return Type([Object({step: self.read(Visits(step)) for step in self.steps}, None, name, True)])
        for case in self.cases:
            if name in case.known:
                return self.read(name)
        return None

    @property
    def has_tested_values(self) -> bool:
        return any(type(key) is Fact and not key.is_outcome for case in self.cases[:1] for key in case.known)

    def fact(self, key: Fact) -> Type | None:
        return self.read(key) if self and all(key in case.known for case in self.cases) else None


def path_to(case: Case, step: str, root: Key | None, holds: Callable[[Case], bool]) -> str:
    """One path from the start on which something `holds` of the name `root`, as it does in `case`."""
    return path_text([step, *_steps_before(case, root, holds)][::-1])


def path_text(steps: Sequence[str]) -> str:
    return " → ".join(
        steps if len(steps) <= _LONGEST_PATH else [*steps[:2], "…", *steps[3 - _LONGEST_PATH :]]
    )


def _steps_before(case: Case, root: Key | None, holds: Callable[[Case], bool]) -> Iterator[str]:
    trail = case.trail
    while trail:
        if isinstance(trail, Left):
            yield f"{trail.step} ({trail.how})" if trail.how else trail.step
            root = None if root in ("state", Visits(trail.step)) else root
            trail = trail.before
        else:
            trail = next((each for each in trail if root is None or holds(each)), trail[0]).trail
