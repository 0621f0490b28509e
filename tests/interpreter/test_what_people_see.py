"""Notes between steps, and the text of a tool's exception, stay inside."""

import asyncio

import pytest

from support.play import NATIVE_TOOLS, play
from support.serving import in_thread
from surestep.server import create_app
from surestep.testing import ScriptedModel, tool_call

NOTES, REPLY = "Likely a fraud.", "Dear customer."


@pytest.mark.parametrize(
    ("steps", "replies"),
    [
        ("a: {prompt: P, routes: [goto: b]}, b: {prompt: P}", [NOTES, REPLY]),
        ("a: {prompt: P, routes: [end: Dear customer.]}", [NOTES]),
        ("a: {workflow: inner.yaml, routes: [goto: b]}, b: {workflow: inner.yaml}", [NOTES, REPLY]),
        ("a: {parallel: {x: {prompt: P}}, routes: [goto: b]}, b: {prompt: P}", [NOTES, REPLY]),
        ("a: {prompt: P, routes: [{when: \"'fraud' in output\", goto: a, max: 1}, end: {}]}", [NOTES, REPLY]),
        (
            "a: {prompt: P, routes: [goto: b]}, b: {prompt: P, routes: [goto: c]}, "
            "c: {set: '{{ steps.a.output }}'}",
            [REPLY, NOTES],
        ),
        (
            "a: {prompt: P, answer: true, output: COUNT, routes: [goto: b]}, "
            "b: {prompt: P, routes: [goto: c]}, c: {set: 1}",
            [REPLY + '\n{"n": 1}', NOTES],
        ),
    ],
)
def test_only_text_for_people_is_streamed(flow, write, steps, replies):
    write("P", "Write.")
    flow("steps: {write: {prompt: P}}", "inner.yaml")

    async def hear():
        events = flow(f"steps: {{{steps}}}").stream(model=ScriptedModel(replies))
        return "".join([event.text async for event in events if event.type == "answer_delta"])

    assert asyncio.run(hear()) == REPLY


def connect():
    raise RuntimeError("cannot reach postgres://shop:hunter2@db")


def test_the_model_is_not_told_a_tools_exception(flow, caplog):
    workflow = flow("tools: {connect: {}}\nsteps: {a: {prompt: {text: Go.}, tools: [connect]}}")
    played = play(workflow, [tool_call("connect"), "Sorry."], can=NATIVE_TOOLS, tools={"connect": connect})
    assert played.texts()[-1] == "Error: The tool `connect` failed."
    assert "`connect` raised RuntimeError" in played.result.warnings[0]
    assert not any("hunter2" in event.model_dump_json() for event in played.events)
    assert "hunter2" in caplog.text and "in connect" in caplog.text


def test_nor_does_a_prompt_get_it_from_on_error(flow):
    workflow = flow("""
        tools: {connect: {}}
        steps:
          a: {call: connect, on_error: {goto: b, message: "{{ error.message }}"}}
          b: {prompt: {text: Apologise.}}
    """)
    assert play(workflow, ["Sorry."], tools={"connect": connect}).texts() == [
        "Apologise.\n\nThe tool `connect` raised RuntimeError."
    ]


def test_the_program_is_told_why_its_run_failed_and_an_http_caller_is_not(flow, tmp_path):
    workflow = flow("tools: {connect: {}}\nsteps: {a: {call: connect}}")
    assert "cannot reach" in workflow.run(tools={"connect": connect}).error
    with in_thread(create_app(workflow, store=tmp_path / "runs.db", tools={"connect": connect})) as client:
        assert client.post("/workflows/flow/runs", json={}).json()["error"].endswith("raised RuntimeError.")
