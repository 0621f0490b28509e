"""The rows of an evaluation: inputs that can be run, and labels with their scorers."""

import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from surestep.batch.endings import result_field
from surestep.errors import InputError, UsageError
from surestep.evaluation.judges import Judge
from surestep.evaluation.labels import Label, with_scorers
from surestep.evaluation.results import BadRow, Columns
from surestep.evaluation.scorers import SET, Scorers
from surestep.interpreter.loop import admit_input
from surestep.rows.fields import Field
from surestep.rows.frames import Frame, is_frame, require_rows
from surestep.rows.labelled import ColumnSorter, GivenLabel, given_row, labelled_rows
from surestep.rows.numbers import DecimalMark
from surestep.rows.reader import Row, open_data
from surestep.spec.compiled import Flow
from surestep.values import Json, dump_json
from surestep.wording import listed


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
    with _opened(source, sorter, decimal, sheet) as (found, notes):
        for row in islice(found, max_rows and min(max_rows, sys.maxsize)):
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
        known = f", which has {listed(sorter.result.members, 'and')}" if sorter.result.members else ""
        warnings.append(
            f"No accuracy is measured: no column names a field of the workflow's result{known}. "
            "Name each label's column after its field, or `expect.FIELD`."
        )
    columns = Columns(**{role: list(names) for role, names in sorter.seen.items()})
    return Examples(path, columns, rows, bad_rows, warnings)


@contextmanager
def _opened(
    source: Any, sorter: "_Sorter", decimal: DecimalMark | None, sheet: str | None
) -> Iterator[tuple[Iterator[Row], list[str]]]:
    """With the notes on how they were read."""
    if isinstance(source, str | os.PathLike):
        with open_data(source, sorter.is_known, decimal, sheet) as data:
            yield labelled_rows(data, sorter), data.notes
    elif is_frame(source):
        yield labelled_rows(Frame(source), sorter), []
    else:
        require_rows(source)
        yield (given_row(number, value, sorter) for number, value in enumerate(source, 1)), []


def _unlabelled_sets(rows: Sequence[Example]) -> Iterator[str]:
    labelled = Counter(label.name for example in rows for label in example.labels if label.scorer is SET)
    for name, count in labelled.items():
        if count < len(rows):
            yield (
                f"`{name}` is not scored in {len(rows) - count:,} of the rows, which have no label for it. "
                "Write [] where no item is right."
            )


class _Sorter(ColumnSorter):
    def __init__(self, flow: Flow, scorers: Scorers) -> None:
        super().__init__(Field(flow.input), result_field(flow))
        self._scorers = scorers

    def finish(self, labels: Iterable[GivenLabel]) -> list[Label]:
        scored = with_scorers([Label(one.field, one.value, one.text) for one in labels], self._scorers)
        for label in scored:
            self.seen["labels"][label.name] = None
            if label.name not in self.warnings and label.is_impossible:
                self.warnings[label.name] = (
                    f"The label {dump_json(label.value)[:60]} is not a valid `{label.name}`, "
                    "so nothing can match it."
                )
        return scored
