"""The names by which events, hooks and tests know a step."""

from collections.abc import Iterable

from surestep.spec.compiled import (
    CallStep,
    Flow,
    ParallelStep,
    PromptStep,
    Step,
    Tool,
    WorkflowSource,
    WorkflowStep,
)


def steps_by_name(flow: Flow) -> dict[str, Step]:
    """Branches and the steps of sub-workflows too, as `outer.inner`, or `outer.tool.inner` within a tool."""
    return _named(flow.steps.values(), "")


def tools_of(step: Step) -> list[Tool]:
    if isinstance(step, PromptStep):
        return list(step.tools.values())
    return [step.tool] if isinstance(step, CallStep) else []


def called_by(step: Step) -> dict[str, Flow]:
    """The workflows that it runs, by their tool's name. A `workflow` step's own has an empty one."""
    if isinstance(step, WorkflowStep):
        return {"": step.workflow}
    return {tool.name: tool.source.flow for tool in tools_of(step) if isinstance(tool.source, WorkflowSource)}


def _named(steps: Iterable[Step], prefix: str) -> dict[str, Step]:
    found = {}
    for step in steps:
        name = prefix + step.name
        found[name] = step
        if isinstance(step, ParallelStep):
            found |= _named(step.branches.values(), f"{name}.")
        for tool, flow in called_by(step).items():
            found |= _named(flow.steps.values(), f"{name}.{tool}." if tool else f"{name}.")
    return found
