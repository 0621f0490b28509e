"""The content of a data file, read by its name's suffix. Rows are read as `batch` reads them."""

import io
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NoReturn

from surestep.errors import SurestepError
from surestep.expr.lexer import normalize_newlines
from surestep.position import Position
from surestep.rows.columns import InputColumns, listed, require_distinct
from surestep.rows.fields import Field
from surestep.rows.lines import Lines
from surestep.rows.reader import LINES_SUFFIXES, TABLE_SUFFIXES, DataFile
from surestep.rows.workbooks import WORKBOOK_SUFFIXES, sheet_lines
from surestep.spec.document import parse_document
from surestep.spec.nodes import Node
from surestep.spec.schema import Schema
from surestep.spec.schema.defaults import fill_defaults
from surestep.spec.schema.problems import find_problems
from surestep.spec.schema.shapes import root_slot
from surestep.text_files import UnreadableError
from surestep.values import Json, to_json

DOCUMENT_SUFFIXES = (".json", ".yaml", ".yml")

_Locate = Callable[[list[str]], Position]


class DataError(SurestepError):
    def __init__(self, position: Position, reason: str, *, breaks_schema: bool = False) -> None:
        super().__init__(f"{position.file}:{position.line}: {reason}")
        self.position = position
        self.reason = reason
        self.breaks_schema = breaks_schema


def parse_data(name: str, text: str, schema: Schema | None = None) -> Json:
    """Raises DataError. A schema types the cells, and the value has passed it and has its defaults."""
    text = normalize_newlines(text.removeprefix("\ufeff"))
    schema = schema and schema_of_content(name, schema)
    locate: _Locate
    if name.lower().endswith(DOCUMENT_SUFFIXES):
        root = _document(name, text)
        value, locate = to_json(root.value), lambda path: root.find(*path).position
    elif has_rows(name):
        value, lines = _rows(name, text, schema)
        locate = lambda path: Position(name, lines[int(path[0])] if path else 1)  # noqa: E731
    else:
        value, locate = text, lambda _: Position(name)
    if schema:
        if not schema.is_valid(value):
            problem = find_problems(value, schema)[0]
            reason = f"This does not fit the schema: {problem}."
            raise DataError(locate(re.findall(r"[^.\[\]]+", problem.path)), reason, breaks_schema=True)
        fill_defaults(value, schema)
    return value


def is_data(name: str) -> bool:
    """Any other file is text."""
    return name.lower().endswith(DOCUMENT_SUFFIXES) or has_rows(name)


def is_workbook(name: str) -> bool:
    return name.lower().endswith(WORKBOOK_SUFFIXES)


def workbook_text(content: bytes, limit: int) -> str:
    """What `parse_data` takes for a workbook, and a run is saved with. Raises UnreadableError."""
    text = io.StringIO()
    for line in sheet_lines(io.BytesIO(content), None, "Hide all but one, or save it by itself."):
        if text.tell() + text.write(line) > limit:
            raise UnreadableError(f"holds more than {limit // 10**6} MB of text, which is the limit.")
    return text.getvalue()


def schema_of_content(name: str, schema: Schema) -> Schema:
    """For a file of rows, a schema that allows no list, or that names keys, describes one row."""
    slot = root_slot(schema)
    names_keys = any(shape.keys for shape in slot.shapes_of("object"))
    is_of_a_row = has_rows(name) and (names_keys or "array" not in slot.types)
    return schema.derived(_list_schema) if is_of_a_row else schema


def has_rows(name: str) -> bool:
    return name.lower().endswith(TABLE_SUFFIXES + LINES_SUFFIXES + WORKBOOK_SUFFIXES)


def _list_schema(row: Schema) -> Schema:
    return Schema.compose({"type": "array", "items": row})


def _row_schema(rows: Schema) -> Schema:
    # Composing gives `#` a name, so that it keeps its meaning under a new root.
    named = Schema.compose({"allOf": [rows]})
    items = [{"allOf": [True, *shape.item(0).nodes]} for shape in root_slot(named).shapes_of("array")]
    return Schema({"anyOf": items or [{}], "$defs": named.document.get("$defs", {})})


def _document(name: str, text: str) -> Node:
    document = parse_document(text, name)
    for fault in document.diagnostics:
        raise DataError(Position(name, fault.line, fault.column), fault.message)
    assert document.root
    return document.root


class _Rows(DataFile):
    def __init__(self, name: str, text: str, is_known: Callable[[str], bool]) -> None:
        self._name = name
        super().__init__(Path(name), Lines(io.StringIO(text)), partial(io.StringIO, text), is_known)
        self.cells.decimal_advice = "Write it with no thousands mark, and with other than three decimals."

    def refuse(self, reason: str) -> NoReturn:
        raise DataError(Position(self._name), f"The file {reason}")


def _rows(name: str, text: str, schema: Schema | None) -> tuple[list[Json], list[int]]:
    """The rows, and the line of each."""
    root = Field(schema and schema.derived(_row_schema))
    data = _Rows(name, text, root.declares)
    rows = list(data.rows(lambda value: value) if data.header is None else data.rows(_converter(data, root)))
    for row in rows:
        if row.error:
            reason = row.error.removeprefix(f"{data.path.name}:{row.line}: ")
            if row is rows[0] and schema is None and "and the header has" in reason:
                reason += " If a title stands above the columns' names, remove it, or give the file a schema."
            raise DataError(Position(name, row.line), reason)
    return [row.value for row in rows], [row.line for row in rows]


def _converter(data: DataFile, root: Field) -> Callable[[list[str]], Json]:
    header = {index: name for index, name in enumerate(data.header or ()) if name}
    if root.schema is None:
        require_distinct(data, {index: Field(None, (name,)) for index, name in header.items()})
        return lambda cells: {name: str(cells[index]) for index, name in header.items()}
    if "object" in root.types:
        columns = {index: field for index, name in header.items() if (field := root.find(name))}
    elif len(header) == 1:
        columns = dict.fromkeys(header, root)
    else:
        data.refuse("must have one column, since its schema's rows are not objects.")
    for name in root.required:
        if not any(field.path[:1] == (name,) for field in columns.values()):
            data.refuse(
                f"has no column `{name}`, which its schema requires. It has {listed(header.values())}."
            )
    data.survey(columns)
    return InputColumns(data, root, columns).read
