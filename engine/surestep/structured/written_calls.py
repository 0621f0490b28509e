"""Calls of tools that a server left in a reply's text, in the form that the model's chat template uses."""

import re
from dataclasses import dataclass, field

from surestep.mending.lenient import LenientParser
from surestep.mending.literals import JsonSyntaxError
from surestep.model import ToolCall
from surestep.structured.reasoning import (
    BEFORE_ARGUMENTS,
    CALL_TAGS,
    DSML,
    NAMING_TAGS,
    OPENING,
    UNMARKED,
    UNOPENED,
    closing_of,
)
from surestep.structured.scan import end_of_brackets
from surestep.structured.stream import Steps, Stream
from surestep.values import Json, dump_json

_TAG = "|".join(map(re.escape, CALL_TAGS))
_NAME = r"[\w.:-]{1,100}+"
_LANDMARK = re.compile(
    rf"(?=[<\[`~◁])(?:(?P<reasoning>{OPENING})|(?P<unopened>(?i:{UNOPENED.pattern}))|(?P<tag>{_TAG})"
    r"|(?P<fence>```++|~~~++)|`[^`\n]{1,2000}+`)"
)
_BODY = re.compile(
    rf"\s*+(?:```\w*+\s*+)?(?:(?P<json>(?=(?:\[\s*+)?\{{\s*+[\"'“\w]))"
    rf'|(?:{"|".join(NAMING_TAGS)})"?(?P<function>{_NAME})"?>\s*+'
    r"|(?:<[|\uff5c]tool.call.begin[|\uff5c]>\s*+)?(?:function<\uff5ctool▁sep\uff5c>)?"
    rf"(?P<name>{_NAME})(?:\[CALL_ID\]\w*+)?\s*+(?:{BEFORE_ARGUMENTS})?\s*+(?:```json\s*+)?"
    rf"(?=\{{|<arg_key>|</tool_call>))"
)
_PARAMETER = re.compile(
    rf'\s*+(?:<(?P<element>(?:{DSML})?parameter)(?:=| name=")(?P<name>[^<>"\n]{{1,200}}+)'
    r'(?:"[^<>\n]{0,40}+)?>'
    r"|<arg_key>(?P<key>[^<>\n]{1,200}+)</arg_key>\s*+<arg_value>)"
)
_CLOSERS = re.compile(
    rf"(?:\s*+(?:```\s*+)?(?:</(?:{DSML}|seed:|minimax:)?(?:tool_calls?|function(?:_calls?)?|invoke|TOOLCALL)>"
    r"|<[|\uff5c]tool.calls?.(?:section_)?end[|\uff5c]>|<tool_call\|>|<\|eo[mt]_id\|>))*+"
)
_APART_BEFORE = re.compile(r"(?:\A|[\n.!。>])[ \t]*+\Z")
_APART_AFTER = re.compile(rf"[ \t\r]*+(?:\n|\Z|<|{_TAG})")
_BEGUN = re.compile(r"[ \t\r]*+(?:\n|\Z|[{\[<]|\w++\(|call:)")
_HEAD = re.compile(rf'\{{\s*+"name"\s*+:\s*+"({_NAME})"\s*+,\s*+"(?:arguments|parameters)"\s*+:')
_HARMONY_CALL = re.compile(
    r"(?:<\|channel\|>|assistant|\A)(?:commentary|analysis)? ?to=([\w.-]{1,100}?)"
    r"(?:\s|<\|channel\|>|<\|constrain\|>|commentary|json|code)*+(?:<\|message\|>\s*+|(?=\{))"
)
_LOOK_BACK = 100


@dataclass(slots=True)
class WrittenCalls:
    calls: list[ToolCall] = field(default_factory=list)
    rest: str = ""
    """The reply without them."""
    is_broken: bool = False
    """Whether one more was begun, and can't be read."""


def written_calls(text: str) -> WrittenCalls:
    """A tag in reasoning, in code or in the middle of a sentence is only talked about."""
    found, kept, kept_from, at = WrittenCalls(), [], 0, 0
    if UNMARKED.match(text.lstrip()):
        _add_harmony_calls(text.lstrip(), found)
    while not found.is_broken and (mark := _LANDMARK.search(text, at)):
        at = mark.end()
        if mark["reasoning"]:
            closing = closing_of(mark[0]).search(text, at)
            at = closing.end() if closing else len(text)
            if mark[0].startswith("<|"):
                _add_harmony_calls(text[mark.start() : at], found)
        elif mark["unopened"]:
            found.calls.clear()
        elif mark["fence"]:
            end = text.find(mark[0], at)
            at = end + len(mark[0]) if end >= 0 else at
        elif mark["tag"]:
            at, is_call = _pass_tag(text, mark, found)
            if is_call:
                kept.append(text[kept_from : mark.start()])
                kept_from = at
    found.rest = "".join(kept) + text[kept_from:]
    return found


def _pass_tag(text: str, tag: re.Match[str], found: WrittenCalls) -> tuple[int, bool]:
    """Where to go on, and whether the tag began a call."""
    start = tag.start()
    is_apart = bool(_APART_BEFORE.search(text, max(start - _LOOK_BACK, 0), start))
    body = _BODY.match(text, start if tag[0] in NAMING_TAGS else tag.end())
    if body is None:
        found.is_broken = is_apart and bool(_BEGUN.match(text, tag.end()))
        return tag.end(), False
    calls, end = _calls_in(text, body)
    closers = _CLOSERS.match(text, end)
    assert closers
    if body["function"] and end == body.end() and not closers[0] and tag[0] in NAMING_TAGS:
        return end, False
    if not (is_apart or _APART_AFTER.match(text, closers.end())):
        return closers.end(), False
    found.calls += calls
    found.is_broken = not calls or bool(body["function"] and not closers[0])
    return closers.end(), True


def _calls_in(text: str, body: re.Match[str]) -> tuple[list[ToolCall], int]:
    """No calls if the body is broken."""
    at, name = body.end(), body["function"] or body["name"]
    if not name:
        return _json_calls(text, at)
    if text.startswith("{", at):
        end = _end_of_json(text, at)
        return ([ToolCall("", name, text[at:end])], end) if end else ([], len(text))
    # Every value is text here. The reader makes of it what the tool's schema wants.
    arguments: dict[str, str] = {}
    while parameter := _PARAMETER.match(text, at):
        closer = f"</{parameter['element']}>" if parameter["element"] else "</arg_value>"
        end = text.find(closer, parameter.end())
        value = text[parameter.end() : end].removeprefix("\n").removesuffix("\n")
        if (
            end < 0
            or re.search(rf"\n<(?:{DSML})?parameter(?:=| name=)", value)
            or arguments.setdefault(parameter["name"] or parameter["key"], value) != value
        ):
            return [], len(text)
        at = end + len(closer)
    return [ToolCall("", name, dump_json(arguments))], at


def _json_calls(text: str, at: int) -> tuple[list[ToolCall], int]:
    """One object, a list of them, or several in a row."""
    calls: list[ToolCall | None] = []
    parser = LenientParser(text, at)
    while parser.peek() in ("{", "["):
        start = parser.position
        try:
            value = parser.value()
        except JsonSyntaxError:
            value = None
        if (value is None or "rounded" in parser.mends) and (head := _HEAD.match(text, start)):
            # Left as written, so that the tool's schema judges the arguments.
            if not (end := _end_of_json(text, start)):
                return [], len(text)
            calls.append(ToolCall("", head[1], text[head.end() : end - 1].strip()))
            parser = LenientParser(text, end)
        elif value is None:
            return [], len(text)
        else:
            calls += map(_as_call, value if isinstance(value, list) else [value])
        at = parser.position
        if parser.peek() in (",", ";"):
            parser.position += 1
        if parser.peek() != "{":
            break
    return list(filter(None, calls)) if all(calls) else [], at


def _as_call(value: Json) -> ToolCall | None:
    if isinstance(value, dict) and isinstance(value.get("function"), dict):
        value = value["function"]
    if not isinstance(value, dict):
        return None
    members = {key: each for key, each in value.items() if key not in ("id", "type")}
    name = members.pop("name" if "name" in members else "tool", None)
    if not isinstance(name, str) or len(members) > 1 or members.keys() - {"arguments", "parameters", "args"}:
        return None
    arguments = next(iter(members.values()), None)
    if not isinstance(arguments, str):
        arguments = dump_json({} if arguments is None else arguments)
    return ToolCall("", name, arguments)


def _end_of_json(text: str, start: int) -> int | None:
    parser = LenientParser(text, start)
    try:
        parser.value()
    except JsonSyntaxError as error:
        return None if error.final or not parser.depth else end_of_brackets(text, parser)
    return parser.position


def _add_harmony_calls(text: str, found: WrittenCalls) -> None:
    at = 0
    while header := _HARMONY_CALL.search(text, at):
        end = _end_of_json(text, header.end())
        if end is None:
            found.is_broken = True
            return
        found.calls.append(ToolCall("", header[1], text[header.end() : end]))
        at = end


class CallFilter(Stream):
    """Passes a stream on as far as the first tag of a call. Only the whole reply shows what the rest is."""

    def _run(self) -> Steps[None]:
        while (yield from self._until(re.compile(r"[<\[]"), self._out.append)):
            yield from self._await_mark()
            if self._text.startswith(CALL_TAGS, self._at):
                yield from self._until(re.compile("(?!)"), None)
            else:
                self._out.append(self._take(1))
