"""`confidence` from the token probabilities that servers give."""

import asyncio
from math import log

import pytest

import surestep
from support.play import play
from support.provider import Provider, Reply
from support.provider_calls import ANTHROPIC, OLLAMA, OPENAI, completion
from surestep.hosts.memory import MemoryHost
from surestep.hosts.options import Options
from surestep.model import TokenLogprob

KIND = "{type: object, properties: {kind: {enum: [bug, billing]}}, required: [kind]}"
TEXT = '{"kind": "bug"}'


def entry(token, chance=1.0, **others):
    top = [{"token": text, "logprob": log(p)} for text, p in {token: chance, **others}.items()]
    return top[0] | {"bytes": list(token.encode()), "top_logprobs": top}


ENTRIES = [entry('{"kind": "', 0.1), entry("bug", 0.3, bill=0.1, The=0.6), entry('"}', 0.2)]


def scored(model=OPENAI):
    if model == OLLAMA:
        lines = [{"message": {"content": one["token"]}, "done": False, "logprobs": [one]} for one in ENTRIES]
        whole = {"message": {"content": TEXT}, "done": True, "logprobs": ENTRIES}
        return Reply(body=whole, events=[*lines, {"message": {"content": ""}, "done": True}])
    reply = completion(*({"content": one["token"]} for one in ENTRIES))
    reply.body["choices"][0]["logprobs"] = {"content": ENTRIES}
    for event, one in zip(reply.events, ENTRIES, strict=False):
        event["choices"][0]["logprobs"] = {"content": [one]}
    return reply


def sorting(flow, *keys, end="'{{ confidence }}'"):
    keys = ["prompt: {text: Sort.}", f"output: {KIND}", f"routes: [end: {end}]", *keys]
    return flow(f"steps: {{sort: {{{', '.join(keys)}}}}}")


def at(provider, model=OPENAI):
    return {"model": model, "api_base": provider.url, "api_key": "test-key"}


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("model", [OPENAI, "hosted_vllm/tiny", OLLAMA, "fireworks_ai/tiny"])
def test_it_comes_from_the_servers_probabilities(flow, model, streamed):
    workflow = sorting(flow)
    with Provider([scored(model)]) as provider:
        if streamed:

            async def last():
                return [event async for event in workflow.stream(**at(provider, model))][-1].result

            result = asyncio.run(last())
        else:
            result = workflow.run(**at(provider, model))
    [request] = provider.requests
    assert (request.stream, request.body["logprobs"]) == (streamed, True) and request.body["top_logprobs"] > 1
    assert (result.structured, result.confidence, result.warnings) == (0.75, {"sort": 0.75}, [])


def test_they_are_asked_for_only_where_it_is_read_or_wanted(flow):
    workflow = sorting(flow, "description: no confidence is read", end="'{{ output }}'")
    with Provider([scored()], repeat=True) as provider:
        plain = workflow.run(**at(provider))
        options = Options(**at(provider), wants_confidence=True)
        wanted = asyncio.run(MemoryHost().start(workflow.program, None, options, "one"))
    assert ["logprobs" in request.body for request in provider.requests] == [False, True]
    assert (plain.confidence, wanted.confidence) == ({}, {"sort": 0.75})


def test_an_output_field_of_that_name_asks_for_nothing(flow):
    workflow = flow("""
        steps:
          rate:
            each: "[1]"
            prompt: {text: Rate.}
            output: {type: object, properties: {confidence: {type: number}}, required: [confidence]}
            routes: [goto: list]
          list:
            each: steps.rate.output
            set: ["{{ item.confidence }}", "{{ steps.rate.items[0] | default({}) | length }}"]
    """)
    assert play(workflow, [{"confidence": 0.5}]).result.structured == [[0.5, 4]]


@pytest.mark.parametrize(
    "reader",
    [
        "set: \"{{ steps.sort.items | map(attribute='confidence') | list }}\"",
        'set: "{{ [steps.sort.items[0].confidence] if steps.sort.items else [] }}"',
        "each: steps.sort.items, as: row, set: '{{ row.confidence }}'",
        "set: '{% for one in steps.sort.items %}{{ one.confidence }}{% endfor %}', "
        "routes: [end: ['{{ output | float }}']]",
    ],
)
def test_under_each_it_is_in_the_items(flow, reader):
    sort = f"each: '[1]', prompt: {{text: Sort.}}, output: {KIND}, routes: [goto: read]"
    with Provider([scored()]) as provider:
        result = flow(f"steps: {{sort: {{{sort}}}, read: {{{reader}}}}}").run(**at(provider))
    assert result.structured == [0.75]


@pytest.mark.parametrize("model", [ANTHROPIC, "openai/o3-mini"])
def test_a_model_that_has_none_is_refused_before_any_call(flow, model):
    with Provider([]) as provider:
        result = sorting(flow).run(**at(provider, model))
    assert (result.status, provider.requests) == ("failed", [])
    assert f"`{model}` gives no token probabilities. Add `votes: 5`" in result.error


@pytest.mark.parametrize(
    "replies",
    [[TEXT], [Reply("You are not allowed to request logprobs from this model", status=403), TEXT]],
)
def test_it_is_zero_where_they_do_not_come(flow, replies):
    with Provider(replies) as provider:
        result = sorting(flow).run(**at(provider))
    assert (result.status, result.structured) == ("completed", 0) and provider.requests[-1].schema
    assert "gave no token probabilities" in result.warnings[0]


def test_a_repaired_reply_and_a_fallbacks_count_with_their_own_tokens(flow):
    with Provider(["junk", scored()]) as provider:
        assert sorting(flow).run(**at(provider)).structured == 0.75
    with Provider(["junk", "junk", scored()]) as provider:
        workflow = sorting(flow, f"fallback: {{model: hosted_vllm/other, api_base: '{provider.url}'}}")
        assert workflow.run(**at(provider)).structured == 0.75


def test_a_model_object_can_give_them(flow):
    token = TokenLogprob
    tokens = (token('{"kind": "', 0), token("bug", log(0.6), (("bill", log(0.2)),)), token('"}', 0))
    can = surestep.Capabilities(tools=True, logprobs=True)
    played = play(sorting(flow), [surestep.ModelReply(TEXT, logprobs=tokens)], can=can)
    assert played.result.structured == 0.75 and played.model.requests[0].logprobs
    assert played.of("model_called")[0].reply.logprobs == ()


def test_a_reply_without_them_is_not_reused_where_they_are_needed(flow, tmp_path):
    store = tmp_path / "runs.db"
    with Provider([scored()], repeat=True) as provider:
        first = sorting(flow, end="'{{ output }}'").run(**at(provider), store=store)
        second = sorting(flow).rerun(first, **at(provider), store=store)
        third = sorting(flow).rerun(second, **at(provider), store=store)
    assert (second.structured, third.structured, len(provider.requests)) == (0.75, 0.75, 2)
