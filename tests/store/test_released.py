"""Stores that earlier releases wrote still open, and their runs go on with no call repeated."""

import json
import shutil
from pathlib import Path

import pytest

import surestep
from surestep.testing import ScriptedModel, tool_call

RELEASED = Path(__file__).with_name("released")


@pytest.fixture(params=["0.1.0"])
def store(request, tmp_path):
    return shutil.copy(RELEASED / f"{request.param}.db", tmp_path / "runs.db")


def test_its_runs_are_listed_and_shown(store, cli, tmp_path):
    listed = json.loads(cli("runs", "--store", store, "--json").stdout)
    assert {run["run_id"]: run["status"] for run in listed} == {
        "completed": "completed",
        "chatting": "waiting",
        "confirming": "waiting",
        "failed": "failed",
        "interrupted": "running",
    }
    shown = cli("show", "completed", "--store", store, "--json", "--report", "run.html")
    assert json.loads(shown.stdout)["structured"] == {"n": 30}
    assert "Weigh parcel 1." in (tmp_path / "run.html").read_text()
    shown = cli("show", "failed", "--store", store)
    assert "The provider is down." in shown.stdout + shown.stderr


@pytest.mark.parametrize(
    ("run_id", "replies", "waits", "uses"),
    [
        ("completed", [], {}, []),
        (
            "chatting",
            [tool_call("price", n=1), {"n": 1}, {"n": 30}],
            {"chat": "One.", "confirm": True},
            ["price", "charge"],
        ),
        ("confirming", [], {"confirm": True}, ["charge"]),
        ("failed", [{"n": 20}], {"confirm": True}, ["charge"]),
        ("interrupted", [], {"interrupted": {"result": {"n": 30}}}, []),
    ],
)
def test_its_runs_go_on(store, flow, run_id, replies, waits, uses):
    used, model = [], ScriptedModel(replies, capabilities=surestep.Capabilities(tools=True))
    tools = {name: lambda n, name=name: used.append(name) or {"n": n} for name in ("price", "charge")}
    resume = flow("name: order\nsteps: {pay: {set: edited}}").resume
    result = resume(run_id, store=store, model=model, tools=tools)
    for kind, answer in waits.items():
        assert [wait.kind for wait in result.waiting] == [kind]
        result = resume(result, answer=answer, store=store, model=model, tools=tools)
    assert (result.status, result.structured, result.path) == (
        "completed",
        {"n": 30},
        ["talk", "weigh", "pay"],
    )
    assert (len(model.requests), used) == (len(replies), uses)
