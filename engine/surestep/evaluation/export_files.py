"""Writes labelled rows to a file, which takes its place only once it has been read back as the same rows."""

import csv
import json
import shutil
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import chain, islice, product, zip_longest
from pathlib import Path

from surestep.batch.formats import json_line, sheet_cell, table_cell
from surestep.batch.sheets import write_workbook
from surestep.errors import InputError, UsageError
from surestep.evaluation.export import Export
from surestep.evaluation.matching import caseless, match_key, member_at
from surestep.evaluation.stored_labels import Labelled
from surestep.interpreter.loop import admit_input
from surestep.rows.labelled import GivenLabel, labelled_rows
from surestep.rows.reader import Row, open_data
from surestep.rows.suffixes import LINES_SUFFIXES, TABLE_SUFFIXES
from surestep.text_files import replacing
from surestep.values import Json, dump_json, shorten

Column = tuple[str, tuple[str, ...]] | None
"""The member of a `Labelled`, and the path in it. None is left empty."""

_SIDES = {"inputs": "input", "labels": "expect"}
_SHEET = ".xlsx"
_TRY_LINES = "JSON Lines can hold any value: give --export a .jsonl file."


def require_format(path: Path, append: bool) -> None:
    suffix = path.suffix.lower()
    if suffix not in (*LINES_SUFFIXES, *TABLE_SUFFIXES, _SHEET):
        raise UsageError("Give --export a name that ends in .jsonl, .csv, .tsv or .xlsx.")
    if path.exists() and suffix == _SHEET and append:
        raise UsageError(
            f"Adding to {path} could lose its formulas and layout. Keep the rows in a .csv file."
        )


def write_rows(path: Path, export: Export) -> Counter[bool]:
    """Gives how many there were, by whether a person answered.

    A table has a column for each field. Where cells would not be read back as they were, as with a null or
    with text that a spreadsheet takes for a formula, the whole input or label is one cell of JSON.
    """
    suffix = path.suffix.lower()
    layouts = [{}] if suffix in LINES_SUFFIXES else _layouts(export)
    with replacing(path) as part:
        for columns in layouts:
            if suffix == _SHEET:
                cells = ([sheet_cell(_at(row, one)) for one in columns.values()] for row in export.rows())
                write_workbook(part, chain([list(columns)], cells))
            else:
                part.write_bytes(b"")
                separator = "," if suffix == ".csv" else "\t"
                _append(part, export.rows(), list(columns.values()), separator, header=list(columns))
            with suppress(UsageError):
                pairs = zip_longest(export.rows(), _read(part, export))
                if all(row and read and _is_same(export, row, read) for row, read in pairs):
                    return Counter(row.is_answered for row in export.rows())
        advice = "" if suffix in LINES_SUFFIXES else f" {_TRY_LINES}"
        raise UsageError(f"Some of these values would not be read back from {path} as they are.{advice}")


def append_rows(path: Path, export: Export, scratch: sqlite3.Connection) -> tuple[Counter[bool], int]:
    """In the file's own columns. Also gives how many rows it has with other labels, which stay."""
    sorter = export.sorter()
    with open_data(path, sorter.is_known) as data:
        header, separator = data.header or [], data.separator
    explicit = sorter.has_explicit_labels(header)
    places = [sorter.place(name, explicit) if name else ("ignored", None) for name in header]
    columns = [(_SIDES[role], found.path) if found else None for role, found in places]
    inputs = [one[1] for one in columns if one and one[0] == "input"] if header else [()]
    if header and not (inputs and any(role == "labels" for role, _ in places)):
        raise UsageError(f"{path} has no columns for both the input and the labels of these runs.")

    def key_of(input: Json) -> str:
        assert export.flow
        with suppress(InputError):
            input = admit_input(export.flow, input)
        parts = (member_at(input, one) for one in inputs)
        return match_key(
            caseless([table_cell(part) or None if isinstance(part, str) else part for part in parts])
        )

    scratch.execute("CREATE TABLE known (identity TEXT PRIMARY KEY, labels TEXT)")
    before, count = sha256(), 0
    for read in _read(path, export):
        before.update(_digest(read))
        count += 1
        if read.error is None:
            labels = dump_json(_triples(read.value[1]))
            scratch.execute("INSERT OR IGNORE INTO known VALUES (?, ?)", (key_of(read.value[0]), labels))

    def known_labels(row: Labelled) -> list[Json] | None:
        found = scratch.execute(
            "SELECT labels FROM known WHERE identity = ?", (key_of(row.input),)
        ).fetchone()
        return list(json.loads(found[0])) if found else None

    def new_rows() -> Iterator[Labelled]:
        return (row for row in export.rows() if known_labels(row) is None)

    with replacing(path) as part:
        shutil.copyfile(path, part)
        _append(part, new_rows(), columns, separator)
        again, after = _read(part, export), sha256()
        for read in islice(again, count):
            after.update(_digest(read))
        if after.digest() != before.digest():
            raise UsageError(f"New rows would change how those in {path} are read. {_TRY_LINES}")
        for row, added in zip_longest(new_rows(), again):
            if not (row and added and added.error is None and _agrees(row, _triples(added.value[1]))):
                what = shorten(dump_json(row and row.input))
                raise UsageError(f"The row for {what} would not be read back from {path}. {_TRY_LINES}")
    differing = sum(not _agrees(row, known_labels(row) or ()) for row in export.rows())
    return Counter(row.is_answered for row in new_rows()), differing


def _layouts(export: Export) -> list[dict[str, Column]]:
    inputs: dict[str, None] = {}
    labels: dict[str, None] = {}
    for row in export.rows():
        for keys, value in ((inputs, row.input), (labels, row.expect)):
            keys |= dict.fromkeys(value if isinstance(value, dict) else ())

    def spread(side: str, keys: Iterable[str], prefix: str) -> dict[str, Column]:
        return {prefix + key: (side, (key,)) for key in keys}

    def whole(side: str) -> dict[str, Column]:
        return {side: (side, ())}

    # Bare names are for an input that has a field called `input`.
    of_inputs = spread("input", inputs, "input."), whole("input"), spread("input", inputs, "")
    of_labels = spread("expect", labels, "expect."), whole("expect")
    return [{**first, **second} for first, second in product(of_inputs, of_labels) if first and second]


def _at(row: Labelled, column: Column) -> Json:
    return column and member_at(getattr(row, column[0]), column[1])


def _append(
    path: Path,
    rows: Iterable[Labelled],
    columns: Sequence[Column],
    separator: str,
    header: Sequence[str] = (),
) -> None:
    """With no `columns`, as JSON Lines."""
    with path.open("rb") as file:
        newline = "\r\n" if file.readline().endswith(b"\r\n") or header else "\n"
        file.seek(max(path.stat().st_size - 1, 0))
        is_unended = file.read() not in (b"", b"\n")
    # Without a byte order mark, Excel takes a table for another encoding.
    with path.open("a", encoding="utf-8-sig" if header else "utf-8", newline="") as text:
        text.write(newline * is_unended)
        if not columns:
            text.writelines(json_line({"input": row.input, "expect": row.expect}) + newline for row in rows)
            return
        table = csv.writer(text, delimiter=separator, lineterminator=newline)
        table.writerows([map(table_cell, header)] * bool(header))
        table.writerows([table_cell(_at(row, column)) for column in columns] for row in rows)


def _read(path: Path, export: Export) -> Iterator[Row]:
    sorter = export.sorter()
    with open_data(path, sorter.is_known) as data:
        yield from labelled_rows(data, sorter)


def _is_same(export: Export, row: Labelled, read: Row) -> bool:
    if read.error is not None:
        return False
    input, labels = read.value
    sorter = export.sorter()
    wanted = {one.field.path for one in sorter.label(sorter.result, row.expect)}
    has_all = wanted == {one.field.path for one in labels}
    return (
        input == row.input
        and match_key(input) == match_key(row.input)
        and has_all
        and _agrees(row, _triples(labels))
    )


def _triples(labels: Iterable[GivenLabel]) -> list[Json]:
    return [(one.field.path, one.value, one.text) for one in labels]


def _agrees(row: Labelled, labels: Iterable[Json]) -> bool:
    pairs = ((member_at(row.expect, path), value, text) for path, value, text in labels)
    return all(
        match_key(own) == match_key(value) or (text is not None and own == text) for own, value, text in pairs
    )


def _digest(read: Row) -> bytes:
    return dump_json([read.error] if read.error else [read.value[0], _triples(read.value[1])]).encode()
