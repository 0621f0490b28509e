"""A stored run goes on with what it began with, wherever its project now lies."""

import json
import shutil

import pytest
from pydantic import BaseModel

import surestep
from support.provider import Provider
from surestep.testing import ScriptedModel

ASK_THEN = "steps:\n  wait: {ask: Go, routes: [goto: then]}\n  then: "


class Anything(BaseModel):
    pass


@pytest.mark.parametrize(
    ("text", "option"),
    [
        ("{prompt: {text: Hi}, model: nowhere/model}", {"model": ScriptedModel(["Hello"], repeat=True)}),
        ("{call: send}\ntools: {send: {command: ['false']}}", {"tools": {"send": lambda: "sent"}}),
        ("{set: {}}", {"on_response": {"then": lambda response: None}}),
        ("{set: {}}", {"output_models": {"then": Anything}}),
    ],
)
def test_what_could_not_be_saved_must_be_given_again(flow, store, text, option):
    workflow = flow(ASK_THEN + text)
    workflow.run(store=store, run_id="r", **option)
    with pytest.raises(surestep.UsageError, match=f"`{next(iter(option))}=`"):
        workflow.resume("r", answer="yes", store=store)
    assert workflow.resume("r", answer="yes", store=store, **option).status == "completed"


def test_a_model_that_is_not_needed_again_need_not_be_given(flow, store):
    workflow = flow("steps: {draft: {prompt: {text: Hi}, routes: [goto: sign]}, sign: {ask: Sign}}")
    workflow.run(store=store, run_id="r", model=ScriptedModel(["Hello"]))
    assert workflow.resume("r", answer="yes", store=store).status == "completed"


def test_a_key_reaches_its_server_and_is_not_saved(flow, cli, tmp_path):
    flow(ASK_THEN + "{prompt: {text: Hi}}")
    key = {"SURESTEP_API_KEY": "key-for-this-server"}
    with Provider(["Hello"]) as provider:
        cli("run", "flow.yaml", "--run-id", "r", "--model", "openai/m", "--api-base", provider.url, env=key)
        refused = cli("resume", "r", "--answer", '"yes"')
        assert refused.returncode == 2 and "--api-key" in refused.stderr
        assert cli("resume", "r", "--answer", '"yes"', "--api-key", *key.values()).returncode == 0
    headers = {name.lower(): value for name, value in provider.requests[0].headers.items()}
    assert headers["authorization"] == "Bearer key-for-this-server"
    assert all(b"key-for" not in file.read_bytes() for file in (tmp_path / ".surestep").glob("runs.db"))


@pytest.fixture
def project(write, tmp_path):
    write("old/tools/where.py", "def where():\n    return {'file': __file__}")
    write("old/prompts/unused.md", "Hi")
    write(
        "old/flows/inner.yaml",
        "tools: {where: {python: '../tools/where.py:where'}}\nsteps: {look: {call: where}}",
    )
    write("old/flows/main.yaml", ASK_THEN + "{workflow: inner.yaml}")
    return tmp_path / "old", tmp_path / "new"


@pytest.mark.parametrize("deploy", [shutil.move, shutil.copytree])
def test_a_moved_project_is_used_as_it_is_loaded(project, store, deploy):
    old, new = project
    surestep.load(old / "flows/main.yaml").run(store=store, run_id="r")
    deploy(old, new)
    (new / "flows/inner.yaml").write_text("steps: {edited: {set: 1}}")
    result = surestep.load(new / "flows/main.yaml").resume("r", answer="yes", store=store)
    assert result.structured == {"file": str(new / "tools/where.py")}


@pytest.mark.parametrize("absolute", [False, True])
@pytest.mark.parametrize("from_inside", [False, True])
def test_the_command_finds_a_moved_project(project, cli, tmp_path, absolute, from_inside):
    old, new = project
    cli("run", old / "flows/main.yaml" if absolute else "flows/main.yaml", "--run-id", "r", cwd=old)
    shutil.move(old, new)
    flags = "--store", new / ".surestep/runs.db"
    resumed = cli("resume", "r", "--answer", '"yes"', *flags, cwd=new if from_inside else tmp_path)
    assert json.loads(resumed.stdout) == {"file": str(new / "tools/where.py")}


@pytest.mark.parametrize(
    "store",
    [
        "mysql://ann:hunter2@db/runs",
        "sqlite:///runs.db",
        ":memory:",
        "file:x",
        "host=db password=hunter2",
    ],
)
def test_a_database_address_makes_no_file(flow, cli, tmp_path, monkeypatch, store):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(surestep.StoreError, match="path of a SQLite file"):
        flow("steps: {one: {set: 1}}").run(store=store)
    ran = cli("run", "flow.yaml", "--store", store)
    assert ran.returncode == 2 and "hunter2" not in ran.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["flow.yaml"]
