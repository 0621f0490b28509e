"""From a table's cells, or a line's keys, to one value."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from surestep.diagnostics import did_you_mean
from surestep.rows.cells import DecimalMark
from surestep.rows.fields import Field
from surestep.rows.reader import DataFile, Row, open_data
from surestep.spec.schema import Schema
from surestep.values import MAX_DEPTH, Json

MAX_NAMES_LISTED = 20
_MOST_NAMES_COMPARED = 100


def listed(names: Iterable[str]) -> str:
    shown = [f"`{name[:60]}`" for name in names]
    return ", ".join(shown[:MAX_NAMES_LISTED]) + (", ..." if len(shown) > MAX_NAMES_LISTED else "")


def require_distinct(data: DataFile, columns: Mapping[int, Field]) -> None:
    header = data.header or []
    ordered = sorted(columns, key=lambda index: columns[index].path)
    for first, second in pairwise(ordered):
        path = columns[first].path
        if columns[second].path[: len(path)] == path:
            data.refuse(
                f"has two columns for one field: `{header[first]}` and `{header[second]}`. Remove one."
            )


class InputColumns:
    """Makes a run's input of the columns given, by their index."""

    def __init__(self, data: DataFile, root: Field, columns: Mapping[int, Field]) -> None:
        header = data.header or []
        require_distinct(data, columns)
        if any(len(field.path) > MAX_DEPTH for field in columns.values()):
            data.refuse(f"has a column that is nested more than {MAX_DEPTH} levels deep.")
        self._root = root
        self._columns = columns
        self._cells = data.cells
        self._reached = {field.path[:n] for field in columns.values() for n in range(len(field.path) + 1)}
        self._whole = {field.path for field in columns.values()}
        for name in () if () in self._whole else root.required:
            if (name,) not in self._reached:
                data.refuse(
                    f"has no column `{name}`, which the workflow's input needs. "
                    f"Its first row must name the columns, and has {listed(header)}."
                )

    def read(self, cells: Sequence[str]) -> Json:
        value: Json = {}
        for index, field in self._columns.items():
            if not cells[index].strip():
                continue
            if not field.path:
                return self._cells.require(cells[index], field)
            holder = value
            for key in field.path[:-1]:
                holder = holder.setdefault(key, {})
            holder[field.path[-1]] = self._cells.require(cells[index], field)
        self._fill_blanks(value, self._root)
        return value

    def _fill_blanks(self, value: Json, field: Field) -> None:
        """An empty cell is an absent key. Where the key is required, it is null or else empty."""
        for key, member in field.members.items():
            if member.path not in self._reached:
                continue
            is_whole = member.path in self._whole
            if key not in value and key in field.required:
                if "null" in member.types:
                    value[key] = None
                elif not is_whole:
                    value[key] = {}
                elif "string" in member.types or "array" in member.types:
                    value[key] = "" if "string" in member.types else []
            if not is_whole and value.get(key) is not None:
                self._fill_blanks(value[key], member)


def read_inputs(
    path: str, schema: Schema | None, notes: list[str], decimal: DecimalMark | None = None
) -> Iterator[Row]:
    """Each row as a run's input. `notes` names the columns that the schema forbids, or that look misspelt."""
    root = Field(schema)
    left_out: dict[str, None] = {}
    undeclared: dict[str, None] = {}
    unfilled = dict(root.members)

    def note_keys(keys: Iterable[str]) -> None:
        for key in keys:
            unfilled.pop(key, None)
            if key not in root.members and len(undeclared) < _MOST_NAMES_COMPARED:
                undeclared[key] = None

    def allowed_keys(value: Json) -> Json:
        if not isinstance(value, dict) or not root.members:
            return value
        kept = {key: member for key, member in value.items() if root.member(key)}
        note_keys(kept)
        if len(kept) < len(value) and len(left_out) < MAX_NAMES_LISTED:
            left_out.update(dict.fromkeys(key for key in value if key not in kept))
        return kept

    with open_data(path, root.declares, decimal) as data:
        if data.header is None:
            yield from data.rows(allowed_keys)
        else:
            columns = _input_columns(data, data.header, root)
            left_out.update({name: None for i, name in enumerate(data.header) if name and i not in columns})
            note_keys(key for field in columns.values() for key in field.path[:1])
            yield from data.rows(InputColumns(data, root, columns).read)
    notes += data.notes
    if left_out:
        hint = next(filter(None, (did_you_mean(name, root.members) for name in left_out)), "")
        notes.append(f"Left out, since the workflow's input has no such field: {listed(left_out)}.{hint}")
    # Most schemas allow other keys, so the gate would let these by and the run would not see the field.
    for name in undeclared:
        if hint := did_you_mean(name, unfilled):
            notes.append(f"The input's schema has no {listed([name])}.{hint}")


def _input_columns(data: DataFile, header: list[str], root: Field) -> dict[int, Field]:
    if "object" in root.types:
        return {index: field for index, name in enumerate(header) if name and (field := root.find(name))}
    if len(header) > 1:
        data.refuse("must have one column, since the workflow's input is not an object.")
    return {0: root}
