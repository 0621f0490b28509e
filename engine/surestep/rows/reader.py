"""The one row reader. It holds one row at a time."""

import json
import re
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from pathlib import Path
from typing import NoReturn, TextIO

from surestep.errors import UsageError
from surestep.rows.cells import CellReader
from surestep.rows.fields import Field
from surestep.rows.lines import Line, Lines, RowError, require_sound
from surestep.rows.numbers import DecimalMark
from surestep.rows.table import Record, Table
from surestep.rows.totals import without_totals
from surestep.text_files import UnreadableError, require_file
from surestep.values import Json, NotJsonError, to_json

TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
LINES_SUFFIXES = (".jsonl", ".ndjson")
_JSON_SUFFIXES = (*LINES_SUFFIXES, ".json")
_UNDECODED = re.compile("[\udc80-\udcff]")
_SAVE_AS_UTF8 = 'Save it as UTF-8 ("CSV UTF-8" in a spreadsheet).'


@dataclass(frozen=True, slots=True)
class Row:
    number: int
    """From 1. The header and blank rows are not counted."""
    value: Json = None
    error: str | None = None
    line: int = field(default=0, compare=False)
    """Where it starts in its file."""


class DataFile:
    def __init__(
        self,
        path: Path,
        lines: Lines,
        reopen: Callable[[], TextIO],
        is_known: Callable[[str], bool],
        decimal: DecimalMark | None = None,
    ) -> None:
        self.path = path
        self._reopen = reopen
        self.notes: list[str] = []
        """What the user should know about how the file was read."""
        self._lines = lines
        self._is_known = is_known
        self._table = self._open_table() if self._is_table() else None
        self.header = self._table.header if self._table else None
        """None for JSON Lines."""
        self.cells = CellReader(self._table.separator if self._table else ",", decimal)

    def survey(self, columns: Mapping[int, Field]) -> None:
        """Call it before `rows`, so that a column's last cell can settle how its first is read."""
        with closing(self._reread()) as records:
            self.cells.survey(columns, ((f"on line {line}", cells) for line, cells, _ in records if cells))

    def rows(self, convert: Callable[[Json], Json]) -> Iterator[Row]:
        """`convert` gets a line's value, or a table row's list of cells, and may raise `RowError`."""
        with closing(self._reread()) as again:
            found: Iterator[Line | Record] = (
                without_totals(self._table.records(), again, self.notes)
                if self._table
                else iter(self._lines.take_filled, None)
            )
            for number, one in enumerate(found, 1):
                try:
                    row = Row(
                        number, convert(_parse(one) if isinstance(one, Line) else _cells(one)), line=one[0]
                    )
                except RowError as error:
                    row = Row(number, error=f"{self.path.name}:{one[0]}: {error}", line=one[0])
                yield row

    def refuse(self, reason: str) -> NoReturn:
        raise UsageError(f"{self.path} {reason}")

    def _reread(self) -> Generator[Record]:
        with self._reopen() as file:
            yield from Table(Lines(file), self._is_known).records()

    def _is_table(self) -> bool:
        first = self._lines.take_filled()
        if first is None:
            return False
        self._lines.put_back([first])
        start, suffix = first.text.strip(), self.path.suffix.lower()
        if "\0" in start:
            self.refuse(f"is not UTF-8 text. {_SAVE_AS_UTF8}")
        if start in ("[", "{", "[{") or (suffix == ".json" and start.startswith("[")):
            self.refuse(
                "is one JSON document, not JSON Lines. Put each row on a line of its own: "
                "for a list, `jq -c '.[]'` does that."
            )
        return suffix in TABLE_SUFFIXES or not (suffix in _JSON_SUFFIXES or start.startswith("{"))

    def _open_table(self) -> Table:
        try:
            table = Table(self._lines, self._is_known)
        except RowError as error:
            self.refuse(f"has no header that can be read. {error}")
        if table.titles:
            self.notes.append(f"The header is on line {table.header_line}. What is above it is left out.")
        return table


@contextmanager
def open_data(
    path: str | PathLike[str], is_known: Callable[[str], bool], decimal: DecimalMark | None = None
) -> Iterator[DataFile]:
    """`is_known` tells the names that a table's header may have."""
    try:
        require_file(path)
    except UnreadableError as error:
        raise UsageError(f"{path} {error.reason}") from None
    _require_utf8(path)
    with _open(path) as file:
        yield DataFile(Path(path), Lines(file), partial(_open, path), is_known, decimal)


def _open(path: str | PathLike[str], errors: str = "strict") -> TextIO:
    return open(path, encoding="utf-8-sig", errors=errors)


def _require_utf8(path: str | PathLike[str]) -> None:
    """One bad byte condemns the file: text in another encoding can decode by chance, as other letters."""
    line = 1
    with _open(path, "surrogateescape") as file:
        while piece := file.read(1 << 16):
            if bad := _UNDECODED.search(piece):
                line += piece.count("\n", 0, bad.start())
                raise UsageError(
                    f"{path}:{line}: The file is not UTF-8 text, so no row was run. {_SAVE_AS_UTF8}"
                )
            line += piece.count("\n")


def _cells(record: Record) -> list[str]:
    if record.error:
        raise record.error
    return record.cells


def _without_repeats(pairs: list[tuple[str, Json]]) -> Json:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise RowError("The row has the same key twice in one object.")
    return members


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)


def _parse(line: Line) -> Json:
    require_sound(line.text)
    try:
        return to_json(_DECODER.decode(line.text.rstrip()))
    except json.JSONDecodeError as error:
        raise RowError(
            f"The row is not JSON: {error.msg.removesuffix(' at')} at column {error.colno}."
        ) from None
    except NotJsonError as error:
        raise RowError(f"The row is not JSON: {error.problem}.") from None
    except (ValueError, RecursionError):
        raise RowError("The row is nested too deeply, or has a number that is too long.") from None
