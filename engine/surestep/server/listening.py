"""The app on a socket of its own, under uvicorn."""

import socket

import uvicorn
from fastapi import FastAPI

from surestep.errors import UsageError
from surestep.server.guard import TOKEN_VARIABLE, is_loopback, token_from

_LAST_RESPONSES_SECONDS = 3


def listen(host: str, port: int) -> socket.socket:
    """Refuses an address that others can reach, unless there is a token."""
    if not is_loopback(host) and token_from(None) is None:
        raise UsageError(
            f"{host or 'That'} is not a loopback address, so callers need a token. "
            f"Set {TOKEN_VARIABLE} to a long random text, such as what `openssl rand -hex 32` prints."
        )
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UsageError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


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

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # uvicorn tells the app only after the last response, and streams and waiting callers need to know.
        await self._jobs.stop()
        await super().shutdown(sockets)
