"""A run with `env=` uses that environment alone, on both transports."""

import asyncio
import json
import os

import pytest

import surestep
from support.http_server import Reply as HttpReply
from support.http_server import serving
from support.provider import Provider, Reply
from support.provider_calls import ANTHROPIC, GEMINI, OPENAI
from surestep.testing import ScriptedModel

ONE_STEP = "steps: {say: {prompt: {text: Hello}}}"
OURS = "process-secret-0123456789"


def sent(request):
    return f"{request.path} {request.headers}"


@pytest.mark.parametrize("model", [OPENAI, ANTHROPIC, GEMINI])
def test_tenants_at_once_each_send_their_own_key(flow, monkeypatch, model):
    stem = model.partition("/")[0].upper()
    for name in (f"{stem}_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_ORG_ID"):
        monkeypatch.setenv(name, OURS)
    workflow = flow("input: {type: string}\nsteps: {say: {prompt: {text: 'I am {{ input }}'}}}")

    async def crowd(url):
        runs = (
            workflow.arun(name, model=model, env={f"{stem}_API_KEY": f"key-{name}", f"{stem}_API_BASE": url})
            for name in ("acme", "globex") * 3
        )
        return await asyncio.gather(*runs)

    with Provider([Reply("Hi", headers={"Set-Cookie": "session=crumb"})], repeat=True) as provider:
        results = [*asyncio.run(crowd(provider.url)), *asyncio.run(crowd(provider.url))]
    assert {result.status for result in results} == {"completed"}
    for request in provider.requests:
        assert f"key-{request.text.rpartition(' ')[2]}" in sent(request)
        assert OURS not in sent(request)
        assert "crumb" not in sent(request)
    assert os.environ[f"{stem}_API_KEY"] == OURS


@pytest.mark.parametrize(
    "model", [OPENAI, ANTHROPIC, GEMINI, "azure/m", "bedrock/m", "vertex_ai/gemini-2.5-flash", "xai/grok-3"]
)
def test_a_tenant_with_no_key_never_gets_the_key_of_the_process(flow, monkeypatch, model):
    stem = model.partition("/")[0].upper()
    for name in (f"{stem}_API_KEY", "AZURE_AD_TOKEN", "AWS_BEARER_TOKEN_BEDROCK", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, OURS)
    with Provider(["Hi"], repeat=True) as provider:
        result = flow(ONE_STEP).run(model=model, env={f"{stem}_API_BASE": provider.url})
    assert not any(OURS in sent(request) for request in provider.requests)
    assert provider.requests or "`env=`" in result.error


def test_aws_signs_with_the_keys_of_the_tenant_alone(flow, monkeypatch):
    for name in (
        "AWS_ACCESS_KEY_ID",
        "AWS_SECRET_ACCESS_KEY",
        "AWS_SESSION_TOKEN",
        "AWS_BEARER_TOKEN_BEDROCK",
    ):
        monkeypatch.setenv(name, OURS)
    with serving() as server:
        for name in ("ACME", "GLOBEX"):
            env = {"AWS_ACCESS_KEY_ID": name, "AWS_SECRET_ACCESS_KEY": "s" * 20, "AWS_REGION": "eu-west-1"}
            flow("steps: {say: {prompt: {text: Hello}, retry: {attempts: 0}}}").run(
                model="bedrock/converse/m", env=env | {"BEDROCK_API_BASE": server.url}
            )
            assert f"Credential={name}/" in server.requests[-1].headers["Authorization"]
            assert OURS not in str(server.requests[-1].headers)


def test_fallbacks_and_sub_workflows_use_it_and_its_key_is_masked(flow, monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", OURS)
    flow(
        "steps: {say: {prompt: {text: Hello}, model: openai/a, fallback: groq/b, retry: {attempts: 0}}}",
        "inner.yaml",
    )
    with Provider([Reply(status=500), "Your key is tenant-key-0123"]) as provider:
        env = {
            "GROQ_API_KEY": "tenant-key-0123",
            "GROQ_API_BASE": provider.url,
            "OPENAI_API_BASE": provider.url,
        }
        result = flow("steps: {call: {workflow: inner.yaml}}").run(env=env)
    assert "tenant-key-0123" in sent(provider.requests[1])
    assert result.raw_answer == "Your key is [env.GROQ_API_KEY]"


def test_the_model_and_the_profile_of_the_process_do_not_apply(flow, monkeypatch):
    monkeypatch.setenv("SURESTEP_MODEL", "local/nothing")
    monkeypatch.setenv("SURESTEP_PROFILE", "dev")
    assert "no model is named" in flow(ONE_STEP).run(env={}).error
    workflow = flow("vars: {n: 1}\nprofiles: {dev: {vars: {n: 2}}}\nsteps: {a: {set: '{{ vars.n }}'}}")
    assert [workflow.run(env=env).structured for env in ({}, {"SURESTEP_PROFILE": "dev"})] == [1, 2]


def test_embeddings_are_neither_signed_nor_cached_for_another_tenant(flow, write, monkeypatch, tmp_path):
    def vectors(request):
        texts = json.loads(request.body)["input"]
        return HttpReply({"data": [{"index": n, "embedding": [1, n]} for n in range(len(texts))]})

    monkeypatch.setenv("SURESTEP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("OPENAI_API_KEY", OURS)
    write("rows.jsonl", '{"text": "One", "n": 1}')
    workflow = flow("""
        input: {type: object, properties: {text: {type: string}}, required: [text]}
        steps:
          say:
            prompt: {text: "{{ input.text }}"}
            output: COUNT
            shots: {from: rows.jsonl, by: input.text, embed: openai/small}
        """)
    with serving() as server:
        server.replies += [vectors] * 4
        for name in ("acme", "globex", "acme"):
            env = {"OPENAI_API_KEY": name, "OPENAI_API_BASE": server.url}
            assert workflow.run({"text": "Two"}, model=ScriptedModel([{"n": 2}]), env=env).structured
    keys = [request.headers["Authorization"] for request in server.requests]
    assert keys == ["Bearer acme"] * 2 + ["Bearer globex"] * 2


def test_a_value_that_is_not_text_is_refused(flow):
    with pytest.raises(surestep.UsageError, match="'OPENAI_API_KEY' has NoneType"):
        flow(ONE_STEP).run(env={"OPENAI_API_KEY": None})


def test_models_gives_an_id_or_an_object_for_each_name(flow):
    flow(
        "steps: {say: {prompt: {text: Hello}, model: fast, fallback: strong, retry: {attempts: 0}}}",
        "inner.yaml",
    )
    broken = ScriptedModel([surestep.ModelError("down", "outage")])
    with Provider(["Hi"]) as provider:
        result = flow("steps: {call: {workflow: inner.yaml}}").run(
            models={"fast": broken, "strong": OPENAI}, env={"OPENAI_API_BASE": provider.url}
        )
    assert (result.raw_answer, len(broken.requests), provider.requests[0].model) == ("Hi", 1, "gpt-4o-mini")
