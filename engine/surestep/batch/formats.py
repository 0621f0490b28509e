"""How a row's result is written down, and read back to see what is done."""

import csv
import io
import json
import re
from codecs import BOM_UTF8
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Protocol

from surestep.errors import UsageError
from surestep.interpreter.result import Result, Usage
from surestep.rows.fields import Field
from surestep.rows.lines import RowError
from surestep.rows.suffixes import TABLE_SUFFIXES
from surestep.rows.table import split_cells
from surestep.values import Json, dump_json

MAX_FIELD_COLUMNS = 500

KEPT = ""
"""The key of an entry's cells from the data. No column of a result has this name."""

_FOREIGN_SUFFIXES = (".xls", ".xlsm", ".xlsb", ".ods", ".parquet")
"""No program that opens a file of such a name could read JSON Lines."""

Entry = dict[str, Json]
"""One row of a file: its keys, or its cells by column. It has `row`, `run_id` and `status`."""


class RowResult(Result):
    """The result of one row of a batch."""

    row: int
    """From 1."""
    input: Json = None
    """As it was read. None for a row that could not be."""


class Format(Protocol):
    """`decode` and `usage` raise one of `UNREADABLE` on what they did not write."""

    def entry(self, result: RowResult) -> Entry: ...

    def kept(self, cells: Mapping[str, Json]) -> Entry:
        """A row's cells from the data, as `decode` gives them back under `KEPT`."""

    def make_room(self, entry: Entry) -> bool:
        """Whether the header had to change to hold this entry."""

    def header(self) -> bytes: ...

    def encode(self, entry: Entry) -> bytes: ...

    def is_start(self, piece: bytes) -> bool:
        """Whether a file of this format may begin so. The piece may be cut short."""

    def read_header(self, file: BinaryIO) -> None: ...

    def records(self, file: BinaryIO) -> Iterator[bytes]:
        """The whole ones, from where the file stands."""

    def decode(self, record: bytes) -> Entry: ...

    def usage(self, entry: Entry) -> Usage: ...


UNREADABLE = (ValueError, KeyError, TypeError, RecursionError, RowError)


def format_for(path: Path, result: Field, keep: Sequence[str] = ()) -> Format:
    suffix = path.suffix.lower()
    if suffix in _FOREIGN_SUFFIXES:
        raise UsageError(
            f"A batch writes no {suffix} file. Give --out a name that ends in .xlsx, .csv or .jsonl."
        )
    if suffix in TABLE_SUFFIXES:
        return TableFormat("," if suffix == ".csv" else "\t", list(_column_paths(result)), keep)
    if suffix == ".xlsx":
        return SheetFormat(",", list(_column_paths(result)), keep)
    return JsonLinesFormat()


class JsonLinesFormat:
    def entry(self, result: RowResult) -> Entry:
        return {"row": result.row, **result.model_dump(mode="json", exclude={"input"})}

    def kept(self, cells: Mapping[str, Json]) -> Entry:
        return dict(zip(_kept_names(list(cells), RowResult.model_fields), cells.values(), strict=True))

    def make_room(self, entry: Entry) -> bool:
        return False

    def header(self) -> bytes:
        return b""

    def encode(self, entry: Entry) -> bytes:
        line = json_line({key: value for key, value in entry.items() if key != KEPT} | entry[KEPT])
        return line.encode() + b"\n"

    def is_start(self, piece: bytes) -> bool:
        start = b'{"row": 1, "run_id": "00000000-000000000000-'
        return _agrees(*(re.sub(rb"[0-9a-f]+", b"0", text) for text in (piece, start)))

    def read_header(self, file: BinaryIO) -> None:
        pass

    def records(self, file: BinaryIO) -> Iterator[bytes]:
        return (line for line in file if line.endswith(b"\n"))

    def decode(self, record: bytes) -> Entry:
        members = dict(json.loads(record))
        kept = {key: members.pop(key) for key in list(members) if key not in RowResult.model_fields}
        return members | {KEPT: kept}

    def usage(self, entry: Entry) -> Usage:
        return Usage(**entry["usage"])


_LEADING = ("row", "status")
_USAGE = ("model_calls", "input_tokens", "output_tokens", "cost")
_TRAILING = ("raw_answer", "error", "warnings", "stopped_at", "rejected", "waiting", *_USAGE, "run_id")
_FIXED = frozenset((KEPT, *_LEADING, *_TRAILING))
_WHOLE = "structured"
_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]")


@dataclass
class TableFormat:
    """A field that the workflow's file does not foretell gets its column when a result first has it."""

    separator: str
    paths: list[tuple[str, ...]]
    keep: Sequence[str] = ()
    """These stand between `row` and `status`, which is how they are told from fields."""

    def __post_init__(self) -> None:
        self._fields = dict.fromkeys(map(_column, self.paths))
        self._spread = {path[:length] for path in self.paths for length in range(len(path))} | {()}
        self._written = self._columns()
        """The columns of the file as it stands."""
        self._is_marked = True
        """Whether it starts with a byte order mark, without which Excel takes it for another encoding."""

    def entry(self, result: RowResult) -> Entry:
        values = result.model_dump(mode="json", exclude={"input"})
        values |= values["usage"] | {
            "warnings": "\n".join(result.warnings),
            "waiting": values["waiting"] or None,
        }
        fields = dict(self._flatten(result.structured, ()))
        if len(self._fields.keys() | fields.keys()) > MAX_FIELD_COLUMNS:
            fields = {name: fields[name] for name in fields if name in self._fields}
            fields[_WHOLE] = self._cell(result.structured)
        return fields | {name: self._cell(values[name]) for name in (*_LEADING, *_TRAILING)}

    def kept(self, cells: Mapping[str, Json]) -> Entry:
        filled = {str(index): self._cell(cell) for index, cell in enumerate(cells.values())}
        return {index: cell for index, cell in filled.items() if cell != ""}

    def make_room(self, entry: Entry) -> bool:
        for name, cell in entry.items():
            if cell != "" and name not in self._fields and name not in _FIXED:
                self._fields[name] = None
        return self._columns() != self._written or not self._is_marked

    def header(self) -> bytes:
        return BOM_UTF8 + self._line(self._columns())

    def encode(self, entry: Entry) -> bytes:
        kept = [entry[KEPT].get(str(index), "") for index in range(len(self.keep))]
        rest = [entry.get(name, "") for name in ("status", *self._fields, *_TRAILING)]
        return self._line([entry["row"], *kept, *rest])

    def is_start(self, piece: bytes) -> bool:
        return _begins(piece, self._line(["row", "status"]).partition(b"status")[0])

    def read_header(self, file: BinaryIO) -> None:
        record = next(self.records(file), None)
        if record is None:
            file.seek(0)
            if not _begins(file.read(len(self.header())), self._line(self._columns())):
                raise ValueError("not a header")
            file.seek(0)
            return
        self._is_marked = record.startswith(BOM_UTF8)
        self._written = self._cells(record.removeprefix(BOM_UTF8))
        if tuple(self._written[-len(_TRAILING) :]) != _TRAILING or "status" not in self._written:
            raise ValueError("not a header")

    def records(self, file: BinaryIO) -> Iterator[bytes]:
        lines, quotes = [], 0
        for line in file:
            lines.append(line)
            quotes += line.count(b'"')
            if quotes % 2 == 0 and line.endswith(b"\n"):
                yield b"".join(lines)
                lines = []

    def decode(self, record: bytes) -> Entry:
        cells, status = self._cells(record), self._written.index("status")
        kept = {str(index): cell for index, cell in enumerate(cells[1:status]) if cell != ""}
        return dict(zip(self._written[status:], cells[status:], strict=True)) | {"row": cells[0], KEPT: kept}

    def usage(self, entry: Entry) -> Usage:
        return Usage(**{name: entry[name] for name in _USAGE if entry[name]})

    def _columns(self) -> list[str]:
        kept = _kept_names([_guarded(name) for name in self.keep], _FIXED | self._fields.keys())
        return ["row", *kept, "status", *self._fields, *_TRAILING]

    def _flatten(self, value: Json, path: tuple[str, ...]) -> Iterator[tuple[str, Json]]:
        if isinstance(value, dict) and path in self._spread:
            for key, member in value.items():
                yield from self._flatten(member, (*path, key))
        elif value is not None:
            yield _column(path), self._cell(value)

    def _cell(self, value: Json) -> Json:
        return table_cell(value)

    def _cells(self, record: bytes) -> list[Json]:
        return split_cells(record.decode().removesuffix("\n").removesuffix("\r"), self.separator)

    def _line(self, cells: list[Json]) -> bytes:
        line = io.StringIO()
        csv.writer(line, delimiter=self.separator).writerow(cells)
        return line.getvalue().encode()


class SheetFormat(TableFormat):
    """A workbook's rows while a batch is at work: a JSON list of cells to a line, so each keeps its type."""

    def records(self, file: BinaryIO) -> Iterator[bytes]:
        return (line for line in file if line.endswith(b"\n"))

    def _cell(self, value: Json) -> Json:
        return sheet_cell(value)

    def _cells(self, record: bytes) -> list[Json]:
        return list(json.loads(record))

    def _line(self, cells: list[Json]) -> bytes:
        return dump_json(cells).encode() + b"\n"


def json_line(value: Json) -> str:
    line = dump_json(value)
    # Some readers take these for line ends.
    return (
        line
        if line.isascii()
        else re.sub("[\x85\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", line)
    )


def table_cell(value: Json) -> str:
    return _guarded(value) if isinstance(value, str) else "" if value is None else dump_json(value)


def sheet_cell(value: Json) -> Json:
    if isinstance(value, str | bool) or (isinstance(value, int | float) and _fits_a_sheet(value)):
        return value
    return table_cell(value)


def _fits_a_sheet(number: float) -> bool:
    """A spreadsheet rounds to 15 digits, which would turn a long id into another."""
    return isinstance(number, float) or abs(number) < 10**15


def _kept_names(names: Sequence[str], taken: Container[str]) -> list[str]:
    chosen: list[str] = []
    for name in names:
        while name == KEPT or name in taken or name in chosen:
            name = f"input.{name}"
        chosen.append(name)
    return chosen


def _column_paths(field: Field) -> Iterator[tuple[str, ...]]:
    for member in field.members.values():
        # The depth bounds a recursive schema.
        if member.members and len(member.path) < 3:
            yield from _column_paths(member)
        else:
            yield member.path


def _column(path: tuple[str, ...]) -> str:
    """Distinct paths get distinct names, and none takes the name of a column that every file has."""
    name = ".".join(dump_json(key) if not key or "." in key or key[0] in "\"'" else key for key in path)
    if not path:
        return _WHOLE
    return (
        f"{_WHOLE}.{name}" if name in _LEADING or name in _TRAILING or path[0] == _WHOLE else _guarded(name)
    )


def _guarded(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def _begins(piece: bytes, start: bytes) -> bool:
    return _agrees(piece, BOM_UTF8 + start) or _agrees(piece, start)


def _agrees(piece: bytes, start: bytes) -> bool:
    return piece.startswith(start) or start.startswith(piece)
