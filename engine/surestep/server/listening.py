"""The app on a socket of its own, under uvicorn."""

import asyncio
import logging
import socket
from collections.abc import Callable
from functools import partial

import uvicorn
from fastapi import FastAPI

from surestep.adapters.descriptors import free_descriptors
from surestep.errors import UsageError
from surestep.server.guard import TOKEN_VARIABLE, is_loopback, token_from

_LAST_RESPONSES_SECONDS = 3
_FULL_SECONDS = 0.02


def listen(host: str, port: int, or_any: bool = False) -> socket.socket:
    """Refuses an address that others can reach, unless there is a token.

    With `or_any`, a port that is taken gives way to a free one.
    """
    if not is_loopback(host) and token_from(None) is None:
        raise UsageError(
            f"{host or 'That'} is not a loopback address, so callers need a token. "
            f"Set {TOKEN_VARIABLE} to a long random text, such as what `openssl rand -hex 32` prints."
        )
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if or_any:
            return listen(host, 0)
        raise UsageError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """An open console asks again every second or so."""
    match record.args:
        case (_, "GET", str(path), _, int(status)):
            return status >= 400 or not path.startswith("/console/")
    return True


class Server(uvicorn.Server):
    def __init__(self, app: FastAPI, log_level: str = "info") -> None:
        super().__init__(
            uvicorn.Config(
                app,
                log_config=None,
                log_level=log_level,
                ws="none",
                timeout_graceful_shutdown=_LAST_RESPONSES_SECONDS,
            )
        )
        self._jobs = app.state.jobs
        logging.getLogger("uvicorn.access").addFilter(_is_worth_logging)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        # uvicorn would accept connections until no run could open a file.
        await super().startup([])
        self._accepting = [asyncio.create_task(self._accept(listener)) for listener in sockets or ()]

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # uvicorn tells the app only after the last response, and streams and waiting callers need to know.
        await self._jobs.stop()
        for accepting in self._accepting:
            accepting.cancel()
        await asyncio.gather(*self._accepting, return_exceptions=True)
        await super().shutdown(sockets)

    async def _accept(self, listener: socket.socket) -> None:
        """Callers that there is no room for wait in the system's own queue."""
        loop, most = asyncio.get_running_loop(), max(free_descriptors() // 2, 1)
        listener.setblocking(False)
        listener.listen(self.config.backlog)
        protocol: Callable[..., asyncio.Protocol] = self.config.http_protocol_class
        serve = partial(
            protocol, config=self.config, server_state=self.server_state, app_state=self.lifespan.state
        )
        while True:
            while len(self.server_state.connections) >= most:
                await asyncio.sleep(_FULL_SECONDS)
            try:
                connection, _ = await loop.sock_accept(listener)
                await loop.connect_accepted_socket(serve, connection)
            except OSError:
                # The caller has left already, or something else has taken the last file.
                await asyncio.sleep(_FULL_SECONDS)
