"""Where a key from the environment goes. Every address here is a loopback server's."""

from contextlib import suppress

import pytest

import surestep
from support.provider import Provider, Reply
from support.provider_calls import ANTHROPIC, GEMINI, OLLAMA, OPENAI, call
from surestep.adapters.models.remote.credentials import may_have_our_credentials
from surestep.adapters.models.remote.endpoint import find_endpoint
from surestep.errors import ModelError

OWN_KEYS = {
    OPENAI: "OPENAI_API_KEY",
    ANTHROPIC: "ANTHROPIC_API_KEY",
    GEMINI: "GOOGLE_API_KEY",
    OLLAMA: "OLLAMA_API_KEY",
    "hosted_vllm/m": "HOSTED_VLLM_API_KEY",
    "sambanova/m": "SAMBANOVA_API_KEY",
    "litellm_proxy/m": "LITELLM_PROXY_API_KEY",
    "together_ai/m": "TOGETHERAI_API_KEY",
    "deepseek/m": "DEEPSEEK_API_KEY",
    "openrouter/m": "OR_API_KEY",
    "groq/m": "GROQ_API_KEY",
    "azure/m": "AZURE_OPENAI_API_KEY",
}


@pytest.fixture
def server(monkeypatch):
    for name in OWN_KEYS.values():
        monkeypatch.setenv(name, f"canary-{name}")
    with Provider(["Hello"], repeat=True) as provider:
        monkeypatch.setenv("MODEL_SERVER", provider.url)
        yield provider


def asking(flow, settings):
    return flow(f"steps: {{say: {{prompt: {{text: Hi}}, retry: {{attempts: 0}}, {settings}}}}}")


def keys_at(server):
    assert server.requests
    return [
        name
        for name in [*OWN_KEYS.values(), "ANTHROPIC_AUTH_TOKEN"]
        if f"canary-{name}" in str(server.requests)
    ]


@pytest.mark.parametrize("model", [model for model in OWN_KEYS if model != "azure/m"])
def test_an_address_that_is_written_or_passed_gets_no_key(flow, server, model, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "canary-ANTHROPIC_AUTH_TOKEN")
    assert asking(flow, f"model: {model}, api_base: '{server.url}'").run().raw_answer == "Hello"
    assert asking(flow, f"model: {model}").run(api_base=server.url).raw_answer == "Hello"
    assert keys_at(server) == []


@pytest.mark.parametrize("model", OWN_KEYS)
def test_an_address_from_the_environment_gets_the_providers_own_key_alone(flow, server, model, monkeypatch):
    workflow = asking(flow, f"model: {model}, api_base: '{{{{ env.MODEL_SERVER }}}}'")
    workflow.run()
    assert keys_at(server) == [OWN_KEYS[model]]
    server.requests.clear()
    monkeypatch.delenv(OWN_KEYS[model])
    workflow.run()
    assert "canary" not in str(server.requests)


def test_a_written_address_that_the_environment_also_names_gets_the_key(flow, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    asking(flow, f"model: {OPENAI}, api_base: '{server.url}/other'").run()
    assert keys_at(server) == ["OPENAI_API_KEY"]


@pytest.mark.parametrize("address", ['{{ env.UNSET | default("URL") }}', "URL/{{ env.MODEL_SERVER[:0] }}"])
def test_an_address_that_only_mentions_env_gets_no_key(flow, server, address, monkeypatch):
    monkeypatch.setenv("MODEL_SERVER", "http://127.0.0.1")
    asking(flow, f"model: {OPENAI}, api_base: '{address.replace('URL', server.url)}'").run()
    assert keys_at(server) == []


def test_a_fallback_gets_neither_the_environments_key_nor_the_first_models(flow, server):
    with Provider([Reply(status=500)]) as first:
        own = f"api_base: '{first.url}', params: {{api_key: '{{{{ env.OPENAI_API_KEY }}}}'}}"
        asking(flow, f"model: {OPENAI}, {own}, fallback: {{model: {OPENAI}, api_base: '{server.url}'}}").run()
    assert (keys_at(first), keys_at(server)) == (["OPENAI_API_KEY"], [])


@pytest.mark.parametrize(
    ("model", "variable"), [("bedrock/m", "AWS_BEARER_TOKEN_BEDROCK"), ("azure/m", "AZURE_AD_TOKEN")]
)
def test_a_clouds_sign_in_is_not_used_for_a_written_address(flow, server, model, variable, monkeypatch):
    monkeypatch.setenv(variable, "canary-cloud")
    result = asking(flow, f"model: {model}, api_base: '{server.url}'").run()
    assert "would send credentials from the environment" in result.error
    assert server.requests + server.strays == []


def test_a_401_says_how_to_pass_a_key(flow, server):
    with Provider([Reply(status=401)]) as strict:
        error = asking(flow, f"model: {OPENAI}, api_base: '{strict.url}'").run().error
    assert all(way in error for way in ("--api-key", "`api_key=`", "`params.api_key`"))


@pytest.mark.parametrize(
    ("model", "address", "is_own"),
    [
        (OPENAI, "https://api.openai.com/v1", True),
        (OPENAI, "http://api.openai.com/v1", False),
        (OPENAI, "https://api.openai.com.example/v1", False),
        (OPENAI, "https://api.groq.com/openai/v1", False),
        ("groq/m", "https://api.groq.com/openai/v1", True),
        ("azure/m", "https://mine.openai.azure.com", True),
        ("huggingface/https://models.example/m", None, False),
    ],
)
def test_a_vendors_own_address_is_known_without_a_request(model, address, is_own):
    assert may_have_our_credentials(find_endpoint(model, address, False, {}, {})) is is_own


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("model", [OPENAI, OLLAMA, ANTHROPIC, GEMINI, "azure/m", "mistral/m"])
def test_a_redirect_takes_no_key_to_another_server(server, model, stream):
    params = {"api_key": "canary-key", "extra_headers": {"X-Gateway": "canary-header"}}
    with (
        Provider(lambda request: Reply(status=307, headers={"Location": server.url + request.path})) as first,
        suppress(ModelError),
    ):
        call(model, first.url, params=params, stream=stream)
    assert "canary-key" in str(first.requests) and "canary" not in str(server.requests)


@pytest.mark.parametrize("model", [OPENAI, "openai/responses/m", "custom_openai/m", "deepinfra/m", "groq/m"])
def test_the_organisation_and_project_go_only_where_the_key_may(server, model, monkeypatch):
    for name in ("OPENAI_ORGANIZATION", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "canary-account")
    with Provider([Reply(status=500)], repeat=True) as other:
        for is_named in (False, True):
            monkeypatch.setenv("OPENAI_BASE_URL", other.url if is_named else server.url)
            with pytest.raises(ModelError):
                call(model, other.url)
            sent = [value for value in other.requests.pop().headers.values() if value == "canary-account"]
            assert len(sent) == 2 * (is_named and "openai/" in model)


def test_each_run_of_a_loaded_workflow_uses_and_masks_the_key_of_its_time(write, monkeypatch):
    workflow = surestep.load(write("flow.yaml", "steps: {say: {prompt: {text: Hi.}, model: openai/any}}"))
    with Provider(lambda request: Reply(request.headers["authorization"])) as provider:
        monkeypatch.setenv("OPENAI_API_BASE", provider.url)
        for key in ("the-first-key-123", "the-second-key-456"):
            monkeypatch.setenv("OPENAI_API_KEY", key)
            assert workflow.run().raw_answer == "Bearer [env.OPENAI_API_KEY]"
            assert provider.requests[-1].headers["authorization"] == f"Bearer {key}"
