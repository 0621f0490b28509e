"""Replies that release 0.1.0 acted on. It kept no readings, and its reader decided some cases otherwise."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from surestep.interpreter.dialogue.turn import Turn, read_turn, unreadable
from surestep.interpreter.effects import Replied
from surestep.model import ModelReply
from surestep.spec.compiled import PromptStep
from surestep.structured.asking.instructions import FINAL_TOOL, is_enveloped
from surestep.structured.asking.terms import OfferedTool
from surestep.structured.reader import TAKEN_BACK, WHOLE_FLOAT, Reading
from surestep.structured.reasoning import CALL_TAGS, CLOSING, FINAL_HEADER, OPENING, UNMARKED
from surestep.values import Json

Sequel = Literal["repair", "message", "verdict_or_tools", "nothing"]

NEWER_MENDS = frozenset({"punctuation", "braces", "word", "label", "pairing", "backslash"})
"""A reply that needs one of these was rejected."""

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|\\.|(?<![\w.])\d++(?:\.\d++)?(?:[eE][-+]?\d++)?', re.DOTALL)
_CONTROLS = {"b": 8, "t": 9, "n": 10, "f": 12, "r": 13}
_OVERLOOKED = re.compile(
    "|".join([rf"\A(?:{UNMARKED.pattern})", FINAL_HEADER, r"<\|?channel\|>", *map(re.escape, CALL_TAGS)])
)
_MARKED = re.compile(f"{OPENING}|{CLOSING}")
_MOST_PIECES = 100


@dataclass(slots=True, kw_only=True)
class PastReply(Replied):
    """A reply, with what is known to have followed it in its visit."""

    sequel: Sequel
    words: str | None = None
    """The fault that the repair named, or what the person was told."""


def read_as_then(past: PastReply, step: PromptStep, tools: tuple[OfferedTool, ...], key: str) -> Turn:
    def read(reply: ModelReply) -> Turn:
        turn = read_turn(replace(past, reply=reply), step, tools, key, mends_calls=False)
        return replace(turn, reply=past.reply)

    turn = read(past.reply)
    if not (step.output or is_enveloped(step, past.plan) or _MARKED.search(past.reply.text)):
        turn.text = past.reply.text
    if past.sequel == "message":
        return Turn(past.reply, text=past.words or turn.text or past.reply.text)
    if past.sequel == "repair":
        if past.words or not (turn.reading and turn.reading.problems):
            turn.reading = unreadable(past.words or "it has no JSON value")
        return replace(turn, calls=turn.calls if past.reply.tool_calls else ())
    if past.sequel == "nothing" and turn.reading and turn.reading.mends & NEWER_MENDS:
        return replace(turn, reading=unreadable("it has no JSON value"))
    plain = read(_plainly_written(past.reply))
    if tools and any(call.name != FINAL_TOOL for call in plain.calls):
        return plain
    if step.output and not _is_read(turn):
        turn.reading = plain.reading if _is_read(plain) else _overlooked(turn, step, read) or turn.reading
        if turn.reading and not turn.reading.problems:
            turn.reading.value = _with_floats(turn.reading.value, past.reply.text)
        if past.sequel == "verdict_or_tools" and not _is_read(turn):
            turn.reading = Reading(None)  # What was judged is lost, and only the verdict matters.
    return turn


def _is_read(turn: Turn) -> bool:
    return turn.reading is not None and not turn.reading.problems


def _with_floats(value: Json, text: str) -> Json:
    """In a short, clean reply, a number that was only rounded to a whole one stayed a float."""
    if len(text) < 1000 and not WHOLE_FLOAT.search(text):
        with suppress(ValueError, RecursionError):
            return plain if (plain := json.loads(text)) == value else value
    return value


def _plainly_written(reply: ModelReply) -> ModelReply:
    """The same JSON, with no escape or number that leaves a doubt."""
    calls = tuple(replace(call, arguments=_TOKEN.sub(_plain, call.arguments)) for call in reply.tool_calls)
    return replace(reply, text=_TOKEN.sub(_plain, reply.text), tool_calls=calls)


def _plain(token: re.Match[str]) -> str:
    if token[0][0] not in '"\\':
        return token[0] if token[0].isdigit() else repr(float(token[0]))
    return re.sub(
        r"\\(.)", lambda it: f"\\u{_CONTROLS[it[1]]:04x}" if it[1] in _CONTROLS else it[0], token[0]
    )


def _overlooked(turn: Turn, step: PromptStep, read: Callable[[ModelReply], Turn]) -> Reading | None:
    """The one valid value, where only the words or marks around it rule it out today."""
    assert step.output
    text = turn.reply.text
    lead, _, last = text.strip().partition("\n")
    if _OVERLOOKED.search(text) or (turn.reading and TAKEN_BACK in map(str, turn.reading.problems)):
        pieces = list(dict.fromkeys(_json_pieces(text)))
    else:
        pieces = [last] if lead.rstrip().endswith(":") and "\n" not in last.strip() else []
    readings = [read(replace(turn.reply, text=piece)).reading for piece in pieces]
    valid = [each for each in readings if each and not each.problems and step.output.is_valid(each.value)]
    return valid[0] if len(valid) == 1 and not valid[0].mends & NEWER_MENDS else None


def _json_pieces(text: str) -> Iterator[str]:
    end, opener = 0, re.compile(r"[{\[]")
    for _ in range(_MOST_PIECES):
        if not (found := opener.search(text, end)):
            return
        try:
            end = json.JSONDecoder().raw_decode(text, found.start())[1]
            yield text[found.start() : end]
        except (ValueError, RecursionError):
            end = found.end()
