"""Who may call: whoever has the token or has signed in with it or, without one, programs on this machine."""

import os
import re
from collections.abc import Callable
from ipaddress import IPv4Address, IPv6Address, ip_address

from starlette.datastructures import Headers
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from surestep.errors import UsageError
from surestep.server.browsers import has_other_origin
from surestep.server.refusals import Refusal
from surestep.server.sessions import Credentials

TOKEN_VARIABLE = "SURESTEP_TOKEN"

_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([^:]+))(?::\d+)?")


def token_from(given: str | None) -> str | None:
    token = (os.environ.get(TOKEN_VARIABLE, "") if given is None else given).strip()
    if not re.fullmatch(r"[!-~]*", token):
        raise UsageError("The token must be printable ASCII without spaces, so that it fits in a header.")
    return token or None


def is_loopback(host: str) -> bool:
    """No name but `localhost` counts: what another one resolves to can change."""
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


class Guard:
    def __init__(
        self, app: ASGIApp, credentials: Credentials | None, is_public: Callable[[str], bool]
    ) -> None:
        """`is_public` takes a path. It tells the routes that need no token, as they hold nothing private."""
        self._app = app
        self._credentials = credentials
        self._is_public = is_public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._check(HTTPConnection(scope)) if scope["type"] == "http" else None
        await (refusal.response() if refusal else self._app)(scope, receive, send)

    def _check(self, request: HTTPConnection) -> Refusal | None:
        path = route_path(request.scope)
        if self._credentials is None:
            return None if path == "/health" else _check_local(request.headers, request.scope)
        if path == "/health" or self._is_public(path) or self._credentials.admits(request):
            return None
        message = "Send the server's token, in the header `Authorization: Bearer TOKEN`."
        return Refusal(401, message, headers={"WWW-Authenticate": "Bearer"})


def route_path(scope: Scope) -> str:
    """The path without the prefix that the app is mounted under."""
    path: str = scope["path"]
    rest = path.removeprefix(scope.get("root_path", ""))
    return rest if rest[:1] in ("", "/") else path


def _check_local(headers: Headers, scope: Scope) -> Refusal | None:
    parts = _AUTHORITY.fullmatch(headers.get("host", "").lower())
    named = (parts[1] or parts[2]) if parts else None
    reached = (scope.get("server") or ("",))[0]
    if _address(reached):
        # A page whose name was rebound to 127.0.0.1 still sends that name.
        local = named is not None and is_loopback(reached) and is_loopback(named)
    else:
        # No network is involved: this is a test client, or a Unix socket.
        local = named is not None and (named == reached or is_loopback(named))
    if not local:
        return Refusal(
            403, f"Without a token this server answers only at a loopback address. Set {TOKEN_VARIABLE}."
        )
    if has_other_origin(headers):
        return Refusal(403, "Without a token this server does not answer pages of another origin.")
    return None


def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(host)
    except ValueError:
        return None
    return (address.ipv4_mapped if isinstance(address, IPv6Address) else None) or address
