"""Looks for runs that take given edges, by changing one value at a time to bring a condition nearer."""

import math
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field, replace
from itertools import groupby, islice
from typing import Literal, NamedTuple

from surestep.events import TransitionTaken
from surestep.expr import Expression, Template
from surestep.spec.compiled import Goto, Program, Route, Step
from surestep.testing.suggest.conditions import distance, hints_of, written_hints
from surestep.testing.suggest.improvising import Asked, Choice, Choices, Site
from surestep.testing.suggest.trials import Sighting, Trial, Trials, conditions_of
from surestep.testing.suggest.variations import Hints, variations
from surestep.values import dump_json

# Counts and not times, so that the same workflow always gives the same cases.
_PATIENCE = (25, 400)
"""The changes tried from one run: in a first round, and in a second."""
_MOST_EFFECTS = 60_000
_MOST_STARTS = 3
_MOST_GAINS = 30
_TIMES_VARIED = 3


class Aim(NamedTuple):
    """To have a condition hold or not, to pass all of a step's rules, or to get past where a run stopped."""

    kind: Literal["true", "false", "pass", "leave"]
    name: str


@dataclass
class _Progress:
    distance: float = math.inf
    starts: list[tuple[Trial, Sequence[Sighting]]] = field(default_factory=list)
    """The nearest runs, each by another path."""
    tried: dict[Trial, int] = field(default_factory=dict)


class Search:
    def __init__(self, program: Program, wanted: Set[str]) -> None:
        self.best: dict[str, Trial] = {}
        """By edge."""
        self.visited: set[str] = set()
        """The ids of steps."""
        self.judged: set[str] = set()
        """The ids of routes and rules whose condition was looked at."""
        self.has_input = False
        self._trials, self._wanted = Trials(program), wanted
        self._aims: dict[Aim, _Progress] = {}
        self._untried: list[Choices] = []
        self._sites: set[tuple[Site, str]] = set()
        self._seen: set[str] = set()
        self._effects = 0
        self._written = written_hints(source for step in program.steps.values() for source in _sources(step))

    @property
    def is_cut_short(self) -> bool:
        return self._effects >= _MOST_EFFECTS

    @property
    def _is_over(self) -> bool:
        return self.is_cut_short or all(
            id in self.best and not self.best[id].is_broken for id in self._wanted
        )

    async def run(self) -> None:
        await self._try({})
        while not self.is_cut_short and await self._advance():
            pass
        for id in sorted(self._wanted & self.best.keys()):
            for site in self.best[id].choices:
                await self._try({other: it for other, it in self.best[id].choices.items() if other != site})

    async def _advance(self) -> bool:
        while self._untried and not self._is_over:
            await self._try(self._untried.pop(0))
        for patience in _PATIENCE:
            for progress in list(self._aims.values()):
                # The first round may find a plainer case for an edge that has one.
                is_needed = patience == _PATIENCE[0] or not self._is_over
                if progress.distance and is_needed and await self._pursue(progress, patience):
                    return True
        return False

    async def _pursue(self, progress: _Progress, patience: int) -> bool:
        """Whether there was anything left to try."""
        for trial, sightings in progress.starts if len(progress.tried) < _MOST_GAINS else ():
            if (done := progress.tried.get(trial, 0)) < patience:
                progress.tried[trial] = patience
                hints = hints_of((one.condition, one.scope) for one in sightings)
                for choices in islice(_changes(trial, hints, self._written), done, patience):
                    await self._try(choices)
                    if not progress.distance or self.is_cut_short:
                        break
                return True
        return False

    async def _try(self, choices: Choices) -> None:
        if (key := repr(sorted(choices.items(), key=lambda pair: pair[0]))) in self._seen:
            return
        self._seen.add(key)
        if (trial := await self._trials.run(choices)) is None:
            return
        self.has_input = True
        self._effects += trial.world.effects + len(trial.result.path)
        self.visited.update(filter(None, (getattr(event, "definition", None) for event in trial.events)))
        self.judged.update(one.owner.id for one in trial.sightings)
        for id in trial.edges:
            if id not in self.best or trial.clumsiness < self.best[id].clumsiness:
                self.best[id] = trial
        for site, asked in trial.world.asked.items():
            # A tool is asked by several steps, each with policies of its own.
            for at, step in enumerate(asked.steps):
                if (site, step) not in self._sites:
                    self._sites.add((site, step))
                    self._untried += _departures(choices, site, asked, at)
        for aim, far, sightings in _distances(trial):
            progress = self._aims.setdefault(aim, _Progress())
            if far < progress.distance:
                progress.distance, progress.starts = far, []
            is_new = all(set(trial.edges) != set(other.edges) for other, _ in progress.starts)
            if far == progress.distance and is_new and len(progress.starts) < _MOST_STARTS:
                progress.starts = [*progress.starts, (trial, sightings)]


def _distances(trial: Trial) -> Iterator[tuple[Aim, float, Sequence[Sighting]]]:
    def verdict_of(one: Sighting) -> object:
        return id(one) if isinstance(one.owner, Route) else (one.step.id, id(one.scope["output"]))

    for _, group in groupby(trial.sightings, verdict_of):
        sightings = list(group)
        nearness = [distance(one.condition, one.scope, True) for one in sightings]
        if isinstance(sightings[0].owner, Route):
            yield Aim("true", sightings[0].owner.id), nearness[0], sightings
        else:
            yield Aim("pass", sightings[0].step.id), sum(nearness), sightings
        for one in sightings:
            yield Aim("false", one.owner.id), distance(one.condition, one.scope, False), [one]
    left = {event.step for event in trial.events if isinstance(event, TransitionTaken)}
    yield from ((Aim("leave", name), 0, ()) for name in sorted(filter(None, left)))
    if trial.result.stopped_at and trial.result.error_kind != "fail" and not trial.has_faults:
        yield Aim("leave", trial.result.stopped_at), 1, ()


def _departures(choices: Choices, site: Site, asked: Asked, at: int) -> Iterator[Choices]:
    """Only that time, and from then on. A model that can call a tool is also made to."""
    before, usual = asked.given[:at], asked.given[at]
    for fault in asked.faults:
        yield {**choices, site: (*before, replace(usual, fault=fault), *asked.given[at:])}
        yield {**choices, site: (*before, replace(usual, fault=fault))}
    for tool in asked.slot.common.item(0).common.choices or () if site.kind == "calls" else ():
        yield {**choices, site: (Choice([tool]),)}


def _changes(trial: Trial, hints: Hints, written: Hints) -> Iterator[Choices]:
    """The likeliest first: the fields that the condition names, and then the latest values."""
    wider = Hints([*hints.keys, *written.keys], [*hints.values, *written.values], hints.gaps)
    seen = set()
    for each in (hints, wider):
        found = []
        for site, asked in reversed(trial.world.asked.items()):
            for at, (name, plan) in enumerate(_plans(site, asked, each)):
                is_named = name in hints.keys or site.kind in hints.keys or site.name in hints.keys
                found.append(((name not in hints.keys, not is_named, len(plan) > 1, at), site, plan))
        for _, site, plan in sorted(found, key=lambda change: change[0]):
            if (key := (site, repr(plan))) not in seen:
                seen.add(key)
                yield {**trial.choices, site: plan}


def _plans(site: Site, asked: Asked, hints: Hints) -> Iterator[tuple[str, tuple[Choice, ...]]]:
    """A change for every time that the site is asked, or for one of the first."""
    given = asked.given[: _TIMES_VARIED + 1]
    for at, choice in enumerate(given[:_TIMES_VARIED]):
        for name, other in _others(site, choice, asked, hints):
            yield name, (*given[:at], other)
            if given[at + 1 :]:
                yield name, (*given[:at], other, *given[at + 1 :])


def _others(site: Site, choice: Choice, asked: Asked, hints: Hints) -> Iterator[tuple[str, Choice]]:
    if asked.is_scored:
        levels = (round(level + step, 3) for level in hints.numbers for step in (-0.1, 0, 0.01, -0.01))
        yield from (
            ("confidence", replace(choice, confidence=one)) for one in (*levels, 0.5, 0, 1) if 0 <= one <= 1
        )
    for name, value in variations(asked.slot, choice.value, asked.label, hints):
        if choice.fault or dump_json(value) != dump_json(choice.value):
            named = "calls" if site.kind == "calls" else "output" if name == asked.label else name
            yield named, replace(choice, value=value, fault=None)
    yield from (("degraded", replace(choice, fault=fault)) for fault in asked.faults)


def _sources(step: Step) -> Iterator[Expression | Template]:
    """All that may carry a value to a condition."""
    yield from (condition for _, condition in conditions_of(step))
    yield from filter(None, [step.each, *(choice.options for choice in step.choices)])
    values = [getattr(step, "value", None), getattr(step, "args", None)]
    values += [
        getattr(route.action, "state" if isinstance(route.action, Goto) else "value", None)
        for route in step.routes
    ]
    yield from (template for value in values if value for template in value.templates())
