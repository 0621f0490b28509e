"""The proxy that the environment names for a server. Models, HTTP tools and MCP servers follow one rule."""

from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx

from surestep.errors import ToolError

_SCHEMES = ("http", "https", "socks5", "socks5h")


def proxy_for(url: str) -> str | None:
    server, proxies = urlsplit(url), getproxies()
    name = server.scheme if server.scheme in proxies else "all"
    if (
        name not in proxies
        or proxy_bypass(server.netloc.rpartition("@")[2])
        or _is_in_networks(server.hostname or "", proxies.get("no", ""))
    ):
        return None
    scheme, _, address = proxies[name].rpartition("://")
    # Desktop proxy settings write `socks://`, with no version.
    scheme = {"": "http", "socks": "socks5"}.get(scheme.lower(), scheme.lower())
    proxy = f"{scheme}://{address}"
    with suppress(httpx.InvalidURL):
        if scheme in _SCHEMES and (parsed := httpx.URL(proxy)).host and (parsed.port or 0) <= 65535:
            return proxy
    # The value may hold a password, so it is not quoted.
    raise ToolError(
        f"{name.upper()}_PROXY must be the URL of an http, https or socks5 proxy. "
        "To do without it, add the server to NO_PROXY"
    )


def _is_in_networks(host: str, no_proxy: str) -> bool:
    """`proxy_bypass` compares names only, and NO_PROXY may also list `10.0.0.0/8` or `::1`."""
    for entry in no_proxy.split(","):
        with suppress(ValueError):
            if ip_address(host) in ip_network(entry.strip(), strict=False):
                return True
    return False
