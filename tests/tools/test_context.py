"""`ToolContext`, and the key of a call."""

from typing import Annotated

import pytest

import surestep
from support.http_server import Reply
from surestep import ToolContext
from surestep.testing import ScriptedModel, tool_call

CALL = "tools: {pay: {idempotent: true}}\nsteps: {a: {call: pay, retry: {attempts: 0}}}"


def plain(amount: int, call: ToolContext):
    return [amount, call.context]


async def awaited(call: ToolContext[str] | None, amount: int):
    return [amount, call.context]


def positional(call: Annotated[ToolContext, "Ours"], amount: int, /):
    return [amount, call.context]


def unresolved(amount: int, call: "ToolContext[Unknown]"):  # noqa: F821
    return [amount, call.context]


@pytest.mark.parametrize("function", [plain, awaited, positional, unresolved])
def test_the_context_is_passed_and_hidden_from_the_model(flow, function):
    model, events = ScriptedModel([tool_call("pay", amount=3), "Done"]), []
    workflow = flow("tools: {pay: {description: Pays}}\nsteps: {a: {prompt: {text: Go}, tools: [pay]}}")
    workflow.run(model=model, tools={"pay": function}, context="acme", on_event=events.append)
    assert [event.result for event in events if event.type == "tool_called"] == [[3, "acme"]]
    assert "amount" in (told := str(model.requests[0].messages)) and "run_id" not in told


def test_arguments_cannot_replace_the_context_of_a_python_tool(flow, write):
    write("pay.py", "import surestep\ndef pay(call: surestep.ToolContext, **rest): return call.run_id")
    workflow = flow("tools: {pay: {python: 'pay.py:pay'}}\nsteps: {a: {call: pay, args: {call: mine}}}")
    result = workflow.run(run_id="one")
    assert (result.structured or result.raw_answer) == "one"


def test_keys_differ_between_items_runs_and_stores(flow, tmp_path):
    keys = []

    def pay(call: ToolContext):
        keys.append(call.key)

    workflow = flow("tools: {pay: {}}\nsteps: {a: {call: pay, each: '[1, 1]'}}")
    for store in (None, None, tmp_path / "a.db", tmp_path / "b.db"):
        workflow.run(tools={"pay": pay}, run_id="one", store=store)
    assert len(set(keys)) == 8


def test_a_key_outlasts_a_failure_and_the_context_is_asked_for_again(flow, tmp_path):
    keys = []

    def pay(call: ToolContext):
        keys.append(call.key)
        return 1 / (len(keys) - 1)

    workflow, options = flow(CALL), {"tools": {"pay": pay}, "store": tmp_path / "runs.db"}
    assert workflow.run(run_id="one", context="acme", **options).status == "failed"
    with pytest.raises(surestep.UsageError, match="Pass `context=` again"):
        workflow.resume("one", **options)
    assert workflow.resume("one", context="acme", **options).status == "completed"
    assert keys[0] == keys[1]


def test_an_http_tool_sends_one_key_with_each_attempt(flow, server):
    server.replies.append(Reply(status=503, headers={"Retry-After": "0"}))
    text = """
        tools:
          pay:
            idempotent: true
            http: {url: "{{ env.SHOP }}/pay", method: POST, headers: {Idempotency-Key: "{{ call.key }}"}}
        steps: {a: {call: pay}}
        """
    assert flow(text).run(env={"SHOP": server.url}).status == "completed"
    first, second = (request.headers["Idempotency-Key"] for request in server.requests)
    assert (first, len(first)) == (second, 32)
    with pytest.raises(surestep.WorkflowError, match="Did you mean `key`"):
        flow(text.replace("call.key", "call.kye"))
