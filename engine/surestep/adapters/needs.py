"""The models and tools that a run may come to use."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from surestep.expr import ExpressionError
from surestep.spec.compiled import Flow, Goto, Program, PromptStep, Step, Tool, with_branches
from surestep.spec.names import called_by, tools_of
from surestep.values import Json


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


def foreseen_scopes(step: PromptStep, choice: int) -> list[dict[str, Json] | None] | None:
    """Each set of values that a step's `model` may read. None if only a run can tell."""
    settings, each = step.models[choice], step.each
    if not settings.varies:
        return [None]
    if each is None or not each.is_fixed:
        return None
    try:
        scopes = [{step.item_name: item, "index": index} for index, item in enumerate(each.evaluate({}))]
    except (ExpressionError, TypeError):
        return None
    return (
        None if any(settings.given(scope).varies for scope in scopes) else [*map(settings.read_from, scopes)]
    )


def steps_ahead(program: Program, start: str | None) -> Iterable[Step]:
    return program.steps.values() if start is None else _steps_from(program.flow, start)


def _steps_from(flow: Flow, start: str) -> Iterable[Step]:
    pending = [(flow, flow.steps[start])]
    found: dict[Step, None] = {}
    while pending:
        flow, outer = pending.pop()
        for step in () if outer in found else with_branches(outer):
            found[step] = None
            jumps = (way.action for way in step.ways_out if isinstance(way.action, Goto))
            pending += [(flow, flow.steps[jump.step]) for jump in jumps]
            pending += [
                (called, inner) for called in called_by(step).values() for inner in called.steps.values()
            ]
    return found
