"""Sessions, pages and errors, as the MCP specification has them."""

import logging

import pytest

from support.mcp_sessions import SessionServer


@pytest.fixture
def mcp(server):
    return SessionServer(server)


@pytest.fixture
def tool(bench, server, mcp):
    return bench.tool(mcp={"url": server.url})


def test_calls_that_meet_an_expired_session_run_once_each_in_a_new_one(bench, mcp, tool):
    bench.call(tool, n=0)
    mcp.sessions.clear()
    assert bench.call_together(tool, [{"n": n} for n in range(1, 20)]) == [{"ok": True}] * 19
    assert sorted(call["n"] for call in mcp.calls) == list(range(20))
    assert len(mcp.sessions) == 1


def test_a_server_that_keeps_no_session_is_an_outage(bench, mcp, tool):
    mcp.forgets = True
    failure = bench.failure(tool)
    assert (failure.kind, str(failure)) == ("outage", "the MCP server has ended the session")
    assert len(mcp.sessions) == 2


@pytest.mark.parametrize(
    "pages",
    [
        {None: (["a"], ""), "": (["b"], "2"), "2": (["it"], None)},
        {None: (["a"], "2"), "": (["a"], "2"), "2": (["it"], "")},
    ],
    ids=["for the next page", "for no more pages"],
)
def test_an_empty_cursor(bench, mcp, tool, pages):
    mcp.pages = pages
    assert bench.call(tool) == {"ok": True}


@pytest.mark.parametrize(
    ("texts", "detail"),
    [([], '{"code": 7}'), (["Declined"], 'Declined: {"code": 7}'), (['{"code":7}'], '{"code":7}')],
)
def test_an_error_has_its_structured_content(bench, mcp, tool, texts, detail):
    content = [{"type": "text", "text": text} for text in texts]
    mcp.result = {"isError": True, "content": content, "structuredContent": {"code": 7}}
    assert str(bench.failure(tool)) == f"the server reported an error: {detail}"


@pytest.mark.parametrize("media_type", ["application/json", "text/event-stream"])
def test_a_message_is_utf_8_whatever_its_label(bench, mcp, tool, media_type):
    mcp.content_type = f"{media_type}; charset=ISO-8859-1"
    mcp.result = {"content": [{"type": "text", "text": "café"}]}
    assert bench.call(tool) == "café"


def test_secrets_in_the_url_are_not_logged(bench, server, mcp, caplog):
    caplog.set_level(logging.DEBUG)
    bench.call(bench.tool(mcp={"url": server.url.replace("//", "//ann:s3cret@") + "/s3cret?key=s3cret"}))
    bench.close()
    assert server.requests[0].target == "/s3cret?key=s3cret"
    assert f"POST {server.url} " in caplog.text and "s3cret" not in caplog.text
