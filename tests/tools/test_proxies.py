"""HTTP tools and MCP servers behind the environment's SOCKS proxy."""

import os

import pytest

from support.mcp_sessions import SessionServer
from support.socks_server import socks_proxy


@pytest.fixture
def proxy(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    with socks_proxy() as proxy:
        yield proxy


@pytest.fixture(params=["http", "mcp"])
def tool_at(request, bench, server):
    if request.param == "mcp":
        SessionServer(server)
    return lambda host: bench.tool(**{request.param: {"url": f"http://{host}:{server.server_port}/x"}})


@pytest.mark.parametrize(
    ("name", "scheme"), [("ALL_PROXY", "socks5"), ("http_proxy", "socks5h"), ("all_proxy", "socks")]
)
def test_a_socks_proxy_is_used(bench, proxy, tool_at, monkeypatch, name, scheme):
    monkeypatch.setenv(name, f"{scheme}://ann:p%40ss@{proxy.address}/")
    assert bench.call(tool_at("localhost")) == {"ok": True}
    assert (set(proxy.hosts), set(proxy.logins)) == ({"localhost"}, {("ann", "p@ss")})


@pytest.mark.parametrize("no_proxy", ["127.0.0.1", "localhost, 127.0.0.0/8", "*"])
def test_an_exempt_server_needs_no_usable_proxy(bench, proxy, tool_at, monkeypatch, no_proxy):
    monkeypatch.setenv("ALL_PROXY", f"socks4://{proxy.address}")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert bench.call(tool_at("127.0.0.1")) == {"ok": True}


@pytest.mark.parametrize("value", ["socks4://ann:s3cret@{}", "socks5://ann:s3cret@{}x"])
def test_an_unusable_proxy_is_named_and_not_skipped(bench, server, proxy, tool_at, monkeypatch, value):
    monkeypatch.setenv("ALL_PROXY", value.format(proxy.address))
    message = str(bench.failure(tool_at("127.0.0.1")))
    assert message.startswith("ALL_PROXY must be") and "s3cret" not in message
    assert server.requests == []


def test_a_proxy_that_hangs_up_is_an_outage(bench, proxy, tool_at, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks5://{proxy.address}")
    proxy.hangs_up = True
    failure = bench.failure(tool_at("127.0.0.1"))
    assert (failure.kind, "connection to the server failed" in str(failure)) == ("outage", True), failure
