"""An .xlsx output. A workbook can't be added to, so rows gather in a draft beside it until the batch stops.

The draft outlives a batch that is killed. Where there is none, it is made from the workbook.
"""

import json
import logging
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile, ZipFile

from surestep.batch.formats import Entry, Format, SheetFormat
from surestep.batch.output import OutputError, OutputFile, Span
from surestep.rows.formatting import unescaped
from surestep.rows.workbooks import MAX_SHEET_ROWS, open_workbook, sheet_rows
from surestep.text_files import UnreadableError
from surestep.values import Json, dump_json

if TYPE_CHECKING:
    from openpyxl import Workbook

RESULTS, LONG_TEXT = "Results", "Long text"

_CELL_UNITS = 32_767
"""In UTF-16, where a character may take two."""
_PIECE_LENGTH = _CELL_UNITS // 2
_COLUMN_WIDTH = 18
_SIGNATURE = b"surestep batch"

_log = logging.getLogger("surestep")


def open_output(path: Path, format: Format) -> OutputFile:
    return (WorkbookOutput if isinstance(format, SheetFormat) else OutputFile)(path, format)


class WorkbookOutput(OutputFile):
    def __init__(self, path: Path, format: Format) -> None:
        super().__init__(path, format)
        self._store = self._beside("draft")
        self._is_unsaved = self._store.exists()
        """Whether the draft has what the workbook lacks."""
        self._is_accepted = False
        self.callback(self._finish)

    def records(self) -> Iterator[tuple[Span, bytes]]:
        if self.real_path.exists() and not self._store.exists():
            with self._explained(), self._replacing(self._store) as part, part.open("wb") as draft:
                draft.write(BOM_UTF8)
                draft.writelines(dump_json(cells).encode() + b"\n" for cells in self._saved_rows())
        return super().records()

    def trim(self) -> None:
        self._is_accepted = True
        super().trim()

    def rewrite(self, entries: Iterable[Entry]) -> None:
        super().rewrite(entries)
        self._is_accepted = self._is_unsaved = True

    def keep_copy(self) -> Path:
        if self._is_unsaved:
            self._save()
        return super().keep_copy()

    def _write(self, record: bytes) -> Span:
        self._is_unsaved = True
        return super()._write(record)

    def _copy_name(self, number: int) -> Path:
        return self.path.with_suffix(f".{number}{self.path.suffix}")

    def _finish(self) -> None:
        self._let_go()
        if self._is_unsaved and self._is_accepted:
            self._save()
        if not self._is_unsaved:
            self._store.unlink(missing_ok=True)

    def _saved_rows(self) -> Iterator[list[Json]]:
        try:
            with self.real_path.open("rb") as file, open_workbook(file, any_size=True) as workbook:
                if RESULTS not in workbook.sheetnames:
                    raise self.not_ours()
                yield from _whole_rows(workbook)
        except UnreadableError:
            raise self.not_ours() from None

    def _save(self) -> None:
        with self._explained():
            if self.real_path.exists() and not self._is_as_written():
                _log.warning(
                    "%s was saved by another program, so it is kept as %s.", self.path, super().keep_copy()
                )
            with self._replacing(self.real_path) as part, self._store.open("rb") as draft:
                write_workbook(part, map(json.loads, self.format.records(draft)))
        self._is_unsaved = False

    def _is_as_written(self) -> bool:
        """Every spreadsheet drops an archive's comment when it saves."""
        try:
            with ZipFile(self.real_path) as archive:
                return archive.comment == _SIGNATURE
        except BadZipFile:
            return False


def _whole_rows(workbook: "Workbook") -> Iterator[list[Json]]:
    rests: dict[tuple[Json, Json], str] = {}
    for row, column, piece, *_ in _values(workbook[LONG_TEXT]) if LONG_TEXT in workbook.sheetnames else ():
        rests[row, column] = rests.get((row, column), "") + piece
    rows = _values(workbook[RESULTS])
    yield (header := next(rows, []))
    for cells in rows:
        cells = cells[: len(header)] + [""] * (len(header) - len(cells))
        yield [
            cell + rests.get((cells[0], name), "") if isinstance(cell, str) else cell
            for name, cell in zip(header, cells, strict=True)
        ]


def _values(sheet: Any) -> Iterator[list[Json]]:
    for row in sheet_rows(sheet):
        values = [cell.value for cell in row]
        while values and values[-1] is None:
            values.pop()
        if values:
            yield [one if isinstance(one, int | float) else unescaped(str(one or "")) for one in values]


def write_workbook(path: Path, rows: Iterator[list[Json]]) -> None:
    """Text that no cell can hold goes on in a second sheet."""
    import xlsxwriter

    with TemporaryDirectory() as scratch:
        workbook = xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        results, header = workbook.add_worksheet(RESULTS), next(rows)
        results.freeze_panes(1, 0)
        results.set_column(1, len(header) - 1, _COLUMN_WIDTH)
        _write_row(results, 0, header, workbook.add_format({"bold": True}))
        long_text, pieces = None, 0
        for number, cells in enumerate(rows, 1):
            if number >= MAX_SHEET_ROWS:
                raise OutputError(f"A sheet holds {MAX_SHEET_ROWS - 1:,} rows. Give --out a .csv file.")
            for index, cell in enumerate(cells):
                if (
                    isinstance(cell, str)
                    and len(cell) > _PIECE_LENGTH
                    and len(cell.encode("utf-16-le")) > 2 * _CELL_UNITS
                ):
                    if long_text is None:
                        long_text = workbook.add_worksheet(LONG_TEXT)
                        _write_row(long_text, 0, ["row", "column", "text that follows"])
                    cells[index] = cell[:_PIECE_LENGTH]
                    for start in range(_PIECE_LENGTH, len(cell), _PIECE_LENGTH):
                        pieces += 1
                        _write_row(
                            long_text, pieces, [cells[0], header[index], cell[start : start + _PIECE_LENGTH]]
                        )
            _write_row(results, number, cells)
        try:
            workbook.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
    with ZipFile(path, "a") as archive:
        archive.comment = _SIGNATURE


def _write_row(sheet: Any, number: int, cells: list[Json], style: object = None) -> None:
    for column, cell in enumerate(cells):
        if not isinstance(cell, str):
            sheet.write(number, column, cell, style)
        elif cell.startswith("<r>") and cell.endswith("</r>"):
            # XlsxWriter would take this for its own markup, and write it unescaped.
            sheet.write_rich_string(number, column, cell[0], cell[1], cell[2:])
        elif cell:
            sheet.write_string(number, column, cell, style)
