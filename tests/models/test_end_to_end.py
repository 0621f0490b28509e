"""Whole runs on each wire, counting HTTP requests."""

import asyncio
import json

import jsonschema
import pytest

import surestep
from support.provider import Provider, Reply
from support.provider_calls import ANTHROPIC, GEMINI, MODELS, OPENAI, completion

each_model = pytest.mark.parametrize("model", MODELS)

VERDICT = {"type": "object", "properties": {"kind": {"enum": ["bug", "billing"]}}, "required": ["kind"]}
VALID, INVALID = {"kind": "bug"}, {"kind": "other"}


@pytest.fixture
def run(write):
    def run(model, replies, tools=None, **step):
        document = {
            "version": 1,
            "name": "wire",
            "steps": {"ask": {"prompt": {"text": "Classify it."}, **step}},
        }
        if tools:
            document["tools"] = {name: {"description": name, "input": VERDICT} for name in tools}
            document["steps"]["ask"]["tools"] = list(tools)
        workflow = surestep.load(write("flow.json", json.dumps(document)))
        events = []
        with Provider(replies, repeat=True) as provider:
            result = workflow.run(
                {}, model=model, api_base=provider.url, tools=tools or {}, on_event=events.append
            )
        assert [request.refused for request in provider.requests if request.refused] == []
        return result, provider.requests, events

    return run


@each_model
@pytest.mark.parametrize(
    ("replies", "step", "status", "count", "expected"),
    [
        ([VALID], {}, "completed", 1, ["validated"]),
        ([INVALID, VALID], {}, "completed", 2, ["repair_attempt", "validated"]),
        ([INVALID], {"repair": {"attempts": 0}}, "degraded", 1, ["degraded"]),
        (
            [INVALID],
            {"repair": {"attempts": 2}},
            "degraded",
            3,
            ["repair_attempt", "repair_attempt", "degraded"],
        ),
        ([Reply(status=401)], {}, "failed", 1, []),
        ([Reply(status=500, headers={"Retry-After": 0})], {"retry": {"attempts": 1}}, "failed", 2, []),
    ],
    ids=["valid", "repaired", "no repair", "always invalid", "401", "500"],
)
def test_requests_and_events(run, model, replies, step, status, count, expected):
    result, requests, events = run(model, replies, output=VERDICT, **step)
    structured = [event for event in events if event.type.startswith("structured_")]
    assert (result.status, len(requests)) == (status, count)
    assert [event.type.removeprefix("structured_") for event in structured] == expected
    assert result.structured == (VALID if status == "completed" else None)
    if status == "completed":
        assert structured[-1].repaired == (count > 1)
    assert bool(result.warnings) == (status == "degraded")


@each_model
def test_without_a_schema_the_text_is_the_answer(run, model):
    result, requests, events = run(model, ['{"any": "thing"}'])
    assert (result.status, result.structured, result.raw_answer) == ("completed", None, '{"any": "thing"}')
    assert len(requests) == 1
    assert not any(event.type.startswith("structured_") for event in events)


@pytest.mark.parametrize("model", [OPENAI, ANTHROPIC, GEMINI])
def test_a_refusal_degrades_at_once(run, model):
    result, requests, events = run(model, [Reply("No", finish="refusal")], output=VERDICT)
    assert (result.status, result.structured, len(result.warnings), len(requests)) == ("degraded", None, 1, 1)
    assert [event.type for event in events if event.type.startswith("structured_")] == ["structured_degraded"]


def tagged(kind, **properties):
    return {
        "type": "object",
        "properties": {"kind": {"const": kind}, **properties},
        "required": ["kind", *properties],
    }


CASH = tagged("cash", change={"type": "number"}) | {"required": ["kind"], "additionalProperties": False}
ORDER = {
    "type": "object",
    "properties": {
        "count": {"type": "integer", "minimum": 1, "maximum": 9},
        "note": {"type": "string", "maxLength": 20},
        "tags": {
            "type": "array",
            "items": {"type": "string"},
            "minItems": 2,
            "maxItems": 3,
            "uniqueItems": True,
        },
        "sizes": {"type": "array", "items": {"type": "number"}, "maxItems": 3},
        "pay": {"oneOf": [tagged("card", last4={"type": "string", "pattern": r"^\d{4}$"}), CASH]},
    },
    "required": ["count", "tags", "pay"],
}
WITH_MAP = ORDER | {
    "properties": ORDER["properties"]
    | {"stock": {"type": "object", "additionalProperties": {"type": "integer"}}}
}
AN_ORDER = {"count": 2, "tags": ["a", "b"], "pay": {"kind": "card", "last4": "1234"}}


def obeying(values, call_first=False):
    """A model that gives each value as it is asked to, and only as far as an enforced schema lets it."""
    values = iter(values)

    def reply(request):
        if call_first and not any(message["role"] == "tool" for message in request.messages):
            return Reply(calls=[("look", VALID), ("look", VALID)], thinking="Look first")
        value = next(values)
        if "final_response" in request.tools:
            return Reply(calls=[("final_response", {"structured": value})], thinking=f"Answer {value}")
        if request.schema:
            if request.schema["properties"].get("stock", {}).get("additionalProperties") is False:
                value = value | {"stock": {}}
            value = dict.fromkeys(request.schema["required"]) | value
        return value

    return reply


@pytest.mark.parametrize("model", [*MODELS, "gemini/gemini-3.5-flash"])
@pytest.mark.parametrize("with_map", [False, True], ids=["no map", "map"])
@pytest.mark.parametrize("with_tools", [False, True], ids=["plain", "tools"])
@pytest.mark.parametrize("repaired", [False, True], ids=["first try", "repaired"])
def test_a_rich_schema_gives_a_valid_value_on_every_wire(run, model, with_map, with_tools, repaired):
    value = AN_ORDER | {"stock": {"red": 1}} if with_map else AN_ORDER
    model_replies = obeying([value | {"count": 99}, value] if repaired else [value], call_first=with_tools)
    tools = {"look": lambda kind: f"found {kind}"} if with_tools else None
    result, requests, _ = run(model, model_replies, tools, output=WITH_MAP if with_map else ORDER)
    assert (result.status, result.structured, len(requests)) == (
        "completed",
        value,
        1 + with_tools + repaired,
    )
    if with_tools:
        assert requests[1].text.count("found bug") == 2
    elif not with_map:
        assert all(request.schema for request in requests)


@each_model
def test_auto_steps_down_until_the_provider_agrees(run, model):
    def plain_only(request):
        if request.schema or request.tools:
            return Reply(
                f"This model does not support {'tools' if request.tools else 'response_format'}.", status=400
            )
        return VALID

    result, requests, _ = run(model, plain_only, output=VERDICT)
    assert (result.status, result.structured, len(requests)) == ("completed", VALID, 3)


def test_tool_mode_works_where_a_forced_choice_is_refused(run):
    def unforced(request):
        if request.forced:
            return Reply("tool_choice: forced tool use is not supported for this model.", status=400)
        return Reply(calls=[("final_response", {"structured": VALID})])

    result, requests, _ = run(ANTHROPIC, unforced, output=VERDICT, mode="tool")
    assert (result.structured, [request.forced for request in requests]) == (VALID, [True, False])


def test_a_null_for_an_absent_key_is_undone_inside_a_union(run):
    written = AN_ORDER | {"note": None, "sizes": None, "pay": {"kind": "cash", "change": None}}
    result, requests, _ = run(OPENAI, [written], output=ORDER)
    assert jsonschema.Draft202012Validator(requests[0].schema).is_valid(written)
    assert (result.structured, len(requests)) == (AN_ORDER | {"pay": {"kind": "cash"}}, 1)


@each_model
@pytest.mark.parametrize("mode", ["prompted", "schema", "tool"])
def test_an_answer_streams_beside_the_value(run, model, mode):
    envelope = {"answer": 'It is a "bug" 🐛.', "structured": VALID}
    reply = Reply(calls=[("final_response", envelope)]) if mode == "tool" else envelope
    result, requests, events = run(model, [reply], output=VERDICT, mode=mode, answer=True)
    assert (result.structured, result.raw_answer, len(requests)) == (VALID, envelope["answer"], 1)
    assert "".join(event.text for event in events if event.type == "answer_delta") == envelope["answer"]


@pytest.mark.parametrize(
    "output",
    [{"type": "array", "items": VERDICT}, {"oneOf": [tagged("a", a={"type": "string"}), tagged("bug")]}],
)
@each_model
def test_a_root_that_is_no_plain_object_is_still_enforced(run, model, output):
    value = [VALID] if "items" in output else VALID
    result, [request], _ = run(model, [{"structured": value}], output=output)
    assert (result.structured, list(request.schema["properties"])) == (value, ["structured"])


def test_a_character_that_is_cut_between_chunks_is_streamed_whole(flow):
    async def texts(url):
        events = flow("steps: {say: {prompt: {text: Hi}}}").stream(model=OPENAI, api_base=url)
        return [event.text async for event in events if event.type == "answer_delta"]

    with Provider([completion({"content": "a\ud83d"}, {"content": "\ude00b\ud83d"})]) as provider:
        assert "".join(asyncio.run(texts(provider.url))) == "a😀b\ufffd"


def test_broken_unicode_in_reasoning_or_an_id_leaves_the_events_writable(run):
    made = {"index": 0, "id": "c\ud83d", "function": {"name": "file", "arguments": "{}"}}
    replies = [completion({"reasoning_content": "Hm \ud83d"}, {"tool_calls": [made]}), "Done"]
    _, _, events = run(OPENAI, replies, tools={"file": lambda kind: kind})
    assert "Hm \ufffd" in "".join(event.model_dump_json() for event in events)


def test_half_of_a_surrogate_pair_is_replaced_wherever_it_stands(run):
    replies = [Reply(calls=[("odd\ud83d", {})]), Reply("Done \ud83d")]
    result, _, events = run(OPENAI, replies, tools={"file": lambda kind: kind})
    assert result.raw_answer == "Done \ufffd"
    assert [event.tool for event in events if event.type == "tool_called"] == ["odd\ufffd"]


@pytest.mark.parametrize("model", ["hosted_vllm/mine", "openai/mine"])
def test_a_tool_that_is_polled_under_an_enforced_schema_runs_each_time(run, model):
    states = iter(["pending", "pending", "done"])
    replies = [{"tool": "poll", "arguments": VALID}] * 3
    replies += [{"tool": "final_response", "arguments": {"structured": VALID}}]
    result, requests, _ = run(
        model, replies, {"poll": lambda kind: next(states)}, output=VERDICT, mode="schema"
    )
    assert (result.status, result.structured) == ("completed", VALID)
    assert "returned: done" in requests[-1].text
    assert all('"poll"' in json.dumps(request.schema) for request in requests)
