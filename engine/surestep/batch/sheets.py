"""Writes rows as a workbook, and reads them back."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile, ZipFile

from surestep.batch.output import OutputError
from surestep.rows.formatting import unescaped
from surestep.rows.workbooks import MAX_SHEET_ROWS, sheet_rows
from surestep.values import Json

if TYPE_CHECKING:
    from openpyxl import Workbook

RESULTS, LONG_TEXT = "Results", "Long text"

_CELL_UNITS = 32_767
"""In UTF-16, where a character may take two."""
_PIECE_LENGTH = _CELL_UNITS // 2
_COLUMN_WIDTH = 18
_SIGNATURE = b"surestep batch"


def is_as_written(path: Path) -> bool:
    """Every spreadsheet drops an archive's comment when it saves."""
    try:
        with ZipFile(path) as archive:
            return archive.comment == _SIGNATURE
    except BadZipFile:
        return False


def whole_rows(workbook: "Workbook") -> Iterator[list[Json]]:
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
