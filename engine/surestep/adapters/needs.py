"""The models and tools that a run may come to use."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from surestep.spec.compiled import Flow, Goto, Program, PromptStep, Step, Tool
from surestep.spec.names import called_by, tools_of
from surestep.spec.steps import with_branches


@dataclass(frozen=True)
class Needs:
    steps: tuple[PromptStep, ...]
    tools: tuple[Tool, ...]


@lru_cache(maxsize=256)
def needs_of(program: Program, start: str | None = None) -> Needs:
    """With `start`, only those of that step and of the steps that it leads to."""
    ahead = list(steps_ahead(program, start))
    steps = tuple(step for step in ahead if isinstance(step, PromptStep))
    return Needs(steps, tuple(dict.fromkeys(tool for step in ahead for tool in tools_of(step))))


def steps_ahead(program: Program, start: str | None) -> Iterable[Step]:
    return program.steps.values() if start is None else _steps_from(program.flow, start)


def _steps_from(flow: Flow, start: str) -> Iterable[Step]:
    pending = [(flow, flow.steps[start])]
    found: dict[Step, None] = {}
    while pending:
        flow, outer = pending.pop()
        for step in () if outer in found else with_branches(outer):
            found[step] = None
            pending += [(flow, flow.steps[name]) for name in _destinations(step)]
            pending += [
                (called, inner) for called in called_by(step).values() for inner in called.steps.values()
            ]
    return found


def _destinations(step: Step) -> Iterator[str]:
    for edge in (*step.routes, step.degrade, step.on_error):
        if edge and isinstance(edge.action, Goto):
            yield edge.action.step
