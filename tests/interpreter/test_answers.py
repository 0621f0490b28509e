import asyncio
import json
import random

import pytest

from support.play import NATIVE_TOOLS, play
from surestep import Capabilities, Chunk, ModelError, ModelReply
from surestep.testing import ScriptedModel, cut_off, tool_call

ANSWERING = "steps: {solve: {prompt: {text: Solve.}, output: COUNT, answer: true}}"
TEXT = 'It is {about} "two" 🌿.\nSee [1].'
REPLIES = [
    (Capabilities(), ModelReply(f'{TEXT}\n```json\n{{"n": 2}}\n```')),
    (Capabilities(), ModelReply(f'<think>{{"n": 9}}</think>{TEXT}\n\n{{"n": 2}}')),
    (Capabilities(dialect="openai"), ModelReply(json.dumps({"answer": TEXT, "structured": {"n": 2}}))),
    (Capabilities(dialect="full"), ModelReply(json.dumps({"structured": {"n": 2}, "answer": TEXT}))),
    (NATIVE_TOOLS, tool_call("final_response", answer=TEXT, structured={"n": 2})),
    (NATIVE_TOOLS, ModelReply(TEXT, tool_call("final_response", structured={"n": 2}).tool_calls)),
]


class Cutting:
    def __init__(self, capabilities, reply, rng):
        self.capabilities, self.reply, self.rng = capabilities, reply, rng

    async def complete(self, request):
        for tool, text in [
            (None, self.reply.text),
            *((call.name, call.arguments) for call in self.reply.tool_calls),
        ]:
            cuts = sorted(self.rng.choices(range(len(text) + 1), k=self.rng.randrange(40)))
            for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True):
                request.on_chunk(Chunk(text[start:end], tool))
        return self.reply


@pytest.mark.parametrize(("can", "reply"), REPLIES)
def test_any_cutting_gives_the_same_text_and_value(flow, can, reply):
    workflow, rng = flow(ANSWERING), random.Random(1)
    for _ in range(50):
        played = play(workflow, model=Cutting(can, reply, rng))
        assert (played.result.structured, played.result.raw_answer, played.heard()) == ({"n": 2}, TEXT, TEXT)
        assert not played.of("answer_reset")


def test_a_repair_changes_only_the_value(flow):
    played = play(flow(ANSWERING), ['Two.\n{"n": "x"}', 'Sorry about that.\n{"n": 2}'])
    assert (played.result.structured, played.result.raw_answer, played.heard()) == ({"n": 2}, "Two.", "Two.")
    assert not played.of("answer_reset")


def test_the_answer_survives_a_degrade(flow):
    result = play(flow(ANSWERING), ["Two.", "Two, I said."]).result
    assert (result.status, result.structured, result.raw_answer) == ("degraded", None, "Two.")


@pytest.mark.parametrize(
    "first", [ModelReply("Let me look.", tool_call("look").tool_calls), cut_off("Well, to begin with")]
)
def test_text_that_is_not_the_answer_is_withdrawn(flow, first):
    workflow = flow("tools: {look: {}}\n" + ANSWERING.replace("answer: true", "answer: true, tools: [look]"))
    played = play(workflow, [first, 'Two.\n{"n": 2}'], can=NATIVE_TOOLS, tools={"look": lambda: 2})
    assert (played.result.raw_answer, played.heard(), len(played.of("answer_reset"))) == ("Two.", "Two.", 1)


def test_a_broken_stream_is_withdrawn(flow):
    class Breaking:
        async def complete(self, request):
            request.on_chunk(Chunk("It is one of those things "))
            raise ModelError("cut", "bad_request")

    played = play(flow(ANSWERING), model=Breaking())
    assert played.of("answer_delta")
    assert (played.result.raw_answer, played.heard()) == (None, "")


def test_the_stream_ends_on_the_result(flow):
    async def listen():
        return [event async for event in flow(ANSWERING).stream(model=ScriptedModel([REPLIES[0][1]]))]

    events = asyncio.run(listen())
    assert "".join(event.text for event in events if event.type == "answer_delta") == TEXT
    assert (events[0].type, events[-1].result.structured) == ("run_started", {"n": 2})


def test_leaving_the_stream_cancels_the_call(flow):
    cancelled = asyncio.Event()

    class Endless:
        async def complete(self, request):
            request.on_chunk(Chunk("Once upon a time "))
            try:
                await asyncio.Event().wait()
            finally:
                cancelled.set()

    async def leave():
        async for event in flow(ANSWERING).stream(model=Endless()):
            if event.type == "answer_delta":
                break
        return await asyncio.wait_for(cancelled.wait(), 30)

    assert asyncio.run(leave())


@pytest.mark.parametrize(
    "keys",
    [
        "degrade: {value: {n: 0}}, rules: [{check: text != '', message: Why.}], routes: [goto: tell]",
        "degrade: {goto: tell}",
    ],
)
def test_rules_and_later_steps_see_the_answer_after_a_degrade(flow, keys):
    workflow = flow(f"""
        steps:
          solve: {{prompt: {{text: Solve.}}, output: COUNT, answer: true, repair: {{attempts: 0}}, {keys}}}
          tell: {{set: {{said: "{{{{ steps.solve.text }}}}"}}}}
    """)
    assert play(workflow, ['It is two. {"n": "two"}']).result.structured == {"said": "It is two."}


def test_a_plain_steps_stand_in_is_its_text(flow):
    workflow = flow("""
        steps: {say: {prompt: {text: Hi}, on_error: {value: Sorry.}, routes: [end: {said: "{{ text }}"}]}}
    """)
    assert play(workflow, [ModelError("No.", "auth")]).result.structured == {"said": "Sorry."}


def test_a_listeners_fault_during_a_stream_is_not_the_models(flow, tmp_path):
    def listen(event):
        if event.type == "answer_delta":
            raise ConnectionError("The reader has left.")

    workflow, model = flow(ANSWERING), ScriptedModel(['It is two. {"n": 2}'])
    with pytest.raises(ConnectionError, match="has left"):
        workflow.run(model=model, on_event=listen, store=tmp_path / "runs.db", run_id="one")
    assert workflow.resume("one", model=model, store=tmp_path / "runs.db").structured == {"n": 2}
    assert len(model.requests) == 1
