"""What a reply amounts to: calls of tools, text for people, and a reading of the value."""

import re
import zlib
from dataclasses import dataclass, replace
from functools import cache

from surestep.interpreter.effects import Replied
from surestep.model import Message, ModelReply, ToolCall
from surestep.problems import Problem
from surestep.spec.compiled import PromptStep
from surestep.spec.schema import Schema
from surestep.structured.answer import answer_text, without_reasoning
from surestep.structured.asking.instructions import FINAL_TOOL, is_enveloped
from surestep.structured.asking.terms import OfferedTool, Plan
from surestep.structured.reader import Reading, read_reply, read_value
from surestep.structured.wire import has_object_root
from surestep.structured.written_calls import WrittenCalls, bare_calls, written_calls
from surestep.values import Json, as_text, dump_json

LONGEST_ECHO = 30_000
"""How much of a rejected reply the model is shown again."""

_DECORATED_NAME = re.compile(r"(?:(?:functions?|tools?|default_api)[./:])?(.*?)(?::\d+|<\|.*)?", re.DOTALL)
_BROKEN_CALL = "it has a call of a tool that can't be read: make the call again"


@dataclass(slots=True)
class Turn:
    reply: ModelReply
    calls: tuple[ToolCall, ...] = ()
    """Every call, `final_response` too."""
    text: str = ""
    """For people."""
    reading: Reading | None = None
    """None if the reply made no attempt at a value."""
    faults: tuple[Problem, ...] = ()
    """Why it can't be judged as the step's output."""
    in_history: bool = False
    """Whether it is there already, because it also called tools."""

    @property
    def written(self) -> str:
        for call in self.calls:
            if call.name == FINAL_TOOL:
                return call.arguments
        return self.reply.text

    def as_message(self) -> Message:
        """For the history, where unparseable arguments would make the provider refuse the next request."""
        calls = tuple(replace(call, arguments=_replayable(call.arguments)) for call in self.calls)
        text = "" if calls and not self.reply.tool_calls else self.reply.text[:LONGEST_ECHO]
        native = self.reply.native if len(calls) == len(self.reply.tool_calls) else None
        return Message("assistant", text, calls, native=native, from_engine=True)


@cache
def _object_with(*keys: str, required: tuple[str, ...] = ()) -> Schema:
    closed = {"properties": {key: {} for key in keys}, "additionalProperties": False} if keys else {}
    return Schema.from_json({"type": "object", "required": list(required), **closed})


def _object_in(text: str, shape: Schema, structured: Schema | None = None) -> Reading | None:
    reading = read_reply(text, shape, structured=structured)
    return reading if not reading.problems and shape.is_valid(reading.value) else None


def _replayable(arguments: str) -> str:
    reading = _object_in(arguments, _object_with())
    if reading is None:
        return "{}"
    return dump_json(reading.value) if reading.mends else arguments


def unreadable(message: str) -> Reading:
    return Reading(None, (Problem("", message),), True, frozenset())


def read_turn(
    replied: Replied, step: PromptStep, tools: tuple[OfferedTool, ...], key: str, mends_calls: bool = True
) -> Turn:
    """`mends_calls` takes the calls that a server left in the text, and names in a template's form."""
    reply, plan = replied.reply, replied.plan
    turn, text = Turn(reply), reply.text
    if reply.finish == "stop" and (reply.tool_calls or tools or plan.mode == "tool"):
        calls = reply.tool_calls
        if mends_calls and text:
            written = written_calls(text)
            if written.is_broken and not calls:
                return Turn(reply, reading=unreadable(_BROKEN_CALL))
            calls, text = calls or tuple(written.calls), written.rest
        if tools and not calls and mends_calls:
            bare = _bare_calls(text, step, tools)
            if bare.is_broken:
                return Turn(reply, reading=unreadable(_BROKEN_CALL))
            calls = tuple(bare.calls)
        if tools and not calls and (mends_calls or not plan.native_tools):
            calls = _chosen_tool(text, step, tools, plan.native_tools)
        if mends_calls:
            calls = tuple(replace(call, name=_meant_name(call.name, tools)) for call in calls)
        turn.calls = _with_ids(calls, key)
    finals = [call for call in turn.calls if call.name == FINAL_TOOL] if turn.calls else []
    enveloped = is_enveloped(step, plan)
    if not step.output:
        turn.text = answer_text(text) if enveloped else without_reasoning(text)
        return turn
    if step.answer or step.chat:
        turn.text = answer_text(text)
    if finals:
        _read_final_call(turn, finals, step)
    elif not turn.calls and reply.finish == "stop":
        turn.reading = _read_text(reply.text, step, plan, enveloped)
    return turn


def _with_ids(calls: tuple[ToolCall, ...], key: str) -> tuple[ToolCall, ...]:
    """Each call needs an id of its own to be answered by."""
    named: dict[str, ToolCall] = {}
    for index, call in enumerate(calls):
        if not call.id or call.id in named:
            call = replace(call, id=f"c{zlib.crc32(f'{key}.{index}'.encode()):08x}")
        named[call.id] = call
    return tuple(named.values())


def _meant_name(name: str, tools: tuple[OfferedTool, ...]) -> str:
    """`functions.look` is `look`, unless a tool has that very name."""
    names = {FINAL_TOOL, *(tool.name for tool in tools)}
    bare = _DECORATED_NAME.fullmatch(name.strip())
    return bare[1] if name not in names and bare and bare[1] in names else name


def _chosen_tool(
    text: str, step: PromptStep, tools: tuple[OfferedTool, ...], is_native: bool
) -> tuple[ToolCall, ...]:
    """A tool chosen by a bare object. Many models are trained to write `name` and `parameters`."""
    for label, holder in (("tool", "arguments"), ("name", "arguments"), ("name", "parameters")):
        if label not in text or (holder == "parameters" and holder not in text):
            continue
        if not (choice := _object_in(text, _object_with(label, holder, required=(label,)))):
            continue
        name, arguments = choice.value[label], choice.value.get(holder, {})
        if not isinstance(name, str):
            continue
        is_offered = _meant_name(name, tools) in (tool.name for tool in tools)
        signs = is_offered + (holder in choice.value)
        could_be_output = step.output is not None and step.output.is_valid(choice.value)
        if is_native or holder == "parameters":
            # The model was not asked for this form, so it counts only where it can be nothing else.
            is_call = signs == 2 and not could_be_output and "prose" not in choice.mends
        else:
            is_call = signs > could_be_output
        if is_call:
            return (ToolCall("", name, as_text(arguments)),)
    return ()


def _bare_calls(text: str, step: PromptStep, tools: tuple[OfferedTool, ...]) -> WrittenCalls:
    names = {tool.name for tool in tools}
    bare = bare_calls(without_reasoning(text), lambda name: _meant_name(name, tools) in names)
    could_be_output = (bare.calls or bare.is_broken) and step.output and _object_in(text, step.output)
    return WrittenCalls() if could_be_output else bare


def _read_final_call(turn: Turn, finals: list[ToolCall], step: PromptStep) -> None:
    assert step.output
    readings = [
        read_reply(call.arguments.strip() or "{}", _object_with(), structured=step.output) for call in finals
    ]
    arguments = readings[0].value
    if any(other.value != arguments for other in readings):
        turn.reading = unreadable(f"call {FINAL_TOOL} once, not with several different results")
    elif readings[0].problems:
        turn.reading = readings[0]
    elif not isinstance(arguments, dict):
        turn.reading = unreadable(f"the arguments of {FINAL_TOOL} must be an object")
    else:
        answer = arguments.get("answer")
        if (step.answer or step.chat) and isinstance(answer, str) and answer.strip():
            turn.text = answer.strip()
        if "structured" not in arguments:
            turn.reading = unreadable(f"{FINAL_TOOL} needs the result in its `structured` argument")
        elif stray := [key for key in arguments if key not in ("answer", "structured")]:
            turn.reading = unreadable(f"`{stray[0]}` is not an argument of {FINAL_TOOL}")
        else:
            turn.reading = _unwrapped(readings[0], step.output)


def _unwrapped(envelope: Reading, schema: Schema) -> Reading:
    inner = read_value(envelope.value["structured"], schema)
    return replace(inner, mends=inner.mends | envelope.mends)


def _read_text(text: str, step: PromptStep, plan: Plan, enveloped: bool) -> Reading | None:
    schema = step.output
    assert schema
    if enveloped or ((step.answer or step.chat or plan.mode == "tool") and "structured" in text):
        envelope = _object_in(text, _object_with("answer", "structured"), schema)
        members: Json = envelope.value if envelope else {}
        if envelope and members and (enveloped or not schema.is_valid(members)):
            if "structured" in members and not (step.chat and members["structured"] is None):
                return _unwrapped(envelope, schema)
            if step.chat or not schema.is_valid(members):
                return None
    if step.chat and not has_object_root(schema):
        return read_reply(text, schema) if "structured" in text and "{" in text else None
    reading = read_reply(text, schema)
    return reading if reading.found or not reading.problems else None
