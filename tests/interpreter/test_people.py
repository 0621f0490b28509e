import time
from datetime import UTC, datetime, timedelta

import pytest

import surestep
from support.play import NATIVE_TOOLS, play
from surestep import Capabilities
from surestep.testing import tool_call

ASKING = """
    steps:
      guess: {prompt: {text: Guess.}, routes: [goto: check]}
      check:
        ask: "Is it {{ steps.guess.output }}?"
        output: COUNT
        rules: [{check: output.n > 0, message: Count from one.}]
        degrade: {fail: "No answer: {{ error.kind }}"}
"""
CHAT = "steps: {talk: {prompt: {text: Find the count.}, chat: true, output: COUNT}}"


def test_a_wrong_answer_is_refused_and_the_run_keeps_waiting(flow):
    played = play(flow(ASKING), ["two"])
    [waiting] = played.result.model_dump()["waiting"]
    assert waiting == {
        "id": "check.0",
        "step": "check",
        "kind": "ask",
        "text": "Is it two?",
        "schema": waiting["schema"],
    }
    assert waiting["schema"]["required"] == ["n"]
    for wrong, why in [({"n": "2"}, "integer"), ({"n": 0}, "Count from one."), (None, "object")]:
        assert played.resume(answer=wrong).status == "waiting"
        assert why in played.result.warnings[0]
    result = played.resume(answer={"n": 2})
    assert (result.status, result.structured, result.warnings, result.usage.model_calls) == (
        "completed",
        {"n": 2},
        [],
        1,
    )
    assert len(played.model.requests) == len(played.of("model_called")) == 1


def test_declining_degrades(flow):
    assert play(flow(ASKING), ["two"]).resume(decline=True).error == "No answer: declined"


def test_a_late_answer_is_a_time_out(flow):
    played = play(flow(ASKING + "        timeout: 0.01\n"), ["two"])
    time.sleep(0.02)
    reply = {"answer": {"n": 2}} if played.result.waiting else {}
    assert played.resume(**reply).error == "No answer: timeout"


def test_an_answer_needs_a_wait(flow):
    played = play(flow(ASKING), ["two"])
    with pytest.raises(surestep.UsageError, match="not both"):
        played.resume(answer={"n": 1}, decline=True)
    with pytest.raises(surestep.UsageError, match=r"Did you mean `check\.0`"):
        played.resume(answer={"n": 1}, wait="check.1")
    played.resume(answer={"n": 1})
    with pytest.raises(surestep.UsageError, match="not waiting"):
        played.resume(answer={"n": 1})


@pytest.mark.parametrize(
    ("can", "question", "delivery"),
    [
        (Capabilities(), "How many?", 'Thanks.\n{"n": 2}'),
        (NATIVE_TOOLS, "How many?", tool_call("final_response", answer="Thanks.", structured={"n": 2})),
        (
            Capabilities(dialect="openai"),
            {"answer": "How many?", "structured": None},
            {"answer": "Thanks.", "structured": {"n": 2}},
        ),
    ],
)
def test_a_chat_talks_until_the_model_delivers(flow, can, question, delivery):
    played = play(flow(CHAT), [question, delivery], can=can)
    assert [(waiting.kind, waiting.text) for waiting in played.result.waiting] == [("chat", "How many?")]
    assert played.resume(answer=" ").status == "waiting"
    result = played.resume(answer="Two.")
    assert (result.structured, result.raw_answer) == ({"n": 2}, "Thanks.")
    request = played.model.requests[-1]
    assert [message.role for message in request.messages] == ["system", "user", "assistant", "user"]
    assert request.messages[0].text.startswith("Find the count.")
    assert (request.messages[-1].text, request.require_tool) == ("Two.", False)


def test_an_invalid_value_in_a_chat_is_repaired_not_shown(flow):
    played = play(flow(CHAT.replace("chat: true", "chat: true, message: Two.")), [{"n": "x"}, {"n": 2}])
    assert (played.result.structured, played.texts(0)[1], played.heard()) == ({"n": 2}, "Two.", "")


def test_a_persons_message_renews_max_turns(flow):
    workflow = flow(
        "tools: {look: {}}\n" + CHAT.replace("chat: true", "chat: true, tools: [look], max_turns: 2")
    )
    played = play(
        workflow, [tool_call("look"), "More?", tool_call("look"), {"n": 2}], tools={"look": lambda: 1}
    )
    assert played.resume(answer="Yes.").structured == {"n": 2}


def test_memory_is_shared_by_name_and_holds_no_rejected_reply(flow):
    workflow = flow("""
        steps:
          first: {prompt: {text: One.}, output: COUNT, memory: notes, routes: [goto: apart]}
          apart: {prompt: {text: Two.}, routes: [goto: last]}
          last: {prompt: {text: Three.}, memory: notes}
    """)
    played = play(workflow, ["junk", {"n": 1}, "b", "c"])
    assert played.texts(2) == ["Two."]
    assert played.texts() == ["One.", '{"n": 1}', "Three."]


@pytest.mark.parametrize("answer", [" ", 2])
def test_a_chat_refuses_what_is_no_message(flow, answer):
    refused = play(flow(CHAT), ["How many?"]).resume(answer=answer)
    assert refused.status == "waiting"
    assert refused.warnings == ["talk: The answer is not valid: must be text that is not blank"]


def test_a_person_gets_the_whole_of_the_time_out(flow):
    workflow = flow("steps: {check: {ask: 'Is it {{ run.now }}?', timeout: 60}}")
    before = datetime.now(UTC)
    [waiting] = workflow.run().waiting
    assert waiting.deadline >= before + timedelta(seconds=60)
    assert "." not in waiting.text
