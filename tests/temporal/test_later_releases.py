"""During an upgrade, workers and callers read what a later release wrote."""

import json
import os

import pytest

from surestep.hosts.temporal import host, messages, port, workflow
from surestep.hosts.temporal.connection import connect
from surestep.hosts.temporal.payloads import decode, encode
from surestep.hosts.temporal.state import ID_PREFIX

FLOW = """
tools: {pay: {}}
steps:
  pay: {call: pay, routes: [goto: first]}
  first: {ask: One?, routes: [goto: second]}
  second: {ask: Two?, output: {type: integer}}
"""
LATER = {"later": {"kept": True}}


def extended(message):
    """With one more key, here and in each part whose keys are the engine's own."""
    message = {**message, **LATER}
    for name in {"settings", "result", "usage", "effect"} & message.keys():
        if isinstance(message[name], dict):
            message[name] = extended(message[name])
    if "waiting" in message:
        message["waiting"] = list(map(extended, message["waiting"]))
    for key, (*parts, outcome) in message.get("entries", {}).items():
        message["entries"][key] = [*parts, json.dumps(extended(json.loads(outcome))), "a later part"]
    return message


def test_a_waiting_run_outlives_keys_that_it_does_not_know(temporal, world, monkeypatch):
    paid = []
    world.tools = {"pay": lambda: paid.append(1)}
    for module in (host, port, workflow):
        monkeypatch.setattr(module, "encode", lambda message: encode(extended(message)))
    waiting = temporal.start(FLOW)
    assert temporal.read(waiting).status == "waiting"
    waiting = temporal.resume(waiting, answer="yes")
    done = temporal.resume(waiting, answer=2, wait=waiting.waiting[0].id)
    assert (done.status, done.structured, paid) == ("completed", 2, [1])


def test_an_unknown_key_of_the_state_is_handed_on(temporal, server, world, monkeypatch):
    world.tools = {"pay": lambda: 1}
    monkeypatch.setattr(host, "encode", lambda message: encode(extended(message)))
    run_id = temporal.start(FLOW, run_id=os.urandom(4).hex()).run_id

    async def latest_state():
        execution = (await connect(server.address)).get_workflow_handle(ID_PREFIX + run_id)
        started = (await anext(execution.fetch_history_events())).workflow_execution_started_event_attributes
        return decode(started.input.payloads[1])

    state = temporal.do(latest_state())
    assert (state["result"]["status"], state["later"]) == ("waiting", LATER["later"])


@pytest.mark.parametrize("change", [LATER, {"type": "later", "request": 1}])
def test_an_unknown_event_does_not_part_a_caller_from_its_run(temporal, world, monkeypatch, change):
    def told(event):
        return messages.event_to_json(event) | (change if event.type == "step_started" else {})

    world.tools = {"pay": lambda: 1}
    monkeypatch.setattr(workflow, "event_to_json", told)
    assert temporal.start(FLOW).status == "waiting"
    assert [event.step for event in temporal.events if event.type == change.get("type", "step_started")] == [
        "pay",
        "first",
    ]
