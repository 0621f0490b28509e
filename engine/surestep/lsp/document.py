"""A file's text, and the way between the checker's positions and the editor's."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate

from lsprotocol import types
from pygls.workspace import PositionCodec

from surestep.diagnostics import Diagnostic, Fix
from surestep.position import Position, TextFile
from surestep.text_files import normalize_newlines


@dataclass(frozen=True, order=True)
class Span:
    """Between two offsets in the text of a file, as the checker reads it."""

    path: str
    start: int = 0
    end: int = 0

    @classmethod
    def of(cls, position: Position) -> "Span":
        if position.span is None:
            return cls(position.file)
        return cls(position.file, position.span[1], max(position.span[1:]))

    def holds(self, path: str, offset: int) -> bool:
        return path == self.path and self.start <= offset <= self.end


class Document:
    """The checker counts characters, after any byte order mark. An editor counts what was negotiated."""

    def __init__(self, path: str, saved: str, codec: PositionCodec) -> None:
        self.path = path
        self.text = normalize_newlines(saved.removeprefix("\ufeff"))
        self.file = TextFile(path, self.text)
        # Not `splitlines`, which also splits where no editor does.
        self._lines = self.text.split("\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self._lines)]
        self._units = codec.client_num_units
        self._mark = self._units("\ufeff") if saved.startswith("\ufeff") else 0

    def offset(self, at: types.Position) -> int:
        if at.line >= len(self._lines):
            return len(self.text)
        ends = accumulate(map(self._units, self._lines[at.line]))
        return self._starts[at.line] + bisect_right([*ends], at.character - (0 if at.line else self._mark))

    def position(self, line: int, column: int) -> types.Position:
        """Takes the checker's line and column."""
        index = min(line, len(self._lines)) - 1
        units = self._units(self._lines[index][: column - 1])
        return types.Position(index, units + (0 if index else self._mark))

    def range_of(self, at: Diagnostic | Fix) -> types.Range:
        return types.Range(self.position(at.line, at.column), self.position(at.end_line, at.end_column))

    def range(self, start: int, end: int) -> types.Range:
        first, last = self.file.locate(start), self.file.locate(end)
        return types.Range(self.position(first.line, first.column), self.position(last.line, last.column))
