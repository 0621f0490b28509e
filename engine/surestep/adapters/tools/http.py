"""`http`: one request, and its answer as JSON or text.

It uses httpx's transport, not its client, which would keep cookies between calls, pass custom headers on
to another host, and log each URL with its secrets.
"""

import base64
import ssl
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import aclosing, contextmanager, suppress
from functools import cache

import httpx
from socksio import SOCKSError

from surestep.adapters.addresses import MAX_REDIRECTS, keeps_credentials
from surestep.adapters.proxies import proxy_for
from surestep.adapters.tools.context import ToolContext
from surestep.adapters.tools.results import (
    MAX_RESULT_BYTES,
    UnusableResultError,
    decode,
    parse_json,
    text_or_json,
    too_big,
)
from surestep.adapters.tools.runner import Runner
from surestep.adapters.tools.url import check_url, render_url, with_query
from surestep.adapters.tools.web import network_error, render_headers, status_error
from surestep.errors import ToolError
from surestep.spec.compiled import HttpSource, Tool
from surestep.spec.query import BODY_METHODS, has_implied_query, query_arguments
from surestep.spec.urls import host_header_with_data
from surestep.values import Json, dump_json

_SAFE_METHODS = ("GET", "HEAD", "OPTIONS", "PROPFIND", "QUERY", "REPORT", "SEARCH")
_OWN_HEADERS = {"Accept": "application/json, */*;q=0.8", "Accept-Encoding": "gzip", "User-Agent": "surestep"}


class HttpRunner(Runner[HttpSource]):
    def __init__(self, supplied: Mapping[str, Callable[..., object]], env: Mapping[str, str]) -> None:
        super().__init__(supplied, env)
        self._transports: dict[tuple[str, bytes], httpx.AsyncHTTPTransport] = {}

    def check(self, tool: Tool, source: HttpSource) -> None:
        check_url(source.url)
        if refused := host_header_with_data(source.headers):
            raise ToolError(refused[1])

    async def call(self, tool: Tool, source: HttpSource, args: Json, run: Json, call: ToolContext) -> Json:
        with _explained():
            request = _request(tool, source, self.scope(args, run, call))
        try:
            for _ in range(MAX_REDIRECTS + 1):
                with _explained():
                    response = await self._transport(request.url).handle_async_request(request)
                    async with aclosing(response):
                        if not response.has_redirect_location or response.status_code in tool.ok:
                            body = await _result(response, tool)
                            return _with_status(response, body) if tool.ok else body
                        request = _redirected(request, response, tool)
            raise ToolError(f"the server redirected more than {MAX_REDIRECTS} times")
        except ToolError as error:
            if request.method == source.method or tool.idempotent:
                raise
            # A redirect to a GET says that the request itself was carried out.
            raise UnusableResultError(f"its result could not be fetched: {error}") from None

    async def aclose(self) -> None:
        for transport in self._transports.values():
            await transport.aclose()

    def _transport(self, url: httpx.URL) -> httpx.AsyncHTTPTransport:
        server = url.scheme, url.netloc
        if server not in self._transports:
            if (url.port or 0) > 65535:
                raise httpx.InvalidURL("no such port")
            self._transports[server] = httpx.AsyncHTTPTransport(
                verify=_ssl_context(),
                proxy=proxy_for(str(url)),
                limits=httpx.Limits(max_connections=None, max_keepalive_connections=20),
            )
        return self._transports[server]


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, ValueError):
        raise ToolError("the URL is not valid, or is too long") from None
    except (httpx.TransportError, SOCKSError, OSError) as error:
        raise network_error(error) from None


@cache
def _ssl_context() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _request(tool: Tool, source: HttpSource, scope: dict[str, Json]) -> httpx.Request:
    url = render_url(source.url, scope)
    headers = httpx.Headers(_OWN_HEADERS)
    headers.update(render_headers(source.headers, scope))
    if source.query is not None:
        url = with_query(url, source.query.evaluate(scope))
    elif has_implied_query(source):
        url = with_query(url, query_arguments(scope["args"], tool.input, source))
    content = None
    if source.body is not None or (source.query is None and source.method in BODY_METHODS):
        content = dump_json(scope["args"] if source.body is None else source.body.evaluate(scope)).encode()
        headers.setdefault("Content-Type", "application/json")
    address = httpx.URL(url)
    if address.userinfo:
        login = base64.b64encode(f"{address.username}:{address.password}".encode()).decode()
        headers.setdefault("Authorization", f"Basic {login}")
    return httpx.Request(source.method, address, headers=headers, content=content)


def _redirected(request: httpx.Request, response: httpx.Response, tool: Tool) -> httpx.Request:
    status, has_effect = response.status_code, request.method not in _SAFE_METHODS
    if has_effect and status in (301, 302):
        raise _moved_error(request.method, status, tool)
    old, new = request.url, request.url.join(response.headers["Location"])
    same_server = keeps_credentials(*(str(url.copy_with(userinfo=b"")) for url in (old, new)))
    headers = request.headers.copy() if same_server else httpx.Headers(_OWN_HEADERS)
    if status == 303:
        for name in ("Content-Type", "Content-Length"):
            headers.pop(name, None)
        return httpx.Request("GET", new, headers=headers)
    if not same_server and (request.content or has_effect):
        raise ToolError("the server redirected the request to another server, where it was not sent")
    return httpx.Request(request.method, new, headers=headers, content=request.content or None)


def _moved_error(method: str, status: int, tool: Tool) -> ToolError:
    """A GET in its place would pass for success, and sending it again could repeat its effect."""
    message = (
        f"{status_error(status, None)}, a redirect that a {method} does not follow. "
        "Check `url`: its scheme, its host and any final /"
    )
    if status == 301:
        return ToolError(message)
    # Some servers answer 302 once they have done the work, so no resume may repeat it without asking.
    return ToolError(
        f"{message}. The request may have had its effect", "tool" if tool.idempotent else "outage"
    )


def _with_status(response: httpx.Response, body: Json) -> Json:
    """A cookie is a credential, and is of no use without a jar."""
    headers = {name: value for name, value in response.headers.items() if name != "set-cookie"}
    return {"status": response.status_code, "headers": headers, "body": body}


async def _result(response: httpx.Response, tool: Tool) -> Json:
    media_type = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    if not response.is_success and response.status_code not in tool.ok:
        try:
            # An error page is markup, and tends to quote the URL.
            detail = "" if media_type == "text/html" else (await _read(response)).decode(errors="replace")
        except (ToolError, httpx.TransportError):
            detail = ""
        raise status_error(response.status_code, response.headers.get("Retry-After"), detail)
    body, is_json = await _read(response), media_type.endswith(("/json", "+json"))
    text = (_decode_json if is_json else decode)(body, response.charset_encoding)
    if not text:
        return "" if tool.content is not None and not tool.content.is_valid(None) else None
    if not is_json:
        return text_or_json(text, tool.content)
    try:
        return parse_json(text)
    except ValueError as error:
        raise UnusableResultError(f"the answer is labelled as JSON, and is not: {error}") from None


def _decode_json(body: bytes, charset: str | None) -> str:
    """JSON is UTF-8 whatever its label says (RFC 8259). The label counts only for bytes that can't be."""
    with suppress(UnusableResultError):
        # No JSON in UTF-8 has a NUL byte, and all JSON in UTF-16 does.
        if b"\0" not in body:
            return decode(body)
    return decode(body, charset)


async def _read(response: httpx.Response) -> bytes:
    """Unpacks no further than the limit, where httpx would unpack each chunk whole."""
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += chunk
        if len(body) > MAX_RESULT_BYTES:
            raise too_big()
    encoding = response.headers.get("Content-Encoding", "identity").lower()
    if not body or encoding == "identity":
        return bytes(body)
    unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)
    try:
        unpacked = unpacker.decompress(body, MAX_RESULT_BYTES + 1)
    except zlib.error:
        raise UnusableResultError("the answer is compressed, and not as gzip or deflate") from None
    if len(unpacked) > MAX_RESULT_BYTES:
        raise too_big()
    if not unpacker.eof or unpacker.unused_data:
        raise UnusableResultError("the compressed answer is cut off or damaged")
    return unpacked
