"""`mcp`: a tool of an MCP server. Tools that name the same server share one connection."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING

from surestep.adapters.tools.context import ToolContext
from surestep.adapters.tools.process import find_program, render_environment
from surestep.adapters.tools.results import UnusableResultError, parse_json, text_or_json, with_detail
from surestep.adapters.tools.runner import Runner, Signature
from surestep.adapters.tools.url import render_url
from surestep.adapters.tools.web import render_headers
from surestep.errors import MissingExtraError, ToolError
from surestep.spec.compiled import McpSource, Tool
from surestep.spelling import did_you_mean
from surestep.values import Json, dump_json

if TYPE_CHECKING:
    import mcp_types

    from surestep.adapters.tools.mcp_connection import Connection
    from surestep.adapters.tools.mcp_transports import Server


class McpRunner(Runner[McpSource]):
    def __init__(self, supplied: Mapping[str, Callable[..., object]], env: Mapping[str, str]) -> None:
        super().__init__(supplied, env)
        self._servers: dict[Tool, Server] = {}
        self._connections: dict[Server, list[Connection]] = {}

    def check(self, tool: Tool, source: McpSource) -> None:
        if find_spec("mcp") is None:
            raise MissingExtraError(f"The tool `{tool.name}`", "mcp")
        from surestep.adapters.tools.mcp_transports import HttpServer, StdioServer

        scope = self.scope()
        if source.url is not None:
            headers = tuple(render_headers(source.headers, scope))
            self._servers[tool] = HttpServer(render_url(source.url, scope), headers)
        else:
            command = tuple(template.render(scope) for template in source.command)
            environment = render_environment(source.env, scope)
            find_program(command[0], tool.folder, environment)
            self._servers[tool] = StdioServer(command, tool.folder, frozenset(environment.items()))

    async def describe(self, tool: Tool, source: McpSource) -> Signature:
        listed = await _listed(self._connection(tool), source.tool)
        output = listed.output_schema
        if output is not None and _is_wrapper(output):
            output = _unwrapped(output)
        return Signature(listed.description or None, listed.input_schema, output)

    async def call(self, tool: Tool, source: McpSource, args: Json, run: Json, call: ToolContext) -> Json:
        if not isinstance(args, dict):
            raise ToolError("the arguments of an MCP tool must be an object")
        from surestep.adapters.tools.mcp_connection import SessionExpiredError

        try:
            return await self._call(tool, source, args)
        except SessionExpiredError:
            return await self._call(tool, source, args)

    async def _call(self, tool: Tool, source: McpSource, args: Json) -> Json:
        connection = self._connection(tool)
        listed = await _listed(connection, source.tool)
        result = await connection.call(source.tool, args)
        texts = [text for block in result.content if (text := _text_of(block)) is not None]
        if result.is_error:
            raise _reported_error(texts, result.structured_content)
        if result.structured_content is not None:
            return _structured(result.structured_content, listed, tool)
        if result.content and not texts:
            raise UnusableResultError(
                f"the server gave only {result.content[0].type} content, and a result is text or JSON"
            )
        return text_or_json("\n".join(texts), tool.output) if texts else None

    async def aclose(self) -> None:
        await asyncio.gather(*(each.aclose() for made in self._connections.values() for each in made))

    def _connection(self, tool: Tool) -> "Connection":
        """The server's latest connection, or a new one if that was lost."""
        from surestep.adapters.tools.mcp_connection import Connection

        server = self._servers[tool]
        made = self._connections.setdefault(server, [])
        if not made or made[-1].is_lost:
            made.append(Connection(server))
        return made[-1]


async def _listed(connection: "Connection", name: str) -> "mcp_types.Tool":
    listing = await connection.listing()
    if name not in listing:
        raise ToolError(f"the MCP server has no tool `{name}`.{did_you_mean(name, listing)}")
    return listing[name]


def _text_of(block: "mcp_types.ContentBlock") -> str | None:
    if block.type == "text":
        return block.text
    if block.type == "resource_link":
        return str(block.uri)
    return getattr(block.resource, "text", None) if block.type == "resource" else None


def _reported_error(texts: list[str], structured: Json) -> ToolError:
    """The cause may be in the text, in the structured content, or in both."""
    message = with_detail("the server reported an error", "\n".join(texts))
    with suppress(ValueError):
        if parse_json("\n".join(texts)) == structured:
            return ToolError(message)
    return ToolError(message if structured is None else with_detail(message, dump_json(structured)))


def _is_wrapper(schema: dict[str, Json]) -> bool:
    """Python servers wrap a bare value as {"result": …}. An object of their own has its class's title."""
    return (
        list(schema.get("properties", {})) == schema.get("required") == ["result"]
        and schema.get("title", "Output").endswith("Output")
        and "$schema" not in schema
    )


def _unwrapped(wrapper: dict[str, Json]) -> Json:
    inner = wrapper["properties"]["result"]
    return inner | {"$defs": wrapper["$defs"]} if "$defs" in wrapper and isinstance(inner, dict) else inner


def _structured(content: Json, listed: "mcp_types.Tool", tool: Tool) -> Json:
    if not (_is_wrapper(listed.output_schema or {}) and isinstance(content, dict) and "result" in content):
        return content
    declares_wrapper = (
        tool.output and tool.output.is_valid(content) and not tool.output.is_valid(content["result"])
    )
    return content if declares_wrapper else content["result"]
