"""One run with made-up values, and what its conditions saw."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from surestep.errors import InputError
from surestep.events import Event
from surestep.expr import Expression, Scope
from surestep.hosts.options import Options
from surestep.interpreter.effects import Port
from surestep.interpreter.result import Result
from surestep.spec.compiled import Program, Route, Rule, Step
from surestep.spec.loader import compile_variant
from surestep.testing.coverage import edges_taken
from surestep.testing.playing import InOrder, play
from surestep.testing.suggest.improvising import Choices, Improviser
from surestep.values import dump_json

_OWN_FAULTS = ("expression", "no_route", "limit", "setup")
_RANKS = ("completed", "degraded", "failed", "waiting")


@dataclass(frozen=True)
class Sighting:
    step: Step
    owner: Route | Rule
    condition: Expression
    scope: Scope


@dataclass(frozen=True, eq=False)
class Trial:
    choices: Choices
    world: Improviser
    result: Result
    events: list[Event]
    sightings: list[Sighting]

    @cached_property
    def edges(self) -> list[str]:
        return list(dict.fromkeys(edges_taken(self.events)))

    @property
    def is_broken(self) -> bool:
        """Whether it met a fault of the workflow's own, which no test should expect."""
        return self.result.error_kind in _OWN_FAULTS

    @cached_property
    def clumsiness(self) -> tuple[int, ...]:
        """A value that was left as it first came reads best."""
        rank, written = _RANKS.index(self.result.status), dump_json([self.world.input, self.world.scripts])
        return self.is_broken, self.has_faults, rank, self.world.effects, len(self.choices), len(written)

    @property
    def has_faults(self) -> bool:
        return any(one.fault for asked in self.world.asked.values() for one in asked.given)


class Trials:
    """Runs a copy of the program, whose conditions tell what they see."""

    def __init__(self, program: Program) -> None:
        copy = compile_variant(program.bundle, program.bundle.variant).program
        assert copy
        self.program = copy
        self._sightings: list[Sighting] = []
        for step in copy.steps.values():
            for owner, condition in conditions_of(step):
                self._watch(step, owner, condition)

    def _watch(self, step: Step, owner: Route | Rule, condition: Expression) -> None:
        test = condition.test

        def watched(scope: Scope) -> bool:
            self._sightings.append(Sighting(step, owner, condition, scope))
            return test(scope)

        condition.test = watched  # type: ignore[method-assign]

    async def run(self, choices: Choices) -> Trial | None:
        """None if no input is found that the schema accepts."""
        world, events = Improviser(self.program, choices), list[Event]()
        self._sightings = []

        def intercept(live: Port) -> Port:
            world.live = live
            return InOrder(world, self.program.flow)

        options = Options(intercept=intercept, on_event=events.append)
        try:
            result = await play(self.program, world.input, "test", options, lambda _: False)
        except InputError:
            return None
        return Trial(choices, world, result, events, self._sightings)


def conditions_of(step: Step) -> Iterator[tuple[Route | Rule, Expression]]:
    yield from ((rule, rule.check) for rule in step.rules)
    yield from ((route, route.when) for route in step.routes if route.when)
