"""Which `params` reach a provider, and which `validate` reports."""

import subprocess
import sys

import pytest

import surestep
from support.provider import Provider
from support.provider_calls import ANTHROPIC, HELLO, OPENAI, answer, call
from surestep.model import Message
from surestep.testing import ScriptedModel

FREE = "input_cost_per_token: 0, output_cost_per_token: 0"


def text_with(params, model=OPENAI):
    return f"steps:\n  say:\n    prompt: {{text: Hi}}\n    model: {model}\n    params: {{{params}}}"


@pytest.mark.parametrize("written", ["ollama_chat/tiny", "openai/mine"])
def test_prices_never_go_to_another_model(flow, written):
    with Provider(["Hello"], repeat=True) as provider:
        workflow = flow(text_with(FREE, written))
        assert workflow.run(model=OPENAI, api_base=provider.url).usage.cost > 0
        assert workflow.run(model=written, api_base=provider.url).usage.cost == 0


@pytest.mark.parametrize(("model", "kept"), [(OPENAI, {"temperature", "seed"}), (ANTHROPIC, {"temperature"})])
def test_another_provider_gets_only_the_portable_params_that_it_has(flow, model, kept):
    params = "temperature: 0, seed: 1, num_ctx: 9, min_p: 0.1, extra_body: {shift: false}, headers: {X-A: b}"
    with Provider(["Hello"]) as provider:
        flow(text_with(params, "ollama_chat/tiny")).run(model=model, api_base=provider.url)
    [request] = provider.requests
    assert request.body.keys() & {"temperature", "seed", "num_ctx", "min_p", "shift"} == kept
    assert "x-a" not in request.headers


@pytest.mark.parametrize("moves", [False, True])
def test_another_model_keeps_a_servers_key_and_params_only_on_that_server(flow, moves):
    with Provider(["Hello"]) as own, Provider(["Hello"]) as other:
        asked = other if moves else own
        flow(f"""
            defaults: {{model: openai/mine, api_base: "{own.url}", params: {{num_ctx: 9, api_key: sesame}}}}
            steps: {{say: {{prompt: {{text: Hi}}}}}}
        """).run(model=OPENAI, api_base=asked.url)
    [request] = asked.requests
    assert ["num_ctx" in request.body, "sesame" in request.headers["authorization"]] == [not moves] * 2


def test_a_model_object_gets_only_portable_params(flow):
    model = ScriptedModel(["Hello"])
    flow(text_with(f"temperature: 0, num_ctx: 9, api_key: sesame, {FREE}")).run(model=model)
    assert model.requests[0].params == {"temperature": 0}


def test_a_switch_is_not_sent_even_unchecked():
    params = {
        "mock_response": "Fake.",
        "custom_llm_provider": "anthropic",
        "extra_body": {"n": 3, "top_a": 1},
    }
    with Provider(["Real."]) as provider:
        assert call(OPENAI, provider.url, params=params).text == "Real."
    assert provider.requests[0].body.keys() == {"model", "messages", "top_a"}


@pytest.mark.parametrize(
    ("params", "at", "said"),
    [
        ("mock_response: Fake.", "mock", "fakes the call"),
        ("caching: true", "caching", "cache"),
        ("success_callback: [langfuse]", "success", "logging"),
        ("custom_llm_provider: groq", "custom", "elsewhere"),
        ("extra_body: {n: 3}", "n: 3", "sets `n` itself"),
        ("temprature: 0", "temp", "`temperature`"),
        ("maxTokens: 5", "max", "`max_tokens`"),
        ("max_token: 5", "max", "`max_tokens`"),
        ("tpo_p: 1", "tpo", "`top_p`"),
        ("temperature: hot", "hot", "a number"),
        ("max_tokens: 1.5", "1.5", "a whole number"),
        ("stop: [1]", "[1]", "texts"),
        ("seed: '{{ env.SEED }}'", "'{{", "`| int`"),
    ],
)
def test_a_bad_param_is_reported_at_its_position(write, params, at, said):
    text = "version: 1\n" + text_with(params)
    [found] = surestep.validate(write("flow.yaml", text))
    assert (found.severity, found.line) == ("error", 6)
    assert text.splitlines()[5][found.column - 1 :].startswith(at) and said in found.message


def test_a_param_that_is_as_near_to_two_gets_no_fix(write):
    [found] = surestep.validate(write("flow.yaml", "version: 1\n" + text_with("top_l: 1")))
    assert "`top_p` or `top_k`" in found.message and found.fix is None


def test_a_vendors_own_params_are_no_finding(write):
    names = """top_a min_tokens max_new_tokens max_output_tokens num_keep num_gpu num_batch repeat_last_n
        mirostat think reasoning provider route transforms guided_json best_of stop_sequences stop_token_ids
        prompt_cache_key cache_control cache_prompt metadata aws_region_name vertex_project safe_prompt
        random_seed length_penalty base_model organization speed n_keep typ_p top_n_sigma echo"""
    params = ", ".join(f"{name}: 1" for name in names.split()) + ", seed: '{{ env.SEED | int }}', stop: null"
    assert surestep.validate(write("flow.yaml", "version: 1\n" + text_with(params))) == []


def test_checking_params_does_not_import_litellm(write):
    code = "import sys, surestep; assert surestep.validate(sys.argv[1]); assert 'litellm' not in sys.modules"
    subprocess.run(
        [sys.executable, "-c", code, write("f.yaml", "version: 1\n" + text_with("temprature: 0"))], check=True
    )


@pytest.mark.parametrize(
    ("model", "more", "sent"),
    [
        (OPENAI, {}, {"temperature", "max_tokens"}),
        ("openai/o3", {}, {"max_completion_tokens"}),
        ("openai/gpt-5-mini", {}, {"max_completion_tokens"}),
        ("openai/gpt-5.1", {}, {"temperature", "max_completion_tokens"}),
        ("openai/gpt-5.1", {"reasoning_effort": "low"}, {"max_completion_tokens"}),
        ("openai/gpt-oss-20b", {}, {"temperature", "max_tokens"}),
        ("openai/o1-distilled-by-me", {}, {"temperature", "max_tokens"}),
        ("azure/o3", {"api_key": "k"}, {"max_completion_tokens"}),
        (ANTHROPIC, {"thinking": {"type": "enabled", "budget_tokens": 1024}}, {"max_tokens"}),
    ],
)
def test_a_model_that_refuses_a_temperature_is_sent_none(model, more, sent):
    _, request = answer(model, "Hi", params={"temperature": 0, "max_tokens": 2000, **more})
    assert request.body.keys() & {"temperature", "max_tokens", "max_completion_tokens"} == sent


def test_a_param_that_asks_something_of_litellm_still_works():
    with Provider(["Hi"]) as provider:
        call(
            OPENAI,
            provider.url,
            Message("system", "Be brief"),
            HELLO,
            params={"supports_system_message": False},
        )
    assert [message["role"] for message in provider.requests[0].messages] == ["user"]


def test_drop_params_leaves_out_what_the_model_lacks():
    _, request = answer(OPENAI, "Hi", params={"drop_params": True, "reasoning_effort": "low", "seed": 1})
    assert request.body.keys() == {"model", "messages", "seed"}
