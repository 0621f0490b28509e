"""What a reply amounts to: calls of tools, text for people, and a reading of the value."""

import zlib
from dataclasses import dataclass, replace
from functools import cache

from surestep.interpreter.effects import Replied
from surestep.model import Message, ModelReply, ToolCall
from surestep.spec.compiled import PromptStep
from surestep.spec.schema import Schema
from surestep.structured.answer import answer_text, without_reasoning
from surestep.structured.asking.instructions import FINAL_TOOL, is_enveloped
from surestep.structured.asking.terms import OfferedTool, Plan
from surestep.structured.reader import Reading, read_reply, read_value
from surestep.structured.wire import has_object_root
from surestep.values import Json, Problem, dump_json

LONGEST_ECHO = 30_000
"""How much of a rejected reply the model is shown again."""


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


def _object_in(text: str, shape: Schema) -> Reading | None:
    reading = read_reply(text, shape)
    return reading if not reading.problems and shape.is_valid(reading.value) else None


def _replayable(arguments: str) -> str:
    reading = _object_in(arguments, _object_with())
    if reading is None:
        return "{}"
    return dump_json(reading.value) if reading.mends else arguments


def _unreadable(message: str) -> Reading:
    return Reading(None, (Problem("", message),), True, frozenset())


def read_turn(replied: Replied, step: PromptStep, tools: tuple[OfferedTool, ...], key: str) -> Turn:
    reply, plan = replied.reply, replied.plan
    turn = Turn(reply)
    if reply.finish == "stop" and (reply.tool_calls or tools):
        written = reply.tool_calls or (() if plan.native_tools else _written_call(reply.text, step, tools))
        turn.calls = _with_ids(written, key)
    finals = [call for call in turn.calls if call.name == FINAL_TOOL] if turn.calls else []
    enveloped = is_enveloped(step, plan)
    if not step.output:
        turn.text = answer_text(reply.text) if enveloped else without_reasoning(reply.text)
        return turn
    if step.answer or step.chat:
        turn.text = answer_text(reply.text)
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


def _written_call(text: str, step: PromptStep, tools: tuple[OfferedTool, ...]) -> tuple[ToolCall, ...]:
    """A tool chosen in the reply's text. Many models are trained to write `name` for `tool`."""
    for label in ("tool", "name"):
        if label not in text or not (
            choice := _object_in(text, _object_with(label, "arguments", required=(label,)))
        ):
            continue
        name, arguments = choice.value[label], choice.value.get("arguments", {})
        is_offered = any(tool.name == name for tool in tools)
        could_be_output = step.output is not None and step.output.is_valid(choice.value)
        if isinstance(name, str) and (is_offered + ("arguments" in choice.value) > could_be_output):
            return (ToolCall("", name, arguments if isinstance(arguments, str) else dump_json(arguments)),)
    return ()


def _read_final_call(turn: Turn, finals: list[ToolCall], step: PromptStep) -> None:
    assert step.output
    readings = [read_reply(call.arguments.strip() or "{}", _object_with()) for call in finals]
    arguments = readings[0].value
    if any(other.value != arguments for other in readings):
        turn.reading = _unreadable(f"call {FINAL_TOOL} once, not with several different results")
    elif readings[0].problems:
        turn.reading = readings[0]
    elif not isinstance(arguments, dict):
        turn.reading = _unreadable(f"the arguments of {FINAL_TOOL} must be an object")
    else:
        answer = arguments.get("answer")
        if (step.answer or step.chat) and isinstance(answer, str) and answer.strip():
            turn.text = answer.strip()
        if "structured" not in arguments:
            turn.reading = _unreadable(f"{FINAL_TOOL} needs the result in its `structured` argument")
        elif stray := [key for key in arguments if key not in ("answer", "structured")]:
            turn.reading = _unreadable(f"`{stray[0]}` is not an argument of {FINAL_TOOL}")
        else:
            turn.reading = _unwrapped(readings[0], step.output)


def _unwrapped(envelope: Reading, schema: Schema) -> Reading:
    inner = read_value(envelope.value["structured"], schema)
    return replace(inner, mends=inner.mends | envelope.mends)


def _read_text(text: str, step: PromptStep, plan: Plan, enveloped: bool) -> Reading | None:
    schema = step.output
    assert schema
    if enveloped or ((step.answer or step.chat or plan.mode == "tool") and "structured" in text):
        envelope = _object_in(text, _object_with("answer", "structured"))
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
