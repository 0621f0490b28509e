"""From the cells of a table's row to one value."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NoReturn, Protocol

from surestep.rows.cells import CellReader
from surestep.rows.fields import Field
from surestep.rows.lines import RowError
from surestep.rows.reader import Row
from surestep.values import MAX_DEPTH, Json
from surestep.wording import listed


class Source(Protocol):
    """Rows under a header: a data file, or a data frame."""

    header: list[str] | None
    cells: CellReader

    def survey(self, columns: Mapping[int, Field]) -> None: ...

    def rows(self, convert: Callable[[Json], Json]) -> Iterator[Row]: ...

    def refuse(self, reason: str) -> NoReturn: ...


def require_distinct(data: Source, columns: Mapping[int, Field]) -> None:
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

    def __init__(self, data: Source, root: Field, columns: Mapping[int, Field]) -> None:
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
                    f"Its header must name the columns, and has {listed(header, 'and')}."
                )

    def read(self, cells: Sequence[Json]) -> Json:
        """A data frame's cells may be typed already, or None."""
        value: Json = {}
        for index, field in self._columns.items():
            cell = cells[index]
            if cell is None or (isinstance(cell, str) and not cell.strip()):
                continue
            cell = self._cells.require(cell, field) if isinstance(cell, str) else _fitted(cell, field)
            if not field.path:
                return cell
            holder = value
            for key in field.path[:-1]:
                holder = holder.setdefault(key, {})
            holder[field.path[-1]] = cell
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
                elif member.date_format and not member.accepts(""):
                    raise RowError(f"{member.name}: The cell is empty, and needs a {member.date_format}.")
                elif "string" in member.types or "array" in member.types:
                    value[key] = "" if "string" in member.types else []
            if not is_whole and value.get(key) is not None:
                self._fill_blanks(value[key], member)


def _fitted(cell: Json, field: Field) -> Json:
    """One missing value makes pandas keep a whole column of integers as floats."""
    if not isinstance(cell, float) or not cell.is_integer() or "number" in field.types:
        return cell
    if abs(cell) >= 2**53:
        raise RowError(f"{field.name}: {cell} is a float too large to be exact. Keep the column as integers.")
    return int(cell)
