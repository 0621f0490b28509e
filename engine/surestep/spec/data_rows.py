"""The rows of a data file, read as `batch` reads them."""

from collections.abc import Callable
from typing import NoReturn

from surestep.position import Position
from surestep.rows.columns import InputColumns, require_distinct
from surestep.rows.fields import Field
from surestep.rows.reader import DataFile, DataText
from surestep.rows.table import TooManyCellsError
from surestep.spec.data_error import DataError
from surestep.spec.schema import Schema
from surestep.spec.schema.shapes import root_slot
from surestep.values import Json
from surestep.wording import listed


class _Rows(DataText):
    def __init__(self, name: str, text: str, root: Field) -> None:
        self._name, self._root = name, root
        super().__init__(name, text, root.declares)
        self.cells.decimal_advice = "Write it with no thousands mark, and with other than three decimals."

    def refuse(self, reason: str) -> NoReturn:
        raise DataError(Position(self._name), f"The file {reason}")

    def doubt_header(self, reason: str) -> None:
        """Nobody is shown this file's notes."""
        if self._root.schema is None:
            raise DataError(Position(self._name), f"{reason} If not, put each of those lines in quotes.")


def read_rows(name: str, text: str, schema: Schema | None) -> tuple[list[Json], list[int]]:
    """The rows, and the line of each."""
    root = Field(schema and schema.derived(_row_schema))
    data = _Rows(name, text, root)
    rows = list(data.rows(lambda value: value) if data.header is None else data.rows(_converter(data, root)))
    for row in rows:
        if row.fault:
            reason = str(row.fault)
            if row is rows[0] and schema is None and isinstance(row.fault, TooManyCellsError):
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
                f"has no column `{name}`, which its schema requires. It has {listed(header.values(), 'and')}."
            )
    data.survey(columns)
    return InputColumns(data, root, columns).read


def _row_schema(rows: Schema) -> Schema:
    # Composing gives `#` a name, so that it keeps its meaning under a new root.
    named = Schema.compose({"allOf": [rows]})
    items = [{"allOf": [True, *shape.item(0).nodes]} for shape in root_slot(named).shapes_of("array")]
    return Schema({"anyOf": items or [{}], "$defs": named.document.get("$defs", {})})
