"""One pool of connections for each event loop and server, closed when the loop ends."""

import asyncio
import atexit
import os
import ssl
from collections.abc import AsyncGenerator
from contextlib import suppress
from functools import lru_cache
from typing import Any
from urllib.request import getproxies

import aiohttp

from surestep.errors import ModelError, ToolError

IDLE_SECONDS = 4
"""vLLM and llama.cpp close a connection after five, and a request that crosses that would be lost."""

Verify = bool | str | None
"""`params.ssl_verify`."""
_Sessions = dict[tuple[str, Verify], aiohttp.ClientSession]

_pools: dict[asyncio.AbstractEventLoop, tuple[_Sessions, AsyncGenerator[None], int]] = {}


async def session_for(origin: str, verify: Verify) -> aiohttp.ClientSession:
    loop = asyncio.get_running_loop()
    if (pool := _pools.get(loop)) is None:
        _close_pools(of_open_loops=False)
        sessions: _Sessions = {}
        pool = _pools[loop] = sessions, _close_with_loop(loop, sessions), os.getpid()
        await anext(pool[1])
    if (session := pool[0].get((origin, verify))) is None:
        session = pool[0][origin, verify] = _open_session(origin, verify)
    return session


async def _close_with_loop(loop: asyncio.AbstractEventLoop, sessions: _Sessions) -> AsyncGenerator[None]:
    """A loop has no hook for its end, but `asyncio.run` closes the generators that are left."""
    try:
        yield
    finally:
        _pools.pop(loop, None)
        for session in sessions.values():
            await session.close()


@atexit.register
def _close_pools(of_open_loops: bool = True) -> None:
    """For programs that run a loop by hand, and never close its generators."""
    for loop, (_, closer, process) in list(_pools.items()):
        if process != os.getpid():
            continue  # A forked child shares the sockets with its parent.
        if loop.is_closed():
            with suppress(StopIteration, RuntimeError):  # On a closed loop there is nothing to wait for.
                closer.aclose().send(None)
        elif of_open_loops and loop.is_running():
            with suppress(TimeoutError):
                asyncio.run_coroutine_threadsafe(_close(closer), loop).result(1)
        elif of_open_loops:
            loop.run_until_complete(_close(closer))


async def _close(closer: AsyncGenerator[None]) -> None:
    await closer.aclose()


def _open_session(origin: str, verify: Verify) -> aiohttp.ClientSession:
    proxy = _proxy_for(origin)
    options: dict[str, Any] = {"limit": 0, "keepalive_timeout": IDLE_SECONDS}
    if origin.startswith("https") or (proxy or "").startswith("https"):
        options["ssl"] = _tls(verify)
    connector: aiohttp.BaseConnector
    if proxy and proxy.startswith("socks"):
        from aiohttp_socks import ProxyConnector

        connector = ProxyConnector.from_url(proxy.replace("socks5h:", "socks5:", 1), rdns=True, **options)
        proxy = None
    else:
        connector = aiohttp.TCPConnector(**options)
    # The runs that share a pool may belong to different people, so it keeps no cookies.
    return aiohttp.ClientSession(
        connector=connector, proxy=proxy, cookie_jar=aiohttp.DummyCookieJar(), timeout=aiohttp.ClientTimeout()
    )


def _proxy_for(origin: str) -> str | None:
    if getproxies().keys().isdisjoint(("http", "https", "all")):
        return None
    from surestep.adapters.proxies import proxy_for

    try:
        return proxy_for(origin)
    except ToolError as error:
        raise ModelError(f"{error}.", "bad_request") from None


def _tls(verify: Verify) -> ssl.SSLContext:
    """By the variables that LiteLLM reads, so that one setting serves every provider."""
    import certifi

    setting = str(os.environ.get("SSL_VERIFY", True) if verify is None else verify)
    files = (setting, os.environ.get("SSL_CERT_FILE", ""), certifi.where())
    trusted = None if setting.strip().lower() == "false" else next(filter(os.path.exists, files))
    try:
        return _context(
            trusted, *map(os.environ.get, ("SSL_CERTIFICATE", "SSL_SECURITY_LEVEL", "SSL_ECDH_CURVE"))
        )
    except (OSError, ValueError) as error:
        raise ModelError(
            f"The certificate settings cannot be used: check `ssl_verify` and the SSL_ variables. {error}",
            "bad_request",
        ) from None


@lru_cache(maxsize=16)
def _context(trusted: str | None, own: str | None, ciphers: str | None, curve: str | None) -> ssl.SSLContext:
    if trusted is None:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    elif os.path.isdir(trusted):
        context = ssl.create_default_context(capath=trusted)
    else:
        context = ssl.create_default_context(cafile=trusted)
    if own:
        context.load_cert_chain(own)
    if ciphers:
        context.set_ciphers(ciphers)
    if curve:
        context.set_ecdh_curve(curve)
    return context
