"""How replies end on the wires of Responses, Anthropic, Gemini and Ollama."""

import pytest

from support.provider import Provider, Reply
from support.provider_calls import ADD, ANTHROPIC, GEMINI, HELLO, OLLAMA, answer, call, failure
from surestep.model import Message

RESPONSES = "openai/responses/gpt-5.4"
SCHEMA = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}

pytestmark = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


def said(text, phase=None, kind="output_text"):
    part = (
        {"type": kind, "refusal": text}
        if kind == "refusal"
        else {"type": kind, "text": text, "annotations": []}
    )
    return {"type": "message", "role": "assistant", "status": "completed", "phase": phase, "content": [part]}


def response(*items, status="completed", **fields):
    items = [item | {"id": f"item_{index}"} for index, item in enumerate(items)]
    usage = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}
    top = {"id": "resp_1", "object": "response", "created_at": 1, "model": "gpt-5.4"}
    body = top | {"status": status, "output": items, "usage": usage, **fields}
    events = [{"type": "response.created", "response": top | {"status": "in_progress", "output": []}}]
    for index, item in enumerate(items):
        at = {"output_index": index, "item_id": item["id"], "content_index": 0}
        blank = {"arguments": ""} if "arguments" in item else {"content": []}
        events.append(at | {"type": "response.output_item.added", "item": item | blank})
        for part in item.get("content", ()):
            events.append(
                at | {"type": f"response.{part['type']}.delta", "delta": part.get("text") or part["refusal"]}
            )
        if "arguments" in item:
            events.append(at | {"type": "response.function_call_arguments.delta", "delta": item["arguments"]})
        events.append(at | {"type": "response.output_item.done", "item": item})
    return Reply(body=body, events=[*events, {"type": f"response.{status}", "response": body}])


@pytest.mark.parametrize("schema", [SCHEMA, None])
def test_commentary_is_not_the_answer(stream, schema):
    heard = []
    sent = response(said('{"n": 0}', "commentary"), said('{"n": 3}', "final_answer"))
    reply, _ = answer(RESPONSES, sent, schema=schema, on_chunk=heard.append if stream else None)
    assert (reply.text, reply.finish, reply.input_tokens, reply.estimated) == (
        '{"n": 3}',
        "stop",
        1000,
        False,
    )
    assert [chunk.text for chunk in heard] == ['{"n": 3}'] * stream


def test_commentary_alone_is_no_text(stream):
    assert answer(RESPONSES, response(said("Let me see", "commentary")), stream=stream)[0].text == ""


def test_a_call_beside_commentary_is_kept_and_its_tool_is_not_strict(stream):
    made = {"type": "function_call", "call_id": "call_1", "name": "add", "arguments": '{"a": 1}'}
    reply, request = answer(
        RESPONSES, response(said("Adding", "commentary"), made), stream=stream, tools=(ADD,)
    )
    assert [(call.name, call.arguments) for call in reply.tool_calls] == [("add", '{"a": 1}')]
    assert request.body["tools"][0]["strict"] is False


def test_an_answer_goes_back_without_the_phase_of_its_commentary(stream):
    with Provider(
        [response(said("Let me see", "commentary"), said("Three", "final_answer"))], repeat=True
    ) as provider:
        reply = call(RESPONSES, provider.url, stream=stream, schema=SCHEMA)
        call(RESPONSES, provider.url, HELLO, Message("assistant", reply.text, native=reply.native), HELLO)
    [turn] = [item for item in provider.requests[1].body["input"] if "Three" in str(item)]
    assert turn.get("phase") != "commentary"


def test_a_refusal_part_is_a_refusal(stream):
    heard = []
    reply, _ = answer(
        RESPONSES, response(said("No", kind="refusal")), on_chunk=heard.append if stream else None
    )
    assert (reply.finish, reply.text, heard) == ("refusal", "No", [])


@pytest.mark.parametrize("items", [[said("Half")], []], ids=["some text", "none"])
@pytest.mark.parametrize(
    ("reason", "finish"), [("max_output_tokens", "length"), ("content_filter", "refusal")]
)
def test_an_incomplete_response_says_why(stream, items, reason, finish):
    sent = response(*items, status="incomplete", incomplete_details={"reason": reason})
    assert answer(RESPONSES, sent, stream=stream)[0].finish == finish


def test_a_failed_response_is_an_outage(stream):
    sent = response(said("Half"), status="failed", error={"code": "server_error", "message": "Sorry"})
    assert failure(RESPONSES, sent, stream=stream).kind == "outage"


def test_a_response_is_billed_by_its_tier_and_its_searches(stream):
    search = {"type": "web_search_call", "status": "completed", "action": {"type": "search", "query": "q"}}
    sent = response(search, search, said("Hi"), service_tier="priority")
    reply, _ = answer("openai/responses/gpt-4.1", sent, stream=stream)
    assert reply.cost == pytest.approx(1.75 * 0.0028 + 2 * 0.025)


@pytest.mark.parametrize(
    ("model", "ending", "finish"),
    [
        (GEMINI, "MALFORMED_FUNCTION_CALL", "malformed"),
        (GEMINI, "UNEXPECTED_TOOL_CALL", "malformed"),
        (GEMINI, "RECITATION", "refusal"),
        (ANTHROPIC, "pause_turn", "length"),
        (ANTHROPIC, "stop_sequence", "stop"),
    ],
)
@pytest.mark.parametrize("text", ["Half", ""])
def test_a_vendors_own_ending_has_its_meaning(stream, model, ending, finish, text):
    assert answer(model, Reply(text, finish=ending), stream=stream)[0].finish == finish


@pytest.mark.parametrize("model", [GEMINI, ANTHROPIC])
@pytest.mark.parametrize("ending", ["NEVER_HEARD_OF", None])
def test_an_unknown_ending_is_an_outage(stream, model, ending):
    assert failure(model, Reply("Half", finish=ending), stream=stream).kind == "outage"


@pytest.mark.parametrize("ending", [{"done": False}, {"done": True, "done_reason": "unload"}])
def test_ollama_must_be_done(stream, ending):
    body = {"message": {"role": "assistant", "content": "Half"}, **ending}
    assert failure(OLLAMA, Reply(body=body, events=[body]), stream=stream).kind == "outage"


def test_ollama_may_not_cut_a_prompt_and_its_error_names_num_ctx(stream):
    too_long = Reply("the input length exceeds the context length", status=400)
    assert "`num_ctx`" in str(failure(OLLAMA, too_long, stream=stream))
    params = {"num_ctx": 9, "max_tokens": 5, "stop": "x", "keep_alive": "1m", "reasoning_effort": "none"}
    body = answer(OLLAMA, "Hi", stream=stream, params=params)[1].body
    assert body["options"] == {"num_ctx": 9, "num_predict": 5, "stop": ["x"]}
    assert [body[key] for key in ("truncate", "shift", "keep_alive", "think")] == [False, False, "1m", False]


def test_ollamas_thinking_is_not_text(stream):
    heard = []
    reply, _ = answer(OLLAMA, Reply("Fine", thinking="Hm"), on_chunk=heard.append if stream else None)
    assert (reply.text, [chunk.text for chunk in heard]) == ("Fine", ["Fine"] * stream)


@pytest.mark.parametrize("output", ["", ", output: {type: object, properties: {n: {type: integer}}}"])
@pytest.mark.parametrize(
    ("model", "bad"),
    [
        (
            "groq/m",
            Reply(status=400, body={"error": {"code": "tool_use_failed", "failed_generation": '{"n": 0}'}}),
        ),
        (GEMINI, Reply('{"n": 0}', finish="MALFORMED_FUNCTION_CALL")),
    ],
)
def test_a_malformed_reply_is_repaired_with_the_tools_kept(flow, stream, model, bad, output):
    workflow = flow(f"""
        tools: {{look: {{description: Looks}}}}
        steps: {{ask: {{prompt: {{text: Hi}}, tools: [look]{output}}}}}
    """)
    with Provider([bad, '{"n": 3}']) as provider:
        result = workflow.run(
            model=model, api_base=provider.url, tools={"look": lambda: 1}, on_event=id if stream else None
        )
    assert (result.status, result.structured or result.raw_answer) == (
        "completed",
        {"n": 3} if output else '{"n": 3}',
    )
    assert "could not read" in provider.requests[1].text and "look" in provider.requests[1].tools
