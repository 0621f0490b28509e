"""What a reply's text amounts to when a server leaves the chat template's marks in it."""

import asyncio
import re

import pytest

import surestep
from surestep.testing import ScriptedModel, tool_call

LOOK = """
tools:
  look:
    description: Looks in a bin.
    input: {type: object, properties: {bin: {type: string}, depth: {type: integer}}, required: [bin]}
steps:
  reply: {prompt: {text: Go.}, tools: [look]}
"""
PLAIN = "steps: {reply: {prompt: {text: Go.}}}"
ARGS = '{"bin": "7", "depth": 2}'
CALL = f'{{"name": "look", "arguments": {ARGS}}}'
TAGGED = f"<tool_call>\n{CALL}\n</tool_call>"
QWEN = "<function=look>\n<parameter=bin>\n7\n</parameter>\n<parameter=depth>\n2\n</parameter>\n</function>"
KIMI = f"<|tool_call_begin|>functions.look:0<|tool_call_argument_begin|>{ARGS}<|tool_call_end|>"
INVOKE = (
    '<invoke name="look">\n<parameter name="bin" string="true">7</parameter>\n'
    '<parameter name="depth">2</parameter>\n</invoke>'
)


def deepseek(call):
    calls = f"<|tool▁call▁begin|>{call}<|tool▁call▁end|>" * 2
    return f"<|tool▁calls▁begin|>{calls}<|tool▁calls▁end|>".replace("|", "\uff5c")


@pytest.fixture
def play(flow):
    def run(source, replies, native=True):
        used, events = [], []
        model = ScriptedModel(replies, capabilities=surestep.Capabilities(tools=native))
        tools = {"look": lambda bin, depth=0: used.append((bin, depth)) or "oak"} if source == LOOK else {}

        async def listen():
            async for event in flow(source).stream(model=model, tools=tools):
                events.append(event)

        asyncio.run(listen())
        result = events[-1].result
        assert len(model.requests) == len(replies)
        return result, used, "".join(event.text for event in events if event.type == "answer_delta")

    return run


@pytest.mark.parametrize("native", [True, False])
@pytest.mark.parametrize(
    ("reply", "count"),
    [
        (TAGGED, 1),
        (f"<tool_call>{CALL}", 1),
        (f"<think>Or {TAGGED}?</think>{TAGGED}\n{TAGGED}<|im_end|>", 2),
        (f"<tool_call>\n{QWEN}\n</tool_call>", 1),
        (f"{QWEN}\n{QWEN}", 2),
        (f"<function=look>{ARGS}</function>", 1),
        (
            "<tool_call>look\n<arg_key>bin</arg_key><arg_value>7</arg_value>\n"
            "<arg_key>depth</arg_key><arg_value>2</arg_value></tool_call>",
            1,
        ),
        (f"[TOOL_CALLS] [{CALL}, {CALL}]", 2),
        (f"[TOOL_CALLS]look[ARGS]{ARGS}[TOOL_CALLS]look{ARGS}", 2),
        (f'<|python_tag|>{{"name": "look", "parameters": {ARGS}}}<|eom_id|>', 1),
        (
            "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant"
            f"<|channel|>commentary to=functions.look <|constrain|>json<|message|>{ARGS}<|call|>",
            1,
        ),
        (f"<|start|>assistant to=functions.look<|channel|>commentary json<|message|>{ARGS}", 1),
        (f"analysisLook first.assistantcommentary to=functions.look json{ARGS}", 1),
        (f"<|tool_call|>[{CALL}]", 1),
        (f"<TOOLCALL>[{CALL}, {CALL}]</TOOLCALL>", 2),
        (f"<seed:tool_call>{QWEN}</seed:tool_call>", 1),
        (f"<|tool_calls_section_begin|>{KIMI}{KIMI}<|tool_calls_section_end|>", 2),
        (deepseek(f"look<|tool▁sep|>{ARGS}"), 2),
        (deepseek(f"function<|tool▁sep|>look\n```json\n{ARGS}\n```"), 2),
        (f"<minimax:tool_call>\n{INVOKE}\n{INVOKE}\n</minimax:tool_call>", 2),
        (re.sub("(</?)", "\\1\uff5cDSML\uff5c", f"<function_calls>\n{INVOKE}\n</function_calls>"), 1),
        (CALL, 1),
        (f"[{CALL}, {CALL}]", 2),
        (f"<think>Hm.</think>{CALL}\n{CALL}", 2),
        (f'{{"type": "function", "name": "look", "parameters": {ARGS}}}', 1),
        (f'{{"tool_calls": [{{"type": "function", "function": {CALL}}}]}}', 1),
        (f'<tool_use>{{"name": "look", "input": {ARGS}}}</tool_use>', 1),
        (f"[TOOL_REQUEST]{CALL}[END_TOOL_REQUEST]", 1),
        (f'<|START_ACTION|>[{{"tool_name": "look", "parameters": {ARGS}}}]<|END_ACTION|>', 1),
        (f"<|action_start|><|plugin|>{CALL}<|action_end|>", 1),
        ('<|tool_call>call:look{bin:<|"|>7<|"|>,depth:2}<tool_call|>', 1),
        ("<start_function_call>call:look{bin:<escape>7<escape>,depth:2}<end_function_call>", 1),
        (tool_call("functions.look", bin="7", depth=2), 1),
    ],
)
def test_a_written_call_runs_and_is_never_the_answer(play, reply, count, native):
    result, used, streamed = play(LOOK, [reply, "Oak."], native)
    assert (result.raw_answer, used, streamed) == ("Oak.", [("7", 2)] * count, "Oak.")


@pytest.mark.parametrize(
    "prose",
    [
        "Calls go in a <tool_call> tag, or after [TOOL_CALLS] for Mistral.",
        "<tool_call> is the tag.",
        f"Write `<tool_call>{CALL}</tool_call>`",
        f"A model writes <tool_call>{CALL}</tool_call> to look.",
        f"Like so:\n```xml\n{TAGGED}\n```",
        'Call look(bin="7") to see.',
        'look(bin="7") shows the bin.',
        'peek(bin="7")',
        '[{"name": "look"}, {"name": "leap"}]',
        f'[{{"name": "leap", "arguments": {ARGS}}}]',
        "Qwen opens with <function=look>",
        'MiniMax opens with <invoke name="look"> and Kimi with <|tool_call_begin|> instead.',
    ],
)
def test_prose_about_a_tag_stays_prose(play, prose):
    result, used, _ = play(LOOK, [prose])
    assert (result.raw_answer, used) == (prose, [])


@pytest.mark.parametrize(
    "broken",
    [
        KIMI[:-25],
        INVOKE[:-30],
        "<|tool_call_start|>[look(bin=7)]<|tool_call_end|>",
        f"<tool_call>{CALL[:-9]}",
        "<tool_call>\nlook(7)\n</tool_call>",
        QWEN[:-30],
        f"<tool_call>{CALL} // ...and so on",
        '<|tool_call>call:look{bin:<|"|>7',
    ],
)
def test_a_broken_call_is_repaired(play, broken):
    result, used, streamed = play(LOOK, [broken, "Oak."])
    assert (result.raw_answer, used, streamed) == ("Oak.", [], "Oak.")


@pytest.mark.parametrize("native", [True, False])
@pytest.mark.parametrize(
    ("reply", "count"),
    [
        (f"{CALL}\n</tool_call>", 1),
        (f"<tools>\n{CALL}\n</tools>", 1),
        (f"functools[{CALL}]", 1),
        (f"```xml\n{TAGGED}\n```", 1),
        ('[look(bin="7")]', 0),
        ('```tool_code\nprint(default_api.look(bin="7"))\n```', 0),
    ],
)
def test_a_reply_that_is_only_a_call_is_not_the_answer_in_any_markup(play, reply, count, native):
    result, used, _ = play(LOOK, [reply, "Oak."], native)
    assert (result.raw_answer, used) == ("Oak.", [("7", 2)] * count)


def test_calls_that_fit_the_output_are_the_output(flow):
    workflow = flow(LOOK.replace("tools: [look]", "tools: [look], output: {type: array}"))
    model = ScriptedModel([f"[{CALL}]"], capabilities=surestep.Capabilities(tools=True))
    assert workflow.run(model=model, tools={"look": lambda bin: 1}).structured[0]["name"] == "look"


@pytest.mark.parametrize("empty", ["\u200b\n", "\ufeff", "</s>"])
def test_a_reply_with_nothing_to_see_is_repaired(play, empty):
    assert play(PLAIN, [empty, "Oak."])[0].raw_answer == "Oak."


@pytest.mark.parametrize("source", [PLAIN, LOOK])
@pytest.mark.parametrize(
    "empty",
    ["", " \n", "<think>Hm.</think>", "<think>Hm", "<|channel|>analysis<|message|>Hm.<|end|>", "<eos>"],
)
def test_a_reply_that_says_nothing_is_repaired(play, source, empty):
    result, _, streamed = play(source, [empty, "Oak."])
    assert (result.status, result.raw_answer, streamed) == ("completed", "Oak.", "Oak.")


@pytest.mark.parametrize("source", [PLAIN, LOOK])
@pytest.mark.parametrize(
    "reply",
    [
        "<think>Ash?</think>\nOak.<|im_end|>",
        "<|channel|>analysis<|message|>Ash?<|end|><|start|>assistant<|channel|>final<|message|>Oak.<|return|>",
        "<|start|>assistant<|channel|>final<|message|>Oak.",
        "analysisAsh, perhaps?assistantfinalOak.",
        "thought\nAsh, perhaps?<channel|>Oak.",
    ],
)
def test_reasoning_is_never_streamed(play, source, reply):
    result, _, streamed = play(source, [reply])
    assert (result.raw_answer, streamed) == ("Oak.", "Oak.")


@pytest.mark.parametrize("text", ["analysis shows oak.", "thought\nbought", "End it with <eos>", "<s>a</s>"])
def test_text_that_only_resembles_a_mark_is_kept(play, text):
    result, _, streamed = play(PLAIN, [text])
    assert (result.raw_answer, streamed) == (text, text)
