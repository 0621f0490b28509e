"""What all of a step's requests share comes first, where a prefix cache can hold it."""

import json

import pytest

import surestep
from support.play import play
from support.provider import Provider, Reply
from support.provider_calls import ANTHROPIC, GEMINI, OLLAMA, OPENAI

OUTPUT = "{type: object, properties: {team: {type: string}, size: {type: string}}, required: [team, size]}"
REPLY = {"team": "red", "size": "big"}


@pytest.fixture
def sorter(tmp_path):
    def load(*keys):
        lines = ["vars: {sizes: [big, small]}", "steps:", "  sort:", '    prompt: {text: "{{ input.text }}"}']
        lines += [f"    {key}" for key in (f"output: {OUTPUT}", *keys)]
        (tmp_path / "sort.yaml").write_text("\n".join(lines))
        return surestep.load(tmp_path / "sort.yaml")

    return load


@pytest.mark.parametrize("can", [None, *(surestep.Capabilities(*it) for it in [("full",), (None, True)])])
def test_the_fields_come_before_the_row(sorter, can):
    workflow = sorter("system: {text: Sort tickets.}")
    system, row = play(workflow, [REPLY], {"text": "My card broke"}, can).texts()
    assert system.startswith("Sort tickets.\n\n") and '"team"' in system
    assert row.startswith("My card broke") and len(row) < 45
    assert play(workflow, [REPLY], {"text": "Other"}, can).texts()[0] == system


def test_a_system_prompt_that_reads_the_row_follows_the_fields(sorter):
    played = play(sorter('system: {text: "For {{ input.text }}."}'), [REPLY], {"text": "Ann"})
    system = played.texts()[0]
    index, length = played.model.requests[0].constant_prefix
    assert index == 0 and '"team"' in system[:length] and system[length:] == "\n\nFor Ann."


def test_only_the_choices_that_vary_follow_the_row(sorter):
    workflow = sorter("choices: {team: input.teams, size: vars.sizes}")
    teams = [{"value": "red", "description": "Fire"}, "blue"]
    played = play(workflow, [REPLY], {"text": "Hot", "teams": teams}, surestep.Capabilities("full"))
    system, row = played.texts()
    assert '"big", "small"' in system and "blue" not in system
    assert row == 'Hot\n\n"team" must be one of "red", "blue": "red": Fire'
    assert "blue" in json.dumps(played.model.requests[0].schema)


@pytest.mark.parametrize(
    ("model", "is_marked"),
    [
        (ANTHROPIC, True),
        ("openrouter/anthropic/claude-sonnet-4.5", True),
        ("openrouter/openai/gpt-4o", False),
        *((model, False) for model in (OPENAI, GEMINI, OLLAMA)),
    ],
)
def test_the_prefix_is_marked_for_claude_alone(sorter, model, is_marked):
    with Provider([REPLY]) as provider:
        workflow = sorter('system: {text: "For {{ input.text }}."}')
        result = workflow.run({"text": "Ann"}, model=model, api_base=provider.url, api_key="test-key")
    assert result.structured == REPLY
    body = provider.requests[0].body
    assert json.dumps(body).count("cache_control") == is_marked
    if is_marked:
        constant, rest = body.get("system") or body["messages"][0]["content"]
        assert "cache_control" in constant and '"team"' in constant["text"] and rest["text"] == "For Ann."


def test_a_model_that_takes_no_system_message_gets_it_in_the_first_turn(sorter):
    with Provider([Reply("System role not supported", status=400), REPLY]) as provider:
        result = sorter().run({"text": "Ann"}, model="hosted_vllm/gemma", api_base=provider.url)
    [turn] = provider.requests[-1].messages
    assert result.structured == REPLY and provider.requests[-1].schema
    assert turn["role"] == "user" and '"team"' in turn["text"] and turn["text"].endswith("Ann")
