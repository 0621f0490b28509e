"""A file for each step kind. A runner gives a value that has been judged, or raises a `Stop`."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from surestep.interpreter.context import Produced, Visit
from surestep.interpreter.steps.ask import run_ask
from surestep.interpreter.steps.call import run_call
from surestep.interpreter.steps.parallel import run_parallel
from surestep.interpreter.steps.prompt import run_prompt
from surestep.interpreter.steps.read import run_read
from surestep.interpreter.steps.set import run_set
from surestep.interpreter.steps.timed import timed
from surestep.interpreter.steps.wait import run_wait
from surestep.interpreter.steps.workflow import run_workflow
from surestep.spec.compiled import (
    AskStep,
    CallStep,
    ParallelStep,
    PromptStep,
    ReadStep,
    SetStep,
    Step,
    WaitStep,
    WorkflowStep,
)

RUNNERS: Mapping[type[Step], Callable[[Visit, Any], Awaitable[Produced]]] = {
    PromptStep: run_prompt,
    SetStep: run_set,
    CallStep: run_call,
    AskStep: run_ask,
    ReadStep: run_read,
    WaitStep: run_wait,
    WorkflowStep: timed(run_workflow),
    ParallelStep: timed(run_parallel),
}
