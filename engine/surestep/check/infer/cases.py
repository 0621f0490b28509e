"""One combination of types that the names may have together, and the merging of several."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from surestep.check.infer.step_types import StepTypes, differing
from surestep.check.types.atoms import Absent, Object, Type
from surestep.check.types.lattice import union

MOST_CASES = 16
"""More cases than this are merged, which forgets how one value depends on another."""


class Visits(NamedTuple):
    """Stands for `steps.NAME`. Each step has its own key, so that it can be narrowed or dropped alone."""

    step: str


class Fact(NamedTuple):
    """Stands for an expression that a guard has tested, and holds until one of its names is bound again."""

    shape: str
    names: frozenset[str]
    is_outcome: bool = False


Key = str | Visits | Fact

UNSET = Type([Absent("no `set` has given it a value")])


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
    """Never changed. It is not frozen only because so many are made."""

    known: dict[Key, Type]
    steps: StepTypes
    """Apart from `known`, because it may be long and seldom changes."""
    trail: Trail = None

    def get(self, key: Key) -> Type:
        return self.steps[key.step] if type(key) is Visits else self.known.get(key, UNSET)

    def is_like(self, other: "Case") -> bool:
        return self.known == other.known and self.steps == other.steps

    def narrow(self, key: Key, type_: Type) -> "Case":
        if self.get(key) is type_:
            return self
        if isinstance(key, Visits):
            return Case(self.known, self.steps.having(key.step, type_), self.trail)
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
        known, steps = dict(self.known), self.steps
        for key, type_ in changes.items():
            if isinstance(key, Visits):
                steps = steps.having(key.step, type_)
            else:
                known[key] = type_
        return Case(known, steps, trail)


def is_path_bound(key: Key) -> bool:
    """Whether what it holds depends on the way that a run took."""
    return key == "state" or isinstance(key, Visits)


def differences(cases: Sequence[Case]) -> list[Key]:
    """The keys on which the cases don't all agree. All else about merging costs time for these alone."""
    found: set[Key] = set()
    for one, other in pairwise(cases):
        if one.known is not other.known:
            found.update(differing(one.known, other.known))
        if one.steps is not other.steps:
            found.update(map(Visits, one.steps.differences(other.steps)))
    return list(found)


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
