"""What a call is billed."""

import json
from pathlib import Path

import pytest

from support.provider import Reply
from support.provider_calls import ANTHROPIC, GEMINI, answer, completion
from surestep.adapters.models.remote.bridge.library import load_litellm
from surestep.adapters.models.remote.catalog import catalog_row
from surestep.adapters.models.remote.prices import Prices
from surestep.adapters.models.remote.vendors import VENDORS

HI = {"content": "Hi"}
AZURE = {"api_key": "k", "base_model": "azure/gpt-4.1"}
CACHED = {"usage": {"prompt_tokens_details": {"cached_tokens": 800}}}
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


def vendors_rows():
    path = Path(load_litellm().__file__).with_name("model_prices_and_context_window_backup.json")
    rows = json.loads(path.read_bytes())
    return {name: row for name, row in rows.items() if row.get("litellm_provider") in VENDORS}


def test_a_row_is_found_in_the_file_as_a_parser_finds_it():
    assert [name for name, row in vendors_rows().items() if catalog_row(name) != row] == []
    assert catalog_row("input_cost_per_token") == catalog_row('odd"\n') == {}


@pytest.mark.parametrize("tier", [None, "priority", "flex"])
@pytest.mark.parametrize("read", [1000, 300_000])
def test_prices_agree_with_litellms(tier, read):
    litellm, differing = load_litellm(), {}
    usage = {"prompt_tokens": read, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 800}}
    for name, row in vendors_rows().items():
        if row.get("mode") == "chat" and row.get("input_cost_per_token"):
            theirs = litellm.cost_per_token(
                name,
                read,
                100,
                custom_llm_provider=row["litellm_provider"],
                usage_object=litellm.Usage(**usage),
                service_tier=tier,
            )
            if (ours := Prices(row).of_tokens(read, 100, usage, tier)) != pytest.approx(sum(theirs)):
                differing[name] = ours, sum(theirs)
    assert differing == {}


@both_ways
@pytest.mark.parametrize(
    ("model", "params", "fields", "cost"),
    [
        ("openai/gpt-4.1", {}, {"service_tier": "priority"}, 0.0049),
        ("openai/gpt-4.1", {"service_tier": "priority"}, {"service_tier": "default"}, 0.0028),
        ("openai/gpt-4.1", {}, CACHED, 0.0016),
        ("openai/mine", {"base_model": "gpt-4.1"}, {}, 0.0028),
        ("azure/mine", AZURE, {}, 0.0028),
        ("azure/mine", AZURE, CACHED, 0.0016),
        ("azure/mine", AZURE, {"service_tier": "priority"}, 0.0049),
        ("openai/gpt-4o-search-preview", {}, {}, 0.0035 + 0.025),
        ("perplexity/sonar", {}, {}, 0.0011 + 0.005),
        ("deepseek/deepseek-chat", {}, {"usage": {"prompt_cache_hit_tokens": 1000}}, 0.00007),
        ("openrouter/openai/gpt-4.1", {}, {"usage": {"cost": 0}}, 0),
        (
            "openrouter/m",
            {},
            {"usage": {"cost": 1, "is_byok": True, "cost_details": {"upstream_inference_cost": 20}}},
            21,
        ),
        ("openai/m", {"input_cost_per_token": 1, "output_cost_per_token": 1}, {"usage": {"cost": 5}}, 1100),
    ],
)
def test_the_bill_follows_the_reply(stream, model, params, fields, cost):
    reply, request = answer(model, completion(HI, **fields), params=params, stream=stream)
    assert reply.cost == pytest.approx(cost)
    assert not request.body.keys() & {"base_model", "input_cost_per_token", "api_key"}


def test_anthropic_bills_its_cache_and_its_searches():
    usage = {"input_tokens": 100, "output_tokens": 10, "server_tool_use": {"web_search_requests": 2}}
    usage |= {"cache_read_input_tokens": 1000, "cache_creation_input_tokens": 200}
    body = {"id": "m", "model": "m", "content": [{"type": "text", "text": "Hi"}], "stop_reason": "end_turn"}
    reply, _ = answer(ANTHROPIC, Reply(body=body | {"usage": usage}))
    assert reply.cost == pytest.approx((100 * 3 + 10 * 15 + 1000 * 0.3 + 200 * 3.75) / 1e6 + 2 * 0.01)


def test_gemini_bills_a_search_once():
    def cost(**grounding):
        candidate = {"content": {"role": "model", "parts": [{"text": "Hi"}]}, "finishReason": "STOP"}
        usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
        return answer(GEMINI, Reply(body={"candidates": [candidate | grounding], "usageMetadata": usage}))[
            0
        ].cost

    assert cost(groundingMetadata={"webSearchQueries": ["a", "b"]}) - cost() == pytest.approx(0.035)
