"""How much work fits under the system's limit on open files."""

import asyncio
import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from surestep.interpreter.effects import Effect, ModelCall, Outcome, Port, ToolUse
from surestep.spec.compiled import (
    CallStep,
    CommandSource,
    McpSource,
    ParallelStep,
    Program,
    PromptStep,
    Step,
    Tool,
    WorkflowStep,
)

PER_PROGRAM = 4
"""A program that is started: three pipes, and a handle to wait on."""
_SPARE = 48
"""For stores, output files, imports, and connections that are being closed."""
_AMPLE = 65_536
_FEW = 64


def free_descriptors() -> int:
    """Raises the process's soft limit first, as far as the system lets it."""
    if sys.platform == "win32":
        return _AMPLE
    import resource

    soft, hard = (_AMPLE if most < 0 else most for most in resource.getrlimit(resource.RLIMIT_NOFILE))
    # macOS reports no hard limit, and then refuses more than 10,240.
    for wanted in (min(hard, _AMPLE), min(hard, 10_240)):
        with suppress(ValueError, OSError):
            if wanted > soft:
                resource.setrlimit(
                    resource.RLIMIT_NOFILE, (wanted, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
                )
                soft = wanted
    return max(soft - len(os.listdir("/dev/fd")) - _SPARE, 1)


@lru_cache(maxsize=256)
def descriptors_for(program: Program) -> int:
    """The most that one run holds at a time: its lock, its servers, and its widest step."""
    servers = sum(PER_PROGRAM for tool in program.tools.values() if isinstance(tool.source, McpSource))
    # A connection to a model stays open for the next request while a tool runs.
    return 2 + servers + max(map(_width, program.flow.steps.values()))


def runs_that_fit(program: Program) -> int:
    return max(free_descriptors() // descriptors_for(program), 1)


def within_file_limit(port: Port, program: Program) -> Port:
    """For a run that alone could open more than there is room for."""
    needed = descriptors_for(program)
    if needed <= _FEW or needed <= (free := free_descriptors()):
        return port
    return _BoundedPort(port, asyncio.Semaphore(max(free // PER_PROGRAM, 1)))


def _width(step: Step) -> int:
    match step:
        case PromptStep():
            one = max([1, *(step.concurrency * _per_call(tool) for tool in step.tools.values())])
        case CallStep():
            one = _per_call(step.tool)
        case ParallelStep():
            one = sum(map(_width, step.branches.values()))
        case WorkflowStep():
            one = max(map(_width, step.workflow.steps.values()))
        case _:
            one = 0
    return one * step.concurrency if step.each else one


def _per_call(tool: Tool) -> int:
    return PER_PROGRAM if isinstance(tool.source, CommandSource) else 1


@dataclass(slots=True)
class _BoundedPort:
    port: Port
    places: asyncio.Semaphore

    async def perform(self, effect: Effect) -> Outcome:
        if not isinstance(effect, ModelCall | ToolUse):
            return await self.port.perform(effect)
        async with self.places:
            return await self.port.perform(effect)
