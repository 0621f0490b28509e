"""Finds the outermost attempts at JSON in a reply, past prose, reasoning and code."""

import re
from contextlib import suppress
from dataclasses import dataclass, field

from surestep.mending.lenient import CLOSING_QUOTES, FULL_WIDTH, LenientParser, parse_whole
from surestep.mending.literals import JsonSyntaxError
from surestep.structured.reasoning import (
    BEFORE_ARGUMENTS,
    CALL_TAGS,
    CLOSING,
    FINAL_HEADER,
    OPENING,
    UNMARKED,
    UNMARKED_END,
    closing_of,
)
from surestep.values import Json

MAX_PIECES = 1000

_TEXT_LANGUAGES = frozenset({"", "text", "txt", "plaintext", "markdown", "md", "output", "xml"})
"""A fence of any other language but JSON holds code, in which nothing is an answer."""

_LANDMARK = re.compile(
    rf"(?=[<\[\]{{}}`~◁]|assistantf)(?:(?P<closing>{CLOSING}|{FINAL_HEADER})|(?P<opening>{OPENING})"
    r"|(?P<fence>`{3,}+|~{3,}+)(?:[ \t]*+(?P<language>[A-Za-z][\w+#-]*+)?(?P<info>[^\n`{\[]{0,80}+\n))?"
    r"|(?P<interval>\[[-\d. ]++,[-\w.∞ ]++\))|(?P<opener>[\[{])|(?P<closer>[\]}]))"
)
_BRACKET_OR_STRING = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?|[\[\]{}]')
_LEADING_STRING = re.compile(r"""\s*+(?:"(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+')""")
_REMAINDER = re.compile(r"""\A\s*+,|"|'\s*+\Z|\w:\s*+[\w']""")
_END_OF_REASONING = re.compile(rf"{CLOSING}(?=[ \t\r]*+[\n{{\[`])")
_MEMBER_AFTER = re.compile(r"""[\s\]}]*+,\s*+(?:["'][^"'\n]*+["']\s*+:|\.\.\.|…|\Z)""")
_MEMBER_BEFORE = re.compile(r"""(?:^|,)\s*+["'][^"'\n]*+["']\s*+:\s*+\Z""", re.MULTILINE)
_STARTS_LINE = re.compile(r"(?:^|```\w*|>)[ \t\ufeff]*+\Z", re.MULTILINE)
_ENDS_LINE = re.compile(r"[ \t\r]*+(?:$|```|<)", re.MULTILINE)
_INTRODUCED = re.compile(r"[:=`][\s*]*+\Z")
_CALL_BEFORE = re.compile(
    rf"(?<!`)(?:(?:{'|'.join(map(re.escape, CALL_TAGS))})(?:[\w.:-]++>?)?|{BEFORE_ARGUMENTS}|<parameter=\w++>"
    r"|<arg_value>|```tool_(?:call|code)|\bto=functions\.[\w.-]++(?: ?json)?)\s*+(?:```\w*+\s*+)?\Z"
)
_ORDINARY_START = re.compile(
    r"(?:analysis|thought)\n\s*+(?=[{\[`\"]|\S++\s*+\Z)"
    r"|analysis(?!\n|\s++(?:We|The user|User|Need|Let)\b)[\s:,.]"
)
_LOOK_BACK = 100
_NO_ANSWER = "the reply has no answer apart from its reasoning"
_FRAGMENT = "has brackets that do not match"


class UnreadableError(Exception):
    """The reply has no single reading, whatever else it holds. `found` says whether JSON was attempted."""

    def __init__(self, message: str, *, found: bool = True) -> None:
        super().__init__(message)
        self.message = message
        self.found = found


@dataclass
class Candidate:
    """A value, or an attempt at one if it has a `fault`."""

    source: str
    value: Json = None
    mends: set[str] = field(default_factory=set)
    fault: str | None = None
    apart: bool = True
    """Whether it has its lines, a fence or a tag to itself."""
    introduced: bool = False
    """Whether a colon or a backtick comes before it."""
    span: tuple[int, int] = (0, 0)


@dataclass
class Scan:
    candidates: list[Candidate]
    rest: str
    """The reply without its reasoning."""
    mends: set[str]


def scan(text: str, words: frozenset[str]) -> Scan:
    """`words` may go without quotes. Raises UnreadableError."""
    return _Scanner(text, words).run()


def end_of_brackets(text: str, parser: LenientParser) -> int | None:
    """Where the value ends in which the parser failed."""
    depth = parser.depth
    for token in _BRACKET_OR_STRING.finditer(text, parser.position):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth == 0:
            return token.end()
    return None


class _Scanner:
    def __init__(self, text: str, words: frozenset[str]) -> None:
        self.written = text
        self.text = text if text.isascii() else text.translate(FULL_WIDTH)
        """For finding the way. Values are read from `written`, which has the same positions."""
        self.words = words
        self.mends: set[str] = set()
        self.restart(0)

    def restart(self, position: int) -> None:
        self.position = self.kept_from = position
        self.kept: list[str] = []
        self.candidates: list[Candidate] = []
        self.last_end = position
        self.series_start = 0
        """The first of the latest candidates that only commas set apart."""
        self.in_fence = False
        self.is_call = False
        self.may_be_reasoning = False
        """After the bare name of a channel, a value counts only if it is all that follows."""
        self.prose_brackets: list[tuple[int, int]] = []
        """For each bracket that is open in the prose, its position and how many candidates came before it."""

    def run(self) -> Scan:
        self.skip_unmarked_reasoning()
        self.pass_lone_string()
        while mark := _LANDMARK.search(self.text, self.position):
            self.position = mark.end()
            if mark["opening"]:
                self.skip_reasoning(mark)
            elif mark["closing"]:
                self.end_unopened_reasoning(mark)
            elif mark["fence"]:
                self.pass_fence(mark)
            elif mark["opener"]:
                self.attempt(mark.start())
            elif mark["closer"]:
                self.close_bracket(mark.start())
            if len(self.candidates) > MAX_PIECES:
                raise UnreadableError(f"the reply has more than {MAX_PIECES:,} separate values")
        if self.is_call and self.candidates:
            raise UnreadableError("the reply is a call of a tool: give the value itself")
        if self.may_be_reasoning and self.candidates and self.text[self.last_end :].strip("` \r\n"):
            raise UnreadableError(_NO_ANSWER, found=False)
        for position, earlier in self.prose_brackets:
            if self.starts_line(position):  # Within a sentence, it may be a smiley.
                _mark_fragments(self.candidates[earlier:])
        return Scan(self.candidates, "".join(self.kept) + self.written[self.kept_from :], self.mends)

    def skip_unmarked_reasoning(self) -> None:
        start = len(self.text) - len(self.text.lstrip())
        if not (name := UNMARKED.match(self.text, start)):
            return
        if closing := UNMARKED_END.search(self.text, start):
            self.end_unopened_reasoning(closing)
        elif not (ordinary := _ORDINARY_START.match(self.text, start)):
            raise UnreadableError(_NO_ANSWER, found=False)
        elif ordinary[0].startswith(f"{name[0].rstrip()}\n"):
            self.restart(ordinary.end())
            self.may_be_reasoning = True

    def skip_reasoning(self, mark: re.Match[str]) -> None:
        closing = closing_of(mark[0]).search(self.text, mark.end())
        if closing is None:
            raise UnreadableError("the reply is cut off inside its reasoning", found=bool(self.candidates))
        if closing[0].endswith("<|message|>"):
            self.end_unopened_reasoning(closing)
            return
        self.kept.append(self.written[self.kept_from : mark.start()])
        self.position = self.kept_from = closing.end()
        self.after_reasoning()

    def end_unopened_reasoning(self, mark: re.Match[str]) -> None:
        """Some chat templates open the reasoning in the prompt, so that the reply only closes it."""
        self.restart(mark.end())
        self.after_reasoning()

    def after_reasoning(self) -> None:
        if "reasoning" not in self.mends and not self.candidates:
            self.pass_lone_string()
        self.mends.add("reasoning")

    def pass_lone_string(self) -> None:
        """A string that is the whole answer may hold anything that the scan would stop at."""
        rest = self.written[self.position :].lstrip("\ufeff \t\r\n")
        if rest[:1] in CLOSING_QUOTES:
            with suppress(JsonSyntaxError):
                parse_whole(rest)
                self.position = len(self.text)

    def pass_fence(self, mark: re.Match[str]) -> None:
        self.mends.add("fence")
        self.in_fence = not self.in_fence
        if not self.in_fence or mark["info"] is None:
            self.position = mark.end("fence")
            return
        # Backticks within a string that the fence starts with don't close it.
        string = _LEADING_STRING.match(self.text, mark.end())
        end = self.text.find(mark["fence"], (string or mark).end())
        body = self.written[mark.end() : end if end >= 0 else None]
        if body.lstrip()[:1].translate(FULL_WIDTH) in ("{", "["):
            return
        span = mark.end(), mark.end() + len(body)
        language = (mark["language"] or "").lower()
        try:
            self.candidates.append(Candidate(body.strip(), *parse_whole(body), span=span))
        except JsonSyntaxError:
            if end < 0 or language in _TEXT_LANGUAGES or language.startswith("json"):
                return
        self.position = mark.end() + len(body)

    def attempt(self, start: int) -> None:
        if _CALL_BEFORE.search(self.text, max(start - _LOOK_BACK, 0), start):
            self.is_call = True
        parser = LenientParser(self.written, start, self.words)
        try:
            value = parser.value()
        except JsonSyntaxError as error:
            self.pass_failure(start, parser, error)
        else:
            self.add(start, parser.position, value, parser.mends, None)

    def pass_failure(self, start: int, parser: LenientParser, error: JsonSyntaxError) -> None:
        escaped = self.text.startswith('\\"', parser.position)
        if not (parser.committed or error.final or escaped):
            self.prose_brackets += [(start, len(self.candidates))] * parser.depth
            if len(self.prose_brackets) > MAX_PIECES:
                raise UnreadableError(f"the reply has more than {MAX_PIECES:,} brackets that never close")
            self.position = parser.position
            return
        end = None if error.final else end_of_brackets(self.text, parser)
        # A draft that was abandoned within reasoning is no attempt at the answer.
        closing = _END_OF_REASONING.search(self.text, start, len(self.text) if end is None else end)
        if closing and "reasoning" not in self.mends and self.text[:start].strip():
            self.end_unopened_reasoning(closing)
        elif end is None:
            raise UnreadableError(f"the JSON {error.message}")
        else:
            self.add(start, end, None, set(), error.message)

    def add(self, start: int, end: int, value: Json, mends: set[str], fault: str | None) -> None:
        window = max(start - _LOOK_BACK, 0)
        if _MEMBER_BEFORE.search(self.text, window, start) or _MEMBER_AFTER.match(self.text, end):
            fault = fault or _FRAGMENT
        apart = self.starts_line(start) and bool(_ENDS_LINE.match(self.text, end))
        introduced = bool(_INTRODUCED.search(self.text, window, start))
        if self.text[self.last_end : start].strip() != ",":
            self.series_start = len(self.candidates)
        self.candidates.append(
            Candidate(self.text[start:end], value, mends, fault, apart, introduced, (start, end))
        )
        self.position = self.last_end = end

    def starts_line(self, position: int) -> bool:
        window = max(position - _LOOK_BACK, 0)
        return position == self.kept_from or bool(_STARTS_LINE.search(self.text, window, position))

    def close_bracket(self, position: int) -> None:
        """Whatever a bracket outside the candidates closes over was a part of something larger."""
        if self.prose_brackets:
            _mark_fragments(self.candidates[self.prose_brackets.pop()[1] :])
            return
        series = self.candidates[self.series_start :]
        if len(series) > 1 or _REMAINDER.search(self.text[self.last_end : position]):
            _mark_fragments(series)
            self.series_start = len(self.candidates)
        self.last_end = position + 1


def _mark_fragments(candidates: list[Candidate]) -> None:
    for candidate in candidates:
        candidate.fault = candidate.fault or _FRAGMENT
