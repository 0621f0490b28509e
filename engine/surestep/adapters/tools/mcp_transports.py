"""The two ways to reach an MCP server. Both refuse an oversized message while they read it."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias, cast

import anyio
import httpx2
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp_types import jsonrpc_message_adapter
from socksio import SOCKSError

from surestep.adapters.proxies import proxy_for
from surestep.adapters.tools.mcp_logs import log_without_secrets
from surestep.adapters.tools.process import LINGER, started
from surestep.adapters.tools.results import MAX_RESULT_BYTES, too_big
from surestep.adapters.tools.web import network_error, status_error
from surestep.errors import ToolError

MAX_MESSAGE_BYTES = 8 * MAX_RESULT_BYTES
"""A message holds its result twice, as structured content and as text, and escapes it."""

OnLoss: TypeAlias = Callable[[ToolError], None]


@dataclass(frozen=True)
class StdioServer:
    command: tuple[str, ...]
    folder: Path
    environment: frozenset[tuple[str, str]] = field(repr=False)

    @asynccontextmanager
    async def transport(self, on_loss: OnLoss) -> AsyncIterator[Any]:
        """Not the SDK's, which reads without a limit, and spares the children of a server that exits."""
        to_client, incoming = anyio.create_memory_object_stream[SessionMessage | Exception](float("inf"))
        outgoing, to_server = anyio.create_memory_object_stream[SessionMessage](float("inf"))
        unfinished = bytearray()

        def receive(data: bytes) -> None:
            *ends, rest = data.split(b"\n")
            for end in ends:
                # Many servers print a banner or a log line where only messages belong.
                with suppress(ValueError, anyio.BrokenResourceError, anyio.ClosedResourceError):
                    message = jsonrpc_message_adapter.validate_json(unfinished + end, by_name=False)
                    to_client.send_nowait(SessionMessage(message))
                unfinished.clear()
            unfinished.extend(rest)
            if len(unfinished) > MAX_MESSAGE_BYTES:
                raise too_big()

        async def send() -> None:
            async for item in to_server:
                if not child.stdin.is_closing():
                    child.stdin.write(
                        item.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n"
                    )

        async def watch() -> None:
            try:
                on_loss(ToolError(f"the MCP server {child.report(await child.wait())}", "outage"))
            except ToolError as error:
                on_loss(error)
            to_client.close()

        with to_client, incoming, outgoing, to_server:
            async with started(self.command, self.folder, dict(self.environment), receive) as child:
                sending, watching = asyncio.create_task(send()), asyncio.create_task(watch())
                try:
                    yield incoming, outgoing
                    child.stdin.close()
                    await asyncio.wait([watching], timeout=2 * LINGER)
                finally:
                    sending.cancel()
                    watching.cancel()


@dataclass(frozen=True, repr=False)
class HttpServer:
    url: str
    headers: tuple[tuple[bytes, bytes], ...]

    @asynccontextmanager
    async def transport(self, on_loss: OnLoss) -> AsyncIterator[Any]:
        """A failed request fails only its own call, so the connection as a whole is never lost."""
        headers = httpx2.Headers(self.headers)
        headers["Accept-Encoding"] = "identity"
        log_without_secrets(self.url)
        limits = httpx2.Limits(max_connections=None)
        async with (
            httpx2.AsyncClient(
                headers=headers,
                timeout=None,
                transport=httpx2.AsyncHTTPTransport(proxy=proxy_for(self.url), limits=limits),
                event_hooks={"response": [_inspect]},
            ) as client,
            streamable_http_client(
                self.url,
                http_client=client,
                max_sse_event_size=2 * MAX_MESSAGE_BYTES,
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams


Server: TypeAlias = StdioServer | HttpServer


def failure_behind(error: BaseException) -> ToolError | None:
    """What went wrong in HTTP, if that is what made the SDK raise."""
    for candidate in (error, error.__cause__):
        if isinstance(candidate, _RefusedError):
            return candidate.failure
        if isinstance(candidate, httpx2.RequestError | SOCKSError):
            return network_error(candidate)
        if isinstance(candidate, httpx2.InvalidURL):
            return ToolError("the URL is not valid")
    return None


class _RefusedError(httpx2.RequestError):
    """The one kind of exception that the SDK hands to the call that met it."""

    def __init__(self, failure: ToolError) -> None:
        super().__init__(str(failure))
        self.failure = failure


async def _inspect(response: httpx2.Response) -> None:
    """The SDK reports every status alike, but a retry depends on which it was."""
    request, status = response.request, response.status_code
    response.encoding = "utf-8"  # As an event stream always is, whatever its label says.
    if request.method != "POST":
        return
    # An older server may answer the probe with any status. The SDK then tries the older handshake.
    is_probe = request.headers.get("Mcp-Method") == "server/discover"
    if not is_probe and (status in (401, 403, 408, 429) or status >= 500):
        raise _RefusedError(status_error(status, response.headers.get("Retry-After")))
    response.stream = _Bounded(cast(httpx2.AsyncByteStream, response.stream))


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > MAX_MESSAGE_BYTES:
                raise _RefusedError(too_big())
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
