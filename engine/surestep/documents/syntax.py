"""YAML and JSON text as one stream of events."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

Kind = Literal["document", "scalar", "alias", "mapping", "list", "close"]


@dataclass(slots=True)
class Event:
    kind: Kind
    start: int
    end: int
    text: str = ""
    style: str = ""
    anchor: str | None = None
    tag: str | None = None


class ParseError(Exception):
    """Text that can't be read any further."""

    def __init__(self, offset: int, message: str, cause: str = "It stops being valid YAML") -> None:
        super().__init__(message)
        self.offset = offset
        self.message = message
        self.cause = cause
        """Unlike `message`, it quotes nothing of the text."""


_KINDS: dict[str, Kind] = {
    "DocumentStartEvent": "document",
    "ScalarEvent": "scalar",
    "AliasEvent": "alias",
    "MappingStartEvent": "mapping",
    "SequenceStartEvent": "list",
    "MappingEndEvent": "close",
    "SequenceEndEvent": "close",
}
_BRACKETS: dict[str, Kind] = {"{": "mapping", "[": "list", "}": "close", "]": "close"}
_JSON_TOKEN = re.compile(r'[\s,:]*+("(?:[^"\\]++|\\.)*+"|[{}\[\]]|[^\s,:{}\[\]"]+)')
_QUESTION_MARK = re.compile(r"\s*+\?")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")
_HARD_SPACE = re.compile("(?:^ *|:)(\xa0)", re.MULTILINE)
_UNQUOTED_TEMPLATE = re.compile(r"""^[^"'#]*?(\{[{%])|[:,\[] *(\{[{%])(?=[^"']*$)""")
# ruamel breaks lines at these, as YAML 1.1 did. While it parses, noncharacters stand in for them.
_OLD_BREAKS = re.compile("[\x85\u2028\u2029]")
_HIDE_BREAKS = str.maketrans("\x85\u2028\u2029", "\ufdd0\ufdd1\ufdd2")
_SHOW_BREAKS = {hidden: shown for shown, hidden in _HIDE_BREAKS.items()}


def _json_advice(text: str, at: int) -> str:
    if text.startswith(("}", "]"), at) and text[:at].rstrip().endswith(","):
        return " Remove the comma before it."
    if text.startswith(("//", "/*", "#"), at):
        return " JSON has no comments: remove this one, or use YAML."
    return " Remove the lines of the Markdown fence." if text.startswith("```", at) else ""


def json_events(text: str) -> Iterator[Event]:
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        problem = error.msg.removesuffix(" at").removesuffix(" starting")
        advice = _json_advice(text, error.pos)
        raise ParseError(error.pos, f"This is not valid JSON. {problem}.{advice}") from None
    except RecursionError:
        pass  # The composer refuses such depth, at its position.
    yield Event("document", 0, 0)
    for match in _JSON_TOKEN.finditer(text.rstrip()):
        token, (start, end) = match[1], match.span(1)
        if token in _BRACKETS:
            yield Event(_BRACKETS[token], start, end)
        elif token[0] == '"':
            yield Event("scalar", start, end, json.loads(token) if "\\" in token else token[1:-1], '"')
        elif token in ("NaN", "Infinity", "-Infinity"):
            raise ParseError(start, f"JSON has no `{token}`. Use a finite number, or null.")
        else:
            yield Event("scalar", start, end, token)


def yaml_events(text: str) -> Iterator[Event]:
    if control := _CONTROL.search(text):
        raise ParseError(
            control.start(),
            f"YAML does not allow the control character U+{ord(control[0]):04X}. "
            "Remove it, and check that the file is saved as UTF-8.",
        )
    if _OLD_BREAKS.search(text):
        for event in yaml_events(text.translate(_HIDE_BREAKS)):
            yield replace(event, text=event.text.translate(_SHOW_BREAKS))
        return
    # Neither parser will do alone. The C one refuses some YAML 1.2, such as `{url: http://host}`.
    # The Python one takes 3.1 ms for an average example workflow against 0.3, which would add a third to
    # `validate`. So it takes over only where the C one stops.
    given: list[Event] = []
    try:
        for event in _translate(YAML(typ="safe").parse(text)):
            if event.kind == "scalar" and not event.style and _QUESTION_MARK.match(text, event.end):
                # Inside brackets it ends plain text at a `?`, and objects only to what follows.
                raise YAMLError
            yield event
            given.append(event)
    except (YAMLError, UnicodeEncodeError):
        yield from _remaining_events(text, given)


def _remaining_events(text: str, given: list[Event]) -> Iterator[Event]:
    try:
        for index, event in enumerate(_translate(YAML(typ="safe", pure=True).parse(text))):
            if index >= len(given):
                yield event
            elif (event.kind, event.text) != (given[index].kind, given[index].text):
                raise ParseError(event.start, "This has no single reading as YAML. Put it in quotes.")
    except MarkedYAMLError as error:
        raise _explain(error, text) from None
    except (YAMLError, ValueError, OverflowError, AssertionError) as error:
        raise ParseError(0, f"This is not valid YAML: {error}.") from None


def _translate(events: Iterator[Any]) -> Iterator[Event]:
    for event in events:
        if kind := _KINDS.get(type(event).__name__):
            text, style = (event.value, event.style or "") if kind == "scalar" else ("", "")
            anchor, tag = getattr(event, "anchor", None), getattr(event, "tag", None)
            yield Event(kind, event.start_mark.index, event.end_mark.index, text, style, anchor, tag)


def _explain(error: MarkedYAMLError, text: str) -> ParseError:
    problem, context = str(error.problem), str(error.context)
    offset = error.problem_mark.index if error.problem_mark else 0
    opened = error.context_mark.index if error.context_mark else offset
    if "quoted scalar" in context and "escape" not in problem:
        return ParseError(opened, "This quote is never closed.")
    if "simple key" in context:
        return ParseError(opened, "A key was expected here. Add its `:`, or indent the line further.")
    line_start = text.rfind("\n", 0, offset) + 1
    before, line = text[line_start:offset], text[line_start:].partition("\n")[0]
    if "'\\t'" in problem:
        return ParseError(offset, "YAML does not allow a tab here. Use spaces.")
    if line.startswith("```"):
        return ParseError(offset, "A Markdown fence is not YAML. Remove this line, and the closing one.")
    previous_start = text.rfind("\n", 0, max(line_start - 1, 0)) + 1
    if hard_space := _HARD_SPACE.search(text, previous_start, line_start + len(line)):
        return ParseError(hard_space.start(1), "This is a no-break space. Replace it with an ordinary one.")
    if "escape" in problem:
        advice = "In double quotes a backslash starts an escape: double it, or use single quotes."
    elif template := _UNQUOTED_TEMPLATE.search(line):
        return unquoted_template(line_start + template.start(template.lastindex or 0))
    elif "flow" in context and offset >= len(text.rstrip()):
        return ParseError(min(opened, len(text.rstrip()) - 1), "A `[` or `{` is still open here. Close it.")
    elif "flow" in context:
        line_number = text.count("\n", 0, opened) + 1
        advice = f"Check the commas, quotes and brackets from line {line_number} on."
    elif ": " in before:
        advice = "Put the whole value in quotes, and check the indentation."
    else:
        advice = "Check the indentation."
    return ParseError(offset, f"This is not valid YAML: {problem}. {advice}")


def unquoted_template(offset: int) -> ParseError:
    return ParseError(
        offset, 'Put the whole value in quotes, as in "{{ input.text }}": YAML reads a bare `{` as a mapping.'
    )
