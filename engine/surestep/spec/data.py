"""The content of a data file, read by its name's suffix."""

import io
import re
from collections.abc import Callable
from dataclasses import replace

from surestep.documents.nodes import Node
from surestep.documents.parsing import DOCUMENT_SUFFIXES, parse_document
from surestep.position import Position
from surestep.rows.suffixes import LINES_SUFFIXES, TABLE_SUFFIXES, WORKBOOK_SUFFIXES
from surestep.spec.data_error import DataError
from surestep.spec.schema import Schema
from surestep.spec.schema.defaults import fill_defaults
from surestep.spec.schema.problems import find_problems
from surestep.spec.schema.shapes import root_slot
from surestep.text_files import UnreadableError
from surestep.values import Json, to_json

_Locate = Callable[[list[str]], Position]


def parse_data(name: str, text: str, schema: Schema | None) -> Json:
    """Raises DataError. A schema types the cells, and the value has passed it and has its defaults."""
    schema = schema and schema_of_content(name, schema)
    locate: _Locate
    if name.lower().endswith(DOCUMENT_SUFFIXES):
        root = _document(name, text)
        value, locate = to_json(root.value), lambda path: root.find(*path).position
    elif has_rows(name):
        from surestep.spec.data_rows import read_rows  # Slow to import, and few workflows have rows.

        value, lines = read_rows(name, text, schema)
        locate = lambda path: Position(name, lines[int(path[0])] if path else 1)  # noqa: E731
    else:
        value, locate = text, lambda _: Position(name)
    if schema:
        if not schema.is_valid(value):
            problem = find_problems(value, schema)[0]
            reason = f"This does not fit the schema: {problem}."
            if has_rows(name) and problem.path:
                # Its line says which row it is.
                in_row = replace(problem, path=problem.path.partition("]")[2].removeprefix("."))
                reason = f"This row does not fit the schema: {in_row}."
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
    from surestep.rows.workbooks import sheet_lines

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


def _document(name: str, text: str) -> Node:
    document = parse_document(text, name)
    for fault in document.diagnostics:
        raise DataError(Position(name, fault.line, fault.column), fault.message)
    assert document.root
    return document.root
