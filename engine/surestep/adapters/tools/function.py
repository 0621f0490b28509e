"""Calls a Python function, sync or async, as a tool."""

import asyncio
import contextvars
import inspect
import logging
import threading
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from itertools import islice
from weakref import WeakKeyDictionary

from pydantic_core import to_jsonable_python

from surestep.adapters.failures import kind_of
from surestep.adapters.tools.context import ToolContext
from surestep.adapters.tools.hints import Hints
from surestep.adapters.tools.results import MAX_RESULT_BYTES, with_detail
from surestep.adapters.tools.runner import Runner, Signature, SourceT
from surestep.errors import ToolCrashError, ToolError
from surestep.spec.compiled import Tool
from surestep.values import Json, NotJsonError, to_json

_log = logging.getLogger("surestep")
_hints: WeakKeyDictionary[Callable[..., object], Hints] = WeakKeyDictionary()


class FunctionRunner(Runner[SourceT]):
    def __init__(self, supplied: Mapping[str, Callable[..., object]], env: Mapping[str, str]) -> None:
        super().__init__(supplied, env)
        self._functions: dict[Tool, tuple[Callable[..., object], Hints]] = {}

    @abstractmethod
    def find(self, tool: Tool, source: SourceT) -> Callable[..., object]: ...

    def check(self, tool: Tool, source: SourceT) -> None:
        self._function(tool, source)

    async def describe(self, tool: Tool, source: SourceT) -> Signature:
        return self._function(tool, source)[1].signature

    async def call(self, tool: Tool, source: SourceT, args: Json, run: Json, call: ToolContext) -> Json:
        function, hints = self._function(tool, source)
        try:
            positional, keywords = hints.bind(args, call)
            bound = partial(function, *positional, **keywords)
            result = bound() if inspect.iscoroutinefunction(function) else await _in_thread(tool, bound)
            return _plain(await result if inspect.isawaitable(result) else result)
        except ToolError:
            raise
        except (Exception, SystemExit) as error:
            raise _as_tool_error(tool, error) from error
        except asyncio.CancelledError as error:
            task = asyncio.current_task()
            if task is None or task.cancelling():
                raise
            # Something that the function awaited was cancelled. The run was not.
            raise _as_tool_error(tool, error) from error

    def _function(self, tool: Tool, source: SourceT) -> tuple[Callable[..., object], Hints]:
        if tool not in self._functions:
            function = self.find(tool, source)
            self._functions[tool] = function, _hints_of(function)
        return self._functions[tool]


def describe_exception(error: BaseException) -> str:
    return with_detail(type(error).__name__, str(error))


def _as_tool_error(tool: Tool, error: BaseException) -> ToolError:
    if isinstance(error, ToolError):
        return error
    # Its text may hold a password, which Python would print although the program has set up no logging.
    if _log.hasHandlers() or not isinstance(logging.lastResort, logging.StreamHandler):
        _log.error("The tool `%s` raised %s.", tool.name, type(error).__name__, exc_info=error)
    return ToolCrashError(
        f"it raised {describe_exception(error)}", kind_of(error, "tool"), type(error).__name__
    )


def _hints_of(function: Callable[..., object]) -> Hints:
    """Cached: reading hints costs far more than most calls, and a batch has a toolbox for each row."""
    with suppress(KeyError, TypeError):
        return _hints[function]
    try:
        hints = Hints(function)
    except ToolError:
        raise
    except Exception as error:
        raise ToolError(f"its signature can't be read: it raised {describe_exception(error)}") from error
    with suppress(TypeError):  # Not every callable can be hashed, or weakly referenced.
        _hints[function] = hints
    return hints


def _plain(result: object) -> object:
    """Numbers, dates and enums as keys become text, as they do in `json.dumps`."""
    try:
        return to_json(result)
    except NotJsonError:
        with suppress(ValueError):
            return to_jsonable_python(result, by_alias=True, inf_nan_mode="constants")
        return result


async def _in_thread(tool: Tool, call: Callable[[], object]) -> object:
    """A daemon thread for each call: an executor would cap concurrency, and wait at exit for a hung call."""
    future: Future[object] = Future()

    def work() -> None:
        if not future.set_running_or_notify_cancel():
            return
        try:
            result = call()
            # A generator does its work as it is read, and need not end. Each item takes at least a byte.
            future.set_result(
                list(islice(result, MAX_RESULT_BYTES)) if isinstance(result, Iterator) else result
            )
        except BaseException as error:
            # Converted here, because an asyncio future can't carry StopIteration or SystemExit.
            failure = _as_tool_error(tool, error)
            if failure is not error:
                failure.__cause__ = error
            future.set_exception(failure)

    threading.Thread(
        target=contextvars.copy_context().run, args=[work], name="surestep-tool", daemon=True
    ).start()
    return await asyncio.wrap_future(future)
