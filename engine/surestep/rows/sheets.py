"""The header and the rows of a sheet, from the lines that `sheet_lines` made of it."""

import json
from collections.abc import Callable, Iterator
from itertools import zip_longest
from typing import NamedTuple

from surestep.rows.lines import MAX_ROW_LENGTH, Line, Lines, RowError, require_sound
from surestep.rows.numbers import Figure
from surestep.rows.table import MAX_TITLE_LINES, Record
from surestep.values import Json

_UNCOMPUTED = "The formula has no value yet. Open the workbook in a spreadsheet, and save it."

_Names = list[str | None]
"""None where the cell to the left is merged over this one."""


class _Header(NamedTuple):
    first: int
    last: int
    names: list[str]


class SheetTable:
    """As `Table` is for CSV. A line's number is that of the sheet's row."""

    separator = ","
    may_be_title = False

    def __init__(self, lines: Lines, is_known: Callable[[str], bool]) -> None:
        self._lines = lines
        self._is_known = is_known
        top: list[Line] = []
        while len(top) <= MAX_TITLE_LINES and (line := lines.take_filled()):
            top.append(line)
        rows = [_names(line) for line in top]
        headers = [self._header_at(rows, start) for start in range(len(rows))]
        widest = max(_count(one.names) for one in headers)
        # Where no name is known, a title is told by how few cells it has.
        chosen = max(headers, key=lambda one: (self._known_in(one), 2 * _count(one.names) > widest))
        self.titles = chosen.first
        self.header_line = top[chosen.first].number
        self.header = chosen.names
        while self.header and not self.header[-1]:
            self.header.pop()
        lines.put_back(top[chosen.last + 1 :])

    def records(self) -> Iterator[Record]:
        width = len(self.header)
        while line := self._lines.take_filled():
            try:
                require_sound(line.text)
            except RowError as error:
                yield Record(line.number, [], error)
                continue
            stored = json.loads(line.text)[:width]
            cells = [_text(cell) for cell in stored] + [""] * (width - len(stored))
            if uncomputed := [
                name for name, cell in zip(self.header, stored, strict=False) if name and cell is False
            ]:
                message = f"{uncomputed[0]}: {_UNCOMPUTED}"
                yield Record(line.number, [], RowError(message, cells))
            elif any(map(str.strip, cells)) and (width == 1 or cells != self.header):
                yield Record(line.number, cells)

    def _known_in(self, header: _Header) -> int:
        return sum(map(self._is_known, {*header.names[:1000]} - {""}))

    def _header_at(self, rows: list[_Names], first: int) -> _Header:
        """A cell that is merged over several names is their group, as `Buyer` is in `Buyer.Zip`."""
        last, paths = first, [[name] if name else [] for name in rows[first]]
        while last + 1 < len(rows) and self._groups(rows[last], rows[last + 1]):
            upper, lower = rows[last], rows[last + 1]
            paths += [[] for _ in lower[len(paths) :]]
            for index in range(1, len(upper)):
                if upper[index] is None:
                    paths[index] = paths[index - 1]
            paths = [
                [*path, name] if name and [name] != path[-1:] else path
                for path, name in zip_longest(paths, lower)
            ]
            last += 1
        leaves = [path[-1] if path else "" for path in paths]
        names = [
            ".".join(path) if path[1:] and (self._is_known(path[0]) or leaves.count(leaf) > 1) else leaf
            for path, leaf in zip(paths, leaves, strict=True)
        ]
        return _Header(first, last, names)

    def _groups(self, upper: _Names, lower: _Names) -> bool:
        columns = list(zip_longest(upper, [*upper[1:], ""], lower, fillvalue=""))
        is_title = (
            _count(upper) == 1 and upper[0] and len(upper) >= len(lower) and not self._is_known(upper[0])
        )
        return (
            not is_title
            and any(above is None and below for above, _, below in columns)
            and all(
                not above or right is None or not below or below == above for above, right, below in columns
            )
        )


def _text(cell: Json) -> str:
    return Figure(*cell) if isinstance(cell, list) else cell or ""


def _names(line: Line) -> _Names:
    cells = json.loads(line.text) if len(line.text) <= MAX_ROW_LENGTH else []
    return [None if cell is None else " ".join(_text(cell).split()) for cell in cells]


def _count(names: _Names | list[str]) -> int:
    return sum(map(bool, names))
