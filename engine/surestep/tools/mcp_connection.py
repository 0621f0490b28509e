"""One connection to an MCP server, usable from any task."""

import asyncio
import logging
from copy import copy

import mcp_types
from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from surestep.errors import ToolError
from surestep.tools.function import describe_exception
from surestep.tools.mcp_transports import Server, failure_behind
from surestep.tools.results import UnusableResultError, with_detail
from surestep.values import Json

CLOSE_TIMEOUT = 3.0
MAX_LISTING_PAGES = 100
_UNREADABLE = ("Failed to parse", "Unexpected content type", "SSE stream failed", "server answered a request")
"""The SDK reports an answer that it can't read as if the server had refused the request."""

# What goes wrong is reported as a ToolError. Without a handler, Python would print the SDK's tracebacks too.
logging.getLogger("mcp").addHandler(logging.NullHandler())


class Connection:
    """The SDK's client must be entered and left by one task, so a task of its own holds it open."""

    def __init__(self, server: Server) -> None:
        self._client: Client | None = None
        self._listing: dict[str, mcp_types.Tool] = {}
        self._failure: ToolError | None = None
        self._settled = asyncio.Event()
        self._closing = asyncio.Event()
        self._holder = asyncio.create_task(self._hold(server))

    @property
    def is_lost(self) -> bool:
        return self._failure is not None or self._closing.is_set()

    async def listing(self) -> dict[str, mcp_types.Tool]:
        await self._ready()
        return self._listing

    async def call(self, name: str, args: Json) -> mcp_types.CallToolResult:
        client = await self._ready()
        try:
            return await client.call_tool(name, args)
        except Exception as error:
            failure = self._failure or _as_tool_error(error)
            if isinstance(error, SessionNotFoundError):
                self._closing.set()
            raise copy(failure) from None  # Raising changes an exception, and callers share this one.

    async def aclose(self) -> None:
        self._closing.set()
        try:
            if self._client is not None:
                await asyncio.wait([self._holder], timeout=CLOSE_TIMEOUT)
        finally:
            self._holder.cancel()
        await asyncio.wait([self._holder])

    async def _ready(self) -> Client:
        await self._settled.wait()
        if self._failure is not None or self._client is None:
            raise copy(self._failure or ToolError("the connection to the MCP server is closed", "outage"))
        return self._client

    async def _hold(self, server: Server) -> None:
        try:
            # The gate judges results, by the one set of rules that every source has.
            async with Client(
                server.transport(self._lose), validate_tool_results=False, cache=None
            ) as client:
                self._listing = await _list_tools(client)
                self._client = client
                self._settled.set()
                await self._closing.wait()
        except Exception as error:
            self._lose(_as_tool_error(error))
        finally:
            self._settled.set()

    def _lose(self, failure: ToolError) -> None:
        self._failure = self._failure or failure
        self._closing.set()


async def _list_tools(client: Client) -> dict[str, mcp_types.Tool]:
    tools: dict[str, mcp_types.Tool] = {}
    cursor = None
    for _ in range(MAX_LISTING_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools |= {tool.name: tool for tool in page.tools}
        if not (cursor := page.next_cursor):
            return tools
    raise ToolError(f"the MCP server's list of tools has more than {MAX_LISTING_PAGES} pages")


def _as_tool_error(error: BaseException) -> ToolError:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ToolError):
        return error
    if failure := failure_behind(error):
        return failure
    if isinstance(error, SessionNotFoundError | ConnectionClosedError):
        return ToolError("the MCP server closed the connection", "outage")
    if isinstance(error, MCPError) and not error.message.startswith(_UNREADABLE):
        return ToolError(with_detail("the MCP server refused the request", error.message))
    return UnusableResultError(f"the MCP server's answer could not be used: {describe_exception(error)}")
