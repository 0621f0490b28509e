"""How a reply was read, kept in the journal."""

import re
from dataclasses import astuple

from surestep.interpreter.context import Visit
from surestep.interpreter.dialogue.past import PastReply, read_as_then
from surestep.interpreter.dialogue.turn import Turn, read_turn
from surestep.interpreter.effects import Replied
from surestep.interpreter.keys import Key
from surestep.interpreter.verdicts import decided_once, problems_from_json, problems_to_json
from surestep.model import ModelReply, ToolCall
from surestep.problems import Problem
from surestep.spec.compiled import PromptStep
from surestep.structured.asking.terms import OfferedTool
from surestep.structured.reader import MAX_REPLY_LENGTH, Reading
from surestep.values import Json

_NOTHING = re.compile(r"(?:[\s\u200b-\u200d\u2060\ufeff]|</s>)*+")


def turn_of(
    visit: Visit, key: Key, replied: Replied, step: PromptStep, tools: tuple[OfferedTool, ...]
) -> Turn:
    def read() -> Turn:
        if isinstance(replied, PastReply):
            turn = read_as_then(replied, step, tools, key.text)
        else:
            turn = read_turn(replied, step, tools, key.text)
        turn.faults = _faults(turn, step, may_be_empty=isinstance(replied, PastReply))
        return turn

    if not visit.frame.run.journal.is_durable:
        return read()
    return _from_json(decided_once(visit, key.then("reading"), None, lambda: _to_json(read())), replied.reply)


def _faults(turn: Turn, step: PromptStep, may_be_empty: bool) -> tuple[Problem, ...]:
    if len(turn.reply.text) > MAX_REPLY_LENGTH:
        lack = f"must be at most {MAX_REPLY_LENGTH:,} characters long"
    elif turn.reading:
        return turn.reading.problems
    elif turn.calls:
        lack = f"there is no tool `{turn.calls[0].name}`"
    elif step.chat or not (step.output or may_be_empty or not _NOTHING.fullmatch(turn.text)):
        lack = "it says nothing"
    elif step.output:
        lack = "it has no JSON value"
    else:
        return ()
    return (Problem("", lack),)


def _to_json(turn: Turn) -> Json:
    """Leaves out what is empty, or the same as in the reply."""
    saved: Json = {}
    if turn.text != turn.reply.text:
        saved["text"] = turn.text
    if turn.calls != turn.reply.tool_calls:
        saved["calls"] = [list(astuple(call)) for call in turn.calls]
    if turn.faults:
        saved["faults"] = problems_to_json(turn.faults)
    if turn.reading:
        saved["value"] = turn.reading.value
        if turn.reading.mends:
            saved["mends"] = sorted(turn.reading.mends)
    return saved


def _from_json(saved: Json, reply: ModelReply) -> Turn:
    return Turn(
        reply,
        tuple(ToolCall(*call) for call in saved["calls"]) if "calls" in saved else reply.tool_calls,
        saved.get("text", reply.text),
        Reading(saved["value"], mends=frozenset(saved.get("mends", ()))) if "value" in saved else None,
        problems_from_json(saved["faults"]) if "faults" in saved else (),
    )
