"""A child process that can be ended with everything that it started."""

import asyncio
import os
import re
import shutil
import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import cast

from surestep.adapters.environment import basics_of
from surestep.adapters.processes import OWN_GROUP, kill_tree
from surestep.adapters.tools.results import MAX_DETAIL, WORD, with_detail
from surestep.errors import ToolError
from surestep.expr import Template
from surestep.values import Json

_STDERR_KEPT = 100_000
LINGER = 1.0
"""Seconds that a program's output may stay open after it has exited, held by something that it started."""


def render_environment(variables: Mapping[str, Template], scope: dict[str, Json]) -> dict[str, str]:
    return basics_of(scope["env"]) | {name: template.render(scope) for name, template in variables.items()}


def find_program(name: str, folder: Path, environment: Mapping[str, str]) -> str:
    if os.path.dirname(name):
        if found := shutil.which(str(folder.absolute() / name)):
            return found
        fault = "is not executable: try chmod +x" if (folder / name).is_file() else "does not exist"
        raise ToolError(f"the program `{name}` {fault}")
    if found := shutil.which(name, path=environment.get("PATH")):
        return os.path.abspath(found)
    hint = ""
    if " " in name:
        hint = ". No shell splits it: give each argument as an item of the list"
    elif (folder / name).is_file():
        hint = f". For the file beside the workflow, write ./{name}"
    raise ToolError(f"there is no program `{name}` on the PATH{hint}")


class Child(asyncio.SubprocessProtocol):
    def __init__(self, on_output: Callable[[bytes], None]) -> None:
        self._on_output = on_output
        self.stderr = b""
        self._refusal: ToolError | None = None
        self._exited = asyncio.Event()
        self._drained = asyncio.Event()
        self._open_pipes = {1, 2}
        self._transport: asyncio.SubprocessTransport | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)
        self.stdin = cast(asyncio.WriteTransport, self._transport.get_pipe_transport(0))

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self.stderr = (self.stderr + data)[-_STDERR_KEPT:]
        elif self._refusal is None:
            try:
                self._on_output(data)
            except ToolError as error:
                self._refusal = error
                self._kill()

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self._open_pipes.discard(fd)
        if not self._open_pipes:
            self._drained.set()

    def process_exited(self) -> None:
        self._exited.set()

    async def wait(self) -> int:
        """The exit status, once the output is read. Raises what `on_output` raised."""
        await self._exited.wait()
        if not await _is_set_within(self._drained, LINGER):
            self._kill()
            await _is_set_within(self._drained, LINGER)
        if self._refusal is not None:
            raise self._refusal
        assert self._transport is not None
        return cast(int, self._transport.get_returncode())

    def report(self, status: int, stdout: bytes | bytearray = b"") -> str:
        """How it ended, with the end of its standard error and of the standard output that was kept."""
        ending = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        output, errors = _tail(stdout), _tail(self.stderr)
        if output and errors:
            return f"{ending}.\nStandard output: {output}\nStandard error: {errors}"
        return with_detail(ending, output or errors)

    async def end(self, *, whole_tree: bool) -> None:
        if self._transport is None:
            return
        try:
            if whole_tree:
                self._kill()
            await _is_set_within(self._exited, LINGER)
        finally:
            if self.stdin.get_write_buffer_size():
                self.stdin.abort()
            self._transport.close()

    def _kill(self) -> None:
        assert self._transport is not None
        # Windows has no group that outlives the program, and soon gives its id to another.
        if sys.platform != "win32" or not self._exited.is_set():
            kill_tree(self._transport.get_pid())


@asynccontextmanager
async def started(
    command: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    on_output: Callable[[bytes], None],
    *,
    spare_on_success: bool = False,
) -> AsyncIterator[Child]:
    """Runs a program, with no shell. Leaving the block ends it, and all that it started.

    It gets `environment` on top of the basics, and nothing else of the engine's own.
    """
    environment = basics_of(os.environ) | dict(environment)
    if any("\0" in text for text in (*command, *environment.values())):
        raise ToolError("an argument or an environment variable can't hold a NUL character")
    program = find_program(command[0], folder, environment)
    if sys.platform == "win32" and program.lower().endswith((".bat", ".cmd")):
        _refuse_cmd_syntax(command)
    child = Child(on_output)
    starting = asyncio.create_task(
        asyncio.get_running_loop().subprocess_exec(
            lambda: child, program, *command[1:], cwd=folder, env=environment, **OWN_GROUP
        )
    )
    succeeded = False
    try:
        try:
            # Cancelled half way, asyncio would end the child alone.
            await asyncio.shield(starting)
        except asyncio.CancelledError:
            await asyncio.gather(starting, return_exceptions=True)
            raise
        except FileNotFoundError:
            raise ToolError(
                f"`{command[0]}` could not start: its #! line names a missing program, or ends in CRLF"
            ) from None
        except (OSError, ValueError) as error:
            raise ToolError(f"`{command[0]}` could not start: {getattr(error, 'strerror', error)}") from None
        yield child
        succeeded = True
    finally:
        await child.end(whole_tree=not (succeeded and spare_on_success))


def _refuse_cmd_syntax(command: Sequence[str]) -> None:
    """A batch file runs in cmd.exe, which reads its arguments as code however they are quoted."""
    for index, argument in enumerate(command[1:], 1):
        if found := re.search(r'["%!^&|<>()\r\n]', argument):
            raise ToolError(
                f"`{command[0]}` is a batch file, so cmd.exe would read the {found[0]!r} in argument {index} "
                "as code. Name the program that the batch file starts, or pass the text in `stdin`"
            )


def _tail(data: bytes | bytearray) -> str:
    text = data[-MAX_DETAIL:].decode(errors="replace")
    return ("…" + text[1:].lstrip(WORD) if len(data) >= MAX_DETAIL else text).strip()


async def _is_set_within(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
