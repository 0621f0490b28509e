"""The rows of a step's `shots`, read and checked. The checker and the run share one reading of a file."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from surestep.errors import UsageError
from surestep.expr import Expression, ExpressionError, Template
from surestep.expr.names import paths_read
from surestep.position import Position
from surestep.rows.labelled import labelled_rows
from surestep.rows.lines import RowError
from surestep.rows.reader import DataFile, DataText, open_data
from surestep.spec.compiled import Flow, Program, PromptStep, Shots
from surestep.spec.schema.problems import find_problems
from surestep.spec.shot_columns import ShotColumns
from surestep.spec.shot_reads import ANSWER, NOT_COLUMNS, columns_read, row_sources, words_of
from surestep.text_files import stamp_of
from surestep.values import Json, dump_json, shorten
from surestep.wording import listed

MAX_FAULTS = 20
_ANY_RUN = {"run": {"id": "run", "now": "2000-01-01T00:00:00+00:00", "today": "2000-01-01"}, "index": 0}


class ShotRow(NamedTuple):
    number: int
    columns: dict[str, Json]
    """As a scope, with only what the step reads."""
    output: Json
    input: Json
    """As it was written, whether or not the step reads it."""
    text: str
    """What `by` gives for it."""


@dataclass(eq=False)
class ShotRows:
    rows: list[ShotRow] = field(default_factory=list)
    faults: list[tuple[Position | None, str]] = field(default_factory=list)
    """With no position where the file as a whole is at fault."""
    unlabelled: list[int] = field(default_factory=list)
    """The lines of the rows that were left out for having no label."""
    longest: int = 0
    """The bytes of the longest shot, with its reply."""


@dataclass(frozen=True)
class Reading:
    """Equal for as long as the file, and all that decides how it is read, stay the same."""

    file: object
    form: str
    flow: Flow = field(compare=False)
    step: PromptStep = field(compare=False)


def reading_of(program: Program, step: PromptStep) -> Reading:
    written = program.steps[step.id]  # Without one visit's `choices`.
    assert isinstance(written, PromptStep)
    return reading_in(program.flows[step.id.rpartition("#")[0]], written)


def reading_in(flow: Flow, step: PromptStep) -> Reading:
    shots = step.shots
    assert shots
    file = (shots.path, stamp_of(shots.path)) if shots.content is None else shots.content
    return Reading((shots.name, file), _form(flow, step), flow, step)


@lru_cache(maxsize=256)
def _form(flow: Flow, step: PromptStep) -> str:
    schemas = [flow.input, step.output, *(other.output for other in flow.steps.values())]
    sources = [[one.source.text, one.read_from(one.constants)] for one in row_sources(step)]
    return dump_json([[schema and schema.as_written for schema in schemas], sources, step.answer])


@lru_cache(maxsize=16)
def read_shots(reading: Reading) -> ShotRows:
    step, found = reading.step, ShotRows()
    assert step.shots
    shots, columns = step.shots, ShotColumns(reading.flow, step)
    try:
        with _opened(shots, columns) as data:
            lines = list(_read(data, step, columns, found))
            has_header = data.header is not None
    except UsageError as error:
        return ShotRows(faults=[(None, str(error).replace(str(shots.path), f"`{shots.name}`"))])
    if not columns.has_labels and (found.unlabelled or (has_header and not found.faults)):
        return ShotRows(faults=[(None, f"No column of `{shots.name}` is a label. {columns.label_advice}")])
    scopes = [row.columns for row in found.rows] or [columns.outline()] * has_header
    if scopes and (lacking := _lacking(row_sources(step), scopes)):
        names = listed((".".join(path[path[0] == "input" :] or path) for path in lacking), "and")
        return ShotRows(faults=[(None, f"`{shots.name}` has no column {names}, which the step reads.")])
    _render(step, found, lines)
    return found


def _opened(shots: Shots, columns: ShotColumns) -> AbstractContextManager[DataFile]:
    if shots.content is None:
        return open_data(shots.path, columns.is_known)
    return nullcontext(DataText(shots.name, shots.content, columns.is_known))


def _read(data: DataFile, step: PromptStep, columns: ShotColumns, found: ShotRows) -> Iterator[int]:
    """Gives the line of each row that it keeps."""
    assert step.shots
    for row in labelled_rows(data, columns):
        try:
            if row.fault:
                raise row.fault
            inputs, labels = row.value
            if not labels:
                found.unlabelled.append(row.line)
                continue
            output = columns.output_of(labels, is_table=data.header is not None)
            if not columns.schema.is_valid(output):
                raise RowError(_misfit(output, step, columns))
        except RowError as error:
            found.faults.append((Position(step.shots.name, row.line), str(error)))
            if len(found.faults) == MAX_FAULTS:
                return
        else:
            written = copy(inputs.get("input"))
            read = columns_read(step, columns.scope_of(inputs))
            found.rows.append(ShotRow(row.number, read, output, written, ""))
            yield row.line


def _misfit(output: Json, step: PromptStep, columns: ShotColumns) -> str:
    problem = find_problems(output, columns.schema)[0]
    message = f"{shorten(dump_json(output), 100)} is no valid output of `{step.name}`: {problem}."
    if isinstance(output, dict) and any(name not in output for name in columns.result.required):
        return f"{message} A model copies its shots, so each needs every required field."
    return message


def _lacking(sources: Iterable[Template | Expression], scopes: list[Json]) -> list[tuple[str, ...]]:
    paths = dict.fromkeys(path for source in sources if source.ast for path in paths_read(source.ast))
    return [
        path
        for path in paths
        if path[0] not in NOT_COLUMNS and not any(_has(scope, path) for scope in scopes)
    ]


def _has(value: Json, path: tuple[str, ...]) -> bool:
    for key in path:
        if not isinstance(value, Mapping):
            return True
        if key not in value:
            return False
        value = value[key]
    return True


def _render(step: PromptStep, found: ShotRows, lines: list[int]) -> None:
    """Tries the step's templates on every row, so that none fails on the day that it is picked."""
    assert step.shots
    by = step.shots.by
    templates = [source for source in row_sources(step) if isinstance(source, Template)]
    for index, (row, line) in enumerate(zip(found.rows, lines, strict=True)):
        if len(found.faults) >= MAX_FAULTS:
            return
        scope = _ANY_RUN | row.columns
        try:
            shown = "".join([template.render(scope) for template in templates]) + dump_json(row.output)
            found.longest = max(
                found.longest, len((shown + words_of(scope.get(ANSWER))).encode(errors="replace"))
            )
            if by:
                found.rows[index] = ShotRow(*row[:-1], words_of(by.evaluate(scope)))
        except ExpressionError as error:
            message = f"`{step.name}` can't show this row: {error.message}"
            found.faults.append((Position(step.shots.name, line), message))
