"""What is known at one point of a workflow: a few cases, one of which holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from jinja2 import nodes

from surestep.check.infer.cases import Case, Fact, Key, Visits, reduce_cases
from surestep.check.infer.step_types import NO_STEPS
from surestep.check.types import members
from surestep.check.types.atoms import Object, Type
from surestep.check.types.lattice import union
from surestep.expr.tree import names_in

_visits = lru_cache(maxsize=4096)(Visits)


@dataclass(slots=True, eq=False)
class Scope:
    """With no cases, no run gets here. Never changed, and not frozen only because so many are made."""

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
        return cls([Case({}, NO_STEPS).bind(names)])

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
