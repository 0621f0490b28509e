"""The names by which events, hooks and tests know a step."""

from collections.abc import Iterable

from surestep.spec.compiled import Flow, ParallelStep, Step, WorkflowStep


def steps_by_name(flow: Flow) -> dict[str, Step]:
    """Branches and the steps of sub-workflows too, as `outer.inner`."""
    return _named(flow.steps.values(), "")


def _named(steps: Iterable[Step], prefix: str) -> dict[str, Step]:
    found = {}
    for step in steps:
        name = prefix + step.name
        found[name] = step
        if isinstance(step, ParallelStep):
            found |= _named(step.branches.values(), f"{name}.")
        elif isinstance(step, WorkflowStep):
            found |= _named(step.workflow.steps.values(), f"{name}.")
    return found
