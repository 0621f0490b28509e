"""A base for reading text that arrives in chunks, written as if all of it were there."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from typing import TypeAlias, TypeVar

from surestep.structured.reasoning import MARKS, OPENING, closing_of

_Result = TypeVar("_Result")
Steps: TypeAlias = Generator[None, None, _Result]
"""Pauses whenever it needs more text."""

_ALL_MARKS = (*MARKS, *MARKS.values())
_LONGEST_MARK = max(map(len, _ALL_MARKS))
_UNFINISHED_MARKS = frozenset(mark[:length] for mark in _ALL_MARKS for length in range(len(mark)))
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
