"""Where something stands in a user's files."""

import re
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

_WORD = re.compile(r"\w+|\S|")


@dataclass(slots=True, order=True, unsafe_hash=True)
class Position:
    """Lines and columns count from 1. `file` is spelt as the user would type it.

    It is never changed. It is not frozen only because that triples the cost of making one.
    """

    file: str
    line: int = 1
    column: int = 1
    span: "tuple[TextFile, int, int] | None" = field(default=None, compare=False, repr=False)
    """The offsets between which the thing that starts here is written."""
    included_at: "tuple[Position, ...]" = field(default=(), compare=False, repr=False)
    """The `{% include %}` tags that lead here, the nearest first."""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"

    def __contains__(self, other: "Position") -> bool:
        """The end and any blanks before it count, since that is where a cursor is while one types."""
        return self <= other <= (self.span[0].locate(max(self.span[1:])) if self.span else self)

    @property
    def end(self) -> "Position":
        """Just past the last character. Where only a start is known, that is past its word."""
        if self.span is None:
            return self
        file, start, end = self.span
        written = file.text[start:end].rstrip() or _WORD.match(file.text, start)[0]  # type: ignore[index]
        return file.locate(start + len(written))


class TextFile:
    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def locate(self, start: int, end: int = 0) -> Position:
        line = bisect_right(self._line_starts, start)
        return Position(self.name, line, start - self._line_starts[line - 1] + 1, (self, start, end))


class Source(NamedTuple):
    """A piece of text, and the way from offsets in it back to its file, through any YAML quoting."""

    text: str
    locate: Callable[..., Position]
    """Takes a start, and perhaps an end."""

    @classmethod
    def of_file(cls, text: str, file: str) -> "Source":
        return cls(text, TextFile(file, text).locate)
