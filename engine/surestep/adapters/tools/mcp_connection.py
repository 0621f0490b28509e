"""One connection to an MCP server, usable from any task."""

import asyncio
from copy import copy

import mcp_types
from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from surestep.adapters.tools.function import describe_exception
from surestep.adapters.tools.mcp_transports import Server, failure_behind
from surestep.adapters.tools.results import UnusableResultError, with_detail
from surestep.errors import ToolError
from surestep.values import Json

CLOSE_TIMEOUT = 3.0
MAX_LISTING_PAGES = 100
_UNREADABLE = ("Failed to parse", "Unexpected content type", "SSE stream failed", "server answered a request")
"""The SDK reports an answer that it can't read as if the server had refused the request."""


class SessionExpiredError(ToolError):
    """The server has forgotten the session, and so turned the request away without acting on it."""


class Connection:
    """The SDK's client must be entered and left by one task, so a task of its own holds it open."""

    def __init__(self, server: Server) -> None:
        self._client: Client | None = None
        self._listing: dict[str, mcp_types.Tool] = {}
        self._failure: ToolError | None = None
        self._expired = False
        self._settled = asyncio.Event()
        self._closing = asyncio.Event()
        self._holder = asyncio.create_task(self._hold(server))

    @property
    def is_lost(self) -> bool:
        return self._failure is not None or self._expired or self._closing.is_set()

    async def listing(self) -> dict[str, mcp_types.Tool]:
        await self._ready()
        return self._listing

    async def call(self, name: str, args: Json) -> mcp_types.CallToolResult:
        client = await self._ready()
        try:
            return await client.call_tool(name, args)
        except Exception as error:
            failure = self._failure or _as_tool_error(error)
            # It stays open for the other calls in flight: each has to learn whether the server acted on it.
            self._expired |= isinstance(failure, SessionExpiredError)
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
    cursor, followed_empty = None, False
    for _ in range(MAX_LISTING_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools |= {tool.name: tool for tool in page.tools}
        # An empty cursor is a cursor too. A server that means "no more" by it comes round to it again.
        if page.next_cursor is None or (page.next_cursor == "" and followed_empty):
            return tools
        cursor = page.next_cursor
        followed_empty |= cursor == ""
    raise ToolError(f"the MCP server's list of tools has more than {MAX_LISTING_PAGES} pages")


def _as_tool_error(error: BaseException) -> ToolError:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ToolError):
        return error
    if failure := failure_behind(error):
        return failure
    if isinstance(error, SessionNotFoundError):
        return SessionExpiredError("the MCP server has ended the session", "outage")
    if isinstance(error, ConnectionClosedError):
        return ToolError("the MCP server closed the connection", "outage")
    if isinstance(error, MCPError) and not error.message.startswith(_UNREADABLE):
        return ToolError(with_detail("the MCP server refused the request", error.message))
    return UnusableResultError(f"the MCP server's answer could not be used: {describe_exception(error)}")
