"""Replies in each provider's format."""

import asyncio
import base64
import json
import subprocess
import sys
import threading
from textwrap import dedent

import pytest

from support.provider import Provider, Reply
from support.provider_calls import ADD, ANTHROPIC, GEMINI, HELLO, MODELS, OLLAMA, OPENAI, call, open_model
from surestep.errors import ModelError
from surestep.model import Attachment, Capabilities, Message, ModelRequest

each_model = pytest.mark.parametrize("model", MODELS)
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


@each_model
@both_ways
def test_one_request_gives_text_and_usage(model, stream):
    with Provider([Reply("Grüße, 世界", input_tokens=90, output_tokens=14)]) as provider:
        reply = call(model, provider.url, Message("system", "Be brief"), HELLO, stream=stream)
    assert (reply.text, reply.finish, reply.input_tokens, reply.output_tokens) == (
        "Grüße, 世界",
        "stop",
        90,
        14,
    )
    [request] = provider.requests
    assert request.messages == [{"role": "system", "text": "Be brief"}, {"role": "user", "text": "Hello"}]
    assert request.stream == stream
    assert provider.strays == []


@each_model
def test_chunks_reach_the_listener_on_its_own_thread(model):
    heard = []
    with Provider([Reply("Let me add that", calls=[("add", {"a": 12345})])]) as provider:
        call(
            model,
            provider.url,
            tools=(ADD,),
            on_chunk=lambda chunk: heard.append((chunk, threading.get_ident())),
        )
    assert [chunk.text for chunk, _ in heard if chunk.tool is None] == ["Let m", "e add", " that"]
    assert json.loads("".join(chunk.text for chunk, _ in heard if chunk.tool == "add")) == {"a": 12345}
    assert {thread for _, thread in heard} == {threading.get_ident()}


@pytest.mark.parametrize("second", MODELS)
@each_model
@both_ways
def test_a_turn_with_thinking_and_parallel_calls_can_be_replayed_to_any_provider(model, second, stream):
    turn = Reply(calls=[("add", {"a": 1}), ("add", {})], thinking="Secret reasoning")
    with Provider([turn, "Done"]) as provider:
        reply = call(model, provider.url, tools=(ADD,), stream=stream)
        assert [json.loads(made.arguments) for made in reply.tool_calls] == [{"a": 1}, {}]
        stored = json.loads(json.dumps(reply.native))
        history = [HELLO, Message("assistant", reply.text, reply.tool_calls, native=stored)]
        history += [Message("tool", "2", answers=made) for made in reply.tool_calls]
        if second != model:
            provider.signatures.clear()
        assert call(second, provider.url, *history, tools=(ADD,)).text == "Done"
    sent = json.dumps(provider.requests[1].body)
    if second != model:
        assert "Secret reasoning" not in sent
    elif model in (ANTHROPIC, GEMINI):
        assert provider.signatures


@pytest.mark.parametrize("model", [ANTHROPIC, GEMINI])
def test_the_loopback_provider_misses_a_lost_signature(model):
    with Provider([Reply(calls=[("add", {"a": 1})], thinking="Hm"), "Done"]) as provider:
        [made] = call(model, provider.url, tools=(ADD,)).tool_calls
        history = [HELLO, Message("assistant", "", (made,)), Message("tool", "2", answers=made)]
        with pytest.raises(ModelError, match=r"thinking blocks|thought_signature"):
            call(model, provider.url, *history, tools=(ADD,))


@each_model
def test_a_history_with_calls_and_a_blank_turn_can_be_sent_without_tools(model):
    with Provider([Reply(calls=[("add", {"a": 1})]), "Done"]) as provider:
        reply = call(model, provider.url, tools=(ADD,))
        history = [HELLO, Message("assistant", "", reply.tool_calls, native=reply.native)]
        history += [Message("tool", "", answers=reply.tool_calls[0]), Message("assistant", " "), HELLO]
        assert call(model, provider.url, *history).text == "Done"


@pytest.mark.parametrize("model", [*MODELS, "ollama/tiny"])
@both_ways
def test_a_cut_off_is_reported(model, stream):
    with Provider([Reply('{"a": ', finish="length")]) as provider:
        assert call(model, provider.url, stream=stream).finish == "length"


@both_ways
def test_a_call_that_is_cut_off_keeps_its_broken_arguments(stream):
    with Provider([Reply(calls=[("add", '{"a": 1')], finish="length")]) as provider:
        reply = call(OPENAI, provider.url, tools=(ADD,), stream=stream)
    assert (reply.finish, reply.tool_calls[0].arguments) == ("length", '{"a": 1')


@pytest.mark.parametrize("model", [OPENAI, ANTHROPIC, GEMINI])
@both_ways
def test_a_refusal_is_reported(model, stream):
    with Provider([Reply("I will not do that", finish="refusal")]) as provider:
        reply = call(model, provider.url, stream=stream)
    assert (reply.finish, reply.text) == ("refusal", "" if model == GEMINI else "I will not do that")


def test_a_content_policy_error_is_a_refusal():
    with Provider([Reply("Your request was rejected by our safety system.", status=400)]) as provider:
        assert call(OPENAI, provider.url, tools=(ADD,)).finish == "refusal"


@each_model
def test_a_required_tool_is_forced_where_that_is_possible(model):
    with Provider(["Fine"]) as provider:
        call(model, provider.url, tools=(ADD,), require_tool=True)
    assert provider.requests[0].forced == (model != OLLAMA)


@both_ways
def test_a_schema_that_litellm_turns_into_a_forced_tool_comes_back_as_text(stream):
    schema = {"type": "object", "properties": {"a": {"type": "integer"}}, "additionalProperties": False}
    with Provider(lambda request: Reply(calls=[(*request.tools, {"a": 1})])) as provider:
        reply = call("anthropic/claude-3-haiku-20240307", provider.url, schema=schema, stream=stream)
    assert (json.loads(reply.text), reply.tool_calls) == ({"a": 1}, ())


@each_model
def test_images_and_pdfs_are_sent(model):
    image, pdf = (base64.b64encode(content).decode() for content in (b"\x89PNG\r\n\x1a\n", b"%PDF-1.4"))
    with Provider(["Seen"], repeat=True) as provider:
        call(
            model,
            provider.url,
            Message("user", "Look", attachments=(Attachment(f"data:image/png;base64,{image}"),)),
        )
        assert image in json.dumps(provider.requests[0].body)
        with_pdf = Message("user", "Look", attachments=(Attachment(f"data:application/pdf;base64,{pdf}"),))
        if model == OLLAMA:
            with pytest.raises(ModelError, match="cannot read a PDF"):
                call(model, provider.url, with_pdf)
        else:
            call(model, provider.url, with_pdf)
            assert pdf in json.dumps(provider.requests[1].body)


@both_ways
@pytest.mark.parametrize(
    ("model", "params", "cost"),
    [
        (OPENAI, {}, 0.75),
        ("gpt-4o-mini", {}, 0.75),
        ("openai/mine", {}, None),
        ("hosted_vllm/mine", {"input_cost_per_token": 1e-6, "output_cost_per_token": 2e-6}, 3),
        (OLLAMA, {}, None),
    ],
)
def test_cost_is_known_exactly_where_the_model_is_priced(model, params, cost, stream):
    with Provider([Reply("Hi", input_tokens=10**6, output_tokens=10**6)]) as provider:
        assert call(model, provider.url, params=params, stream=stream).cost == pytest.approx(cost)
    assert open_model(model, None, params).capabilities.priced == (cost is not None)


@pytest.mark.parametrize(
    ("model", "capabilities"),
    [
        (OPENAI, Capabilities("openai", True, True, True, logprobs=True)),
        ("openai/served-by-me", Capabilities("openai", True, False, False, logprobs=True)),
        (ANTHROPIC, Capabilities("anthropic", True, True, True)),
        (GEMINI, Capabilities("gemini", True, False, True)),
        ("gemini/gemini-3.5-flash", Capabilities("gemini", True, True, True)),
        ("ollama/tiny", Capabilities("served", True, False, False, logprobs=True)),
        ("hosted_vllm/org/tiny", Capabilities("served", True, False, False, logprobs=True)),
        ("nobody/tiny", Capabilities(logprobs=True)),
    ],
)
def test_capabilities(model, capabilities):
    assert open_model(model).capabilities == capabilities


def test_params_are_passed_on_but_cannot_add_calls():
    params = {"temperature": 0.5, "api_key": "k", "num_retries": 3, "max_retries": 3, "stream": True}
    with Provider([Reply(status=500)], repeat=True) as provider, pytest.raises(ModelError):
        call(OPENAI, provider.url, params=params)
    [request] = provider.requests
    assert (request.body["temperature"], request.headers["authorization"], request.stream) == (
        0.5,
        "Bearer k",
        False,
    )


@each_model
@both_ways
def test_cancelling_closes_the_connection(model, stream):
    async def leave_early(provider):
        heard = []
        request = ModelRequest((HELLO,), on_chunk=heard.append if stream else None)
        task = asyncio.create_task(open_model(model, provider.url).complete(request))
        while not (heard if stream else provider.requests) and not task.done():
            await asyncio.sleep(0.01)
        task.cancel()

    with Provider([Reply("A long answer", fault="stall")]) as provider:
        asyncio.run(leave_early(provider))
        assert provider.requests[0].hung_up.wait(60)


def test_200_calls_are_in_flight_at_once():
    everyone = threading.Barrier(200, timeout=60)

    async def crowd(model):
        return await asyncio.gather(*(model.complete(ModelRequest((HELLO,))) for _ in range(200)))

    with Provider(lambda request: str(everyone.wait())) as provider:
        assert len({reply.text for reply in asyncio.run(crowd(open_model(OPENAI, provider.url)))}) == 200


def test_a_process_of_many_runs_is_quiet_and_leaks_nothing(tmp_path):
    (tmp_path / ".env").write_text("FROM_DOTENV=1\n")
    script = f"""
        import asyncio, contextlib, os, sys
        from concurrent.futures import ThreadPoolExecutor
        from surestep.errors import ModelError
        from surestep.adapters.environment import process_env
        from surestep.adapters.models import open_model
        from surestep.model import Message, ModelRequest

        def stay_on_loopback(event, arguments):
            port = sys.argv[1].split(":")[-1]
            if event in ("socket.connect", "socket.getaddrinfo") and port not in str(arguments):
                print("contacted", arguments)
                raise OSError

        def run(number):
            model = open_model({MODELS}[number % 4], sys.argv[1], {{}}, False, frozenset(), process_env())
            request = ModelRequest((Message("user", str(number)),), on_chunk=id if number % 3 else None)
            with contextlib.suppress(ModelError):
                asyncio.run(model.complete(request))

        sys.addaudithook(stay_on_loopback)
        open_model("openai/x", None, {{}}, False, frozenset(), process_env())
        assert "litellm" not in sys.modules
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(run, range(120)))
        assert len(os.listdir("/dev/fd")) < 50, os.listdir("/dev/fd")
        assert "FROM_DOTENV" not in os.environ
    """
    with Provider(
        lambda request: Reply("Hello", status=500 if request.text.endswith("7") else 200)
    ) as provider:
        done = subprocess.run(
            [sys.executable, "-c", dedent(script), provider.url],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=200,
        )
    assert (done.returncode, done.stdout, done.stderr, len(provider.requests)) == (0, "", "", 120)
