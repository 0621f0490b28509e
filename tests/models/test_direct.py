"""The direct transport: its connections, its streams, and what it hands back to each vendor."""

import asyncio
import json
import os
import subprocess
import sys
from ipaddress import ip_address
from textwrap import dedent

import pytest
from cryptography import x509

from support.provider import Provider, Reply
from support.provider_calls import ADD, HELLO, OLLAMA, OPENAI, answer, call, completion, failure
from support.socks_server import socks_proxy
from support.tls_gateway import write_identity
from surestep.adapters.models.remote.direct.events import Events
from surestep.errors import ModelError
from surestep.model import Message

FLOW = "steps: {say: {prompt: {text: Hi}}}"


@pytest.fixture
def no_proxies(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.mark.parametrize("model", [OPENAI, OLLAMA])
@pytest.mark.parametrize("on_event", [None, id], ids=["whole", "streamed"])
def test_runs_on_one_loop_share_a_connection_and_no_cookies(flow, model, on_event):
    async def thrice(url):
        for _ in range(3):
            await flow(FLOW).arun(model=model, api_base=url, on_event=on_event)

    with Provider([Reply("Hi", headers={"Set-Cookie": "a=b"})], repeat=True) as provider:
        asyncio.run(thrice(provider.url))
    assert [request.client_port for request in provider.requests] == [provider.requests[0].client_port] * 3
    assert not any("cookie" in request.headers for request in provider.requests)


def test_a_process_needs_no_litellm_and_ends_quietly_however_it_runs_its_loops():
    script = """
        import asyncio, gc, sys, threading
        from surestep.adapters.environment import process_env
        from surestep.adapters.models import open_model
        from surestep.model import Message, ModelRequest

        def ask(model="gpt-4o-mini"):
            opened = open_model(model, sys.argv[1], {}, False, frozenset(), process_env())
            return opened.complete(ModelRequest((Message("user", "Hi"),)))

        assert asyncio.run(ask()).cost > 0
        closed, left_open, running = (asyncio.new_event_loop() for _ in range(3))
        closed.run_until_complete(ask("ollama/tiny"))
        closed.close()
        left_open.run_until_complete(ask("hosted_vllm/tiny"))
        threading.Thread(target=running.run_forever, daemon=True).start()
        asyncio.run_coroutine_threadsafe(ask("groq/m"), running).result()
        gc.collect()
        assert not {"litellm", "openai"} & sys.modules.keys()
    """
    with Provider(["Hi"], repeat=True) as provider:
        command = [sys.executable, "-c", dedent(script), provider.url]
        done = subprocess.run(command, capture_output=True, text=True, timeout=100)
    assert (done.returncode, done.stderr, len(provider.requests)) == (0, "", 4)


def test_an_http_proxy_is_used_unless_the_server_is_exempt(no_proxies, monkeypatch):
    with Provider(["Direct"]) as server, Provider(["Proxied"]) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url.replace("//", "//ann:pw@"))
        assert call(OPENAI, server.url).text == "Proxied"
        monkeypatch.setenv("NO_PROXY", "127.0.0.0/8")
        assert call(OPENAI, server.url).text == "Direct"
    assert proxy.requests[0].headers["proxy-authorization"] == "Basic YW5uOnB3"


def test_a_socks_proxy_gets_its_login_and_its_failure_is_an_outage(no_proxies, monkeypatch):
    with Provider(["Hi"]) as server, socks_proxy() as proxy:
        monkeypatch.setenv("ALL_PROXY", f"socks5h://ann:p%40ss@{proxy.address}/")
        assert call(OPENAI, server.url).text == "Hi" and proxy.logins == [("ann", "p@ss")]
        proxy.hangs_up = True
        with pytest.raises(ModelError, match=r"proxy|was lost") as caught:
            call(OPENAI, server.url)
    assert caught.value.kind == "outage"


@pytest.mark.parametrize("setting", ["SSL_CERT_FILE", "SSL_VERIFY", "ssl_verify", "off"])
def test_a_private_certificate_is_refused_until_it_is_trusted(tmp_path, monkeypatch, setting):
    certificate, key = write_identity(tmp_path, "server", x509.IPAddress(ip_address("127.0.0.1")))
    with Provider(["Hi"], identity=(certificate, key)) as provider:
        with pytest.raises(ModelError, match="certificate is not trusted"):
            call(OPENAI, provider.url)
        monkeypatch.setenv(*(("SSL_VERIFY", "False") if setting == "off" else (setting, certificate)))
        params = {setting: certificate} if setting == "ssl_verify" else {}
        assert call(OPENAI, provider.url, params=params).text == "Hi"


def test_an_address_in_the_environment_may_hold_a_login_and_must_be_a_url(monkeypatch):
    with Provider(["Hi"]) as provider:
        monkeypatch.setenv("OLLAMA_API_BASE", provider.url.replace("//", "//ann:pw@") + "/api/")
        call(OLLAMA, None)
    [request] = provider.requests
    assert (request.path, request.headers["authorization"]) == ("/api/chat", "Basic YW5uOnB3")
    monkeypatch.setenv("OPENAI_BASE_URL", "my-server:8000")
    with pytest.raises(ModelError, match="OPENAI_BASE_URL must be"):
        call(OPENAI, None)
    with pytest.raises(ModelError, match="give `api_base`"):
        call("hosted_vllm/m", None)


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_events_are_read_however_they_are_cut(size):
    sent = '\ufeffdata: {"a": "世\u2028"}\r\n\r\n: ping\n\n'
    sent += 'event: x\ndata:{"b":\ndata: 2}\n\ndata: 3\ndata: [DONE]'
    events, data = Events(is_json_lines=False), sent.encode()
    pieces = [*(data[start : start + size] for start in range(0, len(data), size)), b""]
    assert [found for piece in pieces for found in events.feed(piece)] == [{"a": "世\u2028"}, {"b": 2}, 3]
    assert events.done


@pytest.mark.parametrize(
    "event", [b'data: {"choices": [{"delta": {"content": "lost\n\n', [1], {"choices": 5}]
)
def test_a_stream_with_an_unreadable_event_is_not_whole(event):
    reply = completion({"content": "Half"})
    reply.events.insert(1, event)
    assert failure(OPENAI, reply, stream=True).kind == "outage"


@pytest.mark.parametrize(
    "event",
    [
        b'event: error\ndata: {"message": "It broke"}\n\n',
        b"event: error\ndata: It broke\n\n",
        {"choices": [], "x_groq": {"error": "It broke"}},
    ],
)
def test_a_closing_stop_does_not_undo_an_error_event(event):
    reply = completion({"content": "Half"})
    reply.events.insert(1, event)
    assert "It broke" in str(failure(OPENAI, reply, stream=True))


def test_a_ping_is_no_part_of_the_reply():
    reply = completion({"content": "Hi"})
    reply.events.insert(1, b"event: ping\ndata: ping\n\n")
    assert answer(OPENAI, reply, stream=True)[0].text == "Hi"


@pytest.mark.parametrize(
    ("text", "finish"), [("Let me add them.", "malformed"), ('<tool_call>{"name": "add"}', "stop")]
)
def test_text_that_leads_up_to_a_dropped_call_is_not_whole(text, finish):
    body = {"choices": [{"message": {"content": text}, "finish_reason": "tool_calls"}]}
    assert answer(OPENAI, Reply(body=body), tools=(ADD,))[0].finish == finish


def test_a_total_of_tokens_counts_where_its_parts_are_missing():
    body = completion({"content": "Hi"}).body | {"usage": {"total_tokens": 5000}}
    reply, _ = answer(OPENAI, Reply(body=body))
    assert (reply.input_tokens, reply.estimated) == (5000, True)


def test_a_barred_region_is_not_blamed_on_the_key():
    barred = Reply(status=403, body={"error": {"message": "Country, region, or territory not supported"}})
    assert "territory not supported" in str(failure(OPENAI, barred))


def test_a_server_may_answer_a_stream_in_one_piece():
    whole = json.dumps(completion({"content": "Hi"}).body, indent=2).encode()
    assert answer(OPENAI, Reply(body=whole), stream=True)[0].text == "Hi"


@pytest.mark.parametrize("marks", [({"index": 0, "id": "a"}, {"index": 0, "id": "b"}), ({}, {})])
def test_streamed_calls_are_told_apart_without_an_index(marks):
    parts = [mark | {"function": {"name": "add", "arguments": {"a": n}}} for n, mark in enumerate(marks)]
    reply, _ = answer(OPENAI, completion(*({"tool_calls": [part]} for part in parts)), stream=True)
    assert [(made.name, made.arguments) for made in reply.tool_calls] == [
        ("add", '{"a": 0}'),
        ("add", '{"a": 1}'),
    ]


SIGNED = {"type": "reasoning.text", "index": 0}
THOUGHT = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}


@pytest.mark.parametrize(
    ("model", "deltas", "sent"),
    [
        ("deepseek/m", [{"reasoning_content": "H"}, {"reasoning_content": "m"}], {"reasoning_content": "Hm"}),
        ("hosted_vllm/m", [{"reasoning": "Hm"}], {"reasoning": "Hm"}),
        ("groq/m", [{"reasoning_content": "Hm"}], {"reasoning": "Hm"}),
        ("openai/m", [{"content": [THOUGHT]}], {"content": [THOUGHT]}),
        (
            "openrouter/m",
            [
                {"reasoning_details": [SIGNED | piece]}
                for piece in ({"text": "H"}, {"text": "m"}, {"signature": "s"})
            ],
            {"reasoning_details": [SIGNED | {"text": "Hm", "signature": "s"}]},
        ),
    ],
)
def test_reasoning_goes_back_in_the_vendors_form(model, deltas, sent):
    made = {"index": 0, "id": "a", "function": {"name": "add", "arguments": "{}"}, "extra_content": {"s": 1}}
    with Provider([completion(*deltas, {"tool_calls": [made]}), "Done"]) as provider:
        reply = call(model, provider.url, tools=(ADD,), stream=True)
        turn = Message("assistant", "", reply.tool_calls, native=reply.native)
        call(model, provider.url, HELLO, turn, Message("tool", "1", answers=reply.tool_calls[0]))
    back = provider.requests[1].body["messages"][1]
    assert back.pop("tool_calls")[0]["extra_content"] == {"s": 1}
    assert back == {"role": "assistant", "content": None} | sent


def test_a_stored_turn_that_litellm_read_goes_back_too():
    fields = {"reasoning_content": "Hm", "provider_specific_fields": {"reasoning_details": [SIGNED]}}
    turn = Message("assistant", "So", native={"speaker": "openrouter:None", "turn": fields, "calls": {}})
    with Provider(["Done"]) as provider:
        call("openrouter/m", provider.url, HELLO, turn, HELLO)
    back = provider.requests[0].body["messages"][1]
    assert back == {"role": "assistant", "content": "So", "reasoning": "Hm", "reasoning_details": [SIGNED]}
