"""Labelled rows, for `eval` and `shots`: each column is sorted into an input or a label, by their schemas."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from surestep.errors import UsageError
from surestep.mending.cells import read_cell
from surestep.rows.columns import InputColumns, Source, require_distinct
from surestep.rows.fields import Field, folded
from surestep.rows.frames import to_plain
from surestep.rows.lines import RowError
from surestep.rows.numbers import Figure
from surestep.rows.reader import Row
from surestep.spelling import did_you_mean
from surestep.values import Json, NotJsonError, as_text, dump_json, shorten

Role = Literal["inputs", "labels", "ignored"]

_SEPARATOR = re.compile(r"[,;|\n]")


@dataclass(frozen=True, slots=True)
class GivenLabel:
    field: Field
    value: Json
    text: str | None = None
    """A cell as it was typed, where no schema says whether that is text."""

    @property
    def name(self) -> str:
        return self.field.name or "result"


class ColumnSorter:
    """Says of each column whether it is an input or a label, and remembers what it saw."""

    def __init__(self, input: Field, result: Field) -> None:
        self.root = self.input = input
        """`root` is what a row's inputs make up. It may have `input` as a part."""
        self.result = result
        self.seen: dict[Role, dict[str, None]] = {"inputs": {}, "labels": {}, "ignored": {}}
        self.warnings: dict[str, str] = {}

    def is_known(self, name: str) -> bool:
        return bool(self._prefix(name)) or self.input.declares(name) or self.result.declares(name)

    def place(self, name: str, explicit_labels: bool) -> tuple[Role, Field | None]:
        """With `explicit_labels`, only what is under `expect` is a label."""
        if prefix := self._prefix(name):
            return self._explicit(name, prefix)
        is_input, is_label = self.input.declares(name), not explicit_labels and self.result.declares(name)
        if is_input and is_label:
            self._settle_clash(name)
        elif not is_input and not is_label:
            # What neither schema names goes to the side that has none.
            is_input = not self.input.members and "object" in self.input.types
            is_label = not explicit_labels and not self.result.members and "object" in self.result.types
        if is_input and (found := self.input.find(name)):
            return "inputs", found
        if is_label and (found := self.result.find(name)):
            return "labels", found
        return "ignored", None

    def has_explicit_labels(self, names: Sequence[str]) -> bool:
        return any(self._prefix(name) == "expect" for name in names)

    def label(self, field: Field, value: Json, text: str | None = None) -> Iterator[GivenLabel]:
        """An object with declared properties is scored by each that the label gives."""
        if isinstance(value, dict) and value and (field.members or not field.path):
            for key, member in value.items():
                if inner := field.declared(key) or field.member(key):
                    yield from self.label(inner, member)
                else:
                    self.seen["ignored"][".".join((*field.path, key))] = None
            return
        if value == {} and not field.path:
            return
        yield GivenLabel(field, _respelt(value, field), text)

    def finish(self, labels: Iterable[GivenLabel]) -> Json:
        """Takes all the labels of one row, and gives what the row holds in their place."""
        return list(labels)

    def _prefix(self, name: str) -> str | None:
        first = folded(name.partition(".")[0])
        if first in ("input", "expect") and not self.input.declared(first):
            return first
        return None

    def _explicit(self, name: str, prefix: str) -> tuple[Role, Field | None]:
        root, rest = self.input if prefix == "input" else self.result, name.partition(".")[2]
        found = root.find(rest) if rest else root
        if found is None:
            whose = "input" if prefix == "input" else "result"
            hint = did_you_mean(rest, root.members)
            raise UsageError(f"The column `{name}` names no field of the workflow's {whose}.{hint}")
        return "inputs" if prefix == "input" else "labels", found

    def _settle_clash(self, name: str) -> None:
        clash = f"The column `{name}` is a field of both the input and the result."
        found = self.input.find(name)
        if found and found.path[len(self.input.path)] not in self.input.required:
            # As an input, a label would give the answer away.
            raise UsageError(f"{clash} Name it `input.{name}` or `expect.{name}`.")
        self.warnings[clash] = f"{clash} It is taken as input. To score it too, add `expect.{name}`."


def _respelt(value: Json, field: Field) -> Json:
    """`High` for `high`, in a line of JSON as in a cell."""
    if not isinstance(value, str | list) or field.accepts(value):
        return value
    read = read_cell(as_text(value), field.schema, field.path)
    return read if type(read) is type(value) and field.accepts(read) else value


def labelled_rows(data: Source, sorter: ColumnSorter) -> Iterator[Row]:
    """The value of each is its inputs and its labels."""
    reader = _LineReader(sorter) if data.header is None else _CellsReader(sorter, data)
    return data.rows(reader.read)


def given_row(number: int, value: object, sorter: ColumnSorter) -> Row:
    try:
        return Row(number, _LineReader(sorter).read(to_plain(value)))
    except NotJsonError as error:
        return Row(number, error=f"The row is not JSON: {error.problem}.")
    except RowError as error:
        return Row(number, error=str(error))


def _read_label(data: Source, sorter: ColumnSorter, field: Field, cell: Json) -> Iterable[GivenLabel]:
    if not isinstance(cell, str):
        return () if cell is None else sorter.label(field, cell)
    # Stripped, a workbook's number would be only the text that it shows.
    if not (text := cell if isinstance(cell, Figure) else cell.strip()):
        return ()
    if not {"string", "integer"} <= field.types:
        return sorter.label(field, data.cells.read(text, field))
    return sorter.label(field, data.cells.guess(text, field), str(text))


class _CellsReader:
    def __init__(self, sorter: ColumnSorter, data: Source) -> None:
        self._sorter = sorter
        self._data = data
        header = data.header or []
        explicit = sorter.has_explicit_labels(header)
        columns: dict[Role, dict[int, Field]] = {"inputs": {}, "labels": {}}
        for index, name in enumerate(header):
            role, found = sorter.place(name, explicit) if name else ("ignored", None)
            if found:
                columns[role][index] = found
            if name and role != "labels":
                sorter.seen[role][found.name or "input" if found else name] = None
        require_distinct(data, columns["labels"])
        self._inputs = InputColumns(data, sorter.root, columns["inputs"])
        self._labels = columns["labels"]
        data.survey(columns["inputs"] | columns["labels"])

    def read(self, cells: Sequence[Json]) -> tuple[Json, Json]:
        return self._inputs.read(cells), self._sorter.finish(
            label
            for index, field in self._labels.items()
            for label in _read_label(self._data, self._sorter, field, cells[index])
        )


class _LineReader:
    def __init__(self, sorter: ColumnSorter) -> None:
        self._sorter = sorter

    def read(self, line: Json) -> tuple[Json, Json]:
        if not isinstance(line, dict):
            raise RowError("A labelled row must be an object.")
        sorter = self._sorter
        explicit = sorter.has_explicit_labels(list(line))
        # Where the input has a field called `input`, the explicit form has that name twice.
        wrapped = isinstance(line.get("input"), dict) and "input" in line["input"]
        input: Json = {}
        labels: list[GivenLabel] = []
        for key, value in line.items():
            role, found = (
                ("inputs", sorter.input) if wrapped and key == "input" else sorter.place(key, explicit)
            )
            if found is None:
                sorter.seen["ignored"][key] = None
            elif role == "labels":
                labels += sorter.label(found, value)
            else:
                input = merged(input, found.path, value)
        sorter.seen["inputs"] |= dict.fromkeys(input if isinstance(input, dict) else ["input"])
        return input, sorter.finish(labels)


def merged(holder: Json, path: tuple[str, ...], value: Json) -> Json:
    if not path and holder == {}:
        return value
    if not isinstance(holder, dict) or (not path and not isinstance(value, dict)):
        raise RowError("The row gives one input twice.")
    return holder | ({path[0]: merged(holder.get(path[0], {}), path[1:], value)} if path else value)


def items_of(label: GivenLabel) -> Json:
    """`a, b` is two items only where the schema rules out that it is one."""
    text, field = label.value, label.field
    if not isinstance(text, str):
        return text if text is None or isinstance(text, list) else [text]
    pieces = [piece.strip() for piece in _SEPARATOR.split(text) if piece.strip()]
    if not pieces:
        return []
    is_list = text.lstrip().startswith("[")
    if len(pieces) == 1 and not is_list:
        return _read_items(pieces, field) or pieces
    readings = [items for items in (_read_items([text], field), _read_items(pieces, field)) if items]
    if len(readings) == 1 and not is_list:
        return readings[0]
    cause = "may be one item or several" if readings and not is_list else "is not a list of its items"
    raise RowError(f'{label.name}: {dump_json(shorten(text))} {cause}. Write a JSON list, like ["a", "b"].')


def _read_items(texts: list[str], field: Field) -> list[Json] | None:
    items = read_cell(dump_json(list(dict.fromkeys(texts))), field.schema, field.path)
    return items if isinstance(items, list) and field.accepts(items) else None
