import asyncio
import os
import re
import sys
from pathlib import Path

import surestep
from support.consoles import ASK, BANK, PAY, start
from support.serving import client_for
from support.temporal import Process, until
from surestep.hosts.options import Options
from surestep.hosts.sql.host import StoreHost


def files(client):
    return {Path(one["key"]).name: one for one in client.get("/console/workflows").json()}


def test_a_run_that_nobody_works_on_waits_to_be_resumed(apps, talker):
    with surestep.Store(apps.store) as store:
        left = StoreHost(store).submit(apps.load("say").program, {"name": "Ada"}, Options(), "left")
        asyncio.run(left)
    client = apps.ui()
    start(client, "ask")
    shown = client.get("/console/run?id=left").json()
    assert (shown["status"], shown["canResume"], talker.prompts) == ("unattended", True, [])
    assert client.post("/runs/left/resume").json()["status"] == "completed"


def test_the_runs_of_an_evaluation_are_listed_only_by_their_id(apps):
    apps.load("ask").evaluate([{"n": 1}], store=apps.store)
    client = apps.ui()
    listed = [client.get("/console/runs", params={"id": id}).json()["runs"] for id in ("", "surestep-eval")]
    assert list(map(len, listed)) == [0, 1]


def test_the_rows_of_a_batch_can_be_answered_and_rerun(apps):
    async def batch():
        return [result async for result in apps.load("ask").batch([{"n": 1}], store=apps.store)]

    [row] = asyncio.run(batch())
    client = apps.ui()
    assert [run["run_id"] for run in client.get("/console/inbox").json()["runs"]] == [row.run_id]
    client.post(f"/runs/{row.run_id}/answer", json={"answer": "red", "wait_id": "first.0"})
    assert client.post(f"/runs/{row.run_id}/rerun").json()["waiting"][0]["id"] == "second.0"


def test_each_screen_can_be_read_from_either_database(apps, new_store):
    apps.store = new_store()
    client = apps.ui()
    first = start(client, "ask")
    client.post(f"/runs/{first}/answer", json={"answer": "red", "by": "Kim"})
    second = client.post(f"/runs/{first}/rerun", json={"fresh": True}).json()["run_id"]

    def read(screen, **query):
        return client.get(f"/console/{screen}", params=query).json()

    assert [run["run_id"] for run in read("inbox")["runs"]] == [first, second]
    assert [run["run_id"] for run in read("runs", id=first[:20], status="waiting")["runs"]] == [second, first]
    assert read("run", id=first)["family"] == [second]
    assert read("wait", run=first, id="first.0")["wait"]["by"] == "Kim"
    assert read("comparison", left=first, right=second)["sections"][0]["same"]


def test_a_question_about_a_call_has_that_call_before_and_after_its_answer(apps):
    client = apps.ui()
    run_id = start(client, "pay", to="nowhere", cents=5)
    call = {
        "tool": "transfer",
        "description": "Sends money.",
        "args": '{\n  "to": "nowhere",\n  "cents": 5\n}',
    }

    def shown(wait_id):
        wait = client.get("/console/wait", params={"run": run_id, "id": wait_id}).json()["wait"]
        return wait["kind"], wait["state"], wait["call"]

    assert shown("send.0:tool.1:confirm") == ("confirm", "open", call)
    client.post(f"/runs/{run_id}/answer", json={"answer": True})
    client.post(f"/runs/{run_id}/resume")
    assert shown("send.0:tool.1:confirm") == ("confirm", "answered", call)
    assert shown("send.0:tool.1:start.0:decision") == ("interrupted", "open", call)


def test_a_server_on_the_same_store_is_shown_none_of_its_runs(apps):
    start(apps.ui(), "ask")
    assert apps.serve().get("/runs").json()["runs"] == []


def test_files_may_come_break_and_go(apps, write, project):
    write("project/ask.yaml", ASK.replace("goto: second", "goto: secnd"))
    client = apps.ui()
    assert "secnd" in files(client)["ask.yaml"]["findings"][0]["message"]
    write("project/ask.yaml", ASK)
    run_id = start(client, "ask")
    write("project/ask.yaml", "{{{")
    assert files(client)["ask.yaml"]["findings"][0]["severity"] == "error"
    refused = client.post(f"/runs/{run_id}/rerun")
    assert (refused.status_code, refused.json()["error"]) == (422, "ask.yaml has errors.")
    assert client.post(f"/runs/{run_id}/answer", json={"answer": "red"}).status_code == 200
    (project / "ask.yaml").unlink()
    write("project/twin.yaml", PAY)
    assert "ask.yaml" not in files(client)
    assert "is named `pay` too" in files(client)["twin.yaml"]["findings"][0]["message"]


def test_edited_prompts_and_tools_are_loaded_again(apps, write, talker):
    write("project/note.yaml", "version: 1\nsteps:\n  hello: {prompt: note.md}")
    write("project/pay.yaml", PAY.replace(", confirm: true", ""))
    client, paid = apps.ui(), []
    for edit, (name, word) in enumerate([("Ada", "sent"), ("Bob", "paid")]):
        write("project/note.md", f"Greet {name}")
        os.utime(write("project/bank.py", BANK.replace("sent", word)), (edit, edit))
        os.utime(apps.project / "note.md", (edit, edit))
        start(client, "note")
        paid.append(client.post("/workflows/pay/runs", json={"to": "Ada", "cents": 5}).json()["structured"])
    assert (talker.prompts, paid) == (["Greet Ada", "Greet Bob"], [["sent 5"], ["paid 5"]])


def test_the_command_shows_who_answered_on_the_command_line(project, cli):
    cli("run", "ask.yaml", "--run-id", "case", cwd=project)
    answered = cli("resume", "case", "--answer", '"red"', "--by", "Dana", cwd=project)
    assert "answered by Dana" in answered.stderr
    with Process(
        [Path(sys.executable).with_name("surestep"), "ui", "--port", "0"], project / "log", None
    ) as ui:
        url = until(lambda: re.search(r"The console is at (\S+)\n", ui.output))[1]
        with client_for(url) as client:
            assert client.get("/console/wait?run=case&id=first.0").json()["wait"]["by"] == "Dana"
            assert len(files(client)) == 5
