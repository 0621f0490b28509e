import asyncio
import json
import re

import pytest

import surestep
from support.provider_calls import open_model
from surestep.adapters.models.local.files import model_folder
from surestep.adapters.models.local.host import host
from surestep.adapters.models.local.runaway import is_looping
from surestep.errors import MissingExtraError, ModelError, UnsupportedError
from surestep.model import Attachment, Message, ModelRequest

HUB_ID = "HuggingFaceTB/SmolLM2-360M-Instruct"
SMALL = f"local/{HUB_ID}"


def ask(text, model=SMALL, attachments=(), **fields):
    return asyncio.run(
        open_model(model).complete(ModelRequest((Message("user", text, attachments=attachments),), **fields))
    )


def test_without_the_extra_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setattr("surestep.adapters.models.local.model.find_spec", lambda name: None)
    with pytest.raises(MissingExtraError, match=r"\[local\]"):
        open_model(SMALL)


def test_a_folder_that_is_no_model_gets_a_plain_error(tmp_path):
    for source in ("", "no-owner", tmp_path / "absent"):
        with pytest.raises(ModelError, match="names no model"):
            ask("Hi", f"local/{source}")
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        with pytest.raises(ModelError, match=f"has no {name}"):
            ask("Hi", f"local/{tmp_path}")
        (tmp_path / name).write_text("{}")
    with pytest.raises(ModelError, match="could not be loaded"):
        ask("Hi", f"local/{tmp_path}")


def test_a_folder_is_relative_to_the_current_one_wherever_it_is_named(flow, tmp_path, monkeypatch):
    workflow = flow("steps: {a: {prompt: {text: Hi}, model: local/mine}}", "flows/flow.yaml")
    (tmp_path / "flows/mine").mkdir()
    monkeypatch.chdir(tmp_path)
    assert workflow.run().error.endswith(f"relative to {tmp_path}.")
    (tmp_path / "mine").mkdir()
    assert "has no config.json" in workflow.run().error


def test_attachments_are_refused():
    with pytest.raises(ModelError, match="reads text only"):
        ask("Look", attachments=(Attachment("data:image/png;base64,"),))


def test_a_loop_is_told_from_a_regular_list():
    assert is_looping(["1", *"0" * 40])
    assert is_looping(["So", *["it", "goes", "on", "."] * 30])
    assert not is_looping(["1", *"0" * 39])
    assert not is_looping(["0", ",", " "] * 30)
    assert not is_looping([token for n in range(200) for token in ("{", "id", ":", str(n), "}", ",")])


@pytest.mark.real_model
@pytest.mark.parametrize("mode", ["prompted", "auto"])
def test_a_workflow_runs_on_a_real_model(write, mode, capfd):
    path = write(
        "flow.yaml",
        f"""
        version: 1
        name: capital
        steps:
          ask:
            prompt: {{text: "What is the capital of France?"}}
            output: {{type: object, properties: {{city: {{enum: [Rome, Paris]}}}}, required: [city]}}
            mode: {mode}
            params: {{max_tokens: 40}}
        """,
    )
    result = surestep.load(path).run({}, model=SMALL)
    assert (result.status, result.usage.model_calls) == ("completed", 1)
    assert result.structured["city"] in ("Rome", "Paris")  # A model this small gets the shape, not the fact.
    assert capfd.readouterr().out == ""


@pytest.mark.real_model
def test_a_real_model_gives_a_confidence(flow):
    workflow = flow(
        """
        steps:
          toss:
            prompt: {text: Toss a coin.}
            output: {type: object, properties: {side: {enum: [heads, tails]}}, required: [side]}
            routes: [end: {score: "{{ confidence }}"}]
        """
    )
    result = workflow.run({}, model=SMALL)
    assert (result.status, result.warnings) == ("completed", [])
    assert 0.25 < result.structured["score"] < 1  # The likelier of two, and neither is certain.


@pytest.mark.real_model
def test_a_constrained_reply_streams_on_one_line():
    schema = {
        "type": "object",
        "properties": {"n": {"enum": [7]}},
        "required": ["n"],
        "additionalProperties": False,
    }
    chunks = []
    reply = ask("Hi", schema=schema, on_chunk=chunks.append)
    assert (reply.text, reply.finish) == ('{"n": 7}', "stop")
    assert len(chunks) > 1
    assert "".join(chunk.text for chunk in chunks) == reply.text
    assert min(reply.input_tokens, reply.output_tokens) > 0


@pytest.mark.real_model
def test_an_endless_string_is_cut_off_early():
    reply = ask("Hi", schema={"type": "string", "pattern": "^0{900}$"})
    assert reply.finish == "length"
    assert re.fullmatch('"0{40,99}', reply.text)


@pytest.mark.real_model
def test_the_model_serves_the_next_call_after_each_kind_of_trouble():
    def leave(chunk):
        raise KeyError

    with pytest.raises(KeyError):
        ask("Write a very long story.", on_chunk=leave)
    with pytest.raises(ModelError, match="longer than the 8,192 tokens"):
        ask("word " * 9000)
    with pytest.raises(UnsupportedError):
        ask("Hi", schema={"type": "string", "pattern": "(?=a)"})
    with pytest.raises(ModelError, match="perhaps for lack of memory"):
        ask("Write a very long story.", on_chunk=lambda chunk: host().kill())
    assert json.loads(ask("Hi", schema={"enum": ["ok"]}).text) == "ok"


@pytest.mark.real_model
def test_a_cached_model_needs_no_network(monkeypatch):
    folder = model_folder(HUB_ID)
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("connected"))
    monkeypatch.setattr("socket.getaddrinfo", lambda *_: pytest.fail("looked a host up"))
    assert model_folder(HUB_ID) == folder


@pytest.mark.real_model
def test_a_model_that_another_program_cached_in_part_is_completed(tmp_path, monkeypatch):
    commit, repository = model_folder(HUB_ID).name, tmp_path / f"models--{HUB_ID.replace('/', '--')}"
    (snapshot := repository / "snapshots" / commit).mkdir(parents=True)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        (snapshot / name).write_text("{}")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    assert model_folder(HUB_ID) == snapshot
    assert "chat_template" in json.loads((snapshot / "tokenizer_config.json").read_bytes())
