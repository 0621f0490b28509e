"""A resumed run never gives a recorded outcome to another request, and keeps the verdicts of its past.

An upgrade is imitated by editing the workflow that the store saved, or by replacing a part of the engine.
"""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field

import surestep
from support.serving import in_thread
from surestep.hosts.sql.journal import StoredJournal
from surestep.problems import Problem
from surestep.server import create_app
from surestep.structured.gate import Verdict
from surestep.structured.reader import Reading
from surestep.testing import ScriptedModel, tool_call

MARKED = """
tools:
  look: {idempotent: true, description: Looks <tool>, input: {type: object}, output: {type: string}}
  pay: {confirm: true}
steps:
  draft:
    system: {text: Be <system>}
    prompt: {text: Draft <prompt>}
    tools: [look]
    output: {type: object, properties: {seen: {type: string, description: All <schema>}}, required: [seen]}
    repair: {prompt: {text: Again <repair>}}
    routes: [goto: fan]
  fan:
    each: "['a', 'b']"
    call: look
    args: {text: "{{ item }} <args>"}
    routes: [goto: sign]
  sign: {ask: Sign <question>, output: {type: string, description: Say <answer>}, routes: [goto: sub]}
  sub: {workflow: inner.yaml, routes: [goto: charge]}
  charge:
    call: pay
    args: {amount: <amount>}
    routes: [goto: last]
  last: {prompt: {text: Close}}
"""
INNER = "steps: {talk: {prompt: {text: Talk <chat>}, chat: true, output: {type: object}}}"
STEP_OF_MARK = {
    **dict.fromkeys(["tool", "system", "prompt", "schema", "repair"], "draft"),
    **dict.fromkeys(["question", "answer"], "sign"),
    "args": "fan",
    "chat": "sub.talk",
    "amount": "charge",
}


class Stopped(BaseException):
    pass


class World:
    """Answers by what it is asked, and keeps all that it was asked."""

    capabilities = surestep.Capabilities(tools=True)

    def __init__(self):
        self.asked = []

    async def complete(self, request):
        self.asked.append(repr((request.messages, request.tools)))
        turns = sum(message.role == "assistant" for message in request.messages)
        if request.step == "draft":
            final = tool_call("final_response", structured={"seen": "all"} if turns > 1 else {})
            return final if turns else tool_call("look", text="it")
        if request.step == "sub.talk" and turns:
            return tool_call("final_response", structured={})
        return surestep.ModelReply("Hello.")

    def look(self, text):
        self.asked.append(text)
        return "found"

    def pay(self, amount):
        self.asked.append(amount)

    def see_through(self, workflow, store, start=False):
        options = {"model": self, "tools": {"look": self.look, "pay": self.pay}, "store": store}
        result = workflow.run(run_id="run", **options) if start else workflow.resume("run", **options)
        while result.waiting:
            [wait] = result.waiting
            self.asked.append(f"{wait.text} {wait.schema}")
            result = workflow.resume(
                result, answer=True if wait.kind in ("confirm", "interrupted") else "Yes"
            )
        return result


def edit_saved_workflow(store, old, new):
    with closing(sqlite3.connect(store)) as database, database:
        database.execute("UPDATE programs SET bundle = replace(bundle, ?, ?)", (old, new))


@settings(max_examples=60, deadline=None, suppress_health_check=list(HealthCheck), database=None)
@given(commits=st.integers(1, 13), mark=st.sampled_from(sorted(STEP_OF_MARK)))
def test_a_request_that_changes_after_any_effect_gets_no_recorded_outcome(flow, commits, mark):
    flow(INNER, "inner.yaml")
    workflow, world, commit, count = flow(MARKED), World(), StoredJournal.commit, iter(range(1, 100))

    async def commit_then_stop(journal):
        await commit(journal)
        if next(count) == commits:
            raise Stopped

    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        store, unbroken = Path(folder, "runs.db"), World()
        expected = unbroken.see_through(workflow, Path(folder, "whole.db"), start=True)
        assert expected.status == "completed"
        patch.setattr(StoredJournal, "commit", commit_then_stop)
        with pytest.raises(Stopped):
            world.see_through(workflow, store, start=True)
        was_asked = any(f"<{mark}>" in asked for asked in world.asked)
        edit_saved_workflow(store, f"<{mark}>", "<changed>")
        result = world.see_through(workflow, store)
        if not was_asked:
            assert result.status == "completed" and any("<changed>" in asked for asked in world.asked)
            return
        assert (result.status, result.stopped_at) == ("failed", STEP_OF_MARK[mark])
        assert f"`{STEP_OF_MARK[mark]}`" in result.error
        assert not any("<changed>" in asked for asked in world.asked)
        edit_saved_workflow(store, "<changed>", f"<{mark}>")
        assert world.see_through(workflow, store) == expected
        assert [asked for asked in world.asked if "no usable result" not in asked] == unbroken.asked


PAY = "tools: {pay: {confirm: true}}\nsteps: {charge: {call: pay, args: {amount: '{{ 15 * 1 }}'}}}"


def test_an_approval_is_for_the_arguments_that_were_shown(flow, tmp_path):
    workflow, paid, store = flow(PAY), [], tmp_path / "runs.db"
    options = {"store": store, "tools": {"pay": lambda amount: paid.append(amount)}}
    workflow.run(run_id="run", **options)
    edit_saved_workflow(store, "15 * 1 ", "15 * 100 ")
    assert (workflow.resume("run", answer=True, **options).status, paid) == ("failed", [])
    edit_saved_workflow(store, "15 * 100 ", "15 * 1 ")
    assert (workflow.resume("run", answer=True, **options).status, paid) == ("completed", [15])


class Small(BaseModel):
    amount: int = Field(le=100)


def refuse_large(response):
    return surestep.reject("too large") if response.output["amount"] > 100 else None


@pytest.mark.parametrize(
    "guard", [{"on_response": {"total": refuse_large}}, {"output_models": {"total": Small}}]
)
@pytest.mark.parametrize(("is_given_again", "status"), [(True, "degraded"), (False, "failed")])
def test_a_hook_consents_only_to_the_output_that_it_saw(flow, tmp_path, guard, is_given_again, status):
    workflow = flow("""
        tools: {pay: {}}
        steps:
          total:
            set: {amount: "{{ 15 * 1 }}"}
            output: {type: object, properties: {amount: {type: integer}}, required: [amount]}
            routes: [goto: date]
          date: {ask: Which day, routes: [goto: charge]}
          charge: {call: pay, args: "{{ steps.total.output }}"}
    """)
    paid = []
    options = {"store": tmp_path / "runs.db", "tools": {"pay": lambda amount: paid.append(amount)}}
    workflow.run(run_id="r", **options, **guard)
    edit_saved_workflow(options["store"], "15 * 1 ", "15 * 100 ")
    result = workflow.resume("r", answer="Friday", **options, **(guard if is_given_again else {}))
    assert (result.status, result.stopped_at, paid) == (status, "total", [])


def test_the_server_says_that_such_an_approval_was_not_taken(flow, tmp_path):
    store = tmp_path / "runs.db"
    with in_thread(create_app(flow(PAY), store=store, tools={"pay": lambda amount: None})) as client:
        run = client.post("/workflows/flow/runs", json={}).headers["location"]
        edit_saved_workflow(store, "15 * 1 ", "15 * 100 ")
        refused = client.post(f"{run}/answer", json={"answer": True})
    assert refused.status_code == 409 and "`charge`" in refused.json()["error"]


def test_an_open_approval_of_format_1_is_checked_too(flow, tmp_path):
    store = shutil.copy(Path(__file__).with_name("released") / "0.1.0.db", tmp_path / "runs.db")
    with closing(sqlite3.connect(store)) as database, database:
        database.execute(
            "UPDATE runs SET result = replace(result, ': 30}?', ': 3}?') WHERE id = 'confirming'"
        )
    paid = []
    tools = {"price": lambda n: {"n": n}, "charge": lambda n: paid.append(n)}
    result = flow("name: order\nsteps: {pay: {set: 1}}").resume(
        "confirming", answer=True, wait="pay.0/charge.0:tool.1:confirm", store=store, tools=tools
    )
    assert (result.status, result.stopped_at, paid) == ("failed", "pay.charge", [])


@pytest.mark.parametrize(
    ("part", "replacement"),
    [
        ("dialogue.turn.read_reply", lambda *_: Reading({"n": 0})),
        ("dialogue.turn.read_reply", lambda *_: Reading(None, (Problem("", "is new to us"),))),
        (
            "judge.gate",
            lambda value, schema, *_: Verdict(value, (Problem("", "fails a new check"),) * bool(schema)),
        ),
        ("judge.gate", lambda value, *_: Verdict(value)),
        ("dialogue.repair.feedback", lambda *_: "Other words."),
        ("stops.summarize", lambda problems: "other words"),
    ],
)
def test_a_waiting_run_keeps_its_past_when_the_engine_changes(flow, tmp_path, monkeypatch, part, replacement):
    workflow = flow("""
        steps:
          count: {prompt: {text: Count.}, output: COUNT, repair: {attempts: 2}, routes: [goto: check]}
          check:
            set: "{{ steps.count.output.n | string }}"
            output: {maxLength: 0}
            degrade: {goto: sign, with: {why: "{{ error.message }}"}}
          sign: {ask: "{{ state.why }}", routes: [end: "{{ steps.count.output }}"]}
    """)
    model, store = ScriptedModel(["I can't count.", {"n": 1.5}, {"n": 7}]), tmp_path / "runs.db"
    waiting = workflow.run(model=model, store=store)
    monkeypatch.setattr(f"surestep.interpreter.{part}", replacement)
    result = workflow.resume(waiting, answer="Yes")
    assert (result.structured, result.path, len(model.requests)) == ({"n": 7}, ["count", "check", "sign"], 3)
