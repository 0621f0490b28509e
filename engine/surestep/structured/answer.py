"""The text for people in a reply, whole or as it streams.

One machine serves both. It decides nothing until it has seen enough, so cuts between chunks don't matter.

The pieces of a stream, joined, are a prefix of the whole reply's text, with one exception: reasoning that is
closed but was never opened can't be known for what it is until it has been shown.
"""

import re
from collections.abc import Callable

from surestep.mending.escapes import ESCAPES
from surestep.mending.lenient import BARE_KEY, CLOSING_QUOTES, FULL_WIDTH
from surestep.structured.reader import MAX_REPLY_LENGTH
from surestep.structured.reasoning import ALSO_CONTENT, FINAL_HEADER, OPENING, UNMARKED, UNOPENED
from surestep.structured.stream import Steps, Stream

ENVELOPE_KEYS = frozenset({"answer", "structured"})

_WINDOW = 200
_OPENING = re.compile(OPENING)
_NOT_BLANK = re.compile(r"[^\s\ufeff]")
_LANDMARK = re.compile(r"[<\[{`~◁\uff3b\uff5b]")
_ANGLE = re.compile("<")
_FINAL_HEADER = re.compile(FINAL_HEADER)
_STRUCTURE = re.compile(r"""["'“”‘\[\]{},:/［］｛｝，：]""")  # noqa: RUF001
_VALUE_START = r"""(?:["'“\[{]|-?\d|(?i:true|false|null|none)\b)"""
_OBJECT = rf"""\{{{{1,2}}\s*(?:["“”]|'[^'\n]*'\s*:|//|/\*|{BARE_KEY}\s*:\s*{_VALUE_START})"""
_JSON_ANYWHERE = re.compile(rf"(?:\[\s*+)*+{_OBJECT}|(?:[\[{{]\s*+){{4}}")
_JSON_APART = re.compile(
    r"""(?:\[\s*)+["'“]|\[\s*\[[-\d\s]|\[[ \t\r]*\n"""
    r"""|(?:\{\s*\}|\[(?:[-+\d.,\s]|true|false|null)*\])[ \t\r]*(?:\n|`|\Z)"""
    r"|\[[-+\d.,\s]{150}"
)
_MAY_BECOME_JSON = re.compile(
    r"""[\[{\s]*+|[\[\s]*+(?:\{{1,2}\s*(?:/|'[^'\n]*(?:'\s*)?|\}[ \t\r]*|"""
    rf"""{BARE_KEY}\s*(?::\s*(?:-|[a-zA-Z]{{1,5}})?)?)?)?"""
    r"|\[(?:[-+\d.,\s]|true|false|null)*(?:[a-z]{1,4}|\][ \t\r]*)?"
)
_FENCE = re.compile(r"(`{3,}|~{3,})[ \t]*([\w+#-]*)[ \t\r]*(\n?)\s*")
_HEX = re.compile(r"\\u([0-9a-fA-F]{4})")


def answer_text(text: str) -> str:
    """The prose around the JSON, or the `answer` of an envelope. Never reasoning, the JSON or its fence."""
    return AnswerSplitter().whole(_final_channel(text))


def _final_channel(text: str) -> str:
    """For a reply whose analysis channel was opened in the prompt."""
    if "final" not in text or text.lstrip().startswith(("{", "[", "`")) or UNMARKED.match(text):
        return text
    header = _FINAL_HEADER.search(text)
    return text[header.end() :].lstrip() if header else text


def without_reasoning(text: str) -> str:
    """A plain-text reply without the reasoning that it starts with."""
    text = _final_channel(text)
    if not _LANDMARK.search(text) and not UNMARKED.match(text.lstrip()):
        return text
    closing = UNOPENED.search(text)
    if closing and not _OPENING.search(text[: closing.start()].replace("`", "")):
        before, after = text[: closing.start()], text[closing.end() :]
        if before[-1:] in "\n" or after[:1] in "\r\n" or (closing[0] == "<channel|>" and before[-1] != " "):
            text = after.lstrip()
    return ReasoningFilter().finish(text)


class ReasoningFilter(Stream):
    """Streams `without_reasoning`."""

    def _run(self) -> Steps[None]:
        blanks: list[str] = []
        yield from self._until(_NOT_BLANK, blanks.append)
        if (yield from self._skip_unmarked_reasoning()):
            blanks.clear()
            yield from self._until(_NOT_BLANK, None)
        yield from self._await_mark()
        is_content = self._ahead(_WINDOW).lower().startswith(ALSO_CONTENT)
        while not is_content and (yield from self._skip_reasoning()):
            blanks.clear()
            yield from self._until(_NOT_BLANK, None)
        self._out += blanks
        while (yield from self._until(_ANGLE, self._out.append)):
            if not (yield from self._skip_end_tokens()):
                self._out.append(self._take(1))


class AnswerSplitter(Stream):
    """Streams `answer_text`."""

    def __init__(self) -> None:
        super().__init__()
        self._blanks: list[str] = []
        self._after_gap = False
        self._apart = True
        """Whether the next character starts a line or follows a colon."""
        self._enveloped = False
        self._room = MAX_REPLY_LENGTH
        self._length = self._reasoning_length = 0
        """How much has been said, and how much of that turned out to be reasoning."""

    def feed(self, chunk: str) -> str:
        """Stops where the reader would refuse the reply."""
        chunk = chunk[: self._room]
        self._room -= len(chunk)
        return super().feed(chunk)

    def whole(self, text: str) -> str:
        return self.finish(text)[self._reasoning_length :].lstrip()

    def _run(self) -> Steps[None]:
        yield from self._until(_NOT_BLANK, None)
        yield from self._skip_unmarked_reasoning()
        while first := (yield from self._until(_LANDMARK, self._prose)).translate(FULL_WIDTH):
            if (yield from self._skip_reasoning()) or (yield from self._skip_end_tokens()):
                self._gap()
            elif closing := UNOPENED.match(self._text, self._at):
                yield from self._end_unopened_reasoning(self._take(len(closing[0])))
            elif first in "`~":
                yield from self._fence()
            elif first in "[{" and (yield from self._is_json(0, self._apart)):
                yield from self._skip_json()
            else:
                self._prose(self._take(1))

    def _end_unopened_reasoning(self, mark: str) -> Steps[None]:
        if self._apart or mark == "<channel|>" or (yield from self._need(1)) in "\r\n":
            self._reasoning_length, self._enveloped = self._length, False
            self._gap()
        else:
            self._prose(mark)

    def _prose(self, text: str) -> None:
        if tail := text.rstrip(" \t"):
            self._apart = tail[-1] in "\n:"
        if not self._enveloped:
            self._say(text)

    def _say(self, text: str) -> None:
        """Holds blanks back until more text follows, so that the answer has none at either end."""
        body = text.strip()
        if not body:
            self._blanks.append(text)
            return
        start = len(text) - len(text.lstrip())
        blanks = "".join(self._blanks) + text[:start]
        if self._after_gap:
            blanks = "\n\n" if "\n" in blanks else blanks[:1]
        self._out.append(blanks + body if self._length else body)
        self._length += len(self._out[-1])
        self._after_gap, self._blanks = False, [text[start + len(body) :]]

    def _gap(self) -> None:
        self._after_gap = self._apart = True

    def _is_json(self, offset: int, apart: bool) -> Steps[bool]:
        while True:
            head = self._ahead(offset + _WINDOW)[offset:].translate(FULL_WIDTH)
            if self._ended or len(head) == _WINDOW or not _MAY_BECOME_JSON.fullmatch(head):
                return bool(_JSON_ANYWHERE.match(head) or (apart and _JSON_APART.match(head)))
            yield

    def _fence(self) -> Steps[None]:
        while True:
            head = self._ahead(_WINDOW)
            fence = _FENCE.match(head)
            undecided = fence.end() == len(head) if fence else not head.strip(head[0])
            if self._ended or len(head) == _WINDOW or not undecided:
                break
            yield
        if fence is None:
            yield from self._inline_code(head)
            return
        closing = re.compile(re.escape(fence[1]))
        starts_json = head[fence.end() :].startswith(("{", "[")) and (
            yield from self._is_json(fence.end(), True)
        )
        dangling = self._ended and fence.end() == len(head) < _WINDOW
        if starts_json or dangling or fence[2].lower().startswith("json"):
            self._take(fence.end())
            if starts_json:
                yield from self._skip_json()
            self._take(len((yield from self._until(closing, None, len(fence[1])))))
            self._blanks.append("\n")
            self._gap()
        else:
            self._prose(self._take(len(fence[1])))
            if fence[3]:
                self._prose(self._take(len((yield from self._until(closing, self._prose, len(fence[1]))))))

    def _inline_code(self, head: str) -> Steps[None]:
        if head.startswith(("`{", "`[")) and (yield from self._is_json(1, False)):
            self._take(1)
            yield from self._skip_json()
            self._take((yield from self._need(1)) == "`")
        else:
            self._prose(self._take(1))

    def _skip_json(self) -> Steps[None]:
        """Passes over a value, saying only the `answer` of an envelope."""
        depth, name, key, previous = 0, "", "", ""
        was_enveloped = self._enveloped
        opening = (yield from self._need(2)).translate(FULL_WIDTH)
        is_envelope, top = opening.startswith("{") and not was_enveloped, 2 if opening == "{{" else 1
        between: list[str] = []
        # After prose this is more likely the value itself, which may have a field called `answer`.
        withheld: list[str] = []
        speak = withheld.append if self._length > self._reasoning_length else self._answer
        while token := (yield from self._until(_STRUCTURE, between.append)).translate(FULL_WIDTH):
            self._take(1)
            bare = "".join(between).strip()
            between.clear()
            if token == "/":
                yield from self._skip_comment()
                continue
            if token in CLOSING_QUOTES and not bare:
                characters: list[str] = []
                is_answer = is_envelope and (depth, key, previous) == (top, "answer", ":")
                yield from self._string(CLOSING_QUOTES[token], speak if is_answer else characters.append)
                name = "".join(characters)
            elif token == ":" and depth == top:
                key = bare or name
                is_envelope = is_envelope and key in ENVELOPE_KEYS
            depth += (token in "[{") - (token in "]}")
            previous = token
            if depth == 0:
                break
        if is_envelope and withheld:
            self._answer("".join(withheld))
        self._enveloped = self._enveloped and (is_envelope or was_enveloped)
        self._gap()

    def _answer(self, text: str) -> None:
        if not self._enveloped:
            self._enveloped = True
            self._blanks.append("\n")
            self._gap()
        self._say(text)

    def _skip_comment(self) -> Steps[None]:
        second = yield from self._need(1)
        if second in ("/", "*"):
            end = yield from self._until(re.compile("\n" if second == "/" else r"\*/"), None, 1)
            self._take(len(end))

    def _string(self, closing: str, sink: Callable[[str], object]) -> Steps[None]:
        special = re.compile(r"[\\“”]" if closing == "”" else rf"[\\{closing}]")
        while token := (yield from self._until(special, sink)):
            if token == "\\":
                sink((yield from self._escape()))
                continue
            self._take(1)
            if closing in '"”' or not (yield from self._need(1)).isalpha():
                return
            sink(token)  # An apostrophe.

    def _escape(self) -> Steps[str]:
        pair = yield from self._need(2)
        if pair != "\\u":
            self._take(2)
            return ESCAPES.get(pair[1:], pair if pair[1:] else "")
        code = yield from self._code_unit()
        if code is None:
            return self._take(2)
        self._take(6)
        if 0xD800 <= code < 0xDC00 and 0xDC00 <= (low := (yield from self._code_unit()) or 0) < 0xE000:
            self._take(6)
            return chr(0x10000 + (code - 0xD800) * 0x400 + low - 0xDC00)
        return "\ufffd" if 0xD800 <= code < 0xE000 else chr(code)

    def _code_unit(self) -> Steps[int | None]:
        digits = _HEX.match((yield from self._need(6)))
        return int(digits[1], 16) if digits else None
