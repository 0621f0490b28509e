"""A run's outcomes in the forms of a test file: the way back from `forms`."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict

from surestep.errors import TRANSIENT
from surestep.events import Event, ToolCalled
from surestep.interpreter.effects import (
    ClockReading,
    Failed,
    FileRead,
    ModelCall,
    Outcome,
    Replied,
    Returned,
    ShotPick,
    ToolLookup,
    ToolUse,
    Unanswered,
    Wait,
)
from surestep.interpreter.result import Result
from surestep.model import ModelReply, ToolCall
from surestep.spec.compiled import Program
from surestep.testing.expectations import calls_of
from surestep.testing.forms import UNANSWERED, is_form
from surestep.testing.playing import Log
from surestep.testing.script import PENDING, plan_for
from surestep.testing.transcript import Transcript
from surestep.values import Json, dump_json, shorten, texts_in, to_json

_END_OF_A_POSITION = re.compile(r":\d+:\d+: ")


def name_of(input: Json) -> str:
    """The input's first words."""
    return shorten(" ".join(texts_in(input))) or "a recorded run"


def settings_of(program: Program) -> dict[str, Json]:
    variant = program.bundle.variant
    settings = {"profile": variant.profile, "vars": json.loads(variant.vars)}
    return {key: chosen for key, chosen in settings.items() if chosen}


def scripts_of(program: Program, log: Log) -> dict[str, Json]:
    times: list[str] = []
    scripts: dict[str, dict[str, list[Json]]] = {
        "signatures": {},
        "shots": {},
        "replies": {},
        "reads": {},
        "tools": {},
        "answers": {},
    }
    transcript, left_open = Transcript(), set()
    last_picks = {effect.key.visit: effect for effect, _ in log if isinstance(effect, ShotPick)}
    for effect, outcome in log:
        match effect:
            case ModelCall():
                reply = _reply(effect, outcome) | {"request": transcript.news_in(effect)}
                scripts["replies"].setdefault(effect.step_name, []).append(reply)
            case FileRead():
                scripts["reads"].setdefault(effect.step_name, []).append(_entry(outcome))
            case ShotPick() if last_picks[effect.key.visit] is effect:
                scripts["shots"].setdefault(effect.step_name, []).append(_picked(effect, outcome))
            case ToolUse():
                scripts["tools"].setdefault(effect.tool.name, []).append(_entry(outcome))
            case ToolLookup(tool=tool):
                is_unique = sum(other.name == tool.name for other in program.tools.values()) == 1
                said = {key: member for key, member in _entry(outcome).items() if member is not None}
                scripts["signatures"].setdefault(tool.name if is_unique else tool.id, []).append(said)
            case Wait() if effect.key.text not in left_open:
                scripts["answers"].setdefault(effect.waiting.step, []).append(_entry(outcome))
                if outcome == PENDING:
                    left_open.add(effect.key.text)
            case ClockReading():
                times.append(_entry(outcome))
    signatures = {name: _once_if_alike(said) for name, said in scripts["signatures"].items()}
    written = {"now": _once_if_alike(times), **scripts, "signatures": signatures}
    return {key: member for key, member in written.items() if member}


def _once_if_alike(entries: list[Json]) -> Json:
    return entries[0] if entries and all(entry == entries[0] for entry in entries) else entries


def _entry(outcome: Outcome) -> Json:
    match outcome:
        case Failed():
            details = {"retry_after": outcome.retry_after, "unsupported": outcome.refused}
            given = {key: detail for key, detail in details.items() if detail is not None}
            return {"$error": outcome.kind, "message": outcome.message, **given}
        case Unanswered():
            return {key: True for key, meant in UNANSWERED.items() if meant == outcome}
    assert isinstance(outcome, Returned)
    return {"$value": outcome.value} if is_form(outcome.value) else outcome.value


def _picked(pick: ShotPick, outcome: Outcome) -> Json:
    """Of a visit's requests to an embedding model, only what they came to is kept."""
    if isinstance(outcome, Returned):
        rows, support = outcome.value.get("rows", []), outcome.value.get("support")
        return {"rows": rows, "support": support} if support else rows
    is_retried = isinstance(outcome, Failed) and outcome.kind in TRANSIENT
    return _entry(outcome) | ({"times": pick.step.retries + 1} if is_retried else {})


def _reply(call: ModelCall, outcome: Outcome) -> dict[str, Json]:
    assert isinstance(outcome, Replied | Failed)
    form: dict[str, Json] = _said(outcome.reply) if isinstance(outcome, Replied) else _entry(outcome)
    if outcome.model:
        form["model"] = outcome.model
    if plan := outcome.plan:
        if plan.mode != plan_for(call).mode:
            form["mode"] = "prompted" if plan.mode == "text" else plan.mode
        if call.tools and not plan.native_tools:
            form["native_tools"] = False
    if isinstance(outcome, Replied):
        # A single vote stands in where the model has no probabilities.
        is_scored = call.wants_logprobs and (outcome.plan.logprobs or not call.step.votes)
        if is_scored and outcome.reply.finish == "stop":
            form["confidence"] = outcome.probability and round(outcome.probability, 6)
        reply = asdict(outcome.reply)
        form["usage"] = {
            k: reply[k] for k in ("input_tokens", "output_tokens", "cost") if reply[k] is not None
        }
    return form


def _said(reply: ModelReply) -> dict[str, Json]:
    if reply.finish != "stop" or not reply.tool_calls:
        # A malformed reply is repaired unread, as one that is cut off is.
        return {{"stop": "$text", "refusal": "$refusal"}.get(reply.finish, "$cut_off"): reply.text}
    calls = [{"tool": call.name, "args": _arguments(call)} for call in reply.tool_calls]
    return {"$calls": calls, **({"text": reply.text} if reply.text else {})}


def _arguments(call: ToolCall) -> Json:
    """As a mapping, where that gives back the very text that the model wrote."""
    try:
        value = to_json(json.loads(call.arguments))
    except (ValueError, RecursionError):
        return call.arguments
    return value if isinstance(value, dict) and dump_json(value) == call.arguments else call.arguments


def expectations_of(result: Result, events: Sequence[Event]) -> dict[str, Json]:
    tools = dict.fromkeys(event.tool for event in events if isinstance(event, ToolCalled))
    details = {
        "exit": result.exit,
        "raw_answer": result.raw_answer,
        "stopped_at": result.stopped_at,
        "confidence": result.confidence,
        "error": result.error and _portable(result.error),
        "warnings": [_portable(warning) for warning in result.warnings],
        "waiting": [{"step": wait.step, "text": wait.text} for wait in result.waiting],
        "calls": {tool: calls for tool in tools if (calls := calls_of(tool, events))},
    }
    expect = {"status": result.status, "path": result.path, "structured": result.structured}
    return expect | {key: detail for key, detail in details.items() if detail}


def _portable(message: str) -> str:
    """A position depends on the current folder, and moves when the workflow is edited."""
    return _END_OF_A_POSITION.split(message)[-1] or message
