"""The text for people in a reply, whole or as it streams.

One machine serves both, and decides nothing until it has seen enough, so the cuts between chunks don't matter.
"""

import re
from collections.abc import Callable, Generator
from typing import TypeAlias, TypeVar

from surestep.structured.loose import BARE_KEY, CLOSING_QUOTES, ESCAPES
from surestep.structured.reasoning import CLOSING, MARKS, OPENING, closing_of

_Result = TypeVar("_Result")
_Steps: TypeAlias = Generator[None, None, _Result]
"""Pauses whenever it needs more text."""

_WINDOW = 200
_LONGEST_MARK = max(len(mark) for pair in MARKS.items() for mark in pair)
_ALL_MARKS = (*MARKS, *MARKS.values())
_OPENING = re.compile(OPENING)
_CLOSING = re.compile(CLOSING)
_NOT_BLANK = re.compile(r"[^\s\ufeff]")
_LANDMARK = re.compile(r"[<\[{`~◁]")
_STRUCTURE = re.compile(r"""["'“‘\[\]{},:/]""")  # noqa: RUF001
_VALUE_START = r"""(?:["'“\[{]|-?\d|(?i:true|false|null|none)\b)"""
_OBJECT = rf"""\{{\s*(?:["“]|'[^'\n]*'\s*:|//|/\*|{BARE_KEY}\s*:\s*{_VALUE_START})"""
_JSON_ANYWHERE = re.compile(rf"(?:\[\s*)*{_OBJECT}")
_JSON_APART = re.compile(
    r"""(?:\[\s*)+["'“]|\[\s*\[[-\d\s]|\[[ \t\r]*\n|(?:\{\s*\}|\[(?:[-+\d.,\s]|true|false|null)*\])[ \t\r]*(?:\n|`|\Z)"""
    r"|\[[-+\d.,\s]{150}"
)
_MAY_BECOME_JSON = re.compile(
    rf"""[\[\s]*(?:\{{\s*(?:/|'[^'\n]*(?:'\s*)?|\}}[ \t\r]*|{BARE_KEY}\s*(?::\s*(?:-|[a-zA-Z]{{1,5}})?)?)?)?"""
    r"|\[(?:[-+\d.,\s]|true|false|null)*(?:[a-z]{1,4}|\][ \t\r]*)?"
)
_FENCE = re.compile(r"(`{3,}|~{3,})[ \t]*([\w+#-]*)[ \t\r]*(\n?)\s*")
_HEX = re.compile(r"\\u([0-9a-fA-F]{4})")


def answer_text(text: str) -> str:
    """The prose around the JSON, or the `answer` of an envelope. Never reasoning, the JSON or its fence."""
    return AnswerSplitter().finish(text)


def without_reasoning(text: str) -> str:
    """A plain-text reply without the reasoning that it starts with."""
    if not _LANDMARK.search(text):
        return text
    return ReasoningFilter().finish(text)


class _Stream:
    """Runs a generator over text that arrives in chunks."""

    def __init__(self) -> None:
        self._text = ""
        self._at = 0
        self._ended = False
        self._out: list[str] = []
        self._steps = self._run()

    def feed(self, chunk: str) -> str:
        """The next piece that is safe to show, which may be empty."""
        keep = min(self._at, 1)  # One character of context, for patterns that look behind.
        self._text, self._at = self._text[self._at - keep :] + chunk, keep
        next(self._steps, None)
        piece = "".join(self._out)
        self._out.clear()
        return piece

    def finish(self, chunk: str = "") -> str:
        """All that was still held back."""
        self._ended = True
        return self.feed(chunk)

    def _run(self) -> _Steps[None]:
        raise NotImplementedError

    def _ahead(self, count: int) -> str:
        return self._text[self._at : self._at + count]

    def _need(self, count: int) -> _Steps[str]:
        while len(self._text) - self._at < count and not self._ended:
            yield
        return self._ahead(count)

    def _take(self, count: int) -> str:
        taken = self._ahead(count)
        self._at += len(taken)
        return taken

    def _until(
        self, pattern: re.Pattern[str], sink: Callable[[str], object] | None, hold: int = 0
    ) -> _Steps[str]:
        """Passes text to the sink up to a match, which it returns but does not take. "" at the end."""
        while True:
            found = pattern.search(self._text, self._at)
            end = found.start() if found else len(self._text) - (0 if self._ended else hold)
            passed = self._take(max(end - self._at, 0))
            if sink and passed:
                sink(passed)
            if found or self._ended:
                return found[0] if found else ""
            yield

    def _await_mark(self) -> _Steps[None]:
        while not self._ended:
            ahead = self._ahead(_LONGEST_MARK).lower()
            if not any(mark.startswith(ahead) and mark != ahead for mark in _ALL_MARKS):
                return
            yield

    def _skip_reasoning(self) -> _Steps[bool]:
        yield from self._await_mark()
        opening = _OPENING.match(self._text, self._at)
        if opening:
            self._at = opening.end()
            closing = yield from self._until(closing_of(opening[0]), None, _LONGEST_MARK)
            self._take(len(closing))
        return opening is not None


class ReasoningFilter(_Stream):
    """Its pieces, joined, are a prefix of `without_reasoning(whole)`."""

    def _run(self) -> _Steps[None]:
        blanks: list[str] = []
        yield from self._until(_NOT_BLANK, blanks.append)
        while (yield from self._skip_reasoning()):
            blanks.clear()
            yield from self._until(_NOT_BLANK, None)
        self._out += blanks
        while True:
            self._out.append(self._take(len(self._text)))
            yield


class AnswerSplitter(_Stream):
    """Its pieces, joined, are a prefix of `answer_text(whole)`."""

    def __init__(self) -> None:
        super().__init__()
        self._started = False
        self._blanks: list[str] = []
        self._after_gap = False
        self._apart = True
        """Whether the next character starts a line or follows a colon."""
        self._enveloped = False

    def _run(self) -> _Steps[None]:
        while first := (yield from self._until(_LANDMARK, self._prose)):
            if (yield from self._skip_reasoning()):
                self._gap()
            elif closing := _CLOSING.match(self._text, self._at):
                self._at = closing.end()
                self._gap()
            elif first in "`~":
                yield from self._fence()
            elif first in "[{" and (yield from self._is_json(0, self._apart)):
                yield from self._skip_json()
            else:
                self._prose(self._take(1))

    def _prose(self, text: str) -> None:
        if tail := text.rstrip(" \t"):
            self._apart = tail[-1] in "\n:\ufeff"
        if not self._enveloped:
            self._say(text)

    def _say(self, text: str) -> None:
        """Holds blanks back until more text follows, so that the answer has none at either end."""
        start = _NOT_BLANK.search(text)
        if start is None:
            self._blanks.append(text)
            return
        blanks = "".join(self._blanks) + text[: start.start()]
        if self._after_gap:
            blanks = "\n\n" if "\n" in blanks else blanks[:1]
        body = text[start.start() :].rstrip()
        self._out.append(blanks + body if self._started else body)
        self._started, self._after_gap, self._blanks = True, False, [text[start.start() + len(body) :]]

    def _gap(self) -> None:
        self._after_gap = self._apart = True

    def _is_json(self, offset: int, apart: bool) -> _Steps[bool]:
        while True:
            head = self._ahead(offset + _WINDOW)[offset:]
            if self._ended or len(head) == _WINDOW or not _MAY_BECOME_JSON.fullmatch(head):
                return bool(_JSON_ANYWHERE.match(head) or (apart and _JSON_APART.match(head)))
            yield

    def _fence(self) -> _Steps[None]:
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
        if starts_json or fence[2].lower().startswith("json"):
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

    def _inline_code(self, head: str) -> _Steps[None]:
        if head.startswith(("`{", "`[")) and (yield from self._is_json(1, False)):
            self._take(1)
            yield from self._skip_json()
            self._take((yield from self._need(1)) == "`")
        else:
            self._prose(self._take(1))

    def _skip_json(self) -> _Steps[None]:
        """Passes over a value, saying only the `answer` of an envelope."""
        depth, key, previous = 0, "", ""
        between: list[str] = []
        while token := (yield from self._until(_STRUCTURE, between.append)):
            self._take(1)
            bare = "".join(between).strip()
            between.clear()
            if token == "/":
                yield from self._skip_comment()
                continue
            if token in CLOSING_QUOTES and not bare:
                if (depth, key, previous) == (1, "answer", ":") and not self._enveloped:
                    self._enveloped = True
                    self._blanks.append("\n")
                    self._gap()
                    yield from self._string(CLOSING_QUOTES[token], self._say)
                else:
                    characters: list[str] = []
                    yield from self._string(CLOSING_QUOTES[token], characters.append)
                    key = "".join(characters)
            elif token == ":":
                key = bare or key
            depth += (token in "[{") - (token in "]}")
            previous = token
            if depth == 0:
                break
        self._gap()

    def _skip_comment(self) -> _Steps[None]:
        second = yield from self._need(1)
        if second in ("/", "*"):
            end = yield from self._until(re.compile("\n" if second == "/" else r"\*/"), None, 1)
            self._take(len(end))

    def _string(self, closing: str, sink: Callable[[str], object]) -> _Steps[None]:
        special = re.compile(rf"[\\{closing}]")
        while token := (yield from self._until(special, sink)):
            if token == "\\":
                sink((yield from self._escape()))
                continue
            self._take(1)
            if closing in '"”' or not (yield from self._need(1)).isalpha():
                return
            sink(token)  # An apostrophe.

    def _escape(self) -> _Steps[str]:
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

    def _code_unit(self) -> _Steps[int | None]:
        digits = _HEX.match((yield from self._need(6)))
        return int(digits[1], 16) if digits else None
