"""How much work fits under the system's limit on open files."""

import asyncio
import os
import sys
import threading
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache

from surestep.interpreter.effects import Effect, FileRead, ModelCall, Outcome, Port, ShotPick, ToolUse
from surestep.spec.compiled import (
    CallStep,
    CommandSource,
    McpSource,
    ParallelStep,
    Program,
    PromptStep,
    ReadStep,
    Step,
    Tool,
    WorkflowSource,
    WorkflowStep,
)

PER_PROGRAM = 4
"""A program that is started: three pipes, and a handle to wait on."""
_SPARE = 48
"""For stores, output files, imports, and connections that are being closed."""
_AMPLE = 65_536
_FEW = 64
_LOOK_AGAIN_SECONDS = 0.02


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


class Admission:
    """Holds a run back while those at work in this process could use up its open files."""

    _guard = threading.Lock()
    _claimed = 0
    _room: int | None = None
    """Measured when it first matters, and again once all runs have ended."""
    _is_nested = ContextVar("is_nested", default=False)

    def __init__(self, program: Program) -> None:
        self._needed = descriptors_for(program)

    async def __aenter__(self) -> None:
        while not self._claim():
            await asyncio.sleep(_LOOK_AGAIN_SECONDS)
        self._token = self._is_nested.set(True)

    async def __aexit__(self, *_: object) -> None:
        self._is_nested.reset(self._token)
        with self._guard:
            Admission._claimed -= self._needed
            if not Admission._claimed:
                Admission._room = None

    def _claim(self) -> bool:
        with self._guard:
            claimed = Admission._claimed + self._needed
            # A run that a tool starts must not wait for the run of that tool.
            if Admission._claimed and claimed > _FEW // 2 and not self._is_nested.get():
                Admission._room = Admission._room or free_descriptors()
                if claimed > Admission._room:
                    return False
            Admission._claimed = claimed
            return True


def within_file_limit(port: Port, program: Program) -> Port:
    """For a run that alone could open more than there is room for."""
    needed = descriptors_for(program)
    if needed <= _FEW or needed <= (free := free_descriptors()):
        return port
    return _BoundedPort(port, asyncio.Semaphore(max(free // PER_PROGRAM, 1)))


def _width(step: Step) -> int:
    match step:
        case PromptStep():
            one = max(
                [
                    min(step.votes or 1, step.concurrency),
                    *(step.concurrency * _per_call(tool) for tool in step.tools.values()),
                ]
            )
        case CallStep():
            one = _per_call(step.tool)
        case ParallelStep():
            one = sum(map(_width, step.branches.values()))
        case WorkflowStep():
            one = max(map(_width, step.workflow.steps.values()))
        case ReadStep():
            one = 1
        case _:
            one = 0
    return one * step.concurrency if step.each else one


def _per_call(tool: Tool) -> int:
    if isinstance(tool.source, WorkflowSource):
        return max(map(_width, tool.source.flow.steps.values()))
    return PER_PROGRAM if isinstance(tool.source, CommandSource) else 1


@dataclass(slots=True)
class _BoundedPort:
    port: Port
    places: asyncio.Semaphore

    async def perform(self, effect: Effect) -> Outcome:
        if not isinstance(effect, ModelCall | ToolUse | FileRead | ShotPick):
            return await self.port.perform(effect)
        async with self.places:
            return await self.port.perform(effect)
