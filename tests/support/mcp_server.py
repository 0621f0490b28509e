"""A real MCP server. It speaks stdio, or with `--http`, prints its URL and speaks streamable HTTP."""

import asyncio
import os
import socket
import subprocess
import sys

import uvicorn
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel

server = MCPServer("notes", log_level="CRITICAL")
waiting = []


class Note(BaseModel):
    title: str
    stars: int


class Verdict(BaseModel):
    result: str


@server.tool()
def add(a: int, b: int) -> int:
    """Adds two numbers."""
    return a + b


@server.tool()
def search(query: str) -> list[Note]:
    return [Note(title=query, stars=3)]


@server.tool()
def judge() -> Verdict:
    return Verdict(result="fine")


@server.tool(structured_output=False)
def say(text: str, times: int = 1):
    return text * times


@server.tool()
def picture():
    return Image(data=b"not much of one", format="png")


@server.tool()
def refuse(reason: str) -> str:
    raise ToolError(reason)


@server.tool()
def variable(name: str) -> str:
    return os.environ.get(name, "unset")


@server.tool()
def header(name: str, context: Context) -> str:
    return context.request_context.request.headers[name]


@server.tool()
def pid() -> int:
    return os.getpid()


@server.tool()
def spawn() -> int:
    return subprocess.Popen(["sleep", "60"], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL).pid


@server.tool()
async def meet(number: int, party: int) -> int:
    """Answers only once `party` calls are in flight together."""
    waiting.append(number)
    while len(waiting) < party:
        await asyncio.sleep(0.01)
    return number


@server.tool()
async def hang() -> str:
    await asyncio.sleep(60)
    return "late"


@server.tool()
def die() -> str:
    print("out of ink", file=sys.stderr, flush=True)
    os._exit(3)


if __name__ == "__main__":
    if "--http" in sys.argv:
        listener = socket.create_server(("127.0.0.1", 0))
        print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
        uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="critical")).run([listener])
    else:
        print("A banner that is no message", flush=True)
        server.run()
