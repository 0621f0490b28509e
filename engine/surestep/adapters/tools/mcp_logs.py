"""Keeps the secrets in an MCP server's URL out of the logs of the SDK and its HTTP client."""

import logging
import re

import httpx2

_URL = re.compile(r"(?P<scheme>https?://)(?:[^\s/?#]*@)?(?P<server>[^\s/?#]+)\S*", re.IGNORECASE)
_servers: set[str] = set()


def log_without_secrets(url: str) -> None:
    """From here on, this server's URLs are logged as their scheme, host and port."""
    _servers.add(httpx2.URL(url).netloc.decode())
    if written := _URL.match(url):
        _servers.add(written["server"])


def _shorten_urls(record: logging.LogRecord) -> bool:
    message = record.getMessage()
    short = _URL.sub(
        lambda url: url["scheme"] + url["server"] if url["server"] in _servers else url[0], message
    )
    if short != message:
        record.msg, record.args = short, ()
    return True


logging.getLogger("httpx2").addFilter(_shorten_urls)
logging.getLogger("mcp.client.streamable_http").addFilter(_shorten_urls)
# What goes wrong is reported as a ToolError. Without a handler, Python would print the SDK's tracebacks too.
logging.getLogger("mcp").addHandler(logging.NullHandler())
