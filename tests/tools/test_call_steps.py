"""Each source, through a whole run."""

import json
import sys

import pytest

import surestep
from support import mcp_server
from support.http_server import Reply
from surestep.testing import ScriptedModel, tool_call

SECRET = "hunter2+open/sesame"
TEXT = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}


@pytest.fixture
def load(write, server, monkeypatch):
    monkeypatch.setenv("SHOP", server.url)
    monkeypatch.setenv("KEY", SECRET)

    def load(tool, **step):
        step = step if "prompt" in step else {"call": "it", **step}
        flow = {"version": 1, "name": "t", "tools": {"it": tool}, "steps": {"use": step}}
        return surestep.load(write("flow.json", json.dumps(flow)))

    return load


def test_every_source_in_one_workflow(write, server, monkeypatch):
    monkeypatch.setenv("SHOP", server.url)
    server.replies = [Reply({"note": "one two three"})]
    write("tools.py", "def double(n: int) -> int:\n    return 2 * n\n")
    path = write(
        "all.yaml",
        """
        version: 1
        name: all
        tools:
          order: {http: {url: "{{ env.SHOP }}/orders/{{ args.id }}"}}
          count: {command: [wc, -w], stdin: "{{ args.text }}", output: {type: integer}}
          double: {python: "tools.py:double"}
          add: {mcp: {command: COMMAND}}
          wrap: {}
        steps:
          fetch: {call: order, args: {id: a/1}, routes: [{goto: count}]}
          count: {call: count, args: {text: "{{ steps.fetch.output.note }}"}, routes: [{goto: double}]}
          double: {call: double, args: {n: "{{ steps.count.output }}"}, routes: [{goto: add}]}
          add:
            each: "[1, 2]"
            call: add
            args: {a: "{{ steps.double.output }}", b: "{{ item }}"}
            routes: [{goto: wrap}]
          wrap: {call: wrap, args: {sums: "{{ steps.add.output }}"}}
        """.replace("COMMAND", json.dumps([sys.executable, mcp_server.__file__])),
    )
    result = surestep.load(path).run(tools={"wrap": lambda sums: {"sums": sums}})
    assert (result.status, result.structured) == ("completed", {"sums": [7, 8]}), result.error
    assert server.requests[0].target == "/orders/a%2F1"


def echo(status):
    return lambda request: Reply({"url": request.target, "key": request.headers["X-Key"]}, status)


HTTP = {"http": {"url": "{{ env.SHOP }}/x?key={{ env.KEY }}", "headers": {"X-Key": "{{ env.KEY }}"}}}
KEY = {"K": "{{ env.KEY }}"}


@pytest.mark.parametrize(
    ("tool", "reply", "status"),
    [
        (HTTP, echo(200), "completed"),
        (HTTP, echo(403), "failed"),
        (HTTP, Reply(status=None), "failed"),
        (HTTP | {"output": {"type": "integer"}}, echo(200), "degraded"),
        ({"http": {"url": "{{ env.KEY }}"}}, None, "failed"),
        ({"command": ["echo", "{{ env.KEY }}"]}, None, "completed"),
        ({"command": ["{{ env.KEY }}"]}, None, "failed"),
        ({"command": ["sh", "-c", "echo $K >&2; exit 1"], "env": KEY}, None, "failed"),
        ({"command": ["sh", "-c", "printf '%s %0983d' $K 0 >&2; exit 1"], "env": KEY}, None, "failed"),
        ({"mcp": {"command": ["sh", "-c", "echo $K >&2; exit 1"], "env": KEY}}, None, "failed"),
    ],
)
def test_env_values_appear_in_no_event_error_or_result(load, server, tool, reply, status):
    server.replies = [reply]
    events = []
    result = load(tool, retry={"attempts": 0}).run(on_event=events.append)
    assert result.status == status
    told = "".join(part.model_dump_json() for part in (result, *events))
    assert [word for word in ("hunter2", "sesame", server.url) if word in told] == []


@pytest.mark.parametrize(("idempotent", "status", "requests"), [(True, "completed", 2), (False, "failed", 1)])
def test_only_an_idempotent_tool_is_retried(load, server, idempotent, status, requests):
    server.replies = [Reply(status=503, headers={"Retry-After": "0"})]
    result = load({"http": {"url": "{{ env.SHOP }}"}, "idempotent": idempotent}).run()
    assert (result.status, len(server.requests)) == (status, requests)


POST = {"http": {"method": "POST", "url": "{{ env.SHOP }}"}}


@pytest.mark.parametrize(
    ("tool", "replies"),
    [
        ({"python": "tools.py:odd"}, []),
        ({"python": "tools.py:huge"}, []),
        ({"command": ["printf", r"\377"]}, []),
        ({"command": ["yes"]}, []),
        ({"command": ["sh", "-c", "kill -9 $$"]}, []),
        (POST, [Reply(b"Paid", headers={"Content-Type": "application/json"})]),
        (POST, [Reply(status=303, headers={"Location": "/receipt"}), Reply(status=404)]),
        ({"mcp": {"command": [sys.executable, mcp_server.__file__], "tool": "picture"}}, []),
    ],
    ids=["object", "huge", "bytes", "endless", "killed", "mislabelled", "redirected", "picture"],
)
def test_a_tool_that_ran_to_no_usable_result_is_not_run_again_unasked(load, write, server, tool, replies):
    write("tools.py", "def odd(): return object()\ndef huge(): return 'x' * 2_000_000")
    server.replies = list(replies)
    workflow = load(tool)
    failed = workflow.run()
    waiting = workflow.resume(failed)
    assert (failed.status, [wait.kind for wait in waiting.waiting]) == ("failed", ["interrupted"])
    assert workflow.resume(waiting, answer={"result": {"paid": True}}).structured == {"paid": True}
    assert len(server.requests) == len(replies)


def test_the_steps_timeout_reaches_on_error(load):
    workflow = load(
        {"command": ["sleep", "60"]}, timeout=0.1, on_error={"value": {"why": "{{ error.kind }}"}}
    )
    assert workflow.run().structured == {"why": "timeout"}


def test_hints_are_the_gate_for_arguments_and_results(load):
    def halve(n: int) -> int:
        return n / 2

    results = [load({}, args={"n": n}).run(tools={"it": halve}) for n in (4, 3, "four")]
    assert [(result.status, result.structured) for result in results] == [
        ("completed", 2),
        ("degraded", None),
        ("degraded", None),
    ]


def test_a_tool_runs_only_once_it_is_confirmed(load, server):
    workflow = load(
        {"http": {"method": "POST", "url": "{{ env.SHOP }}"}, "confirm": True}, args={"amount": 5}
    )
    waiting = workflow.run()
    assert (waiting.status, workflow.resume(waiting, answer=False).status) == ("waiting", "degraded")
    assert server.requests == []
    assert workflow.resume(workflow.run(), answer=True).status == "completed"
    assert [sent.body for sent in server.requests] == [b'{"amount": 5}']


def test_a_missing_program_stops_the_run_before_the_model_is_called(load):
    model = ScriptedModel(["never"])
    result = load({"command": ["no-such-program"]}, prompt={"text": "Go"}, tools=["it"]).run(model=model)
    assert (result.status, model.requests) == ("failed", [])
    assert "no-such-program" in result.error


def test_a_refused_value_goes_back_to_the_model(load, server):
    model = ScriptedModel([tool_call("it", text=".."), tool_call("it", text="7"), "Found it."])
    tool = {"http": {"url": "{{ env.SHOP }}/orders/{{ args.text }}"}, "input": TEXT}
    result = load(tool, prompt={"text": "Go"}, tools=["it"]).run(model=model)
    assert result.raw_answer == "Found it."
    assert "URL's path" in model.requests[1].messages[-1].text
    assert [sent.target for sent in server.requests] == ["/orders/7"]
