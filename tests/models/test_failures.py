"""Each way for a call to fail gets its kind and one plain sentence, after exactly one request."""

import socket
import time
import traceback
from email.utils import formatdate

import pytest

from support.provider import Provider, Reply
from support.provider_calls import ADD, ANTHROPIC, GEMINI, MODELS, OLLAMA, OPENAI, call, failure
from surestep.errors import ModelError, UnsupportedError

each_model = pytest.mark.parametrize("model", MODELS)
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])

SCHEMA = {"schema": {"type": "object", "properties": {}, "required": [], "additionalProperties": False}}
TOOLS = {"tools": (ADD,)}
FORCED = TOOLS | {"require_tool": True}


@each_model
@both_ways
@pytest.mark.parametrize(
    ("status", "kind"),
    [
        (400, "bad_request"),
        (401, "auth"),
        (403, "auth"),
        (404, "bad_request"),
        (429, "rate_limit"),
        (500, "outage"),
        (529, "outage"),
    ],
)
def test_a_status_has_its_kind(model, stream, status, kind):
    assert failure(model, Reply("No", status=status), stream=stream).kind == kind


@each_model
@pytest.mark.parametrize(
    ("fault", "stream"),
    [
        ("reset", False),
        ("reset", True),
        ("garbage", False),
        ("garbage", True),
        ("cut", True),
        ("ended", True),
    ],
)
def test_a_broken_reply_is_an_outage(model, fault, stream):
    assert failure(model, Reply("Half of a", fault=fault), stream=stream, **TOOLS).kind == "outage"


@each_model
@both_ways
def test_a_stall_times_out(model, stream):
    with Provider([Reply("Half of a", fault="stall")], repeat=True) as provider:
        for seconds in (0.2, 2, 20):  # On a busy machine, a short time may run out while it connects.
            with pytest.raises(ModelError) as caught:
                call(model, provider.url, stream=stream, params={"timeout": seconds})
            if provider.requests:
                break
    assert caught.value.kind == "timeout"


@each_model
def test_retry_after(model):
    def wait(headers):
        return failure(model, Reply("Slow down", status=429, headers=headers)).retry_after

    assert [wait({"Retry-After": value}) for value in ("7", "-1", "soon", "inf")] == [7, 0, None, None]
    assert wait({"retry-after-ms": "250"}) == 0.25
    assert 500 < wait({"Retry-After": formatdate(time.time() + 600, usegmt=True)}) <= 600


@pytest.mark.parametrize(
    ("model", "sent", "message", "feature"),
    [
        (
            OPENAI,
            SCHEMA | TOOLS,
            "Invalid schema for response_format 'reply': 'format' is not permitted.",
            "schema",
        ),
        (OPENAI, SCHEMA | TOOLS, "Invalid schema for function 'add': array schema missing items.", "tools"),
        (OPENAI, FORCED, "Invalid schema for function 'add': array schema missing items.", "tools"),
        (OPENAI, TOOLS, '"auto" tool choice requires --enable-auto-tool-choice to be set', "tools"),
        (
            ANTHROPIC,
            FORCED,
            'tool_choice: type "tool" and "any" are not supported for this model.',
            "tool_choice",
        ),
        (ANTHROPIC, SCHEMA, "The compiled grammar is too large.", "schema"),
        (GEMINI, SCHEMA, "Request contains an invalid argument.", "schema"),
        (GEMINI, FORCED, "Request contains an invalid argument.", "tool_choice"),
        (OLLAMA, FORCED, "library/tiny does not support tools", "tools"),
        (GEMINI, {}, "Request contains an invalid argument.", None),
        (GEMINI, SCHEMA, "API key not valid. Please pass a valid API key.", None),
        (OPENAI, SCHEMA, "Unsupported value: 'temperature' does not support 0 with this model.", None),
        (
            OPENAI,
            TOOLS,
            "This model's maximum context length is 8 tokens (5 in the messages, 9 in the functions).",
            None,
        ),
        (ANTHROPIC, SCHEMA, "prompt is too long: 250000 tokens > 200000 maximum", None),
        (ANTHROPIC, TOOLS, "messages.1: `tool_use` ids were found without `tool_result` blocks", None),
        (ANTHROPIC, SCHEMA, "Your credit balance is too low to access the API.", None),
    ],
)
def test_a_400_names_the_feature_that_was_refused(model, sent, message, feature):
    error = failure(model, Reply(message, status=400), **sent)
    assert (error.feature if isinstance(error, UnsupportedError) else None) == feature


@both_ways
@pytest.mark.parametrize("model", [OLLAMA, "hosted_vllm/tiny"])
@pytest.mark.parametrize(
    ("status", "message", "feature"),
    [
        (500, "invalid JSON schema in format", "schema"),
        (500, "failed to load model vocabulary required for format", "schema"),
        (500, "JSON schema conversion failed: Unrecognized schema", "schema"),
        (500, "Failed to initialize samplers: failed to parse grammar", "schema"),
        (400, "The provided JSON schema contains features not supported by xgrammar.", "schema"),
        (500, "model runner has unexpectedly stopped", None),
    ],
)
def test_a_grammar_that_a_server_cannot_build_is_no_outage(model, stream, status, message, feature):
    error = failure(model, Reply(message, status=status), stream=stream, **SCHEMA)
    assert (error.feature if isinstance(error, UnsupportedError) else None) == feature


def test_a_400_with_an_unreadable_body_may_be_about_the_schema():
    assert failure(OPENAI, Reply(status=400, fault="garbage"), **SCHEMA).feature == "schema"


@each_model
@pytest.mark.parametrize("status", [400, 401, 500])
@pytest.mark.parametrize("in_params", [False, True])
def test_no_error_holds_the_key(model, status, in_params, monkeypatch):
    key = "plain0secret0word"
    if not in_params:
        monkeypatch.setenv(model.split("/")[0].removesuffix("_chat").upper() + "_API_KEY", key)
    error = failure(
        model, Reply(f"Trouble with {key}", status=status), params={"api_key": key} if in_params else {}
    )
    assert key not in "".join(traceback.format_exception(error))


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (OPENAI, "OPENAI"),
        ("gpt-4o-mini", "OPENAI"),
        (ANTHROPIC, "ANTHROPIC"),
        (GEMINI, "GEMINI"),
        ("groq/any", "GROQ"),
    ],
)
def test_a_missing_key_is_named_before_any_request(model, name):
    with pytest.raises(ModelError, match=f"needs a key: set {name}_API_KEY") as caught:
        call(model, None)
    assert caught.value.kind == "auth"


@pytest.mark.parametrize(
    ("model", "api_base", "advice"),
    [
        ("opnai/gpt-4o", None, "did you mean openai/gpt-4o?"),
        ("llama3.2", None, "write it as PROVIDER/MODEL"),
        ("openai/", None, "write it as PROVIDER/MODEL"),
        ("", None, "write it as PROVIDER/MODEL"),
        (OPENAI, "my-server:8000/v1", "http:// or https://"),
        (OPENAI, "http://me:hunter2@my-server/v1", "no password"),
    ],
)
def test_a_bad_id_or_address_says_what_to_write(model, api_base, advice):
    with pytest.raises(ModelError) as caught:
        call(model, api_base)
    assert advice in str(caught.value)


@pytest.mark.parametrize(
    ("model", "advice"), [(OPENAI, "check its name"), (OLLAMA, "run `ollama pull tiny`")]
)
def test_an_unknown_model_says_what_to_do(model, advice):
    assert advice in str(failure(model, Reply("model 'tiny' not found", status=404), **SCHEMA))


@each_model
@both_ways
def test_a_server_that_is_down_is_named_without_its_path(model, stream):
    with socket.socket() as deaf, pytest.raises(ModelError) as caught:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        call(model, f"http://{address}/secret-path", stream=stream)
    assert caught.value.kind == "outage"
    assert str(caught.value).startswith(f"Could not connect to the server at {address} for {model}: ")


def test_a_cloud_without_credentials_and_a_bad_timeout_are_not_retried():
    with Provider() as provider:
        with pytest.raises(ModelError, match="AZURE") as unsigned:
            call("azure/mine", provider.url)
        with pytest.raises(ModelError, match="must be a number") as mistyped:
            call(OPENAI, provider.url, params={"timeout": "30s"})
    assert (unsigned.value.kind, mistyped.value.kind, provider.requests) == ("auth", "bad_request", [])


@pytest.mark.parametrize(
    "params",
    [{"api_key": "plain0/secret0+word"}, {"extra_headers": {"Authorization": "Bearer plain0/secret0+word"}}],
)
@pytest.mark.parametrize("quoted", ["plain0/secret0+word", "plain0%2Fsecret0%2Bword"])
def test_a_key_from_params_is_masked_before_a_long_error_is_cut(params, quoted):
    error = failure(OPENAI, Reply(f"{'so ' * 130}{quoted}", status=500), params=params)
    assert "plain0" not in str(error)
