"""Route coverage: which routes, rule failures, `degrade`s and `on_error`s a set of runs took."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from surestep.events import Event, RunWaiting
from surestep.position import Position
from surestep.spec.bundles import root_of
from surestep.spec.compiled import (
    AskStep,
    End,
    Fail,
    Goto,
    ParallelStep,
    Policy,
    Program,
    ReadStep,
    Route,
    SetStep,
    Skip,
    Step,
    Substitute,
    WaitStep,
)

EdgeKind = Literal["route", "rule", "degrade", "on_error"]


@dataclass(frozen=True, slots=True)
class Edge:
    id: str
    """The id of the `Route`, `Rule` or `Policy`."""
    kind: EdgeKind
    step: str
    """The step's name in its own file."""
    position: Position
    label: str
    """Such as "when output.kind == 'bug': goto fix"."""
    owner: str
    """The id of its step."""
    runs: int = 0
    """How many runs took it. A rule is taken when it fails."""


@dataclass(frozen=True, slots=True)
class WorkflowCoverage:
    """One tested workflow with all that it calls. A shared sub-workflow counts the runs of every caller."""

    program: Program
    edges: tuple[Edge, ...]
    """With the ids of `program`."""


@dataclass(frozen=True, slots=True)
class Coverage:
    workflows: tuple[WorkflowCoverage, ...]
    edges: tuple[Edge, ...]
    """Each edge once, however many workflows reach it, in the order of files and lines."""

    @property
    def missed(self) -> tuple[Edge, ...]:
        return tuple(edge for edge in self.edges if not edge.runs)

    @property
    def percent(self) -> float:
        """100 where there is no edge to take."""
        return 100 * (len(self.edges) - len(self.missed)) / len(self.edges) if self.edges else 100.0


def measure(runs: Iterable[tuple[Program, Sequence[Event]]]) -> Coverage:
    programs: dict[str, Program] = {}
    taken: Counter[str] = Counter()
    for program, events in runs:
        programs.setdefault(_anywhere(program, f"{program.flow.id}#"), program)
        taken.update(_anywhere(program, edge_id) for edge_id in set(edges_taken(events)))
    workflows, distinct = [], dict[str, Edge]()
    for program in programs.values():
        counted = {}
        for edge in (edge for step in program.steps.values() for edge in _edges_of(step)):
            name = _anywhere(program, edge.id)
            counted[name] = replace(edge, runs=taken[name])
        workflows.append(WorkflowCoverage(program, tuple(counted.values())))
        distinct |= counted
    return Coverage(tuple(workflows), tuple(sorted(distinct.values(), key=lambda edge: edge.position)))


def _anywhere(program: Program, id: str) -> str:
    """An id that is the same whichever workflow called its file."""
    file, _, rest = id.rpartition("#")
    return f"{os.path.realpath(root_of(program).parent / file)}#{rest}"


def edges_taken(events: Sequence[Event]) -> Iterator[str]:
    for event in events:
        if edge := getattr(event, "edge", None):
            yield edge
        for holder in event.result.waiting if isinstance(event, RunWaiting) else [event]:
            yield from (problem.rule for problem in getattr(holder, "problems", ()) if problem.rule)


def _edges_of(step: Step) -> Iterator[Edge]:
    name = step.id.rpartition("#")[2]
    for rule in step.rules:
        yield Edge(rule.id, "rule", name, rule.position, rule.check.source.text.strip(), step.id)
    for route in step.routes:
        yield Edge(route.id, "route", name, route.position, _label(route), step.id)
    # `defaults` give their policies to every step, also to one that has no such trouble.
    if step.degrade and _can_degrade(step):
        yield Edge(step.degrade.id, "degrade", name, step.degrade.position, _label(step.degrade), step.id)
    if step.on_error and _can_err(step):
        yield Edge(step.on_error.id, "on_error", name, step.on_error.position, _label(step.on_error), step.id)


def _can_degrade(step: Step) -> bool:
    if step.output or step.rules:
        return True
    if isinstance(step, ParallelStep):
        return any(_can_degrade(one) and not _always(one.degrade) for one in step.branches.values())
    return not isinstance(step, SetStep | ReadStep | WaitStep)


def _can_err(step: Step) -> bool:
    if isinstance(step, ParallelStep):
        return any(_can_err(one) and not _always(one.on_error) for one in step.branches.values())
    return not isinstance(step, SetStep | AskStep | WaitStep)


def _always(policy: Policy | None) -> bool:
    return policy is not None and policy.max is None


def _label(edge: Route | Policy) -> str:
    words = {End: "end", Fail: "fail", Skip: "skip", Substitute: "value"}
    action = f"goto {edge.action.step}" if isinstance(edge.action, Goto) else words[type(edge.action)]
    if isinstance(edge, Policy):
        return action
    after = edge.after and f"after {edge.after}"
    when = f"when {edge.when.source.text.strip()}" if edge.when else None
    condition = ", ".join(filter(None, (after, when)))
    return f"{condition}: {action}" if condition else action
