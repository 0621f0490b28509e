"""The tools of one run: finds each one's runner, and holds every call to a time and a size."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from importlib import import_module
from typing import Any, TypeVar

from surestep.adapters.tools.context import ToolContext
from surestep.adapters.tools.results import UnusableResultError, checked_result
from surestep.adapters.tools.runner import Runner, Signature
from surestep.errors import ToolError
from surestep.spec.compiled import CommandSource, HttpSource, McpSource, PythonSource, SuppliedSource, Tool
from surestep.values import Json

RUNNERS: Mapping[type, tuple[str, str]] = {
    PythonSource: ("python", "PythonRunner"),
    SuppliedSource: ("supplied", "SuppliedRunner"),
    HttpSource: ("http", "HttpRunner"),
    CommandSource: ("command", "CommandRunner"),
    McpSource: ("mcp", "McpRunner"),
}
"""To add a source, write its `Runner` and list its module and class here. It is imported on first use."""

DEFAULT_TIMEOUT = 60.0
START_TIMEOUT = 30.0

T = TypeVar("T")


class Toolbox:
    def __init__(self, supplied: Mapping[str, Callable[..., object]], env: Mapping[str, str]) -> None:
        self._supplied = supplied
        self._env = env
        self._runners: dict[type, Runner[Any]] = {}
        self._checked: set[Tool] = set()

    def check(self, tool: Tool) -> None:
        """Raises if the tool can be seen not to work, without calling it or starting a server."""
        try:
            self._runner(tool)
        except ToolError as error:
            raise ToolError(f"{tool.position}: tool `{tool.name}`: {error}") from error.__cause__

    async def describe(self, tool: Tool) -> Signature:
        runner = self._runner(tool)
        # A short time-out is meant for the calls: the server may take longer than that to start.
        seconds = max(tool.timeout or 0, START_TIMEOUT)
        return await _within(seconds, runner.describe(tool, tool.source))

    async def call(self, tool: Tool, args: Json, run: Json, timeout: float | None, call: ToolContext) -> Json:
        runner = self._runner(tool)
        seconds = tool.timeout or timeout or DEFAULT_TIMEOUT
        try:
            return checked_result(await _within(seconds, runner.call(tool, tool.source, args, run, call)))
        except UnusableResultError as error:
            # Like an answer that was lost, so that no resume repeats the effect without asking.
            raise ToolError(f"it ran, but {error}", "tool" if tool.idempotent else "outage") from None

    async def aclose(self) -> None:
        runners, self._runners = self._runners, {}
        if runners:
            await asyncio.gather(*(runner.aclose() for runner in runners.values()))

    def _runner(self, tool: Tool) -> Runner[Any]:
        kind = SuppliedSource if tool.name in self._supplied else type(tool.source)
        if kind not in self._runners:
            module, name = RUNNERS[kind]
            runner_class = getattr(import_module(f"surestep.adapters.tools.{module}"), name)
            self._runners[kind] = runner_class(self._supplied, self._env)
        runner = self._runners[kind]
        if tool not in self._checked:
            runner.check(tool, tool.source)
            self._checked.add(tool)
        return runner


async def _within(seconds: float, work: Awaitable[T]) -> T:
    try:
        async with asyncio.timeout(seconds):
            return await work
    except TimeoutError:
        raise ToolError(f"timed out after {seconds:g} s", "timeout") from None
