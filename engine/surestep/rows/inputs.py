"""The rows of a data file, a folder or a data frame as the inputs of runs."""

from collections.abc import Collection, Iterator, Sequence

from surestep.rows.columns import InputColumns, Source
from surestep.rows.fields import Field
from surestep.rows.folders import FILE_FIELDS
from surestep.rows.numbers import DecimalMark
from surestep.rows.reader import DataFile, Folder, Row, open_data
from surestep.spec.schema import Schema
from surestep.spelling import did_you_mean
from surestep.values import Json
from surestep.wording import MOST_NAMES, listed

_MOST_NAMES_COMPARED = 100


def read_inputs(
    path: str,
    schema: Schema | None,
    notes: list[str],
    decimal: DecimalMark | None = None,
    sheet: str | None = None,
    keep: Sequence[str] = (),
) -> Iterator[Row]:
    """Each row as a run's input. `notes` gets what was left out, and the columns that look misspelt."""
    root = Field(schema)
    with open_data(path, root.declares, decimal, sheet) as data:
        data.keep(keep)
        if isinstance(data, Folder):
            yield from _file_inputs(data, root)
        elif data.header is None:
            yield from _line_inputs(data, root, notes)
        else:
            yield from table_inputs(data, root, notes, data.kept.values())
    notes += data.notes


def _file_inputs(data: Folder, root: Field) -> Iterator[Row]:
    if "object" not in root.types:
        return data.rows(lambda file: file["text"])
    fields = {key: field.name for key in FILE_FIELDS if (field := root.declared(key))}
    gives = "is a folder, whose files give an input's `path`, `name` or `text`."
    if lacking := [name for name in root.required if name not in (*fields.values(), *FILE_FIELDS)]:
        data.refuse(f"{gives} The workflow's input also needs {listed(lacking, 'and')}.")
    if root.members and not fields:
        data.refuse(f"{gives} The workflow's input has none of them.")
    return data.rows(lambda file: {name: file[key] for key, name in fields.items()} or file)


def table_inputs(
    data: Source, root: Field, notes: list[str], kept: Collection[str | None] = ()
) -> Iterator[Row]:
    header = data.header or []
    columns = _input_columns(data, header, root)
    inputs = InputColumns(data, root, columns)
    left_out = [name for index, name in enumerate(header) if name and index not in columns]
    used = dict.fromkeys(key for one in columns.values() for key in one.path[:1])
    notes += _remarks(root, left_out, used, kept)
    data.survey(columns)
    return data.rows(inputs.read)


def _line_inputs(data: DataFile, root: Field, notes: list[str]) -> Iterator[Row]:
    left_out: dict[str, None] = {}
    used: dict[str, None] = {}

    def allowed_keys(value: Json) -> Json:
        if not isinstance(value, dict) or not root.members:
            return value
        kept = {key: member for key, member in value.items() if root.member(key)}
        used.update({key: None for key in kept if key in root.members or len(used) < _MOST_NAMES_COMPARED})
        if len(kept) < len(value) and len(left_out) < MOST_NAMES:
            left_out.update(dict.fromkeys(key for key in value if key not in kept))
        return kept

    yield from data.rows(allowed_keys)
    notes += _remarks(root, left_out, used, data.kept.values())


def _remarks(
    root: Field, left_out: Collection[str], used: Collection[str], kept: Collection[str | None]
) -> Iterator[str]:
    if left_out := [name for name in left_out if name not in kept]:
        hint = next(filter(None, (did_you_mean(name, root.members) for name in left_out)), "")
        yield f"Left out, since the workflow's input has no such field: {listed(left_out, 'and')}.{hint}"
    # Most schemas allow other keys, so the gate would let these by and the run would not see the field.
    unfilled = [name for name in root.members if name not in used]
    for name in [name for name in used if name not in root.members and name not in kept][
        :_MOST_NAMES_COMPARED
    ]:
        if hint := did_you_mean(name, unfilled):
            yield f"The input's schema has no {listed([name])}.{hint}"


def _input_columns(data: Source, header: list[str], root: Field) -> dict[int, Field]:
    if "object" in root.types:
        return {index: field for index, name in enumerate(header) if name and (field := root.find(name))}
    if len(header) > 1:
        data.refuse("must have one column, since the workflow's input is not an object.")
    return {0: root}
