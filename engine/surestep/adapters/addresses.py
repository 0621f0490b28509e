"""Servers' addresses: which variables hold one, and whether two name the same server."""

from urllib.parse import urlsplit

MAX_REDIRECTS = 5

_PORTS = {"http": 80, "https": 443}


def address_variables(provider: str) -> tuple[str, str]:
    stem = provider.upper().removesuffix("_CHAT")
    return f"{stem}_API_BASE", f"{stem}_BASE_URL"


def origin_of(url: str) -> tuple[str, str, int] | None:
    """The scheme, host and port. None for what is not a web address, or has a user or a password in it."""
    try:
        parts = urlsplit(url.strip())
        if parts.scheme in _PORTS and parts.hostname and parts.port != 0 and parts.username is None:
            return (
                None
                if "\\" in parts.netloc
                else (parts.scheme, parts.hostname, parts.port or _PORTS[parts.scheme])
            )
    except ValueError:
        pass
    return None


def keeps_credentials(url: str, redirect: str) -> bool:
    """Whether a redirect stays on the server, or only moves it from http to https."""
    here, there = origin_of(url), origin_of(redirect)
    if here is None or there is None:
        return False
    return here == there or (here, there) == (("http", here[1], 80), ("https", here[1], 443))
