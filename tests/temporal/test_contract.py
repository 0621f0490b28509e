"""What every durable host does. The store runs these too, to keep the two the same."""

import asyncio
import os
import threading
from math import log

import pytest

from support.provider import Provider
from surestep.api.variants import with_settings
from surestep.errors import InputError, ModelError, RunConflictError, UnknownRunError, UsageError
from surestep.hosts.options import Options
from surestep.hosts.session import open_port
from surestep.hosts.sql import Store
from surestep.hosts.sql.host import StoreHost
from surestep.model import Capabilities, ModelReply, TokenLogprob
from surestep.testing import ScriptedModel, tool_call

DRAFT = """
steps:
  draft:
    prompt: {text: Write.}
    routes: [{goto: review}]
  review:
    ask: "Stars for {{ steps.draft.output }}?"
    output: {type: integer}
"""


@pytest.fixture(params=["store", "temporal"])
def host(request, world, caller, tmp_path, monkeypatch):
    if request.param == "temporal":
        yield request.getfixturevalue("temporal")
        return

    def open_in_world(program, options, answers, hash_key):
        return open_port(program, Options(model=world.model, tools=world.tools), answers)

    monkeypatch.setattr("surestep.hosts.session.open_port", open_in_world)
    with Store(tmp_path / "runs.db") as store:
        yield caller(StoreHost(store))


def types(events):
    return [event.type for event in events]


def test_a_wrong_answer_is_refused_and_the_right_one_ends_the_run(host, world):
    world.model = ScriptedModel(["A poem"])
    waiting = host.start(DRAFT)
    assert [(wait.id, wait.text) for wait in waiting.waiting] == [("review.0", "Stars for A poem?")]
    assert types(host.events) == [
        *("run_started", "step_started", "model_called", "step_finished", "transition"),
        *("step_started", "run_waiting"),
    ]
    assert host.events[2].request.messages[0].text == "Write."
    assert host.events[-1].result == waiting == host.read(waiting)

    refused = host.resume(waiting, answer="many")
    assert refused.status == "waiting"
    assert "integer" in refused.waiting[0].problems[0].message

    done = host.resume(waiting, answer=4)
    assert (done.status, done.structured, done.warnings) == ("completed", 4, [])
    assert types(host.events)[:2] == ["run_resumed", "wait_ended"]
    assert len(world.model.requests) == done.usage.model_calls == 1

    assert host.resume(done) == done
    assert types(host.events) == ["run_finished"]
    retold = types(host.retold(done.run_id))
    assert (retold[0], retold[-1], retold.count("model_called")) == ("run_started", "run_finished", 1)
    assert list(host.do(host.host.record(done.run_id)).program.flow.steps) == ["draft", "review"]
    with pytest.raises(RunConflictError, match="not waiting for an answer: it is completed"):
        host.resume(done, answer=5)
    with pytest.raises(RunConflictError, match="has already ended"):
        host.cancel(done)


def test_a_repeated_id_starts_no_second_run(host, world):
    world.model, run_id = ScriptedModel(["Once"]), os.urandom(4).hex()
    flow = "steps: {only: {prompt: {text: Hi}}}"
    first = host.start(flow, {"a": 1}, run_id)
    assert host.start(flow, {"a": 1}, run_id) == first
    assert len(world.model.requests) == 1
    with pytest.raises(RunConflictError, match="another input"):
        host.start(flow, {"a": 2}, run_id)
    with pytest.raises(RunConflictError, match="workflow `flow`"):
        host.start(flow, {"a": 1}, run_id, name="other")


def test_bad_requests_are_refused(host):
    for run_id in ("nobody", "a b\n", "x" * 5000):
        with pytest.raises(UnknownRunError):
            host.do(host.host.read(run_id))
    assert host.do(host.host.find("nobody")) is None
    with pytest.raises(InputError):
        host.start("input: {type: string}\nsteps: {only: {set: 1}}", {"a": 1})
    with pytest.raises(UsageError, match="no limit `step`"):
        host.start("steps: {only: {set: 1}}", limits={"step": 1})


def test_a_cancelled_run_stays_cancelled(host):
    waiting = host.start("steps: {only: {ask: Well?}}")
    cancelled = host.cancel(waiting)
    assert (cancelled.status, cancelled.waiting, cancelled.path) == ("cancelled", [], ["only"])
    assert host.cancel(waiting) == host.resume(waiting) == host.read(waiting) == cancelled
    with pytest.raises(RunConflictError, match="it is cancelled"):
        host.resume(waiting, answer="Late")


def test_only_the_interpreter_retries_and_a_failed_run_resumes(host, world):
    down = ModelError("Down.", retry_after=0.01)
    world.model = ScriptedModel(["One", down, down, down, "Two"])
    failed = host.start("steps: {a: {prompt: {text: A}, routes: [{goto: b}]}, b: {prompt: {text: B}}}")
    assert (failed.status, failed.stopped_at, failed.error) == ("failed", "b", "Down.")
    assert (len(world.model.requests), types(host.events).count("call_retried")) == (4, 2)
    assert host.resume(failed).raw_answer == "Two"
    assert len(world.model.requests) == 5


def test_a_limit_is_saved_and_can_be_raised(host, world):
    world.model = ScriptedModel(["x"], repeat=True)
    failed = host.start("steps: {a: {each: range(3), prompt: {text: A}}}", limits={"model_calls": 2})
    assert "limit `model_calls` of 2" in failed.error
    assert host.resume(failed).error == failed.error
    assert host.resume(failed, {"limits": {"model_calls": 3}}).structured == ["x"] * 3
    assert len(world.model.requests) == 3


def test_the_seconds_limit_stops_calls_under_way(host, world):
    async def slow():
        await asyncio.sleep(60)

    world.tools = {"slow": slow}
    failed = host.start(
        """
        limits: {seconds: 0.5}
        tools: {slow: {idempotent: true}}
        steps: {a: {each: range(20), concurrency: 2, call: slow}}
        """
    )
    assert "limit `seconds`" in failed.error


SLOW = "tools: {slow: {}}\nsteps: {call: {call: slow}}"
TIMED = """
steps:
  work: {workflow: inner.yaml, timeout: %s, on_error: {goto: tell, with: {why: "{{ error.kind }}"}}}
  tell: {ask: "{{ state.why }}?"}
"""


def test_a_sub_workflows_timeout_stops_its_call_and_is_not_decided_again(host, world):
    calls = []

    async def slow():
        calls.append(stopped := threading.Event())
        try:
            await asyncio.Event().wait()
        finally:
            stopped.set()

    world.tools = {"slow": slow}
    host.load(SLOW, "inner")
    waiting = host.start(TIMED % 2)
    assert [wait.text for wait in waiting.waiting] == ["timeout?"]
    assert host.resume(waiting, answer="Never mind").raw_answer == "Never mind"
    assert len(calls) <= 1 and all(stopped.wait(60) for stopped in calls)


def test_a_sub_workflow_that_is_in_time_gives_its_result(host, world):
    world.tools = {"slow": lambda: 7}
    host.load(SLOW, "inner")
    assert host.start(TIMED % 3600).structured == 7


def test_a_tool_whose_result_is_not_json_is_not_run_again_unasked(host, world):
    calls = []
    world.tools = {"slow": lambda: calls.append(1) or object()}
    failed = host.start(SLOW)
    assert "it ran, but the result is not JSON" in failed.error
    assert ([wait.kind for wait in host.resume(failed).waiting], calls) == (["interrupted"], [1])


def test_each_of_several_waits_is_answered_by_its_id(host):
    waiting = host.start("steps: {a: {each: range(2), ask: 'Name {{ item }}?', degrade: {value: none}}}")
    with pytest.raises(UsageError, match="has 2 waits"):
        host.resume(waiting, answer="Ann")
    assert [wait.id for wait in host.resume(waiting, answer="Bo", wait="a.0.1").waiting] == ["a.0.0"]
    assert host.resume(waiting, decline=True).structured == ["none", "Bo"]


def test_a_tool_is_offered_with_the_schema_of_its_function(host, world):
    def double(number: int) -> int:
        """Doubles it."""
        return 2 * number

    world.tools = {"double": double}
    world.model = ScriptedModel([tool_call("double", number=21), "It is 42."])
    done = host.start("tools: {double: {}}\nsteps: {a: {prompt: {text: Go}, tools: [double]}}")
    assert done.raw_answer == "It is 42."
    first, second = world.model.requests
    assert all(word in first.messages[0].text for word in ("Doubles it.", "number", "integer"))
    assert second.messages[-1].text.splitlines()[0].endswith("returned: 42")


def test_a_submitted_run_that_fails_is_not_tried_twice(host, world):
    world.model = ScriptedModel([ModelError("No.", "auth")], repeat=True)
    program, run_id = host.load("steps: {a: {prompt: {text: A}}}"), os.urandom(4).hex()

    async def submit_then_attend():
        assert await host.host.submit(program, {}, Options(), run_id) is None
        await asyncio.sleep(0.5)
        return await host.host.advance(run_id, Options())

    failed = host.do(submit_then_attend())
    assert (failed.error, len(world.model.requests)) == ("No.", 1)
    assert host.do(host.host.submit(program, {}, Options(), run_id)) == failed


def test_a_run_has_its_profile_vars_and_data_and_a_model_from_a_template(host, world, write):
    write("teams.csv", "name\nbilling\n")
    program = host.load("""
        vars: {models: [], word: plain, base: ""}
        data: {teams: teams.csv}
        profiles: {dev: {vars: {word: dev}}}
        steps:
          ask: {ask: Go?, routes: [{goto: all}]}
          all:
            each: vars.models
            model: "openai/{{ item }}"
            api_base: "{{ vars.base }}/v1"
            prompt: {text: "{{ vars.word }} {{ data.teams[0].name }}"}
    """)
    with Provider(lambda request: f"{request.model} {request.text}") as provider:
        program = with_settings(program, "dev", {"models": ["a", "b"], "base": provider.url})
        waiting = host.do(host.host.start(program, {}, Options(), None))
        assert host.resume(waiting, answer="yes").structured == ["a dev billing", "b dev billing"]


def test_votes_and_token_probabilities_give_a_confidence_that_outlasts_a_wait(host, world):
    likely = ModelReply("true", logprobs=(TokenLogprob("true", log(0.6), (("false", log(0.2)),)),))
    replies = {"vote": ["a", "b", "b"], "pick": [likely]}
    world.model = ScriptedModel(replies, capabilities=Capabilities(logprobs=True))
    waiting = host.start(
        """
        steps:
          vote: {prompt: {text: Go}, votes: 3, routes: [goto: pick]}
          pick:
            prompt: {text: Go}
            output: {type: boolean}
            choices: {output: input.allowed}
            routes: [{when: confidence < 0.8, goto: check}, end: sure]
          check: {ask: Right, routes: [end: ["{{ steps.vote.output }}", "{{ steps.pick.confidence }}"]]}
        """.replace("\n        ", "\n"),
        {"allowed": [True, False]},
    )
    done = host.resume(waiting, answer="Yes")
    assert (done.structured, done.confidence) == (["b", 0.75], {"vote": 2 / 3, "pick": 0.75})
    assert [request.params.get("temperature") for request in world.model.requests] == [0.7] * 3 + [None]
    assert "must be one of true, false" in world.model.requests[-1].messages[-1].text


def test_items_side_by_side_keep_to_a_limit_on_tokens(host, world):
    world.model = ScriptedModel([ModelReply("Yes.", input_tokens=90, output_tokens=10)], repeat=True)
    result = host.start("limits: {tokens: 300}\nsteps: {all: {each: range(6) | list, prompt: {text: Hi}}}")
    assert (result.error_kind, len(world.model.requests)) == ("limit", 3)
