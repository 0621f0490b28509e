"""One HTTP request for one call."""

import asyncio
import json
import sys
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from typing import Protocol

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from surestep.adapters.addresses import MAX_REDIRECTS, keeps_credentials
from surestep.adapters.models.remote import failures
from surestep.adapters.models.remote.credentials import account_headers
from surestep.adapters.models.remote.direct.chat_completions import ChatCompletions
from surestep.adapters.models.remote.direct.connections import session_for
from surestep.adapters.models.remote.direct.events import Events
from surestep.adapters.models.remote.direct.ollama import OllamaChat
from surestep.adapters.models.remote.endpoint import Endpoint
from surestep.adapters.models.remote.settings import sent_as_is
from surestep.adapters.models.remote.streams import StreamedResponse
from surestep.adapters.models.remote.vendors import OLLAMA
from surestep.errors import ModelError
from surestep.model import ModelRequest
from surestep.values import Json

MAX_RESPONSE_BYTES = 256 * 2**20

_PLAIN_HEADERS = {"Content-Type": "application/json", "User-Agent": "surestep"}
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Wire(Protocol):
    """A route's own form, to and from that of OpenAI's."""

    path: str

    def body(self, request: ModelRequest) -> dict[str, Json]: ...

    def response(self, document: Json) -> Json: ...

    def chunk(self, document: Json) -> Json: ...


class DirectTransport:
    """Works out once all that is the same for each call."""

    def __init__(self, endpoint: Endpoint, settings: Mapping[str, Json], key: str) -> None:
        vendor, self._endpoint = endpoint.vendor, endpoint
        assert vendor
        self._wire = self._wire_for(sent_as_is(settings), _mapping(settings, "extra_body"))
        if not (address := endpoint.api_base or vendor.address):
            raise ModelError(
                f"{endpoint.id} needs its server's address: give `api_base`, or set {vendor.stem}_API_BASE.",
                "bad_request",
            )
        base = URL(address.strip())
        self._url = _route(base.with_user(None), self._wire.path)
        self._origin = str(self._url.origin())
        self._verify = settings.get("ssl_verify")
        headers = CIMultiDict(_PLAIN_HEADERS, Authorization=f"Bearer {key.strip()}")
        if base.user is not None:
            headers["Authorization"] = (
                "Basic " + b64encode(f"{base.user}:{base.password or ''}".encode()).decode()
            )
        headers.update(account_headers(endpoint, settings))
        for name in ("headers", "extra_headers"):
            headers.update({header: str(value) for header, value in _mapping(settings, name).items()})
        if not all((name + value).isprintable() for name, value in headers.items()):
            raise ModelError(f"The key or a header for {endpoint.id} has a control character in it.", "auth")
        self._headers = headers

    def _wire_for(self, settings: Mapping[str, Json], extra: Mapping[str, Json]) -> Wire:
        endpoint = self._endpoint
        assert endpoint.vendor
        wire = OllamaChat if endpoint.provider == OLLAMA else ChatCompletions
        return wire(endpoint, endpoint.vendor, settings, extra)

    async def send(self, request: ModelRequest, timeout: float) -> Json:
        """`timeout` is for a whole reply, or between two chunks of a streamed one."""
        body = self._wire.body(request)
        try:
            async with (
                asyncio.timeout(timeout) as deadline,
                await self._post(_encode(body).encode()) as response,
            ):
                if response.status >= 300:
                    said = (await self._read(response)).decode(errors="replace")
                    raise failures.Rejected(response.status, said or response.reason or "", response.headers)
                if body.get("stream"):
                    return await self._read_stream(response, request, deadline, timeout)
                return self._wire.response(json.loads(await self._read(response)))
        except TimeoutError:
            failure = failures.timed_out(self._endpoint)
        except Exception as error:
            if (known := self._network_failure(error)) is None:
                raise
            failure = known
        # Outside the handler, so that no traceback shows an address with a secret in it.
        raise failure

    async def _post(self, content: bytes) -> aiohttp.ClientResponse:
        url, origin, headers = self._url, self._origin, self._headers
        for _ in range(MAX_REDIRECTS + 1):
            session = await session_for(origin, self._verify)
            response = await session.post(url, data=content, headers=headers, allow_redirects=False)
            if not 300 <= response.status < 400:
                return response
            response.release()
            target = url.join(URL(response.headers.get("Location", ""))).with_user(None)
            # The other redirects would turn the request into a GET.
            if response.status not in (307, 308) or target.scheme not in ("http", "https"):
                break
            if not keeps_credentials(str(url), str(target)):
                headers = CIMultiDict(_PLAIN_HEADERS)  # Any of the others may be a key.
            url, origin = target, str(target.origin())
        raise failures.Rejected(response.status, "")

    async def _read(self, response: aiohttp.ClientResponse) -> bytes:
        pieces = []
        while not response.content.at_eof():
            pieces.append(await self._receive(response))
        return b"".join(pieces)

    async def _receive(self, response: aiohttp.ClientResponse) -> bytes:
        if response.content.total_bytes > MAX_RESPONSE_BYTES:
            raise failures.unreadable(self._endpoint, f"it is over {MAX_RESPONSE_BYTES >> 20} MB.")
        return await response.content.readany()

    async def _read_stream(
        self, response: aiohttp.ClientResponse, request: ModelRequest, deadline: asyncio.Timeout, gap: float
    ) -> Json:
        assert request.on_chunk
        loop = asyncio.get_running_loop()
        events = Events(is_json_lines=isinstance(self._wire, OllamaChat))
        streamed = StreamedResponse(self._endpoint, request.on_chunk)
        while not events.done:
            received = await self._receive(response)
            if request.timeout is None:
                deadline.reschedule(loop.time() + gap)
            for document in events.feed(received):
                streamed.add(self._wire.chunk(document))
            if not received:
                break
        if not response.content.is_eof():
            # A connection is kept only if its response is read to the end, which is about to come.
            with suppress(TimeoutError, aiohttp.ClientError):
                await asyncio.wait_for(response.content.wait_eof(), 0.1)
        if events.other and not streamed.chunks:
            return self._wire.response(json.loads(b"\n".join(events.other)))
        return streamed.whole()

    def _network_failure(self, error: Exception) -> ModelError | None:
        if isinstance(error, aiohttp.ClientConnectorCertificateError):
            advice = "its certificate is not trusted. Name your authority's certificate in SSL_CERT_FILE"
            return failures.unreachable(self._endpoint, advice)
        by_proxy: tuple[type[Exception], ...] = (
            aiohttp.ClientProxyConnectionError,
            aiohttp.ClientHttpProxyError,
        )
        if socks := sys.modules.get("aiohttp_socks"):
            by_proxy += (socks.ProxyError, socks.ProxyConnectionError, socks.ProxyTimeoutError)
        if isinstance(error, by_proxy):
            return failures.unreachable(self._endpoint, "check the proxy that the environment names")
        if isinstance(error, aiohttp.ClientConnectorError):
            return failures.unreachable(self._endpoint)
        if isinstance(error, aiohttp.ClientError | aiohttp.http.HttpProcessingError | OSError | EOFError):
            return failures.disconnected(self._endpoint)
        return None


def _route(base: URL, path: str) -> URL:
    """An api_base may already end in the route, or in Ollama's `/api`."""
    start = base.raw_path.rstrip("/")
    for ending in (path, OllamaChat.path if path.startswith("/api/") else ChatCompletions.path):
        start = start.removesuffix(ending)
    start = start.removesuffix("/api") if path.startswith("/api/") else start
    return base.with_path(start + path, encoded=True, keep_query=True)


def _mapping(settings: Mapping[str, Json], name: str) -> Mapping[str, Json]:
    value = settings.get(name) or {}
    if not isinstance(value, dict):
        raise ModelError(f"`{name}` in `params` must be a mapping.", "bad_request")
    return value
