"""The one row reader. It holds one row at a time."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import NoReturn

from surestep.errors import UsageError
from surestep.rows.cells import CellReader, DecimalMark
from surestep.rows.lines import Line, Lines, RowError, is_text, require_sound
from surestep.rows.table import Table
from surestep.spec.files import UnreadableError, require_file
from surestep.values import Json, NotJsonError, to_json

TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")


@dataclass(frozen=True, slots=True)
class Row:
    number: int
    """From 1. The header and blank rows are not counted."""
    value: Json = None
    error: str | None = None


class DataFile:
    def __init__(
        self, path: Path, lines: Lines, is_known: Callable[[str], bool], decimal: DecimalMark | None
    ) -> None:
        self.path = path
        self.notes: list[str] = []
        """What the user should know about how the file was read."""
        self._lines = lines
        self._table = self._open_table(is_known) if self._is_table() else None
        self.header = self._table.header if self._table else None
        """None for JSON Lines."""
        self.cells = CellReader(self._table.separator if self._table else ",", decimal)

    def rows(self, convert: Callable[[Json], Json]) -> Iterator[Row]:
        """`convert` gets a line's value, or a table row's list of cells, and may raise `RowError`."""
        number = 0
        while line := self._lines.take_filled():
            try:
                if self._table is None:
                    content = _parse(line)
                elif (content := self._table.cells(line)) is None:
                    continue
                row = Row(number + 1, convert(content))
            except RowError as error:
                row = Row(number + 1, error=f"{self.path.name}:{line.number}: {error}")
            number += 1
            yield row

    def refuse(self, reason: str) -> NoReturn:
        raise UsageError(f"{self.path} {reason}")

    def _is_table(self) -> bool:
        first = self._lines.take_filled()
        if first is None:
            return False
        self._lines.put_back([first])
        start, suffix = first.text.strip(), self.path.suffix.lower()
        if "\0" in start or not is_text(start[0]):
            self.refuse('is not UTF-8 text. Save it as JSON Lines, or as "CSV UTF-8" in a spreadsheet.')
        if start in ("[", "{", "[{") or (suffix == ".json" and start.startswith("[")):
            self.refuse(
                "is one JSON document, not JSON Lines. Put each row on a line of its own: "
                "for a list, `jq -c '.[]'` does that."
            )
        return suffix in TABLE_SUFFIXES or not (suffix in _JSON_SUFFIXES or start.startswith("{"))

    def _open_table(self, is_known: Callable[[str], bool]) -> Table:
        try:
            table = Table(self._lines, is_known)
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
    with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
        yield DataFile(Path(path), Lines(file), is_known, decimal)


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
