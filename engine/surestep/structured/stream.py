"""A base for reading text that arrives in chunks, written as if all of it were there."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from typing import TypeAlias, TypeVar

from surestep.structured.reasoning import (
    CALL_TAGS,
    END_TOKENS,
    MARKS,
    OPENING,
    OPENING_MARKS,
    UNMARKED,
    UNMARKED_END,
    UNMARKED_STARTS,
    closing_of,
)

_Result = TypeVar("_Result")
Steps: TypeAlias = Generator[None, None, _Result]
"""Pauses whenever it needs more text."""

_ALL_MARKS = (*OPENING_MARKS, *MARKS.values(), *map(str.lower, CALL_TAGS))
_LONGEST_MARK = 64
_ENDING = re.compile(rf"(?:(?:{'|'.join(map(re.escape, END_TOKENS))})\s*+)*+")
_SURELY_ANALYSIS = re.compile(r"analysis(?:We|The|I|User|Need|Let)\b")


def _beginnings(marks: tuple[str, ...]) -> frozenset[str]:
    return frozenset(mark[:length] for mark in marks for length in range(len(mark)))


_UNFINISHED_MARKS = _beginnings(_ALL_MARKS)
_UNFINISHED_STARTS = _beginnings(UNMARKED_STARTS)
_UNFINISHED_ENDS = _beginnings(END_TOKENS)
_OPENING = re.compile(OPENING)


class Stream(ABC):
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

    @abstractmethod
    def _run(self) -> Steps[None]:
        """Reads on until the text ends, and appends to `_out` what may be shown."""

    def _ahead(self, count: int) -> str:
        return self._text[self._at : self._at + count]

    def _need(self, count: int) -> Steps[str]:
        while len(self._text) - self._at < count and not self._ended:
            yield
        return self._ahead(count)

    def _take(self, count: int) -> str:
        taken = self._ahead(count)
        self._at += len(taken)
        return taken

    def _until(
        self, pattern: re.Pattern[str], sink: Callable[[str], object] | None, hold: int = 0
    ) -> Steps[str]:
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

    def _await_mark(self) -> Steps[None]:
        while not self._ended and self._ahead(_LONGEST_MARK).lower() in _UNFINISHED_MARKS:
            yield

    def _skip_reasoning(self) -> Steps[bool]:
        yield from self._await_mark()
        opening = _OPENING.match(self._text, self._at)
        if opening:
            self._at = opening.end()
            closing = yield from self._until(closing_of(opening[0]), None, _LONGEST_MARK)
            self._take(len(closing))
        return opening is not None

    def _skip_unmarked_reasoning(self) -> Steps[bool]:
        """At the start of a reply. It is held back until its end, and put back if it has none."""
        while not self._ended and self._ahead(_LONGEST_MARK) in _UNFINISHED_STARTS:
            yield
        if not UNMARKED.match(self._text, self._at):
            return False
        held: list[str] = []
        if (yield from self._until(UNMARKED_END, held.append, _LONGEST_MARK)):
            yield from self._need(_LONGEST_MARK)
            self._take(len((yield from self._until(UNMARKED_END, None))))
            return True
        text = "".join(held)
        if _SURELY_ANALYSIS.match(text):
            return True
        self._text, self._at = text, 0
        return False

    def _skip_end_tokens(self) -> Steps[bool]:
        """After a space or a backtick, one is being talked about."""
        if self._at and self._text[self._at - 1] in " `":
            return False
        while len(head := self._ahead(_LONGEST_MARK)) < _LONGEST_MARK:
            rest = _ENDING.sub("", head, count=1)
            if self._ended and not rest:
                return bool(self._take(len(head)))
            if self._ended or rest not in _UNFINISHED_ENDS:
                break
            yield
        return False
