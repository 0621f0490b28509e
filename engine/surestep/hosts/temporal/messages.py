"""Effects and events as JSON. Steps and tools go by id, since both ends have the program."""

from functools import cache
from typing import cast

from pydantic import TypeAdapter

from surestep.events import CLASSES, BaseEvent, Event, ModelCalled, RunFinished, RunWaiting, ShotsPicked
from surestep.hosts.temporal.state import result_to_json
from surestep.interpreter.choices import with_options, with_shortlists
from surestep.interpreter.effects import Effect, FileRead, ModelCall, Preflight, ShotPick, ToolLookup, ToolUse
from surestep.interpreter.keys import Key
from surestep.interpreter.tool_lookup import schema_from_text
from surestep.model import Message, ModelRequest
from surestep.spec.compiled import Program, PromptStep, ReadStep, Tool
from surestep.structured.asking.terms import OfferedTool
from surestep.values import Json, dump_json

WorkerEffect = Preflight | ModelCall | ToolLookup | ToolUse | FileRead | ShotPick
"""The effects that touch the world, and so are activities."""


def effect_to_json(effect: WorkerEffect) -> Json:
    match effect:
        case Preflight():
            return {"type": "preflight", "needs_prices": effect.needs_prices, "start": effect.start}
        case ToolLookup():
            return {"type": "lookup", "tool": effect.tool.id}
        case FileRead():
            return {
                "type": "file",
                "step_name": effect.step_name,
                "step": effect.step.id,
                "path": effect.path,
            }
        case ShotPick():
            return {
                "type": "shots",
                **_step_to_json(effect),
                "text": effect.text,
                "pays": effect.pays,
                "weighs": effect.weighs,
                "model_scope": effect.model_scope,
            }
        case ToolUse():
            return {
                "type": "tool",
                "step_name": effect.step_name,
                "tool": effect.tool.id,
                "args": effect.args,
                "run": dict(effect.run),
                "timeout": effect.timeout,
            }
        case ModelCall():
            return {
                "type": "model",
                **_step_to_json(effect),
                "choice": effect.choice,
                "messages": _messages().dump_python(effect.messages, mode="json", exclude_defaults=True),
                "prompt_index": effect.prompt_index,
                "tools": [_offer_to_json(offer, effect.step.tools[offer.name]) for offer in effect.tools],
                "refused": sorted(effect.refused),
                "model_scope": effect.model_scope,
                "needs_price": effect.needs_price,
                "wants_logprobs": effect.wants_logprobs,
                "vote": effect.vote,
            }


def _step_to_json(effect: ModelCall | ShotPick) -> Json:
    step = effect.step
    return {
        "step_name": effect.step_name,
        "step": step.id,
        "options": step.narrowed and step.narrowed.options,
        "shortlists": step.narrowed and step.narrowed.shortlists,
    }


def effect_from_json(key_text: str, sent: Json, program: Program) -> Effect:
    key = Key(sent["type"], key_text)
    match sent["type"]:
        case "preflight":
            return Preflight(key, sent["needs_prices"], sent.get("start"))
        case "lookup":
            return ToolLookup(key, program.tools[sent["tool"]])
        case "tool":
            tool = program.tools[sent["tool"]]
            return ToolUse(key, sent["step_name"], tool, sent["args"], sent["run"], sent["timeout"])
    step = program.steps[sent["step"]]
    if isinstance(step, ReadStep):
        return FileRead(key, sent["step_name"], step, sent["path"])
    if sent.get("options"):
        step = with_options(step, sent["options"])
    if sent.get("shortlists"):
        step = with_shortlists(step, sent["shortlists"])
    assert isinstance(step, PromptStep)
    if sent["type"] == "shots":
        return ShotPick(
            key, sent["step_name"], step, sent["text"], sent["pays"], sent["model_scope"], sent["weighs"]
        )
    return ModelCall(
        step,
        sent["step_name"],
        _messages().validate_python(sent["messages"]),
        sent["prompt_index"],
        tuple(_offer_from_json(offer, step.tools[offer["name"]]) for offer in sent["tools"]),
        key,
        sent["choice"],
        frozenset(sent["refused"]),
        model_scope=sent.get("model_scope"),
        needs_price=sent.get("needs_price", False),
        wants_logprobs=sent.get("wants_logprobs", False),
        vote=sent.get("vote"),
    )


def event_to_json(event: Event) -> Json:
    told = event.model_dump(mode="json")
    if isinstance(event, ModelCalled):
        told["request"] = _request().dump_python(event.request, mode="json", exclude_defaults=True)
    elif isinstance(event, ShotsPicked):
        told["shots"] = [dict(shot) for shot in event.shots]
        told["nearest"] = event.nearest
    elif isinstance(event, RunWaiting | RunFinished):
        told["result"] = result_to_json(event.result)
    return told


def event_from_json(told: Json) -> Event:
    """A type from a later release gives a `BaseEvent`, with the fields that all events have."""
    kind = CLASSES.get(told["type"], BaseEvent)
    if issubclass(kind, ModelCalled):
        told["request"] = _request().validate_python(told["request"])
    return cast(Event, kind.model_validate(told))


def _offer_to_json(offer: OfferedTool, tool: Tool) -> Json:
    """Has only the schemas that came from the tool's source, not from the file."""
    return {
        "name": offer.name,
        "description": offer.description,
        "input": None if tool.input else dump_json(offer.input.document),
        "output": None if tool.output or not offer.output else dump_json(offer.output.document),
    }


def _offer_from_json(sent: Json, tool: Tool) -> OfferedTool:
    output = schema_from_text(sent["output"]) if sent["output"] else tool.output
    return OfferedTool(tool.name, sent["description"], tool.input or schema_from_text(sent["input"]), output)


@cache
def _messages() -> TypeAdapter[tuple[Message, ...]]:
    return TypeAdapter(tuple[Message, ...])


@cache
def _request() -> TypeAdapter[ModelRequest]:
    return TypeAdapter(ModelRequest)
