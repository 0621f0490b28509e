"""The one row reader. It holds one row at a time."""

import codecs
import io
import os
import re
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, NoReturn, TextIO

from surestep.errors import UsageError
from surestep.rows.arrays import array_items
from surestep.rows.cells import CellReader
from surestep.rows.fields import Field, meant_by
from surestep.rows.folders import file_row, files_in
from surestep.rows.json_rows import parse_row
from surestep.rows.lines import Lines, RowError
from surestep.rows.numbers import DecimalMark, Figure
from surestep.rows.sheets import SheetTable
from surestep.rows.suffixes import LINES_SUFFIXES, TABLE_SUFFIXES, WORKBOOK_SUFFIXES
from surestep.rows.table import Record, Table
from surestep.rows.totals import without_totals
from surestep.rows.workbooks import sheet_lines
from surestep.spelling import did_you_mean
from surestep.text_files import UnreadableError, require_file
from surestep.values import Json, shorten

_JSON_SUFFIXES = (*LINES_SUFFIXES, ".json")
_UNREAD_SUFFIXES = (".xls", ".xlsb", ".ods", ".numbers", ".parquet")
_SAVE_AS_UTF8 = 'Save it as UTF-8 ("CSV UTF-8" in a spreadsheet).'
_ARRAY = re.compile(r'\[\s*[{"]')
_MOST_KEYS_REMEMBERED = 1_000

_Found = tuple[int, str, Callable[[], Json]]
"""A row's line, its place in a message, and how to get its value."""


@dataclass(frozen=True, slots=True)
class Row:
    number: int
    """From 1. The header and blank rows are not counted."""
    value: Json = None
    error: str | None = None
    line: int = field(default=0, compare=False)
    """Where it starts in its file."""
    kept: Mapping[str, Json] = field(default_factory=dict, compare=False)
    """The cells that `DataFile.keep` asked for."""
    fault: RowError | None = field(default=None, compare=False)
    """For a row of a file: its `error`, without the place."""


class DataFile:
    """A workbook comes as the text of `sheet_lines`."""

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
        self.kept: dict[str, str | None] = {}
        """For each name given to `keep`, the column or key that it means, once one is found."""
        self._keys: dict[str, None] = {}
        self._lines = lines
        self._is_known = is_known
        self._layout = self._find_layout()
        self._table = self._open_table() if self._layout in ("table", "sheet") else None
        self.header = self._table.header if self._table else None
        """None where each row is a JSON value."""
        self.separator = self._table.separator if self._table else ","
        self.cells = CellReader(self.separator, decimal)

    def keep(self, names: Sequence[str]) -> None:
        """Call it before `rows`, and each row has these columns in `kept`."""
        self.kept = {name: meant_by(name, self.header or ()) for name in names}
        if self.header is not None:
            self._require_kept(self.header)

    def survey(self, columns: Mapping[int, Field]) -> None:
        """Call it before `rows`, so that a column's last cell can settle how its first is read."""
        with closing(self._reread()) as records:
            self.cells.survey(columns, ((f"on line {line}", cells) for line, cells, _ in records if cells))

    def rows(self, convert: Callable[[Json], Json]) -> Iterator[Row]:
        """`convert` gets a line's value, or a table row's list of cells, and may raise `RowError`."""
        with closing(self._found()) as found:
            for number, (line, place, read) in enumerate(found, 1):
                kept: dict[str, Json] = {}
                try:
                    value = read()
                    kept = self._kept_of(value)
                    row = Row(number, convert(value), line=line, kept=kept)
                except RowError as error:
                    kept = kept or self._kept_of(error.known)
                    row = Row(number, None, f"{place}: {error}", line, kept, error.with_traceback(None))
                yield row
        if self._keys:
            self._require_kept(list(self._keys))

    def refuse(self, reason: str) -> NoReturn:
        raise UsageError(f"{self.path} {reason}")

    def doubt_header(self, reason: str) -> None:
        self.notes.append(reason)

    def _found(self) -> Generator[_Found]:
        name = self.path.name
        if self._table:
            with closing(self._reread()) as again:
                for record in without_totals(self._table.records(), again, self.notes):
                    yield record.line, f"{name}:{record.line}", partial(_cells, record)
            return
        with self._reopen() as file:
            for item in (
                array_items(file, self.refuse)
                if self._layout == "array"
                else iter(self._lines.take_filled, None)
            ):
                yield item.number, f"{name}:{item.number}", partial(parse_row, item, self._layout == "lines")

    def _kept_of(self, value: Json) -> dict[str, Json]:
        if not self.kept:
            return {}
        if self.header and value:
            cells = {name: value[self.header.index(column or "")] for name, column in self.kept.items()}
            return {
                name: cell.as_json() if isinstance(cell, Figure) else cell for name, cell in cells.items()
            }
        members = value if isinstance(value, dict) else {}
        if len(self._keys) < _MOST_KEYS_REMEMBERED and value is not None:
            self._keys |= dict.fromkeys(members or [""])
        keys = {name: meant_by(name, members) for name in self.kept}
        self.kept |= {name: key for name, key in keys.items() if key}
        return {name: members.get(key) for name, key in keys.items()}

    def _require_kept(self, names: list[str]) -> None:
        for name, column in self.kept.items():
            if column is None:
                others = list(filter(None, names))
                hint = did_you_mean(name, others) or f" It has {shorten(', '.join(others) or 'none', 300)}."
                self.refuse(f"has no column `{name}` to keep.{hint}")
            if names.count(column) > 1:
                self.refuse(f"has two columns called `{column}`. Rename one, to say which to keep.")

    def _reread(self) -> Generator[Record]:
        with self._reopen() as file:
            yield from self._table_in(Lines(file)).records()

    def _table_in(self, lines: Lines) -> Table | SheetTable:
        return (SheetTable if self._layout == "sheet" else Table)(lines, self._is_known)

    def _find_layout(self) -> Literal["table", "sheet", "lines", "array"]:
        suffix = self.path.suffix.lower()
        first = self._lines.take_filled()
        if first is None:
            return "lines"
        self._lines.put_back([first])
        if suffix in WORKBOOK_SUFFIXES:
            return "sheet"
        start = first.text.strip()
        if "\0" in start:
            self.refuse(f"is not UTF-8 text. {_SAVE_AS_UTF8}")
        is_named = suffix in TABLE_SUFFIXES or suffix in LINES_SUFFIXES
        if start in ("[", "[{") or (
            start[0] == "[" and (suffix == ".json" or (not is_named and _ARRAY.match(start)))
        ):
            return "array"
        if start == "{":
            self.refuse(
                "is one JSON object, not a list of rows. Give an array, or a row to a line: "
                "`jq '.KEY'` takes a list out of an object."
            )
        is_json = suffix not in TABLE_SUFFIXES and (suffix in _JSON_SUFFIXES or start.startswith("{"))
        return "lines" if is_json else "table"

    def _open_table(self) -> Table | SheetTable:
        try:
            table = self._table_in(self._lines)
        except RowError as error:
            self.refuse(f"has no header that can be read. {error}")
        if table.may_be_title:
            self.doubt_header(
                f"Line {table.header_line} is read as the name of the only column, though the lines below "
                "it have several cells. If it is a title, remove it."
            )
        if table.titles:
            self.notes.append(f"The header is on line {table.header_line}. What is above it is left out.")
        return table


class DataText(DataFile):
    """A file whose text is at hand."""

    def __init__(self, name: str | Path, text: str, is_known: Callable[[str], bool]) -> None:
        super().__init__(Path(name), Lines(io.StringIO(text)), partial(io.StringIO, text), is_known)


class Folder(DataText):
    """Each file is a row with a `path` and a `name`, and with its `text` unless only those are known."""

    def __init__(self, path: Path, is_known: Callable[[str], bool]) -> None:
        super().__init__(path, "", is_known)

    def _found(self) -> Generator[_Found]:
        with_text = self._is_known("text") or not (self._is_known("path") or self._is_known("name"))
        for name in files_in(self.path):
            yield 0, name, partial(file_row, self.path, name, with_text)


@contextmanager
def open_data(
    path: str | PathLike[str],
    is_known: Callable[[str], bool],
    decimal: DecimalMark | None = None,
    sheet: str | None = None,
) -> Iterator[DataFile]:
    """`is_known` tells the names that a table's header may have."""
    suffix = Path(path).suffix.lower()
    if sheet is not None and suffix not in WORKBOOK_SUFFIXES:
        raise UsageError(f"{path} is not an .xlsx workbook, so it has no sheet to choose.")
    if os.path.isdir(path):
        yield Folder(Path(path), is_known)
        return
    if suffix in _UNREAD_SUFFIXES:
        raise UsageError(f"{path} is of a kind that is not read. Save it as .xlsx or as CSV.")
    with ExitStack() as stack:
        text = Path(path)
        notes: list[str] = []
        try:
            require_file(path)
            if suffix in WORKBOOK_SUFFIXES:
                # Rows are gone through more than once, and this is far quicker to read than the workbook.
                text = Path(stack.enter_context(TemporaryDirectory()), "sheet")
                with open(path, "rb") as workbook, text.open("w", encoding="utf-8") as copy:
                    copy.writelines(
                        sheet_lines(workbook, sheet, "Choose one with --sheet.", is_known, notes.append)
                    )
            else:
                _require_utf8(path)
        except UnreadableError as error:
            raise UsageError(f"{path} {error.reason}") from None
        lines = Lines(stack.enter_context(_open(text)))
        data = DataFile(Path(path), lines, partial(_open, text), is_known, decimal)
        data.notes[:0] = notes
        yield data


def _open(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig")


def _require_utf8(path: str | PathLike[str]) -> None:
    """Before any row is run. Text in another encoding can decode by chance, as other letters."""
    line = 1
    try:
        with open(path, "rb") as file:
            for piece in codecs.iterdecode(iter(partial(file.read, 1 << 16), b""), "utf-8"):
                line += piece.count("\n")
    except UnicodeDecodeError as error:
        line += error.object.count(b"\n", 0, error.start)
        message = f"{path}:{line}: The file is not UTF-8 text, so no row was run. {_SAVE_AS_UTF8}"
        raise UsageError(message) from None


def _cells(record: Record) -> list[str]:
    if record.error:
        raise record.error
    return record.cells
