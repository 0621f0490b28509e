import pytest

from support.play import play
from support.provider import Provider, Reply


def test_env_reaches_the_provider_and_its_key_nothing_else(flow, monkeypatch):
    workflow = flow("""
        defaults:
          model: "{{ env.MY_MODEL }}"
          api_base: "{{ env.MY_URL }}"
          params: {api_key: "{{ env.MY_KEY }}", temperature: 0.25}
        steps: {say: {prompt: {text: Hi}}}
    """)
    with Provider([Reply("Wrong key sesame-1234 for private-model", status=400)]) as provider:
        values = {"MY_MODEL": "openai/private-model", "MY_URL": provider.url, "MY_KEY": "sesame-1234"}
        for name, value in values.items():
            monkeypatch.setenv(name, value)
        played = play(workflow, model=None)
    [request] = provider.requests
    assert (request.model, request.body["temperature"]) == ("private-model", 0.25)
    assert "sesame-1234" in str(request.headers)
    told = "".join(event.model_dump_json() + repr(event) for event in played.events)
    assert played.result.status == "failed"
    assert "sesame-1234" not in told and "openai/private-model" in told


def test_the_environment_names_the_model_that_nobody_else_does(flow, monkeypatch):
    workflow = flow("steps: {say: {prompt: {text: Hi}}}")
    assert "SURESTEP_MODEL" in workflow.run().error
    monkeypatch.setenv("SURESTEP_MODEL", "openai/from-env")
    with Provider(["a", "b"]) as provider:
        workflow.run(api_base=provider.url)
        workflow.run(model="openai/from-caller", api_base=provider.url)
    assert [request.model for request in provider.requests] == ["from-env", "from-caller"]


@pytest.mark.parametrize(("model", "keeps"), [("openai/other", True), ("ollama_chat/other", False)])
def test_the_files_key_goes_only_to_its_own_provider(flow, model, keeps):
    workflow = flow("steps: {say: {prompt: {text: Hi}, model: openai/mine, params: {api_key: sesame-1234}}}")
    with Provider(["Hello"]) as provider:
        assert workflow.run(model=model, api_base=provider.url).raw_answer == "Hello"
    assert ("sesame-1234" in str(provider.requests[0].headers)) is keeps


def test_a_secret_that_comes_back_as_a_number_is_masked(flow, monkeypatch):
    monkeypatch.setenv("MY_PIN", "73110284")
    workflow = flow("""
        tools: {echo: {command: [echo, '{"pin": {{ env.MY_PIN }}, "others": [{{ env.MY_PIN }}.0, 7, true]}']}}
        steps: {say: {call: echo}}
    """)
    assert workflow.run().structured == {"pin": "[env.MY_PIN]", "others": ["[env.MY_PIN]", 7, True]}
