"""One sheet of an .xlsx workbook as lines of text, which `SheetTable` reads and a run can be saved with.

A line is a JSON list of one row's cells. A cell is text, `[text, value]` for a number, null where the cell to
its left is merged over it, or false for a formula that was never worked out.
Only stored values are read: no formula is evaluated, and no macro or link is opened.
"""

import json
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from typing import IO, TYPE_CHECKING, Any, NamedTuple
from xml.parsers import expat

from surestep.rows.fields import meant_by
from surestep.rows.formatting import shown
from surestep.rows.table import MAX_TITLE_LINES
from surestep.spelling import did_you_mean
from surestep.text_files import UnreadableError
from surestep.values import Json
from surestep.wording import listed

if TYPE_CHECKING:
    from openpyxl import Workbook

MAX_UNPACKED_BYTES = 500_000_000
MAX_CELLS = 20_000_000
MAX_SHEET_ROWS = 1_048_576

_ALWAYS_UNPACKED_BYTES = 20_000_000
_MOST_TIMES_LARGER = 200
_DAMAGE = (zipfile.BadZipFile, zlib.error, expat.ExpatError, SyntaxError, EOFError, OSError, RuntimeError)
_NONSENSE = (LookupError, ValueError, TypeError, AttributeError, OverflowError)


class _Merge(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int


def sheet_lines(
    file: IO[bytes],
    name: str | None,
    advice: str,
    is_known: Callable[[str], bool] = lambda _: False,
    tell: Callable[[str], None] = lambda _: None,
) -> Iterator[str]:
    """Raises `UnreadableError`. `advice` is for when no one sheet stands out."""
    with open_workbook(file) as workbook:
        sheet = _only(workbook, advice, is_known, tell) if name is None else _called(workbook, name)
        merges, uncomputed = _survey(sheet)
        under_way: list[tuple[_Merge, Json]] = []
        cells_read = 0
        for number, row in enumerate(sheet_rows(sheet), 1):
            cells = [shown(cell.value, cell.number_format) for cell in row]
            for column in uncomputed.get(number, ()):
                cells[column - 1] = False
            has_its_own = any(cell != "" for cell in cells)
            for merge in merges.get(number, ()):
                under_way.append((merge, cells[merge.left - 1] if merge.left <= len(cells) else ""))
            under_way = [(merge, cell) for merge, cell in under_way if merge.bottom >= number]
            for merge, cell in under_way if has_its_own else ():
                cells += [""] * (merge.left - 1 - len(cells))
                cells[merge.left - 1 : merge.right] = [cell, *[None] * (merge.right - merge.left)]
            cells_read += len(cells) + len(under_way)
            if cells_read > MAX_CELLS or number > MAX_SHEET_ROWS:
                limits = f"{MAX_CELLS:,} cells or {MAX_SHEET_ROWS:,} rows"
                raise UnreadableError(f"has a sheet of more than {limits}, which is the limit.")
            while cells and cells[-1] == "":
                cells.pop()
            yield json.dumps(cells, ensure_ascii=False) + "\n" if cells else "\n"


@contextmanager
def open_workbook(file: IO[bytes], any_size: bool = False) -> Iterator["Workbook"]:
    """A fault that is met while it is open is an `UnreadableError` too."""
    from openpyxl import load_workbook

    try:
        if not any_size:
            _require_modest(file)
        with warnings.catch_warnings():
            # They tell of what would be lost if it were saved.
            warnings.filterwarnings("ignore", module="openpyxl")
            with closing(load_workbook(file, read_only=True, data_only=True, keep_links=False)) as workbook:
                yield workbook
    except _DAMAGE + _NONSENSE:
        raise UnreadableError(
            "can't be read as an .xlsx workbook: it is damaged, has a password, or is of another kind. "
            "Open it in a spreadsheet, and save it as .xlsx with no password."
        ) from None


def sheet_rows(sheet: Any) -> Iterator[tuple[Any, ...]]:
    # Some programs state a size that leaves rows out.
    sheet.reset_dimensions()
    yield from sheet.iter_rows()


def _require_modest(file: IO[bytes]) -> None:
    """The sizes that an archive states can be trusted, since `zipfile` unpacks no more than that."""
    with zipfile.ZipFile(file) as archive:
        unpacked = sum(part.file_size for part in archive.infolist())
    limit = min(max(file.seek(0, 2) * _MOST_TIMES_LARGER, _ALWAYS_UNPACKED_BYTES), MAX_UNPACKED_BYTES)
    if unpacked > limit:
        raise UnreadableError(
            f"unpacks to {unpacked // 10**6:,} MB. The limit is {MAX_UNPACKED_BYTES // 10**6} MB, and "
            f"{_MOST_TIMES_LARGER} times the file's own size. Split it, or save it as CSV."
        )


def _called(workbook: "Workbook", name: str) -> Any:
    sheets = {sheet.title: sheet for sheet in workbook.worksheets}
    if (title := meant_by(name, sheets)) is None:
        hint = did_you_mean(name, sheets) or f" It has {_titles(workbook.worksheets)}."
        raise UnreadableError(f"has no sheet `{name}`.{hint}")
    return sheets[title]


def _only(
    workbook: "Workbook", advice: str, is_known: Callable[[str], bool], tell: Callable[[str], None]
) -> Any:
    visible = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    filled = [sheet for sheet in visible if len(visible) == 1 or any(_top_cells(sheet))]
    if len(filled) < 2:
        return (filled or visible)[0]
    fitting = [sheet for sheet in filled if any(map(is_known, _top_cells(sheet)))]
    if len(fitting) != 1:
        raise UnreadableError(f"has several sheets: {_titles(filled)}. {advice}")
    tell(f"Only the sheet {_titles(fitting)} is read, since no other has a column that the workflow knows.")
    return fitting[0]


def _titles(sheets: list[Any]) -> str:
    return listed((sheet.title for sheet in sheets), "and")


def _top_cells(sheet: Any) -> Iterator[str]:
    """Those that are filled, in the rows where a header may be."""
    rows = islice(sheet_rows(sheet), MAX_SHEET_ROWS)
    filled = ([str(cell.value) for cell in row if cell.value is not None] for row in rows)
    for cells in islice(filter(None, filled), MAX_TITLE_LINES + 1):
        yield from cells


def _survey(sheet: Any) -> tuple[dict[int, list[_Merge]], dict[int, list[int]]]:
    """By row, what openpyxl does not tell of a sheet that it streams: merges, and formulas with no value."""
    from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

    merges: dict[int, list[_Merge]] = {}
    formulas: dict[str, None] = {}
    cell: dict[str, str] = {}

    def on_element(tag: str, attributes: dict[str, str]) -> None:
        nonlocal cell
        tag = tag.rpartition(":")[2]
        parser.CharacterDataHandler = None
        if tag == "c":
            cell = attributes
        elif tag == "f" and "r" in cell and cell.get("t", "n") == "n":
            formulas[cell["r"]] = None
        elif tag == "v" and cell.get("r") in formulas:
            parser.CharacterDataHandler = lambda _: formulas.pop(cell["r"], None)
        elif tag == "mergeCell":
            merge = _Merge._make(range_boundaries(attributes["ref"]))
            merges.setdefault(merge.top, []).append(merge)
        elif tag == "extLst":
            cell = {}

    parser = expat.ParserCreate()
    parser.StartElementHandler = on_element
    with sheet._get_source() as source:
        parser.ParseFile(source)
    uncomputed: dict[int, list[int]] = {}
    for row, column in map(coordinate_to_tuple, formulas):
        uncomputed.setdefault(row, []).append(column)
    return merges, uncomputed
