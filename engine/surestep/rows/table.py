"""CSV and its kin: the separator, the header and the cells of each row.

The `csv` module is not used to read, because its limit on a cell is set for the whole process, and it cannot
go on after a quote that is never closed.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from surestep.rows.lines import MAX_ROW_LENGTH, Line, Lines, RowError, require_sound

MAX_TITLE_LINES = 20

_SEPARATORS = ",;\t|"
_ONE_COLUMN = "\n"
_DECLARATION = re.compile(r'"?sep=(.)"?[,;\s]*', re.IGNORECASE)
_FENCE = "```"
_OPENING = re.compile(' *"')
_CLOSING = re.compile('" *')
_QUOTED = re.compile('(?:[^"]+|"")*+')
_NOT_SEPARATING = re.compile(r'"[^"]*"|[,;] ')
_UNCLOSED = 'A quote is not closed. Inside a quoted cell, write each quote twice ("").'


class TooManyCellsError(RowError):
    pass


class Record(NamedTuple):
    line: int
    cells: list[str]
    """One for each column, or none if there is an `error`."""
    error: RowError | None = None


def split_cells(line: str, separator: str, next_line: Callable[[int], str] = lambda _: "") -> list[str]:
    """`next_line` continues a quoted cell, and is told how many cells came before that one."""
    if '"' not in line:
        return line.removesuffix("\n").split(separator)
    cells: list[str] = []
    at = 0
    while True:
        if opening := _OPENING.match(line, at):
            at, parts = opening.end(), []
            while (body := _QUOTED.match(line, at)) and not (closing := _CLOSING.match(line, body.end())):
                parts.append(body[0])
                line, at = next_line(len(cells)), 0
                if not line:
                    raise RowError(_UNCLOSED)
            assert body and closing
            cells.append("".join([*parts, body[0]]).replace('""', '"'))
            at = closing.end()
            if line[at : at + 1] in ("", "\n"):
                return cells
            if line[at] != separator:
                raise RowError(_UNCLOSED)
        elif (end := line.find(separator, at)) >= 0:
            cells.append(line[at:end])
            at = end
        else:
            return [*cells, line[at:].removesuffix("\n")]
        at += 1


class Table:
    """`is_known` tells the names that a header may have, which is how it is found below a title."""

    def __init__(self, lines: Lines, is_known: Callable[[str], bool]) -> None:
        self._lines = lines
        self._width = MAX_ROW_LENGTH
        top: list[Line] = []
        while len(top) <= MAX_TITLE_LINES and (line := lines.take()):
            if top or line.text.strip(f' "\n{_SEPARATORS}'):
                top.append(line)
        if not top:
            raise RowError("There is no header.")
        declared = _DECLARATION.fullmatch(top[0].text)
        if declared and len(top) > 1:
            del top[0]
        separators = declared[1] if declared else _SEPARATORS
        start = next((n for n, line in enumerate(top) if _guess(line.text, separators, is_known)[0]), 0)
        known, self.separator = _guess(top[start].text, separators, is_known)
        self.may_be_title = not known and self.separator == _ONE_COLUMN and _is_a_table(top[start + 1 :])
        """Whether what is taken for the only column's name may be the title of a wider table."""
        self.titles = sum(bool(line.text.strip()) for line in top[:start])
        self._is_fenced = any(line.text.startswith(_FENCE) for line in top[:start])
        self.header_line = top[start].number
        lines.put_back(top[start + 1 :])
        names = self._split(top[start])
        self._width = len(names)
        self._is_padded = len(names) > 1 and all(name != name.strip() for name in names[1:])
        self.header = _without_empty_end([name.strip() for name in names])

    def records(self) -> Iterator[Record]:
        while line := self._lines.take_filled():
            try:
                if cells := self._cells(line):
                    yield Record(line.number, cells)
            except RowError as error:
                yield Record(line.number, [], error)

    def _cells(self, line: Line) -> list[str] | None:
        """One for each column, of the row that begins on this line. None for a blank or a repeated header."""
        cells = _without_empty_end(self._split(line))
        if self._is_padded:
            cells = [cell.strip() for cell in cells]
        if not cells or (len(cells) > 1 and cells == self.header) or (self._is_fenced and cells == [_FENCE]):
            return None
        if len(cells) > len(self.header):
            raise TooManyCellsError(
                f"The row has {len(cells):,} cells, and the header has {len(self.header):,}. "
                f"Put a cell that holds {self.separator!r} in quotes."
            )
        return cells + [""] * (len(self.header) - len(cells))

    def _split(self, first: Line) -> list[str]:
        further: list[Line] = []
        length = len(first.text)
        if length > MAX_ROW_LENGTH:
            require_sound(first.text)

        def next_line(cells_before: int) -> str:
            nonlocal length
            if cells_before >= self._width or not (line := self._lines.take()):
                return ""
            further.append(line)
            length += len(line.text)
            if length > MAX_ROW_LENGTH:
                raise RowError(f"A quote is not closed within {MAX_ROW_LENGTH:,} characters, a row's limit.")
            return line.text

        try:
            cells = split_cells(first.text, self.separator, next_line)
        except RowError:
            # The lines that the quote swallowed are rows of their own.
            self._lines.put_back(further)
            raise
        for line in (first, *further):
            require_sound(line.text)
        return cells


def _guess(line: str, separators: str, is_known: Callable[[str], bool]) -> tuple[int, str]:
    """How many known names the line has as a header, and the separator that gives the most."""

    def score(separator: str) -> tuple[int, int]:
        try:
            names = split_cells(line, separator)
        except RowError:
            names = line.split(separator)
        return sum(is_known(name.strip(' "\t\n')) for name in names[:1000]), len(names)

    (known, count), separator = max(((score(each), each) for each in separators), key=lambda pair: pair[0])
    return known, separator if count > 1 else _ONE_COLUMN


def _is_a_table(lines: list[Line]) -> bool:
    """Whether most have the same number of cells, and several. A comma before a space is prose."""
    texts = [_NOT_SEPARATING.sub("", line.text) for line in lines if line.text.strip()]
    widths = Counter((each, text.count(each)) for text in texts for each in _SEPARATORS if each in text)
    return any(count > max(len(texts) / 2, 1) for count in widths.values())


def _without_empty_end(cells: list[str]) -> list[str]:
    while cells and not cells[-1].strip():
        cells.pop()
    return cells
