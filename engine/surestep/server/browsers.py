"""What keeps the pages of other origins out, whoever is let in."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from surestep.server.bodies import is_json
from surestep.server.refusals import Refusal

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class BrowserRules:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        app = self._app
        if scope.get("method") == "POST" and _is_unasked(Headers(scope=scope)):
            message = "A page of another origin must send `Content-Type: application/json`."
            app = Refusal(403, message).response()
        await app(scope, receive, send_with_headers)


def _is_unasked(headers: Headers) -> bool:
    """A browser sends such a request with no preflight, and a proxy may add a person's rights to it."""
    if is_json(headers):
        return False
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    return has_other_origin(headers)


def has_other_origin(headers: Headers) -> bool:
    origin = headers.get("origin")
    return origin is not None and origin.lower().partition("://")[2] != headers.get("host", "").lower()
