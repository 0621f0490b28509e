"""Calls of tools that a server left in a reply's text, in the form that the model's chat template uses."""

import re
from collections.abc import Callable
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
    rf"(?:\s*+(?:```\s*+)?(?:</(?:{DSML}|seed:|minimax:|longcat_)?"
    r"(?:tool_calls?|tool_use|function(?:_calls?)?|invoke|TOOLCALL)>"
    r"|\[END_TOOL_REQUEST\]|<\|(?:END_ACTION|action_end)\|>|<end_function_call>"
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
_GEMMA_ARGUMENTS = re.compile(r'(?:[^<]|(<\|"\|>|<escape>)(?>.*?\1))*+', re.DOTALL)
_GEMMA_STRING = re.compile(r'(<\|"\|>|<escape>)(.*?)\1', re.DOTALL)
_MARKUP = re.compile(r"(?:\s|```\w*+|<[^<>\s]{1,40}+>|\[[A-Z_/]{1,40}+\]|functools(?=\[))*+")
_PYTHON_CALL = re.compile(r"\[?(?:print\()?(?:\w++\.)?(\w++)\((?:\w++ ?=[^\n]*)?\)\]?")
_HOLDERS = frozenset({"arguments", "parameters", "args", "input"})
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


def bare_calls(text: str, is_offered: Callable[[str], bool]) -> WrittenCalls:
    """A reply that is nothing but calls of offered tools, in any markup or none."""
    start = _past_markup(text, 0)
    if python := _PYTHON_CALL.match(text, start):
        is_all = _past_markup(text, python.end()) == len(text)
        return WrittenCalls(is_broken=is_all and is_offered(python[1]))
    calls, end = _json_calls(text, start)
    has_arguments = any(holder in text for holder in _HOLDERS)
    is_all = has_arguments and _past_markup(text, end) == len(text)
    return WrittenCalls(calls if is_all and all(is_offered(call.name) for call in calls) else [])


def _past_markup(text: str, at: int) -> int:
    markup = _MARKUP.match(text, at)
    assert markup
    return markup.end()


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
    if name.startswith("call:") and (gemma := _GEMMA_ARGUMENTS.match(text, at)):
        written = _GEMMA_STRING.sub(lambda string: dump_json(string[2]), gemma[0])
        is_whole = _end_of_json(written, 0) == len(written.rstrip())
        return [ToolCall("", name.removeprefix("call:"), written)] if is_whole else [], gemma.end()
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
    try:
        return _calls_in_a_row(text, at)
    except JsonSyntaxError:  # Between them, a comment that stands for more.
        return [], len(text)


def _calls_in_a_row(text: str, at: int) -> tuple[list[ToolCall], int]:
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
            value = value.get("tool_calls", value) if isinstance(value, dict) and len(value) == 1 else value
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
    members = {key: each for key, each in value.items() if key not in ("id", "tool_call_id", "type")}
    name = next((members.pop(key) for key in ("name", "tool", "tool_name") if key in members), None)
    if not isinstance(name, str) or len(members) > 1 or members.keys() - _HOLDERS:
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
