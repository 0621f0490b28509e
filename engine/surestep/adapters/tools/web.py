"""What `http` tools and MCP servers over HTTP have in common: headers, and what a status means."""

import re
from collections.abc import Mapping
from http.client import responses

from surestep.adapters.retry_after import seconds_to_wait
from surestep.adapters.tools.results import with_detail
from surestep.errors import ErrorKind, ToolError
from surestep.expr import Template
from surestep.values import Json

_KINDS: Mapping[int, ErrorKind] = {
    401: "auth",
    403: "auth",
    408: "timeout",
    429: "rate_limit",
    504: "timeout",
}


def render_headers(headers: Mapping[str, Template], scope: dict[str, Json]) -> list[tuple[bytes, bytes]]:
    rendered = []
    for name, template in headers.items():
        value = template.render(scope).strip()
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
            raise ToolError(f"{name!r} is not a valid name for a header")
        if re.search(r"[\x00-\x08\x0a-\x1f\x7f]", value):
            raise ToolError(f"the header `{name}` can't hold a line break or another control character")
        rendered.append((name.encode(), value.encode()))
    return rendered


def status_error(status: int, retry_after: str | None, detail: str = "") -> ToolError:
    message = f"the server answered {status} {responses.get(status, '')}".rstrip()
    kind = _KINDS.get(status, "outage" if status >= 500 else "tool")
    return ToolError(with_detail(message, detail), kind, seconds_to_wait(retry_after or ""))


def network_error(error: BaseException) -> ToolError:
    """Names only the root cause, as the libraries' own messages can quote the URL or a header."""
    reason = type(error).__name__
    seen: BaseException | None = error
    while seen is not None:
        if isinstance(seen, OSError):
            reason = getattr(seen, "reason", None) or type(seen).__name__
        seen = seen.__cause__ or seen.__context__
    if reason == "gaierror":
        reason = "the host name is unknown"
    return ToolError(f"the connection to the server failed ({reason})", "outage")
