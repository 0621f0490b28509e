"""One set of Chat Completions replies, through the direct transport and through LiteLLM."""

import time

import pytest

from support.provider import Provider, Reply
from support.provider_calls import ADD, HELLO, answer, call, completion, failure
from surestep.errors import UnsupportedError
from surestep.model import Message

DIRECT = ["openai/m", "openrouter/m", "deepseek/m"]
THROUGH_LITELLM = ["custom_openai/m", "mistral/m", "deepinfra/m"]
"""LiteLLM reads the first with OpenAI's client, and the second with its own."""
SCHEMA = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}
HALF = {"content": "Half of a"}

pytestmark = [
    pytest.mark.parametrize("model", DIRECT + THROUGH_LITELLM),
    pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"]),
]


@pytest.mark.parametrize(
    ("ending", "finish"),
    [
        ("eos", "stop"),
        ({"finish_reason": "stop", "native_finish_reason": "a_word_of_its_own"}, "stop"),
        ("model_length", "length"),
        ({"finish_reason": "stop", "native_finish_reason": "pause_turn"}, "length"),
        ("content_filter", "refusal"),
        ({"finish_reason": "error", "native_finish_reason": "MALFORMED_FUNCTION_CALL"}, "malformed"),
    ],
)
def test_a_known_ending_has_its_meaning(model, stream, ending, finish):
    assert answer(model, completion(HALF, finish=ending), stream=stream)[0].finish == finish


@pytest.mark.parametrize(
    "ending",
    [
        *("error", "insufficient_system_resource", "aborted", "never_heard_of", None),
        {"finish_reason": "stop", "native_finish_reason": "error"},
        {"finish_reason": "stop", "error": {"code": 502, "message": "Upstream left"}},
    ],
)
def test_any_other_ending_is_an_outage(model, stream, ending):
    assert failure(model, completion(HALF, finish=ending), stream=stream).kind == "outage"


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        ("Out of memory", "outage"),
        ({"code": 429, "message": "Out of memory"}, "rate_limit"),
        ({"code": "insufficient_quota", "message": "Out of memory"}, "auth"),
    ],
)
def test_an_error_after_http_200_has_its_kind_and_its_words(model, stream, error, kind):
    reply = Reply(body={"error": error}, events=[completion(HALF).events[0], {"error": error}, "[DONE]"])
    failed = failure(model, reply, stream=stream)
    assert failed.kind == kind and str(failed).endswith("Out of memory")


@pytest.mark.parametrize(
    ("status", "body", "kind", "said"),
    [
        (429, {"error": {"message": "See your plan", "code": "insufficient_quota"}}, "auth", "no credit"),
        (429, {"error": {"message": "You exceeded your current quota"}}, "rate_limit", "current quota"),
        (403, {"error": {"message": "Key limit exceeded", "code": 403}}, "auth", "no credit"),
        (400, {"error": "Not like that"}, "bad_request", ": Not like that"),
        (400, "Not like that", "bad_request", ": Not like that"),
        (422, {"detail": "Not like that"}, "bad_request", ": Not like that"),
        (503, b"Try later", "outage", ": Try later"),
        (424, {"message": "The model failed"}, "outage", "The model failed"),
        (
            404,
            {"error": {"message": "No endpoints found matching your data policy"}},
            "bad_request",
            "policy",
        ),
        (
            400,
            {"error": {"message": "Provider error", "metadata": {"raw": '{"error": "Why"}'}}},
            "bad_request",
            "Why",
        ),
    ],
)
def test_an_error_is_read_from_its_body(model, stream, status, body, kind, said):
    failed = failure(model, Reply(status=status, body=body), stream=stream)
    assert failed.kind == kind and said in str(failed)


def test_no_endpoint_with_tools_is_a_refused_feature(model, stream):
    reply = Reply("No endpoints found that support tool use.", status=404)
    failed = failure(model, reply, stream=stream, tools=(ADD,))
    assert isinstance(failed, UnsupportedError) and failed.feature == "tools"


def test_a_403_from_moderation_is_a_refusal(model, stream):
    reply = Reply("This model requires moderation. Your input was flagged for violence.", status=403)
    assert answer(model, reply, stream=stream)[0].finish == "refusal"


def test_a_rate_limit_waits_for_its_reset(model, stream):
    def wait(headers):
        return failure(model, Reply(status=429, headers=headers), stream=stream).retry_after

    assert 500 < wait({"X-RateLimit-Reset": int((time.time() + 600) * 1000)}) <= 600
    tokens = {"x-ratelimit-remaining-tokens": 0, "x-ratelimit-reset-tokens": "1m2.5s"}
    assert wait(tokens | {"x-ratelimit-remaining-requests": 9, "x-ratelimit-reset-requests": "5h"}) == 62.5


@pytest.mark.parametrize("status", [400, 200])
def test_a_call_that_the_server_could_not_parse_is_a_malformed_reply(model, stream, status):
    error = {"message": "Failed to call a function.", "code": "tool_use_failed", "failed_generation": "<add"}
    body = {"error": error | {"type": "invalid_request_error"}}
    sent = Reply(status=status, body=body, events=[body] if status == 200 else None)
    reply, _ = answer(model, sent, stream=stream, tools=(ADD,))
    assert (reply.finish, reply.text) == ("malformed", "<add")


def test_a_lost_connection_is_one_request(model, stream):
    assert failure(model, Reply(fault="reset"), stream=stream).kind == "outage"


def test_a_redirect_within_the_server_keeps_the_key(model, stream):
    with Provider([Reply(status=308, headers={"Location": "/v2/chat/completions"}), "Hi"]) as provider:
        assert call(model, provider.url, stream=stream, params={"api_key": "k"}).text == "Hi"
    assert provider.requests[1].headers["authorization"] == "Bearer k"


def test_many_equal_chunks_are_a_reply(model, stream):
    assert answer(model, completion(*[{"content": "0, "}] * 150), stream=stream)[0].text == "0, " * 150


@pytest.mark.filterwarnings("ignore:Pydantic serializer")
def test_content_in_chunks_gives_its_text_alone(model, stream):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}
    chunks = [thinking, {"type": "text", "text": "Fine"}, {"type": "text", "text": " day"}]
    heard = []
    reply, _ = answer(
        model,
        completion(*({"content": [chunk]} for chunk in chunks)),
        on_chunk=heard.append if stream else None,
    )
    assert (reply.text, "".join(chunk.text for chunk in heard)) == ("Fine day", "Fine day" * stream)


@pytest.mark.parametrize(
    ("reasoning", "finish", "schema", "text"),
    [
        ('{"n": 3}', "stop", SCHEMA, '{"n": 3}'),
        ('Perhaps {"n": 3}', "stop", SCHEMA, ""),
        ('{"n": 3}', "length", SCHEMA, ""),
        ('{"n": 3}', "stop", None, ""),
    ],
)
def test_reasoning_is_the_answer_only_where_a_schema_bound_it(model, stream, reasoning, finish, schema, text):
    sent = completion({"reasoning_content": reasoning, "content": ""}, finish=finish)
    assert answer(model, sent, stream=stream, schema=schema)[0].text == text


def test_a_reply_that_broke_off_keeps_its_token_counts(model, stream):
    billed = failure(model, completion(HALF, finish="aborted"), stream=stream).billed
    assert (billed.input_tokens, billed.output_tokens) == (1000, 100)


def test_the_reported_cost_is_the_cost(model, stream):
    assert answer(model, completion(HALF, usage={"cost": 0.25}), stream=stream)[0].cost == 0.25


def test_calls_can_be_answered(model, stream):
    with Provider([Reply(calls=[("add", {"a": 1}), ("add", {"a": 2})]), "Done"]) as provider:
        reply = call(model, provider.url, tools=(ADD,), stream=stream)
        history = [HELLO, Message("assistant", "", reply.tool_calls, native=reply.native)]
        history += [Message("tool", "2", answers=made) for made in reply.tool_calls]
        assert call(model, provider.url, *history, tools=(ADD,)).text == "Done"
    assert [made.arguments for made in reply.tool_calls] == ['{"a": 1}', '{"a": 2}']
