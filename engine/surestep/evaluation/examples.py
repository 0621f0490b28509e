"""Labelled rows: each column is sorted into an input or a label, by the workflow's schemas."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Literal

from surestep.batch.endings import result_field
from surestep.diagnostics import did_you_mean
from surestep.errors import InputError, UsageError
from surestep.evaluation.judges import Judge
from surestep.evaluation.labels import Label, with_scorers
from surestep.evaluation.results import BadRow, Columns
from surestep.evaluation.scorers import SET, Scorers
from surestep.interpreter.loop import admit_input
from surestep.rows.columns import InputColumns, Source, listed, require_distinct
from surestep.rows.fields import Field, folded
from surestep.rows.frames import Frame, is_frame, require_rows, to_plain
from surestep.rows.lines import RowError
from surestep.rows.numbers import DecimalMark
from surestep.rows.reader import Row, open_data
from surestep.spec.compiled import Flow
from surestep.values import Json, NotJsonError, dump_json

Role = Literal["inputs", "labels", "ignored"]


@dataclass(frozen=True, slots=True)
class Example:
    row: int
    input: Json
    labels: list[Label]
    written: Json
    """The input without the schema's defaults, which an edit may change."""


@dataclass(slots=True)
class Examples:
    path: str
    columns: Columns
    rows: list[Example] = field(default_factory=list)
    bad_rows: list[BadRow] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def scorers(self) -> dict[str, str]:
        return {label.name: label.scorer.how for example in self.rows for label in example.labels}

    @property
    def judges(self) -> list[Judge]:
        scorers = (label.scorer for example in self.rows for label in example.labels)
        return list(dict.fromkeys(scorer for scorer in scorers if isinstance(scorer, Judge)))


def read_examples(
    flow: Flow,
    source: Any,
    max_rows: int | None = None,
    decimal: DecimalMark | None = None,
    scorers: Scorers | None = None,
    sheet: str | None = None,
) -> Examples:
    """`source` is the path of a data file, a data frame, or an iterable of dicts."""
    sorter = _Sorter(flow, scorers or {})
    rows, bad_rows = [], []
    path = os.fspath(source) if isinstance(source, str | os.PathLike) else "`rows`"
    with _labelled_rows(source, sorter, decimal, sheet) as (found, notes):
        for row in islice(found, max_rows):
            if row.error is not None:
                bad_rows.append(BadRow(row=row.number, error=row.error))
                continue
            input, labels = row.value
            try:
                rows.append(Example(row.number, admit_input(flow, input), labels, input))
            except InputError as error:
                bad_rows.append(BadRow(row=row.number, error=str(error)))
    if not rows:
        first = f" Row {bad_rows[0].row}: {bad_rows[0].error}" if bad_rows else ""
        raise UsageError(f"{path} has no row that can be run.{first}")
    warnings = [*notes, *sorter.warnings.values(), *_unlabelled_sets(rows)]
    if not any(example.labels for example in rows):
        known = f", which has {listed(sorter.result.members)}" if sorter.result.members else ""
        warnings.append(
            f"No accuracy is measured: no column names a field of the workflow's result{known}. "
            "Name each label's column after its field, or `expect.FIELD`."
        )
    columns = Columns(**{role: list(names) for role, names in sorter.seen.items()})
    return Examples(path, columns, rows, bad_rows, warnings)


@contextmanager
def _labelled_rows(
    source: Any, sorter: "_Sorter", decimal: DecimalMark | None, sheet: str | None
) -> Iterator[tuple[Iterator[Row], list[str]]]:
    """With the notes on how they were read."""
    if isinstance(source, str | os.PathLike):
        with open_data(source, sorter.is_known, decimal, sheet) as data:
            reader = _LineReader(sorter) if data.header is None else _CellsReader(sorter, data)
            yield data.rows(reader.read), data.notes
    elif is_frame(source):
        frame = Frame(source)
        yield frame.rows(_CellsReader(sorter, frame).read), []
    else:
        require_rows(source)
        yield (_given_row(number, value, sorter) for number, value in enumerate(source, 1)), []


def _given_row(number: int, value: object, sorter: "_Sorter") -> Row:
    try:
        return Row(number, _LineReader(sorter).read(to_plain(value)))
    except NotJsonError as error:
        return Row(number, error=f"The row is not JSON: {error.problem}.")
    except RowError as error:
        return Row(number, error=str(error))


def _unlabelled_sets(rows: Sequence[Example]) -> Iterator[str]:
    labelled = Counter(label.name for example in rows for label in example.labels if label.scorer is SET)
    for name, count in labelled.items():
        if count < len(rows):
            yield (
                f"`{name}` is not scored in {len(rows) - count:,} of the rows, which have no label for it. "
                "Write [] where no item is right."
            )


class _Sorter:
    def __init__(self, flow: Flow, scorers: Scorers) -> None:
        self._scorers = scorers
        self.input = Field(flow.input)
        self.result = result_field(flow)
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

    def label(self, field: Field, value: Json, text: str | None = None) -> Iterator[Label]:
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
        yield Label(field, value, text)

    def scored(self, labels: Iterable[Label]) -> list[Label]:
        """Takes all the labels of one row."""
        labels = with_scorers(list(labels), self._scorers)
        for label in labels:
            self.seen["labels"][label.name] = None
            if label.name not in self.warnings and label.is_impossible:
                self.warnings[label.name] = (
                    f"The label {dump_json(label.value)[:60]} is not a valid `{label.name}`, "
                    "so nothing can match it."
                )
        return labels

    def _prefix(self, name: str) -> str | None:
        first = folded(name.partition(".")[0])
        if first in ("input", "expect") and not self.input.declared(first):
            return first
        return None

    def _explicit(self, name: str, prefix: str) -> tuple[Role, Field]:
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
        if found and found.path[0] not in self.input.required:
            # As an input, a label would give the answer away.
            raise UsageError(f"{clash} Name it `input.{name}` or `expect.{name}`.")
        self.warnings[clash] = f"{clash} It is taken as input. To score it too, add `expect.{name}`."


def _read_label(data: Source, sorter: _Sorter, field: Field, cell: Json) -> Iterable[Label]:
    if not isinstance(cell, str):
        return () if cell is None else sorter.label(field, cell)
    if not (text := cell.strip()):
        return ()
    if not {"string", "integer"} <= field.types:
        return sorter.label(field, data.cells.read(text, field))
    return sorter.label(field, data.cells.guess(text, field), text)


class _CellsReader:
    def __init__(self, sorter: _Sorter, data: Source) -> None:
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
        self._inputs = InputColumns(data, sorter.input, columns["inputs"])
        self._labels = columns["labels"]
        data.survey(columns["inputs"] | columns["labels"])

    def read(self, cells: Sequence[Json]) -> tuple[Json, list[Label]]:
        return self._inputs.read(cells), self._sorter.scored(
            label
            for index, field in self._labels.items()
            for label in _read_label(self._data, self._sorter, field, cells[index])
        )


class _LineReader:
    def __init__(self, sorter: _Sorter) -> None:
        self._sorter = sorter

    def read(self, line: Json) -> tuple[Json, list[Label]]:
        if not isinstance(line, dict):
            raise RowError("A labelled row must be an object.")
        sorter = self._sorter
        explicit = sorter.has_explicit_labels(list(line))
        # Where the input has a field called `input`, the explicit form has that name twice.
        wrapped = isinstance(line.get("input"), dict) and "input" in line["input"]
        input: Json = {}
        labels: list[Label] = []
        for key, value in line.items():
            role, found = (
                ("inputs", sorter.input) if wrapped and key == "input" else sorter.place(key, explicit)
            )
            if found is None:
                sorter.seen["ignored"][key] = None
            elif role == "labels":
                labels += sorter.label(found, value)
            else:
                input = _merged(input, found.path, value)
        sorter.seen["inputs"] |= dict.fromkeys(input if isinstance(input, dict) else ["input"])
        return input, sorter.scored(labels)


def _merged(holder: Json, path: tuple[str, ...], value: Json) -> Json:
    if not path and holder == {}:
        return value
    if not isinstance(holder, dict) or (not path and not isinstance(value, dict)):
        raise RowError("The row gives one input twice.")
    return holder | ({path[0]: _merged(holder.get(path[0], {}), path[1:], value)} if path else value)
